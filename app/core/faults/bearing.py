"""Damage to a rolling bearing: the evidence for it, how severe it is, and whether the stated bearing fits."""

import math
from dataclasses import dataclass, fields

from app.core.dsp.envelope import HARMONICS
from app.core.dsp.harmonics import SIDEBAND_HARMONICS, WEIGHTS, decibels
from app.core.faults.findings import BEARING, FaultFrequency, Finding, Peak, Severity, count_found, shown
from app.core.indicators import Family
from app.core.severity import BOUNDARIES_MM_S, MOST_TOLERANT
from app.core.signal import Signal

PARTS = {
    "outer_race": "the outer race",
    "inner_race": "the inner race",
    "ball": "a rolling element",
    "cage": "the cage",
    BEARING: "a bearing",
}

_BPFO_PER_ELEMENT = 0.4


@dataclass(frozen=True)
class SeveritySettings:
    """The height of a peak says only how sure a finding is, since a long, clean recording shows a sound bearing's."""

    plan_depth: float = 0.3
    """Modulation depth of the whole signal. Four rigs' sound bearings reach 0.26, and clear faults start at 0.33."""
    plan_mm_s: float = 0.7
    """Or the RMS velocity of the harmonics in the plain spectrum: half of what a new machine may have in all."""
    urgent_mm_s: float = 2.1
    plan_confidence: float = 0.7
    """No repair is planned on a finding that is less sure than this."""
    urgent_depth: float = 1.0
    """The impacts are then all of the vibration. A known level scales it."""
    usual_loudness: float = 1 / 3
    """A sound machine's acceleration over the limit. Impacts that drown a louder machine are the more violent."""


SETTINGS = SeveritySettings()


def finding(
    family: Family, fault: str, confidence: float, damaged: float, loudness: float | None, axial: bool
) -> Finding:
    """`damaged` is the probability that the family is damage of any kind.

    `loudness` is the acceleration over the limit for its speed, where the unit is known.
    """
    peaks = fault_frequency(family, fault)
    return Finding(
        **{part.name: getattr(peaks, part.name) for part in fields(peaks)},
        severity=_severity(family, damaged, loudness, axial, SETTINGS),
        confidence=confidence,
        modulation_depth=round(family.indicators.main_depth, 3),
    )


def _severity(
    family: Family, damaged: float, loudness: float | None, axial: bool, settings: SeveritySettings
) -> Severity:
    depth, velocity = family.indicators.main_depth, family.indicators.velocity_mm_s
    if axial:  # A pedestal gives far more easily along the shaft, so the limits are those of the most flexible machine.
        velocity *= BOUNDARIES_MM_S["medium_rigid"][0] / BOUNDARIES_MM_S[MOST_TOLERANT][0]
    violence = depth if loudness is None else depth * math.sqrt(loudness / settings.usual_loudness)
    slight = max(depth, violence) < settings.plan_depth and velocity < settings.plan_mm_s
    if slight or damaged < settings.plan_confidence:
        return "watch"
    return "urgent" if violence >= settings.urgent_depth or velocity >= settings.urgent_mm_s else "plan"


def expected_peaks(order: float, spacing: float) -> list[tuple[int, int, float]]:
    """The harmonic, the sideband and the order of each peak of a fault with this signature."""
    return [
        (harmonic, side, harmonic * order + side * spacing)
        for harmonic in range(1, HARMONICS + 1)
        for side in ((-1, 0, 1) if spacing and harmonic <= SIDEBAND_HARMONICS else (0,))
    ]


def fault_frequency(family: Family, fault: str) -> FaultFrequency:
    """The peaks of `family`, against those that are expected of it."""
    (expected, spacing), order, hz = family.signature, family.indicators.order, family.window.speed.hz
    heights_db = decibels(family.heights).tolist()
    peaks = [
        Peak.at(harmonic, side, at, harmonic * order + side * spacing, heights_db[harmonic - 1][side + 1], hz)
        for harmonic, side, at in expected_peaks(expected, spacing)
    ]
    harmonics_found, sidebands_found = count_found(peaks)
    return FaultFrequency(
        fault,
        shown(expected * hz),
        shown(expected),
        found_hz=shown(order * hz) if harmonics_found else None,
        found_order=shown(order) if harmonics_found else None,
        prominence_db=round(float(decibels(WEIGHTS @ family.heights[:, 1])), 1),
        harmonics_found=harmonics_found,
        sidebands_found=sidebands_found,
        spectrum="plain" if family.plain else "envelope",
        band_hz=[round(edge, 1) for edge in family.window.spectra.bands_hz[family.band]],
        lines=peaks,
    )


def misfit(found: Finding, signal: Signal, rpm: float) -> str | None:
    """What would explain damage whose part is not known. `rpm` is the speed that was found."""
    if found.fault != BEARING or found.found_order is None:
        return None
    order = found.found_order
    outer, inner = (round(order / share) for share in (_BPFO_PER_ELEMENT, 1 - _BPFO_PER_ELEMENT))
    others = f"the outer race of a bearing with about {outer} rolling elements, or the inner race of one with {inner}"
    if signal.orders is None:
        return f"{order:.2f} times shaft speed would fit {others}. Send the bearing to learn which."
    return (
        f"{order:.2f} times shaft speed does not clearly fit the stated bearing at {rpm:.0f} rpm. It would fit its "
        f"outer race at {rpm * order / signal.orders.bpfo:.0f} rpm, its inner race at "
        f"{rpm * order / signal.orders.bpfi:.0f} rpm, or at this speed {others}. Check the speed, the bearing's make "
        "and its neighbours."
    )
