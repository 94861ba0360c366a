"""A recording as it is stored: a row, and its channels' samples end to end as float32."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from app.core.arrays import Float32
from app.core.dsp.quality import quality
from app.core.signal import Signal
from app.datasets.windows import SHORTEST
from app.errors import InvalidInputError
from app.formats.recording import Array
from app.signals import ORDER_FIELDS, fields_of, restored

Packed: TypeAlias = dict[str, Any]
"""A row of the `recordings` table, less its data set and origin.

Its columns describe the first usable channel. `channels` lists them all in the order of their samples, each with its
`name`, and with a `length`, `digest` and `fields`, or as the tachometer with a `length` and `pulses_per_revolution`,
or with only the `problem` for which it was left out.
"""

SAMPLE = np.dtype("<f4")

_COLUMNS = ("sample_rate_hz", "unit", "rpm", "rpm_tolerance", "machine_class")
_TAGS = ("bearing", "bearing_id", "condition", "acquisition")


def pack(
    samples: BinaryIO,
    channels: Mapping[Any, Signal | InvalidInputError],
    tachometer: Array | None,
    pulses_per_revolution: float | None,
    **columns: str | None,
) -> Packed:
    """Append one recording to `samples`. `columns` are its name, label and tags. With no usable channel, it raises."""
    problems = {name: problem for name, one in channels.items() if (problem := _problem(one))}
    usable = {name: one for name, one in channels.items() if isinstance(one, Signal) and name not in problems}
    if not usable:
        raise InvalidInputError(next(iter(problems.values())))
    start = samples.tell() // SAMPLE.itemsize
    listed = [
        {"name": name, **_append(samples, signal.samples), "fields": fields_of(signal)}
        for name, signal in usable.items()
    ]
    digests, first = [channel["digest"] for channel in listed], next(iter(usable.values()))
    if tachometer is not None:
        listed.append({"name": "tacho", **_append(samples, tachometer), "pulses_per_revolution": pulses_per_revolution})
    listed += [{"name": name, "problem": problem} for name, problem in problems.items()]
    fields = fields_of(first)
    return (dict.fromkeys(_TAGS) | columns) | {
        "start": start,
        "length": first.samples.size,
        "digest": digests[0] if len(digests) == 1 else digest_of("".join(sorted(digests)).encode()),
        "clipped": any(bool(quality(signal.samples).clipped[0]) for signal in usable.values()),
        **{name: fields.pop(name) for name in _COLUMNS},
        "orders": first.orders and [fields.pop(name) for name in ORDER_FIELDS],
        "signal": fields or None,
        "channels": listed if len(listed) > 1 or listed[0]["name"] else None,
    }


def stored_length(row: Mapping[Any, Any]) -> int:
    """The samples of all a recording's channels."""
    return sum(channel.get("length", 0) for channel in row["channels"] or [row])


def unpack(samples: Float32, row: Mapping[Any, Any]) -> Iterator[tuple[Mapping[str, Any], Signal | Float32]]:
    """Each channel that `pack` kept, with its signal or, for the tachometer, its samples. They stay views."""
    if not row["channels"]:
        orders = dict(zip(ORDER_FIELDS, row["orders"] or (), strict=False))
        fields = {name: row[name] for name in _COLUMNS} | orders | (row["signal"] or {})
        yield {"name": None, "digest": row["digest"]}, restored(samples, fields)
    for channel in row["channels"] or ():
        if "problem" not in channel:
            own, samples = np.split(samples, [channel["length"]])
            yield channel, restored(own, channel["fields"]) if "fields" in channel else own


def digest_of(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _append(samples: BinaryIO, values: Array) -> dict[str, Any]:
    stored = np.ascontiguousarray(values, SAMPLE)
    samples.write(stored.data)
    return {"length": stored.size, "digest": digest_of(stored.data)}


def _problem(channel: Signal | InvalidInputError) -> str | None:
    """Why nothing can be learned from a channel, if that is so."""
    if isinstance(channel, InvalidInputError):
        return str(channel)
    if channel.samples.size < SHORTEST:
        return f"It is too short, at {channel.samples.size} samples. Send at least {SHORTEST}, and better a second."
    if channel.samples.min() == channel.samples.max():
        return "Its samples are constant. Check the sensor and the channel, or leave it out."
    return None
