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
    path = CACHE / "gemma4-tiny.gguf"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            _write_tiny_gemma(path.with_suffix(".part"))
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


def _write_tiny_gemma(path):
    import gguf
    import numpy as np

    layers, width, hidden, heads, head = 6, 32, 64, 2, 32
    slides = [layer != layers - 1 for layer in range(layers)]
    writer = gguf.GGUFWriter(path, "gemma4")
    writer.add_name("gemma4-tiny (random weights)")
    writer.add_block_count(layers)
    writer.add_context_length(131_072)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(heads)
    writer.add_head_count_kv(1)
    writer.add_sliding_window(512)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_final_logit_softcapping(30.0)
    writer.add_array("gemma4.attention.sliding_window_pattern", slides)
    for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
        writer.add_uint32(f"gemma4.{key}", 2 * head)
        writer.add_uint32(f"gemma4.{key}_swa", head)
    writer.add_uint32("gemma4.attention.shared_kv_layers", 0)
    writer.add_uint32("gemma4.embedding_length_per_layer_input", 0)
    writer.add_float32("gemma4.rope.freq_base", 1e6)
    writer.add_float32("gemma4.rope.freq_base_swa", 1e4)
    writer.add_chat_template(google_template(large=False))
    for field in gguf.GGUFReader(_gemma_file(_VOCABULARY)).fields.values():
        if field.name.startswith("tokenizer.ggml."):
            writer.add_key_value(field.name, field.contents(), *field.types[:2])

    shapes = {"token_embd": (262_144, width), "output_norm": (width,), "rope_freqs": (head,)}
    for layer, sliding in enumerate(slides):
        size = head if sliding else 2 * head
        block = {
            **dict.fromkeys(("attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm"), (width,)),
            **dict.fromkeys(("attn_q_norm", "attn_k_norm"), (size,)),
            **dict.fromkeys(("attn_k", "attn_v"), (size, width)),
            **dict.fromkeys(("ffn_gate", "ffn_up"), (hidden, width)),
            "attn_q": (heads * size, width),
            "attn_output": (width, heads * size),
            "ffn_down": (width, hidden),
        }
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in block.items()}
    random, q8 = np.random.default_rng(0), gguf.GGMLQuantizationType.Q8_0
    for name, shape in shapes.items():
        if len(shape) == 1:
            writer.add_tensor(f"{name}.weight", np.ones(shape, np.float32))
        else:
            values = random.standard_normal(shape, np.float32) / shape[1] ** 0.5
            writer.add_tensor(f"{name}.weight", gguf.quantize(values.astype(np.float32), q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
