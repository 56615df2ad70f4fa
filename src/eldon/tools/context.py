"""What a tool is handed."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from eldon.core.events import Event
from eldon.core.files import shown_path
from eldon.core.say import Say, say_nothing
from eldon.core.settings import Settings
from eldon.safety.gate import Gate
from eldon.safety.sandbox import Sandbox
from eldon.safety.undo import Undo
from eldon.store.database import Database

R = TypeVar("R")


class Resources:
    """What outlives a call, such as a browser or an embedder: one of each, made on first use."""

    def __init__(self, settings: Settings, say: Say = say_nothing) -> None:
        self._settings = settings
        self.say = say
        """Tells the user of slow set-up, such as a first download."""
        self._made: dict[Any, Any] = {}
        self._lock = threading.RLock()

    def get(self, kind: Callable[[Settings], R]) -> R:
        """The one `kind(settings)`. If it has an `aclose` method, that is awaited at the end."""
        with self._lock:
            if kind not in self._made:
                self._made[kind] = kind(self._settings)
            resource: R = self._made[kind]
            return resource

    async def close(self) -> None:
        while self._made:
            if close := getattr(self._made.popitem()[1], "aclose", None):
                await close()


@dataclass(frozen=True)
class ToolContext:
    run_id: str
    settings: Settings
    gate: Gate
    sandbox: Sandbox
    undo: Undo
    database: Database
    resources: Resources
    budget: int
    """Tokens that a result can take before the loop shortens it."""
    events: list[Event] = field(default_factory=list, kw_only=True)
    """What a tool adds here is journaled together with its result, or not at all."""

    @property
    def workspace(self) -> Path:
        return self.gate.roots.workspace

    def shown(self, path: Path) -> str:
        """`path` as the model should write it."""
        return shown_path(path, self.workspace)
