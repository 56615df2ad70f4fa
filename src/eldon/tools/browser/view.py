"""Fitting a page's lines into a result: a part of them, or what has changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from eldon.core.text import count, estimate_tokens, head, one_line

Place = Literal["dialog", "main", "around"]

_ORDER: list[Place] = ["dialog", "main", "around"]
_ID = re.compile(r"\[(\d+) \w")
_GONE_NAMED = 3
_LITTLE_TEXT = 200


class Line(NamedTuple):
    text: str
    place: Place = "main"


@dataclass
class View:
    """One reading of a page and its frames."""

    url: str = ""
    title: str = ""
    lines: list[Line] = field(default_factory=list)
    links: set[str] = field(default_factory=set)
    drawn: float = 0
    """How much of the window is pictures."""

    @property
    def texts(self) -> list[str]:
        return [line.text for line in self.lines]

    @property
    def needs_vision(self) -> bool:
        return not self.lines or (self.drawn > 0.25 and len("".join(self.texts)) < _LITTLE_TEXT)

    def pages(self, tokens: int) -> list[list[str]]:
        """Where it takes several, dialogs come first, and menus and footers last."""
        ranked = [line.text for line in sorted(self.lines, key=lambda line: _ORDER.index(line.place))]
        pages = paged(ranked, tokens)
        return pages if len(pages) > 1 else paged(self.texts, tokens)


def paged(texts: Sequence[str], tokens: int) -> list[list[str]]:
    pages: list[list[str]] = [[]]
    room = tokens
    for text in texts:
        size = estimate_tokens(text) + 1
        if size > room and pages[-1]:
            pages.append([])
            room = tokens
        pages[-1].append(text if size <= tokens else head(text, tokens - 2) + "…")
        room -= size
    return pages


def excerpt(texts: Sequence[str], tokens: int) -> str:
    first = paged(texts, tokens)[0]
    rest = len(texts) - len(first)
    return "\n".join(
        [*first, f"[{count(rest, 'more line')}. Narrow it with browser_dom's selector.]"] if rest else first
    )


def changes(before: View, after: View, tokens: int) -> str | None:
    """None where it is another page, which is better shown whole."""
    old, new = set(before.texts), set(after.texts)
    added = [text for text in after.texts if text not in old]
    if before.url.partition("#")[0] != after.url.partition("#")[0] or (old and len(old & new) < len(old) / 2):
        return None
    # A control that is still there has only changed, and its new state says it all.
    kept = set(_ID.findall("\n".join(added)))
    gone = [text for text in before.texts if text not in new and kept.isdisjoint(_ID.findall(text))]
    parts = [f"Changed:\n{excerpt(added, tokens)}"] if added else []
    if gone:
        named = [one_line(text, 40) for text in gone[:_GONE_NAMED]]
        parts.append("Gone: " + "; ".join(named) + (f"; {len(gone) - len(named)} more" if gone[_GONE_NAMED:] else ""))
    return "\n".join(parts) or "Nothing changed on the page."
