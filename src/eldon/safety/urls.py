"""Finding addresses in text, and completing those that are written in short."""

import re
from urllib.parse import quote, urldefrag, urljoin

MAX_URLS_PER_TEXT = 2000
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_URL = re.compile(r"""https?://[^\s<>"'`]+""", re.IGNORECASE)
_ENDS_A_URL = re.compile(r"""[\s<>"'`]""")
_SCHEME = re.compile(r"[a-z][a-z\d+.-]+:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_BARE_SERVER = re.compile(r"(?:localhost|\d+(?:\.\d+){3}|(?:[\w.-]+|\[.*\]):\d+|\[.*\])(?:[/?#]|$)", re.IGNORECASE)
# A country's, unless it is likelier to end a file's name, or one of the common others.
_TOP_LEVEL = "(?!js|ts|md|gz|do|py|sh)[a-z]{2}|com|org|net|edu|gov|int|info|biz|dev|app|xyz|shop|blog|wiki|test|example"
_DOMAIN = re.compile(rf"(?:[\w-]+\.)+(?:{_TOP_LEVEL})(?:[/?#]|$)|www\.", re.IGNORECASE)


def has_scheme(written: str) -> bool:
    return _SCHEME.match(written) is not None


def completed(written: str, base: str = "") -> str:
    """The URL that `written` is short for. Unless it starts with a host, it is relative to the page `base`, if any."""
    if scheme := _SCHEME.match(written):
        return scheme[0].lower() + written[scheme.end() :]
    if _BARE_SERVER.match(written):
        return f"http://{written}"
    return urljoin(base, written) if base and not _DOMAIN.match(written) else f"https://{written}"


def urls_in(text: str) -> set[str]:
    """Each URL in `text`, in every reading: a bracket or full stop at its end may be the sentence's."""
    found = set()
    for match in _URL.findall(text.replace("](", "] ("))[:MAX_URLS_PER_TEXT]:
        bare = match.rstrip(".,;:!?*_")
        found |= {match, bare, bare.removesuffix(")"), bare.rstrip(".,;:!?*_)]}"), match.partition(")[")[0]}
    return set(map(canonical, found))


def in_one_piece(url: str) -> str:
    """`url` without the characters that would end it in running text, so that `urls_in` finds all of it there."""
    return _ENDS_A_URL.sub(lambda found: quote(found[0]), url)


def canonical(url: str) -> str:
    """`url` without what never reaches its server."""
    try:
        return urldefrag(url).url.removesuffix("/")
    except ValueError:
        return url


def names(words: str, host: str, port: int) -> bool:
    """Whether `words` name this host. If they give a port with it, only that port is named."""
    host = host.lower().strip("[]")
    aliases = "|".join(map(re.escape, LOOPBACK_NAMES if host in LOOPBACK_NAMES else [host]))
    # A name without dots is also an ordinary word, so it counts only inside a URL.
    lead = r"(?<![\w.@-])" if "." in host or ":" in host or host == "localhost" else "(?<=//)"
    mentions = re.findall(rf"{lead}(?:{aliases})\]?(?::(\d+))?(?![\w-]|[.:]\w)", words, re.IGNORECASE)
    return any(int(given) == port if given else port in (80, 443) or host not in LOOPBACK_NAMES for given in mentions)
