"""No network and no secrets, unless a command is approved for the network."""

import os
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

from eldon.core.settings import Settings
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox, Stage
from tests.safety.sandbox.box import only


@only("bubblewrap", "landlock")
async def test_no_kind_of_socket_reaches_out(box):
    abstract = f"\0eldon-test-{os.getpid()}"
    with ExitStack() as stack:

        def listening(family, kind, address):
            (server := stack.enter_context(socket.socket(family, kind))).bind(address)
            if kind == socket.SOCK_STREAM:
                server.listen()
            return server

        tcp = listening(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
        udp = listening(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
        listening(socket.AF_UNIX, socket.SOCK_STREAM, "stream")
        listening(socket.AF_UNIX, socket.SOCK_DGRAM, "datagrams")
        listening(socket.AF_UNIX, socket.SOCK_STREAM, abstract)
        await box.denies(
            f"socket.create_connection({tcp.getsockname()})",
            "socket.socket(socket.AF_UNIX).connect('stream')",
            f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', 'datagrams')",
        )
        for tier in (box.tier, "off"):
            box.use(tier)
            await box.succeeding(
                [f"socket.socket(type=socket.SOCK_DGRAM).sendto({tier.encode()}, {udp.getsockname()})"]
            )
        assert udp.recv(20) == b"off"


async def test_an_approved_command_resolves_names_and_checks_certificates(box, monkeypatch, needs):
    needs("curl")
    needs("openssl")
    key, certificate = box.user / "key.pem", box.user / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setenv("CURL_CA_BUNDLE", str(certificate))
    box.put("page.txt", "served")
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        line = f"curl -sS --noproxy localhost https://localhost:{server.server_port}/page.txt"
        try:
            assert (await box.eldon.attempt("shell", cmd=line)).status == "needs_approval"
            assert await box.shell(line) == "served"
        finally:
            server.shutdown()


async def test_the_network_brings_the_resolver_but_no_unix_sockets_or_passwords(box, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hush@proxy.invalid")
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.invalid")
    settings = Settings.load()
    sandbox = Sandbox.from_settings(settings, Roots(box.workspace, settings.home))
    connect = [sys.executable, "-c", "import socket; socket.socket(socket.AF_UNIX).connect('stream')"]
    with socket.create_server("stream", family=socket.AF_UNIX), sandbox.session() as session:
        commands = [["cat", "/etc/resolv.conf"], ["env"], connect]
        assert [await session.run([Stage(argv, network=True)], box.workspace) for argv in commands] == [0, 0, 1]
    assert "PermissionError" in session.output
    assert "HTTP_PROXY=http://proxy.invalid" in session.output and "hush" not in session.output


async def test_no_secret_is_in_the_environment_of_the_program_or_what_started_it(box, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hush")
    code = """
import contextlib, os
print(*os.environ.values())
with contextlib.suppress(OSError):
    print(open(f"/proc/{os.getppid()}/environ").read())
"""
    for tier in (box.tier, "off"):
        box.use(tier)
        answer = await box.python(code)
        assert "eldon-" in answer and "hush" not in answer
