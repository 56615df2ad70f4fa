"""ELDON in a throwaway home and workspace, driven in this process or as a user would."""

import json
import subprocess
import sys
from dataclasses import dataclass

from eldon.agent.runtime import Runtime
from eldon.app import toolsets
from eldon.core.events import CallFinished
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.core.task import Rights, Task
from eldon.model.connect import connect
from tests.support.script import ScriptedModel

COMMAND = [sys.executable, "-m", "eldon"]


@dataclass
class Outcome:
    run: object
    events: list
    model: object = None

    @property
    def status(self):
        return self.run.state.ended.status

    @property
    def answer(self):
        return self.run.state.ended.answer

    @property
    def results(self):
        """Those of the model's own calls and of checks, without the reads that ELDON made first."""
        return [result for result in self.of(CallFinished) if not result.call_id.startswith("g")]

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


class Harness:
    def __init__(self, home, workspace):
        self.home, self.workspace = home, workspace

    def write(self, name, content):
        """Put a file in the workspace."""
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def configure(self, name, text):
        """Put a file, such as config.toml, in the home."""
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text, "utf-8")

    def runtime(self, model=None, *, extra=(), **flags):
        """With no `model`, it connects as ELDON does: pass `backend=`."""
        settings = Settings.load(**flags)

        async def given():
            return model or await connect(settings, say_nothing)

        return Runtime(settings, toolsets(settings, extra), given)

    async def run(self, steps=None, task="Do the task.", *, approver=None, context=8192, **options):
        """Run `task` with a scripted model or, without `steps`, on `backend=`."""
        model = None if steps is None else ScriptedModel(steps, context)
        async with self.runtime(model, **options) as runtime:
            run = await runtime.start(Task(task) if isinstance(task, str) else task)
            return await self.drive(run, approver, model)

    async def attempt(self, tool, /, *, yes=False, **arguments):
        """One call through the gate, as `eldon call` makes it."""
        async with self.runtime() as runtime:
            return await self.drive(runtime.call(tool, arguments, Rights(approve_all=yes)))

    async def call(self, tool, /, **arguments):
        """The result of a call that must succeed."""
        outcome = await self.attempt(tool, **arguments)
        assert outcome.status == "done", outcome.answer
        return outcome.answer

    async def error(self, tool, /, **arguments):
        """The message of a call that must fail."""
        outcome = await self.attempt(tool, **arguments)
        assert outcome.status == "error", outcome.answer
        return outcome.answer

    @staticmethod
    async def drive(run, approver=None, model=None):
        events = []
        await run.drive(events.append, approver)
        return Outcome(run, events, model)

    def cli(self, *words, input=""):
        done = subprocess.run(
            [*COMMAND, *map(str, words)], input=input, capture_output=True, encoding="utf-8", check=False
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def cli_json(self, *words):
        return json.loads(self.cli(*words).stdout)
