import asyncio
import re

import pytest

from eldon.core.tool import Effect, tool
from eldon.server import body, replies
from tests.server.served import HeldModel, assistant, joined, served, until, user
from tests.support.script import call, text_of


def statuses(server):
    return [run.status for run in server.runtime.journal.runs()]


def echo(request):
    return re.findall(r"client-\d+", text_of(request.prompt))[-1]


@pytest.mark.parametrize("stream", [False, True])
async def test_row_28_a_disconnect_starts_no_further_tool(eldon, serve, stream):
    began = asyncio.Event()

    @tool(effect=Effect.NONE)
    async def slow() -> str:
        """Take long."""
        began.set()
        return await asyncio.Future()

    write = call("fs_write", path="a.txt", content="a")
    server = await serve([[call("slow"), write], write, "Done."], extra=[slow])
    _, writer = await server.connect(user("Go."), stream=stream)
    await began.wait()
    writer.close()
    await until(lambda: statuses(server) == ["cancelled"])
    assert len(server.model.requests) == 1
    assert not (eldon.workspace / "a.txt").exists()


async def test_a_stopped_reply_can_be_carried_on(eldon, serve):
    eldon.write("a", "secret of a")
    model = HeldModel([lambda _: model.go.clear() or call("fs_read", path="a"), "Fine."])
    model.go.set()
    server = await serve(model)
    _, writer = await server.connect(user("Read."), stream=True)
    await until(lambda: model.asked == 2)
    writer.close()
    await until(lambda: model.abandoned)
    model.go.set()
    await server.say(user("Read."), assistant(""), user("Go on."))
    assert "secret of a" in model.prompts[-1]


async def test_comments_keep_a_silent_stream_alive(serve, monkeypatch):
    monkeypatch.setattr(replies, "KEEP_ALIVE_SECONDS", 0.01)
    server = await serve(HeldModel(["Late."]))
    reader, writer = await server.connect(user("Hi"), stream=True)
    for _ in range(2):
        await reader.readuntil(b"\n: waiting\n\n")
    server.model.go.set()
    assert b"Late." in await reader.readuntil(b"[DONE]")
    writer.close()


async def test_requests_wait_in_order_and_a_full_queue_refuses(serve):
    server = await serve(HeldModel([echo] * 3), settings={"parallel": 1, "max_queue": 3})
    queue, writers = server.api.backend.queue, []
    for number in range(4):
        writers.append((await server.connect(user(f"client-{number}")))[1])
        await until(lambda: (queue.active, queue.waiting) == (1, len(writers) - 1))
    refused = await server.post(user("client-4"))
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    stats = (await server.http.get("/v1/stats")).json()
    assert (stats["requests_active"], stats["requests_queued"]) == (1, 3)

    writers[2].close()
    await until(lambda: queue.waiting == 2)
    server.model.go.set()
    await until(lambda: statuses(server) == ["done"] * 3)
    assert list(map(echo, server.model.requests)) == ["client-0", "client-1", "client-3"]
    for writer in writers:
        writer.close()


async def test_a_large_body_is_refused_with_or_without_a_length(serve):
    async def endless():
        for _ in range(32):
            yield b" " * (1 << 16)

    server = await serve([], settings={"max_body_mb": 1})
    for content in (b" " * (2 << 20), endless()):
        assert (await server.http.post("/v1/chat/completions", content=content)).status_code == 413


async def test_an_upload_that_stalls_loses_its_place(serve, monkeypatch):
    monkeypatch.setattr(body, "UPLOAD_SECONDS", 0.05)
    server = await serve(["Hi."], settings={"max_queue": 1})
    reader, writer = await asyncio.open_connection(*server.url.removeprefix("http://").split(":"))
    writer.write(b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
    assert b" 408 " in await reader.readline()
    assert await server.say(user("Hi")) == "Hi."
    writer.close()


async def test_a_reader_that_stalls_holds_up_nobody_and_is_dropped(serve, monkeypatch):
    monkeypatch.setattr(replies, "STALL_SECONDS", 0.05)
    server = await serve(["\u00e9" * (2 << 20), "Hi."], settings={"parallel": 1, "max_queue": 1})
    _, writer = await server.connect(user("Say a lot."), stream=True)
    await until(lambda: statuses(server) == ["done"])
    async with asyncio.timeout(30):
        while (response := await server.post(user("Hi"))).status_code == 429:
            await asyncio.sleep(0.02)
    assert response.json()["choices"][0]["message"]["content"] == "Hi."
    writer.close()


async def test_64_clients_at_once_each_get_their_own_answer(eldon, serve):
    def step(request):
        name = echo(request)
        found = re.search(r"code-\d+", text_of(request.prompt))
        return found[0] if found else call("fs_read", path=name)

    for number in range(64):
        eldon.write(f"client-{number}", f"code-{number}")
    server = await serve([step] * 128)
    streams = await asyncio.gather(*(server.chunks(user(f"I am client-{number}")) for number in range(64)))
    assert [joined(chunks, "content") for chunks in streams] == [f"code-{number}" for number in range(64)]


async def test_shutting_down_tells_the_client_and_journals_the_run(eldon):
    async with served(eldon, HeldModel([])) as server:
        reader, writer = await server.connect(user("Hi"))
        await until(lambda: server.model.asked)
    assert b" 503 " in await reader.readline()
    writer.close()
    assert "cancelled" in eldon.cli("runs").stdout
