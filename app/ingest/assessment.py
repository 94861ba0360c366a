"""Working out what readings change about their asset. It writes nothing, and runs outside any transaction."""

import zlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from app.alarms.episodes import Observation
from app.core.monitoring import Assessment, Concern, Condition, Standing
from app.core.monitoring.measurement import VELOCITY
from app.errors import ConflictError
from app.ingest import failures
from app.ingest.delivery import Delivery
from app.ingest.neighbours import Running
from app.machines.channels import MOST_VALUES
from app.machines.state import AssetRecord
from app.machines.status import DataState, Life, Status
from app.machines.timeline import LATE_IN_A_ROW
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.readings import points
from app.readings.archive import TICK
from app.readings.measuring import Flags, Measured
from app.readings.points import Layout, Point
from app.readings.retention import RetentionPolicy
from app.readings.verdicts import Diagnosed, Monitored

RECENT_VALUES = 30
_SILENT_READINGS = 3
"""A point is taken for fallen off once its machine has run through this many of its readings at rest."""
_QUIET_FOR = timedelta(seconds=5)
"""History that is too costly to assess as it comes waits for a pause of this length."""
_WAITING = "Its stored readings are being assessed again. New ones are stored, and are assessed with them."


class Stored(NamedTuple):
    """The answer to a delivery."""

    status: Status
    owed: bool
    """Stored readings are due to be assessed again."""


class Announced(NamedTuple):
    status: Status


class Relearnt(NamedTuple):
    """A monitor gave up its baseline by itself."""

    time: datetime
    reason: str


def follow(asset: AssetRecord, reading: Measured) -> Assessment:
    """Give an asset's monitors the next reading, and note what every reading leaves in its status."""
    health, time = asset.health, reading.time
    runs = Flags.MACHINE_RUNS in reading.flags
    assessment = asset.channels.update(time.timestamp(), reading.observed, asset.limits, runs)
    asset.show_condition(assessment.condition, time)
    health.last_reading_at, health.baseline_progress = time, assessment.baseline_progress
    channels, values = reading.observed
    if channels:
        health.rms, health.unit, health.new_speed = assessment.rms, reading.unit, assessment.new_speed
        if assessment.in_baseline and not assessment.concerns:
            asset.state.sound_rms = assessment.rms
        velocities = [one.indicators[VELOCITY] for one in channels.values() if VELOCITY in one.indicators]
        health.values.update({VELOCITY: max(velocities)} if velocities else {})
    if values:
        health.values.update(values.values)
        for name in list(health.values)[:-MOST_VALUES]:
            del health.values[name]
    if assessment.indicator is not None:  # A stop or a sensor fault leaves these as they were.
        health.indicator, health.threshold = assessment.indicator, assessment.threshold
        health.forecast, health.forecast_ten = assessment.forecast, assessment.forecast_ten
        health.recent.append(round(assessment.indicator, 3))
        del health.recent[:-RECENT_VALUES]
    return assessment


def describe(runtime: Runtime, asset: AssetRecord, reading: Measured, assessment: Assessment) -> None:
    """Note what describes only the latest reading that was followed."""
    health, channels = asset.health, asset.channels
    asset.show(Standing(assessment.condition, assessment.reason, assessment.concerns), reading.time)
    health.rpm = reading.first.conditions.rpm
    health.time_to_limits = channels.approaches(asset.limits, health.rpm)
    if any(one.kind == "degradation" for one in assessment.concerns):
        life = channels.remaining_life(failures.life_model(runtime), asset.limits)
        health.remaining_life = life and Life(**life._asdict())


def show_signal(asset: AssetRecord, reading: Measured, assessment: Assessment) -> None:
    """Note the signal's state: a faulty sensor first, then a wrong clock, then what this reading shows."""
    found: tuple[DataState, str | None] = assessment.data_state, assessment.data_reason
    if fault := asset.channels.signal_fault():
        found = fault
    elif reading.trouble and assessment.data_state == "ok":
        found = "sensor_fault", reading.trouble
    elif not reading.observed.channels and asset.health.data_state == "sensor_fault":
        return  # Only samples can show that it is over.
    elif doubt := asset.state.timeline.doubt():
        found = "suspect", doubt
    _show_data_state(asset, *found, reading.time)


def observation(asset: AssetRecord, time: datetime, assessment: Assessment, seen: Diagnosed | None) -> Observation:
    """What the alarms are to be told, which is noted as told."""
    asset.state.reported = _signature(assessment.concerns)
    diagnosis, evidence = seen or (asset.health.diagnosis, None)
    return Observation(time, assessment.concerns, diagnosis, evidence, assessment.indicator, assessment.threshold)


def observation_under_new_limits(asset: AssetRecord, time: datetime) -> Observation:
    """The same with no new reading. `time` is the last one's."""
    health, concerns = asset.health, asset.channels.standing(asset.limits).concerns
    asset.state.reported = _signature(concerns)
    return Observation(time, concerns, health.diagnosis, None, health.indicator, health.threshold)


class Update:
    """What readings add to one asset, as it was at one revision. `asset` is changed in memory."""

    def __init__(self, runtime: Runtime, asset: AssetRecord, stored: dict[datetime, Point]) -> None:
        """`stored` holds the points whose times the new readings might repeat."""
        self.asset = asset
        self.points: list[Point] = []
        self.new_layouts: list[Layout] = []
        self.retention = RetentionPolicy(asset)
        self.events: list[Observation | Relearnt | Announced | Stored] = []
        """What the alarms are told, what is logged, each status to announce, and each delivery's answer, in order."""
        self._runtime, self._stored = runtime, stored

    def add(self, delivery: Delivery) -> None:
        """Assess the readings of one delivery."""
        asset, state, arrival = self.asset, self.asset.state, now()
        running = Running(self._runtime, asset, [*delivery.times, asset.health.last_reading_at or delivery.start])
        before, latest, latest_running = len(self.points), None, None
        for sent in delivery.measured(self._runtime, asset.settings):
            if (reading := self._placed(sent, arrival)) is None:
                continue
            if self._is_of_old_bearing(reading):
                state.timeline.note_late(reading.time, arrival)
                self._add_late(reading._replace(flags=reading.flags | Flags.OLD_BEARING))
            elif not state.timeline.admit(reading.time, sent.time, arrival):
                self._add_late(reading)
            elif state.reassessment.needed:
                self._add_unassessed(reading)
            else:
                latest = reading, self._assess(delivery, reading, running)
                if reading.sampled and latest[1].data_state == "ok":
                    latest_running = latest
        if latest:
            self._conclude(delivery, latest, latest_running)
        if added := len(self.points) - before:
            asset.health.readings += added
            asset.health.notice = notice(asset)
            state.cadence.arrive(arrival)
            if status := asset.news():
                self.events.append(Announced(status))
        self.events.append(Stored(asset.status(), state.reassessment.due_at is not None))

    def _placed(self, reading: Measured, arrival: datetime) -> Measured | None:
        """The reading with the time that it is to be stored under, or None if it is stored already."""
        timeline, cadence, written = self.asset.state.timeline, self.asset.state.cadence, reading.time
        dated = time = timeline.dated(written)
        clash = False
        while stored := self._stored.get(time):
            if _is_resend(reading, stored):
                return None
            clash |= not points.kind_of(stored.layout.keys).isdisjoint(points.kind_of_reading(reading))
            time += TICK
        if timeline.was_reset(written) and (clash or time == dated):
            time = timeline.shift_from(written, arrival, cadence)
            while time in self._stored:
                time += TICK
        elif clash and not timeline.explains_clash(dated, written, arrival, cadence):
            raise ConflictError(
                f"There is already a reading at {written.isoformat()} with other samples or values, so nothing was "
                "stored. Give each reading its own time, and each sensor its own asset."
            )
        return reading if time == written else reading._replace(time=time)

    def _is_of_old_bearing(self, reading: Measured) -> bool:
        """After a replacement with no time in a history: one from before it was logged that still shows the damage."""
        state, channels = self.asset.state, reading.observed.channels.values()
        if not (backlog := state.backlog) or not channels or reading.time <= state.timeline.last:
            return False
        loud = backlog.rms is not None and any(one.indicators["rms"] >= backlog.rms for one in channels)
        if reading.time < backlog.until and (loud or any(any(one.severities().values()) for one in channels)):
            return True
        state.backlog = None
        return False

    def _add_late(self, reading: Measured) -> None:
        """It joins the history. The monitors and the alarms stay as they are, until a few make it worth assessing."""
        asset, state, owed = self.asset, self.asset.state, self.asset.state.reassessment
        levels = self._add_unassessed(reading)
        asset.health.late_readings += 1
        if owed.checkpoint_at and reading.time <= owed.checkpoint_at:
            owed.checkpoint_at, owed.checkpoint_readings = None, 0
        if reading.time > state.baseline_after and Flags.OLD_BEARING not in reading.flags:
            owed.late += 1
            if max(owed.late, state.timeline.late_in_a_row) >= LATE_IN_A_ROW and not owed.needed:
                owed.due_at = now() + _QUIET_FOR
        if doubt := state.timeline.doubt():
            _show_data_state(asset, "suspect", doubt, now())
        elif asset.health.data_state in ("no_data", "suspect") and not asset.channels.signal_fault():
            _show_data_state(asset, levels.data_state, levels.data_reason, reading.time)

    def _add_unassessed(self, reading: Measured) -> Assessment:
        levels = self.asset.channels.peek(reading.observed)
        self._add_point(points.point(reading, levels, len(self.asset.state.editions))._replace(condition=None))
        self.retention.offer(reading, None)
        return levels

    def _assess(self, delivery: Delivery, reading: Measured, running: Running) -> Assessment:
        asset, state, health, time = self.asset, self.asset.state, self.asset.health, reading.time
        previous, progress = health.last_reading_at, health.baseline_progress
        if previous and abs(time - previous) > 1000 * TICK:
            state.cadence.note_spacing(abs((time - previous).total_seconds()))
        if state.silent_while_running >= _SILENT_READINGS - 1 and _ran(running, time, previous):
            reading = reading._replace(flags=reading.flags | Flags.MACHINE_RUNS)
        assessment = follow(asset, reading)
        if reading.sampled and assessment.data_state == "ok":
            state.silent_while_running = 0
        elif reading.sampled and assessment.data_state == "stopped":
            state.silent_while_running = state.silent_while_running + 1 if _ran(running, time, previous) else 0
        if reading.sampled and assessment.in_baseline and assessment.baseline_progress < progress:
            state.disown_baseline(previous or time)
            self.events.append(Relearnt(time, assessment.reason))
        show_signal(asset, reading, assessment)
        signature, told = _signature(assessment.concerns), state.reported
        news = not set(signature) <= set(told)
        if news and not {one[0] for one in signature} <= {one[0] for one in told}:
            state.kept_of_alarm = 0
        if signature != told or signature:
            seen = self._diagnose(delivery, reading, assessment) if signature != told else None
            self.events.append(observation(asset, time, assessment, seen))
        self._add_point(points.point(reading, assessment, len(state.editions)))
        self.retention.offer(reading, assessment, news=news)
        return assessment

    def _conclude(
        self, delivery: Delivery, latest: tuple[Measured, Assessment], running: tuple[Measured, Assessment] | None
    ) -> None:
        """Only a delivery's last running reading is diagnosed for the status, since it would replace the others."""
        reading, assessment = latest
        shown = self.asset.health.diagnosis
        newer = running and not (shown and running[0].time < shown.time <= reading.time)
        seen = self._diagnose(delivery, *running) if running and newer else None
        describe(self._runtime, self.asset, reading, assessment)
        if seen and assessment.concerns and isinstance(told := self.events[-1], Observation):
            self.events[-1] = told._replace(diagnosis=seen.diagnosis, evidence=seen.evidence)

    def _diagnose(self, delivery: Delivery, reading: Measured, assessment: Assessment) -> Diagnosed | None:
        asset = self.asset
        if seen := delivery.diagnosed(self._runtime, asset.settings.model, reading, Monitored.of(assessment.concerns)):
            asset.health.diagnosis = seen.diagnosis
        return seen

    def _add_point(self, point: Point) -> None:
        self.points.append(point)
        self._stored[point.time] = point
        if point.layout.id not in self.asset.state.layouts:
            self.asset.state.layouts.add(point.layout.id)
            self.new_layouts.append(point.layout)


def notice(asset: AssetRecord) -> str | None:
    state = asset.state
    return _WAITING if state.reassessment.needed else state.timeline.notice(asset.health.late_readings)


def _ran(running: Running, time: datetime, previous: datetime | None) -> bool:
    """The other points may be read just after this one, and are then known only for its previous reading."""
    now_too = running.at(time)
    return bool(running.at(previous) if now_too is None and previous else now_too)


def _signature(concerns: Iterable[Concern]) -> list[tuple[str, str | None, Condition]]:
    return sorted(((one.key, one.fault, one.condition) for one in concerns), key=lambda one: one[0])


def _is_resend(reading: Measured, stored: Point) -> bool:
    if stored.edition is None and reading.sampled:  # Brinell 0.1 summed the samples after converting their unit.
        return stored.checksum == zlib.crc32(next(iter(reading.sampled.acquisition().channels.values())).samples.data)
    return stored.checksum == reading.checksum


def _show_data_state(asset: AssetRecord, data_state: DataState, reason: str | None, time: datetime) -> None:
    health = asset.health
    if data_state != health.data_state:
        health.data_state, health.data_state_since = data_state, time
    health.data_reason = reason
