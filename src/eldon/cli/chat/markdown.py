"""Drawing Markdown while it is still being written."""

import time

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment, Segments

from eldon.core.text import printable

_REDRAW_SECONDS = 0.04


class MarkdownStream:
    """A finished block is printed once. Only the unfinished one is redrawn, as much of its end as fits the screen."""

    def __init__(self) -> None:
        # What these rules match would be drawn as nothing, or lose its address.
        self._parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
        self._parser.disable(["reference", "image"])
        self._console = Console(highlight=False, emoji=False)
        self._unfinished, self._has_printed = "", False
        self._drawn_at = 0.0
        # Live's own thread would race with printing, and wipe finished lines off the screen.
        self._live = Live(
            self,
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def feed(self, text: str) -> None:
        self._unfinished += printable(text.replace("\r", ""))
        if "\n" in text:
            # Only a whole line shows what kind of block it begins.
            *lines, rest = self._unfinished.split("\n")
            starts = [token.map[0] for token in self._parser.parse("\n".join(lines)) if token.map and not token.level]
            if len(starts) > 1:
                self._finish("\n".join(lines[: starts[-1]]), "\n".join([*lines[starts[-1] :], rest]))
        if time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._live.refresh()
            self._drawn_at = time.monotonic()

    def close(self) -> None:
        self._finish(self._unfinished, "")
        self._live.stop()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self._drawn(self._unfinished)[-max(console.height - 2, 1) :]:
            yield from line

    def _finish(self, finished: str, unfinished: str) -> None:
        lines = self._drawn(finished)
        self._unfinished, self._has_printed = unfinished, True
        self._console.print(Segments(segment for line in lines for segment in line), crop=False)

    def _drawn(self, text: str) -> list[list[Segment]]:
        markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        markdown.parsed = self._parser.parse(text)
        for token in (child for block in markdown.parsed for child in block.children or ()):
            token.content = printable(token.content)  # An entity such as &#x202e; has only now become a character.
            if token.type == "softbreak":  # In a chat, a new line is meant as one.
                token.type = "hardbreak"
        lines = self._console.render_lines(markdown, pad=False, new_lines=True)
        filled = [at for at, line in enumerate(lines) if any(segment.text.strip() for segment in line)]
        return [[Segment.line()]] * self._has_printed + lines[filled[0] : filled[-1] + 1] if filled else []
