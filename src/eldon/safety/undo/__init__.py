"""Recording what a run does to files, and taking it back."""

from eldon.safety.undo.recorder import Undo

__all__ = ["Undo"]
