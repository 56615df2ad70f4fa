"""`eldon chat`, through a pipe and at a terminal."""

import os
import re
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from eldon.cli.chat.markdown import MarkdownStream
from eldon.cli.chat.piped import piped_lines
from eldon.cli.invoke import open_journal
from eldon.core.settings import Settings
from eldon.core.task import Task
from tests.support.harness import COMMAND
from tests.support.loopback import Answer, loopback
from tests.support.script import call

ENTER, ALT_ENTER, CTRL_C, CTRL_D, UP = "\r", "\x1b\r", "\x03", "\x04", "\x1b[A"
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")
WITH_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Seat:
    """A person's place at a pseudo-terminal."""

    def __init__(self, *words):
        self._keyboard, theirs = os.openpty()
        environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "COLUMNS": "100", "LINES": "30"}
        command = [sys.executable, "-c", WITH_TERMINAL, *COMMAND, "chat", *words]
        self.process = subprocess.Popen(command, stdin=theirs, env=environment)
        os.close(theirs)
        self.received, self._seen = b"", 0

    @property
    def text(self):
        return ESCAPE.sub("", self.received.decode(errors="replace"))

    def press(self, keys):
        os.write(self._keyboard, keys.encode(errors="surrogateescape"))

    def expect(self, text):
        while (found := self.text.find(text, self._seen)) < 0:
            assert select.select([self._keyboard], [], [], 120)[0], self.text
            self.received += os.read(self._keyboard, 1 << 16)
        self._seen = found + len(text)

    def send(self, keys, until):
        self.expect("you>")
        self.press(keys + ENTER)
        self.expect(until)

    def wait(self):
        with suppress(OSError):
            while chunk := os.read(self._keyboard, 1 << 16):
                self.received += chunk
        assert "Traceback" not in self.text, self.text
        return self.process.wait()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)


@pytest.fixture
def sit(eldon, request):
    def sit(backend, *words):
        seat = Seat("--backend", backend.url, *words)
        request.addfinalizer(seat.close)
        return seat

    return sit


def runs():
    with open_journal(Settings.load()) as journal:
        return journal.runs()


def test_piped_lines_are_one_conversation(eldon, puppet):
    backend = puppet(["Hello, Ada.", "It is **Ada**.", "No idea."])
    done = eldon.cli(
        "chat", "--backend", backend.url, input="I am\\\nAda\n\nMy name?\n/new\n/etc/hosts?\n/exit\nUnsent"
    )
    assert (done.returncode, done.stdout) == (0, "Hello, Ada.\nIt is **Ada**.\nNo idea.\n")
    assert backend.prompts[1].startswith(backend.prompts[0] + "Hello, Ada.")
    assert "I am\nAda" in backend.prompts[0]
    assert "Ada" not in backend.prompts[2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_a_script_as_windows_saves_it(eldon, monkeypatch, encoding):
    with eldon.write("script", "Café\\\r\n\r\n/new\r\n".encode(encoding)).open() as script:
        monkeypatch.setattr(sys, "stdin", script)
        assert [message async for message in piped_lines()] == ["Café\n", "/new"]


def test_a_pipe_never_answers_a_question(eldon, puppet):
    backend = puppet([call("shell", cmd="expr 6 + 7"), "Fine."])
    done = eldon.cli("chat", "--backend", backend.url, input="Add.\ny\n")
    assert (done.returncode, "needs_approval" in done.stderr) == (1, True)
    assert "Not run" in backend.prompts[1]


def test_yes_and_think_reach_the_run(eldon, puppet):
    backend = puppet([call("shell", cmd="expr 600 + 7"), "Added."])
    assert eldon.cli("chat", "--backend", backend.url, "--yes", "--think", input="Add.").returncode == 0
    assert "607" in backend.prompts[1]
    assert "<|think|>" in backend.prompts[0]


def test_undo_walks_back_and_the_model_is_told_once_even_in_a_later_chat(eldon, puppet, monkeypatch):
    writes = [step for name in "abc" for step in (call("fs_write", path=f"{name}.txt", content=name), "Written.")]
    backend = puppet([*writes, "Welcome.", "I see.", "Yes."])
    monkeypatch.setenv("ELDON_BACKEND", backend.url)
    assert eldon.cli("chat", input="Write a\nWrite b\nWrite c\nThanks\n/undo\n/undo\n").returncode == 0
    assert os.listdir() == ["a.txt"]

    assert eldon.cli("chat", "--continue", input="Look\nSure?\n").stdout == "I see.\nYes.\n"
    assert backend.prompts[-1].count("[The user undid the changes to b.txt, c.txt.]") == 1
    assert "Write a" in backend.prompts[-1]


async def test_continue_stays_in_its_workspace(eldon, tmp_path):
    await eldon.run(["Hello."], Task("Private", origin="chat"))
    assert "no earlier chat" in eldon.cli("chat", "--continue", "--workspace", tmp_path).stderr


def test_editing_history_and_markdown(eldon, puppet, sit):
    hostile = "\x1b]0;title\x07 [x](http://a.test/&#27;) &#x202e;"
    backend = puppet([f"It is **bold** {hostile}", call("done", answer="By *call*."), "Third."])
    seat = sit(backend)
    seat.send(f"one\\{ENTER}two{ALT_ENTER}\x1b[200~three\rfour \udce9\x1b[201~", until="done after")
    seat.send("again", until="By call.")
    seat.expect("you>")
    seat.press("never sent" + CTRL_C)
    seat.expect("\n")
    seat.send(UP, until="Third.")
    seat.expect("you>")
    seat.press(CTRL_D)

    assert seat.wait() == 0
    assert "one\ntwo\nthree\nfour" in backend.prompts[0]
    assert [run.title for run in runs()[:2]] == ["again", "again"]
    assert b"\x1b[1mbold" in seat.received
    assert not re.search("\x1b]|\x07|\u202e", seat.text)
    assert "+again" in (eldon.home / "chat_history").read_text()


def test_ctrl_c_ends_the_run_and_not_the_chat(eldon, puppet, sit):
    asked, released = threading.Event(), threading.Event()
    backend = puppet([lambda _: asked.set() or (released.wait(120) and "Late."), call("shell", cmd="expr 1"), "Here."])
    seat = sit(backend)
    seat.send("Slow", until="Slow")
    assert asked.wait(120)
    seat.press(CTRL_C)
    seat.expect("cancelled")
    released.set()
    seat.send("Ask", until="[N] no")
    seat.press(CTRL_C)
    seat.expect("cancelled")
    seat.send("Still there?", until="Here.")
    seat.expect("you>")
    seat.process.send_signal(signal.SIGTERM)

    assert seat.wait() == 130
    assert [run.status for run in runs()] == ["done", "cancelled", "cancelled"]


def test_only_what_is_typed_after_a_question_answers_it(eldon, puppet, sit):
    eldon.configure("config.toml", 'sandbox = "off"')
    backend = puppet([call("shell", cmd="expr 600 + 1"), call("shell", cmd="expr 600 + 2"), "Finished."])
    seat = sit(backend)
    seat.send(f"Add{ENTER}y", until="[N] no")
    seat.press("n" + ENTER)
    seat.expect("| expr 600 + 2")
    seat.expect("[N] no")
    seat.press("y" + ENTER)
    seat.expect("Finished.")
    assert "The user declined" in backend.prompts[1]
    assert "602" in backend.prompts[2]


def test_a_backend_that_is_down_does_not_end_the_chat(eldon):
    with loopback(lambda _: Answer("", 500)) as site:
        done = eldon.cli("chat", "--backend", site.url, input="Hello\n/nope\n/help\n")
    assert done.returncode == 1
    assert "There is no command /nope" in done.stderr
    assert "/undo" in done.stderr


DOCUMENT = """\
Use List<int> and <div>tags</div>.
Next line.

1. one

2. two
   - nested

```python
first = 1

second = 2
```
| a | b |
|---|---|
| x | y |

[1]: http://source.test
"""


def drawn(capsys, chunks):
    stream = MarkdownStream()
    for chunk in chunks:
        stream.feed(chunk)
    early = capsys.readouterr().out
    stream.close()
    return early, [line.strip() for line in (early + capsys.readouterr().out).strip().splitlines()]


def test_markdown_is_printed_block_by_block_and_loses_nothing(capsys):
    early, lines = drawn(capsys, DOCUMENT)
    assert "second = 2" in early
    assert lines[:7] == ["Use List<int> and <div>tags</div>.", "Next line.", "", "1 one", "2 two", "• nested", ""]
    assert lines[-1] == "[1]: http://source.test"
    assert [*filter(None, lines)] == [*filter(None, drawn(capsys, [DOCUMENT])[1])]
