import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from eldon.core.errors import ToolError
from eldon.safety.undo import listing, prune, snapshot, versions
from eldon.safety.undo.contents import Contents
from eldon.safety.undo.plan import NO_COPY, UNSURE
from eldon.store.changes import Changes

DAY = 86_400


def fill(eldon, folder, files):
    for number in range(files):
        eldon.write(f"{folder}/{number}", f"{folder} {number}")


async def test_git_is_left_alone(eldon, bench):
    eldon.write(".git/index", "old index")
    eldon.write("sub/.git", "gitdir: elsewhere")
    async with bench.step():
        eldon.write(".git/index", "new index")
        eldon.write("fresh/.git/HEAD", "head")
        eldon.write("file", "made")
    assert bench.left(force=True).keys() == {"fresh/.git", "fresh"}
    assert Path(".git/index").read_text() == "new index"
    assert bench.copies() == {b"made"}


async def test_keys_and_eldons_home_are_never_copied(eldon, bench_in):
    user = eldon.workspace.parent
    for name in (".ssh/id_ed25519", ".netrc", ".config/gh/hosts.yml", "work/.aws/credentials"):
        eldon.write(f"../{name}", "secret")
    Path("link").symlink_to(user / ".netrc")
    eldon.write("file", "plain")
    with bench_in(user, user / "eldon") as bench:
        for _ in range(2):
            assert await bench.recorder().gaps() == []
            async with bench.step():
                pass
        assert (bench.copies(), bench.diff()) == ({b"plain"}, "")


async def test_a_pipe_is_never_opened(eldon, bench):
    os.mkfifo("pipe")
    async with bench.step():
        eldon.write("file", "made")
    assert (bench.left(), os.listdir()) == ({}, ["pipe"])


@pytest.fixture(params=[("st_file_attributes", bit) for bit in (0x1000, 0x40000, 0x400000)] + [("st_flags", 1 << 30)])
def evict(request, monkeypatch):
    """Give paths the attributes by which Windows or macOS marks a placeholder."""
    evicted, real = set(), versions.stamp_of

    def stamp_of(status):
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return real(SimpleNamespace(**fields | (dict([request.param]) if status.st_ino in evicted else {})))

    monkeypatch.setattr(versions, "HAS_ATTRIBUTES", True)
    for module in (versions, listing):
        monkeypatch.setattr(module, "stamp_of", stamp_of)
    return lambda path: evicted.symmetric_difference_update({path.stat().st_ino})


async def test_cloud_placeholders_are_never_read(eldon, bench, evict, monkeypatch):
    remote, local = eldon.write("remote.docx", "remote"), eldon.write("local", "local")
    evict(remote)
    evict(eldon.write("album/photo", "remote").parent)
    opened, real = [], versions.open_file
    monkeypatch.setattr(versions, "open_file", lambda path: opened.append(path) or real(path))

    assert "only in the cloud" in (await bench.recorder().gaps())[0]
    async with bench.step():
        local.write_text("new")
    evict(local)
    assert (bench.left(), local.read_text()) == ({}, "local")
    with pytest.raises(ToolError, match="only in the cloud"), bench.recorder().changing(remote, b"new"):
        pass
    assert set(opened) == {bytes(local)}


async def test_a_download_is_no_change(eldon, bench, evict):
    evict(remote := eldon.write("remote.docx", "remote"))
    async with bench.step():
        evict(remote)
    assert (bench.diff(), bench.left(), remote.exists()) == ("", {}, True)


async def test_large_environments_cost_nothing_and_ask_nothing(eldon, bench, monkeypatch):
    monkeypatch.setattr(listing, "MAX_ENTRIES", 30)
    monkeypatch.setattr(listing, "MAX_REBUILDABLE_ENTRIES", 10)
    eldon.write("Cargo.toml", "")
    for folder in (".venv", "web/node_modules", "env/lib/site-packages", "target"):
        fill(eldon, folder, 31)
    small = eldon.write("node_modules/one.js", "small")
    assert await bench.recorder().gaps() == []
    async with bench.step():
        small.unlink()
        eldon.write(".venv/0-installed", "")
        eldon.write("web/node_modules/__pycache__/used.pyc", "")
    assert bench.left() == {".venv": NO_COPY}
    assert (small.read_text(), bench.copies()) == ("small", {b"", b"small"})


async def test_what_has_no_copy_is_not_lost_by_undoing_its_move(eldon, bench, monkeypatch):
    monkeypatch.setattr(listing, "MAX_REBUILDABLE_ENTRIES", 1)
    fill(eldon, ".venv", 2)
    async with bench.step():
        os.rename(".venv", "old")
    assert bench.left() == {".venv": NO_COPY, "old": UNSURE, "old/0": UNSURE, "old/1": UNSURE}


async def test_files_come_back_into_a_folder_that_grew_too_large(eldon, bench, monkeypatch):
    monkeypatch.setattr(listing, "MAX_REBUILDABLE_ENTRIES", 3)
    patched, _ = eldon.write("node_modules/patched.js", "mine"), eldon.write("node_modules/stays.js", "")
    async with bench.step():
        patched.unlink()
        fill(eldon, "node_modules", 5)
    assert (bench.left(), patched.read_text()) == ({"node_modules": NO_COPY}, "mine")


async def test_too_many_files_are_a_gap_found_without_listing_them_all(eldon, bench, monkeypatch):
    monkeypatch.setattr(listing, "MAX_ENTRIES", 10)
    fill(eldon, "many", 100)
    seen, real = [], listing.stamp_of
    monkeypatch.setattr(listing, "stamp_of", lambda status: seen.append(status) or real(status))
    assert (await bench.recorder().gaps(), len(seen)) == ([snapshot.TOO_MANY], 11)
    async with bench.step():
        os.unlink("many/1")
    assert (bench.undo().gaps, bench.copies()) == ([snapshot.TOO_MANY], set())


async def test_code_that_floods_the_workspace_still_has_its_damage_undone(eldon, bench, monkeypatch):
    monkeypatch.setattr(listing, "MAX_ENTRIES", 10)
    fill(eldon, "mine", 5)
    before = bench.tree()
    async with bench.step():
        fill(eldon, ".", 50)
        eldon.write("mine/1", "changed")
        os.unlink("mine/2")
    assert bench.undo().gaps == [snapshot.TOO_MANY]
    assert bench.tree().items() >= before.items()


async def test_past_the_size_limit_code_asks_and_small_files_are_still_covered(eldon, bench):
    small, huge = eldon.write("small", "old"), eldon.write("huge.iso", "")
    os.truncate(huge, versions.MAX_BYTES + 1)
    assert await bench.recorder().gaps() == ["undo can't copy 1 file (the workspace holds over 2 GB)"]
    async with bench.step():
        small.unlink()
        huge.rename("moved.iso")
    assert bench.left() == {"huge.iso": NO_COPY, "moved.iso": NO_COPY}
    assert sorted(os.listdir()) == ["moved.iso", "small"]


async def test_copies_never_fill_the_disk(eldon, bench, monkeypatch):
    eldon.write("file", "text")
    monkeypatch.setattr(snapshot, "SPARE_DISK_BYTES", shutil.disk_usage(".").total)
    assert await bench.recorder().gaps() == ["undo can't copy 1 file (the disk is nearly full)"]


@pytest.fixture
def days_later(monkeypatch):
    clock = time.time_ns

    def move(days):
        monkeypatch.setattr(time, "time_ns", lambda: clock() + days * DAY * 10**9)
        monkeypatch.setattr(time, "time", lambda: time.time_ns() / 1e9)

    return move


async def test_old_runs_and_unused_workspaces_are_pruned(eldon, bench, days_later):
    file = eldon.write("file", "0")
    for run, day in (("old", 0), ("recent", 20), ("new", 31)):
        days_later(day)
        async with bench.step(run):
            file.write_text(run)
    assert bench.copies() == {b"old", b"recent", b"new"}
    assert "pruned" in bench.undo("old").gaps[0]
    assert (bench.left("recent", "new"), file.read_text()) == ({}, "old")
    days_later(62)
    prune.prune(Changes(bench.database), bench.home)
    assert bench.copies() == set()


async def test_the_oldest_runs_go_when_history_is_too_large(eldon, bench, days_later, monkeypatch):
    monkeypatch.setattr(prune, "MAX_HISTORY_BYTES", 150)
    file = eldon.write("file", "0" * 100)
    for run in "123":
        async with bench.step(run):
            file.write_text(run * 100)
    changes = Changes(bench.database)
    prune.prune(changes, bench.home)
    assert len(changes.runs()) == 3
    days_later(2)
    prune.prune(changes, bench.home)
    assert [run for run, _ in changes.runs()] == ["3"]
    assert len(os.listdir(Contents(bench.home).folder)) == 2
    assert (bench.left("3"), file.read_text()) == ({}, "2" * 100)


async def test_only_folders_that_changed_are_listed_again(eldon, bench, monkeypatch):
    edited, deleted = eldon.write("same/file", "old"), eldon.write("shrinks/file", "old")
    eldon.write("grows/file", "old")
    before = bench.tree()
    time.sleep(0.1)  # A stamp that is fresher is not trusted.
    listed, real = [], listing._read
    async with bench.step():
        monkeypatch.setattr(listing, "_read", lambda folder: listed.append(folder.split(b"/")[-2]) or real(folder))
        edited.write_text("new")
        deleted.unlink()
        was = os.stat("grows")
        eldon.write("grows/made", "new")
        os.utime("grows", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert sorted(listed) == [b"grows", b"shrinks"]
    assert (bench.left(), bench.tree()) == ({}, before)


async def test_twin_folders_that_swap_places(eldon, bench):
    for name in "ab":
        eldon.write(f"{name}/inner/file", name)
    before = bench.tree()
    time.sleep(0.1)
    async with bench.step():
        for old, new in ("ac", "ba", "cb"):
            os.rename(old, new)
    assert (bench.left(), bench.tree()) == ({}, before)


async def test_a_step_that_changes_nothing_writes_no_snapshot(eldon, bench):
    file = eldon.write("file", "old")
    time.sleep(0.1)
    recorder = bench.recorder()
    async with recorder.watching():
        [saved] = bench.home.root.glob("undo/workspaces/*/snapshot")
        os.link(saved, first := saved.with_name("first"))
    assert saved.samefile(first)

    async with recorder.watching():
        file.write_text("new")
    assert not saved.samefile(first)
    assert (bench.left(), file.read_text()) == ({}, "old")
