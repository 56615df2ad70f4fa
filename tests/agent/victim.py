"""A process for the tests to kill. It starts a run, or resumes the last one, with a model that appends numbers.

python -m tests.agent.victim NAME STEPS
"""

import asyncio
import re
import sys
from pathlib import Path

from eldon.agent.runtime import Runtime
from eldon.app import CORE
from eldon.core.settings import Settings
from eldon.core.task import Task
from eldon.core.tool import Toolset
from tests.support.script import ScriptedModel, call, text_of


async def main(name, steps):
    def next_step(request):
        number = len(re.findall("response:(?:fs_write|shell)", text_of(request.prompt)))
        if number == steps:
            return "Finished."
        if number % 4 == 3:
            return call("shell", cmd=f"echo {number} >> {name}.txt")
        return call("fs_write", path=f"{name}.txt", content=f"{number}\n", mode="append")

    async def model():
        return ScriptedModel([next_step] * (steps + 1), context=100_000)

    async with Runtime(Settings.load(), [Toolset("core", "", CORE)], model) as runtime:
        earlier = [row for row in runtime.journal.runs(workspace=str(Path.cwd())) if row.title == name]
        if earlier and earlier[0].status == "done":
            return
        run = await (runtime.resume(earlier[0].id) if earlier else runtime.start(Task(name, max_turns=999)))
        await run.drive(lambda event: print(type(event).__name__, flush=True))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
