"""What in a repository can make git run code, and what git needs inside the sandbox."""

import os
import re
import subprocess
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path

from eldon.safety.sandbox.paths import inside

PROGRAMS = ("git", "gh")
"""Only these may write in a repository's own folder."""
CONFIGS = ("config", "config.worktree")
POINTERS = (".git", "commondir")

_MAX_BYTES = 1 << 20
_PERSONAL = (
    r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|safe\.directory|pull\.(rebase|ff))$"
)
# What `git init`, `clone`, `submodule` and `worktree` write, and who the author is.
_HARMLESS = {
    "core": "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf"
    "|sparsecheckout|sparsecheckoutcone|worktree",
    "extensions": "objectformat|refstorage|worktreeconfig|relativeworktrees",
    "remote": "url|fetch|tagopt|mirror|promisor|partialclonefilter",
    "branch": "remote|merge|rebase",
    "submodule": "url|active",
    "user": "name|email",
}
_HEADER = re.compile(r'\[(\w+)(?: "[^"\\\0]*")?\]')
# `::` in an address names a program to run.
_SETTING = re.compile(r'\t(\w+) = ((?!.*::)[^"\\\0\r]*)')


def is_repository(folder: str, names: Set[str]) -> bool:
    """Git goes by what a folder holds, so a bare repository can be planted under any name."""
    return folder.lower().endswith("/.git") or (
        "head" in names and ("commondir" in names or {"objects", "refs"} <= names)
    )


def triggers(repository: str) -> Iterator[str]:
    """The paths that decide what git runs in `repository`."""
    for name in (*CONFIGS, "commondir", "hooks", "rebase-merge/strategy"):
        yield f"{repository}/{name}"
    if re.search(r"(?m)^\s*(x|exec)\s", _text(todo := f"{repository}/rebase-merge/git-rebase-todo", "x ")):
        yield todo
    for key, value in re.findall(r'(?im)^\s*(hookspath|path)\s*=\s*"?([^"\r\n\0]+)', _text(f"{repository}/config")):
        base = repository if key.lower() == "path" else os.path.dirname(repository)
        yield os.path.join(base, os.path.expanduser(value.strip()))


def pointed_at(pointer: str) -> str:
    """The folder that a `.git` or `commondir` file, or link, stands for."""
    target = pointer if os.path.islink(pointer) else _text(pointer).removeprefix("gitdir: ").rstrip("\r\n")
    return "" if "\0" in target else os.path.realpath(os.path.join(os.path.dirname(pointer), target))


def harmless_part(config: str, repository: str, workspace: str) -> str:
    """The lines of `config` that are written as git writes them, and are known to run nothing."""
    kept, keys = [], None
    for line in config.split("\n"):
        if line.lstrip().startswith("["):
            header = _HEADER.fullmatch(line)
            if keys := header and _HARMLESS.get(header[1]):
                kept.append(line)
        elif keys and (setting := _SETTING.fullmatch(line)) and re.fullmatch(keys, key := setting[1].lower()):
            stays_inside = re.fullmatch(r"(\.\./)+\w[\w/-]*", setting[2]) and inside(
                os.path.realpath(os.path.join(repository, setting[2])), workspace
            )
            if key != "worktree" or stays_inside:
                kept.append(line)
    return "".join(f"{line}\n" for line in kept)


def main_repository(workspace: str) -> list[str]:
    """If the workspace is a linked worktree, the repository outside it, which must name the workspace in turn."""
    own = pointed_at(pointer := f"{workspace}/.git")
    main, kind = os.path.split(os.path.dirname(own))
    return [main] if kind == "worktrees" and pointed_at(f"{own}/gitdir") == pointer else []


def personal_files(git: str, workspace: str) -> dict[str, bytes]:
    """The user's name and ignored patterns, as files for `~/.config/git`. The real settings may hold tokens."""
    command = [git, "config", "--global", "--includes", "--null", "--get-regexp", _PERSONAL]
    found = subprocess.run(command, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    config, ignore = "", os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", "ignore")
    for name, _, value in (entry.partition("\n") for entry in os.fsdecode(found).split("\0")[:-1]):
        section, key = name.split(".")
        if key == "excludesfile":
            ignore = value
        else:
            escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            config += f'[{section}]\n\t{key} = "{escaped}"\n'
    ignore = os.path.expanduser(ignore)
    # Code could have made a file in the workspace into a link to anything.
    is_safe = not inside(ignore, workspace) or os.path.realpath(ignore) == ignore
    return {"config": os.fsencode(config), "ignore": os.fsencode(_text(ignore) if is_safe else "")}


def _text(path: str, if_too_long: str = "") -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            return os.fsdecode(Path(path).read_bytes()) if os.path.getsize(path) <= _MAX_BYTES else if_too_long
    return ""
