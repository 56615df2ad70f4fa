"""How slow set-up work tells the user what it is doing."""

from typing import Protocol


class Say(Protocol):
    def __call__(self, text: str, /, *, passing: bool = False) -> None:
        """Show one line. A `passing` line is progress, which the next line replaces."""


def say_nothing(text: str, /, *, passing: bool = False) -> None:
    pass
