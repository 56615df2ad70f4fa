"""What the tools that steer the loop are handed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from eldon.agent.state import RunState
from eldon.tools.context import ToolContext

if TYPE_CHECKING:
    from eldon.agent.runtime import Runtime


@dataclass(frozen=True)
class LoopContext(ToolContext):
    state: RunState
    runtime: "Runtime"
