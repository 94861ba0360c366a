"""Order tracking: resampling a recording at equal steps of shaft angle, by a tachometer or by the signal itself.

Without a tachometer, the speed's course is the smooth curve under which the spectra of the signal and of its
envelopes are sharpest. It is sought first in short segments, whose broad peaks forgive a rough curve, and then in
ever longer ones.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from scipy import fft

from app.core.arrays import Complex64, Float32, Float64
from app.core.compiled import kernel
from app.core.dsp.envelope import OrderSpectra
from app.core.dsp.vectors import mean_of, power_of


@dataclass(frozen=True)
class TrackingSettings:
    top_order: float = 14.0
    """The spectra are compared up to here."""
    steepest: float = 0.3
    """The most by which a ramp's ends differ from its mean speed, as a fraction."""
    tallest: float = 300.0
    """Power over the floor at which peaks are cut, or one steady tone of the mains would outweigh the machine's."""
    gain: float = 1.15
    """How many times sharper a curve must make the spectra than a steady speed does. Noise gains less."""


SETTINGS = TrackingSettings()

_SHORTEST_SEGMENT = 6
"""Revolutions."""
_MOST_TERMS = 6
_INTEGRALS = [legendre.leg2poly(legendre.legint(term, lbnd=-1)) for term in np.eye(_MOST_TERMS + 1)[1:]]
_BENDS = np.array([np.pad(one, (0, _MOST_TERMS + 2 - len(one)))[::-1] for one in _INTEGRALS])
"""The integral of each Legendre polynomial from the first, highest power first."""
_MOST_CLIMBS = 3
_AT_ONCE = 8
"""Courses whose segments are transformed together."""
_TAPS, _PHASES = 12, 256
"""Of the windowed sinc that resamples."""


def speed_course(spectra: OrderSpectra, settings: TrackingSettings = SETTINGS) -> Float64 | None:
    """The coefficients, for `times_of`, of the speed's course through a window; None if it is steady."""
    points, slowest = int(settings.top_order * spectra.points_per_order), int(spectra.points_per_order / 2)
    swings = _swings(spectra.power, spectra.whitened, slowest, points, settings.tallest)
    course = _course(swings, spectra.revolutions, settings.top_order, settings.steepest, settings.gain)
    return course if len(course) else None


@kernel
def _swings(power: Float32, whitened: Complex64, first: int, points: int, tallest: float) -> Float32:
    """(3, samples): the whitened signal, its envelope and that of its liveliest band, between two points."""
    liveliest = 1
    for band in range(2, len(power)):
        if mean_of(power[band][:points]) > mean_of(power[liveliest][:points]):
            liveliest = band
    half = fft.next_fast_len(5 * points, True)
    swings, cut = np.empty((3, half), np.float32), np.zeros(half + 1, np.complex64)
    for row, band in enumerate((len(power), 0, liveliest)):
        heights = power_of(whitened[band][:points])
        for i in range(first, len(heights)):
            cut[i] = whitened[band, i] * np.sqrt(tallest / max(heights[i], tallest))
        swing = fft.irfft(cut)
        for i in range(half):
            swings[row, i] = swing[i]
    return swings


@kernel
def _course(swings: Float32, revolutions: float, top_order: float, steepest: float, gain: float) -> Float64:
    """The best even ramp, bent and refined in ever longer segments. Empty if a steady speed does nearly as well."""
    course = np.zeros(min(max(int(revolutions // (2 * _SHORTEST_SEGMENT)), 1), _MOST_TERMS))
    segments = 1 << max(int(np.log2(revolutions / _SHORTEST_SEGMENT)), 0)
    finest = 1 / (revolutions * top_order)
    step = 2 * segments * finest
    reach = int(steepest / step + 0.5)
    steady, faster, slower = _sharpness(swings, _around(course, 8 * finest, 1), 1)
    ramps = np.zeros((2 * reach + 1, len(course)))
    for row in range(len(ramps)):
        ramps[row, 0] = step * (row - reach)
    course[0] = ramps[_sharpness(swings, ramps, segments).argmax(), 0]
    if _climb(swings, course, step, segments) < step / 4 and steady > gain * max(faster, slower):
        return course[:0]
    while step > finest:
        segments, step = max(segments // 2, 1), step / 2
        _climb(swings, course, step, segments)
    return course if _sharpness(swings, _around(course, 0.0, 0), 1)[0] > gain * steady else course[:0]


@kernel
def _around(course: Float64, step: float, terms: int) -> Float64:
    """`course`, and then the same a step up and a step down in each of its first `terms`."""
    courses = np.empty((1 + 2 * terms, len(course)))
    for row in range(len(courses)):
        for term in range(len(course)):
            courses[row, term] = course[term] + step * (row == 2 * term + 1) - step * (row == 2 * term + 2)
    return courses


@kernel
def _climb(swings: Float32, course: Float64, step: float, segments: int) -> float:
    """Move `course` uphill, and give the size of its largest term.

    The terms hardly depend on each other, so all move at once, each to the top of its own parabola.
    """
    for _ in range(_MOST_CLIMBS):
        scores, longest, largest = _sharpness(swings, _around(course, step, len(course)), segments), 0.0, 0.0
        for term in range(len(course)):
            up, down = scores[2 * term + 1] - scores[0], scores[2 * term + 2] - scores[0]
            share = (up - down) / 2 / max(-up - down, abs(up - down) / 2, 1e-12)
            course[term] += share * step
            longest, largest = max(longest, abs(share)), max(largest, abs(course[term]))
        if longest < 0.5:
            break
    return largest


@kernel
def times_of(course: Float64, count: int) -> Float64:
    """Where `count` equal steps of angle fall, from 0 at the recording's start to 1 at its end.

    The first coefficient is an even ramp in time, solved exactly. The others bend it by the integrals of the Legendre
    polynomials from the second on.
    """
    times, ramp = np.empty(count), course[0]
    for i in range(count):
        angle = 2 * i / count - 1
        times[i] = 0.5 + (ramp / 2 + angle) / (1 + np.sqrt(1 + ramp * ramp + 2 * ramp * angle))
    for term in range(1, len(course)):
        for i in range(count if course[term] else 0):
            angle, bend = 2 * i / count - 1, 0.0
            for power in range(_MOST_TERMS + 2):
                bend = bend * angle + _BENDS[term, power]
            times[i] += course[term] / 2 * bend
    return times


@kernel
def _sharpness(swings: Float32, courses: Float64, segments: int) -> Float64:
    """For each course, the mean of P^1.5 - 1, where P is the resampled segments' power spectrum over its mean.

    They are resampled by the nearest sample, and their ends are rounded.
    """
    curves, samples = swings.shape
    length = fft.next_fast_len(samples // (4 * segments), True)
    taper, places = np.empty(length, np.float32), np.empty((segments, length), np.uint32)
    for i in range(length):
        taper[i] = 1 - (2 * i / (length - 1) - 1) ** 2
    scores = np.empty(len(courses))
    for first in range(0, len(courses), _AT_ONCE):
        warped = np.empty((min(_AT_ONCE, len(courses) - first), curves, segments, length), np.float32)
        for row in range(len(warped)):
            times, flat = times_of(courses[first + row], places.size), places.ravel()
            for i in range(len(flat)):
                flat[i] = min(max(times[i] * samples + 0.5, 0), samples - 1)
            for curve in range(curves):
                for segment in range(segments):
                    for i in range(length):
                        warped[row, curve, segment, i] = taper[i] * swings[curve, places[segment, i]]
        spectra = fft.rfft(warped)
        for row in range(len(warped)):
            scores[first + row] = _concentration(spectra[row])
    return scores


@kernel
def _concentration(spectra: Complex64) -> float:
    curves, segments, bins = spectra.shape
    score = 0.0
    for curve in range(curves):
        power = power_of(spectra[curve, 0])
        for segment in range(1, segments):
            for i in range(bins):
                power[i] += spectra[curve, segment, i].real ** 2 + spectra[curve, segment, i].imag ** 2
        scale, total = np.float32(1 / (mean_of(power) + 1e-30 / bins)), np.float32(0)
        for i in range(bins):
            total += power[i] * scale * np.sqrt(power[i] * scale)
        score += total / bins - 1
    return score


def resampled(samples: Float32, places: Float64) -> Float32:
    """The band-limited signal at `places`, which are counted in samples."""
    return _interpolated(np.require(samples, np.float32, ["C", "W"]), places, _sincs())


@cache
def _sincs() -> Float32:
    offsets = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
    table = np.sinc(offsets) * np.cos(np.pi * offsets / _TAPS) ** 2
    return np.asarray(table / table.sum(axis=1, keepdims=True), np.float32)


@kernel
def _interpolated(samples: Float32, places: Float64, sincs: Float32) -> Float32:
    padded, mean = np.zeros(len(samples) + 2 * _TAPS, np.float32), np.float32(mean_of(samples))
    for i in range(len(samples)):
        padded[_TAPS + i] = samples[i] - mean
    out = np.empty(len(places), np.float32)
    for i in range(len(places)):
        place = min(max(places[i], 0.0), len(samples) - 1.0)
        weights, start = sincs[int((place - int(place)) * _PHASES + 0.5)], int(place) + _TAPS // 2 + 1
        total = np.float32(0)
        for tap in range(_TAPS):
            total += weights[tap] * padded[np.uintp(start + tap)]
        out[i] = total
    return out
