import hashlib
import os
import random
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest

from eldon.core.files import write_atomically
from eldon.safety.undo.contents import Contents
from eldon.safety.undo.plan import EDITED, EDITED_MIDWAY

ODD_NAMES = ["-rf", "a b ", "line\nbreak", "späť 日本", os.fsdecode(b"latin-\xe9"), "*?[x]", "\x1b[2J", "n" * 255]


async def test_every_kind_of_change_is_undone_and_redone(eldon, bench):
    for name in ("changed", "deleted", "mode", "to_folder", "to_link", "to_file/a", "gone/deep/b", "build/out.log"):
        eldon.write(name, name)
    eldon.write(".gitignore", "build/\n")
    Path("link").symlink_to("changed")
    Path("dangling").symlink_to("nowhere")
    Path("empty").mkdir(0o750)
    before = bench.tree()
    async with bench.step():
        eldon.write("changed", b"\0\xff")
        eldon.write("made/below/file", "")
        eldon.write("build/out.log", "ignored by git")
        for name in ("deleted", "to_folder", "to_link", "link", "dangling"):
            os.unlink(name)
        for name in ("to_file", "gone", "empty"):
            shutil.rmtree(name)
        os.chmod("mode", 0o755)
        eldon.write("to_folder/inner", "x")
        eldon.write("to_file", "x")
        Path("to_link").symlink_to("mode")
        Path("link").symlink_to("made")
        os.chmod("made/below", 0o555)
        os.chmod("build", 0o500)
    after = bench.tree()

    assert bench.left() == {}
    assert bench.tree() == before
    assert bench.left(redo=True) == {}
    assert bench.tree() == after


async def test_odd_names(eldon, bench):
    for name in ODD_NAMES:
        eldon.write(name, "old")
    before = bench.tree()
    async with bench.step():
        for name in ODD_NAMES:
            eldon.write(f"sub/{name}", "made")
            eldon.write(name, "new")
    assert "+++ b/line\\nbreak\n" in bench.diff()
    assert bench.left() == {}
    assert bench.tree() == before


@pytest.mark.parametrize("seed", range(12))
async def test_any_steps_are_undone(bench, seed):
    seeded = random.Random(seed)

    def meddle(times):
        for _ in range(times):
            path, other = (Path(*seeded.choices("abc", k=seeded.randint(1, 3))) for _ in range(2))
            if any(parent.is_symlink() for parent in (*path.parents, *other.parents)):
                continue
            with suppress(OSError):
                match seeded.randrange(7):
                    case 0 | 1:
                        write_atomically(path, seeded.randbytes(seeded.randrange(2)), durable=False)
                    case 2:
                        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
                    case 3:
                        path.symlink_to(seeded.choice("abc"))
                    case 4:
                        path.rename(other)
                    case 5:
                        path.mkdir(parents=True)
                    case 6:
                        path.chmod(seeded.choice([0o700, 0o750, 0o777]))

    meddle(20)
    before = bench.tree()
    for _ in range(4):
        async with bench.step():
            meddle(8)
    after = bench.tree()
    assert (bench.left(), bench.tree()) == ({}, before)
    assert (bench.left(redo=True), bench.tree()) == ({}, after)


@pytest.mark.parametrize("rest", [0, 0.06])
async def test_an_edit_that_keeps_size_and_time_is_seen(eldon, bench, rest):
    file = eldon.write("file", "aaaa")
    status = file.stat()
    time.sleep(rest)

    def edit(text):
        file.write_text(text)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    async with bench.step("first"):
        edit("bbbb")
    async with bench.step("second"):
        edit("cccc")
    edit("mine")
    assert bench.left("second") == {"file": EDITED}
    edit("cccc")
    assert (bench.left("first", "second"), file.read_text()) == ({}, "aaaa")


async def test_later_edits_stay_and_the_rest_goes_back(eldon, bench):
    for name in ("edited", "deleted", "untouched", "chmodded"):
        eldon.write(name, "old")
    async with bench.step():
        for name in ("edited", "untouched", "chmodded", "new/made", "new/other"):
            eldon.write(name, "run's")
        os.unlink("deleted")
    for name in ("edited", "deleted", "new/made"):
        eldon.write(name, "mine")
    os.chmod("chmodded", 0o700)

    assert bench.left().keys() == {"edited", "deleted", "new/made", "new"}
    contents = {name: content for name, (_, content) in bench.tree().items() if content}
    assert contents == dict.fromkeys(("edited", "deleted", "new/made"), b"mine") | {
        "untouched": b"old",
        "chmodded": b"old",
    }
    assert os.stat("chmodded").st_mode & 0o777 == 0o700


async def test_force_keeps_the_later_edit_beside_the_file(eldon, bench):
    file = eldon.write("file", "old")
    taken = eldon.write("file.before-undo", "taken")
    async with bench.step():
        file.write_text("run's")
    file.write_text("mine")
    [aside] = bench.undo(force=True).set_aside
    assert (file.read_text(), aside.read_text(), taken.read_text()) == ("old", "mine", "taken")


async def test_an_edit_between_two_steps_survives(eldon, bench):
    both, only_mine = eldon.write("both", "old"), eldon.write("only mine", "old")
    recorder = bench.recorder()
    async with recorder.watching():
        both.write_text("step 1")
    both.write_text("step 1, and mine")
    only_mine.write_text("mine")
    async with recorder.watching():
        both.write_text("step 2")
    assert bench.left() == {"both": EDITED_MIDWAY}
    assert bench.left() == {"both": EDITED}
    assert (both.read_text(), only_mine.read_text()) == ("step 1, and mine", "mine")


async def test_a_second_undo_does_nothing(eldon, bench):
    async with bench.step():
        file = eldon.write("file", "text")
    assert bench.undo().removed == [file]
    file.write_text("text")
    assert bench.undo().was_done_before
    assert file.exists()


async def test_runs_are_undone_newest_first(eldon, bench):
    file = eldon.write("file", "0")
    for run in "12":
        async with bench.step(run):
            file.write_text(run)
    assert bench.left("1") == {"file": EDITED}
    assert (bench.left("2"), bench.left("1"), file.read_text()) == ({}, {}, "0")


async def test_nothing_is_written_or_removed_through_a_link(eldon, bench, tmp_path):
    eldon.write("folder/deleted", "old")
    async with bench.step():
        os.unlink("folder/deleted")
        eldon.write("folder/made", "new")
    outside = Path("folder").rename(tmp_path / "outside")
    Path("folder").symlink_to(outside)
    assert "folder/deleted" in bench.left(force=True)
    assert os.listdir(outside) == ["made"]


async def test_what_the_run_locked_is_opened_again(eldon, bench):
    for name in ("file", "folder/stays", "folder/deleted"):
        eldon.write(name, "old")
    before = bench.tree()
    async with bench.step():
        eldon.write("folder/made", "new")
    async with bench.step():
        os.unlink("folder/deleted")
        os.chmod("folder", 0o644)
        os.chmod("file", 0)
    async with bench.step():
        os.chmod(".", 0)
    assert (bench.left(), bench.tree()) == ({}, before)


async def test_a_deleted_file_gets_its_date_back(eldon, bench):
    os.utime(eldon.write("photo.jpg", "old"), (1e9, 1e9))
    async with bench.step():
        os.rename("photo.jpg", "moved.jpg")
    bench.undo()
    assert os.stat("photo.jpg").st_mtime == 1e9


async def test_a_deleted_workspace_comes_back(eldon, bench):
    eldon.write("a/b", "text")
    before = bench.tree()
    async with bench.step():
        shutil.rmtree(eldon.workspace)
    assert (bench.left(), bench.tree()) == ({}, before)


async def test_a_copy_that_a_crash_left_short_is_made_again(eldon, bench):
    file, contents = eldon.write("file", "old"), Contents(bench.home)
    contents.prepare()
    contents.path(hashlib.sha256(b"old").digest()).write_text("o")
    async with bench.step():
        file.write_text("new")
    assert (bench.left(), file.read_text()) == ({}, "old")


async def test_the_diff_shows_the_work_before_a_tools_cache(eldon, bench):
    async with bench.step():
        eldon.write(".pytest_cache/README.md", "noise")
        eldon.write("work.py", "fix")
    assert bench.diff().index("+fix") < bench.diff().index("+noise")


async def test_a_damaged_copy_is_never_put_back(eldon, bench):
    file = eldon.write("file", "old")
    async with bench.step():
        file.write_text("new")
    for copy in Contents(bench.home).folder.iterdir():
        copy.write_text("bad")
    assert "damaged" in bench.left()["file"]
    assert (os.listdir(), file.read_text()) == (["file"], "new")


def test_a_direct_write_is_undone_with_the_folders_that_it_made(eldon, bench, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("old")
    for path in (eldon.workspace / "a" / "b" / "file", outside):
        with bench.recorder().changing(path):
            write_atomically(path, b"new")
    assert (bench.left(), bench.tree(), outside.read_text()) == ({}, {}, "old")


def test_a_write_that_fails_leaves_no_record(eldon, bench):
    with pytest.raises(OSError), bench.recorder().changing(eldon.workspace / "a" / "file", b"new"):
        raise OSError
    assert bench.diff() == ""


async def test_the_diff_joins_steps_and_describes_what_has_no_lines(eldon, bench):
    eldon.write("notes.txt", "one\ntwo\n")
    eldon.write("wide.txt", "é\r\n".encode("utf-16"))
    eldon.write("run.sh", "x").chmod(0o644)
    eldon.write("gone.txt", "bye")
    async with bench.step():
        eldon.write("notes.txt", "one\n2\n")
        eldon.write("scratch", "x")
    async with bench.step():
        eldon.write("notes.txt", "one\nzwei\n")
        eldon.write("wide.txt", "è\r\n".encode("utf-16"))
        eldon.write("data.bin", b"\x89\0\0\1\2").chmod(0o600)
        os.unlink("scratch")
        os.unlink("gone.txt")
        os.chmod("run.sh", 0o755)
    assert bench.diff().splitlines() == [
        "# data.bin: nothing -> a file of 5 bytes, mode 600",
        *("--- a/gone.txt", "+++ /dev/null", "@@ -1 +0,0 @@", "-bye", "\\ No newline at end of file"),
        *("--- a/notes.txt", "+++ b/notes.txt", "@@ -1,2 +1,2 @@", " one", "-two", "+zwei"),
        "# run.sh: mode 644 -> 755",
        *("--- a/wide.txt", "+++ b/wide.txt", "@@ -1 +1 @@", "-é", "+è"),
    ]
