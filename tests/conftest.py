import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support import lab
from tests.support.harness import Harness
from tests.support.puppet import puppeteer

# Hundreds of child processes would each compile ELDON again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def eldon(tmp_path, monkeypatch):
    """ELDON with its own home, user's folder and workspace. Only downloads are shared between tests."""
    for name in os.environ:
        if name.startswith("ELDON_") and name != "ELDON_BROWSER_PATH":
            monkeypatch.delenv(name)
    user, workspace, home = tmp_path / "user", tmp_path / "user" / "work", tmp_path / "home"
    workspace.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("USERPROFILE", str(user))
    monkeypatch.setenv("ELDON_HOME", str(home))
    monkeypatch.setenv("ELDON_CACHE", str(lab.CACHE))
    monkeypatch.chdir(workspace)
    return Harness(home, workspace)


@pytest.fixture(scope="session")
def llama_server():
    with ThreadPoolExecutor() as pool:  # It needs an event loop of its own.
        return pool.submit(lab.llama_server).result()


@pytest.fixture(scope="session")
def tiny(llama_server):
    """The URL of a llama-server that runs the tiny Gemma, laid out as ELDON launches one."""
    with lab.serving(llama_server, lab.tiny_gemma(), "--ctx-size", "16384", "--parallel", "2", "--swa-full") as url:
        yield url


@pytest.fixture
def puppet(tiny):
    """`puppet(steps).url` is a backend on which the tiny Gemma says what `steps` say."""
    with ExitStack() as stack:
        yield lambda steps, upstream=tiny: stack.enter_context(puppeteer(upstream, steps))
