"""Run by root: `unprivileged.py ARGUMENTS` runs pytest under a user id that owns nothing.

Python or the project may lie in a folder that only root can enter. In a mount namespace of this process's own,
such a folder is replaced by an open one that holds just them.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

USER = 54321
NEW_MOUNT_NAMESPACE = 0x20000


def open_up(needed):
    assert ctypes.CDLL(None).unshare(NEW_MOUNT_NAMESPACE) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    handles = {path: os.open(path, os.O_PATH) for path in needed}
    for path, handle in sorted(handles.items()):
        for parent in reversed(path.parents):
            if parent.exists() and not parent.stat().st_mode & 0o001:
                subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", parent], check=True)
        if not path.exists():
            path.mkdir(parents=True)
            bind = ["mount", "--no-canonicalize", "--bind", f"/proc/self/fd/{handle}", path]
            subprocess.run(bind, pass_fds=[handle], check=True)


if __name__ == "__main__":
    project = Path(__file__).parents[3]
    open_up({Path(sys.base_prefix), Path(sys.prefix), project})
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, USER, USER)
        environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": home, "TMPDIR": home, "CI": os.getenv("CI", "")}
        command = [sys.executable, "-m", "pytest", f"--basetemp={home}/t", *sys.argv[1:]]
        code = subprocess.call(command, cwd=project, env=environment, user=USER, group=USER, extra_groups=[])
    sys.exit(code)
