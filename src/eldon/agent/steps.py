"""What a run does next: a pure function of its state, so that replay can check every decision."""

from typing import NamedTuple

from eldon.agent import notes
from eldon.agent.loose_ends import disproof
from eldon.agent.state import RunState
from eldon.agent.transcript import call_text
from eldon.core.events import CallFinished, Event, Question, RunEnded
from eldon.core.messages import ANSWER_TOOL, Call
from eldon.core.text import count

MAX_REPEATS = 3
MAX_FAULTS = 3
MAX_FAILED_CHECKS = 4
MAX_OVERFLOWS = 3
TOO_LONG = "The prompt is too long"


class AskModel(NamedTuple):
    pass


class AskUser(NamedTuple):
    question: Question


class Act(NamedTuple):
    call: Call


Step = AskModel | AskUser | Act | Event
"""An event is a decision that needs no outside input, and is simply recorded."""


def next_step(state: RunState) -> Step:
    if state.question:
        return AskUser(state.question)
    if state.pending and not state.task.client_tools:
        return _settled(state, state.pending[0]) or Act(state.pending[0])
    return _ending(state) or _fold(state) or AskModel()


def reply_room(context: int) -> int:
    """Tokens that are kept free for the model's reply."""
    return min(context // 5, 4096)


def _settled(state: RunState, call: Call) -> CallFinished | None:
    """The result of a call that must not run."""
    if state.declined:
        return CallFinished(call.id, call.name, notes.DECLINED, failed=True)
    if state.in_flight and not state.in_flight.repeatable:
        return CallFinished(call.id, call.name, notes.UNKNOWN_OUTCOME, failed=True, exposed=True)
    if twin := state.twin_of(call):
        return CallFinished(call.id, call.name, f"The same call as {twin.id}, so it ran only once.")
    if call.name == ANSWER_TOOL and len(state.reply.calls) > 1:
        return CallFinished(call.id, call.name, notes.EARLY_ANSWER, failed=True)
    return None


def _ending(state: RunState) -> RunEnded | None:
    if state.gave_up is not None:
        return RunEnded("stuck", state.gave_up)
    if state.answer is not None:
        if fact := disproof(state, state.answer):
            return RunEnded("stuck", f"The model has stopped, but {fact}. It said: {state.answer}")
        return RunEnded("done", state.answer)
    if state.start.call:
        return RunEnded("error" if state.last_failed else "done", state.last_result)
    if len(state.faults) >= MAX_FAULTS or state.faults[-2:] == ["empty", "empty"]:
        stopped = RunEnded("stuck", notes.FAULT_ENDINGS[state.faults[-1]])
    elif state.repeats >= MAX_REPEATS:
        stopped = RunEnded(
            "stuck", f"The model kept repeating {call_text(state.reply.calls[-1])}, with the same result."
        )
    elif state.turns >= state.max_turns or state.failed_checks >= MAX_FAILED_CHECKS:
        stopped = RunEnded("out_of_turns", f"Not finished after {count(state.turns, 'turn')}.")
    else:
        return None
    return RunEnded("check_failed", f"The check still fails:\n{state.check_output}") if state.failed_checks else stopped


def _fold(state: RunState) -> Event | None:
    context, transcript = state.context, state.transcript
    # A reply that was cut off gets all the room that there can be.
    room = context // 2 if state.faults[-1:] == ["cut_off"] else reply_room(context)
    if state.just_folded or not (state.overflows or state.fold_request or transcript.tokens + room > context):
        return None
    allowance = context // 4 // 4**state.overflows
    if state.fold_request:
        allowance = min(allowance, state.fold_request.tokens or context // 16)
    # A client that runs its own tools manages its own history too.
    fold = None if state.task.client_tools else transcript.plan_fold(context, allowance)
    if state.overflows and (fold is None or state.overflows >= MAX_OVERFLOWS):
        sizes = f"{transcript.tokens:,} tokens, and the model's context holds {context:,}"
        return RunEnded("error", f"{TOO_LONG}: it is {sizes}. Shorten it, or raise the context setting.")
    return fold
