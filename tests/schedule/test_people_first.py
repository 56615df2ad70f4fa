"""A scheduled run beside a chat. Each has a runtime of its own, so they share only what two processes would."""

import asyncio

import pytest

from eldon.agent import precedence
from eldon.core.task import Task
from tests.support import lab
from tests.support.script import call

SCHEDULED = Task("Tidy up.", origin="schedule", background=True)


@pytest.fixture
def one_slot(llama_server):
    flags = "--ctx-size", "4096", "--parallel", "1", "--swa-full", "--slot-prompt-similarity", "0"
    with lab.serving(llama_server, lab.tiny_gemma(), *flags) as url:
        yield url


async def test_a_scheduled_run_waits_for_a_persons_whole_answer(eldon):
    order, started = [], []

    def noting(who, step):
        def respond(request):
            order.append(who)
            if not started:
                started.append(asyncio.create_task(eldon.run([noting("schedule", "Tidied.")], SCHEDULED)))
            return step

        return respond

    await eldon.run([noting("person", step) for step in (call("fs_list"), call("shell", cmd="sleep 0.3"), "Listed.")])
    assert (await started[0]).status == "done"
    assert order == ["person", "person", "person", "schedule"]


@pytest.mark.parametrize("server", ["tiny", "one_slot"])
def test_a_scheduled_run_leaves_a_chat_its_cache(eldon, puppet, request, monkeypatch, server):
    monkeypatch.setattr(precedence, "QUIET_SECONDS", 0)
    backend = puppet(["Hi.", "Ok.", "Yes."], request.getfixturevalue(server))

    first = asyncio.run(eldon.run(task="Remember: " + "many words " * 100, backend=backend.url))
    asyncio.run(eldon.run(task=SCHEDULED, backend=backend.url))
    asyncio.run(eldon.run(task=Task("Still there?", continues=first.run.id), backend=backend.url))

    before, _, after = backend.exchanges
    assert after.timings["cache_n"] >= len(before.prompt)
