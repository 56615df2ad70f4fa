"""The few everyday commands that Windows has only inside its shells. Run as a script, in the sandbox."""

import errno
import os
import shutil
import stat
import sys
from pathlib import Path

_JUNCTION = 0xA0000003
# Any other option is refused: to ignore it could destroy a file.
_OPTIONS = {"cp": "afnprRv", "mv": "fnv", "rm": "frRv", "rmdir": "v"}
COMMANDS = ("cat", "dir", "echo", "ls", "mkdir", "pwd", "touch", "type", *_OPTIONS)


def main(command: str, *arguments: str) -> None:
    paths = [
        word
        for word in arguments
        if not word.startswith("-") and not (command == "dir" and len(word) == 2 and word[0] == "/")
    ]
    if command in _OPTIONS:
        _change_files(command, arguments)
    elif command == "echo":
        print(*arguments)
    elif command == "pwd":
        print(os.getcwd())
    elif command in ("ls", "dir"):
        for path in paths or ["."]:
            print(*(sorted(os.listdir(path)) if not os.path.isfile(path) else [path]), sep="\n")
    elif command in ("cat", "type") and not paths:
        shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
    else:
        for path in paths:
            _apply(command, path)


def _apply(command: str, path: str) -> None:
    if command == "mkdir":
        os.makedirs(path, exist_ok=True)
    elif command == "touch":
        with open(path, "ab"):
            os.utime(path)
    else:
        with open(path, "rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)


def _change_files(command: str, arguments: tuple[str, ...]) -> None:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = [word for word in arguments[:end] if word.startswith("-")]
    paths = [*(word for word in arguments[:end] if word not in options), *arguments[end + 1 :]]
    if unknown := [word for word in options if not set(word[1:]) <= set(_OPTIONS[command])]:
        sys.exit(f"{command}: {unknown[0]} isn't supported here. These are: -{_OPTIONS[command]}")
    if len(paths) < (2 if command in ("cp", "mv") else 1):
        sys.exit(f"{command}: a path is missing")
    letters = "".join(options).lower()
    if command in ("cp", "mv"):
        for source, target in _destinations(paths[:-1], paths[-1]):
            if "n" in letters and os.path.lexists(target):
                continue
            if command == "cp":
                _copy(source, target, letters)
            else:
                _move(source, target)
    elif command == "rmdir":
        for path in paths:
            os.rmdir(path)
    else:
        for path in filter(os.path.lexists, paths) if "f" in letters else paths:
            if Path.cwd().is_relative_to(os.path.abspath(path)):
                raise OSError(0, "it holds the current folder", path)
            _remove(path.rstrip("/" + os.sep), is_recursive="r" in letters)


def _destinations(sources: list[str], last: str) -> list[tuple[str, str]]:
    if not os.path.isdir(last):
        if len(sources) > 1 or (last.endswith(("/", os.sep)) and not os.path.isdir(sources[0])):
            raise OSError(0, "there is no such folder", last)
        return [(sources[0], last)]
    targets = [os.path.join(last, Path(source).name * (os.path.basename(source) != ".")) for source in sources]
    if len(set(map(os.path.normcase, targets))) < len(targets):
        raise OSError(0, "two of the files would get the same name", last)
    return list(zip(sources, targets, strict=True))


def _copy(source: str, target: str, letters: str) -> None:
    copy = shutil.copy2 if {"a", "p"} & set(letters) else shutil.copy
    if not os.path.isdir(source):
        copy(source, target)
    elif not {"a", "r"} & set(letters):
        raise OSError(0, "it is a folder, which takes -r", source)
    elif Path(target).resolve().is_relative_to(Path(source).resolve()):
        raise OSError(0, "a folder can't be copied into itself", source)
    else:
        shutil.copytree(source, target, symlinks=True, copy_function=copy, dirs_exist_ok=True)


def _move(source: str, target: str) -> None:
    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV or os.path.isdir(target):
            raise
        shutil.move(source, target)


def _remove(path: str, *, is_recursive: bool) -> None:
    status = os.lstat(path)
    is_link = stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
    if is_link or not stat.S_ISDIR(status.st_mode):
        if not is_link and sys.platform == "win32":
            os.chmod(path, stat.S_IWRITE)  # Windows won't remove a read-only file.
        os.unlink(path)
    elif is_recursive:
        for name in os.listdir(path):
            _remove(os.path.join(path, name), is_recursive=True)
        os.rmdir(path)
    else:
        raise OSError(0, "it is a folder, which takes -r", path)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"{sys.argv[1]}: {f'{error.filename}: {error.strerror}' if error.strerror else error}")
