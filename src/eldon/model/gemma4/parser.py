"""Reading Gemma 4's output as it streams. Markers are known by token id, never by their text."""

from enum import Enum, auto

from eldon.core.events import Listener
from eldon.core.messages import ANSWER_TOOL, Reply
from eldon.model.gemma4.calls import QUOTE, parse_call
from eldon.model.gemma4.tokens import SPELLING, STOPS, Token
from eldon.model.parser import Parser
from eldon.model.protocol import Request

_LABEL = "thought"
_ANSWER_OPENING = f"call:{ANSWER_TOOL}{{answer:{QUOTE}"


class _Place(Enum):
    TEXT = auto()
    LABEL = auto()
    THOUGHT = auto()
    CALL = auto()
    STRING = auto()
    ANSWER = auto()


class Gemma4Parser(Parser):
    def __init__(self, request: Request, listen: Listener) -> None:
        super().__init__(request, listen)
        names = [spec.name for spec in request.tools] if request.answer.schema is None else []
        self.text = self.answer_stream([f"call:{name}{{" for name in names], [f"{name}(" for name in names])
        self._answer = self.answer_stream()
        self._place = _Place.THOUGHT if request.prompt[-1:] and _opens_thought(request.prompt[-1]) else _Place.TEXT
        self._label = ""
        self._call: list[str] = []

    @property
    def thinking(self) -> bool:
        return self._place in (_Place.LABEL, _Place.THOUGHT)

    @property
    def answering(self) -> bool:
        return self._place in (_Place.TEXT, _Place.ANSWER)

    @property
    def finished(self) -> bool:
        return super().finished or self._answer.stopped_at is not None

    def feed(self, text: str, token: int | None = None) -> None:
        if token not in SPELLING:
            self._take_text(text)
            return
        assert token is not None
        self._take_text(text.removesuffix(SPELLING[token]))
        if self.finished or token in STOPS:
            return
        if self._place in (_Place.STRING, _Place.ANSWER):
            self._take_marker_in_string(token)
        elif self._place is _Place.CALL:
            self._take_marker_in_call(token)
        else:
            self._take_marker_in_prose(token)

    def reply(self) -> Reply:
        self._end_label()
        self._answer.flush()
        if self._place is _Place.ANSWER and (self._answer.stopped_at is not None or self.fault == "cut_off"):
            self.text = self._answer
        elif self._place in (_Place.CALL, _Place.STRING, _Place.ANSWER):
            self.fault = self.fault or ("malformed" if self._place is _Place.CALL else "open_string")
        return super().reply()

    def _take_text(self, text: str) -> None:
        if self.finished or not text:
            return
        if self._place is _Place.TEXT:
            self.text.feed(text)
            if self.text.stopped_at is not None and self.text.stopped_at not in self.request.answer.stop:
                self.fault = "bare_call"
        elif self._place is _Place.LABEL:
            self._label += text
            if not _LABEL.startswith(self._label):
                self._end_label()
        elif self._place is _Place.THOUGHT:
            self.thought.feed(text)
        else:
            self._call.append(text)
            if self._place is _Place.ANSWER:
                self._answer.feed(text)

    def _end_label(self) -> None:
        if self._place is _Place.LABEL:
            self.thought.feed("" if _LABEL.startswith(self._label) else self._label.removeprefix(_LABEL))
            self._place, self._label = _Place.THOUGHT, ""

    def _take_marker_in_prose(self, token: int) -> None:
        self._end_label()
        if token == Token.CALL:
            self.text.flush()
            self._place, self._call = _Place.CALL, []
        elif token == Token.CHANNEL:
            self._place = _Place.LABEL
        elif token == Token.CHANNEL_END:
            self._place = _Place.TEXT

    def _take_marker_in_call(self, token: int) -> None:
        if token == Token.QUOTE:
            self._call.append(QUOTE)
            opening = "".join(self._call[: len(_ANSWER_OPENING) + 1])
            is_answer = self.request.own_tools and not (self.calls or self.text.text) and opening == _ANSWER_OPENING
            self._place = _Place.ANSWER if is_answer else _Place.STRING
        elif token == Token.CALL_END:
            self._place = _Place.TEXT
            try:
                self.calls.append(parse_call("".join(self._call)))
            except ValueError:
                self.fault = "malformed"
        else:
            self._take_text(SPELLING[token])

    def _take_marker_in_string(self, token: int) -> None:
        if token == Token.QUOTE:
            self._call.append(QUOTE)
            self._place = _Place.CALL
        elif token == Token.CALL_END:
            self.fault = "open_string"
        else:
            self._take_text(SPELLING[token])


def _opens_thought(last_piece: object) -> bool:
    return isinstance(last_piece, str) and last_piece.endswith(f"{SPELLING[Token.CHANNEL]}{_LABEL}\n")
