"""What a grammar has to allow."""

from collections.abc import Sequence

from msgspec import Struct

from eldon.core.messages import ANSWER_TOOL, Schema, ToolSpec
from eldon.core.schema import inlined
from eldon.model.protocol import Request


class Constraint(Struct, frozen=True):
    tools: tuple[ToolSpec, ...]
    declared: bool
    must_call: bool
    max_calls: int
    own_tools: bool
    think: bool
    answer_schema: Schema | None

    @classmethod
    def of(cls, request: Request) -> "Constraint":
        return cls(
            tools=request.tools,
            declared=request.declared,
            must_call=request.must_call and bool(request.tools),
            max_calls=request.max_calls,
            own_tools=request.own_tools,
            think=request.thought_tokens > 0,
            answer_schema=request.answer.schema,
        )


def with_answer_tool(specs: Sequence[ToolSpec], answer: Schema | None = None) -> list[ToolSpec]:
    """Every step is a call, so a list of tools needs one that answers."""
    if any(spec.name == ANSWER_TOOL for spec in specs):
        return list(specs)
    value = {"type": "string"} if answer is None else inlined(answer)
    parameters = {"type": "object", "properties": {"answer": value}, "required": ["answer"]}
    return [*specs, ToolSpec(ANSWER_TOOL, "Reply to the user.", parameters)]
