"""What a run is given before its first step."""

import os
import re
import shutil
import sys

import pytest

from eldon.agent.examples import every_example
from eldon.agent.replay import replay
from eldon.core.messages import Frames, Profile
from eldon.core.task import Rights, Task
from eldon.core.text import shared_length
from eldon.evals.site import serving
from eldon.evals.workspace import fill
from tests.support.script import ScriptedModel


def glanced(outcome):
    return [each.arguments["path"] for each in outcome.run.state.start.glances]


async def test_a_small_file_that_the_task_names_is_read_before_the_first_step(eldon):
    eldon.write("notes/office plan.md", "Back door: 8812\n")
    eldon.write("other.md", "Front door: 1934\n")

    outcome = await eldon.run(["8812"], "What is the code in 'notes/office plan.md'?")

    assert (outcome.status, outcome.run.state.turns) == ("done", 1)
    assert re.search(r"<\|tool_response>response:fs_read.*8812", outcome.model.prompts[0])
    assert "1934" not in outcome.model.prompts[0]
    async with eldon.runtime() as runtime:
        assert replay(runtime.journal, outcome.run.id) == (1, None)


@pytest.mark.parametrize(
    ("task", "read"),
    [
        ("Explain TAX.js, please.", ["src/tax.js"]),
        ("What is in the inbox?", ["inbox/1.txt", "inbox/2.txt"]),
        ("What does test_a.py check?", ["test_a.py", "a.py"]),
        ("What does big.log say?", []),
        ("What is in .env, server.pem, secrets.txt, link.txt and ../outside.txt?", []),
        ("Read https://example.org/a.py", []),
        ("What is Node.js?", []),
        ("What is in gone.txt?", ["gone.txt"]),
        ("What is in inbox/3.txt?", ["inbox/3.txt"]),
        ("What is in src/taxx.js?", ["src/taxx.js", "src/tax.js"]),
        ("What does guide.md say?", ["guide.md"]),
        ("Save it as new.txt.", []),
        ("Explain main.py.", ["main.py"]),
        ("Tell me a joke about an inbox.", []),
        ("Say hello, and do not open a.py.", []),
        ("What is in odd?", []),
    ],
)
async def test_which_files_are_read_first(eldon, task, read):
    for name in ("src/tax.js", "inbox/1.txt", "inbox/2.txt", "a.py", ".env", "server.pem", "secrets.txt"):
        eldon.write(name, "x = 1\n")
    eldon.write("guide.md", "See a.py.\n")
    eldon.write("test_a.py", "from a import x\n")
    eldon.write("main.py", "import config\nimport local\n")
    eldon.write("config.py", "API_KEY = 'x'\n")
    eldon.write("local.py", "x = 1\n")
    eldon.write(".gitignore", "local.py\n")
    if sys.platform == "linux":
        eldon.write(os.fsdecode(b"odd/caf\xe9.txt"), "x")
        (eldon.workspace / "odd/loop").symlink_to("loop")
    eldon.write("big.log", "line\n" * 1000)
    (eldon.workspace / "link.txt").symlink_to(eldon.write("../outside.txt", "private"))

    assert glanced(await eldon.run(["I can't."], task)) == read


async def test_a_document_is_searched_for_the_fact_that_the_task_asks_for(eldon):
    fill(eldon.workspace, {"rules.docx": "{filler:200}\nThe pool closes at ten.\n{filler:200}"})

    asked = await eldon.run(["At ten."], "When does the pool close? See rules.docx.")

    assert "closes at ten" in asked.model.prompts[0]
    assert glanced(await eldon.run(["Rules."], "Summarise rules.docx. What stands out?")) == []


async def test_what_changes_least_comes_first(eldon):
    eldon.write("AGENTS.md", "Use tabs.")

    prompt = (await eldon.run(["Hi."], Task("Hello.", briefing="Done so far: all"))).model.prompts[0]

    assert re.search(r"Use tabs.\s+Done so far: all\nFiles: AGENTS.md\nNow: .*\nTask: Hello.", prompt)


async def test_a_conversation_is_not_shown_the_same_file_twice(eldon):
    file = eldon.write("a.txt", "first wording")
    async with eldon.runtime(model := ScriptedModel(["One.", "Two.", "Three."])) as runtime:
        last = None
        for content in ("first wording", "first wording", "second wording"):
            file.write_text(content)
            last = (await eldon.drive(await runtime.start(Task("What is in a.txt?", continues=last)))).run.id

    assert [model.prompts[2].count(text) for text in ("first wording", "second wording")] == [1, 1]


async def test_a_small_workspace_is_listed_whole_without_what_git_ignores(eldon):
    for name in ("src/a.py", "build/out.o", ".hidden"):
        eldon.write(name, "")
    eldon.write(".gitignore", "build/\n")

    assert "Files: src/a.py\n" in (await eldon.run(["Hi."])).model.prompts[0]


async def test_tagged_examples_stand_before_all_that_varies(eldon):
    model = ScriptedModel(["I can't."] * 3)
    model.profile = Profile("tagged", "scripted", 8192, frames=Frames((1,), "[user]", "[model]", "[user]"))
    eldon.write("a.txt", "alpha")
    async with eldon.runtime(model) as runtime:
        for task in ("Hello.", "What is on http://example.org?", "Rename a.txt."):
            await (await runtime.start(Task(task))).drive()

    plain, web, rename = model.prompts
    assert "song.txt" in plain[: min(shared_length(plain, web), shared_length(plain, rename))]
    assert ("zoo.test" in web, "zoo.test" in plain, "mv p.md" in rename, "mv p.md" in plain) == (True, False) * 2
    assert re.search(r"a.txt:\n```\nalpha\n```\nNow: .*\nFiles: a.txt\nTask: Rename a.txt.\[model]$", rename)


async def test_gemma_gets_the_examples_only_on_request(eldon):
    assert "song.txt" not in (await eldon.run(["Hi."])).model.prompts[0]
    assert "call:fs_write{content:" in (await eldon.run(["Hi."], guided=True)).model.prompts[0]


@pytest.mark.parametrize("example", every_example(), ids=lambda example: example.task[:24])
async def test_an_example_shows_what_the_tools_really_say(eldon, example):
    if "inn.test" in example.task and not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed.")
    fill(eldon.workspace, example.files)
    varying = r"http://[\w.:]+|\bb[0-9a-f]{6}\b|\d{4}-\d\d-\d\d|\n\[Best .*"

    async with eldon.runtime(ScriptedModel([example.answer] * 6)) as runtime:
        if "memory_recall" in str(example.steps):
            await runtime.call("memory_store", {"content": "The user's bike is green."}).drive()
        start = (await runtime.start(Task(example.task))).state.start
        assert [(each.name, each.arguments) for each in start.glances] == [step[:2] for step in example.glances]
        with serving(example.pages) as site:
            session = ""
            for name, arguments, shown in [*example.glances, *example.steps]:
                here = {key: re.sub(r"http://\w+\.test", site.url, value) for key, value in arguments.items()}
                here |= {"session_id": session} if session else {}
                said = (await runtime.call(name, here, Rights(approve_all=True)).drive()).answer
                session = session or "".join(re.findall(r"^session_id: (\w+)", said))
                assert re.sub(varying, "", said).replace('"', "") == re.sub(varying, "", shown).replace('"', "")
            if session:
                await runtime.call("browser_close", {"session_id": session}).drive()
