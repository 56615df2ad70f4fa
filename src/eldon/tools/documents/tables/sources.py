"""Choosing the reader for a file, and the sheet within it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.tools.documents.document import WORKBOOKS, format_of
from eldon.tools.documents.package import OLE
from eldon.tools.documents.tables.delimited import delimited_grid
from eldon.tools.documents.tables.grid import CELL, Grid, joined
from eldon.tools.documents.tables.numbers import looks_numeric
from eldon.tools.documents.tables.options import Options
from eldon.tools.documents.tables.records import json_lists, records_grid
from eldon.tools.documents.workbook import Workbook

_MOST_PROSE_LINES = 20


def read_grid(file: Path, data: bytes, sheet: str, options: Options, *, glance: bool) -> Grid:
    """At a `glance` the first of several sheets will do. A query must name the one that it means."""
    suffix = file.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        lists = json_lists(data, is_lines=suffix != ".json")
        names = [_named(sheet, lists)] if sheet and len(lists) > 1 else list(lists)
        return _one_of(names, (records_grid(lists[name], name) for name in names), glance)
    if format_of(file) in ("pdf", "word", "slides", "html", "unsupported"):
        raise ToolError("The file is a document, not a table. Use doc_search.")
    # Many programs export text under the name of a workbook.
    if data.startswith((b"PK\3\4", OLE)) or (suffix in WORKBOOKS and suffix != ".xls"):
        book = Workbook(data)
        names = [_named(sheet, book.sheets)] if sheet else book.visible
        return _one_of(names, (Grid(joined(book.rows(name)), "row") for name in names), glance)
    if suffix == ".xls" and data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        raise ToolError("The file is HTML or XML under the name of a workbook. Ask the user to save it as XLSX.")
    return delimited_grid(data, options)


def _named(sheet: str, names: Iterable[str]) -> str:
    for name in names:
        if name.strip().casefold() == sheet.strip().casefold():
            return name
    raise ToolError(f"There is no sheet {sheet}. The sheets are {_listed(names)}.")


def _one_of(names: Sequence[str], grids: Iterable[Grid], glance: bool) -> Grid:
    filled = ((name, grid) for name, grid in zip(names, grids, strict=True) if grid.text.strip(f"{CELL}\n "))
    tables: list[tuple[str, Grid]] = []
    prose: list[tuple[str, Grid]] = []
    for name, grid in filled:
        (prose if _is_prose(grid) else tables).append((name, grid))
        if len(tables) > 1:
            break
    (name, grid), *rivals = tables or prose or [("", Grid(""))]
    if rivals and not glance:
        raise ToolError(f"The file has several sheets: {_listed(names)}. Pass one as sheet.")
    if len(tables) + len(prose) > 1:
        grid.notes.append(f'This is sheet "{name}" of {_listed(names)}.{" With sql, pass sheet." if rivals else ""}')
    return replace(grid, has_rivals=bool(rivals))


def _is_prose(grid: Grid) -> bool:
    """As a cover or a "Read me" is: a few lone cells of text."""
    lines = (line.strip(CELL) for line in grid.text.split("\n"))
    return grid.text.count("\n") < _MOST_PROSE_LINES and not any(CELL in line or looks_numeric(line) for line in lines)


def _listed(names: Iterable[str]) -> str:
    return one_line(", ".join(f'"{name}"' for name in names), 400)
