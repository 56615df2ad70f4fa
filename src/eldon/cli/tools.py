"""`eldon tools` and `eldon call`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from eldon.app import open_runtime
from eldon.cli.invoke import Action
from eldon.cli.printing import table
from eldon.cli.terminal import Terminal
from eldon.core.errors import EldonError
from eldon.core.settings import Settings
from eldon.core.task import Rights
from eldon.core.text import one_line, well_formed


def tools(parser: ArgumentParser) -> Action:
    parser.add_argument("set", metavar="SET", nargs="?", help="list only this set; an MCP server is started to ask it")
    parser.add_argument("--json", action="store_true", help="print them as JSON, with their schemas")
    return _tools


def call(parser: ArgumentParser) -> Action:
    parser.add_argument("tool", metavar="TOOL")
    parser.add_argument("arguments", metavar="JSON", nargs="?", default="{}", help="an object; - reads standard input")
    parser.add_argument("--yes", action="store_true", help="grant what would be asked; never what is refused")
    parser.set_defaults(
        json=True, failure_json=lambda why: {"ok": False, "status": "error", "run_id": None, "error": why}
    )
    return _call


async def _tools(arguments: Namespace, settings: Settings) -> int:
    async with open_runtime(settings, Terminal().say) as runtime:
        toolbox = runtime.toolbox
        toolsets = [toolbox.toolset(arguments.set)] if arguments.set else toolbox.toolsets
        if arguments.set:
            await toolsets[0].open()
        found = [tool for toolset in toolsets for tool in toolbox.described(toolset)]
        unopened = [(toolset.name, "…", "on demand", toolset.summary) for toolset in toolsets if not toolset.tools()]
    if arguments.json:
        print(json.dumps(found, indent=1))
    else:
        table([("SET", "TOOL", "STATE", "WHAT IT DOES"), *map(_row, found), *unopened])
    return 0


def _row(tool: dict[str, Any]) -> tuple[str, ...]:
    state = "ready" if tool["ready"] else "not set up"
    return tool["toolset"], tool["name"], state, tool["missing"] or one_line(tool["description"], 90)


async def _call(arguments: Namespace, settings: Settings) -> int:
    text = sys.stdin.read() if arguments.arguments == "-" else arguments.arguments
    try:
        values = json.loads(
            well_formed(json.dumps(json.loads(text.removeprefix("\ufeff")), ensure_ascii=False, allow_nan=False))
        )
    except (ValueError, RecursionError) as error:
        raise EldonError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(values, dict):
        raise EldonError("""The arguments must be a JSON object, such as '{"path": "notes.txt"}'.""")
    terminal = Terminal()
    async with open_runtime(settings, terminal.say) as runtime:
        run = runtime.call(arguments.tool, values, Rights(approve_all=arguments.yes))
        ended = await run.drive(approver=terminal.approve)
    ok = ended.status == "done"
    print(json.dumps({"ok": ok, "status": ended.status, "run_id": run.id, "result" if ok else "error": ended.answer}))
    if ended.status == "needs_approval":
        terminal.line("Add --yes to allow it.")
    return 0 if ok else 1
