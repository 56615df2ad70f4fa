"""Finding programs, and the files that they need in order to run."""

import glob
import os
import re
import site
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from eldon.core import programs
from eldon.safety.roots import Roots
from eldon.safety.sandbox.paths import inside

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/home/linuxbrew/.linuxbrew"),
    *("/etc/resolv.conf", "/etc/localtime", "/var/cache/fontconfig", "/var/lib/ca-certificates"),
    *("/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple"),
    *("/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Fonts", "/Applications/Xcode.app"),
    *("/var/db/dyld", "/var/db/timezone", "/var/db/xcode_select_link", "/var/select"),
)
SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/pki/tls/private"),
    *(f"/etc/ssh/ssh_host_{kind}_key" for kind in ("rsa", "ecdsa", "ed25519")),
)
_INSTALLATION = ("bin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg")
# Version managers: a folder in the home, what their shims need of it, and the variable that names it.
_MANAGERS = {
    ".pyenv": (".pyenv", "PYENV_ROOT"),
    ".rbenv": (".rbenv", "RBENV_ROOT"),
    ".asdf": (".asdf", "ASDF_DATA_DIR"),
    ".volta": (".volta", "VOLTA_HOME"),
    ".sdkman": (".sdkman/candidates", "SDKMAN_CANDIDATES_DIR"),
    ".cargo": (".rustup", "RUSTUP_HOME"),
    ".local/share/mise": (".local/share/mise", "MISE_DATA_DIR"),
}


class Programs:
    def __init__(self, roots: Roots, cache: Path, on_path: Sequence[str]) -> None:
        self._workspace, self._user = str(roots.workspace), os.path.realpath(Path.home())
        self._virtualenvs = [os.path.join(self._workspace, name) for name in (".venv", "venv")]
        self._ripgrep = programs.ripgrep_prefix(cache)
        # A relative entry would mean the current folder.
        self._on_path = [os.path.normpath(folder) for folder in on_path if os.path.isabs(folder)]
        scripts = "Scripts" if sys.platform == "win32" else "bin"
        own = [os.path.join(virtualenv, scripts) for virtualenv in self._virtualenvs]
        last = map(str, programs.bin_folders(self._ripgrep))
        self.search_path = list(dict.fromkeys([*own, *self._on_path, *last]))

    def which(self, name: str) -> str | None:
        return _first(name, self.search_path)

    def trusted(self, name: str) -> str | None:
        """A program that confined code can't have changed, for ELDON itself to run."""
        found = programs.on_path(name, [Path(self._workspace)], self._on_path)
        return str(found) if found else None

    def is_trusted(self, program: str) -> bool:
        return programs.is_trusted(Path(program), [Path(self._workspace)])

    @cached_property
    def variables(self) -> dict[str, str]:
        """Where the user's toolchains are. They would look in the home, which in the sandbox is the temp folder."""
        found = {"PYTHONUSERBASE": site.getuserbase()}
        for folder, (needed, variable) in _MANAGERS.items():
            if value := os.environ.get(variable):
                found[variable] = value
            elif any(inside(entry, os.path.join(self._user, folder)) for entry in self._on_path):
                found[variable] = os.path.join(self._user, needed)
        return found

    def own(self) -> list[str]:
        """ELDON's own programs, which lie in a folder that is otherwise hidden."""
        return [str(self._ripgrep)]

    def installed(self) -> list[str]:
        """What must be readable, beyond the system's folders."""
        return [*self._of_user, *(path for virtualenv in self._virtualenvs for path in self._of_project(virtualenv))]

    @cached_property
    def _of_user(self) -> list[str]:
        paths = [sys.executable, sys.prefix, sys.base_prefix, str(Path(__file__).parents[2])]
        paths += [site.getusersitepackages(), *(self.variables.get(variable, "") for _, variable in _MANAGERS.values())]
        for folder in self._on_path:
            if not any(inside(folder, system) for system in SYSTEM) and self.is_trusted(folder):
                paths += [folder, *self._installation(folder)]
                for link in _links_in(folder):
                    if os.path.isfile(link) and os.access(link, os.X_OK) and self.is_trusted(link):
                        paths += [link, *self._installation(os.path.dirname(os.path.realpath(link)))]
        # A tool that pipx or uv installed is a virtualenv, whose Python is somewhere else again.
        virtualenvs = {os.path.dirname(path) for path in paths if path.endswith("pyvenv.cfg")}
        paths += [path for virtualenv in sorted(virtualenvs) for path in self._of_project(virtualenv)]
        return [path for path in dict.fromkeys(paths) if path and not inside(self._user, os.path.realpath(path))]

    def _of_project(self, virtualenv: str) -> Iterator[str]:
        """Code can aim these links anywhere, so they count only if they lead to a virtualenv and a Python."""
        if not os.path.isfile(marker := f"{virtualenv}/pyvenv.cfg") or os.path.islink(marker):
            return
        if not inside(real := os.path.realpath(virtualenv), self._workspace):
            yield from (marker, *self._installation(f"{real}/bin"))
        folder, name = os.path.split(os.path.realpath(python := f"{virtualenv}/bin/python"))
        if re.match("python|pypy", name) and glob.glob("../lib/py*/os.py", root_dir=folder):
            yield from (python, *self._installation(folder))

    def _installation(self, folder: str) -> list[str]:
        """What belongs with the programs in `folder`. Not all that is beside it: that could be a project."""
        if packages := re.match(r".*?/node_modules(?=/)", folder):
            return [packages[0]]
        prefix, name = os.path.split(folder)
        if name != "bin" or prefix in (self._user, os.path.join(self._user, ".local")):
            return []
        is_go = os.path.isdir(os.path.join(prefix, "pkg", "tool"))
        parts = [prefix] if is_go else [os.path.join(prefix, part) for part in _INSTALLATION]
        return [part for part in parts if inside(os.path.realpath(part), os.path.realpath(prefix))]


def _first(name: str, folders: Sequence[str]) -> str | None:
    """`shutil.which` would look in the current folder on Windows."""
    endings = os.environ.get("PATHEXT", ".EXE").lower().split(";") if sys.platform == "win32" else [""]
    names = [name] if name.lower().endswith(tuple(filter(None, endings))) else [name + ending for ending in endings]
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def _links_in(folder: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (entry.path for entry in entries if entry.is_symlink())
