"""A plan as a file that a person can edit."""

import json
from pathlib import Path

import msgspec

from eldon.agent.checks import command_problem
from eldon.core.goal_events import Job
from eldon.core.handwritten import Handwritten, read_small

MAX_JOBS = 200


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    goal: str = ""
    jobs: tuple[Job, ...]

    def text(self) -> str:
        """Every field is there, even if empty, so that the file shows what can be filled in."""
        jobs = [msgspec.structs.asdict(job) for job in self.jobs]
        return json.dumps({"goal": self.goal, "jobs": jobs}, indent=2, ensure_ascii=False) + "\n"


def read_manifest(path: Path) -> Manifest:
    written = Handwritten(path, read_small(path))
    manifest = written.convert(Manifest)
    if not 0 < len(manifest.jobs) <= MAX_JOBS:
        raise written.error(f"a goal needs from 1 to {MAX_JOBS} jobs.", "jobs")
    for index, job in enumerate(manifest.jobs):
        if not job.title.strip():
            raise written.error("the title is empty.", "jobs", index, "title")
        if "*" in job.file or "?" in job.file:
            raise written.error("file takes one name, not a glob.", "jobs", index, "file")
        if job.command and (problem := command_problem(job.command)):
            raise written.error(problem, "jobs", index, "command")
    return manifest
