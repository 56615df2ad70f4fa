"""Measuring and shortening text for a context that is counted in tokens."""

import re
from collections.abc import Sequence
from itertools import islice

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


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How long a start the two have in common."""
    differing = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
