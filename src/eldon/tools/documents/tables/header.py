"""Finding the header among a table's first lines, below any titles and export details."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from eldon.tools.documents.tables.grid import MISSING, NEWLINE
from eldon.tools.documents.tables.numbers import looks_numeric

_YEAR = re.compile(r"(?:19|20)\d\d")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> set[int]:
        return {index for index, cell in enumerate(self.cells) if cell.lower() not in MISSING}

    @property
    def numbers(self) -> set[int]:
        """Years aside, which often head columns."""
        return {index for index, cell in enumerate(self.cells) if looks_numeric(cell) and not _YEAR.fullmatch(cell)}


def find_header(rows: Sequence[Row]) -> Row | None:
    """`rows` are the first that aren't blank. None means that they start with data."""
    widest = max(len(row.filled) for row in rows)
    wide = [row for row in rows if len(row.filled) * 2 > widest] or rows
    data = (row for row in wide if row.numbers and len(row.filled) >= min(3, widest) and row.cells[0][-1:] != ":")
    if (first_data := next(data, None)) is None:
        return wide[0]
    above = [row for row in wide if row.line < first_data.line]
    if not above:
        following = next((row for row in wide if row.line > first_data.line), first_data)
        return first_data if following.numbers & (first_data.filled - first_data.numbers) else None

    def likelihood(row: Row) -> tuple[int, bool, int]:
        blank_lines_above = row.line - rows.index(row)
        return len(row.filled), not any(cell[:1].isdigit() for cell in row.cells), blank_lines_above

    header = max(above, key=likelihood)
    below = rows[rows.index(header) + 1]
    # Group names above column names: only the lower row names every column of a group.
    return below if below.line < first_data.line and below.filled - header.filled - {0} else header


def column_names(header: Row | None, rows: Sequence[Row], width: int) -> list[str]:
    """A name for each column, or "" where the file gives none."""
    if header is None:
        return [""] * width
    groups = next((row.cells for row in rows if row.line == header.line - 1 and len(row.filled) > 1), [])
    names = [
        (header.cells[index : index + 1] or [""])[0] or "".join(groups[index : index + 1]) for index in range(width)
    ]
    return [" ".join(name.replace(NEWLINE, " ").split()) for name in names]
