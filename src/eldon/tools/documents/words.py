"""How text and questions become the words that SQLite's full-text index compares."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from eldon.tools.filler import FILLER

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
MAX_WORDS = 64

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, where spaces don't mark off words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_HIRAGANA = re.compile("[\u3041-\u3096]")
"""Mostly grammar."""
# "Refunds … 12" has the words of a question, but never its answer.
_CONTENTS_LINE = re.compile(r"^.* … \w{1,5}$", re.MULTILINE)


def indexed(text: str) -> str:
    """`text` as it goes into the index, where each character of an unspaced script is a word."""
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", _folded(text))


def ranked(query: str, matches: Callable[[str], Sequence[tuple[int, float]]], total: int) -> list[int]:
    """Those of `total` passages that have a word of `query`, best first.

    `matches` gives the id and FTS5's rank of each passage that holds a phrase. How rare the phrase is gets judged
    here, among these passages alone, so that what else the index holds doesn't sway the order.
    """
    scores: defaultdict[int, float] = defaultdict(float)
    for phrase, weight in _phrases(query).items():
        found = matches(f'"{phrase}"')
        rarity, best = math.log(1 + total / (len(found) + 0.5)), min((rank for _, rank in found), default=1)
        for passage, rank in found:
            scores[passage] += weight * rarity * (1 + rank / best)
    return sorted(scores, key=lambda passage: (-scores[passage], passage))


def _phrases(query: str) -> dict[str, float]:
    """The telling words of `query`, and pairs of them, so that words which stay together count for more."""
    spaced = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in indexed(query[: MAX_WORDS * 20]))
    words = spaced.split()[:MAX_WORDS]
    # Manuals seldom ask questions, so "how" and "my" would count as rare and telling.
    telling = [word for word in words if word not in FILLER] or words
    phrases = {word: 0.1 if _UNSPACED_RUN.match(word) else 1 for word in telling}
    for one, other in pairwise(words):
        if one in telling and other in telling:
            phrases[f"{one} {other}"] = 0.1 if _HIRAGANA.search(one + other) else 0.5
            phrases[one + other] = 1.5  # "time zone" finds "timezone".
    return phrases


def _folded(text: str) -> str:
    text = _CONTENTS_LINE.sub("", text)
    return unicodedata.normalize("NFKC", text).casefold().replace("\N{SOFT HYPHEN}", "")
