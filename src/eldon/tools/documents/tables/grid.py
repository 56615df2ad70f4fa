"""What every kind of table file is first read into: lines of cells, all text."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from string import ascii_letters, digits

CELL = "\x1f"
"""Stands between the cells of a line."""
NEWLINE = "\x1e"
"""Stands for a line break inside a cell."""

MISSING = (
    "",
    "-",
    "--",
    "–",
    "—",
    "?",
    ".",
    "n/a",
    "n.a.",
    "na",
    "#n/a",
    "nan",
    "null",
    "none",
    "nil",
    "k.a.",
    "\\n",
    "$-",
    "$ -",
)
"""What people write, in lower case, where they have no number or date."""

_ASCII = bytes(range(0x80))
_LOOKALIKES = {"\xa0": " ", "\u2009": " ", "\u202f": " ", "\u2212": "-", "\ufeff": "", "\u200b": ""}
_LOOKALIKES |= {chr(ord(narrow) + 0xFEE0): narrow for narrow in f"{ascii_letters}{digits}.-%"}  # Full width.


@dataclass(frozen=True)
class Grid:
    text: str
    """Its line N is line or row N of the file, if `first` is 1."""
    unit: str = "line"
    """What the file's lines are called."""
    first: int = 1
    separator: str = ""
    """What stood between the cells, if the file is text."""
    notes: list[str] = field(default_factory=list)
    has_rivals: bool = False
    """It is the first of several sheets, and no query can be taken to mean it."""


def joined(rows: Iterable[Sequence[str]]) -> str:
    return plain("\n".join(CELL.join(row).replace("\n", NEWLINE) for row in rows).replace("\r", ""))


def plain(text: str) -> str:
    """`text` with one spelling for characters that look the same."""
    if text.isascii():
        return text
    # Far quicker, on megabytes, than str.translate or a pattern.
    for odd in _LOOKALIKES.keys() & text.encode(errors="ignore").translate(None, _ASCII).decode():
        text = text.replace(odd, _LOOKALIKES[odd])
    return unicodedata.normalize("NFC", text)
