"""What remaining life is estimated from: how fast a bearing's band levels rise, in shares of its age."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from app.core.arrays import Float64
from app.core.baseline import BaselineSettings
from app.core.dsp.levels import BAND_NAMES
from app.core.prognosis.trend import Trend

FEATURES = 2
_BACK = np.arange(36) / 100
"""The shares of the bearing's age before the present at which its levels are looked at."""
_DB_PER_DECADE = BaselineSettings().db_per_decade


@dataclass(frozen=True, slots=True)
class LevelSettings:
    linear_db: float = 2.0
    """A rise counts in proportion up to about this, and by its logarithm beyond."""
    new_rate_readings: int = 3
    """So many in a row at another sample rate mean that the sensor's setting has changed."""
    watched_share: float = 0.05
    """The least share of an age that has been watched. It is what the latest rise looks back over."""
    fewest_readings: int = 3
    """Two would give a rise, but either might be a stray one."""
    found_damaged_readings: int = 30
    """An alarm within so many readings may be of damage that was there before the first."""
    found_damaged_wait_s: float = 30 * 86_400
    """Such damage has no time scale until it has been watched this long, which is one round of a route,"""
    found_damaged_rise_db: float = 6.0
    """or has been seen to double its amplitude."""


SETTINGS = LevelSettings()


class StoredReading(NamedTuple):
    """The arguments of `LevelHistory.update`."""

    time_s: float
    indicators: Mapping[str, float]
    rpm: float | None = None
    sample_rate_hz: float | None = None


@dataclass
class LevelHistory:
    """The band levels of one bearing at one measuring point, in constant size. Start a new one with each bearing."""

    trend: Trend = field(default_factory=Trend)
    rpm: float | None = None
    """The first speed stated. Levels are corrected to it."""
    sample_rate_hz: float | None = None
    """Bands are shares of it, so levels at another rate do not compare."""
    other_rate_readings: int = 0
    """In a row."""

    def update(
        self,
        time_s: float,
        indicators: Mapping[str, float],
        rpm: float | None = None,
        sample_rate_hz: float | None = None,
    ) -> None:
        """Add a reading of the running machine from a sound sensor. One without band levels is passed over."""
        if BAND_NAMES[0] not in indicators:
            return
        self.rpm = self.rpm or rpm
        faster_db = _DB_PER_DECADE * math.log10(rpm / self.rpm) if rpm and self.rpm else 0.0
        levels = [indicators[name] - faster_db for name in BAND_NAMES]
        if self.trend.points and not math.isclose(sample_rate_hz or 0, self.sample_rate_hz or 0, rel_tol=0.01):
            self.other_rate_readings += 1
            if self.other_rate_readings < SETTINGS.new_rate_readings:
                return
            points = np.array(self.trend.points)
            points[:, 2:] += levels - points[-1, 2:]  # The old levels are joined to the new without a step.
            self.trend.points = points.tolist()
        self.sample_rate_hz, self.other_rate_readings = sample_rate_hz, 0
        self.trend.update(time_s, levels)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "trend": self.trend.to_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "trend": Trend.from_json(stored["trend"])})

    def tells_life(self, alarm_s: float) -> bool:
        """Whether enough has been seen of a bearing whose alarm was raised then."""
        points, watched_s = self.trend.points, self.trend.last_s - self.trend.first_s
        if len(points) < SETTINGS.fewest_readings:
            return False
        before_alarm = sum(point[0] for point in points) * (alarm_s - self.trend.first_s) / watched_s
        return (
            before_alarm > SETTINGS.found_damaged_readings
            or watched_s >= SETTINGS.found_damaged_wait_s
            or float(_rise(np.subtract(points[-1], points[0])[2:])) >= SETTINGS.found_damaged_rise_db
        )

    def age_s(self, fitted_s: float | None) -> float:
        """The bearing's age at the last reading: since its fitting if that is known, and at least the time watched.

        It is capped at a multiple of the time watched, since a short history says little about an old bearing.
        """
        watched_s = self.trend.last_s - self.trend.first_s
        if fitted_s is None:
            return watched_s
        return min(max(self.trend.last_s - fitted_s, watched_s), watched_s / SETTINGS.watched_share)

    def features(self, age_s: float, ago_s: Sequence[float] | Float64 = (0.0,)) -> Float64:
        """(ago_s, `FEATURES`): the latest rise over 3.5% of the age, and the steepest such rise in its last third.

        Each row is as it stood that long before the last reading.
        """
        points, ago = np.array(self.trend.points), np.array(ago_s)[:, None]
        then_s = self.trend.last_s - ago - (age_s - ago) * _BACK
        levels = np.stack([np.interp(then_s, points[:, 1], band) for band in points.T[2:]], axis=-1)
        later, earlier = levels[:, :-5] + levels[:, 1:-4], levels[:, 3:-2] + levels[:, 4:-1] + levels[:, 5:]
        rises = np.maximum(_rise(later / 2 - earlier / 3), 0)  # A fall is no comfort: a spall can wear smooth.
        return np.asarray(np.arcsinh(np.column_stack([rises[:, 0], rises.max(axis=1)]) / SETTINGS.linear_db))


def _rise(changes_db: Float64) -> Float64:
    """The mean gain of the two bands that rose most, over the last axis of (..., bands)."""
    return np.asarray(np.sort(changes_db)[..., -2:].mean(axis=-1))
