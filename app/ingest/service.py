"""Storing readings, under optimistic concurrency control.

Assets are read, and their readings measured, assessed and diagnosed, with no lock held. A short transaction then
writes the outcome for each asset whose revision is unchanged. For any other the assessment is made again, with the
same measurements. An asset that is lost twice is reserved, so that short deliveries cannot starve a long one.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import count
from typing import Any

import sqlalchemy as sa

from app.alarms import episodes
from app.alarms.episodes import Observation
from app.ingest.assessment import Announced, Relearnt, Stored, Update
from app.ingest.delivery import Delivery
from app.machines import maintenance, state
from app.machines.state import AssetRecord
from app.platform.runtime import Runtime
from app.readings import archive
from app.readings.points import Point
from app.readings.tables import readings, waveforms

_POLL_S = 0.005
_RESERVATION_MARGIN_S = 0.25
"""Added to twice the time that the lost attempt took. Others wait it out only if the holder fails."""

_ADD_READINGS, _ADD_WAVEFORMS = readings.insert(), waveforms.insert()
_EXPIRE_WAVEFORMS = waveforms.delete().where(
    waveforms.c.asset_id == sa.bindparam("asset"),
    waveforms.c.kept_for == sa.bindparam("reason"),
    waveforms.c.ordinal <= sa.bindparam("through"),
)


def store(runtime: Runtime, deliveries: Sequence[tuple[str, Delivery]]) -> list[Stored]:
    """Store deliveries for the assets with these ids, and give the status after each.

    An asset's deliveries are stored all or none. After an error, those of other assets may have been stored: to store
    them again is a resend, and changes nothing.
    """
    waiting: dict[str, list[Delivery]] = defaultdict(list)
    for asset_id, delivery in deliveries:
        waiting[asset_id].append(delivery)
    statuses = {asset_id: iter(after) for asset_id, after in _Ingest(runtime, waiting).run().items()}
    return [next(statuses[asset_id]) for asset_id, _ in deliveries]


class _Change:
    """An update, with all that can be made ready before its transaction."""

    def __init__(self, update: Update) -> None:
        self.update, self.asset = update, update.asset
        self.waveforms, self.expired = update.retention.rows(), update.retention.expired()
        self.asset.pack_monitor()

    def write_events(self, connection: sa.Connection) -> None:
        """Change the alarms and queue the events, in their order. Each status gets the alarm that was open then."""
        health = self.asset.health
        unreported: list[Observation] = []
        for event in self.update.events:
            if unreported and not isinstance(event, Observation):
                report(connection, self.asset, *unreported)
                unreported.clear()
            match event:
                case Observation():
                    unreported.append(event)
                case Relearnt(time, reason):
                    maintenance.record(connection, "brinell", self.asset.id, "baseline_restarted", time, reason)
                case Announced(status) | Stored(status):
                    status.alarm_id, status.change_point = health.alarm_id, health.change_point
                    if isinstance(event, Announced):
                        state.announce(connection, status)
        for row in self.waveforms:
            if row["kept_for"] == "alarm":
                row["alarm_id"] = health.alarm_id


def report(connection: sa.Connection, asset: AssetRecord, *observations: Observation) -> None:
    """Tell the alarms of what a locked asset shows."""
    asset.health.alarm_id, asset.health.change_point = episodes.report(connection, asset, *observations) or (None, None)


class _Ingest:
    """The attempts to store one group of deliveries, and what is remembered from one attempt to the next."""

    def __init__(self, runtime: Runtime, waiting: dict[str, list[Delivery]]) -> None:
        self._runtime, self._waiting = runtime, waiting
        self._free_at: dict[int, float] = {}
        """For the revision of each reservation that was met, when it lapses on this process's own clock."""

    def run(self) -> dict[str, list[Stored]]:
        statuses: dict[str, list[Stored]] = {}
        attempts = count()
        while self._waiting:
            began = time.monotonic()
            if not (free := self._read_free_assets()):
                time.sleep(_POLL_S)
                continue
            changes = [self._assess(*asset) for asset in free]
            reserve_s = 2 * (time.monotonic() - began) + _RESERVATION_MARGIN_S if next(attempts) else None
            for change in self._commit(changes, reserve_s):
                statuses[change.asset.id] = [one for one in change.update.events if isinstance(one, Stored)]
                del self._waiting[change.asset.id]
        return statuses

    def _read_free_assets(self) -> list[tuple[AssetRecord, dict[datetime, Point]]]:
        """Those that no other process has reserved, each with the stored points that tell its resends."""
        with self._runtime.db.read() as connection:
            assets = state.read(connection, self._waiting)
            if absent := self._waiting.keys() - assets.keys():
                raise state.missing(min(absent))
            free = list(filter(self._is_free, assets.values()))
            for asset in free:
                for delivery in self._waiting[asset.id]:
                    delivery.borrow_speeds(connection, asset)
            return [(asset, _repeated(connection, asset, self._waiting[asset.id])) for asset in free]

    def _is_free(self, asset: AssetRecord) -> bool:
        now = time.monotonic()
        return not asset.reserved_s or self._free_at.setdefault(asset.revision, now + asset.reserved_s) <= now

    def _assess(self, asset: AssetRecord, stored: dict[datetime, Point]) -> _Change:
        update = Update(self._runtime, asset, stored)
        for delivery in self._waiting[asset.id]:
            update.add(delivery)
        return _Change(update)

    def _commit(self, changes: list[_Change], reserve_s: float | None) -> list[_Change]:
        """Write the changes whose assets are as they were read, and give those. With `reserve_s`, reserve the rest."""
        with self._runtime.db.write() as connection:
            revisions = state.lock_revisions(connection, [change.asset.id for change in changes])
            current = []
            for change in changes:
                if revisions.get(change.asset.id) == change.asset.revision:
                    current.append(change)
                elif reserve_s and (revision := state.reserve(connection, change.asset.id, reserve_s)):
                    self._free_at[revision] = 0
            _write(self._runtime, connection, [one for one in current if one.update.points or one.asset.reserved_s])
        return current


def _repeated(connection: sa.Connection, asset: AssetRecord, deliveries: Iterable[Delivery]) -> dict[datetime, Point]:
    """The stored points at the times that these deliveries go back over."""
    timeline = asset.state.timeline
    times = {timeline.dated(time) for delivery in deliveries for time in delivery.times}
    return archive.near(connection, asset.id, [time for time in times if time <= timeline.newest])


def _write(runtime: Runtime, connection: sa.Connection, changes: Sequence[_Change]) -> None:
    for change in changes:
        change.write_events(connection)
    archive.add_layouts(runtime, connection, {one for change in changes for one in change.update.new_layouts})
    batches: list[tuple[sa.Executable, list[dict[str, Any]]]] = [
        (_ADD_READINGS, [one.row(change.asset.id) for change in changes for one in change.update.points]),
        (_EXPIRE_WAVEFORMS, [row for change in changes for row in change.expired]),
        (_ADD_WAVEFORMS, [row for change in changes for row in change.waveforms]),
    ]
    for statement, rows in batches:
        if rows:
            connection.execute(statement, rows)
    state.save(connection, [change.asset for change in changes])
