import json

import pytest

from eldon.core.messages import Call, Reply, UserMessage
from eldon.server.chores import is_chore
from tests.server.served import function, user
from tests.support.script import call

WEATHER, CLOCK = function("weather", city={"type": "string"}), function("clock")


async def test_a_clients_calls_go_back_to_it_and_its_results_carry_the_run_on(serve):
    asking = Reply(calls=(Call("weather", {"city": "Oslo"}), Call("clock", {})), tokens=(7, 8, 9))
    server = await serve([asking, "Rain at noon."])
    messages = [user("Weather and time?")]
    [choice] = (await server.complete(*messages, tools=[WEATHER, CLOCK])).choices
    calls = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert [(it.function.name, json.loads(it.function.arguments)) for it in calls] == [
        ("weather", {"city": "Oslo"}),
        ("clock", {}),
    ]
    results = [
        {"role": "tool", "tool_call_id": it.id, "content": text}
        for it, text in zip(calls, ["Rain", "12:00"], strict=True)
    ]
    assert await server.say(*messages, choice.message, *results, tools=[WEATHER, CLOCK]) == "Rain at noon."
    first, second = (request.prompt for request in server.model.requests)
    assert second[: len(first) + 1] == [*first, [7, 8, 9]]
    assert "Not run" not in server.model.prompts[1]
    assert "fs_read" not in server.model.prompts[1]


async def test_a_clients_tool_is_never_run_even_under_one_of_our_names(eldon, serve):
    server = await serve([call("fs_write", path="a.txt", content="a")])
    text = {"type": "string"}
    async with server.sdk.chat.completions.stream(
        model="eldon", messages=[user("Write.")], tools=[function("fs_write", path=text, content=text)]
    ) as stream:
        [made] = (await stream.get_final_completion()).choices[0].message.tool_calls
    assert json.loads(made.function.arguments) == {"path": "a.txt", "content": "a"}
    assert not (eldon.workspace / "a.txt").exists()


async def test_a_call_that_breaks_its_schema_is_made_again(serve):
    server = await serve([call("weather", city=5), call("weather", city="Oslo")])
    [made] = (await server.complete(user("Weather?"), tools=[WEATHER])).choices[0].message.tool_calls
    assert made.function.arguments == '{"city":"Oslo"}'


@pytest.mark.parametrize(
    ("choice", "names", "must_call"),
    [
        ({"type": "function", "function": {"name": "clock"}}, ["clock"], True),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [CLOCK]}}, ["clock"], False),
        ("required", ["weather", "clock"], True),
        ("none", [], False),
    ],
)
async def test_row_27_tool_choice_binds_the_model(serve, choice, names, must_call):
    server = await serve([call("clock") if names else "No call."])
    await server.complete(user("Weather?"), tools=[WEATHER, CLOCK], tool_choice=choice, parallel_tool_calls=False)
    [request] = server.model.requests
    assert ([spec.name for spec in request.tools], request.must_call, request.max_calls) == (names, must_call, 1)


async def test_row_26_a_title_request_gets_no_tools_and_keeps_off_the_main_slot(serve):
    server = await serve(["A note", "Hello."])
    system = {"role": "system", "content": "You are a title generator. You output only a title."}
    title = await server.complete(system, user("Name this:"), user("create note.txt"))
    await server.complete(user("Hi"), model="eldon-plain")
    assert title.model == "eldon-plain"
    assert [(request.tools, request.background) for request in server.model.requests] == [((), True)] * 2


@pytest.mark.parametrize(
    ("system", "texts", "expected"),
    [
        ("Generate a short title.", ["create note.txt"], True),
        ("You are a context summarization assistant.", ["User: create note.txt"], True),
        ("", ["Generate a title for this conversation:\n", "create note.txt"], True),
        ("", ["### Task:\nPick 1-3 broad themes.\nUSER: create note.txt"], True),
        ("", ["Suggest three follow-up questions for this chat. User: create note.txt"], True),
        ("", ["Please reply with a chat title of 4 words: create note.txt"], True),
        ("", ["### Task:\nRespond to the user query using these sources. Query: create note.txt"], False),
        ("", ["Write a title for this chat to notes.md"], False),
        ("", ["Create git tags for the last three releases"], False),
        ("", ["Give me the title of the newest report"], False),
        ("Write your answers in Markdown with a title.", ["create note.txt"], False),
        ("Provide your final answer inside <answer> tags.", ["create note.txt"], False),
        ("Be brief and suggest follow-up questions.", ["create note.txt"], False),
        ("Suggest follow-up questions for the conversation.", ["create note.txt"], True),
        ("You are a helpful assistant. Keep titles short.", ["create note.txt"], False),
    ],
)
def test_row_26_chores_are_told_from_tasks(system, texts, expected):
    assert is_chore(system, [UserMessage(text) for text in texts]) == expected
