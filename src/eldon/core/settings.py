"""Settings: a flag wins over the environment, which wins over config.toml."""

import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from eldon.core.errors import EldonError
from eldon.core.home import Home
from eldon.core.task import DEFAULT_TURNS
from eldon.core.text import did_you_mean, well_formed

S = TypeVar("S", bound=Struct)

SECTIONS = ("web", "browser", "commerce", "serve", "mcpServers")
"""Tables of config.toml. The part that uses one declares its fields and reads it with `section`."""


class Settings(Struct, frozen=True, kw_only=True):
    home: Home
    workspace: Path
    sections: dict[str, Any]

    backend: str | None = None
    backend_key: str | None = None
    model: str | None = None
    dialect: Literal["gemma4", "tagged", "openai"] | None = None
    context: Annotated[int, Meta(ge=2048)] | None = None
    guided: bool | None = None
    max_turns: Annotated[int, Meta(ge=1)] = DEFAULT_TURNS
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt", "none", "off"] = "auto"

    llama_exe: str | None = None
    llama_args: tuple[str, ...] = ()
    llama_releases: str = "https://api.github.com/repos/ggml-org/llama.cpp/releases"
    idle_minutes: Annotated[float, Meta(gt=0)] = 15

    @classmethod
    def load(cls, home: Path | None = None, **flags: Any) -> "Settings":
        located = Home.locate(home)
        try:
            written = tomllib.loads(located.read("config.toml"))
        except tomllib.TOMLDecodeError as error:
            hint = " Put a Windows path in 'single quotes'." if re.search("escape|hex", str(error), re.I) else ""
            raise EldonError(f"{located.root / 'config.toml'}: {error}.{hint}") from None
        sections = {name: written.pop(name) for name in SECTIONS if name in written}
        for name in flags.keys() & SECTIONS:
            sections[name] = sections.get(name, {}) | flags.pop(name)
        fields = _field_types(cls) | {"workspace": str}
        del fields["home"], fields["sections"]
        values = _resolve(fields, located, written, "ELDON_", flags)
        workspace = Path(os.path.expanduser(values.pop("workspace", "."))).resolve()
        if not workspace.is_dir():
            raise EldonError(f"The workspace {workspace} is not a folder.")
        if well_formed(str(workspace)) != str(workspace):
            raise EldonError(f"The name of the workspace, {well_formed(str(workspace))}, is not valid text. Rename it.")
        return cls(home=located, workspace=workspace, sections=sections, **values)

    def section(self, name: str, shape: type[S]) -> S:
        """The table `[name]` of config.toml. `ELDON_NAME_FIELD` in the environment overrides a field."""
        written = self.sections.get(name, {})
        if not isinstance(written, dict):
            raise EldonError(f"{_place(self.home, name)}: {name} must be a table, headed [{name}].")
        return shape(**_resolve(_field_types(shape), self.home, written, f"ELDON_{name.upper()}_", {}))


@cache
def _field_types(shape: type[Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(shape)}


def _resolve(
    fields: Mapping[str, Any], home: Home, written: Mapping[str, Any], prefix: str, flags: Mapping[str, Any]
) -> dict[str, Any]:
    """Each field's winning value, converted to its type."""
    given: dict[str, tuple[Any, str | None]] = {name: (value, None) for name, value in written.items()}
    for name in fields:
        if value := os.environ.get(variable := prefix + name.upper()):
            given[name] = (_words(value, variable) if get_origin(fields[name]) is tuple else value, variable)
    for name, flag in flags.items():
        if flag is not None:
            given[name] = (os.fspath(flag) if isinstance(flag, Path) else flag, f"--{name}" if name in fields else name)

    values = {}
    for name, (value, source) in given.items():
        if name not in fields:
            hint = did_you_mean(name.lower(), [*fields, *SECTIONS])
            raise EldonError(f"{source or _place(home, name)}: there is no setting {name}.{hint}")
        try:
            values[name] = msgspec.convert(value, fields[name], strict=False)
        except msgspec.ValidationError as error:
            why = _why(error, fields[name])
            raise EldonError(f"{source or _place(home, name)}: bad value for {name}. {why}.") from None
    return values


def _why(error: msgspec.ValidationError, kind: Any) -> str:
    choices = [each for part in (kind, *get_args(kind)) if get_origin(part) is Literal for each in get_args(part)]
    return f"It takes {', '.join(choices)}" if choices else str(error)


def _words(value: str, variable: str) -> list[str]:
    words = shlex.shlex(value, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""  # A backslash is part of a Windows path.
    try:
        return list(words)
    except ValueError as error:
        raise EldonError(f"{variable}: {error}.") from None


def _place(home: Home, key: str) -> str:
    lines = enumerate(home.read("config.toml").splitlines(), 1)
    number = next((n for n, line in lines if re.match(rf"[\s\[\"']*{re.escape(key)}\b", line)), None)
    return f"{home.root / 'config.toml'}" + (f", line {number}" if number else "")
