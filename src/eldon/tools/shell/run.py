"""The `shell` tool."""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from eldon.core.errors import ToolError, explain
from eldon.core.threads import in_thread
from eldon.core.tool import Effect, tool
from eldon.safety.gate import ApprovalNeeded
from eldon.safety.sandbox import Session, Stage
from eldon.tools.confined import DEADLINE, confined, outcome
from eldon.tools.context import ToolContext
from eldon.tools.shell.parse import Pipeline, parse
from eldon.tools.shell.plan import Planned

SECONDS = 300
_NOT_FOUND = 127


@tool(effect=Effect.RUNS_CODE, deadline=DEADLINE)
async def shell(ctx: ToolContext, cmd: str) -> str:
    """Run a command line, such as mv, cp, rm or python."""
    pipelines = parse_line(cmd)
    await in_thread(_clear_in_advance, ctx, pipelines, cmd)
    folder, exit_code, notes = ctx.workspace, 0, ""
    async with confined(ctx, cmd, SECONDS) as session:
        for pipeline in pipelines:
            if pipeline.joiner != ";" and (pipeline.joiner == "&&") != (exit_code == 0):
                continue
            try:
                if (destination := _destination(ctx, pipeline, folder)) is None:
                    exit_code = await _run(ctx, session, pipeline, folder, cmd)
                elif destination.is_dir():
                    folder, exit_code = destination, 0
                else:
                    raise ToolError(f"cd: there is no folder {ctx.shown(destination)}")
            except (ToolError, OSError) as error:
                exit_code, notes = _NOT_FOUND, f"{notes}{explain(error)}\n"
            except ApprovalNeeded as needed:
                # Earlier commands have changed what this one means. Asking now would run them twice.
                raise ToolError(
                    f"{session.output}Stopped before a step that needs approval: {needed}. Run it alone."
                ) from None
    if pipelines[-1].commands[0].words[0].text == "cd" and exit_code == 0:
        notes += "[cd lasts only for its own line. Write: cd FOLDER && COMMAND]"
    return outcome(ctx, session.output + notes, exit_code)


def parse_line(cmd: str) -> list[Pipeline]:
    return parse(cmd, backslash_escapes=sys.platform != "win32")


def _clear_in_advance(ctx: ToolContext, pipelines: list[Pipeline], line: str) -> None:
    """Meet every refusal, and then every question, before anything runs."""
    folder, planned = ctx.workspace, []
    for pipeline in pipelines:
        if destination := _destination(ctx, pipeline, folder):
            folder = destination
        else:
            planned += [(Planned.of(ctx, command, folder), folder) for command in pipeline.commands]
    for plan, folder in planned:
        # A file may be made by an earlier command, but a program that isn't installed is no use asking about.
        if not os.path.dirname(plan.words[0]) and plan.argv(ctx, folder) is None and len(pipelines) == 1:
            raise ToolError(f"There is no program called {plan.words[0]}.")
        ctx.gate.command(plan.words, line, installed=plan.is_installed(ctx, folder))


def _destination(ctx: ToolContext, pipeline: Pipeline, folder: Path) -> Path | None:
    """Where `pipeline` goes, if it is a `cd`."""
    words = [word.text for word in pipeline.commands[0].words]
    if words[0] != "cd" or len(pipeline.commands) > 1:
        return None
    return ctx.gate.readable(words[-1], folder) if len(words) > 1 else ctx.workspace


async def _run(ctx: ToolContext, session: Session, pipeline: Pipeline, folder: Path, line: str) -> int:
    # Planned again, because earlier commands may have made files, and links.
    plans = [await in_thread(Planned.of, ctx, command, folder) for command in pipeline.commands]
    stages = []
    for plan in plans:  # All of them, before a redirection empties any file.
        network = ctx.gate.command(plan.words, line, installed=plan.is_installed(ctx, folder))
        if (argv := plan.argv(ctx, folder)) is None:
            raise ToolError(f"There is no program called {plan.words[0]}.")
        stages.append(Stage(argv, plan.environment, network))
    with ExitStack() as files:
        stages = [_redirected(ctx, stage, plan, files) for stage, plan in zip(stages, plans, strict=True)]
        return await session.run(stages, folder)


def _redirected(ctx: ToolContext, stage: Stage, plan: Planned, files: ExitStack) -> Stage:
    """From left to right, so `2>&1 >file` sends only stdout to the file."""
    for how, target in plan.redirects:
        if isinstance(target, str):
            sink = stage.stdout if target == "stdout" else stage.stderr
        elif how == "<":
            stage = replace(stage, stdin=files.enter_context(target.open("rb")))
            continue
        else:
            if target != Path(os.devnull) and not target.is_relative_to(ctx.workspace):
                files.enter_context(ctx.undo.changing(target))  # Snapshots cover only the workspace.
            sink = files.enter_context(target.open("ab" if how.endswith(">>") else "wb"))
        if not how.startswith("2"):
            stage = replace(stage, stdout=sink)
        if how.startswith(("2", "&")):
            stage = replace(stage, stderr=sink)
    return stage
