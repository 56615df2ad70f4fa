import re
import threading
import time

import ddgs.engines
import pytest
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.engines.duckduckgo_images import DuckduckgoImages
from ddgs.engines.duckduckgo_news import DuckduckgoNews
from ddgs.engines.duckduckgo_videos import DuckduckgoVideos
from ddgs.http_client import HttpClient

from eldon.core.events import ApprovalAsked
from eldon.core.text import estimate_tokens
from tests.support.loopback import Answer
from tests.support.script import call
from tests.tools.web.pages import article, named


@pytest.fixture
def searxng(eldon, serve):
    def start(answer, more=""):
        site = serve(answer)
        eldon.configure("config.toml", f'[web]\nsearxng_url = "{site.url}/"\n{more}')
        return site

    return start


@pytest.fixture
def duckduckgo(serve, monkeypatch):
    """The real ddgs and its DuckDuckGo engines, with every request turned to a loopback server."""

    def start(respond):
        site, send = serve(respond), HttpClient.request
        monkeypatch.setattr(HttpClient, "request", lambda self, how, _, **rest: send(self, how, site.url, **rest))
        for engine in (Duckduckgo, DuckduckgoNews, DuckduckgoImages, DuckduckgoVideos):
            monkeypatch.setitem(ddgs.engines.ENGINES, engine.category, {engine.name: engine})
        return site

    return start


def listing(count):
    entry = '<div class="body"><h2>Title {0}</h2><a href="https://found.test/{0}">About {0}</a></div>'
    return f"<html><body>{''.join(map(entry.format, range(count)))}</body></html>"


def results(*urls, **more):
    return {
        "results": [{"url": url, "title": f"Hit {n}", "content": f"Snippet {n}"} for n, url in enumerate(urls)]
    } | more


async def test_ddgs_is_the_default(eldon, duckduckgo):
    site = duckduckgo(listing(9))
    entries = (await eldon.call("web_search", query="lamps")).split("\n\n")
    assert (len(entries), entries[0]) == (6, "Title 0\nhttps://found.test/0\nAbout 0")
    assert [seen.query["q"] for seen in site.seen] == ["lamps"]


@pytest.mark.parametrize(("kind", "field"), [("news", "url"), ("images", "image"), ("videos", "content")])
async def test_each_kind_has_its_own_link(eldon, duckduckgo, kind, field):
    links = ("url", "image", "content", "embed_url")
    words = {"title": "Lamp", "excerpt": "Brass", "description": "Brass"}
    items = [words | {name: f"https://found.test/{name}/{n}" for name in links} for n in range(3)]
    duckduckgo(lambda seen: {"results": items} if "vqd" in seen.query else 'vqd="4-1"')
    assert (await eldon.call("web_search", query="lamps", type=kind)).startswith(f"Lamp\nhttps://found.test/{field}/0")


@pytest.mark.parametrize("wall", [Answer("", 403), Answer("", 202), Answer("", 429), "<p>Are you a robot?</p>"])
async def test_a_blocked_search_says_so(eldon, duckduckgo, wall):
    duckduckgo(wall)
    assert "blocked" in await eldon.error("web_search", query="lamps")


async def test_no_results_is_not_called_a_block(eldon, duckduckgo):
    duckduckgo(lambda seen: listing(0 if seen.query["q"] == "zzqx" else 9))
    assert (await eldon.call("web_search", query="zzqx")).startswith("Nothing was found")


async def test_a_lone_result_during_a_block_is_not_passed_off_as_all(eldon, duckduckgo):
    duckduckgo(listing(1))
    assert "[There may be more. The search engines blocked" in await eldon.call("web_search", query="lamps")


async def test_searxng_results_are_distinct_short_and_never_echo_the_query(eldon, searxng):
    found = results("https://a.test/it's", "https://a.test/it's", "javascript:x", "https://b.test/")
    found["results"][3] |= {"content": "word " * 500, "publishedDate": "2026-05-04T10:00:00", "title": "A\nB"}
    site = searxng(found)
    text = await eldon.call("web_search", query="https://mine.test/4711", type="news")
    assert text.startswith("Hit 0\nhttps://a.test/it%27s\nSnippet 0\n\nA B (2026-05-04)\nhttps://b.test/\nword ")
    assert estimate_tokens(text) < 120
    assert site.seen[0].query == {"q": "https://mine.test/4711", "format": "json", "categories": "news"}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer("Forbidden", 403), "add json to search.formats"),
        (Answer("", 429, {"Retry-After": "60"}), "blocked the request: too many were made. Try in 60 seconds"),
        (Answer("<h1>Bad gateway</h1>", 502), "502 Bad Gateway"),
        ("<html>Are you a robot?</html>", "not the JSON"),
        (results(unresponsive_engines=[["google", "CAPTCHA"]]), "blocked or failed (google: CAPTCHA)"),
        (lambda _: time.sleep(1) or {}, "didn't answer within 0.5 seconds"),
    ],
)
async def test_searxng_failures_are_not_empty_results(eldon, searxng, answer, words):
    searxng(answer, "timeout = 0.5" if callable(answer) else "")
    assert words in await eldon.error("web_search", query="lamps")


async def test_deep_reads_the_pages_at_once_and_returns_what_matches(eldon, serve, searxng):
    together = threading.Barrier(3, timeout=5)
    chatter = [f"Paragraph {n} is about the gulls, the rocks and the long grey winter evenings." for n in range(99)]
    pages = {
        "/a": article("One", *chatter, "The Fresnel lens weighs four tonnes."),
        "/b": article("Two", "Nothing to the point."),
        "/c": Answer("", 403),
    }

    def respond(seen):
        together.wait()
        return pages[seen.path]

    site = serve(respond)
    searxng(results(*(site.url + path for path in pages)))
    eldon.write("notes.txt", "read before")
    steps = [call("fs_read", path="notes.txt"), call("web_search", query="Fresnel lens", type="deep"), "Done."]
    outcome = await eldon.run(steps, f"Pages are on {site.url}")
    text = outcome.results[1].text
    assert re.match(rf"(?s)Hit 0\n{site.url}/a\n.*weighs four tonnes", text)
    assert text.endswith(f"/b\nSnippet 1\n\nHit 2\n{site.url}/c\nSnippet 2\n[This page could not be read.]")
    assert estimate_tokens(text) < 400


async def test_deep_asks_before_a_private_address(eldon, serve, searxng):
    inside = serve("<p>router settings</p>")
    searxng(results(inside.url))
    assert (await eldon.run([call("web_search", query="router", type="deep")])).status == "needs_approval"
    assert not inside.seen


async def test_research_from_search_to_a_later_recall_asks_nothing(eldon, serve, searxng, monkeypatch):
    monkeypatch.setattr("eldon.safety.gate.is_public", lambda _: True)
    facts = {"/a": "It was lit in 1874.", "/b": "Its tower is 41 metres tall.", "/c": "It was automated in 1988."}
    site = serve(lambda seen: article("Skarv lighthouse", facts[seen.path]))
    urls = [f"{named(site, f'site{n}.test')}{path}" for n, path in enumerate(facts)]
    searxng(results(*urls))
    summary = "".join(f"{fact} ({url})\n" for fact, url in zip(facts.values(), urls, strict=True))
    steps = [
        call("web_search", query="Skarv lighthouse"),
        *(call("web_fetch", url=url) for url in urls),
        call("fs_write", path="summary.md", content=summary),
        call("memory_store", content="The Skarv lighthouse was lit in 1874."),
        "Written to summary.md.",
    ]
    first = await eldon.run(steps, "Research the Skarv lighthouse on the web, and remember when it was lit.")
    assert (first.status, first.of(ApprovalAsked)) == ("done", [])
    assert not any(result.failed for result in first.results)
    assert all(fact in prompt for fact, prompt in zip(facts.values(), first.model.prompts[2:], strict=False))
    assert (eldon.workspace / "summary.md").read_text() == summary
    later = await eldon.run([call("memory_recall", query="when did the beacon first shine"), "In 1874."])
    assert "lit in 1874" in later.results[0].text
