"""Telling what is at a path, and whether it is what was there before."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader
from itertools import starmap
from operator import attrgetter

from msgspec import Struct

from eldon.safety.undo.contents import open_file
from eldon.store.changes import Version

MAX_BYTES = 2 << 30
"""The most that is copied of one workspace, and so of one file."""

HAS_ATTRIBUTES = sys.platform != "linux"
_WINDOWS_PLACEHOLDER = 0x1000 | 0x40000 | 0x400000  # Offline, recall on open, recall on data access.
_MACOS_DATALESS = 0x40000000
_WINDOWS_JUNCTION = 0xA0000003
_STAMPED = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_dev", "st_ino")

Digester = Callable[[BufferedReader], bytes]


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """What the file system says of a path. While it stays the same, so does the content."""

    mode: int
    size: int
    modified: int
    changed: int
    """Programs can set `modified` back, but not this. Windows doesn't tell it."""
    device: int
    inode: int
    """Tells apart twins that have swapped places."""
    in_cloud: bool = False
    """It is a cloud drive's placeholder, which reading would download."""


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(
        0 if getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION else status.st_mode,
        status.st_size,
        status.st_mtime_ns,
        max(status.st_mtime_ns, status.st_ctime_ns) if sys.platform == "win32" else status.st_ctime_ns,
        status.st_dev,
        0 if sys.platform == "win32" else status.st_ino,  # There it can be too wide to store.
        getattr(status, "st_file_attributes", 0) & _WINDOWS_PLACEHOLDER != 0
        or getattr(status, "st_flags", 0) & _MACOS_DATALESS != 0,
    )


def stamps_of(statuses: Iterable[os.stat_result]) -> Iterator[Stamp]:
    """Where there are no attributes to look at, no Python code runs for each file."""
    return map(stamp_of, statuses) if HAS_ATTRIBUTES else starmap(Stamp, map(_STAMPED, statuses))


def version_of(path: bytes, stamp: Stamp, digest: Digester | None) -> Version:
    """Without `digest`, a file is not read."""
    mode = stat.S_IMODE(stamp.mode)
    if stat.S_ISDIR(stamp.mode):
        return Version("folder", mode)
    if stat.S_ISLNK(stamp.mode):
        return Version("link", content=os.readlink(path))
    if not stat.S_ISREG(stamp.mode):
        return Version("opaque")
    content = _digested(path, digest) if digest and not stamp.in_cloud and stamp.size <= MAX_BYTES else b""
    return Version("file", mode, content, stamp.size, stamp.modified)


def look(path: bytes, digest: Digester) -> Version | None:
    """What is at `path` now."""
    try:
        return version_of(path, stamp_of(os.lstat(path)), digest)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_kept(version: Version | None) -> bool:
    """Whether undo could make it again."""
    return version is None or version.kind in ("folder", "link") or (version.kind == "file" and bool(version.content))


def same_content(one: Version | None, other: Version | None) -> bool:
    if one is None or other is None or one.kind != other.kind:
        return one is other
    if one.kind == "file" and not (one.content and other.content):
        return (one.size, one.modified) == (other.size, other.modified)
    return one.content == other.content


def same(one: Version | None, other: Version | None) -> bool:
    return same_content(one, other) and (one and one.mode) == (other and other.mode)


def _digested(path: bytes, digest: Digester) -> bytes:
    try:
        file = open_file(path)
    except OSError:  # Not ours to read, or locked by another program.
        return b""
    with file:
        return digest(file)
