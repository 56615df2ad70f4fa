"""The terminal of a person who is chatting: a line editor, and answers drawn as they come."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from eldon.cli.chat.markdown import MarkdownStream
from eldon.cli.terminal import Terminal
from eldon.core import events as ev
from eldon.core.home import Home
from eldon.core.text import well_formed


class _Interrupted(Exception):
    """Ctrl-C at a prompt. A KeyboardInterrupt would take the event loop down with it."""


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(well_formed(string))


class Screen(Terminal):
    def __init__(self, home: Home) -> None:
        super().__init__()
        self._output = create_output(sys.stderr)
        self._editor: PromptSession[str] = PromptSession(
            [("bold", "you> ")],
            prompt_continuation="...> ",
            multiline=True,
            key_bindings=_keys(),
            history=_History(home.root / "chat_history"),
            output=self._output,
            interrupt_exception=_Interrupted,
        )
        self._stream: MarkdownStream | None = None
        self._streamed = ""

    async def messages(self) -> AsyncIterator[str]:
        with suppress(EOFError):
            while True:
                self.line("")
                with suppress(_Interrupted):
                    yield await self._editor.prompt_async(handle_sigint=False)

    def listen(self, event: ev.Event | ev.Delta) -> None:
        if isinstance(event, ev.TextDelta) and sys.stdout.isatty():
            self._write(event.text)
            return
        self._end_stream()
        if isinstance(event, ev.Prompted):
            self._streamed = ""
        super().listen(event)

    def line(self, text: str, style: str = "") -> None:
        self._end_stream()
        super().line(text, style)

    def answer(self, text: str) -> None:
        if not sys.stdout.isatty():
            super().answer(text)
        elif text.strip() != self._streamed.strip():  # It came as the argument of `done`.
            self._write(text)
            self._end_stream()

    def _remark(self, text: str) -> None:
        if not self._streamed:
            super()._remark(text)

    async def _ask(self, prompt: str) -> str | None:
        # What was typed before the question was shown is no answer to it.
        keyboard = self._editor.input
        clear_typeahead(keyboard)
        with keyboard.raw_mode():
            while keyboard.read_keys():
                pass
        asking: PromptSession[str] = PromptSession(
            input=keyboard, output=self._output, interrupt_exception=_Interrupted
        )
        try:
            return await asking.prompt_async(prompt, handle_sigint=False)
        except EOFError:
            return None
        except _Interrupted:
            raise asyncio.CancelledError from None

    def _write(self, text: str) -> None:
        self.clear()
        self._stream = self._stream or MarkdownStream()
        self._stream.feed(text)
        self._streamed += text

    def _end_stream(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None


@contextmanager
def without_echo() -> Iterator[None]:
    """Keys that are typed during an answer would garble it. They wait for the next prompt instead."""
    if sys.platform == "win32":  # Its console echoes only while it is being read.
        yield
        return
    import termios

    usual = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*usual[:3], usual[3] & ~termios.ECHO, *usual[4:]])
    try:
        yield
    finally:
        with suppress(termios.error):  # The terminal has been closed.
            termios.tcsetattr(sys.stdin, termios.TCSANOW, usual)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.char_before_cursor == "\\":
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
