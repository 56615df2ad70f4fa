"""The two ways to search: ddgs, which needs no set-up, and the user's SearXNG."""

import asyncio
from typing import Any, NamedTuple

from msgspec import Struct

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.core.threads import in_thread
from eldon.tools.web.client import Client
from eldon.tools.web.service import Service

# Wikipedia and its like answer with one result each, even while every real engine is blocking.
_FEW = 3
_CONTROL_QUERY = "weather"


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str
    date: str


class Found(NamedTuple):
    hits: list[Hit]
    trouble: str = ""
    """Why there may be more than this."""


async def find(client: Client, query: str, kind: str) -> Found:
    settings = client.settings
    if settings.searxng_url:
        return await _searxng(Service("SearXNG", settings.searxng_url, client), query, kind)
    try:
        async with asyncio.timeout(settings.timeout):
            return await in_thread(_ddgs, query, kind, settings.region.lower())
    except TimeoutError:
        raise ToolError(f"The search engines didn't answer within {settings.timeout:g} seconds. Try later.") from None


def _ddgs(query: str, kind: str, region: str) -> Found:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    def ask(words: str) -> list[dict[str, Any]]:
        try:
            return list(getattr(DDGS(), "text" if kind == "web" else kind)(words, region=region))
        except DDGSException:
            return []

    link = {"web": "href", "news": "url", "images": "image", "videos": "content"}[kind]
    hits = [
        Hit(
            str(item.get("title") or ""),
            str(item.get(link) or ""),
            str(item.get("body") or item.get("description") or ""),
            str(item.get("date") or item.get("published") or ""),
        )
        for item in ask(query)
    ]
    # ddgs reports a block as "no results". A word that always has results tells the two apart.
    is_blocked = len(hits) < _FEW and len(ask(_CONTROL_QUERY)) < _FEW
    return Found(hits, "The search engines blocked this search, or can't be reached." if is_blocked else "")


class _Result(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    img_src: str | None = None
    publishedDate: str | None = None


class _Results(Struct):
    results: list[_Result]
    unresponsive_engines: list[list[str]] = []


async def _searxng(service: Service, query: str, kind: str) -> Found:
    params = {"q": query, "format": "json", "categories": "general" if kind == "web" else kind}
    reply = await service.send("GET", "/search", params=params)
    if reply.response.status_code == 403:
        raise ToolError(
            "SearXNG blocked the search (403). Tell the user to add json to search.formats in its settings."
        )
    answer = service.parse(reply, _Results)
    hits = [
        Hit(
            item.title or "",
            (kind == "images" and item.img_src) or item.url or "",
            item.content or "",
            item.publishedDate or "",
        )
        for item in answer.results
    ]
    failed = one_line("; ".join(": ".join(engine) for engine in answer.unresponsive_engines), 200)
    return Found(hits, f"SearXNG's engines were blocked or failed ({failed})." if failed and len(hits) < _FEW else "")
