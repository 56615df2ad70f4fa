"""The files under runs/RUN/: views of the journal, for people. Nothing reads them back."""

from collections.abc import Iterable
from pathlib import Path

from eldon.agent.state import RunState
from eldon.agent.transcript import step_line
from eldon.core import events as ev
from eldon.core.files import write_atomically
from eldon.core.messages import Call
from eldon.core.text import count, one_line

STATE_LINES = 100


class Story:
    """Tells a run's events in a line each."""

    def __init__(self) -> None:
        self._calls: dict[str, Call] = {}

    def line(self, event: ev.Event) -> str | None:
        match event:
            case ev.RunStarted(task):
                return f"Task: {one_line(task.text, 400)}"
            case ev.Replied(reply, _, problem):
                self._calls = {call.id: call for call in reply.calls}
                if reply.fault == "premature":
                    return f"Answered too early: {problem}"
                if reply.fault:
                    return f"The reply was not used: {reply.fault.replace('_', ' ')}."
                return f"Said: {one_line(reply.text, 200)}" if reply.text and reply.calls else None
            case ev.CallStarted(call):
                self._calls[call.id] = call
            case ev.CallFinished(call_id, name, text, failed):
                return step_line(self._calls.get(call_id, Call(name, {}, call_id)), text, failed=failed)
            case ev.ApprovalAsked(_, question):
                return f"Asked: {question.summary}?"
            case ev.ApprovalAnswered(scope):
                return f"Answered: {scope}."
            case ev.Folded():
                return "Folded the older steps."
            case ev.RunResumed():
                return "Resumed."
            case ev.RunEnded(status, answer):
                return f"Ended as {status}: {one_line(answer, 400)}"
        return None


class Views:
    def __init__(self, folder: Path, past: Iterable[ev.Event] = ()) -> None:
        self._folder, self._story = folder, Story()
        self._lines = list(filter(None, map(self._story.line, past)))
        self._archived = 0
        self._written: dict[str, str] = {}

    def update(self, events: Iterable[ev.Event], state: RunState) -> None:
        if lines := list(filter(None, map(self._story.line, events))):
            self._lines += lines
            self._write_state()
        loops = [
            f"- {loop.loop_id}: {loop.task} ({loop.step or 'not begun'})\n" for loop in state.carried.loops.values()
        ]
        if loops or "OPEN_LOOPS.md" in self._written:
            self._write("OPEN_LOOPS.md", "".join(loops))

    def prompted(self, state: RunState, grammar: str) -> None:
        specs = state.transcript.declared_specs()
        self._write("TOOLS.md", "".join(f"- `{spec.name}`: {spec.description}\n" for spec in specs))
        self._write("grammar.gbnf", grammar)

    def _write_state(self) -> None:
        if (excess := len(self._lines) - STATE_LINES) > 0:
            with (self._folder / "state.archive").open("a" if self._archived else "w", encoding="utf-8") as archive:
                archive.writelines(f"- {line}\n" for line in self._lines[:excess])
            self._lines, self._archived = self._lines[excess:], self._archived + excess
        summary = [f"({count(self._archived, 'older line')} in state.archive)"] if self._archived else []
        self._write("STATE.md", "".join(f"- {line}\n" for line in summary + self._lines))

    def _write(self, name: str, text: str) -> None:
        if self._written.get(name, "") != text:
            write_atomically(self._folder / name, text.encode(), durable=False)
            self._written[name] = text
