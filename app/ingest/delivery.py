"""Readings on their way in, however they travelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Self

import sqlalchemy as sa

from app.bearings.service import with_own_bearing
from app.core.arrays import Float32
from app.core.parallel import on_all_cores
from app.errors import InvalidInputError
from app.ingest import neighbours
from app.machines.state import AssetRecord
from app.machines.times import evenly_spaced
from app.platform.runtime import Runtime
from app.readings import verdicts
from app.readings.measuring import Flags, Measured, Rows, Single
from app.readings.verdicts import Diagnosed, Monitored
from app.signals import SignalFields


@dataclass(slots=True)
class Delivery:
    """Readings for one asset, in the order in which they are to be taken. All are stored, or none.

    It remembers what has been worked out of them, so that none of that is done twice.
    """

    parts: list[Rows | Single]
    ignored: Sequence[str] = ()
    """The names of the unknown fields that came with them."""
    _speeds: Mapping[datetime, float] | None = None
    _measured: tuple[dict[str, object], list[Measured]] | None = None
    _diagnoses: dict[tuple[object, ...], Diagnosed] = field(default_factory=dict)

    @classmethod
    def evenly(cls, rows: Float32, start: datetime, interval_s: float, fields: SignalFields) -> Self:
        return cls([Rows(evenly_spaced(start, interval_s, len(rows)), fields, rows)])

    @property
    def start(self) -> datetime:
        return self.parts[0].times[0]

    @property
    def times(self) -> list[datetime]:
        return [time for part in self.parts for time in part.times]

    @property
    def size(self) -> int:
        """In samples."""
        return sum(part.size for part in self.parts)

    def borrow_speeds(self, connection: sa.Connection, asset: AssetRecord) -> None:
        """Look up, once, what other points of the machine measured at the times of the readings that state no speed."""
        if self._speeds is None:
            times = [time for part in self.parts if part.size and part.fields.rpm is None for time in part.times]
            self._speeds = neighbours.speeds(connection, asset, times)

    def measured(self, runtime: Runtime, defaults: SignalFields) -> list[Measured]:
        """Does the costly work on the samples: once, unless `defaults`, which are the asset's, have changed."""
        defaults = with_own_bearing(runtime, defaults)
        stated, parts = defaults.stated(), self.parts
        if self._measured and self._measured[0] == stated:
            return self._measured[1]
        last = next((part for part in reversed(parts) if part.size), None)

        def of_part(number: int) -> list[Measured]:
            part = parts[number]
            try:
                known = part._replace(fields=with_own_bearing(runtime, part.fields))
                return self._measure(known, defaults, keep_last=part is last)
            except InvalidInputError as error:
                if len(parts) == 1:
                    raise
                first = sum(len(earlier.times) for earlier in parts[:number])
                rest = f":{first + len(part.times)}" if len(part.times) > 1 else ""
                raise InvalidInputError(f"readings[{first}{rest}]: {error}") from None

        measured = list(chain.from_iterable(on_all_cores(of_part, range(len(parts)), self.size // len(self.times))))
        self._measured, self._diagnoses = (stated, measured), {}
        return measured

    def diagnosed(self, runtime: Runtime, model: str, reading: Measured, monitored: Monitored) -> Diagnosed | None:
        """The diagnosis of one of its readings, if that has samples."""
        if reading.sampled is None:
            return None
        if (key := (reading.time, reading.checksum, model, monitored)) not in self._diagnoses:
            acquisition = reading.sampled.acquisition()
            self._diagnoses[key] = verdicts.diagnose(runtime, model, reading.time, acquisition, monitored)
        return self._diagnoses[key]

    def _measure(self, part: Rows | Single, defaults: SignalFields, *, keep_last: bool) -> list[Measured]:
        if not self._speeds or part.fields.rpm is not None or self._speeds.keys().isdisjoint(part.times):
            return part.measured(defaults, keep_last=keep_last)
        measured = []
        for single in part.singles():
            rpm = self._speeds.get(single.time)
            fields = SignalFields.model_construct(rpm=rpm).over(single.fields)
            [one] = single._replace(fields=fields).measured(
                defaults, keep_last=keep_last and single.time == part.times[-1]
            )
            borrowed = rpm is not None and one.first.conditions.rpm == rpm
            measured.append(one._replace(flags=one.flags | Flags.BORROWED_SPEED * borrowed))
        return measured
