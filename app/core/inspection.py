"""The faults that the shipped classifiers find in one recording, from its named indicators."""

from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from app.core import indicators
from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64, Indices
from app.core.bearings import FAULTS, NORMAL
from app.core.compiled import brief_kernel
from app.core.faults import bearing, levels, machine
from app.core.faults.findings import BEARING, BEARING_FAULTS, UNBALANCE, Finding, worst
from app.core.faults.groups import GROUPS, TO_CONFIRM
from app.core.indicators import Family
from app.core.learning.branch import Branch
from app.core.learning.features.families import CLASSES, FamilyView, probabilities_of, rows_of
from app.core.learning.features.machine import DETECTED, MachineView, observed
from app.core.learning.file import loads
from app.core.learning.model import Model
from app.core.order_analysis import prior_of
from app.core.shipped import shipped_file

_NO_SPEED = (
    "Something strikes {:.1f} times a second, which may be the shaft or a damaged bearing. "
    "Send rpm, or a narrower rpm_min and rpm_max."
)
_NO_BEARING = (
    "Strong harmonics of {:.2f} times shaft speed may be another shaft's or a badly damaged bearing's. "
    "Send the bearing to learn which."
)

_POSSIBLE = {
    part: np.isin(CLASSES, [NORMAL, part or BEARING, "ball" if part == "cage" else BEARING]) for part in (*FAULTS, None)
}
"""The classes that a family at each part can have. The cage carries a damaged ball through the load zone, so its own
may speak for that."""
_SHARED_HARMONICS = 3
"""A bearing's frequency meets the higher ones of a slow shaft by chance."""
_RIVAL = 0.2
"""The probability from which another fault of the same group is mentioned."""


class Inspection(NamedTuple):
    """What a fault detector makes of one recording."""

    findings: list[Finding]
    """Most severe first, and the bearing's first on a tie."""
    families: list[Family]
    """The one behind each of `damage`, and then the clearest of each other kind. Empty if the rate is too low."""
    probabilities: Float64
    """(classifiers + 1, `DETECTED`)."""

    @property
    def damage(self) -> list[Finding]:
        """The findings that are the bearing's."""
        return [one for one in self.findings if one.fault in BEARING_FAULTS]


@cache
def shipped_model() -> Model:
    return loads(shipped_file("default.npz").read_bytes())


def find_faults(analysis: Analysis, model: Model | None = None) -> list[Finding]:
    """Every fault of any one recording, most severe first and the bearing's first on a tie."""
    return [] if analysis.shaft_refusal else inspect(analysis, model or shipped_model()).findings


def overall_values(analysis: Analysis) -> dict[str, float]:
    """What an analyst trends of one recording, as far as it can be known. A name ends in its unit."""
    signal, rpm, values = analysis.signal, analysis.rpm, {}
    if signal.unit:
        accelerating = analysis if signal.unit == "g" else Analysis(analysis.acceleration)
        values["acceleration_rms_g"] = accelerating.statistics.rms.item()
    if velocity := levels.velocity(analysis):
        values["velocity_rms_mm_s"] = velocity.rms_mm_s
    if rpm and not analysis.shaft_refusal:
        values |= {"estimated_rpm": rpm, "speed_doubt": analysis.windows[0].speed.doubt}
        if signal.unit:
            first, second = map(fmean, zip(*(tones.velocities([1, 2]) for tones in analysis.tones), strict=True))
            values |= {name: one for name, one in (("velocity_1x_mm_s", first), ("velocity_2x_mm_s", second)) if one}
    return values


def inspect(analysis: Analysis, model: Model) -> Inspection:
    """Of one recording that `shaft_refusal` passes, by `model` if it is a fault detector, else by the shipped one."""
    return analysis.once(_Inspector(model if detects(model) else shipped_model()))


def detects(model: Model) -> bool:
    """Whether it classifies harmonic families, as the shipped model does, and not whole windows."""
    return isinstance(model.branches[0].view, FamilyView)


def blind_spot(analysis: Analysis, model: Model) -> str | None:
    """Why a recording that shows no fault could not have shown one; None if it could.

    A trained model does not need the fault frequencies that a refused recording lacks.
    """
    if analysis.refusal:
        return analysis.refusal if detects(model) else None
    seen = inspect(analysis, model)
    window, prior = seen.families[0].window, prior_of(analysis.signal)
    wide = prior.high / prior.low > indicators.SETTINGS.lowest_order  # It may hold a fault's frequency too.
    if wide and window.shaft_depth >= bearing.SETTINGS.plan_depth:
        return _NO_SPEED.format(window.speed.hz)
    for family in seen.families if analysis.signal.orders is None else ():
        own = family.indicators
        if own.velocity_mm_s >= bearing.SETTINGS.plan_mm_s and family.plain and min(own.off_shaft, own.off_mains) > 1:
            return _NO_BEARING.format(own.order)
    return levels.blind_spot(analysis, window)


class _Weighed(NamedTuple):
    """One harmonic family, or one group of machine faults."""

    finding: Finding | None
    classes: tuple[str, ...]
    probabilities: Float64
    """(classifiers + 1, `classes`), of which `normal` is the first."""


@dataclass(frozen=True, slots=True)
class _Inspector:
    """Equal for the same detector, so that an analysis remembers its result."""

    detector: Model

    def __call__(self, analysis: Analysis) -> Inspection:
        others = [_machine(branch, analysis) for branch in self.detector.branches[1:]]
        own: list[_Weighed] = []
        families: list[Family] = []
        if not analysis.refusal:
            families, probabilities = self._pooled(indicators.families(analysis))
            others = [_shared_out(one, families, probabilities) for one in others]
            own, families = self._bearing(analysis, families, probabilities)
        every = sorted((*own, *others), key=lambda one: one.finding.urgency if one.finding else (), reverse=True)
        overall = _first_damaged(every)
        if (confusion := self.detector.branches[0].confusion) is not None:
            overall[:, : len(CLASSES)] = overall[:, : len(CLASSES)] @ confusion
        findings = [one.finding for one in every if one.finding]
        if findings and levels.is_faint(analysis, analysis.windows[0]):
            findings = []
        return Inspection(findings, families, overall)

    def _bearing(
        self, analysis: Analysis, families: list[Family], probabilities: Float64
    ) -> tuple[list[_Weighed], list[Family]]:
        loudness = levels.loudness(analysis, 60 * families[0].window.speed.hz)
        found: dict[int, tuple[Finding, Family]] = {}
        for number, each in enumerate(probabilities[-1].tolist()):
            if (damaged := 1 - each[0]) <= 0.5 or levels.is_tone(analysis):
                continue
            fault = next((part for part, one in zip(CLASSES[1:], each[1:], strict=True) if one > 0.5), BEARING)
            known = [finding.fault for finding, _ in found.values()]
            # The strongest says whether the stated bearing fits. Damage with no part is then only its harmonics.
            if not (fault in known or BEARING in known or (known and fault == BEARING)):
                family = next((one for one in families if one.part == fault), families[number])
                confidence = damaged if fault == BEARING else each[CLASSES.index(fault)]
                rough = family.indicators.velocity_mm_s >= bearing.SETTINGS.plan_mm_s
                axial = rough and levels.may_be_axial(analysis)
                found[number] = bearing.finding(family, fault, confidence, damaged, loudness, axial), family
        shown = [family for _, family in sorted(found.values(), key=lambda one: one[0].urgency, reverse=True)]
        weighed = [
            _Weighed(found[number][0] if number in found else None, CLASSES, probabilities[:, number])
            for number in range(len(families))
        ]
        return weighed, [*shown, *(family for family in families if family not in shown)]

    def _pooled(self, windows: list[list[Family]]) -> tuple[list[Family], Float64]:
        """Each kind of family where it is clearest, strongest first, and its probabilities.

        Those are (classifiers + 1, families, classes): the mean over the windows, unless one window is sure.
        """
        if len(windows) == 1:
            return windows[0], self._probabilities(windows[0])
        every = [family for found in windows for family in sorted(found, key=lambda one: one.part or "")]
        probabilities = self._probabilities(every).reshape(-1, len(windows), len(windows[0]), len(CLASSES))
        kinds = probabilities.shape[2]
        clearest = [int(window) for window in probabilities[-1, :, :, 0].argmin(axis=0)]
        families = [every[window * kinds + kind] for kind, window in enumerate(clearest)]
        order = sorted(range(kinds), key=lambda kind: windows[clearest[kind]].index(families[kind]))
        best = probabilities[:, clearest, range(kinds)]
        sure = 1 - best[-1, :, :1] >= bearing.SETTINGS.plan_confidence  # A machine may be loaded for only a while.
        return [families[kind] for kind in order], np.where(sure, best, probabilities.mean(axis=1))[:, order]

    def _probabilities(self, families: list[Family]) -> Float64:
        """(classifiers + 1, families, classes): of each alone."""
        probabilities = probabilities_of(self.detector.branches[0].score(rows_of(families)[:, None]).scores)
        probabilities *= [_POSSIBLE[family.part] for family in families]
        probabilities /= probabilities.sum(axis=2, keepdims=True)
        return probabilities


def probabilities_by(branch: Branch, rows: Float32) -> Float64:
    """(classifiers + 1, rows, classes), by a branch of machine faults.

    `normal` has what the faults' scores leave, so that a signal unlike any in training is given no fault.
    """
    scored = branch.score(rows[:, None])
    _leave_rest_to_first(scored.scores)
    return branch.probabilities(scored)


@brief_kernel
def _leave_rest_to_first(scores: Float32) -> None:
    for classifier, row in np.ndindex(*scores.shape[:2]):
        scores[classifier, row, 0] = 1
        for label in range(1, scores.shape[2]):
            scores[classifier, row, 0] -= scores[classifier, row, label]


def _machine(branch: Branch, analysis: Analysis) -> _Weighed:
    """If a fault of the branch's group is more likely than none, the likeliest is found, where it is clearest."""
    view = branch.view
    assert isinstance(view, MachineView)
    windows = probabilities_by(branch, view.features(analysis)[0])
    probabilities, modes = windows.mean(axis=1) if windows.shape[1] > 1 else windows[:, 0], GROUPS[view.group]
    sound, *each = probabilities[-1].tolist()
    if sound >= 0.5 or (analysis.signal.unit is None and levels.is_tone(analysis)):  # It has no noise to be judged by.
        return _Weighed(None, view.classes, probabilities)
    (confidence, fault), *others = sorted(zip(each, modes, strict=True), reverse=True)
    seen = observed(analysis)[int(windows[-1, :, view.classes.index(fault)].argmax())]
    symptom = modes[fault].symptom(seen)
    rivals = (*(name for probability, name in others if probability >= _RIVAL), *symptom.rivals)
    if rivals:
        signs = ", while ".join(TO_CONFIRM[name] for name in (fault, *rivals))
        doubt = f". This recording cannot tell it from {' or '.join(rivals)}: {signs}"
        symptom = symptom._replace(action=symptom.action + doubt, rivals=rivals)
    grade = symptom.severity
    if symptom.velocity_mm_s and analysis.signal.unit:
        rough = levels.roughness(analysis, symptom.velocity_mm_s, radial=fault == UNBALANCE)
        grade = worst([grade, rough])
    finding = machine.finding(
        seen.tones, fault, symptom, grade if analysis.signal.unit or symptom.depth else "watch", confidence
    )
    return _Weighed(finding, view.classes, probabilities)


def _shared_out(other: _Weighed, families: list[Family], probabilities: Float64) -> _Weighed:
    """No peak speaks for two. Where a gear or a belt and the bearing claim one family, just one of them is right.

    Both probabilities are taken on that condition. The family's, in `probabilities`, are changed in place.
    """
    for number, family in enumerate(families):
        if other.finding and probabilities[-1, number, 0] < 0.5 and _same_peaks(other.finding, family):
            claim, damaged = 1 - other.probabilities[:, 0], 1 - probabilities[:, number, 0]
            if other.finding.expected_order > 1.5 * family.indicators.order:
                # The family's own indicators have weighed that tone already, and found no mesh in it.
                return _Weighed(None, other.classes, _scaled(other.probabilities, 1 - damaged))
            either = claim * (1 - damaged) + damaged * (1 - claim)
            probabilities[:, number] = _scaled(probabilities[:, number], (1 - claim) / either)
            left = _scaled(other.probabilities, (1 - damaged) / either)
            confidence = 1 - float(left[-1, 0])
            finding = replace(other.finding, confidence=confidence) if confidence >= 0.5 else None
            other = _Weighed(finding, other.classes, left)
    return other


def _same_peaks(finding: Finding, family: Family) -> bool:
    """Whether a belt's or another shaft's low harmonic is the family, or a mesh tone is one of its high harmonics."""
    own, order = finding.expected_order, family.indicators.order
    if finding.fault not in ("gear", "belt") or own == 1:
        return False
    if own > order:
        times = round(own / order)
        return abs(own - times * order) * family.window.points_per_order < 1 + 0.1 * times
    times = round(order / own)
    return times <= _SHARED_HARMONICS and abs(order - times * own) * family.window.points_per_order < 1


def _scaled(probabilities: Float64, factors: Float64) -> Float64:
    """(classifiers + 1, classes), with those of the faults times a factor for each row, and the rest for `normal`."""
    scaled = probabilities * factors[:, None]
    scaled[:, 0] = 1 - scaled[:, 1:].sum(axis=1)
    return scaled


def _first_damaged(every: list[_Weighed]) -> Float64:
    """(classifiers + 1, `DETECTED`): the class of the first of them that is a fault, or `normal` if none is."""
    columns = np.array([DETECTED.index(label) for one in every for label in one.classes])
    return _in_turn(np.concatenate([one.probabilities for one in every], axis=1), columns, len(DETECTED))


@brief_kernel
def _in_turn(opinions: Float64, labels: Indices, classes: int) -> Float64:
    """`opinions` has the probabilities of each candidate after those of the last, and `labels` the class of each."""
    together = np.zeros((len(opinions), classes))
    for row in range(len(opinions)):
        sound = sound_before = 1.0
        for column, label in enumerate(labels):
            if label:
                together[row, label] += sound_before * opinions[row, column]
            else:  # A candidate begins with `normal`.
                sound_before, sound = sound, sound * opinions[row, column]
        together[row, 0] = sound
    return together
