"""A chat completion request, as clients send it. Null means absent, and unknown fields are ignored."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from eldon.core.messages import Schema
from eldon.server.errors import invalid

MAX_MESSAGES = 10_000
MAX_TOOLS = 512
MAX_TURNS = 200

_Name = Annotated[str, Meta(pattern=r"^[\w.:-]{1,128}\Z")]
_Stop = Annotated[str, Meta(max_length=256)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Penalty = Annotated[float, Meta(ge=-2, le=2)]
_Count = Annotated[int, Meta(ge=-1, lt=1 << 31)]


class Part(Struct):
    type: str
    text: str | None = None
    refusal: str | None = None


class Invocation(Struct):
    name: str
    arguments: str | dict[str, Any] | None = None


class ToolCall(Struct):
    function: Invocation
    id: str | None = None


class ChatMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None


class Function(Struct):
    name: _Name
    description: str | None = None
    parameters: Schema | None = None


class ChatTool(Struct):
    function: Function


class AllowedTools(Struct):
    tools: list[ChatTool]
    mode: Literal["auto", "required"] = "auto"


class ToolChoice(Struct):
    function: Function | None = None
    allowed_tools: AllowedTools | None = None


class NamedSchema(Struct):
    schema: Schema | None = None


class ResponseFormat(Struct):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(Struct):
    include_usage: bool | None = None


class ChatRequest(Struct):
    messages: Annotated[list[ChatMessage], Meta(min_length=1, max_length=MAX_MESSAGES)]
    model: str | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = None
    safety_identifier: str | None = None

    tools: Annotated[list[ChatTool], Meta(max_length=MAX_TOOLS)] | None = None
    tool_choice: Literal["auto", "none", "required"] | ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    max_tool_turns: Annotated[int, Meta(ge=1, le=MAX_TURNS)] | None = None

    response_format: ResponseFormat | None = None
    stop: _Stop | Annotated[list[_Stop], Meta(max_length=16)] | None = None
    max_tokens: _Count | None = None
    max_completion_tokens: _Count | None = None
    reasoning_effort: str | None = None

    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: _Share | None = None
    top_k: _Count | None = None
    min_p: _Share | None = None
    presence_penalty: _Penalty | None = None
    frequency_penalty: _Penalty | None = None
    seed: Annotated[int, Meta(ge=-(1 << 62), le=1 << 62)] | None = None


_UNSUPPORTED = {
    "logprobs": "ELDON doesn't give log probabilities.",
    "logit_bias": "ELDON doesn't take logit_bias.",
    "functions": "Send `tools` in place of the older `functions`.",
    "audio": "ELDON answers in text only.",
}


def parse(body: Any) -> ChatRequest:
    try:
        request = msgspec.convert(body, ChatRequest)
    except msgspec.ValidationError as error:
        place = re.search(r"`\$\.([^`]+)`$", str(error))
        raise invalid(place[1] if place else None, f"{error}.") from None
    # To ignore one of these would be to answer a different request.
    for name, why in _UNSUPPORTED.items():
        if body.get(name):
            raise invalid(name, why)
    if body.get("n") not in (None, 1):
        raise invalid("n", "ELDON gives one choice, since each would run the tools again.")
    return request
