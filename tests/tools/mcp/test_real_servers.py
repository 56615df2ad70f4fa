"""The protocol's own reference servers."""

import json
import os
import subprocess
import time

import psutil
import pytest

from eldon.core.events import CallStarted, ToolsOpened
from tests.support import lab
from tests.support.script import ScriptedModel, call
from tests.tools.mcp import npm

# The server would listen on every interface.
ON_LOOPBACK = (
    "data:text/javascript,import net from 'node:net'; const listen = net.Server.prototype.listen;"
    "net.Server.prototype.listen = function (port, then) { return listen.call(this, +port, '127.0.0.1', then) }"
)


def script_of(name):
    package = f"@modelcontextprotocol/server-{name}"
    return str(npm.installed(package, "2026.8.31") / package / "dist" / "index.js")


@pytest.fixture(scope="module")
def filesystem():
    return script_of("filesystem")


@pytest.fixture(scope="module")
def everything():
    return script_of("everything")


def serve(eldon, **servers):
    eldon.configure("mcp.json", json.dumps({"mcpServers": servers}))


def running(script):
    return [child for child in psutil.Process().children(recursive=True) if script in child.cmdline()]


async def test_a_server_starts_when_opened_and_stops_at_exit(eldon, filesystem, puppet):
    note = eldon.write("note.txt", "Buy figs.")
    serve(eldon, files={"command": "node", "args": [filesystem, "${workspaceFolder}"], "trust": True})
    seen = []

    def noting(step):
        return lambda _: seen.append(len(running(filesystem))) or step

    read = call("files__read_text_file", path=str(note))
    backend = puppet([noting(call("tools_open", name="mcp_files")), noting(read), "Figs."])
    outcome = await eldon.run(backend=backend.url)

    assert (outcome.status, outcome.results[1].text) == ("done", "Buy figs.")
    assert (seen, running(filesystem)) == ([0, 1], [])
    before, after = (exchange.request["grammar"] for exchange in backend.exchanges[:2])
    assert "files__read_text_file" not in before
    assert '"files__read_text_file"' in after
    assert "- mcp_files: " in backend.prompts[0]
    assert "declaration:files__read_text_file" in backend.prompts[1]


async def test_calls_ask_unless_the_server_is_trusted_and_resume_in_a_new_process(eldon, filesystem):
    serve(eldon, files={"command": "node", "args": [filesystem, str(eldon.workspace)]})
    made = eldon.workspace / "made.txt"
    parked = await eldon.run([call("tools_open", name="files"), call("files__write_file", path=str(made), content="x")])
    assert (parked.status, made.exists()) == ("needs_approval", False)

    async with eldon.runtime(ScriptedModel(["Written."])) as runtime:
        resumed = await eldon.drive(await runtime.resume(parked.run.id, approve_all=True))

    assert (resumed.status, made.read_text()) == ("done", "x")
    assert not resumed.of(CallStarted)[0].repeatable


async def test_a_resumed_run_can_still_call_what_it_had_opened(eldon, everything):
    serve(eldon, all={"command": "node", "args": [everything], "trust": True})
    parked = await eldon.run([call("tools_open", name="all__echo"), OSError("The backend is down.")])

    model = ScriptedModel([call("all__echo", message="again"), "Done."])
    async with eldon.runtime(model) as runtime:
        resumed = await eldon.drive(await runtime.resume(parked.run.id))

    assert "all__echo" in [spec.name for spec in model.requests[0].tools]
    assert resumed.results[0].text == "Echo: again"


async def test_results_of_every_kind_and_only_its_own_environment(eldon, everything, monkeypatch):
    monkeypatch.setenv("OTHER_SECRET", "not-for-the-server")
    monkeypatch.setenv("GIVEN", "for-the-server")
    eldon.configure(
        "config.toml",
        f"[mcpServers.all]\ncommand = 'node'\nargs = ['{everything}']\ntrust = true\nenv = {{ KEY = '${{GIVEN}}' }}",
    )
    steps = [
        [call("all__get_sum", a=2, b=3.5), call("all__get_sum", a="two", b=3), call("all__get_env")],
        [call("all__get_tiny_image"), call("all__get_resource_links", count=1), call("all__get_resource_reference")],
    ]
    outcome = await eldon.run([*steps, "Done."], context=32768)

    added, mistyped, environment, image, link, resource = outcome.results
    assert "5.5" in added.text
    assert mistyped.failed and mistyped.text.startswith("Bad arguments for all__get_sum: a:")
    variables = json.loads(environment.text)
    assert variables["KEY"] == "for-the-server"
    assert not {"OTHER_SECRET", "GIVEN", "ELDON_HOME"} & set(variables)
    assert "[image/png content" in image.text and len(image.text) < 200
    assert "demo://resource" in link.text
    assert "plaintext resource" in resource.text


async def test_a_set_too_large_for_the_context_is_opened_a_tool_at_a_time(eldon, filesystem):
    serve(eldon, files={"command": "node", "args": [filesystem, str(eldon.workspace)], "trust": True})
    steps = [call("tools_open", name="mcp_files"), call("tools_open", name="files__read_text_file")]
    outside = call("files__read_text_file", path=str(eldon.write("../outside.txt", "Not served.").resolve()))
    outcome = await eldon.run([*steps, outside, "Done."], context=4096)

    assert [[spec.name for spec in each.tools] for each in outcome.of(ToolsOpened)] == [[], ["files__read_text_file"]]
    assert "\nfiles__read_text_file: Read " in outcome.results[0].text
    assert outcome.results[2].failed and "Access denied" in outcome.results[2].text


@pytest.mark.parametrize(("mode", "kind", "path"), [("streamableHttp", "http", "mcp"), ("sse", "sse", "sse")])
async def test_http_and_a_server_that_goes_away(eldon, everything, mode, kind, path):
    port = lab.free_port()
    command = ["node", "--import", ON_LOOPBACK, everything, mode]
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    server = subprocess.Popen(command, env=environment | {"PORT": str(port)}, stdout=subprocess.DEVNULL)

    def stop(_):
        server.kill()
        server.wait()
        return call("far__echo", message="anyone?")

    try:
        while not any(each.status == "LISTEN" for each in psutil.Process(server.pid).net_connections()):
            assert server.poll() is None
            time.sleep(0.05)
        serve(eldon, far={"type": kind, "url": f"http://127.0.0.1:{port}/{path}", "trust": True})
        outcome = await eldon.run([call("far__echo", message="héllo"), stop, call("fs_list"), "Done."])
    finally:
        server.kill()

    echoed, lost, listed = outcome.results
    assert (echoed.text, listed.failed, outcome.status) == ("Echo: héllo", False, "done")
    assert lost.failed and lost.text.startswith("The MCP server far is down: ")


def test_the_commands_start_the_server(eldon, everything):
    serve(eldon, all={"command": "node", "args": [everything]})
    assert "all__get_sum" in eldon.cli("tools", "all").stdout
    assert eldon.cli_json("call", "all__echo", '{"message": "hi"}', "--yes")["result"] == "Echo: hi"
