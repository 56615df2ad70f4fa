"""What one program may see and change. Each tier says this in its own terms."""

import os
from collections.abc import Iterable
from enum import Enum

from eldon.safety.sandbox.paths import parents, trail


class Access(Enum):
    NONE = 0
    READ = 1
    WRITE = 2


class View:
    def __init__(self, workspace: str, temp: str, network: bool) -> None:
        self.workspace, self.temp, self.network = workspace, temp, network
        self.links: dict[str, str] = {}
        """The links on the way to what is readable, with their targets."""
        self._rules: dict[str, Access] = {}
        self._anchored = {f"{temp}/"}  # The temp folder too may lie in the workspace.

    def access(self, path: str) -> Access:
        return self._rules.get(path) or self.around(path)

    def around(self, path: str) -> Access:
        """The access to the folder that holds `path`."""
        return next((self._rules[parent] for parent in parents(path) if parent in self._rules), Access.NONE)

    def rules(self) -> list[tuple[str, Access]]:
        """The real paths at which access changes, outermost first."""
        return [(path, access) for path, access in sorted(self._rules.items()) if access != self.around(path)]

    def pinned(self) -> list[str]:
        """Writable folders that mustn't be moved: what they hold is protected only where it is now."""
        folders = {parent for path in self._anchored for parent in parents(path)} - self._rules.keys()
        return sorted(folder for folder in folders if self.access(folder) is Access.WRITE)

    def allow(self, paths: Iterable[str], access: Access = Access.READ) -> None:
        """Open up those of `paths` that exist. This never takes access away."""
        for path in filter(os.path.exists, paths):
            *links, real = trail(path)
            self.links |= {link: os.readlink(link) for link in links}
            if self.access(real).value < access.value:
                self._rules[real] = access

    def restrict(self, paths: Iterable[str], access: Access, *, anchored: bool = False) -> None:
        """Close down real `paths`. This never gives access."""
        for path in paths:
            if self.access(path).value > access.value:
                self._rules[path] = access
            if anchored:
                self._anchored.add(path)
