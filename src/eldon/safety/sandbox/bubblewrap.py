"""The bubblewrap tier: each program gets its own mounts, processes and network."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from eldon.safety.sandbox import seccomp
from eldon.safety.sandbox.view import Access, View
from eldon.safety.sandbox.warden import cell

assert sys.platform == "linux"


def orders(bwrap: str, argv: Sequence[str], view: View) -> dict[str, Any]:
    words = [bwrap, "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL"]
    if not view.network:
        words.append("--unshare-net")
    if os.geteuid() == 0:  # Root keeps what it needs to work in a folder that another user owns.
        words += ["--cap-add", "CAP_CHOWN", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]

    mounts = [["--proc", "/proc"], ["--dev", "/dev"], ["--bind", view.temp, "/dev/shm"]]
    handles: list[str] = []
    emptied = ["/dev"] if view.access("/") is not Access.NONE else ["/dev", "/"]
    # A folder that is a mount point can't be renamed.
    for path, access in [*view.rules(), *((folder, Access.WRITE) for folder in view.pinned())]:
        bind = "--bind" if access is Access.WRITE else "--ro-bind"
        if access is Access.NONE and os.path.isdir(path):
            mounts.append(["--tmpfs", path])
            emptied.append(path)
        elif access is Access.NONE:
            mounts.append([bind, os.devnull, path])
        elif view.around(path) is Access.WRITE:
            # By name, a program that is already running could swap in a link to anywhere.
            mounts.append([f"{bind}-fd", str(cell.FIRST_HANDLE + len(handles)), path])
            handles.append(path)
        else:
            mounts.append([bind, path, path])
    words += [word for mount in sorted(mounts, key=lambda mount: mount[-1]) for word in mount]
    for link, target in view.links.items():
        if view.around(link) is Access.NONE:
            words += ["--symlink", target, link]
    for folder in emptied:
        words += ["--remount-ro", folder]
    return {
        "argv": [*words, "--", *argv],
        "handles": tuple(handles),
        "seccomp": seccomp.assemble(seccomp.NETWORK_FAMILIES),
    }
