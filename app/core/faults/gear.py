"""Gears. Wear and eccentricity put a shaft's sidebands on the mesh tone, and a damaged tooth strikes once in each turn
of the shaft that it is on. The mesh is a whole multiple of both shafts' speeds, which finds an undeclared one."""

from statistics import median
from typing import NamedTuple

import numpy as np

from app.core.arrays import Float64
from app.core.compiled import brief_kernel, kernel
from app.core.dsp.harmonics import fundamentals
from app.core.dsp.ranks import argmax
from app.core.faults.bearing import SETTINGS
from app.core.faults.findings import Severity
from app.core.faults.machine import (
    Observed,
    Symptom,
    bearing_depth,
    height,
    impulsiveness,
    level,
    nearness,
    rss,
    saturated,
    share,
    whole,
)
from app.core.tones import FEWEST_TEETH, Curves, Tone, Tones, impacts_at, refined, tone_at

ACTION = "inspect the gear for wear and run-out, check the backlash, and have the oil analysed"

_RATIOS = (1 / 7, 7.0)
"""Of one stage."""
_MOST_TEETH = 320
_CANDIDATES = 3
"""Undeclared shafts that are tried for a damaged tooth."""
_SIDEBANDS = 4
"""To either side of a mesh tone."""
_BESIDE = (-8, -7, -6, 6, 7, 8)
"""The shaft's harmonics that lie clear of those, counted from the mesh tone."""


class Indicators(NamedTuple):
    mesh_height: float
    mesh_level: float
    """Of the mesh tone's acceleration."""
    mesh_velocity: float
    mesh_harmonics: float
    """Its second and third harmonics against it."""
    mesh_alone: float
    """It against the shaft's harmonics well to either side."""
    mesh_apart: float
    """And against the tones that lie a family's order from it. A damaged bearing's harmonic is one of such a row."""
    mesh_whole: float
    """1 where it is a whole order of this point's shaft."""
    mesh_declared: float
    sidebands: float
    """The sum of the weaker of each pair against the mesh tone, for the shaft that has the strongest."""
    sidebands_height: float
    tooth: float
    """The strength of the impacts of the shaft that has the strongest, and then their depth."""
    tooth_depth: float
    tooth_sharpness: float
    tooth_geared: float
    """How clearly a mesh tone is a whole multiple of that shaft's speed."""
    tooth_declared: float
    tooth_own: float
    """1 if it is this point's own shaft."""
    tooth_at_bearing: float
    """1 if it turns at a frequency of the stated bearing."""
    rival: float
    """The depth of any other family against its own. A turning load makes a bearing's impacts swell once a turn."""
    impulsiveness: float
    shaft_level: float
    """Of the shaft's high harmonics. A loose joint strikes once a turn as well."""


class _Sidebands(NamedTuple):
    """Of one shaft about one mesh tone. Each pair counts by its weaker one."""

    size_g: float
    """Their sum."""
    mesh: Tone
    shaft: float
    ratio: float
    """Of both sides to the mesh tone."""
    prominence: float
    """Of the second tallest pair."""


def indicators(seen: Observed) -> Indicators:
    tones, (tooth, strength), sidebands = seen.tones, seen.once(_tooth), seen.once(_sidebands)
    mesh = sidebands.mesh
    own, second, third = tones.measured([mesh.order, 2 * mesh.order, 3 * mesh.order])[0]
    beside = sorted(tones.measured([mesh.order + apart for apart in _BESIDE])[0])[-2]
    step = next((one.indicators.order for one in seen.families if one.part != "cage"), 0.0)
    row = sorted(tones.measured([mesh.order + times * step for times in (-2, -1, 1, 2)])[0])[1] if step else 0.0
    others = [
        one for one in seen.families if abs((times := one.indicators.order / tooth) - round(times)) > 0.002 * times
    ]
    return Indicators(
        mesh_height=height(mesh.prominence),
        mesh_level=saturated(own, 0.3),
        mesh_velocity=level(tones, 2 * tones.velocity(mesh.order)),
        mesh_harmonics=share(rss([second, third]), own),
        mesh_alone=share(own, 5 * beside),
        mesh_apart=share(own, 10 * row),
        mesh_whole=whole(mesh.order),
        mesh_declared=bool(tones.declared("gear_mesh")),
        sidebands=saturated(sidebands.ratio, 0.5),
        sidebands_height=height(sidebands.prominence),
        tooth=saturated(strength, 2.0),
        tooth_depth=saturated(tones.depth(tooth), 0.3),
        tooth_sharpness=_sharpness(tones, tooth),
        tooth_geared=saturated(tones.geared(tooth), 2.0),
        tooth_declared=tooth != 1 and bool(tones.declared("shaft")),
        tooth_own=tooth == 1,
        tooth_at_bearing=_at_bearing(tones, tooth) if tones.signal.geometries else 0.3,
        rival=share(bearing_depth(others), tones.depth(tooth) + 0.1),
        impulsiveness=saturated(impulsiveness(max(tones.window.spectra.impulsiveness.tolist())), 0.3),
        shaft_level=level(tones, 8 * median(tones.harmonics[3:])),
    )


def symptom(seen: Observed) -> Symptom:
    tones, measured = seen.tones, seen.once(indicators)
    struck = min(measured.tooth, 2 * measured.tooth_sharpness) * measured.tooth_geared
    if struck > measured.sidebands * measured.sidebands_height / 2:  # A damaged tooth makes sidebands too.
        tooth = seen.once(_tooth)[0]
        depth = tones.depth(tooth)
        grade: Severity = "urgent" if depth >= SETTINGS.urgent_depth else "plan"
        return Symptom(
            f"an impact in each turn of {_named(tones, tooth)}, as from a damaged tooth",
            "inspect the teeth of the gear on that shaft, and the oil for debris",
            order=tooth,
            harmonics=5,
            severity=grade if depth >= SETTINGS.plan_depth else "watch",
            depth=depth,
            spectrum="envelope",
        )
    _, mesh, shaft, ratio, _ = seen.once(_sidebands)
    return Symptom(
        f"the mesh tone at {mesh.order * tones.hz:.0f} Hz has strong sidebands of {_named(tones, shaft)}",
        ACTION,
        order=mesh.order,
        harmonics=3,
        sidebands=shaft,
        velocity_mm_s=rss(tones.velocities([mesh.order + side * shaft for side in range(-_SIDEBANDS, _SIDEBANDS + 1)])),
        severity="plan" if ratio > 1 else "watch",  # The sidebands then outweigh the mesh tone itself.
    )


def _tooth(seen: Observed) -> tuple[float, float]:
    """The order of the shaft with the strongest, sharpest impacts that a mesh tone bears out, and their strength."""
    tones = seen.tones
    shafts = tones.shafts or [one for one in _striking(tones.curves).tolist() if _at_bearing(tones, one) < 0.5]

    def likeness(shaft: float, strength: float) -> float:
        return saturated(strength, 3) * (0.5 + _sharpness(tones, shaft)) * (1 + tones.geared(shaft))

    return max(((shaft, impacts_at(tones.curves, shaft)) for shaft in (1.0, *shafts)), key=lambda one: likeness(*one))


def _sharpness(tones: Tones, order: float) -> float:
    return saturated(tones.sharpness(order), 0.08)


def _at_bearing(tones: Tones, order: float) -> float:
    """1 at a frequency of the stated bearing."""
    parts = [one.signature(part)[0] for one in tones.signal.geometries for part in ("outer_race", "inner_race", "ball")]
    return nearness(order, parts, 0.015)


@kernel
def _striking(curves: Curves) -> Float64:
    """The orders with the strongest impacts, of which none is a multiple of this shaft's or of a stronger one."""
    points = curves.points_per_order
    tried = fundamentals(max(_RATIOS[0] * points, 4.0), _RATIOS[1] * points)
    strengths, shafts = np.zeros(len(tried), np.float32), np.empty(_CANDIDATES)
    for i in range(len(tried)):
        tried[i] /= points
        if abs(tried[i] - np.rint(tried[i])) * points > 0.8:
            strengths[i] = impacts_at(curves, tried[i])
    for number in range(_CANDIDATES):
        shaft = shafts[number] = refined(curves, tried[argmax(strengths)], 0.002)
        for i in range(len(tried)):
            multiple = max(np.rint(tried[i] / shaft), 1.0) * shaft
            if abs(tried[i] - multiple) < 0.01 * multiple:
                strengths[i] = 0
    return shafts


def _sidebands(seen: Observed) -> _Sidebands:
    """The strongest, of any shaft that may carry a gear: this one, and the declared or else any that fits the mesh."""
    tones, found = seen.tones, []
    if tones.shafts:
        shafts = np.array([1.0, *tones.shafts])
    else:
        shafts = _dividing(tones.meshes[0].order, np.array(tones.twice_line_orders), tones.points_per_order)
    for mesh in tones.meshes if tones.declared("gear_mesh") else tones.meshes[:1]:
        shaft = _modulating(tones.curves, mesh.order, shafts)
        lower, upper = (
            tones.measured([mesh.order + side * pair * shaft for pair in range(1, _SIDEBANDS + 1)]) for side in (-1, 1)
        )
        size, prominences = sum(map(min, lower[0], upper[0])), sorted(map(min, lower[1], upper[1]))
        ratio = 2 * size / (tone_at(tones.curves, mesh.order)[0] + 1e-9)
        found.append(_Sidebands(size, mesh, shaft, ratio, prominences[-2]))
    return max(found)


@brief_kernel
def _dividing(mesh: float, twice_line: Float64, points_per_order: float) -> Float64:
    """1, and the orders of which `mesh` is a whole multiple, but for this shaft's harmonics and a motor's hum."""
    shafts, count = np.ones(_MOST_TEETH), 1
    for teeth in range(FEWEST_TEETH, _MOST_TEETH):
        order = mesh / teeth
        nearest = abs(order - np.rint(order))
        for line in twice_line:
            nearest = min(nearest, abs(order - line))
        if _RATIOS[0] < order < _RATIOS[1] and order * points_per_order > 4 and nearest * points_per_order > 2:
            shafts[count], count = order, count + 1
    return shafts[:count]


@brief_kernel
def _modulating(curves: Curves, mesh: float, shafts: Float64) -> float:
    """The shaft whose sidebands are strongest. The first pairs count most, or half the spacing would tie."""
    best, strongest = shafts[0], 0.0
    for shaft in shafts:
        total = 0.0
        for pair in range(1, _SIDEBANDS + 1):
            lower = tone_at(curves, mesh - pair * shaft)[0]
            if lower > 0:
                total += min(lower, tone_at(curves, mesh + pair * shaft)[0]) / pair
        if total > strongest:
            best, strongest = shaft, total
    return float(best)


def _named(tones: Tones, order: float) -> str:
    rpm = 60 * tones.hz * order
    if order == 1:
        return f"this point's own shaft ({rpm:.0f} rpm)"
    names = (one.name for one in tones.signal.forcing if one.kind == "shaft" and abs(one.order / order - 1) < 0.02)
    name = next(names, None)
    return f"the shaft {name!r} that turns at {rpm:.0f} rpm" if name else f"the shaft that turns at {rpm:.0f} rpm"
