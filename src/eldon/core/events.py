"""What happens in a run. Events are journaled; deltas are only shown."""

import re
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from eldon.core.messages import Call, Message, Profile, Record, Reply, ToolSpec, Usage
from eldon.core.task import Task

MAX_CHANGES_NAMED = 50

Status = Literal["done", "stuck", "out_of_turns", "check_failed", "needs_approval", "cancelled", "error"]
Scope = Literal["once", "run", "always", "no"]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


class Event(Record, frozen=True, tag_field="kind", tag=_snake_case):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Wishes(Record, frozen=True):
    """What a task's wording says that it wants, where code can check that."""

    new_files: tuple[str, ...] = ()
    a_change: bool = False
    """To a file that is there."""
    changed_alike: tuple[str, ...] = ()
    """Files that are listed together in one such order."""
    command: str = ""
    """To be run after the last change."""
    must_pass: bool = False


class RunStarted(Event, frozen=True):
    task: Task
    workspace: str
    time: str
    """Local time in ISO form, with its offset."""
    version: str
    profile: Profile | None = None
    """None for a run that asks no model."""
    call: Call | None = None
    """The one call that such a run makes."""
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    opened: tuple[ToolSpec, ...] = ()
    """Tools that the task's words call for."""
    example: tuple[Message, ...] = ()
    opened_example: tuple[Message, ...] = ()
    orientation: str = ""
    """The workspace's files, and the time."""
    briefing: str = ""
    """The workspace's own instructions and skills."""
    guided: bool = False
    """The model is a weak one, which gets examples and less say."""
    wishes: Wishes = Wishes()
    glances: tuple[Call, ...] = ()
    """Reads that ELDON makes before the model's first step."""


class RunResumed(Event, frozen=True):
    profile: Profile | None = None
    approve_all: bool = False
    declined: bool = False
    """The user said no to the open question."""
    news: str = ""
    """What was undone meanwhile."""


class Prompted(Event, frozen=True):
    """The prompt is the first `kept` pieces of the conversation's previous one, then `added`."""

    kept: int
    added: tuple[Any, ...]


class Replied(Event, frozen=True):
    reply: Reply
    usage: Usage = Usage()
    problem: str = ""
    """What exactly is wrong with a faulty reply, where that is known."""


class Overflowed(Event, frozen=True):
    """The server refused the prompt as too long."""

    tokens: int
    context: int


class Folded(Event, frozen=True):
    """All but the newest `kept` messages became a line each."""

    kept: int
    result_tokens: int


class CallStarted(Event, frozen=True):
    call: Call
    repeatable: bool = False
    """It changes nothing, so after a crash it can simply run again."""
    writes_at: float | None = None
    """The time, if it may write files."""


class CallFinished(Event, frozen=True):
    call_id: str
    name: str
    text: str
    failed: bool = False
    seconds: float = 0.0
    exposed: bool = False
    """The model has now seen something of the user's or of the web."""
    urls: tuple[str, ...] = ()
    """Those in `text` that the model can't have made up."""
    changed: tuple[str, ...] = ()
    """The first of the paths that it made, changed or removed."""
    cause: Literal["slip", "refusal"] | None = None
    """Where it failed only because it was miswritten, or isn't allowed."""
    removed: tuple[str, ...] = ()
    """Those of `changed` that are gone."""
    absent: tuple[str, ...] = ()
    """Files that a failed command names, and that aren't there."""


class Question(Record, frozen=True):
    """What the gate needs the user to allow."""

    key: str
    """What a yes grants."""
    summary: str
    detail: str = ""
    """The exact command, code, request or diff."""
    lasting: bool = False
    """Even "once" holds for the rest of the run."""


class ApprovalAsked(Event, frozen=True):
    call_id: str
    question: Question


class ApprovalAnswered(Event, frozen=True):
    scope: Scope


class ToolsOpened(Event, frozen=True):
    tools: tuple[ToolSpec, ...]


class LoopChanged(Event, frozen=True):
    """An open loop was opened, moved on or closed."""

    loop_id: str
    task: str
    step: str = ""
    closed: bool = False


class FoldRequested(Event, frozen=True):
    tokens: int | None = None
    include_loops: bool = True


class Answered(Event, frozen=True):
    answer: str


class GaveUp(Event, frozen=True):
    reason: str


class RunEnded(Event, frozen=True):
    status: Status
    answer: str = ""
    """For any status but `done`, why."""


class Progress(Struct, frozen=True):
    """How far the server has got with reading the prompt."""

    processed: int
    total: int


class ThoughtDelta(Struct, frozen=True):
    text: str


class TextDelta(Struct, frozen=True):
    text: str


Delta = Progress | ThoughtDelta | TextDelta
Listener = Callable[[Event | Delta], None]
