"""Doing one thing to an element. Each action puts its questions to the gate before it touches the page."""

import asyncio
import random
import re
from difflib import get_close_matches

from playwright.async_api import ElementHandle, Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.safety.gate import Gate
from eldon.tools.browser.wire import Act

READY_MS = 3000
NAVIGATION_MS = 40_000
TYPING_MS, KEYSTROKE_MS = 20_000, 90

_MOVING_KEYS = ("Enter", "Tab", "Escape", "Home", "End", "PageUp", "PageDown", "Backspace", "Delete", "Space")
_ARROWS = {way.lower(): f"Arrow{way}" for way in ("Up", "Down", "Left", "Right")}
_KEYS = {name.lower(): name for name in (*_MOVING_KEYS, *_ARROWS.values(), "Control", "Shift", "Alt", "Meta")}
_KEYS |= _ARROWS | {"return": "Enter", "esc": "Escape", "ctrl": "Control", "cmd": "Meta"}
_EXAMPLES = {
    "date": "2030-12-31",
    "time": "23:59",
    "datetime-local": "2030-12-31T23:59",
    "month": "2030-12",
    "week": "2030-W52",
    "color": "#ff8800",
    "range": "50",
    "number": "12.5",
}
"""The inputs that take only one form of text."""
_FITS = "(input, text) => Object.assign(input.cloneNode(), {value: text}).value === text"
_WAS_DONE = re.compile(r"(?:performing click action|waiting for scheduled navigations to finish)\s*$")


async def act(gate: Gate, page: Page, element: ElementHandle, order: Act, *, human_pace: bool) -> None:
    kind = await element.evaluate("element => element.matches('input') ? element.type : element.localName")
    if order.action not in ("hover", "scroll") and await element.evaluate("element => element.matches(':disabled')"):
        raise ToolError(f"{order.target} is disabled. Something else must be filled in or chosen first.")
    if human_pace:
        await asyncio.sleep(random.uniform(0.3, 0.9))
    try:
        match order.action:
            case "type" | "select" if kind == "select":
                await _select(element, order.value)
            case "select" | "clear" if kind in ("checkbox", "radio"):
                if await element.is_checked() != (order.action == "select"):
                    await _click(element, kind)
            case "select":
                raise ToolError(f"{order.target} is not a select. Click it, and then click the option.")
            case "click":
                await _click(element, kind)
            case "hover":
                await element.hover(timeout=READY_MS)
            case "scroll":
                await element.scroll_into_view_if_needed(timeout=READY_MS)
            case "clear":
                await element.fill("", timeout=READY_MS)
            case "type":
                await _type(gate, element, order.value, kind, by_key=human_pace)
            case "key":
                await _press(gate, element, order.value)
            case "upload":
                await _upload(gate, page, element, order.value, kind)
    except PlaywrightTimeout as error:
        if _WAS_DONE.search(error.message):
            return  # The page or its server is slow. An error would have the model do it again.
        raise ToolError(f"Can't {order.action} {order.target}: {_obstacle(error.message)}.") from None


async def focused(page: Page) -> ElementHandle:
    """Where a key would go, through frames and shadow roots."""
    script = """() => {
        let element = document.activeElement ?? document.documentElement;
        while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
        return element;
    }"""
    frame = page.main_frame
    while element := (await frame.evaluate_handle(script)).as_element():
        if not (inner := await element.content_frame()):
            return element
        frame = inner
    raise ToolError("Nothing has the focus. Give a target.")


def vet_sending(gate: Gate, url: str, what: str) -> None:
    if url.startswith(("http:", "https:")):
        gate.request("POST", url, what)


async def _vet_input(gate: Gate, element: ElementHandle, what: str) -> None:
    """A page's scripts can send each key as it is pressed, so the question can't wait for the form's submission."""
    frame = await element.owner_frame()
    while frame and frame.parent_frame and not frame.url.startswith(("http:", "https:")):
        frame = frame.parent_frame
    page_url = (frame.url if frame else "").removeprefix("blob:")
    if not page_url.startswith(("http:", "https:", "file:")):
        raise ToolError("This page has no address, so nothing can be entered in it. Use browser_nav.")
    vet_sending(gate, page_url, what)
    # A field called "action" hides the form's own property.
    script = "element => element.form ? Reflect.get(HTMLFormElement.prototype, 'action', element.form) : ''"
    vet_sending(gate, str(await element.evaluate(script)), what)


async def _click(element: ElementHandle, kind: str) -> None:
    if kind in ("checkbox", "radio"):  # Pages often hide the real one under a drawing.
        await element.evaluate("element => element.click()")
    else:
        await element.click(trial=True, timeout=READY_MS)
        await element.click(timeout=NAVIGATION_MS)


async def _type(gate: Gate, element: ElementHandle, text: str, kind: str, *, by_key: bool) -> None:
    if not text:
        raise ToolError("Give the text as value. To empty a field, use clear.")
    if not await element.evaluate("element => element.matches('input, textarea') || element.isContentEditable"):
        raise ToolError("That element takes no text. Give the number of a textbox.")
    await _vet_input(gate, element, f"Typed: {text}")
    if kind in _EXAMPLES:
        if not await element.evaluate(_FITS, text):
            raise ToolError(f"A {kind} field takes a value such as {_EXAMPLES[kind]}.")
        await element.fill(text, timeout=READY_MS)
    elif by_key and "\n" not in text:  # As a key, a line break would submit the form.
        await element.fill("", timeout=READY_MS)
        await element.type(text, delay=min(KEYSTROKE_MS, TYPING_MS / len(text)))
    else:
        await element.fill(text, timeout=READY_MS)
        await element.dispatch_event("keyup")  # Suggestion lists wait for one.


async def _select(element: ElementHandle, wanted: str) -> None:
    """The option is chosen here, so that the page is told nothing but one of its own."""
    options = await element.evaluate("select => [...select.options].map(option => [option.label, option.value])")
    labels = [" ".join(label.split()) for label, _ in options]
    folded = wanted.strip().casefold()
    found = (
        [index for index, label in enumerate(labels) if label.casefold() == folded]
        or [index for index, (_, value) in enumerate(options) if value.casefold() == folded]
        or [index for index, label in enumerate(labels) if folded in label.casefold()]
    )
    if len({labels[index] for index in found}) != 1:
        near = [labels[index] for index in found] or get_close_matches(wanted, labels, n=5, cutoff=0)
        raise ToolError(f'"{wanted}" is not one option. The closest: {one_line("|".join(near[:10]), 300)}')
    chosen = await element.evaluate("select => select.multiple ? [...select.selectedOptions].map(o => o.index) : []")
    await element.select_option(index=[*chosen, found[0]], timeout=READY_MS)


async def _press(gate: Gate, element: ElementHandle, written: str) -> None:
    if not written:
        raise ToolError("Give the key as value, such as Enter.")
    key = re.sub(r"\w{2,}", lambda name: _KEYS.get(name[0].lower(), name[0]), written.strip() or "Space")
    if key.removeprefix("Shift+") not in (*_MOVING_KEYS, *_ARROWS.values()):
        await _vet_input(gate, element, f"Pressed: {key}")
    await element.press(key, timeout=NAVIGATION_MS)


async def _upload(gate: Gate, page: Page, element: ElementHandle, path: str, kind: str) -> None:
    if not (file := gate.readable(path)).is_file():
        raise ToolError(f'"{path}" is not a file. Give one as value; fs_list shows what there is.')
    await _vet_input(gate, element, f"The file {file}")
    if kind == "file":
        await element.set_input_files(file)
        return
    async with page.expect_file_chooser(timeout=READY_MS) as opening:
        await element.click(timeout=READY_MS)
    await (await opening.value).set_files(file)


def _obstacle(log: str) -> str:
    if "intercepts pointer events" in log:
        return "something covers it, such as a dialog. Close that first"
    if "filechooser" in log:
        return "it was clicked, but takes no file"
    return "it is hidden, disabled or read-only"
