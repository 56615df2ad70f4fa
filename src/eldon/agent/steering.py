"""The core tools that act on the run itself."""

from collections.abc import Sequence

from eldon.agent.context import LoopContext
from eldon.agent.transcript import size
from eldon.core.errors import ToolError
from eldon.core.events import Answered, ToolsOpened
from eldon.core.messages import UserMessage
from eldon.core.text import count, head, one_line, whole_lines
from eldon.core.tool import Effect, Tool, tool

_NOTE_TOKENS = 40
_MATCH_WIDTH = 200
_SUMMARY_WIDTH = 70
_SHARE_OF_CONTEXT = 4
_OPENING_SECONDS = 660
"""A set that has to wait for something has a shorter limit of its own."""


@tool(effect=Effect.NONE)
async def done(ctx: LoopContext, answer: str = "") -> str:
    """Finish, with your answer for the user."""
    if not (answer := answer.strip() or ctx.state.reply.text):
        raise ToolError("Give the user an answer: what you found, or what you did.")
    ctx.events.append(Answered(answer))
    return "Sent."


@tool(effect=Effect.NONE, ids={"id": r"\b(?:[rg]|check)\d+\b"})
async def result_read(ctx: LoopContext, id: str, start: int = 0, find: str = "") -> str:
    """Read or search a result that was cut short."""
    runs = ctx.state.carried.result_runs
    if id not in runs:
        raise ToolError(
            f"There is no result {id}. "
            + (f"The newest is {next(reversed(runs))}." if runs else "No tool has run yet.")
        )
    text, start = ctx.runtime.journal.result(runs[id], id).text, max(start, 0)
    if find:
        return _search(text, find, start, ctx.budget - _NOTE_TOKENS)
    if start >= len(text):
        raise ToolError(f"{id} has only {count(len(text), 'character')}.")
    page = head(text, ctx.budget - _NOTE_TOKENS, start)
    end = start + len(page)
    return page if end == len(text) else f"{page.rstrip()}\n[{len(text) - end:,} more characters: start={end}]"


def _search(text: str, words: str, start: int, tokens: int) -> str:
    hits, offset = [], 0
    for line in text.split("\n"):
        if offset + len(line) >= start and (column := line.lower().find(words.lower())) >= 0:
            left = max(column - _MATCH_WIDTH // 2, 0)
            hits.append(f"start={offset + left}: {line[left : column + _MATCH_WIDTH]}\n")
        offset += len(line) + 1
    if not hits:
        return f"No line has {words}"
    page = whole_lines("".join(hits), tokens)
    shown = page.count("\n") + 1
    return page if shown == len(hits) else f"{page}\n[{shown} of {len(hits):,} lines that have it]"


@tool(effect=Effect.NONE, deadline=_OPENING_SECONDS)
async def tools_open(ctx: LoopContext, name: str) -> str:
    """Get the tools of another set."""
    toolbox, name = ctx.runtime.toolbox, name.strip()
    every = await toolbox.toolset(name).open()
    asked = [tool for tool in every if tool.name == name]
    if not toolbox.ready(asked or every):
        raise ToolError(f"{name} isn't set up. {toolbox.missing((asked or every)[0]) if every else 'It has no tools.'}")

    # A declaration stays for the rest of the conversation, and a server may bring a hundred.
    ready, room = toolbox.ready(every), ctx.state.context // _SHARE_OF_CONTEXT
    if asked and asked[0].foreign:
        ready = chosen = asked
        if _size(asked) > room:
            raise ToolError(f"{name} takes {_size(asked):,} tokens to declare, too many for this model's context.")
    elif _size([tool for tool in ready if tool.foreign]) > room:
        chosen = [tool for tool in ready if not tool.foreign]
    else:
        chosen = ready
    declared = {spec.name: spec for spec in ctx.state.transcript.declared_specs()}
    ctx.events.append(ToolsOpened(tuple(tool.spec for tool in chosen if declared.get(tool.name) != tool.spec)))

    lines = [f"You can now call {', '.join(tool.name for tool in chosen)}."] if chosen else []
    if rest := [tool for tool in ready if tool not in chosen]:
        lines += ["Give tools_open the name of the tool that you need:"]
        lines += [f"{tool.name}: {one_line(tool.spec.description, _SUMMARY_WIDTH)}" for tool in rest]
    broken = [] if asked else [tool for tool in every if tool.foreign and toolbox.missing(tool)]
    return "\n".join([*lines, *(f"{tool.name} can't be used. {toolbox.missing(tool)}" for tool in broken)])


def _size(tools: Sequence[Tool]) -> int:
    return size(UserMessage("", tuple(tool.spec for tool in tools)))
