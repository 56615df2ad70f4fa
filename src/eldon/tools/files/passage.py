"""Finding the passage that a model means, although it rarely copies whitespace exactly."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple

from eldon.core.errors import Slip, ToolError
from eldon.core.text import shared_length
from eldon.tools.files.indentation import continued, reindented
from eldon.tools.files.words import splits_a_word

_SHOWN_LINES = 12
_WORD = re.compile(r"\w+")
_TOKEN = re.compile(r"\w+|\S")
_LINE_END = re.compile(r"[ \t]*\r?\n")


class _Change(NamedTuple):
    start: int
    end: int
    new: str


def replace_passage(text: str, old: str, new: str, name: str) -> tuple[str, int]:
    """`text` with its one `old` replaced by `new`, and the line where that is."""
    if not old.strip():
        raise Slip('"old" is empty. To add text at the end, use fs_write with mode "append".')
    if old == new:
        raise Slip('"old" and "new" are the same, so nothing would change.')

    def is_whole(match: re.Match[str]) -> bool:
        return not splits_a_word(match, new)

    exact = _matches(re.escape(old), text, is_whole)
    found = exact or _matches(_loosely(old), text, is_whole)
    if not found and name.lower().endswith(".json") and (change := _difference(old, new, text)):
        return text[: change.start] + change.new + text[change.end :], text.count("\n", 0, change.start) + 1
    if not found:
        if (at := text.find(old)) >= 0:
            line = text.count("\n", 0, at) + 1
            around = text[max(text.rfind("\n", 0, at) + 1, at - 100) : at + len(old)]
            around += text[at + len(old) : at + len(old) + 100].partition("\n")[0].rstrip()
            raise ToolError(f'"old" cuts a word or number of {name} in two. Give all of it. Line {line}:\n{around}')
        if new.strip() and new in text:
            raise ToolError(f'"old" isn\'t in {name}, but "new" is. Have you swapped them?{_closest(text, old)}')
        raise ToolError(f'"old" isn\'t in {name}.{_closest(text, old)}')
    lines = [text.count("\n", 0, match.start()) + 1 for match in found]
    if len(found) > 1:
        places = ", ".join(map(str, lines))
        raise Slip(f'"old" is in {name} more than once (lines {places}). Include more of the text around it.')
    change = _fitted(found[0], old, new, is_exact=bool(exact))
    return text[: change.start] + change.new + text[change.end :], lines[0]


def _fitted(match: re.Match[str], old: str, new: str, *, is_exact: bool) -> _Change:
    """The replacement of `match`, with the whitespace that its place calls for."""
    text, (start, end) = match.string, match.span()
    line_start = text.rfind("\n", 0, start) + 1
    if (indent := text[line_start:start]).strip():
        return _Change(start, end, new if is_exact else new.strip())
    if not new and old.endswith("\n") and not old.startswith(("\r", "\n")):  # Whole lines go.
        line_end = None if is_exact else _LINE_END.match(text, end)
        return _Change(line_start, line_end.end() if line_end else end, "")
    if not is_exact:
        return _Change(line_start, end, reindented(new, old, text[line_start:end]))
    shows_indent = old[0].isspace() or "\n" in old.rstrip()
    return _Change(start, end, new if shows_indent else continued(new, indent, text[end - 1 :]))


def _difference(old: str, new: str, text: str) -> _Change | None:
    """Models copy a few lines of JSON as one, or put a piece in braces. Then only what differs is replaced."""
    if old[0] + old[-1] == new[:1] + new[-1:] == "{}":
        old, new = old[1:-1], new[1:-1]
    was, now = list(_TOKEN.finditer(old)), list(_TOKEN.finditer(new))
    words, others = [token[0] for token in was], [token[0] for token in now]
    lead = shared_length(words, others)
    trail = shared_length(words[lead:][::-1], others[lead:][::-1])
    if "\n" in old.strip() + new.strip() or not 0 < lead + trail < min(len(was), len(now)):
        return None
    parts = (words[:lead], words[lead : len(words) - trail], words[len(words) - trail :])
    before, middle, after = (r"\s*".join(map(_whole, part)) for part in parts)
    found = _matches(r"\s*".join(filter(None, [before, f"({middle})", after])), text)
    if len(found) != 1 or "\n" in found[0][1]:
        return None
    return _Change(*found[0].span(1), new[now[lead].start() : now[-1 - trail].end()])


def _whole(token: str) -> str:
    return rf"\b{token}\b" if _WORD.match(token) else re.escape(token)


def _loosely(old: str) -> str:
    """A pattern for `old` with any whitespace. Where `old` begins or ends, so must a word or a line."""
    before = r"(?<!\S)" if old[0].isspace() else r"(?<!\w)" if _WORD.match(old) else ""
    ends_line = "\n" in old[len(old.rstrip()) :]
    after = r"(?=[ \t]*(?:\r?\n|\Z))" if ends_line else r"(?!\w)" if _WORD.match(old.rstrip()[-1]) else ""
    return before + r"\s+".join(map(re.escape, old.split())) + after


def _matches(pattern: str, text: str, wanted: Callable[[re.Match[str]], bool] = bool) -> list[re.Match[str]]:
    """The first few matches, overlapping ones too: they are just as ambiguous."""
    found: list[re.Match[str]] = []
    compiled, at = re.compile(pattern), 0
    while len(found) < 5 and (match := compiled.search(text, at)):
        at = match.start() + 1
        if wanted(match):
            found.append(match)
    return found


def _closest(text: str, old: str) -> str:
    lines, wanted = text.splitlines(), old.strip().splitlines()
    words, size = set(_WORD.findall(wanted[0].lower())), len(wanted)
    likely = nlargest(50, range(len(lines)), key=lambda at: len(words.intersection(_WORD.findall(lines[at].lower()))))

    def likeness(at: int) -> float:
        return SequenceMatcher(None, "\n".join(lines[at : at + size])[:1000].strip(), old.strip()[:1000]).ratio()

    best = max(likely, key=likeness, default=None)
    if best is None or likeness(best) < 0.4:
        return " Read the file again, and copy the passage exactly."
    return f" Closest, line {best + 1}:\n" + "\n".join(
        line[:300] for line in lines[best : best + min(size, _SHOWN_LINES)]
    )
