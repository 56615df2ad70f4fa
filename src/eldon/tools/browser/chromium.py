"""Running Chromium with no way out but the proxy."""

import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path

from playwright.async_api import BrowserContext, Error, async_playwright

from eldon.core.errors import ToolError
from eldon.core.files import write_atomically
from eldon.core.home import Home
from eldon.core.text import one_line
from eldon.tools.browser.traffic import NOWHERE
from eldon.tools.browser.wire import Open

_FLAGS = (
    # UDP would go around the proxy.
    *("--disable-quic", "--webrtc-ip-handling-policy=disable_non_proxied_udp"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"),
    # These services call Google in spite of the flags above. Autofill's would describe each form to it.
    *(f"--{service}=https://{NOWHERE}/" for service in ("gaia-url", "autofill-server-url", "gcm-checkin-url")),
    f"--component-updater=url-source=https://{NOWHERE}/",
)


@asynccontextmanager
async def launched(home: Home, program: str, proxy: str, order: Open) -> AsyncIterator[BrowserContext]:
    """Without a profile, nothing that it stores is kept."""
    folder = home.root / "browser" / "profiles" / f"{order.profile}.profile"
    async with async_playwright() as playwright:
        program = program or playwright.chromium.executable_path
        try:
            context = await playwright.chromium.launch_persistent_context(
                folder if order.profile else "",
                executable_path=program,
                headless=order.headless,
                args=_FLAGS,
                proxy={"server": proxy, "bypass": "<-loopback>"},
                chromium_sandbox=sys.platform == "win32" or os.geteuid() != 0,  # It can't start as root with it.
                accept_downloads=False,
            )
        except Error as error:
            raise ToolError(f"{program} didn't start. {_cause(error.message)}") from None
        async with context, _keeping_logins(context, folder) if order.profile else nullcontext():
            yield context


@asynccontextmanager
async def _keeping_logins(context: BrowserContext, profile: Path) -> AsyncIterator[None]:
    """Chromium forgets the cookies that have no expiry, which is what many logins are."""
    file = profile / "session-cookies.json"
    if file.exists():
        await context.add_cookies(json.loads(file.read_bytes()))

    async def save() -> None:
        with suppress(Error):  # The user has closed the window.
            cookies = [cookie for cookie in await context.cookies() if cookie["expires"] < 0]
            write_atomically(file, json.dumps(cookies).encode())

    # After a login by hand, the window may be closed with no warning.
    context.on("pageload", lambda _: save())
    try:
        yield
    finally:
        await save()


def _cause(log: str) -> str:
    if "XServer" in log or "Missing X server" in log:
        return "There is no screen to show it on. Use headless."
    if "sandboxing failed" in log or "No usable sandbox" in log:
        return "Its sandbox can't start here. The user must install the system's own Chromium or Chrome."
    return one_line(next((line for line in log.splitlines() if "[err]" in line), log), 300)
