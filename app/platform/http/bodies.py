"""Reading a request's body. What needs no HTTP is in `app.platform.inputs`."""

from typing import Any

from starlette.requests import Request
from starlette.types import Scope

from app.platform.inputs import parse_json

BINARY = "application/octet-stream"


class JsonRequest(Request):
    """A request whose JSON is read by `parse_json`, so that every route has one parser and one set of errors."""

    async def json(self) -> Any:
        return parse_json(await self.body())


def is_binary(scope: Scope) -> bool:
    return any(name == b"content-type" and value.startswith(BINARY.encode()) for name, value in scope["headers"])


async def whole_body(request: Request) -> bytearray:
    """The body. Unlike `request.body()`, this holds it only once, leaves it writable, and does not keep it."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
    return body
