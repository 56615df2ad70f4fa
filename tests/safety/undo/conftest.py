import os
import stat
from contextlib import closing
from pathlib import Path

import pytest

from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.safety.undo import Undo
from eldon.safety.undo.contents import Contents
from eldon.safety.undo.diff import unified_diff
from eldon.safety.undo.restore import restore
from eldon.store.database import Database


class Bench:
    """Undo without the loop around it. The test itself plays the code that is watched."""

    def __init__(self, home, workspace):
        self.home, self.workspace = home, workspace
        home.prepare()
        self.database = Database(home.database)

    def close(self):
        self.database.close()

    def recorder(self, run="run"):
        return Undo(self.database, self.home, Roots(self.workspace, self.home), run)

    def step(self, run="run"):
        return self.recorder(run).watching()

    def undo(self, *runs, **options):
        return restore(self.database, self.home, self.workspace, runs or ["run"], **options)

    def diff(self, *runs):
        return unified_diff(self.database, self.home, self.workspace, runs or ["run"])

    def left(self, *runs, **options):
        left = self.undo(*runs, **options).left
        return {path.relative_to(self.workspace).as_posix(): why for path, why in left.items()}

    def copies(self):
        return {copy.read_bytes() for copy in Contents(self.home).folder.iterdir()}

    def tree(self):
        """All that undo promises to restore."""
        found = {}
        for folder, folders, files in os.walk(self.workspace):
            for path in (Path(folder, name) for name in folders + files):
                mode = path.lstat().st_mode
                content = os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
                found[path.relative_to(self.workspace).as_posix()] = (mode, content)
        return found


@pytest.fixture
def bench_in(eldon):
    return lambda workspace, home=None: closing(Bench(Home.locate(home), workspace))


@pytest.fixture
def bench(eldon, bench_in):
    with bench_in(eldon.workspace) as made:
        yield made
