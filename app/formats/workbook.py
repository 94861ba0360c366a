"""Excel workbooks, xlsx and xls."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any, BinaryIO

import numpy as np

from app.errors import InvalidInputError
from app.formats.cells import Kind, kind_of
from app.formats.layout import HEAD_ROWS, MOST_ROW_CHANNELS, SHORTEST_ROW_CHANNEL, find_layout
from app.formats.recording import Channel, Recording, listing
from app.formats.statements import described_by, statements_in
from app.formats.table import Body

FORMATS = ("xlsx", "xls")
XLSX_MEMBER = "xl/workbook.xml"
"""A zip with this in it is a workbook."""
XLS_MAGIC = b"\xd0\xcf\x11\xe0"

_BLOCK_ROWS = 4096
_SHORTEST_SHEET = 32


def sheets_in(file: BinaryIO) -> Iterator[tuple[str, list[list[Any]]]]:
    """The name and rows of each sheet, from its first row and column."""
    from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum

    file.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(file)
    except PasswordError:
        raise InvalidInputError("The workbook is encrypted. Save it without a password.") from None
    with workbook:
        for sheet in workbook.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                yield sheet.name, cells.to_python(skip_empty_area=False, preserve_errors=True)


def shown(cell: Any) -> str:
    """A cell as a spreadsheet shows it, an error such as `#DIV/0!` included."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(getattr(cell, "value", cell)).strip()


def as_text(row: Sequence[Any]) -> list[str]:
    """Cells as text. Numbers are spelled so that they cannot be taken to group thousands."""
    return [
        (str(int(cell)) if cell.is_integer() else f"{cell:.16e}") if isinstance(cell, float) else shown(cell)
        for cell in row
    ]


def read(file: BinaryIO, file_format: str) -> Recording:
    """The channels of every sheet. Where several sheets have some, they are named `sheet/column`."""
    sheets = {name: _in_columns(rows) for name, rows in sheets_in(file) if rows}
    long = {name: rows for name, rows in sheets.items() if not _holds_settings(rows)} or sheets
    tables = {name: table for name, rows in long.items() if (table := _table(rows))}
    channels = [
        replace(channel, name=f"{name}/{channel.name}") if len(tables) > 1 else channel
        for name, (found, _) in tables.items()
        for channel in found
    ]
    notes = [note for _, remarks in tables.values() for note in remarks]
    if others := [name for name in sheets if name not in tables]:
        notes.append(f"Sheets read for settings only: {listing(others)}.")
        lines = _lines(row for name in others for row in sheets[name][:HEAD_ROWS])
        channels, remarks = described_by(channels, statements_in(lines))
        notes += remarks
    return Recording(file_format, channels, notes)


def _holds_settings(rows: list[list[Any]]) -> bool:
    """Whether a sheet is too short for samples, or is a list of names and values."""
    if not _SHORTEST_SHEET <= len(rows) <= HEAD_ROWS:
        return len(rows) < _SHORTEST_SHEET
    names = {re.sub(r"\d+", "", name) for row in rows if kind_of(name := shown(row[0])) is Kind.TEXT}
    return len(names) > 0.8 * len(rows)


def _in_columns(rows: list[list[Any]]) -> list[list[Any]]:
    in_rows = len(rows) <= MOST_ROW_CHANNELS and len(rows[0]) >= SHORTEST_ROW_CHANNEL
    return list(map(list, zip(*rows, strict=True))) if in_rows else rows


def _table(rows: list[list[Any]]) -> tuple[list[Channel], list[str]] | None:
    layout = find_layout(rows, as_text)
    if layout is None:
        return None
    body = Body(layout)
    for start in range(layout.start, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        body.check_same_channel(as_text(block[0]))
        body.check_same_channel(as_text(block[len(block) * 7 // 8]))
        if not body.is_labelled_a_summary(as_text(block[-1])):
            with suppress(TypeError, ValueError):
                columns = [np.fromiter(map(itemgetter(column), block), float, len(block)) for column in layout.kinds]
                body.add_block(np.transpose(columns), start + 1)
                continue
        body.add_rows(enumerate(map(as_text, block), start + 1))
    return body.channels(list(_lines(rows[: layout.title_rows])))


def _lines(rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    return ("\t".join(as_text(row)) for row in rows)
