"""Holding an answer against the record of what the run did."""

import re
from collections.abc import Iterator

from eldon.agent.state import RunState
from eldon.agent.wishes import (
    admits_failure,
    claims_a_change,
    command_to_pass,
    command_to_run,
    wants_a_change,
)
from eldon.core.text import count

MAX_OBJECTIONS = 4

_SHORT_ANSWER = 300
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_BETWEEN_ITEMS = r"""[`'"]?(?:,? and |, )[`'"]?"""


def objection(state: RunState, answer: str) -> str | None:
    """Why the work isn't finished. The wording may have misled us, so each reason is given only once."""
    if not _is_open_to_doubt(state, answer) or len(state.objections) >= MAX_OBJECTIONS:
        return None
    reasons = (*_undone(state), *_unfounded(state, answer))
    return next((reason for reason in reasons if reason not in state.objections), None)


def is_unfinished(state: RunState) -> bool:
    return objection(state, "") is not None


def disproof(state: RunState, answer: str) -> str | None:
    """What shows, after our objections, that the answer claims work which wasn't done."""
    work = state.work
    if not _is_open_to_doubt(state, answer) or not state.objections or not claims_a_change(answer):
        return None
    if missing := [name for name in state.not_made() if name in answer]:
        return f"{missing[0]} doesn't exist"
    if work.failing and work.is_tried and command_to_pass(state.task.text):
        return f"`{work.failing}` still fails"
    return "no file was changed" if _has_changed_nothing(state) else None


def _is_open_to_doubt(state: RunState, answer: str) -> bool:
    task = state.task
    has_a_judge = any(check.trusted for check in task.checks)
    return not (
        task.client_tools or task.answer_only or has_a_judge or state.work.was_refused or admits_failure(answer)
    )


def _undone(state: RunState) -> Iterator[str]:
    task, named, work = state.task.text, state.start.named, state.work
    yield from (f"{name} doesn't exist yet. fs_write makes it." for name in state.not_made())
    if command := command_to_pass(task) or command_to_run(task):
        if not work.is_tried:
            yield f"`{command}` hasn't been run{f' since change {work.changes}' * bool(work.changes)}."
        elif work.failing and command_to_pass(task):
            yield f"`{work.failing}` fails, after {count(work.changes, 'change')}."
    if _has_changed_nothing(state):
        yield "No file has been changed."
    for name in named.present:
        if name not in work.changed and any(_are_listed_together(name, other, task) for other in work.changed):
            yield f"{name} hasn't been changed."


def _has_changed_nothing(state: RunState) -> bool:
    is_asked = bool(state.start.named.present) and wants_a_change(state.task.text)
    return is_asked and not (state.work.changed or state.work.did_more)


def _are_listed_together(one: str, other: str, task: str) -> bool:
    def follows(first: str, second: str) -> bool:
        between = rf"(?:{_BETWEEN_ITEMS}[\w./-]+\.\w+)*{_BETWEEN_ITEMS}"
        return re.search(re.escape(first) + between + re.escape(second), task) is not None

    return follows(one, other) or follows(other, one)


def _unfounded(state: RunState, answer: str) -> Iterator[str]:
    """A small model invents figures, and gets sums wrong in its head."""
    named = state.start.named
    if len(answer) > _SHORT_ANSWER or not (named.present or named.absent):
        return
    seen = {float(number) for written in _NUMBER.findall(state.transcript.heard()) for number in _readings(written)}
    for written in _NUMBER.findall(answer):
        value, places = float(written.replace(",", "")), len(written.partition(".")[2])
        if value >= 100 and not any(round(number, places) == value for number in seen):
            yield f"{written} is in no result. Look it up, or work it out with a tool."


def _readings(written: str) -> list[str]:
    """1,234 is one number in prose, and two in a CSV file."""
    return [written.replace(",", ""), *written.split(",")]
