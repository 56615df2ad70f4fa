"""Numbers as people write them: 1,234.50, 1.234,50 €, (12), 5-, 12%."""

import re
from collections.abc import Iterable
from itertools import combinations

from eldon.tools.documents.tables.codes import IDENTIFIER, holds_codes
from eldon.tools.documents.tables.column import Column, Unclear, matches
from eldon.tools.documents.tables.options import lists

_MARKS = {"point": ".", "comma": ","}
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|kr|zł|Kč|Ft|Rs"
_CURRENCY = f"[A-Z]{{0,2}}[$€£¥￥₹₩₽₺₪฿]|{_CODES}"
_MEASURES = "%|[mk]?g|[mck]?m|m?[lL]|lbs?|oz|ft|mi|h|min|m?s|[kKMGT]B|kWh|°[CF]|pcs|units?|days?|円|元"
_UNIT = f"{_CURRENCY}|{_MEASURES}"
_WHOLE = r"-?(?:0|[1-9]\d{0,17})"
# Only in a sum of money: 2m alone is two metres.
_MAGNITUDES = {"[kK]": 10**3, "[mM]n?": 10**6, "[bB]n?": 10**9}
_MAGNITUDE = f" *(?:{'|'.join(_MAGNITUDES)})"
_MOST_EXACT_PLACES = 9


def _pattern(mark: str) -> str:
    """A number with that decimal mark, in the syntax that Python and RE2 share."""
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+|(?:[ '’]\d{{3}})+)|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    digits = rf"(?:(?:{whole})(?:{point}\d+)?|{point}\d+)(?:[eE][-+]?\d{{1,2}})?"
    before, after = f"(?:(?:{_CURRENCY}) *)?", f"(?: *(?:{_UNIT}))?"
    return (
        rf"(?:[-+–] ?{before}|{before}[-+–]?){digits}{after}|{before}{digits}-{after}"
        rf"|{before}\( ?{before}{digits}{after} ?\){after}"
        rf"|[-+–(]?(?:{_CURRENCY}) *[-+–]?{digits}{_MAGNITUDE}\)?"
    )


_PATTERNS = {mark: _pattern(mark) for mark in _MARKS.values()}
_NUMBER = re.compile("|".join(_PATTERNS.values()), re.ASCII)


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def rough_values(cell: str, examples: Iterable[str]) -> list[str]:
    """SQL for what `cell` may be worth, once for each decimal mark that the `examples` leave possible."""
    marks = _marks_shown(examples) or set(_PATTERNS)
    digits = (f"replace(regexp_replace({cell}, '[^0-9{mark}]+', '', 'g'), ',', '.')" for mark in sorted(marks))
    return [f"TRY_CAST({text} AS DOUBLE) * if(regexp_matches({cell}, '[-–(]'), -1, 1)" for text in digits]


def as_number(column: Column) -> str | None:
    """SQL for the column's values, or None if it isn't one of numbers."""
    share = column.share_like(_NUMBER.pattern)
    is_forced = share > 0 and lists(column.body.options.blank, column.name)
    if share < 0.5 and not is_forced:
        return None
    if not column.first(f"NOT {matches(_WHOLE)}"):
        return "TRY_CAST(cell AS BIGINT)"
    if not is_forced and holds_codes(column):
        return None
    mark = _decimal_mark(column)
    if not mark and not is_forced and column.first(matches(IDENTIFIER)):
        return None
    mark = _reconciled(column, mark) if mark else "."
    if column.first(f"NOT {matches(f'-?[0-9]{{1,29}}(?:[{mark}][0-9]+)?')}"):
        return _dressed_value(column, mark)
    kind = _exact_type(column, mark, f"strlen(cell) - strpos(cell, '{mark}')")
    return f"TRY_CAST(replace(cell, ',', '.') AS {kind})"


def why_text(column: Column) -> str:
    """For a query that has taken a column of text for numbers."""
    cell = column.first(f"NOT {matches(_PATTERNS['.'])} OR {matches(IDENTIFIER)}")
    if cell is None:
        return "" if column.first("true") else f'"{column.name}" has no values.'
    return f'{column.holds(cell)}. To read what numbers it has, pass options "blank={column.name}".'


def _marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in only one way."""
    fitting = ([mark for mark, form in _PATTERNS.items() if re.fullmatch(form, cell, re.ASCII)] for cell in cells)
    return {marks[0] for marks in fitting if len(marks) == 1}


def _decimal_mark(column: Column) -> str:
    """Empty if its numbers have neither points nor commas."""
    point_share, comma_share = map(column.share_like, _PATTERNS.values())
    if point_share != comma_share:
        return "." if point_share > comma_share else ","
    with_point, with_comma = map(matches, _PATTERNS.values())
    if not (marked := column.first(f"NOT {matches('[^.,]*')} AND ({with_point} OR {with_comma})")):
        return ""
    if telling := column.first(f"{with_point} <> {with_comma}"):
        return _marks_shown([telling.text]).pop()
    if presumed := _presumed_mark(column, marked.text):
        return presumed
    raise Unclear(
        f"{column.holds(marked)}, where the mark could set off thousands or decimals",
        'Pass options "decimal=point" if this file writes one and a half as 1.5, or "decimal=comma" for 1,5.',
    )


def _reconciled(column: Column, shown: str) -> str:
    """The mark to read by, where the options may name another than the column has `shown`."""
    option = column.body.options.decimal
    if (asked := _MARKS.get(option, shown)) == shown:
        return shown
    as_asked, as_shown = matches(_PATTERNS[asked]), matches(_PATTERNS[shown])
    if column.first(f"NOT {matches('[^.,]*')} AND {as_asked}"):
        return asked
    if column.body.separator and (contrary := column.first(f"{as_shown} AND NOT {as_asked}")):
        column.body.notes.append(f"{column.holds(contrary)}, so decimal={option} doesn't apply to it.")
    return shown


def _presumed_mark(column: Column, example: str) -> str:
    """The decimal mark of a column that holds nothing more telling than 1,234; or ""."""
    body = column.body
    if body.options.decimal:
        return _MARKS[body.options.decimal]
    # A workbook's true numbers say nothing about how its text was typed.
    elsewhere = _marks_shown(cell for row in body.sample for cell in row.cells if body.separator)
    if len(elsewhere) == 1:
        return elsewhere.pop()
    is_standard_csv = body.separator == "," and re.fullmatch(r"-?\d+\.\d+", example)
    return "." if not elsewhere and (is_standard_csv or re.match(r"[-(]?[$£]\d+,", example)) else ""


def _dressed_value(column: Column, mark: str) -> str:
    """For numbers with grouping, units, brackets or exponents."""
    fits, group = matches(_PATTERNS[mark]), "," if mark == "." else "."
    column.insist(fits, "number")
    text = f"replace(replace(cell, '{group}', ''), '{mark}', '.')"
    kind, scale = _exact_type(column, mark, f"strlen(regexp_extract(cell, '[{mark}][0-9]+')) - 1"), ""
    if column.first(f"NOT {matches('-?[0-9.,]+')}"):
        scale = " * 0.01" if _common_unit(column, fits) == "%" else _magnitude(column)
        kind = "DOUBLE" if column.first(matches(r".*\d[eE][-+]?\d.*")) else kind
        digits = r"regexp_extract(regexp_replace({}, '[ ’\x27]', '', 'g'), '[\d.]+([eE][-+]?\d+)?')"
        text = f"if({matches('[^0-9]*[-–(].*|.*[0-9]-[^0-9]*')}, '-', '') || {digits.format(text)}"
    return f"CASE WHEN {fits} THEN ({text})::{kind}{scale} END"


def _magnitude(column: Column) -> str:
    """SQL that multiplies $1.5m by a million, or "" if the column has no such sums."""
    if not column.first(_is_money_in(_MAGNITUDE)):
        return ""
    cases = " ".join(f"WHEN {_is_money_in(suffix)} THEN {factor}" for suffix, factor in _MAGNITUDES.items())
    return f" * CASE {cases} ELSE 1 END"


def _is_money_in(magnitude: str) -> str:
    return matches(rf".*(?:{_CURRENCY}).*\d[-) ]*{magnitude}[) ]*")


def _exact_type(column: Column, mark: str, places: str) -> str:
    """Exact where it can be, so that a sum of prices has no rounding error."""
    [(most,)] = column.fetch(f"greatest(max({places}), 0)", f"contains(cell, '{mark}')")
    return "DOUBLE" if most > _MOST_EXACT_PLACES else f"DECIMAL(38, {most})"


def _common_unit(column: Column, fits: str) -> str:
    bare = f"if({_is_money_in(_MAGNITUDE)}, regexp_replace(cell, '{_MAGNITUDE}[) ]*$', ''), cell)"
    found = column.fetch(
        f"regexp_extract_all({bare}, '({_UNIT})(?:[^A-Za-z]|$)', 1), min(line)", fits, "GROUP BY 1 ORDER BY 2"
    )
    named = next((units[0] for units, _ in found if units), "")
    for (units, line), (others, other_line) in combinations(found, 2):
        # People leave out a currency sign here and there; 12 beside 12% is another matter.
        if ({*units} <= {*others} or {*others} <= {*units}) and ("%" in units) == ("%" in others):
            continue
        one, other = column.first(f"line = {line}"), column.first(f"line = {other_line}")
        assert one and other
        raise Unclear(
            f'{column.holds(one)} but "{other.text}" in {column.body.at(other.line)}: units differ',
            f'Correct the file, or pass options "text={column.name}".',
        )
    if named:
        meaning = "a fraction: 12% is 0.12" if named == "%" else f"in {named}"
        column.body.notes.append(f'"{column.name}" is {meaning}.')
    return named
