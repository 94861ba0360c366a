"""Harmonic families in a spectrum: finding the strongest, measuring one, and taking one out.

Positions are in points of the spectrum. A *strength* is ln((1 + power over the noise floor) / 2), and 0 under the
floor: the logarithm lets several modest harmonics outweigh one tall peak.
"""

import numpy as np
from numpy.typing import ArrayLike

from app.core.arrays import Float32, Float64
from app.core.compiled import brief_kernel, kernel
from app.core.dsp.envelope import HARMONICS, POINTS_PER_BIN

RESOLUTION = 1 / 32
"""In orders. Finer spectra are averaged down to it, so that a longer recording gives surer peaks, not taller ones."""
SIDEBAND_HARMONICS = 3
"""The harmonics whose sidebands count."""
WEIGHTS = np.array([1.0, 0.9, 0.7, 0.5, 0.4]) / 3.5
"""Of each harmonic in a family's strength. The low ones survive slip and a narrow band best."""

_MOST_DIVISORS = 32
"""A slow belt's impacts come this much less often than an inner race's."""
_SMEAR = 0.003
"""Slip spreads a peak over at least this fraction of its frequency."""
_HALF_WIDTH = 0.65 * POINTS_PER_BIN
"""Of a steady peak under the taper, in points."""
TONE_POINTS = 2.5
"""The sum of a steady peak's points over its highest."""
_WANDER = 0.0012
"""The fraction by which a harmonic may lie off its place, through drift and the error of its fundamental."""


def decibels(strength: ArrayLike) -> Float64:
    """Strengths as power over the noise floor, in dB. This is the one scale on which heights are shown."""
    return np.asarray(10 * np.log10(2 * np.exp(strength) - 1))


@kernel
def height_at(curve: Float32, position: float) -> float:
    """`curve` between its points, by a parabola through the nearest three; 0 outside it."""
    nearest = int(position + 0.5)
    if not 1 <= nearest < len(curve) - 1:
        return 0.0
    offset = position - nearest
    before, here, after = curve[nearest - 1], curve[nearest], curve[nearest + 1]
    return float(here + 0.5 * offset * (after - before + offset * (after - 2 * here + before)))


@brief_kernel
def peak_width(position: float) -> float:
    """How far from `position` a harmonic that belongs there reaches, in points."""
    return float(np.sqrt(_HALF_WIDTH**2 + (_WANDER * position) ** 2))


@kernel
def discount(power: Float32, spacing: float, by_neighbours: bool) -> None:
    """Take out of `power` (bands, points) the family whose harmonics lie `spacing` points apart.

    Each is taken out whole, or `by_neighbours` only as far as the harmonics either side of it reach. That spares
    another family's peak which happens to fall on one.
    """
    if spacing < 2 * POINTS_PER_BIN:  # Harmonics so close together are not resolved, and pass for the floor.
        return
    count = int(power.shape[1] / spacing) + 1
    heights = np.zeros(count + 2)
    for band in range(len(power)):
        own = power[band]
        for harmonic in range(1, count + 1):
            heights[harmonic] = max(height_at(own, harmonic * spacing) - 1, 0.0)
        heights[0] = heights[1]
        for harmonic in range(1, count + 1):
            height = heights[harmonic]
            if by_neighbours:
                height = min(height, (heights[harmonic - 1] + heights[harmonic + 1]) / 2)
            if height > 1:
                centre = harmonic * spacing
                width = peak_width(centre)
                reach = min(spacing / 2, 6 * width)
                for i in range(int(centre - reach) + 1, min(int(centre + reach) + 1, len(own))):
                    own[i] /= 1 + height / (1 + ((i - centre) / width) ** 4)


def strengths(power: Float32, points_per_order: float) -> Float32:
    """The strength at each point of `power` (bands, points), at the common resolution."""
    heights = at_resolution(power, points_per_order)
    return np.log(heights, out=heights)  # NumPy's takes many at once, and a kernel's one at a time.


@kernel
def at_resolution(power: Float32, points_per_order: float) -> Float32:
    """The exponential of each strength. Neighbouring points that are averaged as widely are taken together."""
    bands, points = power.shape
    out, first = np.ones((bands, points), np.float32), 1
    while first < points:
        half = int(0.5 * max(RESOLUTION * points_per_order, _SMEAR * first))
        last = min(int((half + 1) * 2 / _SMEAR), points - half)
        while last < points - half and int(0.5 * _SMEAR * last) <= half:
            last += 1
        if first <= half or last <= first:  # At either end, fewer are averaged.
            last = first + 1
        low, high = max(first - half, 1), min(first + half, points - 1) + 1
        for band in range(bands):
            total = out[band][first:last]
            total[:] = 0
            for start in range(low, high):
                shifted = power[band][start:]
                for i in range(len(total)):
                    total[i] += shifted[i]
            for i in range(len(total)):
                total[i] = max(np.float32(0.5) + np.float32(0.5 / (high - low)) * total[i], np.float32(1))
        first = last
    return out


@kernel
def pooled(power: Float32) -> Float32:
    """(bands, points) to (points,): the tallest of any band."""
    out = np.zeros(power.shape[1], np.float32)
    for band in range(len(power)):
        for i in range(len(out)):
            out[i] = max(out[i], power[band, i])
    return out


@kernel
def family_heights(curve: Float32, fundamental: float, sidebands: float) -> Float64:
    """(harmonics, 3): the heights of each harmonic's lower sideband, of itself and of its upper sideband."""
    out = np.empty((HARMONICS, 3))
    for harmonic in range(HARMONICS):
        for side in range(3):
            out[harmonic, side] = max(height_at(curve, (harmonic + 1) * fundamental + (side - 1) * sidebands), 0.0)
    return out


@kernel
def fundamentals(low: float, high: float) -> Float64:
    """From `low` to `high`, in steps so small that no family's fifth harmonic falls between two."""
    tried, count = np.empty(int(max(high - low, 0) * HARMONICS / _HALF_WIDTH) + 2), 1
    tried[0] = low
    while tried[count - 1] < high:
        tried[count] = tried[count - 1] + peak_width(HARMONICS * tried[count - 1]) / HARMONICS
        count += 1
    return tried[:count]


@kernel
def best_family(
    strength: Float32, tallest: Float32, plain: Float32, tried: Float64, weights: Float64, sidebands: float
) -> tuple[float, float, int, bool]:
    """The best family with a fundamental in `tried`, each of which counts by its weight.

    Gives its weighted strength, its fundamental, its best band, and whether it shows better still in `plain`.
    `strength` is (bands, points), of envelopes, and `tallest` is that `pooled`. Sidebands `sidebands` points away add
    to a family as far as they come in pairs. `plain` is (points,). A plain spectrum is crowded with tones, so there a
    family counts by the weakest of its first four harmonics.
    """
    bounds, in_plain, totals = np.empty(len(tried)), np.zeros(len(tried)), np.empty(len(strength))
    together, first = tallest.reshape(1, -1), 0
    for row in range(len(tried)):
        if 4 * tried[row] + 0.5 < len(plain):
            in_plain[row] = np.inf
            for harmonic in range(1, 5):
                in_plain[row] = min(in_plain[row], plain[np.uintp(harmonic * tried[row] + 0.5)])
        family_strengths(together, tried[row], sidebands, totals)
        bounds[row] = weights[row] * max(totals[0], in_plain[row])
        first = row if bounds[row] > bounds[first] else first
    best = -1.0, tried[0], 0, False
    for step in range(len(tried)):
        row = first + step if first + step < len(tried) else first + step - len(tried)
        if bounds[row] > best[0]:  # No band can do better than the tallest peaks of all together.
            family_strengths(strength, tried[row], sidebands, totals)
            top = 0
            for band in range(len(totals)):
                top = band if totals[band] > totals[top] else top
            if weights[row] * max(totals[top], in_plain[row]) > best[0]:
                best = weights[row] * max(totals[top], in_plain[row]), tried[row], top, in_plain[row] > totals[top]
    return best


@kernel
def family_strengths(strength: Float32, fundamental: float, sidebands: float, totals: Float64) -> None:
    """Fill `totals` with a family's strength in each band of `strength` (bands, points), by the nearest points."""
    bands, points = strength.shape
    for band in range(bands):
        totals[band] = 0
    for harmonic in range(HARMONICS):
        centre = (harmonic + 1) * fundamental + 0.5
        if centre + sidebands < points:
            at, lower, upper = np.uintp(centre), np.uintp(centre), np.uintp(centre)
            share = 0.0
            if harmonic < SIDEBAND_HARMONICS and 0 < sidebands < centre - 1:
                lower, upper, share = np.uintp(centre - sidebands), np.uintp(centre + sidebands), 0.5
            for band in range(bands):
                peak = strength[band, at]
                paired = min(strength[band, lower], strength[band, upper], peak)
                totals[band] += WEIGHTS[harmonic] * (peak + share * paired)


@kernel
def refined(curve: Float32, fundamental: float) -> float:
    """The fundamental, within one step of `fundamentals`, whose harmonics stand highest in `curve`."""
    best, tallest, step = fundamental, -1.0, peak_width(HARMONICS * fundamental) / HARMONICS / 4
    for offset in (0, -1, 1, -2, 2, -3, 3):
        tried, total = fundamental + offset * step, 0.0
        for harmonic in range(HARMONICS):
            total += WEIGHTS[harmonic] * height_at(curve, (harmonic + 1) * tried)
        if total > tallest:
            best, tallest = tried, total
    return best


@kernel
def remove_family(strength: Float32, whole: Float32, fundamental: float, harmonics: int, sidebands: float) -> None:
    """Erase a family from `strength` (bands, points), with three sidebands to either side if `sidebands` is not 0.

    Sidebands come in pairs, so what stands far over its partner in `whole` is another family's, and stays.
    """
    bands, points = strength.shape
    for harmonic in range(1, min(harmonics, int(points / fundamental) + 1) + 1):
        centre = harmonic * fundamental
        reach = 2 * peak_width(centre)
        for side in range(-3, 4) if sidebands else range(1):
            place, mirror = centre + side * sidebands, int(abs(centre - side * sidebands) + 0.5)
            first, last = max(int(place - reach) + 1, 0), max(min(int(place + reach) + 1, points), 0)
            for band in range(bands):
                limit = np.inf if side == 0 or mirror >= points else 1.5 * whole[band, mirror] + 1
                for i in range(np.uintp(first), np.uintp(last)):
                    strength[band, i] *= strength[band, i] >= limit


@kernel
def tone_powers(power: Float64, fundamental: float) -> Float64:
    """The mean square of each harmonic, where `power` holds that of a tone at its peak."""
    tones = np.zeros(HARMONICS)
    for harmonic in range(HARMONICS):
        centre = (harmonic + 1) * fundamental
        reach = 1.5 * peak_width(centre)
        for i in range(max(int(centre - reach) + 1, 0), min(int(centre + reach) + 1, len(power))):
            tones[harmonic] += power[i] / TONE_POINTS
    return tones


@kernel
def modulation_depth(power: Float32, unit: Float32, fundamental: float, points_per_order: float) -> float:
    """How deeply a family's first three harmonics modulate an envelope, where 1 is completely.

    `unit` is the squared depth that one unit of `power` stands for.
    """
    total = 0.0
    for harmonic in range(1, 4):
        centre = harmonic * fundamental
        half = max(2.0, RESOLUTION * points_per_order / 2, 0.005 * centre)
        for i in range(max(int(centre - half) + 1, 0), min(int(centre + half) + 1, len(power))):
            total += (power[i] - 1) * unit[i]
    return float(np.sqrt(max(total, 0.0) / TONE_POINTS))


@kernel
def subharmonic_strength(curve: Float32, fundamental: float, shaft: float) -> float:
    """The strength of the best family of which this one would be only every second, third or later harmonic.

    It is what three quarters of the harmonics in between reach, so that a few sidebands do not pass for it. Those
    on the harmonics of `shaft` have been discounted, and say nothing.
    """
    best = 0.0
    between = np.empty(2 * _MOST_DIVISORS + 2)
    for divisor in range(2, _MOST_DIVISORS + 1):
        step, count, under = fundamental / divisor, 0, 0
        for k in range(1, 2 * divisor + 2 if step > 2 * POINTS_PER_BIN else 0):
            if (
                k != divisor
                and k != 2 * divisor
                and abs(k * step - shaft * np.rint(k * step / shaft)) > peak_width(k * step)
            ):
                between[count] = height_at(curve, k * step)
                count, under = count + 1, under + (between[count] <= best)
                if under > divisor // 2:  # More than a quarter of them all.
                    break
        if count > 2 and under <= count // 4:
            best = np.sort(between[:count])[count // 4]
    return best
