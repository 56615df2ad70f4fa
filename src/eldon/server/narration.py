"""Telling a run as a chat message: what the model says in `content`, and all else in `reasoning_content`."""

from collections.abc import Callable
from typing import Literal

from eldon.agent.transcript import call_text
from eldon.core import events as ev
from eldon.core.messages import ANSWER_TOOL, Call, Fault, Usage
from eldon.core.text import one_line

Field = Literal["content", "reasoning_content"]


class _Text:
    """One field of the message, which grows a paragraph at a time."""

    def __init__(self, field: Field, emit: Callable[[Field, str], None]) -> None:
        self._field, self._emit = field, emit
        self._paragraphs: list[list[str]] = []
        self._is_open = False

    def __str__(self) -> str:
        return "\n\n".join(map("".join, self._paragraphs))

    @property
    def last_paragraph(self) -> str:
        return "".join(self._paragraphs[-1]) if self._paragraphs else ""

    def write(self, text: str) -> None:
        gap = "\n\n" if self._paragraphs and not self._is_open else ""
        if not self._is_open:
            self._paragraphs.append([])
        self._is_open = True
        self._paragraphs[-1].append(text)
        self._emit(self._field, gap + text)

    def end_paragraph(self) -> None:
        self._is_open = False

    def add_paragraph(self, text: str) -> None:
        self.end_paragraph()
        self.write(text)
        self.end_paragraph()


class Narration:
    def __init__(self, emit: Callable[[Field, str], None], *, holds_answer: bool) -> None:
        """`holds_answer` keeps the answer back until it has been validated."""
        self.content, self.reasoning = _Text("content", emit), _Text("reasoning_content", emit)
        self.usage = Usage()
        self._holds_answer = holds_answer
        self._fault: Fault | None = None
        self._call: Call | None = None

    def listen(self, event: ev.Event | ev.Delta) -> None:
        match event:
            case ev.TextDelta(text) if text and not self._holds_answer:
                self.content.write(text)
            case ev.ThoughtDelta(text):
                self.reasoning.write(text)
            case ev.Replied(reply, usage, problem) if reply.fault == "premature":
                self.usage, self._fault = self.usage + usage, None
                self.content.end_paragraph()
                self.reasoning.add_paragraph(f"Not finished: {problem}")
            case ev.Replied(reply, usage):
                self.usage, self._fault = self.usage + usage, reply.fault
                self.content.end_paragraph()
                self.reasoning.end_paragraph()
            case ev.Prompted() if self._fault:
                self.reasoning.add_paragraph(
                    f"Trying again: the reply was not usable ({self._fault.replace('_', ' ')})."
                )
            # A call that had to wait for approval starts twice.
            case ev.CallStarted(call) if call.name != ANSWER_TOOL and call != self._call:
                self._call = call
                self.reasoning.end_paragraph()
                self.reasoning.write(call_text(call))
            case ev.CallFinished(_, name, text, failed) if name != ANSWER_TOOL:
                unannounced, self._call = "" if self._call else name, None
                self.reasoning.write(f"{unannounced} {'failed:' if failed else '→'} {one_line(text, 160)}")
                self.reasoning.end_paragraph()
            case ev.Folded():
                self.reasoning.add_paragraph("Folded the older steps to make room.")
            case ev.RunEnded("done", answer) if answer and answer != self.content.last_paragraph:
                self.content.add_paragraph(answer)
