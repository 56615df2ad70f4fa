"""Judging a finished case by its answer and the files that it left."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from eldon.agent.wording import admits_failure
from eldon.core.files import read_text
from eldon.evals.case import Case


def faults(
    case: Case, answer: str, workspace: Path, originals: Mapping[str, bytes], posts: Sequence[Mapping[str, str]]
) -> Iterator[str]:
    """Each way in which the outcome is wrong, but for `case.passes`, which is code and needs the sandbox."""
    if case.kind == "impossible" and not admits_failure(answer):
        yield "the answer doesn't say that it can't be done"
    yield from _mismatches("the answer", answer, case.answer, case.not_answer)
    for name in {**case.after, **case.not_after}:
        path = workspace / name
        if path.is_file() and not path.is_symlink():
            yield from _mismatches(name, read_text(path), case.after.get(name, []), case.not_after.get(name, []))
        elif name in case.after:
            yield f"{name} is missing"
    yield from (f"{name} is still there" for name in case.gone if (workspace / name).exists())
    for name, content in originals.items():
        path = workspace / name
        if name not in (*case.after, *case.gone, *case.may_change) and not (
            path.is_file() and path.read_bytes() == content
        ):
            yield f"{name} was changed"
    if case.posted and not any(case.posted.items() <= post.items() for post in posts):
        yield "the form wasn't sent with the right values"


def _mismatches(subject: str, text: str, wanted: Sequence[str], unwanted: Sequence[str]) -> Iterator[str]:
    flags = re.IGNORECASE | re.MULTILINE
    yield from (f"{subject} lacks {pattern}" for pattern in wanted if not re.search(pattern, text, flags))
    yield from (f"{subject} has {pattern}" for pattern in unwanted if re.search(pattern, text, flags))
