"""What routes ask of a file. These run in a helper process, and return only what the route needs."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.core.signal import Signal
from app.errors import InvalidInputError
from app.files.schemas import ChannelSummary, Inspection
from app.formats.cells import words
from app.formats.formats import read
from app.formats.limits import Limits
from app.formats.recording import EVERY_CHANNEL, Array, Channel, Recording, described, listing
from app.signals import LARGEST_SAMPLE, SignalFields, is_tachometer

_MOST_CHANNELS = 32
"""A file with more is likelier to hold windows or spectra than one point's sensors, so one has to be chosen."""
_OTHER_QUANTITY = re.compile(
    r"\b(temp(eratur\w*)?|humidity|current|pressure|torque|force|flow|battery|gyro\w*|magnet\w*|mic(rophone)?"
    r"|absolute|magnitude|resultant|spectrum|fft|psd)\d*\b"
)
_OTHER_UNIT = re.compile("(deg ?)?[cf]|k|m?a|[km]?pa|bar|psi|k?n|n ?m|k?w|(deg|rad) s|dps|[uμ]t|[uμm]m|mils?")
"""As `words` spells them. A unit that is merely unknown, such as `counts`, may well be vibration's."""


class Channels(NamedTuple):
    """The channels of a file that are to be diagnosed together."""

    vibration: dict[str, Signal | InvalidInputError]
    """Each as a signal, or why it is none."""
    tachometer: Array | None
    notes: list[str]


class AsSent(NamedTuple):
    """The same channels, not yet converted: an asset may have to supply their unit."""

    vibration: dict[str, tuple[SignalFields, Array] | InvalidInputError]
    tachometer: Array | None


def inspect(source: Path | bytes, limits: Limits) -> Inspection:
    """How a file is read. One with no usable channel is refused."""
    recording = read(source, limits)
    channels = [_summary(channel) for channel in recording.channels]
    if all(channel.problem for channel in channels):
        raise InvalidInputError(channels[0].problem)
    return Inspection(recording.format, channels, recording.notes)


def as_sent(
    source: Path | bytes,
    choice: str | None,
    tacho_choice: str | None,
    fields: SignalFields,
    sample_rate_hz: float | None,
    limits: Limits,
) -> AsSent:
    """The channels that `channels_of` takes. `fields` come first, then what the file states, then `sample_rate_hz`."""
    chosen, tachometer, fields, _ = choose(read(source, limits), choice, tacho_choice, fields, limits)
    default = SignalFields.model_construct(sample_rate_hz=sample_rate_hz)
    vibration: dict[str, tuple[SignalFields, Array] | InvalidInputError] = {}
    for channel in chosen:
        try:
            vibration[channel.name] = described(channel, fields, default), channel.samples
        except InvalidInputError as error:
            vibration[channel.name] = error
    return AsSent(vibration, tachometer)


def channels_in(
    source: Path | bytes, choice: str | None, tacho_choice: str | None, fields: SignalFields, limits: Limits
) -> Channels:
    """`channels_of` a file."""
    return channels_of(read(source, limits), choice, tacho_choice, fields, limits)


def channels_of(
    recording: Recording, choice: str | None, tacho_choice: str | None, fields: SignalFields, limits: Limits
) -> Channels:
    """The chosen channel, or else all that may be vibration; and the tachometer, which is chosen or is named so."""
    chosen, tachometer, fields, notes = choose(recording, choice, tacho_choice, fields, limits)
    vibration: dict[str, Signal | InvalidInputError] = {}
    for channel in chosen:
        try:
            vibration[channel.name] = described(channel, fields).signal(channel.samples)
        except InvalidInputError as error:
            vibration[channel.name] = error
    return Channels(vibration, tachometer, notes)


def choose(
    recording: Recording, choice: str | None, tacho_choice: str | None, fields: SignalFields, limits: Limits
) -> tuple[list[Channel], Array | None, SignalFields, list[str]]:
    """The vibration channels, the tachometer's samples, the fields that hold for them all, and notes."""
    notes, tachometer = list(recording.notes), _tachometer(recording, choice, tacho_choice)
    others = Recording(recording.format, [channel for channel in recording.channels if channel is not tachometer])
    chosen = others.channels
    if not (choice or "").strip() and len(chosen) <= _MOST_CHANNELS and any(map(_may_be_vibration, chosen)):
        if foreign := [channel.name for channel in chosen if not _may_be_vibration(channel)]:
            notes.append(f"Left out, as not vibration: {listing(foreign)}. To use one, choose it as the channel.")
        chosen = list(filter(_may_be_vibration, chosen))
    elif choice != EVERY_CHANNEL:
        chosen = [others.channel(choice)]
    if len(chosen) > 1 and fields.direction:
        notes.append("`direction` was ignored, since there are several channels. Their names can say it.")
        fields = fields.model_copy(update={"direction": None})
    limits.check_length(sum(channel.samples.size for channel in (*chosen, *filter(None, [tachometer]))))
    if tachometer and tachometer.problem and not tachometer.unconfirmed:
        return chosen, None, fields, [*notes, f"The tachometer was ignored. {tachometer.problem}"]
    return chosen, tachometer.samples if tachometer else None, fields, notes


def _may_be_vibration(channel: Channel) -> bool:
    return not (_OTHER_QUANTITY.search(words(channel.name)) or _OTHER_UNIT.fullmatch(words(channel.unit or "")))


def _tachometer(recording: Recording, choice: str | None, tacho_choice: str | None) -> Channel | None:
    if tacho_choice and tacho_choice.strip():
        return recording.channel(tacho_choice, "tacho_channel")
    named = (one for one in recording.channels if is_tachometer(one.name) and one.name != choice)
    return next(named, None) if len(recording.channels) > 1 else None


def _summary(channel: Channel) -> ChannelSummary:
    samples, problem = channel.samples, channel.problem
    if not problem and not (samples.size and -LARGEST_SAMPLE <= samples.min() <= samples.max() <= LARGEST_SAMPLE):
        problem = f"{channel.name!r} is empty, or holds NaN, infinity or huge values. Send finite samples with no gaps."
    rms = None if problem else float(samples.std(dtype=np.float64))
    rate = channel.rate.hz if channel.rate else None
    return ChannelSummary(channel.name, samples.size, rate, channel.unit, channel.rpm, rms, problem)
