"""From the roots and a tier to what each program of a call may do."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from eldon.safety.roots import Roots
from eldon.safety.sandbox import git
from eldon.safety.sandbox.environment import named_paths
from eldon.safety.sandbox.guard import Guard
from eldon.safety.sandbox.output import Output
from eldon.safety.sandbox.paths import inside, parents, trail
from eldon.safety.sandbox.pipeline import Stage
from eldon.safety.sandbox.programs import SYSTEM, SYSTEM_SECRETS, Programs
from eldon.safety.sandbox.survey import MAX_FOLDERS, ProtectedPaths, Surveyor
from eldon.safety.sandbox.tiers import Orders, Tier
from eldon.safety.sandbox.view import Access, View

MAX_SEALED = 200
"""Each is a mount or a rule. Protected paths past the nearest ones are only put back afterwards."""
MAX_NOTES = 10


class Confinement:
    def __init__(self, tier: Tier, roots: Roots, programs: Programs) -> None:
        self.tier, self._roots, self._programs = tier, roots, programs
        self._workspace = str(roots.workspace)
        self._others = [
            str(root)
            for root in roots.folders[1:]
            if not root.is_relative_to(roots.workspace) and not roots.secret(root)
        ]
        self._secret = [str(path) for path in (*roots.own, *roots.keys)]
        self._program = [str(path) for path in roots.program]
        self._surveyor = Surveyor({*self._secret, *self._program})

    def gaps(self) -> list[str]:
        surveys = self._survey()
        gaps = [
            f"{folder} has over {MAX_FOLDERS:,} folders, too many to search for protected files"
            for folder, survey in zip((self._workspace, *self._others), surveys, strict=True)
            if survey.depth is not None
        ]
        if not self.tier.seals:
            held = {"ELDON's home": map(str, self._roots.own), "ELDON's code": self._program}
            held["keys"] = [*map(str, self._roots.keys), *surveys[0].keys]
            if found := [what for what, paths in held.items() if self._holds(paths)]:
                gaps.append(f"the workspace holds {' and '.join(found)}, which only bubblewrap could protect there")
        return gaps

    def begin(self, temp: str, readable: Sequence[Path]) -> "ConfinedCall":
        for folder in self._roots.own:  # What doesn't exist can't be hidden.
            folder.mkdir(parents=True, exist_ok=True)
        survey, *others = self._survey()  # Again: since `gaps`, another run may have had its turn here.
        for name, content in self._git_files.items():
            Path(temp, ".config", "git").mkdir(parents=True, exist_ok=True)
            Path(temp, ".config", "git", name).write_bytes(content)
        named = [str(path) for path in self._roots.self_running]
        guard = Guard(self._workspace, self._surveyor, survey, named, [*self._secret, *self._program])
        keys = [path for other in others for path in other.keys]
        return ConfinedCall(self, guard, temp, [str(path.absolute()) for path in readable], keys)

    def view(
        self, temp: str, network: bool, keys: Iterable[str], sealed: Iterable[str], granted: Sequence[str]
    ) -> View:
        view = View(self._workspace, temp, network)
        view.allow(SYSTEM)
        view.restrict(_real([str(Path.home())]), Access.NONE)  # It may lie in a system folder, such as /opt.
        wanted = [*self._programs.installed(), *named_paths(network=network), *git.main_repository(self._workspace)]
        view.allow([*self._others, *wanted])
        view.allow([self._workspace], Access.READ if self._roots.read_only(self._workspace) else Access.WRITE)
        view.restrict(sealed, Access.READ)
        view.restrict(_real(self._program), Access.READ, anchored=True)
        view.restrict(_real([*self._secret, *keys, *SYSTEM_SECRETS]), Access.NONE, anchored=True)
        view.allow(filter(self._is_direct, [*self._programs.own(), *granted]))
        view.allow(filter(self._is_direct, [temp]), Access.WRITE)
        return view

    def is_git(self, stage: Stage) -> bool:
        return os.path.basename(stage.argv[0]) in git.PROGRAMS and self._programs.is_trusted(stage.argv[0])

    def _holds(self, paths: Iterable[str]) -> bool:
        return any(inside(path, self._workspace) for path in _real(paths))

    def _is_direct(self, path: str) -> bool:
        """Code can make a link in the workspace, and so would choose what is opened up."""
        *links, _ = trail(path)
        return not any(inside(link, self._workspace) for link in links)

    def _survey(self) -> list[ProtectedPaths]:
        return [self._surveyor.before(folder) for folder in (self._workspace, *self._others)]

    @cached_property
    def _git_files(self) -> dict[str, bytes]:
        program = self._programs.trusted("git")
        return git.personal_files(program, self._workspace) if program else {}


class ConfinedCall:
    def __init__(self, confinement: Confinement, guard: Guard, temp: str, granted: list[str], keys: list[str]) -> None:
        self._confinement, self._guard, self._temp, self._granted, self._keys = confinement, guard, temp, granted, keys

    @contextmanager
    def pipeline(self, stages: Sequence[Stage], output: Output) -> Iterator[list[Orders]]:
        """The orders for each stage. Afterwards, protected paths are put right."""
        confinement, guard = self._confinement, self._guard
        protected = guard.record()
        # Undo doesn't cover a repository's history, so only git may change it.
        histories = [repository for repository in guard.repositories() if repository.lower().endswith(".git")]
        views = []
        for stage in stages:
            sealed = _outermost(protected if confinement.is_git(stage) else [*protected, *histories])[:MAX_SEALED]
            keys = [*self._keys, *guard.survey.keys]
            views.append(confinement.view(self._temp, stage.network, keys, sealed, self._granted))
        try:
            yield [confinement.tier.orders(stage.argv, view) for stage, view in zip(stages, views, strict=True)]
        finally:
            # Nothing gets round a seal directly in the workspace, since the folder that holds it can't be moved.
            top = [path for path in (*protected, *histories) if os.path.dirname(path) == views[0].workspace]
            untouched = [path for path in top if all(view.access(path) is not Access.WRITE for view in views)]
            notes = guard.sweep(untouched if confinement.tier.seals else [])
            for note in notes[:MAX_NOTES]:
                output.note(note)
            if len(notes) > MAX_NOTES:
                output.note(f"The same goes for {len(notes) - MAX_NOTES:,} more.")


def _real(paths: Iterable[str]) -> list[str]:
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def _outermost(paths: Sequence[str]) -> list[str]:
    """Those that lie in no other, nearest first."""
    every = set(paths)
    return sorted((path for path in every if every.isdisjoint(parents(path))), key=lambda path: (path.count("/"), path))
