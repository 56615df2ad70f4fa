"""The gate: the one place that allows, asks about, or refuses an effect.

A tool asks before it acts. To allow, the gate returns. To refuse, it raises `Refused`. To ask, it
raises `ApprovalNeeded`, and after a yes the tool runs again from its start, so a tool puts its
questions before its first effect.
"""

import hashlib
import ipaddress
import json
import shlex
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from eldon.core.errors import ToolError
from eldon.core.events import Question
from eldon.core.messages import Arguments
from eldon.core.tool import Effect
from eldon.safety.commands import CommandRules, launches_others, needs_network, program_name
from eldon.safety.roots import Roots
from eldon.safety.urls import canonical, names


class Refused(ToolError):
    def __init__(self, why: str) -> None:
        super().__init__(f"Refused: {why}.")


class ApprovalNeeded(Exception):
    def __init__(self, question: Question) -> None:
        super().__init__(question.summary)
        self.question = question


@dataclass(frozen=True)
class Standing:
    """What the gate knows of the run that is calling."""

    grants: Set[str] = frozenset()
    approve_all: bool = False
    user_words: str = ""
    known_urls: Set[str] = frozenset()
    exposed: bool = False
    """It has read something that a request could carry away, or that could have steered it."""


@dataclass(frozen=True)
class Gate:
    """The gate for one call of a tool that declared `effect`."""

    roots: Roots
    commands: CommandRules
    standing: Standing
    effect: Effect
    paths_read: list[Path] = field(default_factory=list)
    composed_requests: list[str] = field(default_factory=list)
    """What a server may echo back, so that URLs in the result could be the model's own."""

    def admit(self, tool: str, arguments: Arguments) -> None:
        if Effect.ASKS in self.effect:
            self.require(Question(f"tool:{tool}", f"Use {tool}", json.dumps(arguments, indent=1, ensure_ascii=False)))

    def require(self, question: Question) -> None:
        if not self.standing.approve_all and question.key not in self.standing.grants:
            raise ApprovalNeeded(question)

    def readable(self, path: str, base: Path | None = None) -> Path:
        resolved = self._resolve(path, base, Effect.READS_FILES | Effect.WRITES_FILES | Effect.RUNS_CODE)
        if why := self.roots.unreadable(resolved):
            raise Refused(f"{path} {why}")
        self.paths_read.append(resolved)
        return resolved

    def writable(self, path: str, base: Path | None = None) -> Path:
        resolved = self._resolve(path, base, Effect.WRITES_FILES | Effect.RUNS_CODE)
        if why := self.roots.unwritable(resolved) or self.roots.read_only((base or self.roots.workspace) / path):
            raise Refused(f"{path} {why}")
        return resolved

    def vet_command(self, argv: Sequence[str], folder: Path) -> None:
        """Refuse what no approval can allow."""
        self._declared(Effect.RUNS_CODE)
        if rule := self.commands.blocked(argv):
            raise Refused(f"`{rule}` is on the user's blocklist")
        for word in argv[1:]:
            if "\n" not in word and (why := self.roots.secret(self.roots.resolve(word.rpartition("=")[2], folder))):
                raise Refused(f"{word} {why}")

    def command(self, argv: Sequence[str], line: str, *, installed: bool) -> bool:
        """Pass one command of `line`, and say whether it gets the network.

        `installed` means that it is the program that its name finds, and not some file called the same.
        """
        name, exact = program_name(argv[0]), shlex.join(argv)
        if needs_network(argv):
            self.require(Question(f"network:{exact}", f"Run {name} with access to the network", line))
            return True
        if launches_others(argv):
            self.require(Question(f"run:{exact}", f"Run {name} in a way that can start any program", line))
        elif not installed:
            self.require(Question(f"run:{argv[0]}", f"Run the file {argv[0]}", line))
        elif not self.commands.allowed(argv):
            what = self.commands.subject(argv)
            self.require(Question(f"run:{what}", f"Run {what}, which is not on the allowlist", line))
        return False

    def code(self, code: str, gaps: Sequence[str]) -> None:
        """Pass code or a command line. `gaps` are the protections that can't be given here."""
        self._declared(Effect.RUNS_CODE)
        if gaps:
            digest = hashlib.sha256(code.encode()).hexdigest()[:16]
            self.require(Question(f"unprotected:{digest}", f"Run this although {' and '.join(gaps)}", code))

    def request(self, method: str, url: str, payload: str = "", *, redirected_from: str = "") -> None:
        """Pass a request that the model chose. `payload` shows any headers, body or fields of its own.

        A redirect carries only what the first server was sent, so it is as good as the URL that began it.
        """
        self._declared(Effect.NETWORK)
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise Refused(f"{url} is not an http or https URL")
        is_quoted = method == "GET" and not payload and canonical(redirected_from or url) in self.standing.known_urls
        if self.standing.exposed and not is_quoted:
            summary = f"Send requests to {parts.hostname}, which could carry what this run has read"
            self.require(
                Question(f"host:{parts.hostname}", summary, f"{method} {url}\n{payload}".strip(), lasting=True)
            )
            self.composed_requests.append(url)

    def connection(self, host: str, port: int, address: str | None) -> None:
        """Pass a connection to the IP `address` that `host` resolved to; None if only a proxy will know it."""
        self._declared(Effect.NETWORK)
        if not (address and is_public(address)) and not names(self.standing.user_words, host, port):
            where = f"{'is' if address else 'may be'} on this computer or a private network"
            detail = f"{address} port {port}" if address else "The proxy looks the name up, so it can't be checked."
            key = f"private:{host.lower()}:{port}"
            self.require(Question(key, f"Connect to {host}:{port}, which {where}", detail, lasting=True))

    def _resolve(self, path: str, base: Path | None, effects: Effect) -> Path:
        self._declared(effects)
        if "\0" in path:
            raise ToolError("A path can't hold a NUL character.")
        return self.roots.resolve(path, base)

    def _declared(self, effects: Effect) -> None:
        if not effects & self.effect:
            raise Refused(f"this tool did not declare the effect {effects.name}")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in ipaddress.ip_network("64:ff9b::/96") else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return ip.is_global and not ip.is_multicast
