"""Running a skill: in the sandbox, in a process of its own."""

import hashlib
import json
import re
import sys
from functools import partial

from eldon.core.errors import ToolError
from eldon.core.events import Question
from eldon.core.messages import Arguments
from eldon.core.text import tail
from eldon.core.tool import Effect, Tool
from eldon.tools.confined import DEADLINE, python_for
from eldon.tools.context import ToolContext
from eldon.tools.exchange import exchange
from eldon.tools.skills.source import Skill

_NETWORK_IMPORT = re.compile(
    r"^\s*(?:import|from) .*\b(?:requests|httpx2?|aiohttp|urllib3?|http|socket|smtplib)\b", re.M
)
_NETWORK_HINT = 'A skill has no network unless its code says TOOL_META = {"network": True}.'

# The result keeps standard output to itself; what the skill prints goes to standard error.
_RUNNER = """
import json, linecache, os, sys, traceback, types
reply = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
os.dup2(2, 1)
file, source, args = json.load(sys.stdin)
linecache.cache[file] = (len(source), None, source.splitlines(True), file)
skill = sys.modules["eldon_skill"] = types.ModuleType("eldon_skill")
try:
    exec(compile(source, file, "exec"), vars(skill))
    result = skill.run(args)
    if isinstance(result, types.CoroutineType):
        import asyncio
        result = asyncio.run(result)
    if not isinstance(result, dict):
        sys.exit(f"run must return a dict, and it returned {result!r:.200}")
    reply.write(json.dumps(result, ensure_ascii=False, default=str))
    reply.close()
except Exception as error:
    traceback.print_exception(type(error), error, error.__traceback__.tb_next)
    sys.exit(1)
"""


def as_tool(skill: Skill) -> Tool:
    effect = Effect.RUNS_CODE | Effect.NETWORK if skill.network else Effect.RUNS_CODE
    return Tool(skill.spec, partial(run, skill), effect, DEADLINE, foreign=True)


async def run(skill: Skill, ctx: ToolContext, arguments: Arguments) -> str:
    """What runs is the source that was read and shown, whatever has happened to its file since."""
    name = skill.spec.name
    shown = f"{skill.source.rstrip()}\n\nargs = {json.dumps(arguments, ensure_ascii=False)}"
    if skill.network:
        version = hashlib.sha256(skill.source.encode()).hexdigest()[:32]
        summary = f"Let this version of the skill {name} use the network"
        ctx.gate.require(Question(f"skill:{name}:{version}", summary, shown, lasting=True))
    # The model can write to the workspace, so approved code must import nothing from there or its virtualenv.
    python = [sys.executable if skill.network else python_for(ctx), "-I", "-X", "utf8", "-u", "-B", "-c", _RUNNER]
    message = json.dumps([f"<{name}>", skill.source, arguments])
    ran = await exchange(ctx, shown, python, message, skill.seconds, network=skill.network)
    if ran.exit_code == 0 and ran.reply:
        return ran.reply
    hint = _NETWORK_HINT if not skill.network and _NETWORK_IMPORT.search(skill.source) else ""
    ending = f"[{name} ended without a result, exit code {ran.exit_code}. skill_make replaces it.]"
    raise ToolError("\n".join(filter(None, [tail(ran.printed.strip(), ctx.budget // 2), ending, hint])))
