"""The life of a llama-server that ELDON launches."""

import asyncio
import shutil
import sys
from pathlib import Path

import httpx2
import msgspec
import psutil
import pytest

from eldon.core.events import Replied
from eldon.core.messages import Conversation, UserMessage
from eldon.core.settings import Settings
from eldon.core.task import AnswerFormat, Task
from eldon.model import prefixes
from eldon.model.connect import connect
from eldon.model.dialects import render
from eldon.model.local import process
from eldon.model.local.draft import draft_among
from eldon.model.local.flags import Layout
from eldon.model.local.server import ensure_server
from eldon.model.protocol import Request
from tests.support import lab


@pytest.fixture
def launching(eldon, llama_server, tmp_path, monkeypatch):
    """Settings for launching the tiny model. What set-up says is collected in `eldon.said`."""
    eldon.configure("config.toml", f"model = '{lab.tiny_gemma()}'\ncontext = 2048\nllama_args = ['--threads', '1']")
    monkeypatch.setenv("ELDON_LLAMA_EXE", str(llama_server))
    eldon.said = []
    eldon.say = lambda text, passing=False: eldon.said.append(text)
    yield eldon
    process.stop(Settings.load().home)


@pytest.fixture
def own_cache(launching, tmp_path, monkeypatch):
    """An empty cache, but for the programs."""
    (cache := tmp_path / "cache").mkdir()
    (cache / "programs").symlink_to(lab.CACHE / "programs")
    monkeypatch.setenv("ELDON_CACHE", str(cache))
    return cache


async def test_one_server_is_shared_guarded_revived_and_stopped(launching):
    settings = Settings.load()
    first, second = await asyncio.gather(*(ensure_server(settings, launching.say) for _ in range(2)))
    assert first == second
    assert first.url.startswith("http://127.0.0.1:")
    assert httpx2.post(f"{first.url}/tokenize", json={"content": "x"}).status_code == 401
    assert all(first.key not in " ".join(member.cmdline()) for member in first.living())

    # Random weights can't make the trial call.
    model = await connect(settings, launching.say)
    assert model.profile.dialect == "tagged"
    assert "Using the tagged dialect" in launching.said[-1]
    assert not any("template differs" in line for line in launching.said)

    first.living()[-1].kill()
    prompt = render(Conversation(messages=(UserMessage("Hi"),)), model.profile)
    _, usage = await model.generate(Request(prompt, 2), lambda delta: None)
    await model.close()
    revived = process.recorded(settings.home)
    assert (usage.decoded, revived.is_up, first.living()) == (2, True, [])

    assert launching.cli("stop").stdout == "Stopped llama-server.\n"
    assert revived.living() == []


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
@pytest.mark.usefixtures("own_cache")
async def test_a_failed_gpu_start_is_retried_on_the_cpu_and_an_idle_server_exits(launching, llama_server, tmp_path):
    stand_in = tmp_path / "llama-server"
    stand_in.write_text(
        '#!/bin/sh\ncase "$*" in\n'
        '--list-devices) echo "  Vulkan0: Flaky GPU (8000 MiB, 8000 MiB free)";;\n'
        '*Vulkan0*) echo "error: device lost"; exit 1;;\n'
        f'*) exec "{llama_server}" "$@";;\nesac\n'
    )
    stand_in.chmod(0o755)
    settings = Settings.load(llama_exe=stand_in, idle_minutes=0.02)

    launched = await ensure_server(settings, launching.say)

    assert "GPU start failed" in launching.said[-2]
    assert "device lost" in launching.said[-2]
    assert launching.said[-1].endswith("on the CPU")
    async with asyncio.timeout(120):
        while launched.living():
            await asyncio.sleep(0.1)


def test_stop_spares_a_stranger_that_got_the_same_process_id(eldon):
    stranger = psutil.Popen([sys.executable, "-c", "input()"], stdin=-1)
    stale = process.Launched("http://127.0.0.1:1", "", "", [], processes=((stranger.pid, -5.0),))
    eldon.configure("server/state.json", msgspec.json.encode(stale).decode())

    assert "no llama-server running" in eldon.cli("stop").stdout
    assert stranger.poll() is None
    stranger.communicate(b"\n")


async def test_the_prefix_is_computed_once_and_a_stale_or_damaged_copy_is_ignored(launching, own_cache, monkeypatch):
    async def first_usage():
        task = Task("Hi.", max_turns=1, answer=AnswerFormat(max_tokens=1), answer_only=True)
        return (await launching.run(task=task, dialect="gemma4")).of(Replied)[0].usage

    async def after_a_restart():
        process.stop(Settings.load().home)
        return await first_usage()

    cold, warm = await after_a_restart(), await after_a_restart()
    assert (cold.cached, warm.prefilled + warm.cached) == (0, cold.prefilled)
    assert warm.prefilled < 60 < 700 < warm.cached

    [file] = (own_cache / "prefixes").iterdir()
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    assert (await after_a_restart()).cached == 0

    monkeypatch.setattr(prefixes, "MAX_FILES", 1)
    launching.configure("IDENTITY.md", "You are someone else.")
    assert (await first_usage()).cached < 60
    assert [other != file for other in (own_cache / "prefixes").iterdir()] == [True]


async def test_a_server_that_cannot_rewind_gets_the_prefix_back_for_each_new_task(launching, own_cache, monkeypatch):
    monkeypatch.setattr("eldon.model.local.flags.layout_for", lambda *_: Layout(4096, 2, swa_full=False))

    for text in ("Hi.", "Filler that pushes the prefix out of the window. " * 150, "Hello."):
        task = Task(text, max_turns=1, answer=AnswerFormat(max_tokens=1), answer_only=True)
        usage = (await launching.run(task=task, dialect="gemma4", context=4096)).of(Replied)[0].usage
        if text == "Hi.":
            process.stop(
                Settings.load().home
            )  # The next server reads the prefix from disk, so it has no checkpoint there.

    assert usage.prefilled < 60 < 700 < usage.cached


async def test_a_draft_that_the_server_cannot_load_is_tried_only_once(launching, own_cache, tmp_path):
    model = Path(shutil.copy(lab.tiny_gemma(), tmp_path / "tiny-Q8_0.gguf"))
    (tmp_path / "mtp-tiny-Q4_0.gguf").write_bytes(b"GGUF of an unknown kind")
    settings, loads = Settings.load(model=str(model)), []

    for _ in range(2):
        launching.said.clear()
        launched = await ensure_server(settings, launching.say)
        loads.append(sum(line.startswith("Loading") for line in launching.said))
        process.stop(settings.home)

    assert loads == [2, 1]
    assert "draft-mtp" not in launched.command


def test_a_draft_belongs_to_the_model_of_its_name():
    names = ["mtp-gemma-4-E2B-it-Q4_0.gguf", "mtp-gemma-4-E4B-it-BF16.gguf", "mtp-gemma-4-E4B-it-Q4_0.gguf"]

    assert draft_among(names, "gemma-4-E4B-it-Q4_K_M.gguf") == names[2]
    assert draft_among(names, "gemma-4-12B-it-Q8_0.gguf") is None
