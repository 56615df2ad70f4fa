"""llama-server's settings on a model of E4B's shape, and its memory: python -m benchmarks.launch"""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import httpx2

from eldon.cli.printing import table
from eldon.model.local.devices import MIB, Device
from eldon.model.local.flags import launch_flags
from eldon.model.local.shape import read_shape
from tests.support import lab

GIB = 1024 * MIB
PROMPT, STEP, REPLY = 1024, 96, 24
VARIANTS = {
    "ELDON's": (),
    "flash attention off": ("--flash-attn", "off"),
    "KV cache at 8 bits": ("--cache-type-k", "q8_0", "--cache-type-v", "q8_0"),
    "batches of 128": ("--ubatch-size", "128"),
    "half the threads": ("--threads", "1"),
}


def rates(url: str) -> list[str]:
    def timings(length: int, reply: int) -> dict[str, float]:
        body = {"prompt": list(range(2000, 2000 + length)), "n_predict": reply, "ignore_eos": True, "id_slot": 0}
        return httpx2.post(f"{url}/completion", json=body, timeout=900, verify=False).json()["timings"]

    first, step = timings(PROMPT, 1), timings(PROMPT + STEP, REPLY)
    return [
        f"{rate:.1f}" for rate in (first["prompt_per_second"], step["prompt_per_second"], step["predicted_per_second"])
    ]


def buffers(command: list[str]) -> dict[str, float]:
    """MiB, as the server's log gives them."""
    with tempfile.NamedTemporaryFile("r") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        while "listening on" not in (text := Path(log.name).read_text(errors="replace")) and server.poll() is None:
            time.sleep(0.1)
        server.kill()
    sizes: dict[str, float] = {}
    for kind, size in re.findall(r"(model|KV|compute) buffer size = +([\d.]+) MiB", text):
        sizes[kind] = sizes.get(kind, 0) + float(size)
    return sizes


def main() -> None:
    program, model = lab.llama_server(), lab.random_gemma("e4b")
    shape = read_shape(model)
    on_a_gpu = launch_flags(shape, Device("none", "6 GB, with a desktop on it", 6 * GIB, 11 * GIB // 2), 16 * GIB, None)
    print("On a 6 GB GPU:", *on_a_gpu)
    counting = ("--no-repack", "--fit", "off", "--no-warmup", "--verbose", "--port", str(lab.free_port()))
    sizes = buffers([program, "--model", model, *on_a_gpu, *counting])
    print(f"{sizes} MiB; {shape.looked_up / MIB:,.0f} MiB of the model stay on the CPU")

    flags, rows = launch_flags(shape, None, 16 * GIB, None), []
    for name, variant in VARIANTS.items():
        with lab.serving(program, model, "--threads", "-1", *flags, *variant) as url:
            rows.append((name, *rates(url)))
    table([("SETTINGS", f"PREFILL {PROMPT}", f"THEN {STEP} MORE", "DECODE"), *rows])


if __name__ == "__main__":
    main()
