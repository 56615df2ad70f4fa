"""Measuring and shortening text for a context that is counted in tokens."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from difflib import get_close_matches
from itertools import islice
from typing import Any

# A little finer than real tokenizers split, so that estimates err on the long side.
_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,8}| ?[A-Z]{1,3}|\d| ?[^\s\d]|\s{1,8}")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Escape sequences and direction overrides could hide or disguise what the user is shown.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
LONGEST_TOKEN = 10


def estimate_tokens(text: str) -> int:
    """How many tokens `text` takes, for any model and without asking its server."""
    return len(_TOKEN.findall(text))


def head(text: str, tokens: int, start: int = 0) -> str:
    """As much of `text` from `start` as fits in `tokens`, ending with a whole line where one is near."""
    beyond = next(islice(_TOKEN.finditer(text, start), max(tokens, 1), None), None)
    if beyond is None:
        return text[start:]
    line_end = text.rfind("\n", (start + beyond.start()) // 2, beyond.start())
    return text[start : line_end + 1 if line_end >= 0 else beyond.start()]


def whole_lines(text: str, tokens: int) -> str:
    """As many of the finished lines of `text` as fit in `tokens`, without the last line end."""
    return head(text, tokens).rpartition("\n")[0]


def tail(text: str, tokens: int) -> str:
    """As much of the end of `text` as fits in `tokens`."""
    return head(text[-tokens * LONGEST_TOKEN :][::-1], tokens)[::-1].lstrip("\n")


def one_line(text: str, width: int) -> str:
    """`text` on one line of at most `width` characters."""
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width and len(text) <= width * 4 else line[: width - 1] + "…"


def well_formed(text: str) -> str:
    """`text` without the lone surrogates that undecodable file names and arguments bring."""
    return _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def fenced(text: str, language: str = "") -> str:
    """`text` as a Markdown code block that nothing in it can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def count(number: int, noun: str, plural: str = "") -> str:
    """`count(2, "line")` is "2 lines"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to add to an error, with its leading space, if something known is near."""
    return "".join(f" Did you mean {near}?" for near in get_close_matches(word, list(known), n=1))


def local_time(moment: datetime | float) -> str:
    seconds = moment.timestamp() if isinstance(moment, datetime) else moment
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M}"


def each_string(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data with every string changed, keys too, however deep it lies."""
    if isinstance(value, dict):
        return {each_string(key, change): each_string(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [each_string(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How long a start the two have in common."""
    differing = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
