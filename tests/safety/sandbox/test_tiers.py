"""Choosing a tier."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox, seatbelt, selftest
from eldon.safety.sandbox.tiers import Tier
from eldon.safety.sandbox.view import Access, View
from tests.safety.sandbox.box import only

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It is about Linux's tiers.")


def sandbox(eldon, wanted):
    return Sandbox(Roots(eldon.workspace, Home.locate()), wanted, eldon.home / "cache")


def test_a_tier_passes_its_self_test_once(box, monkeypatch):
    assert (sandbox(box.eldon, box.tier).name, sandbox(box.eldon, box.tier).gaps()) == (box.tier, [])
    monkeypatch.setattr(selftest, "_try_out", lambda tier: "it was tried again")
    assert sandbox(box.eldon, box.tier).name == box.tier
    monkeypatch.setattr("platform.release", lambda: "another kernel")
    assert sandbox(box.eldon, box.tier).name == "none"


@on_linux
def test_the_self_test_catches_a_tier_that_does_not_confine(eldon):
    hollow = Tier("hollow", "hollow", lambda argv, view: {"argv": list(argv)})
    assert selftest.fault(hollow, eldon.home) == "a program could read outside the workspace"


@only("bubblewrap")
def test_auto_prefers_bubblewrap_and_falls_back_when_it_is_broken(box, monkeypatch):
    broken = box.put("../bin/bwrap", "#!/bin/sh\necho 'bwrap: no permission' >&2; exit 1\n", 0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
        fallen = sandbox(box.eldon, "auto")
        assert fallen.name == "landlock" and "bwrap: no permission" in fallen.describe()
        assert sandbox(box.eldon, "bubblewrap").gaps() == ["bubblewrap failed its self-test: bwrap: no permission"]
    assert sandbox(box.eldon, "auto").name == "bubblewrap"


@pytest.mark.parametrize(
    ("wanted", "status"),
    [
        ("off", "done"),
        ("none", "needs_approval"),
        ("landlock" if sys.platform == "darwin" else "seatbelt", "needs_approval"),
    ],
)
async def test_without_a_sandbox_each_call_asks_unless_it_is_off(eldon, wanted, status):
    eldon.configure("config.toml", f'sandbox = "{wanted}"')
    assert (await eldon.attempt("code_run", code="1")).status == status
    assert await eldon.call("code_run", code="1", yes=True) == "1"


@pytest.mark.skipif(sys.platform == "win32", reason="Its paths are POSIX.")
def test_the_seatbelt_profile_narrows_inwards_and_keeps_paths_out_of_its_text(tmp_path):
    workspace = str(tmp_path / 'odd") (allow default')
    os.makedirs(f"{workspace}/a/.ssh")
    view = View(workspace, "/temp", network=False)
    view.allow([workspace], Access.WRITE)
    view.restrict([f"{workspace}/a/.ssh"], Access.NONE, anchored=True)
    _, _, profile, *rest = seatbelt.orders(["true"], view)["argv"]
    assert "odd" not in profile and "network" not in profile
    assert profile.index('(allow file-read* file-write* (subpath (param "P0")))') < profile.index(
        '(deny file-read* file-write* (subpath (param "P1")))'
    )
    assert rest[:4] == ["-D", f"P0={workspace}", "-D", f"P1={workspace}/a/.ssh"]
    assert f"P4={workspace}/a" in rest and '(deny file-write-unlink (literal (param "P4")))' in profile


@on_linux
@pytest.mark.skipif(
    sys.platform == "linux" and os.geteuid() != 0, reason="These tests already run as an ordinary user."
)
def test_both_tiers_hold_for_an_ordinary_user():
    chosen = (
        "private_temp or outside_the_roots or home_folder_as or existing_protected or new_protected"
        " or renaming_a_parent or no_kind_of_socket or daemon_ends"
    )
    here = Path(__file__).parent
    command = [sys.executable, here / "unprivileged.py", "-q", "-p", "no:cacheprovider", "-k", chosen, here]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@on_linux
@pytest.mark.skipif(sys.platform == "linux" and os.geteuid() != 0, reason="It is about root.")
async def test_root_can_work_in_another_users_folder_but_has_no_other_powers(box):
    os.chown(box.put("theirs.txt", mode=0o600), 4242, 4242)
    assert await box.python("open('theirs.txt', 'w').write('x')") == "1"
    await box.denies("os.nice(-1)", "os.mknod('device', 0o20600, os.makedev(1, 3))")
