"""Envelope spectra of several bands, each over its own noise floor, so that gain and sample rate drop out."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from app.core.arrays import Complex64, Float32, Indices
from app.core.compiled import kernel
from app.core.dsp.vectors import low_spectrum, mean_of, power_of, sine_window, tallest

POINTS_PER_BIN = 2
"""Spectra are padded to twice their resolution, so that a line's peak can be interpolated."""
HARMONICS = 5
"""Of each fault, in every search. The spectra reach that far."""

_LOWEST_BAND = 16.0
"""In orders. A narrower band could not hold the first harmonics of a fault."""
_BAND_RATIO = 2.5
"""Bands start an octave apart and overlap, so that no resonance is only ever seen cut in two."""
_TONE_LIMIT = 2.0
"""Spectral power is clipped at this many times its floor, or any two tones would beat like a fault."""
_NOISE_PEAK = 6.0
"""How far noise alone rises over its floor, somewhere in a few hundred bins."""
_COMB_RUNS = 2
"""To either side. Together they are wider than a gear mesh with its sidebands."""
_DYNAMIC_RANGE = 1e-9
"""Of power. Whitening lifts nothing that is further than this under the strongest part: that is rounding error."""
_FLOOR_ORDERS = 2.0
_FLOOR_BINS = 24
"""A floor is the median of a stretch of at least this many orders and this many bins."""
_MEDIAN_OF = 48
"""A long stretch is thinned to between once and twice as many values."""


@dataclass(frozen=True, slots=True, eq=False)
class OrderSpectra:
    """The spectra of one window. Point i lies at i / `points_per_order` orders of the stated speed."""

    power: Float32
    """(bands, points): envelope power over its floor, near one where there is only noise."""
    depth: Float32
    """(bands, points): the squared depth of modulation that one unit of `power` stands for."""
    direct: Float32
    """(points,): the power of the signal itself over its floor."""
    direct_floor: Float32
    """(points,): the mean square, in the signal's unit, of a tone that would stand as high as that floor."""
    plain: Float32
    """The same for the signal's own power, and for every point up to half the sample rate."""
    whitened: Complex64
    """(bands + 1, points): the complex spectra behind `power` and then `direct`."""
    bands_hz: list[tuple[float, float]]
    impulsiveness: Float32
    """(bands,): the envelope's mean square over its squared mean, 4 / pi for Gaussian noise."""
    points_per_order: float
    shaft_hz: float

    @property
    def revolutions(self) -> float:
        return self.points_per_order / POINTS_PER_BIN


@kernel
def noise_floor(power: Float32, stretch: int) -> Float32:
    """The mean that `power` would have without its peaks: medians of stretches, joined by straight lines."""
    count = max(len(power) // stretch, 1)
    size = len(power) / count
    means, least = _medians(power, count, max(int(size) // _MEDIAN_OF, 1)), 1e-30
    for number in range(count):
        means[number] /= np.log(2.0)
        least = max(least, means[number] * _DYNAMIC_RANGE)
    floor, first = np.empty(len(power), np.float32), 0
    for number in range(count + 1):  # From the middle of the stretch before to that of this one.
        left, right = max(means[max(number - 1, 0)], least), max(means[min(number, count - 1)], least)
        line = floor[first : int((number + 0.5) * size + 0.5)]
        start = (first + 0.5) / size + 0.5 - number
        for i in range(len(line)):
            line[i] = left + (start + i / size) * (right - left)
        first += len(line)
    return floor


@kernel
def _medians(values: Float32, count: int, stride: int) -> Float32:
    """Of every `stride`th value in each of `count` stretches. No value is negative.

    Counting how many lie under each value takes no branches. For so few, that is four times as fast as `np.median`.
    """
    size, room = len(values) / count, 2 * _MEDIAN_OF
    medians, own = np.empty(count, np.float32), np.empty(room, np.float32)
    for number in range(count):
        first = int(number * size)
        length = (int((number + 1) * size) - first + stride - 1) // stride
        own[:] = np.inf
        for i in range(length):
            own[i] = values[np.uintp(first + i * stride)]
        lower = upper = np.float32(0)
        for j in range(length):
            under = np.int32(0)
            for i in range(room):
                under = np.int32(under + (own[i] < own[j]))
            lower = max(lower, own[j] * np.float32(under <= (length - 1) // 2))
            upper = max(upper, own[j] * np.float32(under <= length // 2))
        medians[number] = lower / 2 + upper / 2
    return medians


@kernel
def _scaled(value: np.complex64, factor: np.float32) -> np.complex64:
    return np.complex64(complex(value.real * factor, value.imag * factor))


@kernel
def _without_tones(spectrum: Complex64, stretch: int, spacing: int) -> Complex64:
    """Two rows: the spectrum with its tones clipped, and that divided by its floor (prewhitened).

    The harmonics of very steady impacts are spared. Unlike a lone tone, they stand in every run of `spacing` bins.
    """
    power = power_of(spectrum)
    floor, out = noise_floor(power, stretch), np.empty((2, len(spectrum)), np.complex64)
    peaks = np.empty((len(power) + spacing - 1) // spacing, np.float32)
    for run in range(len(peaks)):
        peaks[run] = tallest(power[run * spacing : (run + 1) * spacing])
    for run in range(len(peaks)):
        reached = peaks[run]
        for other in range(max(run - _COMB_RUNS, 0), min(run + _COMB_RUNS + 1, len(peaks))):
            reached = min(reached, peaks[other])
        for i in range(np.uintp(run * spacing), np.uintp(min((run + 1) * spacing, len(spectrum)))):
            limit = max(np.float32(_TONE_LIMIT) * floor[i], reached - np.float32(_NOISE_PEAK) * floor[i])
            power[i] = np.sqrt(limit / max(limit, power[i]))
            floor[i] = power[i] / np.sqrt(max(floor[i], limit / np.float32(spacing)))
    for i in range(len(spectrum)):
        out[0, i] = _scaled(spectrum[i], power[i])
    for i in range(len(spectrum)):
        out[1, i] = _scaled(spectrum[i], floor[i])
    return out


@kernel
def _envelope_spectrum(band: Complex64, size: int, points: int) -> tuple[Complex64, float]:
    """The first `points` of that of the envelope's relative swing about its mean, and the envelope's impulsiveness."""
    analytic, taper = fft.ifft(band, size), sine_window(size, 0.5)
    swing = np.zeros(POINTS_PER_BIN * size, np.float32)
    weight = mean = square = np.float32(0)
    for i in range(size):
        swing[i] = np.sqrt(analytic[i].real ** 2 + analytic[i].imag ** 2)
        weight, mean, square = weight + taper[i], mean + taper[i] * swing[i], square + taper[i] * swing[i] ** 2
    mean, scale = max(mean / weight, np.float32(1e-30)), np.float32(2) / weight
    for i in range(size):
        swing[i] = (swing[i] / mean - np.float32(1)) * taper[i] * scale
    return low_spectrum(swing, points), square / weight / np.float64(mean) ** 2


@kernel
def _whiten(spectrum: Complex64, stretch: int, whitened: Complex64, power: Float32, floor: Float32) -> None:
    """Fill the last three with the spectrum over its noise floor, that as power, and the floor."""
    plain = power_of(spectrum)
    own = noise_floor(plain, stretch)
    for i in range(len(spectrum)):
        power[i], floor[i] = plain[i] / own[i], own[i]
    for i in range(len(spectrum)):
        whitened[i] = _scaled(spectrum[i], np.float32(1) / np.sqrt(own[i]))
    whitened[len(spectrum) :], power[len(spectrum) :], floor[len(spectrum) :] = 0, 1, 0


@kernel
def _spectra(
    samples: Float32, bands: Indices, stretch: int, bins: int
) -> tuple[Float32, Float32, Complex64, Float32, Float32]:
    """Power, floor and the whitened spectrum, of each band and last of the signal itself; plain; impulsiveness.

    `bands` holds each band's first bin, the one after its last, and the number of samples in its envelope.
    """
    length, points = len(samples), POINTS_PER_BIN * bins
    padded = np.zeros(POINTS_PER_BIN * length, np.float32)
    mean = np.float32(mean_of(samples))
    for i in range(length):
        padded[i] = samples[i] - mean
    peak = max(tallest(padded[:length]), np.float32(1e-30))
    for i in range(length):
        padded[i] /= peak
    spectrum = _without_tones(fft.rfft(padded[:length]), 2 * stretch, bins // HARMONICS + 1)

    shape = len(bands) + 1, points
    power, floor, whitened = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.complex64)
    impulsiveness = np.empty(len(bands), np.float32)
    for row in range(len(bands)):
        first, last, size = bands[row]
        reach = min(points, POINTS_PER_BIN * (last - first))  # An envelope holds nothing faster than its band is wide.
        swing, impulsiveness[row] = _envelope_spectrum(spectrum[min(row, 1)][first:last], size, reach)
        _whiten(swing, POINTS_PER_BIN * stretch, whitened[row], power[row], floor[row])

    taper = sine_window(length, 0.5)
    for i in range(length):
        padded[i] *= taper[i]
    direct = low_spectrum(padded, length + 1)
    _whiten(direct[:points], POINTS_PER_BIN * stretch, whitened[-1], power[-1], floor[-1])
    plain, to_mean_square = power_of(direct), np.float32((np.pi * peak / length) ** 2 / 2)
    for i in range(len(plain)):
        plain[i] *= to_mean_square
    for i in range(points):
        floor[-1, i] *= to_mean_square
    return power, floor, whitened, plain, impulsiveness


def order_spectra(
    samples: Float32, sample_rate_hz: float, shaft_hz: float, top_order: float, narrow: bool = False
) -> OrderSpectra:
    """The spectra of one window, up to `top_order`.

    The first band is the whole signal without its tones, which follows the strongest resonance. The second is the
    whole prewhitened signal, and the rest are parts of that. All are under a sine window, whose peaks are narrower
    than Hann's and leak far less than under none.
    """
    length = fft.prev_fast_len(len(samples), real=True)
    revolutions = length / sample_rate_hz * shaft_hz
    bins = int(top_order * revolutions) + 2
    # An envelope has samples enough that nothing folds back into the bins that are kept.
    bands = [(low, high, max(high - low + bins, 2 * bins)) for low, high in _bands(length // 2 + 1, revolutions)]
    for low, high in _narrow_bands(length // 2 + 1, revolutions) if narrow else ():
        bands.append((low, high, high - low + min(bins, high - low)))
    power, floor, whitened, plain, impulsiveness = _spectra(
        np.require(samples[:length], np.float32, ["C", "W"]),
        np.array([(low, high, fft.next_fast_len(size, True)) for low, high, size in bands]),
        max(round(_FLOOR_ORDERS * revolutions), _FLOOR_BINS),
        bins,
    )
    hz_per_bin = sample_rate_hz / length
    return OrderSpectra(
        power=power[:-1],
        depth=floor[:-1],
        direct=power[-1],
        direct_floor=floor[-1],
        plain=plain,
        whitened=whitened,
        bands_hz=[(low * hz_per_bin, (high - 1) * hz_per_bin) for low, high, _ in bands],
        impulsiveness=impulsiveness,
        points_per_order=POINTS_PER_BIN * revolutions,
        shaft_hz=shaft_hz,
    )


def _bands(bins: int, revolutions: float) -> list[tuple[int, int]]:
    """The first bin of each band and the one after its last."""
    start = max(_LOWEST_BAND * revolutions, bins / 64)
    bands = [(min(round(start), bins // 8), bins)] * 2
    start = _LOWEST_BAND * revolutions * 2 ** math.floor(math.log2(start / (_LOWEST_BAND * revolutions)))
    while 1.3 * start < bins:
        bands.append((round(start), min(round(_BAND_RATIO * start), bins)))
        start *= 2
    return bands


def _narrow_bands(bins: int, revolutions: float) -> list[tuple[int, int]]:
    """Bands of about a third of an octave, side by side, and none narrower than the lowest wide band starts."""
    bands, start = [], max(_LOWEST_BAND * revolutions, bins / 64)
    while (stop := start + max(_LOWEST_BAND * revolutions, start / 3)) < bins:
        bands.append((round(start), round(stop)))
        start = stop
    return bands
