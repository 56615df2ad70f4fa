"""`code_run`: Python in the sandbox."""

import re

from eldon.core.errors import Slip
from eldon.core.tool import Effect, tool
from eldon.safety.sandbox import Stage
from eldon.tools.confined import DEADLINE, MAX_SECONDS, confined, outcome, python_for
from eldon.tools.context import ToolContext

DEFAULT_SECONDS = 60

_COMMAND_LINE = re.compile(
    r"!?(?:python3?|pytest|pip|node|npm|git|ls|cat|mv|cp|rm|mkdir) +(?!(?:if|in|is|and|or|not) )(?:-\w|\w).*"
)

# Models write code as for a notebook, so a last expression is printed. Tracebacks show only their code.
_RUNNER = """
import ast, linecache, sys, traceback
source = open(sys.argv.pop(), encoding="utf-8").read()
linecache.cache["<code>"] = (len(source), None, source.splitlines(True), "<code>")
main = sys.modules["__main__"] = type(sys)("__main__")
try:
    tree = compile(source, "<code>", "exec", ast.PyCF_ONLY_AST)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<code>", "exec"), vars(main))
    value = last and eval(compile(ast.Expression(last.value), "<code>", "eval"), vars(main))
    if value is not None:
        print(value)
except Exception as error:
    traceback.print_exception(type(error), error, error.__traceback__.tb_next)
    sys.exit(1)
"""


@tool(effect=Effect.RUNS_CODE, deadline=DEADLINE)
async def code_run(ctx: ToolContext, code: str, timeout: int = DEFAULT_SECONDS) -> str:
    """Run Python in the workspace and get what it prints."""
    if _COMMAND_LINE.fullmatch(line := re.sub(r"^[\w./-]+\.py$", r"python \g<0>", code.strip())):
        raise Slip(f"That isn't Python code. Call shell with: {line.lstrip('!')}")
    async with confined(ctx, code, min(timeout, MAX_SECONDS) if timeout > 0 else DEFAULT_SECONDS) as session:
        script = session.temp / "code"
        script.write_text(code, "utf-8")
        exit_code = await session.run([Stage([python_for(ctx), "-u", "-B", "-c", _RUNNER, str(script)])], ctx.workspace)
    return outcome(ctx, session.output, exit_code)
