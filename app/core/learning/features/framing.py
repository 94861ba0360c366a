"""Cutting a signal into windows at a model's own sample rate.

Windows are cut first, and only then differentiated and resampled, each by itself. So a window is treated alike
whether it comes from a long training recording or is posted alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from app.core.analysis import Analysis
from app.core.arrays import Float32
from app.core.compiled import brief_kernel
from app.core.signal import Example, Signal
from app.errors import InvalidInputError

_GLITCH_CHANGES = 8

FEWEST_SAMPLES = 64
"""No verdict rests on less."""

_ALWAYS_ENOUGH = 1024
"""Every feature is an average, so a model with a longer window still reads this many samples."""

_SLACK = 0.95
"""The share of a model's rate, and of its shortest window, that passes for the whole: 20,000 Hz for 20,480."""

_STRETCHED_BELOW = 8
"""Fewer windows than this may be lengthened to cover their recording. With more, little is left over."""


@dataclass(frozen=True, slots=True)
class Framing:
    sample_rate_hz: float
    window: int
    overlapping: bool = False
    """Windows overlap by half."""
    stretched: bool = False
    """The windows of a short recording grow to cover all of it."""
    velocity: bool = False
    """Samples with no unit are velocities, as all those in training were."""

    def __post_init__(self) -> None:
        if not (1 <= self.sample_rate_hz <= 1e7 and FEWEST_SAMPLES <= self.window <= 1 << 20):
            raise ValueError("the sample rate or the window is out of range")

    @classmethod
    def covering(cls, examples: Sequence[Example]) -> "Framing":
        """The highest rate and the longest window that all of `examples` can fill."""
        rate = min(example.signal.sample_rate_hz for example in examples)
        shortest = min(examples, key=lambda example: example.signal.duration_s)
        length = round(shortest.signal.duration_s * rate)
        if length < FEWEST_SAMPLES:
            raise InvalidInputError(
                f"{shortest.name} gives only {length} samples at {rate:g} Hz, the lowest rate in the data. "
                f"Training needs {FEWEST_SAMPLES} or more from every recording, and does best with 1024 or more."
            )
        velocity = {example.signal.unit for example in examples} - {None} == {"mm/s"}
        return cls(rate, min(length, 1 << 20), velocity=velocity)

    def at_most(self, window: int) -> "Framing":
        return replace(self, window=min(window, self.window))

    def refusal(self, signal: Signal) -> str | None:
        if signal.sample_rate_hz < _SLACK * self.sample_rate_hz:
            return (
                f"A sample rate of {signal.sample_rate_hz:g} Hz does not cover this model's band, which reaches "
                f"{self.sample_rate_hz / 2:g} Hz. Sample at {self.sample_rate_hz:g} Hz or more, or train at your rate."
            )
        needed = min(self.window, _ALWAYS_ENOUGH) * signal.sample_rate_hz / self.sample_rate_hz
        if signal.samples.shape[-1] < _SLACK * needed:
            return (
                f"A window of {signal.samples.shape[-1]} samples is too short for this model. "
                f"Send {round(needed)} or more at {signal.sample_rate_hz:g} Hz."
            )
        return None

    def windows(self, signal: Signal) -> Float32:
        """(recordings, windows, samples) of acceleration. A single recording loses its windows of dead silence."""
        ratio = signal.sample_rate_hz / self.sample_rate_hz
        rows = signal.samples.reshape(-1, signal.samples.shape[-1])
        length = min(round(self.window * ratio), rows.shape[1])
        count = rows.shape[1] // length
        if self.stretched and count < _STRETCHED_BELOW:
            length = rows.shape[1] // count
        if length == rows.shape[1]:
            windows = rows[:, None]
        else:
            windows = sliding_window_view(rows, length, axis=1)[:, :: length // 2 if self.overlapping else length]
            windows = np.require(windows, requirements=["C", "W"])
            if signal.samples.ndim == 1 and 0 < len(silent := constant_rows(windows[0])) < windows.shape[1]:
                windows = np.delete(windows, silent, axis=1)
        if signal.unit == "mm/s" or (self.velocity and signal.unit is None):
            windows = replace(signal, samples=windows, unit="mm/s").as_acceleration().samples
        return resampled(windows, round(length / ratio))


@dataclass(frozen=True)
class FramedView:
    """What the views that read windows of a fixed duration share."""

    framing: Framing

    def window_s(self, signal: Signal) -> float:
        return self.framing.window / self.framing.sample_rate_hz

    def refusal(self, signal: Signal) -> str | None:
        return self.framing.refusal(signal)

    def describe(self) -> dict[str, float]:
        return {"sample_rate_hz": self.framing.sample_rate_hz, "window": self.framing.window}

    def features(self, analysis: Analysis) -> Float32:
        return analysis.once(self)

    def __call__(self, analysis: Analysis) -> Float32:
        windows = self.framing.windows(analysis.signal)
        rows = windows.reshape(-1, windows.shape[2])
        block = max((1 << 16) // rows.shape[1], 1)  # Small enough for every step to stay in the processor's cache.
        if len(rows) <= block:
            features = self.measure(rows)
        else:
            features = np.concatenate([self.measure(rows[at : at + block]) for at in range(0, len(rows), block)])
        return features.reshape(*windows.shape[:2], -1)

    def measure(self, windows: Float32) -> Float32:
        """(windows, samples) at the model's rate to (windows, features)."""
        raise NotImplementedError


def resampled(windows: Float32, length: int) -> Float32:
    """The same span of time in `length` samples.

    The cosine transform cuts off sharply and does not ring at the ends.
    """
    if length == windows.shape[-1]:
        return windows
    spectrum = scipy.fft.dct(windows, norm="forward")
    return np.ascontiguousarray(scipy.fft.idct(spectrum, n=length, norm="forward"), np.float32)


@brief_kernel
def constant_rows(rows: Float32) -> list[int]:
    """The rows that hold one value, but for a glitch or a step, as a dead channel does."""
    constant = []
    for row in range(len(rows)):
        changes = 0
        for index in range(1, rows.shape[1]):
            changes += rows[row, index] != rows[row, index - 1]
            if changes > _GLITCH_CHANGES:
                break
        else:
            constant.append(row)
    return constant
