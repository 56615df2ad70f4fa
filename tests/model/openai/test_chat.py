import json
from contextlib import ExitStack

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.events import Folded, Replied, TextDelta, ThoughtDelta
from eldon.core.messages import Call, Conversation, Reply, Result, ToolSpec, Usage, UserMessage
from eldon.core.task import AnswerFormat, ClientTools, Task
from eldon.model.gemma4.tokens import Token
from eldon.model.openai.escapes import escaped, unescaped
from eldon.model.openai.parser import ChatParser
from eldon.model.openai.prompt import messages_in, render
from eldon.model.protocol import BackendError, Request
from tests.support.loopback import Answer, loopback

MARKERS = [
    "<|im_start|>",
    "<|turn>",
    "<turn|>",
    '<|"|>',
    "<｜User｜>",
    "</tool_call>",
    "<start_of_turn>",
    "[INST]",
    "</s>",
]
A, B = (ToolSpec(name, "", {"type": "object", "properties": {}}) for name in "ab")
CHAT = "/v1/chat/completions"


def calling(name, arguments, **place):
    return {"tool_calls": [{"function": {"name": name, "arguments": json.dumps(arguments)}, **place}]}


def stream(*deltas, reason="stop", usage=None):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"delta": {}, "finish_reason": reason}]}, {"choices": [], "usage": usage}]
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def bodies(site):
    return [seen.json() for seen in site.seen if seen.path == CHAT]


@pytest.fixture
def backend():
    """A server that is not llama-server, and gives `replies` in turn."""
    with ExitStack() as stack:

        def start(*replies, models=({"id": "m"},), routes=None):
            left, known = list(replies), {"/v1/models": {"data": list(models)}} | (routes or {})
            respond = lambda seen: left.pop(0) if seen.path == CHAT else known.get(seen.path, Answer(status=404))  # noqa: E731
            return stack.enter_context(loopback(respond))

        yield start


@given(st.lists(st.sampled_from([*MARKERS, "<", "[", "·", "|", ">", "s>", "INST]", "a"])).map("".join))
def test_escaping_leaves_no_marker_and_can_be_undone(text):
    assert not any(marker in escaped(text) for marker in MARKERS)
    assert unescaped(escaped(text)) == text


def test_ordinary_markup_is_left_alone():
    text = '<div class="a"><b>x</b><span>a[i] < b || c > d</span></div> List<String> [INFO] x |> f'
    assert escaped(text) == text


def test_a_prompt_grows_at_its_end():
    messages = (
        UserMessage("Go."),
        Reply(thought="Hm.", calls=(Call("a", {}, "r1"),)),
        Result("r1", "a", "ok", declares=(B,)),
        UserMessage("Again.", nudge=True),
        UserMessage("Now."),
    )
    prompts = [render(Conversation("Rules.", (A,), messages=messages[:count])) for count in range(6)]
    assert all(prompts[-1][: len(prompt)] == prompt for prompt in prompts)
    assert [message["role"] for message in messages_in(prompts[-1])] == ["system", "user", "assistant", "tool", "user"]


@given(st.text(st.sampled_from('a \n"\\é😀'), min_size=1).filter(str.strip), st.integers(1, 9))
def test_a_done_answer_streams_wherever_its_json_is_split(answer, size):
    deltas, written = [], json.dumps({"answer": answer})
    parser = ChatParser(Request([], 99, (A,)), deltas.append)
    parser.feed_call({"index": 0, "id": "x", "function": {"name": "done"}})
    for start in range(0, len(written), size):
        parser.feed_call({"index": 0, "function": {"arguments": written[start : start + size]}})
    assert "".join(delta.text for delta in deltas) == answer.strip()
    assert parser.reply().calls == (Call("done", {"answer": answer}),)


@pytest.mark.parametrize(
    "places",
    [({"index": 0}, {"index": 1}), ({"index": 0, "id": "x"}, {"index": 0, "id": "y"}), ({"id": "x"}, {"id": "y"})],
)
def test_calls_are_told_apart_by_index_or_id(places):
    parser = ChatParser(Request([], 99, (A, B)), print)
    for name, place in zip("ab", places, strict=True):
        parser.feed_call(calling(name, {}, **place)["tool_calls"][0])
    assert parser.reply().calls == (Call("a", {}), Call("b", {}))


async def test_a_task_runs_with_a_key_and_edits_a_file_that_holds_markers(eldon, backend):
    path = eldon.write("t.txt", "<|im_end|> old")
    usage = {"prompt_tokens": 900, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 800}}
    site = backend(
        stream({"reasoning": "Look."}, calling("fs_read", {"path": "t.txt"}), usage=usage),
        stream(calling("fs_edit", {"path": "t.txt", "old": "<·|im_end|> old", "new": "<·|im_end|> new"})),
        stream({"content": "Changed"}, {"content": " it."}),
    )
    outcome = await eldon.run(backend=f"{site.url}/v1", backend_key="k")
    assert (outcome.answer, path.read_text()) == ("Changed it.", "<|im_end|> new")
    assert [delta.text for delta in outcome.of(ThoughtDelta | TextDelta)] == ["Look.", "Changed", " it."]
    first = outcome.of(Replied)[0].usage
    assert Usage(first.prefilled, first.cached, first.decoded) == Usage(100, 800, 5)
    assert {seen.headers["Authorization"] for seen in site.seen} == {"Bearer k"}
    assert "<|im_end|>" not in json.dumps(bodies(site))
    assert eldon.cli("replay", "last").returncode == 0


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (stream({"tool_calls": [{"function": {"name": "fs_write", "arguments": '{"path": "a'}}]}), "malformed"),
        (stream(calling("fs_write", {"path": "a", "content": "x"}), reason="length"), "cut_off"),
        (stream(*[{"content": "la "}] * 500), "repetition"),
        (stream(), "empty"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
async def test_a_broken_reply_runs_nothing_and_is_tried_again(eldon, backend, reply, fault):
    outcome = await eldon.run(backend=backend(reply, stream({"content": "Sorry."})).url)
    assert (outcome.of(Replied)[0].reply.fault, outcome.results, outcome.answer) == (fault, [], "Sorry.")


async def test_a_stream_that_breaks_off_is_an_error(eldon, backend):
    outcome = await eldon.run(backend=backend('data: {"choices": [{"delta": {"content": "Half"}}]}\n\n').url)
    assert (outcome.status, "broke off" in outcome.answer) == ("error", True)


async def test_row_27_a_forced_tool_holds_on_a_server_that_ignores_the_choice(eldon, backend):
    site = backend(stream({"content": "No."}), stream(calling("a", {})), stream(calling("b", {})))
    outcome = await eldon.run(task=Task("Call a.", client_tools=ClientTools((A, B), ("b",), True)), backend=site.url)
    assert ([made.name for made in outcome.run.state.reply.calls], outcome.of(TextDelta)) == (["b"], [])
    assert [tool["function"]["name"] for tool in bodies(site)[0]["tools"]] == ["b"]


async def test_a_formatted_answer_beside_tools_rides_on_done(eldon, backend):
    site = backend(stream(calling("fs_list", {})), stream(calling("done", {"answer": {"n": 0}})))
    outcome = await eldon.run(task=Task("Count.", answer=AnswerFormat(schema={"type": "object"})), backend=site.url)
    assert outcome.answer == '{"n": 0}'
    assert "response_format" not in bodies(site)[0]


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens.",
        "The input (5000 tokens) is longer than the model's context length (4096 tokens).",
        "The model is loaded with context length of only 4096 tokens, which is not enough.",
    ],
)
async def test_an_overflow_teaches_the_context_and_folds(eldon, backend, message):
    eldon.write("big.txt", "word " * 3000)
    refusal = Answer({"error": {"message": message}}, 400)
    site = backend(stream(calling("fs_read", {"path": "big.txt"})), refusal, refusal, stream({"content": "Long."}))
    outcome = await eldon.run(backend=site.url)
    assert (outcome.answer, outcome.run.state.context, len(outcome.of(Folded))) == ("Long.", 4096, 1)
    assert ["max_tokens" in body for body in bodies(site)] == [True, True, False, True]


@pytest.mark.parametrize(
    ("entry", "routes", "context"),
    [
        ({"max_model_len": 65_536}, {}, 65_536),
        ({}, {"/api/ps": {"models": []}}, 4096),
        ({}, {"/api/ps": {"models": [{"name": "m:latest", "context_length": 16_384}]}}, 16_384),
        ({}, {"/api/ps": {"error": "Unexpected endpoint"}}, 32_768),
    ],
)
async def test_the_context_is_what_the_server_reports(eldon, backend, entry, routes, context):
    async with eldon.runtime(backend=backend(models=[{"id": "m", **entry}], routes=routes).url) as runtime:
        assert (await runtime.model()).profile.context == context


async def test_one_of_several_models_has_to_be_named(eldon, backend):
    site = backend(stream({"content": "Hi."}), models=[{"id": "x/one"}, {"id": "x/two"}])
    with pytest.raises(BackendError, match="offers x/one, x/two"):
        await eldon.run(backend=site.url)
    assert eldon.cli("run", "Hi", "--backend", site.url, "--model", "x/two").stdout == "Hi.\n"
    assert bodies(site)[0]["model"] == "x/two"


async def test_llama_servers_chat_endpoint_makes_a_forced_call_and_keeps_its_cache(eldon, tiny):
    tools = ClientTools((A, B), ("b",), required=True, parallel=False)
    # The server's grammar picks the name. Random weights need a push to open the call, and to close it.
    pushes = [[Token.CALL, 100], ["{}", 50], ["}", 40], [Token.CALL_END, 40], [Token.RESPONSE, 150]]
    lean = {"logit_bias": pushes, "temperature": 0, "max_tokens": 20}

    def relay(seen):
        body = json.dumps(seen.json() | lean) if seen.path == CHAT else seen.body
        reply = httpx2.request(seen.method, tiny + seen.path, content=body, verify=False, timeout=300)
        return Answer(reply.content, reply.status_code)

    with loopback(relay) as site:
        first = await eldon.run(task=Task("Call a.", client_tools=tools), backend=site.url, dialect="openai")
        more = Task("", continues=first.run.id, history=(Result("r1", "b", "ok"),), client_tools=tools)
        second = await eldon.run(task=more, backend=site.url, dialect="openai")
    assert first.run.state.reply.calls == (Call("b", {}, "r1"),)
    before, after = first.run.state.usage, second.run.state.usage
    assert after.cached >= before.prefilled + before.cached


async def test_llama_servers_chat_endpoint_honours_limits(eldon, tiny):
    async def plain(text, answer):
        task = Task(text, client_tools=ClientTools(), answer=answer)
        return await eldon.run(task=task, backend=tiny, dialect="openai")

    cut = (await plain("Talk.", AnswerFormat(max_tokens=5))).run.state
    assert (cut.usage.decoded, cut.reply.fault) == (5, "cut_off")
    assert (await plain("word " * 9000, AnswerFormat())).answer.startswith("The prompt is too long")
