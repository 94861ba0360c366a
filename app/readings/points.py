"""A reading's point on the trend: what is stored of it for good, and the way back to what its monitors took.

A point packs its indicators and values as binary numbers and refers to a layout that names them, so that it stays
small and a change in what is measured needs no migration.
"""

import hashlib
import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import orjson
import sqlalchemy as sa

from app.core import units
from app.core.baseline import Conditions
from app.core.dsp.levels import BAND_NAMES
from app.core.monitoring import TRENDED_FAULTS, Assessment, Condition, Measurement, SignalState
from app.machines.channels import LONE, Observed
from app.machines.corrections import Edition, Group
from app.machines.settings import Fields
from app.readings.measuring import Flags, Measured
from app.readings.tables import indicator_layouts

Key: TypeAlias = tuple[str | None, str]
"""A channel and its indicator, or None and the name of a value."""

_COLUMNS = ("rms", "peak")
"""A lone channel has these in columns. With several, the columns hold the highest."""
_HUNDREDTHS, _LARGEST_DB = "h", 327.0
OF_THE_SAMPLES = ("rms", "peak", "kurtosis", "skewness", "clipped_share", "dropout_share")
"""The indicators that do not depend on whether the samples are an acceleration or a velocity."""
_OF_THE_SPEED = ("estimated_rpm", "speed_doubt", "velocity_1x_mm_s", "velocity_2x_mm_s", "revolutions_db", "vanes")
_OF_THE_BEARING = (*TRENDED_FAULTS, "unexplained")


class Layout(NamedTuple):
    """A row of `indicator_layouts`."""

    id: int
    keys: tuple[Key, ...]
    types: str

    def row(self) -> dict[str, Any]:
        return {"id": self.id, "names": [key if key[0] != LONE else key[1] for key in self.keys], "types": self.types}

    def pack(self, numbers: Iterable[float]) -> bytes:
        stored = (
            round(100 * min(max(one, -_LARGEST_DB), _LARGEST_DB))
            if kind == _HUNDREDTHS
            else int(one)
            if kind == "B"
            else one
            for one, kind in zip(numbers, self.types, strict=True)
        )
        return struct.pack(f"<{self.types}", *stored)

    def unpack(self, packed: bytes) -> dict[str | None, dict[str, float]]:
        """By channel, and the values under None."""
        found: dict[str | None, dict[str, float]] = defaultdict(dict)
        for (channel, name), kind, one in zip(
            self.keys, self.types, struct.unpack(f"<{self.types}", packed), strict=True
        ):
            found[channel][name] = one / 100 if kind == _HUNDREDTHS else float(one)
        return found


class Point(NamedTuple):
    """A row of `readings`, but for its asset."""

    time: datetime
    checksum: int
    indicator: float | None
    threshold: float | None
    forecast: float | None
    rms: float | None
    peak: float | None
    rpm: float | None
    condition: Condition | None
    data_state: SignalState
    unit: str | None
    sample_rate_hz: float | None
    rpm_measured: bool | None
    flags: int | None
    edition: int | None
    layout: Layout
    indicators: bytes

    def row(self, asset_id: str) -> dict[str, Any]:
        return self._asdict() | {"asset_id": asset_id, "layout": self.layout.id}

    def assessed(self, assessment: Assessment) -> "Point":
        flags = (self.flags or 0) & ~Flags.IN_BASELINE | Flags.IN_BASELINE * assessment.in_baseline
        seen = ("indicator", "threshold", "forecast", "condition", "data_state")
        return self._replace(flags=int(flags), **{name: getattr(assessment, name) for name in seen})

    def measured(self, editions: Sequence[Edition]) -> Measured:
        """As its monitors took it, with every correction since. What a correction made meaningless is left out."""
        numbers, flags = self.layout.unpack(self.indicators), Flags(self.flags or 0)
        wrong = wrong_settings(editions, self.edition, flags, self.rpm_measured)
        values, rpm, unit = numbers.pop(None, {}), self.rpm, self.unit
        if "speed" in wrong and rpm == wrong["speed"][0].get("rpm"):
            rpm = wrong["speed"][1].get("rpm")
        if LONE in numbers:
            numbers[LONE] |= {name: getattr(self, name) for name in _COLUMNS}
        channels = {}
        for name, own in numbers.items():
            rate, calibrated = own.pop("sample_rate_hz", self.sample_rate_hz or 0.0), own.pop("calibrated", bool(unit))
            taken = Conditions(rate, bool(calibrated), rpm)
            channels[name or LONE] = Measurement(_undoubted(own, wrong), taken, bool(self.rpm_measured))
        if channels and "scale" in wrong:
            gain, unit = rescaling(self.unit, flags, *wrong["scale"])
            channels = {name: _rescaled(one, gain, self.unit, unit) for name, one in channels.items()}
        sent = Measurement.of_values(values, rpm, bool(self.rpm_measured)) if values else None
        return Measured(self.time, self.checksum, Observed(channels, sent), unit, flags)


def point(reading: Measured, assessment: Assessment, edition: int) -> Point:
    first, channels = reading.first, reading.observed.channels
    numbers = _numbers(reading)
    layout = _layout(tuple(numbers))
    flags = reading.flags & ~Flags.IN_BASELINE | Flags.IN_BASELINE * assessment.in_baseline
    return Point(
        reading.time,
        reading.checksum,
        assessment.indicator,
        assessment.threshold,
        assessment.forecast,
        max((one.indicators["rms"] for one in channels.values()), default=None),
        max((one.indicators["peak"] for one in channels.values()), default=None),
        first.conditions.rpm,
        assessment.condition,
        assessment.data_state,
        reading.unit,
        first.conditions.sample_rate_hz or None,
        first.rpm_measured,
        int(flags),
        edition,
        layout,
        layout.pack(numbers.values()),
    )


def kind_of(keys: Iterable[Key]) -> frozenset[Key]:
    """Which channels and values a reading has. Two readings that share none can share a time."""
    return frozenset((channel, name if channel is None else "") for channel, name in keys)


def kind_of_reading(reading: Measured) -> frozenset[Key]:
    return kind_of(_numbers(reading))


def is_whole(measurement: Measurement) -> bool:
    """Whether it has the levels that a monitor needs. Brinell 0.1 stored too few, and a correction can void them."""
    return "overall_db" in measurement.indicators and BAND_NAMES[0] in measurement.indicators


def wrong_settings(
    editions: Sequence[Edition], edition: int | None, flags: Flags, rpm_measured: bool | None
) -> dict[Group, tuple[Fields, Fields]]:
    """Those that a reading took from its asset and that have been corrected: as they were used, and as is true."""
    if (edition or 0) >= len(editions):
        return {}
    own = {
        "scale": Flags.OWN_SCALE in flags,
        "speed": Flags.OWN_SPEED in flags or rpm_measured,
        "bearing": Flags.OWN_BEARING in flags,
    }
    return {group: pair for group, pair in editions[edition or 0].wrong().items() if not own.get(group)}


def rescaling(unit: str | None, flags: Flags, used: Fields, true: Fields) -> tuple[float, str | None]:
    """The gain on stored samples in `unit` that were converted under `used`, and the unit that they then have."""
    if Flags.OWN_VOLTS in flags:
        sensitivities = used.get("sensitivity_mv_per_g"), true.get("sensitivity_mv_per_g")
        return sensitivities[0] / sensitivities[1] if sensitivities[0] and sensitivities[1] else 1.0, unit
    (old_unit, old), (new_unit, new) = (
        units.conversion(one["unit"], one.get("sensitivity_mv_per_g")) if "unit" in one else (None, 1.0)
        for one in (used, true)
    )
    return (new / old, new_unit) if old_unit == unit else (1.0, unit)


def stored_layouts(connection: sa.Connection, ids: Iterable[int]) -> dict[int, Layout]:
    rows = connection.execute(sa.select(indicator_layouts).where(indicator_layouts.c.id.in_(set(ids))))
    return {
        row.id: Layout(
            row.id, tuple((LONE, one) if isinstance(one, str) else tuple(one) for one in row.names), row.types
        )
        for row in rows
    }


def _numbers(reading: Measured) -> dict[Key, float]:
    numbers: dict[Key, float] = {}
    first = reading.first.conditions
    for channel, (indicators, taken, *_) in reading.observed.channels.items():
        numbers |= {(channel, name): one for name, one in indicators.items() if channel or name not in _COLUMNS}
        if taken != first:
            numbers |= {(channel, "sample_rate_hz"): taken.sample_rate_hz, (channel, "calibrated"): taken.calibrated}
    if values := reading.observed.values:
        numbers |= {(None, name): one for name, one in values.values.items()}
    return numbers


@lru_cache(4096)
def _layout(keys: tuple[Key, ...]) -> Layout:
    """A value keeps all its digits. Decibels are in hundredths, a severity is a byte, and the rest are float32."""
    types = "".join(
        "d" if channel is None else _HUNDREDTHS if name.endswith("_db") else "B" if name.endswith("_severity") else "f"
        for channel, name in keys
    )
    digest = hashlib.sha256(orjson.dumps([keys, types])).digest()
    return Layout(int.from_bytes(digest[:6], signed=True), keys, types)


def _undoubted(indicators: dict[str, float], wrong: Mapping[Group, tuple[Fields, Fields]]) -> dict[str, float]:
    """Without those that were sought at the fault frequencies of a wrong speed, bearing or machine."""
    used, true = wrong.get("machine", ({}, {}))
    forcing = any(used.get(name) != true.get(name) for name in ("forcing", "line_frequency_hz"))
    if not (forcing or "speed" in wrong or "bearing" in wrong):
        return indicators
    doubted: tuple[str, ...] = _OF_THE_BEARING if "speed" in wrong or "bearing" in wrong else ()
    doubted += _OF_THE_SPEED if "speed" in wrong else ()
    return {
        name: one for name, one in indicators.items() if not (name.startswith(doubted) or name.endswith("_severity"))
    }


def _rescaled(measurement: Measurement, gain: float, old: str | None, new: str | None) -> Measurement:
    measurement = measurement.rescaled(gain, None if old == new else new is not None)
    named = measurement.indicators
    if (old == "mm/s") != (new == "mm/s"):  # Levels are of the acceleration, and only a waveform can be integrated.
        named = {name: one for name, one in named.items() if name in OF_THE_SAMPLES}
    elif new is None:
        named = {name: one for name, one in named.items() if not name.endswith(("_mm_s", "_g"))}
    return measurement._replace(indicators=named)
