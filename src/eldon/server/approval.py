"""Asking for approval in a chat, where the only way to answer is the next message."""

import re

from eldon.agent.driven import Approver
from eldon.core.events import Question, Scope
from eldon.core.text import fenced, printable

_SCOPES: dict[str, Scope] = {
    **dict.fromkeys(("yes", "y", "ok", "okay", "sure", "approve", "approved", "allow", "go ahead", "once"), "once"),
    **dict.fromkeys(("yes go ahead", "do it", "yes do it"), "once"),
    **dict.fromkeys(("always", "yes always", "always allow"), "always"),
    **dict.fromkeys(("no", "n", "no thanks", "deny", "decline", "don't", "cancel"), "no"),
}
_LONGEST_ANSWER = 40


def asked(question: Question, run_id: str) -> str:
    """The run's id makes the words unique, so that an answer to them can't be taken for one to any other's."""
    shown = printable(f"{question.summary}?\n\n{question.detail}".rstrip())
    yes = "yes (for this conversation)" if question.lasting else "yes"
    # The model chose some of these words. Inside a fence, Markdown hides none of them.
    return f"{fenced(shown, 'text')}\n\nMay I do this? Reply {yes}, no or always. (Run {run_id})"


def scope_of(answer: str) -> Scope | None:
    """None for any message that is more than a bare answer, such as "yes, but use pip"."""
    if len(answer.strip()) > _LONGEST_ANSWER:
        return None
    words = re.sub(r"[,.!*]", " ", answer.lower().replace("’", "'")).split()
    return _SCOPES.get(" ".join(word for word in words if word != "please"))


def approver(shown: Question | None, scope: Scope) -> Approver:
    """Gives `scope` once, and only to the very question that the user saw."""
    unanswered = [shown]

    async def approve(question: Question) -> Scope | None:
        return scope if unanswered and unanswered.pop() == question else None

    return approve
