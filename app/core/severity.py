"""Vibration velocity, and its zone under ISO 10816-3:2009 (kept by ISO 20816-3:2022)."""

import math
from bisect import bisect_left
from typing import Literal, TypeAlias

from app.core.arrays import Float32
from app.core.compiled import brief_kernel
from app.core.dsp.spectrum import Spectrum
from app.core.signal import MachineClass, Signal
from app.core.units import MM_S_AT_1_HZ

Zone: TypeAlias = Literal["A", "B", "C", "D"]

ZONES: dict[Zone, str] = {
    "A": "as new",
    "B": "fit for long-term running",
    "C": "fit to run only until it can be repaired",
    "D": "severe enough to cause damage",
}
BOUNDARIES_MM_S: dict[MachineClass, tuple[float, float, float]] = {
    "small": (0.71, 1.8, 4.5),  # Class I of ISO 10816-1:1995, annex B, since part 3 begins at 15 kW.
    "medium_rigid": (1.4, 2.8, 4.5),
    "medium_flexible": (2.3, 4.5, 7.1),
    "large_rigid": (2.3, 4.5, 7.1),
    "large_flexible": (3.5, 7.1, 11.0),
}
MOST_TOLERANT = max(BOUNDARIES_MM_S, key=lambda name: BOUNDARIES_MM_S[name])
"""The class by which a velocity is judged where no class's own limits are known to apply."""

_SPEEDS_RPM = (120.0, 15_000.0)
"""The standard's scope."""
_TOP_HZ = 1000.0
_SLOW_RPM = 600.0
_LOBE = 2
"""Bins to either side of a tone that hold it under a Hann window."""
_FEWEST_CYCLES = 3.0
"""Of a tone whose velocity is then right within 3%."""


def applies(rpm: float | None) -> bool:
    """Whether the standard grades a machine of this speed. One that is not known is taken to be ordinary."""
    return rpm is None or _SPEEDS_RPM[0] <= rpm <= _SPEEDS_RPM[1]


def band_hz(rpm: float | None) -> tuple[float, float]:
    """The band that the standard grades at this speed."""
    return (2.0 if rpm and rpm < _SLOW_RPM else 10.0), _TOP_HZ


def covers_band(signal: Signal) -> bool:
    """Whether a recording has a unit, a cycle of the band's lowest frequency, and a rate for its highest."""
    low, high = band_hz(signal.rpm)
    return bool(signal.unit) and signal.duration_s * low >= 1 - 1e-9 and signal.sample_rate_hz >= 2 * high


def withheld(signal: Signal, rpm: float | None) -> str | None:
    """Why no velocity of this recording could be right within 3%, and what to send; None if it can.

    `rpm` is the speed that was found, here and below.
    """
    low, high = band_hz(signal.rpm or rpm)
    hz = (rpm or signal.rpm or 60 * low) / 60
    if signal.unit is None:
        return "The unit is not known. Send `unit`."
    if signal.sample_rate_hz < 2 * high:
        return f"The band reaches {high:g} Hz. Sample at {2 * high:g} Hz or more."
    if not 0.98 * low <= max(hz, (signal.rpm or 0) / 60) <= high:
        return f"At {60 * hz:.4g} rpm the shaft's own frequency lies outside the band of {low:g} to {high:g} Hz."
    if signal.duration_s < (1 - 1e-9) * (seconds := max(_FEWEST_CYCLES / hz, _LOBE / low)):
        return f"The recording is too short for the band's lowest frequencies. Send {seconds:.2g} s or more."
    return None


def velocity_rms(signal: Signal, spectrum: Spectrum, rpm: float | None) -> float:
    """The RMS velocity in mm/s of one recording, from its own spectrum. A tone on the band's edge counts whole."""
    low, high = band_hz(signal.rpm or rpm)
    resolution = 1 / signal.duration_s
    low = max(min(low, rpm / 60 if rpm else low) - (_LOBE - 0.5) * resolution, (_LOBE - 0.5) * resolution)
    first, last = math.ceil(low / spectrum.hz_per_bin), int((high + _LOBE * resolution) / spectrum.hz_per_bin)
    power = spectrum.power[first : last + 1]
    if signal.unit == "g":
        return MM_S_AT_1_HZ * math.sqrt(_integrated(power, first, spectrum.hz_per_bin, resolution))
    return math.sqrt(power.sum(dtype=float))


@brief_kernel
def _integrated(power: Float32, first: int, hz_per_bin: float, resolution_hz: float) -> float:
    """The sum of the bins from `first` on, each over the square of its frequency.

    The window spreads a tone into lower bins, which count for more. Adding the resolution undoes that.
    """
    total = 0.0
    for i in range(len(power)):
        total += power[i] / (((first + i) * hz_per_bin) ** 2 + resolution_hz**2)
    return total


def zone(velocity_mm_s: float, machine_class: MachineClass) -> Zone:
    """The zone of an RMS velocity. A value on a boundary takes the lower zone."""
    return tuple(ZONES)[bisect_left(BOUNDARIES_MM_S[machine_class], velocity_mm_s)]
