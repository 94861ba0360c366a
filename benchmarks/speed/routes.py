"""Every route and page, on a small plant and a large one, on each database."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import httpx
import numpy as np

from benchmarks.harness import archive, wait_for
from benchmarks.speed.inputs import WITH_LINES, coloured, worn
from benchmarks.speed.measure import ratio, table
from benchmarks.speed.plant import SIZES, Plant, npy, plants
from benchmarks.speed.sender import FIELDS, batch_of
from benchmarks.speed.services import DATABASES, peak_mb
from tests.support.receiver import receiving

Options = dict[str, Any]


class Call(NamedTuple):
    route: str
    """The method, the path as its route declares it, and any query."""
    options: Options | Callable[[Plant], Options] = {}  # noqa: RUF012
    """For httpx, with `names` for the path. A function runs before each call, outside its time."""
    once: bool = False
    """It cannot be repeated, so its time includes whatever a first call loads."""
    budget_s: float = 0.05


_ALL_TIME = {"start": "2000-01-01T00:00:00Z", "end": "2100-01-01T00:00:00Z"}
_VALUES = b"time,temperature_c\n%b,61\n"
_BEARING_SHEET = b"bearing,bpfo,bpfi,bsf,ftf\nours,3.6,5.4,2.4,0.4\n"


def _form(content: bytes, filename: str = "file.npy", **fields: object) -> Options:
    return {"files": {"file": (filename, content)}, "data": fields}


def _named(**names: object) -> Options:
    return {"names": names}


def _reading(plant: Plant, shape: bytes = b"%b") -> Options:
    return {"content": shape % plant.sender.json(), "headers": {"content-type": "application/json"}}


def _event(plant: Plant) -> Options:
    return _named(event_id=plant.api.call("POST", f"{plant.sender.path}/events", {"kind": "note"})["id"])


def _webhook(plant: Plant) -> Options:
    return _named(webhook_id=plant.api.call("GET", "/v1/webhooks")["items"][0]["id"])


def _exported(plant: Plant) -> Options:
    return _form(plant.api.http.get("/v1/models/rig/versions/1/export").content) | _named(name="copy")


def _last_id(plant: Plant) -> int:
    return int(plant.api.call("GET", "/v1/datasets/{name}/recordings".format_map(plant.names))["items"][-1]["id"])


def _last_recording(plant: Plant) -> Options:
    return _named(recording_id=_last_id(plant))


def _to_roll_back(plant: Plant) -> Options:
    for version in (2, 1):
        plant.api.call("POST", "/v1/models/rig/promote", {"version": version})
    return {}


def calls(receiver_url: str) -> list[Call]:
    """In an order in which each finds what it needs."""
    second = worn(12_007)
    file, data_set = _form(npy(second), **WITH_LINES), archive(coloured(20, seed=2))
    run = _form(npy(np.vstack([batch_of(), *(batch_of(wear=10)[:100] * gain for gain in (0.3, 1))])), **FIELDS)
    asset, alarm, model = "/v1/assets/{asset_id}", "/v1/alarms/{alarm_id}", "/v1/models/{name}"
    reads = [
        *("/healthz", "/readyz", "/metrics", "/openapi.json", "/docs", "/v1/session", "/v1/audit", "/v1/bearings"),
        *("/v1/bearings/frequencies?bearing=6205&rpm=1797", "/v1/machines", "/v1/assets"),
        *(f"/v1/assets?{query}" for query in ("order=machine", "search=machine-1", "limit=10000")),
        *(
            asset + end
            for end in ("", "/settings-in-force", "/trend", "/trend.csv", "/events", "/alarms", "/waveforms")
        ),
        *(f"{asset}/waveforms/{{time}}", f"{asset}/waveforms/{{time}}/samples.csv", "/v1/alarms", alarm),
        *("/v1/forecasters", "/v1/webhooks", "/v1/jobs", "/v1/jobs/{job_id}", "/v1/datasets", "/v1/datasets/{name}"),
        *("/v1/datasets/{name}/recordings", "/v1/models", model, f"{model}/evaluations"),
        *(f"{model}/versions/{{version}}/{end}" for end in ("report", "export")),
        *("/", "/assets/{asset_id}", "/assets/{asset_id}/reading", "/alarms", "/alarms/{alarm_id}", "/diagnose"),
        *("/models", "/models/{name}", "/datasets/{name}", "/sign-in", "/?view=points", "/report", "/audit"),
        *("/assets/{asset_id}/waterfall", "/notifications", "/jobs/{job_id}"),
    ]
    return [
        *(Call(f"GET {path}") for path in reads),
        Call("GET /static/{version}/{name}", _named(name="plotly.min.js")),
        Call(f"GET {asset}/status", budget_s=0.5),
        Call(f"POST {asset}/readings", _reading, budget_s=1),
        Call(f"POST {asset}/readings/batch", lambda plant: _reading(plant, b'{"readings":[%b]}')),
        Call(f"POST {asset}/readings/file", lambda plant: _form(npy(batch_of()[0]), time=plant.sender.take(1))),
        Call("POST /v1/diagnose", {"json": {"samples": second.tolist(), **WITH_LINES}}),
        Call("POST /v1/diagnose/batch", {"json": {"windows": [second.tolist()], **WITH_LINES}}),
        Call("POST /v1/diagnose/file", file),
        Call("POST /v1/inspect", _form(npy(second))),
        Call("POST /diagnose/verdict", file),
        Call("POST /v1/runs/analyze", run),
        Call("PUT /v1/forecasters/{name}", run, once=True),
        Call("DELETE /v1/forecasters/{name}", once=True),
        Call("POST /v1/assets/import", lambda plant: _form(plant.sheet, "assets.csv"), once=True),
        Call("POST /assets/import", _form(b"id\nanother\n", "assets.csv"), once=True),
        Call(f"PUT {asset}", {"json": FIELDS}),
        Call(f"POST {asset}/events", {"json": {"kind": "lubricated"}}),
        Call(f"PATCH {asset}/events/{{event_id}}", lambda plant: _event(plant) | {"json": {"note": "15 g"}}),
        Call(f"DELETE {asset}/events/{{event_id}}", _event, once=True),
        Call(f"POST {asset}/reassess", once=True),
        Call(f"POST {asset}/file-baseline", once=True),
        Call(f"POST {alarm}/acknowledge", once=True),
        Call(f"POST {alarm}/shelve", {"json": {"until": "2100-01-01T00:00:00Z"}}, once=True),
        Call(f"POST {alarm}/close", {"json": {"finding": "outer_race"}}, once=True),
        Call(f"PUT {alarm}/finding", {"json": {"finding": "inner_race"}}, once=True),
        Call(f"POST {alarm}/reopen", once=True),
        Call(f"POST {alarm}/notes", {"json": {"note": "A spare is on order"}}, once=True),
        Call(f"POST {asset}/replace-bearing", once=True),
        Call(f"POST {asset}/baseline", {"json": _ALL_TIME}, once=True),
        Call(f"POST {asset}/readings/sheet", lambda plant: _form(_VALUES % plant.sender.take(1).encode(), "log.csv")),
        Call("PUT /v1/machines/{name}", _named(name="machine-1") | {"json": {"kind": "pump", "vanes": 6}}, once=True),
        Call("GET /v1/machines/{name}", _named(name="machine-1")),
        Call("GET /machines/{name}", _named(name="machine-1")),
        Call("PUT /machines/{name}", _named(name="machine-1") | {"json": {"kind": "pump", "vanes": 5}}, once=True),
        Call("DELETE /v1/machines/{name}", _named(name="machine-1"), once=True),
        Call("POST /v1/webhooks", {"json": {"url": receiver_url}}, once=True),
        Call("POST /webhooks", {"json": {"url": receiver_url}}, once=True),
        Call("GET /v1/destinations"),
        Call("GET /v1/destinations/{name}", _named(name="crew")),
        Call("PATCH /v1/destinations/{name}", _named(name="crew") | {"json": {"severity": "critical"}}),
        Call("POST /v1/destinations/{name}/test", _named(name="crew"), once=True),
        Call("PATCH /v1/webhooks/{webhook_id}", lambda plant: _webhook(plant) | {"json": {"severity": "warning"}}),
        Call("POST /v1/webhooks/{webhook_id}/test", _webhook, once=True),
        Call("POST /v1/webhooks/{webhook_id}/enable", _webhook, once=True),
        Call("DELETE /v1/webhooks/{webhook_id}", _webhook, once=True),
        Call("POST /v1/bearings/import", _form(_BEARING_SHEET, "bearings.csv"), once=True),
        Call("PUT /v1/bearings/{name}", {"json": {"bpfo": 3.6, "bpfi": 5.4, "bsf": 2.4, "ftf": 0.4}}, once=True),
        Call("GET /v1/bearings/{name}"),
        Call("DELETE /v1/bearings/{name}", once=True),
        Call("POST /v1/session"),
        Call("DELETE /v1/session", once=True),
        Call("POST /v1/datasets", _form(data_set, "set.zip", name="new"), once=True),
        Call("POST /v1/datasets/{name}/recordings", _form(data_set, "set.zip"), once=True),
        Call(
            "PATCH /v1/datasets/{name}/recordings/{recording_id}",
            lambda plant: _last_recording(plant) | {"json": {"condition": "warm"}},
        ),
        Call("PATCH /v1/datasets/{name}/recordings", {"params": {"label": "normal"}, "json": {"condition": "warm"}}),
        Call("DELETE /v1/datasets/{name}/recordings/{recording_id}", _last_recording, once=True),
        Call("DELETE /v1/datasets/{name}/recordings", lambda plant: {"params": {"id": _last_id(plant)}}, once=True),
        Call(f"POST {model}/train", {"json": {"target": "few"}}, once=True),
        Call(f"POST {model}/evaluate", {"json": {"dataset": "new"}}, once=True),
        Call("POST /v1/jobs/{job_id}/cancel", lambda plant: _named(job_id=plant.start_job()), once=True),
        Call(f"POST {model}/rollback", _to_roll_back, once=True),
        Call(f"POST {model}/promote", {"json": {"version": 3}}, once=True),
        Call(f"POST {model}/import", _exported, once=True),
        *(Call(f"DELETE {path}", once=True) for path in (f"{model}/versions/{{version}}", model)),
        *(Call(f"DELETE {path}", once=True) for path in ("/v1/datasets/{name}", asset)),
    ]


def left_out() -> set[str]:
    """The routes that `calls` should have, and has not."""
    untimed = {"DELETE /v1/destinations/{name}"}  # It needs a restart with other settings.
    return set(_declared()) - untimed - {call.route.partition("?")[0] for call in calls(receiver_url="")}


def _declared() -> Iterator[str]:
    """Every operation of the OpenAPI document, and every page."""
    from app.entry.dashboard.routes import router
    from app.main import app

    yield from (f"{method.upper()} {path}" for path, methods in app.openapi()["paths"].items() for method in methods)
    for entry in router.routes:
        pages = entry.original_router.routes if hasattr(entry, "original_router") else [entry]
        yield from (f"{method} {page.path_format}" for page in pages for method in page.methods)


def _send(plant: Plant, call: Call) -> tuple[float, httpx.Response]:
    """Where the answer is a job, it ends before anything else is timed."""
    options = dict(call.options(plant) if callable(call.options) else call.options)
    method, path = call.route.format_map(plant.names | options.pop("names", {})).split()
    request = plant.api.http.build_request(method, path, **options)
    start = time.perf_counter()
    response = plant.api.http.send(request)
    seconds = time.perf_counter() - start
    if not response.is_success:
        raise RuntimeError(f"{call.route}: {response.status_code} {response.text}")
    if response.status_code == 202 or path.endswith("/cancel"):
        wait_for(lambda: all(job["finished_at"] for job in plant.api.call("GET", "/v1/jobs")["items"]), "the jobs")
    return seconds, response


def _measure(call: Call, pair: tuple[Plant, Plant]) -> tuple[float, float, int]:
    """The median seconds on each plant, which take turns, and the bytes of the large one's answer."""
    rounds: list[list[float]] = []
    while not rounds or not (call.once or (len(rounds) >= 3 and np.sum(rounds[1:]) > call.budget_s)):
        (small, _), (large, response) = (_send(plant, call) for plant in pair)
        rounds.append([small, large])
    return *np.median(rounds, axis=0), len(response.content)


def every_route() -> None:
    measured, peaks = {}, []
    with receiving() as receiver:
        planned = calls(receiver.url)
        for database in DATABASES:
            crew = f"crew=json://127.0.0.1:{receiver.server_port}"
            with plants(database, webhook_allow=receiver.url, destinations=crew) as pair:
                measured[database] = [_measure(call, pair) for call in planned]
                peaks += [peak_mb(plant.api) for plant in pair]
    caption = f"Through httpx, one at a time; `/healthz` is the floor. {SIZES} A star marks a single call."
    columns = "SQLite, small", "large", "growth", "PostgreSQL, small", "large", "Answer, kB"
    with table(caption, "Route", *columns) as row:
        for call, (small, large, size), (*others, _) in zip(planned, *measured.values(), strict=True):
            row(f"`{call.route}`" + " *" * call.once, small, large, ratio(large / small), *others, round(size / 1000))
        row("API peak, MB", *peaks[:2], "", *peaks[2:], "")


TABLES = (every_route,)
