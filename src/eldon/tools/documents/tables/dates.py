"""Dates as people write them: 2024-01-31, 31/01/2024, 31.1.24, Jan 31, 2024, with or without a time."""

import re
from datetime import UTC, datetime

from eldon.tools.documents.tables.column import Column, Unclear, matches

_YEAR_FIRST = r"\d{4}[-/]\d\d?[-/]\d\d?"
_NUMERIC = r"\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
_NAMED = r"\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(?:\d\d)?|[A-Za-z]{3,9} \d\d?,? \d{4}|\d{4}(?:\.\d\d?\.\d\d?|年\d\d?月\d\d?日)"
_DATE = rf"(?:{_YEAR_FIRST}|{_NUMERIC}|{_NAMED})(?:[ T]\d\d?:\d\d.*)?"
_ISO_TIME = r"(?:[ T][\d:.]+ ?(?:Z|UTC|[-+][\d:]+)?)?"
_SERIAL = r"[2-5]\d{4}"
_DATE_HEADER = re.compile(r"(?:^|[ _])(?:date|datum|fecha)$", re.IGNORECASE)
_WITH_OFFSET = r".*:\d\d(?:\.\d+)? ?[-+]\d\d(?::?\d\d)?"
_SHORT_YEAR = r"^\d\d?[-/. ]\w+[-/. ](\d\d)(?:[ T]|$)"
_LAST_YEAR_OF_THIS_CENTURY = 68  # As strptime reads %y.
_YEARS_PLANNED_AHEAD = 10
_BIRTH_HEADER = re.compile(r"birth|born|geburt|geboren|naissance|nacimiento|\bdob\b", re.IGNORECASE)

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
    value = _in_its_century(column, value)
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


def _in_its_century(column: Column, value: str) -> str:
    """`value` reads 25/03/55 as 2055, which suits a lease and not a birthday."""
    this_year, option = datetime.now(UTC).year % 100, column.body.options.years

    def is_ahead(by: int) -> str:
        year = f"TRY_CAST(regexp_extract(cell, '{_SHORT_YEAR}', 1) AS INTEGER)"
        return f"{year} BETWEEN {this_year + by + 1} AND {_LAST_YEAR_OF_THIS_CENTURY}"

    if option == "future" or not column.share_like(f"{_SHORT_YEAR}.*") or not (ahead := column.first(is_ahead(0))):
        return value
    if option == "past" or _BIRTH_HEADER.search(column.name):
        column.body.notes.append(f"{column.holds(ahead)}, read as in the 1900s.")
        return f"({value}) - to_years(if({is_ahead(0)}, 100, 0))"
    if far_ahead := column.first(is_ahead(_YEARS_PLANNED_AHEAD)):
        raise Unclear(
            f"{column.holds(far_ahead)}, which could be in the 1900s or the 2000s",
            'Pass options "years=past" or "years=future".',
        )
    column.body.notes.append(f'{column.holds(ahead)}, read as in the future. If not, pass options "years=past".')
    return value


def _parsed(column: Column, dates: list[str]) -> str:
    """SQL that reads the spellings found in the column, of ISO's and those in `dates`."""
    is_iso = matches(_YEAR_FIRST + _ISO_TIME)
    if not column.first(f"NOT {is_iso}"):
        return "TRY_CAST(cell AS TIMESTAMP)"
    # A format that fails is slow, so only those that fit some early cell are tried on them all.
    formats = [day + time for day in dates for time in _TIMES]
    trials = ", ".join(f"count(try_strptime(cell, '{spelling}'))" for spelling in formats)
    early = f"FROM {column.table} WHERE {matches(_DATE)} AND NOT {is_iso} LIMIT 1000"
    [counts] = column.body.fetch(f"SELECT {trials} FROM ({early})")
    used = [spelling for spelling, parsed in zip(formats, counts, strict=True) if parsed]
    return f"if({is_iso}, TRY_CAST(cell AS TIMESTAMP), {f'try_strptime(cell, {used})' if used else 'NULL'})"
