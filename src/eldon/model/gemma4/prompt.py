"""Rendering a conversation for Gemma 4, a segment at a time, through the macros of gemma4.jinja."""

from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec

from eldon.core.messages import Conversation, Profile, Prompt, Reply, Result, ToolSpec, UserMessage
from eldon.core.schema import inlined
from eldon.model.gemma4.tokens import Token
from eldon.model.markers import defused, pieces


def template_source(*, empty_thought: bool = False) -> str:
    source = Path(__file__).with_name("gemma4.jinja").read_text("utf-8")
    return source.replace("set empty_thought = false", "set empty_thought = true") if empty_thought else source


def render(conversation: Conversation, profile: Profile) -> Prompt:
    macros = _macros()
    # llama-server reads an all-string array as a batch, so BOS goes first.
    prompt: Prompt = [[Token.BOS.value], *_system_turn(conversation)]
    messages = conversation.turns()
    asked = [index for index, message in enumerate(messages) if isinstance(message, UserMessage) and not message.nudge]
    opening = macros.turn("model")
    if profile.empty_thought and not conversation.think:
        opening += macros.thought("")
    turn_open = False
    for index, message in enumerate(messages):
        if isinstance(message, UserMessage):
            prompt += _user_turn(message.text, _declarations(message.declares), closes_turn=turn_open)
        else:
            prompt += [] if turn_open else [opening]
            if isinstance(message, Result):
                prompt += _result(message.name, message.text, _declarations(message.declares))
            else:
                prompt += _reply(message, with_thought=index > max(asked[-1:], default=-1))
        turn_open = not isinstance(message, UserMessage)
    if turn_open and isinstance(messages[-1], Reply):
        prompt, turn_open = [*prompt, macros.turn_end()], False
    return prompt if turn_open else [*prompt, opening]


@cache
def _macros() -> Any:
    import jinja2

    return jinja2.Environment().from_string(template_source()).make_module({"messages": []})


def _system_turn(conversation: Conversation) -> list[str]:
    system, instructions = conversation.system, conversation.instructions.strip()
    if not system:
        system, instructions = instructions, ""
    if not (system or conversation.tools or conversation.think):
        return []
    fixed = _macros().system_turn(defused(system), conversation.think) + _declarations(conversation.tools)
    rest = _declarations(conversation.opened) + (defused("\n\n" + instructions) if instructions else "")
    return pieces(fixed) + pieces(rest + _macros().turn_end())


def _reply(reply: Reply, *, with_thought: bool) -> Prompt:
    if reply.tokens and (with_thought or not reply.thought):
        return [list(reply.tokens)]
    macros = _macros()
    thought = macros.thought(defused(reply.thought)) if with_thought and reply.thought else ""
    calls = "".join(macros.tool_call(defused(call.name), defused(call.arguments)) for call in reply.calls)
    return pieces(thought + defused(reply.text.strip()) + calls)


@lru_cache(maxsize=512)
def _user_turn(text: str, declarations: str, *, closes_turn: bool) -> list[str]:
    macros = _macros()
    opening = (macros.turn_end() if closes_turn else "") + macros.turn("user")
    return pieces(opening + defused(text.strip()) + declarations + macros.turn_end())


@lru_cache(maxsize=512)
def _result(name: str, text: str, declarations: str) -> list[str]:
    return pieces(_macros().tool_response(defused(name), defused(text), declarations))


def _declarations(specs: Iterable[ToolSpec]) -> str:
    return "".join(_declaration(msgspec.json.encode(spec)) for spec in specs)


@lru_cache(maxsize=512)
def _declaration(encoded_spec: bytes) -> str:
    spec = msgspec.json.decode(encoded_spec)
    return str(_macros().declaration(defused(spec | {"parameters": inlined(spec["parameters"])})))
