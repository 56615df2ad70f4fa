"""Finding out which model a server offers, and how much it can hold."""

from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from eldon.core.settings import Settings
from eldon.model.client import Client, Rejected
from eldon.model.protocol import BackendError

UNKNOWN_CONTEXT = 32_768
"""A server that holds less says so when a prompt overflows, and the loop then folds."""
OLLAMA_CONTEXT = 4096
"""Ollama cuts a long prompt without a word, so assume its smallest default."""


class Offer(NamedTuple):
    model: str
    """What the server calls it."""
    context: int
    takes_template_options: bool = False
    slots: int | None = None
    """llama-server's; other servers queue requests themselves."""

    @property
    def name(self) -> str:
        return PureWindowsPath(self.model).name


async def discover(client: Client, settings: Settings, props: dict[str, Any] | None) -> Offer:
    if props is not None:
        context = props["default_generation_settings"]["n_ctx"]
        model = props.get("model_alias") or props.get("model_path") or "model"
        return Offer(model, min(context, settings.context or context), True, props["total_slots"])

    listed = {entry["id"]: entry for entry in await _listing(client, "/v1/models", "data") or () if "id" in entry}
    if not settings.model and len(listed) != 1:
        choices = f"offers {', '.join(list(listed)[:8])}" if listed else "lists no model"
        raise BackendError(f"The server at {client.address.url} {choices}. Name one with --model.")
    model = settings.model or next(iter(listed))
    entry = listed.get(model, {})
    reported = entry.get("max_model_len") or entry.get("context_length") or await _ollama_context(client, model)
    context = settings.context or reported or UNKNOWN_CONTEXT
    return Offer(model, context, takes_template_options=entry.get("owned_by") in ("vllm", "sglang"))


async def _ollama_context(client: Client, model: str) -> int | None:
    loaded = await _listing(client, "/api/ps", "models")
    if loaded is None:
        return None
    sizes = (entry.get("context_length") for entry in loaded if entry.get("name") in (model, f"{model}:latest"))
    return next(sizes, None) or OLLAMA_CONTEXT


async def _listing(client: Client, path: str, key: str) -> list[dict[str, Any]] | None:
    """None where the server has no such list."""
    try:
        reply = await client.json(path)
    except Rejected as refusal:
        if refusal.status not in (200, 404, 405) and path.startswith("/v1"):
            raise
        return None
    entries = reply.get(key) if isinstance(reply, dict) else None
    return entries if isinstance(entries, list) else None
