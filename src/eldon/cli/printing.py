"""Putting untrusted text on a terminal."""

import re
import sys
from collections.abc import Sequence

# Escape sequences and direction overrides could hide or disguise what the user is shown.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def output(text: str) -> None:
    """Print a result: as it is for a program, and made harmless for a terminal."""
    print(printable(text) if sys.stdout.isatty() else text)


def table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        output("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
