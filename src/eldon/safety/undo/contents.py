"""Copies of files, each kept once under its digest."""

import hashlib
import os
import secrets
from contextlib import suppress
from io import BufferedReader, BufferedWriter
from pathlib import Path

from eldon.core.errors import EldonError
from eldon.core.files import write_atomically
from eldon.core.home import Home

_CHUNK = 1 << 20
_SMALL = 1 << 16
"""Most files are smaller, and each of those is read only once."""
# What was listed as a file may since have become a link to a secret, or a pipe that never ends.
_ONLY_A_FILE = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def undo_folder(home: Home) -> Path:
    return home.root / "undo"


def open_file(path: bytes) -> BufferedReader:
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | _ONLY_A_FILE))


def digest_of(file: BufferedReader) -> bytes:
    return hashlib.file_digest(file, "sha256").digest()


class Contents:
    def __init__(self, home: Home) -> None:
        self.folder = undo_folder(home) / "contents"

    def path(self, digest: bytes) -> Path:
        return self.folder / digest.hex()

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def keep(self, file: BufferedReader) -> bytes:
        """Make sure that there is a copy of `file`, and return its digest."""
        if len(start := file.read(_SMALL)) < _SMALL:
            digest = hashlib.sha256(start).digest()
            # With no draft, a crash can leave it short. Then its size gives it away, below.
            with suppress(FileExistsError), _created(f"{self.folder}{os.sep}{digest.hex()}") as copy:
                copy.write(start)
                return digest
        else:
            file.seek(0)
            digest = digest_of(file)
        with suppress(FileNotFoundError):
            if self.path(digest).stat().st_size == file.tell():
                os.utime(self.path(digest))  # Pruning spares what is fresh, as no record may name it yet.
                return digest
        file.seek(0)
        draft = self.folder / f"{secrets.token_hex(8)}.tmp"
        try:
            digest = _copy(file, draft)  # Hashed again, in case it is being written.
            draft.replace(self.path(digest))
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        return digest

    def add(self, data: bytes) -> bytes:
        digest = hashlib.sha256(data).digest()
        write_atomically(self.path(digest), data, durable=False)
        return digest

    def copy_out(self, digest: bytes, destination: Path) -> None:
        if not self.path(digest).exists():
            raise EldonError("its copy is gone from ELDON's home")
        with self.path(digest).open("rb") as file:
            if _copy(file, destination) != digest:
                raise EldonError("its copy in ELDON's home is damaged")


def _created(path: Path | str) -> BufferedWriter:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def _copy(file: BufferedReader, destination: Path) -> bytes:
    digest = hashlib.sha256()
    with _created(destination) as copy:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
            copy.write(chunk)
    return digest.digest()
