"""Reading the text files that people save, and writing files so that a crash leaves no half."""

import codecs
import os
import re
import secrets
import shutil
from pathlib import Path
from typing import NamedTuple

DRAFT = re.compile(rb"\.eldon-[0-9a-f]{12}\.tmp$")
"""Matches what `draft_for` gives."""
_EMPTY = {b"": "utf-8", codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes) -> Decoded:
    """The text in `data`, without its byte-order mark."""
    # UnicodeDammit would log that these can't be decoded, or take the mark for text.
    if len(data) < 4 and data in _EMPTY:
        return Decoded("", _EMPTY[data])

    from bs4.dammit import UnicodeDammit

    guess = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if guess.original_encoding == "windows-1252":
        # UTF-8 with a stray byte, such as a log that was cut in the middle of a character, is still UTF-8.
        text = data.decode(errors="replace")
        if len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd"):
            return Decoded(text, "utf-8")
    return Decoded(guess.unicode_markup or "", guess.original_encoding or "utf-8")


def as_text(data: bytes) -> str:
    """Decoded, with one kind of line end."""
    return decode(data).text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return as_text(path.read_bytes())


def entries(text: str) -> list[str]:
    """The lines of a one-entry-a-line list, without blanks and `#` comments."""
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def shown_path(path: Path, workspace: Path) -> str:
    """Relative, where it lies in `workspace`."""
    return path.relative_to(workspace).as_posix() if path.is_relative_to(workspace) else str(path)


def draft_for(path: Path) -> Path:
    """Where to write what is then renamed to `path`."""
    return path.with_name(f".eldon-{secrets.token_hex(6)}.tmp")


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace `path` in one step, keeping its permissions. `durable` also outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_for(path)
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
