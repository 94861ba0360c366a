"""A verdict, with what is known to support it."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from app.core import diagnosis
from app.core.acquisition import Acquisition, diagnose_channels, left_out
from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64
from app.core.bearings import UNKNOWN
from app.core.diagnosis import Vote
from app.core.evidence import Evidence
from app.core.evidence import evidence as evidence_for
from app.core.faults.findings import Severity
from app.core.learning.features.framing import constant_rows
from app.core.learning.model import Band
from app.core.signal import Signal
from app.core.spectra import Spectra, spectra
from app.diagnosis.schemas import DiagnoseRequest
from app.errors import InvalidInputError
from app.files.service import Channels
from app.models.schemas import ModelRef, Served
from app.signals import SignalFields, is_tachometer, rows_with_gaps

_ESTIMATED = "The bearing's fault frequencies are estimated. Its maker's figures would sharpen the answer."
_GAP = "The window holds NaN, infinity or a huge value. Check the sensor and the logger."
_CONSTANT = "The window is constant, so it holds no vibration. Check the sensor and the channel."

_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class ChannelVerdict:
    label: str
    confidence: float | None
    severity: Severity | None


@dataclass(frozen=True, slots=True)
class Diagnosis:
    label: str
    confidence: float | None
    severity: Severity | None
    """Null where it cannot be graded."""
    probabilities: dict[str, float]
    classifiers: dict[str, Vote]
    reason: str | None
    """Why the label is `unknown`."""
    channel: str | None
    """The one with the most severe verdict, which all else here is about. Null for `samples`."""
    channels: dict[str, ChannelVerdict]
    notes: list[str]
    """On the input: what else a file held, a tachometer or a channel that was of no use, an estimated bearing."""
    model: ModelRef
    evidence: Evidence | None
    driving_bands: list[Band] | None
    spectra: Spectra | None


@dataclass(frozen=True, slots=True)
class Diagnoses:
    """A batch's verdicts, in columns."""

    labels: list[str]
    confidences: list[float | None]
    severities: list[Severity | None]
    reasons: list[str | None]
    """Why a label is `unknown`."""
    classifiers: dict[str, list[str]]
    model: ModelRef


def acquisition_of(request: DiagnoseRequest) -> Acquisition:
    """A request's `samples` or `channels`."""
    if request.channels is None:
        return Acquisition({None: request.signal(() if request.samples is None else request.samples)})
    tachometer = next((samples for name, samples in request.channels.items() if is_tachometer(name)), None)
    vibration: dict[str, Signal | InvalidInputError] = {}
    for name, samples in request.channels.items():
        if not is_tachometer(name):
            try:
                vibration[name] = request.signal(samples)
            except InvalidInputError as error:
                vibration[name] = error
    if not vibration:
        raise InvalidInputError("`channels` holds only a tachometer. Send a channel of vibration with it.")
    return acquired(Channels(vibration, tachometer, []), request.pulses_per_revolution)


def acquired(channels: Channels, pulses_per_revolution: float | None) -> Acquisition:
    """The usable channels, with a note on each other one. With none, the first one's error is raised."""
    refused = {name: one for name, one in channels.vibration.items() if isinstance(one, InvalidInputError)}
    usable: dict[str | None, Signal] = {
        name: one for name, one in channels.vibration.items() if isinstance(one, Signal)
    }
    if not usable:
        raise next(iter(refused.values()))
    notes = (*channels.notes, *(left_out(name, error) for name, error in refused.items()))
    return Acquisition(usable, channels.tachometer, pulses_per_revolution, notes)


def diagnose(
    served: Served, acquisition: Acquisition, *, evidence: bool | None = None, with_spectra: bool = False
) -> Diagnosis:
    """By default it gives evidence wherever fault frequencies can be sought, or the verdict is in doubt."""
    model = served.model
    found, notes = diagnose_channels(model, acquisition)
    channel, analysis, verdict = found[0]
    if analysis.signal.alternatives:
        notes.append(_ESTIMATED)
    if evidence is None:
        signal = analysis.signal
        evidence = bool(verdict.reason or verdict.anomalies or (signal.rpm and signal.orders) or not analysis.refusal)
    return Diagnosis(
        label=verdict.label,
        confidence=verdict.confidence,
        severity=verdict.severity,
        probabilities=verdict.probabilities,
        classifiers=verdict.classifiers,
        reason=verdict.reason,
        channel=channel,
        channels={name: ChannelVerdict(one.label, one.confidence, one.severity) for name, _, one in found if name},
        notes=notes,
        model=served.ref,
        evidence=evidence_for(analysis, model, verdict) if evidence else None,
        driving_bands=model.driving_bands(analysis, verdict.probabilities) if evidence else None,
        spectra=spectra(analysis, model) if with_spectra else None,
    )


def diagnose_batch(served: Served, fields: SignalFields, windows: Float32 | Float64) -> Diagnoses:
    """A verdict on each row of (windows, samples). A row that cannot be diagnosed is `unknown`, and refuses none."""
    if gaps := rows_with_gaps(windows):
        windows = windows.copy()
        windows[gaps] = 0
    signal = fields.signal(windows)
    refused = dict.fromkeys(constant_rows(signal.samples), _CONSTANT) | dict.fromkeys(gaps, _GAP)
    count = len(windows)
    if len(refused) == count:
        labels = [UNKNOWN] * count
        votes, reasons = dict.fromkeys(served.model.classifier_names(), labels), [refused[row] for row in range(count)]
        return Diagnoses(labels, [0.0] * count, [None] * count, [*reasons], votes, served.ref)
    usable = signal.with_samples(np.delete(signal.samples, list(refused), axis=0)) if refused else signal
    verdicts = diagnosis.diagnose(served.model, Analysis(usable))

    def in_place(values: list[_Value], filler: _Value) -> list[_Value]:
        following = iter(values)
        return [filler if row in refused else next(following) for row in range(count)] if refused else values

    return Diagnoses(
        labels=in_place(verdicts.labels, UNKNOWN),
        confidences=in_place(verdicts.confidences, 0.0),
        severities=in_place(verdicts.severities, None),
        reasons=[refused.get(row, reason) for row, reason in enumerate(in_place(verdicts.reasons, None))],
        classifiers={name: in_place(each, UNKNOWN) for name, each in verdicts.classifiers.items()},
        model=served.ref,
    )
