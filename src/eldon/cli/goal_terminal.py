"""A terminal that keeps a goal's checklist below what scrolls by."""

from eldon.agent.loop import Run
from eldon.cli.terminal import Terminal
from eldon.core.events import Delta, Event, Question, RunEnded, Scope
from eldon.core.goal_events import PLANNING, GoalSet, JobEnded, JobStarted, Planned
from eldon.core.text import printable
from eldon.goals.checklist import job_line
from eldon.goals.runner import Goal
from eldon.goals.state import GoalState

_MOST_ROWS = 8
_STYLES = {"done": "green", "active": "bold", "stuck": "red"}


class GoalTerminal(Terminal):
    def __init__(self) -> None:
        super().__init__()
        self._goal: GoalState | None = None
        self._rows = 0
        self._is_asking = False

    def follow(self, run: Run | Goal) -> None:
        self._goal = run.state if isinstance(run, Goal) else None

    def line(self, text: str, style: str = "") -> None:
        self._erase()
        super().line(text, style)
        self._draw()

    def listen(self, event: Event | Delta) -> None:
        super().listen(event)
        if (goal := self._goal) is None:
            return
        match event:
            case GoalSet() | Planned() if not self._is_live:
                for job in goal.left:
                    self.line(job_line(job))
            case JobStarted(job_id) if job_id == PLANNING:
                self.line("Planning the rest again." if goal.jobs else "Planning.", "bold")
            case JobStarted(job_id) | JobEnded(job_id) if job_id != PLANNING:
                self.line(job_line(goal.job(job_id)), "bold")
            case RunEnded() if goal.ended:
                self._erase()
                self._goal = None
                for job in goal.jobs if self._is_live else ():
                    self.line(job_line(job), _STYLES.get(job.mark, ""))

    async def approve(self, question: Question) -> Scope | None:
        self._is_asking = True
        try:
            return await super().approve(question)
        finally:
            self._is_asking = False

    def _draw(self) -> None:
        if self._goal is None or self._is_asking or not self._is_live or self._console.is_dumb_terminal:
            return
        jobs, rows = self._goal.jobs, min(_MOST_ROWS, self._console.height // 2)
        first = max(min(len(self._goal.done) - 1, len(jobs) - rows), 0)
        for job in jobs[first : first + rows]:
            style = _STYLES.get(job.mark, "dim")
            self._console.print(printable(job_line(job)), style=style, soft_wrap=False, no_wrap=True)
            self._rows += 1

    def _erase(self) -> None:
        self.clear()
        if self._rows:
            from rich.control import Control
            from rich.segment import ControlType

            self._console.control(Control(*[(ControlType.CURSOR_UP, 1), (ControlType.ERASE_IN_LINE, 2)] * self._rows))
            self._rows = 0
