"""Opening eldon.db, and bringing its schema up to date."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eldon.core.errors import EldonError

MIGRATIONS = Path(__file__).with_name("migrations")
"""Folder N holds the SQL that takes a database from version N-1 to version N."""
APPLICATION_ID = 0x454C444E  # "ELDN"
BUSY_SECONDS = 30


class Database:
    """One connection, which threads take turns on. Any number of processes may share the file."""

    def __init__(self, path: Path, migrations: Path = MIGRATIONS) -> None:
        self.path = path
        self._lock = threading.RLock()
        if not path.exists():
            path.touch(0o600)
        self._connection = sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._migrate(migrations)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's writes, or none of them."""
        with self._turn(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._turn():
            return self._connection.execute(sql, parameters).fetchall()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise self._unusable(f"is damaged ({error})") from None
                raise

    def _unusable(self, why: str) -> EldonError:
        return EldonError(
            f"{self.path} {why}. It was left as it is: restore a backup, or move it away to start afresh."
        )

    def _version(self, newest: int) -> int:
        [(version, application, tables)] = self.query(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        )
        if tables and application != APPLICATION_ID:
            raise self._unusable("is not ELDON's database")
        if version > newest:
            raise EldonError(
                f"{self.path} was written by a newer ELDON (format {version}; this one reads up to {newest}). "
                "It was left as it is: upgrade ELDON."
            )
        return int(version)

    def _migrate(self, migrations: Path) -> None:
        newest = max(int(folder.name) for folder in migrations.iterdir() if folder.name.isdigit())
        outdated = self._version(newest) < newest
        self._use_write_ahead_log()
        if not outdated:
            return
        with self.transaction() as connection:
            # Read again under the lock: another process may have got here first.
            for version in range(self._version(newest) + 1, newest + 1):
                for script in sorted((migrations / str(version)).glob("*.sql")):
                    for statement in _statements(script.read_text("utf-8")):
                        connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {newest}")

    def _use_write_ahead_log(self) -> None:
        # SQLite doesn't wait for a lock while it changes the journal mode.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.query("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        # With a write-ahead log this survives any crash of the process, and spares an fsync a step.
        self.query("PRAGMA synchronous = NORMAL")


def _statements(script: str) -> Iterator[str]:
    """One statement at a time, since `executescript` would commit the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
