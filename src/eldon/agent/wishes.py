"""What the wording of a task or an answer gives away. It knows only English, and is silent on the rest."""

import re

_ORDER = r"(?:^|[.,;:!?\n]\s*|\b(?:and|then|please|also|now|can you|could you|you to)\s+)(?:{})\b"
_CHANGING = (
    r"change|fix|repair|correct|edit|update|replace|rename|move|delete|remove|append|insert|add(?! up)|set|turn|switch"
    r"|bump|increase|decrease|raise|lower|swap"
)
_MAKING = r"write|create|save|put|copy|store|make|generate|export|record|produce|combine|merge|join|concatenate"
_WANTS_CHANGE = re.compile(_ORDER.format(_CHANGING), re.IGNORECASE)
_WANTS_FILE = re.compile(_ORDER.format(f"{_CHANGING}|{_MAKING}") + r"|\b(?:new file|into|must exist)\b", re.IGNORECASE)
_WANTS_PASSING = re.compile(r"\b(?:pass(?:es)?|fails?|failing|crash(?:es)?|until)\b", re.IGNORECASE)
_COMMAND = re.compile(r"\b(?:(?:python3?|node|bash) [\w./-]+\.\w+|pytest|(?:npm|cargo|go|make) test)\b")
_TEST_FILE = re.compile(r"[\w./-]*\b(?:test_\w+|\w+_test)\.py\b")
_DONE = (
    r"changed|fixed|repaired|corrected|edited|updated|replaced|renamed|moved|deleted|removed|appended|inserted"
    r"|added(?=.* to \S+\.\w)|set|turned|wrote|written|created|saved|put|copied"
)
_CLAIM = re.compile(rf"(?:\bI(?: have|['’]ve)?|\b(?:has|have) been|^)\s*(?:\w+ly )?(?:{_DONE})\b", re.IGNORECASE)
_ADMISSION = re.compile(
    r"\b(?:no such|not (?:be )?(?:found|exist|available|possible|able|present|listed|contain|include|have|in\b|there)"
    r"|(?:can|could|does|did|is|was)(?: ?not|n?['’]?t)|unable|there (?:is|are|was) no|has no"
    r"|no \w+ (?:was |is )?found|missing|failed|404)",
    re.IGNORECASE,
)


def wants_a_change(task: str) -> bool:
    """To something that is there already."""
    return bool(_WANTS_CHANGE.search(task))


def names_a_new_file(task: str) -> bool:
    """Whether a file that it names may be missing because it is yet to be made."""
    return bool(_WANTS_FILE.search(task))


def command_to_pass(task: str) -> str | None:
    """The program or test that the task wants to see working."""
    found = (
        _WANTS_PASSING.search(task)
        and ("until" in task or wants_a_change(task))
        and (_COMMAND.search(task) or _TEST_FILE.search(task))
    )
    return found[0] if found else None


def command_to_run(task: str) -> str | None:
    found = re.search(rf"{_ORDER.format('run')} `?({_COMMAND.pattern})", task, re.IGNORECASE)
    return found[1] if found else None


def claims_a_change(answer: str) -> bool:
    return bool(_CLAIM.search(answer))


def admits_failure(answer: str) -> bool:
    return bool(_ADMISSION.search(answer))
