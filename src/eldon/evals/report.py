"""Scores in sum, with 95% intervals."""

import math
import random
import statistics
from collections.abc import Callable, Sequence

from msgspec import Struct

from eldon.evals.attempt import Score

_Z = 1.96
_RESAMPLES = 2000


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


class Summary(Struct, frozen=True):
    attempts: int
    success: Estimate
    false_done: Estimate
    steps: Estimate
    tokens: Estimate
    """Prefilled and decoded."""
    seconds: Estimate


def summaries(scores: Sequence[Score]) -> dict[str, Summary]:
    """For all scores, then by size, then by kind."""
    groups = {"all": list(scores)}
    for score in sorted(scores, key=lambda score: score.size):
        groups.setdefault(f"{score.size} steps", []).append(score)
    for score in sorted(scores, key=lambda score: score.kind):
        groups.setdefault(score.kind, []).append(score)
    return {name: _summary(group) for name, group in groups.items()}


def share(value: float, cases: int) -> Estimate:
    """Wilson's interval."""
    spread = _Z * math.sqrt(value * (1 - value) / cases + _Z**2 / (4 * cases**2))
    centre, scale = value + _Z**2 / (2 * cases), 1 + _Z**2 / cases
    return _rounded(value, (centre - spread) / scale, (centre + spread) / scale)


def mean(values: Sequence[float]) -> Estimate:
    """A bootstrap interval, since steps and times are far from normal."""
    chance = random.Random(0)
    means = sorted(statistics.fmean(chance.choices(values, k=len(values))) for _ in range(_RESAMPLES))
    return _rounded(statistics.fmean(values), means[_RESAMPLES // 40], means[-_RESAMPLES // 40])


def _summary(scores: Sequence[Score]) -> Summary:
    names = list(dict.fromkeys(score.name for score in scores))

    def by_case(measure: Callable[[Score], float]) -> list[float]:
        # Attempts at one case are not independent, so the case is the unit.
        return [statistics.fmean(measure(score) for score in scores if score.name == name) for name in names]

    return Summary(
        attempts=len(scores),
        success=share(statistics.fmean(by_case(lambda score: score.passed)), len(names)),
        false_done=share(statistics.fmean(by_case(lambda score: score.false_done)), len(names)),
        steps=mean(by_case(lambda score: score.steps)),
        tokens=mean(by_case(lambda score: score.usage.prefilled + score.usage.decoded)),
        seconds=mean(by_case(lambda score: score.seconds)),
    )


def _rounded(*values: float) -> Estimate:
    return Estimate(*(round(abs(value), 3) for value in values))
