"""The names and units over a table's columns, found among the rows above its samples."""

import re
from collections.abc import Sequence
from itertools import pairwise

from app.errors import InvalidInputError
from app.formats.cells import (
    Cells,
    Kind,
    is_unit,
    number,
    split_unit,
    words,
)
from app.formats.columns import (
    names_a_counter,
    names_time,
)
from app.formats.recording import listing
from app.formats.statements import is_statement

_COMMENT_MARKS = "#%;/! "
_LONE_NAME_TAG = re.compile(r"legend|(channel|signal) ?names?")
_NAMES_TAG = re.compile(rf"{_LONE_NAME_TAG.pattern}|(header|heading|column|field|name|label|variable|channel)s?|format")
_UNITS_TAG = re.compile(r"(\w+ )?units?|einheit(en)?|单位")
_REMARKS = re.compile(r"(comment|note|remark|annotation|event|marker|label|flag|tag|error|message)s?|status|kommentar")


class Header:
    """Fits the rows above a table to its columns, given its first rows of `samples`."""

    def __init__(self, samples: Sequence[Cells], kinds: dict[int, Kind], text_columns: list[int], spaced: bool) -> None:
        self._spaced = spaced
        self._first, self._kinds, self._text_columns = samples[0], kinds, text_columns
        self._width = 1 + max([*kinds, *text_columns])
        self._samples = [row for row in samples if len(row) >= self._width]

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
    return are_dashes(row) or (alike and any(map(is_unit, cells)))


def are_dashes(row: Cells) -> bool:
    """Whether a row is a rule under the header, or a units row that gives none."""
    return set("".join(row)) == {"-"}
