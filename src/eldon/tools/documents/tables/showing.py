"""Results as the model reads them."""

import re

from duckdb import DuckDBPyRelation

from eldon.core.text import count, head, one_line
from eldon.tools.documents.tables.typed import quoted

_MOST_ROWS = 200
_FIRST_ROWS = 3
_NOTE_TOKENS = 40
_KINDS = {"varchar": "text", "bigint": "integer", "decimal": "number", "double": "number"}


def described(table: DuckDBPyRelation, width: int, tokens: int) -> str:
    """`table` may hold only the first of `width` columns."""
    columns = [
        f"{name if name.isidentifier() else quoted(name)} {_KINDS.get(kind.id, kind.id)}"
        for name, kind in zip(table.columns, table.types, strict=True)
    ]
    title = f"Table t: {count(len(table), 'row')}, {count(width, 'column')}"
    whole = "\n".join([title, " | ".join(columns), *_lines(table.limit(_FIRST_ROWS), 40)])
    shown = head(whole, tokens - _NOTE_TOKENS)
    if shown == whole and len(columns) == width:
        return whole
    return f'{shown.rstrip()}\n[Cut short. The sql "DESCRIBE t" lists the columns.]'


def rows_of(result: DuckDBPyRelation, tokens: int) -> str:
    lines = _lines(result.limit(_MOST_ROWS + 1), 2000 if len(result.columns) == 1 else 200)
    whole = "\n".join([" | ".join(result.columns), *lines[:_MOST_ROWS]])
    page = head(whole, tokens - _NOTE_TOKENS)
    if page == whole and len(lines) <= _MOST_ROWS:
        no_match = "\n[NULL: perhaps no row matches the WHERE.]" * (lines == ["NULL"])
        return whole + no_match if lines else f"{whole}\n[No rows.]"
    page = page if page == whole else page.rpartition("\n")[0] or page
    shown, total = page.count("\n"), len(lines) if len(lines) <= _MOST_ROWS else len(result)
    return f"{page}\n[{shown} of {count(total, 'row')}. Aggregate, select fewer columns, or go on with OFFSET.]"


def _lines(result: DuckDBPyRelation, width: int) -> list[str]:
    as_text = ", ".join(f"#{number}::VARCHAR" for number in range(1, len(result.columns) + 1))
    kinds = [kind.id for kind in result.types]
    return [
        " | ".join(_spelled(cell, kind, width) for cell, kind in zip(row, kinds, strict=True))
        for row in result.project(as_text).fetchall()
    ]


def _spelled(cell: str | None, kind: str, width: int) -> str:
    if cell is None:
        return "NULL"
    if kind == "double":
        return f"{float(cell):.15g}"
    if kind == "decimal":
        return re.sub(r"\.0+$|(\.\d*[1-9])0+$", r"\1", cell)
    return one_line(cell, width)
