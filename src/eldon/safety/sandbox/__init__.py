"""Running programs confined by the operating system."""

from eldon.safety.sandbox.base import Sandbox, Session, Stage, choose_sandbox

__all__ = ["Sandbox", "Session", "Stage", "choose_sandbox"]
