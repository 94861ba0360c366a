"""Kept waveforms as labelled data for the next training: an alarm's under its finding, and a baseline's as normal."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa

from app.alarms.schemas import Alarm, Closing, Filed
from app.alarms.tables import alarm_points, alarms
from app.core.bearings import NORMAL
from app.core.faults.findings import SEVERITIES, needs_repair
from app.datasets.corrections import move_filed
from app.datasets.labels import PRODUCT_LABELS, is_known, nearest, same
from app.datasets.service import add_signals, own_labels
from app.datasets.tables import recordings
from app.errors import ConflictError, InvalidInputError
from app.machines import state
from app.machines.corrections import Edition
from app.machines.state import AssetRecord
from app.machines.times import LATEST
from app.platform.runtime import Runtime
from app.readings import archive
from app.readings.measuring import Flags
from app.readings.points import Point
from app.readings.tables import readings, waveforms
from app.readings.waveforms import KEPT, acquisition_of

_Kept: TypeAlias = tuple[AssetRecord, sa.RowMapping]
_ORIGIN = "alarm {}"
_FEWEST_BEFORE_TROUBLE = 3
"""A change point can be a reading or two late, so fewer than this before it do not show a sound machine."""


def refuse_unknown(runtime: Runtime, closing: Closing) -> None:
    """A slip of the keyboard must not become a class that the next model learns."""
    if not (closing.finding and closing.confirmed) or closing.new_label or is_known(closing.finding):
        return
    if not is_known(closing.finding, own := own_labels(runtime)):
        near = nearest(closing.finding, own)
        raise InvalidInputError(
            f"{closing.finding!r} is not a known label{f'; the nearest is {near!r}' if near else ''}. Use one of "
            f"{', '.join([*PRODUCT_LABELS, *own])}, or confirm that it is a new one with `new_label`."
        )


def relabel(runtime: Runtime, connection: sa.Connection, actor: str, alarm_id: int, finding: str | None) -> None:
    """Move what an alarm has filed to this finding, or with None take it out of its data set."""
    origin = _ORIGIN.format(alarm_id)
    labels = connection.scalars(sa.select(recordings.c.label).distinct().where(recordings.c.origin == origin))
    if any(not (finding and same(label, finding)) for label in labels.all()):
        move_filed(runtime, connection, actor, origin, finding)


def file_alarm(runtime: Runtime, actor: str, alarm: Alarm, closing: Closing) -> str | None:
    """Name the data set that its waveforms went into, if any did. Filing them a second time adds nothing.

    They are those of the strongest point's bearing. What other points showed of it is no example of their own.
    """
    if not (closing.finding and closing.confirmed):
        return None
    if alarm.dataset:
        return alarm.dataset
    with runtime.db.read() as connection:
        asset = state.look_up(connection, alarm.asset_id)
        rows = []
        for point in connection.execute(sa.select(alarm_points).where(alarm_points.c.alarm_id == alarm.id)).all():
            other = state.look_up(connection, point.asset_id)
            if other.id == asset.id or other.settings.shares_bearing_with(asset.settings):
                rows += _kept(connection, other, waveforms.c.kept_for == "alarm", *_span(connection, point))
    filed = _file(runtime, actor, asset, rows, closing.dataset, _ORIGIN.format(alarm.id), closing.finding)
    return closing.dataset if filed else None


def _span(connection: sa.Connection, point: sa.Row[*tuple[Any, ...]]) -> list[sa.ColumnElement[bool]]:
    """While a point showed an open alarm. That of a machine fault or a limit ends where another fault begins."""
    next_fault = (
        sa.select(sa.func.min(alarm_points.c.since))
        .join(alarms)
        .where(alarm_points.c.asset_id == point.asset_id, alarm_points.c.since > point.since)
        .where(alarm_points.c.concern != point.concern, alarms.c.fault.is_not(None))
    )
    span = [waveforms.c.time >= point.since]
    if ends := [time for time in (point.until, point.cleared_at) if time]:
        span.append(waveforms.c.time <= min(ends))
    if point.concern != "degradation" and (other := connection.scalar(next_fault)):
        span.append(waveforms.c.time < other)
    return span


def file_baseline(runtime: Runtime, actor: str, asset_id: str, dataset: str) -> Filed:
    """File the present baseline's waveforms, but none that may be of a fault. Filing them again adds nothing.

    Those are the ones that show a fault by themselves, and all from the change point of any trouble on.
    """
    with runtime.db.read() as connection:
        asset = state.look_up(connection, asset_id)
        after, editions = asset.state.baseline_after, asset.state.editions
        ever = (waveforms.c.kept_for == "baseline") & (waveforms.c.ordinal > asset.state.kept_of_old_baselines)
        flagged = readings.c.flags.bitwise_and(int(Flags.IN_BASELINE)) > 0
        joined = _kept(
            connection, asset, waveforms.c.time > after, sa.case((readings.c.flags.is_(None), ever), else_=flagged)
        )
        shown = sa.select(sa.func.min(alarms.c.change_point)).join(alarm_points, alarm_points.c.alarm_id == alarms.c.id)
        shown = shown.where(alarm_points.c.asset_id == asset_id, alarm_points.c.since > after, alarms.c.kind != "limit")
        began = connection.scalar(shown.where(~alarms.c.confirmed | (alarms.c.finding != NORMAL)))
        found = archive.pick(connection, asset_id, [archive.ticks(row["time"]) for _, row in joined])
    if asset.health.baseline_progress < 1 or asset.state.reassessment.needed:
        raise ConflictError("The baseline is not complete, so it is not known to be normal. Send more readings first.")
    until = min([began or LATEST, *(one.since for one in asset.health.concerns if one.kind != "limit")])
    sound = {one.time for one in found if one.time < until and _is_sound(one, editions)}
    if 2 * len(sound) <= len(joined) or (until < LATEST and len(sound) < _FEWEST_BEFORE_TROUBLE):
        raise ConflictError(
            "The machine was already damaged when its baseline was learnt. File it after the repair."
            if joined
            else "No waveform of the present baseline is kept, so there is nothing to file."
        )
    rows = [(asset, row) for _, row in joined if row["time"] in sound]
    origin = f"baseline {asset_id} {min(sound).isoformat()}"
    return Filed(dataset=dataset, recordings=_file(runtime, actor, asset, rows, dataset, origin, NORMAL))


def _is_sound(point: Point, editions: Sequence[Edition]) -> bool:
    channels = point.measured(editions).observed.channels.values()
    severities = (one for each in channels for name, one in each.indicators.items() if name.endswith("_severity"))
    return point.condition in ("learning", "normal") and not needs_repair(SEVERITIES[int(max(severities, default=0))])


def _kept(connection: sa.Connection, asset: AssetRecord, *which: sa.ColumnElement[bool]) -> list[_Kept]:
    kept = KEPT.where(waveforms.c.asset_id == asset.id, *which).order_by(waveforms.c.time)
    return [(asset, row) for row in connection.execute(kept).mappings()]


def _file(
    runtime: Runtime, actor: str, asset: AssetRecord, rows: list[_Kept], dataset: str, origin: str, label: str
) -> int:
    signals = ((f"{own.id} {row['time'].isoformat()}", acquisition_of(runtime, row, own)) for own, row in rows)
    return add_signals(
        runtime, actor, dataset, origin, signals, label=label, bearing_id=asset.id, bearing=asset.settings.bearing
    )
