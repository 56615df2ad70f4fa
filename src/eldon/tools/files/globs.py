"""The globs that `fs_list` and `grep` take. They ignore letter case."""

import re
from pathlib import PurePath

from eldon.core.errors import ToolError
from eldon.tools.context import ToolContext

_WILDCARD = re.compile(r"[*?[]|\{.*,")
_FOLDER_IN_BRACKETS = re.compile(r"(?<![^/])\[([^][/{},]+)\](?=/)")
_PIECE = re.compile(r"\*\*/|\*\*|\[\[\]|\[[^][]+\]|\{[^{}]+\}|.", re.DOTALL)
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "[[]": r"\["}


def split_glob(ctx: ToolContext, path: str) -> tuple[str, str]:
    """`src/**/*.py` is the folder `src` and the glob `**/*.py`. A name that exists, such as `[id]`, is no glob."""
    parts = PurePath(path).parts
    for index, part in enumerate(parts):
        if _WILDCARD.search(part) and not ctx.gate.readable(str(PurePath(*parts[: index + 1]))).exists():
            # Past a wildcard there is no telling what exists, so [id]/ means both.
            return str(PurePath(*parts[:index])), _FOLDER_IN_BRACKETS.sub(r"{[\1],[[]\1]}", "/".join(parts[index:]))
    return path or ".", ""


def compiled(glob: str) -> re.Pattern[str]:
    try:
        return re.compile(_translated(glob), re.IGNORECASE | re.DOTALL)
    except re.error as error:
        raise ToolError(f"{glob} is not a valid glob: {error.msg}.") from None


def _translated(glob: str) -> str:
    def meaning(piece: str) -> str:
        if len(piece) == 1 or piece in _MEANINGS:
            return _MEANINGS.get(piece, re.escape(piece))
        if piece[0] == "{":
            return "(?:" + "|".join(map(_translated, piece[1:-1].split(","))) + ")"
        return piece.replace("[!", "[^", 1)

    return "".join(map(meaning, _PIECE.findall(glob)))
