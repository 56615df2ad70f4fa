"""A run's state: a fold over its events, and over those of the runs that it continues."""

import hashlib

import msgspec
from msgspec.structs import replace

from eldon.agent import notes
from eldon.agent.carryover import Carryover
from eldon.agent.transcript import Transcript, call_text, result_budget, shortened
from eldon.agent.work import Work
from eldon.core import events as ev
from eldon.core.messages import (
    Call,
    Fault,
    Glance,
    Prompt,
    Reply,
    Result,
    ToolSpec,
    Usage,
    UserMessage,
)
from eldon.core.task import Rights, Task

REMINDER_INTERVAL = 4
CONTEXT_WITHOUT_A_MODEL = 32_768
CHECK_PREFIX = "check"


class RunState:
    def __init__(self, run_id: str, start: ev.RunStarted, before: "RunState | None" = None) -> None:
        """`before` is the run that this one continues. What it carries over is taken, not copied."""
        self.run_id, self.start = run_id, start
        self.carried: Carryover = before.carried if before else Carryover()
        self.ended: ev.RunEnded | None = None
        self.turns, self.max_turns = 0, start.task.max_turns
        self.usage = Usage()
        self.prompt: Prompt = before.prompt if before else []
        self.reply = Reply()
        self.answer: str | None = None
        self.gave_up: str | None = None

        self.pending: list[Call] = []
        self.in_flight: ev.CallStarted | None = None
        self.question: ev.Question | None = None
        self.declined = False
        self.approve_all = start.task.rights.approve_all
        self.granted_once: set[str] = set()
        self._opened: tuple[ToolSpec, ...] = ()

        self.faults: list[Fault] = []
        self.repeats = self.failed_checks = self.checks_run = self.overflows = 0
        self.checked_at: int | None = None
        """The turn whose answer a check last failed."""
        self.check_output = self.last_result = ""
        self.last_failed = False
        self.fold_request: ev.FoldRequested | None = None
        self.just_folded = False
        self._seen: set[bytes] = set()
        self._learned = False
        """A call of the newest reply gave a result that the model had not seen."""
        self._writers: set[str] = set()

        self._news = ""

        self.objections: list[str] = []
        self.carried.begin(start, before._unfinished(start.task) if before else ())
        # An answer may rightly speak of what an earlier run or job did.
        self.work = Work(start.wishes, may_be_elsewhere=bool(self.carried.first_write or start.task.history))
        if start.call:
            self.pending = [start.call]
        elif start.task.text:
            self.pending = [replace(call, id=f"g{next(self.carried.glance_numbers)}") for call in start.glances]
            if not self.pending:
                self._remind(due=False)

    @property
    def task(self) -> Task:
        return self.start.task

    @property
    def transcript(self) -> Transcript:
        return self.carried.transcript

    @property
    def context(self) -> int:
        return self.carried.profile.context if self.carried.profile else CONTEXT_WITHOUT_A_MODEL

    @property
    def rights(self) -> Rights:
        """What work that this run sets in motion may start with."""
        return self.carried.rights(approve_all=self.approve_all)

    @property
    def is_glancing(self) -> bool:
        return not self.turns and not self.start.call

    def numbered(self, reply: Reply) -> Reply:
        calls = enumerate(reply.calls, self.carried.calls_made + 1)
        return replace(reply, calls=tuple(replace(call, id=f"r{number}") for number, call in calls))

    def apply(self, event: ev.Event) -> None:
        carried = self.carried
        match event:
            case ev.Prompted(kept, added):
                self.prompt = [*self.prompt[:kept], *added]
            case ev.Replied():
                self._replied(event)
            case ev.Overflowed(tokens, context):
                carried.profile = carried.profile and replace(carried.profile, context=min(context, self.context))
                self.transcript.tokens, self.overflows, self.just_folded = tokens, self.overflows + 1, False
            case ev.Folded():
                self._folded(event)
            case ev.CallStarted():
                self.in_flight, carried.first_write = event, carried.first_write or event.writes_at
                self._writers |= {event.call.id} if event.writes_at else set()
            case ev.CallFinished():
                self._finished(event)
            case ev.ApprovalAsked(_, question):
                self.in_flight, self.question = None, question
            case ev.ApprovalAnswered(scope):
                self._approved(scope)
            case ev.ToolsOpened(tools):
                self._opened += tools
            case ev.LoopChanged():
                carried.note_loop(event)
            case ev.FoldRequested():
                self.fold_request = event
            case ev.Answered(answer):
                self.answer = answer
            case ev.GaveUp(reason):
                self.gave_up = reason
            case ev.RunResumed():
                self._resumed(event)
            case ev.RunEnded():
                self.ended = event

    def _unfinished(self, successor: Task) -> list[Result]:
        """Results for the calls that are still open, and that `successor` doesn't bring a result for."""
        answered = {message.call_id for message in successor.history if isinstance(message, Result)}
        begun = self.in_flight and self.in_flight.call
        return [
            Result(call.id, call.name, notes.UNKNOWN_OUTCOME if call == begun else notes.NOT_RUN, failed=True)
            for call in self.pending
            if self.turns and call.id not in answered and not call.id.startswith(CHECK_PREFIX)
        ]

    def _resumed(self, event: ev.RunResumed) -> None:
        self.carried.use(event.profile)
        self.approve_all |= event.approve_all
        self.declined |= event.declined and self.question is not None
        self.work.was_refused |= self.declined
        if self.ended and self.ended.status in ("out_of_turns", "stuck", "check_failed"):
            self.max_turns = self.turns + self.task.max_turns
            if self.answer is not None:  # The record disproved it.
                self.transcript.add(UserMessage(f"{notes.FAULT_NUDGES['premature']} {self.ended.answer}", nudge=True))
                self.answer = None
            self.faults, self.repeats, self.failed_checks = [], 0, 0
        # An open question is asked afresh, since what it showed may have changed.
        self.ended, self.question, self.gave_up, self.overflows = None, None, None, 0
        self._news = f"{self._news}\n{event.news}".strip()
        if not self.pending:
            self._tell_news()

    def _tell_news(self) -> None:
        if self._news:
            self.transcript.add_note(self._news)
        self._news = ""

    def _replied(self, event: ev.Replied) -> None:
        reply, usage = event.reply, event.usage
        self.reply, self.usage, self.turns = reply, self.usage + usage, self.turns + 1
        self.just_folded, self.overflows = False, 0
        self.transcript.tokens = usage.prefilled + usage.cached or self.transcript.tokens
        # A client that set a limit, or runs its own loop, expects to be told "length".
        may_be_short = self.task.client_tools is not None or bool(self.task.answer.max_tokens and reply.text)
        if reply.fault and not (reply.fault == "cut_off" and may_be_short):
            self.faults.append(reply.fault)
            self.objections += [event.problem] * (reply.fault == "premature")
            if nudge := notes.FAULT_NUDGES.get(reply.fault):
                self.transcript.add(UserMessage(f"{nudge} {event.problem}".strip(), nudge=True))
                self._remind(due=reply.fault == "premature")
            return
        self.faults = []
        self.transcript.add(reply)
        self.pending, self._learned, self._writers = list(reply.calls), False, set()
        self.carried.note_calls(reply.calls)
        if not reply.calls or self.task.client_tools:
            self.answer = reply.text
            self._queue_checks()

    def _queue_checks(self) -> None:
        for check in self.task.checks:
            self.checks_run += 1
            self.pending.append(Call(check.tool, check.arguments, f"{CHECK_PREFIX}{self.checks_run}"))

    def _approved(self, scope: ev.Scope) -> None:
        assert self.question is not None
        if scope == "no":
            self.declined = self.work.was_refused = True
        else:
            is_once = scope == "once" and not self.question.lasting
            (self.granted_once if is_once else self.carried.grants).add(self.question.key)
        self.question = None

    def _finished(self, event: ev.CallFinished) -> None:
        call, only_reads = self.pending.pop(0), not self.in_flight or self.in_flight.repeatable
        self.in_flight, self.declined, self.granted_once = None, False, set()
        self.carried.note_result(self.run_id, event)
        # A call made by hand has no model whose context must hold its result.
        budget = result_budget(self.context)
        text = event.text if self.start.call else shortened(event.text, budget, call.id, len(event.text))
        if call.id.startswith(CHECK_PREFIX):
            if event.failed:
                self.pending, self.answer, self.check_output = [], None, text
                self.failed_checks, self.checked_at = self.failed_checks + 1, self.turns
                self.transcript.add(UserMessage(notes.failed_check(call_text(call, 300), text), nudge=True))
                self._remind(due=False)
            return
        if self.is_glancing:
            self.work.note_files(call, event)
            self._glanced(call, Result(call.id, call.name, text, event.failed))
            return

        self.work.note(call, event, only_reads=only_reads)
        self.transcript.add(Result(call.id, call.name, text, event.failed, self._opened))
        self._opened, self.last_result, self.last_failed = (), text, event.failed
        signature = hashlib.sha256(msgspec.json.encode([call.name, call.arguments, event.text])).digest()
        self._learned |= signature not in self._seen
        self._seen.add(signature)
        if self.answer is not None:
            self._queue_checks()
        elif not self.pending:
            self.repeats = 0 if self._learned else self.repeats + 1
            if self.repeats:
                self.transcript.add_note(notes.repeat(self.work.not_made()))
            # A weak model forgets its task from one step to the next.
            self._remind(due=self.repeats > 0 or self.start.guided or self.turns % REMINDER_INTERVAL == 0)

    def _glanced(self, call: Call, result: Result) -> None:
        self.transcript.attach(Glance(call, result))
        if not self.pending:
            self._remind(due=False)

    def twin_of(self, call: Call) -> Call | None:
        """An identical call earlier in the same reply, unless another tool may have changed files since."""
        for other in reversed(self.reply.calls[: self.reply.calls.index(call)] if call in self.reply.calls else ()):
            if (other.name, other.arguments) == (call.name, call.arguments):
                return other
            if other.id in self._writers and other.name != call.name:
                break
        return None

    def _folded(self, event: ev.Folded) -> None:
        self.transcript.fold(event, self.context, self.carried.result_lengths)
        if self.fold_request and not self.fold_request.include_loops:
            self.carried.loops = {}
        # Reading again what was folded away is not a repeat.
        self.fold_request, self.just_folded, self._seen = None, True, set()
        self._remind(due=True)

    def _remind(self, *, due: bool) -> None:
        self._tell_news()
        loops = self.carried.loops.values()
        if job := self.task.job:
            in_full = due or not self.turns or self.start.guided
            block = notes.job_reminder(job, f"{self.turns + 1}/{self.max_turns}", self.last_result, in_full=in_full)
            self.transcript.add_note("\n".join([*(notes.open_loops(loops) if due else ()), block]))
        elif due:
            self.transcript.add_note(notes.reminder(self.task.text, loops))
