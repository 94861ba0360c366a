"""The diagnosis of a reading. It can fail in many ways, and none of them may keep the reading from being stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple, Self

import structlog

from app.core import diagnosis
from app.core.acquisition import Acquisition, diagnose_channels
from app.core.analysis import Analysis
from app.core.bearings import NORMAL
from app.core.evidence import Evidence, evidence
from app.core.faults.advice import Trend
from app.core.inspection import shipped_model
from app.core.learning.model import Model
from app.core.monitoring import Concern, ConcernKind, Condition
from app.errors import BrinellError
from app.machines.status import ConcernStatus, ReadingDiagnosis
from app.models.serving import Serving
from app.platform.runtime import Runtime

_log = structlog.get_logger()


class Monitored(NamedTuple):
    """The monitors' word on a point. They have seen more than one reading, and are never contradicted."""

    trend: Trend | None = None
    channel: str | None = None
    """The one that shows the worst trouble most."""

    @classmethod
    def of(cls, concerns: Sequence[Concern | ConcernStatus]) -> Self:
        """From a point's concerns, the worst first."""
        trends = (trend_of(one.kind, one.fault, one.condition) for one in concerns)
        return cls(next(filter(None, trends), None), concerns[0].channel if concerns else None)


def trend_of(kind: ConcernKind, fault: str | None, condition: Condition) -> Trend | None:
    """What a trouble adds to a diagnosis. A limit, or a value that rose, says nothing of a waveform."""
    speaks = kind == "degradation" or fault is not None
    return Trend("critical" if condition == "critical" else "warning", fault) if speaks else None


class Diagnosed(NamedTuple):
    diagnosis: ReadingDiagnosis
    evidence: Evidence | None


def diagnose(runtime: Runtime, model: str, time: datetime, acquisition: Acquisition, monitored: Monitored) -> Diagnosed:
    """If the model is missing, damaged or unfit for the signal, the label is the monitors' or `unknown`.

    The evidence and the severity are then the shipped model's.
    """
    found, explained = ReadingDiagnosis(time=time), None
    with _failure_as_reason(found):
        served = runtime.part(Serving).get(model)
        found.channel, analysis, verdict = _verdict(served.model, acquisition, monitored)
        found.label, found.confidence, found.probabilities = verdict.label, verdict.confidence, verdict.probabilities
        found.reason, found.model = verdict.reason, served.ref
        explained = _explain(found, analysis, served.model, verdict)
    if explained is None:
        if monitored.trend and monitored.trend.fault:
            found.label, found.confidence = monitored.trend.fault, None
        with _failure_as_reason(found):
            found.channel, analysis, verdict = _verdict(shipped_model(), acquisition, monitored)
            explained = _explain(found, analysis, shipped_model(), verdict)
    return Diagnosed(found, explained)


def _verdict(
    model: Model, acquisition: Acquisition, monitored: Monitored
) -> tuple[str | None, Analysis, diagnosis.Verdict]:
    """On the channel that shows a fault, or else on the one where the monitors see most."""
    if len(acquisition.channels) == 1:
        [(channel, analysis)] = acquisition.analyses()[0].items()
        return channel, analysis, diagnosis.diagnose(model, analysis, monitored.trend)[0]
    found, _ = diagnose_channels(model, acquisition)
    risen = (one for one in found if one.channel == monitored.channel and found[0].verdict.label == NORMAL)
    channel, analysis, verdict = next(risen, found[0])
    return channel, analysis, diagnosis.with_trend(verdict, monitored.trend)


def _explain(found: ReadingDiagnosis, analysis: Analysis, model: Model, verdict: diagnosis.Verdict) -> Evidence:
    explained = evidence(analysis, model, verdict)
    found.severity, found.advice = verdict.severity, explained.advice
    if explained.velocity:
        found.velocity_mm_s, found.zone = explained.velocity.rms_mm_s, explained.velocity.zone
    return explained


@contextmanager
def _failure_as_reason(found: ReadingDiagnosis) -> Iterator[None]:
    try:
        yield
    except BrinellError as error:
        found.reason = found.reason or str(error)
    except Exception:
        _log.exception("diagnosis failed")
        found.reason = found.reason or "The diagnosis failed. The log has the details."
