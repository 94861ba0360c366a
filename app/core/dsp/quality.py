"""Signal quality: the marks that clipping, dropouts and a dead sensor leave in a waveform."""

from typing import NamedTuple

import numpy as np

from app.core.arrays import Float32, Float64, Mask
from app.core.compiled import kernel
from app.core.dsp.levels import BAND_BINS, SEGMENT, BandLevels
from app.core.dsp.vectors import extremes

_FEWEST_CLIPPED = 6
"""Fewer samples than this can share an extreme value by chance."""
_CLIPPED_SHARE = 0.001
"""Fewer clipped samples than this share change no level or spectrum."""
_PILE_UP = 3
"""A quantised sine has up to 1 / (sqrt(2) - 1) = 2.4 times as many samples on its extreme as on the next value in."""
_ROUNDING = 16 * float(np.finfo(np.float32).eps)


class Quality(NamedTuple):
    """Each field is (rows,)."""

    clipped_share: Float64
    """The share of the samples that are piled up on the highest value, the lowest or both. Zero unless clipped."""
    dropout_share: Float64
    """The share of the samples in the longest run of one value. Zero if no two neighbours are equal."""

    @property
    def clipped(self) -> Mask:
        return self.clipped_share > 0

    @property
    def constant(self) -> Mask:
        return np.asarray(self.dropout_share == 1)


def quality(samples: Float32) -> Quality:
    """Of (samples,) or (rows, samples), as the converter gave them: filtering or differentiating hides the marks."""
    return Quality(*_shares(np.require(np.atleast_2d(samples), np.float32, ["C", "W"])))


def spectral_flatness_db(levels: BandLevels, rms: Float64) -> Float64:
    """(rows,): the geometric over the arithmetic mean of the power spectrum. About 0 for white noise, else negative.

    The geometric mean leaves out the top band, which lies on the slope of the anti-aliasing filter.
    """
    bins = BAND_BINS[:-1]
    geometric_db = ((levels.bands_db[:, :-1] - 10 * np.log10(bins)) * bins).sum(axis=1) / bins.sum()
    return np.asarray(geometric_db - 10 * np.log10(rms**2 / (SEGMENT // 2) + 1e-30))


@kernel
def _shares(rows: Float32) -> tuple[Float64, Float64]:
    clipped, dropouts = np.zeros(len(rows)), np.empty(len(rows))
    for number in range(len(rows)):
        row = rows[number]
        lowest, highest = extremes(row)
        span = np.float64(highest) - lowest
        share = (_on_rail(row, lowest, span) + _on_rail(row, highest, span)) / len(row)
        clipped[number], dropouts[number] = share * (share >= _CLIPPED_SHARE), _longest_run(row) / len(row)
    return clipped, dropouts


@kernel
def _on_rail(row: Float32, extreme: np.float32, span: float) -> int:
    """How many samples equal `extreme`, if they far outnumber those on the next value in; otherwise 0.

    Coarse quantisation and an exact period repeat the extreme too, but they repeat the next value as often.
    """
    count, within, step = 0, 0, span
    for i in range(len(row)):
        count += int(row[i] == extreme)
    if count < _FEWEST_CLIPPED:
        return 0
    for i in range(len(row)):
        if _ROUNDING * span < abs(np.float64(row[i]) - extreme) < step:
            step = abs(np.float64(row[i]) - extreme)
    if step == span:  # With only two values, nothing shows that the signal would have gone further.
        return 0
    for i in range(len(row)):
        within += int(abs(np.float64(row[i]) - extreme) < 1.1 * step)  # Rounding may have spread that value a little.
    return count if count > _PILE_UP * (within - count) else 0


@kernel
def _longest_run(row: Float32) -> int:
    repeats = longest = run = 0
    for i in range(len(row) - 1):
        repeats += int(row[i] == row[i + 1])
    for i in range(len(row) - 1 if repeats else 0):
        run = (run + 1) * int(row[i] == row[i + 1])
        longest = max(longest, run)
    return longest + 1 if longest else int(len(row) == 1)
