"""A skill's arguments, from the way that its code reads `args`.

A wrong type would make the grammar forbid a right call, so an argument gets one only on firm evidence.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping

from eldon.core.messages import Schema

Function = ast.FunctionDef | ast.AsyncFunctionDef

JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}

_TAKEN_BY = {
    **dict.fromkeys(("str", "open", "Path"), "string"),
    **dict.fromkeys(("int", "range"), "integer"),
    **dict.fromkeys(("float", "round", "abs"), "number"),
    "bool": "boolean",
    "sum": "array",
}
_HAS_METHOD = {
    name: JSON_TYPES[kind.__name__]
    for kind in (str, list, dict)
    for name in dir(kind)
    if sum(hasattr(other, name) for other in (str, list, dict, int, float)) == 1
}


def inferred_schema(run: Function, functions: Mapping[str, Function]) -> Schema:
    """`functions` are the module's own, into which `args` is followed."""
    reading = _Reading(functions)
    reading.follow(run, 0)
    return {
        "type": "object",
        "properties": {name: _schema(kinds) for name, kinds in reading.kinds.items()},
        "required": [name for name in reading.kinds if name in reading.always_read - reading.optional],
        "additionalProperties": reading.escapes,
    }


class _Reading:
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self.kinds: dict[str, set[str]] = defaultdict(set)
        self.always_read: set[str] = set()
        self.optional: set[str] = set()
        self.escapes = False
        """`args` is also used in a way that may read any key."""
        self._functions, self._followed = functions, set[tuple[str, int, bool]]()

    def follow(self, function: Function, position: int, *, is_certain: bool = True) -> None:
        """Note how `function` reads the parameter at `position`. It `is_certain` if every call reaches it."""
        parameters = function.args.posonlyargs + function.args.args
        if (function.name, position, is_certain) in self._followed:
            return
        self._followed.add((function.name, position, is_certain))
        scope = _Scope(function)
        for use in scope.uses[parameters[position].arg]:
            is_reached = is_certain and not scope.is_conditional(use)
            match read := scope.parents[use]:
                case ast.Subscript(slice=ast.Constant(str(key)), ctx=ast.Load()):
                    self.kinds[key].update(scope.evidence(read))
                    self.always_read.update([key] if is_reached else [])
                case ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()]):
                    self._may_be_absent(key, set())
                case ast.Attribute(attr="get" | "pop" | "setdefault"):
                    self._method_call(scope, scope.parents[read])
                case ast.Call(ast.Name(name), given) if use in given and self._has(name, given.index(use)):
                    self.follow(self._functions[name], given.index(use), is_certain=is_reached)
                case _:
                    self.escapes = True

    def _method_call(self, scope: "_Scope", call: ast.AST) -> None:
        match call:
            case ast.Call(args=[ast.Constant(str(key)), *default]):
                self._may_be_absent(
                    key, {*scope.evidence(call), *(kind for each in default for kind in _literal(each))}
                )
            case _:
                self.escapes = True

    def _may_be_absent(self, key: str, kinds: set[str]) -> None:
        self.kinds[key] |= kinds
        self.optional.add(key)

    def _has(self, name: str, position: int) -> bool:
        found = self._functions.get(name)
        return found is not None and position < len(found.args.posonlyargs + found.args.args)


class _Scope:
    def __init__(self, function: Function) -> None:
        self.parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
        self.uses: dict[str, list[ast.Name]] = defaultdict(list)
        self._stores: dict[str, int] = defaultdict(int)
        names = (node for node in self.parents if isinstance(node, ast.Name))
        for name in sorted(names, key=lambda node: (node.lineno, node.col_offset)):
            if isinstance(name.ctx, ast.Load):
                self.uses[name.id].append(name)
            else:
                self._stores[name.id] += 1

    def is_conditional(self, node: ast.AST) -> bool:
        """Whether a call might never reach `node`, or get over a KeyError there."""
        while parent := self.parents.get(node):
            if _is_branch(node, parent) or any(map(_may_give_result, _statements_before(node, parent))):
                return True
            node = parent
        return False

    def evidence(self, value: ast.AST, *, through_names: bool = True) -> Iterator[str]:
        """The types that the code around `value` takes it to have."""
        match self.parents[value]:
            case ast.Call(ast.Name(name), [first, *_]) if first is value and name in _TAKEN_BY:
                yield _TAKEN_BY[name]
            case ast.Call(ast.Name("isinstance")):
                yield "any"
            case ast.Attribute(attr=name) if name in _HAS_METHOD:
                yield _HAS_METHOD[name]
            case ast.BinOp(op=ast.Sub() | ast.Pow() | ast.FloorDiv()):
                yield "number"
            case ast.BinOp(left, ast.Add() | ast.Div(), right):
                yield from _literal(right if left is value else left)
            case ast.AnnAssign(annotation=ast.Name(name) | ast.Subscript(ast.Name(name))) if name in JSON_TYPES:
                yield JSON_TYPES[name]
            case ast.Assign([ast.Name(name)]) if through_names and self._stores[name] == 1:
                for use in self.uses[name]:
                    yield from self.evidence(use, through_names=False)


def _is_branch(node: ast.AST, parent: ast.AST) -> bool:
    match parent:
        case ast.If(test) | ast.IfExp(test) | ast.BoolOp(values=[test, *_]):
            return node is not test
        case ast.Try(body, handlers):
            return node in body and any(map(_forgives_missing_key, handlers))
    return isinstance(parent, ast.match_case | ast.ExceptHandler)


def _forgives_missing_key(handler: ast.ExceptHandler) -> bool:
    caught = {node.id for node in ast.walk(handler.type or ast.Name("Exception")) if isinstance(node, ast.Name)}
    return bool(caught & {"KeyError", "LookupError", "Exception"}) and not _is_failure(handler.body[-1])


def _statements_before(node: ast.AST, parent: ast.AST) -> list[ast.stmt]:
    blocks = (block for _, block in ast.iter_fields(parent) if isinstance(block, list) and node in block)
    return [before for block in blocks for before in block[: block.index(node)] if isinstance(before, ast.stmt)]


def _may_give_result(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        return not _is_failure(node)
    return not isinstance(node, Function) and any(map(_may_give_result, ast.iter_child_nodes(node)))


def _is_failure(statement: ast.stmt) -> bool:
    """A call that ends there was a wrong one, so it says nothing of what a right one may leave out."""
    match statement:
        case ast.Return(ast.Dict(keys)):
            return any(isinstance(key, ast.Constant) and key.value == "error" for key in keys)
    return isinstance(statement, ast.Raise)


def _literal(node: ast.expr) -> list[str]:
    """The type of a literal. A default of 0 doesn't rule out 0.5."""
    try:
        kind = JSON_TYPES.get(type(ast.literal_eval(node)).__name__)
    except (ValueError, TypeError):
        return []
    return ["number" if kind == "integer" else kind] if kind else []


def _schema(kinds: set[str]) -> Schema:
    if "integer" in kinds:
        kinds = kinds - {"number"}
    return {"type": next(iter(kinds))} if len(kinds) == 1 and "any" not in kinds else {}
