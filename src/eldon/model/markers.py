"""Keeping untrusted text from becoming control tokens.

llama-server turns a marker such as `<|turn>` into its control token wherever a string holds one
whole. It tokenizes each string of a prompt apart, though, so a marker that is cut across two
strings stays ordinary text, and the model still reads every character.
"""

import re
from typing import Any

from eldon.core.text import each_string, well_formed

# A lone surrogate can't occur in well-formed text, so no text can forge a cut.
_CUT = "\udfff"
# Every shape that a marker has in some model. Before the closing bracket tokens end anyway,
# so cutting harmless look-alikes there (<div>, [index]) costs nothing.
_BEFORE_MARKER_END = re.compile(r"<[^\s<>]{1,64}(?=>)|\[/?[A-Za-z_]{3,32}(?=\])")


def defused(value: Any) -> Any:
    """`value` with a cut marked inside each marker of each string, however deep it lies."""
    return each_string(value, lambda text: _BEFORE_MARKER_END.sub(_marked, well_formed(text)))


def _marked(match: re.Match[str]) -> str:
    # One shape can hide another: <[INST]>.
    return match[0][0] + _BEFORE_MARKER_END.sub(_marked, match[0][1:]) + _CUT


def pieces(rendered: str) -> list[str]:
    """The strings to send for text that was rendered from defused values."""
    return [piece for piece in rendered.split(_CUT) if piece]
