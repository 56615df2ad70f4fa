"""Scripts: what a model is made to say, step by step.

A step is a string (a plain answer), a `call(...)`, a list of calls, a `Raw`, or a function from the
request to one of those.
"""

import json
import re
from typing import NamedTuple

from eldon.core.events import TextDelta
from eldon.core.messages import Call, Profile, Reply, Usage
from eldon.core.text import estimate_tokens
from eldon.model.protocol import ContextOverflow

QUOTE = '<|"|>'


class Raw(NamedTuple):
    """Output exactly as written, markers included, and the token that stops it."""

    text: str
    stop: str = "<turn|>"


def call(tool, /, **arguments):
    return Call(tool, arguments)


def native(made):
    """A call as Gemma writes it."""

    def spelled(value):
        if isinstance(value, dict):
            return "{" + ",".join(f"{key}:{spelled(value[key])}" for key in sorted(value)) + "}"
        if isinstance(value, list):
            return f"[{','.join(map(spelled, value))}]"
        return f"{QUOTE}{value}{QUOTE}" if isinstance(value, str) else json.dumps(value)

    return f"<|tool_call>call:{made.name}{spelled(made.arguments)}<tool_call|>"


def text_of(prompt):
    """The text in a prompt, without its token ids."""
    return "".join(piece for piece in prompt if isinstance(piece, str))


class Use:
    """A step of a script, and words that its result must hold. A pattern stands for what it last matched."""

    def __init__(self, tool, expected, /, **arguments):
        self.tool, self.expected, self._arguments = tool, expected, arguments

    def __call__(self, request):
        def filled(value):
            return value.findall(text_of(request.prompt))[-1] if isinstance(value, re.Pattern) else value

        return call(self.tool, **{name: filled(value) for name, value in self._arguments.items()})


class ScriptedModel:
    """A model with no server behind it, for quick tests. It also takes a Reply or an exception as a step."""

    def __init__(self, steps, context=8192):
        self.steps, self.requests = list(steps), []
        self.profile = Profile("gemma4", "scripted", context)

    @property
    def prompts(self):
        return [text_of(request.prompt) for request in self.requests]

    def grammar(self, request):
        return ""

    async def generate(self, request, listen):
        size = estimate_tokens(text_of(request.prompt).replace(QUOTE, '"'))
        if size >= self.profile.context:
            raise ContextOverflow(size, self.profile.context)
        self.requests.append(request)
        assert self.steps, "The script has run out."
        step = self.steps.pop(0)
        step = step(request) if callable(step) else step
        if isinstance(step, Exception):
            raise step
        if isinstance(step, str):
            listen(TextDelta(step))
            step = Reply(step)
        if not isinstance(step, Reply):
            step = Reply(calls=tuple(step) if isinstance(step, list) else (step,))
        return step, Usage(prefilled=size, decoded=1)

    async def close(self):
        pass
