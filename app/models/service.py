"""Listing, promoting, rolling back, exporting, importing and deleting models."""

from collections.abc import Callable, Collection
from itertools import groupby
from typing import Any, TypeAlias

import sqlalchemy as sa

from app.datasets import service as datasets
from app.errors import ConflictError, NotFoundError
from app.models import files, versions
from app.models.schemas import (
    DEFAULT,
    Activation,
    Expectation,
    ModelDetail,
    ModelRef,
    ModelSummary,
    Promotion,
    Rollback,
    Version,
)
from app.models.serving import Serving
from app.models.tables import evaluations, model_versions, models
from app.platform.audit import service as audit
from app.platform.jobs import service as jobs
from app.platform.names import check_identity
from app.platform.runtime import Runtime
from app.platform.storage.leases import outlast_leases
from app.platform.storage.paging import Page, Paging, page_of

UseCheck: TypeAlias = Callable[[sa.Connection, str], None]
"""Raises ConflictError if the model of this name is in use. The packages that use models supply it."""


def list_models(runtime: Runtime, paging: Paging) -> Page[ModelSummary]:
    """By name, with the shipped model ahead of the first page."""
    newest = sa.select(sa.func.max(model_versions.c.version)).where(model_versions.c.name == models.c.name)
    described = sa.func.coalesce(models.c.active_version, newest.correlate(models).scalar_subquery())
    query = sa.select(models.c.name, models.c.id, models.c.active_version, model_versions.c.description)
    query = query.join(model_versions).where(model_versions.c.version == described)
    with runtime.db.read() as connection:
        page = page_of(connection, query, [models.c.name], paging, lambda row: ModelSummary(**row))
    if not paging.cursor:
        page.items.insert(0, ModelSummary(**dict(get(runtime, DEFAULT))))
    return page


def get(runtime: Runtime, name: str) -> ModelDetail:
    if name == DEFAULT:
        found, earlier, identity = [_shipped(runtime)], [], files.shipped_id()
    else:
        query = sa.select(model_versions, models.c.active_version, models.c.earlier_versions)
        query = query.add_columns(models.c.id.label("model_id")).join(models).where(models.c.name == name)
        with runtime.db.read() as connection:
            rows = connection.execute(query.order_by(model_versions.c.version.desc())).mappings().all()
        if not rows:
            raise versions.missing(name)
        present = datasets.ids(runtime, (dataset for row in rows for dataset in row["dataset_ids"] or ())).values()
        found = [_version(row, present) for row in rows]
        earlier, identity = rows[0]["earlier_versions"], rows[0]["model_id"]
    active = next((version for version in found if version.active), None)
    return ModelDetail(
        name=name,
        id=identity,
        active_version=active.version if active else None,
        description=(active or found[0]).description,
        rolls_back_to=earlier[-1] if earlier else None,
        versions=found,
    )


def report(runtime: Runtime, name: str, version: int) -> dict[str, Any]:
    found = files.report(runtime.blobs, versions.locate(runtime, name, version)[1])
    if found is None:
        raise NotFoundError("This version was not trained here, and came with no report. Evaluate it on a data set.")
    return found


def promote(runtime: Runtime, actor: str, name: str, promotion: Promotion) -> ModelDetail:
    """Make a version the active one. It is loaded first, so that a damaged one never replaces one that works."""
    version = promotion.version
    runtime.part(Serving).get(name, version)
    with runtime.db.write() as connection:
        model = _as_expected(connection, name, promotion)
        versions.row_of(connection, ModelRef(name, version))
        if model["active_version"] != version:
            versions.activate(connection, model, version)
            audit.record(connection, actor, "model.promote", name, version=version)
    outlast_leases()
    return get(runtime, name)


def roll_back(runtime: Runtime, actor: str, name: str, rollback: Rollback) -> ModelDetail:
    """Go back to the version that was active before this one. Like one that is promoted, it is loaded first."""
    versions.refuse_reserved(name)
    if version := get(runtime, name).rolls_back_to:
        runtime.part(Serving).get(name, version)
    with runtime.db.write() as connection:
        model = _as_expected(connection, name, rollback)
        if not (earlier := model["earlier_versions"]):
            raise ConflictError(f"No other version of {name!r} was active before this one. Promote one instead.")
        if earlier[-1] != (wanted := rollback.version or version):
            raise ConflictError(
                f"Version {model['active_version']} is active now, and a rollback would go to version {earlier[-1]}, "
                f"not {wanted}. Look at the model again, or promote the version that you want."
            )
        values = {"active_version": earlier[-1], "earlier_versions": earlier[:-1]}
        connection.execute(models.update().where(models.c.name == name).values(values))
        audit.record(connection, actor, "model.rollback", name, version=earlier[-1])
    outlast_leases()
    return get(runtime, name)


def export(runtime: Runtime, name: str, version: int) -> bytes:
    return files.exported(runtime.blobs, versions.locate(runtime, name, version)[1])


def import_version(runtime: Runtime, actor: str, name: str, content: bytes) -> Version:
    """As after a training, a first version becomes active unless its report advises against it."""
    versions.refuse_reserved(name)
    model, folder = files.write_imported(runtime.blobs, content)
    activation = Activation(activated=False, reason="An imported version waits until it is promoted.")
    match files.report(runtime.blobs, folder):
        case {"conclusion": {"advice": "do_not_use", "summary": str(summary)}}:
            activation = Activation(activated=False, reason=summary, advice="do_not_use")
        case {"conclusion": {"advice": "use" | "use_with_care" as advice}}:
            activation.advice = advice
    return versions.add(runtime, actor, name, model, folder, activation)


def delete(runtime: Runtime, actor: str, name: str, expected_id: str | None, refuse_in_use: UseCheck) -> None:
    """Delete a model with all its versions, unless something uses it. Its jobs are cancelled, even its first."""
    versions.refuse_reserved(name)
    with runtime.db.write() as connection:
        found = connection.scalar(sa.select(models.c.id).where(models.c.name == name).with_for_update())
        if not (jobs.cancel_for_deleted(connection, ["training", "evaluation"], name) or found):
            raise versions.missing(name)
        check_identity(name, found, expected_id)
        refuse_in_use(connection, name)
        folders = _delete_versions(connection, model_versions.c.name == name)
        connection.execute(models.delete().where(models.c.name == name))
        audit.record(connection, actor, "model.delete", name)
    outlast_leases()
    for folder in folders:
        runtime.blobs.delete(folder)


def delete_version(runtime: Runtime, actor: str, name: str, version: int, expected_id: str | None) -> None:
    with runtime.db.write() as connection:
        model = versions.lock(connection, name)
        row = versions.row_of(connection, ModelRef(name, version))
        check_identity(name, row.id, expected_id)
        if model["active_version"] == version:
            raise ConflictError("This version is the active one. Promote another first, or delete the whole model.")
        if connection.scalar(sa.select(sa.func.count()).where(model_versions.c.name == name)) == 1:
            raise ConflictError("This version is the only one. Delete the whole model.")
        # Two turns of one version may now meet, and a rollback must never go from a version to itself.
        turns = (number for number in (*model["earlier_versions"], model["active_version"]) if number != version)
        earlier = [number for number, _ in groupby(turns)][:-1]
        connection.execute(models.update().where(models.c.name == name).values(earlier_versions=earlier))
        _delete_versions(connection, model_versions.c.id == row.id)
        audit.record(connection, actor, "model.delete_version", name, version=version)
    outlast_leases()
    runtime.blobs.delete(row.folder)


def _delete_versions(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[str]:
    """Delete versions with their evaluations, and give the folders of their blobs."""
    connection.execute(
        evaluations.delete().where(evaluations.c.version_id.in_(sa.select(model_versions.c.id).where(which)))
    )
    return list(connection.scalars(model_versions.delete().where(which).returning(model_versions.c.folder)))


def _as_expected(connection: sa.Connection, name: str, expectation: Expectation) -> sa.RowMapping:
    """A model's locked row, if it is as the caller last saw it."""
    model = versions.lock(connection, name)
    check_identity(name, model["id"], expectation.expected_id)
    if expectation.expected_active_version not in (None, active := model["active_version"] or 0):
        state = f"version {active} is" if active else "no version is"
        raise ConflictError(f"{name!r} has changed since you looked: {state} active now. Look at it again.")
    return model


def _version(row: sa.RowMapping, present_datasets: Collection[str]) -> Version:
    gone = [name for name, identity in (row["dataset_ids"] or {}).items() if identity not in present_datasets]
    return Version(**row, active=row["version"] == row["active_version"], deleted_datasets=gone)


def _shipped(runtime: Runtime) -> Version:
    served = runtime.part(Serving).get(DEFAULT)
    return Version(
        name=served.ref.name,
        version=served.ref.version,
        id=files.shipped_id(),
        active=True,
        description=served.model.describe(),
        training=None,
        activation=Activation(activated=True, reason="It ships with Brinell, trained on simulation alone."),
        created_by="brinell",
        created_at=None,
    )
