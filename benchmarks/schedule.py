"""What a large schedule costs: reading the file, listing it, and each look at the clock."""

import asyncio
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from eldon.app import open_runtime
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.schedule.daemon import Scheduler
from eldon.schedule.overview import overview
from eldon.schedule.timetable import Timetable

ZONES = ("Europe/Berlin", "America/New_York", "Asia/Tokyo")
NOW = 1_800_000_000.0


def milliseconds(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    return f"{(time.process_time() - began) * 1000:.0f} ms"


async def measure(size: int, home: Path) -> None:
    tasks = [
        {"name": f"task {n}", "prompt": "Go.", "cron": f"{n % 60} {n % 24} {n % 28 + 1} * *", "tz": ZONES[n % 3]}
        for n in range(size)
    ]
    (home / "scheduled_tasks.json").write_text(json.dumps(tasks, indent=2))
    async with open_runtime(Settings.load(home), say_nothing) as runtime:
        scheduler, located = Scheduler(runtime, say_nothing, lambda: NOW), runtime.settings.home
        first, idle = milliseconds(scheduler.tick), milliseconds(scheduler.tick)
        listing = milliseconds(lambda: overview(Timetable(runtime.database, located), located, NOW, 1))
    print(f"{size:,} tasks, CPU time: first tick {first}, idle tick {idle}, list {listing}")


if __name__ == "__main__":
    for size in (500, 5000):
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(size, Path(folder)))
