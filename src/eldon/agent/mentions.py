"""The files and folders that a task names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from eldon.core.events import Mentions
from eldon.safety.roots import Roots

MAX_MENTIONS = 20

_TEXT_SEARCHED = 4000
_ADDRESS = re.compile(r"\S+://\S+|\S+@\S+")
_WORD = re.compile(r"""(?<!\w)(["'`])([^"'`\n]{1,200}\.\w{1,7})\1|[\w./\\~:-]*\w""")
# Only these count for a file that isn't there, or every "e.g" and "os.path" would.
_FILE_NAME = re.compile(
    r"(?![A-Z]\w*\.js$|node\.js$)[\w./-]*\w\."
    r"(?:txt|md|rst|log|[ct]sv|json|ya?ml|toml|ini|cfg|conf|xml|html|css|[jt]sx?|py|sh|sql|pdf|docx|xlsx|pptx)"
)


def mentions_in(text: str, roots: Roots, files: Sequence[str]) -> Mentions:
    """`files` are paths in the workspace, for a task that gives only a file's name."""
    present: dict[str, None] = {}
    absent: dict[str, None] = {}
    for match in _WORD.finditer(_ADDRESS.sub(" ", text[:_TEXT_SEARCHED])):
        for word in [match[2], *match[2].split()] if match[2] else [match[0]]:
            name = PurePosixPath(word.replace("\\", "/")).as_posix()
            if found := _found(name, roots, files):
                present[found] = None
                break
            if _FILE_NAME.fullmatch(name) and _is_ordinary(name, roots):
                absent[name] = None
    return Mentions(tuple(present)[:MAX_MENTIONS], tuple(absent)[:MAX_MENTIONS])


def _found(name: str, roots: Roots, files: Sequence[str]) -> str | None:
    if os.path.exists(roots.workspace / name):
        return name if _is_ordinary(name, roots) else None
    alike = [file for file in files if file.lower().endswith(f"/{name.lower()}") or file.lower() == name.lower()]
    return alike[0] if len(alike) == 1 and "." in name and _is_ordinary(alike[0], roots) else None


def _is_ordinary(name: str, roots: Roots) -> bool:
    """Inside the workspace, and not hidden: files such as .env hold secrets."""
    path = roots.resolve(name)
    parts = (*Path(name).parts, *path.parts[len(roots.workspace.parts) :])
    inside = not os.path.isabs(name) and path.is_relative_to(roots.workspace)
    return inside and not roots.secret(path) and not any(part.startswith(".") for part in parts)
