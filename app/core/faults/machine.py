"""What the machine faults share: what each module is given and gives back, and the scales of its indicators.

Each module has `Indicators`, which lie between 0 and 1 and are all that the classifiers see; `indicators`, which
measures them; and `symptom`, which describes the fault once it is found. None decides whether it is there.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from app.core import severity
from app.core.compiled import brief_kernel
from app.core.faults.findings import Finding, Peak, Severity, count_found, shown
from app.core.indicators import Family
from app.core.lazy import Remembering
from app.core.signal import MachineClass
from app.core.tones import Tones

USUAL_CLASS: MachineClass = "medium_rigid"
"""Against whose limit a fault is looked for where no class is stated."""


@dataclass(eq=False)
class Observed(Remembering):
    """One window of a recording."""

    tones: Tones
    families: Sequence[Family]
    """Empty where the sample rate is too low for a bearing's impacts."""


class Symptom(NamedTuple):
    """How a machine fault shows."""

    description: str
    action: str
    order: float = 0.0
    """Of its fundamental; 0 if it is only noise."""
    harmonics: int = 1
    sidebands: float = 0.0
    """Their spacing, in orders."""
    velocity_mm_s: float | None = None
    """Of its own tones. Its severity is their zone's, or `severity` if that is worse."""
    severity: Severity = "watch"
    depth: float = 0.0
    spectrum: Literal["envelope", "plain"] = "plain"
    rivals: tuple[str, ...] = ()


def saturated(value: float, half: float) -> float:
    """From 0 to 1, and a half at `half`."""
    return value / (value + half) if value > 0 else 0.0


def share(part: float, rest: float) -> float:
    return part / (part + rest + 1e-9)


def level(tones: Tones, velocity_mm_s: float) -> float:
    """A velocity against the limit for long-term running, which gives a half."""
    limit = severity.BOUNDARIES_MM_S[tones.signal.machine_class or USUAL_CLASS][1]
    return saturated(velocity_mm_s, limit)


def height(prominence: float) -> float:
    """A peak's power over the floor: 0 for noise, and a half at about 20 dB."""
    return saturated(math.log(max(prominence / 3, 1)), 3.5)


@brief_kernel
def whole(order: float) -> float:
    """1 at a whole order, and a half at the error of the speed from one."""
    return 1 / (1 + ((order / max(round(order), 1) - 1) / 0.0015) ** 2)


def nearness(order: float, others: Iterable[float], reach: float, otherwise: float = 0.0) -> float:
    """1 at any of `others`, and a half at the fraction `reach` from the nearest; `otherwise` if there are none."""
    return max((1 / (1 + ((order / other - 1) / reach) ** 4) for other in others), default=otherwise)


def impulsiveness(mean_square: float) -> float:
    """An envelope's mean square over its squared mean, as the logarithm of its ratio to Gaussian noise's."""
    return math.log(max(mean_square * math.pi / 4, 1))


def rss(values: Iterable[float]) -> float:
    """The RMS of a sum of tones, from that of each."""
    return math.hypot(*values)


def bearing_depth(families: Sequence[Family]) -> float:
    """How deeply the strongest family that is not on the shaft's harmonics modulates the signal."""
    return max((one.indicators.main_depth for one in families if one.part or one.indicators.off_shaft > 1), default=0)


def finding(tones: Tones, fault: str, symptom: Symptom, grade: Severity, confidence: float) -> Finding:
    """With the peaks that `symptom` names."""
    sides = (-1, 0, 1) if symptom.sidebands else (0,)
    places = [(harmonic, side) for harmonic in range(1, symptom.harmonics + 1) for side in sides if symptom.order]
    orders = [harmonic * symptom.order + side * symptom.sidebands for harmonic, side in places]
    heights = tones.envelope_heights(orders) if symptom.spectrum == "envelope" else tones.measured(orders)[1]
    peaks = [
        Peak.at(harmonic, side, order, order, 10 * math.log10(max(height, 1)), tones.hz)
        for (harmonic, side), order, height in zip(places, orders, heights, strict=True)
    ]
    harmonics_found, sidebands_found = count_found(peaks)
    hz, order, spectra = shown(symptom.order * tones.hz), shown(symptom.order), tones.window.spectra
    return Finding(
        fault,
        hz,
        order,
        found_hz=hz if harmonics_found else None,
        found_order=order if harmonics_found else None,
        prominence_db=max((peak.prominence_db for peak in peaks), default=0.0),
        harmonics_found=harmonics_found,
        sidebands_found=sidebands_found,
        spectrum=symptom.spectrum,
        band_hz=[round(edge, 1) for edge in spectra.bands_hz[0]],
        lines=peaks,
        severity=grade,
        confidence=confidence,
        modulation_depth=round(symptom.depth, 3),
        velocity_mm_s=round(symptom.velocity_mm_s, 2) if symptom.velocity_mm_s and tones.signal.unit else None,
        description=symptom.description,
        action=symptom.action,
        rivals=symptom.rivals,
    )


def in_mm_s(tones: Tones, velocity_mm_s: float) -> str:
    """For a description: the velocity, where the unit is known."""
    return f"{velocity_mm_s:.1f} mm/s" if tones.signal.unit else "a strong vibration"
