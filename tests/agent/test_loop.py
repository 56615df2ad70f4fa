"""The loop's decisions, with a scripted model."""

import asyncio
import json
import re
from datetime import datetime, timedelta

import pytest

from eldon.agent import runtime as runtime_module
from eldon.agent.replay import prompts_of, replay
from eldon.core.events import ApprovalAsked, Folded, LoopChanged
from eldon.core.messages import Reply
from eldon.core.task import Check, Task
from eldon.core.tool import Effect, tool
from eldon.model.protocol import BackendError
from tests.support.script import ScriptedModel, call


def tail(prompt):
    return prompt.rpartition("<|tool_response>")[2]


def answering(*scopes):
    remaining = list(scopes)

    async def approve(question):
        return remaining.pop(0)

    return approve


async def test_a_plain_answer_and_done_both_end_the_run(eldon):
    for ending in ("It says hi.", call("done", answer="It says hi."), Reply("It says hi.", calls=(call("done"),))):
        outcome = await eldon.run([call("fs_list"), ending])
        assert (outcome.status, outcome.answer, outcome.run.state.turns) == ("done", "It says hi.", 2)


async def test_an_answer_beside_other_calls_is_not_taken(eldon):
    outcome = await eldon.run([[call("fs_read", path="gone"), call("done", answer="Read it.")], "It isn't there."])

    assert outcome.answer == "It isn't there."


async def test_twenty_turns_is_the_default_and_the_task_is_restated(eldon):
    outcome = await eldon.run([call("fs_read", path=f"{number}") for number in range(20)], "Find the invoice.")

    assert (outcome.status, outcome.run.state.turns) == ("out_of_turns", 20)
    restated = [
        turn for turn, prompt in enumerate(outcome.model.prompts) if "[Your task: Find the invoice.]" in tail(prompt)
    ]
    assert restated == [4, 8, 12, 16]


async def test_row_6_duplicates_run_once_and_repeats_end_the_run(eldon):
    append = call("fs_write", path="log.txt", content="x", mode="append")

    once = await eldon.run([[append] * 3, "Done."])
    assert [result.call_id for result in once.results] == ["r1", "r2", "r3"]
    assert (eldon.workspace / "log.txt").read_text() == "x"

    forever = await eldon.run([call("fs_list"), call("fs_read", path="log.txt")] * 10)
    assert (forever.status, forever.run.state.turns) == ("stuck", 5)
    assert "same result" in tail(forever.model.prompts[3])


async def test_the_same_call_with_a_new_result_is_progress(eldon):
    steps = [step for n in range(6) for step in (call("fs_write", path="n", content=str(n)), call("fs_read", path="n"))]

    assert (await eldon.run([*steps, "Counted."])).status == "done"


async def test_row_21_the_prefix_holds_no_clock_and_no_folder(eldon, tmp_path, monkeypatch):
    first = await eldon.run(["One."])

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=1, seconds=61)

    monkeypatch.setattr(runtime_module, "datetime", Later)
    (tmp_path / "elsewhere").mkdir()
    second = await eldon.run(["Two."], "Something else.", workspace=tmp_path / "elsewhere")

    one, two = (outcome.model.prompts[0].partition("<|turn>user") for outcome in (first, second))
    assert one[0] == two[0]
    assert re.search("Computer: .*You are ELDON.*declaration:fs_read", one[0], re.DOTALL)
    assert one[2].splitlines()[2] != two[2].splitlines()[2]


async def test_toolsets_are_declared_when_cued_or_opened_and_move_up_at_a_fold(eldon):
    eldon.write("big.txt", "Words and more words in a line.\n" * 300)
    cued = await eldon.run(["No."], "Is there a GPU?")
    assert "declaration:topo" in cued.model.prompts[0].partition("<|turn>user")[0]

    reads = [call("fs_read", path="big.txt", start=number) for number in range(1, 8)]
    opened = await eldon.run([call("tools_open", name="system"), *reads, "Fine."])
    first, second, *_, last = opened.model.prompts
    assert "declaration:topo" not in first
    assert "topo" in [spec.name for spec in opened.model.requests[0].tools]
    assert second.startswith(first)
    assert "declaration:topo" in tail(second)
    assert "declaration:topo" in last.partition("<|turn>user")[0]


async def test_a_fold_leaves_the_preamble_where_the_server_has_read_it(eldon):
    eldon.write("AGENTS.md", "Always write in British English.")
    eldon.write("big.txt", "Words and more words in a line.\n" * 300)
    outcome = await eldon.run([*(call("fs_read", path="big.txt", start=number) for number in range(1, 8)), "Fine."])

    first, *_, last = outcome.model.prompts
    preamble = first.partition("\nTask: ")[0]
    assert "British" in preamble and last.startswith(preamble)
    assert re.search(r"So far.*r1 fs_read.*\nTask: Do the task", last, re.DOTALL)


async def test_a_hundred_steps_keep_the_task_open_loops_and_every_result(eldon):
    @tool(effect=Effect.NONE)
    def note(ctx):
        """Open a loop."""
        ctx.events.append(LoopChanged("loop-1", "email the totals"))
        return "Noted."

    for number in range(108):
        eldon.write(f"{number}.txt", f"Shipment {number} arrived on time and in good order.\n" * 40)
    steps = [
        call("note"),
        *(call("fs_read", path=f"{n}.txt") for n in range(108)),
        call("result_read", id="r2"),
        "Fine.",
    ]

    outcome = await eldon.run(steps, Task("Audit the shipments.", max_turns=200), extra=[note])

    assert outcome.status == "done"
    assert outcome.results[-1].text == outcome.results[1].text
    after_folds = [
        b for a, b in zip(outcome.model.prompts, outcome.model.prompts[1:], strict=False) if not b.startswith(a)
    ]
    assert len(after_folds) == len(outcome.of(Folded)) > 5
    assert all(
        "[Your task: Audit the shipments.]\n[Open loop loop-1: email the totals]" in tail(p) for p in after_folds
    )

    folder = eldon.home / "runs" / outcome.run.id
    summary, *lines = (folder / "STATE.md").read_text("utf-8").splitlines()
    archived = (folder / "state.archive").read_text("utf-8").splitlines()
    assert (len(lines), summary) == (100, f"- ({len(archived)} older lines in state.archive)")
    assert archived[0] == "- Task: Audit the shipments."
    assert "email the totals" in (folder / "OPEN_LOOPS.md").read_text()
    logged = [json.loads(line) for line in (eldon.home / "logs" / "events.jsonl").read_text("utf-8").splitlines()]
    assert sum(entry["kind"] == "call_finished" for entry in logged) == 110


async def test_a_long_result_is_shortened_and_can_be_paged_and_searched(eldon):
    @tool(effect=Effect.NONE)
    def dump():
        """Say a lot."""
        return "".join(f"row {number}\n" for number in range(9000))

    def next_page(request):
        start = re.findall(r"start=(\d+)", "".join(piece for piece in request.prompt if isinstance(piece, str)))[-1]
        return call("result_read", id="r1", start=int(start))

    outcome = await eldon.run(
        [call("dump"), next_page, call("result_read", id="r1", find="ROW 4567"), "."], extra=[dump]
    )

    shown = tail(outcome.model.prompts[1])
    last_row = int(re.search(r"row (\d+)\n\[…", shown)[1])
    assert "row 8999" in shown
    assert outcome.results[1].text.startswith(f"row {last_row + 1}\n")
    assert outcome.results[2].text.endswith(": row 4567")


async def test_a_task_that_cannot_fit_is_a_clear_error(eldon):
    outcome = await eldon.run([], "word " * 9000)

    assert outcome.status == "error"
    assert "the model's context holds 8,192" in outcome.answer


async def test_a_run_is_done_only_once_its_check_passes(eldon):
    task = Task("Make it.", checks=(Check("shell", {"cmd": "sh -c 'cat made.txt'"}, trusted=True),))

    failed = await eldon.run(["Made it."] * 4, task)
    passed = await eldon.run(
        ["Made it.", call("fs_write", path="made.txt", content="x"), call("done", answer="Now.")], task
    )

    assert failed.status == "check_failed"
    assert "made.txt: No such file" in failed.answer
    assert "made.txt: No such file" in passed.model.prompts[1]
    assert (passed.status, passed.answer) == ("done", "Now.")


async def test_a_tool_that_crashes_or_hangs_costs_one_result(eldon):
    @tool
    def crash():
        """Fail."""
        raise KeyError("oops")

    @tool(deadline=0.05)
    async def hang():
        """Wait."""
        await asyncio.Event().wait()

    outcome = await eldon.run([call("crash"), call("hang"), call("fs_raed"), "Oh well."], extra=[crash, hang])

    assert [result.failed for result in outcome.results] == [True] * 3
    assert "stopped after 0.05 seconds" in outcome.results[1].text
    assert "Did you mean fs_read?" in outcome.results[2].text


@pytest.mark.parametrize(("scopes", "later_runs_ask"), [(["once", "once"], True), (["run"], True), (["always"], False)])
async def test_an_approval_lasts_as_long_as_the_user_said(eldon, scopes, later_runs_ask):
    steps = [call("shell", cmd="expr 1 + 1"), call("shell", cmd="expr 2 + 2"), "Four."]

    outcome = await eldon.run(steps, approver=answering(*scopes))

    assert [asked.question.detail for asked in outcome.of(ApprovalAsked)] == ["expr 1 + 1", "expr 2 + 2"][: len(scopes)]
    assert [result.text for result in outcome.results] == ["2", "4"]
    assert ((await eldon.run(steps)).status == "needs_approval") == later_runs_ask
    if not later_runs_ask:
        assert (await eldon.run(steps, workspace=eldon.workspace.parent)).status == "needs_approval"
        assert eldon.cli("grants").stdout == "run:expr\n"
        eldon.cli("grants", "--withdraw", "run:expr")
        assert (await eldon.run(steps)).status == "needs_approval"


async def test_a_declined_call_does_not_run(eldon):
    outcome = await eldon.run([call("shell", cmd="ln -s a link"), "I wasn't allowed."], approver=answering("no"))

    assert "declined" in outcome.results[0].text
    assert list(eldon.workspace.iterdir()) == []


async def test_a_conversation_goes_on_from_where_it_was(eldon):
    eldon.write("a.txt", "PELICAN")
    first = await eldon.run([call("fs_read", path="a.txt"), Reply("Read.", thought="A bird.")], "Read a.txt.")

    second = await eldon.run([call("result_read", id="r1"), "PELICAN."], Task("And?", continues=first.run.id))

    assert second.model.prompts[0].startswith(first.model.prompts[-1])
    assert "A bird." not in second.model.prompts[0]
    assert (second.results[0].call_id, second.results[0].text) == ("r2", "PELICAN")


async def test_replay_checks_prompts_and_decisions_and_has_no_effects(eldon, monkeypatch):
    file = eldon.workspace / "a.txt"
    write = call("fs_write", path="a.txt", content="x")
    steps = [
        [write, write],
        Reply(fault="empty"),
        call("shell", cmd="expr 1"),
        BackendError("Gone."),
        call("fs_list"),
        "Ok.",
    ]
    task = Task("Go.", checks=(Check("fs_read", {"path": "a.txt"}),))
    model = ScriptedModel(steps)
    async with eldon.runtime(model) as runtime:
        run = await runtime.start(task)
        statuses = [(await run.drive()).status]
        for _ in range(2):
            statuses.append((await (await runtime.resume(run.id)).drive(approver=answering("once"))).status)
        file.unlink()

        assert statuses == ["needs_approval", "error", "done"]
        assert replay(runtime.journal, run.id) == (6, None)
        assert list(prompts_of(runtime.journal, run.id)) == [request.prompt for request in model.requests]
        assert not file.exists()

        monkeypatch.setattr("eldon.agent.state.REMINDER_INTERVAL", 1)
        prompts, difference = replay(runtime.journal, run.id)
        assert prompts == 1
        assert "Your task" in difference.partition("now:")[2]

        monkeypatch.setattr("eldon.agent.state.REMINDER_INTERVAL", 4)
        monkeypatch.setattr("eldon.agent.steps.MAX_FAULTS", 1)
        assert '"status":"stuck"' in replay(runtime.journal, run.id).difference


async def test_reading_again_after_a_write_is_no_duplicate_and_one_reply_is_one_repeat(eldon):
    reads = [call("fs_read", path=eldon.write(name, "old").name) for name in "abc"]
    write = call("fs_write", path="a", content="new")

    outcome = await eldon.run([reads, [reads[0], write, reads[0]], reads, "Done."])

    assert (outcome.status, outcome.results[5].text) == ("done", "new")
