"""The one decision: from an analysis to findings and a label. Every caller, and every score, goes through `diagnose`.

The shipped model says which harmonic families are damage. A trained model adds its own class, and a monitor what it
has seen over time. Rules remain only for the standards' limits and for what a signal cannot show.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from app.core import indicators, severity
from app.core.analysis import Analysis
from app.core.arrays import Float64
from app.core.bearings import FAULTS, NORMAL, UNKNOWN
from app.core.faults import levels
from app.core.faults.advice import Trend
from app.core.faults.findings import (
    ABNORMAL,
    BEARING,
    BEARING_FAULTS,
    MACHINE_FAULTS,
    Anomaly,
    Finding,
    Severity,
    needs_repair,
    worst,
)
from app.core.inspection import blind_spot, detects, find_faults, inspect
from app.core.learning.model import Model, check_samples
from app.core.signal import Signal

_NOVEL = (
    "The signal is unlike every class that this model was trained on. It may come from another machine, sensor, unit "
    "or speed, or show a fault that was never trained. Add such recordings to the target and train again, or ask the "
    "`default` model."
)
_STRANGER = (
    "The signal is unlike every class that this model was trained on, and probably comes from another machine, sensor, "
    "unit or speed. Add such recordings to the target and train again."
)
_UNEXPLAINED = (
    "The spectrum has changed from this machine's healthy recordings, and not as any fault that the model was trained "
    "on changes it. Check the lubrication, the load and the sensor's mounting, and listen for cavitation."
)
_UNSUPPORTED = (
    "This model does not know this machine, and no fault frequency bears out its guess. Add the machine's healthy "
    "recordings to the target and train again, or ask the `default` model."
)
_FROM_TREND = "Its fault frequency stands out over several readings, but the model names no fault in this one alone."
_RISEN = "The model sees no fault in this one reading, but the comparison with the baseline shows a change."


@dataclass(frozen=True, slots=True)
class Vote:
    label: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Verdict:
    """On one recording."""

    label: str
    confidence: float | None
    """The probability that `label` is right: 0 for `unknown`, and None where only a monitor's trend gives it."""
    severity: Severity | None
    """None where it cannot be graded."""
    reason: str | None
    """Why the label is `unknown`, or is not the model's."""
    probabilities: dict[str, float] = field(default_factory=dict)
    """Of each of the model's classes, supposing that the signal belongs to one of them."""
    classifiers: dict[str, Vote] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    """Most severe first, as are the anomalies."""
    anomalies: Sequence[Anomaly] = ()
    trend: Trend | None = None

    @property
    def likeliest(self) -> str:
        """The model's own best guess, whatever the label."""
        return max(self.probabilities, key=self.probabilities.__getitem__, default=UNKNOWN)


@dataclass(frozen=True, slots=True, eq=False)
class Verdicts:
    """On each recording of an analysis, in columns. Index it for all that is known of one."""

    labels: list[str]
    confidences: list[float | None]
    severities: list[Severity | None]
    reasons: list[str | None]
    classifiers: dict[str, list[str]]
    _classes: tuple[str, ...]
    _probabilities: Float64 | None
    """(classifiers + 1, recordings, classes): by each classifier, and last by all. None if the model read nothing."""
    _inspected: Sequence[Verdict] = ()
    """Empty where the recordings are too short for anything but a trained model."""

    def __getitem__(self, row: int) -> Verdict:
        if self._inspected:
            return self._inspected[row]
        votes, overall = dict.fromkeys(self.classifiers, Vote(UNKNOWN, 0.0)), {}
        if self._probabilities is not None:
            *each, together = self._probabilities[:, row].tolist()
            votes = {name: Vote(self.classifiers[name][row], max(one)) for name, one in zip(votes, each, strict=True)}
            overall = dict(zip(self._classes, together, strict=True))
        return Verdict(self.labels[row], self.confidences[row], None, self.reasons[row], overall, votes)


def diagnose(model: Model, analysis: Analysis, trend: Trend | None = None) -> Verdicts:
    """The verdict on one recording, or on each window of a batch. No window's depends on the others.

    `trend` is a monitor's word on the same bearing, which is never contradicted.
    """
    signal = analysis.signal
    check_samples(signal)
    count, names = len(signal.samples) if signal.samples.ndim > 1 else 1, model.classifier_names()
    refusal, probabilities = model.refusal(signal), None
    familiar, reasons = np.zeros(count, np.bool_), [refusal] * count
    if detects(model):
        probabilities = None if refusal else np.stack([inspect(row, model).probabilities for row in analysis.rows], 1)
    elif not (refusal and _defers(model, signal)):
        own = model.classify(analysis)
        names, probabilities = list(own.classifiers), np.array([*own.classifiers.values(), own.probabilities])
        familiar = own.familiar
        for row in np.flatnonzero(~familiar).tolist():
            if own.novel[row]:  # Without a healthy reference, another machine cannot be told from a change in its own.
                reasons[row] = _STRANGER if model.reference and row not in own.unexplained else _NOVEL
            else:
                reasons[row] = _UNEXPLAINED if row in own.unexplained else _UNSUPPORTED

    choices = np.full((len(names) + 1, count), -1) if probabilities is None else probabilities.argmax(axis=2)
    confidences = np.zeros(count) if probabilities is None else probabilities[-1].max(axis=1) * familiar
    choices[-1, ~familiar] = -1
    *votes, labels = np.array([*model.classes, UNKNOWN], object)[choices].tolist()
    sure: list[float | None] = [*confidences.tolist()]
    classifiers = dict(zip(names, votes, strict=True))
    verdicts = Verdicts(labels, sure, [None] * count, reasons, classifiers, model.classes, probabilities)
    if not (detects(model) or trend or severity.covers_band(signal)) and indicators.refusal(signal):
        return verdicts

    each = [with_trend(_decided(row, model, verdicts[number]), trend) for number, row in enumerate(analysis.rows)]
    return replace(
        verdicts,
        labels=[one.label for one in each],
        confidences=[one.confidence for one in each],
        severities=[one.severity for one in each],
        reasons=[one.reason for one in each],
        _inspected=each,
    )


def _defers(model: Model, signal: Signal) -> bool:
    """Whether a model for any machine leaves a signal that it cannot read to the shipped one. Others refuse it."""
    return model.branches[0].portable or (model.general and not indicators.refusal(signal))


def _decided(analysis: Analysis, model: Model, opinion: Verdict) -> Verdict:
    """One recording's verdict. `opinion` is a trained model's class where its spectrum bears that out."""
    seen = None if indicators.refusal(analysis.signal) else inspect(analysis, model)
    findings = find_faults(analysis, model)
    anomalies = levels.anomalies(analysis, findings)
    if opinion.label == NORMAL:  # It has learnt how loud this machine is when sound.
        anomalies = [one for one in anomalies if one.kind != "high_acceleration"]
    grade = worst([*(one.severity for one in findings), *(one.severity for one in anomalies)])

    def verdict(label: str, confidence: float | None, graded: bool = True, reason: str | None = None) -> Verdict:
        known = opinion.probabilities, opinion.classifiers, findings, anomalies
        return Verdict(label, confidence, grade if graded else None, reason, *known)

    sound = float(seen.probabilities[-1, 0]) if seen else 1.0
    if label := _standing_class(analysis, model, opinion, findings, grade, sound):
        return verdict(label, opinion.probabilities[label], grade != "none" or (label == NORMAL and bool(seen)))
    if findings:
        return verdict(findings[0].fault, findings[0].confidence)
    if anomalies:  # A limit that is passed is a fact. A mere sign is as likely as not, unless the classifiers agree.
        return verdict(ABNORMAL, 1.0 if needs_repair(grade) else max(1 - sound, 0.5))
    # A model clears no unexplained change of its own machine. It leaves any other machine to the shipped model.
    cleared = seen and (model.general or opinion.reason in (_UNSUPPORTED, _STRANGER))
    reason = blind_spot(analysis, model) or (None if cleared else opinion.reason)
    return verdict(UNKNOWN, 0.0, graded=False, reason=reason) if reason else verdict(NORMAL, sound)


def _standing_class(
    analysis: Analysis, model: Model, opinion: Verdict, findings: Sequence[Finding], grade: Severity, sound: float
) -> str | None:
    """A trained model's class, unless the `findings` or their `grade` speak against it.

    `sound` is the shipped model's probability that nothing is wrong.
    """
    found = {one.fault for one in findings}
    recognised, damaged = opinion.label != UNKNOWN, not found.isdisjoint(BEARING_FAULTS)
    if not (recognised or opinion.reason in (_UNSUPPORTED, _UNEXPLAINED)):
        return None
    label = opinion.likeliest
    if not (recognised or model.own_classes):  # One that was stored in format 1 trusts its own harmonics.
        recognised = not blind_spot(analysis, model) if label == NORMAL else damaged or sound < 0.5
    if label not in (NORMAL, *BEARING_FAULTS, *MACHINE_FAULTS):  # The user's own name may stand for any finding.
        return label if recognised or damaged else None
    unplaced = damaged and analysis.signal.orders is None and not model.general  # No finding can name the part.
    if label in found or (label in FAULTS and unplaced):
        return label
    known = model.accounts_for(label)
    known |= {
        one.fault for one in findings if one.fault in MACHINE_FAULTS and not needs_repair(one.severity)
    }  # Mere signs.
    known |= {BEARING} if known.intersection(FAULTS) else {*FAULTS} if BEARING in known else set()
    return label if recognised and found <= known and not (label == NORMAL and needs_repair(grade)) else None


def with_trend(verdict: Verdict, trend: Trend | None) -> Verdict:
    """The verdict with a monitor's word, which it never contradicts."""
    if trend is None:
        return verdict
    verdict = replace(verdict, severity=worst([verdict.severity or "none", trend.severity]), trend=trend)
    if verdict.findings and verdict.label == NORMAL:
        return replace(verdict, label=verdict.findings[0].fault, confidence=verdict.findings[0].confidence)
    if trend.fault and verdict.label in (NORMAL, UNKNOWN, ABNORMAL):
        reason = " ".join(filter(None, (_FROM_TREND, verdict.reason)))
        return replace(verdict, label=trend.fault, confidence=None, reason=reason)
    if verdict.label in (NORMAL, UNKNOWN):
        return replace(verdict, label=ABNORMAL, confidence=None, reason=verdict.reason or _RISEN)
    return verdict
