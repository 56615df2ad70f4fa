"""Turning what the model wrote into a URL, and passing it through the gate."""

import os
import re
from urllib.parse import SplitResult, urlsplit
from urllib.request import url2pathname

from eldon.core.errors import ToolError
from eldon.safety.gate import Gate, Refused
from eldon.safety.urls import completed, has_scheme

_PATH = re.compile(r"[./~].*|[^/?]*\.html?")


def absolute(gate: Gate, written: str, base: str = "") -> str:
    """`written` is a URL, a host with no scheme, or else relative: to the page `base`, or to the workspace."""
    try:
        file = None if base or has_scheme(written) else gate.roots.resolve(written)
        url = file.as_uri() if file and (_PATH.fullmatch(written) or os.path.isfile(file)) else completed(written, base)
        port_of(urlsplit(url))
    except ValueError as error:
        raise ToolError(f"{written} is not a valid URL: {error}.") from None
    return url


def vet(gate: Gate, url: str) -> None:
    """Pass a URL that the model chose."""
    parts = urlsplit(url)
    if parts.scheme != "file":
        # A fragment never reaches the server, but the page's scripts can read it and send it on.
        gate.request("GET", url, "" if url in gate.standing.user_words else parts.fragment)
    elif parts.netloc:
        raise Refused(f"{url} names another computer. Give the file's path")
    elif not (file := gate.readable(url2pathname(parts.path))).exists():
        raise ToolError(f"{file} doesn't exist. fs_list shows what does.")


def port_of(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)
