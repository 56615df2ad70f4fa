"""Turning what the model wrote into a URL, and passing it through the gate."""

import re
from urllib.parse import SplitResult, urljoin, urlsplit
from urllib.request import url2pathname

from eldon.core.errors import ToolError
from eldon.safety.gate import Gate, Refused

_HOST = re.compile(r"www\.|localhost\b|[\w.-]+(?:\.(?:com|org|net|io|gov|edu)|:\d{2,5})(?:/|$)", re.IGNORECASE)


def absolute(gate: Gate, written: str, base: str = "") -> str:
    """`written` is a URL, a host with no scheme, or else relative: to the page `base`, or to the workspace."""
    try:
        if base and not _HOST.match(written):
            url = urljoin(base, written)
        elif scheme := re.match(r"[a-z][a-z-]+:(?!\d{2,5}(?:/|$))", written, re.IGNORECASE):
            url = scheme[0].lower() + written[scheme.end() :]
        elif (file := gate.roots.resolve(written)).is_file() or re.fullmatch(r"[./~].*|[^/]*\.html?", written):
            url = file.as_uri()
        else:
            url = ("http://" if re.match(r"(?:localhost|[\d.]+|[^/]+:\d+)(?:/|$)", written) else "https://") + written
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
