"""What was done to a machine or to its settings: shown beside its trend, and taken in by its monitors."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any, get_args

import sqlalchemy as sa
from pydantic import TypeAdapter

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.machines import corrections, forecasters, state
from app.machines.channels import Action, Channels
from app.machines.settings import PointSettings
from app.machines.state import AssetRecord, Backlog
from app.machines.status import BaselineSpan, Event, EventChange, EventKind, NewEvent, PointEvent, Work
from app.machines.tables import assets, events
from app.machines.timeline import CLOCK_TOLERANCE
from app.machines.times import EARLIEST
from app.platform.audit import service as audit
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.paging import Page, Paging, page_of

_LIVE = timedelta(days=7)
"""A point whose last reading is older than this may be loading history, to which the present time means nothing."""
_LOUD = 2.0
"""An RMS that has grown this many times tells the old bearing from a new one. The line is drawn halfway, in dB."""
_TOGETHER = timedelta(seconds=5)
"""One request logs a replacement on each point of its bearing within this time."""


@dataclass(frozen=True, slots=True)
class Effect:
    """What logged work does to a point's monitors."""

    action: Action
    key: str | None = None
    """Of the concern that is dismissed."""
    span: tuple[datetime, datetime] | None = None
    """Of the baseline that is adopted."""

    @property
    def starts_baseline(self) -> bool:
        return self.key in (None, "degradation")


_EFFECT = TypeAdapter(Effect)


class Reassessor:
    """The hook that assesses stored readings again after a change. The API sets it, since ingest is a higher layer."""

    def __init__(self, _runtime: Runtime) -> None:
        self.run: Callable[[], object] = lambda: None


def settle(runtime: Runtime) -> None:
    """Call this after a commit that changed settings or logged work. What it leaves, a reading or a worker does."""
    runtime.part(Reassessor).run()


def add_event(runtime: Runtime, actor: str, asset_id: str, event: NewEvent) -> Event:
    with runtime.db.write() as connection:
        asset = state.lock(connection, asset_id)
        if event.kind != "note":
            check_time(asset, event.time)
        if event.kind != "baseline_restarted":
            return record(connection, actor, asset_id, event.kind, event.time or now(), event.note)
        if asset.health.alarm_id:
            raise ConflictError(
                f"Alarm {asset.health.alarm_id} is open, and a new baseline would learn its cause as normal. "
                "Close it, or replace the bearing."
            )
        added = _intervene(connection, actor, asset, event.kind, Effect("restart"), event.time, event.note)
        state.save(connection, [asset])
    settle(runtime)
    return added


def list_events(runtime: Runtime, asset_id: str, paging: Paging) -> Page[Event]:
    """Newest first."""
    with runtime.db.read() as connection:
        state.look_up(connection, asset_id)
        chosen = sa.select(events).where(events.c.asset_id == asset_id)
        key: list[sa.ColumnElement[object]] = [events.c.time, events.c.id]
        return page_of(connection, chosen, key, paging, lambda row: Event(**row), descending=True)


def list_work(
    runtime: Runtime, paging: Paging, start: datetime, end: datetime, machine: str | None = None
) -> Page[PointEvent]:
    """The events of every point, or of one machine's, from `start` until before `end`. Newest first."""
    chosen = sa.select(events, assets.c.machine).join(assets).where(events.c.time >= start, events.c.time < end)
    chosen = chosen.where(events.c.kind != "settings_changed", *([assets.c.machine == machine] if machine else []))
    key: list[sa.ColumnElement[object]] = [events.c.time, events.c.id]
    with runtime.db.read() as connection:
        return page_of(connection, chosen, key, paging, lambda row: PointEvent(**row), descending=True)


def change_event(runtime: Runtime, actor: str, asset_id: str, event_id: int, change: EventChange) -> Event:
    """Correct logged work. A replacement is corrected on every point of its bearing."""
    values = {name: value for name, value in change.model_dump(exclude_unset=True).items() if value or name == "note"}
    with runtime.db.write() as connection:
        found = _locked_events(connection, asset_id, event_id)
        for asset, row in found:
            own = values.copy()
            if change.kind not in (None, row["kind"]) and row["kind"] not in get_args(Work):
                raise ConflictError(f"An event of the kind {row['kind']} cannot become another. Delete it instead.")
            if change.time and (change.kind or row["kind"]) != "note":
                check_time(asset, change.time)
            if change.time not in (None, row["time"]) and row["effect"] and not row["effect"]["span"]:
                own["after"] = change.time
                _undo(connection, asset, row, change.time)
            if own:
                connection.execute(events.update().where(events.c.id == row["id"]).values(own))
            audit.record(connection, actor, "event.update", asset.id, event=row["id"], was=Event(**row), **values)
        changed = Event(**connection.execute(sa.select(events).where(events.c.id == event_id)).mappings().one())
    settle(runtime)
    return changed


def delete_event(runtime: Runtime, actor: str, asset_id: str, event_id: int) -> None:
    """Remove work that was not done. The readings since are assessed as if it had never been logged."""
    with runtime.db.write() as connection:
        for asset, row in _locked_events(connection, asset_id, event_id):
            connection.execute(events.delete().where(events.c.id == row["id"]))
            if row["effect"]:
                _undo(connection, asset, row, None)
            audit.record(connection, actor, "event.delete", asset.id, event=row["id"], was=Event(**row))
    settle(runtime)


def choose_baseline(runtime: Runtime, actor: str, asset_id: str, chosen: BaselineSpan) -> Event:
    """Make a span the baseline. The caller has checked that it holds enough readings."""
    with runtime.db.write() as connection:
        asset = state.lock(connection, asset_id)
        if (began := asset.health.change_point) and asset.health.alarm_id and began < chosen.end:
            raise ConflictError(
                f"Alarm {asset.health.alarm_id} is open, and its trouble began at {began.isoformat()}. End the span "
                "before that, or close the alarm."
            )
        earlier = [after for after, effect in effects(connection, asset_id) if effect.starts_baseline]
        after = max([min(chosen.end, asset.state.timeline.last), *earlier])
        note = f"From {chosen.start.isoformat()} to {chosen.end.isoformat()}. {chosen.note or ''}".strip()
        effect = Effect("adopt", span=(chosen.start, chosen.end))
        added = record(connection, actor, asset_id, "baseline_chosen", now(), note, after=after, effect=asdict(effect))
        asset.state.reassessment.require()
        state.save(connection, [asset])
    settle(runtime)
    return added


def check_time(asset: AssetRecord, time: datetime | None) -> None:
    """Refuse work that is dated in the future, unless the point's readings are too."""
    last, horizon = asset.state.timeline.last, now() + CLOCK_TOLERANCE
    if time and time > (last + timedelta(1, asset.state.cadence.spacing_s) if last > horizon else horizon):
        raise InvalidInputError(f"time is {time.isoformat()}, which is in the future. Log work once it is done.")


def replace_bearing(
    connection: sa.Connection,
    actor: str,
    asset: AssetRecord,
    time: datetime | None,
    note: str | None,
    *,
    own: bool = True,
) -> Event:
    """Have a locked asset learn a new baseline: for its `own` new bearing, or for a neighbour whose fault it showed."""
    check_time(asset, time)
    carried, health, after = asset.state, asset.health, time
    carried.backlog = None
    if time is None and carried.timeline.last > now() - _LIVE:
        after = max(now(), carried.timeline.last)
    elif time is None and health.readings:
        sound, last = carried.sound_rms or math.inf, health.rms or 0.0
        carried.backlog = Backlog(now(), math.sqrt(sound * last) if health.concerns and last > _LOUD * sound else None)
    if own:
        corrections.note_new_bearing(carried.editions)
    kind: EventKind = "bearing_replaced" if own else "baseline_restarted"
    return _intervene(connection, actor, asset, kind, Effect("replace"), after, note, time)


def dismiss(connection: sa.Connection, actor: str, asset: AssetRecord, key: str) -> None:
    """Nothing was found behind the concern of a locked asset that has this key."""
    effect = Effect("dismiss", key)
    kind: EventKind = "baseline_restarted" if effect.starts_baseline else "inspected"
    _intervene(connection, actor, asset, kind, effect, None, "Nothing was found.")


def change_settings(
    connection: sa.Connection, actor: str, asset: AssetRecord, old: PointSettings, *, correct: bool
) -> None:
    """Take in a locked asset's new settings. With `correct`, its stored readings were measured under wrong ones."""
    new, carried = asset.settings, asset.state
    carried.reassessment.invalidate()
    if new.recipe != old.recipe:
        if asset.health.alarm_id:
            raise ConflictError(
                f"Another recipe needs a new baseline, and {asset.id!r} has an open alarm. Close the alarm first."
            )
        asset.channels = Channels(new.recipe)
        if asset.health.readings:
            _intervene(
                connection, actor, asset, "baseline_restarted", Effect("restart"), None, "The recipe was changed."
            )
    if (new.recipe, new.forecaster) != (old.recipe, old.forecaster):
        asset.channels.use_source(forecasters.source_of(connection, new.forecaster))
    if not asset.health.readings:
        return
    if changed := corrections.changes(old, new):
        corrections.note_change(carried.editions, changed, correct=correct)
        outcome = (
            "Stored readings are corrected and assessed again." if correct else "Stored readings stay as they are."
        )
        record(connection, actor, asset.id, "settings_changed", now(), f"{corrections.described(changed)} {outcome}")
        if correct:
            carried.reassessment.require()
    if asset.limits != old.monitor_limits() and asset.health.last_reading_at:
        carried.unreported_since = None if carried.reassessment.needed else now()
        asset.show(asset.channels.standing(asset.limits), asset.health.last_reading_at)
        asset.health.time_to_limits = asset.channels.approaches(asset.limits, asset.health.rpm)


def effects(connection: sa.Connection, asset_id: str) -> list[tuple[datetime, Effect]]:
    """In order, each with the readings' time after which it holds."""
    logged = sa.select(events.c.after, events.c.effect).where(
        events.c.asset_id == asset_id, events.c.after.is_not(None)
    )
    rows = connection.execute(logged.order_by(events.c.after, events.c.id))
    return [(after, _EFFECT.validate_python(effect)) for after, effect in rows]


def take_effect(asset: AssetRecord, effect: Effect, after: datetime, shown_at: datetime) -> None:
    """Change an asset in memory. Adopting a baseline takes stored readings, and is the caller's."""
    if not effect.span:
        asset.channels.act(effect.action, after.timestamp() if after > EARLIEST else None, effect.key)
    if effect.starts_baseline:
        asset.state.disown_baseline(effect.span[0] - timedelta(microseconds=1) if effect.span else after)
        asset.note_restart(shown_at)
    else:
        asset.show(asset.channels.standing(asset.limits), shown_at)


def record(
    connection: sa.Connection, actor: str, asset_id: str, kind: EventKind, time: datetime, note: str | None, **more: Any
) -> Event:
    values = {"asset_id": asset_id, "kind": kind, "time": time, "note": note, "created_by": actor}
    audit.record(connection, actor, f"asset.{kind}", asset_id, time=time, note=note)
    return Event(**connection.execute(events.insert().returning(events), values | more).mappings().one())


def _intervene(
    connection: sa.Connection,
    actor: str,
    asset: AssetRecord,
    kind: EventKind,
    effect: Effect,
    after: datetime | None,
    note: str | None,
    time: datetime | None = None,
) -> Event:
    """Log work that holds for the readings `after` a time, or else for the next. A backlog from before stays out."""
    timeline, time = asset.state.timeline, time or after or now()
    if after:
        timeline.start_at(min(after, now()))
    after = after or timeline.last
    take_effect(asset, effect, after, time)
    asset.state.reassessment.invalidate()
    if after < timeline.last:
        asset.state.reassessment.require()
    return record(connection, actor, asset.id, kind, time, note, after=after, effect=asdict(effect))


def _undo(connection: sa.Connection, asset: AssetRecord, row: sa.RowMapping, moved_to: datetime | None) -> None:
    timeline = asset.state.timeline
    if timeline.last_believed <= row["after"]:
        timeline.last_believed = min(timeline.last_believed, timeline.last)
    if moved_to:
        timeline.start_at(min(moved_to, now()))
    asset.state.backlog = None
    asset.state.reassessment.require()
    state.save(connection, [asset])


def _locked_events(connection: sa.Connection, asset_id: str, event_id: int) -> list[tuple[AssetRecord, sa.RowMapping]]:
    """The event with its asset, and for a replacement those that it logged on the machine's other points."""
    machine = state.look_up(connection, asset_id).settings.machine
    row = connection.execute(sa.select(events).filter_by(id=event_id, asset_id=asset_id)).mappings().first()
    if row is None:
        raise NotFoundError(f"The asset {asset_id!r} has no event {event_id}.")
    if row["kind"] == "settings_changed":
        raise ConflictError("That is the record of a change of settings. To undo the change, change them back.")
    rows = [row]
    if machine and row["kind"] == "bearing_replaced":
        together = events.c.time.between(row["time"] - _TOGETHER, row["time"] + _TOGETHER)
        others = sa.select(events).join(assets).where(assets.c.machine == machine, assets.c.id != asset_id, together)
        rows += connection.execute(others.where(events.c.effect["action"].as_string() == "replace")).mappings()
    locked = state.lock_existing(connection, {one["asset_id"] for one in rows})
    if asset_id not in locked:
        raise state.missing(asset_id)
    own = locked[asset_id].settings
    found = ((locked[one["asset_id"]], one) for one in rows if one["asset_id"] in locked)
    return [(asset, one) for asset, one in found if one is row or asset.settings.shares_bearing_with(own)]
