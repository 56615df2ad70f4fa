"""Asking a sandboxed program one question."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from eldon.core.errors import ToolError
from eldon.safety.sandbox import Stage
from eldon.tools.confined import confined
from eldon.tools.context import ToolContext

MAX_REPLY_BYTES = 32 << 20


class Exchanged(NamedTuple):
    exit_code: int
    reply: str
    """Its standard output."""
    printed: str
    """Its standard error."""


async def exchange(
    ctx: ToolContext,
    shown: str,
    argv: Sequence[str],
    message: str,
    seconds: float,
    *,
    folder: Path | None = None,
    network: bool = False,
) -> Exchanged:
    """Run `argv` with `message` as its input. `shown` is what the user sees if they are asked."""
    # Files that have no name: the program could swap one that has for a link to a secret.
    with tempfile.TemporaryFile() as question, tempfile.TemporaryFile() as reply:
        question.write(message.encode())
        question.seek(0)
        async with confined(ctx, shown, seconds) as session:
            stage = Stage(argv, network=network, stdin=question, stdout=reply)
            exit_code = await session.run([stage], folder or ctx.workspace)
        reply.seek(0)
        if len(data := reply.read(MAX_REPLY_BYTES + 1)) > MAX_REPLY_BYTES:
            raise ToolError(f"The result is over {MAX_REPLY_BYTES >> 20} MB. Ask for less at once.")
    return Exchanged(exit_code, data.decode(errors="replace"), session.output)
