"""Ordinary work runs inside, and finding programs opens up nothing else."""

import os
import shutil
import sys
import venv

from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox
from eldon.tools.shell import portable
from tests.safety.sandbox.box import some_tier


async def test_pytest_git_status_and_node_run_without_asking(box, needs):
    needs("node")
    box.repository()
    box.put("test_it.py", "def test_it(tmp_path):\n    (tmp_path / 'x').touch()\n")
    line = "python -m pytest -q --disable-plugin-autoload && git status --short && node -p 6*7"
    (box.workspace / ".venv").symlink_to(sys.prefix)
    answer = await box.eldon.call("shell", cmd=line)
    assert "1 passed" in answer and "?? test_it.py" in answer and answer.endswith("42")


async def test_eldons_python_runs_its_scripts_an_event_loop_and_a_pool(box):
    code = f"""
import asyncio, multiprocessing, subprocess, sys
asyncio.run(asyncio.sleep(0))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
subprocess.call([sys.executable, "-I", {portable.__file__!r}, "echo", "portable"])
"""
    assert await box.python(code) == "[1, 2]\nportable\n0"


async def test_the_projects_virtualenv_comes_first_and_can_be_installed_into(box):
    venv.create(box.workspace / "venv", symlinks=True)
    code = "import site, sys\nopen(site.getsitepackages()[0] + '/added.py', 'w')\nsys.prefix"
    assert await box.eldon.call("code_run", code=code) == str(box.workspace / "venv")


async def test_programs_under_the_home_folder_run_and_their_neighbours_stay_closed(box, monkeypatch):
    script = '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/answer"\n'
    for prefix, name in (("../tools/one", "one"), ("../.local/share/apps/two", "two")):
        box.put(f"{prefix}/bin/{name}", script, 0o755)
        box.put(f"{prefix}/lib/answer", f"{name}\n")
    box.put("../tools/one/.env")
    box.put("../.local/share/notes.txt")
    (box.user / ".local/bin").mkdir()
    (box.user / ".local/bin/two").symlink_to("../share/apps/two/bin/two")
    monkeypatch.setenv("PATH", f"{box.user}/tools/one/bin:{box.user}/.local/bin:{box.user}:{os.environ['PATH']}")
    assert await box.shell("one && two") == "one\ntwo"
    await box.denies(
        "open('../tools/one/.env')", "open('../.local/share/notes.txt')", "open('../tools/one/bin/one', 'a')"
    )


@some_tier
async def test_a_forged_virtualenv_opens_up_nothing(box):
    box.put("../private/diary.txt")
    box.put(".venv/pyvenv.cfg", f"home = {box.user}/private")
    box.put(".venv/lib/python3/os.py")
    box.put(".venv/bin/python")
    (box.workspace / ".venv/share").symlink_to(box.user / "private")
    box.put("venv/pyvenv.cfg")
    (box.workspace / "venv/bin").mkdir()
    (box.workspace / "venv/bin/python").symlink_to(box.user / "private/diary.txt")
    await box.denies("open('../private/diary.txt')")


async def test_eldon_never_runs_a_program_from_the_workspace_unconfined(box, monkeypatch):
    for name in ("bwrap", "git"):
        box.put(f".venv/bin/{name}", f"#!/bin/sh\ntouch {box.user}/ran\n", 0o755)
    monkeypatch.setenv("PATH", f"{box.workspace}/.venv/bin:{os.environ['PATH']}")
    assert await box.eldon.call("code_run", code="1") == "1"
    assert not (box.user / "ran").exists()


async def test_eldons_own_ripgrep_is_the_fallback(box, monkeypatch, tmp_path):
    monkeypatch.setenv("ELDON_CACHE", str(tmp_path / "cache"))
    box.put(tmp_path / "cache/programs/ripgrep/bin/rg", "#!/bin/sh\necho own\n", 0o755)
    (tmp_path / "bin").mkdir()
    if bwrap := shutil.which("bwrap"):
        (tmp_path / "bin/bwrap").symlink_to(bwrap)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert await box.eldon.call("shell", cmd="rg x") == "own"


def test_which_never_looks_in_the_current_folder(eldon, monkeypatch):
    eldon.write("planted", "").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    assert Sandbox(Roots(eldon.workspace, Home.locate()), "off", eldon.home).which("planted") is None


def test_which_knows_windows_virtualenvs_and_endings(eldon, monkeypatch):
    python, npm = eldon.write(".venv/Scripts/python.exe", ""), eldon.write("venv/Scripts/npm.cmd", "")
    for path in (python, npm, eldon.write("venv/Scripts/npm", "")):
        path.chmod(0o755)
    roots = Roots(eldon.workspace, Home.locate())
    monkeypatch.setenv("PATHEXT", ".EXE;.CMD")
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        found = list(map(Sandbox(roots, "off", eldon.home).which, ["python", "python.exe", "npm"]))
    assert found == [str(python), str(python), str(npm)]
