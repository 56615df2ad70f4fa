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
from eldon.safety.undo.versions import Stamp, stamp_of, stamps_of

MAX_ENTRIES = 100_000
MAX_REBUILDABLE_ENTRIES = 500
REBUILDABLE = frozenset(b"node_modules site-packages .venv .tox .nox .pixi .mypy_cache .gradle .next".split())
"""Folders that a tool can fill again. Covering the large ones would cost more than all the rest of a project."""
_SEPARATOR = os.sep.encode()

Folders = dict[bytes, dict[bytes, Stamp]]
"""Stamps by folder and name. Together these make the path, so a folder ends in a separator. The top is in b""."""


@dataclass
class Listing:
    started: int
    folders: Folders = field(default_factory=dict)
    opaque: dict[bytes, bytes] = field(default_factory=dict)
    """What was not looked into, each with a sign of what it holds."""
    unreadable: set[bytes] = field(default_factory=set)
    cloud_folders: int = 0
    is_complete: bool = True

    def stamps(self) -> Iterator[tuple[bytes, Stamp]]:
        return ((folder + name, stamp) for folder, stamps in self.folders.items() for name, stamp in stamps.items())


def list_workspace(roots: Roots, known: Container[bytes], earlier: Folders, trusted_disk: int | None) -> Listing:
    """Past MAX_ENTRIES, only paths that are `known` are listed.

    On `trusted_disk`, a folder whose stamp is as in `earlier` is taken to hold the same names.
    """
    listing, top, room = Listing(time.time_ns()), os.fsencode(roots.workspace), MAX_ENTRIES - 1
    pending = []
    with suppress(FileNotFoundError):
        listing.folders[b""] = {top: stamp_of(os.stat(top))}
        pending.append((b"", top))
    while pending and (listing.is_complete or known):
        parent, name = pending.pop()
        folder, stamp = (parent + name).rstrip(_SEPARATOR) + _SEPARATOR, listing.folders[parent][name]
        try:
            if stamp.device == trusted_disk and folder in earlier and earlier[parent].get(name) == stamp:
                stamps = _revisit(folder, earlier[folder])
            else:
                stamps = dict(islice(_read(folder), None if known else room + 1))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            listing.unreadable.add(parent + name)
            continue
        if len(stamps) > room and (excess := {name for name in list(stamps)[room:] if folder + name not in known}):
            listing.is_complete = False
            stamps = {name: stamp for name, stamp in stamps.items() if name not in excess}
        listing.folders[folder], room = stamps, max(0, room - len(stamps))
        pending += _subfolders(folder, listing, roots)
    return listing


def _read(folder: bytes) -> Iterator[tuple[bytes, Stamp]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                yield entry.name, stamp_of(entry.stat(follow_symlinks=False))
            except FileNotFoundError:
                continue


def _revisit(folder: bytes, earlier: dict[bytes, Stamp]) -> dict[bytes, Stamp]:
    """Quicker than `_read`: the system neither lists the folder nor follows each path from the top."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        stamps = list(stamps_of([os.lstat(name, dir_fd=handle) for name in earlier]))
    except FileNotFoundError:
        return dict(_read(folder))
    finally:
        os.close(handle)
    # The very same object makes each later comparison instant.
    return earlier if stamps == list(earlier.values()) else dict(zip(earlier, stamps, strict=True))


def _subfolders(folder: bytes, listing: Listing, roots: Roots) -> Iterator[tuple[bytes, bytes]]:
    """Those to look into. The others are noted as opaque."""
    stamps = listing.folders[folder]
    if b".git" in stamps:
        listing.opaque[folder + b".git"] = b""
    for name, stamp in stamps.items():
        if S_ISDIR(stamp.mode) and name != b".git":
            listing.cloud_folders += stamp.in_cloud
            if stamp.in_cloud or roots.secret(os.fsdecode(folder + name)):
                listing.opaque[folder + name] = b""
            elif sign := _sign_if_left_out(folder, name):
                listing.opaque[folder + name] = sign
            else:
                yield folder, name


def _sign_if_left_out(parent: bytes, name: bytes) -> bytes | None:
    """For a large rebuildable folder, a digest of its topmost names, which an install changes."""
    if name not in REBUILDABLE and not (name == b"target" and os.path.exists(parent + b"Cargo.toml")):
        return None
    names = list(islice(_names_below(parent + name), MAX_REBUILDABLE_ENTRIES + 1))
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
