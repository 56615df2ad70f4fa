"""The few everyday commands that Windows has only inside its shells. Run as a script, in the sandbox."""

import os
import shutil
import sys

COMMANDS = ("cat", "dir", "echo", "ls", "mkdir", "pwd", "touch", "type")


def main(command: str, *arguments: str) -> None:
    paths = [
        word
        for word in arguments
        if not word.startswith("-") and not (command == "dir" and len(word) == 2 and word[0] == "/")
    ]
    if command == "echo":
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


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"{sys.argv[1]}: {error.filename}: {error.strerror}")
