"""The large inputs. The numbers are those of scale 1."""

import json
import random
from contextlib import closing
from pathlib import Path

import numpy as np
from docx import Document

from benchmarks.memory import corpus
from benchmarks.skills import fill_skills
from benchmarks.web import page
from eldon.store.database import Database
from eldon.store.memories import DIMENSIONS, Memories
from tests.tools.documents.samples import filler, pdf, workbook

FACT = "The impeller is under warranty for 37 months."


def fill_workspace(workspace: Path, scale: float) -> None:
    def many(number: int) -> range:
        return range(max(int(number * scale), 8))

    def write(name: str, content: str | bytes) -> None:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(content.encode() if isinstance(content, str) else content)

    write(".gitignore", "*.pyc\nbuild/\n.venv/\n__pycache__/\n*.egg-info\n/dist\n")
    for n in many(95_000):
        write(f"tree/{n // 5000}/{n // 200}/note{n}.md", f"# Note\n\nneedle {n}\n")
    for n in many(2000):
        write(f"notes/{n}.md", "\n".join([*filler(n, 60), FACT * (n == 7)]))
        write(f"code/module{n}.py", "import os\n" * (n == 7) + _functions(range(40)))
    write("long.py", f"VERSION = 0\n{_functions(many(25_000))}")
    write("roadmap.md", "".join(f"## Step {n}\n\n{' '.join(filler(n, 30))}\n\n" for n in many(150)))

    write("manual.pdf", pdf([[*filler(n, 45), FACT * (n == 7)] for n in many(3000)]))
    write("saved.html", page(len(many(40_000))))
    report = Document()
    for n in many(5000):
        report.add_paragraph(" ".join(filler(n, 8)))
    report.save(str(workspace / "report.docx"))

    pick = random.Random(0).randrange
    rows = [("id", "day", "region", "amount")]
    rows += [(n, f"2026-{pick(1, 13):02}-{pick(1, 29):02}", f"R{n % 8}", pick(10**6) / 100) for n in many(1_000_000)]
    write("sales.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
    write("sales.xlsx", workbook(Sales=rows[: len(many(100_000))]))

    lines = (f"2027-01-04 {'WARN' if pick(3) else 'INFO'} request {n} served in {n % 97} ms\n" for n in range(22_000))
    block = ("".join(lines) + "2027-01-04 ERROR upstream timeout\n").encode()
    with (workspace / "big.log").open("wb") as log:
        log.writelines(block for _ in many((1 << 30) // len(block)))


def pages(scale: float) -> dict[str, object]:
    records = [{"id": n, "name": f"Lamp {n}", "tags": ["brass", "old"]} for n in range(int(60_000 * scale))]
    fields = "".join(f"<p><label>Field {n} <input></label>" for n in range(int(1000 * scale)))
    button = "<button onclick=\"this.textContent = 'Pressed'\">Press</button>"
    return {
        "/article": page(int(40_000 * scale)),
        "/essay": page(int(5000 * scale)),
        "/form": f"<title>Form</title>{button}{fields}",
        "/records": records,
    }


def fill_home(home: Path, scale: float) -> None:
    fill_skills(home, max(int(200 * scale), 1))
    tasks = [{"name": f"task {n}", "prompt": "Look.", "cron": f"{n % 60} 3 29 2 *"} for n in range(int(500 * scale))]
    (home / "scheduled_tasks.json").write_text(json.dumps(tasks, indent=2))
    with closing(Database(home / "eldon.db")) as database:
        _fill_journal(database, int(100_000 * scale))
        _fill_memory(Memories(database), int(100_000 * scale))


def _fill_journal(database: Database, runs: int) -> None:
    """The journal's one run is copied, without its long opening, to make the others. One in ten is part of a chat."""
    with database.transaction() as connection:
        numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {runs})"
        connection.execute(
            f"{numbers} INSERT INTO runs SELECT NULL, printf('%012x', i), started - 9999,"
            " iif(i % 100 < 10, 'chat', 'api'), workspace, title, NULL, status,"
            " iif(i % 100 BETWEEN 1 AND 9, printf('%012x', i - 1), NULL) FROM n, runs"
        )
        connection.execute(
            f"{numbers} INSERT INTO events SELECT NULL, printf('%012x', i), time - 9999, kind,"
            " json_remove(body, '$.system', '$.tools', '$.added[1]') FROM n CROSS JOIN events"
        )


def _fill_memory(memories: Memories, size: int) -> None:
    """The vectors are random: only the time matters here."""
    vectors = np.random.default_rng(0).standard_normal((size, DIMENSIONS), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    memories.set_vectors(
        {memories.add(fact)[0]: row.tobytes() for fact, row in zip(corpus()[0], vectors, strict=False)}
    )


def _functions(numbers: range) -> str:
    return "".join(f"\n\ndef step_{n}(value):\n    return value + {n}\n" for n in numbers)
