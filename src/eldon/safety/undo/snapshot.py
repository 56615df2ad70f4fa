"""A workspace at one moment, with a copy of each file, and what differs between two such moments."""

import os
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from stat import S_ISREG

from msgspec import Struct

from eldon.core.files import DRAFT
from eldon.core.text import count
from eldon.safety.roots import Roots
from eldon.safety.undo.contents import Contents
from eldon.safety.undo.listing import MAX_ENTRIES, Folders, Listing
from eldon.safety.undo.versions import MAX_BYTES, Stamp, is_kept, same, version_of
from eldon.store.changes import Change, Version

SPARE_DISK_BYTES = 256 << 20
TOO_MANY = f"the workspace has over {MAX_ENTRIES:,} files and folders, too many for undo"
_SECOND = 10**9
_DOUBTED = Stamp(0, -1, 0, 0, 0, 0)
"""Matches nothing, so the path is looked at again."""


class Snapshot(Struct, frozen=True):
    versions: dict[bytes, Version] = {}
    folders: Folders = {}
    """As listed. A version can be trusted for as long as its stamp is the same."""
    unlisted: frozenset[bytes] = frozenset()
    """The folders of whose content nothing is known."""
    is_complete: bool = True


class Survey:
    """What it takes to bring the `previous` snapshot up to a `listing`."""

    def __init__(self, listing: Listing, previous: Snapshot, roots: Roots, contents: Contents) -> None:
        self.listing, self._previous, self._roots, self._contents = listing, previous, roots, contents
        self._changed = dict(self._changed_folders())
        self._stale = {
            folder + name: stamp
            for folder, stamps in self._changed.items()
            for name, stamp in stamps.items()
            if previous.folders.get(folder, {}).get(name) != stamp
        }
        self._too_large, self._shortage = self._beyond_the_limits()

    def gaps(self) -> list[str]:
        """Why the snapshot would lack something that code could destroy."""
        if not self.listing.is_complete:
            return [TOO_MANY]
        gaps = [f"undo can't copy {count(len(self._too_large), 'file')} ({self._shortage})"] if self._too_large else []
        if self.listing.cloud_folders or any(stamp.in_cloud for stamp in self._stale.values()):
            gaps.append("some files are only in the cloud, so undo has no copy of them")
        return gaps

    def take(self) -> Snapshot:
        """Copy what is new. It changes nothing else, so its thread can be abandoned."""
        listing, previous = self.listing, self._previous
        versions, folders, doubtful = dict(previous.versions), dict(previous.folders), set(listing.opaque)
        for folder in previous.folders.keys() - (listing.folders.keys() - self._changed.keys()):
            for name in folders.pop(folder).keys() - listing.folders.get(folder, {}).keys():
                versions.pop(folder + name, None)
        for path, stamp in self._stale.items():
            if path not in listing.opaque:
                is_copied = path not in self._too_large and not self._roots.secret(os.fsdecode(path))
                with suppress(FileNotFoundError):
                    versions[path] = version_of(path, stamp, self._contents.keep if is_copied else None)
            if path not in versions or not is_kept(versions[path]) or _could_change_unseen(stamp, listing.started):
                doubtful.add(path)
        for path, sign in listing.opaque.items():
            versions[path] = Version("opaque", content=sign)
        for folder, stamps in self._changed.items():
            folders[folder] = {name: _DOUBTED if folder + name in doubtful else stamp for name, stamp in stamps.items()}
        unlisted = frozenset(listing.unreadable | listing.opaque.keys())
        return Snapshot(versions, folders, unlisted, listing.is_complete)

    def _changed_folders(self) -> Iterator[tuple[bytes, dict[bytes, Stamp]]]:
        # A folder can turn opaque and keep its stamp, so the one above it is always looked at.
        above_opaque = {os.path.join(os.path.dirname(path), b"") for path in self.listing.opaque}
        for folder, stamps in self.listing.folders.items():
            earlier = self._previous.folders.get(folder)
            if folder in above_opaque or (stamps is not earlier and stamps != earlier):
                yield folder, stamps

    def _beyond_the_limits(self) -> tuple[set[bytes], str]:
        """The files that there is no room for, the largest first to go, and what is short."""
        sizes = {path: stamp.size for path, stamp in self._stale.items() if S_ISREG(stamp.mode) and not stamp.in_cloud}
        if not sizes:
            return set(), ""
        everything = (stamps.values() for stamps in self.listing.folders.values())
        held = sum(map(_bytes_in, everything)) - _bytes_in(self._stale.values())
        room, shortage = min(
            (MAX_BYTES - held, f"the workspace holds over {MAX_BYTES >> 30} GB"),
            (shutil.disk_usage(self._contents.folder).free - SPARE_DISK_BYTES, "the disk is nearly full"),
        )
        left_out = set()
        for path in sorted(sizes, key=sizes.__getitem__):
            room -= sizes[path]
            if room < 0:
                left_out.add(path)
        return left_out, shortage


def differences(before: Snapshot, after: Snapshot) -> Iterator[Change]:
    old, new = before.versions, after.versions
    paths = [path for path in _paths_in_changed_folders(before.folders, after.folders) if not DRAFT.search(path)]
    changed = [(path, old.get(path), new.get(path)) for path in paths if not same(old.get(path), new.get(path))]
    revealed, hidden = before.unlisted - after.unlisted, after.unlisted - before.unlisted
    # If something with no copy is gone, what is new may be that very thing under another name.
    lost_track = any(now is None and not is_kept(was) for _, was, now in changed)
    lost_track |= not before.is_complete  # Or it may have been there already, unlisted.
    for path, was, now in changed:
        if not _is_below(path, revealed):
            yield Change(path, was, now, sure=not (_is_below(path, hidden) or (lost_track and was is None)))


def _paths_in_changed_folders(before: Folders, after: Folders) -> Iterator[bytes]:
    """`Survey.take` gives a folder new stamps whenever it touches a version in it."""
    for folder in after | before:
        if before.get(folder) is not after.get(folder):
            yield from (folder + name for name in after.get(folder, {}) | before.get(folder, {}))


def _bytes_in(stamps: Iterable[Stamp]) -> int:
    return sum(stamp.size for stamp in stamps if S_ISREG(stamp.mode))


def _is_below(path: bytes, folders: Container[bytes]) -> bool:
    while folders and path != (path := os.path.dirname(path)):
        if path in folders:
            return True
    return False


def _could_change_unseen(stamp: Stamp, now: int) -> bool:
    """A second write within one tick of the file system's clock leaves the same stamp. FAT's tick is 2 seconds."""
    tick = _SECOND // 20 if stamp.changed % _SECOND else 2 * _SECOND
    return -60 * _SECOND < now - stamp.changed <= tick
