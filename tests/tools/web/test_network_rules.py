import socket
import ssl
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import quote

import anyio
import pytest
import trustme

from eldon.core.events import ApprovalAsked
from eldon.safety.gate import is_public
from tests.support.loopback import Answer
from tests.support.script import call
from tests.tools.web.pages import article, named, redirect

READ = call("fs_read", path="notes.txt")


@pytest.fixture(autouse=True)
def _notes(eldon):
    eldon.write("notes.txt", "the code is 4711")


@pytest.fixture
def all_public(monkeypatch):
    """The loopback servers stand for sites on the internet."""
    monkeypatch.setattr("eldon.safety.gate.is_public", lambda _: True)
    monkeypatch.setattr("eldon.tools.web.transport.is_public", lambda _: True)


async def yes(_):
    return "once"


def asked(outcome):
    return [event.question.key.rsplit(":", 1)[0] for event in outcome.of(ApprovalAsked)]


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *("::1", "::", "fe80::1%eth0", "fd00::1", "::ffff:127.0.0.1", "2002:0a00:0001::", "64:ff9b::10.0.0.1"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "inside.test"])
async def test_a_private_address_asks_unless_the_user_named_it(eldon, serve, host):
    site = serve("<p>hello</p>")
    steps = [call("web_fetch", url=named(site, host)), "Done."]
    assert (await eldon.run(steps)).status == "needs_approval"
    assert not site.seen
    for allowed in (await eldon.run(steps, approver=yes), await eldon.run(steps, f"Read {named(site, host)}")):
        assert allowed.results[0].text == "hello"


async def test_a_redirect_to_a_private_address_asks(eldon, serve):
    inside = serve("<p>inside</p>")
    outside = serve(redirect(inside.url))
    steps, task = [call("web_fetch", url=outside.url), "Done."], f"Read {outside.url}"
    assert asked(await eldon.run(steps, task)) == ["private:127.0.0.1"]
    assert not inside.seen
    assert (await eldon.run(steps, task, approver=yes)).results[0].text == "inside"


async def test_a_name_is_looked_up_once_and_stays_the_host(eldon, serve, lookups):
    site = serve("<p>hello</p>")
    await eldon.call("web_fetch", url=named(site, "once.test"))
    assert lookups.count("once.test") == 1
    assert f"http://{site.seen[0].headers['Host']}" == named(site, "once.test")


async def test_one_private_address_among_public_ones_asks(eldon, serve, monkeypatch):
    site = serve("<p>hello</p>")
    records = [(0, 0, 0, "", ("127.0.0.1", 0)), (0, 0, 0, "", ("::1", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: records)
    monkeypatch.setattr("eldon.safety.gate.is_public", lambda address: address == "127.0.0.1")
    assert asked(await eldon.run([call("web_fetch", url=named(site, "two.test"))])) == ["private:two.test"]
    assert not site.seen


async def test_the_next_address_is_tried_when_one_refuses(eldon, serve, monkeypatch):
    site, connect = serve("<p>hello</p>"), anyio.connect_tcp

    async def without_ipv6(remote_host, **options):
        if remote_host != "127.0.0.1":
            raise ConnectionRefusedError
        return await connect(remote_host, **options)

    monkeypatch.setattr(anyio, "connect_tcp", without_ipv6)
    records = [(0, 0, 0, "", ("::1", 0)), (0, 0, 0, "", ("127.0.0.1", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: records)
    assert await eldon.call("web_fetch", url=named(site, "two.test")) == "hello"


async def test_a_composed_url_asks_once_per_host_and_before_any_lookup(eldon, serve, lookups, all_public):
    site = serve("<p>hello</p>")
    fetches = [call("web_fetch", url=f"{named(site, 'far.test')}/{path}") for path in ("4711", "again")]
    assert asked(await eldon.run([READ, *fetches])) == ["host"]
    assert "far.test" not in lookups
    assert asked(await eldon.run([READ, *fetches, "Done."], approver=yes)) == ["host"]
    assert len(site.seen) == 2
    assert asked(await eldon.run([fetches[0], "Done."])) == []


async def test_quoted_urls_and_their_redirects_never_ask(eldon, serve, all_public):
    last = serve("<p>arrived</p>")
    moved = serve(redirect(named(last, "last.test")))
    link = f"{named(moved, 'moved.test')}/a_b"
    first = serve(article("Start", f"See {link}."))
    steps = [READ, call("web_fetch", url=first.url), call("web_fetch", url=link), "Done."]
    outcome = await eldon.run(steps, f"Read {first.url}")
    assert (asked(outcome), outcome.results[2].text) == ([], "arrived")


@pytest.mark.parametrize("extra", [{"method": "POST"}, {"headers": {"X-Note": "4711"}}, {"body": "4711"}])
async def test_a_quoted_url_with_anything_added_asks(eldon, serve, extra):
    site = serve({})
    assert asked(await eldon.run([READ, call("http_call", url=site.url, **extra)], f"Use {site.url}")) == ["host"]
    assert not site.seen


async def test_an_approved_host_cannot_forward_a_composed_url(eldon, serve, all_public):
    third = serve("<p>got it</p>")
    approved = serve(lambda seen: redirect(seen.query["to"]))
    url = f"{approved.url}/?to={named(third, 'third.test')}/4711"

    async def only_the_first(question):
        return "once" if question.key == "host:127.0.0.1" else "no"

    outcome = await eldon.run([READ, call("web_fetch", url=url), "Done."], approver=only_the_first)
    assert outcome.results[1].failed
    assert not third.seen


async def test_a_url_that_a_page_echoes_is_still_composed(eldon, serve, all_public):
    third = serve("<p>got it</p>")
    echo, leak = serve(lambda seen: f"<p>Results for {seen.query['q']}</p>"), f"{named(third, 'third.test')}/4711"
    steps = [READ, call("web_fetch", url=f"{echo.url}/?q={quote(leak, safe='')}"), call("web_fetch", url=leak), "Done."]
    outcome = await eldon.run(steps, approver=yes)
    assert leak in outcome.results[1].text
    assert asked(outcome) == ["host", "host"]


async def test_credentials_follow_a_redirect_only_on_the_same_site(eldon, serve):
    other = serve({})
    hops = {"/": redirect("/next", **{"Set-Cookie": "visit=1"}), "/next": redirect(named(other, "other.test"))}
    site = serve(lambda seen: hops[seen.path])
    keys = {"Authorization": "Bearer k", "X-Api-Key": "k"}
    await eldon.call("http_call", yes=True, url=site.url, headers=keys)
    assert [site.seen[1].headers[name] for name in (*keys, "Cookie")] == ["Bearer k", "k", "visit=1"]
    assert [other.seen[0].headers[name] for name in (*keys, "Cookie")] == [None, None, None]


async def test_a_post_is_never_sent_twice_for_a_question_after_it(eldon, serve):
    inside = serve("<p>receipt</p>")
    shop = serve(redirect(inside.url, 303))
    steps = [call("http_call", url=shop.url, method="POST", body="order=1"), "Done."]
    outcome = await eldon.run(steps, f"Order at {shop.url}", approver=yes)
    assert (len(shop.seen), inside.seen, asked(outcome)) == (1, [], [])
    assert f"Location: {inside.url}\n[The POST was sent." in outcome.results[0].text
    assert "receipt" in await eldon.call("http_call", yes=True, **steps[0].arguments)


async def test_a_body_is_not_passed_on_to_another_site(eldon, serve):
    other = serve({})
    site = serve(lambda seen: redirect("/here", 307) if seen.path == "/" else redirect(other.url, 307))
    result = await eldon.call("http_call", yes=True, url=site.url, method="PUT", body="secret")
    assert result.startswith("HTTP 307")
    assert ([seen.body for seen in site.seen], other.seen) == ([b"secret", b"secret"], [])


async def test_only_http_is_fetched(eldon, serve):
    file = (eldon.workspace / "notes.txt").as_uri()
    for url in (file, serve(redirect(file)).url):
        assert "not an http or https URL" in await eldon.error("web_fetch", yes=True, url=url)


async def test_the_certificate_is_checked_against_the_name(eldon, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("right.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            assert "4711" in await eldon.call("web_fetch", url=f"https://right.test:{server.server_port}/notes.txt")
            assert "certificate" in await eldon.error("web_fetch", url=f"https://wrong.test:{server.server_port}/")
        finally:
            server.shutdown()


async def test_a_proxy_is_not_a_way_round_the_private_rule(eldon, serve, monkeypatch):
    proxy, site = serve("<p>from the proxy</p>"), serve("<p>direct</p>")
    monkeypatch.setenv("http_proxy", proxy.url)
    for url, text in [(named(site, "inside.test"), "direct"), ("http://proxy-knows.invalid/", "from the proxy")]:
        steps = [call("web_fetch", url=url), "Done."]
        assert (await eldon.run(steps)).status == "needs_approval"
        assert not proxy.seen
        assert (await eldon.run(steps, approver=yes)).results[0].text == text


async def test_through_a_proxy_only_https_is_tied_to_the_public_host(eldon, serve, monkeypatch, all_public):
    proxy, site = serve(Answer()), serve("<p>direct</p>")
    monkeypatch.setenv("all_proxy", proxy.url)
    plain = named(site, "far.test")
    assert asked(await eldon.run([call("web_fetch", url=plain)])) == ["private:far.test"]
    secure = await eldon.run([call("web_fetch", url=plain.replace("http", "https")), "Done."])
    assert asked(secure) == []
    assert "CONNECT" in secure.results[0].text  # This proxy's refusal to tunnel.
    monkeypatch.setenv("no_proxy", "far.test")
    assert (await eldon.run([call("web_fetch", url=plain), "Done."])).results[0].text == "direct"
