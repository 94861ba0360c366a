"""The harmonic families of a recording, each described by named indicators.

A window has one family at each part of its bearing, wherever slip lets that part's frequency lie, and two more that
are simply the strongest at any other order. They are taken strongest first, and each is erased before the next is
sought, so that no peak speaks for two. Nothing here says whether a family is damage.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64
from app.core.bearings import FAULTS, FaultOrders
from app.core.dsp.envelope import POINTS_PER_BIN
from app.core.dsp.families import Found, Sought, Velocity, strongest_first
from app.core.dsp.harmonics import SIDEBAND_HARMONICS, decibels, peak_width
from app.core.order_analysis import HIGHEST_ORDER, Window, refusal
from app.core.tones import Tones
from app.core.units import MM_S_AT_1_HZ

__all__ = ["BEARING_INDICATORS", "Family", "FamilyIndicators", "bearing_indicators", "families", "refusal"]


@dataclass(frozen=True)
class SearchSettings:
    slips: tuple[float, float] = (-0.015, 0.04)
    """How far a cage may lag pure rolling. It lags by far more than it seems to lead, when damage brakes it."""
    slip_cost: float = 0.3
    """The most that a family loses, as a share of its strength, for lying far from its part's frequency or at none."""
    lowest_order: float = 2.2
    """Of a family that is sought at no part's frequency. Six balls give a BPFO just above it."""
    trifling_mm_s: float = 0.05
    """The RMS velocity of a tone that any sound bearing may make."""
    trifling_share: float = 0.04
    """The same where the unit is not known, as a share of the whole signal's."""


SETTINGS = SearchSettings()

_UNEXPLAINED = 2
_MAINS_MULTIPLES = (1, 2, 4, 6)


class FamilyIndicators(NamedTuple):
    """Strengths are as in `dsp.harmonics`, and in the family's best band unless they say otherwise."""

    strength: float
    """The weighted mean of its five harmonics'."""
    first: float
    second: float
    third: float
    higher: float
    """The mean strength of the fourth and fifth harmonics."""
    sidebands: float
    """The mean strength of the weaker of each pair, at the cage's speed for a ball and otherwise at the shaft's."""
    breadth: float
    """The strength just beside the first two harmonics. A damaged ball's peaks are broad."""
    subharmonics: float
    """The strength of a slower family, of which this one would be only every second, third or later harmonic."""
    main_strength: float
    """In the whole signal without its tones, which follows the strongest resonance."""
    depth: float
    """Of modulation, where 1 is complete. Unlike a strength, it does not grow with the length of a recording."""
    main_depth: float
    band_impulsiveness: float
    """The logarithm of the envelope's mean square over its squared mean, less that of Gaussian noise."""
    impulsiveness: float
    """The same, of the whole signal."""
    plain_first: float
    """The strength of the fundamental in the plain spectrum."""
    plain_rest: float
    """The strength there that three of the next four harmonics reach."""
    velocity_share: float
    """The RMS velocity of those four, over that of all orders."""
    velocity_mm_s: float
    """The same in mm/s; 0 if the unit is not known."""
    calibrated: bool
    """Whether it is."""
    order: float
    slip: float
    """The fraction by which it lies above its part's frequency."""
    off_shaft: float
    """The distance of its third harmonic from a harmonic of the shaft, in widths of a peak."""
    off_first: float
    """Its distance from a whole multiple of the tone at shaft speed, in likely errors. That tone owes nothing to it."""
    first_height: float
    """The strength of that tone."""
    off_mains: float
    """The same from a harmonic of the mains."""
    over_even: float
    """The fraction by which it lies above an even order. An induction motor's magnetic forces lie just above one."""
    geared: float
    """How clearly a mesh tone is a whole multiple of it, as of a gear's shaft."""
    off_forcing: float
    """The fraction by which it lies off the nearest of the first harmonics of what was declared; 1 if nothing was."""
    stronger: float
    """The strength of the strongest family that was taken before it."""
    unexplained: float
    """The strength of the window's strongest family at any order."""
    cage: float
    """The strength of the window's family at the cage's frequency."""
    ball: float
    shaft_support: float
    """As in `dsp.speed.Speed`, and so is the next."""
    speed_concession: float
    revolutions: float
    geometries: float
    """How many the bearing may have: 0 if it is not known, and more than 1 for an estimate."""


@dataclass(frozen=True, slots=True, eq=False)
class Family:
    """Harmonics of one fundamental in one window."""

    window: Window
    part: str | None
    """The one of `FAULTS` at whose frequency it was sought; None for one that was sought at any order."""
    geometry: FaultOrders | None
    """The one that it fits best, of those that the bearing may have."""
    band: int
    """The one whose envelope shows it best."""
    plain: bool
    """Whether the plain spectrum shows it better still."""
    heights: Float64
    """(harmonics, 3): the strength there of each harmonic, between those of its two sidebands."""
    indicators: FamilyIndicators
    alone: tuple[float, float]
    """Its `strength` and `main_strength` before any stronger family was erased."""

    @property
    def signature(self) -> tuple[float, float]:
        """The order at which it is expected, and the spacing of its sidebands: 0 if it has none."""
        return self.geometry.signature(self.part) if self.geometry and self.part else (self.indicators.order, 1.0)


def families(analysis: Analysis) -> list[list[Family]]:
    """Those of each window of one recording that was not refused, strongest first."""
    return analysis.once(_families)


BEARING_INDICATORS = (
    *(
        f"{name}_{measure}"
        for name in (*FAULTS, "unexplained")
        for measure in ("db", "main_db", "own_db", "sidebands_db", "depth")
    ),
    "envelope_impulsiveness",
    "revolutions",
    "rpm",
)
"""`db` is a family's height over the noise floor in its best band, `main_db` that around the strongest resonance, and
`own_db` what is left of it once stronger families are erased. A part's are 0 where the bearing is not known."""


def bearing_indicators(analysis: Analysis) -> Float32:
    """(windows, `BEARING_INDICATORS`) of one recording that was not refused."""
    rows = []
    for found in families(analysis):
        by_part, row = {family.part: family for family in reversed(found)}, []
        for family in map(by_part.get, (*FAULTS, None)):
            own = family.indicators if family else None
            heights = (*family.alone, own.strength, own.sidebands) if family and own else (0.0,) * 4
            row += [*decibels(heights).tolist(), own.depth if own else 0.0]
        shared = found[0].indicators
        rows.append([*row, shared.impulsiveness, shared.revolutions, 60 * found[0].window.speed.hz])
    return np.array(rows, np.float32)


def _families(analysis: Analysis) -> list[list[Family]]:
    return [_of_window(tones, SETTINGS) for tones in analysis.tones]


def _of_window(tones: Tones, settings: SearchSettings) -> list[Family]:
    window, signal, shaft = tones.window, tones.signal, tones.points_per_order
    parts = FAULTS if signal.orders else ()
    places = [(part, geometry) for part in parts for geometry in signal.geometries]
    sought = [_sought(part, geometry, shaft, settings) for part, geometry in places]
    highest = min(HIGHEST_ORDER * shaft, len(window.spectra.direct) / 2)
    found, mean_square = strongest_first(
        window.spectra,
        shaft,
        tones.turning,
        [*sought, Sought(len(parts), settings.lowest_order * shaft, highest, 0.0, shaft)],
        [1] * len(parts) + [_UNEXPLAINED],
        # Every bearing hums at its own frequencies.
        Velocity(
            MM_S_AT_1_HZ / window.speed.hz, settings.trifling_mm_s if signal.unit else 0.0, settings.trifling_share
        ),
        (-settings.slips[0], settings.slip_cost),
    )
    answered = [places[one.sought] if one.sought < len(places) else (None, None) for one in found]
    alone = {part: one.alone[0] for (part, _), one in zip(answered, found, strict=True)}
    taken, stronger = [], 0.0
    for (part, geometry), one in zip(answered, found, strict=True):
        expected = sought[one.sought].expected if part else one.fundamental
        indicators = _indicators(tones, one, expected, stronger, alone, mean_square)
        shown, stronger = one.plain_heights if one.plain else one.heights, max(stronger, one.strength)
        taken.append(Family(window, part, geometry, one.band, one.plain, shown, indicators, one.alone))
    return taken


def _sought(part: str, geometry: FaultOrders, shaft: float, settings: SearchSettings) -> Sought:
    """The cage's high harmonics include BPFO, which is not its to erase."""
    low, high, order, spacing = _orders_of(part, geometry, settings.slips)
    return Sought(FAULTS.index(part), low * shaft, high * shaft, order * shaft, (spacing or 1) * shaft, part == "cage")


@lru_cache(maxsize=1024)
def _orders_of(part: str, geometry: FaultOrders, slips: tuple[float, float]) -> tuple[float, float, float, float]:
    """The lowest and the highest at which slip lets a part strike, and then its signature."""
    order, spacing = geometry.signature(part)
    low, high = sorted(geometry.slipped(slip).signature(part)[0] / order - 1 for slip in slips)
    # The outer limits matter only for stated orders that no real bearing has.
    low, high = (order * (1 + min(max(one, -0.05), 0.05)) for one in (min(low, slips[0]), high))
    return low, high, order, spacing


def _indicators(
    tones: Tones, found: Found, expected: float, stronger: float, alone: dict[str | None, float], mean_square: float
) -> FamilyIndicators:
    """`alone` is each part's strength before any family was erased, and `mean_square` the velocity's of all orders."""
    window, signal, shaft, at = tones.window, tones.signal, tones.points_per_order, found.fundamental
    order, width = at / shaft, peak_width(3 * at) / 3
    lower, (first, second, third, *higher), upper = found.heights.T.tolist()
    plain_first, *plain_rest = found.plain_heights[:, 1].tolist()
    impulsiveness, shaft_tone = window.spectra.impulsiveness.tolist(), tones.first
    shaft_doubt = 0.04 + 1 / math.sqrt(1 + shaft_tone.prominence)
    mains = (times * hz * shaft / window.speed.hz for hz in tones.line_frequencies_hz for times in _MAINS_MULTIPLES)
    return FamilyIndicators(
        strength=found.strength,
        first=first,
        second=second,
        third=third,
        higher=sum(higher) / len(higher),
        sidebands=sum(map(min, lower[:SIDEBAND_HARMONICS], upper)) / SIDEBAND_HARMONICS,
        breadth=found.breadth,
        subharmonics=found.subharmonics,
        main_strength=found.main_strength,
        depth=found.depth,
        main_depth=found.main_depth,
        band_impulsiveness=_over_gaussian(impulsiveness[found.band]),
        impulsiveness=_over_gaussian(max(impulsiveness[:2])),
        plain_first=plain_first,
        plain_rest=sorted(plain_rest)[1],
        velocity_share=math.sqrt(found.mean_square / mean_square),
        velocity_mm_s=math.sqrt(found.mean_square) if signal.unit else 0.0,
        calibrated=signal.unit is not None,
        order=order,
        slip=at / expected - 1,
        off_shaft=abs(order - round(order)) * shaft / width,
        off_first=abs(order - round(order) * shaft_tone.order) * shaft / (0.1 + order * shaft_doubt),
        first_height=math.log(max(shaft_tone.prominence / 2, 1)),
        off_mains=min(abs(place - at) for place in mains) / width,
        over_even=order / 2 / max(round(order / 2), 1) - 1,
        geared=tones.geared(order),
        off_forcing=min(
            (abs(order / one.order / min(max(round(order / one.order), 1), 3) - 1) for one in signal.forcing), default=1
        ),
        stronger=stronger,
        unexplained=alone[None],
        cage=alone.get("cage", 0.0),
        ball=alone.get("ball", 0.0),
        shaft_support=window.speed.support,
        speed_concession=window.speed.concession,
        revolutions=shaft / POINTS_PER_BIN,
        geometries=len(signal.geometries),
    )


def _over_gaussian(impulsiveness: float) -> float:
    return math.log(max(impulsiveness * math.pi / 4, 1))
