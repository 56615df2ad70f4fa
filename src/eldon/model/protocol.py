"""What the loop needs of a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from eldon.core.errors import EldonError
from eldon.core.events import Listener
from eldon.core.messages import ANSWER_TOOL, Profile, Prompt, Reply, ToolSpec, Usage
from eldon.core.task import AnswerFormat, Sampling

if TYPE_CHECKING:
    from eldon.model.client import Client

MAX_CALLS = 4


class BackendError(EldonError):
    """The model's server can't be reached, or it refused."""


class ContextOverflow(BackendError):
    def __init__(self, tokens: int, context: int) -> None:
        super().__init__(f"The prompt is {tokens:,} tokens, and the model's context holds {context:,}.")
        self.tokens, self.context = tokens, context


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    max_tokens: int
    """For the calls or the answer. A thought has a budget of its own."""
    tools: tuple[ToolSpec, ...] = ()
    """What may be called."""
    declared: bool = False
    """The prompt declares tools, whether or not any may be called now."""
    must_call: bool = False
    max_calls: int = MAX_CALLS
    thought_tokens: int = 0
    """Thinking is off at 0."""
    answer: AnswerFormat = AnswerFormat()
    sampling: Sampling = Sampling()
    retrying: bool = False
    """The last step went wrong, so the likeliest reply is not to be trusted."""
    own_tools: bool = True
    """The tools are ELDON's, so a call of `done` is the answer."""
    foreign_schemas: bool = False
    background: bool = False
    fixed: int = 0
    """How many of the prompt's pieces are the same for every task."""
    afresh: bool = False
    """Beyond those, it shares nothing with the conversation's last prompt."""

    @property
    def owns_the_answer_tool(self) -> bool:
        """As against a client that has a tool of that name."""
        return self.own_tools or all(spec.name != ANSWER_TOOL for spec in self.tools)


class Model(Protocol):
    @property
    def profile(self) -> Profile: ...

    def grammar(self, request: Request) -> str:
        """The GBNF that constrains `request`; empty where there is none."""

    async def generate(self, request: Request, listen: Listener) -> tuple[Reply, Usage]:
        """One reply, with its deltas passed to `listen` as they come. Cancel it to stop the server."""

    async def close(self) -> None: ...


@runtime_checkable
class Served(Protocol):
    """A model that has a server behind it."""

    client: "Client"

    @property
    def slots(self) -> int | None: ...
