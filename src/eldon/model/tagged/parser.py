"""Reading tagged output as it streams."""

import json
import re

from eldon.core.events import Listener
from eldon.core.messages import ANSWER_TOOL, Call, Reply
from eldon.core.text import well_formed
from eldon.model.parser import Parser
from eldon.model.protocol import Request

_REASON = re.compile(r"\s*<reason>([^<]*)")
_CALL = re.compile(r"\s*(?:<reason>[^<]*</reason>\s*)?<tool>([^<]+)</tool>\s*<args>")
_ANSWER_OPENING = re.compile(r'\{\s*"answer":\s*"')
# As much of a JSON string as can be decoded now: whole escapes, and both halves of a surrogate pair.
_DECODABLE = re.compile(r'(?:[^"\\]|\\["\\/bfnrt]|\\u(?![dD][89abAB])[0-9a-fA-F]{4}|(?:\\u[0-9a-fA-F]{4}){2})*')
_LONGEST_OPENING = 1024


class TaggedParser(Parser):
    def __init__(self, request: Request, listen: Listener) -> None:
        super().__init__(request, listen)
        self._plain = not request.tools and not request.declared
        self._answer_is_ours = request.own_tools or all(spec.name != ANSWER_TOOL for spec in request.tools)
        self._output = ""
        self._reason_shown = 0
        self._answer_at: int | None = None

    @property
    def answering(self) -> bool:
        return self._plain or self._answer_at is not None

    def feed(self, text: str, token: int | None = None) -> None:
        if self._plain:
            self.text.feed(text)
            return
        searching = len(self._output) < _LONGEST_OPENING
        self._output += text
        if self._answer_at is None and searching:
            self._look_at_opening()
        if self._answer_at is not None and (decodable := _DECODABLE.match(self._output, self._answer_at)):
            self.text.feed(well_formed(json.loads(f'"{decodable[0]}"', strict=False)))
            self._answer_at = decodable.end()

    def _look_at_opening(self) -> None:
        if reason := _REASON.match(self._output):
            self.thought.feed(reason[1][self._reason_shown :])
            self._reason_shown = len(reason[1])
        call = _CALL.match(self._output)
        if call and call[1] == ANSWER_TOOL and self._answer_is_ours and self.request.answer.schema is None:
            opening = _ANSWER_OPENING.match(self._output, call.end())
            self._answer_at = opening.end() if opening else None

    def reply(self) -> Reply:
        if not self._plain and not self.finished and self._output.strip():
            self._read_call()
        return super().reply()

    def _read_call(self) -> None:
        opening = _CALL.match(self._output)
        try:
            arguments = json.loads(self._output[opening.end() :].rstrip().removesuffix("</args>")) if opening else None
        except (ValueError, RecursionError):
            arguments = None
        if opening is None or not isinstance(arguments, dict):
            self.fault = "malformed"
        elif opening[1] != ANSWER_TOOL or not self._answer_is_ours:
            self.calls.append(Call(opening[1], arguments))
        elif self._answer_at is None and "answer" in arguments:
            self.text.feed(json.dumps(arguments["answer"], ensure_ascii=False))
