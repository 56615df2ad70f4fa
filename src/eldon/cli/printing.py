"""Putting untrusted text on a terminal."""

import sys
from collections.abc import Sequence

from eldon.core.text import printable


def output(text: str) -> None:
    """Print a result: as it is for a program, and made harmless for a terminal."""
    print(printable(text) if sys.stdout.isatty() else text)


def table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        output("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
