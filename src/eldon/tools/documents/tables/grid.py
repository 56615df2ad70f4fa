"""What every kind of table file is first read into: lines of cells, all text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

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

_PLAIN = {0xA0: " ", 0x2009: " ", 0x202F: " ", 0x2212: "-", 0xFEFF: "", 0x200B: ""}
_PLAIN |= {
    code: chr(code - 0xFEE0) for code in (*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B))
}
_LOOKALIKE = re.compile(f"[{''.join(map(chr, _PLAIN))}]")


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


def joined(rows: Iterable[Sequence[str]]) -> str:
    return plain("\n".join(CELL.join(row).replace("\r", "").replace("\n", NEWLINE) for row in rows))


def plain(text: str) -> str:
    """`text` with one spelling for characters that look the same."""
    if text.isascii():
        return text
    return _LOOKALIKE.sub(lambda found: _PLAIN[ord(found[0])], unicodedata.normalize("NFC", text))
