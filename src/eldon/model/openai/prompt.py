"""Rendering a conversation as chat messages, with each tool at the place where it was declared."""

import json
from collections.abc import Iterable
from typing import Any

from eldon.core.messages import Call, Conversation, Message, Prompt, Reply, Result, ToolSpec
from eldon.core.text import estimate_tokens
from eldon.model.openai.escapes import escaped


def render(conversation: Conversation) -> Prompt:
    prompt = declarations([*conversation.tools, *conversation.opened])
    if system := "\n\n".join(filter(None, [conversation.system, conversation.instructions.strip()])):
        prompt.append({"role": "system", "content": escaped(system)})
    for message in conversation.turns():
        prompt.append(_message(message))
        prompt += [] if isinstance(message, Reply) else declarations(message.declares)
    return prompt


def declarations(specs: Iterable[ToolSpec]) -> Prompt:
    functions = ({"name": spec.name, "description": spec.description, "parameters": spec.parameters} for spec in specs)
    return [{"type": "function", "function": escaped(function)} for function in functions]


def tools_in(prompt: Prompt) -> dict[str, dict[str, Any]]:
    return {item["function"]["name"]: item for item in prompt if "function" in item}


def messages_in(prompt: Prompt) -> list[dict[str, Any]]:
    """Some chat templates refuse two user messages in a row, so those become one."""
    messages: list[dict[str, Any]] = []
    for item in prompt:
        if messages and item.get("role") == messages[-1]["role"] == "user":
            messages[-1] = {"role": "user", "content": f"{messages[-1]['content']}\n\n{item['content']}"}
        elif "role" in item:
            messages.append(item)
    return messages


def estimated_length(prompt: Prompt) -> int:
    return estimate_tokens(json.dumps(prompt, ensure_ascii=False))


def _message(message: Message) -> dict[str, Any]:
    content = escaped(message.text)
    if isinstance(message, Result):
        return {"role": "tool", "tool_call_id": escaped(message.call_id), "content": content}
    if not isinstance(message, Reply):
        return {"role": "user", "content": content}
    calls = {"tool_calls": [_call(call) for call in message.calls]} if message.calls else {}
    return {"role": "assistant", "content": content, **calls}


def _call(call: Call) -> dict[str, Any]:
    function = {"name": escaped(call.name), "arguments": json.dumps(escaped(call.arguments), ensure_ascii=False)}
    return {"id": escaped(call.id), "type": "function", "function": function}
