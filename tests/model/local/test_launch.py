"""The life of a llama-server that ELDON launches."""

import asyncio
import sys

import httpx2
import msgspec
import psutil
import pytest

from eldon.core.messages import Conversation, UserMessage
from eldon.core.settings import Settings
from eldon.model.connect import connect
from eldon.model.dialects import render
from eldon.model.local import process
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
    settings = msgspec.structs.replace(settings, home=type(settings.home)(settings.home.root, tmp_path / "cache"))
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "programs").symlink_to(lab.CACHE / "programs")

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
