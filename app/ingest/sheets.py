"""A sheet of history: a column of times, and a column for each named value. It is read in a helper process."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AliasChoices, BaseModel, Field, create_model

from app.core import units
from app.core.monitoring.measurement import VIBRATION_UNITS
from app.errors import InvalidInputError
from app.formats.cells import Kind, kind_of, number, reads_two_ways, words
from app.formats.limits import Limits
from app.formats.recording import listing
from app.formats.rows import Row, read_rows
from app.signals import LARGEST_SAMPLE

_SERIAL_DAYS = (20_000, 80_000)
"""A spreadsheet's own count of days, from 1954 to 2119."""
_SERIAL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_YEARS = (1900, 3000)
_CLOCK = (
    r"(?:[ T,]+(?P<clock>\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?)?"
    r" ?(?P<offset>z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?"
)
_WRITTEN = re.compile(
    r"(?P<date>\d{1,4}[-./ ]+\w{1,9}[-./, ]+\d{1,4}|[a-z]{3,9}\.? \d{1,2},? \d{4})" + _CLOCK, re.IGNORECASE
)
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_WITH_UNIT = re.compile(r"(?!\d+[A-Z]$)([-+\u2212]?\d[\d.,]*)\s*([^\d\s.,].*)")
"""A number and what follows it. `2V` and `1A` are the names of points."""
_PLANT_UNITS = {"c", "f", "k", "a", "um", "mm", "mil", "mils", "bar", "kpa", "mpa", "psi", "hz", "kw", "db"}
"""Beside those of vibration, as they end a value's name."""
_WATCHED_UNITS = (*VIBRATION_UNITS, "_c")


class SheetOptions(NamedTuple):
    asset_id: str
    timezone: str | None
    day_first: bool | None


class SheetRow(NamedTuple):
    time: datetime
    rpm: float | None
    values: dict[str, float]


class _Quantity(NamedTuple):
    value: float
    written: str
    """The number alone, as the cell has it."""
    unit: str
    """As it would end a name. It is empty for a plain number or a percentage."""


class _Known(BaseModel):
    time: str | None = Field(None, validation_alias=AliasChoices("time", "timestamp", "date_time", "measured_at"))
    time_utc: str | None = Field(None, validation_alias=AliasChoices("time_utc", "timestamp_utc", "date_time_utc"))
    date: str | None = None
    asset: str | None = Field(None, validation_alias=AliasChoices("asset", "asset_id"))
    rpm: float | None = Field(None, ge=0, le=1e6)


def zone_of(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInputError(f"There is no time zone {name!r}. Give one like UTC or Europe/Berlin.") from None


def history_in(source: Path | bytes, options: SheetOptions, limits: Limits) -> tuple[list[SheetRow], list[str]]:
    """The rows that hold a value, oldest first, and the headings of the columns that hold text."""
    headings = list(
        dict.fromkeys(one for row in read_rows(source, _Known, limits) for one in row.ignored if words(one))
    )
    columns: dict[str, Any] = {_name(one): (str | None, Field(None, validation_alias=one)) for one in headings}
    rows = read_rows(source, create_model("Sheet", __base__=_Known, **columns), limits)
    assets = {str(row.value.asset) for row in rows if row.value.asset}
    if assets and not (rows := [row for row in rows if row.value.asset == options.asset_id]):
        raise InvalidInputError(f"No row is of {options.asset_id!r}. They name {listing(sorted(assets))}.")
    times, ignored = _times(rows, options), []
    values: list[dict[str, float]] = [{} for _ in rows]
    for heading in headings:
        if (column := _values(rows, heading)) is None:
            ignored.append(heading)
            continue
        name, by_line = column
        for own, row in zip(values, rows, strict=True):
            own.update({name: by_line[row.line]} if row.line in by_line else {})
    lines: dict[datetime, tuple[int, dict[str, float]]] = {}
    for row, time, own in zip(rows, times, values, strict=True):
        line, earlier = lines.setdefault(time, (row.line, own))
        if any(earlier.setdefault(name, one) != one for name, one in own.items()):
            raise InvalidInputError(f"Lines {line} and {row.line} have the same time and other values. Keep one.")
    speeds = {time: row.value.rpm for row, time in zip(rows, times, strict=True)}
    if not (found := [SheetRow(time, speeds[time], own) for time, (_, own) in sorted(lines.items()) if own]):
        raise InvalidInputError("The table has no column of numbers. Add one for each value, such as temperature_c.")
    return found, ignored


def _name(heading: str) -> str:
    return f"column {words(heading)}"


def _values(rows: Sequence[Row[Any]], heading: str) -> tuple[str, dict[int, float]] | None:
    """The name of a column's value and its numbers by line, or None if it holds mostly text.

    A unit in the cells, as in `71 °C`, ends the name as it would from the heading.
    """
    cells = {row.line: getattr(row.value, _name(heading)) for row in rows}
    filled = {line: cell for line, cell in cells.items() if cell and kind_of(cell) is not Kind.MISSING}
    quantities = {line: found for line, cell in filled.items() if (found := _quantity(cell))}
    name = _snake_case(heading)
    # A value that would be watched is not passed over for an odd word after its numbers.
    watched = name.endswith(_WATCHED_UNITS)
    if 2 * len(quantities) <= len(filled) and not (watched and any(map(_WITH_UNIT.fullmatch, filled.values()))):
        return None
    unit = mode([found.unit for found in quantities.values()] or [""])
    # Where other cells have a decimal point, a comma is not one too.
    pointed = any("." in found.written for found in quantities.values())
    for line, cell in filled.items():
        found = quantities.get(line)
        if not found or (pointed and "," in found.written and reads_two_ways(found.written)):
            raise InvalidInputError(f"Line {line}: {heading} is {cell[:40]!r}, which is not a plain number.")
        if not _ends_in(name, found.unit) and (found.unit != unit or watched):
            raise InvalidInputError(f"Line {line}: {heading} is {cell[:40]!r}. Give the whole column one unit.")
    return name if _ends_in(name, unit) else f"{name}_{unit}", {line: one.value for line, one in quantities.items()}


def _quantity(cell: str) -> _Quantity | None:
    written, unit = cell, ""
    if number(cell) is None and (parts := _WITH_UNIT.fullmatch(cell)):
        written, unit = parts[1], _snake_case(spelt := units.spelling_of(parts[2]) or parts[2])
        if unit not in _PLANT_UNITS and spelt != "%" and not units.spelling_of(spelt):
            return None
    value = number(written)
    return _Quantity(value, written, unit) if value is not None and abs(value) <= LARGEST_SAMPLE else None


def _snake_case(text: str) -> str:
    """`Displacement (µm)` gives `displacement_um`."""
    return "_".join(words(text).replace("μ", "u").split())


def _ends_in(name: str, unit: str) -> bool:
    return not unit or name.endswith(f"_{unit}")


def _times(rows: Sequence[Row[Any]], options: SheetOptions) -> list[datetime]:
    cells = [" ".join(filter(None, (row.value.date, row.value.time or row.value.time_utc))) for row in rows]
    if not any(cells):
        raise InvalidInputError("The table has no column 'time'. Add a header that names the columns.")
    zone = UTC if any(row.value.time_utc for row in rows) else zone_of(options.timezone)
    orders = {True: [_DAY_FIRST], False: [_MONTH_FIRST], None: [_DAY_FIRST, _MONTH_FIRST]}[options.day_first]
    if options.day_first is None and any(re.match(r"\d{1,2}\.\d{1,2}\.", cell) for cell in cells):
        orders = [_DAY_FIRST]
    readings = sorted(([_time(cell, order) for cell in cells] for order in orders), key=lambda one: one.count(None))
    for row, cell, time in zip(rows, cells, readings[0], strict=True):
        if time is None or not _YEARS[0] < time.year < _YEARS[1]:
            raise InvalidInputError(f"Line {row.line}: {cell[:40]!r} is not a time like 2024-03-01 08:00:00+01:00.")
        if time.tzinfo is None and zone is None:
            raise InvalidInputError(f"Line {row.line}: {cell!r} has no offset. Give `timezone`, such as Europe/Berlin.")
    if None not in readings[-1] and readings[0] != readings[-1]:
        raise InvalidInputError(f"Dates such as {cells[0]!r} may have the day or the month first. Give `day_first`.")
    return _in_utc([time for time in readings[0] if time], zone)


def _in_utc(times: list[datetime], zone: tzinfo | None) -> list[datetime]:
    """When summer time ends, an hour is written twice. The rows' order tells which is which."""
    step = -1 if times[0].replace(tzinfo=None) > times[-1].replace(tzinfo=None) else 1
    placed: list[datetime] = []
    for time in times[::step]:
        first, second = (time.replace(tzinfo=time.tzinfo or zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        placed.append(second if placed and first <= placed[-1] < second else first)
    return placed[::step]


def _time(cell: str, dates: Sequence[str]) -> datetime | None:
    readers: list[Callable[[str], datetime]] = [datetime.fromisoformat, _counted, partial(_written, dates=dates)]
    for read in readers[1:] if number(cell) and len(cell) != len("20240301") else readers:
        with suppress(ValueError, OverflowError, OSError):
            return read(cell)
    return None


def _counted(cell: str) -> datetime:
    """A spreadsheet's days, or the seconds or milliseconds since 1970."""
    count = float(cell.replace(",", "."))
    if _SERIAL_DAYS[0] < count < _SERIAL_DAYS[1]:
        return _SERIAL_EPOCH + timedelta(seconds=round(count * 86_400))
    if not 1e8 < count < 1e13:
        raise ValueError(cell)
    return datetime.fromtimestamp(count / 1000 if count > 1e11 else count, UTC)


def _written(cell: str, dates: Sequence[str]) -> datetime:
    if not (parts := _WRITTEN.fullmatch(" ".join(cell.split()))):
        raise ValueError(cell)
    hour, colon, rest = (parts["clock"] or "0:00").replace(",", ".").partition(":")
    hours = int(hour) % 12 + 12 * (parts["half"].lower() == "pm") if parts["half"] else int(hour)
    offset = "Z" if (parts["offset"] or "").isalpha() else parts["offset"] or ""
    for form in (*_PLAIN_DATES, *dates):
        with suppress(ValueError):
            day = datetime.strptime(words(parts["date"]), form).date()  # noqa: DTZ007
            return datetime.fromisoformat(f"{day}T{hours:02}{colon}{rest}{offset}")
    raise ValueError(cell)
