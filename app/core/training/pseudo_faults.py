"""Pseudo-faults on a target's own healthy signal, for the classes that it lacks (TK-KELM paper, Case 3).

`ood` adds simulated impacts, or a source's faulty recording, to a background segment of the healthy signal. `dcgan`
adds noise whose envelope a DCGAN has synthesised.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Literal, NamedTuple

import numpy as np
from scipy import fft

from app.core.arrays import Float32, Float64
from app.core.bearings import FAULTS, NORMAL
from app.core.faults.findings import MACHINE_FAULTS
from app.core.learning.features.framing import resampled
from app.core.learning.features.order import OrderView
from app.core.learning.settings import SETTINGS
from app.core.signal import Example, Signal
from app.core.simulation.defects import Defect
from app.core.simulation.machine import Machine, random_disturbances
from app.core.simulation.structure import Path, Rotation, log_uniform
from app.core.training.data import Data, Extractor, healthy
from app.errors import InvalidInputError

_PER_CLASS, _IN_ALL, _FEWEST = 80, 400, 25
"""With many classes each gets fewer, but never under the paper's 50 shared between two."""
_ASSUMED_RPM = 1500.0
"""For the tones that disturb a recording whose speed is not known."""
_PLAIN_SAMPLES = 4096
"""The length of a segment or an envelope where there are no revolutions to count, and the least of any segment."""

_ENVELOPE_REVOLUTIONS = 10.0
_ENVELOPES_PER_DONOR = 4
_TALLEST_ENVELOPE = 8.0
"""The multiple of an envelope's mean that the DCGAN's range covers."""


@dataclass(frozen=True, slots=True, eq=False)
class _Background:
    """A segment of a healthy recording, as acceleration."""

    example: Example
    measured_rpm: float | None
    """None where fault frequencies cannot be placed on it."""

    @property
    def signal(self) -> Signal:
        return self.example.signal

    @property
    def rms(self) -> float:
        return float(self.signal.samples.std())

    def replaced(self, label: str, samples: Float32 | Float64) -> Example:
        """It keeps the healthy recording's digest, so the two never straddle a split."""
        return replace(self.example, signal=self.signal.with_samples(samples.astype(np.float32)), label=label)

    def overlaid(self, label: str, fault: Float32 | Float64, ratio: float) -> Example:
        """With `fault` added at `ratio` times the healthy RMS, for as long as both last."""
        length = min(len(fault), len(self.signal.samples))
        centred = fault[:length] - fault[:length].mean()
        gain = ratio * self.rms / (centred.std() or 1.0)
        return self.replaced(label, self.signal.samples[:length] + gain * centred)


class _Job(NamedTuple):
    background: _Background
    donor: Example
    """A source's recording of the class."""
    ratio: float
    """The RMS that the donor's fault is to have, over the background's."""


def pseudo_faults(data: Data, method: Literal["ood", "dcgan"], seed: int, extractor: Extractor) -> list[Example]:
    """Examples of the classes that only the sources have, made on the target's `normal` recordings.

    Disturbed `normal` examples come with them. Empty if the target has no `normal`, or lacks nothing.
    """
    donors: dict[str, list[tuple[Example, list[Example]]]] = {label: [] for label in sorted(data.lacking())}
    for source in data.sources.values():
        own_healthy = healthy(source)
        for example in source:
            if example.label in donors:
                donors[example.label].append((example, own_healthy))
    if not (donors and (recordings := healthy(data.target))):
        return []
    rng, count = np.random.default_rng(seed), max(min(_PER_CLASS, _IN_ALL // len(donors)), _FEWEST)
    recordings = [one for one in recordings if not OrderView().refusal(one.signal)] or recordings
    jobs = [
        _Job(_sample_background(rng, recordings, extractor), choices[choice][0], _ratio(rng, *choices[choice]))
        for choices in donors.values()
        for choice in rng.integers(len(choices), size=count)
    ]
    made = _synthesised(rng, jobs, extractor) if method == "dcgan" else _out_of_distribution(rng, jobs, extractor)
    return made + [_disturbed(rng, _sample_background(rng, recordings, extractor)) for _ in range(count)]


def _sample_background(rng: np.random.Generator, recordings: Sequence[Example], extractor: Extractor) -> _Background:
    """One window of the order view, from anywhere in any of the recordings."""
    example, view = recordings[int(rng.integers(len(recordings)))], OrderView()
    signal, rpm, length = example.signal, None, _PLAIN_SAMPLES
    if not view.refusal(signal):
        rpm = float(np.median([window.rpm or 0.0 for window in extractor.inspected(signal)]))
        length = max(round(view.window_s(signal) * signal.sample_rate_hz), length)
    return _Background(replace(example, signal=_segment(rng, signal, length).as_acceleration()), rpm)


def _segment(rng: np.random.Generator, signal: Signal, length: int) -> Signal:
    """`length` samples from anywhere in a recording, or all that it has."""
    start = rng.integers(max(len(signal.samples) - length, 0) + 1)
    return signal.with_samples(signal.samples[start : start + length])


def _ratio(rng: np.random.Generator, donor: Example, own_healthy: Sequence[Example]) -> float:
    """About how many times louder than its own machine's healthy recordings a faulty one is; any, if there are none."""
    if not (alike := [one.signal for one in own_healthy if one.signal.unit == donor.signal.unit]):
        return log_uniform(rng, 1, SETTINGS.loudest_fault)
    nearest = min(alike, key=lambda signal: abs((signal.rpm or 0.0) - (donor.signal.rpm or 0.0)))
    return float(np.clip(donor.signal.samples.std() / nearest.samples.std(), 1, SETTINGS.loudest_fault)) * _gain(rng)


def _gain(rng: np.random.Generator) -> float:
    return log_uniform(rng, 1 / SETTINGS.gain_change, SETTINGS.gain_change)


def _out_of_distribution(rng: np.random.Generator, jobs: Sequence[_Job], extractor: Extractor) -> list[Example]:
    """Simulate where the damaged part is known, and transplant where the donor's fault frequencies would be right.

    Where both can be done, they are equally likely.
    """
    made = []
    for background, donor, ratio in jobs:
        part = _damaged_part(donor, extractor) if background.measured_rpm else None
        simulate = rng.integers(2) or not _same_bearing(donor.signal, background.signal)
        if part and simulate:
            example = _simulated(rng, background, donor.label, part)
        else:
            example = background.overlaid(donor.label, _retimed(rng, donor.signal, background.signal), ratio)
        # A fault that cannot be found would teach that noise is a fault. Only a real ball is expected to be one such.
        if not part or (part == "ball" and not simulate) or part in _parts_found(example, extractor):
            made.append(example)
    return made


def _parts_found(example: Example, extractor: Extractor) -> list[str]:
    """The commonest first."""
    found = Counter(fault for window in extractor.inspected(example.signal) for fault in window.faults)
    return [fault for fault, _ in found.most_common() if fault in FAULTS]


def _damaged_part(donor: Example, extractor: Extractor) -> str | None:
    """By the label if that names a part, and for the user's own labels by the findings in the recording."""
    if donor.label in (*FAULTS, *MACHINE_FAULTS):
        return donor.label if donor.label in FAULTS else None
    return next(iter(_parts_found(donor, extractor)), None)


def _same_bearing(donor: Signal, background: Signal) -> bool:
    theirs, ours = donor.orders, background.orders
    return bool(donor.rpm and theirs and ours and round(theirs.bpfo / ours.bpfo, 2) == 1)


def _retimed(rng: np.random.Generator, donor: Signal, background: Signal) -> Float32:
    """A segment of `donor` at the background's sample rate, and at its shaft speed where both are known."""
    slowing = background.rpm / donor.rpm if background.rpm and donor.rpm else 1.0
    step = donor.sample_rate_hz / background.sample_rate_hz * slowing
    part = _segment(rng, donor, max(round(len(background.samples) * step), 2)).as_acceleration().samples
    return resampled(part, max(round(len(part) / step), 2))


def _random_machine(rng: np.random.Generator, background: _Background, length: int) -> tuple[Machine, Rotation]:
    """A simulated machine at the background's speed, and `length` samples of its shaft's rotation."""
    rate, seed = background.signal.sample_rate_hz, int(rng.integers(1 << 31))
    rpm = background.measured_rpm or background.signal.rpm or _ASSUMED_RPM
    disturbances = random_disturbances(rng, SETTINGS.strongest_disturbance)
    machine = Machine.random(seed, rpm=rpm, sample_rate_hz=rate, disturbances=disturbances)
    return machine, Rotation.random(rng, length, rate, machine.rpm, machine.speed_drift)


def _simulated(rng: np.random.Generator, background: _Background, label: str, part: str) -> Example:
    """Impacts at the frequencies of the target's own bearing, through a random structure."""
    signal = background.signal
    assert signal.orders
    length, rate = fft.next_fast_len(len(signal.samples), real=True), signal.sample_rate_hz
    force = Defect.random(rng, part).force(rng, _random_machine(rng, background, length)[1], signal.orders)
    ringing = fft.irfft(fft.rfft(force) * Path.of_bearing(rng, rate).response(fft.rfftfreq(length, 1 / rate)), length)
    return background.overlaid(label, ringing, log_uniform(rng, SETTINGS.faintest_fault, SETTINGS.loudest_fault))


def _disturbed(rng: np.random.Generator, background: _Background) -> Example:
    """The healthy signal with another gain and new tones. Without these, any change at all would be a fault."""
    samples = background.signal.samples - background.signal.samples.mean(dtype=np.float64)
    machine, rotation = _random_machine(rng, background, len(samples))
    for modulation in machine.modulations:
        samples *= 1 + modulation.wave(rotation, machine.rpm)
    samples += background.rms * sum(tone.wave(rotation, machine.rpm) for tone in machine.tones)
    return background.replaced(NORMAL, samples * _gain(rng))


def _synthesised(rng: np.random.Generator, jobs: Sequence[_Job], extractor: Extractor) -> list[Example]:
    """One pseudo-fault for each job, from one DCGAN that is trained on all the donors.

    It learns envelopes over a few revolutions, since raw samples would give it only milliseconds, too few to hold a
    fault's period. Each envelope that it makes modulates noise with the spectrum of the donor.
    """
    if not find_spec("torch"):
        raise InvalidInputError(
            "The augmentation `dcgan` needs PyTorch. Install Brinell with its `dcgan` extra, or use `ood`."
        )
    from app.core.training import dcgan

    _, labels = np.unique([job.donor.label for job in jobs], return_inverse=True)
    real = np.array(
        [_envelope(rng, job.donor.signal, dcgan.POINTS) for job in jobs for _ in range(_ENVELOPES_PER_DONOR)]
    )
    made = dcgan.generate(real, labels.repeat(_ENVELOPES_PER_DONOR), labels, int(rng.integers(1 << 31)), extractor.tick)
    examples = []
    for (background, donor, ratio), curve in zip(jobs, made, strict=True):
        span = _envelope_samples(background.signal)
        sound = _retimed(rng, donor.signal, background.signal)[:span]
        spectrum = fft.rfft(sound)
        carrier = fft.irfft(np.abs(spectrum) * np.exp(2j * np.pi * rng.random(len(spectrum))), len(sound))
        envelope = np.interp(np.arange(len(sound)) / span, np.arange(len(curve)) / len(curve), curve)
        examples.append(background.overlaid(donor.label, carrier * (envelope + 1) ** 2, ratio))
    return examples


def _envelope_samples(signal: Signal) -> int:
    """The samples that one of the DCGAN's curves covers."""
    return (
        max(round(_ENVELOPE_REVOLUTIONS * 60 / signal.rpm * signal.sample_rate_hz), 2048)
        if signal.rpm
        else _PLAIN_SAMPLES
    )


def _envelope(rng: np.random.Generator, signal: Signal, points: int) -> Float32:
    """The square root of a segment's RMS envelope, from -1 to 1. A recording that is too short is repeated."""
    span = _envelope_samples(signal)
    samples = np.resize(_segment(rng, signal, span).as_acceleration().samples, span)
    power = np.diff(samples, prepend=samples[0]).astype(np.float64) ** 2
    envelope = np.sqrt(np.add.reduceat(power, np.arange(points) * span // points))
    relative = np.minimum(envelope / (_TALLEST_ENVELOPE * envelope.mean() or 1.0), 1)
    return np.asarray(2 * np.sqrt(relative) - 1, np.float32)
