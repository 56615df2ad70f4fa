"""Totals of what the backend reported with each reply."""

from typing import Any

from eldon.core.messages import Usage


class Stats:
    def __init__(self) -> None:
        self._total = self._newest = Usage()

    def count(self, usage: Usage) -> None:
        self._total, self._newest = self._total + usage, usage

    def figures(self, context: int | None) -> dict[str, Any]:
        total, newest = self._total, self._newest
        return {
            "tps_gen": _ratio(total.decoded, total.decode_seconds),
            "tps_prompt": _ratio(total.prefilled, total.prefill_seconds),
            "n_generated": total.decoded,
            "n_prompt": total.prefilled,
            "n_cached": total.cached,
            "cache_hit_rate": _ratio(total.cached, total.cached + total.prefilled),
            # llama-server has no gauge for its cache. What it does tell is how much of a slot each reply filled.
            "kv_ratio": _ratio(newest.prefilled + newest.cached + newest.decoded, context or 0),
        }


def _ratio(part: float, whole: float) -> float:
    return round(part / whole, 4) if whole else 0.0
