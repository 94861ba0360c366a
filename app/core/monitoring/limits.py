"""Fixed limits on named values. They need no baseline, so they hold from the first readings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from app.core import severity
from app.core.monitoring.concerns import CONDITIONS, CRITICAL, NORMAL, WARNING, Concern
from app.core.monitoring.measurement import VELOCITY, VIBRATION_UNITS
from app.core.monitoring.names import quantity
from app.core.monitoring.persistence import Pace, Trouble
from app.core.monitoring.settings import MonitorSettings
from app.core.signal import MachineClass

_MOST_NAMES = 64


class Limit(NamedTuple):
    """In the value's unit. A `critical` below `warning` makes both lower limits, as on an oil pressure."""

    warning: float | None = None
    critical: float | None = None

    @property
    def lower(self) -> bool:
        return self.warning is not None and self.critical is not None and self.critical < self.warning

    def level(self, value: float, deadband: float = 0.0) -> int:
        """The level of a value, with each edge brought in by the share `deadband` of itself."""
        for level, edge in ((CRITICAL, self.critical), (WARNING, self.warning)):
            if edge is not None and (edge - value if self.lower else value - edge) > -deadband * abs(edge):
                return level
        return NORMAL

    def excess_db(self, value: float) -> float:
        """How far a value is past the first edge, and 0 within it."""
        first = next(edge for edge in self if edge is not None)
        past = (first - value if self.lower else value - first) / (abs(first) or 1.0)
        return 20 * math.log10(1 + max(past, 0))


class Limits(NamedTuple):
    """An asset's own limits by name, and the class whose zones C and D limit velocity unless its own do."""

    own: Mapping[str, Limit] = {}
    machine_class: MachineClass | None = None

    def zones(self, rpm: float | None, axial: bool = False) -> MachineClass | None:
        """The standard grades radial vibration within a range of speeds. Axial vibration gets its widest zones."""
        if self.machine_class is None or not severity.applies(rpm):
            return None
        return severity.MOST_TOLERANT if axial else self.machine_class

    def at(self, rpm: float | None, axial: bool = False) -> Mapping[str, Limit]:
        """Those in force at this speed."""
        zones = self.zones(rpm, axial)
        return {VELOCITY: Limit(*severity.BOUNDARIES_MM_S[zones][1:]), **self.own} if zones else self.own


NO_LIMITS = Limits()


@dataclass(slots=True, eq=False)
class LimitWatch:
    """The latest values of each name, so that a limit which is set or changed can judge them at once."""

    settings: MonitorSettings
    recent: dict[str, list[tuple[Pace, float]]] = field(default_factory=dict)
    """The name that came last is last."""
    troubles: dict[str, tuple[Limit, Trouble]] = field(default_factory=dict)
    """Each with the limit that it was judged by."""
    rpm: float | None = None
    """Of the last running reading."""
    axial: bool = False
    """The sensor lies along the shaft."""

    def update(self, pace: Pace, named: Mapping[str, float], limits: Limits, running: bool) -> None:
        """A stop says nothing of vibration, nor of a value that must stay high while the machine runs."""
        in_force = limits.at(self.rpm, self.axial)
        self.troubles = {name: (limit, self._trouble(name, limit)) for name, limit in in_force.items()}
        for name, value in named.items():
            limit = in_force.get(name)
            if running or not (name.endswith(VIBRATION_UNITS) or (limit and limit.lower)):
                self.recent[name] = [
                    *self.recent.pop(name, [])[2 - self.settings.detector.persistence :],
                    (pace, value),
                ]
                if limit:
                    self._judge(*self.troubles[name], pace, value)
        for name in list(self.recent)[:-_MOST_NAMES]:
            del self.recent[name]

    @property
    def exceeded(self) -> list[str]:
        """The names that are over their limits, or have only just come back."""
        return [name for name, (_, trouble) in self.troubles.items() if trouble.level or trouble.warning_readings]

    def concerns(self, limits: Limits) -> list[Concern]:
        found = []
        for name, limit in limits.at(self.rpm, self.axial).items():
            if name in self.recent and (trouble := self._trouble(name, limit)).level:
                zones = None if name in limits.own else limits.zones(self.rpm, self.axial)
                values = [value for _, value in self.recent[name]]
                reason = _reason(name, values[-1], limit, trouble.level, zones)
                strengths = [limit.excess_db(value) for value in values]
                found.append(replace(trouble, reason=reason, strengths=strengths).concern("limit", name))
        return found

    def _trouble(self, name: str, limit: Limit) -> Trouble:
        judged_by, earlier = self.troubles.get(name, (None, None))
        if earlier and judged_by == limit:
            return earlier
        trouble = Trouble(self.settings.detector)
        for pace, value in self.recent.get(name, []):
            self._judge(limit, trouble, pace, value)
        if earlier and earlier.level:
            trouble.since_s = earlier.since_s
        return trouble

    def _judge(self, limit: Limit, trouble: Trouble, pace: Pace, value: float) -> None:
        """A limit has no baseline's error in it, so it takes one reading fewer than a rise."""
        trouble.count(pace, limit.level(value), limit.level(value, self.settings.values.deadband), pace.agree - 1)


def _reason(name: str, value: float, limit: Limit, level: int, zones: MachineClass | None) -> str:
    if zones:
        zone = severity.zone(value, zones)
        return f"Velocity is {value:.1f} mm/s, in ISO zone {zone}: {severity.ZONES[zone]}."
    edge = limit.critical if level == CRITICAL or limit.warning is None else limit.warning
    told = quantity(name)
    return f"{told.words} is {told.amount(f'{value:.4g}')}, against a {CONDITIONS[level]} limit of {edge:.4g}."
