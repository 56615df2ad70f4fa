"""What ELDON itself costs: starting, a step, and the fixed prefix. Run: python -m benchmarks.start"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from eldon.core.task import Task
from tests.support import lab
from tests.support.harness import Harness
from tests.support.loopback import Seen, loopback
from tests.support.puppet import Puppet
from tests.support.script import call

ELDON = str(Path(sys.executable).with_name("eldon"))
ROUNDS = 9


def help_time() -> float:
    began = time.perf_counter()
    subprocess.run([ELDON, "--help"], capture_output=True, check=True)
    return time.perf_counter() - began


def to_first_request(upstream: str) -> tuple[float, int]:
    """Seconds from the start of `eldon run` to its first request for a generation, and that prompt's tokens."""
    puppet, asked = Puppet(upstream, ["Hello."]), []

    def respond(seen: Seen) -> object:
        asked.extend([time.perf_counter()] * (seen.path == "/completion"))
        return puppet.respond(seen)

    with loopback(respond) as site:
        began = time.perf_counter()
        subprocess.run([ELDON, "run", "Hi", "--backend", site.url], capture_output=True, check=True)
    return asked[0] - began, len(puppet.exchanges[0].prompt)


async def step_times(eldon: Harness, steps: int) -> list[float]:
    """Each step's time with a model that answers at once, less the time in its tool."""
    stamps = []

    def step(_: object) -> object:
        stamps.append(time.perf_counter())
        return call("result_read", id=f"missing-{len(stamps)}") if len(stamps) <= steps else "Done."

    outcome = await eldon.run([step] * (steps + 1), Task("Go.", max_turns=steps + 1))
    return [stamps[index + 1] - stamps[index] - result.seconds for index, result in enumerate(outcome.results)]


def main() -> None:
    program, model = lab.llama_server(), lab.tiny_gemma()
    with tempfile.TemporaryDirectory() as top, lab.serving(program, model, "--ctx-size", "8192") as url:
        eldon = Harness(Path(top, "home"), Path(top, "work"))
        eldon.workspace.mkdir()
        os.environ |= {"ELDON_HOME": str(eldon.home), "ELDON_WORKSPACE": str(eldon.workspace)}
        print(f"eldon --help: {1000 * statistics.median(help_time() for _ in range(ROUNDS)):.0f} ms")
        seconds, tokens = zip(*(to_first_request(url) for _ in range(ROUNDS)), strict=True)
        print(f"eldon run to its first request: {1000 * statistics.median(seconds):.0f} ms; {tokens[0]} Gemma tokens")
        times = asyncio.run(step_times(eldon, 1000))
        for first in (0, 900):
            print(f"steps {first + 1}-{first + 100}: {1000 * statistics.median(times[first : first + 100]):.1f} ms")


if __name__ == "__main__":
    main()
