"""Holding an answer against the record of what the run did."""

import re
from collections.abc import Iterator

from eldon.agent import notes
from eldon.agent.state import RunState
from eldon.agent.wording import admits_failure, announces_a_step, claims_a_change, said_to_be_gone
from eldon.agent.work import Work
from eldon.core.text import count

MAX_OBJECTIONS = 4

_SHORT_ANSWER = 300
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def objection(state: RunState, answer: str) -> str | None:
    """Why the work isn't finished. The task's wording may have misled us, so each reason is given only once."""
    has_room = len(state.objections) < MAX_OBJECTIONS and not state.faults and state.turns + 2 < state.max_turns
    if not (has_room and _is_open_to_doubt(state, answer)):
        return None
    reasons = [*_undone(state.work, answer), *_unfounded(state, answer)]
    reasons += [notes.ONLY_ANNOUNCED] if _may_stop_short(state) and announces_a_step(answer) else []
    return next((reason for reason in reasons if reason not in state.objections), None)


def may_object(state: RunState) -> bool:
    could_misspeak = _checks_figures(state) or _may_stop_short(state) or bool(state.work.absent)
    return could_misspeak or objection(state, "") is not None


def disproof(state: RunState, answer: str) -> str | None:
    """What shows, after our objections, that the work isn't done."""
    work = state.work
    if not _is_open_to_doubt(state, answer):
        return None
    # No objection comes first: it would urge the model to delete a file that it may have named by mistake.
    if undeleted := [name for name in said_to_be_gone(answer) if name in work.standing]:
        return f"{undeleted[0]} is still there"
    if not state.objections:
        return None
    if work.wishes.must_pass and work.failing and work.is_tried:
        return f"`{work.failing}` still fails"
    if announces_a_step(answer) and notes.ONLY_ANNOUNCED in state.objections:
        return "it has only announced its next step"
    if not claims_a_change(answer):
        return None
    if missing := [name for name in work.not_made(answer) if name in answer]:
        return f"{missing[0]} doesn't exist"
    return "no file was changed" if state.start.guided and _has_changed_nothing(work) else None


def _is_open_to_doubt(state: RunState, answer: str) -> bool:
    has_a_judge = any(check.trusted for check in state.task.checks)
    return not (state.task.answer_only or has_a_judge or state.work.was_refused or admits_failure(answer))


def _undone(work: Work, answer: str) -> Iterator[str]:
    wishes = work.wishes
    yield from map(notes.not_made, work.not_made(answer))
    if wishes.command and not work.is_tried:
        yield f"`{wishes.command}` hasn't been run{f' since change {work.changes}' * bool(work.changes)}."
    elif wishes.must_pass and work.failing:
        yield f"`{work.failing}` fails, after {count(work.changes, 'change')}."
    if _has_changed_nothing(work):
        yield "No file has been changed."
    if work.changed.intersection(wishes.changed_alike):
        yield from (f"{name} hasn't been changed." for name in wishes.changed_alike if name not in work.changed)


def _has_changed_nothing(work: Work) -> bool:
    return work.wishes.a_change and not (work.changed or work.may_be_elsewhere)


def _may_stop_short(state: RunState) -> bool:
    """A weak model that has met an error often says what it will try next, and leaves it at that."""
    return state.start.guided and state.last_failed


def _checks_figures(state: RunState) -> bool:
    """A weak model invents figures, and gets sums wrong in its head. A good one may simply know them."""
    return state.start.guided and bool(state.start.glances)


def _unfounded(state: RunState, answer: str) -> Iterator[str]:
    if len(answer) > _SHORT_ANSWER or not _checks_figures(state):
        return
    seen = {float(number) for written in _NUMBER.findall(state.transcript.heard()) for number in _readings(written)}
    for written in _NUMBER.findall(answer):
        value, places = float(written.replace(",", "")), len(written.partition(".")[2])
        if value >= 100 and not any(round(number, places) == value for number in seen):
            yield f"{written} is in no result. Look it up, or work it out with a tool."


def _readings(written: str) -> list[str]:
    """1,234 is one number in prose, and two in a CSV file."""
    return [written.replace(",", ""), *written.split(",")]
