"""Commands that judge whether work is done."""

from eldon.core.errors import EldonError, ToolError
from eldon.core.task import Check
from eldon.tools.shell.run import parse_line


def users_checks(command: str | None) -> tuple[Check, ...]:
    if command is None:
        return ()
    if problem := command_problem(command):
        raise EldonError(f"The check can't be run: {problem}")
    return (Check("shell", {"cmd": command}, trusted=True),)


def command_problem(command: str) -> str | None:
    try:
        parse_line(command)
    except ToolError as error:
        return str(error)
    return None
