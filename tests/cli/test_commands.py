"""The `eldon` command, run as a user runs it."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support import lab
from tests.support.harness import COMMAND
from tests.support.loopback import Answer, loopback
from tests.support.script import call


def test_a_run_and_then_its_journal(eldon, puppet):
    eldon.write("notes.txt", "The word is PELICAN.")
    backend = puppet([call("fs_read", path="notes.txt"), "PELICAN"])

    run = eldon.cli("run", "What is the word?", "--backend", backend.url)

    assert (run.returncode, run.stdout) == (0, "PELICAN\n")
    assert '> fs_read(path="notes.txt")' in run.stderr
    assert "tokens/s" in run.stderr
    [row] = eldon.cli_json("runs", "--json")
    assert (row["status"], row["title"]) == ("done", "What is the word?")
    assert "→ The word is PELICAN." in eldon.cli("show", "last").stdout
    assert "2 prompts" in eldon.cli("replay", row["id"][:6]).stdout
    assert eldon.cli("log", "--since", "1h", "--tail", "1").stdout.split()[3] == "run_ended"
    assert "replied 2" in " ".join(eldon.cli("log", "--summary").stdout.split())
    assert (eldon.home / "runs" / row["id"] / "grammar.gbnf").read_text() == backend.exchanges[0].request["grammar"]


def test_with_nobody_to_ask_a_run_parks_and_can_be_resumed(eldon, puppet, monkeypatch):
    monkeypatch.setenv("ELDON_BACKEND", puppet([call("shell", cmd="expr 6 + 7"), "13"]).url)

    parked = eldon.cli("run", "Add.", "--json")
    outcome = json.loads(parked.stdout)

    assert (parked.returncode, outcome["status"], outcome["turns"]) == (1, "needs_approval", 1)
    assert list(outcome) == ["run_id", "status", "answer", "turns", "tokens"]
    assert list(outcome["tokens"]) == ["prefilled", "cached", "decoded"]
    assert f"eldon resume {outcome['run_id']} --yes" in parked.stderr
    assert eldon.cli("resume", "last").returncode == 1
    assert eldon.cli("resume", "last", "--yes").stdout == "13\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows can't send Ctrl-C to one process.")
def test_ctrl_c_stops_a_run_cleanly(eldon, puppet):
    backend = puppet([call("shell", cmd="sleep 300")])
    command = [*COMMAND, "run", "Wait.", "--json", "--backend", backend.url]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background job ignores it
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as process:
        next(line for line in process.stderr if line.startswith("> shell"))
        process.send_signal(signal.SIGINT)
        output, complaints = process.communicate()

    assert (process.returncode, json.loads(output)["status"]) == (130, "cancelled")
    assert "Traceback" not in complaints


def test_call_prints_json_and_exits_1_on_an_error(eldon):
    written = eldon.cli("call", "fs_write", "-", input='{"path": "é.txt", "content": "hi"}')
    assert (written.returncode, json.loads(written.stdout)["result"]) == (0, "Created é.txt: 1 line.")

    for words, message in [(["fs_read", '{"path": "../x"}'], "Refused"), (["fs_read", "{path}"], "not valid JSON")]:
        failed = eldon.cli("call", *words)
        assert failed.returncode == 1
        assert message in json.loads(failed.stdout)["error"]


def test_doctor_examines_any_backend(eldon, tiny):
    report = eldon.cli("doctor", "--backend", tiny)

    assert report.returncode == 1
    assert "ELDON's prompt matches the model's own template" in report.stdout
    assert "FAIL  trial call" in report.stdout


def test_doctor_passes_a_model_that_makes_the_call_and_notices_another_template(eldon, puppet, llama_server, tmp_path):
    (template := tmp_path / "other.jinja").write_text(lab.google_template(large=False).replace("declaration:", "tool:"))
    with lab.serving(llama_server, lab.tiny_gemma(), "--ctx-size", "2048", "--chat-template-file", template) as url:
        report = eldon.cli("doctor", "--backend", puppet([call("read_file", path="notes.txt")], url).url).stdout

    assert "ok    trial call" in report
    assert "ELDON writes 'declaration:read_file" in report


def test_a_backend_that_is_still_loading_is_waited_for(eldon, puppet):
    backend, loading = puppet(["Ready."]), [{"error": {"message": "Loading model", "type": "unavailable_error"}}] * 2

    with loopback(lambda request: Answer(loading.pop(), 503) if loading else backend.respond(request)) as site:
        assert eldon.cli("run", "Hi", "--backend", site.url).stdout == "Ready.\n"


def one_message(done):
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    return line


def test_common_mishaps_get_one_clear_message(eldon):
    assert "Nothing answers at" in one_message(eldon.cli("run", "Hi", "--backend", f"127.0.0.1:{lab.free_port()}"))
    assert "There is no model file gone.gguf" in one_message(eldon.cli("run", "Hi", "--model", "gone.gguf"))
    assert "There are no runs yet" in one_message(eldon.cli("show", "last"))
    with loopback(lambda request: "<html>A web site</html>") as site:
        assert "lists no model" in one_message(eldon.cli("run", "Hi", "--backend", site.url))
    eldon.configure("config.toml", "\n\nmodel = \n")
    assert "config.toml: Invalid value (at line 3" in one_message(eldon.cli("run", "Hi"))


@pytest.mark.skipif(sys.platform != "linux", reason="Needs /dev/full.")
def test_a_full_disk_gets_one_clear_message(eldon, tiny):
    (eldon.home / "logs").mkdir(parents=True)
    (eldon.home / "logs" / "events.jsonl").symlink_to("/dev/full")

    assert "The disk is full" in one_message(eldon.cli("run", "Hi", "--backend", tiny))


def test_a_call_by_hand_gives_its_whole_result(eldon):
    result = eldon.cli_json("call", "code_run", '{"code": "for n in range(9000): print(n)"}')["result"]
    assert result.split()[-9000:] == list(map(str, range(9000)))
