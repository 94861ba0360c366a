"""Builds the shipped `default` model from simulation alone.

python -m scripts.default_model
"""

from collections.abc import Sequence
from dataclasses import replace
from multiprocessing import Pool
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from threadpoolctl import threadpool_limits

from app.core import indicators
from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64, Indices, Mask
from app.core.bearings import NORMAL
from app.core.faults.findings import BEARING
from app.core.faults.groups import GROUPS
from app.core.indicators import Family
from app.core.inspection import probabilities_by
from app.core.learning.branch import Branch, Classifier
from app.core.learning.domain import Domain
from app.core.learning.features.families import CLASSES, COLUMNS, FamilyView, probabilities_of, rows_of
from app.core.learning.features.machine import DETECTED, MachineView
from app.core.learning.file import dumps
from app.core.learning.model import Model
from app.core.learning.nida import NidaSettings
from app.core.learning.nimda import fit_nimda
from app.core.learning.scaling import Scaling
from app.core.learning.tk_kelm import TkKelmSettings, fit_tk_kelm
from app.core.learning.transfer_kernel import Scale
from app.core.order_analysis import shaft_refusal
from app.core.shipped import shipped_file
from app.core.simulation.population import PLANTS, SHARES, Case, Plant, draw, draw_train

MACHINES, BEARINGS = 40_000, 24_000
"""The first so many give one recording of a bearing amid loud disturbances, and the rest are whole machines.

Each has its number for a seed. Tests and benchmarks draw theirs from further on."""

_TARGET = len(PLANTS) - 1
"""The mixed plant is the target domain and has three machines in eight. The others are the sources."""
_HELD_OUT = 7
"""One machine in so many sets the confidence, and is not trained on."""
_FALSE_ALARM_COST = 1.6
"""Against that of a missed fault."""
_PLAIN_WEIGHT, _UNNAMED_WEIGHT = 3.0, 1.4
"""Of damage that shows best in the plain spectrum, which is late, and of damage that fits no stated part."""
_WHOLE_WEIGHT = 0.6
"""Of a whole machine's families. Its gears and belts fail far more often than a plant's do."""
_FAINT = 0.4
"""A strength, as the feature set scales it, that noise often reaches: about 10 dB."""
_NOISE_SAMPLE = 6
_NIDA = NidaSettings(source_cost=4000.0, target_cost=4000.0, max_nodes=400, candidates=30, weight_scales=(4,))
_KELM = TkKelmSettings(cost=30.0, landmarks=2400)
_KERNEL_WIDTHS = (0.6, 1.2)

_FAMILIES = "families"
_SOUND, _FAULTY = 0.72, 0.9
"""A machine fault's severity. What lies between is not taught."""
_UNCALIBRATED_COST = 4.0
_CAUSE_WEIGHTS = {"lubrication": 5.0, "cavitation": 2.5}
"""The simulator draws faults independently, but a damaged bearing is often a dry one, or in a cavitating pump."""
_MACHINE_WIDTHS = (1.0, 2.5)
_MACHINE_NIDA = replace(_NIDA, source_cost=100.0, target_cost=100.0, max_nodes=100)
_MACHINE_KELM = replace(_KELM, landmarks=500)


class Rows(NamedTuple):
    """One for each harmonic family of each simulated machine, or for each of its channels."""

    features: Float32
    labels: Indices
    seeds: Indices
    conditions: Indices
    """The class of the machine's bearing."""


def case_of(seed: int) -> Case:
    """A recording of a bearing."""
    return draw(seed, *_drawn(seed, whole=False))


def _drawn(seed: int, whole: bool) -> tuple[str, Plant]:
    """The condition of a machine's bearing, and its plant."""
    label = str(np.random.default_rng([seed, 3]).choice(list(SHARES), p=list(SHARES.values())))
    sound = whole and seed % 3 == 0  # Machine faults are mostly found without bearing damage.
    return NORMAL if sound else label, list(PLANTS.values())[min(seed % 8, _TARGET)]


def truth_of(case: Case, family: Family) -> str:
    """A part's family is that part's damage. A harmonic or a sideband of damage is `bearing`."""
    shaft_hz, speed = case.rpm / 60, family.window.speed.hz
    # Where the speed was found, the order is what counts: a window may cover only part of a ramp.
    places = np.array([speed, shaft_hz if abs(speed / shaft_hz - 1) < 0.05 else speed]) * family.indicators.order
    reach = max(0.008 * places[0], 0.5 * shaft_hz / family.indicators.revolutions)
    sought_rightly = case.described and abs(speed / shaft_hz - 1) < 0.025
    if family.part in case.faults_hz:
        near = np.abs(places - case.faults_hz[family.part]).min() < reach * (3 if family.part == "ball" else 1.5)
        if near or sought_rightly:
            return family.part
    if family.part == "cage":  # The cage carries a damaged ball through the load zone.
        return "ball" if "ball" in case.faults_hz and sought_rightly else NORMAL
    for part, hz in case.faults_hz.items():
        related = [*(hz + shaft_hz * np.arange(-3, 4)), 2 * hz, 3 * hz, hz / 2 if part == "ball" else hz]
        if part != "cage" and np.abs(places[:, None] - related).min() < reach:
            return BEARING
    return NORMAL


def rows_of_machine(seed: int) -> dict[str, Rows]:
    """Those of the harmonic families, and if it is a whole machine those of each group of machine faults."""
    cases, heard = ([case_of(seed)], []) if seed < BEARINGS else draw_train(seed, *_drawn(seed, whole=True))
    analyses = Analysis.together(case.signal for case in cases)
    found = {_FAMILIES: _family_rows(cases[0], analyses[0])}
    for view in map(MachineView, GROUPS) if heard and not shaft_refusal(cases[0].signal) else ():
        labels = [_machine_truth(view, severities) for severities in heard]
        found[view.group] = [
            (view.features(analysis)[0, 0], label)
            for analysis, label in zip(analyses, labels, strict=True)
            if label is not None
        ]
    return {
        name: Rows(
            *map(np.array, zip(*rows, strict=True)), *np.full((len(rows), 2), (seed, CLASSES.index(cases[0].label))).T
        )
        for name, rows in found.items()
        if rows
    }


def _family_rows(case: Case, analysis: Analysis) -> list[tuple[Float32, int]]:
    """A `bearing` family behind other damage is left out: it is neither a second fault nor a sign of health."""
    kept: list[tuple[Float32, int]] = []
    for family in [] if indicators.refusal(case.signal) else indicators.families(analysis)[0]:
        label = CLASSES.index(truth_of(case, family))
        if label != CLASSES.index(BEARING) or not any(known for _, known in kept):
            kept.append((rows_of([family])[0], label))
    return kept


def _machine_truth(view: MachineView, severities: dict[str, float]) -> int | None:
    """The group's worst fault in one channel; None where it is neither sound nor faulty there."""
    severity, fault = max((severities.get(fault, 0.0), fault) for fault in view.classes[1:])
    return 0 if severity < _SOUND else view.classes.index(fault) if severity >= _FAULTY else None


def simulated_rows(seeds: Sequence[int]) -> dict[str, Rows]:
    rows_of_machine(seeds[-1])  # Compiled once, before the processes part.
    with threadpool_limits(1), Pool() as pool:
        return joined(pool.map(rows_of_machine, seeds, 50))


def joined(each: Sequence[dict[str, Rows]]) -> dict[str, Rows]:
    return {
        name: Rows(*map(np.concatenate, zip(*(one[name] for one in each if name in one), strict=True)))
        for name in (_FAMILIES, *GROUPS)
        if any(name in one for one in each)
    }


def fit(rows: dict[str, Rows]) -> Model:
    machine = (fit_machine(MachineView(group), rows[group]) for group in GROUPS)
    return Model(DETECTED, "auto", (fit_families(rows[_FAMILIES]), *machine))


def fit_machine(view: MachineView, rows: Rows) -> Branch:
    """Without a unit a fault can only be guessed from its tones' height over the noise, so a false alarm costs more."""
    calibrated = rows.features[:, view.columns.index("calibrated")] > 0
    weights = np.where((rows.labels == 0) & ~calibrated, _UNCALIBRATED_COST, 1.0)
    causes = np.array([_CAUSE_WEIGHTS.get(fault, 1.0) for fault in view.classes])
    weights *= np.where(rows.conditions != 0, causes[rows.labels], 1.0)
    held = rows.seeds % _HELD_OUT == 0
    branch = _fitted(view, rows, weights, ~held, _MACHINE_NIDA, _MACHINE_KELM)

    def loss(inverse_temperature: float) -> float:
        probabilities = probabilities_by(replace(branch, inverse_temperature=inverse_temperature), rows.features[held])[
            -1
        ]
        return -float(np.average(np.log(np.choose(rows.labels[held], probabilities.T)), weights=weights[held]))

    return replace(branch, inverse_temperature=float(minimize_scalar(loss, bounds=(1, 20)).x))


def _fitted(
    view: FamilyView | MachineView, rows: Rows, weights: Float64, taught: Mask, nida: NidaSettings, kelm: TkKelmSettings
) -> Branch:
    """Each kind of plant is a domain."""
    every, classes = Domain(rows.features.astype(np.float64), rows.labels, weights), len(view.classes)
    widths = _KERNEL_WIDTHS if isinstance(view, FamilyView) else _MACHINE_WIDTHS
    scales = tuple(Scale(0, len(view.columns), width) for width in widths)
    scaling, plants = _relevance(every[taught], classes, scales), np.minimum(rows.seeds % 8, _TARGET)
    *sources, target = (scaling.of(every[taught & (plants == plant)]) for plant in range(len(PLANTS)))
    classifiers: dict[str, Classifier] = {
        "nimda": fit_nimda(sources, target, classes, nida),
        "tk_kelm": fit_tk_kelm(sources, target, classes, scales, kelm),
    }
    return Branch(view, scaling, classifiers, portable=True)


def fit_families(rows: Rows) -> Branch:
    """Damage that is drowned would teach that noise is a fault, so it counts only as the doubt that `normal` keeps.

    Most families are noise, and a sample of those stands for all, which leaves the landmarks to the hard cases.
    """
    strength, plain, cage = (rows.features[:, COLUMNS.index(name)] for name in ("strength", "plain_rest", "cage"))
    faint = np.max([strength, plain, cage * (rows.labels == CLASSES.index("ball"))], axis=0) < _FAINT
    sampled = (rows.labels == 0) & (np.arange(len(faint)) % _NOISE_SAMPLE == 0)
    rarity = np.select([plain > strength, rows.labels == CLASSES.index(BEARING)], [_PLAIN_WEIGHT, _UNNAMED_WEIGHT], 1)
    weights = np.select([faint, rows.labels == 0], [_NOISE_SAMPLE, 1], rarity / _FALSE_ALARM_COST)
    weights *= np.where(rows.seeds < BEARINGS, 1, _WHOLE_WEIGHT)
    held = rows.seeds % _HELD_OUT == 0
    branch = _fitted(FamilyView(), rows, weights, ~held & (~faint | sampled), _NIDA, _KELM)
    confusion = np.eye(len(CLASSES))
    confusion[0] = _behind_normal(branch, Rows(*(column[held] for column in rows)))
    return replace(branch, confusion=confusion)


def _behind_normal(branch: Branch, rows: Rows) -> Float64:
    """How the probability of `normal` is to be shared out, since damage can hide from every family.

    It makes the mean confidence of `normal` the share of such verdicts that are right, at even odds of health.
    """
    sound = probabilities_of(branch.score(rows.features[:, None].astype(np.float32)).scores)[-1, :, 0]
    starts = np.flatnonzero(np.diff(rows.seeds, prepend=-1))
    conditions, cleared = rows.conditions[starts], np.minimum.reduceat(sound, starts) >= 0.5
    odds = np.where(conditions == 0, 1 / np.mean(conditions == 0), 1 / np.mean(conditions != 0))[cleared]
    truth = np.bincount(conditions[cleared], odds, len(CLASSES)) / odds.sum()
    kept = min(truth[0] / np.average(np.multiply.reduceat(sound, starts)[cleared], weights=odds), 1)
    return np.append(kept, (1 - kept) * truth[1:] / truth[1:].sum())


def _relevance(rows: Domain, classes: int, scales: tuple[Scale, ...]) -> Scaling:
    """Stretches each direction by how much the class changes along it, so that the kernels spend nothing on the rest.

    This is the average gradient outer product of a KELM, taken three times over (Radhakrishnan et al. 2024).
    """
    centre, sample = rows.features.mean(axis=0), rows.thinned(1500).features
    scaling = Scaling(centre, np.eye(len(centre)))
    for _ in range(3):
        kelm = fit_tk_kelm([], scaling.of(rows), classes, scales, replace(_KELM, landmarks=500)).expansion
        nudged = [(sample + 0.01 * step - centre) @ scaling.matrix for step in (0, *np.eye(len(centre)))]
        base, *moved = map(kelm.predict, nudged)
        gradients = (np.array(moved) - base).reshape(len(centre), -1)
        values, vectors = np.linalg.eigh(gradients @ gradients.T)
        matrix = vectors * np.sqrt(np.maximum(values, 0))
        scaling = Scaling(centre, matrix / np.sqrt(((sample - centre) @ matrix).var(axis=0).sum()))
    return scaling


if __name__ == "__main__":
    shipped_file("default.npz").write_bytes(dumps(fit(simulated_rows(range(MACHINES)))))
