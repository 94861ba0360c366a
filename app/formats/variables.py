"""Find the channels among named variables, as MAT, NPZ, HDF5, JSON and Parquet files hold them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from app.errors import InvalidInputError
from app.formats.cells import split_unit, terms, words
from app.formats.columns import MOST_CHANNELS, check_not_interleaved, columns_of, names_the_channel, vibration_in
from app.formats.recording import Array, Channel, Recording, listing, without_repeats
from app.formats.statements import Statement, subject_of

_SHORTEST_CHANNEL = 16
"""Beside longer arrays, one this short holds settings."""

_FIRST_COUNTS = 256

_WITH_HEADINGS = ("HDF5", "JSON", "PARQUET")
"""The formats whose names are free text, which may end in a unit as a table's headings do."""

_VALUE_FIELDS = re.compile(r"(y ?)?(data|values?)|samples|signal|waveform|y")
_NAME_FIELDS = re.compile(r"(channel|column|signal|long)? ?(name|label)s?|channels?|columns|axis|axes|header")
_SCALE_FIELDS = re.compile(r"(?<!full )\b(scal(e|ing) ?(factor)?|lsb|multiplier)$")
_UNIT_FIELDS = re.compile(r"(y ?)?units?")


def flattened(value: Any, path: str = "") -> Iterator[tuple[str, Array]]:
    """Every array and scalar in nested structs, cells and records, named by its path, such as `run(2).de`."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = value.ravel().tolist()
    if path and _is_struct_array(value):
        value = [dict(zip(value, items, strict=True)) for items in zip(*value.values(), strict=True)]
    if isinstance(value, Mapping):
        for name, item in value.items():
            if not name.startswith("__"):
                yield from flattened(item, f"{path}.{name}" if path else name)
    elif isinstance(value, list) and not all(isinstance(item, str) for item in value):
        for index, item in enumerate(value, 1):
            yield from flattened(item, f"{path}({index})" if len(value) > 1 else path)
    else:
        yield path, np.asarray(value)


def _is_struct_array(value: Any) -> bool:
    """pymatreader gives an array of structs as one struct of lists, which parts each signal from its rate."""
    if not isinstance(value, Mapping) or not all(isinstance(field, list) for field in value.values()):
        return False
    return len(value) > 1 and len({len(field) for field in value.values()}) == 1


def from_variables(file_format: str, variables: Mapping[str, Any]) -> Recording:
    """The numeric arrays as channels, each with the name, rate, speed and unit that are stored nearest to it."""
    leaves = dict(flattened(variables))
    numeric = {path: array for path, array in leaves.items() if array.dtype.kind in "iufmM" and array.size > 1}
    arrays = {path: array for path, array in numeric.items() if array.size >= _SHORTEST_CHANNEL} or numeric
    others = {path: array for path, array in leaves.items() if path not in arrays and array.size}
    constants = _statements(others)
    if len(arrays) + len(constants) > MOST_CHANNELS:
        raise InvalidInputError(f"The file holds over {MOST_CHANNELS} variables. Save only the recording.")
    lengths = {max(array.shape) for array in arrays.values()}
    for path, array in leaves.items():
        if array.size in lengths and (array.dtype.kind == "U" or names_the_channel(path.rpartition(".")[2])):
            check_not_interleaved(path.rpartition(".")[2], array.ravel().tolist())
    fields, columns = _Fields(others, arrays), []
    for path, array in arrays.items():
        found = columns_of(path, array)
        if file_format.upper() in _WITH_HEADINGS and len(found) == 1:
            found = [_headed(found[0], found[0].name)]
        columns += fields.labelled(path, found)
    names = without_repeats(column.name for column in columns)
    columns = [replace(column, name=name) for column, name in zip(columns, names, strict=True)]
    channels, notes = vibration_in(columns, list(dict.fromkeys(constants.values())))
    scales = [path for path, array in others.items() if _SCALE_FIELDS.search(words(path)) and _scales(array)]
    if scales and (counts := [one for one in channels if one.unit and not (one.samples[:_FIRST_COUNTS] % 1).any()]):
        channels = [replace(channel, unit=None) if channel in counts else channel for channel in channels]
        notes.append(f"No unit is taken for whole numbers that {scales[0]!r} may not have been applied to.")
    if skipped := [path or "the array" for path in others if path not in constants and path not in fields.used]:
        notes.append(f"Skipped, as they are not series of real numbers: {listing(skipped)}.")
    return Recording(file_format, channels, notes)


class _Fields:
    """The text that is stored with an array: below it as an attribute, or beside it in its struct."""

    def __init__(self, others: Mapping[str, Array], arrays: Mapping[str, Array]) -> None:
        self.used: set[str] = set()
        self._texts: dict[str, list[tuple[str, list[str]]]] = {}
        for path, array in others.items():
            if array.dtype.kind == "U" and array.size <= MOST_CHANNELS:
                texts = [text.strip() for text in array.ravel().tolist()]
                self._texts.setdefault(path.rpartition(".")[0], []).append((path, texts))
        self._counts = Counter(path.rpartition(".")[0] for path in arrays)

    def labelled(self, path: str, columns: list[Channel]) -> list[Channel]:
        """The columns of the array at `path`, with the names and units that are stored for them, one for each."""
        parent, _, field = path.rpartition(".")
        is_matrix = len(columns) > 1
        holds_values = bool(parent) and _VALUE_FIELDS.fullmatch(words(field)) is not None
        owners = [path, parent] if is_matrix or holds_values else [path]
        if is_matrix:  # A list of sensors beside it describes its columns.
            owners += [owner for owner in self._texts if owner.rpartition(".")[0] == parent]
        names = self._find(_NAME_FIELDS, owners, len(columns))
        alone = bool(parent) and self._counts[parent] == 1
        units = self._find(_UNIT_FIELDS, [*owners, parent] if alone else owners, len(columns))
        for index, column in enumerate(columns):
            if units and units[index]:
                column = replace(column, unit=units[index])
            if names and names[index]:
                column = _headed(replace(column, path=column.name), names[index])
            columns[index] = column
        return columns

    def _find(self, fields: re.Pattern[str], owners: list[str], count: int) -> list[str] | None:
        for owner in owners:
            for path, texts in self._texts.get(owner, []):
                if len(texts) == count and fields.fullmatch(words(path.rpartition(".")[2])):
                    self.used.add(path)
                    return texts
        return None


def _headed(column: Channel, heading: str) -> Channel:
    name, unit = split_unit(heading)
    return replace(column, name=name, unit=column.unit or unit)


def _statements(values: Mapping[str, Array]) -> dict[str, Statement]:
    """The statement that each path is part of. A unit may be stored apart, as `dt_unit` or in `{value, unit}`."""
    plain = {path: array.flat[0].item() for path, array in values.items() if _is_one(array)}
    paths = {terms(path): path for path in plain}
    statements: dict[str, Statement] = {}
    for path, value in plain.items():
        name = path.removesuffix(".value")
        unit_path = paths.get((*terms(name), "unit")) or paths.get((*terms(name), "units"))
        unit = str(plain[unit_path]) if unit_path else ""
        if words(unit) == "rpm" and not subject_of(name):
            name = f"{name} rpm"
        if subject_of(name):
            statements.setdefault(path, statement := Statement(name, value, unit))
            statements |= {unit_path: statement} if unit_path else {}
    return statements


def _scales(array: Array) -> bool:
    return array.dtype.kind in "iuf" and bool((array != 1).any())


def _is_one(array: Array) -> bool:
    """Whether an array holds one plain value, perhaps once for each channel or row."""
    return array.dtype.kind in "iufU" and bool((array == array.flat[0]).all())
