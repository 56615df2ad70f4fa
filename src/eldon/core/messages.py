"""A conversation, in a form that belongs to no dialect."""

from typing import Any, Literal

from msgspec import Struct

Schema = dict[str, Any]
Arguments = dict[str, Any]

ANSWER_TOOL = "done"

Fault = Literal["empty", "cut_off", "repetition", "open_string", "malformed", "bare_call", "premature"]


class Record(Struct, frozen=True, omit_defaults=True):
    """Plain data that goes into the journal. A default is part of the stored format."""


class ToolSpec(Record, frozen=True):
    """What a model is told about a tool."""

    name: str
    description: str
    parameters: Schema


class Call(Record, frozen=True):
    name: str
    arguments: Arguments
    id: str = ""


class Reply(Record, frozen=True, tag="reply"):
    text: str = ""
    thought: str = ""
    calls: tuple[Call, ...] = ()
    tokens: tuple[int | str, ...] = ()
    """The reply as it was generated. Rendering it again could differ, and lose the cache."""
    fault: Fault | None = None


class Result(Record, frozen=True, tag="result"):
    call_id: str
    name: str
    text: str
    failed: bool = False
    declares: tuple[ToolSpec, ...] = ()


class Glance(Record, frozen=True):
    """A read that ELDON made for the model."""

    call: Call
    result: Result


class UserMessage(Record, frozen=True, tag="user"):
    text: str
    declares: tuple[ToolSpec, ...] = ()
    nudge: bool = False
    """ELDON wrote it, in the middle of a task."""
    glances: tuple[Glance, ...] = ()


Message = UserMessage | Reply | Result


class Conversation(Record, frozen=True):
    """Everything that a prompt is rendered from."""

    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    opened: tuple[ToolSpec, ...] = ()
    instructions: str = ""
    messages: tuple[Message, ...] = ()
    think: bool = False
    example: tuple[Message, ...] = ()
    """Turns that go before the messages, and are never folded."""
    opened_example: tuple[Message, ...] = ()

    def turns(self) -> list[Message]:
        """Every message, with each glance as a call that the model made."""
        turns: list[Message] = []
        for message in (*self.example, *self.opened_example, *self.messages):
            turns.append(message)
            for glance in message.glances if isinstance(message, UserMessage) else ():
                turns += [Reply(calls=(glance.call,)), glance.result]
        return turns


class Usage(Record, frozen=True):
    prefilled: int = 0
    cached: int = 0
    decoded: int = 0
    prefill_seconds: float = 0.0
    decode_seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class Frames(Record, frozen=True):
    """What a model's own chat template puts between the texts of a conversation."""

    opening: tuple[int, ...]
    system_to_user: str
    user_to_model: str
    model_to_user: str


Dialect = Literal["gemma4", "tagged", "openai"]


class Profile(Record, frozen=True):
    """All that rendering needs to know of a model, so that a replay needs no server."""

    dialect: Dialect
    name: str
    context: int
    empty_thought: bool = False
    """Gemma 4's larger sizes start a turn with an empty thought when thinking is off."""
    frames: Frames | None = None

    @property
    def has_grammar(self) -> bool:
        return self.dialect != "openai"

    @property
    def has_own_calls(self) -> bool:
        """The model was trained to use tools."""
        return self.dialect != "tagged"


Prompt = list[Any]
"""Token ids and strings for `/completion`; for a chat endpoint, its tools and messages."""
