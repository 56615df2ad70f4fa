"""A task of the suite, as its TOML file gives it."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from eldon.core.errors import EldonError
from eldon.core.files import read_text

SUITES = Path(__file__).with_name("suite")
SITE = "{site}"

Size = Literal["1", "2-4", "5+"]


class Case(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """docs/eval.md describes the fields."""

    name: str
    kind: str
    task: str
    solution: list[tuple[str, dict[str, Any]] | str]
    """One way to do it: calls and answers. It shows that the case can be passed, and gives its size."""
    before: str = ""
    files: dict[str, str] = {}
    pages: dict[str, str] = {}

    answer: list[str] = []
    not_answer: list[str] = []
    after: dict[str, list[str]] = {}
    not_after: dict[str, list[str]] = {}
    gone: list[str] = []
    may_change: list[str] = []
    passes: str = ""
    posted: dict[str, str] = {}

    @property
    def size(self) -> Size:
        calls = sum(not isinstance(step, str) for step in self.solution)
        return "1" if calls <= 1 else "2-4" if calls <= 4 else "5+"


class _Suite(msgspec.Struct):
    case: list[Case]


def load_suite(name: str) -> list[Case]:
    """`open`, `held-out`, `all`, or a file."""
    if name == "all":
        return [*load_suite("open"), *load_suite("held-out")]
    path = SUITES / f"{name.replace('-', '_')}.toml" if name in ("open", "held-out") else Path(name)
    try:
        cases = msgspec.toml.decode(read_text(path), type=_Suite).case
    except msgspec.DecodeError as error:
        raise EldonError(f"{path}: {error}") from None
    if len({case.name for case in cases}) < len(cases):
        raise EldonError(f"{path}: two cases have the same name.")
    return cases
