"""Rows that sum up other rows, and would double every sum.

A row is left out when both its label and its arithmetic say that it is a total. When only one does, we ask.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eldon.core.errors import ToolError
from eldon.core.text import count
from eldon.tools.documents.tables.body import Body
from eldon.tools.documents.tables.grid import CELL
from eldon.tools.documents.tables.layout import Row
from eldon.tools.documents.tables.numbers import looks_numeric, rough_values
from eldon.tools.documents.tables.times import looks_like_duration, seconds_in

MAX_LABELLED = 20_000
MAX_ROWS_FOR_UNLABELLED = 100_000

_TOTAL = (
    "(?:grand |sub-? ?|sous-)?(?:totals?|totale|totaal|totalt|totaux)|sum|suma|somme|soma|[a-z]*summe"
    "|gesamt(?:betrag|ergebnis)?|insgesamt|razem|celkem|итого|всего|合計|合计|总计|總計|小計|小计|총계|합계"
)
_OTHER_SUMMARY = "average|avg|mean|count|rows|records|closing balance"
_LABEL = rf"[-*= ]*(?:{_TOTAL})(?:[ :*][^{CELL}]*)?|[^{CELL}]* (?:{_TOTAL}):?|(?:{_OTHER_SUMMARY}):?"
_HAS_LABEL = f"regexp_matches(record, '(?i)(?:^|{CELL})(?:{_LABEL})(?:{CELL}|$)')"
_ROUNDING = 0.001
_TERMS_THAT_RULE_OUT_CHANCE = 4


class _Suspect(NamedTuple):
    row: Row
    label: str
    is_sparse: bool
    """It has no words, or leaves a cell empty, where ordinary rows don't."""
    is_last: bool

    @property
    def says_total(self) -> bool:
        """As "Total" does, and "Total Recall" doesn't."""
        return re.fullmatch(_TOTAL, self.label.strip("-*=: "), re.IGNORECASE) is not None

    @property
    def opens_with_total(self) -> bool:
        return re.match(rf"(?:{_TOTAL})\b", self.label, re.IGNORECASE) is not None

    @property
    def amounts(self) -> set[int]:
        """The positions of its numbers."""
        return self.row.filled - _words(self.row)

    @property
    def durations(self) -> set[int]:
        """Without a label, these are likelier to be times of day."""
        return {position for position, cell in enumerate(self.row.cells) if self.label and looks_like_duration(cell)}


class _Sum(NamedTuple):
    terms: int
    values: list[float]

    def plus(self, other: "_Sum") -> "_Sum":
        return _Sum(self.terms + other.terms, [a + b for a, b in zip(self.values, other.values, strict=True)])


def drop_totals(body: Body) -> None:
    if body.options.totals == "keep" or not (suspects := _suspects(body)):
        return
    if totals := list(_totals(body, suspects)):
        body.drop(f"line IN {[row.line for row in totals]}")
        others = f" and {count(len(totals) - 1, 'other')}" if totals[1:] else ""
        body.notes.append(f"Left out as a total: {body.quoted(totals[-1])}{others}.")


def _suspects(body: Body) -> list[_Suspect]:
    """Rows with a number, that have a label like "Total", or have lost their words, or come last."""
    labelled = {row.line: row for row in body.rows(_HAS_LABEL, limit=MAX_LABELLED + 1)}
    if len(labelled) > MAX_LABELLED:
        raise ToolError(f'Over {MAX_LABELLED:,} rows sound like totals. Pass options "totals=keep", and filter in SQL.')
    ordinary = [row for row in body.sample if row.line not in labelled and _words(row)]
    always = set.intersection(*(row.filled for row in ordinary)) if ordinary else set()
    last = body.last_rows(1)
    unlabelled = [row for row in last if ordinary and not _words(row)]
    if last and last[0].line <= MAX_ROWS_FOR_UNLABELLED:
        wordless = " AND ".join(f"{body.cell(position)} = ''" for row in ordinary[:1] for position in _words(row))
        unlabelled = [*last, *body.rows(wordless or "false", limit=MAX_LABELLED)]

    suspects = []
    for line, row in sorted(({row.line: row for row in unlabelled} | labelled).items()):
        label = next((cell for cell in row.cells if re.fullmatch(_LABEL, cell, re.IGNORECASE)), "")
        is_sparse = bool(always - row.filled) if label else bool(ordinary and not _words(row))
        suspect = _Suspect(row, label, is_sparse, line == last[0].line)
        if (suspect.amounts or suspect.durations) and (label or not body.has_keys):
            suspects.append(suspect)
    # A label that recurs in full rows is a name or a rating.
    uses = Counter(suspect.label for suspect in suspects)
    return [one for one in suspects if not one.label or one.says_total or one.is_sparse or uses[one.label] == 1]


def _words(row: Row) -> set[int]:
    return {position for position in row.filled if not looks_numeric(row.cells[position])}


def _totals(body: Body, suspects: Sequence[_Suspect]) -> Iterator[Row]:
    """Compares each suspect with the rows since the last total, with all above it, and with the whole table."""
    positions = {position for suspect in suspects for position in suspect.amounts}
    durations = {position for suspect in suspects for position in suspect.durations}
    readings = [
        (position, value)
        for position in positions
        for value in rough_values(
            body.cell(position), (cell for row in body.sample for cell in row.cells[position : position + 1])
        )
    ]
    readings += [(position, seconds_in(body.cell(position))) for position in durations]
    is_one_of_several = sum(bool(suspect.label) for suspect in suspects) > 1
    own, stretches = _sums(body, [suspect.row.line for suspect in suspects], [value for _, value in readings])
    section = above = whole = nothing = _Sum(0, [0] * len(readings))
    for part in [*stretches.values(), *(own[one.row.line] for one in suspects if not one.label and not one.is_sparse)]:
        whole = whole.plus(part)
    for suspect in suspects:
        cells, stretch = own[suspect.row.line], stretches.get(suspect.row.line, nothing)
        section, above = section.plus(stretch), above.plus(stretch)
        columns = {position for (position, _), cell in zip(readings, cells.values, strict=True) if cell}
        agreeing = {
            position: total.terms
            for total in ((section, above, whole) if suspect.label else (section, above))
            for (position, _), cell, value in zip(readings, cells.values, total.values, strict=True)
            if cell and math.isclose(cell, value, rel_tol=_ROUNDING if suspect.label else 1e-12)
        }
        if _is_total(body, suspect, agreeing, all_agree=columns == set(agreeing), is_one_of_several=is_one_of_several):
            yield suspect.row
            section = nothing
        else:
            section, above = section.plus(cells), above.plus(cells)


def _sums(body: Body, lines: Sequence[int], values: Sequence[str]) -> tuple[dict[int, _Sum], dict[int, _Sum]]:
    """The values on each of `lines`, and the sums of the other rows that lead up to each."""
    sums = ", ".join(f"coalesce(sum({value}), 0)" for value in values)
    suspects = f"(SELECT unnest({lines}) AS suspect)"
    source = f"(SELECT *, if(line <= {lines[0]}, {lines[0]}, NULL) AS suspect FROM lines)"
    if lines[1:]:
        source = f"lines ASOF LEFT JOIN {suspects} ON line <= suspect"
    found = body.fetch(
        f"SELECT suspect, line IS NOT DISTINCT FROM suspect, count(*), {sums} FROM {source} GROUP BY ALL"
    )
    own = {line: _Sum(terms, totals) for line, is_own, terms, *totals in found if is_own}
    return own, {line: _Sum(terms, totals) for line, is_own, terms, *totals in found if not is_own}


def _is_total(
    body: Body, suspect: _Suspect, agreeing: dict[int, int], *, all_agree: bool, is_one_of_several: bool
) -> bool:
    """`agreeing` has the position of each cell that is a sum, and of how many rows."""
    terms = max(agreeing.values(), default=0)
    # 10, 20, 30 is chance. 12.5, 31.25, 43.75 is hardly that.
    is_intricate = any(len(re.sub(r"\D", "", suspect.row.cells[at]).strip("0")) > 2 for at in agreeing)
    is_long = all_agree and terms >= _TERMS_THAT_RULE_OUT_CHANCE
    # "Dim Sum" may cost as much as the two dishes above it.
    is_beyond_chance = suspect.is_sparse or is_intricate or is_long or is_one_of_several or len(agreeing) > 1
    is_beyond_chance |= suspect.is_last and suspect.opens_with_total
    if not suspect.label:
        is_doubtful = is_long or (terms > 1 and (suspect.is_sparse or is_intricate))
    elif terms and (suspect.is_sparse or all_agree) and (suspect.says_total or (terms > 1 and is_beyond_chance)):
        return True
    else:
        # Among records, neither place nor gaps say anything.
        is_odd = terms > 1 if body.has_keys else suspect.is_sparse or suspect.is_last or terms > 0
        is_doubtful = suspect.says_total or is_odd
    if is_doubtful and not body.options.totals:
        raise ToolError(
            f"Is {body.quoted(suspect.row)} data, or a summary of other rows? "
            'Pass options "totals=keep" to count rows like it, or "totals=skip" to leave them out.'
        )
    return is_doubtful
