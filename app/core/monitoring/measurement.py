"""The stateless half of monitoring: from a reading's samples to its named indicators."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy.constants import zero_Celsius

from app.core.analysis import Analysis
from app.core.baseline import BAND_INDICATORS, Conditions, Indicator
from app.core.dsp.levels import SEGMENT
from app.core.faults.findings import BEARING_FAULTS, MACHINE_FAULTS, SEVERITIES
from app.core.indicators import BEARING_INDICATORS, bearing_indicators
from app.core.inspection import find_faults, overall_values
from app.core.signal import Signal
from app.errors import InvalidInputError

SHORTEST_READING = SEGMENT
"""In samples."""
TRENDED_FAULTS = ("outer_race", "inner_race", "ball")
"""The parts whose fault frequencies are trended."""

VELOCITY, VELOCITY_1X, VELOCITY_2X = "velocity_rms_mm_s", "velocity_1x_mm_s", "velocity_2x_mm_s"
ACCELERATION, AMBIENT = "acceleration_rms_g", "ambient_temperature_c"
OVERALL_VALUES = (VELOCITY, VELOCITY_1X, VELOCITY_2X, ACCELERATION)
SHAFT_FAULTS = {VELOCITY_1X: "unbalance", VELOCITY_2X: "misalignment"}
"""What a rise of each points to."""
VIBRATION_UNITS = ("_mm_s", "_g", "_um")
"""The endings of the names of values that are amplitudes of vibration."""
HOTTEST_C = 1e4
"""Temperatures are cut to a range whose squares a baseline can hold."""

_LOADS = ("load", "load_percent", "load_pct", "power_kw", "torque_nm", "current_a")
"""The names of values that give the load. The first that a reading has counts."""
_NO_LOAD, _COLDEST_C = 1e-6, 270.0
_SEVERITY_NAMES = {fault: f"{fault}_severity" for fault in (*BEARING_FAULTS, *MACHINE_FAULTS)}
_IN_FULL = ("rms", "peak", "kurtosis", "skewness")
"""Every other indicator is rounded to float32, so that it is stored exactly."""

NONE, WATCH, PLAN, URGENT = range(len(SEVERITIES))
"""The values of a fault's `_severity` indicator."""

LEVELS = (*BAND_INDICATORS, Indicator("overall_db", "dB", level=True))
TRENDED = (
    *LEVELS,
    Indicator("impulsiveness_db", "dB"),
    *(Indicator(f"{family}{band}_db", "dB") for band in ("", "_main") for family in (*TRENDED_FAULTS, "unexplained")),
)
"""What is watched for a rise: the levels, and then the signs of damage.

A harmonic family's height is over the noise floor, in its best band and around the main resonance. A sound bearing's
own family can fill the best band, and so hide the first impacts, which ring the resonance."""
LEARNT = (
    *TRENDED,
    Indicator("steady_rms_db", "dB", level=True),
    Indicator("spectral_flatness_db", "dB"),
    Indicator("estimated_rpm", "rpm"),
    Indicator("sampling_error_db", "dB"),
    Indicator("revolutions_db", "dB"),
)
"""What a baseline holds. The last two say how long the readings were: they are the standard error of the level of one
bin, and the revolutions behind the fault frequencies."""
INDICATORS = (
    *LEARNT,
    Indicator("skewness", ""),
    Indicator("kurtosis", ""),
    Indicator("rms", "the signal's"),
    Indicator("peak", "the signal's"),
    Indicator(VELOCITY, "mm/s"),
    Indicator(VELOCITY_1X, "mm/s"),
    Indicator(VELOCITY_2X, "mm/s"),
    Indicator(ACCELERATION, "g"),
    Indicator("speed_doubt", ""),
    Indicator("vanes", ""),
    Indicator("axial", ""),
    Indicator("clipped_share", ""),
    Indicator("dropout_share", ""),
    *(Indicator(name, "") for name in _SEVERITY_NAMES.values()),
)
"""All that a measurement can hold. Levels are of the acceleration, against 1 g where the unit is known.

`vanes` is the order of a pump's or a fan's vanes, and `axial` is 1 for a sensor along the shaft."""

LOG_POWER_SPREAD_DB = 10 / math.log(10) * math.pi / math.sqrt(6)
"""The standard deviation of the log power of one bin of Gaussian noise."""


class Measurement(NamedTuple):
    """All that a monitor needs of one reading. It holds plain values and no samples, so it can be stored as JSON."""

    indicators: dict[str, float]
    """By the names in `INDICATORS`. Any may be missing, and a reading without samples has none."""
    conditions: Conditions
    """The sample rate is 0 without samples."""
    rpm_measured: bool = False
    """The speed came with the reading, and is not just the asset's nameplate."""
    values: Mapping[str, float] = {}
    """The named numbers that the sensor sent."""

    @classmethod
    def of_values(cls, values: Mapping[str, float], rpm: float | None = None, rpm_measured: bool = False) -> Self:
        """A reading without samples."""
        return cls({}, Conditions(0.0, True, rpm), rpm_measured and rpm is not None, values)

    @property
    def named(self) -> Mapping[str, float]:
        """Its indicators and its values. A value stands in for an indicator of the same name."""
        return {**self.indicators, **self.values} if self.values else self.indicators

    @property
    def operating(self) -> Conditions:
        """Its conditions, with the load and the ambient temperature where they are among its values."""
        if not (values := self.values):
            return self.conditions
        load = next((abs(values[name]) + _NO_LOAD for name in _LOADS if name in values), None)
        ambient_k = min(max(values[AMBIENT], -_COLDEST_C), HOTTEST_C) + zero_Celsius if AMBIENT in values else None
        return self.conditions._replace(load=load, ambient_k=ambient_k)

    def rescaled(self, gain: float, calibrated: bool | None = None) -> Self:
        """As if the samples had been `gain` times as large, and their unit known or not. `values` stay as sent."""
        indicators = dict(self.indicators)
        for name, unit, level in INDICATORS:
            if name in indicators and (level or unit in ("the signal's", "mm/s", "g")):
                indicators[name] = indicators[name] + 20 * math.log10(gain) if level else indicators[name] * gain
        conditions = self.conditions if calibrated is None else self.conditions._replace(calibrated=calibrated)
        return self._replace(indicators=_rounded(indicators), conditions=conditions)

    def severities(self, faults: Iterable[str] = BEARING_FAULTS) -> dict[str, int]:
        """What the diagnosis of this reading alone found of each fault that it sought, from `NONE` to `URGENT`."""
        indicators = self.indicators
        return {fault: int(indicators[name]) for fault in faults if (name := _SEVERITY_NAMES[fault]) in indicators}

    @property
    def shows_damage(self) -> bool:
        return max(self.severities().values(), default=NONE) >= PLAN


def _rounded(indicators: dict[str, float]) -> dict[str, float]:
    rounded = dict(zip(indicators, np.array(list(indicators.values()), np.float32).tolist(), strict=True))
    return rounded | {name: indicators[name] for name in _IN_FULL if name in indicators}


def measure(source: Signal | Analysis, *, rpm_measured: bool = False) -> list[Measurement]:
    """One measurement for a single reading, or one for each row of a batch. A row's does not depend on the others.

    Given an analysis, it leaves its results there, for a diagnosis of the same rows to use. Pass `rpm_measured` when
    the speed came with the reading: a silent signal is then a sensor that has fallen off, and otherwise it is a stop.
    """
    analysis = source if isinstance(source, Analysis) else Analysis(source)
    signal = analysis.signal
    length = signal.samples.shape[-1]
    if length < SHORTEST_READING:
        raise InvalidInputError(
            f"A reading of {length} samples is too short to monitor. Send at least {SHORTEST_READING}."
        )
    conditions, rpm_measured = Conditions.of(signal), rpm_measured and signal.rpm is not None
    return [Measurement(_rounded(indicators), conditions, rpm_measured) for indicators in _indicators(analysis)]


def _indicators(analysis: Analysis) -> list[dict[str, float]]:
    levels = analysis.band_levels
    columns = {
        **dict(zip((band.name for band in BAND_INDICATORS), levels.bands_db.T, strict=True)),
        "overall_db": levels.overall_db,
        "impulsiveness_db": analysis.impulsiveness_db,
        "steady_rms_db": 20 * np.log10(analysis.steady_rms + 1e-15),
        "spectral_flatness_db": analysis.spectral_flatness_db,
        "sampling_error_db": np.full(len(levels.overall_db), LOG_POWER_SPREAD_DB / math.sqrt(levels.segments)),
        **analysis.statistics._asdict(),
        **analysis.quality._asdict(),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in np.array(list(columns.values())).T.tolist()]
    signal, enveloped = analysis.signal, not analysis.refusal
    described = next(({"vanes": one.order} for one in signal.forcing if one.is_impeller), {})
    described |= {"axial": 1.0} if signal.direction == "axial" else {}
    if signal.speed_source == "range" and signal.rpm_range:  # As of an even spread, where there is no estimate.
        described["speed_doubt"] = math.log(signal.rpm_range[1] / signal.rpm_range[0]) / math.sqrt(12)
    sought = _SEVERITY_NAMES if enveloped else MACHINE_FAULTS
    for row, one in zip(rows, analysis.rows, strict=True):
        found = {finding.fault: SEVERITIES.index(finding.severity) for finding in find_faults(one)}
        row |= described | overall_values(one) | (_family_heights(one) if enveloped else {})
        row |= {_SEVERITY_NAMES[fault]: found.get(fault, NONE) for fault in sought}
    return rows


def _family_heights(analysis: Analysis) -> dict[str, float]:
    """Of one recording."""
    means = dict(zip(BEARING_INDICATORS, bearing_indicators(analysis).mean(axis=0).tolist(), strict=True))
    unknown = () if analysis.signal.orders else TRENDED_FAULTS
    return {
        **{name: means[name] for name, _, _ in TRENDED if name in means and not name.startswith(unknown)},
        "revolutions_db": 10 * math.log10(means["revolutions"]),
    }
