"""What a recording's levels say with no fault frequency: that something is wrong, or that nothing could be seen."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.core import severity
from app.core.analysis import Analysis
from app.core.dsp.ranks import share_of_tallest
from app.core.dsp.statistics import Statistics, moments
from app.core.faults.findings import BEARING_FAULTS, SEVERITIES, Anomaly, Finding, Severity
from app.core.order_analysis import Window
from app.core.tones import Tones


@dataclass(frozen=True)
class LevelSettings:
    limit_g: float = 0.75
    """RMS acceleration at `usual_rpm`. It is a rule of thumb."""
    usual_rpm: float = 1800.0
    limit_rpm: tuple[float, float] = (1200.0, 3600.0)
    """Between these it is in proportion to speed."""
    wrecked_floor: float = 2.0
    """A noise floor this many times the limit needs repair, and at twice that urgently."""
    kurtosis: float = 5.0
    """Of repeated impacts. Gaussian noise has 3."""
    bandwidth_hz: float = 2000.0
    """A bearing's first impacts ring resonances above this. A signal that holds nothing so high cannot clear it."""
    range_db: float = 30.0
    """What lies this far under the rest of a spectrum counts as not there."""
    tone_db: float = 50.0
    """What lies this far under a bare tone is its own leakage, distortion and rounding. A machine's noise is louder."""
    resonance_db: float = 6.0
    """A resonance stands this far over the floor on either side of it, and a sensor's own noise has none."""
    at_rest_g: float = 0.002
    """RMS. An industrial accelerometer's own noise is under it."""


SETTINGS = LevelSettings()

_GRADES: dict[severity.Zone, Severity] = {"A": "none", "B": "none", "C": "plan", "D": "urgent"}
_STRIKING = (*BEARING_FAULTS, "gear", "belt", "looseness", "cavitation", "lubrication")
_SLOW_RPM = 900
"""A speed that is not known is taken to be this, so that each part of a recording holds some revolutions."""
_TONE_BINS = 12
"""Of a few spectral lines."""
_PART_REVOLUTIONS, _MOST_PARTS = 3, 9

_MAYBE_AXIAL = "name the channels horizontal, vertical and axial, since the standard does not grade the axial one"
_TONE = (
    "The signal is a bare tone, without the broadband noise of a running bearing. "
    "Check the sensor and its cable, and that this is the vibration channel."
)
_AT_REST = (
    "Nothing in the signal shows a turning shaft. "
    "Check that the machine was running, that the sensor is on it, and that rpm is right."
)


@dataclass(frozen=True, slots=True)
class Velocity:
    """RMS velocity over the band of ISO 10816-3. The zone needs the machine's class."""

    rms_mm_s: float
    band_hz: list[float]
    zone: severity.Zone | None
    meaning: str | None


def velocity(analysis: Analysis) -> Velocity | None:
    """None where `severity.withheld` gives a reason."""
    return analysis.once(_velocity)


def _velocity(analysis: Analysis) -> Velocity | None:
    signal, rpm = analysis.signal, analysis.rpm
    if severity.withheld(signal, rpm):
        return None
    rms = severity.velocity_rms(signal, analysis.spectrum, rpm)
    graded = signal.machine_class if severity.applies(signal.rpm or rpm) else None
    zone = severity.zone(rms, graded) if graded else None
    return Velocity(rms, list(severity.band_hz(signal.rpm or rpm)), zone, severity.ZONES[zone] if zone else None)


def roughness(analysis: Analysis, velocity_mm_s: float, radial: bool = False) -> Severity:
    """`plan` for a velocity in zone C, and `urgent` in D.

    The standard grades radial vibration. A channel that may be axial is judged as a machine of unknown class is,
    unless it has no direction and the fault is known to be `radial`.
    """
    own = _GRADES[severity.zone(velocity_mm_s, analysis.signal.machine_class or severity.MOST_TOLERANT)]
    tolerant = _GRADES[severity.zone(velocity_mm_s, severity.MOST_TOLERANT)]
    if own == tolerant or (radial and not analysis.signal.direction):
        return own
    return tolerant if may_be_axial(analysis) else own


def may_be_axial(analysis: Analysis) -> bool:
    """Of three axes with no directions one is axial, so only the roughest is not sure to have a radial one as rough."""
    if analysis.signal.direction:
        return analysis.signal.direction == "axial"
    channels, rpm = (analysis.channel, *analysis.others), analysis.rpm
    if len(channels) != 3 or any(one.signal.direction or severity.withheld(one.signal, rpm) for one in channels):
        return False
    own, *others = (severity.velocity_rms(one.signal, one.spectrum, rpm) for one in channels)
    return own > max(others)


def loudness(analysis: Analysis, rpm: float | None) -> float | None:
    """The RMS acceleration over the limit for this speed; None without a unit."""
    return float(analysis.steady_rms[0]) / _limit_g(rpm or SETTINGS.usual_rpm) if analysis.signal.unit else None


def noise_loudness(tones: Tones, noise_g: float) -> float:
    """The same of some of the noise floor."""
    return noise_g / _limit_g(60 * tones.hz)


def _limit_g(rpm: float) -> float:
    slowest, fastest = SETTINGS.limit_rpm
    return SETTINGS.limit_g * min(max(rpm, slowest), fastest) / SETTINGS.usual_rpm


def is_tone(analysis: Analysis) -> bool:
    """Whether the acceleration is a few spectral lines and next to nothing else."""
    return analysis.once(_is_tone)


def _is_tone(analysis: Analysis) -> bool:
    power = analysis.acceleration_spectrum.power
    return 1 - share_of_tallest(power, min(_TONE_BINS, len(power) // 3)) < 10 ** (-SETTINGS.tone_db / 10)


def is_faint(analysis: Analysis, window: Window) -> bool:
    """Whether it is no more than a sensor's own noise and hum."""
    return bool(analysis.signal.unit and analysis.steady_rms[0] < SETTINGS.at_rest_g * min(window.speed.hz / 10, 1))


def blind_spot(analysis: Analysis, window: Window) -> str | None:
    """Why a recording that shows no fault could not have shown one, and what to send instead; None if it could."""
    if is_tone(analysis):
        return _TONE
    if is_faint(analysis, window) or not (
        window.has_peaks or analysis.acceleration_spectrum.resonance_db >= SETTINGS.resonance_db
    ):
        return _AT_REST
    if (top_hz := analysis.acceleration_spectrum.bandwidth_hz(SETTINGS.range_db)) < SETTINGS.bandwidth_hz:
        return (
            f"The signal holds nothing above {top_hz:.0f} Hz, so it can show only late damage to a bearing. "
            f"Send acceleration that reaches {SETTINGS.bandwidth_hz:.0f} Hz, and best 5,000 or more."
        )
    return None


def anomalies(analysis: Analysis, findings: Sequence[Finding]) -> list[Anomaly]:
    """Most severe first. Impacts count only where no finding accounts for them."""
    found, speed = [], velocity(analysis)
    if analysis.quality.clipped[0]:
        found.append(Anomaly("clipping", "the signal is clipped", "widen the input range and measure again", "watch"))
    if severity.covers_band(analysis.signal) and (loud := loudness(analysis, analysis.rpm)) and loud > 1:
        found.append(_high_acceleration(analysis, loud))
    if speed and (high := _high_velocity(analysis, speed, findings)):
        found.append(high)
    explained = any(one.fault in _STRIKING for one in findings)
    if not explained and (kurtosis := analysis.once(_lasting_kurtosis)) > SETTINGS.kurtosis:
        description = f"there are repeated impacts (kurtosis {kurtosis:.1f}) that name no part of the bearing"
        action = "check its lubrication and rolling elements, then look for a rub, looseness or a damaged tooth"
        found.append(Anomaly("impacts", description, action, "watch"))
    return sorted(found, key=lambda anomaly: -SEVERITIES.index(anomaly.severity))


def _high_velocity(analysis: Analysis, speed: Velocity, findings: Sequence[Finding]) -> Anomaly | None:
    grade = roughness(analysis, speed.rms_mm_s)
    if grade == "none" and speed.zone not in ("C", "D"):
        return None
    description = f"the velocity of {speed.rms_mm_s:.1f} mm/s is too high for long-term running"
    if grade == "none":
        action = "check the thrust bearing and the alignment" if analysis.signal.direction else _MAYBE_AXIAL
        return Anomaly("high_velocity", f"{description}, unless it is axial on a radial bearing", action, "watch")
    named = any(one.velocity_mm_s for one in findings)
    action = (
        ("stop soon" if grade == "urgent" else "plan a repair") if named else "check balance, alignment and mounting"
    )
    return Anomaly("high_velocity", description, action, grade)


def _lasting_kurtosis(analysis: Analysis) -> float:
    """What over a quarter of a recording's parts reach. A stray impact, a start or a stop raises only one or two."""
    signal = analysis.acceleration
    count = min(max(int(signal.duration_s * (analysis.rpm or _SLOW_RPM) / 60 / _PART_REVOLUTIONS), 1), _MOST_PARTS)
    parts = signal.samples[: len(signal.samples) // count * count].reshape(count, -1)
    return float(sorted(Statistics(*moments(parts).T).kurtosis.tolist())[3 * (count - 1) // 4])


def _high_acceleration(analysis: Analysis, loud: float) -> Anomaly:
    """A gear's tones can be that loud for years, so only the noise floor makes it more than a sign."""
    rms = float(analysis.steady_rms[0])
    floor = loud * float(analysis.acceleration_spectrum.floor.sum()) ** 0.5 / rms / SETTINGS.wrecked_floor
    grade: Severity = "urgent" if floor > 2 else "plan" if floor > 1 else "watch"
    action = "compare it with a sound machine's, check the lubrication" + (
        " and measure more often" if grade == "watch" else " and inspect the bearing, which may be worn past ringing"
    )
    return Anomaly("high_acceleration", f"the acceleration of {rms:.2g} g is high for this speed", action, grade)
