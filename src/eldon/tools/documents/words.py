"""How text and questions become the words that SQLite's full-text index compares."""

import re
import unicodedata
from itertools import pairwise

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
MAX_TERMS = 64

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, where spaces don't mark off words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# Manuals seldom ask questions, so these would count as rare and telling.
_FILLER = re.compile(
    "an?|the|of|to|in|on|at|for|by|and|or|is|are|was|were|be|do|does|did|can|could|should|would|s|t|"
    "i|me|my|we|our|you|your|it|its|this|that|there|about|what|which|who|when|where|why|how|much|many"
)


def indexed(text: str) -> str:
    """`text` as it goes into the index, where each character of an unspaced script is a word."""
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", _folded(text))


def match_expression(query: str) -> str:
    """An FTS5 query for any word of `query`, in which neighbours that stay together count again."""
    spaced = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in indexed(query[: MAX_TERMS * 20]))
    words = spaced.split()[:MAX_TERMS]
    telling = [word for word in words if not _FILLER.fullmatch(word)] or words
    pairs = [f"{one} {other}" for one, other in pairwise(words) if {one, other} <= {*telling}]
    return " OR ".join(f'"{term}"' for term in dict.fromkeys([*telling, *pairs])) or '""'


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\N{SOFT HYPHEN}", "")
