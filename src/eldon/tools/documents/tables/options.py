"""The `options` argument, which settles what a file leaves open."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from eldon.core.errors import ToolError
from eldon.core.text import one_line

_LINES = r"\d{1,9}(?:-\d{1,9})?(?:, *\d{1,9}(?:-\d{1,9})?)*"
_VALUES = {
    "decimal": "point|comma",
    "dates": "dmy|mdy",
    "years": "past|future",
    "separator": "comma|semicolon|tab|pipe|none",
    "quotes": "none",
    "header": r"\d{1,9}|none",
    "last": r"\d{1,9}",
    "skip": _LINES,
    "totals": "keep|skip",
    "text": ".+",
    "blank": ".+",
}


@dataclass(frozen=True)
class Options:
    decimal: str = ""
    dates: str = ""
    years: str = ""
    separator: str = ""
    quotes: str = ""
    header: str = ""
    last: str = ""
    skip: str = ""
    totals: str = ""
    text: str = ""
    """Columns to read exactly as written."""
    blank: str = ""
    """Columns in which what doesn't fit their type counts as empty."""

    @classmethod
    def parse(cls, written: str) -> "Options":
        given: dict[str, str] = {}
        for setting in re.split(r"[;,\s]+(?=\w+ ?=)", written.casefold().replace('"', "").strip("'; ")):
            name, _, value = (part.strip() for part in setting.partition("="))
            if name and not (name in _VALUES and re.fullmatch(_VALUES[name], value)):
                raise ToolError(f"{setting} is not an option. Leave options out, unless an error has suggested some.")
            if name:
                given[name] = f"{given[name]},{value}" if name in given and name in ("skip", "text", "blank") else value
        return cls(**given)

    def check_columns(self, columns: Collection[str]) -> None:
        unknown = f"{self.text},{self.blank}"
        for column in sorted(columns, key=len, reverse=True):  # A name may hold a comma.
            unknown = re.sub(_entry(column), "", unknown)
        if unknown := unknown.strip(", "):
            names = one_line(", ".join(f'"{column}"' for column in columns), 600)
            raise ToolError(f"The options name {unknown}, which is not a column. The columns are {names}.")

    def skipped(self) -> list[tuple[int, int]]:
        """The first and last of each run of lines to leave out."""
        return [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?:-(\d+))?", self.skip)]


def lists(option: str, column: str) -> bool:
    return re.search(_entry(column), option) is not None


def _entry(column: str) -> str:
    """A pattern for `column` within an option, which has lost its case and its quotation marks."""
    name = re.escape(column.casefold().replace('"', ""))
    return rf"(?:^|,) *'?{name}'? *(?=,|$)"
