"""Write docs/tools.md from the tools' own declarations."""

import json
import tempfile
from pathlib import Path

from eldon.app import toolsets
from eldon.core.home import Home
from eldon.core.messages import Schema
from eldon.core.settings import Settings
from eldon.core.tool import Effect, Tool

PAGE = Path(__file__).parents[1] / "docs" / "tools.md"

_INTRODUCTION = """# Tools

Generated from the declarations by `python scripts/tool_reference.py`. The descriptions are those that the model reads.

The `core` set is always declared. Another set is declared when the task calls for it, or when the model opens it with
`tools_open`. `eldon call TOOL JSON` runs any tool by hand, and [extending.md](extending.md) shows how to add your own.
A `*` marks a required argument.
"""
_EFFECTS = {
    Effect.READS_FILES: "read files",
    Effect.WRITES_FILES: "write files",
    Effect.RUNS_CODE: "run code",
    Effect.NETWORK: "use the network",
    Effect.READS_STORE: "read ELDON's records",
    Effect.WRITES_STORE: "change ELDON's records",
    Effect.UNKNOWN: "do anything",
    Effect.ASKS: "run only once approved",
}


def reference() -> str:
    with tempfile.TemporaryDirectory() as name:  # An empty home, so that nobody's own tools get in.
        empty = Path(name)
        sections = [
            f"## {toolset.name}\n\n| Tool | Does | Arguments | May |\n|---|---|---|---|\n"
            + "".join(map(_row, toolset.tools()))
            for toolset in toolsets(Settings(home=Home(empty, empty), workspace=empty, sections={}))
        ]
    return "\n".join([_INTRODUCTION, *sections])


def _row(tool: Tool) -> str:
    schema = tool.spec.parameters
    arguments = (
        f"`{name}`{'*' * (name in schema['required'])} ({_type(each)}) {each.get('description', '')}".strip()
        for name, each in schema["properties"].items()
    )
    effects = ", ".join(_EFFECTS[effect] for effect in tool.effect)
    cells = (f"`{tool.name}`", tool.spec.description, "<br>".join(arguments), effects)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def _type(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    return f"list of {_type(schema['items'])}" if schema.get("items") else str(schema.get("type", "any"))


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8", newline="\n")
