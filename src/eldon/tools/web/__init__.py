"""The `web` toolset. The declarations are here; the work is imported when a tool first runs."""

from typing import Any, Literal

from eldon.core.tool import Effect, Toolset, tool
from eldon.tools.context import ToolContext

Kind = Literal["web", "news", "images", "videos", "deep"]
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]

# Longer than the longest timeout that the settings allow, which can say more about what went wrong.
_DEADLINE = 300
_ADDRESS = r"https?://\S+|www\.\S+"
_SEARCH = (
    r"(?:the|on) (?:web|internet)(?! (?:app|server|form|ui)\b)|web search|latest news"
    r"|(?:search|look|find|check|research)\b[^.\n]{0,60}\bonline"
)
_API = r"https?://\S*\bapi\b\S*|(?:api|endpoint|webhook|post|put|patch|curl)\b[^\n]{0,80}https?://\S+"


@tool(effect=Effect.NETWORK, deadline=_DEADLINE, quotes=True, cues=_SEARCH)
async def web_search(ctx: ToolContext, query: str, type: Kind = "web") -> str:
    """Search the web.

    Args:
        type: deep also reads the top pages.
    """
    from eldon.tools.web.search import search

    return await search(ctx, query, type)


@tool(effect=Effect.NETWORK, deadline=_DEADLINE, quotes=True, cues=f"{_ADDRESS}|{_SEARCH}")
async def web_fetch(ctx: ToolContext, url: str, links: bool = False) -> str:
    """Read a web page or PDF.

    Args:
        links: List its links instead.
    """
    from eldon.tools.web.fetch import fetch

    return await fetch(ctx, url, links=links)


@tool(effect=Effect.NETWORK, deadline=_DEADLINE, quotes=True, cues=_API)
async def http_call(
    ctx: ToolContext,
    url: str,
    method: Method = "GET",
    body: str | dict[str, Any] | list[Any] = "",
    headers: dict[str, str] | None = None,
) -> str:
    """Call an HTTP API."""
    from eldon.tools.web.api import call

    return await call(ctx, method, url, body, headers or {})


@tool(effect=Effect.NETWORK, deadline=_DEADLINE, cues="weather")
async def weather(ctx: ToolContext, location: str) -> str:
    """The weather now and for seven days."""
    from eldon.tools.web.forecast import report

    return await report(ctx, location)


TOOLSET = Toolset("web", "search, read pages, call APIs, weather", [web_search, web_fetch, http_call, weather])
