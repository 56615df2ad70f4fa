"""A journal's entries as the blocks that the page shows."""

import json
from collections.abc import Iterator
from typing import Any

from eldon.agent.views import Story
from eldon.core import events as ev
from eldon.core.goal_events import JobStarted, Planned
from eldon.core.messages import ANSWER_TOOL, Call
from eldon.core.text import count, printable
from eldon.server.page.markdown import tree
from eldon.store.journal import Entry

MAX_SHOWN = 30_000

Block = dict[str, Any]


def blocks(entry: Entry) -> Iterator[Block]:
    for block in _blocks(entry.event):
        yield block | {"run": entry.run_id, "number": entry.number, "time": entry.time}


def _blocks(event: ev.Event) -> Iterator[Block]:
    match event:
        case ev.RunStarted(task) if not task.parent:
            yield {"kind": "task", "text": _shown(task.text or task.history[-1].text)}
        case JobStarted(job_id):
            yield {"kind": "job", "id": job_id}
        case Planned(jobs):
            yield {"kind": "note", "text": f"Planned {count(len(jobs), 'job')}."}
        case ev.Replied(reply, usage):
            yield {"kind": "step", "cached": usage.cached, "prefilled": usage.prefilled, "decoded": usage.decoded}
            if reply.thought:
                yield {"kind": "thought", "text": _shown(reply.thought)}
            if reply.fault:
                yield {"kind": "note", "text": Story().line(event)}
                return
            calls = [_call(call) for call in reply.calls if call.name != ANSWER_TOOL]
            yield from [{"kind": "remark", "markdown": tree(printable(reply.text))}] if calls and reply.text else ()
            yield from calls
        case ev.CallStarted(call) if call.name != ANSWER_TOOL:
            yield _call(call)
        case ev.CallFinished(call_id, name, text, failed, seconds) if name != ANSWER_TOOL:
            yield {"kind": "result", "id": call_id, "text": _shown(text), "failed": failed, "seconds": seconds}
        case ev.ApprovalAnswered(scope):
            yield {"kind": "note", "text": _ANSWERS[scope]}
        case ev.Folded():
            yield {"kind": "note", "text": Story().line(event)}
        case ev.RunEnded("done", answer) if answer:
            yield {"kind": "answer", "markdown": tree(printable(answer))}
        case ev.RunEnded(status, answer) if status not in ("done", "needs_approval"):
            yield {"kind": "ending", "status": status, "text": _shown(answer)}


_ANSWERS = {
    "once": "You allowed it once.",
    "run": "You allowed it for the rest of this work.",
    "always": "You allowed it from now on.",
    "no": "You declined it.",
}


def _call(call: Call) -> Block:
    values = {
        name: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for name, v in call.arguments.items()
    }
    return {"kind": "call", "id": call.id, "name": call.name, "arguments": {k: _shown(v) for k, v in values.items()}}


def _shown(text: str) -> str:
    more = f"\n[{len(text) - MAX_SHOWN:,} more characters, which `eldon show --json` gives.]"
    return printable(text[:MAX_SHOWN]) + more * (len(text) > MAX_SHOWN)
