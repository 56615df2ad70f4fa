"""The small process that owns a launched llama-server, and ends it once it has been idle.

    python keeper.py IDLE_SECONDS URL COMMAND...

It lives for hours, so it uses the standard library alone.
"""

import http.client
import os
import re
import signal
import subprocess
import sys
import time

_POLL_SECONDS = 5.0


def activity(url: str) -> tuple[bytes, bool] | None:
    """A counter that moves whenever the server works, and whether it is working now."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
    try:
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {os.environ['LLAMA_API_KEY']}"})
        figures = dict(re.findall(rb"^llamacpp:(\w+) (\S+)", connection.getresponse().read(), re.MULTILINE))
        return figures[b"n_decode_total"], float(figures[b"requests_processing"]) > 0
    except (OSError, http.client.HTTPException, KeyError):
        return None  # Still loading, or too busy to answer.
    finally:
        connection.close()


def keep(idle_seconds: float, url: str, command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server = subprocess.Popen(command)
    seen, active_at = None, time.monotonic()
    try:
        while time.monotonic() - active_at < idle_seconds:
            try:
                return server.wait(min(_POLL_SECONDS, idle_seconds / 4))
            except subprocess.TimeoutExpired:
                now = activity(url)
                if now is None or now[1] or now != seen:
                    seen, active_at = now, time.monotonic()
        return 0
    finally:
        server.kill()  # It holds nothing that needs saving.
        server.wait()


if __name__ == "__main__":
    sys.exit(keep(float(sys.argv[1]), sys.argv[2], sys.argv[3:]))
