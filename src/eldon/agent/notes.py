"""What ELDON itself says to the model, at the prompt's tail."""

from collections.abc import Iterable, Sequence

from eldon.core.events import LoopChanged
from eldon.core.messages import Fault
from eldon.core.task import JobContext
from eldon.core.text import head, one_line

RESTATED_GOAL_WIDTH = 300

FAULT_NUDGES: dict[Fault, str] = {
    "empty": "Your reply was empty. Call a tool, or give your answer.",
    "cut_off": "Your reply was too long and was cut off, so nothing ran. Work in smaller pieces.",
    "repetition": "Your reply kept repeating itself, so nothing ran. Try again, more briefly.",
    "open_string": "A string in your call was never closed, so nothing ran. Make the call again.",
    "malformed": "Your call could not be used, so nothing ran. Make it again.",
    "premature": "Not finished:",
}
FAULT_ENDINGS: dict[Fault, str] = {
    "empty": "The model gave an empty answer twice.",
    "cut_off": "The model's replies kept running past their limit.",
    "repetition": "The model kept repeating itself.",
    "open_string": "The model kept leaving a string in its call open.",
    "malformed": "The model kept making calls that can't be used.",
    "bare_call": "The model kept writing calls as plain text.",
}
DECLINED = "The user declined this. Don't try to do it another way; go on without it, or say what you need."
UNKNOWN_OUTCOME = "ELDON was interrupted during this call, so its outcome is unknown. Check before you repeat it."
NOT_RUN = "Not run: the user went on to something else."
ONLY_ANNOUNCED = "You have only said what you will do. Do it."
EARLY_ANSWER = "Not taken as the answer. Read the other results first."


def not_made(name: str) -> str:
    return f"{name} doesn't exist yet. fs_write makes it."


def repeat(unwritten: Sequence[str]) -> str:
    advice = f"{unwritten[0]} is still to be written" if unwritten else "Do something else, or answer"
    return f"[You made this call before, with the same result. {advice}.]"


def reminder(task: str, loops: Iterable[LoopChanged]) -> str:
    short = head(task.strip(), 80)
    return "\n".join([f"[Your task: {short.rstrip()}{'' if short == task.strip() else ' …'}]", *open_loops(loops)])


def job_reminder(job: JobContext, step: str, last: str, *, in_full: bool) -> str:
    before = f"GOAL: {one_line(job.goal, RESTATED_GOAL_WIDTH)}\nJOB: {job.job_id} — {one_line(job.title, 200)}\n"
    after = f"DONE: {job.done}/{job.total}\nLAST: {' '.join(last.split())[-120:]}\n"
    return f"[WIGGUM-CONTEXT]\n{before * in_full}STEP: {step}\n{after * in_full}[/WIGGUM-CONTEXT]"


def open_loops(loops: Iterable[LoopChanged]) -> list[str]:
    return [f"[Open loop {loop.loop_id}: {loop.task}{f' (at: {loop.step})' if loop.step else ''}]" for loop in loops]


def failed_check(check: str, output: str) -> str:
    return f"You are not finished: the check {check} fails.\n{output}\nFix that, then answer again."
