"""Walking a workspace without reading a file."""

import hashlib
import os
import time
from collections import deque
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from stat import S_ISDIR

from eldon.safety.roots import Roots
from eldon.safety.undo.versions import Stamp, stamp_of

MAX_ENTRIES = 100_000
MAX_REBUILDABLE_ENTRIES = 500
REBUILDABLE = frozenset(b"node_modules site-packages .venv .tox .nox .pixi .mypy_cache .gradle .next".split())
"""Folders that a tool can fill again. Covering the large ones would cost more than all the rest of a project."""


@dataclass
class Listing:
    started: int
    stamps: dict[bytes, Stamp] = field(default_factory=dict)
    opaque: dict[bytes, bytes] = field(default_factory=dict)
    """What was not looked into, each with a sign of what it holds."""
    unreadable: set[bytes] = field(default_factory=set)
    cloud_folders: int = 0
    is_complete: bool = True


def list_workspace(roots: Roots, known: Container[bytes] = ()) -> Listing:
    """Past MAX_ENTRIES, only paths that are `known` are listed."""
    listing = Listing(time.time_ns())
    stamps, folders = listing.stamps, [os.fsencode(roots.workspace)]
    with suppress(FileNotFoundError):
        stamps[folders[0]] = stamp_of(os.stat(folders[0]))
    while folders and (listing.is_complete or known):
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    path = entry.path
                    if len(stamps) >= MAX_ENTRIES and path not in known:
                        listing.is_complete = False
                        if known:
                            continue
                        break
                    try:
                        stamps[path] = stamp = stamp_of(entry.stat(follow_symlinks=False))
                    except FileNotFoundError:
                        continue
                    if entry.name == b".git":
                        listing.opaque[path] = b""
                    elif S_ISDIR(stamp.mode):
                        listing.cloud_folders += stamp.in_cloud
                        if stamp.in_cloud or roots.secret(os.fsdecode(path)):
                            listing.opaque[path] = b""
                        elif sign := _sign_if_left_out(entry):
                            listing.opaque[path] = sign
                        else:
                            folders.append(path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            listing.unreadable.add(folder)
    return listing


def _sign_if_left_out(folder: os.DirEntry[bytes]) -> bytes | None:
    """For a large rebuildable folder, a digest of its topmost names, which an install changes."""
    is_cargos = folder.name == b"target" and os.path.exists(os.path.join(os.path.dirname(folder.path), b"Cargo.toml"))
    if folder.name not in REBUILDABLE and not is_cargos:
        return None
    names = list(islice(_names_below(folder.path), MAX_REBUILDABLE_ENTRIES + 1))
    return hashlib.sha256(b"/".join(names)).digest() if len(names) > MAX_REBUILDABLE_ENTRIES else None


def _names_below(top: bytes) -> Iterator[bytes]:
    folders = deque([top])
    while folders:
        try:
            # Merely using an environment adds __pycache__ folders to it.
            entries = [entry for entry in os.scandir(folders.popleft()) if entry.name != b"__pycache__"]
            for entry in sorted(entries, key=lambda entry: entry.name):
                yield entry.name
                if entry.is_dir(follow_symlinks=False) and not stamp_of(entry.stat()).in_cloud:
                    folders.append(entry.path)
        except OSError:
            continue
