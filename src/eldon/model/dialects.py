"""The dialects, by name."""

from collections.abc import Callable
from typing import NamedTuple

from eldon.core.events import Listener
from eldon.core.messages import Conversation, Profile, Prompt
from eldon.core.task import Sampling
from eldon.model.constraint import Constraint
from eldon.model.gemma4 import calls as gemma4_calls
from eldon.model.gemma4 import prompt as gemma4_prompt
from eldon.model.gemma4.parser import Gemma4Parser
from eldon.model.gemma4.tokens import Token
from eldon.model.openai import prompt as openai_prompt
from eldon.model.parser import Parser
from eldon.model.protocol import Request
from eldon.model.tagged import calls as tagged_calls
from eldon.model.tagged import prompt as tagged_prompt
from eldon.model.tagged.parser import TaggedParser


class CompletionDialect(NamedTuple):
    """What a dialect brings to llama-server's `/completion`."""

    grammar: Callable[[Constraint], str]
    parser: Callable[[Request, Listener], Parser]
    sampling: Sampling
    retry_sampling: Sampling
    thought_end: int | None = None


# Google's recommendation. llama-server would add min_p to it.
_GEMMA_SAMPLING = Sampling(1.0, top_p=0.95, top_k=64, min_p=0.0)
COMPLETION_DIALECTS = {
    "gemma4": CompletionDialect(
        gemma4_calls.grammar, Gemma4Parser, _GEMMA_SAMPLING, _GEMMA_SAMPLING, Token.CHANNEL_END.value
    ),
    "tagged": CompletionDialect(tagged_calls.grammar, TaggedParser, Sampling(0.0), Sampling(0.7)),
}


def render(conversation: Conversation, profile: Profile) -> Prompt:
    """The prompt for `conversation`: a pure function, which is what makes replay possible."""
    if profile.dialect == "openai":
        return openai_prompt.render(conversation)
    if profile.dialect == "tagged":
        return tagged_prompt.render(conversation, profile)
    return gemma4_prompt.render(conversation, profile)
