"""A file in a sealed database, where it can stay for the next query."""

from pathlib import Path
from typing import NamedTuple

import duckdb

from eldon.tools.documents.tables.body import Body
from eldon.tools.documents.tables.options import Options
from eldon.tools.documents.tables.sources import read_grid
from eldon.tools.documents.tables.totals import drop_totals
from eldon.tools.documents.tables.typed import Typed
from eldon.tools.documents.worker import MAX_MEMORY

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "memory_limit": f"{MAX_MEMORY * 3 // 4}B",
}


class Source(NamedTuple):
    """All that a table's rows depend on."""

    file: Path
    sheet: str
    options: Options
    data: bytes

    @property
    def is_parquet(self) -> bool:
        return self.data.startswith(b"PAR1") or self.file.suffix.lower() == ".parquet"


class Loaded:
    """Its database can open `staging` and nothing else, and no query can change that."""

    def __init__(self, source: Source, staging: Path) -> None:
        self.source, self._staging = source, staging
        self.database = duckdb.connect(config=_CONFIG)
        self.database.execute("SET allowed_paths = ?", [[str(staging)]])
        self.database.execute("SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true")
        self.is_reusable = False
        self._typed: Typed | None = None

    def view_parquet(self) -> None:
        # A copy, since DuckDB would take a * in the file's own name for a pattern.
        self._staging.write_bytes(self.source.data)
        self.database.read_parquet(str(self._staging)).create_view("t")

    def typed(self, *, glance: bool) -> Typed:
        if self._typed is None:
            file, sheet, options, data = self.source
            grid = read_grid(file, data, sheet, options, glance=glance)
            body = Body(self.database, grid, self._staging, options)
            drop_totals(body)
            self._typed, self.is_reusable = Typed(body), not grid.has_rivals
        return self._typed
