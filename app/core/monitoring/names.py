"""What reasons, alarms, messages and pages call each indicator and value, and a trouble with one."""

from typing import NamedTuple

from app.core.faults.names import heading
from app.core.monitoring.measurement import ACCELERATION, AMBIENT, INDICATORS, VELOCITY, VELOCITY_1X, VELOCITY_2X


class Quantity(NamedTuple):
    words: str
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.words} ({self.unit})" if self.unit else self.words

    def amount(self, number: str) -> str:
        return f"{number} {self.unit}".rstrip()


_QUANTITIES = {
    one.name: Quantity(one.name.removesuffix("_db").replace("_", " ").capitalize(), "dB" * one.name.endswith("_db"))
    for one in INDICATORS
} | {
    VELOCITY: Quantity("Overall velocity", "mm/s"),
    VELOCITY_1X: Quantity("Velocity at shaft speed", "mm/s"),
    VELOCITY_2X: Quantity("Velocity at twice shaft speed", "mm/s"),
    ACCELERATION: Quantity("Overall acceleration", "g"),
    "temperature_c": Quantity("Temperature", "°C"),
    AMBIENT: Quantity("Ambient temperature", "°C"),
    "rpm": Quantity("Shaft speed", "rpm"),
    "estimated_rpm": Quantity("Estimated speed", "rpm"),
    "rms": Quantity("RMS"),
}


def quantity(name: str) -> Quantity:
    """An indicator or a well-known value in words. Any other name is the user's own, and stays."""
    return _QUANTITIES.get(name) or Quantity(name)


def trouble(fault: str | None, name: str | None = None) -> str:
    """The heading of a concern with this `fault` and `name`."""
    if fault:
        return heading(fault)
    return f"{quantity(name).words} out of range" if name else "Rising vibration"
