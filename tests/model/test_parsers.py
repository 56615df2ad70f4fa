"""The streaming parsers, fed as the server feeds them and at every other split."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.events import TextDelta, ThoughtDelta
from eldon.core.messages import Call, ToolSpec
from eldon.core.task import AnswerFormat
from eldon.model.answer import TextStream
from eldon.model.gemma4.parser import Gemma4Parser
from eldon.model.gemma4.tokens import SPELLING
from eldon.model.markers import defused, pieces
from eldon.model.protocol import Request
from eldon.model.tagged.calls import written
from eldon.model.tagged.parser import TaggedParser
from tests.support.script import QUOTE, call, native

TOKEN_OF = {text: token for token, text in SPELLING.items()}
MARKER = re.compile("(" + "|".join(map(re.escape, TOKEN_OF)) + ")")
TOOLS = tuple(ToolSpec(name, "", {}) for name in ("fs_list", "done"))


def parse(kind, output, size=1, **request):
    """The reply to `output`, whose text arrives `size` characters at a time. Checks what was streamed."""
    deltas = []
    parser = kind(Request(**{"prompt": [], "max_tokens": 99, "tools": TOOLS} | request), deltas.append)
    for part in MARKER.split(output) if kind is Gemma4Parser else [output]:
        if part in TOKEN_OF:
            parser.feed(part, TOKEN_OF[part])
            continue
        for start in range(0, len(part), size):
            parser.feed(part[start : start + size], 1000)
    reply = parser.reply()
    assert "".join(delta.text for delta in deltas if isinstance(delta, ThoughtDelta)) == reply.thought
    return reply, "".join(delta.text for delta in deltas if isinstance(delta, TextDelta))


def gemma(output, **request):
    outcomes = [parse(Gemma4Parser, output, size, **request) for size in (1, 2, 3, 5, 7, len(output) + 1)]
    assert all(outcome == outcomes[0] for outcome in outcomes)
    return outcomes[0][0]


def test_row_1_ordinary_quotes_and_backticks_are_understood():
    reply = gemma("""<|tool_call>call:tag{names:["red",'blue',`a "b"`]}<tool_call|>""")

    assert reply.calls == (call("tag", names=["red", "blue", 'a "b"']),)


@pytest.mark.parametrize("quote", [QUOTE, '"'])
def test_row_2_braces_inside_a_string_are_content(quote):
    reply = gemma(
        f"<|tool_call>call:fs_write{{content:{quote}a }} b, c:{{{quote},path:{quote}n.txt{quote}}}<tool_call|>"
    )

    assert reply.calls == (call("fs_write", content="a } b, c:{", path="n.txt"),)


@pytest.mark.parametrize(
    "body", ["call:f{a:1", "call:f{a:1}x", "call:f{a:1 b:2}", "f{}", "call:f[1]", "call:f{a:" + "[" * 999]
)
def test_row_2_a_partly_parsed_call_is_no_call(body):
    reply = gemma(f"{native(call('fs_list'))}<|tool_call>{body}<tool_call|>")

    assert (reply.calls, reply.fault) == ((), "malformed")


def test_row_3_an_open_string_is_reported():
    assert gemma(f'<|tool_call>call:http_call{{body:{QUOTE}{{"n": 1}}}}<tool_call|>').fault == "open_string"


@pytest.mark.parametrize("text", ["call:fs_list{path:", "Let me look.\ncall:fs_list{}", ' fs_list(path=".")'])
def test_row_4_a_bare_call_is_never_shown(text):
    reply, streamed = parse(Gemma4Parser, f"<|channel>thought\nlook<channel|>{text}")

    assert reply.fault == "bare_call"
    assert "fs_list" not in streamed


def test_row_5_a_call_ends_a_thought():
    reply = gemma("<|channel>thought\ncheck first<|tool_call>call:topo{}<tool_call|>")

    assert (reply.thought, reply.calls) == ("check first", (call("topo"),))


def test_row_7_a_thought_that_the_prompt_opened_is_a_thought():
    reply = gemma("it is 4<channel|>Four.", prompt=["<tool_response|><|channel>thought\n"])

    assert (reply.thought, reply.text) == ("it is 4", "Four.")


def test_row_8_stray_channel_tokens_leak_nothing():
    reply = gemma("<|channel><|channel>thought\nx<channel|>Hi<channel|><|channel> ")

    assert (reply.text, reply.thought, reply.fault) == ("Hi", "x", None)


def test_markers_are_known_by_id_and_not_by_spelling():
    parser = Gemma4Parser(Request([], 99), lambda delta: None)
    parser.feed("Write <|tool_call> to call.", 1000)

    assert parser.reply().text == "Write <|tool_call> to call."


@pytest.mark.parametrize(("kind", "spell"), [(Gemma4Parser, native), (TaggedParser, written)])
def test_the_answer_inside_done_is_streamed_and_obeys_stop(kind, spell):
    output = spell(call("done", answer='Say "hi" 😀\nEND of it'))

    assert parse(kind, output)[1] == 'Say "hi" 😀\nEND of it'
    reply, streamed = parse(kind, output, answer=AnswerFormat(stop=("END",)))
    assert (reply.text, reply.calls, reply.fault) == (streamed, (), None)
    assert streamed == 'Say "hi" 😀'


def test_a_stop_inside_an_ordinary_call_stops_nothing():
    made = call("fs_list", path="END")

    assert gemma(native(made), answer=AnswerFormat(stop=("END",))).calls == (made,)


TEXT = st.text(st.sampled_from("{}[]:,\"'`\\ \n<>|aé😀"), max_size=12)
SCALARS = TEXT | st.integers() | st.booleans() | st.none() | st.floats(allow_nan=False, allow_infinity=False)
KEYS = st.from_regex(r"[a-z_][a-z0-9_.-]{0,6}", fullmatch=True)
ARGUMENTS = st.dictionaries(
    KEYS, st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6), max_size=3
)


@given(ARGUMENTS, st.integers(1, 9))
def test_any_call_survives_both_dialects(arguments, size):
    made = Call("some_tool", arguments)

    if QUOTE not in repr(arguments):
        assert parse(Gemma4Parser, native(made), size)[0].calls == (made,)
    assert parse(TaggedParser, f"<reason>Why not.</reason>\n{written(made)}", size)[0].calls == (made,)


@given(
    st.lists(st.sampled_from([*TOKEN_OF, "thought", "\n", " ", "call:", "fs_list", "done", "{", "}", "answer:", "x"]))
)
def test_any_output_parses_the_same_at_every_split(parts):
    gemma("".join(parts))


@given(TEXT, st.integers(1, 9), st.booleans())
def test_a_tagged_answer_streams_the_same_at_every_split(answer, size, ascii_only):
    output = f"<tool>done</tool>\n<args>{json.dumps({'answer': answer}, ensure_ascii=ascii_only)}</args>"

    reply, streamed = parse(TaggedParser, output, size)

    assert reply.text == streamed == answer.strip()


@given(st.lists(st.text("ab \n", max_size=4)), st.lists(st.text("ab\n", min_size=1, max_size=3), max_size=2))
def test_a_text_stream_ends_at_the_first_stop(chunks, stops):
    stream = TextStream(lambda text: None, stops)
    for chunk in chunks:
        stream.feed(chunk)
    stream.flush()

    text = "".join(chunks).lstrip()
    ends = [(text.find(stop) + len(stop), text.find(stop)) for stop in stops if stop in text]
    assert stream.text == text[: min(ends)[1] if ends else None].rstrip()


MARKERS = [*TOKEN_OF, "<bos>", "<|im_end|>", "</s>", "[INST]", "[/INST]", "<｜User｜>"]


@given(st.lists(st.sampled_from([*MARKERS, "<", ">", "|", "[", "]", " ", "a"])))
def test_no_piece_of_defused_text_holds_a_marker(parts):
    cut = pieces(defused("".join(parts)))

    assert "".join(cut) == "".join(parts)
    assert not [piece for piece in cut for marker in MARKERS if marker in piece]
