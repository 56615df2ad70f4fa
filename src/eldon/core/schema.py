"""JSON Schema: flattening one for grammars and declarations, and checking values against one."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from eldon.core.errors import EldonError
from eldon.core.messages import Schema
from eldon.core.text import one_line

MAX_DEPTH = 12
MAX_NODES = 2000
MAX_VISITS_PER_REFERENCE = 2

_TYPE_OF_VALUE = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_TYPE_OF_KEYWORD = {"properties": "object", "items": "array", "prefixItems": "array"}


def inlined(schema: Any) -> Schema:
    """`schema` without `$ref`, `allOf` or `oneOf`, and with `type` filled in where it is implied.

    What lies past the limits, or makes no sense, becomes "any value". The result may therefore
    allow more than `schema` does: validate against the original.
    """
    budget = MAX_NODES

    def walk(node: Any, depth: int, references: tuple[str, ...]) -> Schema:
        nonlocal budget
        budget -= 1
        if not isinstance(node, dict) or depth > MAX_DEPTH or budget < 0:
            return {}
        flat = {key: value for key, value in node.items() if key not in ("$defs", "definitions")}
        bases = _listed(flat.pop("allOf", None))
        if isinstance(reference := flat.pop("$ref", None), str):
            if references.count(reference) < MAX_VISITS_PER_REFERENCE:
                bases = [_target(schema, reference), *bases]
            references = (*references, reference)

        def child(value: Any) -> Schema:
            return walk(value, depth + 1, references)

        if isinstance(properties := flat.pop("properties", None), dict):
            flat["properties"] = {name: child(value) for name, value in properties.items() if value is not False}
        if required := [name for name in _listed(flat.pop("required", None)) if isinstance(name, str)]:
            flat["required"] = required
        if isinstance(flat.get("items"), list):
            flat["prefixItems"] = flat.pop("items")
        if places := _listed(flat.pop("prefixItems", None)):
            flat["prefixItems"] = [child(place) for place in places]
        for key in ("items", "additionalProperties"):
            if isinstance(flat.get(key), dict):
                flat[key] = child(flat[key])
        if branches := _listed(flat.pop("anyOf", None)) + _listed(flat.pop("oneOf", None)):
            flat["anyOf"] = [child(branch) for branch in branches]
        for base in reversed(bases):
            flat = merged(child(base), flat)
        return _typed(flat)

    return walk(schema, 0, ())


def merged(base: Schema, extra: Schema) -> Schema:
    """Both schemas in one; where they disagree, `extra` wins."""
    both = base | extra
    if "properties" in base and "properties" in extra:
        both["properties"] = base["properties"] | extra["properties"]
    if "required" in base and "required" in extra:
        both["required"] = list(dict.fromkeys(base["required"] + extra["required"]))
    return both


def types_of(schema: Schema) -> list[str]:
    kind = schema.get("type")
    kinds = [kind] if isinstance(kind, str) else _listed(kind)
    return [*kinds, "null"] if kinds and schema.get("nullable") is True else kinds


def violations(schema: Schema) -> Callable[[Any], list[str]]:
    """A function that says how a value breaks `schema`. Raises EldonError if the schema is invalid."""
    import jsonschema_rs

    def refuse_to_fetch(uri: str) -> Any:
        raise ValueError(f"{uri} lies outside the schema")

    try:
        validator = jsonschema_rs.validator_for(schema, retriever=refuse_to_fetch, validate_formats=False)
    except Exception as error:
        raise EldonError(f"Not a valid JSON Schema: {str(error).splitlines()[0]}") from error

    def check(value: Any) -> list[str]:
        found = [(".".join(map(str, e.instance_path)), one_line(e.message, 200)) for e in validator.iter_errors(value)]
        return [f"{path}: {message}" if path else message for path, message in found]

    return check


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _target(root: Any, reference: str) -> Any:
    if not reference.startswith("#"):
        return None
    for part in unquote(reference).split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        if isinstance(root, list):
            root = {str(index): item for index, item in enumerate(root)}
        root = root.get(key) if isinstance(root, dict) else None
    return root


def _typed(schema: Schema) -> Schema:
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if not _listed(schema.get("enum")):
        schema.pop("enum", None)
    if "type" not in schema:
        implied = {_TYPE_OF_VALUE.get(type(value), "null") for value in schema.get("enum", ())}
        implied |= {kind for keyword, kind in _TYPE_OF_KEYWORD.items() if keyword in schema}
        if len(implied) == 1:
            schema["type"] = implied.pop()
    return schema
