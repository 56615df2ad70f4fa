"""Leaving out of the grammar what can't be right at this step. Every bar lasts for that one step."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from eldon.agent import notes
from eldon.agent.state import RunState
from eldon.agent.wording import claims_a_change
from eldon.core.messages import ANSWER_TOOL, ToolSpec
from eldon.core.tool import Effect, Tool


def narrowed(tools: Sequence[Tool], state: RunState) -> list[ToolSpec]:
    if state.carried.profile and not state.carried.profile.has_grammar:
        return [tool.spec for tool in tools]  # Another list of tools would cost the server its cache.
    if path := _claimed_file(state):
        return [_limited(tool.spec, "path", [path]) for tool in tools if tool.name == "fs_write"]
    heard, barred = state.transcript.heard(), _barred(state) | _astray(tools, state)
    patterns = {pattern for tool in tools for pattern in tool.ids.values()}
    ids = {pattern: sorted(set(re.findall(pattern, heard))) for pattern in patterns}
    specs = (_with_known_ids(tool, ids) for tool in tools if tool.name not in barred)
    return [spec for spec in specs if spec]


def must_act(state: RunState) -> bool:
    """A weak model would only say the same again after an objection, or give up after one miswritten call."""
    was_turned_down = state.faults[-1:] == ["premature"] or state.checked_at == state.turns
    return state.start.guided and (was_turned_down or state.work.slips == 1)


def _claimed_file(state: RunState) -> str | None:
    """The missing file, when the model has just said that it made it. Now it can do nothing else."""
    if not (must_act(state) and state.faults and claims_a_change(state.reply.text)):
        return None
    return next(
        (name for name in state.work.not_made(state.reply.text) if [notes.not_made(name)] == state.objections[-1:]),
        None,
    )


def _barred(state: RunState) -> set[str]:
    barred = {call.name for call in state.reply.calls if state.repeats} - {ANSWER_TOOL}
    if must_act(state):
        barred.add(ANSWER_TOOL)
    wishes = state.start.wishes
    if state.start.guided and not state.turns and wishes.new_files and not wishes.a_change:
        barred.add("fs_edit")  # The files that are there are its sources.
    return barred


def _astray(tools: Sequence[Tool], state: RunState) -> set[str]:
    """A weak model that has been shown the tool for its site wanders off with the others."""
    if not state.start.guided:
        return set()
    online, declared = {tool.name for tool in tools if Effect.NETWORK in tool.effect}, state.transcript.declared()
    return online - declared if online & declared else set()


def _with_known_ids(tool: Tool, ids: dict[str, list[str]]) -> ToolSpec | None:
    """An id can only be copied from the conversation. None while there is none to copy."""
    spec = tool.spec
    for name, pattern in tool.ids.items():
        if not ids[pattern]:
            return None
        spec = _limited(spec, name, ids[pattern])
    return spec


def _limited(spec: ToolSpec, name: str, values: list[str]) -> ToolSpec:
    properties = spec.parameters["properties"] | {name: {"enum": values}}
    return replace(spec, parameters=spec.parameters | {"properties": properties})
