"""Templates, the headers that every page carries, and refusals as pages."""

from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlencode

import orjson
from fastapi import APIRouter
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from app.core import bearings, severity
from app.core.faults import advice
from app.core.faults.findings import MACHINE_FAULTS
from app.core.faults.groups import VELOCITY_FAULTS
from app.core.signal import Direction, MachineClass
from app.entry.dashboard import choices, figures, statics, wording
from app.entry.dashboard.sparkline import sparkline
from app.machines.fleet import BLIND
from app.platform.access.scopes import LOCAL
from app.platform.http.problems import MEDIA_TYPE, problem
from app.platform.http.routing import Route, runtime_of
from app.signals import is_tachometer

# plotly writes its own style sheet into the page, and draws heat maps and its downloads as data and blob images.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def page_router() -> APIRouter:
    return APIRouter(route_class=Route, include_in_schema=False)


def for_people(request: Request, refusal: Response) -> Response:
    """A problem document in a page's words for the pages' scripts, and as a page for a browser outside the API."""
    by_script = "brinell-page" in request.headers
    by_browser = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/")
    if refusal.media_type != MEDIA_TYPE or not (by_script or by_browser):
        return refusal
    status, detail = refusal.status_code, orjson.loads(refusal.body)["detail"]
    if by_script:
        retold = problem(status, wording.plain(detail).replace("`", ""))
    else:
        lost = status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED) and "caller" not in request.scope
        detail = "There is no page at this address." if lost else detail
        title = "This address is not valid" if status == HTTPStatus.UNPROCESSABLE_ENTITY else HTTPStatus(status).phrase
        retold = page(request, "error.html", status, title=title, detail=detail)
    retold.headers.update({name: value for name, value in refusal.headers.items() if not name.startswith("content-")})
    return retold


def page(request: Request, template: str, code: int = 200, /, **values: Any) -> Response:
    def with_query(**changes: object) -> str:
        query = {**request.query_params, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value is not None})

    caller = request.scope.get("caller")
    markup = (
        _templates()
        .get_template(template)
        .render(
            values,
            request=request,
            with_query=with_query,
            known_bearings=lambda: choices.bearings(runtime_of(request)),
            user=caller,
            signed_in=caller not in (None, LOCAL),
            may_edit=bool(caller and caller.may("admin")),
            site_name=runtime_of(request).settings.site_name,
        )
    )
    return HTMLResponse(markup, code, _HEADERS)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.policies["json.dumps_function"] = _dumps
    templates.policies["json.dumps_kwargs"] = {}
    templates.filters |= wording.FILTERS
    templates.tests["tachometer"] = is_tachometer
    templates.globals |= {
        "static": statics.url_of,
        "figures": figures,
        "sparkline": sparkline,
        "BLIND": BLIND,
        "FAULTS": bearings.FAULTS,
        "MACHINE_CLASSES": {name: wording.term(name) for name in get_args(MachineClass)},
        "BEARING_ACTIONS": advice.ACTIONS.values(),
        "DIRECTIONS": {name: wording.term(name) for name in get_args(Direction)},
        "FIELDS": wording.FIELDS,
        "LABELS": (*bearings.FAULTS, *MACHINE_FAULTS, bearings.NORMAL),
        "VELOCITY_FAULTS": VELOCITY_FAULTS,
        "ZONES": severity.ZONES,
    }
    return templates


def _dumps(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
