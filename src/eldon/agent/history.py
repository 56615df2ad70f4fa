"""Rebuilding a run's state from the journal."""

from eldon.agent.state import RunState
from eldon.core.errors import EldonError
from eldon.core.events import Event, RunStarted
from eldon.store.journal import Journal


def load(journal: Journal, run_id: str) -> tuple[RunState, list[Event]]:
    """The run as it stands, and its events."""
    state, events = at_start(journal, run_id)
    for event in events:
        state.apply(event)
    return state, events


def at_start(journal: Journal, run_id: str) -> tuple[RunState, list[Event]]:
    """The run as it began, and its events."""
    chain: list[tuple[str, RunStarted, list[Event]]] = []
    current: str | None = run_id
    horizon = float("inf")
    while current:
        # A run that was resumed after another had branched from it: the branch never saw those steps.
        entries = [entry for entry in journal.entries(run_id=current) if entry.number < horizon]
        events = [entry.event for entry in entries]
        if not events or not isinstance(start := events[0], RunStarted):
            raise EldonError(f"The journal has no run {current}.")
        chain.append((current, start, events))
        current, horizon = start.task.continues, entries[0].number

    state = None
    for current, start, events in reversed(chain):
        state = RunState(current, start, state)
        for event in events if current != run_id else ():
            state.apply(event)
    assert state is not None
    return state, chain[0][2]
