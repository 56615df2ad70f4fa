"""What a front end asks of the loop."""

from typing import Literal

from eldon.core.messages import Arguments, Message, Record, Schema, ToolSpec

DEFAULT_TURNS = 20

Origin = Literal["run", "call", "chat", "api", "goal", "job", "schedule", "library"]


class Sampling(Record, frozen=True):
    """Unset fields are left to the dialect."""

    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    seed: int | None = None


class AnswerFormat(Record, frozen=True):
    """Limits on the answer. They don't apply to thoughts or to ELDON's own calls."""

    max_tokens: int | None = None
    stop: tuple[str, ...] = ()
    schema: Schema | None = None


class Check(Record, frozen=True):
    """A call that must succeed before an answer counts."""

    tool: str
    arguments: Arguments
    trusted: bool = False
    """The user wrote it, so nothing in it needs their approval."""


class ClientTools(Record, frozen=True):
    """Tools that the caller runs. With these, even none, ELDON offers no tool or prefix of its own."""

    specs: tuple[ToolSpec, ...] = ()
    choices: tuple[str, ...] | None = None
    """The only tools that may be called, where that is not all of them."""
    required: bool = False
    parallel: bool = True


class JobContext(Record, frozen=True):
    """Where a run stands in a goal."""

    goal: str
    job_id: str
    title: str
    done: int
    total: int


class Rights(Record, frozen=True):
    """What a run starts with at the gate."""

    grants: tuple[str, ...] = ()
    approve_all: bool = False
    user_words: str | None = None
    """Where a model wrote the task: the user's own words, the only ones that can name an address."""
    exposed: bool = False
    """The task was written with knowledge of files or pages."""
    known_urls: tuple[str, ...] = ()
    """Those that earlier work found, and that the model can't have made up."""
    first_write: float | None = None
    """When earlier work may first have written a file."""


class Task(Record, frozen=True):
    text: str
    max_turns: int = DEFAULT_TURNS
    think: bool = False
    checks: tuple[Check, ...] = ()
    rights: Rights = Rights()
    sampling: Sampling = Sampling()
    answer: AnswerFormat = AnswerFormat()
    answer_only: bool = False
    """No tool may be called. They are declared all the same, which keeps the cached prefix."""

    origin: Origin = "run"
    background: bool = False
    """Nobody waits for it, so it gives way to runs that somebody does wait for."""
    aside: bool = False
    """Somebody waits for it, but it is not their conversation, so it keeps off that one's slot."""
    parent: str | None = None
    """The goal's run, for one of its jobs."""
    job: JobContext | None = None

    continues: str | None = None
    """The run whose conversation this one carries on."""
    history: tuple[Message, ...] = ()
    """Messages that come before the text."""
    instructions: str = ""
    briefing: str = ""
    """Said once with the text and kept through folds, but never restated."""
    client_tools: ClientTools | None = None
