"""What every format is read into."""

from typing import NamedTuple


class Block(NamedTuple):
    """A stretch of a document: a paragraph, a page, a row."""

    text: str
    place: str = ""
    """Where a person would find it, such as "p. 12" or "slide 3"."""
    level: int = 0
    """Above 0, it is a heading of that depth."""
