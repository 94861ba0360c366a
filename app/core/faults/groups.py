"""The machine faults' modules, in the groups that share classifiers."""

from typing import NamedTuple, Protocol

from app.core.faults import belt, cavitation, electrical, gear, looseness, lubrication, misalignment, unbalance
from app.core.faults.machine import Observed, Symptom


class FailureMode(Protocol):
    """A module of `faults`."""

    ACTION: str

    @property
    def Indicators(self) -> type[NamedTuple]: ...  # noqa: N802

    def indicators(self, seen: Observed) -> tuple[float, ...]: ...

    def symptom(self, seen: Observed) -> Symptom: ...


GROUPS: dict[str, dict[str, FailureMode]] = {
    "shaft": {"unbalance": unbalance, "misalignment": misalignment, "looseness": looseness},
    "gear": {"gear": gear},
    "belt": {"belt": belt},
    "motor": {"electrical": electrical},
    "noise": {"cavitation": cavitation, "lubrication": lubrication},
}
"""Faults of one group raise the same indicators, so they compete. Those of different groups are found side by side."""
MODES = {fault: mode for group in GROUPS.values() for fault, mode in group.items()}
VELOCITY_FAULTS = (*GROUPS["shaft"], *GROUPS["belt"], *GROUPS["motor"])
"""Those whose tones lie in the band that the ISO zones grade."""
TO_CONFIRM = {
    "unbalance": unbalance.TO_CONFIRM,
    "misalignment": misalignment.TO_CONFIRM,
    "looseness": looseness.TO_CONFIRM,
    "electrical": electrical.TO_CONFIRM,
    "cavitation": cavitation.TO_CONFIRM,
    "lubrication": lubrication.TO_CONFIRM,
}
"""How an analyst tells each fault that has rivals from them."""
