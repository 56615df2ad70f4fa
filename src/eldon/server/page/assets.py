"""The page's own files, and the policy that they run under."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_FOLDER = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it asks the registry, where .js is often text/plain.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def asset_routes() -> list[Route]:
    files = (file for file in _FOLDER.iterdir() if file.suffix in _TYPES)
    return [_route("/" if file.name == "index.html" else f"/static/{file.name}", file) for file in files]


def _route(path: str, file: Path) -> Route:
    async def send(request: Request) -> Response:
        return Response(file.read_bytes(), headers=HEADERS, media_type=_TYPES[file.suffix])

    return Route(path, send)
