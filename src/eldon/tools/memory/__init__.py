"""The `memory` toolset: facts that last from one run to the next."""

from collections.abc import Sequence
from datetime import datetime

from eldon.core.errors import ToolError
from eldon.core.events import Question
from eldon.core.text import count, estimate_tokens, one_line
from eldon.core.threads import in_thread
from eldon.core.tool import Effect, Toolset, tool
from eldon.store.memories import Memories, Memory
from eldon.tools.context import ToolContext

MAX_CHARACTERS = 20_000
MAX_RESULTS = 200
DEFAULT_RESULTS = 5
DEFAULT_LISTED = 20

_CATEGORY_WIDTH = 60
_NOTE_TOKENS = 80
_FIRST_USE_SECONDS = 600
_CUES = (
    r"remember(?! to\b)|recall|memori[sz]e|(?:your|to|from) memory|I (?:told|tell) you|store (?:a|the|this|that) fact"
)


@tool(effect=Effect.WRITES_STORE, deadline=_FIRST_USE_SECONDS, cues=_CUES)
async def memory_store(ctx: ToolContext, content: str, category: str = "") -> str:
    """Remember one fact for later runs, as a whole sentence."""
    from eldon.tools.memory.index import Index

    if not (content := content.strip()):
        raise ToolError("content is empty. Give the fact to remember.")
    if len(content) > MAX_CHARACTERS:
        raise ToolError(f"A memory holds up to {MAX_CHARACTERS:,} characters. Store a summary, or write a file.")
    memories = Memories(ctx.database)
    number, is_new = await in_thread(memories.add, content, one_line(category, _CATEGORY_WIDTH))
    if not is_new:
        return f"Already stored, as memory {number}."
    await ctx.resources.get(Index).embed_new(memories, ctx.resources.say)
    return f"Stored as memory {number}."


@tool(effect=Effect.READS_STORE, deadline=_FIRST_USE_SECONDS, cues=_CUES)
async def memory_recall(ctx: ToolContext, query: str, n_results: int = DEFAULT_RESULTS) -> str:
    """Search what you remember, by meaning and exact words."""
    from eldon.tools.memory.index import Index

    if not query.strip():
        raise ToolError("query is empty. Say what to look for, or use memory_list.")
    index = ctx.resources.get(Index)
    found = await index.recall(Memories(ctx.database), query, _clamped(n_results, DEFAULT_RESULTS), ctx.resources.say)
    listing = _listing(found, len(found), ctx.budget) or "No memory matches."
    return f"{listing}\n[{index.problem}]" if index.problem else listing


@tool(effect=Effect.READS_STORE)
def memory_list(ctx: ToolContext, limit: int = DEFAULT_LISTED) -> str:
    """List the newest memories."""
    memories = Memories(ctx.database)
    newest = memories.newest(_clamped(limit, DEFAULT_LISTED))
    return _listing(newest, memories.count(), ctx.budget) or "Nothing is remembered yet."


@tool(effect=Effect.WRITES_STORE)
def memory_forget(ctx: ToolContext, id: int) -> str:
    """Erase a memory."""
    memories = Memories(ctx.database)
    if not (memory := memories.get(id)):
        raise ToolError(f"There is no memory {id}. memory_recall gives their ids.")
    ctx.gate.require(Question(f"forget:{id}", f"Erase memory {id}, which can't be undone", memory.content))
    memories.forget(id)
    return f"Erased memory {id}."


def described(memory: Memory) -> str:
    """The date tells which of two facts that disagree is the later."""
    day = f"{datetime.fromtimestamp(memory.created).astimezone():%Y-%m-%d}"
    return f"{memory.id} ({', '.join(filter(None, [day, memory.category]))}): {memory.content}"


def _clamped(wanted: int, default: int) -> int:
    return min(wanted, MAX_RESULTS) if wanted > 0 else default


def _listing(found: Sequence[Memory], total: int, budget: int) -> str:
    """Whole memories, as many as fit. A first one that is too long by itself is paged by result_read."""
    lines: list[str] = []
    for line in map(described, found):
        budget -= estimate_tokens(line) + 1
        if lines and budget < _NOTE_TOKENS:
            break
        lines.append(line)
    if len(lines) < total:
        lines.append(f"[{len(lines)} of {count(total, 'memory', 'memories')}. Find others with memory_recall.]")
    return "\n".join(lines)


TOOLSET = Toolset(
    "memory",
    "remember and recall facts across runs",
    [memory_store, memory_recall, memory_list, memory_forget],
    cues=r"memories|forget (?:that|what|my|about)",
)
