"""Reading a page, frames included, and finding the element that the model means."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import msgspec
from playwright.async_api import ElementHandle, Error, Frame, JSHandle, Page

from eldon.core.errors import ToolError
from eldon.tools.browser.view import Line, Place, View

MAX_FRAME_DEPTH = 5
FRAME_SECONDS = 3


class _Line(msgspec.Struct):
    text: str
    place: Place
    frame: int | None = None
    wanted: bool = True


class _Read(msgspec.Struct, rename="camel"):
    lines: list[_Line]
    names: list[tuple[int, str]]
    links: list[str]
    drawn: float | None
    next_id: int


class Reader:
    """Ids go on counting from page to page, so that an old one can't hit something else."""

    def __init__(self) -> None:
        self._script = Path(__file__).with_name("reader.js").read_text("utf-8")
        self._readers: WeakKeyDictionary[Frame, JSHandle] = WeakKeyDictionary()
        self._controls: dict[int, tuple[str, JSHandle]] = {}
        self._next_id = 1

    async def read(self, page: Page, selector: str = "") -> View:
        """With a `selector`, only what it matches. Not a CSS selector matches nothing."""
        self._controls = {}
        view = View(page.url, await page.title())
        view.lines = await self._read(page.main_frame, view, selector, MAX_FRAME_DEPTH)
        return view

    async def find(self, page: Page, target: str) -> ElementHandle:
        """`target` is an id or a control's name from the last reading, or a CSS selector."""
        named = [number for number, (name, _) in self._controls.items() if name.casefold() == target.casefold()]
        if written := re.fullmatch(r"[\[#]?(\d{1,9})(?:\]| \w+[:\]].*)?", target):
            named = [int(written[1])]
        if len(named) > 1:
            raise ToolError(f"Several are called {target}. Give one id: {', '.join(map(str, named[:10]))}.")
        if not named:
            found = [element for frame in page.frames if frame.url for element in await _matches(frame, target)]
            if len(found) != 1:
                raise ToolError(f"{target} matches {len(found)} elements. Give an id from browser_dom.")
            return found[0]
        if named[0] in self._controls and (element := await _element(self._controls[named[0]][1], named[0])):
            return element
        raise ToolError(f"The page has no element {named[0]} now. browser_dom shows what it has.")

    async def _read(self, frame: Frame, view: View, selector: str, depth: int) -> list[Line]:
        reader = await self._reader_of(frame)
        given = {"nextId": self._next_id, "only": await _matches(frame, selector) if selector else None}
        read = msgspec.json.decode(await reader.evaluate("(reader, given) => reader.read(given)", given), type=_Read)
        self._next_id = max(self._next_id, read.next_id)
        self._controls |= {number: (name, reader) for number, name in read.names}
        view.links.update(read.links)
        view.drawn = max(view.drawn, read.drawn or 0)
        lines = []
        for line in read.lines:
            if line.frame is None:
                lines.append(Line(line.text, line.place))
            elif depth:
                inner = await self._read_frame(reader, line.frame, view, "" if line.wanted else selector, depth - 1)
                texts = [f"Frame: {line.text}".strip(), *inner, "End of frame."] if inner else []
                lines += [Line(text, line.place) for text in texts]
        return lines

    async def _read_frame(self, parent: JSHandle, number: int, view: View, selector: str, depth: int) -> list[str]:
        """A frame that is still loading, or is leaving, doesn't keep the rest from being read."""
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):
                element = await _element(parent, number)
                frame = await element.content_frame() if element else None
                if frame and frame.url and not frame.url.startswith("chrome-error:"):
                    return [line.text for line in await self._read(frame, view, selector, depth)]
        return []

    async def _reader_of(self, frame: Frame) -> JSHandle:
        try:
            await self._readers[frame].evaluate("() => {}")
        except (KeyError, Error):  # It went with the frame's last document.
            self._readers[frame] = await frame.evaluate_handle(self._script)
        return self._readers[frame]


async def _element(reader: JSHandle, number: int) -> ElementHandle | None:
    return (await reader.evaluate_handle("(reader, id) => reader.element(id)", number)).as_element()


async def _matches(frame: Frame, selector: str) -> list[ElementHandle]:
    """Playwright matches where the page's scripts can't see, so a selector carries nothing to them."""
    try:
        return await frame.locator(f"css={selector}").element_handles()
    except Error:
        return []
