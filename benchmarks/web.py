"""What reading the web costs beyond the network: `python -m benchmarks.web`. Every page comes from loopback."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from eldon.agent.runtime import Runtime
from eldon.app import open_runtime
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.core.task import Rights
from eldon.core.text import estimate_tokens
from tests.support.loopback import Seen, loopback

LATENCY = 0.5


def page(paragraphs: int) -> str:
    menu = "".join(f'<li class="menu-item"><a href="/section/{n}">Section {n}</a></li>' for n in range(150))
    story = "".join(
        f'<p>On night {n} the <a href="/keeper">keeper</a> trimmed the <b>lamp</b> and logged ship {n * 7}.</p>'
        for n in range(paragraphs)
    )
    return f"<title>Log</title><nav><ul>{menu}</ul></nav><main><h1>Log</h1>{story}</main><footer>{menu}</footer>"


async def measure(runtime: Runtime, label: str, repeats: int, tool: str, **arguments: Any) -> None:
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        ended = await runtime.call(tool, arguments, Rights(approve_all=True)).drive()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
        assert ended.status == "done", ended.answer
    times = f"{statistics.median(walls) * 1000:,.0f} ms, {statistics.median(cpus) * 1000:,.0f} ms of CPU"
    print(f"{label}: {times}, {estimate_tokens(ended.answer):,} tokens")


async def main() -> None:
    pages = {f"/{count}": page(count) for count in (200, 5_000, 50_000)}

    def respond(seen: Seen) -> Any:
        if seen.path == "/search":
            return {"results": [{"url": f"{site.url}/200?slow={n}", "title": "Log"} for n in range(4)]}
        time.sleep(LATENCY if seen.query else 0)
        return pages[seen.path]

    with loopback(respond) as site, tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(f'[web]\nsearxng_url = "{site.url}"', "utf-8")
        async with open_runtime(Settings.load(Path(home)), say_nothing) as runtime:
            await measure(runtime, "First fetch, with its imports", 1, "web_fetch", url=f"{site.url}/200")
            for path, source in pages.items():
                await measure(runtime, f"A page of {len(source) // 1000:,} kB", 3, "web_fetch", url=site.url + path)
            label = f"Deep search of 4 pages that take {LATENCY} s each"
            await measure(runtime, label, 3, "web_search", query="night 150", type="deep")


if __name__ == "__main__":
    asyncio.run(main())
