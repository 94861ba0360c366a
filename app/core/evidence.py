"""What a vibration analyst would show beside a verdict: peaks, levels and what to do.

The advice, the peaks that are counted and the marks on the curves all come from the verdict's own findings.
"""

from dataclasses import dataclass

import numpy as np

from app.core import severity
from app.core.analysis import Analysis
from app.core.bearings import FAULTS, NORMAL, UNKNOWN, FaultOrders
from app.core.diagnosis import Verdict
from app.core.faults import bearing, levels
from app.core.faults.advice import advice
from app.core.faults.findings import MACHINE_FAULTS, Anomaly, FaultFrequency, Finding
from app.core.faults.levels import Velocity
from app.core.inspection import Inspection, inspect
from app.core.learning.model import Model
from app.core.order_analysis import Window
from app.core.signal import NAMEPLATE_TOLERANCE, Signal, SpeedSource

_FEWEST_HARMONICS = 3
"""Of a family that is worth listing as unexplained."""
_SKIRT = 0.015
"""Slip spreads a strong fault's peaks by up to this fraction, and what lies there is no other family."""


@dataclass(frozen=True, slots=True)
class Statistics:
    """About the mean, in `unit` where that is known. Gaussian noise has a kurtosis of 3."""

    rms: float
    peak: float
    crest_factor: float
    kurtosis: float
    unit: str | None


@dataclass(frozen=True, slots=True)
class ShaftSpeed:
    """In the window that the peaks come from."""

    rpm: float
    """The mean."""
    doubt: float
    """Its likely error, as a fraction."""
    lowest_rpm: float
    highest_rpm: float
    source: SpeedSource


@dataclass(frozen=True, slots=True)
class Evidence:
    advice: str
    findings: list[Finding]
    """Every fault found, most severe first."""
    abnormal: bool
    """Whether anything is wrong, with the bearing or not."""
    anomalies: list[Anomaly]
    """What is wrong but names no fault."""
    fault_lines: list[FaultFrequency]
    """Peaks found against peaks expected, for each part of a known bearing."""
    unexplained: list[FaultFrequency]
    """Harmonic families that are not taken for damage, and are neither the shaft's nor the mains'."""
    notes: list[str]
    """Where what was stated does not fit the signal, and what would."""
    measured_rpm: float | None
    speed: ShaftSpeed | None
    orders: FaultOrders | None
    """The bearing's: of several that its designation allows, those that fit the first finding."""
    statistics: Statistics
    velocity: Velocity | None
    missing: str | None
    """Why no fault frequency could be sought, and what to send."""
    velocity_withheld: str | None = None
    """Why `velocity` is null."""


def evidence(analysis: Analysis, model: Model, verdict: Verdict) -> Evidence:
    """For `model`'s verdict on one recording."""
    signal, findings = analysis.signal, list(verdict.findings)
    seen = None if analysis.refusal else inspect(analysis, model)
    window = seen.families[0].window if seen else None if analysis.shaft_refusal else analysis.windows[0]
    speed = _speed(window, signal) if window else None
    # A trained model's verdict on a short window did not need them.
    anomalies = list(verdict.anomalies) if verdict.severity else levels.anomalies(analysis, [])
    fitted = seen.families[0].geometry if seen and seen.damage else None
    return Evidence(
        advice=advice(verdict.label, verdict.reason, findings, anomalies, verdict.trend),
        findings=findings,
        abnormal=verdict.label not in (NORMAL, UNKNOWN)
        and bool(findings or anomalies or verdict.trend or verdict.label in (*FAULTS, *MACHINE_FAULTS)),
        anomalies=anomalies,
        fault_lines=parts(seen) if seen else [],
        unexplained=_unexplained(seen) if seen else [],
        notes=_notes(signal, seen.damage if seen else [], speed) if speed else [],
        measured_rpm=speed.rpm if speed else None,
        speed=speed,
        orders=fitted or signal.orders,
        statistics=_statistics(analysis),
        velocity=levels.velocity(analysis),
        missing=analysis.refusal,
        velocity_withheld=severity.withheld(signal, analysis.rpm),
    )


def _statistics(analysis: Analysis) -> Statistics:
    own = analysis.statistics
    return Statistics(
        own.rms.item(), own.peak.item(), own.crest_factor.item(), own.kurtosis.item(), analysis.signal.unit
    )


def _speed(window: Window, signal: Signal) -> ShaftSpeed:
    rpm, lowest, highest = (round(60 * window.speed.hz * share, 2) for share in (1, *window.speed_span))
    return ShaftSpeed(rpm, round(window.speed.doubt, 4), lowest, highest, signal.speed_source)


def parts(seen: Inspection) -> list[FaultFrequency]:
    """The peaks of each part of a known bearing, damaged or not."""
    by_part = {family.part: family for family in seen.families}
    return [bearing.fault_frequency(by_part[part], part) for part in FAULTS if part in by_part]


def _unexplained(seen: Inspection) -> list[FaultFrequency]:
    damaged = [family.indicators.order for family in seen.families[: len(seen.damage)]]
    others = (family for family in seen.families[len(seen.damage) :] if family.part is None)
    apart = (
        one
        for one in others
        if min(one.indicators.off_shaft, one.indicators.off_mains) > 1
        and all(abs(one.indicators.order / order - 1) > _SKIRT for order in damaged)
    )
    described = (bearing.fault_frequency(family, "unexplained") for family in apart)
    return [one for one in described if one.harmonics_found >= _FEWEST_HARMONICS]


def _notes(signal: Signal, findings: list[Finding], speed: ShaftSpeed) -> list[str]:
    notes, slack = [], 2 * speed.doubt
    low, high = (signal.rpm, signal.rpm) if signal.rpm else signal.rpm_range or (0, np.inf)
    if signal.rpm:
        slack += NAMEPLATE_TOLERANCE if signal.rpm_tolerance is None else signal.rpm_tolerance
    if not low * (1 - slack) <= speed.rpm <= high * (1 + slack):
        stated = f"{low:g} rpm" if low == high else f"{low:g} to {high:g} rpm"
        notes.append(f"The stated speed, {stated}, does not fit the signal, which shows {speed.rpm:.0f} rpm.")
    if findings and (note := bearing.misfit(findings[0], signal, speed.rpm)):
        notes.append(note)
    return notes
