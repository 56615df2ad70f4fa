"""The cache of parsed documents, with its full-text index. It holds private text, so it lives in the home."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from eldon.core.errors import ToolError
from eldon.core.settings import Settings
from eldon.store.database import Database
from eldon.tools.documents.blocks import Block
from eldon.tools.documents.document import Document, Passage
from eldon.tools.documents.sighting import Sighting, sighted
from eldon.tools.documents.words import indexed, ranked

MAX_CHARACTERS = 100_000_000
MAX_IDLE_SECONDS = 30 * 24 * 3600
IN_USE_SECONDS = 600
ID_LENGTH = 8

_SHIFT = 24
_ENTRY = "number, digest, passages, chunks, gaps, problem"
_PASSAGE = "chunk, place, heading, text"


class Entry(NamedTuple):
    number: int
    digest: str
    passages: int
    chunks: int
    gaps: str
    problem: str

    @property
    def id(self) -> str:
        return self.digest[:ID_LENGTH]

    @property
    def rowids(self) -> tuple[int, int]:
        return self.number << _SHIFT, (self.number << _SHIFT) + self.passages - 1


class Library:
    def __init__(self, settings: Settings) -> None:
        self._database = Database(settings.home.root / "documents.db", Path(__file__).with_name("migrations"))
        self._is_trimmed = False
        self.trim()

    def find(self, file: Path, seen: Sighting) -> Entry | None:
        """The document with that content, which from now on is known to be at `file`."""
        with self._database.transaction() as connection:
            return _place(connection, file, seen)

    def unchanged(self, files: Iterable[Path]) -> dict[Path, Entry]:
        """The documents of those `files` that hold what they did when last read."""
        sql = f"SELECT stamp, {_ENTRY} FROM files JOIN documents ON document = number WHERE path = ?"
        found, stamps = {}, []
        for file in files:
            for stamp, *facts in self._database.query(sql, [path := os.fsencode(file)]):
                entry = Entry(*facts)
                with suppress(OSError, ToolError):
                    if (seen := sighted(file, Sighting(entry.digest, stamp))).digest == entry.digest:
                        found[file] = entry
                        stamps += [(seen.stamp, path, entry.number)] * (seen.stamp != stamp)
        with self._database.transaction() as connection:
            connection.executemany("UPDATE files SET stamp = ? WHERE path = ? AND document = ?", stamps)
            held = connection.execute(
                "UPDATE documents SET used = ? WHERE number IN (SELECT value FROM json_each(?)) RETURNING number",
                [time.time(), str([entry.number for entry in found.values()])],
            ).fetchall()
        numbers = {number for (number,) in held}  # Another process may have trimmed some meanwhile.
        return {file: entry for file, entry in found.items() if entry.number in numbers}

    def add(self, file: Path, document: Document, stamp: bytes = b"") -> Entry:
        passages = document.passages
        words = [indexed(f"{passage.heading}\n{passage.text}") for passage in passages]
        facts = [len(passages), passages[-1].chunk if passages else 0, document.gaps, document.problem]
        with self._database.transaction() as connection:
            # Another process may have parsed it meanwhile.
            for (number,) in connection.execute(
                "INSERT OR IGNORE INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
                [document.digest, *facts, sum(map(len, words)), time.time(), msgspec.json.encode(document.outline)],
            ).fetchall():
                connection.executemany(
                    f"INSERT INTO passages (rowid, words, {_PASSAGE}) VALUES (?, ?, ?, ?, ?, ?)",
                    (
                        ((number << _SHIFT) + position, words[position], *msgspec.structs.astuple(passage))
                        for position, passage in enumerate(passages)
                    ),
                )
            entry = _place(connection, file, Sighting(document.digest, stamp))
        assert entry
        self._is_trimmed = False
        return entry

    def files(self, doc_id: str) -> list[Path]:
        sql = "SELECT path FROM files JOIN documents ON document = number WHERE substr(digest, 1, ?) = ?"
        return [Path(os.fsdecode(path)) for (path,) in self._database.query(sql, [ID_LENGTH, doc_id])]

    def outline(self, entry: Entry) -> list[Block]:
        [(outline,)] = self._database.query("SELECT outline FROM documents WHERE number = ?", [entry.number])
        return msgspec.json.decode(outline, type=list[Block])

    def passages(self, entry: Entry, chunk: int = 0) -> list[Passage]:
        """Those of one chunk, or of all."""
        sql = f"SELECT {_PASSAGE} FROM passages WHERE rowid BETWEEN ? AND ? AND ? IN (0, chunk)"
        return [Passage(*row) for row in self._database.query(sql, [*entry.rowids, chunk])]

    def search(self, entries: Sequence[Entry], query: str, most: int) -> tuple[list[tuple[Entry, Passage]], int]:
        """The best passages, and how many match."""
        by_number = {entry.number: entry for entry in entries}
        span = min(entries).rowids[0], max(entries).rowids[1]
        sql = (
            "SELECT rowid, rank FROM passages(?) WHERE rowid BETWEEN ? AND ?"
            f" AND rowid >> {_SHIFT} IN ({', '.join(map(str, by_number))})"
        )
        total = sum(entry.passages for entry in by_number.values())
        order = ranked(query, lambda phrase: self._database.query(sql, [phrase, *span]), total)
        return [(by_number[rowid >> _SHIFT], passage) for rowid in order[:most] for passage in self._at(rowid)], len(
            order
        )

    def trim(self) -> None:
        """It looks at every document, so once is enough after a run of additions."""
        if self._is_trimmed:
            return
        self._is_trimmed, now = True, time.time()
        with self._database.transaction() as connection:
            connection.execute(
                "DELETE FROM documents WHERE number IN (SELECT number FROM"
                " (SELECT number, used, sum(characters) OVER (ORDER BY used DESC) AS held FROM documents)"
                " WHERE used < ? OR (held > ? AND used < ?))",
                [now - MAX_IDLE_SECONDS, MAX_CHARACTERS, now - IN_USE_SECONDS],
            )

    async def aclose(self) -> None:
        self._database.close()

    def _at(self, rowid: int) -> Iterator[Passage]:
        return (
            Passage(*row) for row in self._database.query(f"SELECT {_PASSAGE} FROM passages WHERE rowid = ?", [rowid])
        )


def _place(connection: Connection, file: Path, seen: Sighting) -> Entry | None:
    sql = f"UPDATE documents SET used = ? WHERE digest = ? RETURNING {_ENTRY}"
    if not (rows := connection.execute(sql, [time.time(), seen.digest]).fetchall()):
        return None
    entry, path = Entry(*rows[0]), os.fsencode(file)
    before = connection.execute("SELECT document FROM files WHERE path = ?", [path]).fetchall()
    connection.execute("REPLACE INTO files VALUES (?, ?, ?)", [path, entry.number, seen.stamp])
    connection.executemany(
        "DELETE FROM documents WHERE number = ? AND NOT EXISTS (SELECT 1 FROM files WHERE document = number)", before
    )
    return entry
