"""What `eldon serve` adds to the first token, and how it stands 64 clients and 2,000 requests.

The backend is a stand-in for llama-server that answers at once, so the figures are ELDON's own.
Run it from the project's root: python -m benchmarks.serve
"""

import asyncio
import json
import re
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx2
import psutil

from benchmarks.stand_in import eldon_serve, stand_in
from eldon.core.messages import Call
from tests.support.loopback import Seen
from tests.support.script import call

CLIENTS, REQUESTS, SAMPLES, EARLIER_TURNS = 64, 2000, 40, 40
PATH = "/v1/chat/completions"
PAGE = "".join(f"def step_{line}(value):\n    return value + {line}\n" for line in range(30))


def read_and_tell(body: bytes) -> Call | str:
    """Read the file which the newest message names, and answer with the code in it."""
    if code := re.search(rb"code-\d+", body):
        return code[0].decode()
    name = re.search(rb"file-\d+", body.rpartition(b"Task:")[2])
    return call("fs_read", path=name[0].decode()) if name else "Hello"


def first_token_ms(http: httpx2.Client, url: str, body: bytes) -> float:
    began, first = time.perf_counter(), None
    with http.stream("POST", url, content=body) as reply:
        for chunk in reply.iter_bytes():
            if first is None and b"Hello" in chunk:
                first = time.perf_counter()
    assert first is not None
    return (first - began) * 1000


def added_ms(url: str, backend: str, seen: list[Seen], turns: int, text: str, **fields: Any) -> str:
    """Each sample is the next message of one conversation, or with no `turns` the first of a new one."""
    added, messages = [], list[dict[str, str]]()
    with httpx2.Client(trust_env=False) as http:
        for number in range(turns + SAMPLES):
            messages = [*(messages if turns else ()), {"role": "user", "content": f"{number}. {text}"}]
            body = json.dumps({"messages": messages, "stream": True, **fields}).encode()
            through = first_token_ms(http, url + PATH, body)
            added.append(through - first_token_ms(http, f"{backend}/completion", seen[-1].body))
            messages.append({"role": "assistant", "content": "Hello"})
            seen.clear()
    ranked = sorted(added[turns:])
    return f"median {statistics.median(ranked):.1f} ms, 90th percentile {ranked[SAMPLES * 9 // 10]:.1f} ms"


async def load(url: str, server: psutil.Process, seen: list[Seen]) -> None:
    numbers, right, memory = iter(range(REQUESTS)), list[bool](), list[str]()

    async def client(http: httpx2.AsyncClient) -> None:
        for number in numbers:
            reply = await http.post(PATH, json={"messages": [{"role": "user", "content": f"Read file-{number}"}]})
            right.append(reply.json()["choices"][0]["message"]["content"] == f"code-{number}")
            if len(right) % (REQUESTS // 5) == 0:
                memory.append(f"{server.memory_info().rss / 2**20:.1f}")
                seen.clear()

    began, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
    async with httpx2.AsyncClient(base_url=url, timeout=120, trust_env=False) as http, asyncio.timeout(150):
        await asyncio.gather(*(client(http) for _ in range(CLIENTS)))
    cpu_ms = (sum(server.cpu_times()[:2]) - cpu) / REQUESTS * 1000
    print(f"{CLIENTS} clients, a tool call in each request: {sum(right):,} of {REQUESTS:,} answers right")
    print(f"  {REQUESTS / (time.perf_counter() - began):.0f} requests a second, {cpu_ms:.1f} ms of CPU each")
    print(f"  memory after each {REQUESTS // 5} requests: {', '.join(memory)} MB")


def main() -> None:
    parameters = {"type": "object", "properties": {name: {"type": "string"} for name in ("path", "old", "new")}}
    tools = [
        {"function": {"name": f"tool_{n}", "description": PAGE[:400], "parameters": parameters}} for n in range(12)
    ]
    with tempfile.TemporaryDirectory() as root, stand_in(read_and_tell) as site:
        (folder := Path(root, "work")).mkdir()
        for number in range(REQUESTS):
            (folder / f"file-{number}").write_text(f"code-{number}")
        (chat_folder := Path(root, "chat")).mkdir()
        with eldon_serve(site.url, chat_folder) as (url, _):
            print("Added to the first token:")
            print("  a new conversation:", added_ms(url, site.url, site.seen, 0, "Hi"))
            print(f"  after {EARLIER_TURNS} turns:", added_ms(url, site.url, site.seen, EARLIER_TURNS, "Hi"))
            agent = added_ms(url, site.url, site.seen, EARLIER_TURNS, PAGE, tools=tools)
            print(f"  a client with {len(tools)} tools, after {EARLIER_TURNS} pages of code:", agent)
        with eldon_serve(site.url, folder) as (url, server):
            asyncio.run(load(url, server, site.seen))


if __name__ == "__main__":
    main()
