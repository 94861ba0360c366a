"""Relabelling and removing recordings. Models that were trained on them stay as they are."""

import sqlalchemy as sa

from app.datasets import store
from app.datasets.labels import is_known, nearest, same
from app.datasets.schemas import Corrected, Correction, Selection, StoredRecording
from app.datasets.service import own_labels
from app.datasets.tables import dataset_parts, recordings
from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.platform.audit import service as audit
from app.platform.runtime import Runtime


def correct(runtime: Runtime, actor: str, name: str, selection: Selection, correction: Correction) -> Corrected:
    """Give the selected recordings another label, bearing id or condition."""
    _refuse_slip(runtime, correction)
    with runtime.db.write() as connection:
        chosen = _locked(connection, name, selection, correction.expected_label)
        count = _correct(runtime, connection, actor, name, chosen, correction)
        return Corrected(recordings=count, dataset=store.look_up(connection, name))


def correct_one(runtime: Runtime, actor: str, name: str, recording_id: int, correction: Correction) -> StoredRecording:
    _refuse_slip(runtime, correction)
    with runtime.db.write() as connection:
        chosen = _locked(connection, name, Selection(id=[recording_id]), correction.expected_label)
        _correct(runtime, connection, actor, name, chosen, correction)
        return store.as_recording(connection.execute(sa.select(recordings).where(chosen)).mappings().one())


def remove(runtime: Runtime, actor: str, name: str, selection: Selection) -> Corrected:
    """Take the selected recordings out. An upload's samples leave the storage with the last of its recordings."""
    with runtime.db.write() as connection:
        count, folders = _remove(runtime, connection, actor, name, _locked(connection, name, selection))
        removed = Corrected(recordings=count, dataset=store.look_up(connection, name))
    for folder in folders:
        runtime.blobs.delete(folder)
    return removed


def move_filed(runtime: Runtime, connection: sa.Connection, actor: str, origin: str, label: str | None) -> int:
    """Move what `origin` filed, in any data set, to `label`, or with None remove it. Gives how many recordings.

    It is part of the caller's transaction, so samples that it leaves unused are cleared away by housekeeping.
    """
    filed_in = sa.select(dataset_parts.c.dataset).where(dataset_parts.c.origin == origin)
    count = 0
    for name in sorted(connection.scalars(filed_in)):
        store.lock(connection, name)
        chosen = store.selected(connection, name, Selection(origin=origin))
        if label is None:
            count += _remove(runtime, connection, actor, name, chosen)[0]
        else:
            count += _correct(runtime, connection, actor, name, chosen, Correction(label=label))
    return count


def _refuse_slip(runtime: Runtime, correction: Correction) -> None:
    """A mistyped label would become a class, and then pass as a known one in every finding."""
    if not (label := correction.label) or correction.new_label or is_known(label, own := own_labels(runtime)):
        return
    if near := nearest(label, own):
        raise InvalidInputError(
            f"{label!r} is not a known label; the nearest is {near!r}. Use that, or confirm a new one with `new_label`."
        )


def _locked(
    connection: sa.Connection, name: str, selection: Selection, expected_label: str | None = None
) -> sa.ColumnElement[bool]:
    """The condition for the selected recordings, once the data set is locked and they are as the caller expects."""
    if not (selection.id or selection.label or selection.origin):
        raise InvalidInputError("Choose the recordings by `id`, `label` or `origin`.")
    store.lock(connection, name)
    chosen = store.selected(connection, name, selection)
    found = dict(connection.execute(sa.select(recordings.c.id, recordings.c.label).where(chosen)).all())
    if not found or not found.keys() >= set(selection.id):
        raise NotFoundError(f"{name!r} has no such recording now.")
    if expected_label and (others := {label for label in found.values() if not same(label, expected_label)}):
        raise ConflictError(f"The label is now {min(others)!r}, not {expected_label!r}. Look again before changing it.")
    return chosen


def _correct(
    runtime: Runtime,
    connection: sa.Connection,
    actor: str,
    name: str,
    chosen: sa.ColumnElement[bool],
    correction: Correction,
) -> int:
    values = correction.changes()
    if "label" in values:
        others = sa.select(recordings.c.label).distinct().where(recordings.c.dataset == name, ~chosen)
        values["label"] = store.spellings_of(connection.scalars(others)).of(values["label"])
    before = sorted(connection.scalars(sa.select(recordings.c.label).distinct().where(chosen)))
    count = connection.execute(recordings.update().where(chosen).values(values)).rowcount
    store.settle(runtime, connection, name)
    audit.record(connection, actor, "dataset.correct", name, recordings=count, labels_before=before, **values)
    return count


def _remove(
    runtime: Runtime, connection: sa.Connection, actor: str, name: str, chosen: sa.ColumnElement[bool]
) -> tuple[int, list[str]]:
    """How many were removed, and the folders of samples that no recording uses any more."""
    count = connection.execute(recordings.delete().where(chosen)).rowcount
    used = sa.select(recordings.c.origin).where(recordings.c.dataset == name)
    emptied = dataset_parts.delete().where(dataset_parts.c.dataset == name, dataset_parts.c.origin.not_in(used))
    folders = list(connection.scalars(emptied.returning(dataset_parts.c.folder)))
    store.settle(runtime, connection, name)
    audit.record(connection, actor, "dataset.remove", name, recordings=count)
    return count, folders
