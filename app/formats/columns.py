"""Tell vibration from the other series in a file: times, counters, clocks, speeds and labels."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from app.core import units
from app.errors import InvalidInputError
from app.formats import timing
from app.formats.cells import SECONDS, Kind, kind_of, split_unit, terms, words
from app.formats.recording import Array, Channel, Unconfirmed, listing, not_a_waveform
from app.formats.statements import Statement, described_by, names_the_rate, subject_of, time_unit_in
from app.formats.timing import Rate, Spacing

_Role: TypeAlias = Literal["time", "clock", "setting", "label"]

MOST_CHANNELS = 1024

LABEL_NAMES = re.compile(r"(fault ?)?(labels?|class(es)?|type)|faults?|targets?")

_TIME_NAMES = re.compile(
    r"((elapsed|relative|rel|unix) )?(t|time(s| ?stamps?)?|zeit|temps|tiempo|时间|x value|millis|micros)( ?\d+)?"
)
_COUNTER_NAMES = re.compile(
    r"index|idx|(sample|row|packet) ?(index|no|number|count(er)?)?|no|nr|counter|seq(uence)?"
    r"|hours?|minutes?|(micro ?)?seconds?"
)
_CHANNEL_NAMES = re.compile(r"ch|(channel|axis|sensor|direction|device|variable|field|metric)( ?(name|id|no|type))?")
_FREQUENCY_NAMES = re.compile(r"(f|freq|frequency|frequenz|频率|orders?)( k?hz| cpm)?")
_OTHER_AXES = re.compile(r"(angle|rev(olution)?s?|orders?|(position|distance) \w+|k?hz|cpm)\b")
_LIKE_TIME = re.compile(r"time|date|stamp|clock|tick|zeit|\b(ts|sec\w*|epoch)\b|^column 1$")
_ROLES = {"time": "time", "clock": "a clock or counter", "setting": "a setting", "label": "labels"}

_LOWEST_UNSTATED_HZ = 60
"""Times with no unit are taken as seconds only above this rate; below it, they may be milliseconds at 51.2 kHz."""

_LONG_SECONDS = {"h": 3600.0, "hr": 3600.0, "hours": 3600.0, "d": 86_400.0, "days": 86_400.0}
"""Units of a time column only. After any other name, `h` is more often a direction."""
_DAY_NUMBERS = ((36_526, 73_051), (730_486, 767_011))
"""This century, as spreadsheets and MATLAB count days."""
_LONGEST_ROUND = 16
"""Rows in which each channel of a table in long form has had its turn."""

_START = 2000
_SHORTEST_TREND = 8
"""Fewer samples than this can all rise by chance."""


class _Timing(NamedTuple):
    """What one column of times or counts says about the channels beside it."""

    rate: Rate | None = None
    problem: str | None = None
    unconfirmed: Unconfirmed | None = None
    notes: tuple[str, ...] = ()


def columns_of(name: str, array: Array) -> list[Channel]:
    """A vector as one series, or a matrix as several that run along its longer side."""
    if array.dtype.kind in "mM":
        return [Channel(name, (array - array.flat[0]).ravel() / np.timedelta64(1, "s"), unit="s")]
    array = array.squeeze() if array.size > 1 else array.reshape(-1)
    if array.ndim == 1:
        return [Channel(name or "column 1", array)]
    if array.ndim > 2 or min(array.shape) > MOST_CHANNELS:
        raise InvalidInputError(
            f"The array of shape {array.shape} is not a recording, which has one or two axes and at most "
            f"{MOST_CHANNELS} channels. Send windows as a data set or a batch."
        )
    word, series = ("column", array.T) if array.shape[0] >= array.shape[1] else ("row", array)
    return [Channel(f"{name} {word} {index}".strip(), samples) for index, samples in enumerate(series, 1)]


def names_time(heading: str) -> bool:
    """Whether a heading such as `Time (ms)` or `t_us` is that of a time column."""
    name, unit = split_unit(heading)
    stem, _, last = " ".join(terms(name)).rpartition(" ")
    has_unit = stem and (last in SECONDS or last in _LONG_SECONDS)
    return words(unit or "") in SECONDS or bool(_TIME_NAMES.fullmatch(stem if has_unit else words(name)))


def names_a_counter(heading: str) -> bool:
    """Whether a heading such as `Sample no` is that of a counter, or of one field of a clock."""
    return bool(_COUNTER_NAMES.fullmatch(words(heading)))


def names_the_channel(heading: str) -> bool:
    """Whether a heading such as `axis` is that of a column which says whose each row is."""
    return bool(_CHANNEL_NAMES.fullmatch(words(heading)))


def check_not_interleaved(heading: str, cells: Sequence[object]) -> None:
    """Refuse a table in long form, whose rows belong to several channels, as a column's heading or its words show."""
    is_key = names_the_channel(heading) or _take_turns(cells[: 8 * _LONGEST_ROUND])
    if is_key and 1 < len(names := set(map(str, cells)) - {""}) <= len(cells) / 4:
        raise InvalidInputError(
            f"The rows take turns between {listing(sorted(names))} in {heading!r}. Put each channel in one column."
        )


def _take_turns(cells: Sequence[object]) -> bool:
    """Whether these are words that come round and round, as in `acc, gyro, acc, gyro`."""

    def repeated(lag: int) -> float:
        return sum(map(operator.eq, cells, cells[lag:])) / (len(cells) - lag)

    if len(cells) <= 2 * _LONGEST_ROUND or not all(isinstance(c, str) and kind_of(c) is Kind.TEXT for c in cells):
        return False
    return repeated(1) <= 0.6 and any(repeated(lag) > 0.9 for lag in range(2, _LONGEST_ROUND + 1))


def vibration_in(
    columns: list[Channel],
    statements: Sequence[Statement] = (),
    place: Callable[[int], str] = "sample {}".format,
    in_blocks: bool = False,
) -> tuple[list[Channel], list[str]]:
    """The columns that are vibration, with what the other columns and the statements say of them, and notes.

    `place` names a sample's position for messages. `in_blocks` says that times may start again at each block.
    """
    roles: list[_Role | None] = []
    for column in reversed(columns):
        roles.insert(0, _role(column, before_clock=roles[:1] in (["clock"], ["time"])))
    notes = [
        f"Read as {kind}, not as vibration: {listing(names)}."
        for wanted, kind in _ROLES.items()
        if (names := [column.name for column, role in zip(columns, roles, strict=True) if role == wanted])
    ]
    statements, time_unit = list(statements), time_unit_in(statements)
    timings: dict[int, _Timing] = {}
    for position, (column, role) in enumerate(zip(columns, roles, strict=True)):
        if role == "setting" and (known := column.samples[np.isfinite(column.samples)]).size:
            name = column.name if subject_of(column.name) else f"{column.name} rpm"
            parts = np.array_split(known, min(4, known.size) if names_the_rate(name) else 1)  # It must not change.
            statements += [Statement(name, float(np.median(part)), column.unit or "") for part in parts]
        elif role in ("time", "clock") and column.samples.size > 1:
            if names_the_channel(column.name):
                check_not_interleaved(column.name, column.samples[:: column.samples.size // _START | 1].tolist())
            leads = role == "time" or (position == 0 and "time" not in roles)
            column = replace(column, unit=column.unit or (time_unit if leads else None))
            if any(found := _timing(column, role, leads, place, in_blocks)):
                timings[position] = found
    channels = []
    for position in (position for position, role in enumerate(roles) if role is None):
        channel, found = columns[position], _own_timing(position, columns, roles, timings)
        notes += found.notes
        channels.append(
            replace(
                channel,
                rate=channel.rate or found.rate,
                unit=None if words(channel.unit or "") in SECONDS else channel.unit,
                problem=channel.problem or found.problem,
                unconfirmed=channel.unconfirmed or found.unconfirmed,
            )
        )
    channels, remarks = described_by(channels, statements)
    return channels, list(dict.fromkeys(notes + remarks))


def _own_timing(
    position: int, columns: list[Channel], roles: list[_Role | None], timings: dict[int, _Timing]
) -> _Timing:
    """What a channel's own times say: `b.t` goes with `b.x`, and `t2` with `x2`.

    Of columns with one name, as in `time,x,time,y`, the one before it is its own. Other ties must agree on the rate.
    """

    def parts(column: Channel) -> set[str]:
        return set(re.findall(r"\d+|[^\d ]+", words(re.sub(r" #\d+$", "", column.path or column.name))))

    fitting = [at for at in timings if columns[at].samples.size == columns[position].samples.size]
    if len(fitting) <= 1:
        return timings[fitting[0]] if fitting else _Timing()
    # A device's own clock, which has a name, comes before the unnamed time of arrival that a terminal adds.
    nearness = {
        at: (roles[at] == "time", names_time(columns[at].name), len(parts(columns[at]) & parts(columns[position])))
        for at in fitting
    }
    tied = [at for at in fitting if nearness[at] == max(nearness.values())]
    if tied[0] < position and all(parts(columns[at]) == parts(columns[tied[0]]) for at in tied):
        return timings[max(at for at in tied if at < position)]
    own, *others = (timings[at] for at in tied)
    if own.rate and not all(own.rate.agrees_with(other.rate) for other in others if other.rate):
        return own._replace(rate=None)
    return own


def _role(column: Channel, before_clock: bool) -> _Role | None:
    """What a column is, or None for vibration. A name alone can mislead: `time` and `fault` may be waveforms."""
    name, unit = re.split(r"[./](?=\D)", column.name)[-1], words(column.unit or "")
    if column.unit and units.spelling_of(column.unit):
        return None
    start = column.samples[:_START]
    if not (start < 0).any():
        if unit == "rpm" or ((subject := subject_of(column.name)) and subject.certain and subject.topic != "unit"):
            return "setting"
        if LABEL_NAMES.fullmatch(words(name)) and not (start % 1).any():
            return "label"
    if (unit in SECONDS or names_time(name)) and (_never_falls(start, 0.8) or _never_falls(start[::-1], 0.98)):
        return "time"
    if names_a_counter(name) and _never_falls(start, 0.8):
        return "clock"
    samples = column.samples
    if samples.size < _SHORTEST_TREND or not (_never_falls(start, 0.98) and _never_falls(samples, 0.98)):
        return None
    # A constant is a dead sensor, unless it is the hour or minute before a running clock.
    return "clock" if before_clock or (samples[1:] > samples[:-1]).any() else None


def _never_falls(samples: Array, share: float) -> bool:
    """Whether all but a few steps rise or stay, as those of a clock that wraps around do."""
    falls = np.count_nonzero(samples[1:] < samples[:-1])
    # A coarsely quantised signal seldom falls either, but it falls as often as it rises.
    return bool(falls <= (1 - share) * samples.size and falls <= 1 + np.count_nonzero(samples[1:] > samples[:-1]) / 4)


def _timing(column: Channel, role: _Role, leads: bool, place: Callable[[int], str], in_blocks: bool) -> _Timing:
    """The rate that a rising column gives, or the gap that it shows. It `leads` if it is the table's own axis."""
    times = np.asarray(column.samples, np.float64)
    if not np.isfinite(times).all():
        return _Timing(problem=column.problem or f"{column.name!r} holds NaN or infinity. Give every sample its time.")
    spacing = timing.spacing_of(times, in_blocks)
    name, unit = " ".join(terms(column.name)), words(column.unit or "").partition(" since ")[0]
    if role == "clock" and leads and not (spacing.jitter or spacing.broken) and (axis := _OTHER_AXES.match(name)):
        return _Timing(problem=not_a_waveform(axis[0]))
    if role == "clock" and spacing.step > 0 and (_FREQUENCY_NAMES.fullmatch(name) or (leads and unit in ("hz", "khz"))):
        return _Timing(problem=not_a_waveform("frequency"))
    if spacing.step < 0:
        return _Timing(problem=f"{column.name!r} runs backwards. Sort the rows from the earliest to the latest.")
    scale = SECONDS.get(unit) or SECONDS.get(name.rpartition(" ")[2])
    if not spacing.step:
        return _Timing()
    if role == "time" or scale or _LIKE_TIME.search(name):
        scale = scale or _LONG_SECONDS.get(unit or name.rpartition(" ")[2]) or _date_unit(times[0], spacing.step)
    elif spacing.jitter or times[1] == times[0] == times[times.size // 200]:  # A temperature may rise all along too.
        return _Timing()
    seconds = scale or (1.0 if spacing.step < 1 / _LOWEST_UNSTATED_HZ else None)
    if spacing.broken and spacing.at is not None:
        # One field of a clock wraps around, but a counter or an unnamed first column has no reason to leap forwards.
        leaps = spacing.lost and (spacing.step == 1 or column.name == "column 1" or name in ("ms", "us"))
        if role == "time" or leaps or (seconds and scale is None):
            return _gap(column.name, times, spacing, spacing.at, seconds, place)
        return _Timing()
    notes = []
    if spacing.blocks > 1:
        notes.append(f"Joined {spacing.blocks} blocks, at each of which {column.name!r} starts again.")
    if spacing.lost and spacing.at is not None and (leads or seconds or spacing.step == 1):
        notes.append(
            f"Samples lost, by {column.name!r}: {spacing.lost:,} of {times.size + spacing.lost:,}, with the longest "
            f"gap before {place(spacing.at)}. The rest are read as one recording."
        )
    rate = timing.from_step(spacing.step * seconds, spacing.uncertainty) if seconds else None
    if rate is None or rate.coarse:
        return _Timing(notes=tuple(notes))
    if spacing.jitter:
        notes.append(
            f"The stamps of {column.name!r} jitter. The samples are taken as evenly spaced, at {rate.hz:g} Hz."
        )
    return _Timing(replace(rate, measured=spacing.jitter), notes=tuple(notes))


def _date_unit(start: float, step: float) -> float | None:
    """The unit, in seconds, in which stamps are dates of this century that follow at a vibration's rate."""
    dated = [seconds for seconds in (1e-3, 1e-6, 1e-9) if 1e9 < start * seconds < 4e9]
    dated += [_LONG_SECONDS["days"] for first, last in _DAY_NUMBERS if first < start < last]
    return next((seconds for seconds in dated if step * seconds < 0.1), None)


def _gap(
    name: str, times: Array, spacing: Spacing, at: int, seconds: float | None, place: Callable[[int], str]
) -> _Timing:
    """The problem of times that break at sample `at`. `seconds` is their unit, where that is known."""
    at = min(at, times.size - 1)
    move = times[at] - times[at - 1]
    cause = f"{name!r} moves by {move:g} at {place(at)}, where its usual step is {spacing.step:g}"
    fix = "Send the part before it or the part after it."
    if times[at] == times[0] and move < 0:
        return _Timing(
            problem=f"{cause}: it starts again. {fix} If these are blocks of one recording, say so in a first line, "
            "such as 'Blocks: 2'."
        )
    if move > 0 and not spacing.lost:
        return _Timing(problem=f"{cause}: the sample rate changes. {fix}")
    problem = f"{cause}: the signal has a gap. {fix}"
    if spacing.step_with_pauses and seconds:
        rate = Rate(1 / (spacing.step_with_pauses * seconds))
        if not rate.admits(1 / (spacing.step * seconds)):
            problem += f" If the stamps were taken on arrival and nothing is lost, give sample_rate_hz: {rate.hz:.0f}."
            return _Timing(problem=problem, unconfirmed=Unconfirmed(rate, problem))
    return _Timing(problem=problem)
