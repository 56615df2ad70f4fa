"""Showing a run on stderr as it happens, and asking the user its questions."""

import shutil
import sys
import time
from functools import cached_property
from typing import TYPE_CHECKING

from eldon.agent.state import CHECK_PREFIX
from eldon.agent.transcript import call_text
from eldon.cli.printing import output
from eldon.core import events as ev
from eldon.core.messages import ANSWER_TOOL, Usage
from eldon.core.text import count, one_line, printable
from eldon.core.threads import in_thread

if TYPE_CHECKING:
    from rich.console import Console

_QUIET_SECONDS = 5
"""Between progress lines, where stderr is a file or a pipe."""
_REDRAW_SECONDS = 0.05
_BRIEF, _LASTING = "[y] once  [r] for this run", "[y] for this run"
_CHOICES: dict[str, ev.Scope] = {
    **dict.fromkeys(("y", "yes", "o", "once"), "once"),
    **dict.fromkeys(("r", "run"), "run"),
    **dict.fromkeys(("a", "always"), "always"),
    **dict.fromkeys(("n", "no", ""), "no"),
}


class Terminal:
    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty()
        self._passing_width = 0
        self._passed_at = time.monotonic()
        self._written = ""
        self._speed = ""

    def say(self, text: str, /, *, passing: bool = False) -> None:
        self._pass(text) if passing else self.line(text, "dim")

    def line(self, text: str, style: str = "") -> None:
        self.clear()
        if self._is_live:
            self._console.print(printable(text), style=style)
        else:
            print(printable(text), file=sys.stderr)

    def answer(self, text: str) -> None:
        """The one thing that goes to stdout."""
        output(text)
        sys.stdout.flush()

    def clear(self) -> None:
        """Wipe the progress line."""
        if self._passing_width:
            sys.stderr.write(f"\r{' ' * self._passing_width}\r")
            sys.stderr.flush()
            self._passing_width = 0

    def listen(self, event: ev.Event | ev.Delta) -> None:
        match event:
            case ev.Progress(processed, total):
                self._written = ""
                reading = f"Reading the prompt: {processed:,} of {total:,} tokens"
                self._pass(reading if processed < total else "Choosing the next step")
            case ev.ThoughtDelta(text) | ev.TextDelta(text):
                self._written = (self._written + text)[-60:]
                self._pass(
                    f"{'Thinking' if isinstance(event, ev.ThoughtDelta) else 'Writing'}: {one_line(self._written, 60)}"
                )
            case ev.Replied(reply, usage, problem):
                self._speed = f"  ({speed(usage)})" if usage.decode_seconds else ""
                if reply.fault == "premature":
                    self.line(f"! Not finished: {problem}", "yellow")
                elif reply.fault:
                    self.line(f"! The reply was not usable ({reply.fault.replace('_', ' ')}).", "yellow")
                elif reply.text and reply.calls and reply.calls[0].name != ANSWER_TOOL:
                    self._remark(reply.text)
            case ev.CallStarted(call) if call.name != ANSWER_TOOL:
                label = "Check: " * call.id.startswith(CHECK_PREFIX)
                self.line(f"> {label}{call_text(call)}{self._speed}", "cyan")
                self._speed = ""
            case ev.CallFinished(_, name, text, failed) if failed or name != ANSWER_TOOL:
                self.line(f"  {'failed: ' * failed}{one_line(text, 160)}", "red" if failed else "dim")
            case ev.Folded():
                self.line("Folded the older steps to make room.", "dim")
            case ev.RunEnded():
                self.clear()

    async def approve(self, question: ev.Question) -> ev.Scope | None:
        """None when there is nobody at the keyboard."""
        if not (self._is_live and sys.stdin and sys.stdin.isatty()):
            return None
        self.line(f"{question.summary}?", "bold yellow")
        for line in question.detail.split("\n"):
            self.line(f"  | {line}")
        choices = f"{_LASTING if question.lasting else _BRIEF}  [a] always in this workspace  [N] no: "
        while (typed := await self._ask(choices)) is not None:
            if scope := _CHOICES.get(typed.strip().lower()):
                return scope
        return None

    def summary(self, run_id: str, status: str, turns: int, usage: Usage) -> None:
        tokens = f"{usage.prefilled:,} tokens prefilled, {usage.cached:,} cached, {usage.decoded:,} decoded"
        pace = f" ({speed(usage)})" if usage.decode_seconds else ""
        self.line(f"Run {run_id}: {status} after {count(turns, 'turn')}; {tokens}{pace}", "dim")

    def _remark(self, text: str) -> None:
        """What the model said beside its calls."""
        self.line(one_line(text, 300), "italic")

    async def _ask(self, prompt: str) -> str | None:
        """None at the end of input."""
        print(prompt, end="", file=sys.stderr, flush=True)
        return (await read_line()).decode(errors="replace") or None

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def _pass(self, text: str) -> None:
        if time.monotonic() - self._passed_at < (_REDRAW_SECONDS if self._is_live else _QUIET_SECONDS) and (
            self._passing_width or not self._is_live
        ):
            return
        self._passed_at = time.monotonic()
        if not self._is_live:
            print(printable(text), file=sys.stderr)
            return
        from rich.cells import set_cell_size

        self._passing_width = shutil.get_terminal_size().columns - 1
        sys.stderr.write(f"\r{set_cell_size(printable(text), self._passing_width)}\r")
        sys.stderr.flush()


async def read_line() -> bytes:
    # Unbuffered: a thread that is left waiting must hold no lock when Python exits.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
        return await in_thread(stdin.readline)


def speed(usage: Usage) -> str:
    return f"{usage.decoded / usage.decode_seconds:.1f} tokens/s"
