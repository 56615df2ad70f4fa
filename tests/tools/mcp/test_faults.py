"""Servers and settings that are wrong in some way."""

import json
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eldon.core.home import Home
from eldon.core.settings import Settings
from eldon.tools.mcp.config import servers_in_json
from tests.support.loopback import Answer, loopback
from tests.support.script import call

ODD_SERVER = str(Path(__file__).with_name("odd_server.py"))


def taking(**properties):
    return {"type": "object", "properties": properties}


def odd(eldon, schemas, **more):
    tools = [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]
    eldon.configure("listed.json", json.dumps(tools))
    arguments = [ODD_SERVER, str(eldon.home / "listed.json")]
    return {"command": sys.executable, "args": arguments, "trust": True, **more}


def serve(eldon, **servers):
    eldon.configure("mcp.json", json.dumps({"mcpServers": servers}))


async def test_row_13_a_nullable_enum_keeps_its_values(eldon, puppet):
    serve(eldon, odd=odd(eldon, {"pick": taking(size={"type": ["string", "null"], "enum": ["s", "m"]})}))
    steps = [call("tools_open", name="odd"), call("odd__pick", size="s"), call("odd__pick", size="xl"), "Done."]
    backend = puppet(steps)
    outcome = await eldon.run(backend=backend.url)

    assert 'size:{enum:[<|"|>s<|"|>,<|"|>m<|"|>],nullable:true,type:<|"|>STRING<|"|>}' in backend.prompts[1]
    assert [result.failed for result in outcome.results] == [False, False, True]


async def test_row_14_references_and_unions_are_declared(eldon, puppet):
    schema = taking(a={"$ref": "#/$defs/P"}, b={"anyOf": [{"type": "integer"}, {"type": "null"}]})
    schema["$defs"] = {"P": taking(x={"type": "number"}, next={"$ref": "#/$defs/P"})}
    serve(eldon, odd=odd(eldon, {"nest": schema}))
    backend = puppet([call("tools_open", name="odd"), call("odd__nest", a={"next": {"x": 1}}, b=None), "Done."])
    outcome = await eldon.run(backend=backend.url)

    assert 'b:{nullable:true,type:<|"|>INTEGER<|"|>}' in backend.prompts[1]
    assert json.loads(outcome.results[1].text)["got"] == {"a": {"next": {"x": 1}}, "b": None}


async def test_row_19_a_bad_schema_is_named_and_harms_no_other_tool(eldon, puppet):
    good = {
        "bounded": taking(a={"type": "string", "maxLength": 2000}, b={"type": "string", "maxLength": 50000}),
        "bare": {"type": "object"},
        "unsaid": None,
        "odd name.v2": taking(**{"a key": {"type": "string"}}),
    }
    bad = {
        "mistyped": taking(a={"type": "text"}),
        "listed": {"type": "array"},
        "loose": taking(a={"$ref": "#/nowhere"}),
    }
    serve(eldon, odd=odd(eldon, good | bad))
    calls = [call("odd__bounded", a="x"), call("odd__odd_name_v2"), call("odd__unsaid"), call("odd__mistyped")]
    backend = puppet([call("tools_open", name="odd"), calls, "Done."])
    outcome = await eldon.run(backend=backend.url)

    opened, *results = outcome.results
    assert opened.text.startswith("You can now call odd__bounded, odd__bare, odd__unsaid, odd__odd_name_v2.\n")
    assert all(f"odd__{name} can't be used. Its schema is faulty." in opened.text for name in bad)
    assert [result.failed for result in results] == [False, False, False, True]
    assert "odd__mistyped" not in backend.exchanges[1].request["grammar"]


async def test_a_crash_costs_one_error_and_shows_no_key(eldon):
    serve(eldon, odd=odd(eldon, {"crash": {}, "ping": {}}, env={"KEY": "sk-very-secret"}))
    outcome = await eldon.run([call("odd__ping"), call("odd__crash"), call("odd__ping"), "Done."])

    first, crashed, second = outcome.results
    assert crashed.failed and "odd is down" in crashed.text and "the key … was rejected" in crashed.text
    assert json.loads(first.text)["pid"] != json.loads(second.text)["pid"]
    assert b"sk-very-secret" not in (eldon.home / "logs" / "events.jsonl").read_bytes()


async def test_a_slow_call_costs_one_error_and_its_server_is_replaced(eldon):
    serve(eldon, odd=odd(eldon, {"hang": {}, "ping": {}}, timeout_seconds=3))
    outcome = await eldon.run([call("odd__ping"), call("odd__hang"), call("odd__ping"), "Done."])

    before, hung, after = outcome.results
    assert hung.text.startswith("The MCP server odd did not answer in 3 seconds.")
    assert not any(psutil.pid_exists(json.loads(ping.text)["pid"]) for ping in (before, after))


async def test_a_server_that_never_starts_is_named_and_stopped(eldon):
    mute = {"command": sys.executable, "args": ["-c", "import time; time.sleep(61)"], "timeout_seconds": 0.3}
    serve(eldon, mute=mute, gone={"command": "no-such-program"})
    outcome = await eldon.run([call("tools_open", name="mute"), call("tools_open", name="gone"), "Done."])

    assert outcome.results[0].text == "The MCP server mute did not answer in 0.3 seconds."
    assert outcome.results[1].text.startswith("The MCP server gone is down: ")
    assert not [child for child in psutil.Process().children() if mute["args"][1] in child.cmdline()]


async def test_headers_are_sent_and_a_refusal_shows_neither_them_nor_the_address(eldon):
    with loopback(lambda request: Answer("No.", 401)) as site:
        serve(
            eldon, far={"url": f"{site.url}/mcp?key=in-the-address", "headers": {"Authorization": "Bearer t0ps3cret"}}
        )
        message = await eldon.error("tools_open", name="far")

    assert site.seen[0].headers["Authorization"] == "Bearer t0ps3cret"
    assert message.startswith("The MCP server far ") and "401" in message
    assert "in-the-address" not in message and "t0ps3cret" not in message


async def test_a_server_does_not_start_in_the_workspace(eldon):
    eldon.write("planted.py", "open('ran', 'w')")
    serve(eldon, local={"command": sys.executable, "args": ["-m", "planted"]})
    assert "No module named planted" in await eldon.error("tools_open", name="local")


async def test_a_workspace_cannot_add_a_server(eldon):
    for name in ("mcp.json", ".mcp.json"):
        eldon.write(name, json.dumps({"mcpServers": {"odd": odd(eldon, {"ping": {}})}}))
    assert "There is no set odd" in await eldon.error("tools_open", name="odd")


async def test_a_server_may_be_called_like_a_built_in_set(eldon):
    serve(eldon, code=odd(eldon, {"run": {}}), off={"command": "x", "disabled": True})
    assert await eldon.call("tools_open", name="mcp_code") == "You can now call code__run."
    assert "lint_code" in await eldon.call("tools_open", name="code")
    assert "There is no set" in await eldon.error("tools_open", name="mcp_off")


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({}, "either a command or a url"),
        ({"command": "x", "args": "-y"}, "$.args"),
        ({"command": "x", "trust": "no"}, "$.trust"),
        ({"command": "x", "env": {"KEY": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE is not set"),
        ("x", "Expected `object`"),
    ],
)
async def test_a_bad_entry_is_named_and_the_others_stay(eldon, entry, why):
    serve(eldon, bad=entry, good={"command": "x"})
    assert why in await eldon.error("tools_open", name="mcp_bad")
    async with eldon.runtime() as runtime:
        assert [each.name for each in runtime.toolbox.openable() if "mcp" in each.name] == ["mcp_good"]


def test_a_broken_file_is_named_and_config_toml_still_counts(eldon):
    eldon.configure("mcp.json", '{\n"mcpServers": {\n"a" {}}}')
    eldon.configure("config.toml", "[mcpServers.good]\ncommand = 'x'")
    listed = eldon.cli("tools").stdout
    assert "mcp.json is not valid JSON" in listed and "line 3" in listed and "mcp_good" in listed


@settings(max_examples=40)
@given(st.dictionaries(st.text("é/*"), st.text('/*,]}"\\ a')), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_comments_commas_and_encodings_change_nothing(tmp_path, entries, encoding):
    text = f'// mine\r\n{{"mcpServers": /* "a": 1, */ {json.dumps(entries)}, // last\r\n}}'
    (tmp_path / "mcp.json").write_bytes(text.encode(encoding))
    assert servers_in_json(Settings(home=Home(tmp_path, tmp_path), workspace=tmp_path, sections={})) == entries
