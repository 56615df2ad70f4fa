"""JSON that a person edits, read so that every complaint names its line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from eldon.core.errors import EldonError
from eldon.core.files import read_text
from eldon.core.text import one_line

T = TypeVar("T")
Place = str | int
"""A key or an index."""

MAX_BYTES = 8 << 20

_FILLER = re.compile(r"[\s,:]*")


def read_small(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise EldonError(f"{path} is over {MAX_BYTES >> 20} MB.")
    return read_text(path)


class Handwritten:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text
        try:
            self.value = json.loads(text, object_pairs_hook=self._object)
            json.dumps(self.value, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except (ValueError, RecursionError):
            raise EldonError(f"{path} is nested too deeply, or holds a broken \\u escape or a huge number.") from None

    def convert(self, shape: type[T], *places: Place) -> T:
        """The value at `places`, as a `shape`."""
        value = self.value
        for place in places:
            value = value[place]
        try:
            return msgspec.convert(value, shape, strict=False)
        except msgspec.ValidationError as error:
            problem, _, path = str(error).partition(" - at ")
            inner = [key or int(index) for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", path)]
            subject = f"{inner[-1]}: " if inner and isinstance(inner[-1], str) else ""
            inner += re.findall(r"unknown field `(.*)`", problem)
            raise self.error(f"{subject}{problem}.", *places, *inner) from None

    def error(self, problem: str, *places: Place) -> EldonError:
        at = len(self._text) - len(self._text.lstrip())
        for place in places:
            at = dict(self._members(at)).get(place, at)
        return self._error_at(at, problem)

    def _members(self, start: int) -> Iterator[tuple[Place, int]]:
        """Where each value in the object or array at `start` begins."""
        text, read, at, index = self._text, json.JSONDecoder().raw_decode, start + 1, 0
        while text[start] in "[{" and text[at := self._skip(at)] not in "]}":
            key, at = read(text, at) if text[start] == "{" else (index, at)
            yield key, (at := self._skip(at))
            at, index = read(text, at)[1], index + 1

    def _skip(self, at: int) -> int:
        filler = _FILLER.match(self._text, at)
        return filler.end() if filler else at

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # JSON readers keep the last of two, and saving the file would then lose the first.
        if len(members := dict(pairs)) < len(pairs):
            key, value = next((key, value) for key, value in pairs if members.pop(key, self) is self)
            spelled = (re.escape(json.dumps(part, ensure_ascii=False)) for part in (key, value))
            found = re.search(r"\s*:\s*".join(spelled), self._text)
            problem = f"{key} is given twice in one entry."
            raise self._error_at(found.start(), problem) if found else EldonError(f"{self._path}: {problem}")
        return members

    def _syntax_error(self, error: json.JSONDecodeError) -> EldonError:
        before, rest = self._text[: error.pos].rstrip(), self._text[error.pos :]
        if before.endswith(",") and rest.startswith(("]", "}")):
            return self._error_at(len(before), "remove the comma after the last item.")
        if "delimiter" in error.msg and "\n" in self._text[len(before) : error.pos]:
            return self._error_at(len(before), "a comma or a closing bracket is missing at the end of this line.")
        hint = " Write a Windows path with / or \\\\." if "escape" in error.msg else ""
        hint += " JSON has no comments." if rest.startswith(("//", "/*", "#")) else ""
        found = one_line(rest.partition("\n")[0], 20) or "the end"
        return self._error_at(error.pos, f"not valid JSON. {error.msg.removesuffix(' at')} at {found}.{hint}")

    def _error_at(self, position: int, problem: str) -> EldonError:
        line = self._text.count("\n", 0, position) + 1
        return EldonError(f"{self._path}, line {line}: {problem}")
