"""What the dialects' streaming parsers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from eldon.core.events import Listener, TextDelta, ThoughtDelta
from eldon.core.messages import Call, Fault, Reply
from eldon.model.answer import TextStream
from eldon.model.protocol import Request


class Parser(ABC):
    """Turns generated chunks into deltas as they come, and into a reply at the end."""

    def __init__(self, request: Request, listen: Listener) -> None:
        self.request, self._listen = request, listen
        self.thought = TextStream(lambda text: listen(ThoughtDelta(text)))
        self.text = self.answer_stream()
        self.calls: list[Call] = []
        self.fault: Fault | None = None

    def answer_stream(self, stops: Iterable[str] = (), opening_stops: Iterable[str] = ()) -> TextStream:
        every_stop = [*self.request.answer.stop, *stops]
        return TextStream(lambda text: self._listen(TextDelta(text)), every_stop, opening_stops)

    @abstractmethod
    def feed(self, text: str, token: int | None = None) -> None:
        """Take the next chunk; `token` is the id of the token that it ends with."""

    @property
    @abstractmethod
    def answering(self) -> bool:
        """Whether the last chunk belonged to the answer."""

    @property
    def thinking(self) -> bool:
        return False

    @property
    def finished(self) -> bool:
        """Whether further output is of no use."""
        return self.fault is not None or self.text.stopped_at is not None

    def reply(self) -> Reply:
        """The reply so far. If anything is wrong with it, it has a fault and no calls."""
        self.thought.flush()
        self.text.flush()
        fault = self.fault or (None if self.calls or self.text.text or self.text.stopped_at else "empty")
        return Reply(self.text.text, self.thought.text, () if fault else tuple(self.calls), fault=fault)
