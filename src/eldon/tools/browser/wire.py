"""What ELDON and a session's keeper say to each other: one line of JSON each way."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from eldon.core.events import Question
from eldon.core.home import Home
from eldon.safety.gate import Standing

MAX_MESSAGE = 1 << 26

Action = Literal["click", "type", "select", "scroll", "wait", "key", "hover", "clear", "upload"]


class BrowserSettings(Struct, frozen=True):
    path: str = ""
    idle_minutes: Annotated[float, Meta(gt=0)] = 15
    paused_minutes: Annotated[float, Meta(gt=0)] = 480


class Open(Struct, tag=True):
    url: str
    headless: bool
    profile: str
    human_pace: bool


class Go(Struct, tag=True):
    url: str


class Look(Struct, tag=True):
    selector: str


class Act(Struct, tag=True):
    action: Action
    target: str
    value: str


class Shoot(Struct, tag=True):
    pass


Order = Open | Go | Look | Act | Shoot


class Request(Struct):
    key: str
    order: Order | None
    """None closes the session."""
    run_id: str = ""
    workspace: str = ""
    standing: Standing = Standing()
    budget: int = 0


class Reply(Struct):
    text: str = ""
    image: bytes = b""
    failed: bool = False
    question: Question | None = None
    files_read: tuple[str, ...] = ()
    composed_requests: tuple[str, ...] = ()


class Address(Struct):
    """How to reach a keeper. It is in ELDON's home, which neither pages nor tools can read."""

    pid: int
    port: int
    key: str


def sessions_folder(home: Home) -> Path:
    return home.root / "browser" / "sessions"
