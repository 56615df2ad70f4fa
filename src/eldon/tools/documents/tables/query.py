"""`table_query`: a file becomes the table `t` in a database that is then sealed, and the query runs there."""

import re
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from eldon.core.errors import ToolError
from eldon.core.text import estimate_tokens, head, one_line
from eldon.tools.documents.document import contents
from eldon.tools.documents.tables.grid import plain
from eldon.tools.documents.tables.loaded import Loaded, Source
from eldon.tools.documents.tables.options import Options
from eldon.tools.documents.tables.showing import described, rows_of
from eldon.tools.documents.tables.typed import quoted
from eldon.tools.documents.worker import MAX_MEMORY

_MOST_DESCRIBED = 100
# What, in a parsed query, uses columns without naming them: *, #1, t(a, b), and t as a value.
_ALL_COLUMNS = re.compile(r'"error":true|"STAR"|"POSITIONAL_REFERENCE"|"column_name_alias":\["|"column_names":\["t"\]')


class Queries:
    """Keeps the last table loaded, since a look at its columns is usually followed by queries."""

    def __init__(self) -> None:
        self._table: Loaded | None = None

    def __call__(self, path: str, sql: str, sheet: str, options: str, scratch: str, budget: str) -> str:
        file, staging = Path(path), Path(scratch, "table")
        source = Source(file, sheet, Options.parse(plain(options)), contents(file))
        if self._table and self._table.source != source:
            self._forget()
        table = self._table = self._table or Loaded(source, staging)
        try:
            return _answer(table, _with_table_t(plain(sql).strip(), file), int(budget))
        except ToolError as error:
            raise ToolError(str(error).replace(str(staging), file.name)) from None
        finally:
            if not table.is_reusable:
                self._forget()

    def _forget(self) -> None:
        if table := self._table:
            self._table = None
            table.database.close()


def _answer(table: Loaded, sql: str, budget: int) -> str:
    database = table.database
    columns: list[str] = []
    notes: list[str] = []
    why_text: list[str] = []
    try:
        if sql:
            _check_is_query(database, sql)
        if table.source.is_parquet:
            table.view_parquet()
            columns = database.table("t").columns
        else:
            typed = table.typed(glance=not sql)
            columns = list(typed.body.columns)
            named = [name for name in columns if _names(sql, name)]
            notes, why_text = typed.create_table(sql, _wanted(database, sql, columns, named), named)
        footer = f"\n[{head(' '.join(notes), budget // 3)}]" if notes else ""
        room = budget - estimate_tokens(footer)
        return (
            rows_of(database.sql(sql), room) if sql else described(database.table("t"), len(columns), room)
        ) + footer
    except duckdb.Error as error:
        # Anything worse than a mistake in the SQL may leave the database unusable.
        table.is_reusable &= isinstance(error, duckdb.ProgrammingError)
        raise ToolError(_advice(error, columns, why_text)) from None


def _with_table_t(sql: str, file: Path) -> str:
    """Models name the table after its file. Strings, and a subquery that has taken the name, are left alone."""
    names = "|".join(map(re.escape, (file.name, file.stem)))
    if re.search(rf"(?<!\w)(?:{names})\W?\s+AS\s*\(", sql, re.IGNORECASE):
        return sql
    pattern = rf"""'[^']*'|\b(?:extract|trim|substring)\s*\([^)]*\)|\b(FROM|JOIN)\s+(['"]?)(?:{names})\2(?![\w.(])"""
    return re.sub(pattern, lambda found: f"{found[1]} t" if found[1] else found[0], sql, flags=re.IGNORECASE)


def _check_is_query(database: DuckDBPyConnection, sql: str) -> None:
    if [statement.type for statement in database.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
        raise ToolError("sql must be a single SELECT on the table t. It can't change or write anything.")


def _wanted(database: DuckDBPyConnection, sql: str, columns: list[str], named: list[str]) -> list[str]:
    """The columns that the result may depend on."""
    if not sql:
        return columns[:_MOST_DESCRIBED]
    [(parsed,)] = database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    return columns if _ALL_COLUMNS.search(parsed) else named


def _names(sql: str, column: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(quoted(column)[1:-1])}(?!\w)", sql, re.IGNORECASE) is not None


def _advice(error: duckdb.Error, columns: list[str], why_text: list[str]) -> str:
    message = one_line(str(error).partition("\n")[0], 300).rstrip(".!")
    if isinstance(error, duckdb.PermissionException):
        return "The SQL can read only the table t: no other file, and no network."
    if isinstance(error, duckdb.OutOfMemoryException):
        return f"It needs more than the limit of {MAX_MEMORY >> 20:,} MB of memory. Ask for less at once."
    if isinstance(error, duckdb.ParserException):
        return f"{message}. Put a column's name in \"double quotes\" and text in 'single' ones."
    if "sum(TIME)" in message or "sum(INTERVAL)" in message:
        return "To add up times, use to_seconds(sum(epoch(column)))."
    if re.search(r"\b(?:TIME|INTERVAL)\b", message):
        return f'{message}. A column is read as times. To read it as written, pass options "text=COLUMN".'
    if "VARCHAR" in message:
        return f"{message}. A column is text where a number or date is needed. {' '.join(why_text[:3])}".strip()
    if isinstance(error, duckdb.BinderException | duckdb.CatalogException):
        return f"{message}. The table is t, and its columns are {one_line(', '.join(map(quoted, columns)), 600)}."
    return f"{message}."
