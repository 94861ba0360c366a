"""Tables of samples, in text or in a workbook: where the numbers are, what heads them, and their channels."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from app.core import units
from app.errors import InvalidInputError
from app.formats.cells import (
    SECONDS,
    Kind,
    is_unit,
    kind_of,
    number,
    reads_two_ways,
    split_unit,
    time_of_day,
    unwrapped,
    words,
)
from app.formats.columns import (
    MOST_CHANNELS,
    check_not_interleaved,
    names_a_counter,
    names_the_channel,
    names_time,
    vibration_in,
)
from app.formats.recording import Array, Channel, listing, without_repeats
from app.formats.statements import is_statement, names_the_rate, statements_in, subject_of

Cells = Sequence[str]
_Row = TypeVar("_Row")

HEAD_ROWS = 400
"""How many rows are examined to find the layout. A title block must be shorter."""

MOST_ROW_CHANNELS = 32
SHORTEST_ROW_CHANNEL = 256
"""A table of at most so many rows, of at least so many cells, has a channel in each row."""

_GLANCE_ROWS = 48
_SAMPLE_ROWS = 30
_LIKE_A_SAMPLE = re.compile(r"[^:=]*\d[.,]\d{3,}([eE][-+]?\d+)?")
_WITH_UNIT = re.compile(r"[-+]?\d*[.,]?\d+ ?([^\d\s]\S*)")
_VALUES = (Kind.NUMBER, Kind.TIME_OF_DAY)
_FIRST_COUNTS = 16
_MOST_SUMMARY_ROWS = 8
_SHORTEST_INTERVAL_S = 3e-6

_COMMENT_MARKS = "#%;/! "
_LONE_NAME_TAG = re.compile(r"legend|(channel|signal) ?names?")
_NAMES_TAG = re.compile(rf"{_LONE_NAME_TAG.pattern}|(header|heading|column|field|name|label|variable|channel)s?|format")
_UNITS_TAG = re.compile(r"(\w+ )?units?|einheit(en)?|单位")
_REMARKS = re.compile(r"(comment|note|remark|annotation|event|marker|label|flag|tag|error|message)s?|status|kommentar")
_BLOCKS = re.compile(r"\b(blocks|segments|block ?(size|length|count)) \d")


@dataclass(frozen=True, slots=True)
class Layout:
    """Where the numbers of a table are. Rows and columns count from zero."""

    start: int
    """The first row of samples."""
    title_rows: int
    kinds: dict[int, Kind]
    """The columns that hold numbers or times of day."""
    headings: dict[int, str]
    text_columns: list[int]
    """The columns that hold something else."""
    asides: Sequence[str] = ()
    """What is stated beside the samples, as lines."""

    def heading(self, column: int) -> str:
        """The name over a column, or its number where it has none."""
        return self.headings.get(column) or f"column {column + 1}"

    def names(self) -> list[str]:
        """A distinct name, without its unit, for each column of `kinds`."""
        return without_repeats(split_unit(self.heading(column))[0] for column in self.kinds)


def find_layout(rows: Sequence[_Row], cells_of: Callable[[_Row], Cells], spaced: bool = False) -> Layout | None:
    """The layout of a table that begins with these rows, or None if it holds no numbers.

    Where cells are `spaced`, a line of words with a cell too many may be a title, or have names of several words.
    """
    head = [cells_of(row) for row in rows[:_GLANCE_ROWS]]
    layout = _layout_of(head, spaced)
    # A glance is enough where it ends in a long run of full rows of numbers, which no title block has.
    if layout and layout.start < _GLANCE_ROWS / 2 and not layout.text_columns and head[-1] and all(head[-1][1:]):
        return layout
    return _layout_of(head + [cells_of(row) for row in rows[_GLANCE_ROWS:HEAD_ROWS]], spaced)


def _layout_of(head: Sequence[Cells], spaced: bool) -> Layout | None:
    filled = [index for index, row in enumerate(head) if any(row)]
    sample = [head[index] for index in filled[-_SAMPLE_ROWS:] if any(kind_of(c) is Kind.NUMBER for c in head[index])]
    if not sample:
        return None
    kinds, text_columns = {}, []
    for column in range(max(map(len, sample))):
        counts = Counter(kind_of(row[column]) for row in sample[len(sample) // 2 :] if column < len(row))
        del counts[Kind.MISSING]
        if counts and (kind := counts.most_common(1)[0][0]) in _VALUES:
            kinds[column] = kind
        elif counts:
            text_columns.append(column)

    def found(position: int) -> list[Kind]:
        row = head[filled[position]]
        return [kind_of(row[column]) if column < len(row) else Kind.MISSING for column in kinds]

    def is_text(position: int) -> bool:
        return 0 <= position < len(filled) and set(found(position)) == {Kind.TEXT}

    def in_title(position: int) -> bool:
        """Whether a header follows a row of values. Over a lone column it takes a blank row to tell that from a gap."""
        apart = is_text(position + 1) and (len(kinds) > 1 or filled[position + 1] > filled[position] + 1)
        return apart or is_no_sample(position)

    def is_no_sample(position: int) -> bool:
        later = position + 1 + is_text(position + 1)
        row, following = head[filled[position]], [head[at] for at in filled[later : later + _SAMPLE_ROWS]]
        above = head[filled[position - 1]] if is_text(position - 1) else []
        return len(following) == _SAMPLE_ROWS and (
            _is_out_of_scale(row, following) or _is_stated_once(above, row, following)
        )

    expected = list(kinds.values())
    first = next((at for at in range(len(filled)) if found(at) == expected and not in_title(at)), None)
    if first is None or Kind.NUMBER not in expected:
        return None
    # A damaged first row is still a row of samples: it has to be reported, not taken for a heading.
    while first and _is_damaged(head[filled[first - 1]], found(first - 1), expected, under_text=is_text(first - 2)):
        if is_no_sample(first - 1):
            break
        first -= 1
    if _numbers_the_columns(head[filled[first]], [head[index] for index in filled[first + 1 : first + 9]]):
        first += 1
    top = [head[index] for index in filled[max(0, first - 1) : first + _SAMPLE_ROWS]]
    beside = _settings_columns(top, {*kinds, *text_columns})
    for column, cell in enumerate(head[filled[first]]):  # A column that ends early is a column all the same.
        if column not in (*kinds, *text_columns, *beside) and kind_of(cell) is Kind.NUMBER:
            kinds[column] = Kind.NUMBER
    kinds = dict(sorted(kinds.items()))
    headings: dict[int, str] = {}
    title_rows = filled[first]
    if not (first and is_no_sample(first - 1)):
        named = [[cell * (at not in beside) for at, cell in enumerate(row)] for row in head] if beside else head
        headings, title_rows = _Header(named[filled[first] :], kinds, text_columns, spaced).find(named, filled[:first])
    asides = ["\t".join(row[beside[0] : beside[-1] + 2]) for row in top] if beside else []
    for column in text_columns:  # A column of units has the same in each row.
        cells = {row[column] for row in sample if column < len(row)}
        if len(cells) == 1 and subject_of(heading := headings.get(column, "")):
            asides.append(f"{heading}: {cells.pop()}")
    layout = Layout(filled[first], title_rows, kinds, headings, text_columns, asides)
    _check(layout, head[layout.start :])
    return replace(layout, text_columns=text_columns + beside)


def _is_out_of_scale(row: Cells, following: Sequence[Cells]) -> bool:
    """Whether a row begins with a whole number that dwarfs the fractions below it.

    That is a count or a rate over the samples, or the last digits of a line whose start a terminal missed.
    """
    if not row[0].isdecimal():
        return False
    values = [number(later[0]) or 0.0 for later in following]
    return sum(value % 1 > 0 for value in values) > len(values) / 2 and float(row[0]) > 10 * max(map(abs, values))


def _is_stated_once(names: Cells, row: Cells, following: Sequence[Cells]) -> bool:
    """Whether a row has a sample rate under that name, in a column that goes on with numbers of another kind."""
    for name, cell, *below in zip(names, row, *following, strict=False):
        if names_the_rate(name) and (hz := number(cell)) and None not in (values := list(map(number, below))):
            return abs(float(np.median(np.array(values))) - hz) > hz / 2
    return False


def _settings_columns(rows: Sequence[Cells], used: set[int]) -> list[int]:
    """The columns of a short list of names and numbers that stands beside the first samples."""
    names = {
        column
        for row in rows
        for column, (name, value) in enumerate(pairwise(row))
        if not {column, column + 1} & used and kind_of(name) is Kind.TEXT and kind_of(value) is Kind.NUMBER
    }
    return sorted(names | {column + 1 for column in names})


def _is_damaged(row: Cells, found: list[Kind], expected: list[Kind], under_text: bool) -> bool:
    if (
        is_statement(",".join(row))
        or _are_dashes(row)
        or (Kind.TIME_OF_DAY in found and Kind.TIME_OF_DAY not in expected)
    ):
        return False
    if Kind.TEXT not in found:
        return len(row) >= len(found) or found[0] is expected[0]
    fractions = sum(kind_of(cell) is Kind.NUMBER and not cell.isdigit() for cell in row)
    like_samples = found[0] is expected[0] or fractions > 1 or (under_text and any(map(_LIKE_A_SAMPLE.fullmatch, row)))
    return len(row) >= len(found) and found.count(Kind.TEXT) == 1 and like_samples


def _are_dashes(row: Cells) -> bool:
    """Whether a row is a rule under the header, or a units row that gives none."""
    return set("".join(row)) == {"-"}


def _numbers_the_columns(row: Cells, following: Sequence[Cells]) -> bool:
    """Whether a row is the header `0,1,2` that data frames write, perhaps after an empty cell over the index."""
    names = list(row[1:] if row[0] == "" else row)
    counts = [str(index) for index in range(len(row) + 1)]
    if not following or not names or names not in (counts[: len(names)], counts[1 : len(names) + 1]):
        return False
    whole = [cell for later in following if (cell := later[-1].lstrip("-")).isdigit()]
    if len(row) == 1:
        return names == ["0"] and not whole
    return row[0] == "" or all(len(cell) > 1 for cell in whole)


class _Header:
    """Finds the names and units over a table's columns, among the rows above its samples."""

    def __init__(self, samples: Sequence[Cells], kinds: dict[int, Kind], text_columns: list[int], spaced: bool) -> None:
        self._spaced = spaced
        self._first, self._kinds, self._text_columns = samples[0], kinds, text_columns
        self._width = 1 + max([*kinds, *text_columns])
        self._samples = [row for row in samples[:_GLANCE_ROWS] if len(row) >= self._width]

    def find(self, head: Sequence[Cells], above: list[int]) -> tuple[dict[int, str], int]:
        """Each column's heading with its unit in brackets, and the number of rows above the headings."""
        names, units_row, title_rows = self._header(head, above)
        title = [_untagged(head[index]) for index in above if index < title_rows]
        headings = dict(enumerate(names)) or self._in_title(title, _NAMES_TAG, _LONE_NAME_TAG)
        for column, unit in (dict(enumerate(units_row)) or self._in_title(title, _UNITS_TAG, None)).items():
            if is_unit(unit) and split_unit(headings.get(column, ""))[1] is None:
                headings[column] = f"{headings.get(column) or f'column {column + 1}'} ({unit.strip('()[] ')})"
        return headings, title_rows

    def _header(self, head: Sequence[Cells], above: list[int]) -> tuple[Cells, Cells, int]:
        """The header and the units row, with a cell for each column, and the number of rows above them."""
        if not above:
            return [], [], 0
        telling = [index for index in above[-4:] if not _tells_nothing(head[index])]
        if len(telling) > 1 and _are_units(head[telling[-1]]):
            above = telling
        last, title_rows = head[above[-1]], above[-1] + 1
        if len(last) == 1 and (re.search("[:=`]", last[0]) or not any(head[title_rows])):
            return [], [], title_rows  # Over a lone column, only its look tells a title from a name.
        if len(above) > 1 and _are_units(last) and (names := self._names(head[above[-2]], above[-2])):
            tagged = _UNITS_TAG.fullmatch(words(last[0])) or len(last) == len(head[above[-2]])
            surplus = len(_trimmed(last)) - len(_trimmed(names)) if tagged else 0
            return names, last[max(0, surplus) :], above[-2]
        names = self._names(last, above[-1])
        return names, [], above[-1] if names else title_rows

    def _names(self, row: Cells, index: int) -> Cells:
        """The cells of a header, each over its own column; none if the row is no header."""
        if is_statement(",".join(row)):
            return []
        names = _trimmed([row[0].lstrip(_COMMENT_MARKS), *row[1:]])
        if (untagged := _untagged(row))[0] != words(row[0]) and _NAMES_TAG.fullmatch(untagged[0]):
            names = list(untagged[1])  # As in `Columns: t,x,y`.
        if len(names) == self._width > 1 and self._is_tag(names[0]) and names_time(names[1]) and not self._rises(1):
            names = names[1:] if self._rises(0) else names
        elif len(names) > self._width:
            names = self._without_surplus(names, index)
        elif len(row) <= max(self._kinds):
            names = self._with_one_missing(names)
            return names if len(names) > 1 else []
        named = sum(column < len(names) and bool(names[column]) for column in self._kinds)
        return names if named >= max(1, len(self._kinds) - 1) else []

    def _without_surplus(self, names: list[str], index: int) -> list[str]:
        """A header with more cells than the rows have. Taken as it is, it could put each name over the wrong column."""
        surplus = len(names) - self._width
        if all(_REMARKS.fullmatch(words(name)) for name in names[self._width :]):
            return names
        if self._is_tag(names[0]):
            return names[1:] if surplus == 1 else self._without_surplus(names[1:], index)
        parted = [at for at, name in enumerate(names) if at and is_unit(name) and name not in ("V", "v", "G", "rpm")]
        if len(parted) == surplus:  # As in `Time, s,Acceleration, g`.
            return [
                f"{name} ({names[at + 1].strip('()[]')})" if at + 1 in parted else name
                for at, name in enumerate(names)
                if at not in parted
            ]
        axes = [at for at, name in enumerate(names) if names_time(name) or names_a_counter(name)]
        fits = {shift: sum(self._rises(at - shift) for at in axes) for shift in (0, surplus)}
        first_is_absent = axes[:1] == [0] and surplus == 1 and 0 in self._kinds and not self._rises(0)
        if fits[surplus] > fits[0] or first_is_absent or (fits[surplus] == fits[0] == 1 and not self._rises(1)):
            return names[surplus:]
        if len(self._first) >= len(names):  # The last columns are there, and empty.
            return names
        if surplus > 1 or self._width == 1 or self._spaced:
            return []
        raise InvalidInputError(
            f"Line {index + 1} names {len(names)} columns, {listing(names)}, over rows of {self._width}, so it is "
            "unclear which name is whose. Remove the name that has no column."
        )

    def _with_one_missing(self, names: list[str]) -> list[str]:
        """A header with a cell too few: R leaves its row numbers unnamed, and a logger may add a last column."""
        if len(names) != self._width - 1 or not names:
            return []
        if (names_time(names[0]) or names_a_counter(names[0])) and self._rises(0) and not self._rises(1):
            return names
        numbers = [row[0] for row in self._samples]
        counted = all(map(str.isdecimal, numbers)) and all(int(b) == int(a) + 1 for a, b in pairwise(numbers))
        return ["", *names] if counted or self._kinds.get(0) is Kind.TIME_OF_DAY else []

    def _in_title(
        self, title: list[tuple[str, Cells]], tag: re.Pattern[str], lone_tag: re.Pattern[str] | None
    ) -> dict[int, str]:
        """The cells of a title row such as `Legend  DE  NDE`, by column. Only a `lone_tag` may have just one."""
        switches = next((cells for name, cells in title if name == "on off"), [])
        columns = list(self._kinds)
        for name, cells in reversed(title):
            if len(switches) == len(cells) >= len(columns):
                cells = [cell for cell, switch in zip(cells, switches, strict=True) if words(switch) != "off"]
            enough = len(cells) > 1 or (lone_tag and lone_tag.fullmatch(name))
            if tag.fullmatch(name) and enough and all(number(cell) is None for cell in cells):
                if len(cells) == len(columns):
                    return dict(zip(columns, cells, strict=True))
                if len(cells) == len(columns) - 1 and self._rises(columns[0]):
                    return dict(zip(columns[1:], cells, strict=True))
        return {}

    def _is_tag(self, cell: str) -> bool:
        """Whether a header's first cell, such as `#` or `;Headers`, marks the line and names no column."""
        return 0 not in self._text_columns and (not words(cell) or _NAMES_TAG.fullmatch(words(cell)) is not None)

    def _rises(self, column: int) -> bool:
        if self._kinds.get(column) is not Kind.NUMBER:
            return column in self._kinds
        values = [value for row in self._samples if (value := number(row[column])) is not None]
        return values == sorted(values) and len(values) > 1


def _trimmed(row: Cells) -> list[str]:
    return list(row[: 1 + max((at for at, cell in enumerate(row) if cell), default=-1)])


def _untagged(row: Cells) -> tuple[str, Cells]:
    """The words of a row's leading tag, as in `Units: g,g` or `Legend,DE,NDE`, and its other cells."""
    tag, _, first = row[0].partition(":")
    return words(tag), _trimmed([first.strip()] * bool(first.strip()) + list(row[1:]))


def _tells_nothing(row: Cells) -> bool:
    """Whether a row under the names has one text, such as `float` or a rule, for all channels, and that is no unit."""
    cells = [cell for cell in row[1:] if cell]
    return len(cells) > 1 and len(set(cells)) == 1 and not is_unit(cells[0])


def _are_units(row: Cells) -> bool:
    cells = [cell for cell in row[bool(_UNITS_TAG.fullmatch(words(row[0]))) :] if cell]
    alike = all(is_unit(cell) or len(cell) < 4 or cell[0] in "([" for cell in cells)
    return _are_dashes(row) or (alike and any(map(is_unit, cells)))


def _check(layout: Layout, rows: Sequence[Cells]) -> None:
    """Refuse a table whose first rows of samples show that it would be misread."""
    for column in (*layout.text_columns, *layout.kinds):
        heading, cells = layout.heading(column), [row[column] for row in rows if column < len(row)]
        check_not_interleaved(heading, cells)
        if column in layout.kinds:
            _check_marks(heading, cells)
        elif (match := _WITH_UNIT.fullmatch("".join(cells[:1]))) and (
            units.spelling_of(match[1]) or match[1] in SECONDS
        ):
            # Skipping such a column could leave the wrong channel as the only one.
            raise InvalidInputError(f"The cells of {heading!r} hold a unit. Move it to the heading.")


def _check_marks(heading: str, cells: Cells) -> None:
    """Refuse a column in which `1,234` may be over a thousand, as its neighbours are written another way."""
    for mark, other in (",.", ".,"):
        marked = [cell for cell in cells if mark in cell and other not in cell]
        if marked and all(map(reads_two_ways, marked)):
            unmarked = [cell for cell in cells if mark not in cell and number(cell) is not None]
            if any(other in cell or re.fullmatch(r"-?\d{3}", cell) for cell in unmarked) or _too_fast(heading, marked):
                raise InvalidInputError(
                    f"In {heading!r}, the {mark!r} of {marked[0]} could be a decimal mark or could group thousands. "
                    "Save the numbers without thousands separators."
                )


def _too_fast(heading: str, cells: Cells) -> bool:
    """Whether these are times that, with decimal marks, would be closer than any vibration is sampled."""
    seconds = SECONDS.get(words(split_unit(heading)[1] or heading), 0.0)
    span = abs((number(cells[-1]) or 0) - (number(cells[0]) or 0))
    return 0 < span * seconds < (len(cells) - 1) * _SHORTEST_INTERVAL_S


@dataclass(slots=True)
class Body:
    """The samples of a table, gathered in order: in blocks where they are clean, row by row where they are not."""

    layout: Layout
    separator: str = "\t"
    padded: bool = False
    """The columns differ in length, so an empty cell is padding and not a gap."""
    _blocks: list[Array] = field(default_factory=list)
    _lines: list[Sequence[int]] = field(default_factory=list)
    _problems: dict[int, str] = field(default_factory=dict)
    _text_rows: list[tuple[int, Cells]] = field(default_factory=list)
    """Rows of text since the last sample: a footer if none follows."""
    _remarks: list[str] = field(default_factory=list)
    _comment_lines: list[int] = field(default_factory=list)
    _empty: dict[int, list[int]] = field(default_factory=dict)
    _first_short: int | None = None
    _rows: int = 0
    _blank_rows: int = 0
    _pending_blanks: int = 0
    _set_apart: int | None = None
    """The count of rows before the first that has a blank row over it, or lacks its first cell."""
    _keys: dict[int, set[str]] = field(default_factory=dict)

    def add_block(self, values: Array, first_line: int) -> None:
        """Take consecutive clean rows, of shape (rows, columns of `layout.kinds`)."""
        self._resume()
        self._blocks.append(values)
        self._rows += len(values)
        self._lines.append(range(first_line, first_line + len(values)))

    def add_rows(self, rows: Iterable[tuple[int, Cells]]) -> None:
        """Take numbered rows of any sort."""
        values, lines = [], []
        width = len(self.layout.kinds) + len(self.layout.text_columns)
        for line, row in rows:
            if not any(row) and (len(row) != 1 or width > 1):  # One quoted empty cell is a lone column's gap.
                self._pending_blanks += 1
                continue
            cells = [row[column] if column < len(row) else "" for column in self.layout.kinds]
            parsed = [
                number(cell) if kind is Kind.NUMBER else time_of_day(cell)
                for cell, kind in zip(cells, self.layout.kinds.values(), strict=True)
            ]
            if parsed[0] is None and (kind_of(cells[0]) is Kind.TEXT or cells[0] == "#"):
                self._text_rows.append((line, row))
                if len(self._remarks) < HEAD_ROWS:
                    self._remarks.append(self.separator.join(row))
                continue
            if self._set_apart is None and (self._pending_blanks or (not cells[0] and len(cells) > 1)):
                self._set_apart = self._rows
            self._resume()
            if self.has_a_stray_number(row):
                raise InvalidInputError(
                    f"Line {line} has a number in a column that the other lines lack. "
                    "Give every line the same columns, with one separator and one decimal mark."
                )
            for column, cell, value in zip(self.layout.kinds, cells, parsed, strict=True):
                if self.padded and not cell:
                    self._empty.setdefault(column, []).append(self._rows)
                elif value is None and column not in self._problems:
                    self._complain(column, line, "not a number" if cell else "empty")
            values.append([math.nan if value is None else value for value in parsed])
            lines.append(line)
            self._rows += 1
            if self._first_short is None and len(row) <= max(self.layout.kinds):
                self._first_short = line
        if values:
            self._blocks.append(np.array(values))
            self._lines.append(lines)

    def check_same_channel(self, row: Cells) -> None:
        """Refuse a table in long form whose channels come one after another, given a row from each part of it."""
        if not any(kind_of(row[column]) is Kind.NUMBER for column in self.layout.kinds if column < len(row)):
            return  # A comment, or the header again.
        for column in self.layout.text_columns:
            if names_the_channel(heading := self.layout.heading(column)) and column < len(row):
                keys = self._keys.setdefault(column, set())
                keys.add(row[column])
                check_not_interleaved(heading, [*keys] * 4)

    def has_a_stray_number(self, row: Cells) -> bool:
        """Whether a row has a number in a column that the table lacks."""
        kinds, texts = self.layout.kinds, self.layout.text_columns
        return len(row) > len(kinds) + len(texts) and any(
            cell and number(cell) is not None for at, cell in enumerate(row) if at not in kinds and at not in texts
        )

    def channels(self, title: Sequence[str] = (), in_blocks: bool = False) -> tuple[list[Channel], list[str]]:
        """The channels of vibration, with what the `title`, comments and footer state, and notes on all else."""
        layout = self.layout
        if len(layout.kinds) > MOST_CHANNELS:
            raise InvalidInputError(f"The table has over {MOST_CHANNELS} columns. Put each channel in one column.")
        notes = self._drop_a_summary() or self._drop_a_cut_line()
        statements = statements_in([*title, *layout.asides, *self._remarks])
        in_blocks = in_blocks or any(_BLOCKS.search(words(line)) for line in title)
        table = np.empty((len(layout.kinds), sum(map(len, self._blocks))))
        if self._blocks:
            np.concatenate([block.T for block in self._blocks], axis=1, out=table)
        columns = [self._column(*each) for each in zip(layout.kinds, layout.names(), table, strict=True)]
        channels, remarks = vibration_in(columns, statements, lambda index: f"line {self._line_of(index)}", in_blocks)
        notes += remarks
        if self._comment_lines:
            notes.append(f"Comments or repeated headers skipped among the samples: {len(self._comment_lines)}.")
            if not any(note.startswith("Read as time") for note in notes):  # Only times can show that nothing is lost.
                fault = _gap_message("The cell", self._comment_lines[0], "in a row of text")
                channels = [replace(channel, problem=channel.problem or fault) for channel in channels]
        if layout.title_rows:
            notes.append(f"Read as a title block: lines 1 to {layout.title_rows}.")
        if layout.text_columns:
            notes.append(f"Skipped as text: {listing(map(layout.heading, layout.text_columns))}.")
        used = {*layout.kinds, *layout.text_columns}
        if empty := [heading for column, heading in layout.headings.items() if heading and column not in used]:
            notes.append(f"Skipped as empty: {listing(empty)}.")
        if self._blank_rows:
            notes.append(f"Blank rows skipped among the samples: {self._blank_rows}.")
        if self._text_rows:
            notes.append(f"Read as a footer: lines {self._text_rows[0][0]} to {self._text_rows[-1][0]}.")
        return channels, notes

    def _column(self, column: int, name: str, samples: Array) -> Channel:
        heading = self.layout.heading(column)
        if self.padded and column in self._empty:
            samples = np.delete(samples, self._empty[column])
        if not (finite := np.isfinite(samples)).all() and column not in self._problems:
            self._complain(column, self._line_of(int(finite.argmin())), "NaN or infinite")
        elif (grouped := _first_in_thousands(samples)) is not None:
            self._problems[column] = (
                f"{heading!r} holds whole numbers, so the mark on line {self._line_of(grouped)} "
                "could be decimal or could group thousands. Save the numbers without thousands separators."
            )
        if self.layout.kinds[column] is Kind.TIME_OF_DAY:
            return Channel(name, unwrapped(samples), unit="s", problem=self._problems.get(column))
        return Channel(name, samples, unit=split_unit(heading)[1], problem=self._problems.get(column))

    def _drop_a_cut_line(self) -> list[str]:
        """Leave out a last line that lacks cells, as a logger leaves it when it is switched off."""
        if self.padded or not self._lines or self._first_short != self._lines[-1][-1] or self._rows < 2:
            return []
        return [f"Skipped, as it was cut short: line {self._drop(1)[0]}."]

    def _drop_a_summary(self) -> list[str]:
        """Leave out a few last rows that stand apart from a long table, as its sums or means do."""
        count = 0 if self.padded or self._set_apart is None else self._rows - self._set_apart
        if not 0 < count <= min(_MOST_SUMMARY_ROWS, self._rows // _SAMPLE_ROWS, len(self._lines[-1])):
            return []
        lines, self._blank_rows = self._drop(count), 0
        return [f"Skipped, as they stand apart from the samples: lines {lines[0]} to {lines[-1]}."]

    def _drop(self, count: int) -> Sequence[int]:
        """Forget the last rows and their faults, and give their lines."""
        lines = self._lines[-1][-count:]
        self._blocks[-1], self._lines[-1] = self._blocks[-1][:-count], self._lines[-1][:-count]
        faults = self._problems.items()
        self._problems = {at: fault for at, fault in faults if not any(f" line {line} " in fault for line in lines)}
        return lines

    def _resume(self) -> None:
        """Samples go on, so the rows of text since the last ones were no footer."""
        for line, row in self._text_rows:
            headings = {split_unit(heading)[0] for heading in self.layout.headings.values()}
            if row[0].startswith(("#", "%", ";", "//")) or {split_unit(cell)[0] for cell in row} <= headings:
                self._comment_lines.append(line)
            else:
                for column in self.layout.kinds.keys() - self._problems.keys():
                    self._complain(column, line, "in a row of text")
        self._text_rows.clear()
        self._blank_rows += self._pending_blanks
        self._pending_blanks = 0

    def _complain(self, column: int, line: int, fault: str) -> None:
        self._problems[column] = _gap_message(f"The cell of {self.layout.heading(column)!r}", line, fault)

    def _line_of(self, index: int) -> int:
        for lines in self._lines:
            if index < len(lines):
                break
            index -= len(lines)
        return lines[index]


def _first_in_thousands(samples: Array) -> int | None:
    """Where counts that run up to 999 first hold a `1,234`, which was read as 1.234 and may be the highest peak."""
    if np.any(samples[:_FIRST_COUNTS] != samples[:_FIRST_COUNTS].round()):
        return None
    marked, sizes = samples != samples.round(), np.abs(samples)
    if marked.any() and sizes[marked].min() > 1 and 500 < sizes.max() < 1000 and np.median(sizes[marked]) < 10:
        return int(marked.argmax())
    return None


def _gap_message(cell: str, line: int, fault: str) -> str:
    return (
        f"{cell} on line {line} is {fault}, which leaves a gap in the signal. "
        "Correct it, or send the part before it or the part after it."
    )
