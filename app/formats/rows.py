"""Tables with named columns, such as manifests and asset lists, as validated rows."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, get_args, get_origin

from pydantic import AliasChoices, BaseModel, ValidationError
from pydantic.fields import FieldInfo

from app.errors import InvalidInputError, describe_invalid
from app.formats import workbook
from app.formats.cells import SEPARATORS, Kind, decode, is_unit, kind_of, names_a_total, number, reads_two_ways, words
from app.formats.formats import opened
from app.formats.limits import Limits
from app.formats.recording import listing

Model = TypeVar("Model", bound=BaseModel)
_Lines = Iterator[tuple[int, list[str]]]

_TITLE_ROWS = 50
_MOST_REPORTED = 5
_SYNONYMS = {
    "sample_rate_hz": "samplerate samplingrate samplingratehz samplingfrequency samplingfrequencyhz fs fshz",
    "file": "filename",
    "unit": "units",
    "rpm": "speedrpm rpm1min shaftspeed shaftspeedrpm runningspeed runningspeedrpm",
    "rpm_min": "minrpm lowestspeedrpm minspeedrpm minimumspeedrpm",
    "rpm_max": "maxrpm highestspeedrpm maxspeedrpm maximumspeedrpm",
    "motor_rpm": "motorspeed motorspeedrpm",
    "line_frequency_hz": "linefrequency mainsfrequency mainsfrequencyhz",
    "sensitivity_mv_per_g": "sensitivitymvg",
    "power_kw": "kw ratedpowerkw motorpowerkw",
    "vanes": "blades",
    "centre_distance_mm": "centerdistancemm",
    "element_diameter": "elementdiametermm",
    "pitch_diameter": "pitchdiametermm",
    "contact_angle_deg": "contactangle",
}
"""Headings that stand for a field where no column has its own name. They would otherwise be ignored."""

_CODES = ("unit", "bearing", "bearing_id", "channel", "machine_class")
"""Fields in which `n/a` or `-` stands for an empty cell. In the others it may be a name."""

_FENCE = re.compile(r"(`{3,}|~{3,})\w*")
_RULE = re.compile(r":?[-=_]+:?|[-=+| ]{3,}")
_LIKE_A_TOTAL = re.compile(r"^((grand |sub-?)?totals?|sum|summe|average) | ((sub)?total|ergebnis)$", re.IGNORECASE)
"""As in `Total power` and `Hall 3 Total`. It may yet be a name, so the row is reported and not skipped."""
_SUM = re.compile(r"[-+]?\d[\d.,' \xa0\u202f]*(e[-+]?\d+)?( \w+)?|-+|#.+|=.+")
_FOOTNOTE = re.compile(
    r"^(#|//|\*+|notes?:|source:) |^(exported|generated|printed|created|updated|end of|page \d)\b|^\(?\d+ rows?\b"
    r"|\b(sub)?total$|^total\b|^\S+( \S+){3,}[.!?]$",
    re.IGNORECASE,
)

_END = "\uffff"
"""Put on a line after the text. An unclosed quote, which swallows every later row, swallows this too."""

_IN_THOUSANDS = {"sample_rate_hz": 200, "rpm": 100, "motor_rpm": 100}
"""The fields that run into the thousands, and the value under which `12,000` may as well be one of those."""


@dataclass(frozen=True, slots=True)
class Row(Generic[Model]):
    """One row, and the line of the file that it ends on."""

    line: int
    value: Model
    ignored: tuple[str, ...] = ()
    """The headings of its cells that hold something and are no field's."""
    sheet: str | None = None
    """Where several were read."""

    @property
    def place(self) -> str:
        return _place(self.sheet, self.line)


@dataclass(slots=True)
class Table(Generic[Model]):
    """All that a file holds: its good rows, a sentence on each bad one, and what was passed over."""

    rows: list[Row[Model]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    ignored_sheets: list[str] = field(default_factory=list)
    """Those that hold something, but lack a required column."""


class _Sheet(NamedTuple):
    name: str | None
    header: list[str]
    names: list[str | None]
    """The field of each column."""
    lines: Iterable[tuple[int, list[str]]]

    def field_count(self) -> int:
        return len(set(self.names) - {None})

    def lacks(self, model: type[BaseModel]) -> list[str]:
        return [name for name, info in model.model_fields.items() if info.is_required() and name not in self.names]


def read_rows(source: Path | bytes, model: type[Model], limits: Limits) -> list[Row[Model]]:
    """The rows of a CSV file in any dialect, or of a workbook's sheet, under the header that names `model`'s fields.

    Empty cells are left out and other columns are ignored. The error for bad rows names their lines.
    """
    table = Table[Model]()
    with _sheets(source, model, limits) as sheets:
        _read(table, max(sheets, key=_Sheet.field_count)._replace(name=None), model, limits, whole=False)
    if table.faults:
        raise InvalidInputError(" ".join([*table.faults, "Correct the table and send it again."]))
    return _not_empty(table).rows


def read_table(source: Path | bytes, model: type[Model], limits: Limits) -> Table[Model]:
    """As `read_rows`, but of every sheet that has the required columns, and with every bad row listed, not raised.

    A row with fewer cells than its header is bad too, since nothing shows which cell it lacks.
    """
    table = Table[Model]()
    with _sheets(source, model, limits) as sheets:
        chosen = [sheet for sheet in sheets if not sheet.lacks(model)] or sheets[:1]
        table.ignored_sheets = [sheet.name for sheet in sheets if sheet.name and sheet not in chosen]
        for sheet in chosen:
            _read(table, sheet if len(chosen) > 1 else sheet._replace(name=None), model, limits, whole=True)
    return _not_empty(table)


@contextmanager
def _sheets(source: Path | bytes, model: type[BaseModel], limits: Limits) -> Iterator[list[_Sheet]]:
    """A workbook's sheets that hold something, or a text file as one sheet in its likeliest dialect."""
    fields = {key: name for name, info in model.model_fields.items() for key in _keys(name, info)}
    with opened(source, limits) as (file, file_format):
        if file_format in workbook.FORMATS:
            sheets = [
                _Sheet(name, *_header(_sheet_lines(rows), fields)) for name, rows in workbook.sheets_in(file) if rows
            ]
            yield sheets or [_Sheet(None, [], [], [])]
        else:
            text = decode(file.read()).replace("\0", "")
            dialects = [_Sheet(None, *_header(_text_lines(text, separator), fields)) for separator in SEPARATORS]
            yield [max(dialects, key=_Sheet.field_count)]


def _not_empty(table: Table[Model]) -> Table[Model]:
    if not (table.rows or table.faults):
        raise InvalidInputError("The table has a header but no rows. Add them below it.")
    return table


def _place(sheet: str | None, line: int) -> str:
    return f"Sheet {sheet!r}, line {line}" if sheet else f"Line {line}"


def _key(heading: str) -> str:
    return words(heading).replace(" ", "")


def _keys(name: str, info: FieldInfo) -> list[str]:
    alias = info.validation_alias
    aliases = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return [_key(key) for key in (name, *aliases) if isinstance(key, str)]


def _text_lines(text: str, separator: str) -> _Lines:
    reader = csv.reader(StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader if row != [_END])


def _sheet_lines(rows: list[list[Any]]) -> _Lines:
    return ((line, list(map(workbook.shown, row))) for line, row in enumerate(rows, 1))


def _header(
    lines: _Lines, fields: dict[str, str]
) -> tuple[list[str], list[str | None], Iterable[tuple[int, list[str]]]]:
    """The row that names the most fields, the field of each of its cells, and the lines below it."""
    head = list(islice(lines, _TITLE_ROWS)) or [(1, [])]
    named = [_fields_of(cells, fields) for _, cells in head]
    best = max(range(len(head)), key=lambda index: len(set(named[index]) - {None}))
    return head[best][1], named[best], chain(head[best + 1 :], lines)


def _fields_of(headings: list[str], fields: dict[str, str]) -> list[str | None]:
    keys = [_key(heading) for heading in headings]
    unnamed = set(fields.values()) - {fields.get(key) for key in keys}
    synonyms = {key: name for name in unnamed for key in _SYNONYMS.get(name, "").split()}
    return [fields.get(key) or synonyms.get(key) for key in keys]


def _read(table: Table[Model], sheet: _Sheet, model: type[Model], limits: Limits, *, whole: bool) -> None:
    """Add a sheet's rows and faults to the table. Unless `whole`, rows may be short, and a few faults end it."""
    header, names = sheet.header, sheet.names
    subject = f"The sheet {sheet.name!r}" if sheet.name else "The table"
    if missing := sheet.lacks(model):
        raise InvalidInputError(f"{subject} has no column {listing(missing)}. Add a header that names the columns.")
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise InvalidInputError(f"{subject} has two columns for {listing(sorted(repeated))}. Keep one of them.")
    numeric = {name for name, info in model.model_fields.items() if _is_numeric(info.annotation)}
    width = max((column for column, heading in enumerate(header, 1) if heading), default=0)
    earlier = len(table.rows)
    for line, cells in _data(sheet.lines):
        begun = len(table.rows) > earlier
        if cells == header or (not begun and all(_is_unit_cell(cell) for cell in cells)):
            continue
        limits.check_count(len(table.rows) + len(table.faults) + 1)
        try:
            if cells[-1].endswith(_END):
                line -= cells[-1].count("\n")
                raise InvalidInputError("a quote opens here and never closes")
            if begun and len(header) > 1 and _is_footnote(cells):
                raise InvalidInputError(
                    f"{cells[0][:60]!r} reads like a note or a total; delete the line, or put text in another cell"
                )
            if any(cells[len(header) :]):
                raise InvalidInputError("it has more cells than the header; put quotes around a cell with a separator")
            if whole and len(cells) < width:
                raise InvalidInputError(
                    f"it has {len(cells)} of the header's {width} cells; give each empty cell its separator"
                )
            filled = [cell for cell in zip(header, names, cells, strict=False) if cell[2]]
            ignored = tuple(heading for heading, name, _ in filled if not name)
            value = _validated({name: cell for _, name, cell in filled if name}, numeric, model)
            table.rows.append(Row(line, value, ignored, sheet.name))
        except InvalidInputError as error:
            table.faults.append(f"{_place(sheet.name, line)}: {str(error).rstrip('.')}.")
            if not whole and len(table.faults) == _MOST_REPORTED:
                break


def _validated(cells: dict[str, str], numeric: set[str], model: type[Model]) -> Model:
    """One row. The error names each cell that is not a number, or else each that the model refuses."""
    values: dict[str, object] = {}
    faults: list[str] = []
    for name, cell in cells.items():
        try:
            values[name] = _number(name, cell) if name in numeric else _text(name, cell)
        except InvalidInputError as error:
            faults.append(str(error))
    if faults:
        raise InvalidInputError(". ".join(faults))
    try:
        return model.model_validate(values, strict=False, by_name=True)
    except ValidationError as error:
        raise InvalidInputError(describe_invalid(error.errors())) from None


def _data(lines: Iterable[tuple[int, list[str]]]) -> _Lines:
    """The lines under a header, less blank ones, rules and totals, as far as any Markdown fence that closes them."""
    for line, cells in lines:
        first, *others = [cell for cell in cells if cell] or [""]
        if not others and _FENCE.fullmatch(first):
            return
        is_rule = all(map(_RULE.fullmatch, [first, *others])) and len(first) > 1
        is_total = names_a_total(first) and all(map(_SUM.fullmatch, others))
        if first and not is_rule and not is_total:
            yield line, cells


def _is_footnote(cells: list[str]) -> bool:
    """Whether a row's first cell, where a name is expected, is a lone sentence or the title of the sums beside it."""
    if others := list(filter(None, cells[1:])):
        return all(map(_SUM.fullmatch, others)) and _LIKE_A_TOTAL.search(cells[0]) is not None
    return _FOOTNOTE.search(cells[0]) is not None


def _is_numeric(annotation: Any) -> bool:
    if get_origin(annotation) in (list, dict):
        return False
    return annotation in (int, float) or any(map(_is_numeric, get_args(annotation)))


def _is_unit_cell(cell: str) -> bool:
    if "khz" in cell.casefold():  # Skipping this would leave every rate a thousand times too low.
        return False
    return cell in ("", "-") or is_unit(cell) or (cell[0] in "([" and cell[-1] in ")]")


def _text(name: str, cell: str) -> str | None:
    if name in _CODES and _says_nothing(cell):
        return None
    if name in ("bearing", "channel"):  # A data frame writes 6205 as 6205.0 once its column has an empty cell.
        cell = cell.removesuffix(".0")
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ")


def _says_nothing(cell: str) -> bool:
    """A formula's error, such as `#REF!`, is a fault to report and not an empty cell."""
    return kind_of(cell) is Kind.MISSING and not cell.startswith("#")


def _number(name: str, cell: str) -> float | None:
    if _says_nothing(cell):
        return None
    if (value := number(cell)) is None:
        raise InvalidInputError(f"{name} is {cell[:40]!r}, which is not a number")
    if value < _IN_THOUSANDS.get(name, 0) and reads_two_ways(cell):
        whole = re.sub("[.,]", "", cell)
        raise InvalidInputError(f"{name} is {cell}, which could be {value:g} or {whole}; write it as one of those")
    return value
