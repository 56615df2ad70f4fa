"""What lasts from one run of a conversation to the next."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count

from msgspec.structs import replace

from eldon.agent.prefix import clock
from eldon.agent.transcript import Transcript, put
from eldon.core.events import CallFinished, LoopChanged, RunStarted
from eldon.core.messages import Call, Conversation, Profile, Result, UserMessage
from eldon.core.task import Rights
from eldon.core.text import shared_length
from eldon.safety.urls import urls_in


@dataclass
class Carryover:
    transcript: Transcript = field(default_factory=Transcript)
    profile: Profile | None = None
    time: str = ""
    calls_made: int = 0
    glance_numbers: Iterator[int] = field(default_factory=lambda: count(1))
    result_runs: dict[str, str] = field(default_factory=dict)
    result_lengths: dict[str, int] = field(default_factory=dict)
    loops: dict[str, LoopChanged] = field(default_factory=dict)
    loops_opened: int = 0

    # For the gate.
    grants: set[str] = field(default_factory=set)
    user_words: str = ""
    exposed: bool = False
    known_urls: set[str] = field(default_factory=set)
    invented_urls: set[str] = field(default_factory=set)
    first_write: float | None = None

    def begin(self, start: RunStarted, unfinished: Iterable[Result]) -> None:
        """Take up a new run. `unfinished` closes the calls that the last one left open."""
        task, transcript = start.task, self.transcript
        self.use(start.profile)
        self._take_rights(start)
        top = Conversation(start.system, start.tools, (), task.instructions, (), task.think, start.example)
        first = transcript.top if transcript.messages else start
        transcript.set_top(replace(top, opened=first.opened, opened_example=first.opened_example))
        for message in (*unfinished, *task.history):
            transcript.add(message)
        if task.text and not start.call:
            transcript.task, transcript.task_at = put(task, start.briefing, start.orientation), len(transcript.messages)
            text = put(task, *self._news(start))
            known = transcript.declared()
            transcript.add(UserMessage(text, tuple(spec for spec in start.opened if spec.name not in known)))
        self.time = start.time

    def use(self, profile: Profile | None) -> None:
        if profile and self.profile and (profile.dialect, profile.name) != (self.profile.dialect, self.profile.name):
            self.transcript.forget_tokens()
        self.profile = profile or self.profile

    def note_calls(self, calls: Iterable[Call]) -> None:
        for call in calls:
            self.calls_made += 1
            self.invented_urls |= urls_in("\n".join(_strings(call.arguments)))

    def note_result(self, run_id: str, result: CallFinished) -> None:
        self.exposed |= result.exposed
        self.known_urls |= set(result.urls) - self.invented_urls
        self.result_runs[result.call_id], self.result_lengths[result.call_id] = run_id, len(result.text)

    def note_loop(self, loop: LoopChanged) -> None:
        self.loops_opened += loop.loop_id not in self.loops
        self.loops = {key: each for key, each in (self.loops | {loop.loop_id: loop}).items() if not each.closed}

    def rights(self, *, approve_all: bool) -> Rights:
        grants, urls = tuple(sorted(self.grants)), tuple(sorted(self.known_urls))
        return Rights(grants, approve_all, self.user_words, self.exposed, urls, self.first_write)

    def _news(self, start: RunStarted) -> tuple[str, str]:
        """A conversation hears its briefing and orientation once a day, and the time every ten minutes."""
        alike = shared_length(self.time, start.time)
        if alike < len("2027-01-31"):
            return start.briefing, start.orientation
        return "", clock(datetime.fromisoformat(start.time)) if alike < len("2027-01-31T12:3") else ""

    def _take_rights(self, start: RunStarted) -> None:
        task, rights = start.task, start.task.rights
        said = [message.text for message in task.history if isinstance(message, UserMessage)]
        words = "\n".join([*said, task.text if rights.user_words is None else rights.user_words])
        self.user_words = f"{self.user_words}\n{words}".strip()
        self.known_urls |= urls_in(words) | set(rights.known_urls)
        self.first_write = self.first_write or rights.first_write
        self.grants |= set(rights.grants)
        self.exposed |= rights.exposed


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)
