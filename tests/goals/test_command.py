"""`eldon goal`, as a user runs it, on a real llama-server."""

import json
import subprocess

from eldon.core.text import shared_length
from tests.goals.scripts import command, command_json, give_up, plan, writes
from tests.support.harness import COMMAND
from tests.support.script import call


def test_a_four_job_goal_prefills_the_fixed_prefix_once_and_is_shown_replayed_and_undone(eldon, puppet):
    names = ["a.txt", "b.txt", "c.txt", "d.txt"]
    backend = puppet([plan(*((f"Write {name}", name) for name in names)), *(s for name in names for s in writes(name))])

    outcome = command_json("goal", "Write four files.", "--json", "--backend", backend.url)

    assert (outcome["status"], outcome["turns"]) == ("done", 9)
    first, *later = backend.exchanges
    prefix = min(shared_length(first.prompt, exchange.prompt) for exchange in later)
    assert "declaration:tools_open" in backend.detokenize(first.prompt[:prefix])
    assert all(exchange.timings["prompt_n"] <= len(exchange.prompt) - prefix for exchange in later)

    shown = command("show", "last").stdout
    assert "- [x] job-04 Write d.txt" in shown and "+++ b/d.txt" in shown
    assert "the same: 9 prompts" in command("replay", "last").stdout
    assert command("undo", "last").returncode == 0 and not list(eldon.workspace.iterdir())


def test_a_goal_that_is_killed_midway_resumes(eldon, puppet):
    def kill(request):
        process.kill()
        return "Never heard."

    appends = [call("fs_write", path="log.txt", content=word, mode="append") for word in "ab"]
    backend = puppet([plan(("A",), ("B",)), appends[0], "Did A.", appends[1], kill, "Did B."])
    process = subprocess.Popen([*COMMAND, "goal", "Log.", "--backend", backend.url], stderr=subprocess.DEVNULL)
    process.wait()

    resumed = command("resume", "last", "--backend", backend.url)

    assert (resumed.returncode, resumed.stdout) == (0, "- A: Did A.\n\nDid B.\n")
    assert (eldon.workspace / "log.txt").read_text() == "ab"


def test_a_plan_can_be_edited_and_run_and_a_failure_exits_non_zero(eldon, puppet):
    stuck = [give_up("job-01", "No.")] * 2
    backend = puppet([plan(("A", "a.txt")), *stuck, plan(("B",)), *[give_up("job-02", "No.")] * 2])
    planned = command("goal", "Work.", "--plan-only", "--backend", backend.url)
    assert json.loads(planned.stdout)["jobs"][0]["file"] == "a.txt" and len(backend.exchanges) == 1

    edited = eldon.write("plan.json", planned.stdout.replace('"A"', '"Edited"'))
    assert "may hold your edits" in command("goal", "Other work.", "--plan-only", "--manifest", edited).stderr
    failed = command("goal", "--manifest", edited, "--backend", backend.url)

    assert "job-01 — Edited" in backend.prompts[1]
    assert (failed.returncode, failed.stdout) == (1, "") and "Not achieved:\n- job-02 B" in failed.stderr


def test_a_roadmap_is_planned_without_a_model(eldon):
    eldon.write("R.md", "# Shop\n## One\nDo it.\n## Two\n")
    planned = command_json("goal", "--roadmap", "R.md", "--plan-only", "--json")
    assert (planned["goal"], [job["title"] for job in planned["jobs"]]) == ("Shop", ["One", "Two"])
    assert "--max-jobs is 1" in command("goal", "--roadmap", "R.md", "--max-jobs", "1").stderr
