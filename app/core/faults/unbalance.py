"""Unbalance: a force that turns with the rotor. It shakes both radial directions, a quarter turn apart."""

import cmath
import math
from typing import NamedTuple

from app.core.faults.machine import Observed, Symptom, in_mm_s, level, rss, share

ACTION = "look for dirt, wear or a lost part on the rotor, and then balance the rotor"
TO_CONFIRM = "unbalance is alike horizontally and vertically, with phases a quarter turn apart"


class Indicators(NamedTuple):
    first: float
    """The level at shaft speed."""
    first_share: float
    """That against the other harmonics."""
    first_elsewhere: float
    """The strongest of the other channels at shaft speed, against all of this one's harmonics. A heavy unbalance
    drives the structure past its linear range, and so makes harmonics in directions that it does not push."""
    quadrature: float
    """1 where the two channels that are strongest at shaft speed are a quarter turn apart, and 0 where in line."""
    alone: float
    """1 if there is no other channel."""


def indicators(seen: Observed) -> Indicators:
    tones = seen.tones
    first, *rest = tones.harmonics
    elsewhere, quadrature = 0.0, 0.5
    if tones.channels:
        elsewhere = max(abs(one.first) for one in tones.channels[1:])
        radial = sorted((one.first for one in tones.channels if one.direction != "axial"), key=abs)[-2:]
        quadrature = abs(math.sin(cmath.phase(radial[0]) - cmath.phase(radial[1]))) if len(radial) == 2 else 0.5
    return Indicators(
        level(tones, first),
        share(first, rss(rest)),
        share(elsewhere, rss(tones.harmonics)),
        quadrature,
        not tones.channels,
    )


def symptom(seen: Observed) -> Symptom:
    velocity = seen.tones.harmonics[0]
    return Symptom(f"{in_mm_s(seen.tones, velocity)} at shaft speed", ACTION, order=1, velocity_mm_s=velocity)
