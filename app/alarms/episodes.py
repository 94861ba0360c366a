"""Turning what points report into one alarm for each fault of a machine, in the transaction that stores the reading.

Transactions that change alarms take turns, each after it has locked its points. A point's own rows of `alarm_points`
are closed or reopened only while that point is locked, so a report with no news is answered without waiting.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sa

from app.alarms import records
from app.alarms.records import OPEN, SHOWN, STILL_SHOWN
from app.alarms.tables import alarm_points, alarms
from app.core.evidence import Evidence
from app.core.faults.findings import BEARING
from app.core.faults.groups import GROUPS, MODES, VELOCITY_FAULTS
from app.core.monitoring import Concern
from app.core.monitoring.measurement import VELOCITY
from app.machines import state
from app.machines.state import AssetRecord
from app.machines.status import ReadingDiagnosis
from app.machines.tables import assets
from app.platform.storage.columns import now
from app.platform.storage.database import take_turn

NEWS_AFTER = timedelta(days=1)
"""A critical fault whose alarm was closed, or one that had cleared and is back, is brought up again after this long."""
UNSEEN = dict.fromkeys(("acknowledged_at", "acknowledged_by", "shelved_until", "shelved_by"))

_WORSE_DB = 6.0
"""Twice the amplitude: news even for someone who has acknowledged or closed the alarm."""
_UNMISTAKABLE_DB = 8.0
"""A spall of this strength shows its fault frequency."""
_NOISE_DB = 1.0
"""A change of strength under this is not stored, and moves no alarm to another point."""

_Row: TypeAlias = sa.Row[*tuple[Any, ...]]
_ABOUT = [
    alarms.c[name] for name in ("id", "kind", "name", "fault", "severity", "asset_id", "change_point", "closed_at")
] + [(alarms.c.acknowledged_at.is_not(None) | alarms.c.shelved_until.is_not(None)).label("seen")]
_ENTRIES = (
    sa.select(
        *_ABOUT,
        *(alarm_points.c[name] for name in ("concern", "strength", "cleared_at", "until")),
        alarm_points.c.fault.label("own_fault"),
        alarm_points.c.severity.label("own_severity"),
    )
    .join_from(alarm_points, alarms)
    .where(alarm_points.c.asset_id == sa.bindparam("point"), OPEN | SHOWN)
)


class Observation(NamedTuple):
    """What one reading shows of a point."""

    time: datetime
    concerns: Sequence[Concern]
    """All that are present, one for each key."""
    diagnosis: ReadingDiagnosis | None = None
    evidence: Evidence | None = None
    indicator: float | None = None
    threshold: float | None = None


class OpenAlarm(NamedTuple):
    id: int
    change_point: datetime


def report(connection: sa.Connection, asset: AssetRecord, *observations: Observation) -> OpenAlarm | None:
    """Raise, join, name, escalate and clear the alarms of a locked point, and give the worst open one that it shows.

    Observations come oldest first. One that brings no news costs no statement.
    """
    entries = _entries(connection, asset.id)
    for observation in observations:
        present = _by_concern(entries)
        concerns = _alarming(asset, observation, present)
        if present.keys() == concerns.keys() and not any(
            _is_news(present[key], concern, observation.time, last=observation is observations[-1])
            for key, concern in concerns.items()
        ):
            continue
        take_turn(connection, "alarms")
        point = _Point(connection, asset, observation)
        point.explain(_by_concern(_entries(connection, asset.id)))
        present = _by_concern(_entries(connection, asset.id))
        concerns = _alarming(asset, observation, present)
        for key in present.keys() - concerns.keys():
            point.clear(present[key])
        for key, concern in concerns.items():
            point.show(concern, present.get(key))
        entries = _entries(connection, asset.id)
    return _worst_open(entries)


def open_alarm_of(connection: sa.Connection, asset_id: str) -> OpenAlarm | None:
    """The worst of the open alarms that are listed under a point."""
    return _worst_open(_entries(connection, asset_id))


def leave(connection: sa.Connection, asset_id: str) -> None:
    """Hand each alarm of a locked point that is being deleted to the strongest other point that shows it."""
    take_turn(connection, "alarms")
    connection.execute(alarm_points.delete().where(alarm_points.c.asset_id == asset_id))
    for alarm in connection.execute(sa.select(*_ABOUT).where(alarms.c.asset_id == asset_id)).all():
        if others := _points(connection, alarm.id):
            _move(connection, alarm.id, others[0])


def rival_of(connection: sa.Connection, alarm_id: int, asset: AssetRecord) -> int | None:
    """An open alarm of the same machine and fault as this closed one, whose strongest point is `asset`."""
    alarm = connection.execute(sa.select(*_ABOUT).where(alarms.c.id == alarm_id)).one()
    rivals = (one.id for one in _of_machine(connection, asset) if one.closed_at is None and _fits(one, alarm))
    return next(rivals, None)


def change_point_of(began_s: float | None, time: datetime) -> datetime:
    """Never after the reading of this time, though a gateway's clock may have been put back in between."""
    return time if began_s is None else min(datetime.fromtimestamp(began_s, UTC), time)


def _entries(connection: sa.Connection, asset_id: str) -> Sequence[_Row]:
    """The alarms of a point that are open or that it still shows, each with what it last reported."""
    return connection.execute(_ENTRIES, {"point": asset_id}).all()


def _by_concern(entries: Sequence[_Row]) -> dict[str, _Row]:
    return {row.concern: row for row in entries if row.cleared_at is None}


def _alarming(asset: AssetRecord, observation: Observation, present: Mapping[str, _Row]) -> dict[str, Concern]:
    """The concerns by key. An ISO zone that has no alarm yet grades the fault that explains it, and raises none."""
    concerns = {concern.key: concern for concern in observation.concerns}
    for zone, fault in permutations(observation.concerns, 2):
        has_alarm = zone.key in present and present[zone.key].kind == "limit"
        if not has_alarm and _raises_its_zone(asset, fault, zone):
            condition = "critical" if zone.condition == "critical" else fault.condition
            concerns[fault.key] = fault._replace(
                condition=condition, reason=f"{fault.explanation} {zone.reason}", channel=None
            )
            del concerns[zone.key]
            break
    return concerns


def _raises_its_zone(asset: AssetRecord, fault: Concern | _Row, other: Concern | _Row) -> bool:
    """Whether `other` is the ISO zone, and a symptom of `fault`. A limit that the user set keeps its own alarm."""
    is_zone = (other.kind, other.name) == ("limit", VELOCITY) and VELOCITY not in (asset.settings.limits or {})
    return is_zone and fault.fault in VELOCITY_FAULTS


def _worst_open(entries: Sequence[_Row]) -> OpenAlarm | None:
    def rank(row: _Row) -> tuple[bool, bool, bool, int]:
        return row.cleared_at is None, row.severity == "critical", row.kind == "degradation", row.id

    worst = max((row for row in entries if row.closed_at is None), key=rank, default=None)
    return None if worst is None else OpenAlarm(worst.id, worst.change_point)


def _is_news(entry: _Row, concern: Concern, time: datetime, *, last: bool) -> bool:
    """A mere change of strength is stored only for the last reading of a delivery."""
    if entry.strength is None:
        return True
    if entry.closed_at:
        another = entry.own_fault != concern.fault and not _fits(entry, concern)
        return another or _outgrows(entry, concern, time)
    changed = (entry.own_fault, entry.own_severity) != (concern.fault, concern.condition)
    return changed or (last and abs(concern.strength - entry.strength) >= _NOISE_DB)


def _outgrows(entry: _Row, concern: Concern, time: datetime) -> bool:
    """Whether a fault whose alarm was closed needs a new one."""
    if concern.condition == "critical":
        overdue = max(time - entry.until, now() - entry.closed_at) >= NEWS_AFTER
        if overdue or entry.severity != "critical":
            return True
    return entry.strength is not None and concern.strength >= entry.strength + _WORSE_DB


def _fits(alarm: _Row, concern: Concern | _Row) -> bool:
    """Whether a concern can be this alarm's fault.

    Far from a damaged bearing its part cannot be told, or even that it is a bearing. But a rise with no known cause
    whose alarm was closed may have been anything, so a fault that is named after that is another.
    """
    if alarm.kind != "degradation" or concern.kind != "degradation":
        return (alarm.kind, alarm.name, alarm.fault) == (concern.kind, concern.name, concern.fault)
    if alarm.fault == concern.fault:
        return True
    if alarm.fault is None:
        return not alarm.closed_at
    return alarm.fault == BEARING or concern.fault in (None, BEARING)


def _of_machine(connection: sa.Connection, asset: AssetRecord) -> Sequence[_Row]:
    """The alarms of a point's machine that are open or still shown. A point with no machine is its own."""
    machine = asset.settings.machine
    ours = assets.c.machine == machine if machine else assets.c.id == asset.id
    return connection.execute(sa.select(*_ABOUT).join_from(alarms, assets).where(ours, OPEN | STILL_SHOWN)).all()


def _points(connection: sa.Connection, alarm_id: int) -> list[_Row]:
    """Strongest first."""
    rows = connection.execute(sa.select(alarm_points).where(alarm_points.c.alarm_id == alarm_id))
    return sorted(rows, key=records.standing, reverse=True)


def _move(connection: sa.Connection, alarm_id: int, point: _Row) -> None:
    """Make a point the alarm's strongest, with its reasons, diagnoses and evidence."""
    records.update(connection, alarm_id, asset_id=point.asset_id, **point.account or {})


class _Point:
    """The changes that one observation makes, once it is this transaction's turn."""

    def __init__(self, connection: sa.Connection, asset: AssetRecord, observation: Observation) -> None:
        self._connection, self._asset, self._seen = connection, asset, observation

    def clear(self, entry: _Row) -> None:
        unchanged = self._own(entry.id) & (alarm_points.c.concern == entry.concern)  # It may now name the fault.
        self._connection.execute(alarm_points.update().where(unchanged).values(cleared_at=self._seen.time))
        if entry.closed_at is None:
            self._elect(entry)

    def explain(self, present: Mapping[str, _Row]) -> None:
        """Give a newly named machine fault the alarm of the symptom that came first, unless the fault has one."""
        reported = {one.key: one for one in self._seen.concerns}
        rise = None if "degradation" in reported else present.get("degradation")
        for concern in (one for key, one in reported.items() if key not in present and one.fault in MODES):
            symptoms = [row for row in present.values() if _raises_its_zone(self._asset, concern, row)]
            symptoms += [rise] if rise else []
            symptoms += self._zones_raised_by(concern)
            alarm = next((row for row in symptoms if not (row.fault or row.closed_at)), None)
            if alarm and not any(self._belongs(one, concern) for one in _of_machine(self._connection, self._asset)):
                account = self._account(concern)
                self._note(alarm.id, concern=concern.key, fault=concern.fault, account=account)
                named = {"kind": concern.kind, "name": None, "fault": concern.fault, "asset_id": self._asset.id}
                records.update(self._connection, alarm.id, **named, **account)
                if alarm.seen:
                    records.change(self._connection, alarm.id, "alarm.raised", **UNSEEN)
                else:
                    records.announce(self._connection, alarm.id, "alarm.diagnosed")
                return

    def _zones_raised_by(self, concern: Concern) -> list[_Row]:
        """The machine's alarms of an ISO zone that a point still shows, and that this fault explains."""
        return [
            alarm
            for alarm in _of_machine(self._connection, self._asset)
            if alarm.kind == "limit"
            and _raises_its_zone(state.look_up(self._connection, alarm.asset_id), concern, alarm)
            and not records.cleared_at(_points(self._connection, alarm.id))
        ]

    def show(self, concern: Concern, entry: _Row | None) -> None:
        """`entry` is the alarm under which the point last reported this concern."""
        fits = entry is not None and self._belongs(entry, concern)
        if entry is not None and fits and entry.closed_at and not _outgrows(entry, concern, self._seen.time):
            if entry.strength is None:
                self._note(entry.id, strength=concern.strength)
            return
        fitting = [alarm for alarm in _of_machine(self._connection, self._asset) if self._belongs(alarm, concern)]
        if entry is not None and fits:
            fitting.append(entry)

        def closeness(alarm: _Row) -> tuple[bool, bool, bool, bool, int]:
            named, own = bool(concern.fault), entry is not None and alarm.id == entry.id
            return alarm.closed_at is None, named and alarm.fault == concern.fault, own, bool(alarm.fault), alarm.id

        alarm = max(fitting, key=closeness, default=None)
        if entry is not None and (alarm is None or alarm.closed_at or alarm.id != entry.id):
            self.clear(entry)
        if alarm is None:
            self._raise(concern, None if entry is None else entry.id)
        elif alarm.closed_at is None:
            self._join(alarm, concern)
        elif fits or self._exceeds(alarm, concern):
            self._raise(concern, alarm.id, alarm.fault, inherit=True)
        else:  # It is the edge of a fault that someone has already dealt with.
            self._enter(alarm.id, concern, until=self._seen.time)

    def _belongs(self, alarm: _Row, concern: Concern) -> bool:
        """Whether it fits, or defers to another point that names the alarm's fault.

        An ISO zone does, to a fault that raises it, and an unexplained rise, to the machine fault that was named for it
        while a point still shows it as that rise. So does the weaker of two faults that raise the same indicators.
        """
        if _fits(alarm, concern):
            return not self._had_another_cause(alarm, concern)
        rise = (concern.kind, concern.fault) == ("degradation", None) and alarm.fault in MODES
        symptom = (rise or _raises_its_zone(self._asset, alarm, concern)) and not alarm.closed_at
        if not (symptom or any(alarm.fault in rivals and concern.fault in rivals for rivals in GROUPS.values())):
            return False
        showing = [one for one in _points(self._connection, alarm.id) if not one.cleared_at]
        if rise and all(one.concern != concern.key for one in showing):
            return False
        naming = [one for one in showing if one.fault == alarm.fault]
        return all(one.asset_id != self._asset.id for one in naming) and any(
            symptom or one.strength >= concern.strength for one in naming
        )

    def _had_another_cause(self, alarm: _Row, concern: Concern) -> bool:
        """Whether an unexplained rise that someone has dealt with was too strong to have been this bearing fault."""
        if alarm.kind != "degradation" or alarm.fault or not (concern.fault and alarm.seen):
            return False
        return any((point.strength or 0) >= _UNMISTAKABLE_DB for point in _points(self._connection, alarm.id))

    def _exceeds(self, alarm: _Row, concern: Concern) -> bool:
        strongest = max(point.strength or 0.0 for point in _points(self._connection, alarm.id))
        return (concern.condition, alarm.severity) == ("critical", "warning") or concern.strength > strongest

    def _raise(self, concern: Concern, follows: int | None, fault: str | None = None, *, inherit: bool = False) -> None:
        """With `inherit`, the new alarm takes over the points that still show the closed one that it follows."""
        values = self._account(concern) | {
            "asset_id": self._asset.id,
            "kind": concern.kind,
            "name": concern.name,
            "fault": max(fault, concern.fault, key=_precision),
            "severity": concern.condition,
            "raised_at": self._seen.time,
            "change_point": change_point_of(concern.since_s, self._seen.time),
            "critical_at": self._seen.time if concern.condition == "critical" else None,
            "confirmed": False,
            "follows": follows,
        }
        alarm_id = self._connection.execute(alarms.insert().returning(alarms.c.id), values).scalar_one()
        self._enter(alarm_id, concern)
        if inherit and follows:
            still = (alarm_points.c.alarm_id == follows) & SHOWN
            for point in self._connection.execute(sa.select(alarm_points).where(still)).all():
                again = {"alarm_id": alarm_id, "since": self._seen.time, "until": None}
                self._connection.execute(alarm_points.insert(), point._asdict() | again)
            self._connection.execute(alarm_points.update().where(still).values(cleared_at=self._seen.time))
            self._elect(self._connection.execute(sa.select(*_ABOUT).where(alarms.c.id == alarm_id)).one())
        records.announce(self._connection, alarm_id, "alarm.raised")

    def _join(self, alarm: _Row, concern: Concern) -> None:
        points = _points(self._connection, alarm.id)
        cleared_at = records.cleared_at(points)
        returning = any(point.asset_id == self._asset.id and point.cleared_at for point in points)
        self._enter(alarm.id, concern)
        fault = max(alarm.fault, concern.fault, key=_precision)
        records.update(
            self._connection,
            alarm.id,
            fault=fault,
            change_point=min(alarm.change_point, change_point_of(concern.since_s, self._seen.time)),
        )
        elsewhere, named = self._elect(alarm) and not returning, fault and not alarm.fault
        if (concern.condition, alarm.severity) == ("critical", "warning"):
            critical = self._critical(concern) | {"severity": "critical", "critical_at": self._seen.time}
            records.change(self._connection, alarm.id, "alarm.critical", **critical, **UNSEEN)
        elif ((elsewhere or named) and alarm.seen) or (cleared_at and self._seen.time - cleared_at >= NEWS_AFTER):
            records.change(self._connection, alarm.id, "alarm.raised", **UNSEEN)
        elif named:
            records.announce(self._connection, alarm.id, "alarm.diagnosed")

    def _elect(self, alarm: _Row) -> bool:
        """Keep an alarm at its strongest point, and say whether that is now on another bearing."""
        best, *others = _points(self._connection, alarm.id)
        present = next((point for point in others if point.asset_id == alarm.asset_id), None)
        if present is None or best.cleared_at:
            return False
        settings = [state.look_up(self._connection, point.asset_id).settings for point in (best, present)]
        same_bearing = settings[0].shares_bearing_with(settings[1])
        margin = _WORSE_DB if alarm.seen and not same_bearing else _NOISE_DB
        (*class_of_best, strength), (*class_of_present, to_beat) = records.standing(best), records.standing(present)
        if class_of_best == class_of_present and strength < to_beat + margin:
            return False
        _move(self._connection, alarm.id, best)
        return not same_bearing and strength >= to_beat + margin

    def _enter(self, alarm_id: int, concern: Concern, until: datetime | None = None) -> None:
        """List the point under an alarm, or bring its entry up to date."""
        entry = sa.select(alarm_points.c.account).where(self._own(alarm_id))
        earlier = self._connection.execute(entry).first()
        values = {
            "concern": concern.key,
            "severity": concern.condition,
            "fault": concern.fault,
            "strength": concern.strength,
            "cleared_at": None,
            "until": until,
            "account": self._account(concern) | ((earlier and earlier.account) or {}),
        }
        if earlier:
            self._note(alarm_id, **values)
        else:
            new = {"alarm_id": alarm_id, "asset_id": self._asset.id, "since": self._seen.time}
            self._connection.execute(alarm_points.insert(), new | values)

    def _note(self, alarm_id: int, **values: object) -> None:
        self._connection.execute(alarm_points.update().where(self._own(alarm_id)).values(**values))

    def _own(self, alarm_id: int) -> sa.ColumnElement[bool]:
        return (alarm_points.c.alarm_id == alarm_id) & (alarm_points.c.asset_id == self._asset.id)

    def _account(self, concern: Concern) -> dict[str, Any]:
        """The columns of an alarm that this reading can fill."""
        seen, of_wear = self._seen, concern.kind == "degradation"
        return self._critical(concern) | {
            "reason": concern.explanation,
            "diagnosis": self._diagnosis(),
            "evidence": seen.evidence,
            "indicator": seen.indicator if of_wear else None,
            "threshold": seen.threshold if of_wear else None,
        }

    def _critical(self, concern: Concern) -> dict[str, Any]:
        critical = {"critical_reason": concern.explanation, "critical_diagnosis": self._diagnosis()}
        return critical if concern.condition == "critical" else {}

    def _diagnosis(self) -> dict[str, Any]:
        none = ReadingDiagnosis(time=self._seen.time, reason="No waveform was diagnosed.")
        return (self._seen.diagnosis or none).model_dump(mode="json")


def _precision(fault: str | None) -> int:
    return 0 if fault is None else 1 if fault == BEARING else 2
