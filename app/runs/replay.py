"""Replaying a run, or condensing it. Both run in a helper process, which sends back only the outcome."""

from bisect import bisect_left
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.alarms.episodes import change_point_of
from app.core import monitoring
from app.core.acquisition import Acquisition
from app.core.monitoring import Assessment, Recipe, source_from_run
from app.formats.limits import Limits
from app.machines.channels import Channels
from app.machines.status import ReadingDiagnosis
from app.machines.times import evenly_spaced
from app.readings import points
from app.readings.trends import as_trend, named, peaks
from app.runs.files import Layout, readings_in
from app.runs.schemas import RunAlarm, RunAnalysis


class Plan(NamedTuple):
    start: datetime
    interval_s: float
    recipe: Recipe
    source: bytes | None
    max_points: int


def replayed(
    upload: Path | bytes, layout: Layout, plan: Plan, limits: Limits
) -> tuple[RunAnalysis, Acquisition | None]:
    """The run through new monitors, and the waveform that raised its alarm, which is not yet diagnosed."""
    readings = readings_in(upload, layout, limits)
    times, channels = evenly_spaced(plan.start, plan.interval_s, len(readings)), Channels(plan.recipe, plan.source)
    readings, zones = [one._replace(time=time) for one, time in zip(readings, times, strict=True)], _zones(layout)
    assessments = [channels.update(reading.time.timestamp(), reading.observed, zones) for reading in readings]
    shown = peaks(np.array([(one.indicator, one.rms, one.peak) for one in assessments], float), plan.max_points)
    trend = as_trend([named(points.point(readings[n], assessments[n], 0)) for n in shown], len(readings))
    alarm, last = _alarm(times, assessments), assessments[-1]
    analysis = RunAnalysis(
        readings=len(readings), condition=last.condition, reason=last.reason, alarm=alarm, trend=trend
    )
    sampled = readings[alarm.raised_reading].sampled if alarm else None
    return analysis, sampled.acquisition() if sampled else None


def condensed(upload: Path | bytes, layout: Layout, limits: Limits) -> tuple[bytes, int]:
    """The run's first channel as a forecaster's source, and the number of its readings."""
    readings = readings_in(upload, layout, limits)
    return source_from_run(reading.first for reading in readings), len(readings)


def _zones(layout: Layout) -> monitoring.Limits:
    return monitoring.Limits(machine_class=layout.fields.machine_class)


def _alarm(times: list[datetime], assessments: list[Assessment]) -> RunAlarm | None:
    """The run's alarm: that of its bearing, or else of its first trouble."""
    every = [(number, concern) for number, one in enumerate(assessments) for concern in one.concerns]
    if not every:
        return None
    raised, first = min(every, key=lambda pair: pair[1].kind != "degradation")
    critical = next((number for number, one in every if (one.key, one.condition) == (first.key, "critical")), None)
    change_point = change_point_of(first.since_s, times[raised])
    return RunAlarm(
        kind=first.kind,
        raised_at=times[raised],
        raised_reading=raised,
        change_point=change_point,
        change_point_reading=bisect_left(times, change_point),
        critical_at=None if critical is None else times[critical],
        critical_reading=critical,
        reason=first.reason,
        fault=first.fault,
        diagnosis=ReadingDiagnosis(time=times[raised]),
        evidence=None,
    )
