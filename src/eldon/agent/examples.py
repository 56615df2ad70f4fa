"""Worked examples: how a model that was never trained to use tools learns to."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from eldon.agent import notes
from eldon.agent.transcript import size
from eldon.core.messages import Call, Glance, Message, Reply, Result, ToolSpec, UserMessage
from eldon.core.tool import has_cue

Step = tuple[str, dict[str, Any], str]


class Example(msgspec.Struct, frozen=True):
    task: str
    answer: str
    cues: str = ""
    glances: list[Step] = []
    steps: list[Step] = []
    files: dict[str, str] = {}
    pages: dict[str, str] = {}

    def needs_only(self, tools: Sequence[ToolSpec]) -> bool:
        return {name for name, _, _ in self.steps} <= {tool.name for tool in tools}

    def messages(self, number: int) -> Iterator[Message]:
        made = [
            Glance(Call(name, arguments, f"e{number}-{at}"), Result(f"e{number}-{at}", name, result))
            for at, (name, arguments, result) in enumerate([*self.glances, *self.steps])
        ]
        opening = f"Files: {', '.join(self.files) or 'none yet'}\nTask: {self.task}"
        yield UserMessage(opening, glances=tuple(made[: len(self.glances)]))
        for step in made[len(self.glances) :]:
            yield Reply(calls=(step.call,))
            yield replace(step.result, text=f"{step.result.text}\n\n{notes.reminder(self.task, ())}")
        yield Reply(self.answer)


@cache
def every_example() -> list[Example]:
    source = Path(__file__).with_suffix(".toml").read_bytes()
    return msgspec.toml.decode(source, type=dict[str, list[Example]])["example"]


def fixed_examples(tools: Sequence[ToolSpec], context: int) -> tuple[Message, ...]:
    """Those that every task gets."""
    return _fitted(lambda example: example.needs_only(tools) and not example.cues, context // 3)


def called_for(task: str, tools: Sequence[ToolSpec], opened: Sequence[ToolSpec], context: int) -> tuple[Message, ...]:
    """Those for the tools that `task` opened, and those whose cue it has."""

    def is_wanted(example: Example) -> bool:
        is_cued = has_cue(task, example.cues) if example.cues else not example.needs_only(tools)
        return is_cued and example.needs_only([*tools, *opened])

    return _fitted(is_wanted, context // 8)


def _fitted(is_wanted: Callable[[Example], bool], tokens: int) -> tuple[Message, ...]:
    """The last go in first."""
    chosen: tuple[Message, ...] = ()
    for number, example in reversed(list(enumerate(every_example(), 1))):
        if is_wanted(example) and sum(map(size, more := (*example.messages(number), *chosen))) <= tokens:
            chosen = more
    return chosen
