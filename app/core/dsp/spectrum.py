"""The plain spectrum of a whole recording: its tones, its noise floor, and how far up it holds anything."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from app.core.arrays import Float32
from app.core.dsp.envelope import noise_floor
from app.core.lazy import lazy

_FLOOR_STRETCHES = 48
_FLOOR_BINS = 32
"""The floor is made of so many medians, each of at least so many bins."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    power: Float32
    """(bins,): each bin's share of the mean square, so that they add up to it."""
    hz_per_bin: float
    tone_bins: float
    """The sum of a tone's bins over its highest."""

    @classmethod
    def of(cls, samples: Float32, sample_rate_hz: float) -> "Spectrum":
        """Under a Hann window, since integrating to velocity magnifies whatever leaks to low frequencies."""
        length, padded = len(samples), fft.next_fast_len(len(samples), real=True)
        taper = _hann(length)
        tapered = samples * taper
        tapered -= np.float32(tapered.sum(dtype=np.float64) / (length / 2)) * taper
        bins = fft.rfft(tapered * np.float32(np.sqrt(2 / (padded * length * 3 / 8))), padded)
        return cls(bins.real**2 + bins.imag**2, sample_rate_hz / padded, 1.5 * padded / length)

    @lazy
    def floor(self) -> Float32:
        """(bins,): `power` without its tones."""
        return noise_floor(self.power, max(len(self.power) // _FLOOR_STRETCHES, _FLOOR_BINS))

    @property
    def resonance_db(self) -> float:
        """How far the floor's tallest hump stands over the higher of the lowest points on its two sides."""
        floor = self.floor
        sides = np.maximum(np.minimum.accumulate(floor), np.minimum.accumulate(floor[::-1])[::-1])
        return float(10 * np.log10((floor / sides).max()))

    def bandwidth_hz(self, range_db: float) -> float:
        """The highest frequency at which the floor is within `range_db` of its own highest."""
        return float(np.flatnonzero(self.floor >= self.floor.max() * 10 ** (-range_db / 10))[-1] * self.hz_per_bin)


@lru_cache(maxsize=4)
def _hann(length: int) -> Float32:
    return np.asarray(np.sin(np.linspace(0, np.pi, length, endpoint=False, dtype=np.float32)) ** 2)
