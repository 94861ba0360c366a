"""What a data set holds, and what in it could mislead a training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import sqlalchemy as sa

from app.datasets.schemas import ClassSummary, DatasetWarning, Summary
from app.datasets.tables import recordings
from app.formats.recording import listing

_MOST_VALUES = 200
_SHORT_S = 1.0
_SHORT_SHARE = 0.1
"""A class is short under one second, some thirty turns of a shaft, or under this share of the median class."""

_COLUMNS = "name label length sample_rate_hz unit bearing bearing_id condition digest clipped channels"


def summarise(connection: sa.Connection, name: str) -> Summary:
    """The summary of a data set as this transaction sees it."""
    query = sa.select(*(recordings.c[column] for column in _COLUMNS.split())).where(recordings.c.dataset == name)
    rows = connection.execute(query.order_by(recordings.c.id)).all()
    classes = [
        ClassSummary(
            label=label,
            recordings=len(group),
            duration_s=round(sum(row.length / row.sample_rate_hz for row in group), 6),
            bearing_ids=len({row.bearing_id for row in group} - {None}),
        )
        for label, group in sorted(_grouped(rows, "label").items())
    ]

    def values(column: str) -> list[Any]:
        return sorted(_grouped(rows, column).keys() - {None})[:_MOST_VALUES]

    return Summary(
        recordings=len(rows),
        duration_s=round(sum(each.duration_s for each in classes), 6),
        classes=classes,
        sample_rates_hz=values("sample_rate_hz"),
        units=values("unit"),
        bearings=values("bearing"),
        bearing_ids=values("bearing_id"),
        conditions=values("condition"),
        warnings=list(_warnings(rows, classes)),
    )


def _grouped(rows: Sequence[Any], column: str) -> dict[Any, list[Any]]:
    groups, position = defaultdict(list), _COLUMNS.split().index(column)
    for row in rows:
        groups[row[position]].append(row)
    return groups


def _warnings(rows: Sequence[Any], classes: list[ClassSummary]) -> Iterator[DatasetWarning]:
    copies = [group for group in _grouped(rows, "digest").values() if len(group) > 1]
    if copies:
        names = listing(f"{row.name} = {group[0].name}" for group in copies for row in group[1:])
        yield DatasetWarning(kind="duplicates", message=f"These duplicate others, and add no evidence: {names}.")
    if torn := [row.name for group in copies if len({row.label for row in group}) > 1 for row in group]:
        message = f"The same samples have different labels in {listing(torn)}. Relabel or remove the wrong ones."
        yield DatasetWarning(kind="conflicting_labels", message=message)
    if clipped := [row.name for row in _grouped(rows, "clipped").get(True, [])]:
        message = f"Peaks are clipped in {listing(clipped)}. Record them again with a wider input range."
        yield DatasetWarning(kind="clipping", message=message)
    if dead := [(row.name, one) for row in rows for one in row.channels or () if "problem" in one]:
        names = listing(f"{name}: {channel['name']}" for name, channel in dead)
        message = f"These channels were left out, and the others kept: {names}. The first: {dead[0][1]['problem']}"
        yield DatasetWarning(kind="dead_channel", message=message)
    enough = max(_SHORT_S, _SHORT_SHARE * median([each.duration_s for each in classes] or [0]))
    if short := [each.label for each in classes if each.duration_s < enough]:
        message = f"These classes are short, at under {enough:.3g} s each: {listing(short)}. More would steady them."
        yield DatasetWarning(kind="short_class", message=message)
