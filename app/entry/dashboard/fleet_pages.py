"""The fleet, one machine, and the forms that add to them."""

import re
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Query, Request, Response, UploadFile
from pydantic import Field

from app.alarms import service as alarms
from app.core.signal import Direction
from app.entry.dashboard.choices import EVERY, model_names
from app.entry.dashboard.rendering import page, page_router
from app.entry.plant import MachineName
from app.errors import ConflictError, NotFoundError
from app.machines import fleet, maintenance, service
from app.machines.routes import Expecting, import_assets
from app.machines.schemas import FleetQuery, MachineQuery, SeenCondition
from app.machines.settings import MachineBody, MachineSettings, Part
from app.machines.status import DataState
from app.machines.times import EARLIEST, LATEST
from app.platform.http.routing import Actor, CurrentRuntime, Policy
from app.platform.inputs import validated
from app.platform.names import Text
from app.platform.storage.paging import Paging

_RECENT_WORK = Paging(limit=10)
_ON_THE_FORM = (
    *("kind", "description", "rpm", "rpm_min", "rpm_max", "power_kw", "foundation", "line_frequency_hz"),
    *("sample_rate_hz", "unit", "limits", "vanes", "teeth", "bearings"),
    *("motor_pulley_mm", "driven_pulley_mm", "belt_length_mm", "centre_distance_mm"),
)
"""The settings of a machine that its form shows. Saving it leaves the others alone."""

router = page_router()


class FleetView(Paging):
    limit: int = Field(50, ge=1, le=EVERY.limit)
    view: Literal["machines", "points"] | None = None
    search: Text | None = Field(None, max_length=200)
    condition: Literal[SeenCondition, "blind"] | None = None
    data_state: DataState | None = None
    machine: Text | None = None


class MachineForm(MachineSettings):
    sensors: dict[Part, Direction | Literal["any"]] = Field({}, max_length=60)
    """The positions that are to get a new point, each with its direction."""


@router.get("/")
def fleet_page(request: Request, runtime: CurrentRuntime, query: Annotated[FleetView, Query()]) -> Response:
    query.view = query.view or ("points" if query.machine or query.data_state else "machines")
    wanted = query.model_dump() | ({"condition": None, "blind": True} if query.condition == "blind" else {})
    models = model_names(runtime)
    if query.view == "machines":
        listed = fleet.overview(runtime, MachineQuery(**wanted))
        return page(request, "fleet.html", fleet=listed, counts=listed.counts, query=query, models=models)
    points = fleet.list_assets(runtime, FleetQuery(**wanted))
    counts = points.counts.model_dump()
    counts |= counts.pop("conditions")
    return page(request, "fleet.html", fleet=points, counts=counts, query=query, models=models)


@router.post("/assets/import")
@Policy(body="samples")
async def import_part(request: Request, runtime: CurrentRuntime, actor: Actor, file: UploadFile) -> Response:
    return page(request, "imported.html", imported=await import_assets(runtime, actor, file))


@router.get("/machines/{name:path}")
def machine_page(request: Request, runtime: CurrentRuntime, name: MachineName) -> Response:
    with runtime.db.snapshot() as connection:
        machine = fleet.machine(connection, name)
    return page(
        request,
        "machine.html",
        machine=machine,
        tag=service.tag_of(machine.settings),
        alarms=alarms.list_outstanding(runtime, EVERY, name).items,
        work=maintenance.list_work(runtime, _RECENT_WORK, EARLIEST, LATEST, name).items,
    )


@router.put("/machines/{name:path}", status_code=204)
def save_machine(
    runtime: CurrentRuntime,
    actor: Actor,
    name: MachineName,
    expected: Expecting,
    form: MachineForm,
    correct: bool = True,
) -> None:
    """Describe a machine from its form. A new point is named for the machine and its position."""
    with runtime.db.read() as connection:
        stored = service.description_of(connection, name, or_named=True)
    expected.check(f"machine {name!r}", stored)
    stored, typed = stored or {}, form.fields()
    fields = {key: value for key, value in stored.items() if key not in _ON_THE_FORM}
    seats = typed.get("bearings", {})
    for position, seat in stored.get("bearings", {}).items():
        if shaft := seat.get("shaft"):
            seats[position] = seats.get(position, {}) | {"shaft": shaft}
    points = []
    for position, direction in typed.pop("sensors", {}).items():
        point_id = re.sub(r"[\s/\\]+", "-", f"{name} {position}").lower()
        with suppress(NotFoundError):
            raise ConflictError(f"The asset {service.get(runtime, point_id).id!r} exists already. Choose another name.")
        points.append({"id": point_id, "position": position, "direction": None if direction == "any" else direction})
    body = validated(MachineBody, fields | typed | {"bearings": seats or None, "points": points})
    service.describe(runtime, actor, name, body, expected, correct=correct)
