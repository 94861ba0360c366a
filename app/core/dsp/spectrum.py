"""The plain spectrum of a whole recording: its tones, its noise floor, and how far up it holds anything."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from app.core.arrays import Float32
from app.core.compiled import brief_kernel, kernel
from app.core.dsp.envelope import noise_floor
from app.core.dsp.vectors import power_of, sine_window, tallest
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
        padded = fft.next_fast_len(len(samples), real=True)
        power = _power(np.require(samples, np.float32, ["C", "W"]), padded)
        return cls(power, sample_rate_hz / padded, 1.5 * padded / len(samples))

    @lazy
    def floor(self) -> Float32:
        """(bins,): `power` without its tones."""
        return noise_floor(self.power, max(len(self.power) // _FLOOR_STRETCHES, _FLOOR_BINS))

    @property
    def resonance_db(self) -> float:
        """How far the floor's tallest hump stands over the higher of the lowest points on its two sides."""
        return 10 * math.log10(_tallest_hump(self.floor))

    def bandwidth_hz(self, range_db: float) -> float:
        """The highest frequency at which the floor is within `range_db` of its own highest."""
        return _last_within(self.floor, 10 ** (-range_db / 10)) * self.hz_per_bin


@kernel
def _power(samples: Float32, padded: int) -> Float32:
    length = len(samples)
    tapered, hann, total = np.zeros(padded, np.float32), sine_window(length, 0.0), 0.0
    for i in range(length):
        hann[i] *= hann[i]
        total += np.float64(hann[i]) * (samples[i] - samples[0])  # A large offset would cost the sum its precision.
    mean, scale = np.float32(total / (length / 2)), np.float32(np.sqrt(2 / (padded * length * 3 / 8)))
    for i in range(length):
        tapered[i] = (np.float32(np.float64(samples[i]) - samples[0]) - mean) * hann[i] * scale
    return power_of(fft.rfft(tapered))


@brief_kernel
def _tallest_hump(floor: Float32) -> float:
    before, lowest = np.empty_like(floor), floor[0]
    for i in range(len(floor)):
        before[i] = lowest = min(lowest, floor[i])
    hump, lowest = 1.0, floor[-1]
    for i in range(len(floor) - 1, -1, -1):
        lowest = min(lowest, floor[i])
        if floor[i] > hump * max(before[i], lowest):
            hump = floor[i] / np.float64(max(before[i], lowest))
    return hump


@brief_kernel
def _last_within(floor: Float32, share: float) -> int:
    least, last = tallest(floor) * share, len(floor) - 1
    while last and floor[last] < least:
        last -= 1
    return last
