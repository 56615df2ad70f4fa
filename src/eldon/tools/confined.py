"""Running code for a tool: through the gate, in the sandbox, and so that it can be undone."""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.threads import in_thread
from eldon.safety.sandbox import Session
from eldon.tools.context import ToolContext

MAX_SECONDS = 600
DEADLINE = MAX_SECONDS + 300
"""For a tool that runs code: the code's own limit, and time to snapshot the workspace."""
_UNDERLINE = re.compile(r"^ +[~^]+\r?\n", re.MULTILINE)


@asynccontextmanager
async def confined(
    ctx: ToolContext, code: str, seconds: float, readable: Sequence[Path] = ()
) -> AsyncIterator[Session]:
    """A sandbox session that lasts at most `seconds`. `code` is what the user sees if they are asked."""
    ctx.gate.code(code, [*await in_thread(ctx.sandbox.gaps), *await ctx.undo.gaps()])
    async with ctx.undo.watching():
        with ctx.sandbox.session(readable) as session:
            try:
                async with asyncio.timeout(seconds):
                    yield session
            except TimeoutError:
                raise ToolError(f"{session.output.rstrip()}\n[Stopped after {seconds:g} seconds.]".lstrip()) from None


def outcome(ctx: ToolContext, output: str, exit_code: int) -> str:
    """A program's result for the model. A failure is an error."""
    if exit_code != 0 and "Traceback (most" in output:  # Half of one is the workspace's path, and underlining.
        output = _UNDERLINE.sub("", output.replace(f'File "{ctx.workspace}{os.sep}', 'File "'))
    if exit_code != 0:
        raise ToolError(f"{output.rstrip()}\n[Exit code {exit_code}]".lstrip())
    return output.rstrip() or "[Finished, with no output]"


def python_for(ctx: ToolContext) -> str:
    """The workspace's own Python if it has a virtualenv, or else ELDON's."""
    found = ctx.sandbox.which("python")
    return found if found and Path(found).is_relative_to(ctx.workspace) else sys.executable
