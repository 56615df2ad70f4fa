"""The ways that an operating system can confine a program."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from eldon.safety.sandbox.view import View

Orders = dict[str, Any]
"""What the warden is told: `argv`, and on Linux the arguments of its `Cell`."""


@dataclass(frozen=True)
class Tier:
    name: str
    title: str
    orders: Callable[[Sequence[str], View], Orders]
    seals: bool = True
    """It can hide and protect a path inside the workspace, whatever the program does."""


def tiers(find: Callable[[str], str | None]) -> list[Tier]:
    """Those that this system may have, best first. `find` finds a program that confined code can't have changed."""
    found: list[Tier] = []
    if sys.platform == "linux":
        from eldon.safety.sandbox import bubblewrap, landlock

        if bwrap := find("bwrap"):
            found.append(Tier("bubblewrap", "bubblewrap", lambda argv, view: bubblewrap.orders(bwrap, argv, view)))
        found.append(Tier("landlock", "Landlock with seccomp", landlock.orders, seals=False))
    elif sys.platform == "darwin":
        from eldon.safety.sandbox import seatbelt

        found.append(Tier("seatbelt", "Seatbelt", seatbelt.orders))
    return found
