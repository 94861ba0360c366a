"""Misalignment: a coupling that bends twice a turn. It raises the second and third harmonics, and pushes axially."""

from typing import NamedTuple

from app.core.faults.machine import Observed, Symptom, in_mm_s, level, rss, share

ACTION = "check the coupling, soft foot and the shaft's straightness, and align the shafts"
TO_CONFIRM = "misalignment is strong axially, and in opposite phase on the two sides of the coupling"


class Indicators(NamedTuple):
    low: float
    """The level of the first three harmonics together."""
    second: float
    """The level of the second."""
    second_share: float
    """The second against the first, and so is the third."""
    third_share: float
    axial: float
    """1 if this channel is axial, 0 if it is radial, and a half if that is not known."""
    axial_share: float
    """The first two harmonics of the axial channel against those of the strongest other; 0 if there is none."""


def indicators(seen: Observed) -> Indicators:
    tones = seen.tones
    first, second, third = tones.harmonics[:3]
    sizes = [(one.direction, rss([abs(one.first), abs(one.second)])) for one in tones.channels]
    axial = max((size for direction, size in sizes if direction == "axial"), default=0.0)
    radial = max((size for direction, size in sizes if direction != "axial"), default=0.0)
    return Indicators(
        low=level(tones, rss([first, second, third])),
        second=level(tones, second),
        second_share=share(second, first),
        third_share=share(third, first),
        axial=float(tones.signal.direction == "axial") if tones.signal.direction else 0.5,
        axial_share=share(axial, radial),
    )


def symptom(seen: Observed) -> Symptom:
    tones = seen.tones
    velocity, way = rss(tones.harmonics[:3]), ", axially" * (tones.signal.direction == "axial")
    return Symptom(
        f"{in_mm_s(tones, velocity)} at the first three harmonics of shaft speed{way}",
        ACTION,
        order=1,
        harmonics=3,
        velocity_mm_s=velocity,
        rivals=("electrical",) if tones.near_twice_line(2) else (),
    )
