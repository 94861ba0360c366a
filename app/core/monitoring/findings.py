"""What the diagnoses of the latest readings agree on. With no baseline, it finds what was wrong from the start."""

import math
from collections import Counter
from dataclasses import dataclass, field

from app.core.faults.findings import BEARING, BEARING_FAULTS, MACHINE_FAULTS
from app.core.faults.groups import GROUPS
from app.core.faults.names import phrase
from app.core.monitoring.concerns import CRITICAL, NORMAL, WARNING, Concern
from app.core.monitoring.measurement import NONE, PLAN, SHAFT_FAULTS, URGENT, VELOCITY, WATCH, Measurement
from app.core.monitoring.persistence import Pace, Trouble
from app.core.monitoring.settings import DetectorSettings

_GROUP_OF = {fault: name for name, group in GROUPS.items() for fault in group}
_LATEST = (
    "The latest does not.",
    "In the latest it is only a sign.",
    "The latest shows that it needs repair.",
    "The latest shows that it is urgent.",
)
"""For each severity."""
_LEVELS = {NONE: NORMAL, WATCH: NORMAL, PLAN: WARNING, URGENT: CRITICAL}
_SHOWN_BY = {fault: name for name, fault in SHAFT_FAULTS.items()} | dict.fromkeys(("looseness", "belt"), VELOCITY)
_MILLI_G_DB = 60.0


@dataclass(slots=True, eq=False)
class Findings:
    settings: DetectorSettings
    recent: list[dict[str, int]] = field(default_factory=list)
    """The severity of each fault that each of the latest readings showed, oldest first."""
    accepted: dict[str, int] = field(default_factory=dict)
    """The severities behind which an inspection found nothing. Only higher ones count."""
    troubles: dict[str, Trouble] = field(default_factory=dict)
    """Of each group of rival machine faults, and of `BEARING` for all its parts together, while it shows."""

    @property
    def shows_bearing(self) -> bool:
        """The latest reading has a finding of the bearing."""
        return bool(self.recent and _worst(self.recent[-1], BEARING))

    def update(self, pace: Pace, reading: Measurement) -> None:
        """With no rise to go by, a whole window of readings must call for a repair.

        A machine fault is less urgent than a bearing's and more often mistaken, so it is never taken from a few.
        """
        found = {
            fault: severity
            for fault, severity in reading.severities((*BEARING_FAULTS, *MACHINE_FAULTS)).items()
            if severity and severity > self.accepted.get(_whole(fault), NONE)
        }
        self.recent = [*self.recent[1 - self.settings.window :], found]
        for group in dict.fromkeys([*self.troubles, *map(_whole, found)]):
            if group == BEARING and not reading.severities():
                continue
            severity = _worst(found, group)
            trouble = self.troubles.setdefault(group, Trouble(self.settings))
            needed = pace.window if group == BEARING else max(pace.window, self.settings.persistence)
            trouble.count(pace, _LEVELS[severity], max(_LEVELS[severity], min(severity, WARNING)), needed)
            if not (trouble.level or trouble.warning_readings):
                del self.troubles[group]
            elif trouble.level and group != BEARING:
                rivals = tuple(GROUPS[group])
                fault = self.unanimous(rivals, pace) or trouble.fault or self.lasting(rivals, WATCH, pace) or rivals[0]
                graded = _LATEST[severity]
                trouble.fault = fault
                trouble.describe(pace, f"Readings show {phrase(fault)}. {graded}", strength_of(fault, reading))

    def lasting(self, faults: tuple[str, ...], least: int, pace: Pace) -> str | None:
        """The commonest of `faults`, if enough of the window's readings show one of them at this severity or more."""
        shown = [fault for found in self.recent[-pace.window :] if (fault := _worst_of(found, faults, least))]
        return Counter(reversed(shown)).most_common(1)[0][0] if len(shown) >= pace.agree else None

    def unanimous(self, faults: tuple[str, ...], pace: Pace) -> str | None:
        """The one of `faults` that is the worst of them in every reading of the window. Only that renames a trouble."""
        worst = {_worst_of(found, faults, WATCH) for found in self.recent[-pace.window :]}
        return worst.pop() if len(worst) == 1 else None

    def concerns(self) -> list[Concern]:
        """Of machine faults. The bearing's findings are weighed together with its levels."""
        return [one.concern("machine") for fault, one in self.troubles.items() if one.level and fault != BEARING]

    def accept(self, fault: str) -> None:
        """What has been seen of a machine fault, or of `BEARING`, is no fault. Nor are its rivals."""
        fault = _whole(fault)
        self.accepted[fault] = max([self.accepted.get(fault, NONE), *(_worst(found, fault) for found in self.recent)])
        self.recent = [
            {one: severity for one, severity in found.items() if _whole(one) != fault} for found in self.recent
        ]
        self.troubles.pop(fault, None)


def strength_of(fault: str, reading: Measurement) -> float:
    """The level that a machine fault shows in: a velocity in dB over 1 mm/s, or the acceleration over 1 mg."""
    named = reading.named
    if fault in _SHOWN_BY and (velocity := named.get(_SHOWN_BY[fault], named.get(VELOCITY, 0))) > 0:
        return 20 * math.log10(velocity)
    return named.get("overall_db", -_MILLI_G_DB) + _MILLI_G_DB


def _whole(fault: str) -> str:
    return BEARING if fault in BEARING_FAULTS else _GROUP_OF[fault]


def _worst(found: dict[str, int], whole: str) -> int:
    return max((severity for fault, severity in found.items() if _whole(fault) == whole), default=NONE)


def _worst_of(found: dict[str, int], faults: tuple[str, ...], least: int) -> str | None:
    return max((fault for fault in faults if found.get(fault, NONE) >= least), key=found.__getitem__, default=None)
