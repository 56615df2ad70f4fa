"""HTTP to a model's server, with its failures put into words."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import httpx2
import msgspec

from eldon.core.text import one_line
from eldon.model.protocol import BackendError, ContextOverflow

T = TypeVar("T")

CONNECT_SECONDS = 10
SILENCE_SECONDS = 900
"""A CPU can take minutes over one batch of a long prompt, and says nothing meanwhile."""
PROBE_SECONDS = 30

_LOGIN = re.compile(r"(?<=://)([^/:]*):?([^/]*)@")


class Address(NamedTuple):
    url: str
    key: str | None = None


class Unreachable(BackendError):
    """Nothing answered, or the connection broke."""


class Rejected(BackendError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, address: Address, revive: Callable[[], Awaitable[Address]] | None = None) -> None:
        """`revive` starts the server again, where ELDON is the one that runs it."""
        # A password in the URL would show in every error, and errors reach the clients of `eldon serve`.
        login = _LOGIN.search(address.url)
        self.address, self._revive = address._replace(url=_LOGIN.sub("", address.url)), revive
        secure = address.url.startswith("https:")
        self._http = httpx2.AsyncClient(
            auth=(unquote(login[1]), unquote(login[2])) if login else None,
            timeout=httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            # Loading certificates is slow, and a proxy must not see prompts meant for this machine.
            verify=secure,
            trust_env=secure,
            # llama-server closes connections unannounced, and a request that races the close is lost.
            # Only a TLS handshake is dear enough to take that chance.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=16 * secure, keepalive_expiry=2),
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def with_revival(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make `request`, and once more if the server had gone and could be brought back."""
        try:
            return await request()
        except Unreachable:
            if self._revive is None:
                raise
        self.address = await self._revive()
        return await request()

    async def json(self, path: str, body: Any = None) -> Any:
        """GET `path`, or POST `body` to it."""
        async with self.open(path, body, PROBE_SECONDS if body is None else SILENCE_SECONDS) as response:
            return self._decoded(await response.aread())

    async def events(self, path: str, body: Any) -> AsyncGenerator[dict[str, Any]]:
        """The server-sent events that answer `body`. Closing the iterator stops the generation."""
        async with self.open(path, body) as response:
            rest = b""
            async for chunk in response.aiter_bytes():
                # Not `aiter_lines`: it also splits at U+2028, which JSON strings may hold raw.
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:") and (data := line[5:].strip()) != b"[DONE]":
                        event = self._decoded(data)
                        if "error" in event:
                            raise self._failure(event, 500)
                        yield event

    @asynccontextmanager
    async def open(self, path: str, body: Any, timeout: float = SILENCE_SECONDS) -> AsyncIterator[httpx2.Response]:
        url, key = self.address
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        method, content = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
        patience = httpx2.Timeout(timeout, connect=CONNECT_SECONDS)
        try:
            async with self._http.stream(
                method, url + path, content=content, headers=headers, timeout=patience
            ) as reply:
                if reply.status_code >= 300:
                    detail: Any = (await reply.aread()).decode(errors="replace")
                    with suppress(msgspec.DecodeError):
                        detail = msgspec.json.decode(detail)
                    raise self._failure(detail, reply.status_code)
                yield reply
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            hint = "Start it, or correct --backend." if self._revive is None else "`eldon doctor` may say why."
            raise Unreachable(f"Nothing answers at {url}. {hint}") from error
        except httpx2.TimeoutException as error:
            raise BackendError(f"The server at {url} said nothing for {timeout:.0f} seconds.") from error
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
            raise BackendError(f"{url} is not a server's address, such as http://127.0.0.1:9931.") from error
        except httpx2.HTTPError as error:
            raise self.broke_off() from error

    def broke_off(self) -> Unreachable:
        return Unreachable(f"The server at {self.address.url} broke off its reply.")

    def _decoded(self, data: bytes) -> Any:
        try:
            return msgspec.json.decode(data.decode(errors="replace"))
        except msgspec.DecodeError:
            raise Rejected(f"{self.address.url} is not a model's server: it doesn't answer in JSON.", 200) from None

    def _failure(self, reply: Any, status: int) -> BackendError:
        error = reply.get("error", reply) if isinstance(reply, dict) else reply
        if isinstance(error, dict) and error.get("type") == "exceed_context_size_error":
            return ContextOverflow(error["n_prompt_tokens"], error["n_ctx"])
        message = str(error.get("message", error) if isinstance(error, dict) else error)
        # Some servers quote the key that they refuse.
        message = one_line(message.replace(self.address.key, "[the key]") if self.address.key else message, 300)
        hint = " Set backend_key (ELDON_BACKEND_KEY)." if status in (401, 403) else ""
        return Rejected(f"The server at {self.address.url} answered {status}: {message.rstrip('.')}.{hint}", status)
