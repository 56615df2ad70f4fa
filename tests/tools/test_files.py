import os
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.errors import ToolError
from eldon.core.programs import on_path
from eldon.tools.files.passage import replace_passage

SOURCE = "def total(prices):\n    # café\n    return sum(prices)\n"
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("form", SAVED_AS)
async def test_a_file_reads_the_same_and_keeps_its_form_however_it_was_saved(eldon, form):
    file = eldon.write("app.py", SAVED_AS[form](SOURCE))
    file.chmod(0o755)

    assert await eldon.call("fs_read", path="app.py") == SOURCE.rstrip("\n")
    assert "app.py:3:    return sum(prices)\n" in await eldon.call("grep", pattern=r"sum\(prices\)$")
    await eldon.call("fs_edit", path="app.py", old="# café\n    return sum", new="# thé\n    return max")
    await eldon.call("fs_write", path="app.py", content="total([1])\n", mode="append")

    assert file.read_bytes() == SAVED_AS[form](SOURCE.replace("café", "thé").replace("sum", "max") + "total([1])\n")
    assert os.access(file, os.X_OK)


async def test_pages_of_a_long_file_join_up(eldon):
    lines = [f"Entry {number} of the ledger, with é and some padding to make it long" for number in range(1, 1501)]
    eldon.write("ledger.txt", "\n".join(lines))
    read, start = [], 1
    while start:
        *page, note = (await eldon.call("fs_read", path="ledger.txt", start=start)).split("\n")
        read += page
        start = int(found[1]) if (found := re.search(r"Next: start=(\d+)", note)) else None

    assert read == lines
    assert note.endswith("-1500 of 1500.]")


async def test_lines_are_found_deep_in_a_large_file(eldon):
    eldon.write("big.log", "".join(f"é line {number}\n" for number in range(1, 400_001)))

    assert await eldon.call("fs_read", path="big.log", start=300_000, end=300_001) == (
        "é line 300000\né line 300001\n[Lines 300000-300001 of 400000. Next: start=300002]"
    )
    assert (await eldon.call("fs_read", path="big.log", start=-1)).startswith("é line 400000\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "note.txt"}, "Did you mean docs/notes.txt?"),
        ({"path": "docs"}, "is a folder. Use fs_list."),
        ({"path": "paper.PDF"}, "Read it with doc_parse."),
        ({"path": "photo.png"}, "binary file"),
        ({"path": "docs/notes.txt", "start": 9}, "has only 2 lines"),
        ({"path": "docs/notes.txt", "start": 2, "end": 1}, "comes before"),
        ({"path": 3}, 'path: 3 is not of type "string"'),
        ({"file": "a"}, '"path" is a required property'),
        ({"path": "a\0b"}, "NUL"),
    ],
)
async def test_a_read_that_fails_says_what_to_do(eldon, arguments, message):
    eldon.write("docs/notes.txt", "one\ntwo\n")
    eldon.write("paper.PDF", "%PDF-1.7")
    eldon.write("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")

    assert message in await eldon.error("fs_read", **arguments)


async def test_a_write_that_fails_leaves_the_file_as_it_was(eldon, monkeypatch):
    file = eldon.write("kept.txt", "precious")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)

    assert "disk is full" in await eldon.error("fs_write", path="kept.txt", content="new")
    assert (file.read_text(), os.listdir(eldon.workspace)) == ("precious", ["kept.txt"])


@pytest.mark.parametrize(
    ("text", "old", "new", "edited"),
    [
        ("if a:\n\tb()\n\tc()\n", "if a:\n    b()", "if a:\n    x()\n    y()", "if a:\n\tx()\n\ty()\n\tc()\n"),
        (
            "class A:\n    def f():\n        1\n",
            "def f():\n    1",
            "def g():\n    2",
            "class A:\n    def g():\n        2\n",
        ),
        ("x = f(a,  b)  # why\n", "f(a, b) ", "f(b) ", "x = f(b)  # why\n"),
        ("a \nb\nc\n", "a\nb\n", "z\n", "z\nc\n"),
    ],
)
def test_an_edit_forgives_whitespace_and_keeps_the_files_indentation(text, old, new, edited):
    assert replace_passage(text, old, new, "f")[0] == edited


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("return sum(price)", "Closest, line 3:\n    return sum(prices)"),
        ("prices", "more than once (lines 1, 3)"),
        (" ", "empty"),
    ],
)
def test_an_edit_that_misses_says_why(old, message):
    with pytest.raises(ToolError, match=re.escape(message)):
        replace_passage(SOURCE, old, "x", "app.py")


@given(*[st.text("ab \n\t", max_size=12)] * 3)
def test_an_edit_changes_only_the_passage(before, new, after):
    assert replace_passage(f"{before}(OLD){after}", "OLD", new, "f")[0] == f"{before}({new}){after}"


@pytest.fixture
def project(eldon):
    for name in (
        "a.py",
        "b.txt",
        "src/c.py",
        "src/deep/d.py",
        "src/keep.log",
        "src/junk.log",
        "build/e.py",
        ".git/config",
    ):
        eldon.write(name, "needle\n")
    eldon.write(".gitignore", "\ufeffbuild/\r\n*.log\r\n")
    eldon.write("src/.gitignore", "!keep.log\n")
    return eldon


@pytest.mark.parametrize(
    ("path", "listed"),
    [
        (".", ".gitignore a.py b.txt src/"),
        ("src", "src/.gitignore src/c.py src/deep/ src/keep.log"),
        ("**/*.py", "a.py src/c.py src/deep/d.py"),
        ("src/*.{py,log}", "src/c.py src/keep.log"),
        ("build", "build/e.py"),
    ],
)
async def test_a_listing_takes_globs_and_honours_gitignore(project, path, listed):
    assert (await project.call("fs_list", path=path)).split() == listed.split()


@pytest.mark.parametrize(
    ("path", "found"),
    [
        (".", "a.py b.txt src/c.py src/deep/d.py src/keep.log"),
        ("**/*.py", "a.py src/c.py src/deep/d.py"),
        ("b.txt", "b.txt"),
    ],
)
async def test_grep_takes_globs_and_honours_gitignore(project, path, found):
    assert re.findall(r"(\S+):1:needle", await project.call("grep", pattern="needle", path=path)) == found.split()


async def test_long_listings_and_searches_give_true_totals(eldon):
    for number in range(2100):
        eldon.write(f"reports/quarterly-report-{number}.txt", "late\n" * 3)

    assert (await eldon.call("fs_list", path="reports")).endswith("more, of 2,100. Give a narrower path or glob.]")
    assert "shown of 6,300 matching lines in 2,100 files" in await eldon.call("grep", pattern="late")


async def test_grep_tells_a_bad_pattern_from_no_match(project):
    assert await project.call("grep", pattern="--files") == (
        "No line matches. What .gitignore lists was skipped: name such a file to search it."
    )
    assert "Bad pattern: unclosed group" in await project.error("grep", pattern="sum(")


async def test_ignored_files_are_not_reported_as_absent(eldon):
    eldon.write(".gitignore", "data/*\n*.log\nbroken\\\n")
    eldon.write("data/a.csv", "needle\n")
    eldon.write("run.log", "")

    assert (await eldon.call("fs_list", path="data")).endswith("lists:]\ndata/a.csv")
    assert (await eldon.call("fs_list", path="*.log")).endswith("lists:]\nrun.log")
    assert "data/a.csv:1:needle" in await eldon.call("grep", pattern="needle", path="data")


async def test_grep_never_runs_a_ripgrep_that_the_model_could_have_written(eldon, monkeypatch):
    eldon.write("bin/rg", f"#!/bin/sh\ntouch {eldon.workspace}/planted\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{eldon.workspace / 'bin'}{os.pathsep}{os.environ['PATH']}")

    assert "bin/rg:2:touch" in await eldon.call("grep", pattern="touch")
    assert not (eldon.workspace / "planted").exists()


def test_a_program_is_not_trusted_through_a_link_that_the_model_could_aim_elsewhere(eldon, tmp_path):
    (eldon.workspace / "hop").symlink_to(sys.executable)
    (tmp_path / "rg").symlink_to(eldon.workspace / "hop")

    assert on_path("rg", [], [tmp_path])
    assert on_path("rg", [eldon.workspace], [tmp_path]) is None


def test_forgiving_whitespace_never_matches_part_of_a_word():
    with pytest.raises(ToolError, match="isn't in"):
        replace_passage("    max = 10\n", "    x = 1\n", "    x = 2\n", "f")


async def test_a_rewritten_file_keeps_its_form_and_a_stray_byte_changes_no_encoding(eldon):
    script = eldon.write("run.bat", b"\xef\xbb\xbfecho a\r\n")
    eldon.write("cut.log", "café naïve".encode() + b"\xc3")

    await eldon.call("fs_write", path="run.bat", content="echo b\necho c\n")

    assert script.read_bytes() == b"\xef\xbb\xbfecho b\r\necho c\r\n"
    assert (await eldon.call("fs_read", path="cut.log")).startswith("café naïve")
    assert "would damage" in await eldon.error("fs_edit", path="cut.log", old="café", new="thé")


async def test_a_line_of_many_links_is_read(eldon):
    eldon.write("links.md", "[n](http://a.example/x)" * 1500)

    assert (await eldon.call("fs_read", path="links.md")).startswith("[n]")


@pytest.mark.parametrize("ending", ["\n", ""])
async def test_a_huge_file_is_read_only_as_far_as_is_asked(eldon, monkeypatch, ending):
    monkeypatch.setattr("eldon.tools.files.read.MAX_COUNTED_BYTES", 1 << 20)
    eldon.write("big.log", "\n".join(f"line {number:07}" for number in range(1, 300_001)) + ending)

    assert (
        await eldon.call("fs_read", path="big.log", end=1)
        == "line 0000001\n[Lines 1-1 of a file of 3 MB. Next: start=2]"
    )
    assert (
        await eldon.call("fs_read", path="big.log", start=300_000) == "line 0300000\n[Lines 300000-300000 of 300000.]"
    )
    assert (
        await eldon.call("fs_read", path="big.log", start=-2)
        == "line 0299999\nline 0300000\n[Lines 299999-300000 of 300000.]"
    )
    assert (await eldon.call("fs_read", path="big.log", start=-299_999)).startswith("line 0000002\n")


@pytest.mark.parametrize(
    ("text", "content", "appended"),
    [
        ("a,b\n1,2", "3,4\n", "a,b\n1,2\n3,4\n"),
        ("a,b\r\n1,2", "3,4", "a,b\r\n1,2\r\n3,4"),
        ("milk", "eggs\n", "milk\neggs\n"),
        ("a\nb", "\nc", "a\nb\nc"),
        ("", "a\n", "a\n"),
        ("one long ", "line", "one long line"),
    ],
)
async def test_appending_never_joins_two_lines(eldon, text, content, appended):
    file = eldon.write("a.txt", text)

    await eldon.call("fs_write", path="a.txt", content=content, mode="append")

    assert file.read_bytes() == appended.encode()


async def test_text_is_never_written_as_a_document(eldon):
    workbook = eldon.write("b.xlsx", b"PK\x03\x04\0")

    for name in ("b.xlsx", "new.PDF", "new.docx"):
        assert "code_run" in await eldon.error("fs_write", path=name, content="a,b\n")
    assert (workbook.read_bytes(), os.listdir(eldon.workspace)) == (b"PK\x03\x04\0", ["b.xlsx"])


async def test_an_empty_file_is_read_without_a_warning(eldon, caplog):
    eldon.write("empty.txt", "")

    assert await eldon.call("fs_read", path="empty.txt") == "empty.txt is empty."
    assert not caplog.records


@pytest.mark.parametrize("form", ["bom", "utf-16"])
async def test_a_file_of_only_a_byte_order_mark_is_empty(eldon, caplog, form):
    file = eldon.write("empty.txt", SAVED_AS[form](""))

    await eldon.call("fs_write", path="empty.txt", content="é", mode="append")

    assert (file.read_bytes(), caplog.records) == (SAVED_AS[form]("é"), [])


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("limit = 100", "limit = 10", "limit = 50"),
        ("limit = 10.5", "limit = 10", "limit = 50"),
        ("max = 10", "x = 10", "x = 20"),
        ("Dear Anna,", "Ann", "Bob"),
    ],
)
def test_an_edit_never_cuts_a_word_or_number_in_two(text, old, new):
    with pytest.raises(ToolError, match=f"in two.*Line 2:\n{text}$"):
        replace_passage(f"# top\n{text}\n", old, new, "f")


@pytest.mark.parametrize(
    ("text", "old", "new", "edited"),
    [
        ("n = 100\nn = 10\n", "n = 10", "n = 50", "n = 100\nn = 50\n"),
        ("we recieved it", "recieve", "receive", "we received it"),
        ("get_user_id()", "user", "team", "get_team_id()"),
        ("width: 10px", "width: 10", "width: 50", "width: 50px"),
        (r'"a\nhello you"', "hello you", "bye", r'"a\nbye"'),
        ("会议在周一举行", "周一", "星期二", "会议在星期二举行"),
    ],
)
def test_part_of_a_word_is_edited_where_there_is_no_doubt(text, old, new, edited):
    assert replace_passage(text, old, new, "f")[0] == edited


@pytest.mark.parametrize(
    ("old", "new", "body"),
    [
        ("t += x", "t += x\nprint(t)", "    t += x\nprint(t)\n"),
        ("t += x", "t += x\n    print(t)", "    t += x\n    print(t)\n"),
        ("t += x", "if x:\n    t += x", "    if x:\n        t += x\n"),
        ("t += x", "if x:\n        t += x", "    if x:\n        t += x\n"),
        ("t += x", "t += x\n\ndef f():\n    pass", "    t += x\n\ndef f():\n    pass\n"),
        ("t += x", "t += x\nelse:\n    pass", "    t += x\nelse:\n    pass\n"),
        ("t += x", 't += """a\nb"""', '    t += """a\nb"""\n'),
        ("    t += x", "    t += x\nprint(t)", "    t += x\nprint(t)\n"),
        ("t += x\n", "", ""),
        ("t  +=  x\n", "", ""),
    ],
)
def test_lines_that_an_edit_adds_or_removes_fit_their_block(old, new, body):
    assert replace_passage("for x in y:\n    t += x\nend()\n", old, new, "f")[0] == f"for x in y:\n{body}end()\n"


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_line_that_is_added_in_the_middle_of_a_block_joins_it(end):
    edited, _ = replace_passage("for x in y:\n    t += x\n    n += 1\n", f"t += x{end}", f"t += x\nprint(t){end}", "f")
    assert edited == "for x in y:\n    t += x\n    print(t)\n    n += 1\n"


async def test_grep_finds_accents_in_a_windows_file(eldon):
    eldon.write("a.txt", "Le CAFÉ\nthé\n".encode("cp1252"))
    eldon.write("b.txt", "un café\n")
    eldon.write("c.txt", "长 ©\n")

    assert await eldon.call("grep", pattern="café") == "a.txt:1:Le CAFÉ\nb.txt:1:un café\n[2 matching lines in 2 files]"
    assert "c.txt" not in await eldon.call("grep", pattern="é")
    assert (await eldon.call("grep", pattern="th")).startswith("a.txt:2:thé\n")


@pytest.mark.parametrize("path", [".", "logs", "logs/app.log", "**/*.log", "logs/*"])
async def test_grep_reads_past_a_stray_nul_in_a_log(eldon, path):
    eldon.write("logs/app.log", b"error one\n\0\0error two\n")
    eldon.write("logs/core.bin", b"\0error")
    eldon.write("logs/a.out", b"\0error")

    assert await eldon.call("grep", pattern="error", path=path) == (
        "logs/app.log:1:error one\nlogs/app.log:2: error two\n[2 matching lines in 1 file]"
    )


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("app/[id]/*.tsx", "app/[id]/page.tsx"),
        ("**/[id]/*.tsx", "app/[id]/page.tsx"),
        ("{a,b}.md", "a.md b.md"),
        ("[ab].md", "a.md b.md"),
        ("*.md", "C.MD a.md b.md"),
    ],
)
async def test_a_glob_means_the_same_to_both_tools(eldon, path, found):
    for name in ("app/[id]/page.tsx", "a.md", "b.md", "C.MD"):
        eldon.write(name, "needle\n")

    assert (await eldon.call("fs_list", path=path)).split() == found.split()
    assert re.findall(r"(\S+):1:needle", await eldon.call("grep", pattern="needle", path=path)) == found.split()
