"""Reading an alarm back with its points, notes and advice, and announcing a change to it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from app.alarms.schemas import Alarm, AlarmPoint, Note
from app.alarms.tables import alarm_notes, alarm_points, alarms
from app.core.bearings import NORMAL, UNKNOWN
from app.core.faults.bearing import PARTS
from app.core.faults.findings import ABNORMAL, BEARING
from app.core.faults.groups import MODES
from app.core.faults.names import heading, phrase
from app.core.monitoring.names import quantity, trouble
from app.errors import NotFoundError
from app.machines.tables import assets
from app.machines.times import NOW
from app.platform.events.outbox import EventType, publish

OPEN = alarms.c.closed_at.is_(None)
SHOWN = alarm_points.c.cleared_at.is_(None)
"""Of a row of `alarm_points`: its point shows the fault now."""
STILL_SHOWN = sa.exists().where(alarm_points.c.alarm_id == alarms.c.id, SHOWN)
"""Of an alarm: one of its points does."""
STATE = sa.case(
    (alarms.c.closed_at.is_not(None), "closed"),
    (alarms.c.shelved_until > NOW, "shelved"),
    (alarms.c.acknowledged_at.is_not(None), "acknowledged"),
    else_="new",
)
ALARMS = sa.select(alarms, assets.c.machine, assets.c.settings, STATE.label("state")).join_from(alarms, assets)

_POINTS = sa.select(*(column for column in alarm_points.c if column.name != "account"))


def look_up(connection: sa.Connection, alarm_id: int) -> Alarm:
    row = connection.execute(ALARMS.where(alarms.c.id == alarm_id)).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no alarm {alarm_id}.")
    return as_alarms(connection, [row])[0]


def as_alarms(connection: sa.Connection, rows: Sequence[sa.RowMapping]) -> list[Alarm]:
    """Rows of `ALARMS`, each with its points and notes."""
    ids = [row["id"] for row in rows]
    notes: dict[int, list[Note]] = defaultdict(list)
    noted = sa.select(alarm_notes).where(alarm_notes.c.alarm_id.in_(ids))
    for note in connection.execute(noted.order_by(alarm_notes.c.id)).mappings():
        notes[note["alarm_id"]].append(Note(**note))
    points: dict[int, list[sa.Row[*tuple[Any, ...]]]] = defaultdict(list)
    for point in connection.execute(_POINTS.where(alarm_points.c.alarm_id.in_(ids)).order_by("asset_id")):
        points[point.alarm_id].append(point)
    return [_alarm(row, points[row["id"]], notes[row["id"]]) for row in rows]


def title(alarm: Alarm) -> str:
    """What it is about: the confirmed finding, or else the fault, a class of the user's own model, or the symptom."""
    if alarm.confirmed and alarm.finding:
        return heading(alarm.finding)
    verdict = alarm.critical_diagnosis or alarm.diagnosis
    own = verdict.confidence and verdict.label not in (NORMAL, UNKNOWN, ABNORMAL, *PARTS, *MODES)
    return trouble(alarm.fault or (verdict.label if own and alarm.kind == "degradation" else None), alarm.name)


def standing(point: sa.Row[*tuple[Any, ...]]) -> tuple[bool, bool, bool, float]:
    """Highest for the strongest of an alarm's points. A rise that names no fault may have another cause."""
    return point.cleared_at is None, point.fault is not None, point.severity == "critical", point.strength or 0.0


def cleared_at(points: Sequence[sa.Row[*tuple[Any, ...]]]) -> datetime | None:
    """When the last of an alarm's points stopped showing it."""
    times = [point.cleared_at for point in points]
    return max(times) if times and all(times) else None


def update(connection: sa.Connection, alarm_id: int, **values: object) -> None:
    connection.execute(alarms.update().where(alarms.c.id == alarm_id).values(**values))


def change(connection: sa.Connection, alarm_id: int, event: EventType, **values: object) -> Alarm:
    """Change an alarm, and queue the event."""
    update(connection, alarm_id, **values)
    return announce(connection, alarm_id, event)


def announce(connection: sa.Connection, alarm_id: int, event: EventType) -> Alarm:
    alarm = look_up(connection, alarm_id)
    publish(connection, event, alarm.asset_id, alarm.model_dump(mode="json"))
    return alarm


def _alarm(row: sa.RowMapping, points: list[sa.Row[*tuple[Any, ...]]], notes: list[Note]) -> Alarm:
    points.sort(key=lambda point: (point.asset_id == row["asset_id"], standing(point)), reverse=True)
    alarm = Alarm(
        **row,
        position=row["settings"].get("position"),
        points=[AlarmPoint(**point._asdict()) for point in points],
        cleared_at=cleared_at(points),
        zone=row["diagnosis"]["zone"],
        notes=notes,
        note="\n".join(note.text for note in notes) or None,
        advice="",
    )
    alarm.advice = _advice(alarm, row["settings"])
    return alarm


def _advice(alarm: Alarm, settings: Mapping[str, Any]) -> str:
    """What a person has confirmed comes before what was diagnosed."""
    fault = alarm.finding if alarm.confirmed and alarm.finding != NORMAL else alarm.fault
    if alarm.state == "closed" and alarm.cleared_at:
        return "Nothing more is needed under this alarm."
    if alarm.cleared_at:
        return f"No point shows it any more; check {alarm.asset_id}, and then close the alarm."
    action = _action(alarm, fault, settings)
    return f"The alarm is closed, but its cause is still there. {action}" if alarm.state == "closed" else action


def _action(alarm: Alarm, fault: str | None, settings: Mapping[str, Any]) -> str:
    critical, point = alarm.severity == "critical", alarm.asset_id
    when = "as soon as the machine can stop" if critical else "at the next stop"
    if fault in PARTS:
        bearing = " ".join(filter(None, ("the", settings.get("bearing"), "bearing at", alarm.position or point)))
        damage = "" if fault == BEARING else f": {PARTS[fault]} is damaged"
        return f"Replace {bearing} {when}{damage}.{_elsewhere(alarm)}"
    if fault in MODES:
        return f"At {point}, {MODES[fault].ACTION}.{' Do it now: it is critical.' if critical else ''}"
    if fault:
        return f"Repair what was found at {point} {when}: {fault}."
    if alarm.name:
        label = (alarm.critical_diagnosis or alarm.diagnosis).label
        hint = f" One reading points to {phrase(label)}." if label in (*PARTS, *MODES) else ""
        urgency = "now" if critical else "before it becomes critical"
        return f"{quantity(alarm.name).words} has changed at {point}: find out why {urgency}.{hint}"
    if critical:
        return f"Inspect the bearing at {alarm.position or point} now: its vibration is far over its baseline."
    return f"Check the lubrication at {alarm.position or point}, and measure more often."


def _elsewhere(alarm: Alarm) -> str:
    """A sentence on the other points that show it now, if any does."""
    others = [point.asset_id for point in alarm.points if point.asset_id != alarm.asset_id and not point.cleared_at]
    places = " and ".join(others) if len(others) <= 2 else f"{len(others)} other points"
    return f" It also shows at {places}." if others else ""
