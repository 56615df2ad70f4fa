"""How long `table_query` takes on a million rows: `python -m benchmarks.tables`.

Each figure is one call in a new runtime, so it includes starting the worker. Each sum is checked.
"""

import asyncio
import os
import random
import re
import time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from eldon.app import open_runtime
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.core.task import Rights

ROWS = 1_000_000
SQL = "SELECT sum(amount), count(DISTINCT region) FROM t"


def write_files(folder: Path) -> Decimal:
    """The same table in several forms. Returns the sum of its amounts."""
    pick = random.Random(0).randrange
    rows = [(f"2024-{pick(1, 13):02}-{pick(1, 29):02}", pick(8), pick(9999), pick(10**6)) for _ in range(ROWS)]
    total = Decimal(sum(cents for *_, cents in rows)) / 100
    lines = (f"{n},{day},R{area},Shop {shop},{cents / 100:.2f}\n" for n, (day, area, shop, cents) in enumerate(rows))
    plain = "id,day,region,customer,amount\n" + "".join(lines)
    (folder / "plain.csv").write_text(plain)
    (folder / "quoted.csv").write_text(re.sub(r"Shop \d+", r'"\g<0>, Inc."', plain))
    german = f"Umsätze\n\n{plain}Summe,,,,{total}\n".replace(",", ";").replace(".", ",")
    (folder / "title-semicolons-total.csv").write_text(german, "utf-8-sig", newline="\r\n")
    with duckdb.connect() as database:
        table = database.sql(f"SELECT * REPLACE (amount::DECIMAL(9, 2) AS amount) FROM '{folder / 'plain.csv'}'")
        table.to_parquet(str(folder / "typed.parquet"))
        database.execute(f"COPY (FROM '{folder / 'plain.csv'}') TO '{folder / 'records.jsonl'}'")
    return total


async def measure(settings: Settings, name: str, sql: str, expected: str) -> None:
    before, began = os.times(), time.perf_counter()
    async with open_runtime(settings, say_nothing) as runtime:
        ended = await runtime.call("table_query", {"path": name, "sql": sql}, Rights()).drive()
        seconds = time.perf_counter() - began
    assert expected in ended.answer, ended.answer
    busy = sum(os.times()[:4]) - sum(before[:4])
    print(f"{name:28} {'sum' if sql else 'columns':8} {seconds:5.2f} s ({busy:.2f} s of CPU)")


async def main(folder: Path) -> None:
    (workspace := folder / "work").mkdir()
    total = write_files(workspace)
    settings = Settings.load(folder / "home", workspace=workspace)
    for file in sorted(workspace.iterdir()):
        await measure(settings, file.name, SQL, f"\n{total} | 8")
    await measure(settings, "plain.csv", "", f"{ROWS:,} rows")
    print(f"({os.cpu_count()} cores)")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
