"""The `browser` toolset: real Chromium, for pages that need scripts, a login or a form."""

import hashlib
import itertools
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from eldon.core.errors import ToolError
from eldon.core.tool import Effect, Toolset, tool
from eldon.tools.browser.wire import Act, Action, Go, Look, Open, Shoot
from eldon.tools.context import ToolContext
from eldon.tools.files.access import save

if TYPE_CHECKING:
    from eldon.tools.browser.sessions import Sessions

_BROWSES = Effect.NETWORK | Effect.READS_FILES
_INSTALL_SECONDS = 900
_SESSION = {"session_id": r"\bb[0-9a-f]{6}\b"}
_CUES = (
    r"(?:in|with|use|using|open) (?:a|the|your) browser|(?:log|sign) ?(?:in|up)(?:to| to| at| on) \S+\.\w+"
    r"|(?:fill (?:in|out)|submit) (?:the|this|a) (?:[\w-]+ )?form|form (?:at|on) \S+\.\w+"
)


@tool(effect=_BROWSES, deadline=_INSTALL_SECONDS, quotes=True, cues=_CUES)
async def browser_open(
    ctx: ToolContext, url: str, headless: bool = True, profile: str = "", human_pace: bool = False
) -> str:
    """Open a page in a new browser session.

    Args:
        profile: A name to keep logins under.
    """
    from eldon.safety.network import vetted_addresses
    from eldon.tools.browser.addresses import absolute, port_of, vet

    if not re.fullmatch(r"[\w-]{0,40}", profile := profile.strip().lower()):
        raise ToolError("A profile's name is up to 40 letters, digits, - and _.")
    vet(ctx.gate, url := absolute(ctx.gate, url.strip()))
    if (parts := urlsplit(url)).hostname:  # No browser is started only to wait for a yes.
        await vetted_addresses(ctx.gate, parts.hostname, port_of(parts))
    # A call that runs again after an approval finds the session that it began. A profile has only one.
    session_id = "b" + hashlib.sha256((profile or f"{ctx.run_id} {url} {headless}").encode()).hexdigest()[:6]
    sessions = _sessions(ctx)
    is_new = await sessions.start(session_id, ctx.workspace, ctx.resources.say)
    try:
        reply = await sessions.order(ctx, session_id, Open(url, headless, profile, human_pace))
    except ToolError as error:
        if not is_new and profile:
            raise ToolError(f"{error} The profile is open as session {session_id}.") from None
        await sessions.close(session_id)
        raise
    return f"session_id: {session_id}\n{reply.text}"


@tool(effect=_BROWSES, quotes=True, cues=_CUES, ids=_SESSION)
async def browser_nav(ctx: ToolContext, session_id: str, url: str) -> str:
    """Go to a URL, or "back"."""
    return (await _sessions(ctx).order(ctx, session_id, Go(url.strip()))).text


@tool(effect=_BROWSES, cues=_CUES, ids=_SESSION)
async def browser_dom(ctx: ToolContext, session_id: str, selector: str = "") -> str:
    """Read the page.

    Args:
        selector: CSS, or words to find.
    """
    return (await _sessions(ctx).order(ctx, session_id, Look(selector.strip()))).text


@tool(effect=_BROWSES, cues=_CUES, ids=_SESSION)
async def browser_act(ctx: ToolContext, session_id: str, action: Action, target: str = "", value: str = "") -> str:
    """Act on the page, and see what changed.

    Args:
        target: An element's number.
        value: The text, option, key or file.
    """
    order = Act(action, "" if target == "0" else target.strip(), value)
    return (await _sessions(ctx).order(ctx, session_id, order)).text


@tool(effect=_BROWSES | Effect.WRITES_FILES, ids=_SESSION)
async def browser_shot(ctx: ToolContext, session_id: str) -> str:
    """Save a screenshot."""
    reply = await _sessions(ctx).order(ctx, session_id, Shoot())
    if not reply.image:
        raise ToolError(f"The page changed before the screenshot was taken.\n{reply.text}")
    targets = (ctx.gate.writable(f"screenshot-{number}.png") for number in itertools.count(1))
    save(ctx, target := next(target for target in targets if not target.exists()), reply.image)
    return f"Saved {ctx.shown(target)}."


@tool(effect=Effect.NETWORK, ids=_SESSION)
async def browser_close(ctx: ToolContext, session_id: str) -> str:
    """Close a session."""
    if not await _sessions(ctx).close(session_id):
        raise ToolError(f"No browser session {session_id} is open.")
    return "Closed."


def _sessions(ctx: ToolContext) -> "Sessions":
    from eldon.tools.browser.sessions import Sessions

    return ctx.resources.get(Sessions)


TOOLSET = Toolset(
    "browser",
    "click, type and log in on websites",
    [browser_open, browser_nav, browser_dom, browser_act, browser_shot, browser_close],
    cues=r"(?:take|save) a screenshot",
)
