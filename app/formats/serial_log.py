"""Serial logs, in which each value follows its name: `ax:0.09,ay:0.02`, or `X = 0.09 | Y = 0.02 m/s^2`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from app.errors import InvalidInputError
from app.formats import timing
from app.formats.cells import is_unit, split_unit, time_of_day, unwrapped
from app.formats.columns import MOST_CHANNELS, check_not_interleaved, names_time, vibration_in
from app.formats.recording import Channel, Recording, without_repeats
from app.formats.statements import statements_in

_Field: TypeAlias = tuple[str, str | None]
"""A name and its unit."""

_VALUE = re.compile(r"[:=]\s*([-+]?(?:\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?|(?i:nan|inf)\b))")
_DECORATION = re.compile(r'\x1b\[[\d;]*m|["{}]')
"""Terminal colours, and the punctuation of a line printed as JSON."""
_ARRIVAL = re.compile(r"\[?(?:[\d/-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:,\d{3}\] <\w+> \w+:|\])?")
"""The time of day that a serial monitor puts before a line, or Zephyr with its level and module."""
_ESP_PREFIX = re.compile(r"^[IWEDV] \((\d+)\) [\w-]+: ")
"""ESP-IDF's level, milliseconds and module."""
_GROUP = re.compile(r"\W*([^\W\d][\w ]{0,40}?)\W*")
_LEADING_STAMP = re.compile(r"\[?\s*(\d+(?:\.\d+)?)\]?[,;\s]+(?=[^\W\d])")
_BETWEEN = re.compile(r"\s*(?P<unit>[^\s,;|]*)(?P<rest>.*)")
_NAME = re.compile(r"(?:.*[,;|\t])?\W*(?:\S+[:=]\S+\s+)*(?P<name>[^\W\d].*?)\s*")

_FEWEST_LINES = 16
"""Lines of a rarer form, beside others of a common one, are messages or damaged records."""


def is_serial_log(head: Sequence[str]) -> bool:
    """Whether most of the last of these lines are pairs of name and value, under names that recur."""
    lines = [_parsed(line) for line in [line for line in head if line.strip() and not _GROUP.fullmatch(line)][-24:]]
    counts = Counter(fields for fields, _, _ in lines if fields)
    return sum(count for count in counts.values() if count > 2) > len(lines) / 2


def read(lines: Iterable[str]) -> Recording:
    """A channel for each name. A record may take one line or several."""
    parsed = [(number, line, *_parsed(line)) for number, line in enumerate(_grouped(list(lines)), 1) if line.strip()]
    counts = Counter(fields for _, _, fields, _, _ in parsed if fields)
    usual = {fields for fields, count in counts.items() if count >= min(_FEWEST_LINES, max(counts.values()) // 2 + 1)}
    regular = list(dict.fromkeys(field for fields in counts if fields in usual for field in fields))
    # A record may have a rare field besides, but a name that comes twice is two records run together.
    rare = (fields for fields in counts if not any(name.endswith(" #2") for name, _ in fields))
    whole = usual | {fields for fields in rare if any(set(known) <= set(fields) for known in usual)}
    values: dict[_Field, list[str]] = defaultdict(list)
    places: dict[_Field, list[int]] = defaultdict(list)
    for number, _, fields, cells, _ in parsed:
        for field, cell in zip(fields, cells, strict=True) if fields in whole else ():
            values[field].append(cell)
            places[field].append(number)
    others = {number: line for number, line, fields, _, _ in parsed if fields not in whole}
    arrivals = {number: arrival for number, *_, arrival in parsed if isinstance(arrival, str)}
    longest = max(places.values(), key=len)
    if len(regular) > MOST_CHANNELS:
        raise InvalidInputError(f"The log has over {MOST_CHANNELS} names. Give each channel one name.")
    for field in regular:
        check_not_interleaved(field[0], values[field])
    columns = [
        _column(name, field[1], values[field], places[field])
        for name, field in zip(without_repeats(name for name, _ in regular), regular, strict=True)
    ]
    if all(number in arrivals for number in longest) and not any(names_time(column.name) for column in columns):
        seconds = np.array([time_of_day(arrivals[number]) for number in longest], float)
        columns.append(Channel("arrival", unwrapped(seconds), unit="s"))
    damaged = [number for number, line in others.items() if longest[0] < number < longest[-1] and _is_damaged(line)]
    if len(damaged) > max(1, timing.MOST_LOST * len(longest)):
        raise InvalidInputError(
            f"Line {damaged[0]}, {others[damaged[0]].strip()[:60]!r}, and {len(damaged) - 1} more are not like the "
            "rest, which leaves gaps in the signal. Correct them, or log again at a higher baud rate."
        )
    channels, notes = vibration_in(columns, statements_in(others.values()), lambda at: f"line {longest[at]}")
    if others:
        notes.append(f"Lines that hold no samples: {len(others)}, from line {min(others)}.")
    return Recording("serial log", channels, notes)


def _grouped(lines: list[str]) -> Iterator[str]:
    """The lines. Where titles such as `Accelerometer:` and `Gyroscope:` recur, each goes before the names under it."""
    counts = Counter(line for line in lines[: _FEWEST_LINES**2] if _GROUP.fullmatch(line))
    titles = {line: match[1] for line, count in counts.items() if count > 2 and (match := _GROUP.fullmatch(line))}
    title = ""
    for line in lines:
        title = titles.get(line, title) if len(titles) > 1 else ""
        yield f"{title} {line.lstrip()}" if title and line.strip() and line not in titles else line


def _parsed(line: str) -> tuple[tuple[_Field, ...], list[str], str | None]:
    """A line's fields, their values, and its time of arrival. It has no fields unless it is all pairs."""
    line = _ESP_PREFIX.sub(r"millis:\1,", _DECORATION.sub("", line))
    arrival = _ARRIVAL.match(line)
    line = line[arrival.end() :] if arrival else line
    parts = _VALUE.split(line)
    if len(parts) > 3 and (stamp := _LEADING_STAMP.match(parts[0])):
        parts[:1] = ["stamp", stamp[1], f",{parts[0][stamp.end() :]}"]
    lone_comma = len(parts) == 3 and "," in parts[1]  # `acc:12,34` may be two values.
    return () if lone_comma else _fields(tuple(parts[::2])), parts[1::2], arrival and arrival[0]


@lru_cache(maxsize=256)
def _fields(texts: tuple[str, ...]) -> tuple[_Field, ...]:
    """The fields of a line, from the texts before, between and after its values."""
    names: list[str] = []
    units: list[str | None] = []
    for position, text in enumerate(texts):
        last = position == len(texts) - 1
        if len(text) > 200 or re.match(r"[\s,;|]*[-+.:]?\d", text):  # A value with no name.
            return ()
        if position and (between := _BETWEEN.match(text)):
            has_unit = bool(between["unit"]) and (last or bool(re.search(r"\w", between["rest"])))
            has_unit = has_unit and (
                is_unit(between["unit"]) or not text[0].isspace() or last or "/" in between["unit"]
            )
            units.append(between["unit"] if has_unit else None)
            text = between["rest"] if has_unit else text
        if not last:
            if not (match := _NAME.fullmatch(text)):
                return ()
            name = " ".join(match["name"].replace(":", " ").split())
            if len(name) == 1 and names and names[-1][-2:-1] == " ":  # `Accel X: 1, Y: 2` gives `Accel Y`.
                name = names[-1][:-1] + name
            names.append(name)
    if names and not any(units[:-1]) and {name[-1].lower() for name in names} <= set("xyz"):
        units = units[-1:] * len(names)  # One unit follows all the axes.
    named = [split_unit(name) for name in without_repeats(names)]
    return tuple((name, own or unit) for (name, own), unit in zip(named, units, strict=True))


def _is_damaged(line: str) -> bool:
    """Whether a line among the samples is the remains of one, and not a message."""
    return bool(re.search(r"\d\.\d|[:=]\s*-?\d", line))


def _column(name: str, unit: str | None, cells: list[str], lines: list[int]) -> Channel:
    samples = np.array(" ".join(cells).replace(",", ".").split(), float)
    if (finite := np.isfinite(samples)).all():
        return Channel(name, samples, unit=unit)
    problem = (
        f"{name!r} on line {lines[finite.argmin()]} is NaN or infinite, which leaves a gap in the signal. "
        "Correct it, or send the part before it or the part after it."
    )
    return Channel(name, samples, unit=unit, problem=problem)
