"""The `options` argument, which settles what a file leaves open."""

import re
from dataclasses import dataclass

from eldon.core.errors import ToolError

_LINES = r"\d{1,9}(?:-\d{1,9})?(?:, *\d{1,9}(?:-\d{1,9})?)*"
_VALUES = {
    "decimal": "point|comma",
    "dates": "dmy|mdy",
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

    def skipped(self) -> list[tuple[int, int]]:
        """The first and last of each run of lines to leave out."""
        return [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?:-(\d+))?", self.skip)]


def lists(option: str, column: str) -> bool:
    return re.search(rf"(?:^|,) *{re.escape(column.casefold())} *(?:,|$)", option) is not None
