"""The route class of the whole API: it checks the caller, bounds the body, screens the fields, then answers."""

from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypeVar, cast, get_type_hints

import orjson
from fastapi import APIRouter, Depends, params
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request, empty_send
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.errors import InvalidInputError, TooLargeError
from app.platform.access.scopes import Permission
from app.platform.http.bodies import BINARY, JsonRequest, is_binary, whole_body
from app.platform.http.guard import authorize
from app.platform.http.problems import MEDIA_TYPE, Problem
from app.platform.inputs import describe_unknown, field_names, parse_json, unknown_names, validated
from app.platform.runtime import Runtime
from app.platform.settings import MIB, Settings

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])
_Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass(frozen=True)
class Policy:
    """How an endpoint is served, where that is not the default. Write it as a decorator, below the router's."""

    needs: Permission | Literal["nothing"] | None = None
    """By default `read` for GET, and `admin` for the other methods."""
    body: Literal["small", "samples", "upload"] = "small"
    """Which limit on size applies."""
    direct: bool = False
    """Skip FastAPI's dependencies and serialising, which cost more than a diagnosis does.

    The endpoint is async, takes `request`, `body` and its path parameters (unchecked), and returns a Response.
    """
    binary: Callable[..., Awaitable[Response]] | None = None
    """What a direct route calls for a binary body, with `query` (a model) in place of `body`."""

    def __call__(self, endpoint: _Endpoint) -> _Endpoint:
        vars(endpoint)["policy"] = self
        return endpoint

    def body_limit(self, settings: Settings) -> int:
        return {"small": MIB, "samples": settings.max_body_bytes, "upload": settings.max_upload_bytes}[self.body]


class Route(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        self.policy: Policy = getattr(endpoint, "policy", Policy())
        if self.policy.binary:
            options["openapi_extra"] = _binary_documentation(get_type_hints(self.policy.binary)["query"])
        # No body is read for a caller who has shown no key.
        if self.policy.needs != "nothing" and "GET" not in (options.get("methods") or ["GET"]):
            options["dependencies"] = [*(options.get("dependencies") or ()), Depends(self._screen_body)]
        super().__init__(path, endpoint, **options)
        body = self.dependant.body_params
        self._form_names = _names_of(each for each in body if isinstance(each.field_info, params.Form))

    def get_route_handler(self) -> _Handler:
        policy = self.policy
        needs = policy.needs or ("read" if self.methods == {"GET"} else "admin")
        handle = self._direct_handler() if policy.direct else self._fastapi_handler()

        async def guarded(request: Request) -> Response:
            if needs != "nothing":
                request.scope["actor"] = await authorize(request, needs)
            return await _within_limit(handle, request, policy.body_limit(runtime_of(request).settings))

        return guarded

    def _fastapi_handler(self) -> _Handler:
        handle, query_names = super().get_route_handler(), _names_of(self.dependant.query_params)

        async def screened(request: Request) -> Response:
            self._screen(request, request.query_params, query_names)
            return await handle(request)

        return screened

    def _direct_handler(self) -> _Handler:
        endpoint, binary = self.endpoint, self.policy.binary
        body_model = get_type_hints(endpoint)["body"]
        query_model = get_type_hints(binary)["query"] if binary else BaseModel

        async def handle(request: Request) -> Response:
            if binary and is_binary(request.scope):
                self._screen(request, request.query_params, field_names(query_model))
                query = validated(query_model, dict(request.query_params))
                return await binary(request=request, query=query, **request.path_params)
            if request.scope["query_string"]:
                self._screen(request, request.query_params, ())
            body = validated(body_model, parse_json(await whole_body(request)))
            return cast("Response", await endpoint(request=request, body=body, **request.path_params))

        return handle

    async def _screen_body(self, request: Request) -> None:
        """Screen a form, or JSON sent to a route that takes no body. A JSON body's own model screens it.

        A dependency, so that it runs once FastAPI has parsed the form, and before it validates it.
        """
        if self._form_names:
            self._screen(request, await request.form(), self._form_names)
        elif not self.dependant.body_params and (await request.body()).lstrip().startswith(b"{"):
            self._screen(request, await request.json(), ())

    def _screen(self, request: Request, given: Iterable[str], known: Collection[str]) -> None:
        """Refuse the `given` names that are not `known`, or for readings only note them. Pages and probes take any."""
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        if path.startswith("/v1/") and (unknown := unknown_names(given, known)):
            if self.policy.needs != "readings":
                raise InvalidInputError(describe_unknown(unknown, known))
            request.scope["ignored"] = [*ignored_parameters(request), *unknown]


def ignored_parameters(request: Request) -> list[str]:
    """The names of the query parameters and form fields that the route ignored, for its answer."""
    return cast("list[str]", request.scope.get("ignored", []))


def _names_of(parameters: Iterable[Any]) -> frozenset[str]:
    """The names that FastAPI's parameters take: a model's fields, or else the parameter's own."""
    names: set[str] = set()
    for parameter in parameters:
        kind = parameter.field_info.annotation
        names |= field_names(kind) if isinstance(kind, type) and issubclass(kind, BaseModel) else {parameter.alias}
    return frozenset(names)


async def _within_limit(handle: _Handler, request: Request, limit: int) -> Response:
    """`handle(request)`, reading at most `limit` bytes.

    Starlette's limit wraps the reading alone. Around the sending too, it would answer in plain text.
    """
    response: Response

    async def read(scope: Scope, receive: Receive, _send: Send) -> None:
        nonlocal response
        try:
            response = await handle(JsonRequest(scope, receive))
        except HTTPException as error:
            if error.status_code == TooLargeError.status:
                raise TooLargeError(
                    f"The body is over this route's limit of {limit:,} bytes. Send it in parts."
                ) from None
            raise

    await RequestBodyLimitMiddleware(read, limit)(request.scope, request.receive, empty_send)
    return response


_REFUSAL = {"description": "What went wrong", "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}

Router = partial(APIRouter, route_class=Route, responses={"default": _REFUSAL})
"""Not a subclass, whose routes FastAPI would match twice."""


def json_response(content: object) -> Response:
    """The answer of a direct route, from plain values, dataclasses, times and arrays."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def runtime_of(request: Request) -> Runtime:
    return cast("Runtime", request.app.state.runtime)


async def _runtime(request: Request) -> Runtime:
    return runtime_of(request)


async def _actor(request: Request) -> str:
    return cast("str", request.scope["actor"])


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
Actor = Annotated[str, Depends(_actor)]
"""The caller's name, for the audit trail."""


def _binary_documentation(query: type[BaseModel]) -> dict[str, Any]:
    rows = {"type": "string", "format": "binary", "description": "Little-endian float32, one window after another."}
    return {
        "requestBody": {"content": {BINARY: {"schema": rows}}},
        "parameters": [
            {"name": name, "in": "query", "description": "With a binary body.", "schema": schema}
            for name, schema in query.model_json_schema()["properties"].items()
        ],
    }
