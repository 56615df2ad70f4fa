import json

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.events import TextDelta, ThoughtDelta
from eldon.core.messages import Reply
from eldon.core.task import AnswerFormat, Sampling
from eldon.model.protocol import BackendError
from eldon.server.errors import ApiError
from eldon.server.request import parse
from eldon.server.tasks import task_for
from tests.server.served import assistant, function, joined, user
from tests.support.script import ScriptedModel, call

READ = call("fs_read", path="notes.txt")


class TalkativeModel(ScriptedModel):
    """Also streams the thought and the words that come with a call."""

    async def generate(self, request, listen):
        reply, usage = await super().generate(request, lambda delta: None)
        for delta in (ThoughtDelta(reply.thought), *map(TextDelta, reply.text)):
            if delta.text:
                listen(delta)
        return reply, usage


async def test_the_tool_loop_runs_inside_one_ordinary_completion(eldon, serve):
    eldon.write("notes.txt", "the code is 4711")
    server = await serve([READ, "It is 4711."])
    completion = await server.complete(user("What is the code?"), model="gpt-4o")
    [choice] = completion.choices
    assert (choice.message.content, choice.message.tool_calls, choice.finish_reason) == ("It is 4711.", None, "stop")
    assert choice.message.reasoning_content == 'fs_read(path="notes.txt") → the code is 4711'
    assert completion.model == "eldon"
    [run] = server.runtime.journal.runs()
    assert completion.eldon == {"run_id": run.id, "status": "done"}
    assert run.origin == "api"


async def test_streamed_and_whole_replies_are_the_same(eldon, serve):
    eldon.write("notes.txt", "4711")
    steps = [Reply("Let me look.", "I should read it.", (READ,)), call("done", answer="It is\u2028 4711.")]
    server = await serve(TalkativeModel(steps * 2))
    whole = (await server.complete(user("The code?"))).choices[0].message
    chunks = await server.chunks(user("The code?"))
    assert whole.content == joined(chunks, "content") == "Let me look.\n\nIt is\u2028 4711."
    assert whole.reasoning_content == joined(chunks, "reasoning_content")
    assert whole.reasoning_content.startswith("I should read it.\n\nfs_read(")
    assert [chunk["choices"][0]["finish_reason"] for chunk in chunks] == [None] * (len(chunks) - 1) + ["stop"]


async def test_an_answer_that_is_said_and_then_handed_to_done_appears_once(serve):
    server = await serve(TalkativeModel([Reply("Four.", calls=(call("done", answer="Four."),))]))
    assert await server.say(user("2+2?")) == "Four."


async def test_options_reach_the_model(serve):
    server = await serve(["Hi."])
    await server.post(
        user("Hi"), temperature=0, top_p=0.5, top_k=3, seed=7, stop="END", max_tokens=9, reasoning_effort="low"
    )
    [request] = server.model.requests
    assert request.sampling == Sampling(temperature=0, top_p=0.5, top_k=3, seed=7)
    assert request.answer == AnswerFormat(9, ("END",))
    assert request.thought_tokens > 0


async def test_a_formatted_answer_is_sent_only_once_it_fits(serve):
    server = await serve(['{"n": "four"}', '{"n": 4}'])
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    wanted = {"type": "json_schema", "json_schema": {"name": "sum", "schema": schema}}
    assert joined(await server.chunks(user("2+2?"), response_format=wanted), "content") == '{"n": 4}'
    assert json.dumps(schema) in server.model.prompts[0]


async def test_a_formatted_answer_that_never_fits_is_an_error(serve):
    server = await serve(["no", "still no", "never"])
    response = await server.post(user("2+2?"), response_format={"type": "json_object"})
    assert (response.status_code, response.json()["error"]["code"]) == (502, "stuck")


async def test_running_out_of_turns_is_said_and_is_not_a_stop(serve):
    server = await serve([call("fs_list", path="."), call("fs_list", path="./")])
    completion = await server.complete(user("Look around."), extra_body={"max_tool_turns": 2})
    assert "Not finished after 2 turns" in completion.choices[0].message.content
    assert (completion.choices[0].finish_reason, completion.eldon["status"]) == ("length", "out_of_turns")


async def test_a_call_that_is_cut_off_is_not_taken_for_a_short_answer(serve):
    server = await serve([Reply(fault="cut_off"), "Done in pieces."])
    assert await server.say(user("Write a lot."), max_tokens=50) == "Done in pieces."


async def test_a_plain_answer_that_fills_the_context_ends_there(serve):
    server = await serve([Reply("On and on", fault="cut_off")])
    [choice] = (await server.complete(user("Go on."), model="eldon-plain")).choices
    assert (choice.message.content, choice.finish_reason) == ("On and on", "length")


@pytest.mark.parametrize("stream", [False, True])
async def test_a_prompt_that_is_too_long_gets_the_code_that_clients_know(serve, stream):
    server = await serve([])
    with pytest.raises(openai.BadRequestError) as raised:
        await server.complete(user("word " * 9000), stream=stream)
    assert raised.value.code == "context_length_exceeded"


async def test_a_prompt_that_could_never_fit_is_refused_before_any_run(serve):
    server = await serve([])
    await server.api.backend.connect()
    response = await server.post(user("word " * 100_000))
    assert (response.json()["error"]["code"], server.runtime.journal.runs()) == ("context_length_exceeded", [])


async def test_the_sdk_does_not_repeat_a_request_whose_tools_have_run(eldon, serve):
    server = await serve([call("fs_write", path="a.txt", content="a"), BackendError("It went away.")])
    with pytest.raises(openai.InternalServerError, match="It went away"):
        await server.sdk.with_options(max_retries=2).chat.completions.create(model="eldon", messages=[user("Write.")])
    assert len(server.runtime.journal.runs()) == 1


async def test_models_lists_both_names(serve):
    server = await serve([])
    assert [model.id async for model in server.sdk.models.list()] == ["eldon", "eldon-plain"]
    assert (await server.sdk.models.retrieve("vendor/other")).id == "eldon"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [user(" ")]}, "messages"),
        ({"messages": [{"role": "robot", "content": "x"}]}, "messages[0].role"),
        ({"temperature": "hot"}, "temperature"),
        ({"max_tool_turns": 0}, "max_tool_turns"),
        ({"n": 2}, "n"),
        ({"logprobs": True}, "logprobs"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
        ({"tools": [function("a"), function("a")]}, "tools"),
        ({"tools": [function("a b")]}, "tools[0].function.name"),
        ({"tools": [function("a")], "tool_choice": {"type": "function", "function": {"name": "b"}}}, "tool_choice"),
        ({"tool_choice": "required"}, "tool_choice"),
    ],
)
def test_a_bad_request_names_its_field(fields, param):
    with pytest.raises(ApiError) as raised:
        task_for(parse({"messages": [user("Hi")]} | fields), 20)
    assert (raised.value.status, raised.value.body()["error"]["param"]) == (400, param)


async def test_bad_bodies_and_routes_get_openai_errors(serve):
    server = await serve([])
    for body in (b"", b"{", b"[]", b"\xff\xfe\xfd", b'{"seed": NaN}', b"[" * 100 + b"]" * 100, b"[" * 100_000):
        response = await server.http.post("/v1/chat/completions", content=body)
        assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")
    assert set((await server.http.get("/v1/nothing")).json()["error"]) == {"message", "type", "param", "code"}


async def test_half_an_emoji_is_no_reason_to_refuse(serve):
    server = await serve(["Fine."])
    response = await server.http.post("/v1/chat/completions", content=json.dumps({"messages": [user("cut \ud83d")]}))
    assert response.status_code == 200
    assert "cut \ufffd" in server.model.prompts[0]


_WORDS = st.sampled_from(["role", "user", "tool", "assistant", "content", "type", "text", "function", "name", "id", ""])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(_JSON, st.sampled_from(["messages", "tools", "tool_choice", "response_format", "stop", "seed", "n"]))
def test_any_json_is_a_task_or_a_400(value, field):
    try:
        assert task_for(parse({"messages": [user("Hi")], field: value}), 20).history
    except ApiError as error:
        assert error.status == 400


async def test_row_22_text_parts_are_joined_in_every_role_and_others_refused(serve):
    def parts(name):
        return [{"type": "text", "text": f"{name}-a"}, {"type": "text", "text": f"{name}-b"}]

    server = await serve(["Fine."])
    made = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    await server.complete(
        {"role": "system", "content": parts("system")},
        user(parts("user")),
        assistant(parts("assistant"), tool_calls=[made]),
        {"role": "tool", "tool_call_id": "1", "content": parts("tool")},
    )
    assert all(f"{role}-a\n{role}-b" in server.model.prompts[0] for role in ("system", "user", "assistant", "tool"))
    for part in ({"type": "image_url", "image_url": {"url": "data:,"}}, {"type": "input_audio", "input_audio": {}}):
        with pytest.raises(openai.BadRequestError, match=f"text only.*{part['type']}"):
            await server.complete(user([part]))


async def test_row_23_developer_and_system_join_the_one_system_turn_after_the_fixed_prefix(serve):
    server = await serve(["A.", "B."])
    await server.complete(user("Hi"))
    await server.complete(
        {"role": "developer", "content": "Be brief."}, {"role": "system", "content": "Rhyme."}, user("Hi")
    )
    bare, instructed = server.model.prompts
    assert instructed.startswith(bare.partition("<turn|>")[0] + "\n\nBe brief.\n\nRhyme.<turn|>")


async def test_row_24_null_means_absent(serve):
    server = await serve(["Fine."])
    made = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    response = await server.post(
        user("Weather?"),
        assistant(None, tool_calls=[made]),
        {"role": "tool", "tool_call_id": "1", "content": "Rain"},
        assistant("It rains.", tool_calls=None, refusal=None),
        user("Thanks"),
        **dict.fromkeys(["tools", "tool_choice", "stop", "stream", "max_tokens", "n", "response_format"]),
    )
    assert response.status_code == 200
    assert all(text in server.model.prompts[0] for text in ("call:weather{", "response:weather{", "It rains."))


@pytest.mark.parametrize("options", [{"include_usage": True}, {"include_usage": False}, None])
async def test_row_25_the_usage_chunk_comes_only_when_asked_for(serve, options):
    server = await serve(["Hi."])
    *chunks, last = await server.chunks(user("Hi"), stream_options=options)
    assert all(chunk["choices"] for chunk in chunks)
    assert (not last["choices"]) == ("usage" in last) == (options == {"include_usage": True})


async def test_row_30_a_stream_holds_only_chunks_or_an_error(eldon, serve):
    eldon.write("notes.txt", "a\n\nevent: step\ndata: x")
    server = await serve([READ, BackendError("It went away.")])
    *chunks, failure = await server.chunks(user("Read."))
    assert {chunk["object"] for chunk in chunks} == {"chat.completion.chunk"}
    assert failure["error"]["message"] == "It went away."


async def test_row_31_a_model_that_cannot_make_its_call_is_no_blank_reply(serve):
    server = await serve([Reply(fault="malformed")] * 3)
    completion = await server.complete({"role": "system", "content": "Call tools with BEGIN_ARG."}, user("List."))
    assert "calls that can't be used" in completion.choices[0].message.content
    assert completion.choices[0].message.reasoning_content.count("Trying again") == 2
    assert completion.eldon["status"] == "stuck"
