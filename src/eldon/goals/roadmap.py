"""Making jobs of a Markdown file's sections."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from eldon.agent.checks import command_problem
from eldon.core.errors import EldonError
from eldon.core.goal_events import Job
from eldon.core.text import head
from eldon.goals.manifest import MAX_JOBS, Manifest

SECTION_TOKENS = 1500

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n\w[\w-]*:.*?\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_CHECK = re.compile(r"^[-*_ \t]*check[*_]*:[*_ \t]*`([^`\n]+)`", re.IGNORECASE | re.MULTILINE)


class _Heading(NamedTuple):
    level: int
    title: str
    start: int
    end: int


def roadmap_plan(name: str, text: str, tokens: int = SECTION_TOKENS) -> Manifest:
    """A job for each section, or for each part of a long one. What stands above the first section is the goal."""
    lines = _FRONT_MATTER.sub("", text).split("\n")
    headings = _section_headings("\n".join(lines))
    bounds = [*(heading.start for heading in headings), len(lines)]
    sections = [(heading.title, lines[heading.end : end]) for heading, end in zip(headings, bounds[1:], strict=True)]
    above = "\n".join(lines[: bounds[0]]).strip().lstrip("# ")
    if not sections or head(above, tokens) != above:
        sections, above = [(name, lines[: bounds[0]]), *sections] if above else [], ""

    jobs: list[Job] = []
    for title, body in sections:
        jobs += _jobs(title or name, "\n".join(body).strip(), tokens)
        if len(jobs) > MAX_JOBS:
            raise EldonError(f"{name} makes over {MAX_JOBS} jobs. Split it into smaller files.")
    if not jobs:
        raise EldonError(f"{name} is empty.")
    return Manifest(goal=above or f"Carry out {name}", jobs=tuple(jobs))


def _section_headings(text: str) -> list[_Heading]:
    tokens = MarkdownIt().disable("inline").parse(text)
    headings = [
        _Heading(int(token.tag[1]), " ".join(inside.content.split()), *token.map)
        for token, inside in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    # A heading that stands above all the others is the document's title.
    while len(headings) > 1 and all(headings[0].level < other.level for other in headings[1:]):
        del headings[0]
    sections: list[_Heading] = []
    for heading in headings:
        sections += [heading] if not sections or heading.level <= sections[-1].level else []
    return sections


def _jobs(title: str, body: str, tokens: int) -> list[Job]:
    *earlier, last = list(_parts(body, tokens)) or [""]
    command = " && ".join(_CHECK.findall(body))
    if command and (problem := command_problem(command)):
        raise EldonError(f'The check of "{title}" can\'t be run. {problem}')
    if not earlier:
        return [Job(title, details=last, command=command)]
    total = len(earlier) + 1
    jobs = [Job(f"{title} (part {number} of {total})", details=part) for number, part in enumerate(earlier, 1)]
    return [*jobs, Job(f"{title} (part {total} of {total})", details=last, command=command)]


def _parts(body: str, tokens: int) -> Iterator[str]:
    start = 0
    while start < len(body):
        part = head(body, tokens, start)
        start += len(part)
        yield part.strip("\n")
