"""The list of alarms, and the printable reports: of one alarm, and of the fleet over a period."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Annotated, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Header, Path, Query, Request, Response

from app.alarms import service
from app.alarms.schemas import Alarm, AlarmId, AlarmQuery
from app.core.bearings import FAULTS
from app.core.inspection import shipped_model
from app.core.monitoring.measurement import VELOCITY
from app.core.spectra import Analyser
from app.diagnosis import kept
from app.entry.dashboard.choices import EVERY
from app.entry.dashboard.figures.history import MOST_POINTS, measures
from app.entry.dashboard.figures.reading import peaks
from app.entry.dashboard.figures.style import Part
from app.entry.dashboard.rendering import page, page_router
from app.errors import InvalidInputError
from app.machines import fleet, maintenance
from app.machines import service as assets
from app.machines.schemas import FleetQuery, MachineQuery
from app.machines.status import Status
from app.machines.times import EARLIEST, LATEST
from app.platform.http.routing import CurrentRuntime
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.paging import Page, Paging
from app.readings import trends, waveforms
from app.readings.schemas import TrendQuery, WaveformDetail, WaveformQuery

_Item = TypeVar("_Item")
Day = Annotated[date | None, Query(ge=EARLIEST.date(), lt=LATEST.date())]

_PERIOD = timedelta(days=29)
_zones = cache(available_timezones)

router = page_router()


class _Task(NamedTuple):
    alarm: Alarm
    status: Status | None
    due: datetime | None
    """The early end of the bearing's remaining life, or when the value would reach its next limit."""


@router.get("/alarms")
def alarms_page(request: Request, runtime: CurrentRuntime, query: Annotated[AlarmQuery, Query()]) -> Response:
    query.state = query.state or "open"
    return page(request, "alarms.html", alarms=service.list_alarms(runtime, query), query=query)


@router.get("/alarms/{alarm_id}")
def report_page(request: Request, runtime: CurrentRuntime, alarm_id: Annotated[AlarmId, Path()]) -> Response:
    """Its trend is the life of the bearing that raised the alarm: from one replacement to the next."""
    alarm = service.get(runtime, alarm_id)
    events = maintenance.list_events(runtime, alarm.asset_id, EVERY).items
    replaced = [event.time for event in events if event.kind == "bearing_replaced"]
    life = TrendQuery(
        start=max((time for time in replaced if time <= alarm.change_point), default=None),
        end=min((time for time in replaced if time > alarm.raised_at), default=None),
        max_points=MOST_POINTS,
    )
    trend = trends.trend(runtime, alarm.asset_id, life)
    # Unbalance and its like show in the velocity, and may leave the health indicator flat.
    tested = zip(trend.time, trend.indicator, trend.threshold, strict=True)
    risen = any(at >= alarm.change_point and value and limit and value >= limit for at, value, limit in tested)
    shaking = alarm.kind != "degradation" and not risen
    column = trends.column_of(alarm.name) if alarm.name else VELOCITY if shaking else None
    measure = column if column in measures(trend) else None
    diagnosed = WaveformQuery(limit=1, end=(alarm.critical_diagnosis or alarm.diagnosis).time)
    shown = waveforms.list_waveforms(runtime, alarm.asset_id, diagnosed).items
    reading = kept.detail(runtime, alarm.asset_id, shown[0].time) if shown else None
    return page(
        request,
        "report.html",
        alarm=alarm,
        asset=assets.in_force(runtime, alarm.asset_id),
        status=assets.status(runtime, alarm.asset_id),
        trend=trend,
        measure=measure,
        levels=[_level_at(runtime, alarm.asset_id, at, measure) for at in (alarm.raised_at, alarm.critical_at)],
        events=events,
        reading=reading,
        peaks=_peaks(runtime, alarm, reading) if reading and reading.spectra else None,
        made_at=now(),
    )


@router.get("/report")
def fleet_report_page(
    request: Request,
    runtime: CurrentRuntime,
    start: Day = None,
    end: Day = None,
    brinell_zone: Annotated[str, Header()] = "UTC",
) -> Response:
    """The period is whole days in the reader's zone, with both ends. What needs doing and what is blind are as now."""
    zone = ZoneInfo(brinell_zone) if brinell_zone in _zones() else UTC
    today = now().astimezone(zone).date()
    end = end or today
    start = start or end - _PERIOD
    if start > end:
        raise InvalidInputError("The period ends before it begins.")
    period = datetime.combine(start, time(), zone), datetime.combine(end + timedelta(1), time(), zone)
    outstanding = _whole(lambda paging: service.list_outstanding(runtime, paging))
    with runtime.db.read() as connection:
        statuses = fleet.statuses_of(connection, {alarm.asset_id for alarm in outstanding})
    tasks = [_task(alarm, statuses.get(alarm.asset_id)) for alarm in outstanding]
    tasks.sort(key=lambda task: (bool(task.alarm.cleared_at), task.alarm.severity != "critical", task.due or LATEST))
    month_end = today - timedelta(today.day)
    return page(
        request,
        "fleet_report.html",
        start=start,
        end=end,
        zone=zone,
        last_month={"start": month_end.replace(day=1), "end": month_end},
        counts=fleet.overview(runtime, MachineQuery(limit=1)).counts,
        tasks=tasks,
        alarms=_whole(lambda paging: service.list_between(runtime, paging, *period)),
        work=_whole(lambda paging: maintenance.list_work(runtime, paging, *period)),
        blind=_whole(lambda paging: fleet.list_assets(runtime, FleetQuery(blind=True, **paging.model_dump()))),
        made_at=now(),
    )


def _whole(list_page: Callable[[Paging], Page[_Item]]) -> list[_Item]:
    """The items of every page of a list."""
    pages = [list_page(EVERY)]
    while cursor := pages[-1].next_cursor:
        pages.append(list_page(Paging(limit=EVERY.limit, cursor=cursor)))
    return [item for each in pages for item in each.items]


def _peaks(runtime: Runtime, alarm: Alarm, reading: WaveformDetail) -> tuple[str, Part] | None:
    """Of the channel that shows the alarm's fault, or else of the one that was diagnosed.

    A part that only several readings showed is marked where its peaks are expected.
    """
    findings = sorted((reading.evidence or {}).get("findings", ()), key=lambda one: one["fault"] != alarm.fault)
    analyses = kept.channels_of(runtime, alarm.asset_id, reading.time).analyses()[0]
    channel = (findings[0]["channel"] if findings else None) or reading.diagnosis.channel
    analysis = analyses.get(channel) or next(iter(analyses.values()))
    faults = [one["fault"] for one in findings] or [alarm.fault] * (alarm.fault in FAULTS)
    return peaks(Analyser(analysis, shipped_model()), faults, channel if len(analyses) > 1 else None)


def _level_at(runtime: Runtime, asset_id: str, at: datetime | None, measure: str | None) -> float | None:
    """The measure, or else the health indicator, of the reading at this time."""
    if at is None:
        return None
    columns = dict(trends.trend(runtime, asset_id, TrendQuery(start=at, end=at)))
    return next(iter(columns.get(measure or "indicator", ())), None)


def _task(alarm: Alarm, status: Status | None) -> _Task:
    if alarm.cleared_at or not (status and status.last_reading_at):
        return _Task(alarm, status, None)
    seconds = [one.in_s for one in status.time_to_limits if one.name == alarm.name]
    if alarm.kind == "degradation" and status.remaining_life:
        seconds.append(status.remaining_life.low_s)
    return _Task(alarm, status, status.last_reading_at + timedelta(seconds=min(seconds)) if seconds else None)
