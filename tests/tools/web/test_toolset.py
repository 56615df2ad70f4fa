import subprocess
import sys

import pytest

from eldon.tools.web import TOOLSET


@pytest.mark.parametrize("task", ["Summarise https://a.test/x.", "Search the web for tides", "Look it up online"])
def test_tasks_that_need_the_web(task):
    assert TOOLSET.called_for(task)


@pytest.mark.parametrize("task", ["Search my notes for tides", "Fix the web server's tests", "Fetch the branch"])
def test_tasks_that_do_not(task):
    assert not TOOLSET.called_for(task)


def test_declaring_the_tools_imports_none_of_their_libraries():
    code = "import sys, eldon.tools.web, eldon.tools.commerce; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"eldon.tools.web", "ddgs", "httpx2", "lxml", "trafilatura", "w3lib"} & set(modules) == {"eldon.tools.web"}
