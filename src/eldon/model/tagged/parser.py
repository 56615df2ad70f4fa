"""Reading tagged output as it streams."""

import json
import re

from eldon.core.events import Listener
from eldon.core.messages import ANSWER_TOOL, Call, Reply
from eldon.model.answer import JsonAnswer
from eldon.model.parser import Parser
from eldon.model.protocol import Request

_REASON = re.compile(r"\s*<reason>([^<]*)")
_CALL = re.compile(r"\s*(?:<reason>[^<]*</reason>\s*)?<tool>([^<]+)</tool>\s*<args>")


class TaggedParser(Parser):
    def __init__(self, request: Request, listen: Listener) -> None:
        super().__init__(request, listen)
        self._plain = not request.tools and not request.declared
        self._output = ""
        self._reason_shown = 0
        self._call: re.Match[str] | None = None
        self._answer = JsonAnswer()

    @property
    def answering(self) -> bool:
        return self._plain or self._answer.begun

    def feed(self, text: str, token: int | None = None) -> None:
        if self._plain:
            self.text.feed(text)
            return
        self._output += text
        if self._call is None:
            self._look_at_opening()
        call = self._call
        if call and call[1] == ANSWER_TOOL and self.request.owns_the_answer_tool and self.request.answer.schema is None:
            self.text.feed(self._answer.more(self._output, call.end()))

    def _look_at_opening(self) -> None:
        if reason := _REASON.match(self._output):
            self.thought.feed(reason[1][self._reason_shown :])
            self._reason_shown = len(reason[1])
        self._call = _CALL.match(self._output)

    def reply(self) -> Reply:
        if not self._plain and not self.finished and self._output.strip():
            self._read_call()
        return super().reply()

    def _read_call(self) -> None:
        opening = self._call
        try:
            arguments = json.loads(self._output[opening.end() :].rstrip().removesuffix("</args>")) if opening else None
        except (ValueError, RecursionError):
            arguments = None
        if opening is None or not isinstance(arguments, dict):
            self.fault = "malformed"
        elif opening[1] != ANSWER_TOOL or not self.request.owns_the_answer_tool:
            self.calls.append(Call(opening[1], arguments))
        elif not self._answer.begun and "answer" in arguments:
            self.text.feed(json.dumps(arguments["answer"], ensure_ascii=False))
