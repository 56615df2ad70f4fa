"""Whether a file that the model has written can still be parsed."""

import ast
import json
import tomllib
import warnings
from collections.abc import Callable
from pathlib import Path

MAX_CHECKED_CHARACTERS = 1 << 20

_PARSERS: dict[str, Callable[[str], object]] = {".py": ast.parse, ".json": json.loads, ".toml": tomllib.loads}


def syntax_fault(file: Path, text: str) -> str | None:
    parse = _PARSERS.get(file.suffix.lower())
    if parse is None or not text.strip() or len(text) > MAX_CHECKED_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            parse(text)
    except SyntaxError as error:
        return f"{error.msg}, in line {error.lineno}: {(error.text or '').strip()[:200]}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"{error}."
    return None
