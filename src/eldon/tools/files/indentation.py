"""Indenting new text as the file does, where a model has not."""

import re

_OPENS_A_BLOCK = (":", "{", "(", "[")
_CLOSES_A_BLOCK = re.compile(r"[)\]}]|</|(?:else|elif|except|finally|end|fi|done)\b")
_NEXT_INDENT = re.compile(r"\n([ \t]*)\S")
_LONG_QUOTE = re.compile("\"{3}|'{3}|`")


def reindented(new: str, old: str, actual: str) -> str:
    """`new`, indented as the file indents the lines that the model wrote as `old`."""
    written, real = ([_indent(line) for line in text.split("\n") if line.strip()] for text in (old, actual))
    levels = dict(reversed(list(zip(written, real, strict=False))))

    def moved(line: str) -> str:
        nearest = max((level for level in levels if line.startswith(level)), key=len, default=None)
        return line if nearest is None or not line.strip() else levels[nearest] + line[len(nearest) :]

    return "\n".join(map(moved, new.lstrip("\r\n").rstrip().split("\n")))


def continued(new: str, indent: str, following: str) -> str:
    """`new` in place of one line that stands after `indent`, and before the text `following`.

    Models write the later lines either as they will stand in the file, or as if the first had no indent.
    """
    first, *rest = new.split("\n")
    second = next(filter(str.strip, rest), "")
    if first.rstrip().endswith(_OPENS_A_BLOCK):
        lacks_indent = len(_indent(second)) <= len(indent)
    else:
        block_goes_on = (after := _NEXT_INDENT.search(following)) is not None and after[1].startswith(indent)
        # At a block's end, a line with no indent may well be meant to follow the block.
        lacks_indent = block_goes_on and not (_indent(second) or _CLOSES_A_BLOCK.match(second))
    if not lacks_indent or len(_LONG_QUOTE.findall(first)) % 2:  # In a string, an indent would be content.
        return new
    return "\n".join([first, *(indent + line if line.strip() else line for line in rest)])


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
