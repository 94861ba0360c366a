"""Where the numbers of a table are, in text or in a workbook, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from app.core import units
from app.errors import InvalidInputError
from app.formats.cells import (
    SECONDS,
    Cells,
    Kind,
    kind_of,
    number,
    reads_two_ways,
    split_unit,
    words,
)
from app.formats.columns import (
    check_not_interleaved,
)
from app.formats.header import Header, are_dashes
from app.formats.recording import without_repeats
from app.formats.statements import is_statement, names_the_rate, subject_of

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
_SHORTEST_INTERVAL_S = 3e-6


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
        header = Header(named[filled[first] :][:_GLANCE_ROWS], kinds, text_columns, spaced)
        headings, title_rows = header.find(named, filled[:first])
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
        or are_dashes(row)
        or (Kind.TIME_OF_DAY in found and Kind.TIME_OF_DAY not in expected)
    ):
        return False
    if Kind.TEXT not in found:
        return len(row) >= len(found) or found[0] is expected[0]
    fractions = sum(kind_of(cell) is Kind.NUMBER and not cell.isdigit() for cell in row)
    like_samples = found[0] is expected[0] or fractions > 1 or (under_text and any(map(_LIKE_A_SAMPLE.fullmatch, row)))
    return len(row) >= len(found) and found.count(Kind.TEXT) == 1 and like_samples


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
