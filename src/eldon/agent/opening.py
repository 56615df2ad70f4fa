"""All that a run is told and given before its first step."""

from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from eldon.agent import examples, prefix
from eldon.agent.glances import glances, look_up
from eldon.agent.mentions import mentions_in
from eldon.agent.toolbox import Toolbox
from eldon.agent.wording import wishes_in
from eldon.core.events import RunStarted
from eldon.core.settings import Settings
from eldon.safety.roots import Roots


def oriented(start: RunStarted, settings: Settings, toolbox: Toolbox) -> RunStarted:
    assert start.profile is not None
    task, workspace, context = start.task, Path(start.workspace), start.profile.context
    roots = Roots(workspace, settings.home)
    paths, briefings = prefix.survey(roots), prefix.briefings(workspace, toolbox)
    named = mentions_in(task.text, roots, paths)
    wishes = wishes_in(task.text, named)
    owed = [path for check in task.checks if task.job and (path := check.arguments.get("path")) in named.absent]
    wishes = replace(wishes, new_files=tuple(dict.fromkeys([*wishes.new_files, *owed])))
    # A planner often leaves a job's source unsaid, though the goal names it.
    sources = named.present or (mentions_in(task.job.goal, roots, paths).present if task.job else ())
    missing = () if wishes.new_files or wishes.a_change or task.job else named.absent
    tools = tuple(tool.spec for tool in toolbox.ready(toolbox.core.tools()))
    opened = toolbox.called_for(task.text, workspace)
    guided = not start.profile.has_own_calls if settings.guided is None else settings.guided
    return replace(
        start,
        # A briefing comes from files, so the run has read something before its first step.
        task=replace(task, rights=replace(task.rights, exposed=task.rights.exposed or bool(briefings))),
        system=prefix.system_text(settings.home, toolbox),
        tools=tools,
        example=examples.fixed_examples(tools, context) if guided else (),
        opened=opened,
        opened_example=examples.called_for(task.text, tools, opened, context) if guided else (),
        orientation=prefix.orientation(datetime.fromisoformat(start.time), paths, guided=guided),
        briefing=briefings,
        guided=guided,
        wishes=wishes,
        glances=()
        if task.answer_only
        else (*glances(sources, missing, roots, paths), *look_up(task.text, named.present, roots)),
    )
