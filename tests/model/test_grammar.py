"""Our grammars in a real llama-server. Random weights wander wherever a grammar lets them."""

import json
import os
import random
from dataclasses import replace

import pytest

from eldon.core.messages import Conversation, ToolSpec, UserMessage
from eldon.core.schema import violations
from eldon.core.task import AnswerFormat, Sampling
from eldon.model.client import Address, Client
from eldon.model.detect import model_behind, tokenized
from eldon.model.dialects import render
from eldon.model.protocol import BackendError, Request

CALLS = int(os.environ.get("ELDON_FUZZ_CALLS", 24))


def spec(name, properties, required=(), **more):
    return ToolSpec(name, "", {"type": "object", "properties": properties, "required": list(required), **more})


POINT = {"type": "object", "properties": {"x": {"type": "number"}, "y": {"type": "integer"}}, "required": ["y"]}
AWKWARD = (
    spec("nothing", {}),
    spec("nested", {"at": POINT, "path": {"type": "array", "items": POINT, "minItems": 1, "maxItems": 2}}, ["path"]),
    spec("unions", {"a": {"type": ["boolean", "null"]}, "b": {"anyOf": [{"const": 3}, {"enum": ["x", 'y"z']}]}}, "ab"),
    spec("linked", {"to": {"$ref": "#/$defs/P"}}, ["to"], **{"$defs": {"P": {"allOf": [POINT, {"required": ["x"]}]}}}),
    spec(
        "odd-keys.é",
        {"a b:c": {"type": "boolean"}, "Type": {"type": "null"}, "root": {"const": [1, {"k": "v"}]}},
        ["a b:c"],
    ),
    spec("pair", {"p": {"type": "array", "prefixItems": [{"type": "boolean"}, {"enum": [1.5]}]}}, ["p"]),
)


@pytest.fixture(params=["gemma4", "tagged"])
async def model(request, eldon, tiny):
    async with eldon.runtime() as runtime:
        found = await model_behind(Client(Address(tiny)), runtime.settings, request.param)
        found.offered = tuple(tool.spec for tool in runtime.toolbox.offered())
    yield found
    await found.close()


def request_for(model, tools, **fields):
    return Request(render(Conversation(messages=(UserMessage("Go."),)), model.profile), 160, tuple(tools), **fields)


async def lean_toward_closing(model, monkeypatch):
    """Random weights would hardly ever pick the one token that ends a string or a list."""
    closers = (
        ['<|"|>', "}", "]", ",", "<tool_call|>"]
        if model.profile.dialect == "gemma4"
        else ['"', "}", "]", ",", "<", "tool"]
    )
    bias = [[(await tokenized(model.client, text))[0], 11.0] for text in closers]
    body = model._body
    monkeypatch.setattr(model, "_body", lambda *given: body(*given) | {"logit_bias": bias, "top_k": 64})


async def test_every_random_call_that_ends_parses_and_validates(model, monkeypatch):
    await lean_toward_closing(model, monkeypatch)
    everything, chance, ended, names = (*model.offered, *AWKWARD), random.Random(7), 0, set()
    for seed in range(CALLS // 2):
        # All tools at once, as in a run; or a few, so that the rarer shapes are reached too.
        tools = everything if seed % 3 == 0 else [chance.choice(AWKWARD), chance.choice(model.offered)]
        request = request_for(
            model, tools, must_call=True, max_calls=1, own_tools=False, sampling=Sampling(1.0, seed=seed)
        )
        reply, _ = await model.generate(request, lambda delta: None)
        if reply.fault in ("cut_off", "repetition", "open_string"):
            assert reply.calls == ()
            continue
        [made] = reply.calls
        assert violations(next(tool for tool in tools if tool.name == made.name).parameters)(made.arguments) == []
        ended, names = ended + 1, names | {made.name}
    print(f"{model.profile.dialect}: {ended} of {CALLS // 2} ended, calling {len(names)} tools")
    assert ended >= CALLS // 4
    assert len(names) >= 5


async def test_a_formatted_answer_fits_its_schema(model, monkeypatch):
    await lean_toward_closing(model, monkeypatch)
    schema = AWKWARD[2].parameters
    reply, _ = await model.generate(request_for(model, [], answer=AnswerFormat(schema=schema)), lambda delta: None)

    assert violations(schema)(json.loads(reply.text)) == []


async def test_row_18_a_grammar_that_does_not_load_is_caught_and_its_tool_named(model, monkeypatch):
    request = request_for(model, AWKWARD, foreign_schemas=True)
    await model.prove_grammar(request)

    sound = model.grammar
    monkeypatch.setattr(model, "grammar", lambda r: sound(r) + "x ::= missing-rule\n" * (AWKWARD[3] in r.tools))
    with pytest.raises(BackendError, match=r"can't load the grammar for linked\.$"):
        await model.generate(request, lambda delta: None)


async def test_row_19_large_bounds_and_nonsense_break_no_request(model):
    deep = {"type": "string"}
    for _ in range(40):
        deep = {"type": "array", "items": deep, "minItems": 3, "maxItems": 4}
    doubling = {f"n{n}": {"properties": {k: {"$ref": f"#/$defs/n{n + 1}"} for k in "abc"}} for n in range(30)}
    tools = [
        spec("bounded", {"a": {"type": "string", "maxLength": 2000}, "b": {"type": "string", "maxLength": 50_000}}),
        spec("many", {"a": {"type": "array", "minItems": 5000, "maxItems": 9000}, "deep": deep}),
        spec("wide", {f"field{number}": {"type": "integer"} for number in range(300)}),
        spec("doubling", {"a": {"$ref": "#/$defs/n0"}}, **{"$defs": doubling}),
        spec("nonsense", {"a": {"type": 7, "enum": [], "anyOf": 3}, "b": None, "c": {"$ref": "#/nowhere"}, "": {}}),
        ToolSpec("empty", "", {}),
    ]
    request = request_for(model, tools)

    await model.prove_grammar(request)
    await model.prove_grammar(replace(request, thought_tokens=9, must_call=True))
    assert violations(tools[0].parameters)({"a": "x" * 2001})


@pytest.mark.parametrize("model", ["gemma4"], indirect=True)
async def test_row_6_the_grammar_caps_calls_and_admits_rare_characters(model, monkeypatch):
    body = model._body
    bias = [[48, 90], [478, 60], [385, 50]]  # The call token, and the bytes F0 and 93.
    monkeypatch.setattr(model, "_body", lambda *given: body(*given) | {"logit_bias": bias[:1], "temperature": 0})
    for most in (1, 3):
        reply, _ = await model.generate(request_for(model, AWKWARD[:1], max_calls=most), lambda delta: None)
        assert len(reply.calls) == most

    monkeypatch.setattr(model, "_body", lambda *given: body(*given) | {"logit_bias": bias[1:], "n_predict": 4})
    assert (await model.generate(request_for(model, AWKWARD[:1]), lambda delta: None))[0].text == "𓓓"
