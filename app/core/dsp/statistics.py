"""Time-domain statistics of a waveform: its moments, and its impulsiveness."""

from typing import NamedTuple

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.compiled import kernel
from app.core.dsp.vectors import extremes, mean_of

_BLOCKS = 16
_DROPPED_BLOCKS = 2
"""One stray impact can straddle two blocks."""


class Statistics(NamedTuple):
    """Each field is (rows,). All are taken about the mean, and all are zero for a constant row."""

    skewness: Float64
    kurtosis: Float64
    """3 for Gaussian noise."""
    rms: Float64
    """In the signal's unit, as is `peak`."""
    peak: Float64

    @property
    def crest_factor(self) -> Float64:
        return np.asarray(np.divide(self.peak, self.rms, out=np.zeros_like(self.rms), where=self.rms > 0))


def moments(samples: Float32) -> Float64:
    """(..., samples) to (..., 4): the fields of `Statistics`, in its order."""
    rows = np.require(samples, np.float32, ["C", "W"]).reshape(-1, samples.shape[-1])
    return _moments(rows).reshape(*samples.shape[:-1], len(Statistics._fields))


@kernel
def _moments(rows: Float32) -> Float64:
    features, length = np.zeros((len(rows), 4)), rows.shape[1]
    for row in range(len(rows)):
        own = rows[row]
        mean, second, third, fourth = mean_of(own), 0.0, 0.0, 0.0
        for i in range(length):
            deviation = own[i] - mean
            square = deviation * deviation
            second, third, fourth = second + square, third + square * deviation, fourth + square * square
        lowest, highest = extremes(own)
        peak = max(highest - mean, mean - lowest)
        if second > 0:
            rms = np.sqrt(second / length)
            features[row, 0], features[row, 1] = third / second / rms, fourth / second / second * length
            features[row, 2], features[row, 3] = rms, peak
    return features


@kernel
def steady_rms(rows: Float32) -> Float64:
    """(rows, samples) to (rows,): the RMS of a row's median sixteenth, which no stray impact moves."""
    result, squares = np.empty(len(rows)), np.empty(min(_BLOCKS, rows.shape[1]))
    length = rows.shape[1] // len(squares)
    for row in range(len(rows)):
        mean = mean_of(rows[row])
        for block in range(len(squares)):
            samples, total = rows[row][block * length :], 0.0
            for i in range(length):
                total += (samples[i] - mean) ** 2
            squares[block] = total / length
        result[row] = np.sqrt(np.median(squares))
    return result


@kernel
def impulsiveness_db(rows: Float32) -> Float32:
    """(rows, samples) to (rows,): the kurtosis of the second differences, in dB over a Gaussian's 3 and at least 0.

    Differencing removes the tones of shafts and gears, which would keep the kurtosis low. The two most violent
    sixteenths of a row are left out, so that only repeated impacts count.
    """
    length = (rows.shape[1] - 2) // _BLOCKS
    result, squares, fourths = np.zeros(len(rows), np.float32), np.empty(_BLOCKS), np.empty(_BLOCKS)
    for row in range(len(rows)):
        for block in range(_BLOCKS):
            samples = rows[row, block * length : (block + 1) * length + 2]
            second = fourth = 0.0
            for i in range(length):
                square = np.float64((samples[i + 2] - samples[i + 1]) - (samples[i + 1] - samples[i])) ** 2
                second, fourth = second + square, fourth + square * square
            squares[block], fourths[block] = second, fourth
        for _ in range(_DROPPED_BLOCKS):
            worst = fourths.argmax()
            squares[worst] = fourths[worst] = 0
        if squares.sum() > 0:
            kurtosis = fourths.sum() / squares.sum() ** 2 * length * (_BLOCKS - _DROPPED_BLOCKS)
            result[row] = 10 * np.log10(max(kurtosis / 3, 1))
    return result
