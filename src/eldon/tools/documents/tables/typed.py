"""From rows of text to the table `t`."""

from collections.abc import Collection

from eldon.tools.documents.tables.body import Body
from eldon.tools.documents.tables.codes import note_other_spelling
from eldon.tools.documents.tables.column import Column, Unclear
from eldon.tools.documents.tables.dates import as_date, as_serial_date
from eldon.tools.documents.tables.grid import NEWLINE
from eldon.tools.documents.tables.numbers import as_number, why_text
from eldon.tools.documents.tables.options import lists
from eldon.tools.documents.tables.times import as_time

_TEXT = f"replace(nullif(cell, ''), '{NEWLINE}', chr(10))"


def create_table(body: Body, sql: str, wanted: Collection[str], named: Collection[str]) -> list[str]:
    """Make `t`, with only the `wanted` columns, and say why those that the query `named` are text, if they are.

    An unclear column raises if it is named. Otherwise it stays text.
    """
    columns = {name: position for name, position in body.columns.items() if name in wanted}
    cells = "".join(f", {body.cell(position)} AS c{position}" for position in columns.values())
    body.fetch(f"CREATE OR REPLACE TABLE cells AS SELECT line{cells} FROM lines")
    values, reasons = [], []
    for name, position in columns.items():
        column = Column(body, name, f"(SELECT line, c{position} AS cell FROM cells)")
        try:
            value = _value(column)
        except Unclear as unclear:
            if name in named:
                raise
            body.notes.append(f"Shown as text: {unclear.doubt}.")
            value = _TEXT
        if name in named and value.startswith(_TEXT):
            reasons.append(why_text(column))
        elif name in named:
            note_other_spelling(column, sql)
        body.fetch(f"CREATE OR REPLACE MACRO value{position}(cell) AS {value}")
        values.append(f"value{position}(c{position}) AS {quoted(name)}")
    body.fetch(f"CREATE OR REPLACE VIEW t AS SELECT {', '.join(values) or 'line'} FROM cells")
    return reasons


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
