"""A SOCKS5 proxy on loopback. Chromium sends it names, so it alone decides what is connected to."""

import asyncio
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress

from eldon.core.errors import ToolError

Connect = Callable[[str, int], Awaitable[tuple[StreamReader, StreamWriter]]]
"""Opens a connection to a host and port, or raises ToolError."""

_NO_PASSWORD = b"\5\0"
_CONNECT_BY_NAME = b"\5\1\0\3"
_GRANTED, _DENIED = b"\5\0\0\1" + bytes(6), b"\5\2\0\1" + bytes(6)
_CHUNK = 1 << 16


async def start_proxy(connect: Connect) -> str:
    """Its URL. It serves for as long as the event loop runs."""

    async def serve(reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, UnicodeError):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(_NO_PASSWORD)
            if await reader.readexactly(4) != _CONNECT_BY_NAME:
                return
            host = (await reader.readexactly((await reader.readexactly(1))[0])).decode("ascii")
            try:
                far_reader, far_writer = await connect(host, int.from_bytes(await reader.readexactly(2)))
            except ToolError:
                writer.write(_DENIED)
                return
            writer.write(_GRANTED)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    return f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(_CHUNK):
            writer.write(data)
            await writer.drain()
