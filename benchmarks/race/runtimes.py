"""ELDON and pi, each started as its user would start it, with its own tools."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.race.relay import Relay
from benchmarks.race.workloads import Edit, Goal, Message, Read, Search, Shell, Sitting, Step, Write
from eldon.app import open_runtime
from eldon.core.messages import Call
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.model.local import process
from eldon.model.local.server import ensure_server
from eldon.schedule.entries import Entry
from eldon.schedule.firing import Firing
from tests.support import lab
from tests.support.loopback import loopback
from tests.support.script import call

PI = "@mariozechner/pi-coding-agent@0.73.1"


@dataclass
class Runtime:
    program: Path
    model: Path
    context: int
    home: Path
    workspace: Path


class Eldon(Runtime):
    name = "ELDON"

    @contextmanager
    def server(self) -> Iterator[Relay]:
        """ELDON launches it. The record that leads to it is then changed to lead through the relay."""
        values = {"HOME": self.home, "CACHE": lab.CACHE, "WORKSPACE": self.workspace, "CONTEXT": self.context}
        values |= {"MODEL": self.model, "LLAMA_EXE": self.program, "DIALECT": "gemma4", "MAX_TURNS": 50}
        os.environ |= {f"ELDON_{name}": str(value) for name, value in values.items()}
        settings = Settings.load()
        launched = asyncio.run(ensure_server(settings, say_nothing))
        relay = Relay(launched.url, launched.key, self.workspace, self.as_call)
        try:
            with loopback(relay.respond) as site:
                record = msgspec.json.encode(msgspec.structs.replace(launched, url=site.url))
                (process.folder(settings.home) / "state.json").write_bytes(record)
                yield relay
        finally:
            process.stop(settings.home)

    @staticmethod
    def as_call(step: Step) -> Call:
        if isinstance(step, Shell):
            return call("shell", cmd=step.command)
        tool = {Read: "fs_read", Write: "fs_write", Edit: "fs_edit", Search: "grep"}[type(step)]
        return call(tool, **step._asdict())

    def work(self, sitting: Sitting | Goal, relay: Relay) -> None:
        if isinstance(sitting, Goal):
            plan = {"jobs": [{"title": job.title, "produces": job.file} for job in sitting.jobs]}
            relay.script += [json.dumps(plan), *(step for job in sitting.jobs for step in (*job.steps, job.answer))]
            self._command("goal", sitting.text)
            return
        relay.script += [step for message in sitting.messages for step in message.steps]
        text = "\n".join(message.text for message in sitting.messages)
        if sitting.kind == "scheduled":
            asyncio.run(self._fire(text))
        elif sitting.kind == "run":
            self._command("run", text)
        else:
            self._command("chat", *["--continue"] * (sitting.kind == "continued"), typed=text)

    def _command(self, *words: str, typed: str = "") -> None:
        done = subprocess.run([sys.executable, "-m", "eldon", *words], input=typed, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    async def _fire(self, prompt: str) -> None:
        """What the scheduler does when a task is due, without the wait for its minute."""
        async with open_runtime(Settings.load(), say_nothing) as runtime:
            ended = await Firing(runtime, Entry("task", prompt, "@daily")).drive()
        assert ended.status == "done", ended.answer


class Pi(Runtime):
    name = "pi"

    @contextmanager
    def server(self) -> Iterator[Relay]:
        """pi launches none. It gets llama-server's defaults, and the flag that keeps Gemma's whole cache."""
        flags = ("--ctx-size", str(self.context), "--swa-full", "--threads", "-1")
        with lab.serving(self.program, self.model, *flags) as url:
            relay = Relay(url, None, self.workspace, self.as_call)
            with loopback(relay.respond) as site:
                self._configure(site.url)
                yield relay

    @staticmethod
    def as_call(step: Step) -> Call:
        match step:
            case Edit(path, old, new):
                return call("edit", path=path, edits=[{"oldText": old, "newText": new}])
            case Search(pattern):
                return call("bash", command=f"grep -rn '{pattern}' .")
        return call({Read: "read", Write: "write", Shell: "bash"}[type(step)], **step._asdict())

    def work(self, sitting: Sitting | Goal, relay: Relay) -> None:
        if isinstance(sitting, Goal):
            steps = [step for job in sitting.jobs for step in job.steps]
            sitting = Sitting("run", [Message(sitting.text, [*steps, sitting.answer])])
        session = {"chat": [], "continued": ["--continue"]}.get(sitting.kind, ["--no-session"])
        command = [self.installed(), "--offline", "--mode", "rpc", "--provider", "local", "--model", "gemma", *session]
        environment = os.environ | {"PI_CODING_AGENT_DIR": str(self.home), "PI_TELEMETRY": "0"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.workspace, env=environment, text=True, **pipes) as pi:
            for message in sitting.messages:
                relay.script += message.steps
                print(json.dumps({"type": "prompt", "message": message.text}), file=pi.stdin, flush=True)
                # After an overflow it ends, compacts its history, and goes on by itself.
                next(line for line in pi.stdout if json.loads(line)["type"] == "agent_end" and not relay.script)
            pi.terminate()
            pi.stdout.read()  # It has last words.

    @staticmethod
    def installed() -> Path:
        folder = lab.CACHE / PI.rpartition("/")[2]
        if not (program := folder / "node_modules" / ".bin" / "pi").exists():
            subprocess.run(["npm", "install", "--silent", "--prefix", folder, PI], check=True)
        return program

    def _configure(self, url: str) -> None:
        model = {"id": "gemma", "contextWindow": self.context, "maxTokens": self.context // 8}
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "none", "models": [model]}
        # Its defaults are for contexts of 100,000 tokens and more. These are the shares that ELDON keeps.
        compaction = {"reserveTokens": self.context // 5, "keepRecentTokens": self.context // 4}
        self.home.mkdir(exist_ok=True)
        (self.home / "models.json").write_text(json.dumps({"providers": {"local": provider}}))
        (self.home / "settings.json").write_text(json.dumps({"compaction": compaction}))
