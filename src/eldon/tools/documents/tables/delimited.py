"""CSV and its relatives."""

import csv
import io
import re

from eldon.core.errors import ToolError
from eldon.tools.documents.markup import plain_text
from eldon.tools.documents.tables.grid import CELL, NEWLINE, Grid, plain
from eldon.tools.documents.tables.options import Options

# In order of preference: a comma is the likeliest to be there for another reason.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "none": CELL}
_SAMPLE = 1 << 16


def delimited_grid(data: bytes, options: Options) -> Grid:
    text, declared = plain(plain_text(data)).rstrip("\x1a"), ""
    if hint := re.match(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', text, re.IGNORECASE):
        text, declared = text[hint.end() :], hint[1]
    separator = _SEPARATORS.get(options.separator) or declared or _likeliest_separator(text[:_SAMPLE])
    if '"' in text and not options.quotes:
        return Grid(_unquoted(text, separator), separator=separator)
    return Grid(text.replace(separator, CELL), separator=separator)


def _likeliest_separator(sample: str) -> str:
    lines = [line for line in re.sub(r'"[^"]*"', "x", sample).split("\n") if line.strip()]

    def lines_split_by(separator: str) -> int:
        if sum(separator in line for line in lines) * 3 <= len(lines):
            return 0
        # Below the first line, a comma between digits may be a decimal comma.
        return sum(separator in (re.sub(r"\d,\d", "", line) if number else line) for number, line in enumerate(lines))

    best = max(_SEPARATORS.values(), key=lines_split_by)
    return best if lines_split_by(best) else CELL


def _unquoted(text: str, separator: str) -> str:
    if '" ' in text:
        text = re.sub(rf'" +(?={re.escape(separator)}|\n|\Z)', '"', text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    csv.field_size_limit(len(text))
    records: list[str] = []
    try:
        records.extend(map(CELL.join, reader))
    except csv.Error:
        line = len(records) + sum(record.count("\n") for record in records) + 1
        raise ToolError(
            f"Line {line} has a quotation mark that isn't closed at the end of its cell. "
            'Correct the file or, if it uses no quoting, pass options "quotes=none".'
        ) from None
    if reader.line_num > len(records):  # Empty lines keep the later records at their own line numbers.
        records = [record.replace("\n", NEWLINE) + "\n" * record.count("\n") for record in records]
    return "\n".join(records)
