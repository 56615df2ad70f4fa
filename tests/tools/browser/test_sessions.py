import asyncio
import json
import re

import psutil
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.errors import ToolError
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.core.text import estimate_tokens
from eldon.tools.browser import TOOLSET, program
from eldon.tools.browser.chromium import launched
from eldon.tools.browser.proxy import start_proxy
from eldon.tools.browser.sessions import Sessions
from eldon.tools.browser.traffic import NOWHERE
from eldon.tools.browser.view import paged
from eldon.tools.browser.wire import BrowserSettings, Open
from tests.support.loopback import Answer, loopback
from tests.support.script import ScriptedModel, call, text_of

LOGIN = """<div id=app></div><script>setTimeout(() => app.innerHTML = `<form method=post action=/login>
    <label>User <input name=user></label><label>Password <input type=password name=password></label>
    <button>Log in</button></form>`, 200)</script>"""
CLAIM = """<form method=post action=/claim enctype=multipart/form-data><label>Amount <input name=amount></label>
    <label>Kind <select name=kind><option>Meals<option value=t>Travel</select></label>
    <label>Receipt <input type=file name=receipt></label><button>Send</button></form>"""


def expenses(request):
    if request.path == "/login" and request.body == b"user=ana&password=s3cret":
        return Answer(status=303, headers={"Location": "/", "Set-Cookie": "who=ana; HttpOnly"})
    if request.headers.get("Cookie") != "who=ana":
        return LOGIN
    pages = {"/": "<h1>Hello Ana</h1><iframe src=/form></iframe>", "/form": CLAIM, "/claim": "Claim 4711 is filed."}
    return pages.get(request.path, "")


def act(action, name, value=""):
    """A step that takes its ids from the prompt, as a model does."""

    def step(request):
        prompt = text_of(request.prompt)
        session, target = re.search(r"session_id: (b\w+)", prompt)[1], re.findall(rf"\[(\d+) \w+: {name}", prompt)[-1]
        return call("browser_act", session_id=session, action=action, target=target, value=value)

    return step


def processes_of(home):
    [file] = (home / "browser" / "sessions").glob("*.json")
    keeper = psutil.Process(json.loads(file.read_text())["pid"])
    return [keeper, *keeper.children(recursive=True)]


async def until_gone(processes):
    async with asyncio.timeout(60):
        while any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes):
            await asyncio.sleep(0.05)


async def test_the_web_form_job_parks_resumes_and_leaves_a_login_in_its_profile(eldon, monkeypatch):
    eldon.write("receipt.txt", "Train to Linz")
    with loopback(expenses) as site:
        opening = [call("browser_open", url=site.url, profile="Work"), act("type", "User", "ana")]
        parked = await eldon.run(opening, f"File my claim at {site.url}")
        assert parked.status == "needs_approval"
        processes = processes_of(eldon.home)

        async def approver(question):
            questions.append(question.key)
            return "once"

        questions = []
        login = [act("type", "Password", "s3cret"), act("click", "Log in")]
        claim = [act("type", "Amount", "42"), act("select", "Kind", "travel"), act("upload", "Receipt", "receipt.txt")]
        async with eldon.runtime(ScriptedModel([*login, *claim, act("click", "Send"), "Filed."])) as runtime:
            resumed = await eldon.drive(await runtime.resume(parked.run.id), approver)
        assert questions == ["host:127.0.0.1"] and "Claim 4711" in resumed.results[-1].text
        assert [request.path for request in site.seen if request.method == "POST"] == ["/login", "/claim"]
        sent = next(request.body for request in site.seen if request.path == "/claim")
        assert all(part in sent for part in (b"\r\n42\r\n", b"\r\nt\r\n", b"Train to Linz"))
        await until_gone(processes)

        monkeypatch.setenv("ELDON_BROWSER_IDLE_MINUTES", "0.05")
        opened = eldon.cli_json("call", "browser_open", json.dumps({"url": site.url, "profile": "work"}))["result"]
        assert "Hello Ana" in opened
        await until_gone(processes_of(eldon.home))
        assert "browser_open" in await eldon.error("browser_dom", session_id=opened.split()[1])


async def test_a_keeper_answers_nobody_without_its_key(browser):
    await browser.show("Hello")
    address = json.loads((browser.home / "browser" / "sessions" / f"{browser.id}.json").read_text())
    reader, writer = await asyncio.open_connection("127.0.0.1", address["port"])
    writer.write(b'{"key": "guess", "order": null}\n')
    assert await reader.read() == b""
    writer.close()
    assert "Hello" in browser.eldon.cli_json("call", "browser_dom", json.dumps({"session_id": browser.id}))["result"]


async def test_the_session_unused_for_longest_makes_room(eldon, monkeypatch):
    monkeypatch.setattr("eldon.tools.browser.sessions.MAX_SESSIONS", 1)
    sessions = Sessions(Settings.load())
    for name in ("b000001", "b000002"):
        assert await sessions.start(name, eldon.workspace, say_nothing)
    assert [await sessions.close("b000001"), await sessions.close("b000002")] == [False, True]


async def test_chromium_calls_no_service_of_its_own(eldon):
    async def connect(host, port):
        hosts.add(host)
        if host != "127.0.0.1":
            raise ToolError("Refused.")
        return await asyncio.open_connection(host, port)

    hosts, settings = set(), Settings.load()
    chromium = await program.obtain(
        settings.home, settings.workspace, settings.section("browser", BrowserSettings).path, say_nothing
    )
    with loopback(expenses) as site:
        opening = Open(site.url, headless=True, profile="", human_pace=False)
        async with launched(settings.home, chromium, await start_proxy(connect), opening) as context:
            await context.pages[0].goto(site.url)
            await context.pages[0].get_by_label("User").fill("ana")
            await asyncio.sleep(2)
    assert hosts - {NOWHERE} == {"127.0.0.1"}


async def test_bad_arguments_and_settings_say_what_to_do(eldon, monkeypatch):
    eldon.write("page.html", "Hello")
    assert "profile's name" in await eldon.error("browser_open", url="page.html", profile="../../.ssh")
    assert "doesn't exist" in await eldon.error("browser_open", url="missing.html")
    assert "not an http" in await eldon.error("browser_open", url="chrome://settings")
    assert "No browser session" in await eldon.error("browser_close", session_id="../../eldon")
    monkeypatch.setenv("ELDON_BROWSER_PATH", "no-such-browser")
    assert "ELDON_BROWSER_PATH" in await eldon.error("browser_open", url="page.html")


async def test_a_failed_download_of_chromium_is_explained(eldon, monkeypatch, tmp_path):
    eldon.write("page.html", "Hello")
    monkeypatch.delenv("ELDON_BROWSER_PATH", raising=False)
    monkeypatch.setattr("eldon.tools.browser.program._PROGRAMS", ())
    with loopback(lambda request: Answer(status=404)) as mirror:
        monkeypatch.setenv("PLAYWRIGHT_DOWNLOAD_HOST", mirror.url)
        monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "browsers"))
        assert "couldn't be downloaded" in await eldon.error("browser_open", url="page.html")
    assert mirror.seen


@given(st.lists(st.text("ab 1", max_size=15)))
def test_parts_fit_and_lose_no_line(texts):
    pages = paged(texts, 20)
    assert [text for page in pages for text in page] == texts
    assert all(sum(estimate_tokens(text) + 1 for text in page) <= 20 for page in pages)


def test_cues_are_precise():
    assert TOOLSET.called_for("Log in to shop.example.com and fill in the contact form")
    assert not TOOLSET.called_for("Fix the login form's layout in old browsers")


async def test_eldon_stop_closes_the_sessions(eldon):
    eldon.write("page.html", "Hello")
    session = (await eldon.call("browser_open", url="page.html")).split()[1]
    assert eldon.cli("stop").stdout.endswith("Closed 1 browser session.\n")
    assert "No browser session" in await eldon.error("browser_dom", session_id=session)
