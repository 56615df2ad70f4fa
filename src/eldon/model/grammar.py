"""JSON Schema to GBNF: one walk, for JSON and for Gemma's own value syntax."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from eldon.core.messages import Schema
from eldon.core.schema import inlined, merged, types_of

MAX_BOUND = 32
"""Larger bounds on an array, and all bounds on strings and numbers, are left to validation."""

_ESCAPED = re.compile(r'["\\\x00-\x1f\x7f]')
_SCALARS = {
    "boolean": '"true" | "false"',
    "integer": '"-"? ("0" | [1-9] [0-9]{0,17})',
    "number": 'integer ("." [0-9]{1,17})? ([eE] [-+]? [0-9]{1,2})?',
    "null": '"null"',
}
_ANY_TYPE = ["string", "number", "boolean", "null", "array", "object"]


def literal(text: str) -> str:
    return '"' + _ESCAPED.sub(lambda match: f"\\x{ord(match[0]):02x}", text) + '"'


@dataclass(frozen=True)
class Syntax:
    """How values are spelled. Each field is GBNF, or makes GBNF."""

    name: str
    string: str
    any_key: str
    space: str
    quoted: Callable[[str], str]
    key: Callable[[str], str]
    ordered: Callable[[Iterable[str]], list[str]]


def _json_string(text: str) -> str:
    return literal(json.dumps(text, ensure_ascii=False))


# Half a surrogate pair is not text, so the grammar admits only whole ones.
_HEX = "[0-9a-fA-F]"
_CODE_POINT = (
    rf'[0-9a-cefA-CEF] {_HEX}{{3}} | [dD] [0-7] {_HEX}{{2}} | [dD] [89abAB] {_HEX}{{2}} "\\u" [dD] [c-fC-F] {_HEX}{{2}}'
)
_JSON_STRING = rf'"\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" ({_CODE_POINT})))* "\""'
JSON = Syntax("json", _JSON_STRING, _JSON_STRING, '" "?', _json_string, _json_string, list)


class Grammar:
    """Rules under construction. Methods return the GBNF that refers to what they added."""

    def __init__(self) -> None:
        self._rules: dict[str, str] = dict(_SCALARS)
        self._names: dict[str, str] = {}

    def text(self, root: str) -> str:
        return "".join(f"{name} ::= {body}\n" for name, body in ({"root": root} | self._rules).items())

    def rule(self, hint: str, body: str) -> str:
        if body in self._rules:
            return body
        if body not in self._names:
            name = "-".join(re.findall("[A-Za-z0-9]+", hint))[-48:].strip("-") or "rule"
            while name in self._rules or name == "root":
                name = f"{name}-{len(self._rules)}"
            self._rules[name], self._names[body] = body, name
        return self._names[body]

    def value(self, syntax: Syntax, schema: Schema, hint: str) -> str:
        return _Walk(self, syntax).value(inlined(schema), hint)

    def arguments(self, syntax: Syntax, schema: Schema, hint: str) -> str:
        """Like `value`, for a tool's parameters: always an object, and an empty one if none are listed."""
        flat = inlined(schema) | {"type": "object", "nullable": False}
        flat.pop("enum", None)
        flat.setdefault("additionalProperties", False)
        return _Walk(self, syntax).value(flat, hint)

    def define(self, name: str, body: Callable[[], str]) -> str:
        """A rule that may refer to itself."""
        if name not in self._rules:
            self._rules[name] = ""
            self._rules[name] = body()
        return name


@dataclass(frozen=True)
class _Walk:
    grammar: Grammar
    syntax: Syntax

    @property
    def comma(self) -> str:
        return f'"," {self.syntax.space}'.strip()

    def value(self, schema: Schema, hint: str) -> str:
        if "anyOf" in schema:
            shared = {key: value for key, value in schema.items() if key != "anyOf"}
            options = [self.value(merged(shared, branch), hint) for branch in schema["anyOf"]]
        elif "enum" in schema:
            options = [self.constant(value) for value in schema["enum"]]
        elif kinds := [kind for kind in types_of(schema) if kind in (*_ANY_TYPE, "integer")]:
            options = [self.typed(kind, schema, hint) for kind in kinds]
        else:
            name = f"{self.syntax.name}-value"
            return self.grammar.define(name, lambda: " | ".join(self.typed(kind, {}, name) for kind in _ANY_TYPE))
        return self.grammar.rule(hint, " | ".join(dict.fromkeys(options)))

    def typed(self, kind: str, schema: Schema, hint: str) -> str:
        if kind == "string":
            return self.grammar.rule(f"{self.syntax.name}-string", self.syntax.string)
        if kind == "array":
            return self.array(schema, hint)
        return self.object(schema, hint) if kind == "object" else kind

    def constant(self, value: Any) -> str:
        if isinstance(value, str):
            return self.syntax.quoted(value)
        if isinstance(value, list):
            return self.enclosed("[]", f" {self.comma} ".join(map(self.constant, value)))
        if isinstance(value, dict):
            pairs = (self.pair(self.syntax.key(key), self.constant(value[key])) for key in self.syntax.ordered(value))
            return self.enclosed("{}", f" {self.comma} ".join(pairs))
        return literal(json.dumps(value))

    def array(self, schema: Schema, hint: str) -> str:
        if places := schema.get("prefixItems"):
            return self.enclosed("[]", f" {self.comma} ".join(self.value(place, hint) for place in places))
        item = self.value(_schema_or_any(schema.get("items")), f"{hint}-item")
        least, most = _bound(schema.get("minItems")), _bound(schema.get("maxItems"))
        if most == 0:
            return '"[]"'
        # Spelled out, because llama.cpp caps repetitions at 2000 and multiplies them through nesting.
        needed, further = max(least or 0, 1), f"({self.comma} {item})*" if most is None else ""
        for _ in range(needed, most or 0):
            further = self.grammar.rule(f"{hint}-more", f"({self.comma} {item} {further})?")
        items = f"{f' {self.comma} '.join([item] * needed)} {further}".strip()
        return self.enclosed("[]", items if least else f"({items})?")

    def object(self, schema: Schema, hint: str) -> str:
        required = schema.get("required", [])
        listed = schema.get("properties", {})
        properties: Mapping[str, Schema] = listed | {name: {} for name in required if name not in listed}
        if not properties:
            if (extra := schema.get("additionalProperties")) is False:
                return '"{}"'
            key = self.grammar.rule(f"{self.syntax.name}-key", self.syntax.any_key)
            pair = self.pair(key, self.value(_schema_or_any(extra), f"{hint}-value"))
            return self.enclosed("{}", f"({pair} ({self.comma} {pair})*)?")

        # Built from the last key backwards: `rest` follows a key, and `first` may open the object.
        first, rest = [""], ""
        for name in reversed(self.syntax.ordered(properties)):
            pair = self.pair(self.syntax.key(name), self.value(properties[name], f"{hint}-{name}"))
            follows = f"{self.comma} {pair}" if name in required else f"({self.comma} {pair})?"
            first = [f"{pair} {rest}".strip(), *([] if name in required else first)]
            rest = f"{follows} {rest}".strip()
            if len(rest) > 80:
                rest = self.grammar.rule(f"{hint}-from-{name}", rest)
        return self.enclosed("{}", f"({' | '.join(filter(None, first))}){'?' if '' in first else ''}")

    def pair(self, key: str, value: str) -> str:
        return " ".join(filter(None, [key, '":"', self.syntax.space, value]))

    def enclosed(self, brackets: str, inside: str) -> str:
        return f'"{brackets[0]}" {inside} "{brackets[1]}"'


def _schema_or_any(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _bound(bound: Any) -> int | None:
    return bound if type(bound) is int and 0 <= bound <= MAX_BOUND else None
