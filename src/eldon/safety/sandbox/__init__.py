"""Running programs confined by the operating system."""

from eldon.safety.sandbox.pipeline import Stage
from eldon.safety.sandbox.sandbox import Sandbox
from eldon.safety.sandbox.session import Session

__all__ = ["Sandbox", "Session", "Stage"]
