"""Single values against their own baselines: velocity, 1X and 2X, and the vibration and temperature that are sent."""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.core.arrays import Float32
from app.core.baseline import Baseline, Conditions, Indicator
from app.core.monitoring.concerns import CRITICAL, NORMAL, WARNING, Concern
from app.core.monitoring.measurement import AMBIENT, HOTTEST_C, SHAFT_FAULTS, VELOCITY, VIBRATION_UNITS, Measurement
from app.core.monitoring.names import quantity
from app.core.monitoring.persistence import Pace, Trouble
from app.core.monitoring.reference import Season
from app.core.monitoring.settings import MonitorSettings

_MOST_NAMES = 16
_MEASURED = (*SHAFT_FAULTS, VELOCITY)
"""Those that a waveform gives, the most telling first. Its acceleration is watched band by band."""
_TINY = 1e-6
_LONG_AGO_S = -1e12


class Rise(NamedTuple):
    """One value of one reading. All but `value` are in dB, or for a temperature in its equivalent."""

    value: float
    level_db: float
    rise_db: float = 0.0
    """Over the baseline, and net of that one's error."""
    spread_db: float = 0.0
    readings: float = 0.0
    """Behind the baseline."""
    own_readings: float = 0.0
    """Those of them that were taken under the same conditions, once they are enough."""


@dataclass(slots=True, eq=False)
class Trend:
    first_s: float
    season: Season
    trouble: Trouble


@dataclass(slots=True, eq=False)
class Trends:
    """Each baseline is the mean of its first calm readings, for a week and until there are enough."""

    settings: MonitorSettings
    baseline: Baseline
    by_name: dict[str, Trend] = field(default_factory=dict)

    @property
    def progress(self) -> float:
        """From 0 to 1, where a baseline is usable."""
        learnt = float(self.baseline.counts.sum(axis=0).max(initial=0))
        return min(learnt / self.baseline.settings.fewest_readings, 1.0)

    def compare(self, reading: Measurement, conditions: Conditions) -> dict[str, Rise]:
        values = _trended(reading)
        # A tone that is lost in the whole velocity may be given as anything down to zero.
        least = dict.fromkeys(SHAFT_FAULTS, values.get(VELOCITY, 0.0) / 2)
        rises = {
            name: Rise(value, self._level_db(name, level))
            for name, value in values.items()
            if (level := max(value, least.get(name, value))) > 0 or not _is_vibration(name)
        }
        seen = self.baseline.compare(self._row(rises), conditions) if rises and self.by_name else None
        if seen is not None:
            columns = zip(self.baseline.indicators, *(part.tolist() for part in seen[:3]), strict=True)
            for (name, _, _), rise, spread, count in columns:
                if not math.isnan(rise):
                    net = math.copysign(max(abs(rise) - seen.error_db, 0), rise)
                    rises[name] = Rise(*rises[name][:2], net, spread, count, count * seen.same_speed)
        return rises

    def shaft_db(self, rises: Mapping[str, Rise]) -> float:
        """How far 1X or 2X has risen, if by more than load explains."""
        risen = (rises[name].rise_db for name in SHAFT_FAULTS if name in rises and self._matters(name, rises))
        return max((rise_db for rise_db in risen if rise_db > self.settings.detector.load_db), default=0.0)

    def loudest_db(self, rises: Mapping[str, Rise]) -> float | None:
        """The rise of the most risen vibration that has a usable baseline."""
        fewest = self.baseline.settings.fewest_readings
        usable = (one.rise_db for name, one in rises.items() if _is_vibration(name) and one.readings >= fewest)
        return max(usable, default=None)

    def update(
        self,
        pace: Pace,
        rises: Mapping[str, Rise],
        conditions: Conditions,
        common_db: float,
        explained: Container[str],
        over_limit: Container[str],
    ) -> None:
        """`common_db` is what all the bands have risen by, which is the bearing's or the load's to answer for.

        An unnamed rise starts no concern if it is `explained` or `over_limit`. Vibration over a limit is not learnt.
        """
        learnt, detector, shaft = {}, self.settings.detector, False
        for name, rise in rises.items():
            if not (trend := self.by_name.get(name) or self._add(name, pace.time_s)):
                continue
            young = abs(pace.time_s - trend.first_s) < detector.run_in_s
            own_db = rise.rise_db - (max(common_db, 0.0) if _is_vibration(name) else 0.0)
            excess_db = own_db - trend.season.allowance_db(rise.spread_db)
            # A temperature's first readings may be of a machine that is still warming up.
            if not self._matters(name, rises) or (young and not _is_vibration(name)):
                excess_db = min(excess_db, 0.0)
            reached, held = self._level(excess_db, own_db, 0.0), self._level(excess_db, own_db, 1.0)
            trouble = trend.trouble
            if (
                name not in SHAFT_FAULTS
                and not trouble.level
                and reached
                and (shaft or name in explained or name in over_limit)
            ):
                reached = NORMAL
            trouble.count(pace, reached, held, 1 if pace.sparse and reached == CRITICAL else pace.agree)
            shaft = shaft or (name in SHAFT_FAULTS and excess_db > 0)
            if trouble.level:
                trouble.fault = SHAFT_FAULTS.get(name)
                trouble.describe(pace, self._reason(name, rise), rise.level_db if trouble.fault else rise.rise_db)
            elif excess_db <= 0 and not (name in over_limit and _is_vibration(name)):
                trend.season.follow(own_db, pace.slow)
                # A baseline that followed a steady climb would take its whole course for the healthy range.
                climbing = rise.rise_db > detector.load_db and _is_vibration(name) and self._matters(name, rises)
                if (young or rise.own_readings < detector.baseline_readings) and not climbing:
                    learnt[name] = rise
        if learnt:
            self.baseline.learn(self._row(learnt), conditions)

    def concerns(self) -> list[Concern]:
        """Acceleration is what a bearing raises, and velocity what the rest of the machine does."""
        return [
            trouble.concern("degradation" if name.endswith("_g") else "machine", None if trouble.fault else name)
            for name, trend in self.by_name.items()
            if (trouble := trend.trouble).level
        ]

    def adopt(self, readings: list[tuple[Measurement, Conditions]]) -> None:
        """Learn these, and count them as a complete baseline."""
        for reading, conditions in readings:
            rises = self.compare(reading, conditions)
            for name in rises.keys() - self.by_name.keys():
                self._add(name, _LONG_AGO_S)
            if rises:
                self.baseline.learn(self._row(rises), conditions)
        self.baseline.count_as(self.settings.detector.baseline_readings)

    def forget(self, key: str) -> None:
        """Learn the values behind the concern with this key anew."""
        troubled = [name for name, trend in self.by_name.items() if trend.trouble.level]
        for name, concern in zip(troubled, self.concerns(), strict=True):
            if concern.key == key:
                for one in (name, VELOCITY) if concern.fault else (name,):  # 1X and 2X are part of the velocity.
                    self.by_name.pop(one, None)
        self._match_columns()

    def renew(self) -> None:
        """After a repair the baselines are its yardstick, and calm readings soon outweigh them."""
        self.baseline.count_as(self.baseline.settings.fewest_readings)
        for trend in self.by_name.values():
            trend.trouble = Trouble(self.settings.detector)

    def _add(self, name: str, time_s: float) -> Trend | None:
        if len(self.by_name) < _MOST_NAMES:
            self.by_name[name] = Trend(time_s, Season(self.settings.detector), Trouble(self.settings.detector))
            self._match_columns()
        return self.by_name.get(name)

    def _match_columns(self) -> None:
        self.baseline = Baseline.from_stored(self.baseline.stored(), columns_of(self.by_name), self.baseline.settings)

    def _row(self, rises: Mapping[str, Rise]) -> Float32:
        return np.array([rises[name].level_db if name in rises else math.nan for name in self.by_name], np.float32)

    def _level_db(self, name: str, value: float) -> float:
        if _is_vibration(name):
            return 20 * math.log10(max(value, _TINY))
        return min(max(value, -HOTTEST_C), HOTTEST_C) / self.settings.values.kelvin_per_db

    def _level(self, excess_db: float, own_db: float, hysteresis: float) -> int:
        """With a `hysteresis` of 1, each edge is lower by as much as a warning takes."""
        settings = self.settings.values
        if excess_db <= settings.warning_db * (1 - hysteresis):
            return NORMAL
        return CRITICAL if own_db >= settings.critical_db - settings.warning_db * hysteresis else WARNING

    def _matters(self, name: str, rises: Mapping[str, Rise]) -> bool:
        """A velocity's rise is more than trifling. 1X and 2X must also be half of the whole, or they may be noise."""
        value, _, rise_db, *_ = rises[name]
        if name in SHAFT_FAULTS and VELOCITY in rises and value < rises[VELOCITY].value / 2:
            return False
        gained = value * (1 - 10 ** (-max(rise_db, 0) / 20))
        return not name.endswith("_mm_s") or gained >= self.settings.values.trifling_mm_s

    def _reason(self, name: str, rise: Rise) -> str:
        told = quantity(name)
        if not _is_vibration(name):
            kelvins = rise.rise_db * self.settings.values.kelvin_per_db
            return f"{told.words} is {told.amount(f'{rise.value:.0f}')}, {kelvins:+.0f} K from its baseline."
        times = f"{10 ** (rise.rise_db / 20):.1f} times its baseline"
        if fault := SHAFT_FAULTS.get(name):
            order = "shaft speed" if fault == "unbalance" else "twice shaft speed"
            return f"Vibration at {order} is {rise.value:.1f} mm/s, {times}, which points to {fault}."
        return f"{told.words} is {told.amount(f'{rise.value:.3g}')}, {times}."


def columns_of(names: Mapping[str, object]) -> list[Indicator]:
    return [Indicator(name, "dB", level=_is_vibration(name)) for name in names]


def _is_vibration(name: str) -> bool:
    return name.endswith(VIBRATION_UNITS)


def _trended(reading: Measurement) -> dict[str, float]:
    named = reading.named
    sent = (name for name in reading.values if _is_vibration(name) or (name.endswith("_c") and name != AMBIENT))
    return {name: named[name] for name in (*_MEASURED, *sent) if name in named}
