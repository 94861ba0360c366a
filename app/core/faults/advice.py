"""The few sentences that a technician acts on."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from app.core.bearings import NORMAL, UNKNOWN
from app.core.faults.bearing import PARTS
from app.core.faults.findings import ABNORMAL, BEARING, Anomaly, Finding, Severity, needs_repair, worst
from app.core.faults.groups import MODES
from app.core.faults.names import phrase

_NOTHING_FOUND = "No sign of a fault; keep to the usual measuring interval."
ACTIONS: dict[Severity, str] = {
    "watch": "check the lubrication, and measure more often to see whether it grows",
    "plan": "check the lubrication, and plan to replace the bearing at the next stop",
    "urgent": "replace the bearing as soon as the machine can stop",
}
_WHEN: dict[Severity, str] = {
    "watch": "Measure more often, and when it suits",
    "plan": "At the next stop",
    "urgent": "As soon as the machine can stop",
}


class Trend(NamedTuple):
    """What a monitor, which has seen more than one reading, says of a point that it has in alarm."""

    condition: Literal["warning", "critical"]
    fault: str | None
    """What has stood out over several readings, if it has a name."""

    @property
    def severity(self) -> Severity:
        return "urgent" if self.condition == "critical" else "plan" if self.fault else "watch"


def advice(
    label: str, reason: str | None, findings: Sequence[Finding], anomalies: Sequence[Anomaly], trend: Trend | None
) -> str:
    """What the label names comes first, and nothing that needs repair is left out. `reason` explains `unknown`."""
    if label == UNKNOWN:
        cause, _, remedy = (reason or "").partition(". ")
        return f"{cause}; {remedy[0].lower()}{remedy[1:]}" if remedy else cause
    worn = trend if trend and trend.fault not in MODES else None
    damage = [one for one in findings if one.fault in PARTS]
    bearing = _about_the_bearing(label, damage, worn)
    machine = [_about_the_machine(one.fault, one, trend) for one in findings if one.fault in MODES]
    if trend and trend.fault in MODES and all(one.fault != trend.fault for one in findings):
        machine.append(_about_the_machine(trend.fault, None, trend))
    leads = label not in MODES and bearing
    sentences = [one for one in ([bearing, *machine] if leads else [*machine, bearing]) if one]
    told = [one for one in anomalies if needs_repair(one.severity)] or list(anomalies[: not sentences])
    if any(one.velocity_mm_s and one.severity == "urgent" for one in findings):  # It has said all that there is to say.
        told = [one for one in told if one.kind != "high_velocity"]
    other = f"{', and '.join(one.description for one in told)}; {', and '.join(one.action for one in told)}."
    if label == ABNORMAL and told:
        return " ".join((f"Abnormal: {other}", *sentences))
    if label == NORMAL and not sentences:
        return f"The model finds the machine normal, but {other}" if told else _NOTHING_FOUND
    if label not in (NORMAL, ABNORMAL, *PARTS, *(one.fault for one in findings), trend and trend.fault):
        action = MODES[label].ACTION if label in MODES else "inspect the machine"
        sentences.insert(0, f"The vibration resembles the recordings labelled {label}; {action}.")
    return " ".join((*sentences, f"Besides, {other}") if told else sentences)


def _about_the_machine(fault: str, finding: Finding | None, trend: Trend | None) -> str:
    """A monitor's `trend` may raise the severity of its own fault, or name one that this recording does not show."""
    severity = worst(
        [finding.severity if finding else "watch", trend.severity if trend and trend.fault == fault else "none"]
    )
    seen = finding.description if finding else "it has risen over several readings"
    action = finding.action if finding else MODES[fault].ACTION
    signs = "A sign" if severity == "watch" else "Clear signs"
    return f"{signs} of {phrase(fault)}: {seen}. {_WHEN[severity]}, {action}."


def _about_the_bearing(label: str, findings: Sequence[Finding], trend: Trend | None) -> str | None:
    if findings:
        first, severity = findings[0], worst([findings[0].severity, trend.severity if trend else "none"])
        parts = " and ".join(PARTS[one.fault] for one in findings)
        where = "a bearing, whose part is not known" if first.fault == BEARING else parts
        kind = "impacts" if first.spectrum == "envelope" else "harmonics"
        seen = (
            f" ({kind} at {first.found_hz:.1f} Hz, {first.found_order:.2f} times shaft speed)" if first.found_hz else ""
        )
        if label == NORMAL:
            return f"The model finds the machine normal, but there is a sign of damage to {where}{seen}; measure again."
        return f"{'A sign of damage' if severity == 'watch' else 'Damage'} to {where}{seen}; {ACTIONS[severity]}."
    if trend and trend.fault:
        return f"Several readings point to damage to {PARTS[trend.fault]}; {ACTIONS[trend.severity]}."
    if trend and trend.condition == "critical":
        return "Vibration is far over its baseline, with no fault frequency to be seen; inspect the bearing now."
    if trend:
        return "Vibration has risen, with no damage to be seen yet; check the lubrication and measure more often."
    if label in PARTS:
        return f"The vibration resembles damage to {PARTS[label]}, but no peak shows it; measure again."
    return None
