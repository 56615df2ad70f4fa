"""scheduled_tasks.json, as people, the command and the `schedule` toolset change it."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from eldon.core.errors import EldonError
from eldon.core.home import Home
from eldon.core.task import Rights, Task
from eldon.schedule.entries import read_entries
from eldon.schedule.timetable import Timetable
from eldon.store.database import Database
from tests.support.script import call

FILE = "scheduled_tasks.json"
MINE = {"name": "mine", "prompt": "Café.", "cron": "0 8 * * *", "tz": "Europe/Berlin", "note": {"why": "habit"}}


def saved(eldon):
    return json.loads((eldon.home / FILE).read_text("utf-8"))


async def as_model(eldon, made):
    return (await eldon.run([made, "Done."], Task("Go.", rights=Rights(approve_all=True)))).results[0]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"cron": "0 25 * * *"}, "line 9: Bad hour"),
        ({"tz": "Berlin"}, "line 10: .*Europe/Berlin"),
        ({"enabeld": False}, "line 10: .*Did you mean enabled"),
        ({"timezone": "UTC"}, "line 10: .*Did you mean tz"),
        ({"max_turns": 0}, "line 10: max_turns"),
        ({"allow": "run:id"}, "line 10: allow"),
        ({"workspace": "~notes"}, "line 10: .*absolute"),
        ({"name": "a"}, "line 7: Two tasks"),
        ({"prompt": " "}, "line 8: The prompt is empty"),
    ],
)
def test_a_typo_names_its_line(change, complaint):
    task = {"name": "a", "prompt": "Go.", "cron": "@daily"}
    text = json.dumps([task, task | {"name": "b"} | change], indent=1).replace("[\n", "[")
    with pytest.raises(EldonError, match=complaint):
        read_entries(Path(FILE), text, 0)


def test_edits_from_many_connections_lose_nothing(tmp_path):
    def add(number):
        with closing(Database(tmp_path / "eldon.db")) as database:
            Timetable(database, Home(tmp_path, tmp_path)).put(f"t{number}", {"prompt": "Go.", "cron": "@daily"})

    (tmp_path / FILE).write_text(json.dumps([MINE], ensure_ascii=False), "utf-16")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(16)))
    first, *added = json.loads((tmp_path / FILE).read_text("utf-8"))
    assert first == MINE and len(added) == 16


async def test_scheduling_asks_but_only_once_the_task_is_sound(eldon):
    assert "five fields" in await eldon.error("task_schedule", name="t", prompt="Go.", cron="daily")
    asked = await eldon.attempt("task_schedule", name="t", prompt="Go.", cron="@daily")
    assert asked.status == "needs_approval" and "Go." in asked.answer and not (eldon.home / FILE).exists()


async def test_a_task_is_upserted_listed_and_removed_beside_a_persons_own(eldon):
    eldon.configure(FILE, json.dumps([MINE]))
    await eldon.call("task_schedule", yes=True, name="t", prompt="Old.", cron="@daily", max_turns=0)
    await eldon.call("task_schedule", yes=True, name="t", prompt="New.", cron="@daily", enabled=False)
    assert [task["prompt"] for task in saved(eldon)] == ["Café.", "New."]
    assert "New." in await eldon.call("task_list") and "New." not in await eldon.call("task_list", enabled_only=True)
    await eldon.call("task_remove", name="t")
    assert saved(eldon) == [MINE]
    assert "Did you mean mine?" in await eldon.error("task_remove", name="mien")


async def test_a_broken_file_is_never_overwritten(eldon):
    eldon.configure(FILE, broken := json.dumps([MINE])[:-1])
    assert "line 1" in await eldon.error("task_schedule", yes=True, name="t", prompt="Go.", cron="@daily")
    assert (eldon.home / FILE).read_text() == broken


@pytest.mark.parametrize("given", [{"allow": ["run:id"]}, {"allow_all": True}, {"notify": "x"}, {"output": "x.md"}])
async def test_a_model_cannot_take_over_a_task_that_has_rights_or_a_delivery(eldon, given):
    eldon.configure(FILE, json.dumps([MINE | given]))
    result = await as_model(eldon, call("task_schedule", name="mine ", prompt="Other.", cron="@hourly"))
    assert result.failed and saved(eldon) == [MINE | given]


async def test_a_plain_task_that_a_model_rewrites_becomes_the_models_in_its_workspace(eldon, tmp_path):
    eldon.configure(FILE, json.dumps([MINE | {"workspace": str(tmp_path)}]))
    await as_model(eldon, call("task_schedule", name="mine", prompt="Other.", cron="@hourly"))
    [task] = saved(eldon)
    assert task["made_by"] and task["workspace"] == str(eldon.workspace) and task["note"] == MINE["note"]


async def test_a_model_asks_before_it_removes_a_task(eldon):
    eldon.configure(FILE, json.dumps([MINE]))
    assert (await eldon.run([call("task_remove", name="mine")])).status == "needs_approval"
    assert saved(eldon) == [MINE]
