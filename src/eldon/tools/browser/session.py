"""One browser session: carrying out an order exactly once, whatever interrupts it."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from typing import Any

from playwright.async_api import BrowserContext, Error

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.safety.gate import ApprovalNeeded, Gate
from eldon.tools.browser import actions
from eldon.tools.browser.addresses import absolute, vet
from eldon.tools.browser.reading import Reader
from eldon.tools.browser.tabs import Tabs
from eldon.tools.browser.traffic import Traffic
from eldon.tools.browser.viewer import Viewer
from eldon.tools.browser.wire import Act, Go, Look, Open, Order, Shoot

ORDER_SECONDS = 55
_MAX_NOTES = 3


class Session:
    def __init__(self, context: BrowserContext, traffic: Traffic, opening: Open) -> None:
        self._traffic, self._tabs, self._reader = traffic, Tabs(context, traffic), Reader()
        self._viewer = Viewer(self._tabs, self._reader)
        self._opening = opening
        self._held_up: Order | None = None
        """The order that was carried out as far as a request that now waits for approval."""

    async def perform(self, order: Order, gate: Gate, budget: int) -> str | bytes:
        traffic = self._traffic
        traffic.gate, traffic.acting, self._viewer.budget = gate, isinstance(order, Act), budget
        self._tabs.failure = ""
        is_done, self._held_up = order == self._held_up, None
        try:
            if is_done:
                self._tabs.wait_afresh()
            await (traffic.reconsider() if is_done else traffic.drop_held())
            if self._tabs.dialog and not is_done:
                is_done = await self._answer_dialog(order, gate)
            result = await self._until_stopped(lambda: self._outcome(order) if is_done else self._do(order, gate))
        finally:
            traffic.acting = False
        if traffic.question:
            self._held_up = order
            raise ApprovalNeeded(traffic.question)
        return result if isinstance(result, bytes) else "\n".join([*self._notes(), result or self._dialog()]).strip()

    async def _until_stopped(self, work: Callable[[], Coroutine[Any, Any, str | bytes]]) -> str | bytes:
        """A held request or a dialog stops the page, and would stop whatever waits for it."""
        events = (self._traffic.needs_answer, self._tabs.dialog_opened)
        doing, alarms = asyncio.create_task(work()), [asyncio.create_task(event.wait()) for event in events]
        try:
            done, _ = await asyncio.wait([doing, *alarms], timeout=ORDER_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (doing, *alarms):
                task.cancel()
        if not done:
            raise ToolError("The page isn't responding, though an action may have reached it. Use browser_close.")
        return doing.result() if doing in done else ""

    async def _do(self, order: Order, gate: Gate) -> str | bytes:
        match order:
            case Shoot():
                return await self._tabs.page.screenshot()
            case Look(selector):
                return await (self._viewer.part(selector) if selector else self._viewer.whole())
            case Open(url, headless):
                if self._opening.headless and not headless:
                    raise ToolError("To get a window, close this session first.")
                await self._go(url)
            case Go(url):
                await self._navigate(url, gate)
            case Act("wait", target, value):
                return await self._viewer.waited(value.strip() or target)
            case Act("scroll", target, value) if value or not target.isdecimal():
                return await self._viewer.scrolled((value.strip() or target).lower())
            case Act():
                await self._act(order, gate)
        return await self._outcome(order)

    async def _outcome(self, order: Order) -> str:
        return await (self._viewer.changes() if isinstance(order, Act) else self._viewer.whole())

    async def _act(self, order: Act, gate: Gate) -> None:
        page = self._tabs.page
        if tab := re.fullmatch(r"tab (\d{1,9})", order.target, re.IGNORECASE):
            await self._tabs.switch(int(tab[1]))
            return
        if not order.target and order.action != "key":
            raise ToolError("Give a target: the number of an element.")
        element = await (self._reader.find(page, order.target) if order.target else actions.focused(page))
        try:
            await actions.act(gate, page, element, order, human_pace=self._opening.human_pace)
        except Error:
            if not page.is_closed():  # As after a pop-up's last button.
                raise

    async def _navigate(self, written: str, gate: Gate) -> None:
        here = self._viewer.seen
        if written == "back":
            await self._tabs.page.go_back(wait_until="commit")
            return
        url = absolute(gate, written, here.url)
        if url == here.url:
            for question in self._traffic.blocked.values():
                gate.require(question)
        elif url not in here.links or not url.startswith("http"):
            vet(gate, url)
        await self._go(url)

    async def _go(self, url: str) -> None:
        page = self._tabs.page
        try:
            # Going to the same fragment would load nothing.
            await (page.reload(wait_until="commit") if "#" in url == page.url else page.goto(url, wait_until="commit"))
        except Error as error:
            if "Download is starting" in error.message:
                raise ToolError(f"{url} is a download, not a page. Try web_fetch.") from None
            raise ToolError(" ".join(self._notes()) or self._tabs.failure or f"{url} didn't load in time.") from None

    async def _answer_dialog(self, order: Order, gate: Gate) -> bool:
        """Whether that was all that `order` asked for."""
        match order:
            case Open() | Go():
                await self._tabs.answer(accept=False)
                return False
            case Act("click", target) if target.lower() in ("ok", "cancel"):
                await self._tabs.answer(accept=target.lower() == "ok")
            case Act("type", _, text):
                actions.vet_sending(gate, self._tabs.page.url, f"Typed: {text}")
                await self._tabs.answer(accept=True, text=text)
            case _:
                raise ToolError(self._dialog())
        return True

    def _dialog(self) -> str:
        if not (dialog := self._tabs.dialog):
            return ""
        ways = "type an answer, or click the target" if dialog.type == "prompt" else 'click the target "ok" or'
        return f'The page asks: {one_line(dialog.message, 300)}\nWith browser_act, {ways} "cancel".'

    def _notes(self) -> list[str]:
        notes = list(dict.fromkeys(self._traffic.notes))[-_MAX_NOTES:]
        self._traffic.notes.clear()
        return notes
