"""The files and folders that a task names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from eldon.agent.wording import Mentions, affirmed
from eldon.safety.roots import Roots

MAX_MENTIONS = 20

_ADDRESS = re.compile(r"(?<!\S)\S+(?:://|@)\S+")
_WORD = re.compile(r"""(?<!\w)(["'`])([^"'`\n]{1,200}\.\w{1,7})\1|[\w./\\~:-]{0,255}\w/?""")
_BEFORE_A_FOLDER = re.compile(r"\b(?:in|into|inside|from|under|folder|directory) (?:the |my )?$", re.IGNORECASE)
_AFTER_A_FOLDER = re.compile(r" (?:folder|directory)\b")
# Only these count for a file that isn't there, or every "e.g" and "os.path" would.
_FILE_NAME = re.compile(
    r"(?![A-Z]\w*\.js$|(?:node|three|next|vue|d3)\.js$)[\w./-]*\w\."
    r"(?:txt|md|rst|log|[ct]sv|json|ya?ml|toml|ini|cfg|conf|xml|html|css|[jt]sx?|py|sh|sql|pdf|docx|xlsx|pptx)"
)


def mentions_in(text: str, roots: Roots, surveyed: Sequence[str]) -> Mentions:
    """`surveyed` are paths in the workspace, for a task that gives only a file's name."""
    present: dict[str, None] = {}
    absent: dict[str, None] = {}
    for match in _WORD.finditer(_ADDRESS.sub(" ", affirmed(text))):
        words = dict.fromkeys([match[2], *match[2].split()] if match[2] else [match[0]])
        names = [PurePosixPath(word.replace("\\", "/")).as_posix() for word in words if _may_be_a_path(word, match)]
        found = [places for name in names if (places := _places(name, roots, surveyed))]
        if found and len(found[0]) == 1 and _is_ordinary(found[0][0], roots):
            present[found[0][0]] = None
        elif not found and len(words) == 1:
            absent |= dict.fromkeys(name for name in names if _FILE_NAME.fullmatch(name) and _is_ordinary(name, roots))
    return Mentions(tuple(present)[:MAX_MENTIONS], tuple(absent)[:MAX_MENTIONS])


def _may_be_a_path(word: str, place: re.Match[str]) -> bool:
    """A plain word is one only where a folder would stand, or in capitals such as README."""
    before, after = place.string[max(place.start() - 20, 0) : place.start()], place.string[place.end() :]
    is_marked = any(sign in word for sign in "./\\") or word.isupper() or word.endswith("file")
    return is_marked or bool(_BEFORE_A_FOLDER.search(before) or _AFTER_A_FOLDER.match(after))


def _places(name: str, roots: Roots, surveyed: Sequence[str]) -> list[str]:
    if not os.path.isabs(name) and os.path.exists(roots.workspace / name):
        return [name]
    return [path for path in surveyed if "." in name and f"/{path}".lower().endswith(f"/{name}".lower())]


def _is_ordinary(name: str, roots: Roots) -> bool:
    """Inside the workspace, and not hidden: files such as .env hold secrets."""
    if os.path.isabs(name) or not (path := roots.resolve(name)).is_relative_to(roots.workspace):
        return False
    parts = (*Path(name).parts, *path.relative_to(roots.workspace).parts)
    return not roots.secret(path) and not any(part.startswith(".") for part in parts)
