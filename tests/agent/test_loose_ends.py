"""An answer is held against what the run did, and the grammar leaves out what can't be right."""

import pytest

from eldon.agent.replay import replay
from eldon.core.events import Replied, TextDelta
from eldon.core.task import Check, Rights, Task
from tests.support.script import ScriptedModel, call

YES = Rights(approve_all=True)
EDIT = call("fs_edit", path="a.txt", old="1", new="3")


def objections(outcome):
    return [event.problem for event in outcome.of(Replied) if event.reply.fault == "premature"]


def callable_at(outcome, step):
    return {spec.name: spec.parameters["properties"] for spec in outcome.model.requests[step].tools}


@pytest.mark.parametrize("claim", ["I saved it.", call("done", answer="I saved it.")])
async def test_a_file_that_is_only_claimed_has_to_be_written(eldon, claim):
    steps = [claim, call("fs_write", path="a.txt", content="hi"), "Saved."]

    outcome = await eldon.run(steps, "Save hi in a.txt.", guided=True)

    assert (outcome.status, outcome.answer) == ("done", "Saved.")
    assert "Not finished: a.txt doesn't exist yet." in outcome.model.prompts[1]
    assert outcome.model.requests[1].must_call
    assert {name: fields["path"] for name, fields in callable_at(outcome, 1).items()} == {
        "fs_write": {"enum": ["a.txt"]}
    }
    assert "I saved it" not in outcome.model.prompts[2] + "".join(delta.text for delta in outcome.of(TextDelta))
    async with eldon.runtime() as runtime:
        assert replay(runtime.journal, outcome.run.id) == (3, None)


@pytest.mark.parametrize("task", ["Make a hello.py that greets me.", "Draft a greeting in hello.py."])
async def test_a_file_to_be_made_from_nothing_is_wanted_too(eldon, task):
    outcome = await eldon.run(["I made a hello.py."] * 2, task)

    assert outcome.status == "stuck" and "hello.py doesn't exist" in outcome.answer


async def test_a_claim_that_stays_false_is_not_done(eldon):
    eldon.write("a.ini", "debug = on\n")

    outcome = await eldon.run(
        ["I changed it.", call("fs_list"), "I changed it."], "Turn debug off in a.ini.", guided=True
    )

    assert objections(outcome) == ["No file has been changed."]
    assert outcome.status == "stuck"
    assert "but no file was changed. It said: I changed it." in outcome.answer


async def test_an_objection_is_made_once_and_an_honest_answer_then_stands(eldon):
    eldon.write("a.txt", "All is well.\n")

    outcome = await eldon.run(["It looks fine."] * 2, "Fix the typos in a.txt.")

    assert (outcome.status, outcome.answer) == ("done", "It looks fine.")
    assert len(objections(outcome)) == 1 and not outcome.model.requests[1].must_call


async def test_a_file_that_a_command_asked_for_has_to_be_written_once_it_is_claimed(eldon):
    eldon.write("old.txt", "kept")
    asking, claim = call("shell", cmd="cat key.txt old.txt"), "I created key.txt. I saved old.txt."

    outcome = await eldon.run([asking, claim, call("fs_write", path="key.txt", content="1"), claim], "Set things up.")

    assert (outcome.status, objections(outcome)) == ("done", ["key.txt doesn't exist yet. fs_write makes it."])


async def test_a_run_that_ended_on_a_false_claim_can_be_resumed(eldon):
    eldon.write("a.txt", "1")
    async with eldon.runtime(model := ScriptedModel(["I deleted a.txt.", "I can't."])) as runtime:
        first = await (run := await runtime.start(Task("Look at a.txt."))).drive()
        second = await (await runtime.resume(run.id)).drive()

    assert (first.status, second.status) == ("stuck", "done")
    assert "a.txt is still there" in model.prompts[1]


@pytest.mark.parametrize(
    ("command", "answer", "status"),
    [
        ("rm a.txt b.txt", "I deleted a.txt and b.txt.", "done"),
        ("rm a.txt", "I deleted a.txt and b.txt.", "stuck"),
        ("cp a.txt c.txt", "I renamed a.txt to c.txt.", "stuck"),
        ("mv a.txt c.txt", "I renamed a.txt to c.txt.", "done"),
        ("ls", "I would have deleted a.txt.", "done"),
        ("sed -i 1d a.txt", "I removed b.txt from the list in a.txt.", "done"),
    ],
)
async def test_a_file_that_is_said_to_be_deleted_must_be_gone(eldon, command, answer, status):
    eldon.write("a.txt", "b.txt\n")
    eldon.write("b.txt", "2\n")

    outcome = await eldon.run([call("shell", cmd=command), answer], Task("Tidy a.txt and b.txt.", rights=YES))

    assert (outcome.status, objections(outcome)) == (status, [])


async def test_to_announce_a_step_is_not_to_take_it(eldon):
    missing, promise = call("fs_read", path="gone.txt"), "Let me check the folder."
    once = await eldon.run([missing, promise, call("fs_list"), "Empty. I'll check again if you like."], guided=True)
    twice = await eldon.run([missing, promise, call("fs_list", path="gone"), promise], guided=True)

    assert (once.status, len(objections(once)), twice.status) == ("done", 1, "stuck")


@pytest.mark.parametrize(
    ("task", "status"),
    [("Create a.py, then run python a.py.", "stuck"), ("Run python a.py and write down its exit code.", "done")],
)
async def test_a_command_that_tries_the_work_out_has_to_succeed(eldon, task, status):
    steps = [call("fs_write", path="a.py", content="raise SystemExit(2)"), call("shell", cmd="python a.py")]

    assert (await eldon.run([*steps, "It is 2.", "It is 2."], task)).status == status


async def test_a_weak_model_keeps_to_the_network_tools_that_it_was_shown(eldon):
    for task, guided, may_search in (
        ("See http://a.test/", True, False),
        ("See http://a.test/", False, True),
        ("Hi", True, True),
    ):
        assert ("web_search" in callable_at(await eldon.run(["No."], task, guided=guided), 0)) == may_search


async def test_a_weak_model_acts_after_a_failed_check(eldon):
    task = Task("Go.", checks=(Check("fs_list", {"path": "a.txt"}, trusted=True),))

    outcome = await eldon.run(["Done.", call("fs_write", path="a.txt", content=""), "Done."], task, guided=True)

    assert [request.must_call for request in outcome.model.requests] == [False, True, False]


async def test_files_that_are_listed_together_are_all_changed(eldon):
    for name in "abc":
        eldon.write(f"{name}.txt", "2026")
    edits = [call("fs_edit", path=f"{name}.txt", old="2026", new="2027") for name in "abc"]

    outcome = await eldon.run([edits[0], edits[2], "Done.", edits[1], "Done."], "Bump a.txt, b.txt and c.txt.")

    assert objections(outcome) == ["b.txt hasn't been changed."]


async def test_a_command_that_must_pass_is_run_after_each_change(eldon):
    eldon.write("a.py", "raise SystemExit(2)\n")
    run = call("shell", cmd="python a.py")
    bad, good = (call("fs_write", path="a.py", content=f"raise SystemExit({code})\n") for code in (1, 0))

    outcome = await eldon.run(
        [bad, "Fixed.", run, "Fixed.", good, run, call("shell", cmd="grep zzz a.py"), "Fixed."],
        "python a.py fails. Fix it.",
    )

    assert objections(outcome) == [
        "`python a.py` hasn't been run since change 1.",
        "`python a.py` fails, after 1 change.",
    ]
    assert outcome.status == "done"


@pytest.mark.parametrize(
    ("answer", "is_doubted"),
    [("It is 1,234.57.", False), ("About 1235.", False), ("There are 2.", False), ("It is 1300.", True)],
)
async def test_a_figure_must_come_from_a_result(eldon, answer, is_doubted):
    eldon.write("a.txt", "total 1234.5678\n")

    outcome = await eldon.run([answer, call("fs_list"), answer], "What is the total in a.txt?", guided=True)

    assert bool(objections(outcome)) == is_doubted


@pytest.mark.parametrize(
    ("task", "steps"),
    [
        ("Change the colour in a.txt.", ["a.txt has no colour."]),
        ("Write a summary of a.txt.", ["I have written one: it is short."]),
        ("Add up the numbers in a.txt.", ["I added them: 3."]),
        ("How do I create setup.py?", ["With an editor."]),
        ("Which function writes to a.txt?", ["None."]),
        ("Rename a.txt to b.txt.", [call("shell", cmd="mv a.txt b.txt"), "I renamed it."]),
        ("Create util.py.", [call("fs_write", path="src/util.py", content=""), "I created it."]),
        ("Copy aa.txt to b.txt.", [call("fs_read", path="aa.txt"), call("shell", cmd="cp a.txt b.txt"), "Copied."]),
        ("Add a.txt to my reading list.", [call("memory_store", content="To read: a.txt"), "I saved that."]),
        ("Remove the mention of setup.py from a.txt.", [EDIT, "I removed it."]),
        ("Add debug.log to a.txt.", [EDIT, "I added debug.log to a.txt."]),
        ("Put a link to setup.md at the top of a.txt.", [EDIT, "I put it there."]),
        ("Write me an example compose.yml.", ["I wrote one: ..."]),
        ("Write a haiku about app.js.", ["I wrote one: ..."]),
        ('Save a greeting to "my notes.txt".', [call("fs_write", path="my notes.txt", content="Hi"), "I saved it."]),
        ("What happens if I cd there and run python wipe.py?", ["It wipes."]),
        ("Fix the failing test_a.py through a.txt, but do not run it.", [EDIT, "I fixed it."]),
        ("Summarise a.txt. Do not edit, rename or delete anything.", ["Moved to May."]),
        ("Update a.txt.", [call("fs_write", path="a.txt", content="1\n2\n"), "I updated it."]),
        ("Compare a.txt and c.txt, then fix a.txt.", [EDIT, "I fixed it."]),
        ("Fix it." + "\n" * 50_000 + "f" * 50_000, ["Fine."]),
        ("Ändere a.txt.", ["Fertig."]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
async def test_a_right_answer_meets_no_objection(eldon, task, steps):
    eldon.write("a.txt", "1\n2\n")
    eldon.write("c.txt", "1\n")

    outcome = await eldon.run(steps, task, guided=True, context=1 << 20)

    assert (outcome.status, objections(outcome)) == ("done", [])


async def test_an_answer_may_speak_of_what_an_earlier_message_had_done(eldon):
    eldon.write("a.txt", "old")
    steps = [call("fs_write", path="a.txt", content="new"), "Done.", "I changed it a moment ago."]
    async with eldon.runtime(ScriptedModel(steps)) as runtime:
        first = await eldon.drive(await runtime.start(Task("Change a.txt.")))
        second = await eldon.drive(await runtime.start(Task("Change a.txt.", continues=first.run.id)))

    assert (second.status, objections(second)) == ("done", [])


async def test_only_ids_that_the_model_has_seen_can_be_written(eldon):
    outcome = await eldon.run([call("loop_open", task="x"), "Noted."])

    assert not {"loop_close", "browser_act", "doc_chunk", "result_read"} & set(callable_at(outcome, 0))
    assert callable_at(outcome, 1)["loop_close"]["loop_id"] == {"enum": ["L1"]}


async def test_a_tool_that_gave_nothing_new_rests_for_a_step(eldon):
    outcome = await eldon.run([call("fs_list"), call("fs_list"), call("grep", pattern="x"), "Nothing."])

    assert ["fs_list" in callable_at(outcome, step) for step in range(4)] == [True, True, False, True]


async def test_one_miswritten_call_is_no_reason_to_give_up(eldon):
    slip = call("code_run", code="python a.py")

    outcome = await eldon.run([slip, call("code_run", code="a.py"), "I can't."], guided=True)

    assert all("Call shell with: python a.py" in result.text for result in outcome.results)
    assert ["done" in callable_at(outcome, step) for step in range(3)] == [True, False, True]


@pytest.mark.parametrize("last", ["head a.py", "python ./a.py"])
async def test_looking_at_a_program_is_not_running_it(eldon, last):
    eldon.write("a.py", "raise SystemExit(1)")
    steps = [call("shell", cmd="python a.py"), "Fixed.", call("shell", cmd=last), *["Fixed."] * 3]

    outcome = await eldon.run(steps, Task("Fix a.py so that python a.py passes.", rights=YES))

    assert outcome.status == "stuck" and "a.py` still fails" in outcome.answer


async def test_a_file_that_was_renamed_may_be_made_again(eldon):
    eldon.write("app.log", "old")
    steps = [call("shell", cmd="mv app.log old.log"), call("fs_write", path="app.log", content="")]

    outcome = await eldon.run([*steps, "I renamed app.log to old.log."], Task("Rotate app.log.", rights=YES))

    assert outcome.status == "done"
