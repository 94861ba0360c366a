"""The samples of a table, in text or in a workbook, gathered under its layout and given as channels."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from app.errors import InvalidInputError
from app.formats.cells import (
    Cells,
    Kind,
    kind_of,
    names_a_total,
    number,
    split_unit,
    time_of_day,
    unwrapped,
    words,
)
from app.formats.columns import (
    MOST_CHANNELS,
    check_not_interleaved,
    names_the_channel,
    vibration_in,
)
from app.formats.layout import HEAD_ROWS, Layout
from app.formats.recording import Array, Channel, listing
from app.formats.statements import statements_in

_FIRST_COUNTS = 16
_MOST_SUMMARY_ROWS = 8
_SAMPLES_PER_SUMMARY_ROW = 30
_STATISTICS = re.compile(r"avg|max(imum)?|min(imum)?|median|rms|std ?(dev)?|stdev|standard deviation")
_BLOCKS = re.compile(r"\b(blocks|segments|block ?(size|length|count)) \d")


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
    _labelled: int = 0
    """How many of the last rows have a label such as `Total` beside their numbers."""
    _keys: dict[int, set[str]] = field(default_factory=dict)

    def add_block(self, values: Array, first_line: int) -> None:
        """Take consecutive clean rows, of shape (rows, columns of `layout.kinds`)."""
        self._resume()
        self._labelled = 0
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
            self._labelled = self._labelled + 1 if self.is_labelled_a_summary(row) else 0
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

    def is_labelled_a_summary(self, row: Cells) -> bool:
        """Whether a row has a word such as `Total` or `Max` beside the table's columns of numbers."""
        labels = (cell for at, cell in enumerate(row) if cell and at not in self.layout.kinds)
        return any(names_a_total(label) or _STATISTICS.fullmatch(words(label)) for label in labels)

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
        if self.padded or not self._lines:
            return []
        most = min(_MOST_SUMMARY_ROWS, self._rows // _SAMPLES_PER_SUMMARY_ROW, len(self._lines[-1]))
        apart = 0 if self._set_apart is None else self._rows - self._set_apart
        if not (count := max((count for count in (apart, self._labelled) if count <= most), default=0)):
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
