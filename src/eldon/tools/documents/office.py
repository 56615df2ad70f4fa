"""The text of Word, PowerPoint and Excel files."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from eldon.tools.documents.blocks import Block
from eldon.tools.documents.numbering import Numbering
from eldon.tools.documents.package import opened, value_at
from eldon.tools.documents.workbook import Workbook

_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Text that was deleted or moved away, a second copy of a drawing for old programs, and formatting.
_UNSEEN = ("del", "moveFrom", "Fallback", "pPr")
_NEW_PAGE = "lastRenderedPageBreak"


def word_blocks(data: bytes) -> Iterator[Block]:
    with opened(data) as package:
        main = package.main_part()
        body = package.xml(main)
        styles = {style.attrib.get("styleId", ""): style for style in package.elements(main, "styles", "style")}
        levels = _heading_levels(styles)
        _write_numbers(body, Numbering(styles, list(package.elements(main, "numbering", "numbering"))))
        # Only Word records where its pages ended.
        page = 1 if body.find(f".//{_NEW_PAGE}") is not None else 0
        for line in _lines(body):
            level = levels.get(value_at(line, "pPr/pStyle"), 0)
            pieces = _text(line, new_page="\f").split("\f")
            if line.tag == "tr" and len(pieces) > 1:  # Each cell of a row records the same break.
                pieces = ["", _text(line)]
            for number, piece in enumerate(pieces):
                page += number > 0
                yield Block(piece, f"p. {page}" if page else "", level)
        for kind in ("footnotes", "endnotes", "comments", "header", "footer"):
            texts = (_text(line) for part in package.linked(main, kind).values() for line in _lines(package.xml(part)))
            yield from (Block(text, kind) for text in dict.fromkeys(texts))


def slide_blocks(data: bytes) -> Iterator[Block]:
    with opened(data) as package:
        main = package.main_part()
        parts = package.linked(main, "slide")
        for number, entry in enumerate(package.xml(main).iterfind("sldIdLst/sldId"), 1):
            part, place = parts[entry.attrib["r:id"]], f"slide {number}"
            slide = package.xml(part)
            titles = [*_placeholders(slide, "title"), *_placeholders(slide, "ctrTitle")]
            yield Block(" ".join(map(_text, titles)).strip() or f"Slide {number}", place, level=1)
            for title in titles:
                title.clear()
            diagrams = map(package.xml, package.linked(part, "diagramData").values())
            yield from (Block(_text(line), place) for tree in (slide, *diagrams) for line in _lines(tree))
            for notes in map(package.xml, package.linked(part, "notesSlide").values()):
                yield from (Block(f"Notes: {text}", place) for text in map(_text, _placeholders(notes, "body")) if text)


def sheet_blocks(data: bytes) -> Iterator[Block]:
    book = Workbook(data)
    for name in book.sheets:
        yield Block(name, f"sheet {name}", level=1)
        yield from (Block(" | ".join(row).rstrip(" |"), f"sheet {name}") for row in book.rows(name))


def _lines(tree: Element) -> Iterator[Element]:
    """The paragraphs and table rows in `tree`."""
    for child in tree:
        if child.tag in ("p", "tr"):
            yield child
        elif child.tag not in _UNSEEN:
            yield from _lines(child)


def _text(element: Element, new_page: str = "") -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag == "tr":
        cells = (cell for cell in element if cell.tag in ("tc", "sdt"))
        return " | ".join(_text(cell, new_page).strip(" ") for cell in cells)
    if element.tag == _NEW_PAGE:
        return new_page
    inner = "".join(_text(child, new_page) for child in element if child.tag not in _UNSEEN)
    return f"{inner} " if element.tag == "p" and inner else _CHARACTERS.get(element.tag, inner)


def _write_numbers(tree: Element, numbering: Numbering) -> None:
    """Put each numbered paragraph's label before its first word."""
    for child in tree:
        if child.tag == "p" and child.find("pPr/rPr/del") is None:
            label = numbering.next_label(child)
            if label and (first := child.find(".//t")) is not None:
                first.text = f"{label} {first.text or ''}"
        if child.tag not in _UNSEEN:
            _write_numbers(child, numbering)


def _heading_levels(styles: dict[str, Element]) -> dict[str, int]:
    """By the id of the style, which Word translates; it leaves the names in English."""
    return {
        style_id: int(heading[1] or 1)
        for style_id, style in styles.items()
        if (heading := re.fullmatch(r"heading (\d)|title", value_at(style, "name").lower()))
    }


def _placeholders(slide: Element, kind: str) -> list[Element]:
    return [shape for shape in slide.iter("sp") if shape.find(f".//ph[@type='{kind}']") is not None]
