"""Finding out which model a server offers, and how much it can hold."""

from typing import Any

from eldon.core.settings import Settings
from eldon.model.client import Client, Rejected
from eldon.model.offer import Offer
from eldon.model.protocol import BackendError

UNKNOWN_CONTEXT = 32_768
"""A server that holds less says so when a prompt overflows, and the loop then folds."""
OLLAMA_CONTEXT = 4096
"""Ollama cuts a long prompt without a word, so assume its smallest default."""


async def discover(client: Client, settings: Settings) -> Offer:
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
