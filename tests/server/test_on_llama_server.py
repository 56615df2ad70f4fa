import json
import re

import httpx2

from tests.server.served import assistant, function, joined, until, user
from tests.support.script import call


async def test_a_conversation_keeps_its_cache_and_reports_true_usage(eldon, serve, puppet):
    eldon.write("notes.txt", "the code is 4711")
    backend = puppet([call("fs_read", path="notes.txt"), call("done", answer="The code is 4711."), "Yes."])
    server = await serve(backend=backend.url)
    chunks = await server.chunks(user("The code?"), stream_options={"include_usage": True})
    assert joined(chunks, "content") == "The code is 4711."
    assert chunks[-1]["usage"]["prompt_tokens"] == sum(len(exchange.prompt) for exchange in backend.exchanges)
    assert chunks[-1]["usage"]["completion_tokens"] == sum(len(exchange.forced) + 1 for exchange in backend.exchanges)

    usage = (await server.complete(user("The code?"), assistant("The code is 4711."), user("Sure?"))).usage
    before = backend.exchanges[1]
    assert usage.prompt_tokens_details.cached_tokens >= len(before.prompt) + len(before.forced)

    stats, timings = (await server.http.get("/v1/stats")).json(), [exchange.timings for exchange in backend.exchanges]
    assert stats["n_generated"] == sum(timing["predicted_n"] for timing in timings)
    assert stats["n_prompt"] == sum(timing["prompt_n"] for timing in timings)
    assert stats["kv_ratio"] == round(usage.total_tokens / 8192, 4)
    assert (stats["slots"], stats["requests_active"], stats["cache_hit_rate"] > 0.5) == (2, 0, True)
    assert min(stats["tps_gen"], stats["tps_prompt"]) > 0


async def test_stop_and_max_tokens_end_the_answer(serve, puppet):
    server = await serve(backend=puppet(["one two three four"] * 2).url)
    [stopped] = (await server.complete(user("Count."), model="eldon-plain", stop=["ree"])).choices
    limited = await server.complete(user("Count."), model="eldon-plain", max_tokens=2)
    [cut] = limited.choices
    assert (stopped.message.content, stopped.finish_reason) == ("one two th", "stop")
    assert (cut.message.content, cut.finish_reason, limited.usage.completion_tokens) == ("one two", "length", 2)


async def test_row_27_a_forced_call_from_random_weights_fits_its_schema(serve, tiny):
    server = await serve(backend=tiny)
    tools = [
        function("a", text={"type": "string"}),
        function("b.c", unit={"enum": ["°C", "°F"]}, exact={"type": "boolean"}),
    ]
    forced = {"type": "function", "function": {"name": "b.c"}}
    completion = await server.complete(
        user("Call a."), tools=tools, tool_choice=forced, parallel_tool_calls=False, seed=1
    )
    [made] = completion.choices[0].message.tool_calls
    arguments = json.loads(made.function.arguments)
    assert (made.function.name, arguments["unit"] in ("°C", "°F"), type(arguments["exact"])) == ("b.c", True, bool)


async def test_a_response_format_binds_random_weights(serve, tiny):
    server = await serve(backend=tiny)
    schema = function("", ok={"type": "boolean"})["function"]["parameters"]
    wanted = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}}
    answer = await server.say(user("Well?"), model="eldon-plain", response_format=wanted, seed=1)
    assert json.loads(answer) in ({"ok": True}, {"ok": False})


async def test_row_28_a_disconnect_stops_the_generation(serve, tiny):
    def busy():
        return (
            re.search(r"^llamacpp:requests_processing (\d+)", httpx2.get(f"{tiny}/metrics", verify=False).text, re.M)[1]
            != "0"
        )

    server = await serve(backend=tiny)
    reader, writer = await server.connect(user("Ramble."), model="eldon-plain", stream=True, seed=1)
    for _ in range(3):
        await reader.readuntil(b"data: ")
    assert busy()
    writer.close()
    await until(lambda: not busy())
    assert server.runtime.journal.runs()[0].status == "cancelled"


async def test_harmless_routes_pass_through(serve, tiny):
    http = (await serve(backend=tiny)).http
    tokens = (await http.post("/tokenize", json={"content": "Hello there"})).json()
    assert (await http.post("/detokenize", json=tokens)).json() == {"content": "Hello there"}
    assert (await http.get("/health")).json() == {"status": "ok"}
    assert (await http.get("/props")).json()["total_slots"] == 2
    assert "llamacpp:prompt_tokens_total" in (await http.get("/metrics")).text
    assert "--embeddings" in (await http.post("/v1/embeddings", json={"input": "a"})).json()["error"]["message"]
