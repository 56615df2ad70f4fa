"""Choosing the dialect from what a server reports of itself."""

import asyncio
import re
import time
from typing import Any

from eldon.core.messages import Dialect, Frames, Profile
from eldon.core.settings import Settings
from eldon.model.client import Client, Rejected
from eldon.model.completion import CompletionModel
from eldon.model.gemma4.tokens import SPELLING
from eldon.model.offer import offer_in
from eldon.model.protocol import BackendError, Model

LOAD_SECONDS = 300

_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


async def model_behind(client: Client, settings: Settings, dialect: Dialect | None = None) -> Model:
    """The model that `client`'s server runs, in `dialect` or else the one that suits it."""
    props = await llama_server_props(client)
    is_gemma = props is not None and await _has_gemma4_vocabulary(client)
    if dialect is None:
        has_own_calls = props is None or props.get("chat_template_caps", {}).get("supports_tool_calls")
        dialect = "gemma4" if is_gemma else "openai" if has_own_calls else "tagged"
    if dialect == "openai":
        from eldon.model.openai.chat import ChatModel
        from eldon.model.openai.discovery import discover

        return ChatModel(client, offer_in(props, settings) if props else await discover(client, settings))
    if props is None:
        raise BackendError(f"The {dialect} dialect needs llama-server, and {client.address.url} is something else.")
    if dialect == "gemma4" and not is_gemma:
        raise BackendError("The gemma4 dialect needs a Gemma 4 model. Leave --dialect out, or use tagged.")
    offer = offer_in(props, settings)
    profile = Profile(
        dialect=dialect,
        name=offer.name,
        context=offer.context,
        empty_thought=dialect == "gemma4" and (await templated(client, [_said("user", "?")])).endswith("<channel|>"),
        frames=await _frames(client) if dialect == "tagged" else None,
    )
    return CompletionModel(client, profile, props["total_slots"])


async def llama_server_props(client: Client) -> dict[str, Any] | None:
    """What llama-server says of itself, once its model has loaded; None from any other kind of server."""
    deadline = time.monotonic() + LOAD_SECONDS
    while True:
        try:
            props = await client.json("/props")
            break
        except Rejected as refusal:
            if refusal.status not in (401, 503):
                return None
            if "Loading model" not in str(refusal) or time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.2)
    return props if isinstance(props, dict) and "total_slots" in props else None


async def templated(client: Client, messages: list[dict[str, Any]], **fields: Any) -> str:
    """`messages` as the server's own chat template renders them."""
    return str((await client.json("/apply-template", {"messages": messages, **_NO_THINKING, **fields}))["prompt"])


async def tokenized(client: Client, content: Any, **options: bool) -> list[int]:
    return list((await client.json("/tokenize", {"content": content, **options}))["tokens"])


def _said(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": text}


async def _has_gemma4_vocabulary(client: Client) -> bool:
    return await tokenized(client, "".join(SPELLING.values())) == list(SPELLING)


async def _frames(client: Client) -> Frames:
    roles = ["system", "user", "assistant", "user"]
    frames = re.split(
        "ELDON-PLACEHOLDER", await templated(client, [_said(role, "ELDON-PLACEHOLDER") for role in roles])
    )
    if len(frames) != len(roles) + 1:
        raise BackendError("This model's chat template drops or repeats messages, so ELDON can't use it.")
    opening, system_to_user, _, model_to_user, user_to_model = frames
    # Never empty: llama-server reads a prompt without any token id as a batch of prompts.
    tokens = await tokenized(client, opening, add_special=True) or await tokenized(client, "\n")
    return Frames(tuple(tokens), system_to_user, user_to_model, model_to_user)
