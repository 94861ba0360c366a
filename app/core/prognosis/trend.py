"""A history of values in constant size, and the time until a rising one reaches a limit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from app.core.arrays import Float64

POINTS = 24
_FINEST_SHARE = 0.004
"""Of the time watched. Readings that come closer together than this are averaged."""
_EVEN_SHARE = 0.03
"""Of the time watched. Within this of the present, points are evenly spaced; before it, in proportion to their age."""
_CLOCK_STEP_S = 86_400.0
"""A step back of more than this is a clock that was put right. A smaller one is soon made up."""


@dataclass
class Trend:
    """At most `POINTS` means of consecutive readings: fine near the present, and coarser further back."""

    first_s: float = 0.0
    last_s: float = 0.0
    points: list[list[float]] = field(default_factory=list)
    """Oldest first. Each is its count of readings, their mean time, and the mean of each value."""

    def update(self, time_s: float, values: Sequence[float]) -> None:
        """Add one reading. One that is not finite is passed over, and so is one that is no later than the last.

        But after a long step back, the points that lie ahead are dropped instead, unless they are most of the history.
        """
        points, reading = self.points, [1.0, time_s, *values]
        if not math.isfinite(sum(reading)):
            return
        if points and time_s <= self.last_s:
            kept = [point for point in points if point[1] < time_s]
            ahead = sum(point[0] for point in points[len(kept) :])
            if self.last_s - time_s <= _CLOCK_STEP_S or ahead > 1 + sum(point[0] for point in kept):
                return
            points[:] = kept
        self.first_s, self.last_s = self.first_s if points else time_s, time_s
        watched_s = time_s - self.first_s
        if points and 2 * (time_s - points[-1][1]) < _FINEST_SHARE * watched_s:
            points[-1] = _merged(points[-1], reading)
            return
        points.append(reading)
        if len(points) > POINTS:
            horizon = time_s + _EVEN_SHARE * watched_s
            ages = [math.log(horizon - point[1]) for point in points]
            densest = min(range(1, POINTS - 1), key=lambda at: ages[at - 1] - ages[at + 2])
            points[densest : densest + 2] = [_merged(points[densest], points[densest + 1])]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "points": list(self.points)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "points": list(stored["points"])})


def _merged(older: list[float], newer: list[float]) -> list[float]:
    count = older[0] + newer[0]
    share = newer[0] / count
    return [count, *(old + share * (new - old) for old, new in zip(older[1:], newer[1:], strict=True))]


@dataclass(frozen=True, slots=True)
class LimitSettings:
    significance: float = 0.005
    """One-sided, of the Mann-Kendall test. Six points that only rise are the fewest that pass it."""
    lasting_share: float = 0.5
    """The newer half of a span must keep this share of its slope. If not, the value has levelled off."""
    reach: float = 3.0
    """A line is followed for at most this many times the span that it was fitted on."""


SETTINGS = LimitSettings()


def time_to_limit(trend: Trend, limit: float) -> float | None:
    """Seconds from the last reading until the trend's first value reaches `limit`, at its present rate.

    None unless it is below the limit and rising significantly. The rate is the Theil-Sen slope of the newer half of
    the points, so that a rise that quickens is followed, or of all of them if that half shows too little.
    """
    if not trend.points:
        return None
    points = np.array(trend.points)
    for recent in (points[len(points) // 2 :], points):
        times, values = recent[:, 1] - trend.last_s, recent[:, 2]
        if line := _rising_line(times, values):
            seconds = (limit - line[0]) / line[1]
            if 0 < seconds <= SETTINGS.reach * -times[0]:
                return seconds
    return None


def _rising_line(times: Float64, values: Float64) -> tuple[float, float] | None:
    """Its value at time zero and its slope, if the rise is significant, still goes on, and is more than one step."""
    slopes, count, half = _slopes(times, values), len(times), len(times) // 2
    kendall_sd = math.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    if np.sign(slopes).sum() - 1 < -ndtri(SETTINGS.significance) * kendall_sd:
        return None
    slope = float(np.median(slopes))
    if slope <= 0 or np.median(_slopes(times[half:], values[half:])) < SETTINGS.lasting_share * slope:
        return None
    levels = values - slope * times
    if min(_scatter(values[:step]) + _scatter(values[step:]) for step in range(1, count)) < _scatter(levels):
        return None
    return float(np.median(levels[half:])), slope


def _scatter(values: Float64) -> float:
    """The sum of their distances from their median."""
    ranked, half = sorted(values.tolist()), len(values) // 2
    return float(sum(ranked[len(ranked) - half :]) - sum(ranked[:half]))


def _slopes(times: Float64, values: Float64) -> Float64:
    """The slope between every two points."""
    older, newer = np.triu_indices(len(times), 1)
    return np.asarray((values[newer] - values[older]) / (times[newer] - times[older]))
