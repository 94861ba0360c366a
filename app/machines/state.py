"""An asset's row: how it is read, changed and saved, and the status that it amounts to."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from app.core.lazy import lazy
from app.core.monitoring import Condition, Limits, Standing
from app.errors import NotFoundError
from app.machines.channels import Channels
from app.machines.corrections import Edition
from app.machines.settings import PointSettings
from app.machines.status import ConcernStatus, DataState, Health, KeptFor, Status
from app.machines.tables import assets
from app.machines.timeline import Cadence, Timeline
from app.machines.times import EARLIEST
from app.platform.events.outbox import publish
from app.platform.storage.columns import now
from app.platform.wording import duration

STATUS_COLUMNS = (assets.c.id, assets.c.settings, assets.c.state)

_LOOK_UP = sa.select(*STATUS_COLUMNS).where(assets.c.id == sa.bindparam("id"))
# Rows are locked in order of id, so that two writers on PostgreSQL cannot each hold one that the other waits for.
_REVISIONS = (
    sa.select(assets.c.id, assets.c.revision)
    .where(assets.c.id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(assets.c.id)
)
_READ = _REVISIONS.with_only_columns(*STATUS_COLUMNS, assets.c.monitor, assets.c.revision, assets.c.reserved_s)
# Not the strongest lock, so that another writer may still make an alarm refer to a locked row.
_LOCK, _LOCK_REVISIONS = _READ.with_for_update(key_share=True), _REVISIONS.with_for_update(key_share=True)
_KEPT_ON_RESTART = (
    "data_state",
    "data_state_since",
    "data_reason",
    "notice",
    "readings",
    "late_readings",
    "last_reading_at",
    "rpm",
    "rms",
    "unit",
    "values",
    "alarm_id",
    "change_point",
)
_SAVE = assets.update().where(assets.c.id == sa.bindparam("saved_id"))


@dataclass(slots=True)
class Reassessment:
    """What is owed to a point's stored readings. `ingest.history` pays it."""

    due_at: datetime | None = None
    needed: bool = False
    """The monitors are wrong as they stand, so new readings wait for it too."""
    late: int = 0
    """Late readings of the present bearing since it was last done."""
    basis: int = 0
    """Counts what would make one that is under way wrong: changed settings, logged work, and another that ended."""
    checkpoint_at: datetime | None = None
    """The reading up to which a stored checkpoint holds."""
    checkpoint_readings: int = 0

    def invalidate(self) -> None:
        self.basis, self.checkpoint_at, self.checkpoint_readings = self.basis + 1, None, 0

    def require(self) -> None:
        self.invalidate()
        self.needed, self.due_at = True, now()


@dataclass(slots=True)
class Backlog:
    """After a replacement with no stated time: how to tell a reading of the old bearing that is yet to come."""

    until: datetime
    rms: float | None
    """The least that is still the old bearing's, if that had grown loud."""


@dataclass(slots=True)
class State:
    """All that is carried from one reading to the next, apart from the monitors."""

    health: Health = field(default_factory=Health)
    timeline: Timeline = field(default_factory=Timeline)
    cadence: Cadence = field(default_factory=Cadence)
    kept: dict[KeptFor, int] = field(default_factory=dict)
    """How many waveforms were ever kept for each reason."""
    kept_of_alarm: int = 0
    """How many the present trouble has kept."""
    kept_of_alarms: int = 0
    """How many all troubles have kept since the present baseline began."""
    kept_speeds: list[int] = field(default_factory=list)
    """The steps of speed for which the present baseline has kept one beyond its first."""
    baseline_after: datetime = EARLIEST
    """The present baseline has no reading up to this time."""
    kept_of_old_baselines: int = 0
    """The highest ordinal of a waveform of an earlier baseline."""
    last_day_kept: date | None = None
    reported: list[tuple[str, str | None, Condition]] = field(default_factory=list)
    """The key, fault and condition of each concern that the alarms were last told of."""
    unreported_since: datetime | None = None
    """When a changed limit last altered the concerns, until the alarms are told."""
    silent_while_running: int = 0
    """Its readings at rest, in a row, for which another point of its machine ran."""
    editions: list[Edition] = field(default_factory=list)
    """The earlier ones. The present edition's number is their count."""
    reassessment: Reassessment = field(default_factory=Reassessment)
    backlog: Backlog | None = None
    sound_rms: float | None = None
    """Of the last reading that joined the baseline with no trouble present."""
    layouts: set[int] = field(default_factory=set)
    """The layouts of indicators that are known to be stored, because its readings have used them."""

    def disown_baseline(self, through: datetime) -> None:
        """Mark the readings up to this time, and the baseline waveforms kept so far, as an earlier baseline's."""
        self.kept_of_old_baselines, self.kept_speeds, self.baseline_after = self.kept.get("baseline", 0), [], through
        self.kept_of_alarms = 0


_STATE = TypeAdapter(State)


class AssetRecord:
    """One asset's row in memory.

    To change it, get it from `lock` and give it to `save` in the same transaction. Where the change takes long to work
    out, get it from `read`, and save it only if `lock_revisions` shows that nobody else has saved it since.
    """

    def __init__(
        self,
        asset_id: str,
        settings: dict[str, Any],
        state: str | None = None,
        monitor: bytes | None = None,
        revision: int = 0,
        reserved_s: float | None = None,
    ) -> None:
        self.id, self.revision, self.reserved_s = asset_id, revision, reserved_s
        self.settings = PointSettings.from_stored(settings)
        self.state = _STATE.validate_json(state) if state else State()
        self._stored_monitor = monitor
        self._announced: tuple[Condition, DataState] = (self.health.condition, self.health.data_state)

    @property
    def health(self) -> Health:
        return self.state.health

    @lazy
    def channels(self) -> Channels:
        return Channels.loads(self._stored_monitor) if self._stored_monitor else Channels(self.settings.recipe)

    @lazy
    def limits(self) -> Limits:
        return self.settings.monitor_limits()

    def note_restart(self, time: datetime) -> None:
        """Show that the monitors are learning a new baseline. What is known of the signal still holds."""
        self.state.health = Health(**{name: getattr(self.health, name) for name in _KEPT_ON_RESTART})
        self.show(self.channels.standing(self.limits), time)

    def show(self, standing: Standing, time: datetime) -> None:
        """Make the status say what the monitors hold at this time."""
        health = self.health
        self.show_condition(standing.condition, time)
        health.reason = standing.reason
        health.concerns = [
            ConcernStatus(**one._asdict(), since=min(datetime.fromtimestamp(one.since_s, UTC), time))
            for one in standing.concerns
        ]
        bearing = next((one for one in health.concerns if one.kind == "degradation"), None)
        health.fault, health.remaining_life = (bearing.fault, health.remaining_life) if bearing else (None, None)
        health.channels = self.channels.statuses(self.limits)

    def show_condition(self, condition: Condition, time: datetime) -> None:
        if condition != self.health.condition or not self.health.condition_since:
            self.health.condition, self.health.condition_since = condition, time

    def status(self) -> Status:
        self._notice_silence()
        about = {name: getattr(self.settings, name) for name in ("machine", "description", "recipe")}
        return Status(**vars(self.health), **about, id=self.id, no_data_after_s=self._timeout_s())

    def news(self) -> Status | None:
        """The status, if the condition or the signal's state has changed since this was last asked."""
        self._notice_silence()
        before, self._announced = self._announced, (self.health.condition, self.health.data_state)
        return None if self._announced == before else self.status()

    def pack_monitor(self) -> bytes | None:
        """The monitors as they are stored. Packing them ahead of `save` leaves the transaction less to do."""
        if channels := vars(self).pop("channels", None):
            self._stored_monitor = channels.dumps()
        return self._stored_monitor

    def columns(self) -> dict[str, Any]:
        """The columns that readings change, as a new revision."""
        return {
            "condition": self.health.condition,
            "data_state": self.health.data_state,
            "strength": self.health.concerns[0].strength if self.health.concerns else 0.0,
            "overdue_at": self._overdue_at(),
            "reassess_at": self.state.unreported_since or self.state.reassessment.due_at,
            "state": _STATE.dump_json(self.state).decode(),
            "monitor": self.pack_monitor(),
            "revision": _new_revision(),
            "reserved_s": None,
        }

    def _timeout_s(self) -> float:
        return self.settings.no_data_after_s or self.state.cadence.timeout_s()

    def _overdue_at(self) -> datetime | None:
        arrived_at = self.state.cadence.arrived_at
        return arrived_at and arrived_at + timedelta(seconds=self._timeout_s())

    def _notice_silence(self) -> None:
        if (overdue_at := self._overdue_at()) and overdue_at <= now():
            self.health.data_state, self.health.data_state_since = "no_data", self.state.cadence.arrived_at
            silence = duration(self._timeout_s())
            self.health.data_reason = f"No reading has arrived for over {silence}. Check the gateway."


def missing(asset_id: str) -> NotFoundError:
    return NotFoundError(f"There is no asset {asset_id!r}. Check its name, or register it.")


def look_up(connection: sa.Connection, asset_id: str) -> AssetRecord:
    """An asset to read, without its monitor."""
    row = connection.execute(_LOOK_UP, {"id": asset_id}).first()
    if row is None:
        raise missing(asset_id)
    return AssetRecord(*row)


def read(connection: sa.Connection, ids: Collection[str]) -> dict[str, AssetRecord]:
    """Those of these assets that exist, with their monitors and revisions. Nothing is locked."""
    return {row.id: AssetRecord(*row) for row in connection.execute(_READ, {"ids": list(ids)})}


def lock_existing(connection: sa.Connection, ids: Collection[str]) -> dict[str, AssetRecord]:
    """Those of these assets that exist, held against other writers until the transaction ends."""
    return {row.id: AssetRecord(*row) for row in connection.execute(_LOCK, {"ids": list(ids)})}


def lock(connection: sa.Connection, asset_id: str) -> AssetRecord:
    if asset := lock_existing(connection, [asset_id]).get(asset_id):
        return asset
    raise missing(asset_id)


def lock_revisions(connection: sa.Connection, ids: Collection[str]) -> dict[str, int]:
    """Lock those of these assets that exist, and give the revision of each."""
    return {row.id: row.revision for row in connection.execute(_LOCK_REVISIONS, {"ids": list(ids)})}


def reserve(connection: sa.Connection, asset_id: str, seconds: float) -> int | None:
    """Ask other processes to hold back a locked asset's readings until it is next saved, or for `seconds` at most.

    Gives the new revision, or None if it is reserved already. A reservation only makes for fairness: whether a write
    is safe is decided by the revision alone.
    """
    free = assets.update().where(assets.c.id == asset_id, assets.c.reserved_s.is_(None))
    revision = _new_revision()
    return revision if connection.execute(free.values(revision=revision, reserved_s=seconds)).rowcount else None


def announce(connection: sa.Connection, status: Status) -> None:
    """Queue a changed status for webhooks and MQTT."""
    publish(connection, "asset.state", status.id, status.model_dump(mode="json"))


def save(connection: sa.Connection, changed: Collection[AssetRecord]) -> None:
    for asset in changed:
        if status := asset.news():
            announce(connection, status)
    if changed:
        connection.execute(_SAVE, [asset.columns() | {"saved_id": asset.id} for asset in changed])


def _new_revision() -> int:
    return secrets.randbits(63)
