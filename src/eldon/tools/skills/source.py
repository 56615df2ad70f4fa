"""What a skill's source says about it. Nothing here runs that source."""

import ast
import json
import re
import warnings
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from eldon.core.errors import EldonError, ToolError
from eldon.core.messages import Schema, ToolSpec
from eldon.core.text import one_line
from eldon.core.tool import checked_parameters
from eldon.tools.confined import MAX_SECONDS
from eldon.tools.skills.arguments import JSON_TYPES, Function, inferred_schema

MAX_SOURCE_BYTES = 256 << 10
MAX_DESCRIPTION = 300
DESCRIPTION_MARK = "# description: "


class _ToolMeta(Struct, frozen=True):
    description: str = ""
    parameters: dict[str, Any] | None = None
    network: bool = False
    timeout: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 60


@dataclass(frozen=True)
class Skill:
    spec: ToolSpec
    source: str
    network: bool
    seconds: float


def parse(name: str, source: str) -> Skill:
    """Raises ToolError, saying what to change, unless `source` is a skill."""
    if len(source.encode(errors="replace")) > MAX_SOURCE_BYTES:
        raise ToolError(f"A skill can't be over {MAX_SOURCE_BYTES >> 10} KB.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, name)
            compile(tree, name, "exec", dont_inherit=True)  # Some mistakes, such as a stray `return`, show only now.
    except SyntaxError as error:
        raise ToolError(f"Line {error.lineno or 1}: {error.msg}. {one_line(error.text or '', 100)}".strip()) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ToolError(f"Python can't read this code: {str(error) or 'it is nested too deeply'}.") from None

    functions = {node.name: node for node in tree.body if isinstance(node, Function)}
    run = functions.get("run")
    if run is None or not _takes_one_argument(run):
        raise ToolError("The code must define `def run(args: dict) -> dict` at its top level.")
    meta = _meta(tree)
    given = re.match(rf"{DESCRIPTION_MARK}(.+)", source)
    description = (given and given[1]) or meta.description or ast.get_docstring(tree) or ast.get_docstring(run)
    summary = one_line((description or name.replace("_", " ")).split("\n\n")[0], MAX_DESCRIPTION)
    parameters = _parameters(meta.parameters, inferred_schema(run, functions))
    try:
        # A literal can hold what JSON can't, such as a set or half a character.
        spec = ToolSpec(
            *json.loads(json.dumps([name, summary, parameters], ensure_ascii=False, allow_nan=False).encode())
        )
        if meta.parameters is not None:
            checked_parameters(spec.parameters)
    except (EldonError, TypeError, ValueError) as error:
        raise ToolError(f"Its arguments can't be declared. {error}.") from None
    return Skill(spec, source, meta.network, meta.timeout)


def _takes_one_argument(function: Function) -> bool:
    positional = len(function.args.posonlyargs + function.args.args)
    return positional - len(function.args.defaults) <= 1 <= positional and None not in function.args.kw_defaults


def _meta(tree: ast.Module) -> _ToolMeta:
    for node in reversed(tree.body):
        match node:
            case ast.Assign([ast.Name("TOOL_META")], value) | ast.AnnAssign(ast.Name("TOOL_META"), _, value) if value:
                try:
                    return msgspec.convert(ast.literal_eval(value), _ToolMeta)
                except msgspec.ValidationError as error:
                    raise ToolError(f"Line {node.lineno}, TOOL_META: {error}.") from None
                except (ValueError, TypeError):
                    raise ToolError(f"Line {node.lineno}: TOOL_META must hold only plain values.") from None
    return _ToolMeta()


def _parameters(written: dict[str, Any] | None, inferred: Schema) -> Schema:
    """`written` is a whole schema, or gives for each argument a schema, a type's name or a description."""
    if written is None:
        return inferred
    if written.get("type") == "object" or isinstance(written.get("properties"), dict):
        return written | {"type": "object"}
    properties = dict(inferred["properties"])
    for name, entry in written.items():
        if not isinstance(entry, str):
            properties[name] = entry
        elif kind := JSON_TYPES.get(entry, entry in JSON_TYPES.values() and entry):
            properties[name] = {"type": kind}
        else:
            properties[name] = properties.get(name, {}) | {"description": entry}
    return inferred | {"properties": properties}
