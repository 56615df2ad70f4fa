"""The first calls of a run, which ELDON makes itself: reading the small files that the task names.

They spare the model a step each, and it no longer guesses at what a file holds.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from eldon.agent.mentions import mentions_in
from eldon.agent.wording import asks_for_a_fact
from eldon.core.files import read_text
from eldon.core.messages import Call
from eldon.safety.roots import Roots
from eldon.tools.files.read import READERS

MAX_GLANCES = 6
MAX_FILE_BYTES = 2000
MAX_TOTAL_BYTES = 4000
MAX_TABLE_BYTES = 2 << 20
MAX_DOCUMENT_BYTES = 10 << 20
MAX_QUERY = 300

_TABLES = (".csv", ".tsv", *READERS["table_query"])
_TABLE_COST = 300
_TINY_BYTES = 500
_IMPORT = re.compile(r"^(?:from|import) (\w+)", re.MULTILINE)
_SECRET = re.compile(
    r"secret|credential|passw|token|(?<![a-z])(?:api)?keys?\b|\bid_|\.(?:pem|p12|pfx|env|tfvars)$", re.I
)
_BINARY = (".zip", ".gz", ".png", ".jpg", ".jpeg", ".gif", ".ico", ".webp", ".db", ".sqlite", ".kdbx", ".bin")
_NOT_TEXT = (*READERS["doc_parse"], *_BINARY)


def glances(present: Sequence[str], missing: Sequence[str], roots: Roots, surveyed: Sequence[str]) -> tuple[Call, ...]:
    """`missing` are files that the task takes to be there. The error for one says which name comes nearest."""
    nearby = _Nearby(roots, surveyed)
    meant = [other for name in missing[:1] for other in nearby.misspelled_as(name)]
    names = list(dict.fromkeys(file for path in (*present, *meant) for file in nearby.files_at(path)))
    calls = [Call("fs_read", {"path": name}) for name in missing[:1]]
    room = MAX_TOTAL_BYTES
    for name in names:
        if len(calls) == MAX_GLANCES or _SECRET.search(name) or name.lower().endswith(_NOT_TEXT):
            continue
        with suppress(OSError):
            size, is_table = (roots.workspace / name).stat().st_size, name.lower().endswith(_TABLES)
            cost = _TABLE_COST if is_table and size <= MAX_TABLE_BYTES else size
            if 0 < cost <= min(room, MAX_FILE_BYTES):
                calls.append(Call("table_query" if is_table else "fs_read", {"path": name}))
                room -= cost
                names += [] if is_table else [other for other in nearby.led_to(name) if other not in names]
    return tuple(calls)


def look_up(task: str, present: Sequence[str], roots: Roots) -> tuple[Call, ...]:
    """A search for the task's own words, where it asks one document for a fact."""
    documents = [name for name in present if name.lower().endswith(READERS["doc_parse"]) and not _SECRET.search(name)]
    if len(documents) != 1 or len(task) > MAX_QUERY or not asks_for_a_fact(task):
        return ()
    with suppress(OSError):
        if (roots.workspace / documents[0]).stat().st_size <= MAX_DOCUMENT_BYTES:
            return (Call("doc_search", {"path": documents[0], "query": task.replace(documents[0], "")}),)
    return ()


@dataclass
class _Nearby:
    """Files that the task names only in a roundabout way. They must be tiny, not ignored by git, and hold no secret."""

    roots: Roots
    surveyed: Sequence[str]

    def files_at(self, path: str) -> list[str]:
        """A folder's files come all or none, since a part would pass for the whole."""
        if (self.roots.workspace / path).is_file():
            return [path]
        inside = [other for other in self.surveyed if other.startswith(f"{path}/") and other != f"{path}/"]
        return inside if len(inside) <= MAX_GLANCES and all(map(self._harmless_text, inside)) else []

    def misspelled_as(self, name: str) -> list[str]:
        """The one file that a slip of the finger would turn into `name`. Another number makes another file."""
        digits = re.findall(r"\d+", name)
        near = [
            other for other in get_close_matches(name, self.surveyed, cutoff=0.9) if re.findall(r"\d+", other) == digits
        ]
        return near if len(near) == 1 and self._harmless_text(near[0]) else []

    def led_to(self, name: str) -> list[str]:
        """A tiny file says little by itself, so those that it names or imports go with it. Prose names many."""
        text = "" if name.lower().endswith(".md") else _IMPORT.sub(r"\1.py", self._harmless_text(name))
        return list(filter(self._harmless_text, mentions_in(text, self.roots, ()).present))

    def _harmless_text(self, name: str) -> str:
        file = self.roots.workspace / name
        with suppress(OSError):
            if name in self.surveyed and file.is_file() and not file.is_symlink() and file.stat().st_size < _TINY_BYTES:
                return "" if _SECRET.search(text := read_text(file)) else text
        return ""
