"""One column of text cells, on its way to a type."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from eldon.core.errors import ToolError
from eldon.core.text import count, one_line
from eldon.tools.documents.tables.grid import MISSING, NEWLINE
from eldon.tools.documents.tables.options import lists

if TYPE_CHECKING:
    from eldon.tools.documents.tables.body import Body

_SAMPLE = 1000
_PRESENT = "(strlen(cell) > {} OR lower(cell) NOT IN ('{}'))".format(max(map(len, MISSING)), "', '".join(MISSING))


class Unclear(ToolError):
    """A column can be read in more than one way, so a query on it has no sure answer."""

    def __init__(self, doubt: str, remedy: str) -> None:
        super().__init__(f"{doubt}. {remedy}")
        self.doubt = doubt


class Cell(NamedTuple):
    line: int
    text: str


@dataclass(frozen=True)
class Column:
    """Conditions and expressions are SQL on `cell`, the column's text."""

    body: "Body"
    name: str
    table: str
    """Holds its `(line, cell)`."""

    def fetch(self, select: str, where: str = "true", rest: str = "") -> list[Any]:
        """A query on the cells that aren't missing."""
        return self.body.fetch(f"SELECT {select} FROM {self.table} WHERE ({where}) AND {_PRESENT} {rest}")

    def first(self, where: str) -> Cell | None:
        return next((Cell(*row) for row in self.fetch("line, cell", where, "LIMIT 1")), None)

    @cached_property
    def sample(self) -> list[str]:
        return [cell for (cell,) in self.fetch("cell", rest=f"LIMIT {_SAMPLE}")]

    def share_like(self, pattern: str) -> float:
        """How much of the column's start matches. Python keeps a compiled pattern, where DuckDB compiles it anew."""
        return sum(re.fullmatch(pattern, cell, re.ASCII) is not None for cell in self.sample) / (len(self.sample) or 1)

    def shares(self, *conditions: str) -> list[float]:
        """How much of the column's start meets each condition."""
        averages = ", ".join(f"coalesce(avg(({condition})::INT), 0)" for condition in conditions)
        [found] = self.body.fetch(f"SELECT {averages} FROM (FROM {self.table} WHERE {_PRESENT} LIMIT {_SAMPLE})")
        return list(found)

    def holds(self, cell: Cell) -> str:
        return f'"{self.name}" holds "{one_line(cell.text.replace(NEWLINE, " "), 40)}" in {self.body.at(cell.line)}'

    def insist(self, fits: str, kind: str) -> None:
        """Stop at a cell that is no `kind`, unless the options say to read such cells as empty."""
        if stray := self.first(f"NOT ({fits})"):
            if not lists(self.body.options.blank, self.name):
                raise Unclear(
                    f"{self.holds(stray)}, which is not a {kind} like the rest",
                    f'Pass options "blank={self.name}" to count such cells as empty, "text={self.name}" to read text,'
                    f' or "skip={stray.line}". If a table starts or ends there, pass'
                    f' "header={stray.line}" or "last={stray.line - 1}".',
                )
            [(strays,)] = self.fetch("count(*)", f"NOT ({fits})")
            self.body.notes.append(f"Counted as empty: {count(strays, 'cell')}. {self.holds(stray)}.")

    def note_missing(self) -> None:
        for line, text in self.body.fetch(f"FROM {self.table} WHERE cell <> '' AND NOT {_PRESENT} LIMIT 1"):
            self.body.notes.append(f"{self.holds(Cell(line, text))}; such cells count as empty.")


def matches(pattern: str) -> str:
    return "regexp_full_match(cell, '{}')".format(pattern.replace("'", "''"))
