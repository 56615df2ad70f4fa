"""Loading an Agent Skill, and running its scripts."""

from collections.abc import Sequence

from eldon.core.errors import ToolError
from eldon.core.events import ToolsOpened
from eldon.core.tool import Effect, tool
from eldon.safety.sandbox import Stage
from eldon.tools.agent_skills.folders import AgentSkill, described, discover, read_bounded
from eldon.tools.confined import DEADLINE, confined, outcome, python_for
from eldon.tools.context import ToolContext

SCRIPT_SECONDS = 120

_MOST_MATCHES = 10


@tool(effect=Effect.READS_FILES)
def skill_read(ctx: ToolContext, name: str, file: str = "") -> str:
    """Get a skill's instructions, or a file that they mention."""
    skill = _find(ctx, name)
    if file.strip():
        return read_bounded(skill.file(file))
    instructions = skill.read()[1]
    if not skill.is_users_own:
        return f"[Its files are in {ctx.shown(skill.folder)}]\n{instructions}"
    if any(skill.folder.rglob("*.py")):
        # No other tool reaches into ELDON's home.
        ctx.events.append(ToolsOpened((skill_script.spec,)))
    return instructions


@tool(effect=Effect.RUNS_CODE, deadline=DEADLINE)
async def skill_script(ctx: ToolContext, name: str, file: str, args: Sequence[str] = ()) -> str:
    """Run a Python file of the skill called name."""
    skill = _find(ctx, name)
    script = skill.file(file)
    shown = f"{read_bounded(script).rstrip()}\n\nsys.argv[1:] = {list(args)}"
    async with confined(ctx, shown, SCRIPT_SECONDS, readable=[skill.folder] if skill.is_users_own else []) as session:
        exit_code = await session.run([Stage([python_for(ctx), "-u", "-B", str(script), *args])], ctx.workspace)
    return outcome(ctx, session.output, exit_code)


def _find(ctx: ToolContext, name: str) -> AgentSkill:
    skills, wanted = discover(ctx.gate.roots, ctx.settings.home), name.strip().lower()
    if wanted in skills:
        return skills[wanted]
    summaries = ((name, skill.summary()) for name, skill in skills.items())
    near = [(name, summary) for name, summary in summaries if wanted in f"{name} {summary}".lower()]
    hint = f" These mention it:\n{described(dict(near[:_MOST_MATCHES]), 100)}" if near else ""
    raise ToolError(f"There is no skill called {name}.{hint}")
