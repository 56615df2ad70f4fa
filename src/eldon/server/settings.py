"""The `[serve]` table of config.toml."""

from typing import Annotated

from msgspec import Meta, Struct


class ServeSettings(Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 8080
    api_key: str | None = None
    hosts: tuple[str, ...] = ()
    """Further names that clients may call this server by."""
    origins: tuple[str, ...] = ()
    """Web pages that may use it."""
    parallel: Annotated[int, Meta(ge=1)] | None = None
    max_queue: Annotated[int, Meta(ge=1)] = 128
    max_body_mb: Annotated[int, Meta(ge=1)] = 8
