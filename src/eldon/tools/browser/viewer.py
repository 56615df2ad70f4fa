"""Saying what the page shows, once it has settled."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Error

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.tools.browser.reading import Reader
from eldon.tools.browser.tabs import Tabs
from eldon.tools.browser.view import View, changes, excerpt

VIEW_TOKENS = 800
REACTION_SECONDS, SETTLE_SECONDS, WAIT_SECONDS = 1.0, 4.0, 15.0

_QUIET_SECONDS = 0.1
"""A page that stays the same for this long has settled."""
_POLL_SECONDS = 0.01
_FRAMING_TOKENS = 130
_FAR = 10**6


class Viewer:
    def __init__(self, tabs: Tabs, reader: Reader) -> None:
        self.budget = VIEW_TOKENS
        self.seen = View()
        """The page as it was when the model was last told of it."""
        self._tabs, self._reader = tabs, reader
        self._part = 0

    async def whole(self) -> str:
        return self._shown(await self._settled(lambda view: bool(view.lines), REACTION_SECONDS * 2), 0)

    async def changes(self) -> str:
        return self._changed(await self._settled(self._is_new, REACTION_SECONDS))

    async def part(self, selector: str) -> str:
        """What a CSS selector matches or, failing that, each line with those words, and the next."""
        if not (texts := (await self._reader.read(self._tabs.page, selector)).texts):
            every = (await self._reader.read(self._tabs.page)).texts
            hits = {index for index, text in enumerate(every) if selector.casefold() in text.casefold()}
            texts = [text for index, text in enumerate(every) if index in hits or index - 1 in hits]
        if not texts:
            raise ToolError(f"Nothing visible matches {selector}. Leave the selector out to see the page.")
        return excerpt(texts, self._tokens)

    async def waited(self, wanted: str) -> str:
        """For some seconds, for some words, or else for any change."""
        if number := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:ms|s|seconds?)?", wanted):
            amount = float(number[1])
            await asyncio.sleep(min(amount if amount < 100 else amount / 1000, WAIT_SECONDS))
            return await self.changes()
        if not wanted:
            return self._changed(await self._settled(self._is_new, SETTLE_SECONDS))

        def has_words(view: View) -> bool:
            return wanted.casefold() in " ".join(view.texts).casefold()

        if not has_words(view := await self._settled(has_words, WAIT_SECONDS)):
            raise ToolError(f'"{wanted}" did not appear in {WAIT_SECONDS:g} seconds. browser_dom shows what is there.')
        return f"It is there. {self._changed(view)}"

    async def scrolled(self, way: str) -> str:
        """The view moves by a part. The window moves too, so that a page that loads as it is scrolled does so."""
        page, last = self._tabs.page, len(self.seen.pages(self._tokens)) - 1
        part = {"top": 0, "up": max(self._part - 1, 0), "bottom": last + 1}.get(way, self._part + 1)
        width, height = await page.evaluate("[innerWidth, innerHeight]")
        await page.mouse.move(width / 2, height / 2)
        await page.mouse.wheel(0, -_FAR if part == 0 else _FAR if part > last else (part - self._part) * height)
        view = await self._settled(self._is_new, REACTION_SECONDS if part > last else 0)
        if part <= last or way == "bottom":
            return self._shown(view, part)
        if not self._is_new(view):
            return "That is the end of the page."
        # What has loaded may begin in the part that was the last.
        pages, old = view.pages(self._tokens), set(self.seen.texts)
        return self._shown(view, next((index for index, texts in enumerate(pages) if set(texts) - old), last))

    @property
    def _tokens(self) -> int:
        return min(self.budget, VIEW_TOKENS) - _FRAMING_TOKENS

    def _is_new(self, view: View) -> bool:
        return (view.url, view.lines) != (self.seen.url, self.seen.lines)

    async def _settled(self, is_expected: Callable[[View], bool], patience: float) -> View:
        """The page once it is as expected, or `patience` is over, and it has stopped loading and changing."""
        began, last = time.monotonic(), None
        while True:
            view = None
            if self._tabs.is_navigating:
                began = time.monotonic()
            else:
                with suppress(Error):  # It has just begun to navigate.
                    view = await self._reader.read(self._tabs.page)
            waited = time.monotonic() - began
            is_quiet = (view == last and not self._tabs.is_loading) or waited > SETTLE_SECONDS
            if view and is_quiet and (is_expected(view) or waited > patience):
                if view.url.startswith("chrome-error:"):
                    raise ToolError(f'{self._tabs.failure or "The page failed to load."} browser_nav can go "back".')
                return view
            if not view and waited > WAIT_SECONDS:
                raise ToolError("The page can't be read; it may have crashed. Use browser_close.")
            last = view
            await asyncio.sleep(_QUIET_SECONDS if view else _POLL_SECONDS)

    def _changed(self, view: View) -> str:
        if (changed := changes(self.seen, view, self._tokens)) is None:
            return self._shown(view, 0)
        self.seen = view
        return changed

    def _shown(self, view: View, part: int) -> str:
        pages = view.pages(self._tokens)
        self.seen, self._part = view, min(part, len(pages) - 1)
        heading = f"{one_line(view.title, 80)} <{one_line(view.url, 120)}>".strip()
        lines = [heading, *self._tabs.remarks(), *pages[self._part]]
        if len(pages) > 1:
            more = " Scroll for more, or find words with browser_dom." if self._part + 1 < len(pages) else ""
            lines.append(f"[Part {self._part + 1} of {len(pages)}.{more}]")
        if view.needs_vision:
            lines.append("vl_needed: the page is blank or drawn as a picture. browser_shot saves it for the user.")
        return "\n".join(lines)
