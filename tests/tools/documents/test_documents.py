import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from eldon.core.settings import Settings
from eldon.core.text import estimate_tokens
from eldon.store.database import Database
from eldon.tools.documents import library, search, sighting
from eldon.tools.documents.document import MAX_FILE
from eldon.tools.documents.parse import parse
from eldon.tools.documents.worker import Worker
from tests.support.script import call
from tests.tools.documents.samples import filler, manual, pdf

FACT = "The impeller is under warranty for 37 months."


def doc_id(result):
    return re.search(r"doc_id (\w{8})", result)[1]


@pytest.fixture
def parsed_here(monkeypatch):
    """The names of the files that get parsed, in this process, which spares starting another."""
    names = []

    async def parse_here(self, function, result, path):
        names.append(os.path.basename(path))
        return parse(path)

    monkeypatch.setattr(Worker, "call", parse_here)
    return names


async def test_one_search_finds_a_passage_and_its_page_in_300(eldon):
    eldon.write("manual.pdf", manual(FACT))

    def read_on(request):
        found = re.search(r"p\. 217, chunk (\d+).*doc_id (\w{8})", str(request.prompt), re.DOTALL)
        return call("doc_chunk", doc_id=found[2], chunk_id=int(found[1]))

    question = "How long does the impeller's warranty last?"
    steps = [call("doc_search", path="manual.pdf", query=question), read_on, call("doc_parse", path="manual.pdf"), "37"]
    outcome = await eldon.run(steps, "What does manual.pdf say of the impeller?")
    found, chunk, outline = (result.text for result in outcome.results)

    assert "declaration:doc_search" in outcome.model.prompts[0]
    assert found.startswith("[p. 217, ") and FACT in found
    assert "[p. 217]" in chunk and FACT in chunk
    assert "to p. 300" in outline and "Chapter 8 (p. 211, chunk " in outline
    assert all(estimate_tokens(result) < 600 for result in (found, chunk, outline))


async def test_a_file_is_parsed_once_and_again_after_an_edit(eldon, parsed_here):
    file = eldon.write("a.txt", "The code is alpha.")
    eldon.write("copy.txt", "The code is alpha.")
    first = await eldon.call("doc_parse", path="a.txt")
    assert await eldon.call("doc_parse", path="copy.txt") == first
    assert parsed_here == ["a.txt"]

    before = file.stat()
    file.write_text("The code is gamma.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "gamma" in await eldon.call("doc_search", path="a.txt", query="code")


async def test_the_chunks_hold_all_the_text_in_order(eldon, parsed_here):
    lines = filler(1, 120)
    eldon.write("a.txt", "\n".join(lines))
    overview = await eldon.call("doc_parse", path="a.txt")
    total = int(re.search(r"(\d+) chunks", overview)[1])
    chunks = [await eldon.call("doc_chunk", doc_id=doc_id(overview), chunk_id=n + 1) for n in range(total)]
    assert [line for chunk in chunks for line in chunk.splitlines()[:-1]] == lines
    assert await eldon.call("doc_chunk", doc_id=doc_id(overview), chunk_id=0) == chunks[0]
    assert f"only {total} chunks" in await eldon.error("doc_chunk", doc_id=doc_id(overview), chunk_id=total + 1)


async def test_a_long_outline_is_cut_to_its_upper_levels(eldon, parsed_here):
    sections = (f"# Part {part}\n" + "".join(f"## Topic {n}\nText.\n" for n in range(40)) for part in "ABC")
    eldon.write("a.md", "".join(sections))
    overview = await eldon.call("doc_parse", path="a.md")
    assert re.search(r"Part A \(chunk 1\)\nPart B \(chunk \d\)\nPart C \(chunk [2-9]\)\n\[120 more", overview)


async def test_a_doc_id_reads_only_what_the_roots_allow_now(eldon, tmp_path, parsed_here):
    (shared := tmp_path / "shared").mkdir()
    (shared / "pay.txt").write_text("Salaries are secret.")
    eldon.configure("fs_roots.txt", str(shared))
    known = doc_id(await eldon.call("doc_parse", path=str(shared / "pay.txt")))
    assert "Salaries" in await eldon.call("doc_chunk", doc_id=known)

    eldon.configure("fs_roots.txt", "")
    refusal = await eldon.error("doc_chunk", doc_id=known)
    assert "No document here" in refusal and "pay.txt" not in refusal
    eldon.write("mine.txt", "Nothing of note.")
    assert "No passage" in await eldon.call("doc_search", path=".", query="salaries")


async def test_a_doc_id_ends_with_its_file(eldon, parsed_here):
    file = eldon.write("a.txt", "First draft.")
    known = doc_id(await eldon.call("doc_parse", path="a.txt"))
    file.write_text("Second draft.")
    changed = await eldon.error("doc_chunk", doc_id=known)
    assert "a.txt has changed" in changed
    file.unlink()
    assert "No document here" in await eldon.error("doc_chunk", doc_id=changed[-9:-1])


async def test_a_folder_search_skips_secrets_and_names_what_it_could_not_read(eldon, tmp_path, parsed_here):
    eldon.write("notes/lease.md", "# Rent\nThe deposit is 900.")
    eldon.write("terms.pdf", pdf([["Nothing."], ["A deposit is refunded in May."]]))
    eldon.write("scan.pdf", pdf([[]]))
    eldon.write("main.py", "deposit = 'CODE'")
    eldon.write(".ssh/notes.txt", "deposit SECRET")
    eldon.write("~$lease.docx", "lock")
    (tmp_path / "outside.txt").write_text("deposit SECRET")
    (eldon.workspace / "link.txt").symlink_to(tmp_path / "outside.txt")
    (eldon.workspace / "key.txt").symlink_to(eldon.workspace / ".ssh/notes.txt")
    (eldon.workspace / "up").symlink_to(tmp_path)

    found = await eldon.call("doc_search", path=".", query="deposit")
    assert re.search(r"\[notes/lease.md, doc_id \w+, Rent, chunk 1]", found)
    assert re.search(r"\[terms.pdf, doc_id \w+, p. 2, chunk 1]", found)
    assert "SECRET" not in found and "CODE" not in found
    assert "Searched 2 documents. grep searches the 1 other file. Couldn't read 4" in found
    assert "key.txt, link.txt, up (" in found and "scan.pdf (The PDF is a scan" in found

    await eldon.call("doc_search", path=".", query="rent")
    assert sorted(parsed_here) == ["lease.md", "scan.pdf", "terms.pdf"]


async def test_a_folder_search_names_copies_and_passes_over_a_looping_link(eldon, parsed_here):
    for name in "ab":
        eldon.write(f"{name}.txt", "Refunds take thirty days.")
    (eldon.workspace / "loop").symlink_to("loop")
    assert (await eldon.call("doc_search", path=".", query="refund")).startswith("[a.txt (same as b.txt), doc_id")


@pytest.mark.parametrize("has_settled", [True, False])
async def test_a_folder_search_reads_only_what_may_have_changed(eldon, monkeypatch, parsed_here, has_settled):
    monkeypatch.setattr(sighting, "SETTLING_NS", -(10**12) if has_settled else 10**12)
    file, opened, contents = eldon.write("a.txt", "The code is alpha."), [], sighting.contents
    await eldon.call("doc_search", path=".", query="code")
    monkeypatch.setattr(sighting, "contents", lambda file: opened.append(file) or contents(file))
    assert "alpha" in await eldon.call("doc_search", path=".", query="code")
    assert len(opened) == (not has_settled or sys.platform == "win32")

    before = file.stat()
    file.write_text("The code is gamma.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "gamma" in await eldon.call("doc_search", path=".", query="code")


async def test_the_cache_is_not_trimmed_for_each_file_of_a_folder(eldon, monkeypatch, parsed_here):
    trims = []
    monkeypatch.setattr(library.Library, "trim", lambda self: trims.append(1))
    for number in range(9):
        eldon.write(f"{number}.txt", f"note {number}")
    await eldon.call("doc_search", path=".", query="note")
    assert len(trims) <= 2


@pytest.mark.parametrize(
    ("name", "tool"), [("a.xlsb", "table_query"), ("a.docm", "doc_parse"), ("a.pptm", "doc_parse")]
)
async def test_fs_read_names_the_tool_for_every_format(eldon, name, tool):
    eldon.write(name, b"PK\3\4\0\0")
    assert tool in await eldon.error("fs_read", path=name)


async def test_a_folder_past_the_limits_says_so(eldon, monkeypatch, parsed_here):
    assert "no readable document" in await eldon.error("doc_search", path=".", query="x")
    eldon.write("a.txt", "x")
    monkeypatch.setattr(search, "READING_SECONDS", -1)
    assert "a.txt (Not reached yet, so search again)" in await eldon.error("doc_search", path=".", query="x")
    monkeypatch.setattr(search, "MAX_FILES", 0)
    assert "Search a folder within it" in await eldon.error("doc_search", path=".", query="x")


async def test_a_huge_file_is_refused_unread(eldon):
    with eldon.write("huge.pdf", "").open("wb") as file:
        file.truncate(MAX_FILE + 1)
    assert "the limit is 256 MB" in await eldon.error("doc_parse", path="huge.pdf")


async def test_other_documents_in_the_cache_do_not_sway_the_order(eldon, parsed_here):
    eldon.write("a.md", "# A\nacme acme acme\n# B\nacme\n# C\nacme\n# D\nrefund\n")
    before = await eldon.call("doc_search", path="a.md", query="acme refund")
    eldon.write("b.md", "# X\nrefund\n" * 50)
    await eldon.call("doc_parse", path="b.md")
    assert before.startswith("[D, ")
    assert await eldon.call("doc_search", path="a.md", query="acme refund") == before


async def test_the_cache_drops_what_was_used_longest_ago(eldon, monkeypatch, parsed_here):
    monkeypatch.setattr(library, "MAX_CHARACTERS", 250)
    monkeypatch.setattr(library, "IN_USE_SECONDS", 0)

    def cached():
        with closing(sqlite3.connect(eldon.home / "documents.db")) as database:
            return sorted(text[0] for (text,) in database.execute("SELECT text FROM passages"))

    for name in "abac":
        eldon.write(f"{name}.txt", name * 100)
        await eldon.call("doc_parse", path=f"{name}.txt")
    assert cached() == ["a", "c"]

    later = time.time() + library.MAX_IDLE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    await library.Library(Settings.load()).aclose()
    assert cached() == []


def test_declaring_the_tools_imports_none_of_their_libraries():
    code = (
        "import sys, eldon.tools.documents; print({'duckdb', 'pypdfium2', 'python_calamine', 'bs4'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


async def test_a_cache_of_the_first_format_is_taken_over(eldon, tmp_path):
    shutil.copytree(Path(library.__file__).with_name("migrations") / "1", tmp_path / "first" / "1")
    eldon.home.mkdir(parents=True, exist_ok=True)
    Database(eldon.home / "documents.db", tmp_path / "first").close()
    eldon.write("a.md", "The pool closes at ten.")
    assert "closes at ten" in await eldon.call("doc_search", path="a.md", query="pool")
