"""The API on a loopback port in this process, with OpenAI's own SDK as its client."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx2
import openai

from eldon.server.serving import serving
from eldon.server.settings import ServeSettings
from tests.support.script import ScriptedModel


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def function(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "description": f"Does {name}.", "parameters": parameters}}


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


class HeldModel(ScriptedModel):
    """Replies only while `go` is set."""

    def __init__(self, steps):
        super().__init__(steps)
        self.go, self.asked, self.abandoned = asyncio.Event(), 0, 0

    async def generate(self, request, listen):
        self.asked += 1
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.abandoned += 1
            raise
        return await super().generate(request, listen)


@dataclass
class Served:
    url: str
    api: object
    runtime: object
    model: object
    http: httpx2.AsyncClient
    sdk: openai.AsyncOpenAI

    async def complete(self, *messages, model="eldon", **fields):
        return await self.sdk.chat.completions.create(model=model, messages=list(messages), **fields)

    async def say(self, *messages, **fields):
        return (await self.complete(*messages, **fields)).choices[0].message.content

    async def post(self, *messages, headers=None, **fields):
        return await self.http.post("/v1/chat/completions", json={"messages": messages, **fields}, headers=headers)

    async def chunks(self, *messages, **fields):
        *events, done, rest = (await self.post(*messages, stream=True, **fields)).text.split("\n\n")
        assert (done, rest) == ("data: [DONE]", "")
        return [json.loads(event.removeprefix("data: ")) for event in events if not event.startswith(":")]

    async def connect(self, *messages, **fields):
        """A bare socket on which a request has been sent."""
        host, port = self.url.removeprefix("http://").split(":")
        reader, writer = await asyncio.open_connection(host, port)
        body = json.dumps({"messages": messages, **fields}).encode()
        head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: {host}\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write(head.encode() + body)
        return reader, writer


def joined(chunks, field):
    return "".join(choice["delta"].get(field, "") for chunk in chunks for choice in chunk.get("choices", ()))


@asynccontextmanager
async def served(eldon, steps=None, *, settings=None, **flags):
    model = ScriptedModel(steps) if isinstance(steps, list) else steps
    options = ServeSettings(port=0, **settings or {})
    async with (
        eldon.runtime(model, **flags) as runtime,
        serving(runtime, options, str) as (url, api),
        httpx2.AsyncClient(base_url=url, timeout=300, verify=False, trust_env=False) as http,
    ):
        sdk = openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=options.api_key or "-", max_retries=0, http_client=http)
        yield Served(url, api, runtime, model, http, sdk)
