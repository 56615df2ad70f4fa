"""Choosing a tier, and saying what it gives."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from eldon.core.settings import Settings
from eldon.safety.roots import Roots
from eldon.safety.sandbox.confinement import Confinement
from eldon.safety.sandbox.programs import Programs
from eldon.safety.sandbox.session import Session
from eldon.safety.sandbox.tiers import tiers


class Sandbox:
    """The tier is chosen on first use, so a run with no code in it pays nothing."""

    def __init__(self, roots: Roots, wanted: str, cache: Path) -> None:
        self._roots, self._wanted, self._cache = roots, wanted, cache
        self._programs = Programs(roots, cache, os.get_exec_path())
        self._faults: list[str] = []

    @classmethod
    def from_settings(cls, settings: Settings, roots: Roots) -> "Sandbox":
        return cls(roots, settings.sandbox, settings.home.cache)

    @property
    def name(self) -> str:
        if self._confinement:
            return self._confinement.tier.name
        return "off" if self._wanted == "off" else "none"

    def describe(self) -> str:
        """What is in force, for `eldon doctor`."""
        if self._confinement:
            what = f"{self._confinement.tier.title}: code writes only in the workspace, and has no network"
        else:
            what = f"{self.name}: programs run unconfined"
        return what + "".join(f" ({fault})" for fault in self._faults)

    def gaps(self) -> list[str]:
        """What this sandbox can't protect here. While there is any, each call asks."""
        if self._confinement:
            return self._confinement.gaps()
        if self._wanted == "auto":
            return ["there is no sandbox on this computer"]
        return [] if self._wanted == "off" else self._faults or ["the sandbox is set to none"]

    def which(self, name: str) -> str | None:
        """The program that a bare `name` means. The workspace's virtualenv comes first."""
        return self._programs.which(name)

    def session(self, readable: Sequence[Path] = ()) -> Session:
        """A context for one call. `readable` are further paths that its programs may read."""
        return Session(self._programs, self._confinement, readable)

    @cached_property
    def _confinement(self) -> Confinement | None:
        if self._wanted in ("none", "off"):
            return None
        from eldon.safety.sandbox import selftest

        candidates = [tier for tier in tiers(self._programs.trusted) if self._wanted in ("auto", tier.name)]
        for tier in candidates:
            if (fault := selftest.fault(tier, self._cache)) is None:
                return Confinement(tier, self._roots, self._programs)
            self._faults.append(f"{tier.name} failed its self-test: {fault}")
        if not candidates and self._wanted != "auto":
            self._faults.append(f"this computer has no {self._wanted}")
        return None
