"""One HTTP exchange, bounded in size and time."""

import asyncio
from dataclasses import dataclass

import httpx2

from eldon import __version__
from eldon.core.errors import ToolError
from eldon.core.settings import Settings
from eldon.core.text import one_line
from eldon.safety.gate import Gate
from eldon.tools.web.settings import WebSettings
from eldon.tools.web.transport import Transport

MAX_TEXT_MB = 5
MAX_PDF_MB = 50
CONNECT_SECONDS = 8
PDF_START = b"%PDF-"


class NoReply(ToolError):
    """The request was sent, so it may have had its effect."""


@dataclass(frozen=True)
class Reply:
    response: httpx2.Response
    body: bytes
    cut: str = ""
    """Why the body is incomplete, if it is."""

    @property
    def status(self) -> str:
        """In the standard's words, since a server's own can be anything."""
        code = self.response.status_code
        return f"{code} {httpx2.codes.get_reason_phrase(code)}".strip()

    @property
    def wait(self) -> str:
        seconds = self.response.headers.get("Retry-After", "")
        return f"in {seconds[:9]} seconds" if seconds.isdecimal() else "later"


class Client:
    """A resource, because loading the system's certificates is slow."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.section("web", WebSettings)
        self._tls = httpx2.create_ssl_context()

    def session(self, gate: Gate | None) -> "Session":
        return Session(Transport(self._tls, gate), self.settings.timeout)


class Session:
    """A request and its redirects, which share cookies and a time limit."""

    def __init__(self, transport: Transport, seconds: float) -> None:
        self._seconds, self._deadline = seconds, asyncio.get_running_loop().time() + seconds
        self._http = httpx2.AsyncClient(
            transport=transport,
            trust_env=False,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            headers={"User-Agent": f"ELDON/{__version__} (a personal agent)"},
        )
        self.request = self._http.build_request

    async def send(self, request: httpx2.Request) -> Reply:
        """Follows no redirect: the reply's `response.next_request` is where one leads."""
        host = request.url.host
        try:
            async with asyncio.timeout_at(self._deadline):
                response = await self._http.send(request, stream=True)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            why = one_line(str(error), 160) or "timed out"
            raise ToolError(f"Could not connect to {host} ({why}). Try later, or another source.") from None
        except TimeoutError:
            raise NoReply(f"{host} didn't answer within {self._seconds:g} seconds.") from None
        except httpx2.HTTPError:
            raise NoReply(f"{host} broke off without a proper answer.") from None
        try:
            return await self._read(response)
        finally:
            await response.aclose()

    async def _read(self, response: httpx2.Response) -> Reply:
        if "," in response.headers.get("Content-Encoding", ""):
            # Inner layers can unpack for hours without yielding a byte to count.
            return Reply(response, b"", "it is compressed more than once")
        body, cut = bytearray(), ""
        try:
            async with asyncio.timeout_at(self._deadline):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    limit = MAX_PDF_MB if body.startswith(PDF_START) else MAX_TEXT_MB
                    if len(body) > limit << 20:
                        del body[limit << 20 :]
                        cut = f"the download was stopped at the limit of {limit} MB"
                        break
        except TimeoutError:
            cut = f"the download was stopped at the limit of {self._seconds:g} seconds"
        except httpx2.DecodingError:
            cut = "its compression is damaged"
        except httpx2.HTTPError:
            cut = "the connection broke"
        return Reply(response, bytes(body), cut)
