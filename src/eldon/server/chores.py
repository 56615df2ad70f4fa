"""Recognising what a client asks on its own account: a title, tags, follow-up questions, a summary.

Such a request quotes the user's words, so a model with tools could do their task a second time.
"""

import re
from collections.abc import Sequence

from eldon.core.messages import Message, UserMessage

_OPENING = 300
"""A chore says what it is before it quotes anything."""
_ASK = r"\b(?:generat\w+|creat\w+|write|suggest|provide|give|produce|return|(?:reply|respond) with|summari[sz]e)\b"
_LABEL = r"\b(?:titles?|tags|follow[- ]?ups?)\b"
_CHAT = r"\b(?:conversation|chat|dialogue|thread|session)\b"
_NEAR = r"[^.!?\n]{0,120}"

_OF_A_CHAT = rf"{_ASK}{_NEAR}(?:{_LABEL}{_NEAR}{_CHAT}|{_CHAT}{_NEAR}{_LABEL})"
# Not "write your answers with a title", which is how a user wants every reply to look.
_ASIDE = r"(?:with|in|inside|within|between|answers?|responses?|reply|replies)\b"
_AS_THE_OBJECT = rf"{_ASK}(?: (?!{_ASIDE})[\w'-]+,?){{0,6}} (?:title|tags)\b"

_IN_A_MESSAGE = re.compile(_OF_A_CHAT, re.I)
_IN_SYSTEM_TEXT = re.compile(
    rf"{_OF_A_CHAT}|{_AS_THE_OBJECT}|\btitle[- ]generat"
    r"|\bsummari[sz]ation assistant|\bsummari[sz]\w+ conversations?\b",
    re.I,
)
_FILE_NAME = re.compile(r"\w\.[a-z]\w{0,4}\b|\bfiles?\b")
# Open WebUI heads every request of its own so, and also a user's question that it has added sources to.
_HEADED = re.compile(r"\s*### Task:(?!\s*Respond to the user query)")


def is_chore(instructions: str, messages: Sequence[Message]) -> bool:
    if _asks(_IN_SYSTEM_TEXT, instructions):
        return True
    # The request and the quoted words may be two messages in a row.
    newest = messages[-2:] if isinstance(messages[-1], UserMessage) else ()
    return any(
        _HEADED.match(message.text) or _asks(_IN_A_MESSAGE, message.text)
        for message in newest
        if isinstance(message, UserMessage)
    )


def _asks(pattern: re.Pattern[str], text: str) -> bool:
    """A sentence that speaks of a file is a task: "write a title for this chat to notes.md"."""
    sentences = re.split(r"[.!?:]\s|\n", text[:_OPENING])
    return any(pattern.search(sentence) and not _FILE_NAME.search(sentence) for sentence in sentences)
