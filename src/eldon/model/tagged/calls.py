"""The tagged call syntax: how it is taught, written and constrained."""

import json

from eldon.core.messages import ANSWER_TOOL, Call, Schema, ToolSpec
from eldon.core.schema import inlined, types_of
from eldon.model.constraint import Constraint, with_answer_tool
from eldon.model.grammar import JSON, Grammar, literal

MAX_REASON = 240

RULES = f"""Reply with exactly one tool call, in this form:
<tool>NAME</tool>
<args>{{"key": "value"}}</args>
You then get its result. When you have the answer, or the work is finished, call {ANSWER_TOOL}."""


def declaration(spec: ToolSpec) -> str:
    schema = inlined(spec.parameters)
    return f"- {spec.name}({_fields(schema)}): {spec.description}{''.join(_notes(schema))}\n"


def schema_declaration(spec: ToolSpec) -> str:
    """A third longer, but a model that has no examples to go by then leaves out fewer optional arguments."""
    declared = {"name": spec.name, "description": spec.description, "parameters": inlined(spec.parameters)}
    return json.dumps(declared, ensure_ascii=False) + "\n"


def written(call: Call) -> str:
    return f"<tool>{call.name}</tool>\n<args>{json.dumps(call.arguments, ensure_ascii=False)}</args>"


def grammar(constraint: Constraint) -> str:
    rules = Grammar()
    if not constraint.tools and not constraint.declared:
        schema = constraint.answer_schema
        return "" if schema is None else rules.text(rules.value(JSON, schema, "answer"))
    specs = constraint.tools if constraint.must_call else with_answer_tool(constraint.tools, constraint.answer_schema)
    opening = "</tool>\n<args>"
    calls = [f"{literal(spec.name + opening)} {rules.arguments(JSON, _insistent(spec), spec.name)}" for spec in specs]
    reason = rules.rule("reason", rf'"<reason>" [^<\n]{{1,{MAX_REASON}}} "</reason>\n"')
    call = rules.rule("call", " | ".join(calls))
    return rules.text(f'{reason}{"" if constraint.think else "?"} "<tool>" {call} "</args>"')


def _insistent(spec: ToolSpec) -> Schema:
    """No plain text stands beside a tagged call, so `done` has to carry the answer."""
    if spec.name == ANSWER_TOOL and list(spec.parameters.get("properties", ())) == ["answer"]:
        return spec.parameters | {"required": ["answer"]}
    return spec.parameters


def _fields(schema: Schema) -> str:
    required = schema.get("required", ())
    listed = schema.get("properties", {}).items()
    return ", ".join(f"{name}{'' if name in required else '?'}: {_type(value)}" for name, value in listed)


def _type(schema: Schema) -> str:
    if "anyOf" in schema and "properties" not in schema:
        return "|".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return "|".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    if schema.get("properties"):
        return f"{{{_fields(schema)}}}"
    if isinstance(schema.get("items"), dict):
        return f"[{_type(schema['items'])}]"
    return "|".join(map(str, types_of(schema))) or "any"


def _notes(schema: Schema, path: str = "") -> list[str]:
    notes = []
    for name, value in schema.get("properties", {}).items():
        if value.get("description"):
            notes.append(f" {path}{name}: {value['description']}")
        notes += _notes(value["items"] if isinstance(value.get("items"), dict) else value, f"{path}{name}.")
    return notes
