"""Measuring readings: the work on their samples that depends on no asset's state."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntFlag, auto
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import orjson

from app.core import units
from app.core.acquisition import Acquisition
from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64
from app.core.monitoring import Measurement, measure
from app.core.parallel import LONG_SIGNAL, on_all_cores
from app.errors import InvalidInputError, TooLargeError
from app.machines.channels import LONE, Observed
from app.machines.corrections import GROUPS
from app.signals import SignalFields

LONGEST_READING = 2**22
"""Of each channel: over a minute at 51.2 kHz. Waveforms are rows of the database, and an asset keeps a few hundred."""
_SAMPLES_AT_ONCE = 2**18
"""Short readings are converted and analysed a slice at a time, so that their batch is never in memory twice."""


class Flags(IntFlag):
    """What is noted of a stored reading. The numbers are stored, so a new flag goes last."""

    OWN_SCALE = auto()
    """It stated its unit, so the asset's does not apply to it. The next two say the same of a speed and a bearing."""
    OWN_SPEED = auto()
    OWN_BEARING = auto()
    OWN_VOLTS = auto()
    """It stated that it was in volts, and took the asset's sensitivity."""
    BORROWED_SPEED = auto()
    """Its speed was measured at another point of its machine."""
    MACHINE_RUNS = auto()
    """Other points showed that the machine ran."""
    IN_BASELINE = auto()
    OLD_BEARING = auto()
    """It came after a replacement, and is of the bearing that was taken out."""


@dataclass(frozen=True, slots=True, eq=False)
class Analysed(Acquisition):
    """An acquisition that keeps its analyses, for a diagnosis to go on from."""

    done: tuple[dict[str | None, Analysis], list[str]] = field(kw_only=True)

    @classmethod
    def of(cls, plain: Acquisition) -> Self:
        return cls(plain.channels, plain.tachometer, plain.pulses_per_revolution, plain.notes, done=plain.analyses())

    @classmethod
    def lone(cls, analysis: Analysis) -> Self:
        return cls({None: analysis.signal}, done=({None: analysis}, []))

    def analyses(self) -> tuple[dict[str | None, Analysis], list[str]]:
        return self.done[0], [*self.done[1]]


class Channel(NamedTuple):
    """Samples, still where they arrived and in the sender's unit."""

    fields: SignalFields
    samples: Float32 | Float64


class Sampled(NamedTuple):
    """A reading's waveform."""

    channels: Mapping[str, Channel]
    tachometer: Float32 | Float64 | None = None
    pulses_per_revolution: float | None = None
    analysed: Analysed | None = None
    """Only the reading that is likely to be diagnosed keeps this, since it is many times the size of the samples."""

    @property
    def size(self) -> int:
        return sum(channel.samples.size for channel in self.channels.values())

    def acquisition(self) -> Acquisition:
        if self.analysed:
            return self.analysed
        signals = {name or None: fields.signal(samples) for name, (fields, samples) in self.channels.items()}
        return Acquisition(signals, self.tachometer, self.pulses_per_revolution)


class Measured(NamedTuple):
    """One reading, ready to be assessed."""

    time: datetime
    checksum: int
    """Of what was sent. It tells a resend from another reading with the same time."""
    observed: Observed
    unit: str | None = None
    flags: Flags = Flags(0)
    sampled: Sampled | None = None
    trouble: str | None = None
    """Why a channel or the tachometer was of no use."""

    @property
    def first(self) -> Measurement:
        """Its first channel, or else its values."""
        return next(iter(self.observed.channels.values()), None) or self.observed.values or Measurement.of_values({})


class Rows(NamedTuple):
    """Readings of one channel and one length, taken under the same conditions: a time for each row of `samples`."""

    times: Sequence[datetime]
    fields: SignalFields
    samples: Float32 | Float64

    @property
    def size(self) -> int:
        return self.samples.size

    def singles(self) -> list["Single"]:
        rows = zip(self.times, np.atleast_2d(self.samples), strict=True)
        return [Single(time, self.fields, {LONE: Channel(self.fields, row)}) for time, row in rows]

    def measured(self, defaults: SignalFields, *, keep_last: bool = False) -> list[Measured]:
        """With `keep_last`, the last reading keeps its analysis."""
        sent, flags = _as_sent(self.samples), _flags(self.fields)
        fields, rows = self.fields.over(defaults), np.atleast_2d(sent)
        count, length = rows.shape
        step = 1 if length >= LONG_SIGNAL else _SAMPLES_AT_ONCE // max(length, 1)

        def from_row(start: int) -> list[Measured]:
            part = rows[start : start + step]
            try:
                analysis = Analysis(fields.signal(part if len(part) > 1 else part[0]))
            except InvalidInputError:
                fields.signal(sent)  # Fails too, and numbers the window at fault among all of them.
                raise
            measured, unit = [], analysis.signal.unit
            for number, one in enumerate(measure(analysis, rpm_measured=self.fields.rpm is not None), start):
                kept = Analysed.lone(analysis.rows[-1]) if keep_last and number == count - 1 else None
                row, observed = rows[number], Observed({LONE: one})
                sampled = Sampled({LONE: Channel(fields, row)}, analysed=kept)
                measured.append(Measured(self.times[number], _checksum(row), observed, unit, flags, sampled))
            return measured

        return list(chain.from_iterable(on_all_cores(from_row, range(0, count, step), length)))


class Single(NamedTuple):
    """One reading with any channels, and any named values."""

    time: datetime
    fields: SignalFields
    channels: Mapping[str, Channel | InvalidInputError] = {}
    """Each with what was stated of it, or why it is of no use."""
    values: Mapping[str, float] = {}
    tachometer: Float32 | Float64 | None = None
    pulses_per_revolution: float | None = None

    @property
    def times(self) -> Sequence[datetime]:
        return [self.time]

    @property
    def size(self) -> int:
        return sum(one.samples.size for one in self.channels.values() if isinstance(one, Channel))

    def singles(self) -> list["Single"]:
        return [self]

    def measured(self, defaults: SignalFields, *, keep_last: bool = False) -> list[Measured]:
        """A channel that is of no use is reported, and refuses the reading only if all are."""
        checksum = zlib.crc32(orjson.dumps(self.values, option=orjson.OPT_SORT_KEYS)) if self.values else 0
        if not self.channels:
            values = Measurement.of_values(self.values, self.fields.over(defaults).rpm, self.fields.rpm is not None)
            return [Measured(self.time, checksum, Observed({}, values), flags=_flags(self.fields))]
        usable, refused = self._usable(defaults)
        sampled = Sampled(usable, self.tachometer, self.pulses_per_revolution)
        own = next(one for one in self.channels.values() if isinstance(one, Channel)).fields.over(self.fields)
        analysed = Analysed.of(sampled.acquisition())
        observed, (analyses, notes) = observe(analysed, self.values, rpm_measured=own.rpm is not None), analysed.done
        signal, flags = next(iter(analyses.values())).signal, _flags(own)
        troubles = [f"Channel {name!r}: {error}" for name, error in refused.items()]
        if signal.turns is not None:
            flags |= Flags.OWN_SPEED
        elif self.tachometer is not None:
            troubles += notes
        for name in sorted(usable):
            checksum = _checksum(usable[name].samples, checksum)
        sampled = sampled._replace(analysed=analysed) if keep_last else sampled
        return [Measured(self.time, checksum, observed, signal.unit, flags, sampled, " ".join(troubles) or None)]

    def _usable(self, defaults: SignalFields) -> tuple[dict[str, Channel], dict[str, InvalidInputError]]:
        """The usable channels with all that is known of them, and why each other is not."""
        usable, refused = {}, {}
        for name, channel in self.channels.items():
            if isinstance(channel, InvalidInputError):
                refused[name] = channel
                continue
            fields, sent = channel.fields.over(self.fields).over(defaults), _as_sent(channel.samples)
            if len(self.channels) > 1:
                fields.direction = None  # It cannot be that of them all. Their names say it.
            try:
                fields.signal(sent)
            except InvalidInputError as error:
                refused[name] = error
            else:
                usable[name] = Channel(fields, sent)
        if not usable:
            raise next(iter(refused.values()))
        return usable, refused


def observe(acquisition: Acquisition, values: Mapping[str, float], *, rpm_measured: bool) -> Observed:
    """Measure each channel. A speed from the tachometer counts as measured."""

    def measured(analysis: Analysis) -> Measurement:
        return measure(analysis, rpm_measured=rpm_measured or analysis.signal.turns is not None)[0]

    analyses = acquisition.analyses()[0]
    measurements = on_all_cores(measured, list(analyses.values()), acquisition.length)
    channels = {name or LONE: one for name, one in zip(analyses, measurements, strict=True)}
    first = next(iter(channels.values()))
    return Observed(
        channels, Measurement.of_values(values, first.conditions.rpm, first.rpm_measured) if values else None
    )


def _as_sent(samples: Float32 | Float64) -> Float32:
    """Rounded before any unit is converted, so that JSON and float32 give the very same samples."""
    if samples.shape[-1] > LONGEST_READING:
        raise TooLargeError(f"A reading holds at most {LONGEST_READING:,} samples. Send a shorter one.")
    with np.errstate(over="ignore"):
        return samples.astype(np.float32, copy=False)


def _checksum(samples: Float32 | Float64, so_far: int = 0) -> int:
    return zlib.crc32(np.ascontiguousarray(samples).data, so_far)


def _flags(own: SignalFields) -> Flags:
    stated, flags = own.stated(), Flags(0)
    if own.unit and not own.sensitivity_mv_per_g and units.spelling_of(own.unit) in ("v", "mv"):
        flags |= Flags.OWN_VOLTS
    elif own.unit or own.sensitivity_mv_per_g:
        flags |= Flags.OWN_SCALE
    if own.rpm is not None or own.rpm_max:
        flags |= Flags.OWN_SPEED
    return flags if stated.keys().isdisjoint(GROUPS["bearing"]) else flags | Flags.OWN_BEARING
