"""The core tools that act on the run itself."""

from eldon.agent.context import LoopContext
from eldon.core.errors import ToolError
from eldon.core.events import Answered, ToolsOpened
from eldon.core.text import count, head
from eldon.core.tool import Effect, tool

_NOTE_TOKENS = 40
_MATCH_WIDTH = 200


@tool(effect=Effect.NONE)
async def done(ctx: LoopContext, answer: str = "") -> str:
    """Finish, with your answer for the user."""
    if not (answer := answer.strip() or ctx.state.reply.text):
        raise ToolError("Give the user an answer: what you found, or what you did.")
    ctx.events.append(Answered(answer))
    return "Sent."


@tool(effect=Effect.NONE)
async def result_read(ctx: LoopContext, id: str, start: int = 0, find: str = "") -> str:
    """Read or search a result that was cut short."""
    runs = ctx.state.memory.result_runs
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
    page = head("".join(hits), tokens).rpartition("\n")[0]
    shown = page.count("\n") + 1
    return page if shown == len(hits) else f"{page}\n[{shown} of {len(hits):,} lines that have it]"


@tool(effect=Effect.NONE, deadline=120)
async def tools_open(ctx: LoopContext, name: str) -> str:
    """Get the tools of another set."""
    toolbox = ctx.runtime.toolbox
    wanted = name.strip().lower()
    for toolset in toolbox.toolsets:
        if wanted == toolset.name.lower() or any(wanted == tool.name for tool in toolset.tools()):
            every = await toolset.open()
            if not (tools := toolbox.ready(every)):
                raise ToolError(f"{name} isn't set up. {toolbox.missing(every[0]) if every else 'It has no tools.'}")
            declared = ctx.state.transcript.declared()
            ctx.events.append(ToolsOpened(tuple(tool.spec for tool in tools if tool.name not in declared)))
            return f"You can now call {', '.join(tool.name for tool in tools)}."
    raise ToolError(f"There is no set {name}. There are: {', '.join(toolset.name for toolset in toolbox.openable())}.")
