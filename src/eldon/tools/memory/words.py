"""What a memory earns by having the query's own words. It is added to a cosine."""

import math
import re
from collections import defaultdict

from eldon.store.memories import Memories
from eldon.tools.filler import FILLER

ALL_WORDS = 0.2
"""For having every word of the query. A rare word is a larger share of that."""
IDENTIFIER = 0.6
"""For having a number, address or name from code. To the embedder, INV-0041 and INV-0042 mean the same."""
MAX_TERMS = 32
MAX_HOLDERS = 1000
"""A word that is in more memories than this says little, and counts only for the newest."""

_TERM = re.compile(r"\w+(?:[-./:@]\w+)*")
_IDENTIFYING = re.compile(r"[\d_@]|[a-z][A-Z]|\w\w\.\w\w")


def word_scores(memories: Memories, query: str) -> dict[int, float]:
    terms = [term for term in dict.fromkeys(_TERM.findall(query)) if term.lower() not in FILLER][:MAX_TERMS]
    holders = {term: memories.holding(term, MAX_HOLDERS) for term in terms}
    rarity = {term: 1 - math.log(max(len(ids), 1), 2 * MAX_HOLDERS) for term, ids in holders.items()}
    scores: dict[int, float] = defaultdict(float)
    for term, ids in holders.items():
        is_identifier = len(term) > 2 and _IDENTIFYING.search(term)
        worth = rarity[term] * (IDENTIFIER if is_identifier else ALL_WORDS / sum(rarity.values()))
        for number in ids:
            scores[number] += worth
    return scores
