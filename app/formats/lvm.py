"""LabVIEW measurement files: segments of a text table, under headers that give each channel's unit and interval."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, TextIO

from app.errors import InvalidInputError
from app.formats import text as tables
from app.formats import timing
from app.formats.cells import SECONDS, blocks_of, number, words
from app.formats.layout import HEAD_ROWS, find_layout
from app.formats.recording import Channel, Recording, not_a_waveform
from app.formats.statements import stated, with_rate
from app.formats.table import Body

_NAMES = re.compile(r'\n"?X_Value.*', re.IGNORECASE)
_HEADER_LINE = re.compile(r'"?(?!NaN|Inf)[A-Za-z*]|[\t,; ]*$', re.MULTILINE)
_SPECIAL_BLOCK = re.compile(r"\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*", re.DOTALL)
_LONGEST_HEADER = 200

_SHARED = ("X_Value", "Y_Unit_Label", "Delta_X", "X_Dimension", "X_Unit_Label")
"""The tags in which segments must agree to be one recording. `X_Value` leads the channels' names."""


class _Part(NamedTuple):
    is_header: bool
    text: str


@dataclass(frozen=True, slots=True)
class _Header:
    """A segment's header: its last line, and the cells of each tag, which stand in their channels' columns."""

    line: int
    tags: dict[str, list[str]]

    def cell(self, tag: str, column: int) -> str:
        return "".join(self.tags.get(tag.lower(), [])[column : column + 1])


def is_lvm(start: str) -> bool:
    """Whether this is how a LabVIEW measurement file begins."""
    return "labview measurement" in words(start)


def read(stream: TextIO) -> Recording:
    """The channels of a measurement file. Its segments follow one another, as LabVIEW appends them."""
    parts = _parts(stream)
    start = [next(parts)]
    if not start[0].is_header:
        raise InvalidInputError("The LVM file has no line of column names that begins X_Value. Export it again.")
    head: list[str] = []
    while len(head) < HEAD_ROWS and (part := next(parts, None)):
        start.append(part)
        head += [] if part.is_header else tables.head_of(part.text)
    names = start[0].text.rpartition("\n")[2]
    separator = next((separator for separator in "\t;," if separator in names), "\t")
    layout = find_layout([names.partition(separator)[0], *head], lambda line: tables.cells_of(line, separator))
    if layout is None:
        raise InvalidInputError("The LVM file holds no samples. Export it again.")
    layout = replace(layout, headings=dict(enumerate(tables.cells_of(names, separator))), title_rows=0)
    first, later = _header(start[0].text, 1, separator), []
    lengths = set(first.tags.get("samples", [])[1:]) - {""}
    body, line = Body(layout, separator, padded=len(lengths) > 1), first.line + 1
    for is_header, text in chain(start[1:], parts):
        if is_header:
            later.append(_header(text, line, separator))
            line = later[-1].line + 1
        else:
            rows = text.rstrip("\t,; \n")  # LabVIEW ends with a blank row, which would take the slow path.
            end = text.find("\n", len(rows))
            line = tables.fill(body, text if end < 0 else text[:end], line) + text.count("\n", len(rows))
    axis_unit = next(filter(None, first.tags.get("x_unit_label", [])[1:]), "")
    channels, notes = body.channels([f"Time unit: {axis_unit}"] * (words(axis_unit) in SECONDS), in_blocks=True)
    if later and not any(note.startswith("Joined") for note in notes):
        notes.append(f"Joined {1 + len(later)} segments.")
    columns = dict(zip(layout.names(), layout.kinds, strict=True))
    return Recording("lvm", [_described(c, columns[c.name], first, later) for c in channels], notes)


def _parts(stream: TextIO) -> Iterator[_Part]:
    """The file's lines, as headers and runs of rows. All that comes before the first line of names is a header."""
    for index, block in enumerate(blocks_of(stream)):
        for _ in range(_LONGEST_HEADER):  # Read on to the end of a header that the block stops in.
            if not _HEADER_LINE.match(block, block.rfind("\n") + 1) or not (more := stream.readline()):
                break
            block += "\n" + more.removesuffix("\n")
        if index and "*" not in block:
            yield _Part(False, block)
            continue
        # Each line now follows a line end.
        block, position = "\n" + _SPECIAL_BLOCK.sub(lambda special: "\n" * special[0].count("\n"), block), 0
        for names in _NAMES.finditer(block):
            end = _end_of_rows(block, position, names.start()) if index or position else 0
            if end > position:
                yield _Part(False, block[position + 1 : end])
            yield _Part(True, block[end + 1 : (position := names.end())])
        if position < len(block):
            yield _Part(False, block[position + 1 :])


def _end_of_rows(block: str, start: int, names: int) -> int:
    """Where the rows of samples end, before the header whose line of names is at `names`."""
    while names > start and _HEADER_LINE.match(block, (before := block.rfind("\n", start, names)) + 1):
        names = before
    return names


def _header(text: str, first_line: int, separator: str) -> _Header:
    rows = (tables.cells_of(row, separator) for row in text.split("\n"))
    return _Header(first_line + text.count("\n"), {row[0].lower(): row for row in rows if row})


def _described(channel: Channel, column: int, header: _Header, later: list[_Header]) -> Channel:
    for other in later:
        for tag in _SHARED:
            before, after = header.cell(tag, column), other.cell(tag, column)
            if after != before and tag.lower() in other.tags and (number(after) or after) != (number(before) or before):
                what = "name" if tag == "X_Value" else tag
                problem = (
                    f"The {what} of {channel.name!r} changes from {before!r} to {after!r} in the header that ends on "
                    f"line {other.line}, so its segments are not one recording. Save each in a file of its own."
                )
                return replace(channel, problem=problem)
    dimension, axis_unit = header.cell("X_Dimension", column), header.cell("X_Unit_Label", column)
    if words(dimension) not in ("", "time", "unknown"):
        return replace(channel, problem=not_a_waveform(dimension.lower()))
    channel = stated(stated(channel, "time unit", axis_unit), "unit", header.cell("Y_Unit_Label", column))
    written = header.cell("Delta_X", column)
    if not (step := number(written)) or not 0 < step < 1e9 or step == 1:  # 1 stands for no timing.
        return channel
    places = re.fullmatch(r"0[.,](\d{5,})", written)  # LabVIEW rounds to six places, so 0.000020 may be 51,200 Hz.
    uncertainty = 0.501 * 10 ** -len(places[1]) / step if places else None
    return with_rate(channel, timing.from_step(step * SECONDS.get(words(axis_unit), 1.0), uncertainty))
