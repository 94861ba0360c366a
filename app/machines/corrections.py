"""Which settings a point's stored readings were measured under, and what a user has since corrected them to.

Stored readings are never rewritten for a correction. Each names its edition, and is corrected as it is read, so a
correction costs the same for any history and a second one can take it back.
"""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from app.machines.settings import Fields
from app.signals import BEARING_FIELDS, SignalFields

Group: TypeAlias = Literal["scale", "speed", "bearing", "machine"]

GROUPS: dict[Group, tuple[str, ...]] = {
    "scale": ("unit", "sensitivity_mv_per_g"),
    "speed": ("rpm", "rpm_min", "rpm_max", "rpm_tolerance"),
    "bearing": BEARING_FIELDS,
    "machine": ("machine_class", "line_frequency_hz", "forcing", "direction"),
}
"""The signal fields that are corrected together. A sample rate never is: readings at another are not compared."""


@dataclass(slots=True)
class Edition:
    """The readings that were stored between two changes of settings."""

    changed: dict[Group, tuple[Fields, Fields]] = field(default_factory=dict)
    """For each group that has changed since: what they were measured under, and what was true of them."""
    of_old_bearing: bool = False

    def wrong(self) -> dict[Group, tuple[Fields, Fields]]:
        return {group: pair for group, pair in self.changed.items() if pair[0] != pair[1]}


def changes(old: SignalFields, new: SignalFields) -> dict[Group, tuple[Fields, Fields]]:
    """Each group that differs, as it was and as it is."""
    return {
        group: (_of(old, names), _of(new, names))
        for group, names in GROUPS.items()
        if any(getattr(old, name) != getattr(new, name) for name in names)
    }


def described(changed: dict[Group, tuple[Fields, Fields]]) -> str:
    """A sentence for the log."""
    parts = (
        f"{name} from {old.get(name, 'nothing')} to {new.get(name, 'nothing')}" if name != "forcing" else name
        for group, (old, new) in changed.items()
        for name in GROUPS[group]
        if old.get(name) != new.get(name)
    )
    return f"Changed {', '.join(parts)}."


def note_change(editions: list[Edition], changed: dict[Group, tuple[Fields, Fields]], *, correct: bool) -> None:
    """End the present edition. With `correct`, the new settings were true wherever the old were thought to be."""
    editions.append(Edition())
    for edition in editions:
        for group, (old, new) in changed.items():
            used, true = edition.changed.get(group, (old, old))
            applies = correct and true == old and not (group == "bearing" and edition.of_old_bearing)
            edition.changed[group] = used, new if applies else true


def note_new_bearing(editions: list[Edition]) -> None:
    """End the present edition, so that naming the new bearing leaves the readings of the old ones alone."""
    editions.append(Edition())
    for edition in editions:
        edition.of_old_bearing = True


def _of(fields: SignalFields, names: tuple[str, ...]) -> Fields:
    return fields.model_dump(mode="json", include=set(names), exclude_none=True)
