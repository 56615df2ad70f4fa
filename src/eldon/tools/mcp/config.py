"""The `mcpServers` entries: in config.toml, and in the mcp.json that other programs use too."""

import json
import os
import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from eldon.core.errors import EldonError
from eldon.core.files import read_text
from eldon.core.settings import Settings

MAX_SECONDS = 600

_VARIABLE = re.compile(r"\$\{(?:env:)?([\w:-]+?)(?::-([^}]*))?\}")
# Editors allow comments and trailing commas in this file. Strings match first, so that they are kept.
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[]}}])")


class Server(Struct, frozen=True):
    """Keys that other programs add are ignored."""

    command: str = ""
    args: tuple[Any, ...] = ()
    env: dict[str, Any] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, Any] = {}
    type: str = ""
    description: str = ""
    trust: bool = False
    disabled: bool = False
    timeout_seconds: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 60


def servers_in_config(settings: Settings) -> dict[str, Any]:
    return _table(settings.sections.get("mcpServers", {}), "config.toml")


def servers_in_json(settings: Settings) -> dict[str, Any]:
    """Only the home's: a file in a workspace must not be able to start a program."""
    file = settings.home.root / "mcp.json"
    text = read_text(file) if file.exists() else ""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    try:
        whole = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise EldonError(f"mcp.json is not valid JSON: {error}.") from None
    return _table(
        whole.get("mcpServers", whole.get("servers")) if isinstance(whole, dict) and whole else whole, file.name
    )


def read_server(entry: Any, settings: Settings, place: str) -> Server | None:
    """`entry` with its variables filled in. None if it is disabled."""
    variables = {**os.environ, "workspaceFolder": str(settings.workspace)}

    def value_of(match: re.Match[str]) -> str:
        if (value := variables.get(match[1]) or match[2]) is None:
            raise EldonError(f"{place}: the variable {match[1]} is not set.")
        return value

    def filled(value: Any) -> str:
        return _VARIABLE.sub(value_of, value) if isinstance(value, str) else json.dumps(value, default=str)

    try:
        server = msgspec.convert(entry, Server)
    except msgspec.ValidationError as error:
        raise EldonError(f"{place}: {error}.") from None
    if server.disabled:
        return None
    url = server.url or entry.get("serverUrl") or entry.get("httpUrl") or ""
    if bool(url) == bool(server.command):
        raise EldonError(f"{place}: give it either a command or a url.")
    return replace(
        server,
        command=os.path.expanduser(filled(server.command)),
        args=tuple(map(filled, server.args)),
        env={name: filled(value) for name, value in server.env.items()},
        cwd=os.path.expanduser(filled(server.cwd)),
        url=filled(url),
        headers={name: filled(value) for name, value in server.headers.items()},
    )


def _table(value: Any, file: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise EldonError(f"{file} must list its servers by name under mcpServers.")
    return value
