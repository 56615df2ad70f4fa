"""JSON and JSON lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.tools.documents.markup import plain_text
from eldon.tools.documents.tables.grid import Grid, joined
from eldon.tools.documents.workbook import spelled_number

_SPACE = re.compile(r"\s*")


def json_lists(data: bytes, *, is_lines: bool) -> dict[str, list[Any]]:
    """The lists of records in the file, by the keys that lead to them."""
    values = _values(plain_text(data))
    if len(values) != 1 or (is_lines and isinstance(values[0], dict)):
        return {"": values}
    return dict(_lists_in(values[0], "")) or {"": values}


def records_grid(records: list[Any], path: str) -> Grid:
    notes = [f'The rows are those under "{path}".'] if path else []
    if all(isinstance(record, list) for record in records):
        return Grid(joined([_spelled(value) for value in record] for record in records), "record", notes=notes)
    rows = [_flat(record) if isinstance(record, dict) else {"value": record} for record in records]
    # SQL doesn't tell "Amount" from "amount", and neither do the people who write them.
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(chain.from_iterable(rows)):
        spellings.setdefault(key.strip().casefold(), []).append(key)
    columns = []
    for keys in spellings.values():
        if len(keys) > 1 and all(len(row.keys() & keys) <= 1 for row in rows):
            columns.append(_column(keys[0], [next((row[key] for key in keys if key in row), None) for row in rows]))
        else:
            columns += [_column(key, [row.get(key) for row in rows]) for key in keys]
    return Grid(joined(zip(*columns, strict=True)), "record", first=0, notes=notes)


def _column(name: str, values: list[Any]) -> list[str]:
    return [name, *(values if set(map(type, values)) == {str} else map(_spelled, values))]


def _values(text: str) -> list[Any]:
    """The JSON values that follow one another in `text`."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.Decoder().decode_lines(text)
    # Slower, but it takes NaN, and knows the line of a fault.
    decoder, values, position = json.JSONDecoder(), [], 0
    try:
        while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except json.JSONDecodeError as error:
        near = one_line(text[error.pos : error.pos + 30].partition("\n")[0], 30)
        raise ToolError(f"Line {error.lineno} is not valid JSON, at `{near}`: {error.msg}. Correct the file.") from None
    except RecursionError:
        raise ToolError("The JSON is nested too deeply to be a table.") from None
    return values


def _lists_in(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list) and (not path or (value and isinstance(value[0], dict | list))):
        yield path, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _lists_in(inner, f"{path}.{key}" if path else key)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """{"a": {"b": 1}} is {"a.b": 1}."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            {f"{key}.{name}": inner for name, inner in _flat(value).items()}
            if isinstance(value, dict)
            else {key: value}
        )
    return flat


def _spelled(value: Any) -> str:
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, float):
        return spelled_number(value)
    return "" if value is None else msgspec.json.encode(value).decode()
