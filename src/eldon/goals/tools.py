"""The `planning` toolset. A plan made here is a goal that has not been run, so `eldon resume` can run it."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from eldon.agent.context import LoopContext
from eldon.core.errors import ToolError
from eldon.core.events import Answered, FoldRequested, GaveUp, LoopChanged
from eldon.core.goal_events import DEFAULT_JOBS, GoalSet, JobMarked, Mark
from eldon.core.task import Task
from eldon.core.text import one_line
from eldon.core.threads import in_thread
from eldon.core.tool import Effect, Toolset, tool
from eldon.tools.confined import DEADLINE
from eldon.tools.files.access import existing_file
from eldon.tools.files.read import text_encoding

if TYPE_CHECKING:
    from eldon.goals.runner import Goal

MAX_PLANNED_JOBS = 32
MAX_OPEN_LOOPS = 20
_SMALLEST_CHUNK = 50
_LOOP_WIDTH = 200


@tool(effect=Effect.READS_STORE | Effect.WRITES_STORE, deadline=900)
async def goal_plan(ctx: LoopContext, goal: str, max_jobs: int = 0, token_budget: int = 0) -> str:
    """Split a large goal into jobs, for you to do in order."""
    most = min(max_jobs, MAX_PLANNED_JOBS) if max_jobs > 0 else DEFAULT_JOBS
    return await _plan(ctx, goal, GoalSet(most, max(token_budget, 0), plan_only=True))


@tool(effect=Effect.READS_FILES | Effect.WRITES_STORE)
async def roadmap_chunk(ctx: LoopContext, path: str, chunk_size_tokens: int = 0) -> str:
    """Make a job of each section of a Markdown file."""
    from eldon.core.handwritten import read_small
    from eldon.goals.roadmap import SECTION_TOKENS, roadmap_plan

    file = existing_file(ctx, path)
    text_encoding(file, path)
    tokens = max(chunk_size_tokens, _SMALLEST_CHUNK) if chunk_size_tokens > 0 else SECTION_TOKENS
    plan = await in_thread(lambda: roadmap_plan(ctx.shown(file), read_small(file), tokens))
    return await _plan(ctx, plan.goal, GoalSet(plan_only=True, jobs=plan.jobs))


@tool(effect=Effect.READS_FILES | Effect.RUNS_CODE | Effect.WRITES_STORE, deadline=DEADLINE)
async def goal_check(ctx: LoopContext, job_id: str, status: Mark, result: str = "") -> str:
    """Say how a job stands. done runs its check."""
    from eldon.goals.checklist import job_line

    if job := ctx.state.task.job:
        return _mark_own_job(ctx, job.job_id, job_id, status, result)
    goal = _current_plan(ctx)
    found = next((job for job in goal.state.jobs if _number(job.id) == _number(job_id)), None)
    if found is None:
        raise ToolError(f"There is no job {job_id}. There are: {', '.join(job.id for job in goal.state.jobs)}.")
    for check in found.checks if status == "done" else ():
        try:
            await (await ctx.runtime.toolbox.obtain(check.tool)).handler(ctx, check.arguments)
        except ToolError as error:
            raise ToolError(f"{found.id} is not done: its check fails.\n{error}") from None
    goal.note(JobMarked(found.id, status, result))
    left = goal.state.left
    return f"{job_line(found)}\n" + (f"{len(left)} left. Next: {job_line(left[0])}" if left else "No job is left.")


@tool(effect=Effect.NONE)
async def ctx_compress(ctx: LoopContext, budget_tokens: int = 0, include_loops: bool = True) -> str:
    """Fold your older steps into a line each, to make room.

    Args:
        include_loops: false forgets the open loops.
    """
    ctx.events.append(FoldRequested(budget_tokens if budget_tokens > 0 else None, include_loops))
    return "Older steps will be folded. result_read still gives any of them in full."


@tool(effect=Effect.NONE)
async def loop_open(ctx: LoopContext, task: str) -> str:
    """Note something to come back to. You are reminded until you close it."""
    carried = ctx.state.carried
    if not (task := one_line(task, _LOOP_WIDTH)):
        raise ToolError("Say what there is to come back to.")
    if same := next((loop for loop in carried.loops.values() if loop.task == task), None):
        return f"That is already open, as {same.loop_id}."
    if len(carried.loops) >= MAX_OPEN_LOOPS:
        raise ToolError(f"{MAX_OPEN_LOOPS} loops are open. Close one first.")
    ctx.events.append(loop := LoopChanged(f"L{carried.loops_opened + 1}", task))
    return f"Opened {loop.loop_id}."


@tool(effect=Effect.NONE, ids={"loop_id": r"\bL\d+\b"})
async def loop_update(ctx: LoopContext, loop_id: str, step: str) -> str:
    """Note how far an open loop has got."""
    loop = _open_loop(ctx, loop_id)
    ctx.events.append(LoopChanged(loop.loop_id, loop.task, one_line(step, _LOOP_WIDTH)))
    return f"Updated {loop.loop_id}."


@tool(effect=Effect.NONE, ids={"loop_id": r"\bL\d+\b"})
async def loop_close(ctx: LoopContext, loop_id: str, outcome: str = "") -> str:
    """Close an open loop."""
    loop = _open_loop(ctx, loop_id)
    ctx.events.append(LoopChanged(loop.loop_id, loop.task, one_line(outcome, _LOOP_WIDTH), closed=True))
    return f"Closed {loop.loop_id}."


async def _plan(ctx: LoopContext, text: str, options: GoalSet) -> str:
    from eldon.goals.briefs import description
    from eldon.goals.runner import start_goal

    asking = ctx.state.task
    if asking.job:
        raise ToolError("You are already doing one job of a plan. Do that job.")
    # Whoever runs the plan later grants their own rights.
    rights = replace(ctx.state.rights, grants=(), approve_all=False, exposed=True)
    parent = None if asking.origin == "call" else ctx.run_id
    task = Task(text, ctx.settings.max_turns, rights=rights, background=asking.background, parent=parent)
    goal = start_goal(ctx.runtime, task, options, ctx.workspace)
    if (ended := await goal.drive()).status != "done":
        raise ToolError(ended.answer)
    jobs = [f"{job.id}: {description(job)}" for job in goal.state.jobs]
    return "\n\n".join([*jobs, "Do them in order, and call goal_check after each."])


def _current_plan(ctx: LoopContext) -> "Goal":
    """The newest plan of this conversation; for `eldon call`, of this workspace."""
    from eldon.goals.runner import Goal

    journal = ctx.runtime.journal
    if ctx.state.task.origin == "call":
        rows = journal.runs(origin="goal", workspace=str(ctx.workspace), last=1)
    else:
        runs = dict.fromkeys(reversed(ctx.state.carried.result_runs.values()))
        rows = [row for run_id in runs for row in journal.runs(parent=run_id, origin="goal", status="done")]
    if not rows:
        raise ToolError("There is no plan. Make one with goal_plan.")
    return Goal(ctx.runtime, rows[0].id, journal.events(rows[0].id))


def _mark_own_job(ctx: LoopContext, own: str, job_id: str, status: Mark, result: str) -> str:
    if _number(job_id) != _number(own):
        raise ToolError(f"Your job is {own}. Other runs do the others.")
    if status in ("pending", "active"):
        return f"Go on with {own}."
    if not result.strip():
        raise ToolError("Give a result: what you found or did, or what stops you.")
    ctx.events.append(Answered(result) if status == "done" else GaveUp(result))
    return "Noted."


def _open_loop(ctx: LoopContext, loop_id: str) -> LoopChanged:
    loops = ctx.state.carried.loops
    if loop := loops.get(f"L{_number(loop_id)}"):
        return loop
    raise ToolError(f"There is no open loop {loop_id}. " + (f"Open: {', '.join(loops)}." if loops else "None is open."))


def _number(name: str) -> str:
    """`job-01`, `job_1` and `1` are the same to a small model."""
    return "".join(filter(str.isdigit, name)).lstrip("0")


TOOLSET = Toolset(
    "planning",
    "plan jobs, track loose ends, free context",
    [goal_plan, goal_check, roadmap_chunk, ctx_compress, loop_open, loop_update, loop_close],
    cues="open loops?",
)
