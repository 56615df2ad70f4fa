"""The `schedule` toolset."""

from typing import TYPE_CHECKING

from eldon.agent.context import LoopContext
from eldon.core.errors import ToolError
from eldon.core.events import Question
from eldon.core.text import one_line
from eldon.core.tool import Effect, Toolset, tool

if TYPE_CHECKING:
    from eldon.schedule.entries import Entry
    from eldon.schedule.timetable import Timetable

MAX_TURNS = 200


@tool(effect=Effect.WRITES_STORE)
def task_schedule(
    ctx: LoopContext, name: str, prompt: str, cron: str, enabled: bool = True, max_turns: int = 0, wiggum: bool = False
) -> str:
    """Run a prompt again and again, by the clock. The same name replaces a task.

    Args:
        cron: minute hour day month weekday, in local time
        wiggum: Split it into jobs.
    """
    from eldon.schedule.entries import Entry

    timetable, name = _timetable(ctx), name.strip()
    if fault := Entry(name, prompt, cron).fault(timetable.clock()):
        raise ToolError(fault[1])

    def vet(old: Entry | None) -> None:
        if old and old.is_privileged and not _is_the_user(ctx):
            raise ToolError(f"The user has given {name} rights or a delivery, so only they may change it.")
        summary = f"{'Replace the scheduled task' if old else 'Schedule the task'} {name}"
        detail = f"When: {cron}{'' if enabled else ' (disabled)'}\nIn: {ctx.workspace}\n{prompt}"
        ctx.gate.require(Question(f"schedule:{name}", summary, detail + (f"\nBefore: {old.prompt}" if old else "")))

    fields = {"prompt": prompt, "cron": cron, "enabled": enabled, "wiggum": wiggum, "workspace": str(ctx.workspace)}
    limit = {"max_turns": min(max_turns, MAX_TURNS)} if max_turns > 0 else {}
    entry = timetable.put(name, fields | limit | {"made_by": None if _is_the_user(ctx) else ctx.run_id}, vet)
    return f"Scheduled {name}: {_next(timetable, entry)}. It runs while `eldon serve` or `eldon schedule daemon` does."


@tool(effect=Effect.READS_STORE)
def task_list(ctx: LoopContext, enabled_only: bool = False) -> str:
    """List the scheduled tasks."""
    from eldon.schedule.overview import last_run

    timetable, lines = _timetable(ctx), []
    for entry in timetable.entries.values():
        if entry.enabled or not enabled_only:
            last = last_run(timetable.standings.of(entry.name), ctx.settings.home)
            outcome = f"; last {last['status']}: {one_line(last['answer'], 100)}" if last else ""
            lines.append(
                f"{entry.name} ({entry.cron}): {one_line(entry.prompt, 100)}\n {_next(timetable, entry)}{outcome}"
            )
    return "\n".join(filter(None, [timetable.problem, *lines])) or "No task is scheduled."


@tool(effect=Effect.WRITES_STORE)
def task_remove(ctx: LoopContext, name: str) -> str:
    """Remove a scheduled task."""

    def vet(old: "Entry") -> None:
        if not _is_the_user(ctx) and (old.made_by != ctx.run_id or old.is_privileged):
            ctx.gate.require(Question(f"unschedule:{old.name}", f"Remove the scheduled task {old.name}", old.prompt))

    _timetable(ctx).remove(name.strip(), vet)
    return f"Removed {name}."


def _timetable(ctx: LoopContext) -> "Timetable":
    from eldon.schedule.timetable import Timetable

    return Timetable(ctx.database, ctx.settings.home)


def _is_the_user(ctx: LoopContext) -> bool:
    return ctx.state.task.origin == "call"


def _next(timetable: "Timetable", entry: "Entry") -> str:
    if not entry.enabled:
        return "disabled"
    return f"next {next(entry.due_after(timetable.clock())).astimezone():%A %Y-%m-%d %H:%M}"


_TIMES = r"(mon|tues|wednes|thurs|fri|satur|sun|week)day|morning|evening|night|(day|week|hour) at|\d+ (minutes|hours)"
TOOLSET = Toolset(
    "schedule",
    "recurring tasks",
    [task_schedule, task_list, task_remove],
    cues=rf"scheduled tasks?|schedule (an?|this|it|that)|cron|every ({_TIMES})",
)
