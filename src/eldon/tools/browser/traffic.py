"""Putting everything that the browser loads through the gate.

Every connection is made here, for the proxy. Navigations, form posts and files are also stopped inside
Chromium before they start. One that needs approval is held there, so a yes lets it go on and the
click that caused it is never repeated. Anything else that needs approval is blocked, and reported.
"""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playwright.async_api import CDPSession, Error

from eldon.core.errors import ToolError
from eldon.core.events import Question
from eldon.core.text import one_line
from eldon.safety.gate import ApprovalNeeded, Gate, Refused
from eldon.safety.network import vetted_addresses
from eldon.tools.browser.addresses import port_of

NOWHERE = "nowhere.invalid"
"""Where Chromium is told that its own services are."""
CONNECT_SECONDS = 10

Paused = dict[str, Any]
"""A Fetch.requestPaused event of the DevTools protocol."""


class Traffic:
    def __init__(self, gate: Gate, *, shows_files: bool) -> None:
        self.gate = gate
        """That of the latest call."""
        self.shows_files = shows_files
        """The model may have written such a page, so each of its requests counts as the model's own."""
        self.acting = False
        self.needs_answer = asyncio.Event()
        self.blocked: dict[str, Question] = {}
        self.notes: list[str] = []
        self.failures: dict[str, str] = {}
        """By host, why it could not be reached."""
        self._held: list[tuple[Paused, Question]] = []
        self._addresses: dict[tuple[str, int], list[str]] = {}
        self._devtools: CDPSession

    @property
    def question(self) -> Question | None:
        return self._held[0][1] if self._held else None

    async def watch(self, devtools: CDPSession) -> None:
        """`devtools` is the whole browser's, so it sees each tab, frame and step of a redirect."""
        self._devtools = devtools
        devtools.on("Fetch.requestPaused", self._decide)
        patterns = [{"resourceType": "Document"}, {"urlPattern": "*" if self.shows_files else "file:*"}]
        await devtools.send("Fetch.enable", {"patterns": patterns})

    async def reconsider(self) -> None:
        for paused in self._release():
            await self._decide(paused)

    async def drop_held(self) -> None:
        for paused in self._release():
            await self._abort(paused)

    async def connect(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if host == NOWHERE:
            raise Refused("Chromium's own services are not used")
        try:
            addresses = await self._vetted(host, port)
        except ApprovalNeeded as needed:
            self._block(f"{host}:{port}", needed.question)
            raise Refused("it needs approval") from None
        for address in addresses:
            with suppress(OSError):
                streams = await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SECONDS)
                self._addresses[host, port] = list(dict.fromkeys([address, *addresses]))  # It is tried first next time.
                return streams
        self.failures[host] = f"Nothing answers at {host}:{port}."
        raise ToolError(self.failures[host])

    async def _vetted(self, host: str, port: int) -> list[str]:
        """Addresses that have passed once stay good for the session."""
        if self.shows_files:
            self.gate.request("GET", f"http://[{host}]" if ":" in host else f"http://{host}", "(from a local page)")
        if (host, port) not in self._addresses:
            self._addresses[host, port] = await vetted_addresses(self.gate, host, port)
        return self._addresses[host, port]

    async def _decide(self, paused: Paused) -> None:
        request = paused["request"]
        is_page = paused["resourceType"] == "Document" and await self._is_tab(paused["frameId"])
        try:
            await self._vet(request)
        except ApprovalNeeded as needed:
            if is_page or (self.acting and request["method"] != "GET"):
                self._held.append((paused, needed.question))
                self.needs_answer.set()
                return
            self._block(urlsplit(request["url"]).netloc, needed.question)
        except ToolError as error:
            if is_page or isinstance(error, Refused):
                self.notes.append(one_line(str(error), 300))
        else:
            if is_page:
                self.blocked.clear()
            with suppress(Error):  # The page has given up on it.
                await self._devtools.send("Fetch.continueRequest", {"requestId": paused["requestId"]})
            return
        await self._abort(paused)

    async def _vet(self, request: dict[str, Any]) -> None:
        url, method = request["url"], request["method"]
        parts = urlsplit(url)
        if parts.scheme == "file":
            if not self.shows_files or parts.netloc:
                raise Refused(f"{url} can't be loaded here. Open a local file with browser_open")
            self.gate.readable(url2pathname(parts.path))
        elif parts.scheme in ("http", "https"):
            if method != "GET" or self.shows_files:
                self.gate.request(method, url, one_line(request.get("postData", ""), 2000))
            await self._vetted(parts.hostname or "", port_of(parts))

    async def _is_tab(self, frame_id: str) -> bool:
        targets = (await self._devtools.send("Target.getTargets"))["targetInfos"]
        return any(target["targetId"] == frame_id and target["type"] == "page" for target in targets)

    def _release(self) -> list[Paused]:
        held, self._held = self._held, []
        self.needs_answer.clear()
        return [paused for paused, _ in held]

    def _block(self, place: str, question: Question) -> None:
        if question.key not in self.blocked:
            self.blocked[question.key] = question
            self.notes.append(
                f"Blocked the page's request to {place}. To ask the user, browser_nav to this page again."
            )

    async def _abort(self, paused: Paused) -> None:
        """Unlike any other failure, this leaves the current page as it is."""
        with suppress(Error):
            await self._devtools.send("Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Aborted"})
