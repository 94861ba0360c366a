"""The stored form of a monitor: a format number, a JSON document of named values, and the bytes of its tables."""

import math
import struct
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
import orjson

from app.core.arrays import Float32
from app.core.baseline import Baseline, BaselineSettings
from app.core.dsp.levels import BAND_NAMES, BANDS, BandLevels
from app.core.dsp.quality import spectral_flatness_db
from app.core.faults.findings import BEARING
from app.core.monitoring.measurement import LOG_POWER_SPREAD_DB, PLAN, WATCH
from app.errors import UnavailableError

FORMAT = 2
"""A new value with a default, or a new indicator, needs no new format. A new name or meaning of a stored one does."""

_HEAD = struct.Struct("<HI")
"""The format, and the length of the document."""
_TABLE = "float32"
"""In the document, a table is {"float32": [its offset in numbers, *its shape]}."""


def no_rows(columns: int) -> Callable[[], Float32]:
    """A maker of tables that start empty."""
    return lambda: np.empty((0, columns), np.float32)


def pack(parts: dict[str, Any]) -> bytes:
    """A dataclass is stored as its fields by name, without its `settings`."""
    tables = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, Baseline):
            return value.stored()
        if isinstance(value, tuple):
            return list(value)
        if not isinstance(value, np.ndarray | np.generic):
            return {name: getattr(value, name) for name in _stored_fields(value.__class__)}
        if value.dtype != np.float32:
            return value.tolist()
        offset = len(tables) // value.itemsize
        tables.extend(value.astype("<f4", copy=False).tobytes())
        return {_TABLE: [offset, *value.shape]}

    text = orjson.dumps(parts, plain, orjson.OPT_PASSTHROUGH_DATACLASS)
    return _HEAD.pack(FORMAT, len(text)) + text + tables


@cache
def _stored_fields(kind: type) -> list[str]:
    return [item.name for item in fields(kind) if item.name != "settings"]


def unpack(data: bytes) -> dict[str, Any]:
    """The document in today's format, with its tables as arrays."""
    number, length = _HEAD.unpack_from(data)
    if number not in (1, FORMAT):
        raise UnavailableError(
            f"This asset's monitor was stored in format {number}, and this release reads formats 1 and {FORMAT}. "
            "Run the release that stored it."
        )
    document = orjson.loads(data[_HEAD.size : _HEAD.size + length])
    numbers = np.frombuffer(data, "<f4", offset=_HEAD.size + length).copy()
    return _from_format_1(document, numbers) if number == 1 else _with_tables(document, numbers)


def _with_tables(document: dict[str, Any], numbers: Float32) -> dict[str, Any]:
    for name, value in document.items():
        if isinstance(value, dict):
            document[name] = _table(numbers, *value[_TABLE]) if _TABLE in value else _with_tables(value, numbers)
    return document


def _table(numbers: Float32, offset: int, *shape: int) -> Float32:
    return numbers[offset : offset + math.prod(shape)].reshape(shape)


# Format 1 stored everything by position: a list of parts, each a list of plain values and a list of tables' shapes.
_FAULTS_1 = ("outer_race", "inner_race", "ball")
_TRENDED_1 = [
    *BAND_NAMES,
    "overall_db",
    "impulsiveness_db",
    *(f"{fault}{band}_db" for band in ("", "_main") for fault in _FAULTS_1),
]
_LEARNT_1 = [*_TRENDED_1, "sampling_error_db", "revolutions_db", "steady_rms_db", "spectral_flatness_db"]
_WINDOW_1, _READINGS_1 = 6, 100


def _from_format_1(document: list[Any], numbers: Float32) -> dict[str, Any]:
    recipe, described = document
    offset = 0
    for values, shapes in described:
        for shape in shapes:
            values.append(_table(numbers, offset, *shape))
            offset += math.prod(shape)
    sensor, (readings, first_s, cells), episode, indicator, forecaster, gradient, *rest = (
        part for part, _ in described
    )
    severity, alarm, _, _, _, change_point_s, reason, fault = episode
    findings: dict[str, Any] = {}
    detector: dict[str, Any] = {
        "wear": {"level": severity, "since_s": change_point_s, "reason": reason, "fault": fault},
        "forecaster": _named("source_rows row trend examples trail coefficients", forecaster),
        "gradient": _named("squares count values last_s age start_s", gradient),
    }
    spread = np.zeros(len(_TRENDED_1), np.float32)
    if recipe == "paper":
        detector["indicator"] = _named("projection first window", indicator)
    else:
        _, newest, window, drift, metric, spread, healthy = indicator
        cusum, (*_, high_readings, severe_readings, shares, limit, _) = rest
        findings = _findings_1(dict(zip(_FAULTS_1, shares, strict=True)), limit)
        discount = np.eye(len(metric), dtype=np.float32) - metric
        detector |= {
            "indicator": _named(
                "window drift discount healthy", [np.roll(window, -1 - newest, 0), drift, discount, healthy]
            ),
            "cusum": _named("usual slow slow_s sharp sharp_s", cusum),
            "high_readings": high_readings,
            "severe_readings": severe_readings,
        }
    return {
        "recipe": recipe,
        "trended": _TRENDED_1,
        "was_at_rest": False,
        "sensor": {"fingerprints": sensor[0], "dead_readings": sensor[-1]},
        "reference": {
            "readings": readings,
            "first_s": first_s,
            "progress": min(readings / _READINGS_1, 1.0),
            "baseline": _baseline_1(cells, spread, troubled=bool(severity or alarm)),
        },
        "findings": findings,
        "detector": detector,
    }


def _named(names: str, values: list[Any]) -> dict[str, Any]:
    return dict(zip(names.split(), values, strict=True))


def _findings_1(shares: dict[str, float], limit: float) -> dict[str, Any]:
    """Format 1 averaged each fault's height as a share of the one that meant damage, and 0.8 of that named a rise.

    An inspection that found nothing raised the limit of all three, to half a share over the highest.
    """
    share, fault = max((share, fault) for fault, share in shares.items())
    found = {fault: PLAN if share >= limit else WATCH} if share >= 0.8 * limit else {}
    return {"recent": [found] * _WINDOW_1, "accepted": {BEARING: PLAN} if limit > 1 else {}}


def _baseline_1(cells: Float32, spread: Float32, troubled: bool) -> dict[str, Any]:
    """A cell was the means, then the sample rate, whether calibrated, the rpm and the count. One spread served all."""
    means, column = cells[:, : len(_LEARNT_1)].copy(), _LEARNT_1.index
    counts, variances = np.repeat(cells[:, -1:], len(_LEARNT_1), axis=1), np.zeros_like(means)
    levels = column("impulsiveness_db")  # Its own mean was kept near the top of its range, so it needs no spread.
    variances[:, :levels] = spread[:levels] ** 2
    means[:, column("sampling_error_db")] *= LOG_POWER_SPREAD_DB
    rms = 10 ** (means[:, column("steady_rms_db")].astype(np.float64) / 20)
    means[:, column("spectral_flatness_db")] = spectral_flatness_db(
        BandLevels(means[:, :BANDS], means[:, BANDS], 0), rms
    )
    # Fault frequencies had another scale and another search, whose heights come out up to 2 dB lower than today's once
    # converted. So they are learnt again. A damaged bearing cannot teach them, and keeps them as a first estimate.
    heights, revolutions = slice(levels + 1, len(_TRENDED_1)), column("revolutions_db")
    means[:, heights] = 10 * np.log10(2 * 10 ** (np.maximum(means[:, heights], 0) / 10) - 1)
    kept = (means[:, revolutions] > 0) * np.minimum(cells[:, -1], BaselineSettings().fewest_readings if troubled else 0)
    counts[:, heights], counts[:, revolutions] = kept[:, None], kept
    return {"names": _LEARNT_1, "conditions": cells[:, -4:-1].tolist(), "tables": np.array([counts, means, variances])}
