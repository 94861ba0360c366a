"""The verdict on a file or a kept reading with an analyst's tools, and the waterfall of an asset's kept readings."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Annotated, Any

import numpy as np
from anyio import to_thread
from fastapi import Form, Request, Response

from app.bearings.service import aresolve
from app.core.acquisition import Acquisition
from app.core.inspection import shipped_model
from app.core.spectra import Analyser
from app.diagnosis import kept
from app.diagnosis.routes import FileRequest, acquisition_in, answer
from app.entry.dashboard.choices import EVERY, model_names
from app.entry.dashboard.figures import reading as figures
from app.entry.dashboard.rendering import page, page_router
from app.errors import InvalidInputError, TooLargeError
from app.machines import maintenance
from app.machines import service as assets
from app.machines.fleet import BLIND
from app.machines.times import Time
from app.platform.http.routing import CurrentRuntime, Policy
from app.platform.names import Name, Text

_WATERFALL_READINGS = 30

router = page_router()


class _FileQuestion(FileRequest):
    brief: bool = False
    """Without the spectra."""
    asset: Name | None = None
    """The one whose baseline is drawn behind them."""


@router.get("/diagnose")
def diagnose_page(request: Request, runtime: CurrentRuntime) -> Response:
    return page(request, "diagnose.html", models=model_names(runtime))


@router.post("/diagnose/verdict")
@Policy(needs="read", body="upload")
async def verdict_part(
    request: Request, runtime: CurrentRuntime, form: Annotated[_FileQuestion, Form(media_type="multipart/form-data")]
) -> Response:
    """What is wrong with the form is refused. What is wrong with the file is its verdict, and stops no other file."""
    form.check()
    form.evidence, name = True, form.bearing_to_look_up()
    bearing = await aresolve(runtime, name) if name else None
    try:
        acquisition = await acquisition_in(runtime, form)
        diagnosis, diagnosed = await answer(runtime, form, acquisition)
    except (InvalidInputError, TooLargeError) as error:
        return page(request, "verdict.html", form=form, diagnosis=None, refusal=str(error))
    signal = acquisition.channels[diagnosis.channel]
    found = [one.fault for one in diagnosis.evidence.findings] if diagnosis.evidence else []

    def rendered() -> Response:
        baseline = kept.baseline(runtime, form.asset, signal.rpm) if form.asset else None
        tools = None if form.brief else _tools(diagnosed, baseline, found)
        known = {"signal": signal, "bearing": bearing, "acquisition": acquisition}
        return page(request, "verdict.html", form=form, diagnosis=diagnosis, tools=tools, **known)

    return await to_thread.run_sync(rendered)


@router.get("/assets/{asset_id}/reading")
def reading_part(request: Request, runtime: CurrentRuntime, asset_id: Name, time: Time | None = None) -> Response:
    """By default, the newest kept reading of a running machine, if there is one and its bearing is still in."""
    status = assets.status(runtime, asset_id)
    if not time and not status.diagnosis:
        events = maintenance.list_events(runtime, asset_id, EVERY).items
        if any(event.kind == "bearing_replaced" for event in events):
            return page(request, "reading.html", reading=None)
    time = time or kept.newest(runtime, asset_id)
    reading = kept.detail(runtime, asset_id, time)
    found = [one["fault"] for one in reading.evidence["findings"]] if reading.evidence else []
    baseline = kept.baseline(runtime, asset_id, reading.signal.get("rpm"), time)
    tools = _tools(kept.channels_of(runtime, asset_id, time), baseline, found)
    blind = status.data_state in BLIND and reading.data_state == "ok"
    return page(request, "reading.html", asset_id=asset_id, reading=reading, tools=tools, blind=blind)


@router.get("/assets/{asset_id}/waterfall")
def waterfall_part(
    request: Request,
    runtime: CurrentRuntime,
    asset_id: Name,
    kind: figures.Kind = "envelope",
    scale: figures.Scale = "hz",
    channel: Text | None = None,
) -> Response:
    """Of `channel`, or else of the newest reading's first. Every envelope is of the newest reading's band."""
    rows: list[tuple[datetime, Analyser]] = []
    for time in kept.spread(runtime, asset_id, _WATERFALL_READINGS):
        analyses = kept.channels_of(runtime, asset_id, time).analyses()[0]
        channel = channel or next(iter(analyses))
        if channel in analyses:
            rows.append((time, Analyser(analyses[channel], shipped_model(), rows[0][1].band_hz if rows else None)))
    figure, scale_note = figures.waterfall(rows[::-1], kind, scale) or (None, None)
    return page(request, "waterfall.html", figure=figure, scale_note=scale_note, channel=channel)


def _tools(acquisition: Acquisition, baseline: kept.Baseline | None, found: Collection[str]) -> Mapping[str, Any]:
    """What the macro `analyser` takes: each channel that is not flat, with the baseline's of the same name."""
    others = baseline.acquisition.analyses()[0] if baseline else {}
    channels = {}
    for name, analysis in acquisition.analyses()[0].items():
        if np.ptp(analysis.signal.samples):
            own, other = Analyser(analysis, shipped_model()), others.get(name) or others.get(None)
            alike = other and bool(other.signal.unit) == bool(analysis.signal.unit)
            behind = Analyser(other, shipped_model(), own.band_hz) if other and alike else None
            channels[name or ""] = figures.analyser(own, behind, found)
    drawn = any(spectrum["baseline"] for channel in channels.values() for spectrum in channel["spectra"].values())
    return {"channels": channels, "baseline_time": baseline.time if baseline and drawn else None}
