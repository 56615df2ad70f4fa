"""Following a browser's tabs: which is in front, what is loading, and what they pop up."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Dialog, Download, Error, Page, Request, Response

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.tools.browser.traffic import Traffic

MAX_TABS = 10
PATIENCE = {"document": 30.0, "script": 5.0, "xhr": 3.0, "fetch": 3.0}
"""By kind, for how many seconds a request is waited for. Some are meant never to end."""


class Tabs:
    def __init__(self, context: BrowserContext, traffic: Traffic) -> None:
        self.dialog: Dialog | None = None
        self.dialog_opened = asyncio.Event()
        self.failure = ""
        """Why the last navigation failed."""
        self._responses: dict[Page, Response] = {}
        self._context, self._traffic = context, traffic
        self._front = context.pages[0]
        self._loading: dict[Request, float] = {}
        context.on("page", self._opened)
        context.on("dialog", self._asked)
        context.on("request", self._began)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._failed)
        self._watch(self._front)

    @property
    def page(self) -> Page:
        if self._front.is_closed():
            if not self._context.pages:
                raise ToolError("The page has closed itself. Use browser_open.")
            self._front = self._context.pages[-1]
        return self._front

    @property
    def is_loading(self) -> bool:
        now = time.monotonic()
        self._loading = {each: at for each, at in self._loading.items() if now - at < PATIENCE[each.resource_type]}
        return bool(self._loading)

    @property
    def is_navigating(self) -> bool:
        return self.is_loading and any(_is_for_tab(each) and not each.existing_response for each in self._loading)

    def wait_afresh(self) -> None:
        """The time that a request was held for approval doesn't count against it."""
        self._loading = dict.fromkeys(self._loading, time.monotonic())

    def remarks(self) -> Iterator[str]:
        """What the text of the page in front doesn't tell."""
        if len(pages := self._context.pages) > 1:
            yield f'Tab {pages.index(self.page) + 1} of {len(pages)}. To switch, click a target such as "tab 1".'
        if response := self._responses.get(self.page):
            if response.status >= 400:
                yield f"The server answered HTTP {response.status}."
            if response.headers.get("content-type") == "application/pdf":
                yield "This is a PDF. Read it with web_fetch or doc_parse."

    async def switch(self, number: int) -> None:
        if not 0 < number <= len(self._context.pages):
            raise ToolError(f"There is no tab {number}.")
        self._front = self._context.pages[number - 1]
        await self._front.bring_to_front()

    async def answer(self, *, accept: bool, text: str | None = None) -> None:
        dialog, self.dialog = self.dialog, None
        self.dialog_opened.clear()
        if dialog:
            with suppress(Error):  # Its page has gone.
                await (dialog.accept(text) if accept else dialog.dismiss())

    def _watch(self, page: Page) -> None:
        page.on("download", self._offered)
        page.on("filechooser", lambda _: self._traffic.notes.append("The page wants a file. Use the action upload."))

    async def _opened(self, page: Page) -> None:
        if len(self._context.pages) > MAX_TABS:
            self._traffic.notes.append(f"A new tab was closed, since {MAX_TABS} are open.")
            await page.close()
        else:
            self._front = page
            self._watch(page)

    async def _asked(self, dialog: Dialog) -> None:
        if dialog.type in ("confirm", "prompt"):
            await self.answer(accept=False)
            self.dialog = dialog
            self.dialog_opened.set()
            return
        if dialog.type == "alert":
            self._traffic.notes.append(f"Alert: {one_line(dialog.message, 200)}")
        with suppress(Error):
            await dialog.accept()

    def _offered(self, download: Download) -> None:
        self._traffic.notes.append(f"{one_line(download.url, 200)} is a download, which was not saved. Try web_fetch.")

    def _began(self, request: Request) -> None:
        if request.resource_type in PATIENCE:
            self._loading[request] = time.monotonic()

    def _answered(self, response: Response) -> None:
        if _is_for_tab(response.request):
            with suppress(Error):
                self._responses[response.frame.page] = response

    def _ended(self, request: Request) -> None:
        self._loading.pop(request, None)

    def _failed(self, request: Request) -> None:
        self._ended(request)
        if _is_for_tab(request):
            why = self._traffic.failures.pop(urlsplit(request.url).hostname or "", request.failure)
            self.failure = f"Couldn't load {one_line(request.url, 200)}: {why}"


def _is_for_tab(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # A new tab's first request comes before its frame.
        return True
