"""Codes that only look like numbers: 00123, 192.168.100.200, 12e3, version 3.10."""

import re

from eldon.tools.documents.tables.column import Column, matches

IDENTIFIER = r"0\d+|\+\d{8,}|\d{19,}"
"""Zero-padded codes, telephone numbers, and digits too many for an amount."""

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IP_ADDRESS = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_NUMBERING_HEADER = re.compile(r"(?:^|[\W_])(?i:version|ver|release|section|chapter|clause)$|[a-z]Version$")
_TENTH_OF_A_SERIES = r"\d+\.[1-9]\d?0"
_QUOTED_DECIMAL = re.compile(r"'(\d+\.\d+)'")


def holds_codes(column: Column) -> bool:
    """Of a column that would read as numbers. Where that is open to doubt, a note says which way it went."""
    if column.share_like(_IP_ADDRESS) > 0.5:
        return True
    code = column.first(matches(_TENTH_OF_A_SERIES)) if _NUMBERING_HEADER.search(column.name) else None
    # Programs write scientific notation with a point or a sign, and people with one digit before the e.
    power = None if column.first(matches(".*[-+.,].*")) else column.first(matches(r"\d+[eE]\d+"))
    if power and not (code := column.first(matches(r"(?:0|\d\d+)[eE]\d+"))):
        column.body.notes.append(f"{column.holds(power)}, read as a number. {_if_codes(column)}")
    if code:
        column.body.notes.append(
            f'{column.holds(code)}, so it is text. For numbers, pass options "blank={column.name}".'
        )
    return code is not None


def other_spelling(column: Column, sql: str) -> list[str]:
    """A note for a query that puts '3.10' in quotes, and may not mean to find 3.1 in this column of numbers."""
    for quoted in dict.fromkeys(_QUOTED_DECIMAL.findall(sql)):
        twin = column.first(f"cell <> '{quoted}' AND TRY_CAST(cell AS DOUBLE) = {quoted}")
        if twin and column.first(f"cell = '{quoted}'"):
            return [f"{column.holds(twin)}, which equals {quoted}. {_if_codes(column)}"]
    return []


def _if_codes(column: Column) -> str:
    return f'If they are codes, pass options "text={column.name}".'
