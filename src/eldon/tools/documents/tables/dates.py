"""Dates as people write them: 2024-01-31, 31/01/2024, 31.1.24, Jan 31, 2024, with or without a time."""

import re

from eldon.tools.documents.tables.column import Column, Unclear, matches

_YEAR_FIRST = r"\d{4}[-/]\d\d?[-/]\d\d?"
_NUMERIC = r"\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
_NAMED = r"\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(?:\d\d)?|[A-Za-z]{3,9} \d\d?,? \d{4}|\d{4}(?:\.\d\d?\.\d\d?|年\d\d?月\d\d?日)"
_DATE = rf"(?:{_YEAR_FIRST}|{_NUMERIC}|{_NAMED})(?:[ T]\d\d?:\d\d.*)?"
_ISO_TIME = r"(?:[ T][\d:.]+ ?(?:Z|UTC|[-+][\d:]+)?)?"
_SERIAL = r"[2-5]\d{4}"
_DATE_HEADER = re.compile(r"(?:^|[ _])(?:date|datum|fecha)$", re.IGNORECASE)
_WITH_OFFSET = r".*:\d\d(?:\.\d+)? ?[-+]\d\d(?::?\d\d)?"

# Two-digit years come first, since %Y would read 24 as the year 24.
_YEARS = ("%y", "%Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_UNMISTAKABLE = [
    *(f"%d.%m.{year}" for year in _YEARS),
    *(f"%d{gap}{month}{gap}{year}" for gap in " -" for month in ("%b", "%B") for year in _YEARS),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")),
    *("%Y.%m.%d", "%Y年%m月%d日"),
]
_ORDERS = {
    order: [f"{first}{gap}{second}{gap}{year}" for gap in "/-" for year in _YEARS]
    for order, first, second in (("dmy", "%d", "%m"), ("mdy", "%m", "%d"))
}


def as_date(column: Column) -> str | None:
    """SQL for the column's values, or None if it isn't one of dates."""
    if column.share_like(_DATE) < 0.5:
        return None
    day_first, month_first = (_parsed(column, [*_UNMISTAKABLE, *_ORDERS[order]]) for order in _ORDERS)
    day_share, month_share = column.shares(f"{day_first} IS NOT NULL", f"{month_first} IS NOT NULL")
    if max(day_share, month_share) < 0.5:
        return None
    is_day_first = day_share > month_share
    if day_first != month_first and day_share == month_share:
        if column.first(f"({day_first} IS NULL) <> ({month_first} IS NULL)"):
            is_day_first = column.first(f"{day_first} IS NULL AND {month_first} IS NOT NULL") is None
        elif (doubtful := column.first(f"{day_first} <> {month_first}")) and not column.body.options.dates:
            raise Unclear(
                f"{column.holds(doubtful)}, where day or month could come first",
                'Pass options "dates=dmy" or "dates=mdy".',
            )
        else:
            is_day_first = column.body.options.dates == "dmy"
    value = day_first if is_day_first else month_first
    column.insist(f"{value} IS NOT NULL", "date")
    if not column.first("contains(cell, ':')"):
        return f"({value})::DATE"
    if not column.first(matches(_WITH_OFFSET)):
        return value
    column.body.notes.append(f'"{column.name}" is in UTC.')
    return f"if({matches(_WITH_OFFSET)}, TRY_CAST(cell AS TIMESTAMPTZ)::TIMESTAMP, {value})"


def as_serial_date(column: Column) -> str | None:
    """A spreadsheet counts days from 1899, and the bare count is what it exports from a cell that lost its format."""
    if not _DATE_HEADER.search(column.name) or not column.first("true") or column.first(f"NOT {matches(_SERIAL)}"):
        return None
    column.body.notes.append(f'"{column.name}" is read as a spreadsheet\'s day numbers: 45292 is 2024-01-01.')
    return "DATE '1899-12-30' + TRY_CAST(cell AS INTEGER)"


def _parsed(column: Column, dates: list[str]) -> str:
    """SQL that reads the spellings found in the column, of ISO's and those in `dates`."""
    is_iso = matches(_YEAR_FIRST + _ISO_TIME)
    if not column.first(f"NOT {is_iso}"):
        return "TRY_CAST(cell AS TIMESTAMP)"
    # A format that fails is slow, so only those that fit some early cell are tried on them all.
    formats = [date + time for date in dates for time in _TIMES]
    trials = ", ".join(f"count(try_strptime(cell, '{spelling}'))" for spelling in formats)
    early = f"FROM {column.table} WHERE {matches(_DATE)} AND NOT {is_iso} LIMIT 1000"
    [counts] = column.body.fetch(f"SELECT {trials} FROM ({early})")
    used = [spelling for spelling, parsed in zip(formats, counts, strict=True) if parsed]
    return f"if({is_iso}, TRY_CAST(cell AS TIMESTAMP), {f'try_strptime(cell, {used})' if used else 'NULL'})"
