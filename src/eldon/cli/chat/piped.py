"""Messages that come from a pipe or a file."""

import sys
from collections.abc import AsyncIterator

from eldon.cli.terminal import read_line
from eldon.core.files import decode
from eldon.core.threads import in_thread


async def piped_lines() -> AsyncIterator[str]:
    """A message for each line, as soon as it has come. A line that ends in a backslash goes on in the next."""
    begun = ""
    while data := await read_line():
        if b"\0" in data:  # UTF-16, which can't be cut at a newline byte.
            data += await in_thread(sys.stdin.buffer.read)
        for line in decode(data).text.splitlines():
            if line.endswith("\\"):
                begun += line[:-1] + "\n"
            else:
                yield begun + line
                begun = ""
    if begun:
        yield begun
