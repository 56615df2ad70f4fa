"""Reaching files through the gate, with errors that say what to do next."""

import os
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.files import write_atomically
from eldon.tools.context import ToolContext
from eldon.tools.files.walk import walk

_FILES_SEARCHED_FOR_A_NEAR_NAME = 2000
_LOOK = "fs_list shows what does."


def existing(ctx: ToolContext, path: str, advice: str = _LOOK) -> Path:
    """The readable file or folder at `path`."""
    target = ctx.gate.readable(path)
    if not target.exists():
        near = _nearest(ctx, target)
        raise ToolError(f"{path} doesn't exist. " + (f"Did you mean {near}?" if near else advice))
    return target


def existing_file(ctx: ToolContext, path: str, advice: str = _LOOK) -> Path:
    target = existing(ctx, path, advice)
    if not target.is_file():
        raise ToolError(f"{path} is a folder. Use fs_list." if target.is_dir() else f"{path} is not a regular file.")
    return target


def save(ctx: ToolContext, target: Path, data: bytes) -> None:
    """Write a path that the gate has passed, atomically and so that it can be undone."""
    if target.exists() and not target.is_file():
        raise ToolError(f"{ctx.shown(target)} is not a file. Give a file's name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise ToolError(f"{ctx.shown(target)} is read-only.")
    with ctx.undo.changing(target, data):
        write_atomically(target, data)


def _nearest(ctx: ToolContext, missing: Path) -> str | None:
    found = islice(walk(ctx.gate.roots, ctx.workspace), _FILES_SEARCHED_FOR_A_NEAR_NAME)
    by_name = {entry.name.lower(): entry.path for entry in reversed(list(found))}
    near = get_close_matches(missing.name.lower(), by_name, n=1, cutoff=0.7)
    return ctx.shown(Path(by_name[near[0]])) if near else None
