import asyncio
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from eldon.core.settings import Settings
from eldon.core.task import Task
from eldon.tools.browser.sessions import Sessions
from tests.support.loopback import Answer, loopback
from tests.support.script import call


def close_all(home):
    with ThreadPoolExecutor() as pool:  # It needs an event loop of its own.
        pool.submit(asyncio.run, Sessions(Settings.load(home)).close_all()).result()


@pytest.fixture
def eldon(eldon):
    if not (os.environ.get("CI") or os.environ.get("ELDON_BROWSER_PATH") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    yield eldon
    close_all(eldon.home)


class Browser:
    """One Chromium and one site for many tests, since starting it is most of their time."""

    def __init__(self, home, site, pages):
        self.home, self.site, self.pages = home, site, pages
        self.eldon = self.id = None

    async def show(self, html, **others):
        self.pages.clear()
        self.pages.update({"/": html} | {f"/{name}": page for name, page in others.items()})
        self.site.seen.clear()
        if self.id:
            return await self.call("browser_nav", url=f"{self.site.url}/")
        view = await self.eldon.call("browser_open", url=f"{self.site.url}/")
        self.id = re.match(r"session_id: (\w+)", view)[1]
        return view

    async def call(self, tool, **arguments):
        return await self.eldon.call(tool, session_id=self.id, **arguments)

    async def act(self, action, target="", value=""):
        return await self.call("browser_act", action=action, target=target, value=value)

    async def error(self, action, target="", value=""):
        return await self.eldon.error("browser_act", session_id=self.id, action=action, target=target, value=value)

    async def run(self, *steps, answers=()):
        """A run that reads the page and then takes `steps`. Its outcome, and the questions that it raised."""
        questions, answers = [], list(answers)

        async def approver(question):
            questions.append(question)
            return answers.pop(0) if answers else "no"

        calls = [call(tool, session_id=self.id, **arguments) for tool, arguments in [("browser_dom", {}), *steps]]
        return await self.eldon.run([*calls, "Done."], Task("Do it.", origin="chat"), approver=approver), questions

    def requests(self, path):
        return [request for request in self.site.seen if request.path == path]


@pytest.fixture(scope="package")
def shared_browser(tmp_path_factory):
    home, pages = tmp_path_factory.mktemp("home"), {}
    with loopback(lambda request: pages.get(request.path) or Answer("Missing", 404)) as site:
        yield Browser(home, site, pages)
        close_all(home)


@pytest.fixture
def browser(shared_browser, eldon, monkeypatch):
    monkeypatch.setenv("ELDON_HOME", str(shared_browser.home))
    shared_browser.eldon = eldon
    return shared_browser
