"""Putting a run's state to the model as a request."""

import json

from msgspec.structs import replace

from eldon.agent.loose_ends import objection
from eldon.agent.narrowing import must_act, narrowed
from eldon.agent.state import RunState
from eldon.agent.toolbox import Toolbox
from eldon.core.errors import EldonError
from eldon.core.events import Prompted, Replied
from eldon.core.messages import ANSWER_TOOL, Prompt, Reply, Usage, UserMessage
from eldon.core.schema import violations
from eldon.core.text import shared_length
from eldon.model.dialects import render
from eldon.model.protocol import MAX_CALLS, Request

MAX_REPLY_TOKENS = 8192
MAX_THOUGHT_TOKENS = 2048


def prompt_for(state: RunState) -> Prompt:
    assert state.carried.profile is not None
    return render(state.transcript.conversation(), state.carried.profile)


def fixed_pieces(state: RunState, prompt: Prompt) -> int:
    """What two quite different conversations would share. A client's own prompt has no such part."""
    top, profile = state.transcript.top, state.carried.profile
    assert profile is not None
    if not top.system:
        return 0
    bare = replace(top, opened=(), opened_example=(), instructions="", messages=(UserMessage("a"),))
    other = replace(bare, opened=top.tools[:1], messages=(UserMessage("b"),))
    fixed = render(bare, profile)
    del fixed[shared_length(fixed, render(other, profile)) :]
    return len(fixed) if prompt[: len(fixed)] == fixed else 0  # A user's instructions may stand inside it.


def prompted(previous: Prompt, prompt: Prompt) -> Prompted:
    """`prompt`, as what it adds to the previous one."""
    kept = shared_length(previous, prompt)
    return Prompted(kept, tuple(prompt[kept:]))


def request_for(state: RunState, toolbox: Toolbox) -> Request:
    task, client = state.task, state.task.client_tools
    if client:
        specs = [spec for spec in client.specs if client.choices is None or spec.name in client.choices]
        foreign = bool(specs)
    elif task.answer_only:
        specs, foreign = [], False
    else:
        # An answer that has to fit a schema can't be a string inside `done`.
        tools = [tool for tool in toolbox.offered() if task.answer.schema is None or tool.name != ANSWER_TOOL]
        asleep = toolbox.asleep(state.transcript.declared_specs())
        specs, foreign = [*narrowed(tools, state), *asleep], bool(asleep) or any(tool.foreign for tool in tools)
    room = max(state.context - state.transcript.tokens, state.context // 16)
    thought_tokens = min(room // 2, MAX_THOUGHT_TOKENS) if task.think else 0
    sampling = task.sampling
    if sampling.seed is not None:
        # The same seed would make a retry fail in the same way.
        sampling = replace(sampling, seed=sampling.seed + state.turns)
    limit = task.answer.max_tokens
    # With no tool declared the whole reply is the answer, so the server can stop at exactly its limit.
    longest = limit if limit and not state.start.tools else max(MAX_REPLY_TOKENS, limit or 0)
    prompt = prompt_for(state)
    return Request(
        prompt=prompt,
        max_tokens=min(room - thought_tokens, longest),
        tools=tuple(specs),
        declared=bool(state.start.tools),
        must_call=state.faults[-1:] == ["bare_call"] or must_act(state) or bool(client and client.required),
        max_calls=1 if client and not client.parallel else MAX_CALLS,
        thought_tokens=thought_tokens,
        answer=task.answer,
        sampling=sampling,
        retrying=bool(state.faults or state.repeats or state.last_failed),
        own_tools=client is None and not task.answer_only,
        foreign_schemas=foreign or task.answer.schema is not None,
        background=task.background or task.aside,
        fixed=fixed_pieces(state, prompt) if state.just_folded or not state.turns else 0,
        afresh=state.just_folded or not state.prompt,
    )


def replied(state: RunState, request: Request, reply: Reply, usage: Usage) -> Replied:
    """The event for `reply`. What leaves ELDON, a client's calls or a formatted answer, is validated here."""
    problems = [] if reply.fault else _problems(request, reply)
    if problems:
        return Replied(replace(reply, calls=(), fault="malformed"), usage, "; ".join(problems[:3]))
    if (answer := _answer_in(reply)) and (reason := objection(state, answer)):
        return Replied(replace(reply, text=answer, calls=(), fault="premature"), usage, reason)
    distinct = tuple(call for index, call in enumerate(reply.calls) if call not in reply.calls[:index])
    if not request.own_tools and distinct != reply.calls:
        reply = replace(reply, calls=distinct, tokens=())
    return Replied(state.numbered(reply), usage)


def _answer_in(reply: Reply) -> str:
    if reply.fault or [call.name for call in reply.calls] not in ([], [ANSWER_TOOL]):
        return ""
    return str((reply.calls and reply.calls[0].arguments.get("answer")) or reply.text)


def _problems(request: Request, reply: Reply) -> list[str]:
    schemas = {spec.name: spec.parameters for spec in request.tools}
    problems = []
    try:
        for call in () if request.own_tools else reply.calls:
            found = violations(schemas[call.name])(call.arguments) if call.name in schemas else ["no such tool"]
            problems += [f"{call.name}: {problem}" for problem in found]
        if not reply.calls and request.answer.schema is not None:
            problems += violations(request.answer.schema)(json.loads(reply.text))
    except EldonError:
        pass  # Clients send schemas that no validator accepts. The grammar has done what can be done.
    except ValueError:
        problems.append("the answer must be JSON")
    return problems
