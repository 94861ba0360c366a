"""JSON and JSON Lines: arrays of samples, or a record for each sample, as named variables."""

import json
import math
import re
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np

from app.errors import InvalidInputError
from app.formats.cells import decode, number, time_of_day, unwrapped
from app.formats.recording import Array

_BETWEEN = r"(?:[\s,]|(?://|#|```|~~~).*)*+"
"""What may stand around a document: a comment line, or a Markdown fence."""
_START = re.compile(_BETWEEN + r"""((\[\s*)*\{\s*["']|(\[\s*)+(-?\d[\d.eE+-]*|"[^"]*"|null|NaN)\s*,)""")
_NEXT_DOCUMENT = re.compile(_BETWEEN)
_PLAIN = (int, float, str, bool, type(None))


def is_json(start: bytes) -> bool:
    """Whether a file that begins so, in any encoding of Unicode, is an object or an array of values."""
    return bool(_START.match(start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")))


def variables_in(file: BinaryIO) -> dict[str, Any]:
    """The members of the file's object; or its array, which has no name."""
    value = parsed(decode(file.read()))
    return value if isinstance(value, dict) else {"": value}


def parsed(text: str) -> Any:
    """The text's value with its series as arrays. Several documents, as JSON Lines has them, count as a list."""
    documents, position, decoder = [], 0, json.JSONDecoder()
    try:
        while (between := _NEXT_DOCUMENT.match(text, position)) and between.end() < len(text):
            document, position = decoder.raw_decode(text, between.end())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"The JSON is damaged or was cut short on line {error.lineno}, at {text[error.pos : error.pos + 20]!r}: "
            f"{error.msg}. Correct it, or save it again and send all of it."
        ) from None
    return _value(documents[0] if len(documents) == 1 else documents)


def from_texts(texts: Array) -> Array:
    """Strings as the numbers or the times of day that they spell, with NaN for any that does not; else as they are."""
    cells = texts.tolist()
    start = cells[:16]
    if 2 * sum(number(cell) is not None for cell in start) > len(start):
        return np.array([number(cell) for cell in cells], float)
    if start and all(time_of_day(cell) is not None for cell in start):
        seconds = unwrapped(np.array([time_of_day(cell) for cell in cells], float))
        return (seconds * 1e9).round().astype("m8[ns]") if len(cells) > 1 else texts
    return texts


def _value(value: Any) -> Any:
    if isinstance(value, dict):
        if len(value) > 1 and all(map(str.isdecimal, value)) and not _is_nested(next(iter(value.values()))):
            return _series([value[row] for row in sorted(value, key=int)])  # pandas keys a column by row numbers.
        return {name: _value(item) for name, item in value.items() if item is not None}
    return _series(value) if isinstance(value, list) else value


def _is_nested(value: Any) -> bool:
    return not isinstance(value, _PLAIN)


def _series(items: list[Any]) -> Any:
    """A list as an array of one or two axes, as a column for each field of its records, or else as a list."""
    if not items:
        return np.zeros(0)
    if type(items[0]) in (int, float):
        with suppress(TypeError, ValueError, OverflowError):
            return np.fromiter(items, float, len(items))
    if not any(map(_is_nested, items)):
        if all(isinstance(item, bool) for item in items):
            return np.array(items)
        return from_texts(np.array(["" if item is None else str(item) for item in items]))
    if all(isinstance(item, list) for item in items) and len(set(map(len, items))) == 1:
        if not any(map(_is_nested, items[0])) and any(isinstance(cell, str) for cell in items[0]):
            return _table(items)
        with suppress(TypeError, ValueError, OverflowError):
            return np.array(items, float)
    if all(isinstance(item, dict) for item in items) and not _holds_a_series(items[-1]):
        return _records(items)
    return [_value(item) for item in items]


def _holds_a_series(value: Any) -> bool:
    """A list as short as a sensor's axes is part of one sample."""
    if isinstance(value, dict):
        return any(map(_holds_a_series, value.values()))
    return isinstance(value, list) and len(value) > 4


def _records(records: list[dict[str, Any]]) -> dict[str, Any]:
    """A column for each field. Fields that only the first or last record has describe the whole, as a header does."""
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys)
    middle = records[len(records) // 2].keys()
    ends = [record for record in (records[0], records[-1]) if not middle <= record.keys() or not record]
    rows = [record for record in records if not any(record is end for end in ends)] if ends else records
    columns = {name: _value(item) for end in ends for name, item in end.items() if item is not None}
    for name in names:
        cells = [row.get(name) for row in rows]
        if (known := [cell for cell in cells if cell is not None]) and len(known) < len(cells) / 2:
            columns[name] = _value(known[0]) if len(known) == 1 else _series(known)
        elif known:
            blank: Any = {} if isinstance(known[0], dict) else math.nan if type(known[0]) in (int, float) else None
            columns[name] = _series([blank if cell is None else cell for cell in cells])
    return columns


def _table(rows: list[list[Any]]) -> dict[str, Any]:
    """Rows with text in them, such as time stamps, as columns. A first row of text alone is a header."""
    named = len(rows) > 1 and all(isinstance(cell, str) and number(cell) is None for cell in rows[0])
    names = rows[0] if named else [f"column {index}" for index in range(1, len(rows[0]) + 1)]
    return {name: _series(list(cells)) for name, cells in zip(names, zip(*rows[named:], strict=True), strict=True)}
