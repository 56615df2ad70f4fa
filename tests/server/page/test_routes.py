"""The routes behind the page, where a browser adds nothing to the test."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.server.page import chat
from eldon.server.page.markdown import tree
from tests.goals.scripts import plan
from tests.server.served import until
from tests.support.script import call

ASKING = call("shell", cmd="sh -c 'echo ran > ran.txt'")


async def ask(server, route, **query):
    return (await server.http.get(f"/page/{route}", params=query)).json()


async def act(server, route, **body):
    response = await server.http.post(f"/page/{route}", json=body)
    await until(lambda: not server.api.desk.drafts)
    return response.json()


async def test_a_yes_reaches_only_the_question_that_was_seen(eldon, serve):
    server = await serve([ASKING, call("shell", cmd="sh -c 'echo > other.txt'"), "Fine."])
    run = await act(server, "send", text="Go.")
    first = (await ask(server, "feed", run=run))["question"]["asked"]

    await act(server, "answer", run=run, scope="once", asked=first)
    again = await act(server, "answer", run=run, scope="once", asked=first)

    assert again["error"]["message"] == "That question is no longer open."
    assert [path.name for path in eldon.workspace.iterdir()] == ["ran.txt"]
    await act(server, "send", text="Never mind.", continues=run)
    assert ((await ask(server, "feed", run=run))["question"], (await ask(server, "pulse"))["parked"]) == (None, 0)


async def test_a_no_holds_in_a_goal_even_if_the_call_has_been_allowed_since(eldon, serve):
    server = await serve([plan(("Try", "")), ASKING, ASKING, "Allowed.", "I wasn't allowed to."])
    goal = await act(server, "send", text="Go.", goal=True)
    other = await act(server, "send", text="Go.")
    for run, scope in ((other, "always"), (goal, "no")):
        (eldon.workspace / "ran.txt").unlink(missing_ok=True)
        await act(
            server, "answer", run=run, scope=scope, asked=(await ask(server, "feed", run=run))["question"]["asked"]
        )

    assert (await ask(server, "feed", run=goal))["status"] == "done"
    assert not (eldon.workspace / "ran.txt").exists()


async def test_a_conversation_is_not_forked(serve):
    server = await serve([ASKING, "Two."])
    first = await act(server, "send", text="One.")
    await act(server, "send", text="Two.", continues=first)

    assert "gone on elsewhere" in (await act(server, "send", text="Three.", continues=first))["error"]["message"]
    assert "gone on since" in (await act(server, "resume", run=first))["error"]["message"]
    assert [run["status"] for run in await ask(server, "runs")] == ["done", "unanswered"]


async def test_a_scheduled_run_that_is_approved_here_is_delivered(eldon, serve):
    eldon.configure("scheduled_tasks.json", '[{"name": "a", "prompt": "Go.", "cron": "@daily", "output": "out.md"}]')
    server = await serve([ASKING, "It ran."])
    run = await act(server, "run-schedule", name="a")

    await act(server, "answer", run=run, scope="once", asked=(await ask(server, "feed", run=run))["question"]["asked"])

    assert "It ran." in (eldon.workspace / "out.md").read_text()


async def test_a_prompt_is_spelled_out_by_the_server_that_read_it(serve, puppet):
    backend = puppet([call("fs_list"), "Empty."])
    server = await serve(backend=backend.url)
    run = await act(server, "send", text="Look.")

    steps = [block for block in (await ask(server, "feed", run=run))["blocks"] if block["kind"] == "step"]

    assert [(await ask(server, "prompt", run=run, number=step["number"]))["text"] for step in steps] == backend.prompts


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("../../.bashrc", "bashrc"),
        ("C:\\Users\\me\\Ünï code.txt", "Ünï_code.txt"),
        ("NUL.txt", "NUL_.txt"),
        ("", "file"),
    ],
)
async def test_an_attachment_stays_in_its_folder(eldon, serve, name, saved):
    response = await (await serve([])).http.post("/page/attach", params={"name": name}, content=b"hi")

    assert response.json() == f"attachments/{saved}"
    assert (eldon.workspace / "attachments" / saved).read_bytes() == b"hi"


async def test_an_attachment_that_is_refused_leaves_nothing(eldon, serve, monkeypatch, tmp_path):
    monkeypatch.setattr(chat, "MAX_ATTACHMENT_MB", 1)
    http, folder = (await serve([])).http, eldon.workspace / "attachments"

    assert "over 1 MB" in (await http.post("/page/attach?name=a", content=bytes(2 << 20))).text
    folder.rmdir()
    folder.symlink_to(tmp_path)
    assert "outside the workspace" in (await http.post("/page/attach?name=a", content=b"x")).text
    assert not (tmp_path / "a").exists()


async def test_bad_requests_get_a_reason(serve):
    server = await serve([])

    assert "There is no run zzz" in (await ask(server, "feed", run="zzz"))["error"]["message"]
    assert "`$.after`" in (await ask(server, "feed", run="zzz", after=-1))["error"]["message"]
    assert (await act(server, "send", text=" "))["error"]["message"] == "The task is empty."
    assert "too long" in (await act(server, "send", text="x" * 1_000_000))["error"]["message"]
    assert "no scheduled task" in (await act(server, "run-schedule", name="x"))["error"]["message"]
    assert "no scheduled task" in (await act(server, "enable-schedule", name="x", enabled=True))["error"]["message"]


PIECES = [
    "[a](",
    "![b](",
    "javascript:x",
    "data:,x",
    "http://a.b/",
    ")",
    "<",
    ">",
    "<b>",
    "*",
    "`",
    "\n",
    "- ",
    "|",
    "# ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_markdown_yields_only_harmless_elements(text):
    nodes = tree(text)
    while nodes:
        if not isinstance(node := nodes.pop(), str):
            tag, attributes, children = node
            assert tag not in ("", "img", "script", "b")
            assert attributes.get("href", "http://").startswith("http://")
            nodes += children


async def test_a_run_that_has_made_a_plan_can_be_approved(eldon, serve):
    server = await serve([call("goal_plan", goal="Run it"), plan(("Run it",)), ASKING, "Ran."])
    run = await act(server, "send", text="Go.")
    await act(server, "answer", run=run, scope="once", asked=(await ask(server, "feed", run=run))["question"]["asked"])
    assert (eldon.workspace / "ran.txt").exists()
