"""Keeping untrusted text from becoming control tokens, where only whole strings can be sent.

A dot goes after a marker's opening bracket, and comes out again of the calls that the model writes,
so it can still edit a file that holds markers.
"""

import re
from collections.abc import Callable
from typing import Any

from eldon.core.text import well_formed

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
    return _each_string(value, lambda text: _BARE.sub(_DOT, well_formed(text)))


def unescaped(value: Any) -> Any:
    return _each_string(value, lambda text: _ESCAPED.sub("", well_formed(text)))


def _each_string(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _each_string(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each_string(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
