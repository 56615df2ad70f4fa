"""What the model can see of a conversation, and how that is kept within its context."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from eldon.core.events import Folded
from eldon.core.messages import ANSWER_TOOL, Call, Conversation, Glance, Message, Reply, Result, ToolSpec, UserMessage
from eldon.core.task import Task
from eldon.core.text import estimate_tokens, head, one_line, tail

_TASK_LABEL = "\nTask: "

_FRAME_TOKENS = 16
_NOTE_TOKENS = 30
_SMALLEST_RESULT = 48
_remembered_size = lru_cache(maxsize=16)(estimate_tokens)
"""For the texts that every run starts with."""


def put(task: Task, briefing: str = "", orientation: str = "") -> str:
    """`task` as the model reads it. What changes least comes first, so that the next task finds it cached."""
    preamble = "\n".join(filter(None, [briefing, task.briefing, orientation]))
    return preamble + _TASK_LABEL + task.text if preamble else task.text


def result_budget(context: int) -> int:
    """The most tokens that one result may take."""
    return min(context // 6, 4096)


def shortened(text: str, tokens: int, call_id: str, full_length: int) -> str:
    """`text` within `tokens`: its start, its end, and how to read what lies between."""
    if head(text, tokens) == text:
        return text
    room = max(tokens - _NOTE_TOKENS, 8)
    start, end = head(text, room * 3 // 4), tail(text, room // 4)
    missing = full_length - len(start) - len(end)
    return (
        f'{start.rstrip()}\n[… {missing:,} characters left out: result_read id="{call_id}" start={len(start)} …]\n{end}'
    )


def call_text(call: Call, width: int = 100) -> str:
    values = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in call.arguments.items())
    return f"{call.name}({', '.join(one_line(value, max(width // len(call.arguments), 24)) for value in values)})"


def step_line(call: Call, result: str, *, failed: bool) -> str:
    return f"{call.id} {call_text(call)} {'failed:' if failed else '→'} {one_line(result, 100)}"


def size(message: Message) -> int:
    if isinstance(message, Reply):
        written = message.thought + message.text + "".join(json.dumps(call.arguments) for call in message.calls)
        return _FRAME_TOKENS + (len(message.tokens) or estimate_tokens(written))
    glanced = sum(size(glance.result) for glance in message.glances) if isinstance(message, UserMessage) else 0
    return _FRAME_TOKENS + estimate_tokens(message.text) + _declared_size(message.declares) + glanced


def _top_size(top: Conversation) -> int:
    texts = _remembered_size(top.system) + _remembered_size(top.instructions)
    return texts + _declared_size(top.tools + top.opened) + sum(map(size, top.example + top.opened_example))


def _declared_size(specs: tuple[ToolSpec, ...]) -> int:
    # JSON spends a quarter more on punctuation than either dialect does.
    return _remembered_size(msgspec.json.encode(specs).decode()) * 3 // 4 if specs else 0


@dataclass
class Transcript:
    top: Conversation = field(default_factory=Conversation)
    """All that comes before the messages."""
    messages: list[Message] = field(default_factory=list)
    task: str = ""
    """The current task as it was put. No fold touches it."""
    task_at: int = 0
    folded: list[str] = field(default_factory=list)
    """A line for each of the newest messages that were folded away."""
    dropped: int = 0
    tokens: int = 0
    """The prompt's length: the server's last count, plus an estimate of what came since."""

    def conversation(self) -> Conversation:
        return replace(self.top, messages=tuple(self.messages))

    def declared(self) -> set[str]:
        return {spec.name for spec in self.declared_specs()}

    def declared_specs(self) -> list[ToolSpec]:
        later = (spec for message in self.messages if not isinstance(message, Reply) for spec in message.declares)
        return [*self.top.tools, *self.top.opened, *later]

    def set_top(self, top: Conversation) -> None:
        if top != self.top:
            self.tokens += _top_size(top) - _top_size(self.top)
            self.top = top

    def add(self, message: Message) -> None:
        self.messages.append(message)
        self.tokens += size(message)

    def add_note(self, note: str) -> None:
        """Put `note` inside the newest message, which the model must not have seen yet."""
        self.messages[-1] = replace(self.messages[-1], text=f"{self.messages[-1].text}\n\n{note}")
        self.tokens += estimate_tokens(note) + 1

    def attach(self, glance: Glance) -> None:
        """Put `glance` with the task, unless the model can still see that text from earlier."""
        task = self.messages[-1]
        assert isinstance(task, UserMessage)
        if not self._still_shows(glance):
            self.messages[-1] = replace(task, glances=(*task.glances, glance))
            self.tokens += size(glance.result)

    def _still_shows(self, glance: Glance) -> bool:
        """Whether the newest thing that the model saw of this file is this very text."""
        for message in reversed(self.messages):
            if isinstance(message, Reply) and any(call.name != ANSWER_TOOL for call in message.calls):
                return False
            for old in message.glances if isinstance(message, UserMessage) else ():
                if old.call.arguments == glance.call.arguments:
                    return old.result.text == glance.result.text
        return False

    def results(self) -> Iterator[Result]:
        for message in self.messages:
            if isinstance(message, UserMessage):
                yield from (glance.result for glance in message.glances)
            elif isinstance(message, Result):
                yield message

    def heard(self) -> str:
        """All that the model can see and didn't write itself."""
        said = (message.text for message in self.messages if isinstance(message, UserMessage))
        return "\n".join([self.top.instructions, *said, *(result.text for result in self.results())])

    def recount(self) -> None:
        self.tokens = _top_size(self.top) + sum(map(size, self.messages))

    def forget_tokens(self) -> None:
        """Token ids mean nothing to another model."""
        self.messages = [replace(item, tokens=()) if isinstance(item, Reply) else item for item in self.messages]

    def plan_fold(self, context: int, allowance: int) -> Folded | None:
        """Keep the newest steps that fit in half of `allowance`, since all that is kept is prefilled again.

        The very newest may take the whole of it. None if there is nothing to gain.
        """
        steps = [at for at in range(self.task_at + 1, len(self.messages)) if isinstance(self.messages[at], Reply)]
        if not steps:
            return Folded(0, 0) if self.task_at > 0 else None
        sizes = {at: sum(map(size, self.messages[at:])) for at in steps[-8:]}
        fitting = [at for at, tokens in sizes.items() if tokens <= (allowance if at == steps[-1] else allowance // 2)]
        if fitting:
            is_everything = fitting[0] == 1
            return None if is_everything else Folded(len(self.messages) - fitting[0], result_budget(context))
        # Not even the newest step fits. The model hasn't read its results yet, so shorten them.
        reply, *results = self.messages[steps[-1] :]
        each = (allowance - size(reply)) // max(len(results), 1)
        return Folded(1 + len(results), each) if each >= _SMALLEST_RESULT else Folded(0, 0)

    def fold(self, fold: Folded, context: int, lengths: dict[str, int]) -> None:
        cut = len(self.messages) - fold.kept
        old, kept = self.messages[:cut], self.messages[cut:]
        self.folded += self._lines(old)
        while len(self.folded) > 1 and estimate_tokens("\n".join(self.folded)) > context // 8:
            excess = max(len(self.folded) // 8, 1)
            self.folded, self.dropped = self.folded[excess:], self.dropped + excess

        moved = [spec for message in old if not isinstance(message, Reply) for spec in message.declares]
        self.top = replace(self.top, opened=tuple({spec.name: spec for spec in (*self.top.opened, *moved)}.values()))
        earlier = [f"({self.dropped} earlier lines are left out.)"] if self.dropped else []
        digest = "\n".join(["So far, a line each (result_read gives a result in full):", *earlier, *self.folded])
        # The server has read the preamble at this very place, and AGENTS.md can make it long.
        preamble, label, text = self.task.partition(_TASK_LABEL)
        retold = f"{preamble}\n\n{digest}\n{label}{text}" if label else f"{digest}\n\n{self.task}"
        self.messages = [UserMessage(retold if self.folded else self.task)]
        for message in kept:
            if isinstance(message, Result) and message.call_id in lengths:
                text = shortened(
                    message.text, fold.result_tokens + _NOTE_TOKENS, message.call_id, lengths[message.call_id]
                )
                message = replace(message, text=text)
            self.messages.append(message)
        self.task_at = 0
        self.recount()

    def _lines(self, messages: list[Message]) -> list[str]:
        lines: list[str] = []
        calls: dict[str, Call] = {}
        for at, message in enumerate(messages):
            if isinstance(message, Reply):
                calls |= {call.id: call for call in message.calls}
                lines += [f"You: {one_line(message.text, 400)}"] if message.text else []
            elif isinstance(message, Result):
                call = calls.get(message.call_id, Call(message.name, {}, message.call_id))
                lines.append(step_line(call, message.text, failed=message.failed))
            else:
                # The task always ends its message; before it stand the date, or an earlier fold's lines.
                is_kept = at != self.task_at and not message.nudge
                lines += [f"User: {one_line(message.text.rpartition(_TASK_LABEL)[2], 400)}"] * is_kept
                lines += [step_line(each.call, each.result.text, failed=each.result.failed) for each in message.glances]
        return lines
