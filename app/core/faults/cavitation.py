"""Cavitation: vapour bubbles that collapse in a pump. They make broad noise in bursts, often at vane pass."""

import math
from typing import NamedTuple

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.compiled import brief_kernel
from app.core.dsp.ranks import median_of
from app.core.faults.levels import noise_loudness
from app.core.faults.machine import Observed, Symptom, height, saturated
from app.core.tones import Curves, Tones, tone_at

ACTION = "check the suction strainer, valve and level, and that the pump runs near its design flow"
TO_CONFIRM = "cavitation sounds like gravel on the pump's casing, and changes with the suction pressure"

_VANES = range(3, 13)
_SLOW_HZ = 15.0


class Indicators(NamedTuple):
    pump: float
    """1 if a pump's vanes were declared, 0 if other things were and they were not, and otherwise a half."""
    vane_tone: float
    """How far the tone at vane pass stands over the shaft's harmonics beside it."""
    vane_depth: float
    """How deeply vane pass modulates the noise."""
    surging: float
    """How much the noise swells and fades at random, more slowly than the shaft turns."""
    middle_share: float
    """Of the noise, what lies from 300 Hz to 2 kHz, where a casing and its pipes ring."""


def indicators(seen: Observed) -> Indicators:
    tones, spectra = seen.tones, seen.tones.window.spectra
    vanes, standing = _vane_pass(tones.curves, np.array(tones.declared("vanes") or _VANES, float))
    slow = max(int(min(_SLOW_HZ / tones.hz, 0.9) * tones.points_per_order), 4)
    return Indicators(
        pump=1.0 if _is_pump(tones) else 0.0 if tones.signal.forcing else 0.5,
        vane_tone=height(standing),
        vane_depth=saturated(tones.depth(vanes), 0.15),
        surging=saturated(_surging(spectra.power[0], spectra.depth[0], slow), 2.0),
        middle_share=tones.noise_g(300, 2000) / (tones.noise_g(300) + 1e-9),
    )


def symptom(seen: Observed) -> Symptom:
    tones = seen.tones
    noise = f" of {tones.noise_g():.2g} g" if tones.signal.unit else ""
    loud = tones.signal.unit and noise_loudness(tones, tones.noise_g()) > 1
    return Symptom(
        f"broad, restless noise{noise} with no fault frequency",
        ACTION,
        severity="plan" if loud and _is_pump(tones) else "watch",
    )


def _is_pump(tones: Tones) -> bool:
    return any(one.is_impeller for one in tones.signal.forcing)


@brief_kernel
def _vane_pass(curves: Curves, orders: Float64) -> tuple[float, float]:
    """The likeliest of these orders, and its power over the floor or over the whole orders to either side."""
    best, highest = 0.0, -1.0
    for order in orders:
        size, prominence = tone_at(curves, order)
        beside = max(tone_at(curves, order - 1)[0], tone_at(curves, order + 1)[0])
        standing = min(prominence, (size / (beside + 1e-9)) ** 2)
        if standing > highest:
            best, highest = order, standing
    return best, highest


@brief_kernel
def _surging(power: Float32, unit: Float32, slow: int) -> float:
    """The logarithm of an envelope's usual swing below the point `slow`, over its usual swing everywhere."""
    swings = np.empty(len(power), np.float32)
    for i in range(len(power)):
        swings[i] = power[i] * unit[i]
    return math.log(median_of(swings[2:slow], 1) / (median_of(swings, 4) + 1e-30) + 1e-30)
