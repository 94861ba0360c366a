"""The machines and measuring points of the simulated plant, and what happens to each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from app.core.arrays import Float32
from app.core.signal import Direction
from app.core.simulation import DriveTrain, Machine
from app.machines.settings import AssetSettings, MachineBody, PointSettings

RATE_HZ = 12_800
LIVE_INTERVAL_S = 2
_HOUR_S = 3600
_FIRST_SEVERITY = 0.1
"""A fault's severity when it begins, too slight to be seen."""

_PULLEYS = {"motor_pulley_mm": 200, "driven_pulley_mm": 280, "belt_length_mm": 1650}
_NAMEPLATES: dict[str, dict[str, object]] = {
    "Feed pump": {"kind": "pump", "rpm": 1797},
    "Standby pump": {"kind": "pump", "rpm": 1797},
    "Cooling fan": {"kind": "fan", "rpm": 1480},
    "Compressor": {"kind": "compressor", "rpm": 2960},
    "Conveyor": {"kind": "motor", "rpm": 1460},
    "Exhaust fan": {"kind": "fan", "rpm": 1475, "vanes": 8, **_PULLEYS},
    "Mill drive": {"kind": "gearbox", "rpm": 1485, "teeth": [23, 71]},
    "Water pump": {"kind": "pump", "rpm": 1470, "foundation": "flexible", "vanes": 6},
}
_EVERYWHERE = {"power_kw": 45, "sample_rate_hz": RATE_HZ, "unit": "g", "description": "Simulated"}
MACHINES = {name: MachineBody.model_validate(plate | _EVERYWHERE) for name, plate in _NAMEPLATES.items()}


@dataclass(frozen=True)
class Wear:
    """A fault that grows steadily in decibels, as spalls do."""

    fault: str
    began: int
    """The number of its first reading."""
    doubles_in: float
    """In readings."""
    worst: float

    def severity(self, number: int) -> float:
        if number < self.began:
            return 0.0
        doublings = min((number - self.began) / self.doubles_in, np.log2(self.worst / _FIRST_SEVERITY))
        return float(_FIRST_SEVERITY * 2**doublings)


@dataclass(frozen=True)
class Point:
    """Readings are numbered from 0, the first to arrive live; those of the history are negative."""

    id: str
    machine: str
    position: str
    bearing: str
    seed: int
    history: int = 168
    interval_s: float = _HOUR_S
    reading_s: float = 0.32
    directions: tuple[Direction, ...] = ("horizontal",)
    wear: Wear | None = None
    stopped_at: int | None = None
    cable_cut_at: int | None = None

    def settings(self) -> AssetSettings:
        every = f"{self.interval_s:g} s" if self.interval_s < _HOUR_S else f"{self.interval_s / _HOUR_S:g} h"
        return AssetSettings(
            machine=self.machine,
            position=self.position,
            description=f"simulated, read every {every}",
            bearing=self.bearing,
            direction=self.directions[0] if len(self.directions) == 1 else None,
        )

    def record(self, number: int, direction: Direction) -> Float32:
        """The samples of one channel of a reading, in g."""
        if self.cable_cut_at is not None and number >= self.cable_cut_at:
            return np.zeros(round(self.reading_s * RATE_HZ), np.float32)
        rpm = 0 if self.stopped_at is not None and number >= self.stopped_at else None
        severity = self.wear.severity(number) if self.wear else 0.0
        faults = {self.wear.fault: severity} if self.wear and severity else None
        seed = number + self.history
        return self.simulator.record(self.reading_s, faults, seed=seed, rpm=rpm, direction=direction).samples

    @cached_property
    def simulator(self) -> Machine:
        """It has the speed and the parts that its machine's description gives the point."""
        machine = MACHINES[self.machine]
        settings = PointSettings.model_validate(machine.in_force(self.settings().fields()))
        orders = {one.kind: one.order for one in settings.forcing or ()}
        simulated = Machine.random(self.seed, bearing=self.bearing, rpm=settings.rpm or 0, sample_rate_hz=RATE_HZ)
        if not orders:
            return simulated
        teeth = (machine.teeth[0], machine.teeth[1]) if machine.teeth else None
        if teeth and settings.shaft == "output":
            teeth = teeth[::-1]
        vanes = machine.vanes if orders.get("vanes") == machine.vanes else None
        return replace(simulated, train=DriveTrain(self.seed, teeth, orders.get("belt"), vanes))


def _on_a_route(name: str, machine: str, position: str, seed: int, wear: Wear | None, axes: int = 1) -> Point:
    """Read daily, for long enough to tell the shaft's harmonics apart."""
    return Point(name, machine, position, "6309", seed, 30, 24 * _HOUR_S, 1.0, get_args(Direction)[:axes], wear)


def _for_ten_days(fault: str, worst: float) -> Wear:
    return Wear(fault, began=-10, doubles_in=0.8, worst=worst)


DEGRADING = Point(
    *("feed-pump-de", "Feed pump", "pump-de", "6205", 12),
    history=140,
    interval_s=LIVE_INTERVAL_S,
    wear=Wear("outer_race", began=-4, doubles_in=8, worst=20),
)
FAN = Point("cooling-fan-de", "Cooling fan", "fan-de", "6206", 5)
_SPALL = Wear("inner_race", -90, 18, 3.2)

POINTS = (
    DEGRADING,
    Point("feed-pump-nde", "Feed pump", "pump-nde", "6204", 4),
    FAN,
    Point("cooling-fan-nde", "Cooling fan", "fan-nde", "6205", 6),
    Point("compressor-de", "Compressor", "compressor-de", "6306", 7, 240, wear=_SPALL),
    # The same spall, as it shows through the casing.
    Point("compressor-nde", "Compressor", "compressor-nde", "6306", 8, 240, wear=replace(_SPALL, began=-75, worst=0.9)),
    Point("conveyor-motor", "Conveyor", "motor-de", "6206", 9, cable_cut_at=-6),
    Point("standby-pump-de", "Standby pump", "pump-de", "6205", 10, stopped_at=-30),
    _on_a_route("exhaust-fan-motor", "Exhaust fan", "motor-de", 30, _for_ten_days("belt", 2)),
    _on_a_route("exhaust-fan-de", "Exhaust fan", "fan-de", 22, _for_ten_days("unbalance", 1.15), axes=3),
    _on_a_route("mill-gearbox-in", "Mill drive", "input-de", 23, _for_ten_days("gear", 3)),
    _on_a_route("mill-gearbox-out", "Mill drive", "output-de", 26, None),
    _on_a_route("water-pump-motor", "Water pump", "motor-de", 24, _for_ten_days("misalignment", 1.7), axes=3),
    _on_a_route("water-pump-de", "Water pump", "pump-de", 33, _for_ten_days("cavitation", 1.2)),
)
