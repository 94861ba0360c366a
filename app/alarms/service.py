"""What people do about alarms. An alarm changes only while its points are locked, so no reading can cross a change."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeAlias, get_args

import sqlalchemy as sa

from app.alarms import episodes, filing, records
from app.alarms.records import ALARMS, OPEN, SHOWN, STATE, STILL_SHOWN
from app.alarms.schemas import Alarm, AlarmQuery, Closing, NoteAction, Remark, Replacement, Severity, Shelving
from app.alarms.tables import alarm_notes, alarm_points, alarms
from app.core.bearings import NORMAL
from app.core.faults.findings import MACHINE_FAULTS
from app.core.faults.names import phrase
from app.errors import ConflictError, InvalidInputError
from app.machines import maintenance, state
from app.machines.service import status
from app.machines.state import AssetRecord
from app.machines.status import Status
from app.machines.tables import assets
from app.platform.audit import service as audit
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.database import take_turn
from app.platform.storage.paging import Page, Paging, page_of

_Points: TypeAlias = dict[str, AssetRecord]


def get(runtime: Runtime, alarm_id: int) -> Alarm:
    with runtime.db.read() as connection:
        return records.look_up(connection, alarm_id)


def list_alarms(runtime: Runtime, query: AlarmQuery, asset_id: str | None = None) -> Page[Alarm]:
    """The fleet's, newest first; or those that one asset shows, in the order in which they were raised."""
    wanted = {alarms.c[name]: getattr(query, name) for name in ("severity", "kind", "fault")}
    wanted[assets.c.machine] = query.machine
    chosen = ALARMS.where(*(column == value for column, value in wanted.items() if value))
    if query.state:
        chosen = chosen.where(OPEN if query.state == "open" else STATE.in_([query.state]))
    with runtime.db.read() as connection:
        if asset_id:
            state.look_up(connection, asset_id)
            chosen = chosen.where(_listed_under([asset_id]))
        return _page(connection, chosen, [alarms.c.raised_at, alarms.c.id], query, descending=asset_id is None)


def open_on(connection: sa.Connection, machine: str) -> list[Alarm]:
    """A machine's open alarms, the critical first."""
    chosen = ALARMS.where(OPEN, assets.c.machine == machine).order_by(alarms.c.severity, alarms.c.id)
    return records.as_alarms(connection, connection.execute(chosen).mappings().all())


def list_outstanding(runtime: Runtime, paging: Paging, machine: str | None = None) -> Page[Alarm]:
    """Those that are open, or were closed with their cause still there and have no successor. The critical first."""
    later = alarms.alias()
    followed = alarms.c.id.in_(sa.select(later.c.follows).where(later.c.follows.is_not(None)))
    chosen = ALARMS.where(OPEN | (STILL_SHOWN & ~followed), *([assets.c.machine == machine] if machine else []))
    with runtime.db.read() as connection:
        return _page(connection, chosen, [alarms.c.severity, alarms.c.id], paging)


def list_between(runtime: Runtime, paging: Paging, start: datetime, end: datetime) -> Page[Alarm]:
    """Those raised, closed or given a finding from `start` until before `end`. Newest first."""
    moments = alarms.c["raised_at", "closed_at", "finding_at"]
    chosen = ALARMS.where(sa.or_(*((moment >= start) & (moment < end) for moment in moments)))
    with runtime.db.read() as connection:
        return _page(connection, chosen, [alarms.c.raised_at, alarms.c.id], paging, descending=True)


def count_open(runtime: Runtime) -> dict[Severity, int]:
    counted = sa.select(alarms.c.severity, sa.func.count()).where(OPEN).group_by(alarms.c.severity)
    with runtime.db.read() as connection:
        return dict.fromkeys(get_args(Severity), 0) | {row[0]: row[1] for row in connection.execute(counted)}


def add_note(runtime: Runtime, actor: str, alarm_id: int, remark: Remark) -> Alarm:
    with _locked(runtime, alarm_id) as (connection, _, alarm):
        _record(connection, actor, alarm, "note", remark)
        return records.look_up(connection, alarm_id)


def acknowledge(runtime: Runtime, actor: str, alarm_id: int, remark: Remark) -> Alarm:
    """Say that someone has seen it. This also takes it off the shelf."""
    with _locked(runtime, alarm_id) as (connection, _, alarm):
        _refuse_closed(alarm)
        _record(connection, actor, alarm, "acknowledge", remark)
        seen = {"acknowledged_at": alarm.acknowledged_at or now(), "acknowledged_by": alarm.acknowledged_by or actor}
        return records.change(connection, alarm_id, "alarm.acknowledged", **episodes.UNSEEN | seen)


def shelve(runtime: Runtime, actor: str, alarm_id: int, shelving: Shelving) -> Alarm:
    if shelving.until <= now():
        raise InvalidInputError("until is in the past. Give the time at which the alarm is to come back.")
    with _locked(runtime, alarm_id) as (connection, _, alarm):
        _refuse_closed(alarm)
        _record(connection, actor, alarm, "shelve", shelving, until=shelving.until)
        return records.change(connection, alarm_id, "alarm.shelved", shelved_until=shelving.until, shelved_by=actor)


def close(runtime: Runtime, actor: str, alarm_id: int, closing: Closing) -> Alarm:
    """End an alarm, or add its finding later: a bearing is often cut open days after it is replaced."""
    return _conclude(runtime, actor, alarm_id, closing, "close")


def correct_finding(runtime: Runtime, actor: str, alarm_id: int, correction: Closing) -> Alarm:
    return _conclude(runtime, actor, alarm_id, correction, "finding")


def reopen(runtime: Runtime, actor: str, alarm_id: int, remark: Remark) -> Alarm:
    with _locked(runtime, alarm_id) as (connection, points, alarm):
        if alarm.state != "closed":
            raise ConflictError(f"Alarm {alarm_id} is open already.")
        if rival := episodes.rival_of(connection, alarm_id, points[alarm.asset_id]):
            raise ConflictError(f"Alarm {rival} is open for the same fault of this machine. Use that one.")
        _record(connection, actor, alarm, "reopen", remark, withdrawn=alarm.finding)
        filing.relabel(runtime, connection, actor, alarm_id, None)
        connection.execute(alarm_points.update().where(alarm_points.c.alarm_id == alarm_id).values(until=None))
        undone = dict.fromkeys(("closed_at", "closed_by", "finding", "finding_by", "finding_at", "dataset"))
        reopened = records.change(connection, alarm_id, "alarm.raised", **undone, **episodes.UNSEEN, confirmed=False)
        _save(connection, [points[point.asset_id] for point in alarm.points])
        return reopened


def replace_bearing(runtime: Runtime, actor: str, asset_id: str, replacement: Replacement) -> Status:
    """Close the alarms of an asset's bearing, and start a new baseline at every point on it. The history stays."""
    filing.refuse_unknown(runtime, replacement)
    with runtime.db.read() as connection:
        maintenance.check_time(state.look_up(connection, asset_id), replacement.time)
        ids = _ids_on_machine(connection, asset_id)
        points = {each: state.look_up(connection, each) for each in ids}
        worn = _alarms_of_bearing(connection, asset_id, points, replacement)
    # The finding is of the bearing, and so of its newest alarm. Earlier ones were its first signs.
    latest = next((alarm for alarm in worn if not alarm.confirmed), None) if replacement.finding else None
    dataset = filing.file_alarm(runtime, actor, latest, replacement) if latest else None
    with runtime.db.write() as connection:
        points = _lock(connection, [*ids, *(point.asset_id for alarm in worn for point in alarm.points)])
        if asset_id not in points:
            raise state.missing(asset_id)
        present = _alarms_of_bearing(connection, asset_id, points, replacement)
        showing = {point.asset_id for alarm in present for point in alarm.points if not point.cleared_at}
        if [alarm.id for alarm in present] != [alarm.id for alarm in worn] or not showing <= points.keys():
            raise ConflictError("The bearing's alarms changed just now. Look at them, then send this again.")
        replaced = _on_bearing(asset_id, points)
        for point_id in sorted(showing | replaced):
            wear = (alarm_points.c.asset_id == point_id) & (alarm_points.c.concern == "degradation")
            _clear(connection, points[point_id], wear)
        for alarm in present:
            if latest and alarm.id == latest.id:
                _settle(runtime, connection, actor, alarm, points, replacement, "close", dataset)
            elif alarm.state != "closed":
                _settle(runtime, connection, actor, alarm, points, Closing(note=replacement.note), "close", None)
        note = ". ".join(
            filter(None, (replacement.finding and f"Finding: {phrase(replacement.finding)}", replacement.note))
        )
        for point_id in sorted(replaced):
            maintenance.replace_bearing(connection, actor, points[point_id], replacement.time, note or None)
        for point_id in sorted(showing - replaced):
            cause = f"It picked up the bearing that was replaced at {asset_id}."
            maintenance.replace_bearing(connection, actor, points[point_id], replacement.time, cause, own=False)
        _save(connection, [points[point_id] for point_id in showing | replaced])
    maintenance.settle(runtime)
    return status(runtime, asset_id)


def _page(
    connection: sa.Connection,
    chosen: sa.Select[*tuple[Any, ...]],
    key: list[sa.ColumnElement[Any]],
    paging: Paging,
    descending: bool = False,
) -> Page[Alarm]:
    page: Page[Any] = page_of(connection, chosen, key, paging, lambda row: row, descending=descending)
    return Page(items=records.as_alarms(connection, page.items), next_cursor=page.next_cursor)


def _conclude(runtime: Runtime, actor: str, alarm_id: int, closing: Closing, action: NoteAction) -> Alarm:
    """Waveforms are filed before the alarm changes, so that a failure there leaves a request that can be sent again."""
    _refuse_concluded(alarm := get(runtime, alarm_id), closing, action)
    filing.refuse_unknown(runtime, closing)
    dataset = filing.file_alarm(runtime, actor, alarm, closing)
    with _locked(runtime, alarm_id) as (connection, points, alarm):
        _refuse_concluded(alarm, closing, action)
        if closing.confirmed and closing.finding == NORMAL and alarm.kind != "limit":
            shown = sa.select(alarm_points).where(alarm_points.c.alarm_id == alarm_id, SHOWN)
            for point in connection.execute(shown).all():
                asset = points[point.asset_id]
                maintenance.dismiss(connection, actor, asset, point.concern)
                _clear(connection, asset, (alarm_points.c.alarm_id == alarm_id) & (alarm_points.c.asset_id == asset.id))
        closed = _settle(runtime, connection, actor, alarm, points, closing, action, dataset)
        _save(connection, [points[point.asset_id] for point in alarm.points])
        return closed


def _settle(
    runtime: Runtime,
    connection: sa.Connection,
    actor: str,
    alarm: Alarm,
    points: _Points,
    closing: Closing,
    action: NoteAction,
    dataset: str | None,
) -> Alarm:
    """Close an alarm if it is open, and give it and its filed waveforms this finding."""
    confirmed = bool(closing.finding and closing.confirmed)
    found = {"finding": closing.finding, "confirmed": confirmed}
    _record(connection, actor, alarm, action, closing, **found)
    filing.relabel(runtime, connection, actor, alarm.id, closing.finding if confirmed else None)
    for point in alarm.points if alarm.state != "closed" else ():
        entry = (alarm_points.c.alarm_id == alarm.id) & (alarm_points.c.asset_id == point.asset_id)
        until = points[point.asset_id].health.last_reading_at or point.since
        connection.execute(alarm_points.update().where(entry).values(until=until))
    return records.change(
        connection,
        alarm.id,
        "alarm.closed",
        **found,
        finding_by=actor if closing.finding else None,
        finding_at=now() if closing.finding else None,
        closed_at=alarm.closed_at or now(),
        closed_by=alarm.closed_by or actor,
        shelved_until=None,
        shelved_by=None,
        dataset=dataset,
    )


def _clear(connection: sa.Connection, asset: AssetRecord, which: sa.ColumnElement[bool]) -> None:
    """Note that a point stopped showing these alarms after its last reading."""
    cleared_at = asset.health.last_reading_at or now()
    connection.execute(alarm_points.update().where(which, SHOWN).values(cleared_at=cleared_at))


def _save(connection: sa.Connection, changed: Collection[AssetRecord]) -> None:
    for asset in changed:
        asset.health.alarm_id, asset.health.change_point = episodes.open_alarm_of(connection, asset.id) or (None, None)
    state.save(connection, changed)


def _on_bearing(asset_id: str, points: _Points) -> set[str]:
    settings = points[asset_id].settings
    return {asset_id} | {point.id for point in points.values() if point.settings.shares_bearing_with(settings)}


def _alarms_of_bearing(connection: sa.Connection, asset_id: str, points: _Points, found: Replacement) -> list[Alarm]:
    """The alarms of wear, open or still shown, that replacing a point's bearing ends. Newest first.

    One that is strongest at another point is left alone only if both say which bearing they are on. But damage need not
    be loudest where it is: found in a bearing with no alarm of its own, it is the cause of one that was shown there.
    """
    on_bearing = _on_bearing(asset_id, points)
    live = OPEN | STILL_SHOWN
    chosen = ALARMS.where(alarms.c.kind == "degradation", _listed_under(on_bearing), live).order_by(alarms.c.id.desc())
    listed = records.as_alarms(connection, connection.execute(chosen).mappings().all())
    placed = points[asset_id].settings.position
    own = [alarm for alarm in listed if alarm.asset_id in on_bearing or not (alarm.position and placed)]
    if own or not found.confirmed or found.finding in (None, NORMAL, *MACHINE_FAULTS):
        return own
    unsettled = (alarm for alarm in listed if not alarm.confirmed)
    return sorted(unsettled, key=lambda alarm: alarm.fault != found.finding)[:1]


def _listed_under(asset_ids: Collection[str]) -> sa.ColumnElement[bool]:
    return alarms.c.id.in_(sa.select(alarm_points.c.alarm_id).where(alarm_points.c.asset_id.in_(asset_ids)))


def _ids_on_machine(connection: sa.Connection, asset_id: str) -> list[str]:
    machine = state.look_up(connection, asset_id).settings.machine
    siblings = sa.select(assets.c.id).where(assets.c.machine == machine)
    return list(connection.scalars(siblings)) if machine else [asset_id]


def _lock(connection: sa.Connection, ids: Collection[str]) -> _Points:
    points = state.lock_existing(connection, ids)
    take_turn(connection, "alarms")
    return points


@contextmanager
def _locked(runtime: Runtime, alarm_id: int) -> Iterator[tuple[sa.Connection, _Points, Alarm]]:
    """Lock every point that shows an alarm or could come to."""
    with runtime.db.write() as connection:
        alarm = records.look_up(connection, alarm_id)
        ids = [*_ids_on_machine(connection, alarm.asset_id), *(point.asset_id for point in alarm.points)]
        points = _lock(connection, ids)
        alarm = records.look_up(connection, alarm_id)  # Read again, now that it cannot change.
        if any(point.asset_id not in points for point in alarm.points):
            raise ConflictError(f"A new point joined alarm {alarm_id} just now. Look at it, then send this again.")
        yield connection, points, alarm


def _refuse_closed(alarm: Alarm) -> None:
    if alarm.state == "closed":
        remedy = "Correct its finding" if alarm.confirmed else "Add a finding by closing it again"
        raise ConflictError(f"Alarm {alarm.id} is closed. {remedy}, or reopen it.")


def _refuse_worsened(alarm: Alarm, remark: Remark) -> None:
    if remark.expected_severity not in (None, alarm.severity):
        raise ConflictError(f"Alarm {alarm.id} is now {alarm.severity}, so nothing was changed. Look at it again.")


def _refuse_concluded(alarm: Alarm, closing: Closing, action: NoteAction) -> None:
    """A second closing must not overwrite, unseen, what someone else has confirmed."""
    _refuse_worsened(alarm, closing)
    if action == "finding" and alarm.state != "closed":
        raise ConflictError(f"Alarm {alarm.id} is open, and has no finding to correct. Close it with one.")
    if action == "close" and (alarm.confirmed or not closing.finding):
        _refuse_closed(alarm)


def _record(
    connection: sa.Connection, actor: str, alarm: Alarm, action: NoteAction, remark: Remark, **details: object
) -> None:
    """Enter an action in the audit trail, and keep its note."""
    _refuse_worsened(alarm, remark)
    audit.record(connection, actor, f"alarm.{action}", str(alarm.id), asset=alarm.asset_id, note=remark.note, **details)
    if remark.note:
        note = {"alarm_id": alarm.id, "text": remark.note, "action": action, "created_by": actor, "created_at": now()}
        connection.execute(alarm_notes.insert(), note)
