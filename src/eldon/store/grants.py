"""What the user has allowed for good, workspace by workspace."""

from pathlib import Path

from eldon.store.database import Database


class Grants:
    def __init__(self, database: Database, workspace: Path) -> None:
        self._database, self._workspace = database, str(workspace)

    def keys(self) -> set[str]:
        return {key for (key,) in self._database.query("SELECT key FROM grants WHERE workspace = ?", [self._workspace])}

    def add(self, key: str) -> None:
        self._database.query("INSERT OR IGNORE INTO grants VALUES (?, ?)", [self._workspace, key])

    def remove(self, key: str) -> None:
        self._database.query("DELETE FROM grants WHERE workspace = ? AND key = ?", [self._workspace, key])
