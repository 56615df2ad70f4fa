"""Failures, in the shape that OpenAI's clients read."""

from typing import Any

from starlette.responses import JSONResponse

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ApiError(Exception):
    def __init__(
        self, status: int, message: str, *, code: str | None = None, param: str | None = None, **headers: str
    ) -> None:
        """Further keywords are headers, with `_` for `-`."""
        super().__init__(message)
        self.status, self._code, self._param = status, code, param
        self._headers = {name.replace("_", "-"): value for name, value in headers.items()}

    def body(self) -> dict[str, Any]:
        kind = _TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"error": {"message": str(self), "type": kind, "param": self._param, "code": self._code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body(), self.status, self._headers)


def too_long(message: str) -> ApiError:
    """Clients that shorten their history do so on this code."""
    return ApiError(400, message, code="context_length_exceeded", param="messages")


def invalid(param: str | None, message: str) -> ApiError:
    return ApiError(400, message, param=param)
