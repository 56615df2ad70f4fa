"""A request's messages, as the loop's own."""

import re
from collections.abc import Sequence

from eldon.core.messages import Arguments, Call, Message, Reply, Result, UserMessage
from eldon.server.body import decoded
from eldon.server.errors import invalid
from eldon.server.request import ChatMessage, Invocation

_THOUGHT_PARTS = ("thinking", "reasoning", "redacted_thinking")
# Some clients send `reasoning_content` back inside the content. A model that saw its steps there would imitate them.
_RETURNED_THOUGHT = re.compile(
    r'^(?:<(think|thinking)>.*?(?:</\1>|\Z)|<details type="reasoning".*?(?:</details>|\Z))\s*', re.DOTALL | re.MULTILINE
)


def converted(messages: Sequence[ChatMessage]) -> tuple[str, list[Message]]:
    """The system text, and all else."""
    instructions: list[str] = []
    conversation: list[Message] = []
    names: dict[str, str] = {}
    for index, message in enumerate(messages):
        text = _text(message, f"messages[{index}].content")
        if message.role in ("system", "developer"):
            instructions.append(text)
        elif message.role == "user":
            conversation.append(UserMessage(text))
        elif message.role == "assistant":
            made = message.tool_calls or ()
            calls = [Call(call.function.name, _arguments(call.function), call.id or "") for call in made]
            names |= {call.id: call.name for call in calls}
            conversation.append(as_returned(text, calls))
        else:
            call_id = message.tool_call_id or ""
            conversation.append(Result(call_id, names.get(call_id, "tool"), text))
    return "\n\n".join(filter(None, instructions)), conversation


def as_returned(content: str, calls: Sequence[Call]) -> Reply:
    """An assistant's message, without what clients change in one that they send back."""
    return Reply(_RETURNED_THOUGHT.sub("", content.replace("\r\n", "\n")).strip(), calls=tuple(calls))


def _text(message: ChatMessage, place: str) -> str:
    if not isinstance(message.content, list):
        return message.content or ""
    texts = []
    for index, part in enumerate(message.content):
        if part.type in ("text", "refusal"):
            texts.append(part.text or part.refusal or "")
        elif part.type not in _THOUGHT_PARTS:
            why = f"ELDON takes text only, and no images, audio or files: this part is {part.type[:40]!r}."
            raise invalid(f"{place}[{index}]", why)
    return "\n".join(texts)


def _arguments(call: Invocation) -> Arguments:
    """Another model may have written this call, so one that is broken is still history."""
    if not isinstance(call.arguments, str):
        return call.arguments or {}
    try:
        arguments = decoded(call.arguments.strip() or "{}")
    except ValueError:
        arguments = None
    return arguments if isinstance(arguments, dict) else {"arguments": call.arguments}
