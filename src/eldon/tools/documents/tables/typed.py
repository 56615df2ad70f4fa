"""From rows of text to the table `t`."""

from collections.abc import Collection

from eldon.tools.documents.tables.body import Body
from eldon.tools.documents.tables.codes import other_spelling
from eldon.tools.documents.tables.column import Column, Unclear
from eldon.tools.documents.tables.dates import as_date, as_serial_date
from eldon.tools.documents.tables.grid import NEWLINE
from eldon.tools.documents.tables.numbers import as_number, why_text
from eldon.tools.documents.tables.options import lists
from eldon.tools.documents.tables.times import as_time

_TEXT = f"replace(nullif(cell, ''), '{NEWLINE}', chr(10))"


class Typed:
    """Finding a column's type takes several passes over it, so each is found once, when a query first wants it."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self._file_notes = body.notes
        self._split: set[str] = set()
        self._found: dict[str, tuple[str | Unclear, list[str]]] = {}

    def create_table(self, sql: str, wanted: Collection[str], named: Collection[str]) -> tuple[list[str], list[str]]:
        """Make `t`, with only the `wanted` columns. Gives the notes, and why those that `sql` `named` are text.

        An unclear column raises if it is named. Otherwise it stays text.
        """
        body = self.body
        columns = {name: position for name, position in body.columns.items() if name in wanted}
        if not columns or columns.keys() - self._split:
            cells = "".join(f", {body.cell(position)} AS c{position}" for position in columns.values())
            body.fetch(f"CREATE OR REPLACE TABLE cells AS SELECT line{cells} FROM lines")
            self._split = set(columns)
        notes, values, reasons = list(self._file_notes), [], []
        for name, position in columns.items():
            column = Column(body, name, f"(SELECT line, c{position} AS cell FROM cells)")
            value, remarks = self._reading_of(column)
            notes += remarks
            if isinstance(value, Unclear):
                if name in named:
                    raise value
                notes.append(f"Shown as text: {value.doubt}.")
                value = _TEXT
            if name in named and value.startswith(_TEXT):
                reasons.append(why_text(column))
            elif name in named:
                notes += other_spelling(column, sql)
            body.fetch(f"CREATE OR REPLACE MACRO value{position}(cell) AS {value}")
            values.append(f"value{position}(c{position}) AS {quoted(name)}")
        body.fetch(f"CREATE OR REPLACE VIEW t AS SELECT {', '.join(values) or 'line'} FROM cells")
        return notes, reasons

    def _reading_of(self, column: Column) -> tuple[str | Unclear, list[str]]:
        """SQL for its values, and the notes on it."""
        if column.name not in self._found:
            notes = self.body.notes = []
            try:
                self._found[column.name] = _value(column), notes
            except Unclear as unclear:
                self._found[column.name] = unclear, notes
        return self._found[column.name]


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _value(column: Column) -> str:
    if lists(column.body.options.text, column.name):
        return _TEXT
    if value := as_serial_date(column) or as_number(column) or as_date(column) or as_time(column):
        column.note_missing()
        return value
    # As in a spreadsheet, "North" and "north" are the same.
    return f"{_TEXT} COLLATE NOCASE"
