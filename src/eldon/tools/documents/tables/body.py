"""A table's rows of data, in DuckDB: what is left of the file without its titles, header and footnotes."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection, InvalidInputException

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.tools.documents.tables.grid import CELL, NEWLINE, Grid
from eldon.tools.documents.tables.layout import Row, column_names, earlier_header, find_header, first_footnote
from eldon.tools.documents.tables.options import Options

MAX_COLUMNS = 2000
MAX_LINE = 8 << 20
_SAMPLE_ROWS = 100
_WIDTH = f"(strlen(record) - strlen(replace(record, '{CELL}', '')) + 1)"


class Body:
    """Makes the table `lines (line, record)`, and removes from it all that isn't data."""

    def __init__(self, database: DuckDBPyConnection, grid: Grid, staging: Path, options: Options) -> None:
        self.database, self.options = database, options
        self.unit, self.separator, self.notes = grid.unit, grid.separator, grid.notes
        self._load(grid, staging)
        if not (top := self.rows(limit=_SAMPLE_ROWS)):
            raise ToolError("The file is empty.")
        self.has_keys = grid.first == 0
        """Its rows are records, which a program wrote."""
        header = top[0] if self.has_keys else self._header(top)
        self._drop_header(header, top)
        if not self.has_keys:
            self._drop_footnotes(header or top[0])
        self.sample = self.rows(limit=_SAMPLE_ROWS)
        self.columns = self._columns(header, top)
        """The position of each column, by its name."""
        options.check_columns(self.columns)

    def fetch(self, sql: str, *parameters: object) -> list[Any]:
        return self.database.execute(sql, parameters).fetchall()

    def rows(self, where: str = "true", *parameters: object, limit: int, order: str = "") -> list[Row]:
        found = self.fetch(f"SELECT line, record FROM lines WHERE {where} {order} LIMIT {limit}", *parameters)
        return [Row(line, record.split(CELL)) for line, record in found]

    def last_rows(self, limit: int, before: int = sys.maxsize) -> list[Row]:
        """The very last comes first."""
        return self.rows("line < ?", before, limit=limit, order="ORDER BY line DESC")

    def at(self, line: int) -> str:
        return f"{self.unit} {line}"

    def quoted(self, row: Row) -> str:
        return f"{self.at(row.line)} ({one_line(', '.join(filter(None, row.cells)).replace(NEWLINE, ' '), 50)})"

    @staticmethod
    def cell(position: int) -> str:
        """SQL for a cell of a record."""
        return f"coalesce(string_split(record, '{CELL}')[{position + 1}], '')"

    def drop(self, where: str, *parameters: object) -> None:
        self.fetch(f"DELETE FROM lines WHERE {where}", *parameters)

    def _load(self, grid: Grid, staging: Path) -> None:
        staging.write_bytes(grid.text.replace("\x01", "").encode(errors="replace") + b"\n")
        # Trimming every cell is slow, and most files have no space at either end of any.
        is_padded = re.search(f" (?:(?<![^{CELL}\n] )|(?![^{CELL}\n]))", grid.text)
        record = f"regexp_replace(trim(record), ' *{CELL} *', '{CELL}', 'g')" if is_padded else "record"
        try:
            self.fetch(
                f"CREATE TABLE lines AS FROM (SELECT row_number() OVER () - {1 - grid.first} AS line, {record}"
                " AS record FROM read_csv(?, columns = {record: 'VARCHAR'}, auto_detect = false, header = false,"
                f" delim = '\x01', quote = '', escape = '', max_line_size = {MAX_LINE}))"
                f" WHERE NOT regexp_full_match(record, '[\\s{CELL}]*')",
                str(staging),
            )
        except InvalidInputException:
            raise ToolError(f"The file is not a table, or has a line of over {MAX_LINE >> 20} MB.") from None
        for first, last in self.options.skipped():
            self.drop("line BETWEEN ? AND ?", first, last)
        if self.options.last:
            self.drop("line > ?", int(self.options.last))

    def _header(self, top: Sequence[Row]) -> Row | None:
        if not self.options.header:
            return find_header(top)
        if self.options.header == "none":
            return None
        if not (named := self.rows("line = ?", int(self.options.header), limit=1)):
            raise ToolError(f"The header can't be {self.at(int(self.options.header))}, which is empty.")
        return named[0]

    def _drop_header(self, header: Row | None, top: Sequence[Row]) -> None:
        if header is None:
            if not self.options.header:
                self.notes.append(f'No header was found. If there is one, pass options "header={top[0].line}".')
            return
        if header != top[0]:
            self.notes.append(f"The header is {self.at(header.line)}; what is above it was left out.")
        if not self.options.header and (earlier := earlier_header(header, top)):
            raise self._two_tables(earlier, header)
        self.drop("line <= ?", header.line)
        if len(header.filled) > 1 and (repeats := self.rows("record = ?", CELL.join(header.cells), limit=1)):
            # Joined files repeat their header. With a title of its own above it, though, it starts another table.
            if any(len(row.filled) == 1 for row in self.last_rows(1, before=repeats[0].line)):
                raise self._two_tables(header, repeats[0])
            self.drop("record = ?", CELL.join(header.cells))

    def _two_tables(self, first: Row, second: Row) -> ToolError:
        [title] = self.last_rows(1, before=second.line)
        last = title.line - (len(title.filled) == 1)
        return ToolError(
            f"There are two tables, headed by {self.quoted(first)} and {self.quoted(second)}. "
            f'Pass options "last={last}" for the first, or "header={second.line}" for the second.'
        )

    def _drop_footnotes(self, header: Row) -> None:
        if self.options.last or not (tail := self.last_rows(_SAMPLE_ROWS)):
            return
        if footnote := first_footnote(header, tail):
            self.drop("line >= ?", footnote.line)
            self.notes.append(f"Left out the footnotes, from {self.quoted(footnote)}.")
        elif len(header.filled) > 1 and (last := tail[0]).is_lone_sentence:
            self.notes.append(f'Kept {self.quoted(last)}. If it is a footnote, pass options "last={last.line - 1}".')

    def _columns(self, header: Row | None, top: Sequence[Row]) -> dict[str, int]:
        widths = self.fetch(f"SELECT {_WIDTH} AS width, min(line) FROM lines GROUP BY width ORDER BY count(*) DESC, 2")
        if self.separator and widths:
            self._check_widths(header, widths)
        width = max([len(header.cells) if header else 0, *(width for width, _ in widths)])
        if width > MAX_COLUMNS:
            raise ToolError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
        columns: dict[str, int] = {}
        taken: set[str] = set()
        for position, given in enumerate(column_names(header, top, width)):
            if not given and not self.rows(f"{self.cell(position)} <> ''", limit=1):
                continue
            name = given or f"column{position + 1}"
            while name.casefold() in taken:
                name = f"{name}_{position + 1}"
            if given and name != given:
                self.notes.append(f'A second column is headed "{given}": it is "{name}".')
            columns[name] = position
            taken.add(name.casefold())
        return columns

    def _check_widths(self, header: Row | None, widths: Sequence[tuple[int, int]]) -> None:
        """A separator too many or too few moves values into the wrong columns. `widths` has the commonest first."""
        expected = len(header.cells) if header else widths[0][0]
        # Some programs end every line but the header with a separator.
        is_one_over = [width for width, _ in widths] == [expected + 1]
        if is_one_over and not self.rows(f"{self.cell(expected)} <> ''", limit=1):
            return
        if too_long := [line for width, line in widths if width > expected]:
            [row] = self.rows("line = ?", min(too_long), limit=1)
            raise ToolError(
                f"The table has {expected} columns, but {self.quoted(row)} has {len(row.cells)} cells. A value with "
                f'{self.separator!r} in it needs quotes. Correct the file, or pass options "skip={row.line}".'
            )
        if too_short := [line for width, line in widths if width < expected]:
            self.notes.append(f"Some lines, first {min(too_short)}, lack cells; their last columns count as empty.")
