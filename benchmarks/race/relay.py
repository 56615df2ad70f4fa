"""The puppet, for either runtime: it also answers chat requests, and reads the server's own counters."""

import json
import re
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.race.workloads import Read, Step
from eldon.core.messages import Call, Usage
from tests.support.loopback import Answer, Seen
from tests.support.puppet import Puppet

_SUMMARY = """## Goal
Review the reports in order and mark each as checked.

## Progress
The reports before the one in view have been read and marked.

## Next steps
Go on with the next report, and answer after the last."""
"""What pi's model says when asked to compact its history. A real summary would be several times as long."""


class Relay(Puppet):
    def __init__(self, upstream: str, key: str | None, workspace: Path, as_call: Callable[[Step], Call]) -> None:
        super().__init__(upstream, self._choose, key)
        self.script: deque[Step] = deque()
        self._workspace, self._as_call = workspace, as_call
        self._taken: list[Step] = []
        self._said: Call | str = ""
        self._is_summary = False

    def spent(self) -> Usage:
        figures = dict(re.findall(r"^llamacpp:(\w+)_total (\S+)", self._http.get("/metrics").text, re.MULTILINE))
        names = ("prompt_tokens", "tokens_predicted", "prompt_seconds", "tokens_predicted_seconds")
        prefilled, decoded, *seconds = (float(figures[name]) for name in names)
        return Usage(int(prefilled), 0, int(decoded), *seconds)

    def respond(self, seen: Seen) -> Answer:
        if seen.path.endswith("/chat/completions"):
            return self._chat(seen.json())
        answer = super().respond(seen)
        if seen.path == "/completion" and answer.status != 200 and self._taken:  # Too long: the step is still to come.
            self.script.extendleft(reversed(self._taken))
            self._taken = []
            self.exchanges.pop()
        return answer

    def _choose(self, request: dict[str, Any]) -> Call | str:
        self._taken = []
        if self._is_summary:
            self._said = _SUMMARY
            return self._said
        prompt = self.detokenize(self.tokenize(request["prompt"]))
        while True:
            self._taken.append(step := self.script.popleft())
            if not (isinstance(step, Read) and (self._workspace / step.path).read_text().strip() in prompt):
                self._said = step if isinstance(step, str) else self._as_call(step)
                return self._said

    def _chat(self, request: dict[str, Any]) -> Answer:
        """llama-server takes no grammar beside tools. So its template renders the prompt, and /completion reads it."""
        self._is_summary = not request.get("tools")
        if self._is_summary and not self.script:  # pi tidies up after its answer. That must not run into the next lap.
            return Answer(status=400)
        thoughtless = request | {"chat_template_kwargs": {"enable_thinking": False}}
        text = self._http.post("/apply-template", json=thoughtless).json()["prompt"]
        prompt = self._http.post("/tokenize", json={"content": text, "add_special": True}).json()["tokens"]
        body = json.dumps({"prompt": prompt, "stream": True, "n_predict": 1024}).encode()
        answer = self.respond(Seen("POST", "/completion", {}, body))
        content = b"".join(answer.body)
        if answer.status != 200:
            return Answer(content, answer.status, answer.headers)

        if isinstance(said := self._said, str):
            delta, reason = {"content": said}, "stop"
        else:
            function = {"name": said.name, "arguments": json.dumps(said.arguments)}
            made = {"index": 0, "id": f"call{len(self.exchanges)}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [made]}, "tool_calls"
        decoded = len(self.exchanges[-1].forced) + 1
        usage = {"prompt_tokens": len(prompt), "completion_tokens": decoded, "total_tokens": len(prompt) + decoded}
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": usage}
        return Answer(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", headers={"Content-Type": "text/event-stream"})
