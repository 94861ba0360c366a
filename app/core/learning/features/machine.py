"""Feature set `machine`: the indicators of one group of machine faults, which its classifiers tell apart."""

from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np

from app.core import indicators
from app.core.analysis import Analysis
from app.core.arrays import Float32
from app.core.bearings import NORMAL
from app.core.faults.findings import MACHINE_FAULTS
from app.core.faults.groups import GROUPS
from app.core.faults.machine import Observed
from app.core.learning.features.families import CLASSES
from app.core.order_analysis import FEWEST_REVOLUTIONS, shaft_refusal
from app.core.signal import Signal

DETECTED = (*CLASSES, *MACHINE_FAULTS)
"""The classes of a model that has a branch for the harmonic families, and then one for each of `GROUPS`."""


@dataclass(frozen=True, slots=True)
class MachineView:
    name: ClassVar[str] = "machine"
    version: ClassVar[int] = 1

    group: str

    def __post_init__(self) -> None:
        if self.group not in GROUPS:
            raise ValueError(f"there is no group of machine faults called {self.group!r:.40}")

    @property
    def classes(self) -> tuple[str, ...]:
        """What its classifiers say of each window."""
        return (NORMAL, *GROUPS[self.group])

    @property
    def columns(self) -> tuple[str, ...]:
        own = (name for mode in GROUPS[self.group].values() for name in mode.Indicators._fields)
        return (*own, "calibrated")

    def refusal(self, signal: Signal) -> str | None:
        return shaft_refusal(signal)

    def window_s(self, signal: Signal) -> float:
        return signal.duration_s

    def features(self, analysis: Analysis) -> Float32:
        return np.array([[self._row(seen) for seen in observed(row)] for row in analysis.rows], np.float32)

    def describe(self) -> dict[str, float]:
        return {"fewest_revolutions": FEWEST_REVOLUTIONS}

    def _row(self, seen: Observed) -> list[float]:
        own = chain.from_iterable(seen.once(mode.indicators) for mode in GROUPS[self.group].values())
        return [*own, seen.tones.signal.unit is not None]


def observed(analysis: Analysis) -> list[Observed]:
    """Each window of one recording that was not refused."""
    return analysis.once(_observed)


def _observed(analysis: Analysis) -> list[Observed]:
    if analysis.refusal:
        return [Observed(tones, ()) for tones in analysis.tones]
    return [Observed(*each) for each in zip(analysis.tones, indicators.families(analysis), strict=True)]
