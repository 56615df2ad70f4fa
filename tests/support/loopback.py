"""A small HTTP server on loopback, for tests that stand in for an outside service."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Seen:
    method: str
    target: str
    headers: object
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    body: object = b""
    """Bytes, text, JSON data, or an iterator of bytes to stream."""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Site:
    url: str
    seen: list


@contextmanager
def loopback(respond):
    """Serve `respond(request)`, which returns an Answer or just a body."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            length = int(self.headers.get("Content-Length", 0))
            seen.append(request := Seen(self.command, self.path, self.headers, self.rfile.read(length)))
            answer = respond(request)
            with suppress(ConnectionError):
                self.send(answer if isinstance(answer, Answer) else Answer(answer))

        def send(self, answer):
            body, headers = answer.body, {}
            if isinstance(body, dict | list):
                body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
            elif isinstance(body, str):
                body, headers = body.encode(), {"Content-Type": "text/html; charset=utf-8"}
            if isinstance(body, bytes):
                body, headers = [body], headers | {"Content-Length": str(len(body))}
            self.send_response(answer.status)
            for name, value in (headers | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in body:
                self.wfile.write(chunk)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = handle_any

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield Site(f"http://127.0.0.1:{server.server_port}", seen)
        finally:
            server.shutdown()
