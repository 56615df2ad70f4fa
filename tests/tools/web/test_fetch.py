import gzip
import io
import itertools
import re
import time
import tracemalloc

import pytest
from reportlab.pdfgen.canvas import Canvas

from eldon.core.text import estimate_tokens
from tests.support.loopback import Answer
from tests.support.script import call
from tests.tools.web.pages import article, redirect

PLAIN = {"Content-Type": "text/plain"}


def drip(first):
    yield first
    while True:
        time.sleep(0.02)
        yield b"."


async def test_a_page_comes_as_its_main_text(eldon, serve):
    page = article("Lighthouses", "Set max_size to 2*3.", "</p><h2>Lamps</h2><pre>a\\_b\n    c</pre><p>")
    text = await eldon.call("web_fetch", url=serve(page).url)
    assert text.startswith("# Lighthouses\n\nSet max_size to 2*3.\n\n## Lamps\n\n```\na\\_b\n    c\n```")
    assert not re.search("Shop|rights|track|Coast News", text)


async def test_a_page_that_wants_javascript_names_the_browser(eldon, serve):
    assert "browser_open" in await eldon.call("web_fetch", url=serve("<noscript>Turn on JavaScript</noscript>").url)


@pytest.mark.parametrize(
    ("words", "encoding", "header", "meta"),
    [
        ("灯台の歴史", "shift_jis", "text/html; charset=Shift_JIS", ""),
        ("Маяк на мысе", "koi8-r", "text/html", '<meta charset="koi8-r">'),
        ("灯塔 镕", "gbk", "text/html", '<meta http-equiv="Content-Type" content="text/html; charset=gb2312">'),
        ("“Café” €5", "cp1252", "text/html; charset=ISO-8859-1", ""),
        ("Café", "utf-8", "text/html; charset=utf-8", '<meta charset="koi8-r">'),
        ("Café", "utf-8-sig", "text/html; charset=ISO-8859-1", ""),
        ("Café", "utf-16", "text/html", ""),
        ("Café", "utf-8", "text/html; charset=nonsense", ""),
        ("Café", "utf-8", "", ""),
        ("Café", "cp1252", "text/html", ""),
    ],
)
async def test_any_declared_encoding(eldon, serve, words, encoding, header, meta):
    page = article("Title", words).replace("<head>", f"<head>{meta}").encode(encoding)
    text = await eldon.call("web_fetch", url=serve(Answer(page, headers={"Content-Type": header})).url)
    assert text.startswith(f"# Title\n\n{words}\n")


async def test_a_long_page_is_paged_without_another_download(eldon, serve):
    site = serve(article("Log", *(f"On night {n} the keeper saw ship number {n * 7} go by." for n in range(900))))
    steps = [call("web_fetch", url=site.url), call("result_read", id="r1", find="night 456 "), "Done."]
    outcome = await eldon.run(steps, f"Read {site.url}")
    first, second, _ = map(estimate_tokens, outcome.model.prompts)
    assert second - first < 8192 // 6 + 100
    assert 'result_read id="r1"' in outcome.model.prompts[1]
    assert "ship number 3192" in outcome.results[1].text
    assert len(site.seen) == 1


async def test_links_are_listed_whole_and_can_be_followed_without_asking(eldon, serve):
    anchors = """<a href="#top">Top</a><a href="Murphy's law#x"> The\nlaw </a><a href="javascript:go()">Go</a>"""
    site = serve(anchors + '<a href="http://[">Broken</a>')
    target = f"{site.url}/wiki/Murphy%27s%20law"
    steps = [call("web_fetch", url=f"{site.url}/wiki/", links=True), call("web_fetch", url=target), "Done."]
    outcome = await eldon.run(steps, f"Read {site.url}/wiki/")
    assert (outcome.status, outcome.results[0].text) == ("done", f"1 link\nThe law {target}")


async def test_a_page_that_forwards_says_where(eldon, serve):
    site = serve('<meta http-equiv="refresh" content="0; URL=\'/new\'">')
    assert await eldon.call("web_fetch", url=site.url) == f"The page forwards to {site.url}/new"


async def test_a_pdf_comes_with_its_page_numbers_from_another_process(eldon, serve, monkeypatch):
    monkeypatch.setattr("pypdfium2.PdfDocument", None)
    canvas = Canvas(file := io.BytesIO())
    for words in ("First words", "Second words"):
        canvas.drawString(72, 720, words)
        canvas.showPage()
    canvas.save()
    site = serve(Answer(file.getvalue(), headers={"Content-Type": "application/octet-stream"}))
    assert await eldon.call("web_fetch", url=site.url) == "[Page 1 of 2]\nFirst words\n\n[Page 2 of 2]\nSecond words"


async def test_plain_text_is_left_alone_and_a_scheme_is_optional(eldon, serve):
    site = serve(Answer(b"<html> is a tag\r\n  x_y", headers=PLAIN))
    assert await eldon.call("web_fetch", url=site.url.removeprefix("http://")) == "<html> is a tag\n  x_y"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer("Prove that you are human", 403), "blocked the request (403 Forbidden)"),
        (Answer("", 429, {"Retry-After": "30"}), "in 30 seconds"),
        (Answer("Not here", 404), "404 Not Found"),
        (Answer("Oops", 500), "500 Internal Server Error"),
        (redirect("/again"), "redirects more than 10 times"),
        (redirect("http://x.invalid:port/"), "302 Found"),
        (Answer('<html><body><div id="app"></div><script>draw()</script>'), "browser_open"),
        (Answer(""), "no text"),
        (Answer("<div>" * 3000), "2,048 deep"),
        (Answer(b"", headers=PLAIN), "empty"),
        (Answer(b"PK\x03\x04\0\0", headers={"Content-Type": "application/zip"}), "application/zip, not a page"),
        (Answer(b"%PDF-1.7 and no more"), "damaged"),
        (Answer(b"not gzip", headers={"Content-Encoding": "gzip"}), "compression is damaged"),
        (Answer(gzip.compress(gzip.compress(b"x")), headers={"Content-Encoding": "gzip, gzip"}), "more than once"),
    ],
)
async def test_a_failure_names_its_cause(eldon, serve, answer, words):
    assert words in await eldon.error("web_fetch", url=serve(answer).url)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("https://nowhere.invalid/", "could not be found"),
        ("http://a b.invalid", "a%20b.invalid could not be found"),
        ("http://[bad", "not a valid URL"),
        ("http://x.invalid:99999/", "no port 99999"),
        ("http://x.invalid/a\nb", "not a valid URL"),
        ("http://xn--a.invalid/", "URL|found"),
        ("", "URL"),
    ],
)
async def test_a_bad_url_gets_a_clear_error(eldon, url, words):
    assert re.search(words, await eldon.error("web_fetch", url=url))


async def test_an_endless_download_stops_at_the_limit(eldon, serve):
    text = serve(lambda _: Answer(itertools.repeat(b"more words\n" * 9000), headers=PLAIN))
    result = await eldon.call("web_fetch", url=text.url)
    assert result.startswith("[Incomplete: the download was stopped at the limit of 5 MB.]\nmore words")
    pdf = serve(lambda _: Answer(itertools.repeat(b"%PDF-" * 200_000)))
    assert "limit of 50 MB" in await eldon.error("web_fetch", url=pdf.url)


async def test_a_compression_bomb_is_never_unpacked_whole(eldon, serve):
    site = serve(Answer(gzip.compress(b"\0" * (10 << 20)) * 200, headers={"Content-Encoding": "gzip"}))
    tracemalloc.start()
    try:
        assert "limit of 5 MB" in await eldon.call("http_call", url=site.url)
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


async def test_a_slow_server_is_given_up_on(eldon, serve):
    eldon.configure("config.toml", "[web]\ntimeout = 0.5")
    dripping = serve(lambda _: Answer(drip(b"so far"), headers=PLAIN))
    assert "limit of 0.5 seconds.]\nso far" in await eldon.call("web_fetch", url=dripping.url)
    silent = serve(lambda _: time.sleep(1) or "late")
    assert "Check its effect before resending" in await eldon.error("http_call", url=silent.url, method="POST")


async def test_a_page_that_breaks_off_says_so(eldon, serve):
    site = serve(Answer(iter([b"half"]), headers=PLAIN | {"Content-Length": "99"}))
    assert await eldon.call("web_fetch", url=site.url) == "[Incomplete: the connection broke.]\nhalf"
