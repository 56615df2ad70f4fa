"""The numbers of Word's lists, clauses and headings, which the file leaves to its reader to count."""

import re
from collections import defaultdict
from typing import NamedTuple
from xml.etree.ElementTree import Element

from eldon.tools.documents.package import value_at

_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_MOST_IN_LETTERS = 3999


class _Level(NamedTuple):
    start: int
    format: str
    text: str
    """Such as "%1.%2", for the counts of the first two levels."""
    style: str
    is_all_digits: bool


class _List(NamedTuple):
    definition: str
    """Lists that share it go on counting from one another."""
    levels: dict[int, _Level]
    restarts: dict[int, int]
    """Where its levels start, the first time that it uses them."""


class Numbering:
    def __init__(self, styles: dict[str, Element], parts: list[Element]) -> None:
        self._styles = styles
        definitions = [definition for part in parts for definition in part.iter("abstractNum")]
        self._lists = {
            entry.get("numId", ""): _list(entry, definitions) for part in parts for entry in part.iter("num")
        }
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def next_label(self, paragraph: Element) -> str:
        """To be called on each paragraph in turn. Empty for a bullet, and outside a list."""
        if not (numbered := self._lists.get(self._setting(paragraph, "numId"))):
            return ""
        levels, style = numbered.levels, value_at(paragraph, "pPr/pStyle")
        styled = next((depth for depth, level in levels.items() if style and level.style == style), 0)
        if (depth := _integer(self._setting(paragraph, "ilvl"), styled)) not in levels:
            return ""
        before = self._counts[numbered.definition]
        counts = {outer: before.get(outer, level.start) for outer, level in levels.items() if outer < depth}
        counts[depth] = numbered.restarts.pop(depth, before.get(depth, levels[depth].start - 1) + 1)
        self._counts[numbered.definition] = counts

        def filled(placeholder: re.Match[str]) -> str:
            if (outer := int(placeholder[1]) - 1) not in counts:
                return ""
            return _spelled(counts[outer], "decimal" if levels[depth].is_all_digits else levels[outer].format)

        return "" if levels[depth].format == "bullet" else re.sub(r"%(\d)", filled, levels[depth].text)

    def _setting(self, paragraph: Element, name: str) -> str:
        """The paragraph's own, or else that of its style or of one that the style is based on."""
        holder, style = paragraph, value_at(paragraph, "pPr/pStyle")
        for _ in self._styles:  # Styles could be based on one another in a ring.
            if value_at(holder, f"pPr/numPr/{name}") or style not in self._styles:
                break
            holder = self._styles[style]
            style = value_at(holder, "basedOn")
        return value_at(holder, f"pPr/numPr/{name}")


def _list(entry: Element, definitions: list[Element]) -> _List:
    wanted = value_at(entry, "abstractNumId")
    definition = next((one for one in definitions if one.get("abstractNumId") == wanted), Element("abstractNum"))
    if link := value_at(definition, "numStyleLink"):
        definition = next((one for one in definitions if value_at(one, "styleLink") == link), definition)
    levels = {
        _integer(level.get("ilvl", "")): _Level(
            _integer(value_at(level, "start")),
            value_at(level, "numFmt"),
            value_at(level, "lvlText"),
            value_at(level, "pStyle"),
            level.find("isLgl") is not None,
        )
        for level in (*definition.iter("lvl"), *entry.iter("lvl"))
    }
    restarts = {
        _integer(override.get("ilvl", "")): _integer(start)
        for override in entry.iter("lvlOverride")
        if (start := value_at(override, "startOverride"))
    }
    return _List(definition.get("abstractNumId", ""), levels, restarts)


def _spelled(number: int, form: str) -> str:
    if form == "none":
        return ""
    if not form.endswith(("Letter", "Roman")) or not 0 < number <= _MOST_IN_LETTERS:
        return f"{number:02}" if form == "decimalZero" else str(number)
    rounds, letter = divmod(number - 1, 26)
    text = _roman(number) if form.endswith("Roman") else chr(ord("A") + letter) * (rounds + 1)
    return text.lower() if form.startswith("lower") else text


def _roman(number: int) -> str:
    text = ""
    for letters, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        text += letters * times
    return text


def _integer(text: str, default: int = 0) -> int:
    return int(text[:9]) if text.isdecimal() else default
