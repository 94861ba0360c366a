"""The terms in which a diagnosis is given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, get_args

from app.core.bearings import FAULTS

Severity: TypeAlias = Literal["none", "watch", "plan", "urgent"]
"""`watch` is a sign to be trended, and `plan` means repair at the next stop."""

SEVERITIES: tuple[Severity, ...] = get_args(Severity)

BEARING = "bearing"
"""The label of a damaged bearing whose part is not known."""
BEARING_FAULTS = (*FAULTS, BEARING)
UNBALANCE = "unbalance"
MACHINE_FAULTS = (UNBALANCE, "misalignment", "looseness", "gear", "belt", "electrical", "cavitation", "lubrication")
ABNORMAL = "abnormal"
"""The label of a machine with something wrong that cannot be named."""

VISIBLE_DB = 7.5
"""A peak is listed as found from this height, which noise reaches 4 times in 1,000. It decides nothing."""


def worst(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=SEVERITIES.index, default="none")


def needs_repair(severity: Severity) -> bool:
    return severity in ("plan", "urgent")


@dataclass(slots=True)  # Evidence has dozens, and a frozen one takes four times as long to make.
class Peak:
    """One harmonic or sideband of a fault frequency. `sideband` is -1, 0 or 1; what was not found is None."""

    harmonic: int
    sideband: int
    expected_hz: float
    expected_order: float
    found_hz: float | None
    found_order: float | None
    prominence_db: float
    """Over the noise floor."""

    @classmethod
    def at(cls, harmonic: int, sideband: int, expected: float, order: float, height_db: float, shaft_hz: float) -> Self:
        """One that was expected at an order and measured at `order`. It is found there if it is tall enough."""
        height_db, expected_hz, expected = round(10 * height_db) / 10, shown(expected * shaft_hz), shown(expected)
        if height_db < VISIBLE_DB:
            return cls(harmonic, sideband, expected_hz, expected, None, None, height_db)
        return cls(harmonic, sideband, expected_hz, expected, shown(order * shaft_hz), shown(order), height_db)


def shown(frequency: float) -> float:
    """In Hz or in orders, to four decimals."""
    return round(1e4 * frequency) / 1e4


def count_found(peaks: Sequence[Peak]) -> tuple[int, int]:
    """How many harmonics were found, and how many sidebands."""
    sidebands = [peak.sideband for peak in peaks if peak.found_hz is not None]
    return sidebands.count(0), len(sidebands) - sidebands.count(0)


@dataclass(frozen=True, slots=True)
class FaultFrequency:
    """The peaks of one harmonic family, where they show best. With no part to expect, the expected is the found."""

    fault: str
    expected_hz: float
    expected_order: float
    found_hz: float | None
    found_order: float | None
    prominence_db: float
    harmonics_found: int
    sidebands_found: int
    spectrum: Literal["envelope", "plain"]
    band_hz: list[float]
    """Of the envelope."""
    lines: list[Peak]


@dataclass(frozen=True, slots=True)
class Finding(FaultFrequency):
    """A fault that was found, with the frequencies that show it."""

    severity: Severity
    confidence: float
    """The probability that `fault` is there."""
    modulation_depth: float
    """How deeply its impacts modulate the whole signal without its tones, where 1 is completely."""
    velocity_mm_s: float | None = None
    """The RMS velocity of its own tones, where it has such and the unit is known."""
    description: str | None = None
    """Of a machine fault: what was seen. `action` is what to do about it."""
    action: str | None = None
    rivals: tuple[str, ...] = ()
    """Other faults that would look much the same in this recording. `action` says how to tell them apart."""
    channel: str | None = None
    """The one that shows it best, of several."""

    @property
    def urgency(self) -> tuple[int, bool, float]:
        """Findings are listed by this, from the highest: severity, and then the bearing's before the machine's.

        The bearing's go by their confidence in a part, and the machine's by their velocity.
        """
        own = self.fault in BEARING_FAULTS
        last = self.confidence * (self.fault != BEARING) if own else self.velocity_mm_s or 0.0
        return SEVERITIES.index(self.severity), own, last


@dataclass(frozen=True, slots=True)
class Anomaly:
    """Something wrong that names no fault."""

    kind: Literal["high_velocity", "high_acceleration", "impacts", "clipping", "shaft"]
    """Only the evidence of old alarms has `shaft`."""
    description: str
    action: str
    severity: Severity
