"""The tool declaration: a typed function and its docstring, and all that follows from them."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import cached_property
from pathlib import Path
from typing import Any, get_type_hints, overload

import msgspec

from eldon.core.errors import EldonError, ToolError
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
    cues: str = ""
    """A pattern for the words of a task that will need it."""
    ids: Mapping[str, str] = field(default_factory=dict)
    """A pattern for each argument that is an id. The grammar allows only those that the conversation holds."""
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


def checked_parameters(schema: Any) -> Schema:
    """A tool's parameters as someone else wrote them. Raises EldonError unless calls can be checked against them."""
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise EldonError("Its parameters are not described as an object")
    violations(schema)
    return schema | {"type": "object"}


def unusable(name: str, why: str) -> Tool:
    """Stands in for a tool that is broken, so that it is named wherever tools are listed and never offered."""

    async def refuse(context: Any, arguments: Arguments) -> None:
        raise ToolError(why)

    return Tool(ToolSpec(name, "", {"type": "object"}), refuse, Effect.NONE, missing=lambda _: why, foreign=True)


class Toolset:
    """Tools that are declared together. Subclass it for tools that come and go."""

    def __init__(self, name: str, summary: str, tools: Sequence[Tool] = (), cues: str = "") -> None:
        """`cues` is a pattern for the words of a task that will need this set. With no summary it isn't listed."""
        self.name, self.summary, self.cues = name, summary, cues
        self._tools = tuple(tools)

    def tools(self) -> Sequence[Tool]:
        """What can be called now. Asked at every step, so it must be quick."""
        return self._tools

    def meet(self, toolsets: Sequence["Toolset"]) -> None:
        """Hear of every registered set, this one included."""

    def claims(self, name: str) -> bool:
        """Whether `name` is reserved for this set, even if its tool is known only after `open`."""
        return any(tool.name == name for tool in self._tools)

    async def open(self) -> Sequence[Tool]:
        """Get ready, and return the tools to declare."""
        return self.tools()

    async def close(self) -> None:
        """Release what `open` took."""

    def called_for(self, task: str) -> Sequence[Tool]:
        """The tools to declare from the start: all, on the set's cue or a tool's name, or else each on its own cue."""
        names = (re.escape(tool.name) for tool in self.tools() if "_" in tool.name)
        if has_cue(task, "|".join(filter(None, [self.cues, *names]))):
            return self.tools()
        return [tool for tool in self.tools() if has_cue(task, tool.cues)]

    def briefing(self, workspace: Path) -> str:
        """What a conversation in `workspace` should be told at its start."""
        return ""

    def briefed(self, workspace: Path) -> Sequence[Tool]:
        """The tools that its briefing tells the model to use. They are declared from the start."""
        return ()


def has_cue(task: str, cues: str) -> bool:
    return bool(cues and re.search(rf"(?<!\w)(?:{cues})(?!\w)", task, re.IGNORECASE))


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    effect: Effect = ...,
    deadline: float = ...,
    quotes: bool = ...,
    missing: Callable[[Settings], str | None] | None = ...,
    cues: str = ...,
    ids: Mapping[str, str] = ...,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a tool of a typed function.

    A first parameter named `ctx` receives the tool context. A `Path` arrives resolved, once the gate has passed it.
    """
    return _declare(function, options) if function else lambda function: _declare(function, options)


def _declare(function: Callable[..., Any], options: dict[str, Any]) -> Tool:
    parameters = dict(inspect.signature(function).parameters)
    takes_context = parameters.pop("ctx", None) is not None
    by_name = all(each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters.values())
    if not by_name or not getattr(function, "__name__", "").isidentifier():
        raise EldonError(f"{function!r} can't be a tool: it needs a name, and arguments that are passed by name.")
    hints = get_type_hints(function, include_extras=True)
    types = {name: hints.get(name, Any) for name in parameters}
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    description, notes = _read_docstring(inspect.getdoc(function) or "")
    takes_paths = False

    def path_schema(kind: type) -> Schema:
        nonlocal takes_paths
        if kind is not Path:
            raise EldonError(f"{function.__name__} can't be a tool: a model can't write a {kind.__name__}.")
        takes_paths = True
        return {"type": "string"}

    def schema_of(name: str) -> Schema:
        schema = inlined(msgspec.json.schema(types[name], schema_hook=path_schema))
        # `int | None = None` means "may be left out"; offering null as well would only cost tokens.
        branches = [branch for branch in schema.get("anyOf", ()) if branch != {"type": "null"}]
        return (branches[0] if len(branches) == 1 and name not in required else schema) | notes.get(name, {})

    async def handler(context: Any, arguments: Arguments) -> Any:
        def gated(kind: type, path: str) -> Any:
            return context.gate.writable(path) if Effect.WRITES_FILES in made.effect else context.gate.readable(path)

        values = {
            name: msgspec.convert(value, types[name], strict=False, dec_hook=gated) for name, value in arguments.items()
        }
        leading = [context] if takes_context else []
        if inspect.iscoroutinefunction(function):
            return await function(*leading, **values)
        return await in_thread(function, *leading, **values)

    properties = {name: schema_of(name) for name in types}
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    made = Tool(ToolSpec(function.__name__, description, schema), handler, **options)
    return replace(made, effect=made.effect | Effect.READS_FILES) if takes_paths else made


def _read_docstring(docstring: str) -> tuple[str, dict[str, Schema]]:
    """The text above `Args:`, and a description for each argument listed below it."""
    summary, _, listing = docstring.partition("\nArgs:\n")
    notes = re.findall(r"^ {2,4}(\w+)(?: \(.*?\))?: (.+(?:\n {5,}.+)*)", listing.split("\n\n")[0], re.MULTILINE)
    return " ".join(summary.split()), {name: {"description": " ".join(note.split())} for name, note in notes}
