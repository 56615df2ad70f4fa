"""From a request to what is asked of the loop."""

import json

from eldon.agent.steps import TOO_LONG
from eldon.core.messages import Message, Result, Schema, ToolSpec
from eldon.core.task import AnswerFormat, ClientTools, Sampling, Task
from eldon.server.chores import is_chore
from eldon.server.errors import invalid, too_long
from eldon.server.messages import converted
from eldon.server.request import ChatRequest, ToolChoice

AGENT, PLAIN = "eldon", "eldon-plain"

_MOST_CHARACTERS_PER_TOKEN = 32
_NO_ARGUMENTS = {"type": "object", "properties": {}}


def task_for(request: ChatRequest, max_turns: int) -> Task:
    """The task, with every message in its history and no text yet."""
    instructions, messages = converted(request.messages)
    if not messages or not (isinstance(messages[-1], Result) or messages[-1].text.strip()):
        raise invalid("messages", "There is nothing to answer: end with a user's message that has text.")
    tools = _client_tools(request, messages)
    is_aside = not request.tools and (request.model == PLAIN or is_chore(instructions, messages))
    if (schema := _answer_schema(request)) is not None:
        # A grammar holds the model to a schema, but doesn't tell it what the fields mean.
        instructions += f"\n\nGive your answer as JSON that fits this schema: {json.dumps(schema, ensure_ascii=False)}"
    limit = request.max_completion_tokens or request.max_tokens or -1
    stops = [request.stop] if isinstance(request.stop, str) else request.stop or ()
    return Task(
        "",
        max_turns=request.max_tool_turns or max_turns,
        think=request.reasoning_effort not in (None, "none", "minimal"),
        sampling=Sampling(**{name: getattr(request, name) for name in Sampling.__struct_fields__}),
        answer=AnswerFormat(limit if limit > 0 else None, tuple(stops), schema),
        origin="api",
        aside=is_aside,
        history=tuple(messages),
        instructions=instructions.strip(),
        client_tools=ClientTools() if is_aside else tools,
    )


def refuse_if_hopeless(task: Task, context: int) -> None:
    """Counting the tokens of megabytes would hold up every other client."""
    unfoldable = task.history if task.client_tools else task.history[-1:]
    length = len(task.instructions) + len(task.text) + sum(len(message.text) for message in unfoldable)
    if length > context * _MOST_CHARACTERS_PER_TOKEN:
        raise too_long(f"{TOO_LONG}: it is {length:,} characters, and the model's context holds {context:,} tokens.")


def model_name(task: Task) -> str:
    return PLAIN if task.client_tools and not task.client_tools.specs else AGENT


def _client_tools(request: ChatRequest, messages: list[Message]) -> ClientTools | None:
    functions = [tool.function for tool in request.tools or ()]
    specs = {it.name: ToolSpec(it.name, it.description or "", it.parameters or _NO_ARGUMENTS) for it in functions}
    if len(specs) < len(functions):
        raise invalid("tools", "Two tools have the same name.")
    choices, required = _choice(request.tool_choice)
    if unknown := set(choices or ()) - set(specs):
        raise invalid("tool_choice", f"tool_choice names {min(unknown)}, which is not in `tools`.")
    if required and (not specs or choices == ()):
        raise invalid("tool_choice", "tool_choice demands a call, and there are no `tools` to call.")
    # A client with results in its history is an agent itself, even in a request where it offers no tool.
    if specs or request.tool_choice == "none" or any(isinstance(message, Result) for message in messages):
        return ClientTools(tuple(specs.values()), choices, required, request.parallel_tool_calls is not False)
    return None


def _choice(choice: str | ToolChoice | None) -> tuple[tuple[str, ...] | None, bool]:
    """The tools that may be called, if not all, and whether one must be."""
    if not isinstance(choice, ToolChoice):
        return () if choice == "none" else None, choice == "required"
    if choice.function:
        return (choice.function.name,), True
    if allowed := choice.allowed_tools:
        return tuple(tool.function.name for tool in allowed.tools), allowed.mode == "required"
    raise invalid("tool_choice", "tool_choice must name a `function`, or list `allowed_tools`.")


def _answer_schema(request: ChatRequest) -> Schema | None:
    wanted = request.response_format
    if wanted is None or wanted.type == "text":
        return None
    if wanted.type == "json_object":
        return {"type": "object"}
    if wanted.json_schema is None or wanted.json_schema.schema is None:
        raise invalid("response_format", "A response_format of json_schema needs json_schema.schema.")
    return wanted.json_schema.schema
