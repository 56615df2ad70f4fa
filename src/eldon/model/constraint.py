"""What a grammar has to allow."""

from msgspec import Struct

from eldon.core.messages import Schema, ToolSpec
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
