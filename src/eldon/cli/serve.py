"""`eldon serve`."""

import asyncio
import sys
import threading
import webbrowser
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress

from msgspec.structs import replace

from eldon.app import open_runtime
from eldon.cli.invoke import Action
from eldon.cli.terminal import Terminal
from eldon.core import machine
from eldon.core.errors import EXPECTED, explain
from eldon.core.settings import Settings
from eldon.server.settings import ServeSettings


def serve(parser: ArgumentParser) -> Action:
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1); any other needs a key")
    parser.add_argument("--port", type=_port, metavar="N", help="(default: 8080)")
    parser.add_argument("--api-key", metavar="KEY", help="the key that clients must send; or set ELDON_SERVE_API_KEY")
    parser.add_argument("--no-open", action="store_true", help="don't open the page in a browser")
    return _serve


async def _serve(arguments: Namespace, settings: Settings) -> int:
    from eldon.schedule.daemon import run_scheduler
    from eldon.server.serving import serving

    flags = {name: value for name in ("host", "port", "api_key") if (value := getattr(arguments, name)) is not None}
    options = replace(settings.section("serve", ServeSettings), **flags)
    terminal, newest = Terminal(), ""

    def say(text: str, /, *, passing: bool = False) -> None:
        nonlocal newest
        terminal.say(newest := text, passing=passing)

    with suppress(asyncio.CancelledError):  # Being stopped is how a server ends well.
        async with open_runtime(settings, say) as runtime, serving(runtime, options, lambda: newest) as (url, api):
            terminal.line(f"Serving {url}/v1 for the workspace {settings.workspace}")
            terminal.line(
                f"The page is at {(page := url.replace('0.0.0.0', 'localhost').replace('[::]', 'localhost'))}"
            )
            if sys.stderr.isatty() and machine.has_a_desktop() and not arguments.no_open:
                threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
            try:
                await api.backend.connect()
            except EXPECTED as error:
                terminal.line(newest := f"{explain(error)} ELDON tries again with each request.", "yellow")
            terminal.clear()
            await run_scheduler(runtime, terminal.say)
    return 0


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise ArgumentTypeError(f"{text} is not a port")
    return int(text)
