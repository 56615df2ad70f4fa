"""Whether a match begins or ends inside a word or number, where replacing it would make another one."""

import re

# Chinese, Japanese, Thai and their like have no spaces between words, and Korean none before an ending.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_PART = rf"[^\W{_UNSPACED}]"
# A unit after a number, as in 10px, and a word after an escape such as \n are words of their own.
_INSIDE = re.compile(rf"(?<={_PART})(?<!\d)(?<!\\[nrt])(?={_PART})|(?<=\d)(?=\.?\d|_)|(?<=\d\.)(?=\d)")
_SEAM = re.compile(r"(?<=_)|(?=_)|(?<=[a-z])(?=[A-Z])")


def splits_a_word(match: re.Match[str], new: str) -> bool:
    """Letters alone may be replaced as one part of a name, or where `new` keeps the letter at the split."""
    text, old = match.string, match[0]
    edges = ((match.start(), old[0] == new[:1]), (match.end(), old[-1] == new[-1:]))
    return any(
        _INSIDE.match(text, at) and not (old.isalpha() and (is_kept or _SEAM.match(text, at))) for at, is_kept in edges
    )
