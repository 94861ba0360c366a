"""Envelope analysis of a recording against shaft angle: its windows, each tracked and with its speed found."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from app.core.arrays import Float32, Float64
from app.core.compiled import brief_kernel
from app.core.dsp.envelope import HARMONICS, OrderSpectra, order_spectra
from app.core.dsp.harmonics import modulation_depth
from app.core.dsp.speed import Prior, Speed, shaft_speed
from app.core.dsp.tracking import resampled, speed_course, times_of
from app.core.signal import LINE_FREQUENCIES_HZ, NAMEPLATE_TOLERANCE, Signal

FEWEST_REVOLUTIONS = 6.0
"""With fewer, the peaks of the faults and of the shaft run into each other."""
MOST_REVOLUTIONS = 192.0
"""In one window."""
HIGHEST_ORDER = 19.0
"""Of the families that are sought with no bearing to go by. A large roller bearing's BPFI reaches it."""
ANY_SPEED_HZ = (5.0, 62.0)
"""Where a shaft's speed is sought when nothing is known of it: from 300 to 3,720 rpm."""

_MOST_WINDOWS = 16
"""A longer recording is sampled evenly."""
_BEYOND = 1.25
"""A speed is sought this many times higher and lower than was stated, whatever the tolerance."""
_WIDEST_RANGE = 20.0
"""The most by which a range's top is taken to exceed its bottom."""
_SAMPLES_PER_IMPACT = 8
"""Of the fastest fault. With fewer, no band is wide enough to hold two of its harmonics."""
_LEAST_TOP_ORDER = 35.0
_USUAL_BPFI = 5.5
_SURE_PEAK = 25.0
"""Power over the floor: 14 dB, which noise seldom reaches."""


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """One stretch of a recording. Where the speed changed, its frequencies are those at the mean speed."""

    spectra: OrderSpectra
    speed: Speed
    speed_span: tuple[float, float]
    """The lowest and the highest speed within it, as multiples of the mean."""
    part: slice
    """Of the recording."""
    places: Float64 | None
    """Where in that part the samples at equal steps of shaft angle lie; None if the speed is steady."""

    def cut(self, samples: Float32) -> Float32:
        """The same stretch of a simultaneous channel, tracked in the same way."""
        return samples[self.part] if self.places is None else resampled(samples[self.part], self.places)

    @property
    def points_per_order(self) -> float:
        """At the speed that was found."""
        return self.spectra.points_per_order * self.speed.hz / self.spectra.shaft_hz

    @property
    def has_peaks(self) -> bool:
        """Whether any spectrum has a peak that noise could not make, apart from the hum that a cable picks up."""
        spectra = self.spectra
        hz_per_point = spectra.shaft_hz / spectra.points_per_order
        lowest = int(0.8 * self.speed.hz / hz_per_point) + 1  # A sensor drifts below that.
        return any(_has_peaks(power, lowest, hz_per_point) for power in (spectra.direct, spectra.power[0]))

    @property
    def shaft_depth(self) -> float:
        """How deeply the shaft's own harmonics modulate the envelope of the whole signal."""
        spectra, shaft = self.spectra, self.points_per_order
        return max(modulation_depth(spectra.power[band], spectra.depth[band], shaft, shaft) for band in (0, 1))


@brief_kernel
def _has_peaks(power: Float32, lowest: int, hz_per_point: float) -> bool:
    for i in range(lowest, len(power)):
        if power[i] > _SURE_PEAK:
            hz, off_hum = i * hz_per_point, np.inf
            for line in LINE_FREQUENCIES_HZ:
                off_hum = min(off_hum, abs((hz + line / 2) % line - line / 2))
            if off_hum > 4 * hz_per_point + 0.002 * hz:
                return True
    return False


def prior_of(signal: Signal) -> Prior:
    """What a tachometer, a nameplate, a drive's range or nothing at all says of the speed."""
    if signal.turns is not None:
        hz = float(signal.turns[-1] - signal.turns[0]) / (len(signal.turns) - 1) * signal.sample_rate_hz
        return Prior(hz, hz, hz, hz, 0.0)
    if signal.rpm is not None:
        hz, tolerance = signal.rpm / 60, NAMEPLATE_TOLERANCE if signal.rpm_tolerance is None else signal.rpm_tolerance
        beyond = max(_BEYOND, 1 / (1 - tolerance))
        return Prior(hz / beyond, hz, hz, hz * beyond, tolerance)
    low, high = (rpm / 60 for rpm in signal.rpm_range) if signal.rpm_range else ANY_SPEED_HZ
    high = max(min(high, signal.sample_rate_hz / _SAMPLES_PER_IMPACT / _highest(signal, _USUAL_BPFI)), low)
    low = min(max(low, FEWEST_REVOLUTIONS / signal.duration_s, high / _WIDEST_RANGE), high)
    return Prior(low * (1 - NAMEPLATE_TOLERANCE), low, high, high * (1 + NAMEPLATE_TOLERANCE), NAMEPLATE_TOLERANCE / 2)


def refusal(signal: Signal, samples_per_revolution: float | None = None) -> str | None:
    """Why no fault frequency can be sought in `signal`, and what to send instead; None if they can.

    They are the bearing's, unless slower ones are meant, which need only so many `samples_per_revolution`.
    """
    prior = prior_of(signal)
    if not prior.high:
        return "The machine is stopped (rpm is 0). Send a recording taken while it runs."
    hz = prior.high
    if signal.speed_source == "range" and signal.rpm_range:  # Its middle, since the machine may be anywhere in it.
        hz = math.sqrt(max(signal.rpm_range[0] / 60, hz / _WIDEST_RANGE) * hz)
    if signal.speed_source == "signal":
        if signal.duration_s < 0.5:
            return "The recording is too short to find the shaft's speed in. Send rpm, or a second or more of signal."
    elif (revolutions := signal.duration_s * hz) < FEWEST_REVOLUTIONS * (1 - 1e-9):
        return (
            f"The recording covers {revolutions:.2g} revolutions, too few to tell fault frequencies apart. Send at "
            f"least {FEWEST_REVOLUTIONS / hz:.3g} s at this speed, and best five times that."
        )
    lowest_rate_hz = (samples_per_revolution or _SAMPLES_PER_IMPACT * _highest(signal, _USUAL_BPFI)) * prior.low
    if signal.sample_rate_hz < lowest_rate_hz:
        return (
            f"{signal.sample_rate_hz:g} Hz is too slow a sample rate to show this bearing's impacts at "
            f"{60 * prior.low:g} rpm. Sample at {lowest_rate_hz:.0f} Hz or more, and check rpm."
        )
    return None


def shaft_refusal(signal: Signal) -> str | None:
    """The same for the shaft's first harmonics, which a slow sensor can show where it cannot show the bearing's."""
    return refusal(signal, _SAMPLES_PER_IMPACT) and refusal(signal)


def windows(acceleration: Signal) -> Iterator[Window]:
    """Of one recording that `shaft_refusal` passes."""
    prior, length = prior_of(acceleration), len(acceleration.samples)
    count = math.ceil(acceleration.duration_s * prior.nominal / MOST_REVOLUTIONS)
    for number in sorted({round(step * (count - 1) / (_MOST_WINDOWS - 1)) for step in range(_MOST_WINDOWS)}):
        yield _window(acceleration, slice(number * length // count, (number + 1) * length // count), prior)


def at_clearest_speed(own: Window, *others: Window) -> Window:
    """`own`, with the speed of whichever of these simultaneous windows has the strongest harmonics of the shaft."""
    clearest = max((own, *others), key=lambda one: one.speed.support)
    return own if clearest is own else replace(own, speed=clearest.speed)


def _window(signal: Signal, part: slice, prior: Prior) -> Window:
    samples, rate = signal.samples[part], signal.sample_rate_hz
    length = fft.prev_fast_len(len(samples), real=True)
    expected = [order for one in signal.geometries for order in (one.bpfo, one.bpfi, 2 * one.bsf)]
    expected += [one.order for one in signal.forcing if 2 < one.order < HIGHEST_ORDER]

    def spectra_of(samples: Float32, prior: Prior) -> OrderSpectra:
        top_order = max(HARMONICS * _highest(signal, 0) + 1, _LEAST_TOP_ORDER) * 1.1 * prior.high / prior.nominal
        return order_spectra(samples, rate, prior.nominal, top_order, narrow=True)

    places: Float64 | None = None
    if signal.turns is not None:
        turns = signal.turns[part][:length]
        places = np.interp(np.linspace(turns[0], turns[-1], length), turns, np.arange(length))
        hz = float(turns[-1] - turns[0]) / (length - 1) * rate or prior.nominal
        prior = Prior(hz, hz, hz, hz, 0.0)
    else:
        spectra = spectra_of(samples, prior)
        if (course := speed_course(spectra)) is not None:
            places = times_of(course, length) * length
    span = (1.0, 1.0)
    if places is not None:
        spectra = spectra_of(resampled(samples, places), prior)
        paces = np.diff(places[:: (stride := max(length // 64, 1))]) / stride
        slowest, fastest = np.quantile(
            1 / np.maximum(paces, 0.01), (0.04, 0.96)
        ).tolist()  # The very ends are hardly seen.
        span = (slowest, fastest)
    return Window(spectra, shaft_speed(spectra, prior, np.array(expected, np.float64)), span, part, places)


def _highest(signal: Signal, otherwise: float) -> float:
    """The order of the bearing's fastest fault."""
    return max((max(2.0, one.bpfi, one.bpfo, 2 * one.bsf) for one in signal.geometries), default=otherwise)
