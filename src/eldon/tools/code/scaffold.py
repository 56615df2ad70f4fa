"""`site_scaffold`: the first files of a static website."""

import html
import os
import re
from pathlib import Path
from string import Template
from typing import Literal

from eldon.core.errors import ToolError
from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.files.access import save

_TEMPLATES = Path(__file__).with_name("sites")
_LONGEST_FOLDER_NAME = 60


@tool(effect=Effect.WRITES_FILES)
def site_scaffold(
    ctx: ToolContext, name: str, path: str = "", template: Literal["basic", "bootstrap", "tailwind"] = "basic"
) -> str:
    """Start a website in a new folder.

    Args:
        path: Where to put that folder.
    """
    if not (slug := "-".join(re.findall(r"\w+", name.lower()))[:_LONGEST_FOLDER_NAME]):
        raise ToolError("name needs a letter or a digit, since the folder is named after it.")
    page = Template((_TEMPLATES / f"{template}.html").read_text("utf-8")).substitute(name=html.escape(name.strip()))
    files = {
        "index.html": page,
        "style.css": (_TEMPLATES / "basic.css").read_text("utf-8") if template == "basic" else "/* Your styles. */\n",
        "script.js": "// Runs once the page has been read.\n",
    }
    folder = Path(path.strip(), slug)
    targets = {file: ctx.gate.writable(str(folder / file)) for file in files}
    if taken := [ctx.shown(target) for target in targets.values() if os.path.lexists(target)]:
        raise ToolError(f"{taken[0]} exists, so nothing was written. Edit it, or give another name or path.")
    for file, text in files.items():
        save(ctx, targets[file], text.encode())
    return f"Created {', '.join(map(ctx.shown, targets.values()))}."
