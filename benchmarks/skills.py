"""What 200 skills and 200 Agent Skills add to a run, and what one call of a skill costs.

Run from the project's root: python -m benchmarks.skills
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from eldon.agent.runtime import Runtime
from eldon.app import toolsets
from eldon.core.settings import Settings
from eldon.core.task import Task
from tests.support.script import ScriptedModel, call

STEPS = 15
SKILL = '''"""Count the words of a text that have at least some length."""

def run(args):
    words = [word for word in args["text"].split() if len(word) >= int(args.get("least", 1))]
    return {"words": len(words)}
'''
GUIDE = "---\ndescription: Write release notes from a list of changes.\n---\n" + "Keep it short.\n" * 200


def fill_skills(home: Path, skills: int) -> None:
    (home / "tools/learned").mkdir(parents=True, exist_ok=True)
    for number in range(skills):
        (home / f"tools/learned/count_{number}.py").write_text(SKILL)
        (guide := home / f"skills/guide-{number}").mkdir(parents=True)
        (guide / "SKILL.md").write_text(GUIDE)
        (guide / "hello.py").write_text("print('Hello')")


async def measure(top: Path, skills: int) -> None:
    fill_skills(top / "home", skills)
    (top / "work").mkdir()
    settings = Settings.load(top / "home", workspace=top / "work")
    model = ScriptedModel([*(call("fs_list", path=f"*.{step}") for step in range(STEPS)), "Done."])

    async with Runtime(settings, toolsets(settings), lambda: asyncio.sleep(0, model)) as runtime:
        began = time.process_time()
        run = await runtime.start(Task("Look around."))
        started = time.process_time()
        assert (await run.drive()).status == "done"
        each = (time.process_time() - started) / (STEPS + 1)
        print(f"{skills:3} of each: {(started - began) * 1000:.0f} ms of CPU to start, {each * 1000:.1f} ms a step")
        if skills == 1:
            seconds = []
            for _ in range(9):
                began = time.perf_counter()
                assert (await runtime.call("count_0", {"text": "a b"}).drive()).status == "done"
                seconds.append(time.perf_counter() - began)
            print(f"One sandboxed call: {statistics.median(seconds) * 1000:.0f} ms")


if __name__ == "__main__":
    # The first round also pays for the imports.
    for size in (1, 0, 200):
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(Path(folder), size))
