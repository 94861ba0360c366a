"""Motor and pump sets that each ring in their own way. Their signals owe nothing to Brinell's own simulator."""

from typing import NamedTuple

import numpy as np
from scipy.signal import iirpeak, lfilter

RATE_HZ, SAMPLES = 12_800, 16_384


class PumpSet(NamedTuple):
    name: str
    power_kw: float
    rpm: float
    bearing: str
    bpfo: float
    resonances_hz: tuple[float, float]

    def record(self, rng, spall_g=0.0, unbalance_mm_s=0.9):
        """In g. `spall_g` is the size of an outer race's impacts."""
        times, shaft_hz = np.arange(SAMPLES) / RATE_HZ, self.rpm / 60
        samples = 0.03 * rng.standard_normal(SAMPLES)
        for order, mm_s in ((1, unbalance_mm_s), (2, 0.3), (3, 0.1), (6, 0.5)):
            turning = 2 * np.pi * order * shaft_hz
            samples += np.sqrt(2) * mm_s * turning / 9807 * np.sin(turning * times + rng.uniform(0, 2 * np.pi))
        for hertz in self.resonances_hz:
            samples += 0.15 * lfilter(*iirpeak(hertz, 8, RATE_HZ), rng.standard_normal(SAMPLES))
        passes = np.floor(self.bpfo * shaft_hz * times + rng.uniform())
        impacts = spall_g * np.diff(passes, prepend=passes[0]) * rng.lognormal(0, 0.2, SAMPLES)
        ringing = np.exp(-900 * times[:120]) * np.sin(2 * np.pi * self.resonances_hz[1] * times[:120])
        return (samples + np.convolve(impacts, ringing)[:SAMPLES]) * rng.lognormal(0, 0.05)


SETS = (
    PumpSet("P-1", 55, 1480, "6309", 3.05, (700, 2700)),
    PumpSet("P-2", 22, 2940, "6307", 3.06, (1100, 3900)),
    PumpSet("P-10", 110, 1485, "6205", 3.585, (900, 3300)),
)
