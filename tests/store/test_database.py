import shutil
import sqlite3
from contextlib import closing

import pytest

from eldon.core.errors import EldonError
from eldon.store.database import MIGRATIONS, Database


@pytest.fixture
def stored(tmp_path):
    with closing(Database(tmp_path / "eldon.db")) as database:
        database.query("INSERT INTO grants VALUES ('here', 'run:make')")
    return tmp_path / "eldon.db"


def next_release(tmp_path, sql):
    folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    (newer := folder / str(len(list(folder.iterdir())) + 1)).mkdir()
    (newer / "change.sql").write_text(sql)
    return folder


def test_a_migration_keeps_what_was_stored_and_an_older_eldon_then_declines(stored, tmp_path):
    with closing(
        Database(stored, next_release(tmp_path, "ALTER TABLE grants ADD note TEXT DEFAULT 'a;b';\n"))
    ) as database:
        assert database.query("SELECT * FROM grants") == [("here", "run:make", "a;b")]
    before = stored.read_bytes()

    with pytest.raises(EldonError, match="newer ELDON"):
        Database(stored)
    assert stored.read_bytes() == before


def test_a_migration_that_fails_changes_nothing(stored, tmp_path):
    with pytest.raises(sqlite3.OperationalError):
        Database(stored, next_release(tmp_path, "DELETE FROM grants;\nDROP TABLE missing;\n"))

    with closing(Database(stored)) as database:
        assert database.query("SELECT key FROM grants") == [("run:make",)]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"not a database" * 99, lambda data: data[:5000], lambda data: data[:100] + bytes(len(data) - 100)],
)
def test_a_damaged_database_is_named_and_never_overwritten(stored, damage):
    stored.write_bytes(before := damage(stored.read_bytes()))

    with pytest.raises(EldonError, match=r"eldon\.db is damaged"):
        Database(stored)
    assert stored.read_bytes() == before


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "eldon.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    before = (tmp_path / "eldon.db").read_bytes()

    with pytest.raises(EldonError, match="not ELDON's database"):
        Database(tmp_path / "eldon.db")
    assert (tmp_path / "eldon.db").read_bytes() == before
