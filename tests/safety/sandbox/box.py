"""Driving the sandbox through the tools."""

import subprocess
import sys

import pytest


class Box:
    """The real `shell` and `code_run` under one tier, with every question answered yes."""

    def __init__(self, eldon, tier, monkeypatch):
        self.eldon, self.tier, self._monkeypatch = eldon, tier, monkeypatch
        self.workspace, self.user = eldon.workspace, eldon.workspace.parent
        self.use(tier)

    def use(self, tier):
        self._monkeypatch.setenv("ELDON_SANDBOX", tier)

    def work_in(self, folder):
        self.workspace = folder
        self._monkeypatch.chdir(folder)

    async def python(self, code, **arguments):
        return (await self.eldon.attempt("code_run", code=code, yes=True, **arguments)).answer

    async def shell(self, cmd):
        return (await self.eldon.attempt("shell", cmd=cmd, yes=True)).answer

    async def succeeding(self, attempts, before=""):
        """Which of `attempts`, lines of Python, raise no OSError."""
        lines = ["import os, shutil, socket, subprocess", "from pathlib import Path", before, "done = []"]
        for number, attempt in enumerate(attempts):
            lines.append(f"try:\n    {attempt}\n    done.append({number})\nexcept OSError:\n    pass")
        answer = await self.python("\n".join([*lines, "print('done', *done)"]))
        assert answer.startswith("done"), answer
        return [attempts[int(number)] for number in answer.splitlines()[0].split()[1:]]

    async def denies(self, *attempts, before=""):
        """Each attempt fails in the sandbox and, as a control, succeeds with the sandbox off."""
        assert await self.succeeding(attempts, before) == []
        self.use("off")
        assert await self.succeeding(attempts, before) == list(attempts)
        self.use(self.tier)

    def git(self, *words, folder="."):
        """Git as the user runs it, outside the sandbox."""
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        done = subprocess.run(["git", *identity, *words], cwd=self.workspace / folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def repository(self, folder="."):
        self.put(f"{folder}/readme.txt", "hello\n")
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "First"]):
            self.git(*words, folder=folder)

    def put(self, path, text="", mode=0o644):
        (path := self.workspace / path).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path


def only(*tiers):
    """Marks a test of some tiers."""
    return pytest.mark.parametrize("box", tiers if sys.platform == "linux" else [], indirect=True)


some_tier = pytest.mark.parametrize(
    "box", {"linux": ["landlock"], "darwin": ["seatbelt"]}.get(sys.platform, []), indirect=True
)
"""Marks a test of what all tiers share."""
