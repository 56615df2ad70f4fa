"""The tool declaration: a typed function and its docstring, and all that follows from them."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from pathlib import Path
from typing import Any, get_type_hints, overload

import msgspec

from eldon.core.messages import Arguments, Schema, ToolSpec
from eldon.core.schema import inlined, violations
from eldon.core.settings import Settings
from eldon.core.threads import in_thread

DEFAULT_DEADLINE = 60.0


class Effect(Flag):
    """What a tool can do. The gate gives it nothing that it hasn't declared."""

    NONE = 0
    READS_FILES = auto()
    WRITES_FILES = auto()
    RUNS_CODE = auto()
    NETWORK = auto()
    READS_STORE = auto()
    WRITES_STORE = auto()
    UNKNOWN = auto()
    """It is not ELDON's own, and may do anything."""
    ASKS = auto()
    """Every call needs approval."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    handler: Callable[[Any, Arguments], Any]
    """Called with the tool context and valid arguments; returns an awaitable."""
    effect: Effect = Effect.UNKNOWN
    deadline: float = DEFAULT_DEADLINE
    quotes: bool = False
    """Its result only quotes files or pages, so a URL in it is not the model's invention."""
    missing: Callable[[Settings], str | None] | None = None
    """Says what the user must set up before the tool can be offered."""
    foreign: bool = False
    """Its schema was written outside ELDON."""

    @property
    def name(self) -> str:
        return self.spec.name

    def problems(self, arguments: Arguments) -> list[str]:
        return self._validate(arguments)

    @cached_property
    def _validate(self) -> Callable[[Any], list[str]]:
        return violations(self.spec.parameters)


class Toolset:
    """Tools that are declared together. Subclass it for tools that come and go."""

    def __init__(self, name: str, summary: str, tools: Sequence[Tool] = (), cues: str = "") -> None:
        """`cues` is a pattern for the words of a task that will need this set."""
        self.name, self.summary, self.cues = name, summary, cues
        self._tools = tuple(tools)

    def tools(self) -> Sequence[Tool]:
        """What can be called now. Asked at every step, so it must be quick."""
        return self._tools

    async def open(self) -> Sequence[Tool]:
        """Get ready, and return the tools to declare."""
        return self.tools()

    async def close(self) -> None:
        """Release what `open` took."""

    def called_for(self, task: str) -> Sequence[Tool]:
        """The tools to declare from the start: all of them, if `task` has a cue or a tool's name in it."""
        cues = [self.cues, *(re.escape(tool.name) for tool in self.tools() if "_" in tool.name)]
        pattern = "|".join(filter(None, cues))
        return self.tools() if pattern and re.search(rf"(?<!\w)(?:{pattern})(?!\w)", task, re.IGNORECASE) else ()

    def briefing(self, workspace: Path) -> str:
        """What a conversation in `workspace` should be told at its start."""
        return ""


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    effect: Effect = ...,
    deadline: float = ...,
    quotes: bool = ...,
    missing: Callable[[Settings], str | None] | None = ...,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a tool of a typed function. A first parameter named `ctx` receives the tool context."""
    return _declare(function, options) if function else lambda function: _declare(function, options)


def _declare(function: Callable[..., Any], options: dict[str, Any]) -> Tool:
    parameters = dict(inspect.signature(function).parameters)
    takes_context = parameters.pop("ctx", None) is not None
    hints = get_type_hints(function, include_extras=True)
    types = {name: hints.get(name, Any) for name in parameters}
    description, notes = _read_docstring(inspect.getdoc(function) or "")
    schema: Schema = {
        "type": "object",
        "properties": {name: _schema_of(kind) | notes.get(name, {}) for name, kind in types.items()},
        "required": [name for name, parameter in parameters.items() if parameter.default is parameter.empty],
        "additionalProperties": False,
    }

    async def handler(context: Any, arguments: Arguments) -> Any:
        values = {name: msgspec.convert(value, types[name], strict=False) for name, value in arguments.items()}
        leading = [context] if takes_context else []
        if inspect.iscoroutinefunction(function):
            return await function(*leading, **values)
        return await in_thread(function, *leading, **values)

    return Tool(ToolSpec(function.__name__, description, schema), handler, **options)


def _schema_of(annotation: Any) -> Schema:
    schema = inlined(msgspec.json.schema(annotation))
    # `int | None = None` means "may be left out"; offering null as well would only cost tokens.
    branches = [branch for branch in schema.get("anyOf", ()) if branch != {"type": "null"}]
    return branches[0] if len(branches) == 1 else schema


def _read_docstring(docstring: str) -> tuple[str, dict[str, Schema]]:
    """The text above `Args:`, and a description for each argument listed below it."""
    summary, _, listing = docstring.partition("\nArgs:\n")
    notes = re.findall(r"^ {2,4}(\w+): (.+(?:\n {5,}.+)*)", listing.split("\n\n")[0], re.MULTILINE)
    return " ".join(summary.split()), {name: {"description": " ".join(note.split())} for name, note in notes}
