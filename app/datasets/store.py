"""The rows of data sets: finding and locking one, and adding recordings to it, all of them or none."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import sqlalchemy as sa

from app.datasets.labels import Spellings, meaning, same
from app.datasets.packing import Packed
from app.datasets.schemas import Dataset, Selection, StoredRecording, Summary
from app.datasets.summary import summarise
from app.datasets.tables import dataset_parts, datasets, recordings
from app.errors import ConflictError, NotFoundError
from app.formats.limits import Limits
from app.platform.audit import service as audit
from app.platform.runtime import Runtime
from app.platform.storage.columns import now


@dataclass(frozen=True, slots=True)
class Addition:
    """Recordings on their way into the data set `name`."""

    name: str
    actor: str
    origin: str
    """The job or alarm that adds them. Each adds to a data set at most once."""
    into: Literal["new", "existing", "either"]
    rows: list[Packed]
    samples: Path | IO[bytes]


def samples_key(folder: str) -> str:
    """The blob of one part."""
    return f"{folder}/samples.f32"


def taken(name: str) -> ConflictError:
    return ConflictError(f"There is a data set {name!r} already. Choose another name, delete it, or add to it.")


def missing(name: str) -> NotFoundError:
    return NotFoundError(f"There is no data set {name!r}. One exists once the job that uploads it has succeeded.")


def look_up(connection: sa.Connection, name: str) -> Dataset:
    row = connection.execute(sa.select(datasets).where(datasets.c.name == name)).mappings().first()
    if row is None:
        raise missing(name)
    return as_dataset(row)


def lock(connection: sa.Connection, name: str) -> None:
    """Hold a data set against other writers until the transaction ends."""
    if not connection.scalar(sa.select(datasets.c.id).where(datasets.c.name == name).with_for_update()):
        raise missing(name)


def as_dataset(row: sa.RowMapping) -> Dataset:
    return Dataset(**row, **row["summary"])


def as_recording(row: sa.RowMapping) -> StoredRecording:
    names = [channel["name"] for channel in row["channels"] or () if "problem" not in channel]
    return StoredRecording(**{**row, "channels": names if len(row["channels"] or ()) > 1 else []})


def selected(connection: sa.Connection, name: str, selection: Selection) -> sa.ColumnElement[bool]:
    """The condition for some recordings of a data set."""
    conditions = [recordings.c.dataset == name]
    if selection.id:
        conditions.append(recordings.c.id.in_(selection.id))
    if wanted := selection.label:
        conditions.append(recordings.c.label.in_([each for each in _labels(connection, name) if same(each, wanted)]))
    if selection.origin:
        conditions.append(recordings.c.origin == selection.origin)
    return sa.and_(*conditions)


def spellings_of(stored: Iterable[str]) -> Spellings:
    """For labels that join the `stored` ones."""
    return Spellings(map(meaning, stored))


def settle(runtime: Runtime, connection: sa.Connection, name: str) -> Summary:
    """Summarise a locked data set that has changed. Labels that were stored as written get the product's spelling."""
    labels = _labels(connection, name)
    Limits.of(runtime.settings).check_classes(len(Spellings(labels)))
    for label in labels:
        if label != meaning(label):
            respelt = recordings.update().where(recordings.c.dataset == name, recordings.c.label == label)
            connection.execute(respelt.values(label=meaning(label)))
    summary = summarise(connection, name)
    values = {"summary": summary.model_dump(), "updated_at": now()}
    connection.execute(datasets.update().where(datasets.c.name == name).values(values))
    return summary


def add(runtime: Runtime, addition: Addition, then: Callable[[sa.Connection, Summary], None] | None = None) -> None:
    """Store an addition. `then` runs in the same transaction, and undoes it by raising."""
    folder = f"datasets/{uuid.uuid4().hex}"
    runtime.blobs.put(samples_key(folder), addition.samples)
    needed = False
    try:
        with runtime.db.write() as connection:
            summary = _insert(runtime, connection, addition, folder)
            if summary and then:
                then(connection, summary)
            needed = summary is not None  # Even if the commit reports a failure, for it may have gone through.
    finally:
        if not needed:
            runtime.blobs.delete(folder)


def _insert(runtime: Runtime, connection: sa.Connection, addition: Addition, folder: str) -> Summary | None:
    name, time = addition.name, now()
    new = {"name": name, "summary": {}, "created_by": addition.actor, "created_at": time, "updated_at": time}
    creation = runtime.db.insert(datasets).values(new | {"id": uuid.uuid4().hex}).on_conflict_do_nothing()
    created = connection.scalar(creation.returning(datasets.c.name)) is not None
    if addition.into == ("existing" if created else "new"):
        raise missing(name) if created else taken(name)
    lock(connection, name)
    part = runtime.db.insert(dataset_parts).values(dataset=name, origin=addition.origin, folder=folder)
    if connection.scalar(part.on_conflict_do_nothing().returning(dataset_parts.c.origin)) is None:
        return None
    spellings = spellings_of(_labels(connection, name))
    place = {"dataset": name, "origin": addition.origin}
    rows = [row | place | {"label": spellings.of(row["label"])} for row in addition.rows]
    connection.execute(recordings.insert(), rows)
    summary = settle(runtime, connection, name)
    action = "dataset.create" if created else "dataset.add"
    audit.record(connection, addition.actor, action, name, recordings=len(addition.rows), origin=addition.origin)
    return summary


def _labels(connection: sa.Connection, name: str) -> list[str]:
    return list(connection.scalars(sa.select(recordings.c.label).distinct().where(recordings.c.dataset == name)))
