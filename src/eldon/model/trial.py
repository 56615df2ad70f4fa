"""Checking, on the user's own model, what ELDON assumes about it."""

from pathlib import Path

import msgspec
from msgspec import Struct

from eldon.core.files import write_atomically
from eldon.core.messages import Conversation, ToolSpec, UserMessage
from eldon.core.task import Sampling
from eldon.core.text import one_line, shared_length
from eldon.model.client import Client, Unreachable
from eldon.model.completion import CompletionModel, flattened
from eldon.model.detect import templated, tokenized
from eldon.model.dialects import render
from eldon.model.protocol import BackendError, Model, Request

_TOOL = ToolSpec(
    "read_file",
    "Read a text file.",
    {
        "type": "object",
        "properties": {"path": {"type": "string", "description": "The file's name."}},
        "required": ["path"],
    },
)
_SYSTEM, _QUESTION = "Use your tools.", "Read the file notes.txt."
_PROBE = Conversation(_SYSTEM, (_TOOL,), messages=(UserMessage(_QUESTION),))


class Verdict(Struct, frozen=True):
    call_problem: str | None
    template_problem: str | None = None
    server_failed: bool = False

    def keep(self, record: Path) -> None:
        """A failure of the server may pass, so it settles nothing about the model."""
        if not self.server_failed:
            write_atomically(record, msgspec.json.encode(self), durable=False)


async def examine(client: Client, model: Model) -> Verdict:
    template_problem = await _template_problem(client, model) if model.profile.dialect == "gemma4" else None
    try:
        return Verdict(await _call_problem(model), template_problem)
    except Unreachable:
        raise
    except BackendError as error:
        return Verdict(str(error).rstrip("."), template_problem, server_failed=True)


async def _call_problem(model: Model) -> str | None:
    request = Request(render(_PROBE, model.profile), 96, (_TOOL,), sampling=Sampling(temperature=0))
    if isinstance(model, CompletionModel):
        await model.prove_grammar(request)
    reply, _ = await model.generate(request, lambda delta: None)
    if any(call.name == _TOOL.name and "notes.txt" in str(call.arguments.get("path")) for call in reply.calls):
        return None
    calls = " ".join(f"{call.name} {msgspec.json.encode(call.arguments).decode()}" for call in reply.calls)
    return f"asked to read a file, it wrote {one_line(calls or reply.text, 60)!r}"


async def _template_problem(client: Client, model: Model) -> str | None:
    messages = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": _QUESTION}]
    tool = {"name": _TOOL.name, "description": _TOOL.description, "parameters": _TOOL.parameters}
    embedded = await templated(client, messages, tools=[{"type": "function", "function": tool}])
    theirs = await tokenized(client, embedded, add_special=True)
    ours = await tokenized(client, flattened(render(_PROBE, model.profile)))
    if ours == theirs:
        return None
    at = shared_length(ours, theirs)
    texts = [
        (await client.json("/detokenize", {"tokens": tokens[at : at + 12]}))["content"] for tokens in (ours, theirs)
    ]
    return f"at token {at} ELDON writes {texts[0]!r} and the model's own template {texts[1]!r}"
