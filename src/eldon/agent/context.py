"""What the tools that steer the loop are handed."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eldon.agent.state import RunState
from eldon.core.events import Event
from eldon.tools.context import ToolContext

if TYPE_CHECKING:
    from eldon.agent.runtime import Runtime


@dataclass(frozen=True)
class LoopContext(ToolContext):
    state: RunState
    runtime: "Runtime"
    events: list[Event] = field(default_factory=list)
    """What a tool adds here is journaled together with its result, or not at all."""
