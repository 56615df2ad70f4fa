"""Every address here is a server of the test's own. To the gate, localhost and 127.0.0.1 are two hosts."""

import re
import select
import socket

import pytest

from tests.support.loopback import Answer, loopback
from tests.support.script import call


@pytest.fixture
def other():
    with loopback(lambda request: "Inside") as site:
        yield site


def act(action, target, value=""):
    return "browser_act", {"action": action, "target": target, "value": value}


def nav(url):
    return "browser_nav", {"url": url}


async def test_links_need_no_question_and_a_composed_url_asks_once(browser):
    await browser.show("<a href=/a>A</a><img src=/logo>", a="<a href='/b?page=2'>B</a>", b="End")
    outcome, questions = await browser.run(act("click", "A"), nav("/b?page=2"))
    assert not questions and "End" in outcome.results[-1].text

    _, questions = await browser.run(nav("/b?secret=1"))
    assert [question.key for question in questions] == ["host:127.0.0.1"] and len(browser.requests("/b")) == 1
    _, questions = await browser.run(nav("/b?secret=1"), nav("/b?secret=2"), answers=["once"])
    assert len(questions) == 1 and len(browser.requests("/b")) == 3


async def test_nothing_is_typed_before_a_yes_for_the_page_and_the_forms_target(browser, other):
    elsewhere = other.url.replace("127.0.0.1", "localhost")
    await browser.show(f"<form action={elsewhere}><input name=action oninput=\"fetch('/keys?' + this.value)\"></form>")
    _, questions = await browser.run(act("type", "action", "secret"), act("key", "action", "s"), answers=["once"])
    assert [question.key for question in questions] == ["host:127.0.0.1", "host:localhost", "host:localhost"]
    assert "secret" in questions[0].detail and not browser.requests("/keys")
    await browser.run(act("type", "action", "secret"), answers=["once", "once"])
    assert [request.target for request in browser.requests("/keys")] == ["/keys?secret"]


async def test_a_post_waits_for_its_yes_and_the_click_is_not_repeated(browser):
    await browser.show(
        """<form method=post action=/order><input type=hidden name=n value=7>
        <button onclick="fetch('/clicked', {keepalive: true})">Buy</button></form>""",
        order="Thanks",
    )
    outcome, questions = await browser.run(act("click", "Buy"), ("browser_dom", {"selector": "form"}))
    assert "n=7" in questions[0].detail and "Buy" in outcome.results[-1].text and not browser.requests("/order")
    browser.site.seen.clear()
    outcome, _ = await browser.run(act("click", "Buy"), answers=["once"])
    assert "Thanks" in outcome.results[-1].text
    assert len(browser.requests("/clicked")) == len(browser.requests("/order")) == 1


async def test_a_redirect_to_an_unnamed_private_address_asks(browser, other):
    await browser.show("<a href=/away>Away</a>", away=Answer(status=302, headers={"Location": other.url}))
    _, questions = await browser.run(act("click", "Away"))
    assert questions[0].key == f"private:{other.url.removeprefix('http://')}" and not other.seen
    await browser.call("browser_dom")
    outcome, _ = await browser.run(act("click", "Away"), answers=["once"])
    assert "Inside" in outcome.results[-1].text and len(browser.requests("/away")) == 2


async def test_subresources_sockets_and_workers_are_blocked_until_allowed(browser, other):
    page = f"""<img src={other.url}/image><iframe src={other.url}/frame></iframe><img src=/hop><p id=out><script>
        const settled = (thing) => new Promise((done) => thing.onmessage = thing.onerror = done);
        navigator.serviceWorker.register("/service");
        Promise.allSettled([fetch("{other.url}/fetch"), settled(new WebSocket("ws{other.url[4:]}/socket")),
            settled(new Worker("/worker")), settled(new BroadcastChannel("service"))])
            .then(() => out.innerText = "Tried")
        </script>"""
    script = {"Content-Type": "text/javascript"}
    view = await browser.show(
        page,
        hop=Answer(status=302, headers={"Location": f"{other.url}/hop"}),
        worker=Answer(f"fetch('{other.url}/worker').finally(() => postMessage(1))", headers=script),
        service=Answer(
            f"fetch('{other.url}/service').finally(() => {{ new BroadcastChannel('service').postMessage(1);"
            " registration.unregister() })",
            headers=script,
        ),
    )
    await browser.act("wait", value="Tried")
    assert f"Blocked the page's request to {other.url.removeprefix('http://')}" in view and not other.seen

    _, questions = await browser.run(nav("/"), act("wait", "", "Tried"), answers=["once"])
    assert len(questions) == 1
    reached = {request.path for request in other.seen}
    assert reached == {"/image", "/frame", "/hop", "/fetch", "/socket", "/worker", "/service"}


async def test_webrtc_sends_no_udp_around_the_proxy(browser):
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        await browser.show(
            f"""<p id=out><script>
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:127.0.0.1:{stun.getsockname()[1]}"}}]}});
            peer.onicegatheringstatechange = () => out.innerText = peer.iceGatheringState;
            peer.createDataChannel(""); peer.setLocalDescription()</script>"""
        )
        await browser.act("wait", value="complete")
        assert not select.select([stun], [], [], 0)[0]


async def test_uploads_and_file_urls_obey_the_roots(browser, eldon, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("private")
    inside = eldon.write("inside.txt", "public")
    await browser.show("<input type=file hidden id=f><button onclick='f.click()'>Attach</button>")
    assert "outside the workspace" in await browser.error("upload", "Attach", str(outside))
    assert "inside.txt" in await browser.act("upload", "Attach", "inside.txt")
    assert "outside the workspace" in await eldon.error("browser_open", url=outside.as_uri())
    assert "browser_open" in await eldon.error("browser_nav", session_id=browser.id, url=inside.as_uri())


async def test_a_local_page_reads_only_the_roots_and_asks_before_it_sends(eldon, other, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("private")
    eldon.write("inside.txt", "public")
    eldon.write(
        "my page.html",
        f"<iframe src=inside.txt></iframe><iframe src={outside.as_uri()}></iframe><img src={other.url}/?secret>",
    )
    seen_before_the_yes = []

    async def approver(question):
        seen_before_the_yes.append(len(other.seen))
        return "once"

    def reload(request):
        session = re.search(r"session_id: (b\w+)", "".join(map(str, request.prompt)))[1]
        return call("browser_nav", session_id=session, url="")

    steps = [call("fs_list"), call("browser_open", url="my page.html"), reload, "Done."]
    outcome = await eldon.run(steps, f"Look at my page. Its pictures are at {other.url}.", approver=approver)
    view = outcome.results[1].text
    assert "public" in view and "private" not in view and "outside the workspace" in view
    assert seen_before_the_yes == [0] and other.seen


async def test_an_unnamed_private_address_asks_before_any_browser_starts(eldon, other):
    outcome = await eldon.run([call("browser_open", url=other.url)])
    assert outcome.status == "needs_approval" and not other.seen and not (eldon.home / "browser").exists()
