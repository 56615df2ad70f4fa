"""Keeping untrusted text from becoming control tokens, where only whole strings can be sent.

A dot goes after a marker's opening bracket, and comes out again of the calls that the model writes,
so it can still edit a file that holds markers.
"""

import re
from typing import Any

from eldon.core.text import each_string, well_formed

_DOT = "·"
_ANGLED = (
    r"/?(?:s|bos|eos|think|tools|(?:\w+:)?tool_(?:calls?|responses?)|arg_key|arg_value|function|parameter|<SYS>)>"
    r"|(?:function|parameter)=|(?:start|end)_(?:of|function)_\w{1,32}>|unused\d{1,4}>"
    r"|[|｜][^\s<>]{1,64}>|\w{1,64}[|｜]>"
)
_SQUARE = r"/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|CALL_ID|ARGS|THINK|gMASK)\]"
# Text that looks escaped already gets one more dot, which keeps escaping reversible.
_BARE = re.compile(rf"(?<=<)(?={_DOT}*(?:{_ANGLED}))|(?<=\[)(?={_DOT}*{_SQUARE})")
_ESCAPED = re.compile(rf"(?<=<){_DOT}(?={_DOT}*(?:{_ANGLED}))|(?<=\[){_DOT}(?={_DOT}*{_SQUARE})")


def escaped(value: Any) -> Any:
    return each_string(value, lambda text: _BARE.sub(_DOT, well_formed(text)))


def unescaped(value: Any) -> Any:
    return each_string(value, lambda text: _ESCAPED.sub("", well_formed(text)))
