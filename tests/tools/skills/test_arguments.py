"""What is read from a skill's source."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.errors import ToolError
from eldon.tools.skills.source import parse


def schema_of(body, before=""):
    return parse("skill", f"{before}\ndef run(args):\n    {body}\n").spec.parameters


@pytest.mark.parametrize(
    ("body", "kind", "required"),
    [
        ("return {'r': args['a']}", None, True),
        ("return {'r': int(args['a']) - 1}", "integer", True),
        ("return {'r': float(args.get('a'))}", "number", False),
        ("return {'r': args.get('a', 0)}", "number", False),
        ("return {'r': range(args.get('a', 3))}", "integer", False),
        ("return {'r': args.get('a', False)}", "boolean", False),
        ("return {'r': args.get('a', [])}", "array", False),
        ("return {'r': args.get('a', None)}", None, False),
        ("text = args['a']; return {'r': text.split()}", "string", True),
        ("text = args['a']; text = [text]; text.append(1)", None, True),
        ("rows: list[int] = args['a']", "array", True),
        ("return {'r': args['a'].items()}", "object", True),
        ("return {'r': args['a'].count(1)}", None, True),
        ("return {'r': 'Hi ' + args['a']}", "string", True),
        ("return {'r': args['a'] * 2}", None, True),
        ("return {'r': args['a'] if 'a' in args else 1}", None, False),
        ("v = args['a']; return {'r': v.split() if isinstance(v, str) else v}", None, True),
        ("args['b'] = args.pop('a', '')", "string", False),
    ],
)
def test_an_argument_is_typed_only_on_firm_evidence(body, kind, required):
    schema = schema_of(body)
    assert schema["properties"] == {"a": {"type": kind} if kind else {}}
    assert schema["required"] == ["a"] * required


def test_a_key_that_only_one_branch_reads_is_optional():
    assert schema_of("return {'r': args['x'] if args['mode'] else args['y']}")["required"] == ["mode"]


@pytest.mark.parametrize(
    ("body", "required"),
    [
        ("if args['op'] == 'sqrt': return {'r': 1}\nreturn {'r': args['b'], 'op': args['op']}", ["op"]),
        ("if args['op']: return {}\nreturn helper(args)", ["op"]),
        ("try: n = args['n']\nexcept KeyError: n = 1\nreturn {'r': args['b']}", ["b"]),
        ("return {'r': args['op'] and args['b']}", ["op"]),
        ("if not args['op']: return {'error': 'no op'}\nreturn {'r': args['b']}", ["op", "b"]),
        ("try: return {'r': args['b']}\nexcept Exception as e: return {'error': str(e)}", ["b"]),
        ("def inner(): return 1\nreturn {'r': args['b']}", ["b"]),
    ],
)
def test_a_key_is_required_only_if_every_good_call_reads_it(body, required):
    assert schema_of(body.replace("\n", "\n    "), "def helper(given): return given['b']")["required"] == required


def test_args_is_followed_into_the_skills_own_functions():
    schema = schema_of("return helper(1, args)", "def helper(n, given): return helper(n, given) or given['deep']")
    assert (list(schema["properties"]), schema["additionalProperties"]) == (["deep"], False)


def test_args_that_is_used_whole_takes_any_key():
    assert schema_of("return dict(args)")["additionalProperties"] is True


def test_tool_meta_wins():
    whole = {"type": "object", "properties": {"size": {"enum": ["s", "m"]}}}
    assert schema_of("return args['other']", f"TOOL_META = {{'parameters': {whole}}}") == whole

    brief = "TOOL_META: dict = {'parameters': {'a': 'int', 'b': 'The text.', 'type': {'enum': [1]}}}"
    listed = schema_of("return args['a'], args['b'].lower()", brief)["properties"]
    assert listed == {
        "a": {"type": "integer"},
        "b": {"type": "string", "description": "The text."},
        "type": {"enum": [1]},
    }


@pytest.mark.parametrize(
    ("before", "description"),
    [
        ("", "Of run."),
        ('"""Of the file.\n\nMore."""', "Of the file."),
        ('"""Of the file."""\nTOOL_META = {"description": "Of the meta."}', "Of the meta."),
        ('# description: As given.\nTOOL_META = {"description": "Of the meta."}', "As given."),
    ],
)
def test_the_description(before, description):
    assert parse("skill", f'{before}\ndef run(args):\n    "Of run."').spec.description == description


PIECES = [
    "args",
    "['a']",
    "[0]",
    ".get",
    "('a', {[]})",
    "(args)",
    "(*args)",
    "()",
    " + ",
    " if ",
    " else ",
    "run",
    "int",
]


@given(st.lists(st.sampled_from([*PIECES, "'\\ud800'", " in ", "lambda args: ", "x = ", "; ", "{", "}"]), max_size=8))
def test_any_code_is_either_declared_or_refused(pieces):
    with suppress(ToolError):
        schema = schema_of("".join(pieces))
        assert set(schema["required"]) <= set(schema["properties"])
