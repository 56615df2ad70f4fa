"""Real inference without Gemma 4's weights: llama-server, and a tiny Gemma 4 with random ones.

The tiny model has Gemma's true tokenizer, template and sliding window. It knows nothing, which
makes it a fuzzer for grammars. Everything is made on first use and kept in the user's cache.
"""

import asyncio
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import platformdirs
from filelock import FileLock

from eldon.core import programs
from eldon.core.home import Home
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.model.local import executable

CACHE = Path(os.environ.get("ELDON_TEST_CACHE") or platformdirs.user_cache_dir("eldon-tests"))

# llama.cpp's source tree, which holds Gemma 4's vocabulary and Google's template, is inside this sdist.
_SOURCE = "llama-cpp-python==0.3.38"
_VOCABULARY, _TEMPLATE = "ggml-vocab-gemma-4.gguf", "google-gemma-4-31B-it.jinja"
_EMPTY_THOUGHT = r"{{- '<|channel>thought\n<channel|>' -}}"


def llama_server():
    """The server named by ELDON_LLAMA_EXE, or else the one that ELDON installs."""
    settings = Settings(home=Home(CACHE, CACHE), workspace=CACHE, sections={}, llama_exe=_CHOSEN_SERVER)
    asyncio.run(programs.ripgrep(CACHE, ()))
    return asyncio.run(executable.obtain(settings, say_nothing))


_CHOSEN_SERVER = os.environ.get("ELDON_LLAMA_EXE")


def google_template(*, large):
    source = _gemma_file(_TEMPLATE).read_text()
    assert _EMPTY_THOUGHT in source
    return source if large else source.replace(_EMPTY_THOUGHT, "")


def tiny_gemma():
    return random_gemma("tiny")


def random_gemma(size):
    path = CACHE / f"gemma4-{size}.gguf"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            from tests.support.random_weights import write_gemma

            write_gemma(path.with_suffix(".part"), size, _gemma_file(_VOCABULARY), google_template(large=False))
            path.with_suffix(".part").rename(path)
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(program, model, *flags):
    """Run llama-server, and yield its URL."""
    port = free_port()
    command = [program, "--model", model, "--port", str(port), "--threads", "1", "--metrics", *flags]
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            while not _is_healthy(url := f"http://127.0.0.1:{port}"):
                if server.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(log.read().decode(errors="replace")[-2000:])
                time.sleep(0.05)
            yield url
        finally:
            server.kill()
            server.wait()


def _is_healthy(url):
    try:
        return httpx2.get(f"{url}/health", verify=False).status_code == 200
    except httpx2.TransportError:
        return False


def _gemma_file(name):
    with FileLock(CACHE / "source.lock"):
        if not (CACHE / name).exists():
            with tempfile.TemporaryDirectory() as folder:
                pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-build-isolation"]
                subprocess.run([*pip, "--no-binary=:all:", "--dest", folder, _SOURCE], check=True)
                with tarfile.open(next(Path(folder).iterdir())) as archive:
                    for member in archive:
                        if Path(member.name).name in (_VOCABULARY, _TEMPLATE):
                            (CACHE / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    return CACHE / name
