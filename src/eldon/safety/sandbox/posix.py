"""Starting a program under a warden."""

import marshal
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from eldon.safety.sandbox import limits
from eldon.safety.sandbox.tiers import Orders

assert sys.platform != "win32"

_WARDEN = "import sys; sys.path.append(sys.argv[1]); from warden.main import main; main()"
# The locale decides how the warden encodes paths, and some builds of Python need the library path.
_WARDENS_VARIABLES = ("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH")


class Child:
    """The warden starts at once, so that it is ready by the time its orders are."""

    def __init__(self, **options: Any) -> None:
        self._temp = ""
        theirs, ours = os.pipe()
        self._lifeline = open(ours, "wb")  # noqa: SIM115 (`end` closes it)
        with open(theirs, "rb"):
            command = [sys.executable, "-I", "-S", "-c", _WARDEN, os.path.dirname(__file__), str(theirs)]
            own = {name: os.environ[name] for name in _WARDENS_VARIABLES if name in os.environ}
            self.process = subprocess.Popen(command, env=own, pass_fds=[theirs], start_new_session=True, **options)

    def launch(self, orders: Orders, environment: dict[str, str]) -> None:
        self._temp = environment["TMPDIR"]
        with suppress(BrokenPipeError):
            marshal.dump(orders | {"environment": environment, "limits": limits.kernel_limits()}, self._lifeline)
            self._lifeline.flush()

    def end(self) -> None:
        """Return once nothing of the program is running."""
        with suppress(BrokenPipeError):
            self._lifeline.close()
        self.process.wait()
        if sys.platform != "linux" and self._temp:
            end_strays(self._temp)


def end_strays(temp: str) -> None:
    """macOS can't tell whose an orphan was, so a call's daemons are known by their temp folder."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.ppid() == 1 and process.environ().get("TMPDIR") == temp:
                for stray in (*process.children(recursive=True), process):
                    stray.kill()
