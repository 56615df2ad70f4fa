"""The cache of parsed documents, with its full-text index. It holds private text, so it lives in the home."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from eldon.core.settings import Settings
from eldon.store.database import Database
from eldon.tools.documents.blocks import Block
from eldon.tools.documents.document import Document, Passage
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
        self._trim()

    def find(self, file: Path, digest: str) -> Entry | None:
        """The document with that content, which from now on is known to be at `file`."""
        with self._database.transaction() as connection:
            sql = f"UPDATE documents SET used = ? WHERE digest = ? RETURNING {_ENTRY}"
            if not (rows := connection.execute(sql, [time.time(), digest]).fetchall()):
                return None
            entry, path = Entry(*rows[0]), os.fsencode(file)
            before = connection.execute("SELECT document FROM files WHERE path = ?", [path]).fetchall()
            connection.execute("REPLACE INTO files VALUES (?, ?)", [path, entry.number])
            connection.executemany(
                "DELETE FROM documents WHERE number = ? AND NOT EXISTS (SELECT 1 FROM files WHERE document = number)",
                before,
            )
        return entry

    def add(self, file: Path, document: Document) -> Entry:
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
        self._trim()
        entry = self.find(file, document.digest)
        assert entry, "What is in use is never trimmed."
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

    async def aclose(self) -> None:
        self._database.close()

    def _at(self, rowid: int) -> Iterator[Passage]:
        return (
            Passage(*row) for row in self._database.query(f"SELECT {_PASSAGE} FROM passages WHERE rowid = ?", [rowid])
        )

    def _trim(self) -> None:
        now = time.time()
        with self._database.transaction() as connection:
            connection.execute(
                "DELETE FROM documents WHERE number IN (SELECT number FROM"
                " (SELECT number, used, sum(characters) OVER (ORDER BY used DESC) AS held FROM documents)"
                " WHERE used < ? OR (held > ? AND used < ?))",
                [now - MAX_IDLE_SECONDS, MAX_CHARACTERS, now - IN_USE_SECONDS],
            )
