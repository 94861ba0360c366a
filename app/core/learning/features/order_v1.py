"""Feature set `order`, version 1: the strength of each bearing fault's harmonics in the envelope spectra.

Stored models were trained on exactly these numbers, so nothing here may change. That is why this module has its own
speed search and its own constants, apart from today's envelope analysis.

A *strength* is log((1 + power over the noise floor) / 2), and 0 under the floor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy import fft

from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64, Mask
from app.core.bearings import FaultOrders
from app.core.compiled import kernel
from app.core.dsp.envelope import order_spectra
from app.core.dsp.harmonics import discount, family_heights, height_at, strengths
from app.core.signal import Signal

_FAULTS = ("outer_race", "inner_race", "ball", "cage")
_OF_A_FAULT = ("strict", "lenient", "first", "second", "third", "higher", "sidebands", "broadband", "depth")
_COLUMNS = (
    *(f"{fault}_{column}" for fault in _FAULTS for column in _OF_A_FAULT),
    *("shaft", "slow_modulation", "tallest_peak", "strongest", "deepest", "impulsiveness", "ball_width", "revolutions"),
)

_HARMONICS = 5
_SIDEBAND_HARMONICS = 3
_SHAFT_HARMONICS = 12
_POINTS_PER_BIN = 2
_RESOLUTION = 1 / 32
"""In orders."""

_FEWEST_REVOLUTIONS, _MOST_REVOLUTIONS = 6.0, 192.0
_FEWEST_REVOLUTIONS_IN_A_PART = 16.0
_SAMPLES_PER_IMPACT = 8
"""Of the fastest fault. With fewer, no band is wide enough to hold two of its harmonics."""
_RPM_TOLERANCE = 0.03
"""Where a signal states none."""
_SLIPS = (-0.015, 0.04)
"""The least and the most by which the cage lags pure rolling, as fractions."""
_USUAL_SLIP = 0.015
_SLIP_COST = 0.3
"""The most that a harmonic family loses, as a share of its strength, for lying far from its expected frequency."""
_SMEAR = 0.003
"""Slip spreads a fault's peak over at least this fraction of its frequency."""
_HARMONIC_WEIGHTS = np.array([1.0, 0.9, 0.7, 0.5, 0.4])
_SIDEBAND_WEIGHT = 0.25
_PEAK_WEIGHT = 0.6
"""A single peak is noisier than a whole family, so it counts for less in a distance."""
_MAINS_HZ = (100.0, 120.0)
_MAINS_IMPULSIVENESS = 1.7
"""In a band more impulsive than this, peaks at twice the line frequency come from impacts."""
_COMPRESSION = 0.25
"""In the speed search, peaks count by this power of their height, so that several modest ones outweigh a tall one."""
_NOISE = 1.25
"""What noise counts for on that scale."""

_BANDS = 9
"""Of the comparison with healthy recordings: half an octave each, down from the top."""
_FRAME_REVOLUTIONS = 10
_SAME_SPEED = 0.1
_USUAL_GAIN_DB = 10.0
"""A rise that most bands share is taken for a change of gain up to this, and beyond it only what all of them share."""
_USUAL_RISE_DB, _PLAIN_RISE_DB = 3.0, 4.0
"""`rise` is 0 up to the first, and most of the way to its limit at the second more."""
_RISE_LIMIT = 1.2
_RISE_FADES = (1.7, 2.7)
"""Between these strengths of the strongest family, so that clear peaks mean the same with no reference."""
_OTHER_MACHINE_DB = -10.0
"""A fault only adds vibration, so a signal with bands this far under the reference comes from another machine."""
_DEPARTS = (1.3, 2.5)
"""`departure` goes from 0 to 1 between these RMS distances, in healthy spreads."""
_UNCOMPARED = 0.3
"""`departure` with no reference at the signal's speed."""

DEPARTURE_DOUBT = 0.5
"""The share of its probability that the healthy class loses at a `departure` of 1."""


@dataclass(frozen=True, slots=True, eq=False)
class HealthyReference:
    """Band levels of a machine's healthy recordings."""

    top_hz: float
    levels: Float64
    """(recordings, bands) in dB."""
    rpm: Float64
    """(recordings,)."""
    bpfo: Float64
    """(recordings,) in orders."""
    spreads: Float64
    """(bands,) in dB: how far healthy windows differ in the shape of their spectra."""

    def __post_init__(self) -> None:
        count = len(self.levels)
        if (self.levels.shape, self.rpm.shape, self.bpfo.shape) != ((count, _BANDS), (count,), (count,)):
            raise ValueError("the references do not agree")
        if self.spreads.shape != (_BANDS,) or self.spreads.min() <= 0 or not self.top_hz > 0:
            raise ValueError("each band needs a frequency and a positive spread")

    def alike(self, rpm: float, bpfo: float) -> Mask:
        """Which recordings are of this speed and this bearing."""
        return (np.abs(self.rpm / rpm - 1) <= _SAME_SPEED) & (np.abs(self.bpfo / bpfo - 1) <= 0.01)


@dataclass(frozen=True, slots=True)
class OrderViewV1:
    """Reads a signal at its own rate, in windows of about `seconds` that hold 16 to 192 revolutions.

    With a `reference` there are two more columns: `rise`, how far the spectrum stands over the healthy one, and
    `departure`, from 0 to 1, how far it differs in any way.
    """

    name: ClassVar[str] = "order"
    version: ClassVar[int] = 1

    seconds: float = 1.0
    reference: HealthyReference | None = None

    def __post_init__(self) -> None:
        if not self.seconds > 0:
            raise ValueError("a window must have a length")

    @property
    def columns(self) -> tuple[str, ...]:
        return (*_COLUMNS, "rise", "departure") if self.reference else _COLUMNS

    def refusal(self, signal: Signal) -> str | None:
        if signal.rpm == 0:
            return "The machine is stopped (rpm is 0). Send a recording taken while it runs."
        if signal.rpm is None or signal.orders is None:
            bearing = "the bearing (a catalogue name, its geometry or its fault orders)"
            missing = [name for name, value in (("rpm", signal.rpm), (bearing, signal.orders)) if value is None]
            return f"Fault frequencies follow from the shaft speed and the bearing. Send {' and '.join(missing)}."
        revolutions = signal.duration_s * signal.rpm / 60
        if revolutions < _FEWEST_REVOLUTIONS * (1 - 1e-9):
            return (
                f"The recording covers {revolutions:.2g} revolutions, too few to tell fault frequencies apart. Send at "
                f"least {_FEWEST_REVOLUTIONS * 60 / signal.rpm:.3g} s at this speed, and best five times that."
            )
        lowest_rate_hz = _SAMPLES_PER_IMPACT * _highest_order(signal.orders) * signal.rpm / 60
        if signal.sample_rate_hz < lowest_rate_hz:
            return (
                f"{signal.sample_rate_hz:g} Hz is too slow a sample rate to show this bearing's impacts at "
                f"{signal.rpm:g} rpm. Sample at {lowest_rate_hz:.0f} Hz or more, and check rpm."
            )
        return None

    def window_s(self, signal: Signal) -> float:
        assert signal.rpm
        shortest, longest = _FEWEST_REVOLUTIONS_IN_A_PART * 60 / signal.rpm, _MOST_REVOLUTIONS * 60 / signal.rpm
        return min(max(self.seconds, shortest), longest)

    def describe(self) -> dict[str, float]:
        references = {"healthy_references": len(self.reference.levels)} if self.reference else {}
        return {"fewest_revolutions": _FEWEST_REVOLUTIONS, **references}

    def features(self, analysis: Analysis) -> Float32:
        return analysis.once(self)

    def __call__(self, analysis: Analysis) -> Float32:
        if self.reference is None:
            rows = [[_window_features(part, row.signal) for part in self._windows(row)] for row in analysis.rows]
            return np.array(rows, np.float32)
        plain, signal = OrderViewV1(self.seconds).features(analysis), analysis.signal
        assert signal.rpm
        assert signal.orders
        contrasts = np.full((*plain.shape[:2], 2), (0, _UNCOMPARED), np.float32)
        references = self.reference.levels[self.reference.alike(signal.rpm, signal.orders.bpfo)]
        if len(references) and self.reference.top_hz < signal.sample_rate_hz / 2:
            for out, row in zip(contrasts, analysis.rows, strict=True):
                levels = [_band_levels(part, signal, self.reference.top_hz) for part in self._windows(row)]
                over = [each - references[np.abs(each - references).sum(axis=1).argmin()] for each in levels]
                out[:] = [(_rise(each), _departure(each, self.reference.spreads)) for each in over]
            level = plain[..., _COLUMNS.index("strongest")].astype(np.float64)
            contrasts[..., 0] *= np.interp(2 * level / (2 - level), _RISE_FADES, [1, 0])
        return np.concatenate([plain, contrasts], axis=2)

    def _windows(self, recording: Analysis) -> Sequence[Float32]:
        signal = recording.acceleration
        assert signal.rpm
        fewest = math.ceil(signal.duration_s * signal.rpm / 60 / _MOST_REVOLUTIONS)
        return np.array_split(signal.samples, max(int(signal.duration_s / self.window_s(signal) + 1e-6), fewest))


def _signatures(orders: FaultOrders) -> Float64:
    """(faults, 4): each one's order, its sidebands' spacing, and the least and the greatest fraction that slip adds."""

    def slipped(slip: float) -> list[float]:
        kept = 1 - slip
        return [orders.bpfo * kept, orders.bpfi + orders.bpfo * slip, 2 * orders.bsf * kept, orders.ftf * kept]

    rolling = np.array(slipped(0.0))
    shifts = np.sort(np.clip(np.array([slipped(slip) for slip in _SLIPS]) / rolling - 1, -0.05, 0.05), axis=0)
    return np.column_stack([rolling, [0.0, 1.0, orders.ftf, 0.0], *shifts])


def _highest_order(orders: FaultOrders) -> float:
    return max(2.0, orders.bpfo, orders.bpfi, 2 * orders.bsf, orders.ftf)


def _window_features(samples: Float32, signal: Signal) -> Float64:
    """`_COLUMNS` of one window of `signal`'s acceleration.

    Strengths are relative to the strongest family's, so that a fault far louder than any in training stays within
    reach of the classifiers' kernels.
    """
    assert signal.rpm
    assert signal.orders
    tolerance = _RPM_TOLERANCE if signal.rpm_tolerance is None else float(signal.rpm_tolerance)
    signatures = _signatures(signal.orders)
    top_order = (_HARMONICS * _highest_order(signal.orders) + 1) * (1.03 + tolerance)
    spectra = order_spectra(samples, signal.sample_rate_hz, signal.rpm / 60, top_order)
    # The cage's few, low peaks say little about the speed.
    ratio = _speed_ratio(spectra.power, spectra.direct, spectra.points_per_order, tolerance, signatures[:3])
    scale = spectra.points_per_order * ratio
    strict, lenient = _without_shaft_and_mains(
        spectra.power, spectra.impulsiveness, scale, spectra.points_per_order / spectra.shaft_hz
    )

    faults, found = np.empty((len(_FAULTS), len(_OF_A_FAULT))), {}
    for fault, row, (order, spacing, lowest, highest) in zip(_FAULTS, faults, signatures.tolist(), strict=True):
        search = order * scale, spacing * scale, lowest, highest
        row[1], band, fundamental = _best_family(lenient, *search)
        row[0], row[7] = _best_family(strict, *search)[0], _PEAK_WEIGHT * _best_family(lenient[:1], *search)[0]
        peaks = family_heights(lenient[band], fundamental, (spacing or 1.0) * scale)
        row[2:7] = *peaks[:3, 1] * _PEAK_WEIGHT, peaks[3:, 1].mean() * _PEAK_WEIGHT, peaks[:3, ::2].mean()
        row[8] = np.log1p(10 * _depth(spectra.power[band], spectra.depth[band], fundamental, scale))
        found[fault] = band, fundamental
    strongest, deepest = faults[:, 1].max(), faults[:, 8].max()
    faults[:, :8] /= 1 + strongest
    faults[:, 8] /= 0.5 + deepest

    # Steady peaks grow with the length of a window, up to the common resolution.
    growth = max(spectra.revolutions * _RESOLUTION, 1)
    shaft = max(family_heights(power, scale, 0.0)[:, 1].mean() for power in spectra.power[:2]) / growth
    slow = spectra.power[:2, int(0.05 * scale) + 1 : int(0.3 * scale) + 2].mean(axis=1).max()
    rivals = np.array([np.log1p(shaft), np.log1p(slow), strict[:, int(1.2 * scale) :].max()]) / (2 + 2 * strongest)
    impulsiveness = 2 * np.log(max(spectra.impulsiveness[:2].max(), 1))
    levels = [2 * strongest / (2 + strongest), 2 * deepest / (1 + deepest), 1.5 * impulsiveness / (1 + impulsiveness)]
    # The strength just beside the ball's first two harmonics. A damaged ball's peaks are broad.
    band, fundamental = found["ball"]
    beside = family_heights(strict[band], fundamental, max(0.01 * fundamental, 1.5 * _POINTS_PER_BIN))[:2, ::2].mean()
    return np.concatenate([faults.ravel(), rivals, levels, [beside / (1 + strongest), np.log(spectra.revolutions) / 4]])


def _without_shaft_and_mains(
    power: Float32, impulsiveness: Float32, points_per_order: float, points_per_hz: float
) -> tuple[Float32, Float32]:
    """Two arrays of strengths, (bands, points).

    The strict one has lost every peak that the shaft or the mains could have made. In the lenient one such a peak
    keeps what it has over its neighbours, since a fault may lie on it.
    """
    strict, lenient = power.copy(), power.copy()
    discount(strict, points_per_order, False)
    discount(lenient, points_per_order, True)
    smooth = impulsiveness < _MAINS_IMPULSIVENESS
    quiet = lenient[smooth]
    for hz in _MAINS_HZ:
        discount(strict, hz * points_per_hz, False)
        discount(strict, hz / 2 * points_per_hz, True)
        discount(quiet, hz / 2 * points_per_hz, True)
        discount(quiet, hz * points_per_hz, True)
    lenient[smooth] = quiet
    return strengths(strict, points_per_order), strengths(lenient, points_per_order)


@kernel
def _unshared(curve: Float32, position: float, shaft: float) -> float:
    """The height at `position`, less the share that a harmonic of `shaft` has already been given."""
    apart = (position - shaft * np.rint(position / shaft)) / _POINTS_PER_BIN
    return float(height_at(curve, position) * apart**2 / (apart**2 + 0.25))


@kernel
def _speed_ratio(
    power: Float32, direct: Float32, points_per_order: float, tolerance: float, signatures: Float64
) -> float:
    """The true speed over the stated one: that at which the shaft's harmonics and one fault's explain the most."""
    pooled = power[0].copy()
    for band in range(1, len(power)):
        pooled = np.maximum(pooled, power[band])
    envelope = (np.maximum(pooled, 1) ** _COMPRESSION - _NOISE).astype(np.float32)
    tones = (np.maximum(direct, 1) ** _COMPRESSION - _NOISE).astype(np.float32)

    step = min(0.5 / (_SHAFT_HARMONICS * points_per_order), 1e-3)
    reach, margin = int(tolerance / step), int(np.abs(signatures[:, 2:]).max() / step) + 1
    families = np.zeros((len(signatures), 2 * (reach + margin) + 1))
    for fault in range(len(signatures)):
        for i in range(families.shape[1]):
            fundamental = signatures[fault, 0] * points_per_order * (1 + (i - reach - margin) * step)
            for harmonic in range(1, _HARMONICS + 1):
                families[fault, i] += height_at(envelope, harmonic * fundamental)

    best, best_score = 1.0, -np.inf
    for i in range(-reach, reach + 1):
        shaft = (1 + i * step) * points_per_order
        score = -((i / max(reach, 1)) ** 2)
        for harmonic in range(1, _SHAFT_HARMONICS + 1):
            weight = 2.0 if harmonic == 1 else 1.0
            score += weight * height_at(tones, harmonic * shaft) + height_at(envelope, harmonic * shaft)
        explained = 0.0
        for fault in range(len(signatures)):
            order, spacing, lowest, highest = signatures[fault]
            centre, first, last = i + reach + margin, int(lowest / step), int(highest / step)
            shift = first + np.argmax(families[fault, centre + first : centre + last + 1])
            fundamental = order * points_per_order * (1 + (i + shift) * step)
            total = -(1 + abs(shift * step / _USUAL_SLIP))  # A fault is free to slip, so it must explain more.
            for harmonic in range(1, _HARMONICS + 1):
                peak = harmonic * fundamental
                total += _unshared(envelope, peak, shaft) + 0.5 * max(_unshared(tones, peak, shaft), 0.0)
                if spacing and harmonic <= _SIDEBAND_HARMONICS:
                    total += 0.5 * _unshared(envelope, peak - spacing * shaft, shaft)
                    total += 0.5 * _unshared(envelope, peak + spacing * shaft, shaft)
            explained = max(explained, total)
        if score + explained > best_score:
            best, best_score = 1 + i * step, score + explained
    return best


@kernel
def _best_family(
    strength: Float32, fundamental: float, sidebands: float, lowest: float, highest: float
) -> tuple[float, int, float]:
    """The mean strength, the band and the fundamental (in points) of the best harmonic family near `fundamental`.

    It may slip by any fraction from `lowest` to `highest`, though the less the likelier.
    """
    step = min(max(0.7 / (fundamental * _HARMONICS), _SMEAR / 4), _USUAL_SLIP / 3)
    weight = _HARMONIC_WEIGHTS.sum() + (2 * _SIDEBAND_HARMONICS * _SIDEBAND_WEIGHT if sidebands else 0)
    best = (-1.0, 0, fundamental)
    for steps in range(int(lowest / step), int(highest / step) + 1):
        slip = steps * step
        tried = fundamental * (1 + slip)
        likelihood = 1 - _SLIP_COST * slip**2 / (slip**2 + _USUAL_SLIP**2)
        for band in range(len(strength)):
            total = 0.0
            for harmonic in range(1, _HARMONICS + 1):
                total += _HARMONIC_WEIGHTS[harmonic - 1] * height_at(strength[band], harmonic * tried)
                if sidebands and harmonic <= _SIDEBAND_HARMONICS:
                    total += _SIDEBAND_WEIGHT * height_at(strength[band], harmonic * tried - sidebands)
                    total += _SIDEBAND_WEIGHT * height_at(strength[band], harmonic * tried + sidebands)
            total *= likelihood / weight
            if total > best[0]:
                best = (total, band, tried)
    return best


@kernel
def _depth(power: Float32, unit: Float32, fundamental: float, points_per_order: float) -> float:
    """How deeply a family modulates the envelope. Unlike its strength, this does not depend on the window's length."""
    total = 0.0
    for harmonic in range(1, 4):
        centre = harmonic * fundamental
        half = max(2.0, _RESOLUTION * points_per_order / 2, 0.005 * centre)
        for i in range(max(int(centre - half) + 1, 0), min(int(centre + half) + 1, len(power))):
            total += (power[i] - 1) * unit[i]
    return float(np.sqrt(max(total, 0.0) / 2.5))


def _band_levels(window: Float32, signal: Signal, top_hz: float) -> Float64:
    """(bands,) in dB: medians over frequency and then over time, which neither tones nor stray impacts move."""
    assert signal.rpm
    count = max(int(len(window) / signal.sample_rate_hz * signal.rpm / 60 / _FRAME_REVOLUTIONS), 1)
    length = fft.prev_fast_len(len(window) // count, real=True)
    frames = (window[: count * length] - window.mean(dtype=np.float64)).reshape(count, length)
    density = np.abs(fft.rfft(frames * np.hanning(length))) ** 2 / (length * signal.sample_rate_hz)
    edges = (top_hz * 2 ** (np.arange(-_BANDS, 1) / 2) * length / signal.sample_rate_hz).astype(int)
    bands = [np.median(density[:, low : high + 1], axis=1) for low, high in pairwise(edges)]
    return np.asarray(10 * np.log10(np.median(bands, axis=1) + 1e-60))


def _departure(differences: Float64, spreads: Float64) -> float:
    """By the spectrum's shape, or by its level where that has moved further than a sensor's mounting moves it."""
    gain = np.median(differences)
    shape = np.sqrt(np.mean(((differences - gain) / spreads) ** 2))
    return float(np.interp(max(shape, _DEPARTS[0] * abs(gain) / _USUAL_GAIN_DB), _DEPARTS, [0, 1]))


def _rise(differences: Float64) -> float:
    """How far the two most raised bands stand over the reference, beyond what a change of gain explains."""
    differences = np.sort(differences)
    lowest = differences[:2].mean()
    gain = max(lowest, np.clip(np.median(differences), 0, _USUAL_GAIN_DB))
    rise = differences[-2:].mean() - gain if lowest > _OTHER_MACHINE_DB else 0.0
    return float(_RISE_LIMIT * np.tanh(max(rise - _USUAL_RISE_DB, 0) / _PLAIN_RISE_DB))
