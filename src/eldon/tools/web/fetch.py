"""Reading a page or PDF. The text comes whole: the loop shortens it, and `result_read` pages it."""

from base64 import b64encode

from eldon.core.errors import ToolError
from eldon.core.text import count
from eldon.core.threads import in_thread
from eldon.safety.gate import Gate
from eldon.tools.context import ToolContext
from eldon.tools.web.client import Client, Reply
from eldon.tools.web.content import is_html, is_pdf, media_type, text_of, with_warning
from eldon.tools.web.gated import send

_A_NOTICE = 300
_FEW_LINKS = 10
_SMALL_PAGE = 100_000


async def fetch(ctx: ToolContext, url: str, *, links: bool) -> str:
    reply = await download(ctx.resources.get(Client), ctx.gate, url)
    return with_warning(await readable(ctx, reply, links=links), reply)


async def download(client: Client, gate: Gate, url: str) -> Reply:
    reply = await send(client, gate, url)
    match reply.response.status_code:
        case 401 | 403 | 451:
            raise ToolError(f"The site blocked the request ({reply.status}). Try another source, or browser_open.")
        case 429 | 503:
            raise ToolError(f"The site is turning requests away ({reply.status}). Try {reply.wait}, or another source.")
        case code if code >= 300:
            raise ToolError(f"The site answered {reply.status}. Find another page with web_search.")
    if reply.cut and (is_pdf(reply) or not reply.body):
        raise ToolError(f"It can't be read: {reply.cut}. Try another source.")
    return reply


async def readable(ctx: ToolContext, reply: Reply, *, links: bool = False) -> str:
    return await (_from_pdf(ctx, reply.body) if is_pdf(reply) else in_thread(_from_text, reply, links))


async def _from_pdf(ctx: ToolContext, data: bytes) -> str:
    from eldon.tools.documents.worker import Worker

    pages = await ctx.resources.get(Worker).call("pdf:pages_of_download", list[str], b64encode(data).decode())
    return "\n\n".join(f"[Page {number} of {len(pages)}]\n{page}" for number, page in enumerate(pages, 1) if page)


def _from_text(reply: Reply, links: bool) -> str:
    if (text := text_of(reply)) is None:
        kind = media_type(reply) or "binary data"
        raise ToolError(f"That is {kind}, not a page or PDF. To save it, run curl -o with shell.")
    if is_html(reply, text):
        return _from_html(text, reply, links)
    if not text.strip():
        raise ToolError("The page is empty. Try another source.")
    return text


def _from_html(source: str, reply: Reply, links: bool) -> str:
    from eldon.tools.html.page import Page

    page = Page(source, str(reply.response.url.copy_with(userinfo=b"", fragment=None)))
    found = page.links() if links or len(source) < _SMALL_PAGE else []
    if links:
        return "\n".join([count(len(found), "link"), *found])
    has_a_form, text = page.has_a_form(), page.text()
    is_bare = not text
    if len(text) < _A_NOTICE:  # Such a page is only a step on the way.
        ways_on = ["Links:", *found] if 0 < len(found) <= _FEW_LINKS else []
        text = "\n".join([text, *ways_on, *["[browser_open can fill in its form.]"] * has_a_form]).lstrip()
    if page.moved_to:
        text = f"{text}\nThe page forwards to {page.moved_to}".lstrip()
    elif is_bare:
        why = reply.cut or "a script may draw it, so try browser_open"
        raise ToolError(f"The page has no text: {why}.\n{text}".rstrip())
    if len(text) < _A_NOTICE and "javascript" in text.lower():
        text += "\n[A script may draw the rest. browser_open would run it.]"
    return page.titled(text)
