import asyncio
import re
import subprocess
import sys
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from pathlib import Path

import pytest

from eldon import Agent, Effect, EldonError, ToolError, tool
from eldon.core.events import CallFinished, CallStarted, TextDelta
from tests.support.script import ScriptedModel, call

DOCS = Path(__file__).parents[1] / "docs" / "extending.md"


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Line:
    item: str
    size: Size = Size.SMALL
    photos: list[Path] = field(default_factory=list)


@pytest.fixture
def script(eldon, monkeypatch):
    """`script(steps)` is the model that every Agent then gets."""

    def use(steps):
        model = ScriptedModel(steps)
        monkeypatch.setattr("eldon.app.connect", lambda *_: asyncio.sleep(0, model))
        return model

    return use


def results(agent):
    return [event for event in agent.events("Do it.") if isinstance(event, CallFinished)]


def test_the_example_in_the_docs(eldon, puppet, monkeypatch):
    example = re.search(r"## The library\n\n```python\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)[1]
    assert len([line for line in example.splitlines() if line]) <= 10
    backend = puppet([call("stock", item="bolts"), "Here it is."])
    monkeypatch.setenv("ELDON_BACKEND", backend.url)
    printed = subprocess.run([sys.executable, "-c", example], capture_output=True, encoding="utf-8", check=True).stdout

    assert printed == "Here it is.\n" and "42" in backend.prompts[1].rpartition("response:stock")[2]


def test_importing_the_package_loads_none_of_it():
    code = "import eldon, sys; print([name for name in sys.modules if name.startswith(('eldon.', 'msgspec'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_arguments_arrive_as_their_types(eldon, script):
    got = []

    async def order(lines: list[Line], due: date, limit: int | None, rush: bool = False) -> Line:
        """Place an order.

        Args:
            due (date): The last day.
        """
        got.extend([lines, due, limit, rush])
        return lines[0]

    lines = [{"item": "bolt", "size": "large"}, {"item": "nut", "photos": ["nut.png"]}]
    model = script([call("order", lines=lines, due="2027-03-01", limit=None), "Ordered."])
    [result] = results(Agent([order]))

    nut = Line("nut", photos=[eldon.workspace / "nut.png"])
    assert got == [[Line("bolt", Size.LARGE), nut], date(2027, 3, 1), None, False]
    assert result.text == '{"item":"bolt","size":"large","photos":[]}'
    assert 'due:{description:<|"|>The last day.' in model.prompts[0]


def test_a_path_passes_the_gate(script):
    def peek(file: Path) -> str:
        return file.name

    @tool(effect=Effect.WRITES_FILES)
    def poke(file: Path) -> str:
        return file.name

    script([[call("peek", file="../other"), call("peek", file=".git/config"), call("poke", file=".git/config")], "."])
    assert [each.text[:7] for each in results(Agent([peek, poke]))] == ["Refused", "config", "Refused"]


def test_a_failure_goes_back_to_the_model(script):
    def halve(n: int) -> float:
        if n < 0:
            raise ToolError("Give a positive number.")
        return 1 / n

    script([[call("halve", n=-1), call("halve", n=0), call("halve", n="x")], "Sorry."])
    texts = [each.text for each in results(Agent([halve])) if each.failed]
    assert texts[:2] == ["Give a positive number.", "ZeroDivisionError: division by zero"]
    assert texts[2].startswith("Bad arguments")


@pytest.mark.parametrize(
    ("approve", "status", "sent"),
    [
        (None, "needs_approval", []),
        (lambda question: False, "done", []),
        (lambda question: asyncio.sleep(0, "hello" in question.detail), "done", ["hello"]),
    ],
)
def test_approval(script, approve, status, sent):
    outbox = []

    @tool(effect=Effect.UNKNOWN | Effect.ASKS)
    def send(text: str) -> None:
        outbox.append(text)

    script([call("send", text="hello"), "Done."])
    assert (Agent([send], approve=approve).run("Send it.").status, outbox) == (status, sent)


def test_leaving_the_loop_cancels_the_run(eldon, script):
    script([call("fs_list"), call("fs_write", path="late.txt", content="x"), "Done."])
    for event in Agent().events("Do it."):
        if isinstance(event, CallStarted):
            break

    assert "cancelled" in eldon.cli("runs").stdout
    assert not (eldon.workspace / "late.txt").exists()


async def test_a_conversation_inside_an_event_loop(script):
    model, heard, agent = script(["Noted.", "Seven."]), [], Agent(max_turns=3)
    first = await agent.drive("My number is 7.")
    second = await agent.drive("Which?", heard.append, continues=first.run_id)

    assert (second.status, second.answer, second.turns) == ("done", "Seven.", 1)
    assert "My number is 7." in model.prompts[1] and TextDelta("Seven.") in heard


def test_mistakes_get_a_clear_error(script):
    def fs_read(path: str): ...
    def spread(*values: int): ...
    def opaque(lock: asyncio.Lock): ...

    script([])
    with pytest.raises(EldonError, match="already a tool called fs_read"):
        list(Agent([fs_read]).events("Do it."))
    for function in (spread, opaque, lambda x: x):
        with pytest.raises(EldonError, match="can't be a tool"):
            Agent([function])
    with pytest.raises(EldonError, match="no setting max_turn"):
        Agent(max_turn=3)


def test_what_a_function_writes_can_be_undone_and_last_means_this_workspaces(eldon, puppet, tmp_path):
    @tool(effect=Effect.WRITES_FILES)
    def stamp(path: Path) -> str:
        """Stamp a file."""
        path.write_text("stamped")
        return "Stamped."

    kept = eldon.write("keep.txt", "original")
    agent = Agent([stamp], backend=puppet([call("stamp", path="keep.txt"), "Done."]).url, web={"timeout": 5})
    assert (agent.run("Stamp it.").status, kept.read_text()) == ("done", "stamped")

    (elsewhere := tmp_path / "elsewhere").mkdir()
    eldon.cli("call", "fs_write", '{"path": "newer.txt", "content": ""}', "--workspace", elsewhere)
    assert (eldon.cli("undo", "last").returncode, kept.read_text()) == (0, "original")
    assert (elsewhere / "newer.txt").exists()


def test_a_check_that_cannot_run_is_refused_before_the_model_is_asked(eldon):
    with pytest.raises(EldonError, match="The check can't be run"):
        Agent(backend="http://127.0.0.1:9").run("Do it.", check="echo 'open")
