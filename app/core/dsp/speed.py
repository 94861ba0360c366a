"""The shaft's mean speed: the one that explains the most peaks, given what is known of it."""

import math
from typing import NamedTuple

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.compiled import kernel
from app.core.dsp.envelope import HARMONICS, OrderSpectra
from app.core.dsp.harmonics import (
    SIDEBAND_HARMONICS,
    at_resolution,
    family_strengths,
    fundamentals,
    height_at,
    peak_width,
    pooled,
    refined,
)
from app.core.dsp.vectors import tallest


class SpeedSettings(NamedTuple):
    """Costs are in strengths, summed over peaks: one peak 20 dB over the floor is worth about 4."""

    shaft_harmonics: int = 8
    edge_cost: float = 6.0
    """Of a speed at the edge of the stated tolerance. It grows with the square of the distance."""
    wrong_cost: float = 20.0
    """The most that any speed costs, since what was stated may be wrong."""
    unexpected_cost: float = 6.0
    """Of explaining a family as lying at none of the expected orders."""
    slip: float = 0.012
    """The fraction by which a family may lie off its expected order at a cost of one."""


SETTINGS = SpeedSettings()

_FAMILIES = 16
"""The strongest families that each speed tries to explain."""
_STEP = 0.001
"""Between the speeds tried, as a fraction."""
_OVERSHOOT = 1.125
"""The most by which `height_at` exceeds the points that it lies between."""


class Prior(NamedTuple):
    """What is known of a shaft's speed, in Hz. It is sought from `lowest` to `highest`."""

    lowest: float
    low: float
    high: float
    highest: float
    tolerance: float
    """Speeds from `low` to `high` are all as likely. This is the relative doubt beyond them."""

    @property
    def nominal(self) -> float:
        return math.sqrt(self.low * self.high)


class Speed(NamedTuple):
    hz: float
    doubt: float
    """The RMS of the relative error that the signal and the prior leave."""
    support: float
    """The summed strength of the shaft's own harmonics at this speed, over what chance gives."""
    concession: float
    """How much better the shaft's harmonics and the prior alone fit some other speed. Above zero, this speed was
    chosen because it puts a family at an expected order."""


def shaft_speed(spectra: OrderSpectra, prior: Prior, expected: Float64, settings: SpeedSettings = SETTINGS) -> Speed:
    """`expected` holds the orders at which non-synchronous families may lie, and may be empty.

    The shaft's harmonics and the strongest other family are scored together. Scored alone, the harmonics of a family
    near a whole order would pass for those of a slightly faster shaft.
    """
    points_per_hz = spectra.points_per_order / spectra.shaft_hz
    known = spectra.power, spectra.direct, spectra.direct_floor, spectra.points_per_order, points_per_hz
    return Speed(*_likeliest(*known, Prior(*map(float, prior)), expected, settings))


@kernel
def _likeliest(
    power: Float32,
    direct: Float32,
    direct_floor: Float32,
    points_per_order: float,
    points_per_hz: float,
    prior: Prior,
    expected: Float64,
    settings: SpeedSettings,
) -> tuple[float, float, float, float]:
    """The fields of `Speed`."""
    envelope, both = pooled(power), np.empty((2, len(direct)), np.float32)
    usual = np.float32(np.median(envelope))
    for i in range(len(direct)):
        both[0, i], both[1, i] = envelope[i] / usual, direct[i]
    curves = np.log(at_resolution(both, points_per_order))
    peaks = _peaks(both[0], np.ones_like(direct)), _peaks(direct, direct_floor)

    shafts = np.empty(math.ceil(np.log(prior.highest / prior.lowest) / _STEP + 1))
    own, alone, highest_order = np.empty(len(shafts)), np.empty(len(shafts)), 12.0
    for i in range(len(shafts)):
        hz = prior.lowest * np.exp(i * _STEP)
        outside = np.log(max(prior.low / hz, hz / prior.high, 1)) / max(prior.tolerance, _STEP)
        shafts[i] = hz * points_per_hz
        own[i] = _shaft_score(peaks[0], peaks[1], shafts[i], settings.shaft_harmonics)
        alone[i] = own[i] - min(settings.edge_cost * outside**2, settings.wrong_cost)
    for order in expected:
        highest_order = max(highest_order, 1.05 * order)
    scores = np.zeros(len(shafts))
    for fundamental in _strongest(curves[:1], 2 * shafts[0], highest_order * shafts[-1]):
        _explain(curves, peaks, shafts, fundamental, expected, settings, scores)
    for i in range(len(shafts)):
        scores[i] += alone[i]

    best, total, squares = scores.argmax(), 0.0, 0.0
    for i in range(len(shafts)):
        likelihood = np.exp(scores[i] - scores[best])
        total, squares = total + likelihood, squares + likelihood * (i - best) ** 2
    doubt = _STEP * np.sqrt(squares / total + 1)
    return shafts[best] / points_per_hz, doubt, own[best], alone[alone.argmax()] - alone[best]


@kernel
def _peaks(power: Float32, floor: Float32) -> Float32:
    """(points, 3): of the peak that each point is on, the position, the strength, and twice the position's variance.

    A tall peak is placed far more finely than its width, which tells a shaft's first harmonics from their neighbours.
    `power` is over `floor`, whose slope would move it.
    """
    peaks = np.zeros((len(power), 3), np.float32)
    peaks[:, 2] = 1
    for i in range(2, len(power) - 2):
        if power[i] > 2 and floor[i] > 0 and power[i - 1] < power[i] >= power[i + 1]:
            before, after = power[i - 1] * floor[i - 1] / floor[i], power[i + 1] * floor[i + 1] / floor[i]
            before, here, after = np.log(before + 1), np.log(power[i] + 1), np.log(after + 1)
            position = i + min(max(0.5 * (before - after) / min(before - 2 * here + after, -1e-9), -1.0), 1.0)
            variance = 4 / power[i] + 0.02 + (_STEP * position) ** 2
            for j in range(i - 2, i + 3):
                if abs(position - j) < abs(peaks[j, 0] - j):
                    peaks[j, 0], peaks[j, 1], peaks[j, 2] = position, here - np.log(2.0), 2 * variance
    return peaks


@kernel
def _peak_at(peaks: Float32, position: float) -> float:
    """The strength of the peak at `position`, as far as it may truly lie there."""
    nearest = np.uintp(position + 0.5)
    if nearest >= len(peaks):
        return 0.0
    return float(peaks[nearest, 1] * peaks[nearest, 2] / (peaks[nearest, 2] + (position - peaks[nearest, 0]) ** 2))


@kernel
def _weight(harmonic: float) -> float:
    return float(1 / np.sqrt(np.sqrt(harmonic)))


@kernel
def _shaft_score(envelope: Float32, direct: Float32, shaft: float, harmonics: int) -> float:
    """Peaks at even steps between the harmonics count against a speed.

    Otherwise twice the true one would fit as well, and so would a harmonic of a belt or of a slower shaft.
    """
    score = _peak_at(direct, shaft)
    for peaks in (envelope, direct):
        finer = _finer_family(peaks, shaft)
        for harmonic in range(1, harmonics + 1):
            own, between = _peak_at(peaks, harmonic * shaft), _peak_at(peaks, (harmonic - 0.5) * shaft)
            score += (own - max(between / 2, min(finer, own))) * _weight(harmonic)
    return score


@kernel
def _finer_family(peaks: Float32, shaft: float) -> float:
    """The strength of a family of which the shaft's harmonics would be only every second to seventh."""
    strongest = 0.0
    for parts in range(2, 8):
        weakest = np.inf
        for step in (parts - 1, parts + 1, 2 * parts - 1, 2 * parts + 1):
            if weakest > strongest:
                weakest = min(weakest, _peak_at(peaks, step * shaft / parts))
        strongest = max(strongest, weakest)
    return strongest


@kernel
def _strongest(envelope: Float32, low: float, high: float) -> Float64:
    """The fundamentals of the strongest families in `envelope` (1, points)."""
    tried, total = fundamentals(low, min(high, envelope.shape[1] / 2)), np.empty(1)
    totals, tops, places, count = np.empty(len(tried)), np.empty(len(tried)), np.empty(len(tried)), 0
    for i in range(len(tried)):
        family_strengths(envelope, tried[i], 0.0, total)
        totals[i] = total[0]
    for i in range(1, len(tried) - 1):
        if totals[i - 1] < totals[i] >= totals[i + 1]:
            tops[count], places[count], count = totals[i], tried[i], count + 1
    found = np.empty(min(count, _FAMILIES))
    for number in range(len(found)):
        top = tops[:count].argmax()
        found[number], tops[top] = refined(envelope[0], places[top]), -1
    return found


@kernel
def _given(peaks: Float32, height: float, position: float, shaft: float, harmonics: int) -> float:
    """How much of the peak of this `height` at `position` has already been given to a harmonic of `shaft`."""
    nearest = np.rint(position / shaft)
    if height > 0 and 1 <= nearest <= harmonics and abs(position - shaft * nearest) < peak_width(position):
        return min(_peak_at(peaks, shaft * nearest), height) * _weight(nearest)
    return 0.0


@kernel
def _explain(
    curves: Float32,
    peaks: tuple[Float32, Float32],
    shafts: Float64,
    fundamental: float,
    expected: Float64,
    settings: SpeedSettings,
    scores: Float64,
) -> None:
    """Raise each speed's score to what this family and its sidebands add, less the cost of the order that it then has.

    `curves` and `peaks` are of the envelopes and of the plain spectrum, which counts half.
    """
    envelope, (envelope_peaks, plain_peaks), harmonics = curves[0], peaks, settings.shaft_harmonics
    heights, plain, whole, most_from_sidebands = np.empty(HARMONICS), np.empty(HARMONICS), 0.0, 0.0
    for k in range(HARMONICS):
        centre = (k + 1) * fundamental
        heights[k], plain[k] = height_at(envelope, centre), height_at(curves[1], centre)
        whole += heights[k] + plain[k] / 2
        if k < SIDEBAND_HARMONICS:
            lower = _most(envelope, centre - shafts[-1], centre - shafts[0])
            most_from_sidebands += min(lower, _most(envelope, centre + shafts[0], centre + shafts[-1]))
    width = peak_width(HARMONICS * fundamental) / HARMONICS
    for i in range(len(shafts)):
        shaft, order = shafts[i], fundamental / shafts[i]
        cost = min(settings.unexpected_cost, 1 + ((fundamental - shaft * np.rint(order)) / width) ** 2)  # Vanes, say.
        for j in range(len(expected)):
            cost = min(cost, ((order - expected[j]) / (expected[j] * settings.slip)) ** 2)
        total = whole - cost
        if total + most_from_sidebands <= scores[i]:
            continue
        for k in range(SIDEBAND_HARMONICS):
            centre = (k + 1) * fundamental
            lower, upper = height_at(envelope, centre - shaft), height_at(envelope, centre + shaft)
            if lower > 0 and upper > 0:
                lower -= _given(envelope_peaks, lower, centre - shaft, shaft, harmonics)
                total += min(lower, upper - _given(envelope_peaks, upper, centre + shaft, shaft, harmonics))
        if total > scores[i]:
            for k in range(HARMONICS):
                total -= _given(envelope_peaks, heights[k], (k + 1) * fundamental, shaft, harmonics)
                total -= _given(plain_peaks, plain[k], (k + 1) * fundamental, shaft, harmonics) / 2
            scores[i] = max(scores[i], total)


@kernel
def _most(curve: Float32, low: float, high: float) -> float:
    """What no height from `low` to `high` exceeds."""
    return _OVERSHOOT * float(tallest(curve[max(int(low) - 1, 0) : max(int(high) + 3, 0)]))
