"""A JSON service whose address is a setting. The user chose it, so using it asks nothing."""

from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from eldon.core.errors import ToolError
from eldon.tools.web.client import Client, Reply

T = TypeVar("T")


@dataclass(frozen=True)
class Service:
    name: str
    url: str
    client: Client

    async def get(self, path: str, shape: type[T], **params: str | float) -> T:
        return self.parse(await self.send("GET", path, params=params), shape)

    async def send(self, method: str, path: str, **options: Any) -> Reply:
        """`options` are those of an httpx request. A redirect is not followed, so keys go nowhere else."""
        session = self.client.session(None)
        return await session.send(session.request(method, self.url.rstrip("/") + path, **options))

    def parse(self, reply: Reply, shape: type[T]) -> T:
        """The body of a success. An error never quotes the body, which may echo a key."""
        self.check(reply)
        try:
            return msgspec.json.decode(reply.body, type=shape, strict=False)
        except (msgspec.DecodeError, UnicodeError):
            why = reply.cut or "it is not the JSON that was expected"
            raise ToolError(f"{self.name}'s answer can't be read: {why}. Try later.") from None

    def check(self, reply: Reply) -> None:
        response = reply.response
        if response.status_code == 429:
            raise ToolError(f"{self.name} blocked the request: too many were made. Try {reply.wait}.")
        if not response.is_success:
            advice = f"Try {reply.wait}" if response.is_server_error else "Tell the user to check its settings"
            raise ToolError(f"{self.name} answered {reply.status}. {advice}.")
