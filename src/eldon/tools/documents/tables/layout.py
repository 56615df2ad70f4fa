"""Telling a table's header and footnotes from its data, by its first and last lines."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from eldon.tools.documents.tables.grid import MISSING, NEWLINE
from eldon.tools.documents.tables.numbers import looks_numeric

_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE_OR_TIME = re.compile(r"\d[\d\WTZ]*")
_NUMBERED_NAME = re.compile(r"\d+(?:st|nd|rd|th)?[-_ ]?[^\W\d]{2}\D*")
"""Such as "2024 score" or "1st name"."""
_FOOTNOTE_SIGNS = [
    re.compile(sign, re.IGNORECASE)
    for sign in (r"[*†#(\[`©]", r"(?:sources?|notes?|quelle|end of)\b", ".*:", r"(?:\S+ ){3}.*\.$")
]
_SENTENCE = re.compile(r"(?:\S+ ){3}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> set[int]:
        return {index for index, cell in enumerate(self.cells) if cell.lower() not in MISSING}

    @property
    def is_words(self) -> bool:
        numbered = (cell for cell in self.cells if cell[:1].isdigit())
        return all(_NUMBERED_NAME.fullmatch(cell) and not looks_numeric(cell) for cell in numbered)

    @property
    def is_lone_sentence(self) -> bool:
        return len(self.filled) == 1 and _SENTENCE.match(self.cells[min(self.filled)]) is not None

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
    # The first column often has no name.
    above = [row for row in rows if row.line < first_data.line and len(row.filled | {0}) * 2 > widest]
    if not above:
        following = next((row for row in wide if row.line > first_data.line), first_data)
        return first_data if following.numbers & (first_data.filled - first_data.numbers) else None

    values = {(index, row.cells[index]) for row in wide if row.numbers for index in row.filled}

    def likelihood(row: Row) -> tuple[int, ...]:
        blank_lines_above = row.line - rows.index(row)
        is_unlike_data = values.isdisjoint(enumerate(row.cells)) or blank_lines_above > rows[0].line
        return len(row.filled | {0}), is_unlike_data, row.is_words, len(row.filled), blank_lines_above

    header = max(above, key=likelihood)
    below = rows[rows.index(header) + 1]
    # Group names above column names: only the lower row names every column of a group.
    is_names = below.line < first_data.line and (below.is_words or 0 not in below.filled)
    return below if is_names and below.filled - header.filled - {0} else header


def earlier_header(header: Row, rows: Sequence[Row]) -> Row | None:
    """That of a narrower table above `header`, which a query could as well be about."""
    names = {header.cells[index].casefold() for index in header.filled}
    for row, below in pairwise(row for row in rows if row.line < header.line):
        if len(row.filled) > 1 and row.is_words and below.numbers and names & set(map(str.casefold, row.cells)):
            return row
    return None


def first_footnote(header: Row, tail: Sequence[Row]) -> Row | None:
    """`tail` is the last rows, from the bottom up. A row with a name and nothing else may still be data."""
    footnote: Row | None = None
    for row, before in pairwise(tail):
        if any(map(_is_value, row.cells)) or len(row.filled) * 2 > len(header.filled):
            break
        is_apart, is_wide = row.line > before.line + 1, len(header.filled) > 4
        if len(row.filled) == 1:
            is_footnote = is_apart or bool(is_wide and footnote) or _reads_as_footnote(row, tail)
        else:
            is_footnote = is_apart and is_wide
        if is_footnote:
            footnote = row
    return footnote


def _reads_as_footnote(row: Row, tail: Sequence[Row]) -> bool:
    """`row` has one cell filled. It is data unless that is unlike the cells above it."""
    [index] = row.filled
    data = [other for other in tail if len(other.filled) > 1 and index in other.filled]
    above = [other.cells[index] for other in data]
    if any(
        sign.match(row.cells[index]) and sum(map(bool, map(sign.match, above))) * 2 <= len(above)
        for sign in _FOOTNOTE_SIGNS
    ):
        return True
    lacks_separators = all(len(other.cells) > len(row.cells) for other in data)
    return row.is_lone_sentence and (lacks_separators or all(map(_is_value, above)))


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or _DATE_OR_TIME.fullmatch(cell) is not None


def column_names(header: Row | None, rows: Sequence[Row], width: int) -> list[str]:
    """A name for each column, or "" where the file gives none."""
    if header is None:
        return [""] * width
    groups = next((row.cells for row in rows if row.line == header.line - 1 and len(row.filled) > 1), [])
    names = [
        (header.cells[index : index + 1] or [""])[0] or "".join(groups[index : index + 1]) for index in range(width)
    ]
    return [" ".join(name.replace(NEWLINE, " ").split()) for name in names]
