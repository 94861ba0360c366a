"""The search of one window for harmonic families, strongest first, each measured and then erased.

No peak then speaks for two. Positions are in points of the spectra, and strengths are as in `harmonics`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.core.arrays import Float32, Float64, Indices
from app.core.compiled import kernel
from app.core.dsp.envelope import HARMONICS, OrderSpectra
from app.core.dsp.harmonics import (
    RESOLUTION,
    TONE_POINTS,
    WEIGHTS,
    best_family,
    discount,
    family_heights,
    fundamentals,
    height_at,
    modulation_depth,
    pooled,
    refined,
    remove_family,
    strengths,
    subharmonic_strength,
    tone_powers,
)


class Sought(NamedTuple):
    """Where a family may lie. Of those of one kind, only the best is taken."""

    kind: int
    """Counted from 0."""
    low: float
    high: float
    expected: float
    """Where its fundamental is likeliest; 0 if anywhere."""
    sidebands: float
    """Their spacing."""
    shared: bool = False
    """Whether its sidebands and high harmonics may be another's, and are not to be erased with it."""


class Found(NamedTuple):
    """A family as it stood when all stronger ones had been erased."""

    sought: int
    """The index of what it answers."""
    fundamental: float
    band: int
    """The one whose envelope shows it best."""
    plain: bool
    """Whether the plain spectrum shows it better still."""
    heights: Float64
    """(harmonics, 3): the strength in that band of each harmonic, between those of its two sidebands."""
    plain_heights: Float64
    strength: float
    main_strength: float
    """In the first band."""
    alone: tuple[float, float]
    """Those two of the best of its kind, before anything was erased."""
    breadth: float
    """The strength just beside its first two harmonics."""
    subharmonics: float
    depth: float
    main_depth: float
    mean_square: float
    """Of the velocity of its second to fifth harmonics."""


class Velocity(NamedTuple):
    """How the plain spectrum is weighed. A tone stands only as high as it does over a trifling velocity."""

    per_acceleration: float
    """At shaft speed."""
    trifling: float
    """RMS; 0 if `trifling_share` applies instead."""
    trifling_share: float
    """Of the RMS velocity of all orders."""


def strongest_first(
    spectra: OrderSpectra,
    shaft: float,
    turning: Sequence[float],
    sought: Sequence[Sought],
    counts: Sequence[int],
    velocity: Velocity,
    slip: tuple[float, float],
) -> tuple[list[Found], float]:
    """So many `counts` of each kind, and the mean square velocity of all orders.

    The harmonics of the `shaft`, and of what is `turning` at other orders of it, are discounted first. `slip` is a
    usual distance from the expected place, as a fraction, and the most of its strength that a family loses for it.
    """
    spacings = np.array([shaft, *(order * shaft for order in turning)])
    power, tones, overall = _discounted(
        spectra.power, spectra.direct, spectra.direct_floor, spacings, spectra.revolutions, *velocity
    )
    curves = strengths(power, shaft)
    rows = np.array(sought, np.float64)
    return _search(curves, spectra.power, spectra.depth, tones, shaft, rows, np.array(counts), *slip), overall


@kernel
def _discounted(
    envelopes: Float32,
    direct: Float32,
    direct_floor: Float32,
    spacings: Float64,
    revolutions: float,
    per_acceleration: float,
    trifling: float,
    trifling_share: float,
) -> tuple[Float32, Float64, float]:
    """(bands + 1, points): the envelopes' power and last the plain spectrum's; that as velocity; and all of it."""
    bands, points = envelopes.shape
    power, tones, overall = np.empty((bands + 1, points), np.float32), np.zeros(points), 1e-30
    for band in range(bands + 1):
        own = envelopes[band] if band < bands else direct
        for i in range(points):
            power[band, i] = own[i]
    for spacing in spacings:
        discount(power, spacing, True)
    for i in range(int(spacings[0] / 2) + 1, points):
        unit = (per_acceleration * spacings[0] / i) ** 2 * direct_floor[i]
        tones[i], overall = power[bands, i] * unit, overall + direct[i] * unit / TONE_POINTS
    trifle = trifling**2 if trifling else trifling_share**2 * overall
    trifle /= max(revolutions * RESOLUTION, 1)  # A strength is a mean over that many bins.
    for i in range(points):
        power[bands, i] = min(power[bands, i], tones[i] / trifle)
    return power, tones, overall


@kernel
def _search(
    curves: Float32,
    power: Float32,
    unit: Float32,
    tones: Float64,
    shaft: float,
    sought: Float64,
    counts: Indices,
    usual_slip: float,
    slip_cost: float,
) -> list[Found]:
    """`curves` holds the envelopes' strengths and last the plain spectrum's, which is used up."""
    whole, plain = curves[:-1], curves[-1]
    left = whole.copy()
    tallest = pooled(left)
    tried = [fundamentals(row[1], row[2]) for row in sought]
    weights = [_weights(tried[number], sought[number, 3], usual_slip, slip_cost) for number in range(len(sought))]
    best = [_best(left, tallest, plain, sought, tried, weights, kind) for kind in range(len(counts))]
    alone = [(_refined_strength(whole[one[3]], one[2]), _refined_strength(whole[0], one[2])) for one in best]

    found: list[Found] = []
    sought_after = np.zeros(len(counts), np.intp)  # How many had been erased when each kind's best was found.
    while counts.any():
        kind = 0
        for other in range(len(counts)):
            if counts[other] and (not counts[kind] or best[other][0] >= best[kind][0]):
                kind = other
        if sought_after[kind] < len(found):  # Erasing only weakens a family, so an old rank is an upper bound.
            best[kind], sought_after[kind] = _best(left, tallest, plain, sought, tried, weights, kind), len(found)
            continue
        _, number, at, band, in_plain = best[kind]
        sidebands, shared = sought[number, 4], sought[number, 5]
        at = refined(plain if in_plain else left[band], at)
        beside, velocities = family_heights(whole[band], at, max(0.01 * at, 3.0)), tone_powers(tones, at)
        family = Found(
            number,
            at,
            band,
            in_plain,
            family_heights(left[band], at, sidebands),
            family_heights(plain, at, sidebands),
            _strength(left[band], at),
            _strength(left[0], at),
            alone[kind],
            (beside[0, 0] + beside[0, 2] + beside[1, 0] + beside[1, 2]) / 4,
            subharmonic_strength(whole[band], at, shaft),
            modulation_depth(power[band], unit[band], at, shaft),
            modulation_depth(power[0], unit[0], at, shaft),
            velocities[1:].sum(),
        )
        found.append(family)
        counts[kind] -= 1
        remove_family(left, whole, at, HARMONICS if shared else len(plain), 0.0 if shared else sidebands)
        remove_family(curves[-1:], curves[-1:], at, HARMONICS, 0.0)
        tallest = pooled(left)
    return found


@kernel
def _weights(tried: Float64, expected: float, usual_slip: float, slip_cost: float) -> Float64:
    weights = np.full(len(tried), 1 - slip_cost)
    for i in range(len(tried) if expected else 0):
        slip = (tried[i] / expected - 1) ** 2
        weights[i] = 1 - slip_cost * slip / (slip + usual_slip**2)
    return weights


@kernel
def _best(
    left: Float32,
    tallest: Float32,
    plain: Float32,
    sought: Float64,
    tried: list[Float64],
    weights: list[Float64],
    kind: int,
) -> tuple[float, int, float, int, bool]:
    """Of one kind: its rank, the index of what it answers, and the rest as from `best_family`."""
    best = -1.0, 0, 0.0, 0, False
    for number in range(len(sought)):
        if sought[number, 0] == kind:
            rank, at, band, in_plain = best_family(
                left, tallest, plain, tried[number], weights[number], sought[number, 4]
            )
            if rank > best[0]:
                best = rank, number, at, band, in_plain
    return best


@kernel
def _strength(curve: Float32, fundamental: float) -> float:
    total = 0.0
    for harmonic in range(HARMONICS):
        total += WEIGHTS[harmonic] * max(height_at(curve, (harmonic + 1) * fundamental), 0.0)
    return total


@kernel
def _refined_strength(curve: Float32, fundamental: float) -> float:
    return _strength(curve, refined(curve, fundamental))
