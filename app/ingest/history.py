"""Assessing stored readings again: after history has come, a setting is corrected, or logged work is changed.

New monitors follow the stored points with no lock held, and take in the logged work on the way. The points' new
assessments are written a part at a time. The monitors replace the asset's once they have caught up with its newest
reading, and only their present concerns reach the alarms, so no old event is announced again.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa
import structlog

from app.alarms.episodes import Observation
from app.core.monitoring import Assessment
from app.errors import InvalidInputError
from app.ingest import assessment, service
from app.machines import forecasters, maintenance, state
from app.machines.channels import Channels, Observed
from app.machines.maintenance import Effect
from app.machines.state import AssetRecord, Reassessment
from app.machines.status import BaselineSpan, Event, Status
from app.machines.tables import assets
from app.machines.timeline import LATE_IN_A_ROW
from app.machines.times import EARLIEST, LATEST, NOW
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.readings import archive, points, verdicts, waveforms
from app.readings.archive import TICK
from app.readings.measuring import Flags, Measured, observe
from app.readings.points import Point
from app.readings.tables import checkpoints, readings
from app.readings.tables import waveforms as kept
from app.readings.verdicts import Diagnosed, Monitored

_FREE_READINGS, _READINGS_PER_LATE = 500, 20
"""A request assesses history itself if that takes no more readings than the first, and the second for each late one."""
_MOST_IN_A_REQUEST = 50_000
"""The same, after a correction: some tens of seconds. A worker does the rest."""
_MOST_IN_A_BASELINE = 1000
_OF_THE_ASSET = (
    *("data_state", "data_state_since", "data_reason", "readings", "late_readings", "alarm_id", "change_point"),
    "diagnosis",
)
"""What the status keeps, whatever the readings are found to say."""

_log = structlog.get_logger()


def reassess(runtime: Runtime, asset_id: str) -> Status | None:
    """The status afterwards. None if the asset was changed or deleted meanwhile, which leaves this to be done again."""
    asset = _read(runtime, asset_id)
    return _Reassessment(runtime, asset).run() if asset else None


def reassess_if_cheap(runtime: Runtime, asset_id: str) -> Status | None:
    """Do what is due, unless that would make the cost of a reading grow with the history."""
    if not (asset := _read(runtime, asset_id)) or not (owed := asset.state.reassessment).due_at:
        return None
    affordable = _MOST_IN_A_REQUEST if owed.needed else _FREE_READINGS + _READINGS_PER_LATE * owed.late
    if asset.health.readings - owed.checkpoint_readings > affordable:
        return None
    return _attempt(runtime, asset)


def settle(runtime: Runtime) -> None:
    """Do as much of what is due as a request can wait for."""
    left = _MOST_IN_A_REQUEST
    for asset in _due(runtime):
        if asset.health.readings <= left:
            left -= asset.health.readings + _FREE_READINGS  # Its kept waveforms are measured again too.
            _attempt(runtime, asset)
        if left <= 0:
            return


def sweep(runtime: Runtime) -> None:
    """Do all that is due."""
    for asset in _due(runtime):
        _attempt(runtime, asset)


def choose_baseline(runtime: Runtime, actor: str, asset_id: str, chosen: BaselineSpan) -> Event:
    """Make the readings of a span the baseline, and judge those since against it."""
    if chosen.end <= chosen.start:
        raise InvalidInputError("end is not after start. Give the span in which the machine was sound.")
    if not (asset := _read(runtime, asset_id)):
        raise state.missing(asset_id)
    if not (span := _Reassessment(runtime, asset).span(chosen.start, chosen.end)):
        raise InvalidInputError("The span holds no readings. Choose one from the trend.")
    Channels(asset.settings.recipe).adopt_baseline(span)  # Refuses too few running readings.
    return maintenance.choose_baseline(runtime, actor, asset_id, chosen)


def _attempt(runtime: Runtime, asset: AssetRecord) -> Status | None:
    """What made it due is stored already, so a failure here must fail neither that request nor another asset."""
    try:
        return _Reassessment(runtime, asset).run()
    except Exception:
        _log.exception("readings not assessed again", asset=asset.id)
        return None


def _read(runtime: Runtime, asset_id: str) -> AssetRecord | None:
    with runtime.db.read() as connection:
        return state.read(connection, [asset_id]).get(asset_id)


def _due(runtime: Runtime) -> Iterator[AssetRecord]:
    """Those to assess again. A changed limit needs no more than telling the alarms, which is done on the way."""
    with runtime.db.read() as connection:
        ids = connection.scalars(sa.select(assets.c.id).where(assets.c.reassess_at <= NOW)).all()
    for asset_id in ids:
        asset = _read(runtime, asset_id)
        if asset and asset.state.unreported_since:
            asset = _report_new_limits(runtime, asset_id)
        if asset and asset.state.reassessment.due_at:
            yield asset


def _report_new_limits(runtime: Runtime, asset_id: str) -> AssetRecord | None:
    with runtime.db.write() as connection:
        if asset := state.lock_existing(connection, [asset_id]).get(asset_id):
            asset.state.unreported_since = None
            if time := asset.health.last_reading_at:
                service.report(connection, asset, assessment.observation_under_new_limits(asset, time))
            state.save(connection, [asset])
    return _read(runtime, asset_id)


class _Reassessment:
    """One attempt. `_began` is the asset as it was read, and `_anew` is what its stored readings make of it."""

    def __init__(self, runtime: Runtime, asset: AssetRecord) -> None:
        self._runtime, self._began, self._anew = runtime, asset, AssetRecord(asset.id, {})
        self._anew.settings = asset.settings
        self._owed, self._late_readings = replace(asset.state.reassessment), asset.health.late_readings
        self._through, self._count = EARLIEST - TICK, 0
        """The time of the last point that was followed, and how many were."""
        self._latest: tuple[Measured, Assessment] | None = None
        self._checkpoint: tuple[datetime, int, dict[str, object]] | None = None
        self._layouts: set[int] = set()
        with runtime.db.read() as connection:
            effects = maintenance.effects(connection, asset.id)
            self._kept = set(connection.scalars(sa.select(kept.c.time).where(kept.c.asset_id == asset.id)))
            owed = asset.state.reassessment
            row = owed.checkpoint_at and connection.execute(checkpoints.select().filter_by(asset_id=asset.id)).first()
            if row and owed.checkpoint_at:
                self._anew = AssetRecord(asset.id, {}, row.state, row.monitor)
                self._anew.settings = asset.settings
                self._through, self._count = owed.checkpoint_at, owed.checkpoint_readings
            else:
                source = forecasters.source_of(connection, asset.settings.forecaster)
                self._anew.channels = Channels(asset.settings.recipe, source)
        self._to_come = [(after, effect) for after, effect in effects if after >= self._through]

    def run(self) -> Status | None:
        asset: AssetRecord | None = self._began
        while asset and self._holds(asset):
            if not self._catch_up(asset):
                break
            if status := self._commit(asset):
                return status
            asset = _read(self._runtime, asset.id)
        return None

    def span(self, start: datetime, end: datetime) -> list[tuple[float, Observed]]:
        """Readings that are evenly spread over a span."""
        with self._runtime.db.read() as connection:
            times, _ = archive.outline(connection, self._began.id, start, end)
            found = archive.pick(connection, self._began.id, times[:: len(times) // _MOST_IN_A_BASELINE + 1].tolist())
        return [(one.time.timestamp(), one.observed) for one, _ in map(self._measured, found) if _is_usable(one)]

    def _holds(self, asset: AssetRecord) -> bool:
        return asset.state.reassessment.basis == self._owed.basis

    def _catch_up(self, asset: AssetRecord) -> bool:
        """Follow the points up to this asset's last. False if the attempt has been overtaken."""
        timeline = asset.state.timeline
        for part in archive.stream(self._runtime, asset.id, self._through + TICK, timeline.last):
            revised = []
            for point in part:
                if (new := self._follow(point)) != point:
                    revised.append(new)
                if point.time == timeline.last_late:
                    columns = self._anew.columns()
                    self._checkpoint = point.time, self._count, {name: columns[name] for name in ("state", "monitor")}
            if revised and not self._revise(revised):
                return False
        return True

    def _follow(self, point: Point) -> Point:
        self._take_effects(point.time)
        self._through, self._count = point.time, self._count + 1
        reading, again = self._measured(point)
        if not _is_usable(reading):
            return point
        seen = assessment.follow(self._anew, reading)
        self._latest = reading, seen
        if self._to_come and (span := self._to_come[0][1].span):
            seen = seen._replace(in_baseline=seen.data_state == "ok" and span[0] <= point.time <= span[1])
        if not again:
            return point.assessed(seen)
        new = points.point(reading, seen, len(self._began.state.editions))
        self._layouts.add(new.layout.id)
        return new

    def _take_effects(self, before: datetime) -> None:
        while self._to_come and self._to_come[0][0] < before:
            self._take(*self._to_come.pop(0))

    def _take(self, after: datetime, effect: Effect) -> None:
        if effect.span:
            try:
                self._anew.channels.adopt_baseline(self.span(*effect.span))
            except InvalidInputError:  # A correction has since made too many of its readings unusable.
                return
        maintenance.take_effect(self._anew, effect, after, max(after, self._through))
        if self._latest:
            standing = self._anew.channels.standing(self._anew.limits)
            self._latest = self._latest[0], self._latest[1]._replace(**standing._asdict())

    def _measured(self, point: Point) -> tuple[Measured, bool]:
        """A point's reading, and whether it lacked something and was measured again from its kept waveform."""
        asset = self._began
        reading = point.measured(asset.state.editions)
        if point.time not in self._kept:
            return reading, False
        wrong = points.wrong_settings(asset.state.editions, point.edition, reading.flags, point.rpm_measured)
        if _is_usable(reading) and wrong.keys() <= {"scale"} and reading.unit == point.unit:
            return reading, False
        with self._runtime.db.read() as connection:
            row = waveforms.kept_at(connection, asset.id, point.time)
        if row is None:
            return reading, False
        acquisition, values = waveforms.acquisition_of(self._runtime, row, asset), reading.observed.values
        observed = observe(acquisition, values.values if values else {}, rpm_measured=bool(point.rpm_measured))
        for name, again in observed.channels.items():  # These were measured before the samples were compacted.
            first = reading.observed.channels[name].indicators
            again.indicators.update({key: first[key] for key in points.OF_THE_SAMPLES if key in first})
        return reading._replace(observed=observed, unit=next(iter(acquisition.channels.values())).unit), True

    def _revise(self, revised: list[Point]) -> bool:
        with self._runtime.db.write() as connection:
            asset = state.lock_existing(connection, [self._began.id]).get(self._began.id)
            if holds := asset is not None and self._holds(asset):
                archive.revise(self._runtime, connection, self._began.id, revised)
        return holds

    def _commit(self, asset: AssetRecord) -> Status | None:
        """Give the asset the new monitors, unless a reading has come since it was read."""
        self._take_effects(LATEST)
        observation = self._adopt(asset)
        asset.pack_monitor()
        with self._runtime.db.write() as connection:
            if state.lock_revisions(connection, [asset.id]).get(asset.id) != asset.revision:
                return None
            if observation:
                service.report(connection, asset, observation)
            connection.execute(checkpoints.delete().filter_by(asset_id=asset.id))
            if self._checkpoint and asset.state.reassessment.checkpoint_at:
                connection.execute(checkpoints.insert(), self._checkpoint[2] | {"asset_id": asset.id})
            state.save(connection, [asset])
        return asset.status()

    def _adopt(self, asset: AssetRecord) -> Observation | None:
        """Change the asset in memory, and give what its alarms are to be told."""
        old, carried = asset.health, asset.state
        carried.health = health = self._anew.health.model_copy(
            update={name: getattr(old, name) for name in _OF_THE_ASSET}, deep=True
        )
        asset.channels = self._anew.channels
        carried.layouts |= self._layouts
        carried.baseline_after, carried.sound_rms = self._anew.state.baseline_after, self._anew.state.sound_rms
        health.late_readings -= self._late_readings
        meanwhile = carried.reassessment.late - self._owed.late
        owed = carried.reassessment = Reassessment(basis=carried.reassessment.basis + 1, late=meanwhile)
        if health.late_readings:
            owed.due_at = now() if meanwhile >= LATE_IN_A_ROW else None
        elif self._checkpoint:
            owed.checkpoint_at, owed.checkpoint_readings, _ = self._checkpoint
        health.notice = assessment.notice(asset)
        if self._latest is None:
            health.last_reading_at = old.last_reading_at
            return None
        reading, seen = self._latest
        assessment.describe(self._runtime, asset, reading, seen)
        if old.data_state != "no_data":
            assessment.show_signal(asset, reading, seen)
        diagnosed = self._diagnose(asset, seen)
        told = bool(seen.concerns or carried.reported or old.alarm_id)
        return assessment.observation(asset, reading.time, seen, diagnosed) if told else None

    def _diagnose(self, asset: AssetRecord, seen: Assessment) -> Diagnosed | None:
        """The last running reading of the present baseline's time that is kept."""
        span = kept.c.time.between(asset.state.baseline_after + TICK, asset.state.timeline.last)
        running = waveforms.KEPT.where(kept.c.asset_id == asset.id, span, readings.c.data_state == "ok")
        with self._runtime.db.read() as connection:
            row = connection.execute(running.order_by(kept.c.time.desc()).limit(1)).mappings().first()
        if row is None:
            asset.health.diagnosis = None
            return None
        acquisition = waveforms.acquisition_of(self._runtime, row, asset)
        monitored = Monitored.of(seen.concerns)
        diagnosed = verdicts.diagnose(self._runtime, asset.settings.model, row["time"], acquisition, monitored)
        asset.health.diagnosis = diagnosed.diagnosis
        return diagnosed


def _is_usable(reading: Measured) -> bool:
    return Flags.OLD_BEARING not in reading.flags and all(map(points.is_whole, reading.observed.channels.values()))
