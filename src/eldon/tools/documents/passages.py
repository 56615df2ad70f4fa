"""Cutting text into passages, and picking those that answer a question."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from eldon.core.text import estimate_tokens, head
from eldon.tools.documents.words import TOKENIZER, indexed, ranked

PASSAGE_TOKENS = 160

# Places to cut, best first: a paragraph's end, a sentence's, a line's, a word's.
_BREAKS = tuple(re.compile(f"(?s:.*)(?:{end})") for end in (r"\n\s*\n", r"[.!?]\s|[。！？]", r"\n", r"\s"))


def passages(text: str, tokens: int = PASSAGE_TOKENS) -> Iterator[str]:
    """All of `text`, in pieces of at most `tokens`."""
    start = 0
    while start < len(text):
        piece = head(text, tokens, start)
        if start + len(piece) < len(text):
            cuts = (found.end() for pattern in _BREAKS if (found := pattern.match(piece, len(piece) // 3)))
            piece = piece[: next(cuts, None)]
        start += len(piece)
        if piece := piece.strip():
            yield piece


def best_passages(text: str, query: str, tokens: int) -> list[str]:
    """The passages of `text` that match `query`, best first, within `tokens` in all. None may match."""
    pieces = list(passages(text, min(tokens, PASSAGE_TOKENS)))
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f'CREATE VIRTUAL TABLE words USING fts5(text, content="", tokenize="{TOKENIZER}")')
        index.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", enumerate(map(indexed, pieces)))
        sql = "SELECT rowid, rank FROM words(?)"
        order = ranked(query, lambda phrase: index.execute(sql, [phrase]).fetchall(), len(pieces))
    best = []
    for piece in dict.fromkeys(pieces[number] for number in order):
        if (tokens := tokens - estimate_tokens(piece)) < 0:
            break
        best.append(piece)
    return best
