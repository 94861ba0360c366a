"""A worn, loose or mismatched belt. It shakes the pulleys at harmonics of its own rate, which is below either shaft's,
and may slap them. A cage turns at such a rate too, but hardly shows in the velocity."""

import math
from statistics import median
from typing import NamedTuple

import numpy as np

from app.core.arrays import Float64
from app.core.compiled import kernel
from app.core.faults.machine import Observed, Symptom, height, in_mm_s, level, nearness, rss, saturated, share
from app.core.tones import BELT_SLIP, Curves, impacts_at, peak_at

ACTION = "check the belts for wear, tension and matching, and the pulleys' alignment"

_ORDERS = (0.1, 0.7)
"""Where the rate of a belt that was not declared is sought."""
_HARMONICS = 6


class Indicators(NamedTuple):
    belt_level: float
    """Of its harmonics together, and then of all but the tallest, which may be another machine's tone."""
    rest_level: float
    second_height: float
    """The prominence of the second tallest, and then of the third."""
    third_height: float
    belt_declared: float
    fraction: float
    """1 where its rate is a half or a third of shaft speed, as looseness makes it."""
    shaft_row: float
    """The shaft's high harmonics against its own. Looseness raises those with its fractions, and rattles."""
    rattle: float
    at_cage: float
    slap: float
    """The strength of impacts at its rate, and then their depth."""
    slap_depth: float
    slap_sharpness: float
    mesh_height: float
    """Of the strongest tone at a high order. A slower shaft's gear strikes at such a rate too."""


class _Belt(NamedTuple):
    """The likeliest one. Those of its harmonics that lie on a shaft's count as 0."""

    order: float
    velocities: list[float]
    prominences: list[float]
    """In rising order."""
    slap: float
    """The strength of its impacts."""


def indicators(seen: Observed) -> Indicators:
    tones = seen.tones
    order, velocities, prominences, slap = seen.once(_belt)
    return Indicators(
        belt_level=level(tones, 2 * rss(velocities)),
        rest_level=level(tones, 4 * rss(sorted(velocities)[:-1])),
        second_height=height(prominences[-2]),
        third_height=height(prominences[-3]),
        belt_declared=bool(tones.declared("belt")),
        fraction=nearness(order, [1 / 2, 1 / 3, 2 / 3], 0.003 + 0.5 / tones.points_per_order),
        shaft_row=share(8 * median(tones.harmonics[3:]), rss(velocities)),
        rattle=saturated(tones.sharpness(1), 0.08),
        at_cage=nearness(order, [one.ftf for one in tones.signal.geometries], 0.025),
        slap=saturated(slap, 2.0),
        slap_depth=saturated(tones.depth(order), 0.3),
        slap_sharpness=saturated(tones.sharpness(order), 0.08),
        mesh_height=height(tones.meshes[0].prominence),
    )


def symptom(seen: Observed) -> Symptom:
    tones = seen.tones
    order, velocities, *_ = seen.once(_belt)
    velocity = rss(velocities)
    return Symptom(
        f"{in_mm_s(tones, velocity)} at harmonics of {order * tones.hz:.1f} Hz, {order:.2f} times shaft speed",
        ACTION,
        order=order,
        harmonics=_HARMONICS,
        velocity_mm_s=velocity,
        depth=tones.depth(order),
    )


def _belt(seen: Observed) -> _Belt:
    tones = seen.tones
    step = 1 / (_HARMONICS * tones.points_per_order)
    spans = [(order * (1 - BELT_SLIP), order * (1 + BELT_SLIP)) for order in tones.declared("belt")]
    spans = spans or [(max(_ORDERS[0], min(3 / tones.points_per_order, 0.5)), _ORDERS[1])]
    tried = np.concatenate([np.arange(low, high + step, step) for low, high in spans])
    order, peaks, slap = _likeliest(tones.curves, tried, np.array(tones.shafts))
    prominences = peaks.tolist()
    velocities = tones.velocities([harmonic * order for harmonic in range(1, _HARMONICS + 1)])
    own = [velocity if prominence else 0.0 for velocity, prominence in zip(velocities, prominences, strict=True)]
    return _Belt(order, own, sorted(prominences), slap)


@kernel
def _likeliest(curves: Curves, tried: Float64, shafts: Float64) -> tuple[float, Float64, float]:
    """The order with the tallest harmonics and impacts together, its harmonics' prominences, its impacts' strength."""
    best, highest, prominences = 0, -1.0, np.zeros((len(tried), _HARMONICS))
    for number in range(len(tried)):
        score = 2 * impacts_at(curves, tried[number])
        for harmonic in range(1, _HARMONICS + 1):
            order = harmonic * tried[number]
            apart = abs(order - max(np.rint(order), 1.0)) * curves.points_per_order > 4
            for shaft in shafts:
                apart &= abs(order / shaft - 1) > BELT_SLIP
            prominence = prominences[number, harmonic - 1] = peak_at(curves, order) if apart else 0.0
            if prominence > 3:
                score += math.log(prominence / 3) / harmonic**0.3
        if score > highest:
            best, highest = number, score
    return tried[best], prominences[best], impacts_at(curves, tried[best])
