"""What advice, alarms, messages and pages call each label. One that is not here is the user's own, and stays."""

from app.core.bearings import NORMAL
from app.core.faults.findings import ABNORMAL, BEARING_FAULTS, MACHINE_FAULTS

_PHRASES = (
    {fault: f"{fault.replace('_', ' ')} damage" for fault in BEARING_FAULTS}
    | {fault: fault for fault in MACHINE_FAULTS}
    | {"gear": "a gear fault", "belt": "a belt fault", "electrical": "an electrical fault"}
    | {"lubrication": "poor lubrication", ABNORMAL: "abnormal vibration", NORMAL: "nothing found"}
)


def phrase(label: str) -> str:
    """Within a sentence, such as "a gear fault"."""
    return _PHRASES.get(label, label)


def heading(label: str) -> str:
    """On its own, such as "Gear fault"."""
    return _PHRASES[label].removeprefix("a ").removeprefix("an ").capitalize() if label in _PHRASES else label
