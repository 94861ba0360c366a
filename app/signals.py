"""The fields that describe a signal, and the checks and conversions that make a `Signal` of samples."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from app.core import bearings, units
from app.core.signal import LINE_FREQUENCIES_HZ, Direction, Forcing, ForcingKind, MachineClass, Signal
from app.errors import InvalidInputError

LOWEST_RATE_HZ = 10
LARGEST_SAMPLE = 1e12
"""Above any converter's counts, and small enough for squares to stay within float32."""

ORDER_FIELDS = ("bpfo", "bpfi", "bsf", "ftf")
_GEOMETRY = ("rolling_elements", "element_diameter", "pitch_diameter")
BEARING_FIELDS = ("bearing", *ORDER_FIELDS, *_GEOMETRY, "contact_angle_deg")
_SPEED = ("rpm", "rpm_min", "rpm_max")
_CAGE_ORDERS = (0.2, 0.8)
"""FTF is (1 -+ d / D) / 2 as the inner or the outer ring turns, and no element is over 0.6 of its pitch diameter."""
_MOST_SPIN = 8
"""How far BSF may exceed what BPFO and BPFI allow. Twice BSF and rules of thumb stay under it, and Hz seldom do."""
_MAINS_TOLERANCE = 0.06
"""EN 50160's widest swing of a connected grid's frequency."""
_STORED = "stored"
_TACHOMETER = re.compile(r"(?<![a-z])(tach(o|ometer)?|key[ _-]?phasor)(?![a-z])", re.IGNORECASE)


def _plausible_rate(rate: float) -> float:
    if rate < LOWEST_RATE_HZ:
        raise ValueError(
            f"{rate:g} is too low for a sample rate and looks like a sample interval. Give samples per second"
            + (f", here {1 / rate:g}" if rate < 1 else "")
        )
    return rate


def fastest_spin(bpfo: float, bpfi: float) -> float:
    """The highest BSF, in orders, that a bearing with these race frequencies can have. They share any one unit."""
    ratio = (bpfi - bpfo) / (bpfi + bpfo)
    return (1 - ratio**2) / (2 * ratio) if ratio > 0 else math.inf


def _line_frequency(hz: float) -> float:
    """The nominal frequency, of which a gateway may have sent a measurement."""
    for nominal in LINE_FREQUENCIES_HZ:
        if abs(hz / nominal - 1) <= _MAINS_TOLERANCE:
            return float(nominal)
    raise ValueError(f"the mains run at 50 or 60 Hz, not {hz:g}. For a drive's output, leave it out")


LineFrequency = Annotated[float, AfterValidator(_line_frequency)]
SampleRate = Annotated[float, Field(gt=0, le=1e7), AfterValidator(_plausible_rate)]
Order = Annotated[float, Field(ge=0.01, le=1000)]
Diameter = Annotated[float, Field(ge=1e-6, le=1e6)]


class ForcingFields(BaseModel):
    """What else turns near a measuring point."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid", frozen=True)

    kind: ForcingKind
    order: float = Field(ge=1e-4, le=1e4, description="As a multiple of the speed of this point's shaft.")
    name: str | None = Field(None, max_length=140, description="What a finding calls it.")


def _forcing_of(stated: object) -> object:
    """A query, a form or a cell holds text: the JSON, or pairs such as `belt:0.38 vanes:6`."""
    if isinstance(stated, list) and stated and all(isinstance(each, str) for each in stated):  # A repeatable field.
        stated = " ".join(stated)
    if not isinstance(stated, str):
        return stated
    if stated.lstrip().startswith("["):
        return json.loads(stated)
    pairs = re.findall(pair := r"(\w+)\s*[:=]\s*(\d+(?:[.,]\d+)?)", stated)
    if re.sub(pair, "", stated).strip(" ,;"):
        raise ValueError("give each kind with its order, such as `belt:0.38 vanes:6`")
    return [{"kind": kind.lower(), "order": float(order.replace(",", "."))} for kind, order in pairs] or None


ForcingList = Annotated[Annotated[list[ForcingFields], Field(max_length=64)] | None, BeforeValidator(_forcing_of)]


class SignalFields(BaseModel):
    """The same names serve as JSON fields, query parameters, form fields, manifest columns and asset settings.

    Other names are passed over, as a manifest's other columns must be. A JSON body's model adds `StrictModel`.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    sample_rate_hz: SampleRate | None = Field(None, description="Samples per second. Never guessed.")
    unit: str | None = Field(None, max_length=32, description="Such as g, m/s2, mm/s, in/s or V.")
    sensitivity_mv_per_g: float | None = Field(None, ge=1e-3, le=1e6, description="Needed for samples in volts.")
    rpm: float | None = Field(None, ge=0, le=1e6, description="Shaft speed, or a nameplate's; 0 if stopped.")
    rpm_min: float | None = Field(None, ge=0, le=1e6, description="With rpm_max: a drive's range, in place of rpm.")
    rpm_max: float | None = Field(None, gt=0, le=1e6)
    rpm_tolerance: float | None = Field(None, ge=0, le=0.25, description="Relative doubt about rpm. 0.1 by default.")
    bearing: str | None = Field(
        None,
        max_length=64,
        coerce_numbers_to_str=True,
        description="A designation, such as 6205, or your own.",
    )
    bpfo: Order | None = Field(None, description="Outer-race frequency, in orders of shaft speed.")
    bpfi: Order | None = Field(None, description="Inner-race frequency, in orders.")
    bsf: Order | None = Field(None, description="Ball spin frequency itself (not twice it), in orders.")
    ftf: Order | None = Field(None, description="Cage frequency, in orders.")
    rolling_elements: int | None = Field(None, ge=3, le=500)
    element_diameter: Diameter | None = Field(None, description="In the same unit as pitch_diameter.")
    pitch_diameter: Diameter | None = None
    contact_angle_deg: float | None = Field(None, ge=0, le=90)
    machine_class: MachineClass | None = Field(None, description="The ISO 10816 group, for the severity zone.")
    line_frequency_hz: LineFrequency | None = Field(None, description="50 or 60. By default both are allowed for.")
    forcing: ForcingList = Field(None, description="What else turns nearby. As text: `belt:0.38 vanes:6`.")
    direction: Direction | None = Field(None, description="Of the sensor. A channel's name may say it instead.")

    @classmethod
    def from_stored(cls, fields: Mapping[str, Any]) -> Self:
        """Fields that were accepted when they were stored. Their fault frequencies are not judged again."""
        return cls.model_validate(fields, context=_STORED)

    @field_validator("bpfi")
    @classmethod
    def _above_bpfo(cls, bpfi: float | None, info: ValidationInfo) -> float | None:
        if bpfi and (bpfo := info.data.get("bpfo")) and bpfo > bpfi and info.context != _STORED:
            raise ValueError(
                f"{bpfi:g} is below bpfo, {bpfo:g}, but a bearing's BPFI is the higher of the two. "
                "They are probably swapped"
            )
        return bpfi

    @field_validator("ftf")
    @classmethod
    def _in_orders(cls, ftf: float | None, info: ValidationInfo) -> float | None:
        if not ftf or info.context == _STORED:
            return ftf
        if not _CAGE_ORDERS[0] < ftf < _CAGE_ORDERS[1]:
            raise ValueError(
                f"a cage turns at about 0.4 times shaft speed, not {ftf:g}, so the fault frequencies are probably in "
                "Hz or CPM. Give them in orders: divide each by the shaft speed in the same unit"
            )
        bpfo, bpfi, bsf = (info.data.get(name) for name in ("bpfo", "bpfi", "bsf"))
        if bpfo and bpfi and bsf and bsf > _MOST_SPIN * fastest_spin(bpfo, bpfi):
            raise ValueError(
                f"this is in orders, but no bearing with this bpfo and bpfi has a bsf of {bsf:g}, so those three are "
                "probably in Hz or CPM. Give them in orders: divide each by the shaft speed in the same unit"
            )
        return ftf

    @model_validator(mode="after")
    def _element_fits(self) -> Self:
        if self.element_diameter and self.pitch_diameter and self.element_diameter >= self.pitch_diameter:
            raise ValueError("element_diameter must be smaller than pitch_diameter, and in the same unit")
        return self

    @model_validator(mode="after")
    def _whole_range(self) -> Self:
        if (self.rpm_min is None) != (self.rpm_max is None):
            raise ValueError("give both rpm_min and rpm_max, or neither")
        if self.rpm_min and self.rpm_max and self.rpm_min > self.rpm_max:
            raise ValueError(
                f"rpm_min, {self.rpm_min:g}, is above rpm_max, {self.rpm_max:g}. They are probably swapped"
            )
        return self

    def stated(self) -> dict[str, Any]:
        """The signal fields that have a value."""
        return {name: value for name, value in vars(self).items() if value is not None and name in _NAMES}

    def over(self, defaults: "SignalFields") -> "SignalFields":
        """These fields, with `defaults` for those left out. A bearing or a speed here replaces the default's whole."""
        stated, inherited = self.stated(), defaults.stated()
        for group in (BEARING_FIELDS, _SPEED):
            if not stated.keys().isdisjoint(group):
                inherited = {name: value for name, value in inherited.items() if name not in group}
        return _NO_FIELDS.model_copy(update=inherited | stated)  # Several times as fast as `model_construct`.

    def bearing_to_look_up(self) -> str | None:
        """The bearing's name, unless its orders or its geometry are stated too."""
        return None if self._all_or_none(ORDER_FIELDS) or self._all_or_none(_GEOMETRY) else self.bearing or None

    def fault_orders(self) -> bearings.FaultOrders | None:
        """The bearing's fault frequencies: from stated orders, else from geometry, else from the catalogue."""
        return next(iter(self._geometries()), None)

    def check(self) -> None:
        """Refuse now a unit or half a bearing that `signal` would refuse later. A bearing's name is not looked up."""
        self.bearing_to_look_up()
        self._conversion()

    def signal(self, samples: ArrayLike) -> Signal:
        """Check and convert one recording, or a batch of windows as rows.

        Constant samples pass: a diagnosis declines them, while monitoring reports them as a sensor fault.
        """
        if self.sample_rate_hz is None:
            raise InvalidInputError("sample_rate_hz is missing. Give the samples per second; it is never guessed.")
        unit, factor = self._conversion()
        values, geometries = _checked(np.asarray(samples)), self._geometries()
        values = values if factor == 1 else values * factor
        return Signal(
            samples=values.astype(np.float32, "C", copy=not values.flags.behaved),
            sample_rate_hz=self.sample_rate_hz,
            unit=unit,
            rpm=self.rpm,
            rpm_tolerance=self.rpm_tolerance,
            orders=geometries[0] if geometries else None,
            machine_class=self.machine_class,
            alternatives=geometries[1:],
            rpm_range=(self.rpm_min or 0.0, self.rpm_max) if self.rpm_max else None,
            line_frequency_hz=self.line_frequency_hz,
            forcing=tuple(Forcing(**dict(one)) for one in self.forcing or ()),
            direction=self.direction,
        )

    def _geometries(self) -> tuple[bearings.FaultOrders, ...]:
        """All that the bearing may have, the likeliest first."""
        if orders := self._all_or_none(ORDER_FIELDS):
            return (bearings.FaultOrders(*orders),)
        if geometry := self._all_or_none(_GEOMETRY):
            elements, element, pitch = geometry
            return (bearings.Geometry(elements, element, pitch, self.contact_angle_deg or 0.0).orders(),)
        if not self.bearing:
            return ()
        entry = bearings.find(self.bearing)
        return entry.orders, *entry.alternatives

    def _conversion(self) -> tuple[units.Unit | None, float]:
        return units.conversion(self.unit, self.sensitivity_mv_per_g) if self.unit else (None, 1.0)

    def _all_or_none(self, names: tuple[str, ...]) -> list[Any]:
        values = [getattr(self, name) for name in names]
        if not any(values):
            return []
        if missing := [name for name, value in zip(names, values, strict=True) if value is None]:
            raise InvalidInputError(f"The bearing lacks {', '.join(missing)}. Give all of {', '.join(names)}.")
        return values


_NAMES = frozenset(SignalFields.model_fields)
_NO_FIELDS = SignalFields()


def fields_of(signal: Signal) -> dict[str, Any]:
    """What to store beside its samples: the signal fields as they now are, and the bearing's `alternatives`."""
    fields = {
        name: getattr(signal, name) for name in ("sample_rate_hz", "unit", "rpm", "rpm_tolerance", "machine_class")
    }
    if signal.orders:
        fields |= asdict(signal.orders)
    if signal.alternatives:
        fields["alternatives"] = [asdict(orders) for orders in signal.alternatives]
    if signal.rpm_range:
        fields["rpm_min"], fields["rpm_max"] = signal.rpm_range
    if signal.line_frequency_hz:
        fields["line_frequency_hz"] = signal.line_frequency_hz
    if signal.forcing:
        fields["forcing"] = [asdict(one) for one in signal.forcing]
    if signal.direction:
        fields["direction"] = signal.direction
    return fields


def restored(samples: ArrayLike, stored: Mapping[str, Any], defaults: SignalFields | None = None) -> Signal:
    """The signal that `fields_of` described. `defaults` supply what it lacked."""
    fields = SignalFields.model_construct(**stored)
    signal = (fields.over(defaults) if defaults else fields).signal(samples)
    if "alternatives" not in stored:
        return signal
    return replace(signal, alternatives=tuple(bearings.FaultOrders(**orders) for orders in stored["alternatives"]))


def is_tachometer(channel: str) -> bool:
    """Whether a channel's name holds the word tacho, tach, tachometer or keyphasor."""
    return bool(_TACHOMETER.search(channel))


def rows_with_gaps(rows: np.ndarray[Any, Any]) -> list[int]:
    """The rows of (windows, samples) that hold NaN, infinity or a value past `LARGEST_SAMPLE`."""
    if rows.size == 0 or _in_range(rows):
        return []
    return [number for number, row in enumerate(rows) if not _in_range(row)]


def _in_range(values: np.ndarray[Any, Any]) -> bool:
    return bool(values.min() >= -LARGEST_SAMPLE and values.max() <= LARGEST_SAMPLE)  # False for NaN too.


def _checked(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if values.size == 0:
        raise InvalidInputError("The signal is empty. Send its samples.")
    if _in_range(values):
        return values
    *window, sample = np.argwhere(~(np.abs(values) <= LARGEST_SAMPLE))[0]
    place = f"Sample {sample}" + (f" of window {window[0]}" if window else "")
    raise InvalidInputError(
        f"{place} is NaN, infinite or larger than {LARGEST_SAMPLE:g}. Send finite samples with no gaps."
    )
