"""Rendering a conversation inside a model's own turn frames."""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from eldon.core.messages import (
    ANSWER_TOOL,
    Call,
    Conversation,
    Message,
    Profile,
    Prompt,
    Reply,
    Result,
    ToolSpec,
    UserMessage,
)
from eldon.core.text import fenced
from eldon.model.constraint import with_answer_tool
from eldon.model.markers import defused, pieces
from eldon.model.tagged.calls import RULES, declaration, schema_declaration, written


def render(conversation: Conversation, profile: Profile) -> Prompt:
    frames = profile.frames
    assert frames is not None
    tools = f"{RULES}\n\nTools:\n{_tools(conversation)}" if conversation.tools else ""
    fixed = "\n\n".join(filter(None, [conversation.system, tools]))
    # What varies goes behind the examples, which are too long to read twice.
    early, late = ((), conversation.opened) if conversation.example else (conversation.opened, ())
    rest = _declarations(early) + ("\n" if fixed else "") + conversation.instructions
    prompt: Prompt = [list(frames.opening), *pieces(defused(fixed))]
    prompt += pieces(defused(rest.rstrip()) + frames.system_to_user)

    heard: list[str] = []
    for message in (*conversation.example, UserMessage("", late), *conversation.opened_example, *conversation.messages):
        if not isinstance(message, Reply):
            heard.append(_heard(message))
            continue
        prompt += _user_turn(heard, frames.user_to_model)
        prompt += [list(message.tokens)] if message.tokens else pieces(defused(_said(message, bool(tools))))
        prompt.append(frames.model_to_user)
        heard = []
    return prompt + _user_turn(heard, frames.user_to_model)


def _tools(conversation: Conversation) -> str:
    every = with_answer_tool(conversation.tools)
    if conversation.system:
        return _declarations(every)
    # Without ELDON's own prefix, they are a client's.
    return "".join(map(schema_declaration, conversation.tools)) + _declarations(every[len(conversation.tools) :])


def _user_turn(texts: list[str], closing: str) -> list[str]:
    return pieces(defused("\n\n".join(filter(None, texts))) + closing)


def _heard(message: Message) -> str:
    assert not isinstance(message, Reply)
    tools = f"\nNew tools:\n{_declarations(message.declares).rstrip()}" if message.declares else ""
    if not isinstance(message, Result):
        # A model that copies examples goes by what it read last, so the task follows the files.
        files = (f"{each.call.arguments['path']}:\n{fenced(each.result.text.rstrip())}\n" for each in message.glances)
        return ("".join(files) + message.text.strip() + tools).lstrip()
    if message.name == ANSWER_TOOL and not message.failed:
        return ""
    return f"<result>\n{message.text.rstrip()}{tools}\n</result>"


def _said(reply: Reply, has_tools: bool) -> str:
    if not has_tools:
        return reply.text
    return "\n".join(map(written, reply.calls or [Call(ANSWER_TOOL, {"answer": reply.text})]))


def _declarations(specs: Iterable[ToolSpec]) -> str:
    return "".join(_declaration(msgspec.json.encode(spec)) for spec in specs)


@lru_cache(maxsize=512)
def _declaration(encoded_spec: bytes) -> str:
    return declaration(msgspec.json.decode(encoded_spec, type=ToolSpec))
