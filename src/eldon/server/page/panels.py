"""What the page shows besides runs: schedules, memory, tools, and the state of it all."""

import time
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta

from eldon import __version__
from eldon.agent.runtime import Runtime
from eldon.core.errors import EldonError
from eldon.core.threads import in_thread
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox
from eldon.schedule.by_hand import run_now
from eldon.schedule.overview import overview
from eldon.schedule.timetable import Timetable
from eldon.server.backend import Backend
from eldon.server.page.desk import Desk
from eldon.server.stats import Stats
from eldon.store.grants import Grants
from eldon.store.memories import Memories
from eldon.tools.agent_skills.folders import discover

_MEMORIES_SHOWN = 100
_MEMORIES_FOUND = 20
_MOST_PARKED = 100


class Schedules:
    def __init__(self, runtime: Runtime, desk: Desk) -> None:
        self._runtime, self._desk = runtime, desk

    async def listing(self) -> dict[str, Any]:
        def look() -> dict[str, Any]:
            timetable = self._timetable()
            tasks = overview(timetable, self._runtime.settings.home, time.time(), 1)
            return {"tasks": tasks, "problem": timetable.problem, "file": str(timetable.path)}

        return await in_thread(look)

    async def run(self, name: str) -> str:
        return await self._desk.begin(lambda listen, begun: run_now(self._runtime, name, listen, begun))

    async def enable(self, name: str, enabled: bool) -> None:
        timetable = self._timetable()
        timetable.put(name, {"enabled": enabled}, vet=lambda _: timetable.find(name))

    def _timetable(self) -> Timetable:
        return Timetable(self._runtime.database, self._runtime.settings.home)


class Memory:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def search(self, query: Annotated[str, Meta(max_length=2000)] = "") -> dict[str, Any]:
        memories, resources, problem = Memories(self._runtime.database), self._runtime.resources, ""
        if query.strip():
            from eldon.tools.memory.index import Index

            index = resources.get(Index)
            found, problem = await index.recall(memories, query, _MEMORIES_FOUND, resources.say), index.problem
        else:
            found = memories.newest(_MEMORIES_SHOWN)
        return {"memories": [memory._asdict() for memory in found], "total": memories.count(), "problem": problem}

    async def forget(self, id: int) -> None:
        memories = Memories(self._runtime.database)
        if not memories.get(id):
            raise EldonError(f"There is no memory {id}.")
        await in_thread(memories.forget, id)


class Setup:
    def __init__(self, runtime: Runtime, backend: Backend, stats: Stats, doing: Callable[[], str]) -> None:
        self._runtime, self._backend, self._stats, self._doing = runtime, backend, stats, doing

    async def pulse(self) -> dict[str, Any]:
        """What the page always shows. It is asked for every few seconds, so it touches no model."""
        parked = self._runtime.journal.runs(last=_MOST_PARKED, status="needs_approval", unanswered=True)
        profile = self._backend.profile
        return {
            "workspace": str(self._runtime.settings.workspace),
            "model": profile and profile.name,
            "doing": "" if profile else self._doing(),
            "parked": len(parked),
        }

    async def state(self) -> dict[str, Any]:
        settings, backend = self._runtime.settings, self._backend
        sandbox = Sandbox.from_settings(settings, Roots(settings.workspace, settings.home))
        return await self.pulse() | {
            "version": __version__,
            "home": str(settings.home.root),
            "profile": backend.profile and {"dialect": backend.profile.dialect, "context": backend.profile.context},
            "server": await backend.condition(),
            "slots": backend.slots,
            "sandbox": await in_thread(sandbox.describe),
            "grants": sorted(Grants(self._runtime.database, settings.workspace).keys()),
            "figures": self._stats.figures(backend.context),
        }

    async def withdraw(self, grant: str) -> None:
        Grants(self._runtime.database, self._runtime.settings.workspace).remove(grant)

    async def tools(self) -> dict[str, Any]:
        toolbox, settings = self._runtime.toolbox, self._runtime.settings
        skills = discover(Roots(settings.workspace, settings.home), settings.home)
        return {
            "toolsets": [
                {"name": toolset.name, "summary": toolset.summary, "tools": toolbox.described(toolset)}
                for toolset in toolbox.toolsets
            ],
            "skills": [{"name": name, "summary": skill.summary()} for name, skill in skills.items()],
        }
