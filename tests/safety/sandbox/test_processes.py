"""Limits, and that nothing outlives a call. Every program here stops by itself if the sandbox fails to stop it."""

import json
import subprocess
import sys
import time
from uuid import uuid4

import psutil
import pytest
from filelock import FileLock, Timeout

from eldon.safety.sandbox import limits
from tests.safety.sandbox.box import only, some_tier
from tests.support.harness import COMMAND

every_tier = only("bubblewrap", "landlock", "off")
OLD_AND_NEW_KERNELS = [("bubblewrap", None), ("landlock", None), ("landlock", 2)] if sys.platform == "linux" else []

# It detaches twice, clears its environment, and holds a lock for as long as it lives.
DAEMON = """
import fcntl, os, time
lock = os.open("lock", os.O_CREAT | os.O_RDWR)
fcntl.flock(lock, fcntl.LOCK_EX)
os.set_inheritable(lock, True)
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.execve("/bin/sh", ["sh", "-c", ": > started; exec /bin/sleep 30"], {})
    os._exit(0)
while not os.path.exists("started"):
    time.sleep(0.01)
"""


@every_tier
async def test_a_daemon_ends_with_the_call(box):
    assert await box.python(DAEMON + "print('left')") == "left"
    FileLock("lock").acquire(blocking=False)


async def test_a_timeout_ends_everything_and_keeps_the_output(box):
    answer = await box.python(DAEMON + "print('waiting'); time.sleep(30)", timeout=2)
    assert answer == "waiting\n[Stopped after 2 seconds.]"
    FileLock("lock").acquire(blocking=False)


@every_tier
def test_everything_ends_when_eldon_is_killed(box):
    with subprocess.Popen([*COMMAND, "call", "code_run", json.dumps({"code": DAEMON + "time.sleep(30)"})]) as eldon:
        while not (box.workspace / "started").exists():
            assert eldon.poll() is None
            time.sleep(0.02)
        with pytest.raises(Timeout):
            FileLock("lock").acquire(blocking=False)
        eldon.kill()
    FileLock("lock").acquire(timeout=10)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has Job Objects.")
def test_without_linux_a_daemon_is_found_by_its_temp_folder():
    from eldon.safety.sandbox.posix import end_strays

    temps = [f"/{uuid4()}", f"/{uuid4()}"]
    ours, other = (subprocess.Popen(["/bin/sleep", "30"], env={"TMPDIR": temp}) for temp in temps)
    with other, pytest.MonkeyPatch.context() as patch:
        patch.setattr(psutil.Process, "ppid", lambda process: 1 if process.pid in (ours.pid, other.pid) else 0)
        end_strays(temps[0])
        assert (ours.wait(10), other.poll()) == (-9, None)
        other.kill()


@pytest.mark.parametrize(("box", "version"), OLD_AND_NEW_KERNELS, indirect=["box"])
async def test_only_its_own_processes_can_be_signalled(box, monkeypatch, version):
    if version:
        monkeypatch.setattr("eldon.safety.sandbox.warden.cell.landlock_version", lambda: version)
    own = "import subprocess\nchild = subprocess.Popen(['sleep', '30'])\nchild.terminate()\nchild.wait()"
    assert await box.python(own) == "-15"
    box.put("../diary.txt")
    with subprocess.Popen(["sleep", "30"]) as bystander:
        await box.denies(
            f"resource.prlimit({bystander.pid}, resource.RLIMIT_CORE, (0, 0))",
            f"os.kill({bystander.pid}, 15)",
            "os.truncate('../diary.txt', 0)",
            before="import resource",
        )


async def test_pipelines_stream_and_report_how_they_ended(box):
    assert await box.shell("seq 1 100000000 | head -n 2 | sort -r") == "2\n1"
    assert await box.python("import os; os.kill(os.getpid(), 9)") == "[Exit code 137]"
    box.put("plain.txt")
    assert "Permission denied" in await box.shell("./plain.txt")


@some_tier
async def test_long_output_keeps_its_head_and_tail_and_a_flood_is_stopped(box, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_OUTPUT_BYTES", 200)
    monkeypatch.setattr(limits, "MAX_OUTPUT_BYTES", 1 << 20)
    answer = await box.shell("seq 1 10000")
    assert answer.startswith("1\n2\n") and answer.endswith("9999\n10000") and "[48,694 bytes left out]" in answer
    assert (await box.shell("seq 1 10000000")).endswith("[Stopped: it printed over 1 MB.]\n[Exit code 137]")


async def test_too_many_processes_are_stopped(box, monkeypatch):
    code = "import subprocess\nfor child in [subprocess.Popen(['sleep', '%s']) for _ in range(12)]: child.wait()"
    assert await box.python(code % 0.3) == "[Finished, with no output]"
    monkeypatch.setattr(limits, "MAX_PROCESSES", 8)
    assert "Stopped: it started over 8 processes" in await box.python(code % 20)


@only("bubblewrap", "landlock")
async def test_memory_and_file_size_are_limited(box, monkeypatch):
    alone = "len(bytearray(150 << 20))"
    shared = "import mmap, time\nmemory = mmap.mmap(-1, 150 << 20)\nmemory[::4096] = bytes(38400)\ntime.sleep(%s)"
    large = "open('large', 'w').truncate(2 << 20)"
    assert await box.python(f"{alone}\n{shared % 0}\n{large}\n'fine'") == "fine"
    (box.workspace / "large").unlink()
    monkeypatch.setattr(limits, "max_memory", lambda: 100 << 20)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1 << 20)
    assert "MemoryError" in await box.python(alone)
    assert "Stopped: it used over 100 MB of memory" in await box.python(shared % 20)
    assert "File too large" in await box.python(large)
