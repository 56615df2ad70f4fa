"""What the page can see of runs, and do with them."""

import json
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from eldon.agent.driven import Approver
from eldon.agent.recorder import status_of
from eldon.agent.replay import prompts_of
from eldon.agent.runtime import Runtime
from eldon.agent.undoing import account, take_back
from eldon.core.errors import EldonError
from eldon.core.events import ApprovalAsked, Question, RunStarted, Scope
from eldon.core.text import printable
from eldon.core.threads import in_thread
from eldon.goals.state import GoalState
from eldon.safety.undo.diff import unified_diff
from eldon.schedule import by_hand
from eldon.server import approval
from eldon.server.backend import Backend
from eldon.server.page.blocks import blocks
from eldon.server.page.desk import Desk, Draft
from eldon.server.page.markdown import tree
from eldon.store.changes import Changes
from eldon.store.journal import RUNNING, RunRow

MAX_DIFF_CHARACTERS = 500_000

_ENTRIES_AT_ONCE = 500
_WAIT_SECONDS = 0.5

Count = Annotated[int, Meta(ge=0, le=1 << 62)]


class Runs:
    def __init__(self, runtime: Runtime, desk: Desk, backend: Backend) -> None:
        self._runtime, self._journal, self._desk, self._backend = runtime, runtime.journal, desk, backend

    async def listing(self, status: str = "", limit: Annotated[int, Meta(ge=1, le=5000)] = 50) -> list[dict[str, Any]]:
        rows = self._journal.runs(last=limit, status=status or None, unanswered=status == "needs_approval")
        return [self._described(row) for row in rows]

    async def feed(self, run: str, after: Count = 0, revision: Count = 0) -> dict[str, Any]:
        """The run as it stands, and its blocks past entry `after`. While it works, this waits a little for news."""
        row, draft = self._journal.find(run), self._desk.drafts.get(run)
        has_no_news = draft.revision == revision if draft else not self._journal.story(row.id, after, 1)
        if row.status == RUNNING and has_no_news:
            await self._desk.news(row.id, _WAIT_SECONDS)
        # The status is read first, so that an ended run comes with all of its entries.
        described = self._described(row := self._journal.find(row.id))
        entries = self._journal.story(row.id, after, _ENTRIES_AT_ONCE)
        draft, changes = self._desk.drafts.get(row.id), Changes(self._runtime.database)
        return described | {
            "blocks": [block for entry in entries for block in blocks(entry)],
            "after": entries[-1].number if entries else after,
            "more": len(entries) == _ENTRIES_AT_ONCE,
            "revision": draft.revision if draft else 0,
            "draft": draft and _drafted(draft),
            "question": self._question(row),
            "is_last": self._journal.is_last(row.id),
            "jobs": self._jobs(row) if row.origin == "goal" else None,
            "changes": changes.standing(self._journal.with_jobs(row.id)),
        }

    async def prompt(self, run: str, number: Count) -> dict[str, Any]:
        """The prompt that entry `number` replies to: exactly as it was sent, and as text."""
        earlier = [entry for entry in self._journal.entries(run_id=run, kind="prompted") if entry.number < number]
        if not earlier:
            raise EldonError("That step has no prompt.")
        prompt = await in_thread(lambda: next(islice(prompts_of(self._journal, run), len(earlier) - 1, None)))
        start = self._journal.entries(run_id=run, kind="run_started")[0].event
        assert isinstance(start, RunStarted) and start.profile
        if start.profile.has_grammar:
            text = "".join([await self._spelled(piece, start.profile.name) for piece in prompt])
        else:
            text = json.dumps(prompt, indent=1, ensure_ascii=False)
        return {"text": printable(text), "exact": prompt}

    async def diff(self, run: str) -> dict[str, Any]:
        row, runtime = self._journal.find(run), self._runtime
        runs = self._journal.with_jobs(row.id)
        text = await in_thread(unified_diff, runtime.database, runtime.settings.home, Path(row.workspace), runs)
        rest = f"\n# The rest is too long to show here: eldon show {row.id}" * (len(text) > MAX_DIFF_CHARACTERS)
        return {"text": printable(text[:MAX_DIFF_CHARACTERS]) + rest}

    async def undo(self, run: str, redo: bool = False) -> dict[str, Any]:
        row, runtime = self._journal.find(run), self._runtime
        if status_of(self._journal.find(self._journal.newest_after(row.id)), runtime.settings.home) == RUNNING:
            raise EldonError("ELDON is still working. Wait for it, or stop it first.")
        outcome = await in_thread(lambda: take_back(runtime.database, runtime.settings.home, row, redo=redo))
        return {"lines": list(account(row, outcome, redo=redo)), "is_whole": outcome.is_whole}

    async def resume(self, run: str) -> str:
        return await self._take_up(self._journal.find(run))

    async def answer(self, run: str, scope: Scope, asked: Count) -> str:
        """`asked` is the entry of the question that the user saw, so that a yes can't reach another one."""
        row = self._journal.find(run)
        if (open_question := self._asked(row)) is None or open_question[0] != asked:
            raise EldonError("That question is no longer open.")
        if scope == "no":
            return await self._take_up(row, declined=True)
        return await self._take_up(row, approval.approver(open_question[1], scope))

    async def stop(self, run: str) -> None:
        await self._desk.stop(run)

    async def _take_up(self, row: RunRow, approver: Approver | None = None, *, declined: bool = False) -> str:
        resume = partial(by_hand.resume, self._runtime, row.id, approver=approver, declined=declined)
        return await self._desk.begin(resume)

    def _described(self, row: RunRow) -> dict[str, Any]:
        is_passed_over = row.status == "needs_approval" and not self._journal.is_last(row.id)
        status = "unanswered" if is_passed_over else status_of(row, self._runtime.settings.home)
        return row._asdict() | {"status": status}

    def _asked(self, row: RunRow) -> tuple[int, Question] | None:
        if row.status != "needs_approval" or not self._journal.is_last(row.id):
            return None
        asking = self._journal.runs(parent=row.id, last=1)[0] if row.origin == "goal" else row
        [entry] = self._journal.entries(run_id=asking.id, kind="approval_asked", last=1)
        event = entry.event
        assert isinstance(event, ApprovalAsked)
        return entry.number, event.question

    def _question(self, row: RunRow) -> dict[str, Any] | None:
        if (asked := self._asked(row)) is None:
            return None
        number, question = asked
        texts = {name: printable(getattr(question, name)) for name in ("key", "summary", "detail")}
        return texts | {"asked": number, "lasting": question.lasting}

    def _jobs(self, row: RunRow) -> list[dict[str, str]]:
        state = GoalState.of(self._journal.events(row.id))
        return [{"id": job.id, "title": job.job.title, "mark": job.mark} for job in state.jobs]

    async def _spelled(self, piece: str | list[int | str], model: str) -> str:
        if isinstance(piece, str):
            return piece
        return await self._backend.detokenized(piece, model) or f"⟦tokens {' '.join(map(str, piece))}⟧"


def _drafted(draft: Draft) -> dict[str, Any]:
    return {"thought": printable(draft.thought), "markdown": tree(printable(draft.text)), "progress": draft.progress}
