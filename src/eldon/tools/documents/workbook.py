"""The cells of a workbook (XLSX, XLS or ODS), as text."""

import io
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from eldon.core.errors import ToolError
from eldon.tools.documents.package import DAMAGED, ENCRYPTED, opened

UNCALCULATED = "#UNCALCULATED"
"""Stands for a formula that was saved without its result, as libraries save them. It must not pass for empty."""

_NO_RESULT = re.compile(rb"</f>\s*(?:<v\s*/>|<v></v>)?\s*</c>")
_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")')


class Workbook:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._parts = _sheet_parts(data) if data.startswith(b"PK") else {}
        try:
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        except CalamineError as error:
            raise ToolError(ENCRYPTED if isinstance(error, PasswordError) else DAMAGED) from None
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheets = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def rows(self, name: str) -> Iterator[list[str]]:
        """Every row of a sheet, from row 1."""
        try:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=bool(self._parts))
        except CalamineError as error:  # Also for a sheet that spans over 100 million cells.
            raise ToolError(f"The sheet {name} can't be read: {error}. Ask the user for another copy.") from None
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        # A label merged down over several rows belongs to each of them. A number must count only once.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges if self._parts else ():
            cells = [cells for cells in rows[top : bottom + 1] if column < len(cells)]
            if cells and isinstance(label := cells[0][column], str) and re.search(r"[^\W\d]{2}", label):
                for below in cells[1:]:
                    below[column] = label
        for row, column in self._uncalculated(name):
            rows += [[] for _ in range(len(rows), row + 1)]
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = UNCALCULATED
        return ([cell if isinstance(cell, str) else _spelled(cell) for cell in row] for row in rows)

    def _uncalculated(self, name: str) -> Iterator[tuple[int, int]]:
        if name not in self._parts:
            return
        with opened(self._data) as package:
            xml = package.read(self._parts[name])
        for end in _NO_RESULT.finditer(xml):
            if cell := _CELL.match(xml, xml.rfind(b"<c ", 0, end.start())):
                column = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(cell[1])))
                yield int(cell[2]) - 1, column - 1


def spelled_number(number: float) -> str:
    """`number` to the 15 digits that spreadsheets keep, and never as 1.234, which could mean 1234."""
    text = f"{number:.15g}"
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        return spelled_number(cell)
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        sign, fraction = "-" * (cell.days < 0), f"{seconds:06.3f}".removesuffix(".000")
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{fraction}"
    return cell.value if isinstance(cell, CellError) else str(cell)


def _sheet_parts(data: bytes) -> dict[str, str]:
    with opened(data) as package:
        books = [part for part in package.linked("", "officeDocument").values() if part.endswith(".xml")]
        return {
            sheet.attrib["name"]: part
            for book in books
            for sheet in package.xml(book).iter("sheet")
            if (part := package.linked(book, "worksheet").get(sheet.get("r:id", "")))
        }
