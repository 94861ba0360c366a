"""Uploading, reading and deleting data sets."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import sqlalchemy as sa

from app.bearings.service import with_own_bearing
from app.core.acquisition import Acquisition
from app.core.arrays import Float32
from app.core.signal import Example, Signal
from app.datasets import contents, store
from app.datasets.labels import UNLABELLED, is_known, meaning, usable
from app.datasets.packing import SAMPLE, Packed, pack, stored_length, unpack
from app.datasets.schemas import Dataset, RecordingQuery, StoredRecording
from app.datasets.tables import dataset_parts, datasets, recordings
from app.errors import InvalidInputError, UnavailableError
from app.files.isolation import isolated
from app.formats import archive
from app.formats.limits import Limits
from app.formats.paths import on_disk
from app.formats.recording import without_repeats
from app.platform.audit import service as audit
from app.platform.jobs import service as jobs
from app.platform.jobs.schemas import Job
from app.platform.names import check_identity
from app.platform.runtime import Runtime
from app.platform.settings import MIB
from app.platform.storage.paging import Page, Paging, page_of
from app.signals import SignalFields


def upload_key(job_id: str) -> str:
    """The blob that a job ingests."""
    return f"{jobs.upload_folder(job_id)}/upload.zip"


def start_upload(
    runtime: Runtime,
    actor: str,
    name: str,
    into: Literal["new", "existing"],
    files: Sequence[tuple[str, BinaryIO]],
    description: contents.Description,
) -> Job:
    """Check what can be checked at once of a zip, or of named plain files, and queue the job that reads them."""
    if into == "existing":
        get(runtime, name)
    elif ids(runtime, [name]):
        raise store.taken(name)
    limits, job_id = Limits.of(runtime.settings), jobs.new_id()
    with _as_one_zip(files) as path:
        with_own_bearings(runtime, isolated(contents.check, path, description, limits=limits))
        runtime.blobs.put(upload_key(job_id), path)
    params = {"into": into, "description": description.model_dump(exclude_defaults=True)}
    return jobs.submit(runtime, actor, "dataset", name, params, job_id)


def with_own_bearings(runtime: Runtime, entries: list[contents.Entry]) -> list[contents.Entry]:
    """The entries, with the orders filled in where they name one of the user's own bearings."""
    filled: dict[int, dict[str, object]] = {}  # Entries that are described alike share one dictionary.
    for entry in entries:
        if id(entry.fields) not in filled:
            with contents.blaming(entry.place) if entry.place else nullcontext():
                known = with_own_bearing(runtime, SignalFields.model_construct(**entry.fields))
            filled[id(entry.fields)] = entry.fields | known.stated()
    return [replace(entry, fields=filled[id(entry.fields)]) for entry in entries]


def add_signals(
    runtime: Runtime,
    actor: str,
    name: str,
    origin: str,
    signals: Iterable[tuple[str, Signal | Acquisition]],
    *,
    label: str,
    bearing_id: str | None = None,
    bearing: str | None = None,
) -> int:
    """File named signals under one label, creating the data set if need be, and return how many were fit to file.

    A second call with the same `origin` adds nothing. Do not call it inside a transaction.
    """
    columns = {"label": usable(label), "bearing_id": bearing_id, "bearing": bearing}
    samples = BytesIO()
    rows: list[Packed] = []
    for title, signal in signals:
        one = Acquisition({None: signal}) if isinstance(signal, Signal) else signal
        with suppress(InvalidInputError):
            rows.append(pack(samples, one.channels, one.tachometer, one.pulses_per_revolution, name=title, **columns))
    if rows:
        samples.seek(0)
        store.add(runtime, store.Addition(name, actor, origin, "either", rows, samples))
    return len(rows)


def get(runtime: Runtime, name: str) -> Dataset:
    with runtime.db.read() as connection:
        return store.look_up(connection, name)


def ids(runtime: Runtime, names: Iterable[str]) -> dict[str, str]:
    """The id of each of these data sets that exists."""
    query = sa.select(datasets.c.name, datasets.c.id).where(datasets.c.name.in_(set(names)))
    with runtime.db.read() as connection:
        return dict(connection.execute(query).all())


def own_labels(runtime: Runtime) -> list[str]:
    """The labels in any data set that are not the product's."""
    with runtime.db.read() as connection:
        summaries = connection.scalars(sa.select(datasets.c.summary)).all()
    return sorted({one["label"] for each in summaries for one in each["classes"] if not is_known(one["label"])})


def list_datasets(runtime: Runtime, paging: Paging) -> Page[Dataset]:
    with runtime.db.read() as connection:
        return page_of(connection, sa.select(datasets), [datasets.c.name], paging, store.as_dataset)


def list_recordings(runtime: Runtime, name: str, query: RecordingQuery) -> Page[StoredRecording]:
    with runtime.db.read() as connection:
        store.look_up(connection, name)
        chosen = sa.select(recordings).where(store.selected(connection, name, query))
        return page_of(connection, chosen, [recordings.c.id], query, store.as_recording)


def delete(runtime: Runtime, actor: str, name: str, expected_id: str | None = None) -> None:
    """Uploads to it are cancelled, even its first. Models that were trained on it stay as they are."""
    with runtime.db.write() as connection:
        found = connection.scalar(sa.select(datasets.c.id).where(datasets.c.name == name).with_for_update())
        if not (jobs.cancel_for_deleted(connection, ["dataset"], name) or found):
            raise store.missing(name)
        check_identity(name, found, expected_id)
        folders = _folders(connection, name)
        connection.execute(datasets.delete().where(datasets.c.name == name))
        audit.record(connection, actor, "dataset.delete", name)
    for folder in folders.values():
        runtime.blobs.delete(folder)


def load_examples(runtime: Runtime, name: str) -> list[Example]:
    """Every channel of every recording, in the order added. The signals of one upload are views of one array."""
    with runtime.db.read() as connection:
        query = sa.select(recordings).where(recordings.c.dataset == name).order_by(recordings.c.id)
        rows = connection.execute(query).all()
        folders = _folders(connection, name)
        if not rows:
            store.look_up(connection, name)
            raise InvalidInputError(f"The data set {name!r} has no recordings left. Add some, or choose another.")
    if not {row.origin for row in rows} <= folders.keys():
        raise store.missing(name)
    parts = {origin: _samples(runtime, name, folder) for origin, folder in folders.items()}
    examples = []
    for row in rows:
        length = stored_length(row._mapping)
        samples = parts[row.origin][row.start : row.start + length]
        if samples.size != length:
            raise _damaged(name)
        examples += _examples(row, samples)
    return examples


def _examples(row: sa.Row[*tuple[Any, ...]], samples: Float32) -> list[Example]:
    """One for each channel, with the direction that its name gives and the angle that the tachometer shows."""
    signals, digests, tachometer, pulses = {}, {}, None, None
    for channel, content in unpack(samples, row._mapping):
        if isinstance(content, Signal):
            signals[channel["name"]], digests[channel["name"]] = content, channel["digest"]
        else:
            tachometer, pulses = content, channel["pulses_per_revolution"]
    analyses, _ = Acquisition(signals, tachometer, pulses).analyses()
    label = "unknown" if row.label == UNLABELLED else meaning(row.label)
    recording = row.acquisition or (row.digest if len(signals) > 1 else None)
    return [
        Example(analysis.signal, label, row.name, digests[name], row.bearing_id, row.condition, recording, name)
        for name, analysis in analyses.items()
    ]


@contextmanager
def _as_one_zip(files: Sequence[tuple[str, BinaryIO]]) -> Iterator[Path]:
    first_name, first = files[0]
    is_zip = first.read(4) in archive.MAGIC and not first_name.lower().endswith((".npz", ".xlsx", ".xlsm"))
    first.seek(0)
    if len(files) == 1 and (is_zip or first_name.lower().endswith(".zip")):
        with on_disk(first) as path:
            yield path
        return
    with tempfile.NamedTemporaryFile(prefix="brinell-") as bundle:
        with zipfile.ZipFile(bundle, "w") as zipped:
            names = without_repeats(name.replace("\0", "")[-1000:] or "file" for name, _ in files)
            for name, (_, file) in zip(names, files, strict=True):
                with zipped.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(file, member, MIB)
        bundle.flush()
        yield Path(bundle.name)


def _folders(connection: sa.Connection, name: str) -> dict[str, str]:
    parts = connection.execute(sa.select(dataset_parts).where(dataset_parts.c.dataset == name))
    return {part.origin: part.folder for part in parts}


def _samples(runtime: Runtime, name: str, folder: str) -> Float32:
    with tempfile.NamedTemporaryFile(prefix="brinell-") as file:
        try:
            runtime.blobs.download(store.samples_key(folder), Path(file.name))
        except FileNotFoundError:
            get(runtime, name)
            raise _damaged(name) from None
        return np.fromfile(file.name, SAMPLE)


def _damaged(name: str) -> UnavailableError:
    return UnavailableError(
        f"Samples of the data set {name!r} are missing from storage. Restore it or upload it again."
    )
