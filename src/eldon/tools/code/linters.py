"""Running ruff and ESLint, and reading their reports."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from eldon.core.errors import ToolError
from eldon.core.text import head
from eldon.core.threads import in_thread
from eldon.tools.context import ToolContext
from eldon.tools.exchange import exchange

SECONDS = 120

_COMMAND_CHARACTERS = 30_000
"""Windows takes little more."""
_ESLINT_FAILED = 2
# For a project without settings of its own: rules that find mistakes, and need no knowledge of its globals.
_ESLINT_RULES = (
    *("no-unused-vars", "no-unreachable", "no-const-assign", "no-dupe-keys", "no-dupe-args", "no-duplicate-case"),
    *("no-dupe-else-if", "no-func-assign", "no-import-assign", "no-self-assign", "no-cond-assign", "no-redeclare"),
    *("no-fallthrough", "no-unsafe-negation", "no-constant-binary-expression", "use-isnan", "valid-typeof"),
)


class Finding(NamedTuple):
    file: str
    line: int
    column: int
    rule: str
    message: str


async def ruff(workspace: Path, files: Sequence[Path] = (), code: str = "", only: str = "") -> list[Finding]:
    """Findings in `files`, or else in `code`: by the project's settings, or by the rules in `only`.

    ruff runs nothing of what it reads, so it needs no sandbox.
    """
    options = ["--output-format=json", "--no-force-exclude", *(["--isolated", f"--select={only}"] if only else [])]
    findings = []
    for report in await _ruff_check(workspace, options, files, code):
        if not report:
            # Its own message quotes the settings, which may name a file that the gate wouldn't pass.
            raise ToolError("ruff can't use this project's settings. `ruff check` in the shell says why.")
        for each in json.loads(report):
            place = each["location"]
            findings.append(Finding(each["filename"], place["row"], place["column"], each["code"], each["message"]))
    return findings


async def left_out_by_ruff(workspace: Path, files: Sequence[Path]) -> set[Path]:
    """Those of `files` that the project's settings, or ruff's own, exclude."""
    listings = await _ruff_check(workspace, ["--show-files", "--force-exclude"], files)
    return set(files) - {Path(os.fsdecode(name)) for listing in listings for name in listing.splitlines()}


async def _ruff_check(workspace: Path, options: Sequence[str], files: Sequence[Path], code: str = "") -> list[bytes]:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    command = [find_ruff_bin(), "check", "--no-cache", "--no-fix", "--no-fix-only", *options]
    names, outputs = list(map(str, files)) or ["-"], []
    at_once = max(_COMMAND_CHARACTERS // (max(map(len, names)) + len(' ""')), 1)
    for at in range(0, len(names), at_once):
        given = [*command, *names[at : at + at_once]]
        done = await in_thread(
            subprocess.run, given, input=code.encode(), capture_output=True, cwd=workspace, timeout=SECONDS
        )
        outputs.append(done.stdout)
    return outputs


async def eslint(ctx: ToolContext, target: Path, code: str = "") -> dict[Path, list[Finding]]:
    """Each file that was checked and its findings: in a file or folder, or in `code` as if it were the file `target`.

    ESLint's settings are a program, so it runs in the sandbox.
    """
    folders = [folder for folder in (target, *target.parents) if ctx.gate.roots.unreadable(folder) is None]
    local = (folder / "node_modules" / "eslint" / "bin" / "eslint.js" for folder in folders)
    script, node = next(filter(Path.is_file, local), None), ctx.sandbox.which("node")
    if not (program := [node, str(script)] if node and script else list(filter(None, [ctx.sandbox.which("eslint")]))):
        raise ToolError("ESLint is not installed, so nothing was checked. `npm install --save-dev eslint` installs it.")
    project = next((folder for folder in folders if any(folder.glob("eslint.config.*"))), None)
    defaults = ["--no-config-lookup", "--ext=.jsx", "--parser-options=ecmaFeatures:{jsx:true}"]
    command = [*program, "--format=json", *([] if project else defaults)]
    command += [] if project else [f"--rule={rule}:2" for rule in _ESLINT_RULES]
    command += ["--stdin", f"--stdin-filename={target}"] if code else [str(target)]
    ran = await exchange(ctx, f"eslint {ctx.shown(target)}", command, code, SECONDS, folder=project or folders[-1])
    if ran.exit_code >= _ESLINT_FAILED or not ran.reply:
        raise ToolError(f"ESLint failed, so nothing was checked:\n{head(ran.printed.strip(), 200)}")
    checked = {
        Path(file["filePath"]): [
            Finding(file["filePath"], each["line"], each["column"], each["ruleId"] or "eslint", each["message"])
            for each in file["messages"]
        ]
        for file in json.loads(ran.reply)
        if all("line" in each for each in file["messages"])  # A file that it skipped gets a warning without a place.
    }
    if not checked:
        raise ToolError("ESLint's settings leave this out, so nothing was checked. TypeScript needs typescript-eslint.")
    return checked
