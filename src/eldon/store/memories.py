"""Memories, their word index and their vectors. All three are in eldon.db, so they change together."""

import hashlib
import re
import sqlite3
import time
import unicodedata
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from eldon.store.database import Database

DIMENSIONS = 384
BLOCK = 256
"""Block N holds the float32 vectors of the ids from N * BLOCK on, and zeros where there is none."""

_VECTOR_BYTES = 4 * DIMENSIONS
_SELECT = "SELECT id, content, category, created FROM memories"
_LARGEST_ID = (1 << 63) - 1


class Memory(NamedTuple):
    id: int
    content: str
    category: str
    created: float


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database
        # The word index moves words between pages as it grows. No copy may stay behind in a free one.
        database.query("PRAGMA secure_delete = ON")

    def add(self, content: str, category: str = "") -> tuple[int, bool]:
        """The memory's id, and whether it is new."""
        fingerprint = _fingerprint(content)
        with self._database.transaction() as connection:
            if same := connection.execute("SELECT id FROM memories WHERE fingerprint = ?", [fingerprint]).fetchone():
                return same[0], False
            [(number,)] = connection.execute(
                "INSERT INTO memories (content, category, created, fingerprint) VALUES (?, ?, ?, ?) RETURNING id",
                [content, category, time.time(), fingerprint],
            )
        return number, True

    def forget(self, *ids: int) -> None:
        """Erase them from the file, and not only from the tables."""
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM memories WHERE id = ?", [(number,) for number in ids])
            _write_vectors(connection, dict.fromkeys(ids, bytes(_VECTOR_BYTES)))
            # Until it is merged, the word index only marks a word as deleted.
            connection.execute("INSERT INTO memory_words (memory_words) VALUES ('optimize')")
        self._database.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def get(self, number: int) -> Memory | None:
        rows = self._database.query(f"{_SELECT} WHERE id = ?", [number]) if 0 < number <= _LARGEST_ID else []
        return Memory(*rows[0]) if rows else None

    def newest(self, limit: int = -1) -> list[Memory]:
        return [Memory(*row) for row in self._database.query(f"{_SELECT} ORDER BY id DESC LIMIT ?", [limit])]

    def count(self) -> int:
        return int(self._database.query("SELECT count(*) FROM memories")[0][0])

    def holding(self, phrase: str, limit: int) -> list[int]:
        """The ids of the newest memories that have the words of `phrase`, in its order."""
        quoted = '"' + phrase.replace('"', '""') + '"'
        sql = "SELECT rowid FROM memory_words WHERE memory_words MATCH ? ORDER BY rowid DESC LIMIT ?"
        return [number for (number,) in self._database.query(sql, [quoted, limit])]

    def without_vectors(self, limit: int) -> list[Memory]:
        return [Memory(*row) for row in self._database.query(f"{_SELECT} WHERE embedded = 0 LIMIT ?", [limit])]

    def set_vectors(self, vectors: Mapping[int, bytes]) -> None:
        """A memory that was forgotten meanwhile gets none."""
        with self._database.transaction() as connection:
            mark = "UPDATE memories SET embedded = 1 WHERE id = ?"
            _write_vectors(connection, {n: v for n, v in vectors.items() if connection.execute(mark, [n]).rowcount})

    def revisions(self) -> dict[int, int]:
        """For each block, a number that changes whenever the block does."""
        return dict(self._database.query("SELECT block, revision FROM memory_vectors"))

    def block(self, number: int) -> bytes:
        vectors: bytes = self._database.query("SELECT vectors FROM memory_vectors WHERE block = ?", [number])[0][0]
        return vectors


def _write_vectors(connection: sqlite3.Connection, vectors: Mapping[int, bytes]) -> None:
    for block, ids in groupby(sorted(vectors), lambda number: number // BLOCK):
        connection.execute(
            "INSERT INTO memory_vectors VALUES (?, 0, zeroblob(?)) ON CONFLICT DO UPDATE SET revision = revision + 1",
            [block, BLOCK * _VECTOR_BYTES],
        )
        with connection.blobopen("memory_vectors", "vectors", block) as blob:
            for number in ids:
                blob.seek(number % BLOCK * _VECTOR_BYTES)
                blob.write(vectors[number])


def _fingerprint(content: str) -> bytes:
    """Only spacing and a closing full stop are ignored: a digit or a capital can make another fact."""
    plain = " ".join(unicodedata.normalize("NFC", content).split())
    return hashlib.sha256(re.sub(r"(?<=\w)\.$", "", plain).encode()).digest()[:16]
