"""Streaming text so that what was shown is exactly what is kept."""

import json
import re
from collections.abc import Callable, Iterable

from eldon.core.text import well_formed

_START = "\udffe"
_ANSWER_OPENING = re.compile(r'\{\s*"answer":\s*"')
# As much of a JSON string as can be decoded now: whole escapes, and both halves of a surrogate pair.
_DECODABLE = re.compile(r'(?:[^"\\]|\\["\\/bfnrt]|\\u(?![dD][89abAB])[0-9a-fA-F]{4}|(?:\\u[0-9a-fA-F]{4}){2})*')


class TextStream:
    """Passes text on without its outer whitespace, and ends at the first stop.

    Whatever could still turn out to be trailing whitespace or the start of a stop is held back,
    so the outcome is the same wherever the chunks split.
    """

    def __init__(
        self, emit: Callable[[str], None], stops: Iterable[str] = (), opening_stops: Iterable[str] = ()
    ) -> None:
        """`opening_stops` count only at the very start."""
        self._emit = emit
        self._stops = [*filter(None, stops), *(_START + stop for stop in opening_stops)]
        self._beginnings = {stop[:length] for stop in self._stops for length in range(1, len(stop))}
        self._longest = max(map(len, self._stops), default=0)
        self._held = _START
        self._shown: list[str] = []
        self.stopped_at: str | None = None

    @property
    def text(self) -> str:
        return "".join(self._shown)

    def feed(self, chunk: str) -> None:
        if self.stopped_at is not None:
            return
        held = self._held + (chunk.lstrip() if self._held == _START else chunk)
        # The stop that ends first is the one that a character-by-character stream would meet.
        if hits := [(held.find(stop) + len(stop), -len(stop), stop) for stop in self._stops if stop in held]:
            end, _, stop = min(hits)
            self.stopped_at, self._held = stop.removeprefix(_START), ""
            self._show(held[: end - len(stop)].rstrip())
            return
        starts = range(max(len(held) - self._longest, 0), len(held))
        safe = held[: next((start for start in starts if held[start:] in self._beginnings), len(held))].rstrip()
        if safe == _START:
            safe = ""
        self._held = held[len(safe) :]
        self._show(safe)

    def flush(self) -> None:
        self._show(self._held.rstrip())
        self._held = self._held[len(self._held.rstrip()) :]

    def _show(self, text: str) -> None:
        if text := text.removeprefix(_START):
            self._shown.append(text)
            self._emit(text)


class JsonAnswer:
    """Decodes the string in `{"answer": "...` while the JSON is still being written."""

    def __init__(self) -> None:
        self._at: int | None = None

    @property
    def begun(self) -> bool:
        return self._at is not None

    def more(self, written: str, start: int = 0) -> str:
        """What `written`, whose JSON begins at `start`, adds to the answer since the last call."""
        if self._at is None and (opening := _ANSWER_OPENING.match(written, start)):
            self._at = opening.end()
        if self._at is None or not (decodable := _DECODABLE.match(written, self._at)):
            return ""
        self._at = decodable.end()
        return well_formed(json.loads(f'"{decodable[0]}"', strict=False))
