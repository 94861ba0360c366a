"""Band levels of a waveform, which depend little on its length, on a tone or on a stray impact."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from app.core.arrays import Float32
from app.core.compiled import kernel

SEGMENT = 256
"""Samples in each half-overlapping segment. It is fixed, so that the levels of recordings of any length compare."""
_HOP = SEGMENT // 2
_EDGES = np.array([2, 4, 8, 16, 24, 32, 48, 64, 96, 128])
"""In bins: octaves, then half octaves. The two lowest bins hold the offset, drift and the shaft's harmonics."""
BAND_BINS = np.diff(_EDGES)
BANDS = len(BAND_BINS)
BAND_NAMES = tuple(f"band_{number + 1}_db" for number in range(BANDS))

_BLOCKS = 19
"""A row is cut into at most this many blocks of segments, to find a stray impact."""
_BLOCK_LIMIT = 3.0
"""In each band, a block counts for no more than this many times the power of the median block."""
_SILENCE = 1e-30
_HANN = np.hanning(SEGMENT + 1)[:-1]
_TAPER = (_HANN * np.sqrt(2 / (SEGMENT * np.sum(_HANN**2)))).astype(np.float32)
"""Scaled so that the powers of all bins add up to the variance."""


class BandLevels(NamedTuple):
    """In dB over one squared unit of the signal."""

    bands_db: Float32
    """(rows, BANDS): the mean over a band's bins of their log power, plus the band's width in dB.

    It follows noise and resonances, and hardly notices a tone that crosses the band's edge as the speed changes.
    """
    overall_db: Float32
    """(rows,): the power of all bands together, with their tones and every impact.

    The few impacts in a short recording of a slow machine look like stray ones, and show only here.
    """
    segments: int
    """How many segments each level is the mean of."""


def band_edges_hz(sample_rate_hz: float) -> list[float]:
    """The edges of the bands, which are fixed shares of the sample rate."""
    return [int(edge) * sample_rate_hz / SEGMENT for edge in _EDGES]


def band_levels(samples: Float32) -> BandLevels:
    """Of (samples,) or (rows, samples), with at least `SEGMENT` samples."""
    rows = np.require(np.atleast_2d(samples), np.float32, ["C", "W"])
    if rows.shape[1] < SEGMENT:
        raise ValueError(f"band levels need at least {SEGMENT} samples, not {rows.shape[1]}")
    count = (rows.shape[1] - SEGMENT) // _HOP + 1
    levels = _levels(rows, count, _log_bias_db(count))
    return BandLevels(levels[:, :BANDS], levels[:, BANDS], count)


@lru_cache(maxsize=64)
def _log_bias_db(segments: int) -> float:
    """How far the logarithm of a mean of so many powers of noise falls short of the logarithm of the true power."""
    return float(10 / np.log(10) * (np.log(segments) - special.digamma(segments)))


@kernel
def _tapered_segments(samples: Float32, count: int) -> Float32:
    segments = np.empty((count, SEGMENT), np.float32)
    for number in range(count):
        own = samples[number * _HOP :]
        offset = own[0]  # A large one would cost the transform its precision.
        for i in range(SEGMENT):
            segments[number, i] = (own[i] - offset) * _TAPER[i]
    return segments


@kernel
def _levels(rows: Float32, segments: int, bias_db: float) -> Float32:
    """(rows, `BANDS` + 1), with the overall level last."""
    blocks = min(segments, _BLOCKS)
    levels = np.empty((len(rows), BANDS + 1), np.float32)
    powers, totals = np.empty((blocks, _HOP), np.float32), np.empty(blocks, np.float32)
    kept = np.empty(_HOP, np.float32)
    for row in range(len(rows)):
        spectra = fft.rfft(_tapered_segments(rows[row], segments))
        powers[:] = 0
        for block in range(blocks):
            first, last = block * segments // blocks, (block + 1) * segments // blocks
            share = np.float32(1 / (last - first))
            for segment in range(first, last):
                for i in range(_HOP):
                    powers[block, i] += share * (spectra[segment, i].real ** 2 + spectra[segment, i].imag ** 2)
        kept[:], total = 0, 0.0
        for band in range(BANDS):
            low, high = _EDGES[band], _EDGES[band + 1]
            for block in range(blocks):
                totals[block] = _sum(powers[block, low:high])
            total += float(_sum(totals)) / blocks
            ceiling, target = np.float32(_BLOCK_LIMIT) * np.sort(totals)[blocks // 2], kept[low:high]
            for block in range(blocks):
                weight = np.float32((ceiling / totals[block] if totals[block] > ceiling else 1) / blocks)
                power = powers[block, low:high]
                for i in range(high - low):
                    target[i] += weight * power[i]
            logarithms = 0.0
            for i in range(0, high - low, 2):
                logarithms += np.log((target[i] + _SILENCE) * (target[i + 1] + _SILENCE))
            levels[row, band] = 10 / np.log(10) * (logarithms / (high - low) + np.log(high - low)) + bias_db
        levels[row, BANDS] = 10 * np.log10(total + _SILENCE)
    return levels


@kernel
def _sum(values: Float32) -> np.float32:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return total
