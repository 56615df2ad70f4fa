"""Replaying a goal: its own decisions, and then each of its runs."""

from eldon.agent.replay import Replay, replay
from eldon.core.events import Event, RunEnded
from eldon.core.goal_events import JobEnded, JobStarted, Planned
from eldon.core.text import one_line
from eldon.goals.state import FAILURES, GoalState
from eldon.goals.steps import Begin, Finish, Step, next_step
from eldon.store.journal import Journal


def replay_goal(journal: Journal, goal_id: str) -> Replay:
    events = journal.events(goal_id)
    state = GoalState.of(events[:1])
    for number, event in enumerate(events, 1):
        if not _follows(step := next_step(state), event):
            recorded, now = one_line(repr(event), 240), one_line(repr(step), 240)
            return Replay(0, f"Goal {goal_id} differs at event {number}.\n  recorded: {recorded}\n  now:      {now}")
        state.apply(event)
    outcomes = [replay(journal, row.id) for row in reversed(journal.runs(parent=goal_id))]
    difference = next((outcome.difference for outcome in outcomes if outcome.difference), None)
    return Replay(sum(outcome.prompts for outcome in outcomes), difference)


def _follows(step: Step, event: Event) -> bool:
    match event:
        case JobStarted(job_id):
            return isinstance(step, Begin | Finish) and step.job_id == job_id
        case JobEnded(job_id):
            return isinstance(step, Finish) and step.job_id == job_id
        case Planned():
            return step == event
        case RunEnded(status) if status in ("done", *FAILURES):
            return step == event
    return True
