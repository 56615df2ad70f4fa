"""The first calls of a run, which ELDON makes itself: reading the small files that the task names.

They spare the model a step each, and it no longer guesses at what a file holds.
"""

import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from eldon.agent.mentions import mentions_in
from eldon.agent.wishes import names_a_new_file
from eldon.core.events import Mentions
from eldon.core.files import read_text
from eldon.core.messages import Call
from eldon.safety.roots import Roots

MAX_GLANCES = 6
MAX_FILE_BYTES = 2000
MAX_TOTAL_BYTES = 4000
MAX_TABLE_BYTES = 2 << 20

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_TABLE_COST = 300
_TINY_BYTES = 500
_IMPORT = re.compile(r"^(?:from|import) (\w+)", re.MULTILINE)
_SECRET = r"\.(?:pem|key|p12|pfx|kdbx|env)$|(?:^|/)id_\w+$|secret|credential"
_NOT_TEXT = r"\.(?:pdf|docx|pptx|zip|gz|png|jpe?g|gif|ico|webp|db|sqlite|bin)$"
_LEFT_ALONE = re.compile(f"{_SECRET}|{_NOT_TEXT}", re.IGNORECASE)


def glances(text: str, named: Mentions, sources: Sequence[str], roots: Roots) -> tuple[Call, ...]:
    """`sources` are further paths that the task may need."""
    calls: list[Call] = []
    room = MAX_TOTAL_BYTES
    names = list(dict.fromkeys(file for path in (*named.present, *sources) for file in _files(path, roots.workspace)))
    for name in names:
        size, is_table = (roots.workspace / name).stat().st_size, name.lower().endswith(_TABLES)
        cost = _TABLE_COST if is_table and size <= MAX_TABLE_BYTES else size
        if 0 < cost <= min(room, MAX_FILE_BYTES) and len(calls) < MAX_GLANCES and not _LEFT_ALONE.search(name):
            calls.append(Call("table_query" if is_table else "fs_read", {"path": name}))
            room -= cost
            names += [other for other in _led_to(name, roots) if other not in names and not is_table]
    if not names_a_new_file(text):
        # The error says that it isn't there, and which name comes nearest.
        calls += [Call("fs_read", {"path": name}) for name in named.absent[:1]]
    return tuple(calls)


def _led_to(name: str, roots: Roots) -> list[str]:
    """A tiny file says little by itself, so the tiny files that it names or imports go with it."""
    if not _is_tiny(file := roots.workspace / name):
        return []
    text = _IMPORT.sub(r"\1.py", read_text(file))
    return [other for other in mentions_in(text, roots, ()).present if _is_tiny(roots.workspace / other)]


def _is_tiny(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and path.stat().st_size < _TINY_BYTES and os.access(path, os.R_OK)


def _files(name: str, workspace: Path) -> list[str]:
    """The file, or those of a folder that holds only a few tiny ones: a part would pass for the whole."""
    if not (place := workspace / name).is_dir():
        return [name] if place.is_file() else []
    inside = sorted(islice((path for path in place.iterdir() if path.name[0] != "."), MAX_GLANCES + 1))
    are_tiny = all(map(_is_tiny, inside))
    return [f"{name}/{path.name}" for path in inside] if are_tiny and len(inside) <= MAX_GLANCES else []
