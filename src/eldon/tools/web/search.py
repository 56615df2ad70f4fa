"""Search results for a reader who pays by the token.

Nothing here repeats the query: the gate takes a URL in a result for one that the model didn't write.
"""

import asyncio
from dataclasses import replace

from eldon.core.errors import ToolError
from eldon.core.text import estimate_tokens, head, one_line
from eldon.core.threads import in_thread
from eldon.safety.urls import in_one_piece, urls_in
from eldon.tools.context import ToolContext
from eldon.tools.documents.passages import best_passages
from eldon.tools.web.client import Client
from eldon.tools.web.engines import Hit, find
from eldon.tools.web.fetch import download, readable

MAX_HITS = 6
DEEP_PAGES = 4
DEEP_SECONDS = 10
MAX_QUERY_CHARACTERS = 500

_SNIPPET_TOKENS = 50
_DEEP_TOKENS_PER_PAGE = 400
_NOTE_TOKENS = 40


async def search(ctx: ToolContext, query: str, kind: str) -> str:
    if not 0 < len(query := query.strip()) <= MAX_QUERY_CHARACTERS:
        raise ToolError(f"Give a few words to search for, within {MAX_QUERY_CHARACTERS} characters.")
    found = await find(ctx.resources.get(Client), query, "web" if kind == "deep" else kind)
    hits = _usable(found.hits)
    if not hits:
        if found.trouble:
            raise ToolError(f"{found.trouble} Try later, or web_fetch a site that you know.")
        return "Nothing was found. Try fewer or other words."
    room = ctx.budget - _NOTE_TOKENS
    if kind == "deep":
        entries = await _read_all(ctx, hits[:DEEP_PAGES], query, room)
    else:
        entries = [_entry(hit) for hit in hits[:MAX_HITS]]
    while len(entries) > 1 and estimate_tokens("\n\n".join(entries)) > room:
        entries.pop()
    return "\n\n".join([*entries, f"[There may be more. {found.trouble}]"] if found.trouble else entries)


def _usable(hits: list[Hit]) -> list[Hit]:
    distinct: dict[str, Hit] = {}
    for hit in hits:
        url = in_one_piece(f"https:{hit.url}" if hit.url.startswith("//") else hit.url)
        if url.startswith(("http://", "https://")):
            distinct.setdefault(url, hit._replace(url=url))
    return list(distinct.values())


def _heading(hit: Hit) -> str:
    return f"{one_line(hit.title, 100)}{f' ({hit.date[:10]})' if hit.date else ''}\n{hit.url}".lstrip()


def _entry(hit: Hit) -> str:
    snippet = " ".join(hit.snippet.split())
    short = head(snippet, _SNIPPET_TOKENS)
    return f"{_heading(hit)}\n{short}{'' if short == snippet else '…'}".rstrip()


async def _read_all(ctx: ToolContext, hits: list[Hit], query: str, room: int) -> list[str]:
    # These URLs stand in a result, though the model hasn't seen it yet.
    standing = replace(ctx.gate.standing, known_urls=urls_in(" ".join(hit.url for hit in hits)))
    gate, client = replace(ctx.gate, standing=standing), ctx.resources.get(Client)

    async def read(hit: Hit) -> str:
        tokens = min(room // len(hits), _DEEP_TOKENS_PER_PAGE) - estimate_tokens(_heading(hit))
        try:
            async with asyncio.timeout(DEEP_SECONDS):
                reply = await download(client, gate, hit.url)
            passages = await in_thread(best_passages, await readable(ctx, reply), query, max(tokens, _SNIPPET_TOKENS))
        except (ToolError, TimeoutError):
            return f"{_entry(hit)}\n[This page could not be read.]"
        return "\n".join([_heading(hit), *passages]) if passages else _entry(hit)

    readers = [asyncio.create_task(read(hit)) for hit in hits]
    try:
        return list(await asyncio.gather(*readers))
    finally:
        for reader in readers:  # One of them may have a question for the user.
            reader.cancel()
