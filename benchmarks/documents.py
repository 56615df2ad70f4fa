"""How long a 300-page PDF takes to parse and to search: `python -m benchmarks.documents`."""

import asyncio
import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from eldon.agent.runtime import Runtime
from eldon.app import open_runtime
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.core.task import Rights
from eldon.core.text import estimate_tokens
from tests.tools.documents.samples import filler, manual

FACT = "The impeller is under warranty for 37 months."
FILES_IN_FOLDER = 200


async def search(runtime: Runtime, path: str, query: str) -> tuple[float, str]:
    began = time.perf_counter()
    ended = await runtime.call("doc_search", {"path": path, "query": query}, Rights()).drive()
    assert ended.status == "done", ended.answer
    return time.perf_counter() - began, ended.answer


async def main(folder: Path) -> None:
    workspace = folder / "work"
    (workspace / "notes").mkdir(parents=True)
    (workspace / "manual.pdf").write_bytes(manual(FACT))
    for number in range(FILES_IN_FOLDER):
        (workspace / "notes" / f"{number}.md").write_text("\n".join(filler(number, 100)))

    async with open_runtime(Settings.load(folder / "home", workspace=workspace), say_nothing) as runtime:
        seconds, found = await search(runtime, "manual.pdf", "How long is the impeller's warranty?")
        assert found.startswith("[p. 217") and FACT in found
        print(f"300 pages, first search (starts the worker, parses, indexes): {seconds:.2f} s")

        # The worst case: each word of these questions is in most passages.
        later = [await search(runtime, "manual.pdf", question) for question in filler(-1, 20)]
        times = [seconds * 1000 for seconds, _ in later]
        print(f"later searches: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
        print(f"longest result: {max(estimate_tokens(text) for _, text in later)} tokens")

        for turn in ("first", "second"):
            seconds, _ = await search(runtime, "notes", "replace the oil filter")
            print(f"folder of {FILES_IN_FOLDER} files, {turn} search: {seconds:.2f} s")
    print(f"({os.cpu_count()} cores)")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
