"""Poor lubrication: metal touches metal. It lifts the noise floor at high frequencies, with random impacts."""

from typing import NamedTuple

from app.core.faults.levels import noise_loudness
from app.core.faults.machine import Observed, Symptom, bearing_depth, impulsiveness, saturated

ACTION = "grease the bearing or check its oil, and measure again; if the noise stays, inspect the bearing"
TO_CONFIRM = "a dry bearing hisses loudest on its own housing, and quietens within minutes of greasing"


class Indicators(NamedTuple):
    loudness: float
    """The noise floor's RMS against the limit for this speed."""
    hiss: float
    """The same between the resonances, which a damaged bearing's impacts ring."""
    high_share: float
    """Of the noise, what lies above 5 kHz."""
    top_share: float
    """And what lies above 10 kHz."""
    bandwidth: float
    """How high the recording reaches."""
    crackle: float
    """The impulsiveness of the whole signal."""
    bearing_depth: float
    """Of the strongest family, and then that of the shaft. Their impacts lift the floor too."""
    shaft_depth: float
    bearing_strength: float


def indicators(seen: Observed) -> Indicators:
    tones, top_hz = seen.tones, seen.tones.signal.sample_rate_hz / 2
    above_300_hz = tones.noise_g(300) + 1e-9
    return Indicators(
        loudness=saturated(noise_loudness(tones, tones.noise_g()), 0.6),
        hiss=saturated(noise_loudness(tones, tones.hiss_g), 0.3),
        high_share=tones.noise_g(5000) / above_300_hz,
        top_share=tones.noise_g(10_000) / above_300_hz,
        bandwidth=saturated(top_hz, 6000),
        crackle=saturated(impulsiveness(float(tones.window.spectra.impulsiveness[0])), 0.15),
        bearing_depth=saturated(bearing_depth(seen.families), 0.3),
        shaft_depth=saturated(tones.depth(1), 0.3),
        bearing_strength=saturated(max((one.indicators.main_strength for one in seen.families), default=0), 2.5),
    )


def symptom(seen: Observed) -> Symptom:
    """Greasing is cheap, so it is a sign and never a repair. A floor that needs one is an anomaly besides."""
    noise = f" of {seen.tones.noise_g():.2g} g" if seen.tones.signal.unit else ""
    return Symptom(f"a raised noise floor{noise} at high frequencies, with no fault frequency", ACTION)
