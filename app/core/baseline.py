"""The healthy baseline of one measuring point: the mean and spread of named indicators at each speed and load."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.dsp.levels import BAND_NAMES
from app.core.signal import Signal

_MOST_ROWS = 64
_ANY_LEVEL_DB = 100.0
"""The prior standard deviation of a level: nothing is known of it."""
_SAME_RATE = 0.01
"""Sample rates within this fraction are one rate, as two clocks measured it."""


@dataclass(frozen=True, slots=True)
class BaselineSettings:
    speed_tolerance: float = 0.025
    """Speeds within this fraction share a baseline. It is about the slip of an induction motor."""
    load_tolerance: float = 0.15
    """The same of loads, as a fraction of the greater."""
    ambient_tolerance_k: float = 10.0
    """The same of ambient temperatures."""
    fewest_readings: int = 4
    """Conditions are their own yardstick once they have this many readings. Chosen on simulated drives."""
    db_per_decade: float = 25.0
    """How far a level rises for ten times the speed: between the first and the second power of the speed."""
    slope_db: float = 15.0
    """How far machines differ from that, and in what full load or 100 K does to them: a standard deviation."""
    resonance_db: float = 2.5
    """The standard deviation of levels about that smooth course, as tones cross resonances."""
    resonance_tolerances: float = 4.0
    """The width of such a departure, in tolerances: a tenth of the speed, as with 5% damping."""
    reading_db: float = 1.5
    """The standard deviation of one short reading's levels."""


class Indicator(NamedTuple):
    """What a column holds."""

    name: str
    unit: str
    level: bool = False
    """It is a vibration level in dB, and so follows the speed and the sensor's gain."""


BAND_INDICATORS = tuple(Indicator(name, "dB", level=True) for name in BAND_NAMES)


class Conditions(NamedTuple):
    """What a reading was taken under. Readings at another sample rate or calibration are never compared."""

    sample_rate_hz: float
    calibrated: bool
    """The unit is known, so that levels are against 1 g."""
    rpm: float | None
    """0 is a shaft at rest."""
    load: float | None = None
    """Above zero, in any unit."""
    ambient_k: float | None = None

    @classmethod
    def of(cls, signal: Signal) -> Self:
        return cls(signal.sample_rate_hz, signal.unit is not None, signal.rpm)

    def decades_over(self, other: "Conditions") -> float:
        """The ratio of the two speeds, as a logarithm. Zero unless both are known."""
        return math.log10(self.rpm / other.rpm) if self.rpm and other.rpm else 0.0


class Comparison(NamedTuple):
    """Readings against the baseline of their own conditions, or else against what the others predict."""

    rise: Float32
    """Shaped like the values, and in their units. NaN where the reading or the baseline lacks an indicator."""
    spread: Float32
    """(indicators,): the standard deviation of the baseline's readings."""
    counts: Float32
    """(indicators,): how many readings of each are behind it."""
    same_speed: bool
    """These conditions have a baseline of their own."""
    error_db: float = 0.0
    """If not, how far off the prediction may be: two standard deviations."""


class Baseline:
    """One row for each speed and load at which the machine has run, and one column for each indicator.

    A value of NaN means that a reading lacks that indicator, so each column keeps its own count.
    """

    def __init__(self, indicators: Sequence[Indicator], settings: BaselineSettings | None = None) -> None:
        self.indicators, self.settings = tuple(indicators), settings or BaselineSettings()
        self.conditions: list[Conditions] = []
        self._hold(np.zeros((3, 0, len(indicators)), np.float32))
        self._levels = np.array([indicator.level for indicator in indicators], np.float32)

    def learn(self, values: Float32, conditions: Conditions, memory: float = math.inf) -> None:
        """Add one reading of (indicators,). With `memory`, all earlier ones count for no more than so many."""
        row = self._own(conditions, self.rows_like(conditions))
        if row is None:
            row = self._add(conditions)
        present = ~np.isnan(values)
        deviation = np.where(present, values - self._expected(row, conditions), 0)
        self.counts[row] = np.minimum(self.counts[row], memory) + present
        weight = present / np.maximum(self.counts[row], 1)
        self.means[row] += weight * deviation
        self.variances[row] = (1 - weight) * (self.variances[row] + weight * deviation**2)

    def compare(self, values: Float32, conditions: Conditions) -> Comparison | None:
        """Of (indicators,) or (rows, indicators). None if nothing has been learnt at this rate and calibration."""
        rows = self.rows_like(conditions)
        if not rows:
            return None
        row, fewest = self._own(conditions, rows), self.settings.fewest_readings
        if row is None or not (usable := self.counts[row] >= fewest).any():
            return self._predicted(values, conditions, rows)
        rise = np.where(usable, values - self._expected(row, conditions), np.float32("nan"))
        return Comparison(rise, np.sqrt(self.variances[row]), self.counts[row].copy(), True)

    def count_as(self, readings: int) -> None:
        """Give every usable mean the weight of so many readings."""
        self.counts[self.counts >= self.settings.fewest_readings] = readings

    def rows_like(self, conditions: Conditions) -> list[int]:
        """Those of the same sample rate and calibration."""
        rate, calibrated = conditions[:2]
        return [
            row
            for row, other in enumerate(self.conditions)
            if other.calibrated == calibrated and math.isclose(other.sample_rate_hz, rate, rel_tol=_SAME_RATE)
        ]

    def stored(self) -> dict[str, Any]:
        """All that has been learnt, as lists and tables. `conditions` has 0 for what is not known."""
        return {
            "names": [indicator.name for indicator in self.indicators],
            "conditions": [[part or 0 for part in one] for one in self.conditions],
            "tables": self._tables,
        }

    @classmethod
    def from_stored(
        cls, stored: Mapping[str, Any], indicators: Sequence[Indicator], settings: BaselineSettings | None = None
    ) -> Self:
        """Columns are matched by name. One of `indicators` that was not stored starts with no readings."""
        baseline, names, tables = cls(indicators, settings), stored["names"], stored["tables"]
        baseline.conditions = [
            Conditions(rate, bool(unit), *(part or None for part in rest)) for rate, unit, *rest in stored["conditions"]
        ]
        if tables.shape != (3, len(baseline.conditions), len(names)) or not np.isfinite(tables).all():
            raise ValueError("the baseline's tables do not fit its speeds and indicators")
        baseline._hold(by_name(tables, names, indicators))
        return baseline

    def _hold(self, tables: Float32) -> None:
        """Of (3, rows, indicators)."""
        self._tables, self.counts, self.means, self.variances = tables, tables[0], tables[1], tables[2]

    def _own(self, conditions: Conditions, rows: list[int]) -> int | None:
        """The nearest row that is within every tolerance."""
        settings, (rpm, load, ambient_k) = self.settings, conditions[2:]
        nearest, least, step = None, 1.0, math.log1p(settings.speed_tolerance)
        for row in rows:
            other = self.conditions[row]
            if bool(rpm) != bool(other.rpm):
                continue
            distance = abs(math.log(rpm / other.rpm)) / step if rpm and other.rpm else 0.0
            if load and other.load:
                distance = max(distance, abs(load - other.load) / max(load, other.load) / settings.load_tolerance)
            if ambient_k and other.ambient_k:
                distance = max(distance, abs(ambient_k - other.ambient_k) / settings.ambient_tolerance_k)
            if distance <= least:
                nearest, least = row, distance
        return nearest

    def _predicted(self, values: Float32, conditions: Conditions, rows: list[int]) -> Comparison:
        """By a Gaussian process over the rows, whose prior is a smooth course with narrow departures from it."""
        settings, counts = self.settings, self.counts[rows]
        places, vagueness = _places([*(self.conditions[row] for row in rows), conditions])
        tolerances = (
            math.log10(1 + settings.speed_tolerance),
            settings.load_tolerance,
            settings.ambient_tolerance_k / 100,
        )
        apart = (places[:, None] - places) / (settings.resonance_tolerances * np.array(tolerances))
        kernel = (
            settings.resonance_db**2 * np.exp(-(apart**2).sum(axis=2) / 2) + settings.slope_db**2 * places @ places.T
        )
        noise = vagueness * (settings.db_per_decade**2 + settings.slope_db**2)
        noise[:-1] += settings.reading_db**2 / np.maximum(counts.max(axis=1), 1)
        kernel += np.diag(noise) + _ANY_LEVEL_DB**2
        weights = np.linalg.solve(kernel[:-1, :-1], kernel[-1, :-1])
        course = settings.db_per_decade * places[:, :1] * self._levels
        total, known = counts.sum(axis=0), self.means[rows] - course[:-1]
        shares = counts / np.maximum(total, 1)
        mean = (shares * known).sum(axis=0)
        expected = mean + weights @ np.where(counts > 0, known - mean, 0) + course[-1]
        return Comparison(
            np.where(total > 0, values - expected, np.nan).astype(np.float32),
            np.sqrt((shares * self.variances[rows]).sum(axis=0)),
            total,
            False,
            2 * math.sqrt(max(kernel[-1, -1] - weights @ kernel[-1, :-1], 0)),
        )

    def _expected(self, row: int, conditions: Conditions) -> Float32:
        rise_db = self.settings.db_per_decade * conditions.decades_over(self.conditions[row])
        return np.asarray(self.means[row] + rise_db * self._levels)

    def _add(self, conditions: Conditions) -> int:
        """A new row, in place of the least used one when there are too many."""
        tables = self._tables
        if len(self.conditions) == _MOST_ROWS:
            least_used = int(self.counts.max(axis=1).argmin())
            tables = np.delete(tables, least_used, axis=1)
            del self.conditions[least_used]
        self._hold(np.pad(tables, ((0, 0), (0, 1), (0, 0))))
        self.conditions.append(conditions)
        return len(self.conditions) - 1


def _places(conditions: Sequence[Conditions]) -> tuple[Float64, Float64]:
    """(conditions, 3): decades of speed, shares of the greatest load and hundreds of kelvins, about their means.

    What is not known is put at the mean. Also (conditions,): the variance of the speed of each, where it is not known.
    """
    places = np.array([[part or np.nan for part in one[2:]] for one in conditions])
    known = ~np.isnan(places)
    places = np.where(known, places, 1)
    places = np.column_stack([np.log10(places[:, 0]), places[:, 1] / places[:, 1].max(), places[:, 2] / 100]) * known
    counts = np.maximum(known.sum(axis=0), 1)
    places = (places - places.sum(axis=0) / counts) * known
    return places, ~known[:, 0] * (places[:, 0] ** 2).sum() / counts[0]


def by_name(table: Float32, stored: Sequence[str], indicators: Sequence[Indicator]) -> Float32:
    """(..., stored) to (..., indicators), with zeros for an indicator that is not among the stored names."""
    names = [indicator.name for indicator in indicators]
    if names == stored:
        return table
    columns = {name: column for column, name in enumerate(stored)}
    padded = np.concatenate([table, np.zeros((*table.shape[:-1], 1), np.float32)], axis=-1)
    return np.asarray(padded.take([columns.get(name, -1) for name in names], axis=-1))
