"""The fixed prefix's KV state on disk, so that it is computed once for a model and not once for each start."""

import hashlib
import uuid
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from eldon.core.messages import Prompt, Usage
from eldon.core.threads import in_thread
from eldon.model.client import Client, Rejected
from eldon.model.protocol import BackendError

MAX_FOLDER_BYTES = 2 << 30
MAX_FILES = 16

_CHUNK = 1 << 20


def folder(cache: Path) -> Path:
    return cache / "prefixes"


class KeptPrefixes:
    """A file is named after all that its state depends on, and after its own checksum."""

    def __init__(self, client: Client, cache: Path, server: str, *, can_rewind: bool) -> None:
        """`server` stands for its build, model and flags. It `can_rewind` a slot unless layers drop old tokens."""
        self._client, self._folder, self._server, self._can_rewind = client, folder(cache), server, can_rewind
        self._prepared: set[tuple[str, int, str]] = set()

    async def prepare(
        self, slot: int, prefix: Prompt, prefill: Callable[[], Awaitable[Usage]], *, may_replace: bool
    ) -> Usage:
        """Put `prefix` into a slot that can't get to it otherwise. The first time, have it prefilled, and keep it."""
        key = hashlib.sha256(msgspec.json.encode([self._server, prefix])).hexdigest()[:24]
        replaces = may_replace and not self._can_rewind
        if (done := (self._client.address.url, slot, key)) in self._prepared and not replaces:
            return Usage()
        self._prepared.add(done)
        usage = Usage()
        with suppress(BackendError, OSError):  # Without it, the prompt is simply read in full.
            if not await self._restored(slot, key, replaces):
                usage = await prefill()
                await self._save(slot, key, usage.prefilled + usage.cached)
        return usage

    async def _restored(self, slot: int, key: str, replaces: bool) -> bool:
        for file in self._folder.glob(f"{key}-*.kv"):
            file.touch()
            if not replaces and "id_task" in (await self._client.json("/slots"))[slot]:
                return True  # What it holds may be a conversation, which is worth more.
            # llama-server notices a short file, but would answer from one with wrong bytes.
            if file.name == await in_thread(_name, key, file):
                with suppress(Rejected):
                    await self._client.json(f"/slots/{slot}?action=restore", {"filename": file.name})
                    return True
            file.unlink()
        return False

    async def _save(self, slot: int, key: str, tokens: int) -> None:
        part = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            saved = await self._client.json(f"/slots/{slot}?action=save", {"filename": part.name})
            if saved["n_saved"] == tokens:  # Or another process has used the slot meanwhile.
                part.replace(self._folder / await in_thread(_name, key, part))
        finally:
            part.unlink(missing_ok=True)
        self._trim()

    def _trim(self) -> None:
        room = MAX_FOLDER_BYTES
        newest_first = sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime, reverse=True)
        for place, file in enumerate(newest_first):
            room -= file.stat().st_size
            if room < 0 or place >= MAX_FILES:
                file.unlink()


def _name(key: str, file: Path) -> str:
    checksum = 0
    with file.open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            checksum = zlib.crc32(chunk, checksum)
    return f"{key}-{checksum:08x}.kv"
