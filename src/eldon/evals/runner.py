"""Taking a model through a suite, so that an interrupted pass goes on where it stopped."""

import hashlib
import re
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import msgspec

from eldon import __version__
from eldon.agent.runtime import Connect
from eldon.core.files import write_atomically
from eldon.core.messages import Profile
from eldon.core.settings import Settings
from eldon.evals.attempt import Score, attempt
from eldon.evals.case import Case


def default_folder(settings: Settings, profile: Profile) -> Path:
    """Not in ELDON's home or cache, where no tool may go."""
    name = re.sub(r"[^\w.]+", "-", f"{profile.name.removesuffix('.gguf')}-{profile.dialect}-{__version__}")
    return settings.workspace / "eldon-eval" / name


async def evaluate(
    cases: Sequence[Case],
    seeds: Sequence[int],
    profile: Profile,
    connect: Connect,
    settings: Settings,
    folder: Path,
    heard: Callable[[Score], None],
) -> list[Score]:
    scores = []
    # Cases of a kind have the same tools declared, and the server then reads those once.
    for seed, case in product(seeds, sorted(cases, key=lambda case: case.kind)):
        # A case that has been edited, or is tried under other conditions, is another case.
        conditions = [case, profile, settings.guided, settings.max_turns, __version__]
        digest = hashlib.sha256(msgspec.json.encode(conditions)).hexdigest()[:6]
        place = folder.resolve() / f"{re.sub(r'[^A-Za-z0-9-]', '_', case.name)}-{digest}-{seed}"
        if not (record := place / "score.json").exists():
            write_atomically(record, msgspec.json.encode(await attempt(case, seed, connect, settings, place)))
        scores.append(msgspec.json.decode(record.read_bytes(), type=Score))
        heard(scores[-1])
    return scores
