"""Calling eBay: its tokens, its errors, and keeping every key out of what comes back."""

import re
import time
from base64 import b64encode
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from eldon.core.errors import ToolError
from eldon.core.settings import Settings
from eldon.core.text import one_line
from eldon.tools.commerce.settings import CommerceSettings
from eldon.tools.web.client import Client, Reply
from eldon.tools.web.service import Service

T = TypeVar("T")

# These are names, the same in eBay's sandbox, and not addresses.
BROWSING = "https://api.ebay.com/oauth/api_scope"
SELLING = f"{BROWSING}/sell.inventory"
SALES_HISTORY = f"{BROWSING}/buy.marketplace.insights"

_RENEW_EARLY_SECONDS = 60
_TELLING_PIECE = 12


class Denied(ToolError):
    """The keys are good, but not for this."""


class Category(Struct, rename={"id": "categoryId", "name": "categoryName"}):
    id: str
    name: str = ""


class _Suggestion(Struct):
    category: Category


class _Suggestions(Struct, rename="camel"):
    category_suggestions: list[_Suggestion] = []


class _Tree(Struct, rename="camel"):
    category_tree_id: str


class _Grant(Struct):
    access_token: str
    expires_in: float


class _Problem(Struct, rename="camel"):
    message: str = ""
    long_message: str = ""


class _Failure(Struct):
    errors: list[_Problem] = []
    error: str = ""
    """OAuth's code for what went wrong."""


class _Token(NamedTuple):
    value: str
    expires: float


class Ebay:
    """A resource, so that tokens last from call to call. They are kept in memory only."""

    def __init__(self, settings: Settings) -> None:
        self.settings = keys = settings.section("commerce", CommerceSettings)
        self.service = Service("eBay", keys.ebay_url, Client(settings))
        self._basic = b64encode(f"{keys.ebay_client_id.strip()}:{keys.ebay_client_secret.strip()}".encode()).decode()
        self._tokens: dict[str, _Token] = {}
        self._secrets = {keys.ebay_client_id, keys.ebay_client_secret, keys.ebay_refresh_token, self._basic} - {""}

    async def call(self, scope: str, method: str, path: str, shape: type[T], **options: Any) -> T:
        return self.parse(await self.send(scope, method, path, **options), shape)

    async def send(self, scope: str, method: str, path: str, language: str = "", **options: Any) -> Reply:
        headers: dict[str, str] = {"X-EBAY-C-MARKETPLACE-ID": self.settings.ebay_marketplace}
        headers |= {"Content-Language": language} if language else {}
        # A token can be withdrawn early. A 401 means that nothing was done, so sending again is safe.
        for _ in range(2):
            headers["Authorization"] = f"Bearer {await self._token(scope)}"
            reply = await self.service.send(method, path, headers=headers, **options)
            if reply.response.status_code != 401:
                break
            self._tokens.pop(scope, None)
        return reply

    def parse(self, reply: Reply, shape: type[T]) -> T:
        self.check(reply)
        return self.service.parse(reply, shape)

    def check(self, reply: Reply) -> None:
        code, problems = reply.response.status_code, _failure(reply).errors
        if reply.response.is_client_error and code != 429 and problems:
            why = self.discreet(" ".join(problem.long_message or problem.message for problem in problems))
            raise (Denied if code == 403 else ToolError)(f"eBay refused: {one_line(why, 600)}")
        self.service.check(reply)

    def discreet(self, text: str) -> str:
        """`text` without any word that holds a piece of a key, however it was cut or percent-encoded."""
        pieces = {
            secret[start : start + _TELLING_PIECE]
            for secret in map(str.strip, self._secrets)
            for start in range(max(len(secret) - _TELLING_PIECE, 0) + 1)
        }

        def shown(word: re.Match[str]) -> str:
            spellings = f"{word[0]} {unquote(word[0])}"
            return "[key]" if any(piece in spellings for piece in pieces) else word[0]

        return re.sub(r"\S+", shown, text)

    async def suggest_category(self, words: str) -> Category | None:
        base, params = "/commerce/taxonomy/v1", {"marketplace_id": self.settings.ebay_marketplace}
        tree = await self.call(BROWSING, "GET", f"{base}/get_default_category_tree_id", _Tree, params=params)
        path = f"{base}/category_tree/{quote(tree.category_tree_id, safe='')}/get_category_suggestions"
        reply = await self.send(BROWSING, "GET", path, params={"q": words})
        found = [] if reply.response.status_code == 204 else self.parse(reply, _Suggestions).category_suggestions
        return found[0].category if found else None

    async def _token(self, scope: str) -> str:
        if (token := self._tokens.get(scope)) and time.time() < token.expires:
            return token.value
        form = {"grant_type": "client_credentials", "scope": scope}
        if scope == SELLING:
            form |= {"grant_type": "refresh_token", "refresh_token": self.settings.ebay_refresh_token.strip()}
        headers = {"Authorization": f"Basic {self._basic}"}
        reply = await self.service.send("POST", "/identity/v1/oauth2/token", data=form, headers=headers)
        match _failure(reply).error:
            case "invalid_client":
                raise ToolError("eBay rejected the keys. Tell the user to check ebay_client_id and ebay_client_secret.")
            case "invalid_grant":
                raise ToolError("eBay rejected ebay_refresh_token, which may have expired. Tell the user to renew it.")
            case "invalid_scope":
                raise Denied(f"The eBay keys were not granted {scope.rpartition('/')[2]}. Tell the user.")
        grant = self.service.parse(reply, _Grant)
        self._secrets.add(grant.access_token)
        self._tokens[scope] = _Token(grant.access_token, time.time() + grant.expires_in - _RENEW_EARLY_SECONDS)
        return grant.access_token


def _failure(reply: Reply) -> _Failure:
    if reply.response.is_error:
        with suppress(msgspec.DecodeError, UnicodeError):  # A gateway's error is HTML.
            return msgspec.json.decode(reply.body, type=_Failure)
    return _Failure()
