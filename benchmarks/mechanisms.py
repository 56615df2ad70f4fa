"""`eldon eval` with one of ELDON's mechanisms taken out, or with all of them: the plain design.

Run it from the project's root, with `eldon eval`'s own options:
    python -m benchmarks.mechanisms plain --backend URL --suite held-out --out DIR
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

from eldon.agent.toolbox import Toolbox
from eldon.cli.main import main as eldon
from eldon.core.messages import Schema, ToolSpec
from eldon.model.grammar import Grammar, Syntax


def giving(value: object) -> Callable[..., object]:
    return lambda *_, **__: value


def any_arguments(rules: Grammar, syntax: Syntax, schema: Schema, hint: str) -> str:
    return rules.value(syntax, {"type": "object"}, "arguments")


def every_other_tool(toolbox: Toolbox, task: str, workspace: Path) -> tuple[ToolSpec, ...]:
    return tuple(tool.spec for tool in toolbox.offered() if tool not in toolbox.core.tools())


WITHOUT: dict[str, dict[str, Any]] = {
    "examples": {"eldon.agent.examples.every_example": giving([])},
    "glances": {"eldon.agent.opening.glances": giving(()), "eldon.agent.opening.look_up": giving(())},
    "objections": {"eldon.agent.loose_ends._is_open_to_doubt": giving(False)},
    "narrowing": {
        "eldon.agent.asking.narrowed": lambda tools, state: [tool.spec for tool in tools],
        "eldon.agent.asking.must_act": giving(False),
    },
    "reminder": {"eldon.agent.notes.reminder": giving("")},
    "listing": {"eldon.agent.prefix.orientation": giving("")},
    # Three repeats in a row still end a run, which otherwise goes round until its turns are used up.
    "repeats": {"eldon.agent.notes.repeat": giving("")},
    "types": {"eldon.model.grammar.Grammar.arguments": any_arguments},
    "cues": {"eldon.agent.toolbox.Toolbox.called_for": every_other_tool},
}
WITHOUT["plain"] = {target: stand_in for changes in WITHOUT.values() for target, stand_in in changes.items()}


def main() -> None:
    if sys.argv[1:2] not in ([name] for name in WITHOUT):
        sys.exit(f"{__doc__}\nName one of: {', '.join(WITHOUT)}")
    with ExitStack() as patches:
        for target, stand_in in WITHOUT[sys.argv[1]].items():
            patches.enter_context(patch(target, stand_in))
        sys.argv[1] = "eval"
        eldon()


if __name__ == "__main__":
    main()
