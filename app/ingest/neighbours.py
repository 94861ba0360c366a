"""What the other points of a machine tell of one: how fast its shaft turned, and that the machine ran."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median
from typing import Any

import sqlalchemy as sa

from app.core.lazy import lazy
from app.machines.settings import PointSettings
from app.machines.state import AssetRecord
from app.machines.tables import assets
from app.platform.runtime import Runtime
from app.readings.measuring import Flags
from app.readings.tables import readings

_SAME_SPEED = timedelta(seconds=30)
"""A speed holds for this long either side of its reading. A drive may have changed it soon after."""
_SAME_RUN = timedelta(minutes=10)
_MOST_POINTS = 64
_MOST_READINGS = 100_000

_OTHERS = (
    sa.select(assets.c.id)
    .where(assets.c.machine == sa.bindparam("machine"), assets.c.id != sa.bindparam("point"))
    .limit(_MOST_POINTS)
)
_NEAR = (
    sa.select(readings.c.asset_id, readings.c.time, readings.c.rpm, readings.c.data_state)
    .where(readings.c.asset_id.in_(_OTHERS), readings.c.time.between(sa.bindparam("start"), sa.bindparam("end")))
    .limit(_MOST_READINGS)
)
_SPEEDS = _NEAR.where(
    readings.c.rpm_measured,
    readings.c.rpm > 0,
    readings.c.data_state == "ok",
    readings.c.flags.bitwise_and(int(Flags.BORROWED_SPEED)) == 0,
)
_HEARD = _NEAR.where(readings.c.rms.is_not(None), readings.c.data_state.in_(["ok", "stopped"]))


def speeds(connection: sa.Connection, asset: AssetRecord, times: Sequence[datetime]) -> dict[datetime, float]:
    """For those of these times at which other points measured a speed: the median of theirs, at this point's shaft."""
    if not (asset.settings.machine and times and (others := _near(connection, _SPEEDS, asset, times, _SAME_SPEED))):
        return {}
    stored = connection.execute(sa.select(assets.c.id, assets.c.settings).where(assets.c.id.in_(others)))
    ratios = {other: _ratio(asset.settings, PointSettings.from_stored(settings)) for other, settings in stored}
    found = {}
    for time in times:
        nearest = ((_nearest(others[other], time, _SAME_SPEED), ratio) for other, ratio in ratios.items() if ratio)
        if each := [row.rpm * ratio for row, ratio in nearest if row]:
            found[time] = median(each)
    return found


class Running:
    """Whether a point's machine ran at some times. It is looked up only once the point seems to be at rest."""

    def __init__(self, runtime: Runtime, asset: AssetRecord, times: Sequence[datetime]) -> None:
        self._runtime, self._asset, self._times = runtime, asset, times

    def at(self, time: datetime) -> bool | None:
        """By most of the other points that were read about then. None if none was."""
        nearest = (_nearest(rows, time, _SAME_RUN) for rows in self._others.values())
        votes = [row.data_state == "ok" for row in nearest if row]
        return 2 * sum(votes) >= len(votes) if votes else None

    @lazy
    def _others(self) -> dict[str, list[sa.Row[Any]]]:
        if not self._asset.settings.machine:
            return {}
        with self._runtime.db.read() as connection:
            return _near(connection, _HEARD, self._asset, self._times, _SAME_RUN)


def _near(
    connection: sa.Connection, query: sa.Select[Any], asset: AssetRecord, times: Sequence[datetime], within: timedelta
) -> dict[str, list[sa.Row[Any]]]:
    """The other points' readings, each point's in order of time."""
    span = {"start": min(times) - within, "end": max(times) + within}
    found = defaultdict(list)
    for row in sorted(connection.execute(query, {"machine": asset.settings.machine, "point": asset.id} | span)):
        found[row.asset_id].append(row)
    return found


def _nearest(rows: Sequence[sa.Row[Any]], time: datetime, within: timedelta) -> sa.Row[Any] | None:
    after = bisect_left(rows, time, key=lambda row: row.time)
    row = min(rows[max(after - 1, 0) : after + 1], key=lambda row: abs(row.time - time))
    return row if abs(row.time - time) <= within else None


def _ratio(own: PointSettings, other: PointSettings) -> float | None:
    """Of the two shafts' speeds: by the machine's description, or else by the points' nominal speeds."""
    for name in ("speed_ratio", "rpm", "rpm_max"):
        if (mine := getattr(own, name)) and (theirs := getattr(other, name)):
            return float(mine / theirs)
    return None
