"""Looseness: a joint that opens and shuts. It cuts the waveform off, which makes many harmonics, and often halves."""

from statistics import median
from typing import NamedTuple

from app.core.faults.machine import Observed, Symptom, bearing_depth, height, in_mm_s, level, rss, saturated, share
from app.core.tones import SHAFT_HARMONICS

ACTION = "check the hold-down bolts, the base and the bearing's fits, and tighten or repair what moves"
TO_CONFIRM = "looseness is strong in one direction, and changes sharply from a foot to its base"

_HALVES = (1 / 2, 3 / 2, 5 / 2, 7 / 2)
_THIRDS = (1 / 3, 2 / 3, 4 / 3, 5 / 3)


class Indicators(NamedTuple):
    harmonics: float
    """The level of the shaft's harmonics together, without the tallest above the third, which may be a pump's vanes."""
    high: float
    """The level of those above the third, from their median."""
    high_share: float
    """That against the first three."""
    fractions: float
    """The level of the halves or of the thirds of shaft speed, from their median."""
    fractions_height: float
    """The prominence that three of either's first four reach."""
    rattle: float
    """How deeply the shaft's harmonics modulate the noise, and then how sharply."""
    rattle_sharpness: float
    bearing_depth: float
    """A damaged bearing's impacts swell once a turn too."""
    geared: float
    """So does a damaged tooth's. This is how clearly there is a mesh tone."""


def indicators(seen: Observed) -> Indicators:
    tones = seen.tones
    low, high = rss(tones.harmonics[:3]), sorted(tones.harmonics[3:])
    usual = median(high) * len(high) ** 0.5
    fractions = _HALVES, _THIRDS
    return Indicators(
        harmonics=level(tones, rss([low, rss(high[:-1])])),
        high=level(tones, 3 * usual),
        high_share=share(2 * usual, low),
        fractions=level(tones, 6 * max(median(tones.velocities(orders)) for orders in fractions)),
        fractions_height=height(max(sorted(tones.measured(orders)[1])[1] for orders in fractions)),
        rattle=saturated(tones.depth(1), 0.4),
        rattle_sharpness=saturated(tones.sharpness(1), 0.08),
        bearing_depth=saturated(bearing_depth(seen.families), 0.3),
        geared=saturated(tones.geared(1), 2.0),
    )


def symptom(seen: Observed) -> Symptom:
    tones = seen.tones
    velocity = rss([*tones.harmonics, *tones.velocities(_HALVES)])
    return Symptom(
        f"{in_mm_s(tones, velocity)} in a long row of harmonics of shaft speed",
        ACTION,
        order=1,
        harmonics=SHAFT_HARMONICS,
        velocity_mm_s=velocity,
        depth=tones.depth(1),
    )
