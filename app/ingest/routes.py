import asyncio
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Form, Request, Response, UploadFile
from pydantic import BaseModel, Field

from app.bearings.service import awith_own_bearing
from app.errors import ConflictError, InvalidInputError
from app.files.uploads import FileForm, parsed, uploaded_as_sent
from app.ingest import history, intake, sheets
from app.ingest.delivery import Delivery
from app.ingest.schemas import BinaryBatchQuery, Pulsed, Reading, ReadingBatch, Receipt, receipt, single
from app.machines import maintenance
from app.machines import service as assets
from app.machines.channels import LONE, MOST_VALUES
from app.machines.state import missing
from app.machines.status import BaselineSpan, Event, EventChange, Status
from app.machines.times import Time
from app.platform.http.bodies import whole_body
from app.platform.http.load import Load
from app.platform.http.routing import Actor, CurrentRuntime, Policy, Router, ignored_parameters, runtime_of
from app.platform.inputs import check_size, float32_rows
from app.platform.names import Name, RowId
from app.readings.measuring import Channel, Single
from app.signals import SignalFields

router = Router(prefix="/v1", tags=["Monitoring"])


class ReadingFile(FileForm, Pulsed):
    time: Time = Field(description="When it was taken.")
    tacho_channel: str | None = Field(None, max_length=256, description="Unless it is named tacho or keyphasor.")


class HistorySheet(BaseModel):
    file: UploadFile
    timezone: str | None = Field(None, max_length=64, description="Of times with no offset, such as Europe/Berlin.")
    day_first: bool | None = Field(None, description="Needed where every date, like 01/02/2024, reads both ways.")


@router.post("/assets/{asset_id}/readings", response_model=Receipt)
@Policy(needs="readings", body="samples", direct=True)
async def add_reading(request: Request, asset_id: str, body: Reading) -> Response:
    """Store and assess one reading. The status comes back once the reading would survive a crash."""
    return await _receive(request, asset_id, body.delivery())


async def _add_binary(request: Request, asset_id: str, query: BinaryBatchQuery) -> Response:
    rows = float32_rows(await whole_body(request), query.window)
    check_size(runtime_of(request).settings, windows=len(rows), samples=query.window)
    return await _receive(request, asset_id, query.delivery(rows))


@router.post("/assets/{asset_id}/readings/batch", response_model=Receipt)
@Policy(needs="readings", body="samples", direct=True, binary=_add_binary)
async def add_readings(request: Request, asset_id: str, body: ReadingBatch) -> Response:
    """Many readings, as JSON or, much faster, as float32. The result is that of sending them one by one."""
    check_size(runtime_of(request).settings, windows=len(body.readings), samples=1)
    return await _receive(request, asset_id, body.delivery())


@router.post("/assets/{asset_id}/readings/file", response_model=Receipt)
@Policy(needs="readings", body="upload")
async def add_reading_file(
    request: Request, asset_id: Name, form: Annotated[ReadingFile, Form(media_type="multipart/form-data")]
) -> Response:
    """A file's channels as one reading. What the file states of itself comes before the asset's defaults."""
    runtime = runtime_of(request)
    rate = (await to_thread.run_sync(assets.in_force, runtime, asset_id)).sample_rate_hz
    form = await awith_own_bearing(runtime, form)
    found = await uploaded_as_sent(form, form.tacho_channel, rate, runtime.settings)
    channels = {
        name if len(found.vibration) > 1 else LONE: one if isinstance(one, InvalidInputError) else Channel(*one)
        for name, one in found.vibration.items()
    }
    reading = Single(form.time, form, channels, {}, found.tachometer, form.pulses_per_revolution)
    return await _receive(request, asset_id, Delivery([reading]))


@router.post("/assets/{asset_id}/readings/sheet", response_model=Receipt)
@Policy(needs="readings", body="samples")
async def add_sheet(
    request: Request, asset_id: Name, form: Annotated[HistorySheet, Form(media_type="multipart/form-data")]
) -> Response:
    """Past values, all or none, from a CSV file or a workbook with a column `time` and a column for each."""
    runtime, options = runtime_of(request), sheets.SheetOptions(asset_id, form.timezone, form.day_first)
    rows, ignored = await parsed(form.file, runtime.settings, sheets.history_in, options)
    check_size(runtime.settings, windows=len(rows), samples=1)
    if max(len(row.values) for row in rows) > MOST_VALUES:
        raise InvalidInputError(f"A reading holds at most {MOST_VALUES} values. Leave some columns out.")
    parts = (single(time, SignalFields.model_construct(rpm=rpm), {}, values) for time, rpm, values in rows)
    return await _receive(request, asset_id, Delivery(await to_thread.run_sync(list, parts), ignored))


@router.post("/assets/{asset_id}/reassess")
def reassess(runtime: CurrentRuntime, asset_id: Name) -> Status:
    """Assess the stored readings again now, late ones included. No old event is announced again."""
    if status := history.reassess(runtime, asset_id):
        return status
    assets.status(runtime, asset_id)
    raise ConflictError("The asset was changed or assessed again meanwhile. Look at its status, then send this again.")


@router.post("/assets/{asset_id}/baseline", status_code=201)
def choose_baseline(runtime: CurrentRuntime, actor: Actor, asset_id: Name, body: BaselineSpan) -> Event:
    """Make the readings of a span the baseline, and judge those since against it. Deleting the event undoes it."""
    return history.choose_baseline(runtime, actor, asset_id, body)


@router.patch("/assets/{asset_id}/events/{event_id}")
def change_event(runtime: CurrentRuntime, actor: Actor, asset_id: Name, event_id: RowId, body: EventChange) -> Event:
    """Correct logged work. If it began a baseline and its time changes, the readings are assessed again."""
    return maintenance.change_event(runtime, actor, asset_id, event_id, body)


@router.delete("/assets/{asset_id}/events/{event_id}", status_code=204)
def delete_event(runtime: CurrentRuntime, actor: Actor, asset_id: Name, event_id: RowId) -> None:
    """Remove logged work. If it began a baseline, the earlier one is back."""
    maintenance.delete_event(runtime, actor, asset_id, event_id)


async def _receive(request: Request, asset_id: str, delivery: Delivery) -> Response:
    runtime = runtime_of(request)
    if not asset_id.isprintable():  # A direct route's path is unchecked, and PostgreSQL cannot be asked for a NUL.
        raise missing(asset_id)
    submit = partial(intake.submit, runtime, asset_id, delivery)
    queued = submit() if intake.is_brief(delivery) else await runtime.part(Load).analyse(submit, delivery.size)
    stored = await asyncio.wrap_future(queued)
    status = await to_thread.run_sync(intake.conclude, runtime, stored) if stored.owed else stored.status
    answer = receipt(status, [*delivery.ignored, *ignored_parameters(request)])
    return Response(answer.model_dump_json(), media_type="application/json")
