"""POSIX paths as plain strings, since thousands are handled in each call."""

import os
from collections.abc import Iterator

_MAX_LINKS = 40


def inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def parents(path: str) -> Iterator[str]:
    """Nearest first."""
    while len(path) > 1:
        yield (path := path.rpartition("/")[0] or "/")


def trail(path: str, start: str = "/") -> Iterator[str]:
    """Each link on the way to `path`, and then the real path. `start` is a real folder that it may lie in.

    A link that is taken away once it has been yielded isn't followed.
    """
    here = start if inside(path, start) else "/"
    names, links = path[len(here) :].split("/")[::-1], 0
    while names:
        if (name := names.pop()) in ("", ".", ".."):
            here = os.path.dirname(here) if name == ".." else here
            continue
        step = f"{here.rstrip('/')}/{name}"
        if os.path.islink(step):
            yield step
            if (links := links + 1) > _MAX_LINKS or not os.path.islink(step):
                return
            target = os.readlink(step)
            names += target.split("/")[::-1]
            step = "/" if target.startswith("/") else here
        here = step
    yield here
