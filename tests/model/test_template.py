"""gemma4.jinja: against Google's template, alone in llama-server, and as the dialect uses it."""

import httpx2
import jinja2
import msgspec
import pytest

from eldon.app import CORE
from eldon.core.messages import Call, Conversation, Profile, Reply, Result, ToolSpec, UserMessage
from eldon.model.completion import flattened
from eldon.model.gemma4.prompt import render, template_source
from tests.support import lab
from tests.support.puppet import leaning_to
from tests.support.script import QUOTE, text_of

E4B = Profile("gemma4", "e4b", 8192)


def function(name, properties, required=()):
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return {"type": "function", "function": {"name": name, "description": f"Does {name}.", "parameters": parameters}}


def user(text):
    return {"role": "user", "content": text}


def says(text, **more):
    return {"role": "assistant", "content": text, **more}


def calls(*made, text="", **more):
    listed = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": values}} for id, name, values in made
    ]
    return says(text, tool_calls=listed, **more)


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


SYSTEM = {"role": "system", "content": " Be brief.\n"}
PLACE = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "floor": {"type": "integer"}},
    "required": ["city"],
}
TOOLS = [
    *({"type": "function", "function": msgspec.to_builtins(tool.spec)} for tool in CORE),
    function("bare", {}),
    function(
        "book",
        {
            "where": PLACE | {"description": "The place."},
            "stops": {"type": "array", "items": PLACE | {"description": "One stop."}},
            "grid": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}},
            "tags": {"type": "array", "description": "Labels.", "items": {"type": "string", "enum": ["a", "b"]}},
            "size": {"type": "string", "enum": ["s", "m"], "nullable": True, "default": "s"},
            "seats": {"type": "integer", "enum": [1, 2], "minimum": 1},
            "extra": {"type": "object"},
        },
        ["where", "size"],
    ),
]
BOOKING = ("a", "book", {"where": {"floor": 2, "city": "Köln"}, "size": "s", "grid": [[1.5], []], "now": True})
READ = ("b", "fs_read", {"path": "a b.txt"})
CONVERSATIONS = {
    "question": [user("  Hello \n")],
    "system": [SYSTEM, user("Hello")],
    "developer": [SYSTEM | {"role": "developer"}, user("Hello")],
    "chat": [user("Hi"), says(" Hello! "), user("Bye")],
    "old-thought-in-text": [user("Hi"), says("<|channel>thought\nhm<channel|>Hello"), user("Bye")],
    "parts": [user([{"type": "text", "text": "Look "}, {"type": "image"}, {"type": "text", "text": " here"}])],
    "call": [SYSTEM, user("Book"), calls(BOOKING)],
    "result": [SYSTEM, user("Book"), calls(BOOKING), result("a", " ok\n")],
    "parallel": [user("Both"), calls(BOOKING, READ), result("a", "ok"), result("b", "text")],
    "steps": [user("Go"), calls(BOOKING, reasoning_content="First."), result("a", "ok"), calls(READ), result("b", "")],
    "second-turn": [
        user("Go"),
        calls(READ, reasoning_content="Old."),
        result("b", "x"),
        says("It is x."),
        user("More"),
    ],
}


def rendered(source, messages, tools=None, **options):
    template = jinja2.Environment(trim_blocks=True, lstrip_blocks=True).from_string(source)
    return template.render(messages=messages, tools=tools, bos_token="<bos>", add_generation_prompt=True, **options)


@pytest.fixture(scope="module")
def templates():
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    return {
        large: [
            environment.from_string(source)
            for source in (template_source(empty_thought=large), lab.google_template(large=large))
        ]
        for large in (False, True)
    }


@pytest.fixture(scope="module")
def alone(llama_server, tmp_path_factory):
    """llama-server with our template in place of the model's."""
    file = tmp_path_factory.mktemp("template") / "gemma4.jinja"
    file.write_text(template_source())
    flags = ("--ctx-size", "4096", "--parallel", "1", "--chat-template-file", file)
    with lab.serving(llama_server, lab.tiny_gemma(), *flags) as url, httpx2.Client(base_url=url, timeout=120) as http:
        yield lambda path, **body: http.post(path, json=body).raise_for_status().json()


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("name", CONVERSATIONS)
def test_ordinary_conversations_render_as_googles_template_does(templates, name, large):
    for tools in (None, TOOLS):
        for think in (False, True):
            for generate in (False, True):
                given = {"messages": CONVERSATIONS[name], "tools": tools, "enable_thinking": think}
                ours, googles = (
                    t.render(given, bos_token="<bos>", add_generation_prompt=generate) for t in templates[large]
                )
                assert ours == googles


@pytest.mark.parametrize("name", [name for name in CONVERSATIONS if name not in ("call", "parts")])
def test_llama_server_renders_our_template_the_same(alone, templates, name):
    given = {"messages": CONVERSATIONS[name], "tools": TOOLS}
    prompt = alone("/apply-template", **given, chat_template_kwargs={"enable_thinking": True})["prompt"]

    assert prompt == templates[False][0].render(given, bos_token="", enable_thinking=True, add_generation_prompt=True)


def test_calls_and_thoughts_round_trip_through_llama_server(alone):
    # A grammar is refused beside tools, so only biases force this. That needs each token to occur once.
    output = "<|channel>thought\nLook first.<channel|><|tool_call>call:bare{}<tool_call|><|tool_response>"
    asked = {"tools": [function("bare", {})], "chat_template_kwargs": {"enable_thinking": True}}
    prompt = alone("/apply-template", messages=[user("Go")], **asked)["prompt"]
    forcing = leaning_to(*(alone("/tokenize", content=text)["tokens"] for text in (output, "<bos>" + prompt)))

    message = alone("/v1/chat/completions", messages=[user("Go")], **asked, **forcing)["choices"][0]["message"]

    [made] = message["tool_calls"]
    assert (message["reasoning_content"], made["function"]) == ("Look first.", {"name": "bare", "arguments": "{}"})
    after = alone("/apply-template", messages=[user("Go"), message, result(made["id"], "x")], **asked)["prompt"]
    said = output.replace(".<", ".\n<")
    assert after.startswith(f"{prompt}{said}response:bare{{value:{QUOTE}x{QUOTE}}}<tool_response|>")


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("think", [False, True])
def test_the_dialect_sends_the_tokens_of_googles_template(alone, templates, think, large):
    specs = tuple(ToolSpec(**tool["function"]) for tool in TOOLS)
    read = Call("fs_read", READ[2], "b")
    step = Reply(thought="Look." * think, calls=(read,)), Result("b", "fs_read", "<b>x</b>[index]\n")
    messages = (
        [UserMessage("Go")] if large else [UserMessage("Go"), *step, Reply("It is x."), UserMessage("More"), *step]
    )
    same = calls(READ, reasoning_content="Look." * think), result("b", "<b>x</b>[index]\n")
    history = [user("Go")] if large else [user("Go"), *same, says("It is x."), user("More"), *same]

    conversation = Conversation("Be brief.", specs[:5], specs[5:], messages=tuple(messages), think=think)
    ours = flattened(render(conversation, Profile("gemma4", "g", 8192, empty_thought=large)))
    googles = templates[large][1].render(
        messages=[SYSTEM, *history], tools=TOOLS, enable_thinking=think, bos_token="<bos>", add_generation_prompt=True
    )

    assert alone("/tokenize", content=ours)["tokens"] == alone("/tokenize", content=googles)["tokens"]


@pytest.fixture(params=["jinja2", "llama-server", "dialect"])
def declared(request):
    """Renders one tool's properties, in each way that the template is used."""

    def declare(properties, required=(), **root):
        tool = function("f", properties, required)
        tool["function"]["parameters"] |= root
        if request.param == "jinja2":
            prompt = rendered(template_source(), [user("?")], [tool])
        elif request.param == "llama-server":
            prompt = request.getfixturevalue("alone")("/apply-template", messages=[user("?")], tools=[tool])["prompt"]
        else:
            prompt = text_of(render(Conversation(tools=(ToolSpec(**tool["function"]),)), E4B))
        return prompt.replace(QUOTE, "'").partition("parameters:")[2].partition("<tool|>")[0]

    return declare


def test_row_11_text_beside_a_call_leaves_the_turn_open(alone):
    history = [user("Go"), calls(READ, text="One moment"), result("b", "x")]
    read = Reply("One moment", calls=(Call("fs_read", READ[2], "b"),))
    conversation = Conversation(messages=(UserMessage("Go"), read, Result("b", "fs_read", "x")))

    for prompt in (alone("/apply-template", messages=history)["prompt"], text_of(render(conversation, E4B))):
        turn = prompt.rpartition("<|turn>")[2]
        assert turn.startswith("model\nOne moment<|tool_call>")
        assert turn.endswith("<tool_response|>")
        assert "<turn|>" not in turn


def test_row_12_small_models_get_no_empty_thought():
    assert rendered(template_source(), [SYSTEM, user("?")], TOOLS).endswith("<|turn>model\n")
    assert render(Conversation("Be brief.", messages=(UserMessage("?"),)), E4B)[-1] == "<|turn>model\n"


def test_row_13_a_list_of_types_keeps_its_enum(declared):
    text = declared({"size": {"type": ["string", "null"], "enum": ["s", "m"]}})

    assert "size:{enum:['s','m'],nullable:true,type:'STRING'}" in text


def test_row_14_references_and_unions_are_flattened(declared):
    node = {"type": "object", "properties": {"name": {"type": "string"}, "next": {"$ref": "#/$defs/P"}}}
    properties = {"a": {"$ref": "#/$defs/P"}, "b": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}

    text = declared(properties, **{"$defs": {"P": node}})

    assert "a:{properties:{name:{type:'STRING'},next:{" in text
    assert "b:{nullable:true,type:'INTEGER'}" in text


def test_row_15_properties_named_like_keywords_are_declared(declared):
    names = ["description", "items", "type", "when"]

    text = declared({name: {"type": "string"} for name in names}, names)

    assert all(f"{name}:{{type:'STRING'}}" in text for name in names)
