import base64
import json
import socket
import subprocess

import httpx2
import pytest
from starlette.datastructures import Headers

from eldon.server.access import Access
from eldon.server.settings import ServeSettings
from tests.server.served import user
from tests.support.harness import COMMAND
from tests.support.loopback import Answer, loopback


@pytest.mark.parametrize(
    ("host", "origin", "on_loopback", "admitted"),
    [
        ("127.0.0.1:8080", None, True, True),
        ("[::1]:8080", None, True, True),
        ("LocalHost:8080", "http://localhost:8080", True, True),
        ("box.example", "https://box.example", True, True),
        ("localhost:8080", "https://ui.example", True, True),
        ("192.0.2.7:8080", None, False, True),
        ("192.0.2.7:8080", None, True, False),
        ("evil.example:8080", "http://evil.example:8080", True, False),
        ("evil.example", None, False, False),
        ("127.0.0.1.evil.example", None, True, False),
        ("evil.example@localhost", None, True, False),
        ("", None, True, False),
        ("localhost:8080", "http://localhost:3000", True, False),
        ("localhost:8080", "null", True, False),
        ("localhost:8080", "", True, False),
    ],
)
def test_hosts_and_origins(host, origin, on_loopback, admitted):
    access = Access(ServeSettings(hosts=("Box.example",), origins=("https://ui.example/",)), on_loopback=on_loopback)
    headers = Headers({"host": host} | ({} if origin is None else {"origin": origin}))
    assert (access.foreign(headers) is None) == admitted


async def test_a_web_page_cannot_drive_it(serve):
    server = await serve([])
    for headers in ({"Origin": "https://evil.example", "Content-Type": "text/plain"}, {"Host": "evil.example"}):
        response = await server.post(user("Delete it all."), headers=headers)
        assert (response.status_code, response.headers.get("access-control-allow-origin")) == (403, None)
    assert server.runtime.journal.runs() == []


async def test_a_listed_page_gets_cors_and_still_needs_the_key(serve):
    page = {"Origin": "https://ui.example"}
    server = await serve([], settings={"origins": (page["Origin"],), "api_key": "k"})
    asking = page | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = await server.http.options("/v1/chat/completions", headers=asking)
    assert preflight.headers["access-control-allow-origin"] == page["Origin"]
    assert (await server.post(user("Hi"), headers=page)).status_code == 401


async def test_every_route_needs_the_key(serve):
    server = await serve(["Hi."], settings={"api_key": "s3cret"})
    for route in server.api.app.routes:
        if route.path == "/" or route.path.startswith("/static/"):
            assert (await server.http.get(route.path)).status_code == 200
            continue
        for given in (b"", b"Bearer", b"Bearer s3cre", b"Bearer s3cret2", b"Basic s3cret", b"Bearer \xe9"):
            assert (await server.http.get(route.path, headers={"Authorization": given})).status_code == 401
    assert await server.say(user("Hi")) == "Hi."


async def test_only_harmless_routes_reach_the_backend_and_its_key_stays_hidden(serve):
    def respond(seen):
        known = {"/v1/models": {"data": [{"id": "m"}]}, "/v1/embeddings": {"data": [{"embedding": [0.5]}]}}
        return known.get(seen.path) or Answer({"error": "inner-key is wrong"}, 401 if seen.path == "/tokenize" else 404)

    with loopback(respond) as backend:
        server = await serve(backend=backend.url, backend_key="inner-key")
        passed = await server.http.post("/v1/embeddings?x=1", json={"input": "a"}, headers={"Authorization": "theirs"})
        assert passed.json() == {"data": [{"embedding": [0.5]}]}
        seen = backend.seen[-1]
        assert (seen.target, seen.headers["Authorization"]) == ("/v1/embeddings", "Bearer inner-key")
        assert (await server.http.get("/health")).json() == {"status": "ok"}
        refused = await server.http.post("/tokenize", json={})
        assert (refused.status_code, "inner-key" in refused.text) == (502, False)

        backend.seen.clear()
        for path in ("/slots", "/slots/0?action=save", "/completion", "/v1/completions", "/props/%2e%2e/slots"):
            assert {(await server.http.request(verb, path)).status_code for verb in ("GET", "POST")} == {404}
        assert (await server.http.post("/props", json={})).status_code == 405
        assert backend.seen == []


async def test_a_password_in_the_backends_url_is_used_and_never_shown(serve):
    with loopback(lambda seen: Answer("Down", 500)) as backend:
        server = await serve(backend=backend.url.replace("//", "//ann:p%40ss@"))
        response = await server.post(user("Hi"))
    assert backend.seen[0].headers["Authorization"] == f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    assert f"at {backend.url} answered" in response.text


def test_it_refuses_to_face_the_network_without_a_key(eldon):
    done = eldon.cli("serve", "--host", "0.0.0.0", "--port", 0, "--api-key", "")
    assert (done.returncode, "needs a key" in done.stderr) == (1, True)


def test_a_port_in_use_is_explained(eldon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = eldon.cli("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, "Try another --port" in done.stderr) == (1, True)


def test_the_command_outlasts_a_backend_that_is_not_ready_and_stops_cleanly(eldon):
    ready = []

    def respond(seen):
        chunk = {"choices": [{"delta": {"content": "Hello."}, "finish_reason": "stop"}]}
        known = {"/v1/models": {"data": [{"id": "m"}]}, "/v1/chat/completions": f"data: {json.dumps(chunk)}\n\n"}
        return known.get(seen.path, Answer(status=404)) if ready else Answer({"error": "No replica"}, 503)

    with loopback(respond) as backend:
        command = [*COMMAND, "serve", "--port", "0", "--backend", backend.url]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                url = process.stderr.readline().split()[1] + "/chat/completions"
                early = httpx2.post(url, json={"messages": [user("Hi")]}, trust_env=False, timeout=60)
                ready.append(True)
                late = httpx2.post(url, json={"messages": [user("Hi")]}, trust_env=False, timeout=60)
            finally:
                process.terminate()
            assert "Traceback" not in process.stderr.read()
    assert (early.status_code, "No replica" in early.text) == (503, True)
    assert late.json()["choices"][0]["message"]["content"] == "Hello."
