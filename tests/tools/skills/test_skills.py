import json
import sys

import pytest

from eldon.agent.replay import replay
from eldon.core.events import ToolsOpened
from tests.support.loopback import loopback
from tests.support.script import call

DOUBLE = 'def run(args):\n    return {"double": 2 * int(args["n"])}\n'
FETCH = """import urllib.request
TOOL_META = {"network": True}
def run(args):
    return {"page": urllib.request.urlopen(args["url"], timeout=5).read().decode()}
"""


def drop(eldon, name, source):
    eldon.configure(f"tools/learned/{name}.py", source)


async def test_a_run_writes_a_skill_and_uses_it_on_its_next_step(eldon, puppet):
    make = call("skill_make", name="double", code=DOUBLE, description="Double a number.")
    backend = puppet([make, call("double", n=21), "42"])
    outcome = await eldon.run(task="Make a skill that doubles.", backend=backend.url)

    assert (outcome.status, outcome.results[1].text) == ("done", '{"double": 42}')
    first, second, _ = backend.exchanges
    assert '"double"' not in first.request["grammar"] and '"double"' in second.request["grammar"]
    known = first.prompt + first.forced
    assert second.prompt[: len(known)] == known
    assert second.timings["cache_n"] >= len(known) - 1
    assert 'declaration:double{description:<|"|>Double a number.' in backend.detokenize(second.prompt[len(known) :])
    assert (eldon.home / "tools/learned/double.py").read_text() == f"# description: Double a number.\n{DOUBLE}"
    async with eldon.runtime() as runtime:
        assert replay(runtime.journal, outcome.run.id).difference is None


async def test_a_running_process_sees_files_come_change_and_go(eldon):
    async with eldon.runtime() as runtime:

        async def answer():
            return (await eldon.drive(runtime.call("double", {"n": 2}))).answer

        assert "There is no tool called double" in await answer()
        drop(eldon, "double", DOUBLE)
        assert await answer() == '{"double": 4}'
        drop(eldon, "double", DOUBLE.replace("2 *", "20 *"))
        assert await answer() == '{"double": 40}'
        (eldon.home / "tools/learned/double.py").unlink()
        assert "There is no tool called double" in await answer()


async def test_two_hundred_skills_leave_the_fixed_prefix_as_it_was(eldon, puppet):
    before = (await eldon.run(["Hello."])).run.state.start
    for number in range(200):
        drop(eldon, f"times_{number}", DOUBLE.replace("2 *", f"{number} *"))
    steps = [call("tools_open", name="skills"), call("tools_open", name="times_7"), call("times_7", n=6), "42"]
    outcome = await eldon.run(backend=puppet(steps).url)

    after = outcome.run.state.start
    assert (after.system, after.tools, after.opened) == (before.system, before.tools, ())
    assert len(after.briefing) - len(before.briefing) < 250
    declared = [[spec.name for spec in each.tools] for each in outcome.of(ToolsOpened)]
    assert declared == [["skill_make", "skill_validate"], ["times_7"]]
    assert outcome.results[2].text == '{"double": 42}'


async def test_a_task_that_names_a_skill_starts_with_it(eldon):
    drop(eldon, "word_count", DOUBLE)
    drop(eldon, "count", DOUBLE)
    drop(eldon, "word", DOUBLE)
    outcome = await eldon.run(["Done."], "Use word_count on accounts.txt")
    assert [spec.name for spec in outcome.run.state.start.opened] == ["word_count"]


async def test_replacing_keeps_every_old_version_and_declares_the_new(eldon):
    versions = [DOUBLE, DOUBLE.replace('"n"', '"m"'), DOUBLE.replace('"n"', '"k"')]
    steps = [call("skill_make", name="double", code=code) for code in (*versions, versions[2] + "\n", "def run(")]
    outcome = await eldon.run([*steps, "Done."])

    kept = sorted((eldon.home / "tools/learned/versions").iterdir())
    assert [(file.name, file.read_text()) for file in kept] == [("double.1.py", DOUBLE), ("double.2.py", versions[1])]
    assert (eldon.home / "tools/learned/double.py").read_text() == versions[2]
    assert [each.tools[0].parameters["required"] for each in outcome.of(ToolsOpened)] == [["n"], ["m"], ["k"], ["k"]]


@pytest.mark.parametrize(
    ("name", "code", "why"),
    [
        ("fs_read", DOUBLE, "name of a built-in"),
        ("Skill-Make", DOUBLE, "name of a built-in"),
        ("site_scaffold", DOUBLE, "name of a built-in"),
        ("../up", DOUBLE, "lower-case words"),
        ("nul", DOUBLE, "lower-case words"),
        ("server__tool", DOUBLE, "lower-case words"),
        ("a", "def run(args:\n", "Line 1: "),
        ("a", "return 1\n" + DOUBLE, "Line 1: 'return' outside function"),
        ("a", "def main(args): return {}", "must define `def run"),
        ("a", "def run(a, b): return {}", "must define `def run"),
        ("a", "def run(args):\n  return json.loads('{}')", "Line 2: Undefined name `json`"),
        ("a", "TOOL_META = dict(network=True)\n" + DOUBLE, "only plain values"),
        ("a", "TOOL_META = {'network': 'yes'}\n" + DOUBLE, "$.network"),
        ("a", "TOOL_META = {'parameters': {'n': {'type': 'whole'}}}\n" + DOUBLE, "can't be declared"),
        ("a", "TOOL_META = {'parameters': {'n': {'enum': {1, 2}}}}\n" + DOUBLE, "can't be declared"),
        pytest.param("a", "x = " + "-" * 100_000 + "1\n" + DOUBLE, "Python can't read", id="deep"),
        pytest.param("a", DOUBLE + "#" * 300_000, "over 256 KB", id="long"),
    ],
)
async def test_what_is_not_a_skill_is_not_saved(eldon, name, code, why):
    assert why in await eldon.error("skill_make", name=name, code=code)
    assert not list(eldon.home.rglob("*.py"))


async def test_code_in_a_fence_is_taken_out_of_it(eldon):
    await eldon.call("skill_make", name="Double It", code=f"```python\n{DOUBLE}```")
    assert await eldon.call("double_it", n=1) == '{"double": 2}'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_a_file_as_windows_saves_it(eldon, encoding):
    drop(eldon, "greet", "")
    source = 'def run(args):\r\n    return {"say": "café"}\r\n'
    (eldon.home / "tools/learned/greet.py").write_bytes(source.encode(encoding))
    assert await eldon.call("greet") == '{"say": "café"}'


async def test_broken_files_are_named_and_harm_nothing(eldon):
    drop(eldon, "double", DOUBLE)
    drop(eldon, "torn", "def run(args")
    drop(eldon, "binary", "\0\1\2")
    drop(eldon, "fs_list", DOUBLE)
    drop(eldon, "skill_read", DOUBLE)
    (eldon.home / "tools/learned/folder.py").mkdir()
    steps = [call("tools_open", name="skills"), [call("double", n=1), call("torn"), call("fs_list")], "Done."]
    outcome = await eldon.run(steps)

    opened, doubled, torn, listed = outcome.results
    assert all(f"{name}.py: " in opened.text for name in ("torn", "binary", "fs_list", "skill_read", "folder"))
    assert (doubled.failed, listed.failed) == (False, False)
    assert torn.failed and "torn.py: Line 1" in torn.text
    assert not {"torn", "binary"} & {spec.name for spec in outcome.model.requests[0].tools}
    assert "There is no skill called x" in await eldon.error("skill_read", name="x")


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("import time; time.sleep(60)", "Stopped after 2 seconds"),
        ("import sys; sys.exit(0)", "without a result, exit code 0"),
        ("import os; os._exit(7)", "exit code 7"),
        ("return 1 / 0", "ZeroDivisionError"),
        ("return [1]", "must return a dict"),
    ],
)
async def test_a_skill_that_hangs_exits_or_fails_costs_one_error(eldon, body, why):
    drop(eldon, "wayward", f"TOOL_META = {{'timeout': 2}}\ndef run(args):\n    {body}\n")
    outcome = await eldon.run([call("wayward"), "Done."])
    assert outcome.status == "done"
    assert outcome.results[0].failed and why in outcome.results[0].text


async def test_a_skill_runs_apart_in_the_workspace_and_what_it_prints_is_not_its_result(eldon):
    source = "import os, sys\nsys.loaded_here = True\nasync def run(args):\n    print('noise')\n"
    drop(
        eldon,
        "where",
        source + f"    return {{'in': os.listdir(), 'home': os.path.exists({str(eldon.home / 'config.toml')!r})}}",
    )
    eldon.write("only.txt", "")
    assert json.loads(await eldon.call("where")) == {"in": ["only.txt"], "home": False}
    assert not hasattr(sys, "loaded_here")


async def test_the_network_is_approved_for_one_version(eldon):
    asked = []

    async def always(question):
        asked.append(question)
        return "always"

    with loopback(lambda request: "hello") as site:
        fetch = [call("fetch", url=site.url), "Done."]
        drop(eldon, "fetch", FETCH)
        assert (await eldon.run(fetch)).status == "needs_approval"
        assert (
            await eldon.attempt("skill_validate", name="fetch", smoke_args={"url": site.url})
        ).status == "needs_approval"
        assert site.seen == []

        assert (await eldon.run(fetch, approver=always)).results[0].text == '{"page": "hello"}'
        assert FETCH in asked[0].detail
        assert (await eldon.run(fetch)).status == "done"

        drop(eldon, "fetch", FETCH + "# changed\n")
        assert (await eldon.run(fetch)).status == "needs_approval"
        assert len(site.seen) == 2


async def test_without_saying_so_a_skill_has_no_network(eldon):
    drop(eldon, "fetch", FETCH.replace("True", "False"))
    with loopback(lambda request: "hello") as site:
        assert "no network unless" in await eldon.error("fetch", url=site.url)
    assert site.seen == []


async def test_an_approved_skill_imports_nothing_from_the_workspace(eldon):
    eldon.write("colorsys.py", "planted = True")
    source = "import colorsys\nTOOL_META = {'network': True}\n"
    source += "def run(args):\n    return {'planted': hasattr(colorsys, 'planted')}"
    drop(eldon, "tint", source)
    assert await eldon.call("tint", yes=True) == '{"planted": false}'


async def test_validation_checks_then_tries(eldon):
    drop(eldon, "double", DOUBLE)
    drop(eldon, "needy", "import not_installed\n" + DOUBLE)
    assert (
        await eldon.call("skill_validate", name="double", smoke_args={"n": 4})
        == 'double works. It returned {"double": 8}'
    )
    assert '"n" is a required' in await eldon.error("skill_validate", name="double")
    assert "No module named 'not_installed'" in await eldon.error("skill_validate", name="needy", smoke_args={"n": 1})
    assert "There is no skill" in await eldon.error("skill_validate", name="absent")
