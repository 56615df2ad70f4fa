"""The bubblewrap tier: each program gets its own mounts, processes and network."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from eldon.safety.roots import Roots

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt")


def command(roots: Roots, temp: Path, readable: Sequence[Path], network: bool) -> list[str]:
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    words += ["--share-net"] * network
    on_path = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    for path in (*_SYSTEM, *on_path, sys.base_prefix, *roots.folders[1:]):
        words += ["--ro-bind-try", str(path), str(path)]
    for path in (roots.workspace, temp):
        words += ["--bind", str(path), str(path)]
    for path in (*roots.program, *roots.self_running, *(roots.workspace / ".git" / n for n in ("hooks", "config"))):
        if path in roots.program or path.is_relative_to(roots.workspace):
            words += ["--ro-bind-try", str(path), str(path)]
    for path in (*roots.own, *roots.keys):
        if path.exists() and any(map(path.is_relative_to, roots.folders)):
            words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    for path in readable:
        words += ["--ro-bind", str(path), str(path)]
    return [*words, "--"]
