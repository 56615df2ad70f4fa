"""What the wording of a task or an answer gives away. It knows only English, and is silent on the rest."""

import re
from typing import NamedTuple

from eldon.core.events import Wishes

TEXT_READ = 4000

_CHANGING = (
    r"change|fix|repair|correct|edit|update|replace|rename|move|delete|remove|append|insert|add(?! up)|set|turn|switch"
    r"|bump|increase|decrease|raise|lower|swap"
)
_MAKING = (
    r"write(?! me)|create|save|put|copy|store|make|generate|export|record|produce|combine|merge|join|rename"
    r"|draft|compose"
)
_ORDER = r"(?:^|[,:] ?|\b(?:and|then|please|also|now|(?:can|could|will) you|you to) )(?:{})\b"
_SENTENCE = re.compile(r"(?<=[.;!?]) |\n")
_QUESTION = re.compile(r"(?!(?:please )?(?:can|could|will) you\b).*\?", re.IGNORECASE)
_NEGATED = re.compile(r"\b(?:do not|don['’]t|never|without)\b.*?(?=[.;!?](?:\s|$)|$)", re.IGNORECASE | re.MULTILINE)
_DESTINATION = (
    r"""(?:\b(?:(?:create|write|make|generate|produce|draft)(?: an?)?|called|named|file|an? [\w-]+) [`'"]?{0}"""
    r"""|(?:\b(?:to|into|in|as|and) |[,:] )[`'"]?{0}[`'"]?(?=[.,;!]?$|,| (?:containing|with|that|and|then)\b))"""
)
_LIST = re.compile(r"(?<![\w./-])[\w./-]+\.\w+(?:(?:,? and |, )[\w./-]+\.\w+)+")
_WANTS_PASSING = re.compile(r"\b(?:pass(?:es)?|fails?|failing|crash(?:es)?)\b", re.IGNORECASE)
_COMMAND = r"\b(?:(?:python3?|node|bash) [\w./-]{1,200}\.\w+|pytest|(?:npm|cargo|go|make) test)\b"
_TEST_FILE = re.compile(r"(?<![\w./-])(?:[\w.-]+/)*(?:test_\w+|\w+_test)\.py\b")
_DONE = (
    r"changed|fixed|repaired|corrected|edited|updated|replaced|renamed|moved|deleted|removed|appended|inserted"
    r"|added(?=.{0,200} to \S+\.\w)|set|turned|wrote|written|created|made(?= (?:an? )?\S+\.\w)|drafted|saved|put|copied"
)
_CLAIM = re.compile(rf"(?:\bI(?: have|['’]ve)? |^)(?:\w+ly )?(?:{_DONE})\b(?!.{{0,200}}\balready)", re.IGNORECASE)
_DELETION = re.compile(
    r"\bI(?: have|['’]ve)? deleted (?:the files? )?((?:[\w./-]+\.\w+(?:,? and |, )?)+)(?:[.!]?$|\. )"
)
_RENAMING = re.compile(r"\bI(?: have|['’]ve)? renamed ([\w./-]+\.\w+) (?:to|as) [\w./-]+\w(?:[.!]?$|\. )")
_WRITING = re.compile(
    r"\bI(?: have|['’]ve)? (?:created|wrote|written|saved) (?:the file )?([\w./-]+\.[A-Za-z]\w{0,4})\b"
)
_LOOK_UP = re.compile(r"(?:^|[.?!:,] )(?:wh(?:at|en|ere|ich|o|y)|how|find|look up|tell me)\b", re.IGNORECASE)
_OF_THE_WHOLE = re.compile(r"\b(?:summar\w+|about\W*$|outline|overview|pages|all|every)\b", re.IGNORECASE)
_INTENTION = re.compile(
    r"(?:^|[.!:] |\n)(?:(?:now|next|first),? )?(?:I(?: will|['’]ll| need to| am going to|['’]m going to)|let me) "
    r"(?:now |first )?(?:try|look|check|read|search|run|fix|open|fetch|write|create|edit)\b"
    r"(?:[^.!?:\n]|\.\w){0,100}[.:]?$",
    re.IGNORECASE,
)
_NOT_NOW = re.compile(r"\?|\b(?:if|once|when|after|next time|tomorrow|later|every|each|from now|\w+ly)\b", re.I)
_ADMISSION = re.compile(
    r"\b(?:no such|not (?:be )?(?:found|exist|available|possible|able|present|listed|contain|include|have|in\b|there)"
    r"|(?:(?:could|does|did|is|was)(?: ?not|n['’]?t)|can(?: ?not|['’]?t))\b|unable"
    r"|(?:there (?:is|are|was)|has) no(?:t|thing|ne)?\b|no \w+ (?:was |is )?found|missing|failed|404\b)",
    re.IGNORECASE,
)
_MENDED = re.compile(rf"\b(?:added|{_DONE}) (?:\w+ ){{0,2}}(?:missing|failed)\b", re.IGNORECASE)


class Mentions(NamedTuple):
    """The paths that a task names."""

    present: tuple[str, ...]
    absent: tuple[str, ...]


def affirmed(task: str) -> str:
    """The start of `task`, without what it forbids."""
    return _NEGATED.sub("", task[:TEXT_READ])


def wishes_in(task: str, named: Mentions) -> Wishes:
    sentences = (sentence.strip() for sentence in _SENTENCE.split(affirmed(task)))
    stated = [sentence for sentence in sentences if not _QUESTION.fullmatch(sentence)]
    changes, making = _orders(_CHANGING, stated), _orders(_MAKING, stated)
    text = " ".join(stated)

    def is_made(name: str) -> bool:
        return any(re.search(_DESTINATION.format(re.escape(name)), order, re.IGNORECASE) for order in making)

    lists = (re.split(",? and |, ", found) for order in changes for found in _LIST.findall(order))
    alike = next((names for names in lists if all(text.count(name) == 1 for name in names)), [])
    ordered = re.search(rf"^run `?({_COMMAND})", "\n".join(_orders("run", stated)), re.IGNORECASE | re.MULTILINE)
    # To run something after the work is to try that work out.
    then_run = re.compile(rf"\b(?:then|and) run `?{_COMMAND}`?\.?$")
    is_a_trial = any(map(then_run.search, changes + making)) and not re.search(r"\b(?:reproduc|fail|bug)", text, re.I)
    must_pass = bool(changes and _WANTS_PASSING.search(text)) or bool(ordered and (" until " in text or is_a_trial))
    tried = re.search(_COMMAND, text) or _TEST_FILE.search(text) if must_pass else None
    is_held_back = re.search(r"\b(?:not|n['’]t|never|without) run", task[:TEXT_READ], re.IGNORECASE)
    return Wishes(
        new_files=tuple(filter(is_made, named.absent)),
        a_change=bool(changes and named.present),
        changed_alike=tuple(name for name in alike if name in named.present),
        command="" if is_held_back else ordered[1] if ordered else tried[0] if tried else "",
        must_pass=must_pass,
    )


def _orders(verbs: str, sentences: list[str]) -> list[str]:
    """Each sentence that gives such an order, from its verb on."""
    found = (re.search(_ORDER.format(f"({verbs})"), sentence, re.IGNORECASE) for sentence in sentences)
    return [match.string[match.start(1) :] for match in found if match]


def asks_for_a_fact(task: str) -> bool:
    """As against work on a whole document."""
    return bool(_LOOK_UP.search(text := affirmed(task))) and not _OF_THE_WHOLE.search(text)


def said_to_be_gone(answer: str) -> list[str]:
    lists = (*_DELETION.findall(answer[:TEXT_READ]), *_RENAMING.findall(answer[:TEXT_READ]))
    return [name for names in lists for name in re.split(",? and |, ", names)]


def said_to_be_written(answer: str) -> list[str]:
    return _WRITING.findall(answer[:TEXT_READ])


def claims_a_change(answer: str) -> bool:
    return bool(_CLAIM.search(answer))


def announces_a_step(answer: str) -> bool:
    """It is short, and ends by saying what the model is about to do."""
    return len(answer) < 200 and bool(_INTENTION.search(answer.strip())) and not _NOT_NOW.search(answer)


def admits_failure(answer: str) -> bool:
    return bool(_ADMISSION.search(_MENDED.sub("", answer)))
