"""Serial logs, in which each value follows its name: `ax:0.09,ay:0.02`, or `X = 0.09 | Y = 0.02 m/s^2`.

A line's form is its text less its values. A log has few forms, so each is examined once, and the values in bulk.
"""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TextIO, TypeAlias

import numpy as np

from app.errors import InvalidInputError
from app.formats import timing
from app.formats.cells import blocks_of, is_unit, split_unit, time_of_day, unwrapped
from app.formats.columns import MOST_CHANNELS, check_not_interleaved, names_the_channel, names_time, vibration_in
from app.formats.recording import Array, Channel, Recording, without_repeats
from app.formats.statements import statements_in

_Field: TypeAlias = tuple[str, str | None]
"""A name and its unit."""

_VALUE = re.compile(r"[:=][ \t]*+([-+]?+(?:\d++(?:[.,]\d++)?+(?:[eE][-+]?\d++)?+|(?i:nan|inf)\b))")
_BLANK = "\x1f"
"""Stands for a value in a form."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ARRIVAL = re.compile(r"\n\[?((?:[\d/-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:[.,]\d+)?)(?:,\d{3}\] <\w+> \w+:|\])?")
"""The time of day that a serial monitor puts before a line, or Zephyr with its level and module."""
_ESP_PREFIX = re.compile(r"\n[IWEDV] \((\d+)\) [\w-]+: ")
"""ESP-IDF's level, milliseconds and module."""
_LEADING_STAMP = re.compile(r"\n\[?[ \t]*(\d+(?:\.\d+)?)\]?[,; \t]+(?=[^\W\d](?:[^:=\n]*+[:=]){2})")
_LONE_COMMA = re.compile(r"(\n[^:=\n]*+[:=][ \t]*[-+]?\d++),(?=\d[^:=\n]*+$)", re.MULTILINE)
"""`acc:12,34` may be two values."""
_GROUP = re.compile(r"[^\w\x1f]*([^\W\d][\w ]{0,40}?)[^\w\x1f]*")
_BETWEEN = re.compile(r"\s*(?P<unit>[^\s,;|]*)(?P<rest>.*)")
_NAME = re.compile(r"(?:.*[,;|\t])?\W*(?:\S+[:=]\S+\s+)*(?P<name>[^\W\d].*?)\s*")

_FEWEST_LINES = 16
"""Lines of a rarer form, beside others of a common one, are messages or damaged records."""


class _Lines(NamedTuple):
    """Each line's form and time of arrival, or NaN; and all the values, in order."""

    forms: list[str]
    arrivals: Array
    values: Array


def is_serial_log(head: Sequence[str]) -> bool:
    """Whether most of the last of these lines are pairs of name and value, under names that recur."""
    last = "\n".join(head[-96:])
    if not _VALUE.search(last):
        return False
    forms = [form for form in _parsed(last).forms if form.strip() and not _GROUP.fullmatch(form)][-24:]
    counts = Counter(filter(None, map(_fields, forms)))
    return sum(count for count in counts.values() if count > 2) > len(forms) / 2


def read(stream: TextIO) -> Recording:
    """A channel for each name. A record may take one line or several."""
    blocks = list(map(_parsed, blocks_of(stream)))
    forms = _grouped([form for block in blocks for form in block.forms])
    values = np.concatenate([block.values for block in blocks])
    numbers = {form: number for number, form in enumerate(dict.fromkeys(forms))}
    form_of = np.fromiter(map(numbers.__getitem__, forms), np.intp, len(forms))
    widths = np.array([form.count(_BLANK) for form in numbers])[form_of]
    ends = widths.cumsum()
    lines_of = dict(zip(numbers, np.split(form_of.argsort(kind="stable"), np.bincount(form_of).cumsum()), strict=False))
    records, regular = _records(lines_of)
    if len(regular) > MOST_CHANNELS:
        raise InvalidInputError(f"The log has over {MOST_CHANNELS} names. Give each channel one name.")
    columns, longest = [], np.zeros(0, np.intp)
    for name, field in zip(without_repeats(name for name, _ in regular), regular, strict=True):
        from_end = {form: fields.index(field) - len(fields) for form, fields in records.items() if field in fields}
        lines = _merged([lines_of[form] for form in from_end]) + 1
        samples = values[_merged([ends[lines_of[form]] + offset for form, offset in from_end.items()])]
        columns.append(_column(name, field[1], samples, lines))
        longest = max(longest, lines, key=len)
    arrivals = np.concatenate([block.arrivals for block in blocks])[longest - 1]
    if np.isfinite(arrivals).all() and not any(names_time(column.name) for column in columns):
        columns.append(Channel("arrival", unwrapped(arrivals), unit="s"))
    odd = {at + 1 for form in numbers if form.strip() and form not in records for at in lines_of[form].tolist()}
    stream.seek(0)
    others = {number: line for number, line in enumerate(stream, 1) if number in odd} if odd else {}
    damaged = [number for number, line in others.items() if longest[0] < number < longest[-1] and _is_damaged(line)]
    if len(damaged) > max(1, timing.MOST_LOST * len(longest)):
        raise InvalidInputError(
            f"Line {damaged[0]}, {others[damaged[0]].strip()[:60]!r}, and {len(damaged) - 1} more are not like the "
            "rest, which leaves gaps in the signal. Correct them, or log again at a higher baud rate."
        )
    statements = statements_in(dict.fromkeys(others.values()))
    channels, notes = vibration_in(columns, statements, lambda at: f"line {longest[at]}")
    if others:
        notes.append(f"Lines that hold no samples: {len(others)}, from line {min(others)}.")
    return Recording("serial log", channels, notes)


def _merged(runs: list[Array]) -> Array:
    """Rising runs of indices as one."""
    return runs[0] if len(runs) == 1 else np.sort(np.concatenate(runs), kind="stable")


def _parsed(block: str) -> _Lines:
    text = "\n" + _COLOUR.sub("", block)  # A pattern that starts with a line end is found far faster than by ^.
    for mark in '"{}' + _BLANK:  # A line may be printed as JSON.
        text = text.replace(mark, "")
    arrivals = np.full(text.count("\n"), np.nan)
    if len(parts := _ARRIVAL.split(text)) > 1:
        stamped = np.cumsum([part.count("\n") + 1 for part in parts[:-1:2]]) - 1
        arrivals[stamped], text = list(map(time_of_day, parts[1::2])), "\n".join(parts[::2])
    text = _LEADING_STAMP.sub(r"\nstamp:\1,", _ESP_PREFIX.sub(r"\nmillis:\1,", text))
    parts = _VALUE.split(text)
    try:
        values = np.array(parts[1::2], float)
    except ValueError:  # Decimal commas.
        parts = _VALUE.split(_LONE_COMMA.sub(r"\1 ", text))
        values = np.array([cell.replace(",", ".") for cell in parts[1::2]], float)
    return _Lines(list(map(sys.intern, _BLANK.join(parts[::2])[1:].split("\n"))), arrivals, values)


def _grouped(forms: list[str]) -> list[str]:
    """The forms. Where titles such as `Accelerometer:` and `Gyroscope:` recur, each goes before the names under it."""
    counts = Counter(forms[: _FEWEST_LINES**2])
    titles = {form: match[1] for form, count in counts.items() if count > 2 and (match := _GROUP.fullmatch(form))}
    if len(titles) < 2:
        return forms
    title = ""
    for at, form in enumerate(forms):
        title = titles.get(form, title)
        forms[at] = f"{title} {form.lstrip()}" if _BLANK in form else form
    return forms


def _records(lines_of: dict[str, Array]) -> tuple[dict[str, tuple[_Field, ...]], list[_Field]]:
    """The fields of each form that is a whole record, and the fields that come regularly."""
    fields_of = {form: fields for form in lines_of if (fields := _fields(form))}
    counts = Counter[tuple[_Field, ...]]()
    for form, fields in fields_of.items():
        counts[fields] += len(lines_of[form])
    fewest = min(_FEWEST_LINES, max(counts.values()) // 2 + 1)
    usual = [fields for fields, count in counts.items() if count >= fewest]
    # A record may have a rare field besides, but a name that comes twice is two records run together.
    rare = (fields for fields in counts if not any(name.endswith(" #2") for name, _ in fields))
    whole = {*usual, *(fields for fields in rare if any(set(known) <= set(fields) for known in usual))}
    regular = list(dict.fromkeys(field for fields in usual for field in fields))
    return {form: fields for form, fields in fields_of.items() if fields in whole}, regular


def _fields(form: str) -> tuple[_Field, ...]:
    """The fields of a line, from the texts before, between and after its values. It has none unless it is all pairs."""
    texts = form.split(_BLANK)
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


def _column(name: str, unit: str | None, samples: Array, lines: Array) -> Channel:
    if names_the_channel(name):
        check_not_interleaved(name, samples.tolist())
    if (finite := np.isfinite(samples)).all():
        return Channel(name, samples, unit=unit)
    problem = (
        f"{name!r} on line {lines[finite.argmin()]} is NaN or infinite, which leaves a gap in the signal. "
        "Correct it, or send the part before it or the part after it."
    )
    return Channel(name, samples, unit=unit, problem=problem)
