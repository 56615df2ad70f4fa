import asyncio
from contextlib import aclosing

import psutil
import pytest

from eldon.core.settings import Settings
from eldon.tools.documents import worker
from tests.support.loopback import loopback
from tests.support.script import call

TABLE = "name,amount\na,1\nb,5\n"
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"


def workers():
    return [child for child in psutil.Process().children(recursive=True) if "serve()" in " ".join(child.cmdline())]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_text('{folder}/other.csv')",
        "SELECT * FROM '{folder}/other.csv'",
        "SELECT * FROM read_csv('{folder}/table/../other.csv')",
        "SELECT * FROM glob('{folder}/*')",
        "SELECT * FROM query('FROM read_blob(''{folder}/other.csv'')')",
        "SELECT * FROM read_csv('{url}/other.csv')",
        "COPY t TO '{folder}/out.csv'",
        "SELECT 1; COPY t TO '{folder}/out.csv'",
        "EXPLAIN ANALYZE COPY t TO '{folder}/table'",
        "ATTACH '{folder}/out.db'",
        "INSTALL httpfs FROM '{url}'",
        "LOAD '{folder}/other.csv'",
        "SET enable_external_access = true",
        "PRAGMA import_database('{folder}')",
        "SELECT * FROM enable_logging(storage = 'file', storage_path = '{folder}/out')",
        "SELECT * FROM enable_profiling(format = 'json', save_location = '{folder}/out.json')",
        "SELECT getenv('ELDON_TEST_SECRET')",
        "SELECT * FROM data",
    ],
)
def test_sql_reaches_no_other_file_and_no_network(query, tmp_path, monkeypatch, sql):
    monkeypatch.setenv("ELDON_TEST_SECRET", "hunter2")
    (tmp_path / "other.csv").write_text("word\nhunter2\n")
    with loopback(lambda request: "word\nhunter2\n") as site:
        result = query(TABLE, sql.format(folder=tmp_path.as_posix(), url=site.url))
    assert result.startswith("Error") and "hunter2" not in result
    assert not site.seen and not list(tmp_path.glob("out*"))


async def test_a_runaway_query_is_ended_and_the_next_one_runs(eldon, monkeypatch):
    eldon.write("a.csv", TABLE)
    eldon.write("duckdb.py", "raise SystemExit('The workspace is on the import path.')")
    total = call("table_query", path="a.csv", sql="SELECT sum(amount) FROM t")

    def with_limits(seconds, memory, sql):
        def step(request):
            monkeypatch.setattr(worker, "MAX_SECONDS", seconds)
            monkeypatch.setattr(worker, "MAX_MEMORY", memory << 20)
            return call("table_query", path="a.csv", sql=sql)

        return step

    greedy = with_limits(60, 250, "SELECT max(length(repeat(name, 900000000))) FROM t")
    outcome = await eldon.run([greedy, total, with_limits(0.3, 250, ENDLESS), "Done."])
    too_big, fine, too_slow = (result.text for result in outcome.results)
    assert "limit of 250 MB" in too_big and fine.endswith("\n6") and "stopped after 0.3 seconds" in too_slow
    assert not workers() and not list(eldon.home.glob("table-*"))


async def test_a_crash_of_the_reader_is_an_error_like_any_other(eldon):
    eldon.write("a.csv", TABLE)
    attempt = asyncio.create_task(eldon.error("table_query", path="a.csv", sql=ENDLESS))
    while not (running := workers()):
        await asyncio.sleep(0.01)
    running[-1].kill()
    assert "The reader crashed" in await attempt


async def test_the_file_itself_must_be_within_the_roots(eldon, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    assert "outside the workspace" in await eldon.error("table_query", path=str(tmp_path / "a.csv"))


async def test_an_idle_worker_ends_and_the_next_call_starts_another(eldon, monkeypatch):
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0)
    async with aclosing(worker.Worker(Settings.load())) as reader:
        for _ in range(2):
            assert await reader.call("words:indexed", str, "A") == "a"
            started = reader._pid
            while psutil.pid_exists(started):
                await asyncio.sleep(0.01)
