"""Getting llama-server and a model, from loopback copies of the release page and the hub."""

import hashlib
import io
import tarfile
import time
from contextlib import ExitStack

import pytest

from eldon.core import hub
from eldon.core.errors import EldonError
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.model.local import executable, smollm2, weights
from eldon.model.local.devices import MIB, Device, best, parse_devices
from eldon.model.local.flags import Layout, launch_flags, layout_for
from eldon.model.local.shape import Shape, read_shape
from tests.support import lab
from tests.support.loopback import Answer, loopback

GIB = 1024 * MIB
E4B = Shape("gemma4", 4_980_000_000, 131_072, 16 * 1024, 40 * 1024, 512)
GGUF = bytes(range(256)) * 400


@pytest.fixture
def fresh(eldon, tmp_path, monkeypatch):
    """An empty cache, no llama-server on PATH, and a way to start servers."""
    monkeypatch.setenv("ELDON_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(executable.programs, "on_path", lambda *_, **__: None)
    monkeypatch.setattr("eldon.core.machine.total_memory", lambda: 16 * GIB)
    with ExitStack() as stack:
        yield lambda respond: stack.enter_context(loopback(respond))


def archive():
    script = b"#!/bin/sh\nexit 0\n"
    member = tarfile.TarInfo("llama-b77/llama-server")
    member.size, member.mode = len(script), 0o755
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(script))
    return data.getvalue()


def release_page(fresh, monkeypatch, served=None):
    """A stable release that points to a nightly one, which holds the archives."""
    data = archive()
    endings = [
        f"{system}-{arch}.tar.gz" for system in ("ubuntu", "ubuntu-vulkan", "macos") for arch in ("x64", "arm64")
    ]

    def asset(name):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        return {
            "name": name,
            "size": len(data),
            "digest": digest,
            "browser_download_url": f"{site.url}/download/{name}",
        }

    def respond(request):
        return {
            "/releases/latest": {"tag_name": "v1.0.0", "assets": [asset("nightly-tag.txt")]},
            "/download/nightly-tag.txt": b"b77\n",
            "/releases/tags/b77": {
                "assets": [asset(f"{kind}llama-b77-bin-{end}") for kind in ("cudart-", "") for end in endings]
            },
        }.get(request.path, served or data)

    site = fresh(respond)
    monkeypatch.setenv("ELDON_LLAMA_RELEASES", f"{site.url}/releases")
    return site


async def test_the_official_release_is_installed_once(fresh, monkeypatch):
    site = release_page(fresh, monkeypatch)

    program = await executable.obtain(Settings.load(), say_nothing)

    assert program.read_text().startswith("#!/bin/sh")
    assert site.seen[-1].path.startswith("/download/llama-b77-bin-")
    requests = len(site.seen)
    assert (await executable.obtain(Settings.load(), say_nothing), len(site.seen)) == (program, requests)


async def test_a_release_with_the_wrong_checksum_is_not_installed(fresh, monkeypatch):
    release_page(fresh, monkeypatch, served=bytes(len(archive())))

    with pytest.raises(EldonError, match="checksum"):
        await executable.obtain(Settings.load(), say_nothing)
    assert executable.find(Settings.load()) is None


@pytest.mark.parametrize(
    ("system", "machine", "has_vulkan", "first"),
    [
        ("win32", "AMD64", True, "win-vulkan-x64.zip"),
        ("win32", "ARM64", False, "win-cpu-arm64.zip"),
        ("darwin", "arm64", False, "macos-arm64.tar.gz"),
        ("linux", "x86_64", True, "ubuntu-vulkan-x64.tar.gz"),
        ("linux", "aarch64", False, "ubuntu-arm64.tar.gz"),
    ],
)
def test_the_build_suits_the_computer(system, machine, has_vulkan, first):
    assert executable.builds_for(system, machine, has_vulkan=has_vulkan)[0] == first


def model_hub(fresh, monkeypatch, repositories, send=None):
    def respond(request):
        if request.path.startswith("/api/models/"):
            names = repositories.get(request.path.removeprefix("/api/models/").removesuffix("/tree/main"))
            lfs = {"oid": hashlib.sha256(GGUF).hexdigest()}
            return (
                Answer(status=403)
                if names is None
                else [{"type": "file", "path": n, "size": len(GGUF), "lfs": lfs} for n in names]
            )
        return send(request) if send else GGUF

    site = fresh(respond)
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    return site


async def test_the_default_is_found_by_quantisation_and_then_needs_no_network(fresh, monkeypatch):
    site = model_hub(
        fresh,
        monkeypatch,
        {
            "ggml-org/gemma-4-E4B-it-GGUF": ["gemma-4-E4B-it-Q8_0.gguf", "mtp-gemma-4-E4B-it-Q4_0.gguf"],
            "bartowski/google_gemma-4-E4B-it-GGUF": ["mmproj-Q4_K_M.gguf", "a-Q4_0.gguf", "renamed.q4_k_m.gguf"],
        },
    )
    lines = []

    found = await weights.obtain(Settings.load(), [], lambda text, passing=False: lines.append(text))

    assert (found.path.name, found.path.read_bytes(), found.notice) == ("renamed.q4_k_m.gguf", GGUF, "")
    assert "100%" in lines[-1]
    requests = len(site.seen)
    assert (await weights.obtain(Settings.load(), [], say_nothing), len(site.seen)) == (found, requests)
    assert (
        await weights.obtain(Settings.load(model="E4B-Q8"), [], say_nothing)
    ).path.name == "gemma-4-E4B-it-Q8_0.gguf"


async def test_a_broken_download_resumes_where_it_stopped(fresh, monkeypatch):
    def send(request):
        if not (asked := request.headers.get("Range")):
            return Answer(iter([GGUF[:70_000]]), headers={"Content-Length": str(len(GGUF))})
        return Answer(GGUF[int(asked[6:-1]) :], 206) if working else Answer(status=503)

    site, working = model_hub(fresh, monkeypatch, {"me/model": ["m-Q5_K_M.gguf"]}, send), False
    settings = Settings.load(model="me/model:Q5_K_M")
    with pytest.raises(EldonError, match="Run again to resume"):
        await weights.obtain(settings, [], say_nothing)
    assert not weights.is_at_hand(settings, [])
    working = True

    assert (await weights.obtain(settings, [], say_nothing)).path.read_bytes() == GGUF
    assert site.seen[-1].headers["Range"] == "bytes=70000-"


async def test_smollm2_stands_in_only_for_a_default_that_the_hub_refuses(fresh, monkeypatch):
    stand_in = smollm2.converted(Settings.load().home.cache)
    stand_in.parent.mkdir(parents=True)
    stand_in.touch()
    monkeypatch.setattr(hub, "LISTING_SECONDS", 0.05)
    silent = fresh(lambda request: time.sleep(0.3) or [])

    monkeypatch.setenv("HF_ENDPOINT", silent.url)
    with pytest.raises(EldonError, match="timed out"):
        await weights.obtain(Settings.load(), [], say_nothing)

    monkeypatch.setattr(hub, "LISTING_SECONDS", 60)
    model_hub(fresh, monkeypatch, {})
    with pytest.raises(EldonError, match=r"can't be had.*403"):
        await weights.obtain(Settings.load(model="e4b"), [], say_nothing)
    assert await weights.obtain(Settings.load(), [], say_nothing) == (stand_in, weights.STAND_IN_NOTICE)

    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{lab.free_port()}")
    assert await weights.obtain(Settings.load(), [], say_nothing) == (stand_in, weights.STAND_IN_NOTICE)


def test_a_split_model_comes_with_all_its_parts():
    parts = [f"Q8_0/big-Q8_0-0000{number}-of-00002.gguf" for number in (1, 2)]

    assert weights.matching(["big-Q4_0.gguf", *reversed(parts)], ["Q8_0"]) == parts


def test_short_memory_gets_the_smaller_model():
    assert weights.default_preset(8 * GIB, []) == "e2b"
    assert weights.default_preset(8 * GIB, [Device("CUDA0", "card", 6 * GIB, 5 * GIB)]) == "e4b"
    assert weights.default_preset(16 * GIB, []) == "e4b"


def test_a_dedicated_gpu_is_preferred_and_cpus_in_disguise_are_ignored():
    devices = parse_devices(
        "Available devices:\n"
        "  Vulkan0: AMD Radeon(TM) 780M (16000 MiB, 15000 MiB free)\r\n"
        "  Vulkan1: NVIDIA GeForce RTX 4050 (6141 MiB, 5900 MiB free)\n"
        "  Vulkan2: llvmpipe (LLVM 15.0.6, 256 bits) (24000 MiB, 24000 MiB free)\n"
        "  BLAS: MKL (0 MiB, 0 MiB free)\n"
    )

    assert ([device.id for device in devices], best(devices).id) == (["Vulkan0", "Vulkan1"], "Vulkan1")


@pytest.mark.parametrize(
    ("gigabytes", "layout"),
    [
        (8, Layout(16_384, 2, True)),
        (6.5, Layout(8192, 2, True)),
        (6, Layout(16_384, 2, False)),
        (3, Layout(8192, 1, False)),
    ],
)
def test_the_layout_is_the_best_that_fits(gigabytes, layout):
    assert layout_for(E4B, gigabytes * GIB, None) == layout


def test_flags_name_the_device_the_slots_and_gemmas_sampling():
    flags = " ".join(launch_flags(E4B, Device("Vulkan0", "APU", 8 * GIB, 8 * GIB), 12 * GIB, 4096))

    assert flags.startswith("--ctx-size 8192 --parallel 2 --cache-ram 1597 --device Vulkan0 --swa-full --temp 1.0")


def test_weights_that_stay_on_the_cpu_take_no_room_on_the_gpu():
    gpu = Device("Vulkan0", "GPU", 6 * GIB, 6 * GIB)

    assert "--swa-full" not in launch_flags(E4B, gpu, 16 * GIB, None)
    assert "--swa-full" in launch_flags(E4B._replace(looked_up=3 * GIB // 2), gpu, 16 * GIB, None)


def test_a_models_shape_is_read_from_its_header(tmp_path):
    tiny = lab.tiny_gemma()
    assert read_shape(tiny) == Shape("gemma4", tiny.stat().st_size, 131_072, 256, 5 * 128, 512)

    for broken in (b"", b"<html>", tiny.read_bytes()[:5000]):
        (tmp_path / "broken.gguf").write_bytes(broken)
        with pytest.raises(EldonError, match="not a GGUF model"):
            read_shape(tmp_path / "broken.gguf")
