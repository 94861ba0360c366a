"""Simultaneous channels of one measuring point, with its tachometer, and the one verdict on them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, get_args

from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64
from app.core.bearings import NORMAL, UNKNOWN
from app.core.diagnosis import Verdict, diagnose
from app.core.dsp.tachometer import UnusableTachometerError, find_pulses
from app.core.faults.findings import ABNORMAL, BEARING, BEARING_FAULTS, SEVERITIES, Anomaly, Finding, worst
from app.core.faults.groups import GROUPS
from app.core.learning.model import Model
from app.core.parallel import on_all_cores
from app.core.signal import NAMEPLATE_TOLERANCE, Direction, Signal
from app.errors import InvalidInputError


@dataclass(frozen=True, slots=True, eq=False)
class Acquisition:
    """Vibration channels that were sampled together, by name. A lone one may have the name None."""

    channels: Mapping[str | None, Signal]
    tachometer: Float32 | Float64 | None = None
    """(samples,): its pulses as they were recorded."""
    pulses_per_revolution: float | None = None
    """1 unless it is stated, or the stated speed shows it to be more."""
    notes: tuple[str, ...] = ()
    """What was left out or assumed on the way here."""

    @property
    def length(self) -> int:
        """Samples in its longest channel."""
        return max(signal.samples.size for signal in self.channels.values())

    def analyses(self) -> tuple[dict[str | None, Analysis], list[str]]:
        """That of each channel, which knows its direction, the tachometer's angle and the other channels; and notes."""
        signals, notes = _with_turns(self)
        analyses = Analysis.together(_with_direction(signal, name) for name, signal in signals.items())
        return dict(zip(signals, analyses, strict=True)), notes


class Diagnosed(NamedTuple):
    """The verdict on one channel."""

    channel: str | None
    analysis: Analysis
    verdict: Verdict


def diagnose_channels(model: Model, acquisition: Acquisition) -> tuple[list[Diagnosed], list[str]]:
    """The verdict on each channel that has one, as `fused` gives them, and notes on the acquisition.

    A channel that the model refuses is only noted, unless it refuses them all.
    """
    analyses, notes = acquisition.analyses()

    def verdict_on(analysis: Analysis) -> Verdict | InvalidInputError:
        try:
            return diagnose(model, analysis)[0]
        except InvalidInputError as error:
            return error

    outcomes = dict(zip(analyses, on_all_cores(verdict_on, list(analyses.values()), acquisition.length), strict=True))
    found = [Diagnosed(name, analyses[name], one) for name, one in outcomes.items() if isinstance(one, Verdict)]
    refusals = {name: one for name, one in outcomes.items() if isinstance(one, InvalidInputError)}
    if not found:
        raise next(iter(refusals.values()))
    notes += [left_out(name, error) for name, error in refusals.items()]
    found = fused(found)
    if found[0].verdict.label != UNKNOWN:
        notes += [left_out(one.channel, one.verdict.reason) for one in found if one.verdict.label == UNKNOWN]
    return found, [*acquisition.notes, *notes]


def left_out(channel: str | None, cause: object) -> str:
    """The note on a channel that has no part in the verdict."""
    return f"The channel {channel!r} was left out. {cause}"


def fused(each: Sequence[Diagnosed]) -> list[Diagnosed]:
    """The channel that shows the worst fault first, its verdict now with what the others show as well."""
    if len(each) == 1:
        return [*each]
    lead, *others = sorted(each, key=lambda one: rank(one.verdict), reverse=True)
    verdict = lead.verdict
    # Under `normal` or `unknown`, no channel has more than a sign that a trained model overruled.
    if verdict.label in (NORMAL, UNKNOWN):
        return [lead, *others]
    every = [replace(finding, channel=one.channel) for one in (lead, *others) for finding in one.verdict.findings]
    every[1:] = sorted(every[1:], key=lambda finding: finding.urgency, reverse=True)
    findings: list[Finding] = []
    for finding in every:
        if not any(_same(finding.fault, known.fault) for known in findings):
            findings.append(finding)
    anomalies: dict[str, Anomaly] = {}
    for anomaly in sorted([*verdict.anomalies, *chain(*map(_with_channel, others))], key=_worst_first):
        anomalies.setdefault(anomaly.kind, anomaly)
    grades = [one.verdict.severity for one in each if one.verdict.severity]
    verdict = replace(
        verdict,
        severity=worst(grades) if verdict.severity or worst(grades) != "none" else None,
        findings=findings,
        anomalies=list(anomalies.values()),
    )
    return [lead._replace(verdict=verdict), *others]


def _with_channel(one: Diagnosed) -> list[Anomaly]:
    """Its anomalies, as they are told beside another channel's values."""
    where = f"on the channel {one.channel!r}"
    return [replace(own, description=f"{where}, {own.description}") for own in one.verdict.anomalies]


def _worst_first(anomaly: Anomaly) -> int:
    return -SEVERITIES.index(anomaly.severity)


def _same(fault: str, known: str) -> bool:
    """Whether two channels' findings are one fault: the same, rivals, or a bearing's with and without its part."""
    pair = {fault, known}
    return (
        fault == known
        or any(pair <= group.keys() for group in GROUPS.values())
        or (BEARING in pair and pair <= {*BEARING_FAULTS})
    )


def rank(verdict: Verdict) -> tuple[bool, tuple[int, bool, float], bool, bool, bool, float]:
    """A named fault, by its urgency and then with its part; `abnormal`; `normal`; `unknown`. Last by confidence."""
    trouble = verdict.label not in (NORMAL, UNKNOWN)
    grade = SEVERITIES.index(verdict.severity or ("watch" if trouble else "none"))
    urgency = next((one.urgency for one in verdict.findings if one.fault == verdict.label), (grade, False, 0.0))
    named = trouble and verdict.label != ABNORMAL
    return named, urgency, verdict.label != BEARING, trouble, verdict.label != UNKNOWN, verdict.confidence or 0.0


def _with_direction(signal: Signal, channel: str | None) -> Signal:
    named = [direction for direction in get_args(Direction) if direction in (channel or "").lower()]
    return replace(signal, direction=named[0]) if named else signal


def _with_turns(acquisition: Acquisition) -> tuple[Mapping[str | None, Signal], list[str]]:
    """The channels with the tachometer's angle and mean speed, or as they are with a note on why it is of no use."""
    signals, recorded = acquisition.channels, acquisition.tachometer
    if recorded is None:
        return signals, []
    first = next(iter(signals.values()))
    try:
        if any(
            (one.samples.size, one.sample_rate_hz) != (len(recorded), first.sample_rate_hz) for one in signals.values()
        ):
            raise UnusableTachometerError("it was not sampled together with the vibration")
        pulses = find_pulses(recorded, first.sample_rate_hz)
    except UnusableTachometerError as error:
        return signals, [f"The tachometer was ignored, since {error}. Check it and its cable."]
    per_minute, notes = 60 * first.sample_rate_hz * pulses.per_sample(), []
    per_revolution = acquisition.pulses_per_revolution or 1
    slack = max(first.rpm_tolerance or 0, NAMEPLATE_TOLERANCE)
    if first.rpm and abs(per_minute / per_revolution / first.rpm - 1) > slack:
        multiple = round(per_minute / first.rpm)
        if (
            not acquisition.pulses_per_revolution
            and multiple > 1
            and abs(per_minute / multiple / first.rpm - 1) < slack
        ):
            per_revolution = multiple
            notes.append(f"The stated speed suggests {multiple} tachometer pulses a turn. Send pulses_per_revolution.")
        else:
            notes.append(
                f"The tachometer shows {per_minute / per_revolution:.0f} rpm, which was used, and not the stated "
                f"{first.rpm:g}. Check rpm and pulses_per_revolution."
            )
    turns, rpm = pulses.turns(per_revolution, len(recorded)), per_minute / per_revolution
    return {name: replace(signal, turns=turns, rpm=rpm) for name, signal in signals.items()}, notes
