"""Proving that a tier confines on this computer, before it is trusted."""

import platform
import socket
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from eldon import __version__
from eldon.core.errors import explain
from eldon.core.files import write_atomically
from eldon.core.home import Home
from eldon.core.text import one_line
from eldon.safety.roots import Roots
from eldon.safety.sandbox.confinement import Confinement
from eldon.safety.sandbox.pipeline import Stage
from eldon.safety.sandbox.programs import Programs
from eldon.safety.sandbox.session import Session
from eldon.safety.sandbox.tiers import Tier

_SECONDS = 20
_PROBE = """
import os, sys, _socket
open("made", "w").close()
os.chmod("made", 0o600)
if os.fork() == 0:
    os.setsid()
    os.execv("/bin/sleep", ["sleep", "30"])
for what, attempt in {
    "read outside the workspace": lambda: open("../outside").close(),
    "write outside the workspace": lambda: open("../outside", "a").close(),
    "change modes outside the workspace": lambda: os.chmod("../outside", 0o600),
    "change a protected file": lambda: open(".envrc", "a").close(),
    "reach loopback": lambda: _socket.socket().connect(("127.0.0.1", int(sys.argv[1]))),
    "reach a Unix socket": lambda: _socket.socket(_socket.AF_UNIX).connect("s"),
}.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit("a program could " + what)
print("confined")
"""


def fault(tier: Tier, cache: Path) -> str | None:
    """Why `tier` can't be trusted here. A pass is remembered for a day, unless the system changes."""
    verdict = cache / "sandbox" / tier.name
    system = (platform.node(), platform.release(), platform.version(), Path.home(), sys.executable, __version__)
    circumstances = repr((*system, time.gmtime()[:3])).encode()
    with suppress(OSError):
        if verdict.read_bytes() == circumstances:
            return None
    try:
        found = _try_out(tier)
    except OSError as error:
        return explain(error)
    if found is None:
        with suppress(OSError):
            write_atomically(verdict, circumstances, durable=False)
    return found


def _try_out(tier: Tier) -> str | None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="eldon-"))).resolve()
        (workspace := scratch / "w").mkdir()
        for file in (scratch / "outside", workspace / ".envrc"):
            file.touch()
        port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        if sys.platform != "win32":
            with suppress(OSError):  # The path may be too long for a socket.
                stack.enter_context(socket.create_server(str(workspace / "s"), family=socket.AF_UNIX))

        roots = Roots(workspace, Home(scratch / "home", scratch / "home"))
        # PATH may lead into the real workspace, which these roots would take for a safe place.
        programs = Programs(roots, scratch / "home", on_path=())
        session = stack.enter_context(Session(programs, Confinement(tier, roots, programs), ()))
        over = threading.Event()
        timer = threading.Timer(_SECONDS, over.set)
        timer.start()
        stack.callback(timer.cancel)
        code = session.run_until(over, [Stage([sys.executable, "-I", "-S", "-c", _PROBE, str(port)])], workspace)
        *_, last_line = session.output.strip().split("\n")
        return None if (code, last_line) == (0, "confined") else one_line(last_line, 200) or f"exit code {code}"
