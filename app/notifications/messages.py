"""What a technician reads: which machine, what fault, how bad, since when, what to do and how long is left.

A message is plain text, a fact on each line, with times in the server's zone.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias
from urllib.parse import quote

from app.alarms import records
from app.alarms.schemas import Alarm
from app.core.faults.names import heading
from app.errors import NotFoundError
from app.machines.service import status
from app.machines.status import Status
from app.platform.runtime import Runtime
from app.platform.settings import Settings
from app.platform.wording import counted, duration

Tone: TypeAlias = Literal["info", "success", "warning", "failure"]
"""Apprise's notification type, which sets the colour or the priority."""

_BLIND_STATES = {"no_data": "readings overdue", "sensor_fault": "sensor fault", "suspect": "readings suspect"}
_MOST_POINTS_LISTED = 20
_INERT_IN_A_TITLE = str.maketrans("<>[]", "()()")
"""Apprise escapes a body for its service, but not a title, where these would make a link or a mention."""


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    tone: Tone


def of_alarm(runtime: Runtime, event: Mapping[str, Any]) -> Message:
    """The message for an `alarm.*` event. All is as it was then, apart from the time left."""
    alarm, happened = Alarm.model_validate(event["data"]), event["type"].removeprefix("alarm.")
    fault = records.title(alarm)
    others = [point.asset_id for point in alarm.points if point.asset_id != alarm.asset_id and not point.cleared_at]
    position = f" ({alarm.position})" if alarm.position not in (None, alarm.asset_id) else ""
    facts = {
        "Machine": alarm.machine,
        "Finding" if alarm.confirmed else "Fault": fault,
        "Strongest at" if others else "Point": alarm.asset_id + position,
        "Also seen at": ", ".join(others[:_MOST_POINTS_LISTED]),
    }
    subject = f"{alarm.machine or alarm.asset_id}: {fault}"
    page = f"/alarms/{alarm.id}"
    if happened in {"acknowledged", "shelved", "closed"}:
        lines = _lines(facts | {"What to do": alarm.advice} | _handling(alarm, event["timestamp"]))
        tone: Tone = "info" if happened != "closed" else "success" if alarm.cleared_at else "warning"
        return _message(runtime.settings, f"{happened.capitalize()}: {subject}", lines, page, tone)
    diagnosis = alarm.critical_diagnosis or alarm.diagnosis
    zone = f", ISO zone {diagnosis.zone}" if diagnosis.zone else ""
    facts |= {
        "Severity": f"{alarm.severity}, since {_moment(alarm.critical_at or alarm.raised_at)}",
        "Began": _moment(alarm.change_point),
        "What to do": alarm.advice,
        "Time left": _time_left(runtime, alarm),
        "Why": alarm.critical_reason or alarm.reason,
        "Velocity": f"{diagnosis.velocity_mm_s:.1f} mm/s RMS{zone}" if diagnosis.velocity_mm_s else None,
    }
    title = f"{alarm.severity.capitalize()}{', cause found' if happened == 'diagnosed' else ''}: {subject}"
    return _message(
        runtime.settings, title, _lines(facts), page, "failure" if alarm.severity == "critical" else "warning"
    )


def of_blind_points(
    settings: Settings, events: Iterable[Mapping[str, Any]], told: Mapping[str, str]
) -> tuple[Message | None, dict[str, str]]:
    """One message for many `asset.*` events, oldest first, or None if no point ends up other than it was told.

    `told` is the data state of each point that the destination knows to be blind. The same after this message is
    returned beside it.
    """
    blind, lost, regained = dict(told), [], []
    for asset, event in {event["asset"]: event for event in events}.items():
        before = blind.pop(asset, None)
        if event["type"] == "asset.deleted":
            continue
        point = Status.model_validate(event["data"])
        if point.data_state in _BLIND_STATES:
            blind[asset] = point.data_state
            if point.data_state != before:
                lost.append(point)
        elif before:
            regained.append(point)
    changed = lost or regained
    if not changed:
        return None, blind
    lines = _listed("Not monitored, so a fault would be missed:", lost, _why_blind)
    lines += _listed("Monitored again:", regained, lambda point: f"condition {point.condition}")
    which = _place(changed[0]) if len(changed) == 1 else counted(len(changed), "point")
    page = f"/assets/{quote(changed[0].id, safe='')}" if len(lost) + len(regained) == 1 else "/"
    title = f"{'Blind' if lost else 'Monitored again'}: {which}"
    return _message(settings, title, lines, page, "warning" if lost else "success"), blind


def test(settings: Settings, name: str) -> Message:
    lines = [f"Messages to {name} arrive. No machine needs attention because of this one."]
    if not settings.public_url:
        lines.append("For a link in each message, set BRINELL_PUBLIC_URL on the server.")
    return _message(settings, "Test of Brinell's messages", lines, "/", "info")


def _handling(alarm: Alarm, timestamp: str) -> dict[str, str | None]:
    """What a person has done to an alarm."""
    return {
        "Raised": _moment(alarm.raised_at),
        "Acknowledged by": alarm.acknowledged_by,
        "Shelved until": _moment(alarm.shelved_until) if alarm.shelved_until and alarm.state == "shelved" else None,
        "Shelved by": alarm.shelved_by if alarm.state == "shelved" else None,
        "Closed by": alarm.closed_by,
        "Confirmed by": alarm.finding_by if alarm.confirmed else None,
        "Suspected": heading(alarm.finding) if alarm.finding and not alarm.confirmed else None,
        "When": _moment(datetime.fromisoformat(timestamp)),
        "Latest note": next((f"{note.text} ({note.created_by or 'unsigned'})" for note in alarm.notes[-1:]), None),
    }


def _time_left(runtime: Runtime, alarm: Alarm) -> str | None:
    """The remaining life of a bearing in alarm, or the time until a value reaches its next limit, as estimated now."""
    try:
        point = status(runtime, alarm.asset_id)
    except NotFoundError:
        return None
    if alarm.kind != "degradation":
        near = next((one for one in point.time_to_limits if one.name == alarm.name), None)
        if near is None or point.last_reading_at is None:
            return None
        return f"about {duration(near.in_s)} from {_moment(point.last_reading_at)} until its {near.condition} limit"
    life = point.remaining_life
    if life is None or point.last_reading_at is None:
        return "not known yet"
    return (
        f"about {duration(life.median_s)} from {_moment(point.last_reading_at)}, "
        f"and with 80% probability {duration(life.low_s)} to {duration(life.high_s)}"
    )


def _why_blind(point: Status) -> str:
    since = f" since {_moment(point.data_state_since)}" if point.data_state_since else ""
    return f"{_BLIND_STATES[point.data_state]}{since}. {point.data_reason or ''} Last condition: {point.condition}."


def _listed(caption: str, points: list[Status], describe: Callable[[Status], str]) -> list[str]:
    """A line for each point, those in the worst condition first."""
    points = sorted(points, key=lambda point: (point.condition != "critical", point.condition != "warning"))
    lines = [f"{_place(point)}: {describe(point)}" for point in points[:_MOST_POINTS_LISTED]]
    if rest := points[_MOST_POINTS_LISTED:]:
        lines.append(f"And {len(rest):,} more.")
    return [caption, *lines] if lines else []


def _place(point: Status) -> str:
    return f"{point.machine}, {point.id}" if point.machine else point.id


def _lines(facts: Mapping[str, str | None]) -> list[str]:
    return [f"{name}: {value}" for name, value in facts.items() if value]


def _moment(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def _message(settings: Settings, title: str, lines: list[str], page: str, tone: Tone) -> Message:
    site = f" ({settings.site_name})" if settings.site_name else ""
    link = [settings.public_url.rstrip("/") + page] if settings.public_url else []
    return Message(_inert(title + site).translate(_INERT_IN_A_TITLE), "\n".join([*map(_inert, lines), *link]), tone)


def _inert(text: str) -> str:
    """On one line, so that users' text cannot pose as another fact, and with no `@name` that a chat would act on."""
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return re.sub(r"(?<![^\W_])@", "@\N{ZERO WIDTH SPACE}", line)
