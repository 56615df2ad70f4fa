"""Rendering a conversation inside a model's own turn frames."""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from eldon.core.messages import ANSWER_TOOL, Call, Conversation, Message, Profile, Prompt, Reply, Result, ToolSpec
from eldon.model.markers import defused, pieces
from eldon.model.tagged.calls import RULES, declaration, with_answer_tool, written


def render(conversation: Conversation, profile: Profile) -> Prompt:
    frames = profile.frames
    assert frames is not None
    tools = f"{RULES}\n\nTools:\n{_declarations(with_answer_tool(conversation.tools))}" if conversation.tools else ""
    fixed = "\n\n".join(filter(None, [conversation.system, tools]))
    rest = _declarations(conversation.opened) + ("\n" if fixed else "") + conversation.instructions
    prompt: Prompt = [list(frames.opening), *pieces(defused(fixed))]
    prompt += pieces(defused(rest.rstrip()) + frames.system_to_user)

    heard: list[str] = []
    for message in (*conversation.example, *conversation.messages):
        if not isinstance(message, Reply):
            heard.append(_heard(message))
            continue
        prompt += _user_turn(heard, frames.user_to_model)
        prompt += [list(message.tokens)] if message.tokens else pieces(defused(_said(message, bool(tools))))
        prompt.append(frames.model_to_user)
        heard = []
    return prompt + _user_turn(heard, frames.user_to_model)


def _user_turn(texts: list[str], closing: str) -> list[str]:
    return pieces(defused("\n\n".join(filter(None, texts))) + closing)


def _heard(message: Message) -> str:
    assert not isinstance(message, Reply)
    tools = f"\nNew tools:\n{_declarations(message.declares).rstrip()}" if message.declares else ""
    if not isinstance(message, Result):
        return message.text.strip() + tools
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
