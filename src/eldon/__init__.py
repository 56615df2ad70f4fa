"""ELDON: a local agent runtime that makes a small model finish real work."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eldon.library import Agent, Effect, EldonError, Outcome, ToolError, tool

__all__ = ["Agent", "Effect", "EldonError", "Outcome", "ToolError", "tool"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """The library loads on first use, since every command imports this package."""
    if name not in __all__:
        raise AttributeError(f"module 'eldon' has no attribute {name!r}")
    return getattr(import_module("eldon.library"), name)
