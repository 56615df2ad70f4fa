"""`eldon schedule`, as a user runs it."""

import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing

from tests.goals.scripts import command, command_json
from tests.support.harness import COMMAND
from tests.support.script import call


def test_row_33_list_gives_the_coming_times_in_utc(eldon):
    command("schedule", "add", "t", "--cron", "15 2 * * *", "--prompt", "Go.", "--tz", "Europe/Berlin")
    [task] = command_json("schedule", "list", "--json", "--from", "2027-03-27T12:00Z", "--next", "2")
    assert task["next_runs"] == ["2027-03-28T01:00:00+00:00", "2027-03-29T00:15:00+00:00"]

    eldon.configure("scheduled_tasks.json", "[\n{,}]")
    listed = command("schedule", "list")
    assert listed.returncode == 1 and "line 2" in listed.stderr and "15 2 * * *" in listed.stdout


def test_a_task_can_be_run_at_once_and_its_failure_is_listed(eldon, puppet):
    command("schedule", "add", "t", "--cron", "@yearly", "--prompt", "Go.", "--max-turns", "1")
    ran = command("schedule", "run", "t", "--backend", puppet([call("fs_list")]).url)
    assert ran.returncode == 1 and "out_of_turns" in command("schedule", "list").stdout


def test_two_real_daemons_fire_one_real_run_which_outlasts_a_kill(eldon, puppet):
    def kill_both(request):
        for daemon in first:
            daemon.kill()
        return "Never heard."

    def start():
        process = subprocess.Popen([*COMMAND, "schedule", "daemon", "--backend", backend.url])
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    backend = puppet([call("fs_write", path="log.txt", content="a", mode="append"), kill_both, "Logged."])
    command("schedule", "add", "t", "--cron", "@yearly", "--prompt", "Log.", "--output", "out.md")
    with closing(sqlite3.connect(eldon.home / "eldon.db")) as database, database:
        database.execute("UPDATE scheduled SET since = 0")  # As after a very long sleep.

    with ExitStack() as stack:
        first = [start(), start()]
        for daemon in first:
            daemon.wait()
        last = start()
        while not (eldon.workspace / "out.md").exists():
            assert last.poll() is None
            time.sleep(0.1)
        [run] = command_json("runs", "--json")
        [task] = command_json("schedule", "list", "--json")

    assert (task["last_run"]["run_id"], task["last_run"]["answer"]) == (run["id"], "Logged.")
    assert (eldon.workspace / "log.txt").read_text() == "a"


def test_a_goal_stays_one_when_its_time_is_changed(eldon):
    def is_a_goal(*flags):
        eldon.cli("schedule", "add", "t", "--cron", "@daily", "--prompt", "Go.", *flags)
        return eldon.cli_json("schedule", "list", "--json")[0]["wiggum"]

    assert [is_a_goal("--goal"), is_a_goal(), is_a_goal("--no-goal")] == [True, True, False]
