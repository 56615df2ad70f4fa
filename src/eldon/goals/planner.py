"""The form of the model's plan, and what is kept of it."""

import json
import re
from itertools import groupby

from eldon.core.errors import ToolError
from eldon.core.goal_events import Job
from eldon.core.messages import Schema
from eldon.tools.shell.run import parse_line

_FIELDS = ("title", "produces", "output_file", "test_command")
_FILE_NAME = re.compile(r"(?![/\\~]|\w:|\.\.)[^\s*?<>|\",]*\.[A-Za-z]\w*")
_PATH_LIKE = re.compile(r"[./\\]\w|^[A-Z]{5,}$|^[A-Z][a-z]+file$")
_JUDGE = re.compile(r"(pytest|python3?|node|make|mypy|grep|test|diff|cmp|ruff check|(npm|cargo|go) \w+)( |$)")


def plan_schema(max_jobs: int) -> Schema:
    fields = {name: {"type": "string"} for name in _FIELDS}
    job = {"type": "object", "properties": fields, "required": list(_FIELDS[:2]), "additionalProperties": False}
    jobs = {"type": "array", "items": job, "minItems": 1, "maxItems": max_jobs}
    return {"type": "object", "properties": {"jobs": jobs}, "required": ["jobs"], "additionalProperties": False}


def jobs_in(answer: str, goal: str) -> tuple[Job, ...]:
    """The jobs in an answer that fits `plan_schema`, without checks that are no checks."""
    jobs = []
    for written in json.loads(answer)["jobs"]:
        title, produces, file, command = (written.get(name, "").strip() for name in _FIELDS)
        # Models often name the file only as what the job produces.
        file = file or (produces if _FILE_NAME.fullmatch(produces) else "")
        file = file if _is_file(file, goal) else ""
        command = command if _judges(command, goal) else ""
        jobs.append(Job(" ".join((title or produces or goal).split()), produces, file=file, command=command))
    return tuple(job for job, _ in groupby(jobs))


def _is_file(name: str, goal: str) -> bool:
    """Not "none", "summary", a URL, a glob, a list, or a made-up place outside the workspace."""
    is_named = name in goal and _PATH_LIKE.search(name)
    return not re.search(r"[*?]|://", name) and bool(is_named or _FILE_NAME.fullmatch(name))


def _judges(command: str, goal: str) -> bool:
    """Small models give the command that does the job. Run afterwards, it would overwrite the job's work."""
    try:
        commands = [command for pipeline in parse_line(command) for command in pipeline.commands]
    except ToolError:
        return False
    return f"`{command}`" in goal or all(
        _JUDGE.match(" ".join(word.text for word in each.words)) and not each.redirects for each in commands
    )
