"""Tables of samples in text: CSV, TSV and columns set apart by spaces."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from io import StringIO
from itertools import chain, islice, pairwise, zip_longest
from statistics import mode
from typing import TextIO

import numpy as np

from app.errors import InvalidInputError
from app.formats import serial_log
from app.formats.cells import SEPARATORS, Kind, blocks_of, number, time_of_day
from app.formats.columns import check_not_interleaved
from app.formats.layout import HEAD_ROWS, MOST_ROW_CHANNELS, SHORTEST_ROW_CHANNEL, Layout, find_layout
from app.formats.recording import Array, Recording
from app.formats.table import Body

_SPACES = " "
_BLANK = "".join(SEPARATORS) + _SPACES

_TWO_INTEGERS = re.compile(r"([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)")
_PLAIN_NUMBER = re.compile(r"[-+\u2212]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?")
"""No thousands are grouped in it, since `399,512,498` is far more likely three columns."""
_PRINTED = re.compile(
    r"^(?:\[?(?P<arrival>(?:[\d/-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:\.\d+)?)(?: ->|\]) ?)?"
    r"(?:(?P<tag>[A-Za-z]\w*[:=])? ?(?:b?'|[(\[{<])?(?P<cells>[-+.\d][-+.,;\t\deE ]*?)(?:\\[rn]|[)\]}>'])*;? *$)?",
    re.MULTILINE,
)
"""Numbers within what a terminal or a program's `print` adds: `10:15:02.123 -> 1,2`, `ACC: 1,2` or `(1, 2)`."""
_COMMA_PAIR = re.compile(r"(?<![^\n, ])(-?\d+),(\d+)(?=,|$)", re.MULTILINE)
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^\s()\[\]]+[)\]])?)')


def read(stream: TextIO) -> Recording:
    """The channels of a text table, or of a serial log."""
    blocks = blocks_of(stream)
    first = next(blocks, "")
    head = head_of(first)
    if serial_log.is_serial_log(head):
        stream.seek(0)
        return serial_log.read(stream)
    if plain := _plain_rows(head):
        first, blocks = plain(first), map(plain, blocks)
        head = head_of(first)
    elif len(head) < HEAD_ROWS:
        blocks = blocks_of(_in_columns(stream))
        first = next(blocks, "")
        head = head_of(first)
    separator = separator_of(head)
    layout = find_layout(head, lambda line: cells_of(line, separator), separator == _SPACES)
    if layout is None:
        raise InvalidInputError(
            "The file holds no table of numbers. Send one sample a line and one channel a column, "
            "with no units or words in the cells."
        )
    if separator == _SPACES and layout.title_rows and not layout.headings:  # Names of several words stand wider apart.
        names = re.split(r"\s{2,}", head[layout.title_rows - 1].strip("#% "))
        if len(names) == len(layout.kinds) + len(layout.text_columns) > 1 and ":" not in names[0]:
            layout = replace(layout, headings=dict(enumerate(names)), title_rows=layout.title_rows - 1)
    body, line = Body(layout, separator), layout.start + 1
    for block in chain([first.split("\n", layout.start)[-1]], blocks):
        line = fill(body, block, line)
    return Recording("text", *body.channels(head[: layout.title_rows]))


def head_of(text: str) -> list[str]:
    """The first lines."""
    return text.split("\n", HEAD_ROWS)[:HEAD_ROWS]


def cells_of(line: str, separator: str) -> list[str]:
    """The stripped cells of one line; none if it is blank."""
    if separator == _SPACES:
        return [quoted or bare for quoted, bare in _SPACED_CELL.findall(line.lstrip("#% "))]
    if not line.strip(" "):
        return []
    if '"' in line and len(line) < csv.field_size_limit():
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(separator)]


def separator_of(head: Sequence[str]) -> str:
    """The separator under which most of the text reads as numbers."""
    lines = [line for line in head if line.strip(_BLANK)]
    sample = lines[-12:]
    with_comma = [line.strip() for line in sample[len(sample) // 2 :] if "," in line]
    if with_comma and all(map(_TWO_INTEGERS.fullmatch, with_comma)):
        return _comma_role(lines)

    def score(separator: str) -> int:
        cells = (cell for line in sample for cell in cells_of(line[:2000], separator))
        return sum(len(cell) for cell in cells if _PLAIN_NUMBER.fullmatch(cell))

    present = [separator for separator in (*SEPARATORS, _SPACES) if any(separator in line for line in sample)]
    return max([*present, "\t"], key=lambda separator: (score(separator), separator != _SPACES))


def _plain_rows(head: Sequence[str]) -> Callable[[str], str] | None:
    """What turns blocks of these lines into rows of numbers and separators, unless they are that already."""
    lines = [line for line in head if line.strip()]
    if len(lines) <= MOST_ROW_CHANNELS:
        return None
    sample = lines[-49:-1]
    printed = [match for line in sample if (match := _PRINTED.fullmatch(line)) and match["cells"]]
    if len(printed) <= len(sample) / 2:
        return None
    cells = [match["cells"] for match in printed]
    # A last semicolon is the separator itself, unless the commas are.
    if all(m[0].strip(" " if "." in m[0] and "," in m[0] else " ;") != m["cells"].strip(" ;") for m in printed):
        check_not_interleaved("column 1", tags := [match["tag"] or "" for match in printed])
        separator = separator_of([_PRINTED.sub(r"\g<cells>", line) for line in lines[:-1]])
        return partial(_PRINTED.sub, partial(_bare_row, mode(tags), separator))
    rows = [row for row in lines if re.fullmatch(r"-?\d+,\d+(, ?-?\d+,\d+)+", row)]
    if set(cells) <= set(rows) and any(re.search(r",0\d+$", row) for row in rows):  # No whole number is written `025`.
        above = lines[max(0, lines.index(rows[0]) - 1)]
        if 2 * above.count(",") + 1 == rows[0].count(",") or any(re.search(r"-0,", row) for row in rows):
            return partial(_COMMA_PAIR.sub, r"\1.\2")  # The comma is the decimal mark and the separator too.
    return None


def _bare_row(tag: str, separator: str, line: re.Match[str]) -> str:
    """A printed line's stamp and numbers. One with another tag than the samples', such as `RPM:`, is no row."""
    if line["cells"] and (line["tag"] or "") == tag:
        return separator.join(filter(None, line.group("arrival", "cells")))
    return f"{line['tag'] or ''} {line['cells']}" if line["cells"] else ""


def _comma_role(lines: Sequence[str]) -> str:
    """The separator of lines such as `12,345`, which are one column of decimals or two of integers."""
    pairs = [_TWO_INTEGERS.fullmatch(line.strip()) for line in lines]
    first = next(index for index, pair in enumerate(pairs) if pair)
    found = [pair for pair in pairs if pair]
    if any(pair[1] == "-0" or re.match(r"0\d|\d+[eE]", pair[2]) for pair in found):
        return "\t"
    if first and number(lines[first - 1]) is None:
        return "," if "," in lines[first - 1] else "\t"
    if all(float(after[1]) > float(before[1]) for before, after in pairwise(found)):
        return ","
    raise InvalidInputError(
        "Each line could be one number with a decimal comma, or two whole numbers. "
        "Add a first line that names the column or the two columns."
    )


def _in_columns(stream: TextIO) -> TextIO:
    """The text from its start. Where each line under any title is a channel, lines are turned into columns."""
    stream.seek(0)
    lines = list(islice(filter(str.strip, stream), MOST_ROW_CHANNELS + 1))
    stream.seek(0)
    if not 0 < len(lines) <= MOST_ROW_CHANNELS:
        return stream
    if found := next((line for line in lines if re.search(r'":\s*\[', line)), None):
        raise InvalidInputError(f"The line {found[:30]!r} is JSON, among other text. Remove the text around it.")
    separator = next((separator for separator in SEPARATORS if separator in lines[-1]), None)
    rows = [line.strip("[] \n").rstrip(separator).split(separator) for line in lines]
    title = 0 if len(rows) == 1 else next((at for at, row in enumerate(rows) if len(row) >= SHORTEST_ROW_CHANNEL), None)
    if title is None:
        return stream
    samples = ("\t".join(cell.strip() or '""' for cell in cells) for cells in zip_longest(*rows[title:], fillvalue=""))
    return StringIO("".join(lines[:title]) + "\n".join(samples))


def fill(body: Body, block: str, line: int) -> int:
    """Add a block of rows that begins on this line of its file, and return the number of the line after it."""
    separator = body.separator
    lines = (block if separator == "," else block.replace(",", ".")).split("\n")
    usual = lines[len(lines) // 2].count(separator)
    for row in (lines[len(lines) // 8], lines[len(lines) * 7 // 8]):
        body.check_same_channel(cells_of(row, separator))
    regular = separator == _SPACES or _count(separator, block) == len(lines) * usual
    last = cells_of(lines[-1], separator)
    regular = regular and not body.has_a_stray_number(last) and not body.is_labelled_a_summary(last)
    if regular and not block.isspace() and block and (values := _parse(lines, separator, body.layout)) is not None:
        body.add_block(values, line)
    else:
        body.add_rows(enumerate((cells_of(row, separator) for row in block.split("\n")), line))
    return line + len(lines)


def _count(character: str, block: str) -> int:
    """How often an ASCII character occurs: five times as fast as `str.count`."""
    return int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord(character)))


def _parse(lines: list[str], separator: str, layout: Layout) -> Array | None:
    """The values of lines that are all clean, or None."""
    every_column = separator == _SPACES and not layout.text_columns  # Then loadtxt itself refuses a ragged line.
    try:
        values = np.loadtxt(
            lines,
            delimiter=None if separator == _SPACES else separator,
            usecols=None if every_column else list(layout.kinds),
            converters={column: _seconds for column, kind in layout.kinds.items() if kind is Kind.TIME_OF_DAY} or None,
            comments=None,
            quotechar='"',
            ndmin=2,
        )
    except ValueError:
        return None
    return values if values.shape == (len(lines), len(layout.kinds)) else None


def _seconds(cell: str) -> float:
    if (seconds := time_of_day(cell)) is None:
        raise ValueError
    return seconds
