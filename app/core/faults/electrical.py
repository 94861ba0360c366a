"""A motor's electrical faults. An uneven air gap or supply pulls at twice the line frequency, and broken rotor bars
put sidebands on the shaft's harmonics, at the rate at which the rotor slips past the poles. Loose bars
put sidebands at twice the line frequency on the tone at which they pass."""

from typing import NamedTuple

import numpy as np

from app.core.arrays import Float64
from app.core.compiled import brief_kernel
from app.core.faults.machine import Observed, Symptom, height, in_mm_s, level, rss, saturated, whole
from app.core.tones import NOISE_PEAK, Curves, peak_at, tone_at

ACTION = "check the motor's supply for unbalanced phases, and then its soft foot, air gap and stator"
TO_CONFIRM = (
    "an electrical vibration stops the moment the power is cut, and ten seconds of signal part it from the shaft's"
)

_MOST_POLES, _MOST_SLIP = 8, 0.06
_SLOTS_G = 0.1
"""The size of the sidebands about rotor bar pass that gives a half."""
_RESOLVED = 5
"""Points of the spectrum between two tones that can be measured apart."""


class Indicators(NamedTuple):
    twice_line: float
    """The level at twice the line frequency, as far as the tone there is not the shaft's."""
    line_height: float
    hum: float
    """The level at three times the line frequency. A cable picks up the odd multiples, and a motor makes the even."""
    pole_pass: float
    """The level of the weaker sideband of each of the first harmonics, as far as they weigh against those."""
    slots: float
    """The acceleration of the sidebands at twice the line frequency about rotor bar pass."""


def indicators(seen: Observed) -> Indicators:
    tones = seen.tones
    velocity, order, prominence = seen.once(_twice_line)
    return Indicators(
        twice_line=level(tones, 2 * velocity),
        line_height=height(prominence) * level(tones, 4 * velocity),
        hum=level(tones, 4 * tones.velocity(1.5 * order)),
        pole_pass=level(tones, 6 * seen.once(_pole_pass)[0]),
        slots=saturated(seen.once(_slot_pass)[0], _SLOTS_G),
    )


def symptom(seen: Observed) -> Symptom:
    tones, measured = seen.tones, seen.once(indicators)
    if measured.slots > max(measured.twice_line, measured.pole_pass):
        _, order, spacing = seen.once(_slot_pass)
        return Symptom(
            f"a tone at {order * tones.hz:.0f} Hz with sidebands at twice the line frequency",
            "have the motor's current analysed under load, for loose or open rotor bars",
            order=order,
            sidebands=spacing,
        )
    if measured.pole_pass > measured.twice_line:
        velocity, spacing = seen.once(_pole_pass)
        return Symptom(
            f"sidebands {spacing * tones.hz:.2f} Hz from the shaft's harmonics, at the motor's pole pass frequency",
            "have the motor's current analysed under load, for broken rotor bars or an eccentric rotor",
            order=1,
            harmonics=3,
            sidebands=spacing,
            velocity_mm_s=rss([*tones.harmonics[:3], velocity, velocity]),  # The uneven pull shakes at shaft speed too.
        )
    velocity, order, _ = seen.once(_twice_line)
    return Symptom(
        f"{in_mm_s(tones, velocity)} at {order * tones.hz:.0f} Hz, twice the line frequency",
        ACTION,
        order=order,
        velocity_mm_s=velocity,
        rivals=("misalignment",) if round(order) == 2 and tones.near_twice_line(2) else (),
    )


def _twice_line(seen: Observed) -> tuple[float, float, float]:
    """The mains' share of the likeliest tone's velocity, its order and its prominence."""
    return max((own * seen.tones.velocity(tone.order), *tone) for tone, own in seen.tones.twice_line)


def _slot_pass(seen: Observed) -> tuple[float, float, float]:
    """The weaker sideband in g, the order of their centre, and their spacing."""
    curves, strongest = seen.tones.curves, np.array([tone.order for tone in seen.tones.strongest])
    return max((*_sidebands(curves, strongest, spacing), spacing) for spacing in seen.tones.twice_line_orders)


@brief_kernel
def _sidebands(curves: Curves, strongest: Float64, spacing: float) -> tuple[float, float]:
    """The weakest in g of three tones `spacing` apart, of which one is among the `strongest`, and their centre.

    It counts where the centre is a whole order, as a drive's switching tone is not, and as far as it stands over the
    tones between, where a gear's sidebands would be.
    """
    best, tallest = 0.0, -np.inf
    for tone in strongest:
        for centre in (tone - spacing, tone, tone + spacing):
            weakest, between = np.inf, 0.0
            for order in (centre - spacing, centre, centre + spacing):
                weakest = min(weakest, tone_at(curves, order)[0] if peak_at(curves, abs(order)) else 0.0)
            for offset in (-1.0, 1.0, -spacing / 2, spacing / 2):
                between = max(between, tone_at(curves, centre + offset)[0])
            size = (weakest - 2 * between) * whole(centre)
            if size > tallest:
                best, tallest = centre, size
    return max(tallest, 0.0), best


def _pole_pass(seen: Observed) -> tuple[float, float]:
    """The velocity of the sidebands and their spacing in orders, if this shaft may be a motor's."""
    tones, found = seen.tones, [(0.0, 0.0)]
    for twice_line in tones.twice_line_orders:
        poles = 2 * int(twice_line / 2)
        spacing = twice_line - poles
        if 0 < poles <= _MOST_POLES and _RESOLVED / tones.points_per_order < spacing < _MOST_SLIP * poles:
            pairs = [(harmonic - spacing, harmonic + spacing) for harmonic in (1, 2, 3)]
            velocity = rss(min(tones.velocities(pair)) for pair in pairs if min(tones.measured(pair)[1]) > NOISE_PEAK)
            found.append((velocity * saturated(velocity, 0.05 * rss(tones.harmonics[:3])), spacing))
    return max(found)
