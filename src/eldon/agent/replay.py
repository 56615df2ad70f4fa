"""Replay: the orchestration again, with the journal standing in for the model, the tools and the user."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from eldon import __version__
from eldon.agent.asking import prompt_for
from eldon.agent.history import at_start
from eldon.agent.state import RunState
from eldon.agent.steps import Act, AskModel, AskUser, Step, next_step
from eldon.core import events as ev
from eldon.core.messages import Prompt
from eldon.core.text import shared_length
from eldon.store.journal import Journal

_SHOWN = 80


class Replay(NamedTuple):
    prompts: int
    """How many came out the same."""
    difference: str | None = None


def replay(journal: Journal, run_id: str) -> Replay:
    state, events = at_start(journal, run_id)
    prompts = 0
    for number, event in enumerate(events, 1):
        expected = next_step(state) if _is_decided(state, event) else None
        rendered = prompt_for(state) if isinstance(event, ev.Prompted) else None
        if expected is not None and not _follows(expected, event):
            return Replay(prompts, _report(state, number, _brief(event), _brief(expected)))
        state.apply(event)
        if rendered is not None:
            if rendered != state.prompt:
                return Replay(prompts, _report(state, number, *_around_difference(state.prompt, rendered)))
            prompts += 1
    return Replay(prompts)


def prompts_of(journal: Journal, run_id: str) -> Iterator[Prompt]:
    """Each prompt of a run, exactly as it was sent."""
    state, events = at_start(journal, run_id)
    prompt = state.prompt
    for event in events:
        if isinstance(event, ev.Prompted):
            prompt = [*prompt[: event.kept], *event.added]
            yield prompt


def _is_decided(state: RunState, event: ev.Event) -> bool:
    """Whether `event` is the loop's own decision, as against something that came from outside."""
    if isinstance(event, ev.RunEnded):
        return event.status not in ("cancelled", "error")
    if isinstance(event, ev.CallFinished):
        return state.in_flight is None
    return isinstance(event, ev.Prompted | ev.Folded | ev.CallStarted | ev.ApprovalAnswered)


def _follows(step: Step, event: ev.Event) -> bool:
    match step:
        case AskModel():
            return isinstance(event, ev.Prompted)
        case Act(call):
            return isinstance(event, ev.CallStarted) and event.call == call
        case AskUser():
            return isinstance(event, ev.ApprovalAnswered) or getattr(event, "status", None) == "needs_approval"
    return step == event


def _brief(step: Step) -> str:
    return (msgspec.json.encode(step).decode() if isinstance(step, ev.Event) else repr(step))[: 3 * _SHOWN]


def _around_difference(recorded: Prompt, rendered: Prompt) -> list[str]:
    texts = [json.dumps(prompt, ensure_ascii=False) for prompt in (recorded, rendered)]
    at = shared_length(texts[0], texts[1])
    return [f"…{text[max(at - _SHOWN, 0) : at + _SHOWN]}…" for text in texts]


def _report(state: RunState, number: int, recorded: str, now: str) -> str:
    then = state.start.version
    versions = f"\nIt was recorded by ELDON {then}, and this is {__version__}." if then != __version__ else ""
    place = f"Run {state.run_id} differs at event {number}, in turn {state.turns + 1}."
    return f"{place}\n  recorded: {recorded}\n  now:      {now}{versions}"
