"""Finding a version, and adding one."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa

from app.core.learning.model import Model
from app.errors import BrinellError, ConflictError, NotFoundError
from app.models import files
from app.models.schemas import DEFAULT, Activation, ModelRef, Version
from app.models.tables import model_versions, models
from app.platform.audit import service as audit
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.leases import outlast_leases

SHIPPED_REF = ModelRef(DEFAULT, 1)
_FIRST = "A model's first usable version becomes its active one."


def locate(runtime: Runtime, name: str, version: int | None = None) -> tuple[ModelRef, str]:
    """That version of a model, or else its active one, and the folder of its blobs."""
    if name == DEFAULT and version in {None, SHIPPED_REF.version}:
        return SHIPPED_REF, files.SHIPPED
    query = sa.select(model_versions.c.version, model_versions.c.folder).join(models)
    query = query.where(models.c.name == name, model_versions.c.version == (version or models.c.active_version))
    with runtime.db.read() as connection:
        row = connection.execute(query).first()
        if row is None:
            raise missing(name, version) if version else _why_none_is_active(connection, name)
    return ModelRef(name, row.version), row.folder


def missing(name: str, version: int | None = None) -> NotFoundError:
    what = f"version {version} of a model" if version else "model"
    return NotFoundError(f"There is no {what} named {name!r}.")


def refuse_reserved(name: str) -> None:
    if name == DEFAULT:
        raise ConflictError(
            f"The name {DEFAULT!r} is reserved for the shipped model, which never changes. Use another."
        )


def lock(connection: sa.Connection, name: str) -> sa.RowMapping:
    """A model's row, held against other writers until the transaction ends."""
    refuse_reserved(name)
    row = connection.execute(sa.select(models).where(models.c.name == name).with_for_update()).mappings().first()
    if row is None:
        raise missing(name)
    return row


def hold(connection: sa.Connection, name: str) -> None:
    """Keep a model from being deleted until the transaction ends, so that what the transaction stores may name it."""
    held = sa.select(models.c.name).where(models.c.name == name).with_for_update(read=True, key_share=True)
    if name != DEFAULT and connection.scalar(held) is None:
        raise missing(name)


def row_of(connection: sa.Connection, ref: ModelRef) -> sa.Row[*tuple[Any, ...]]:
    """A version's `id` and `folder`."""
    query = sa.select(model_versions.c.id, model_versions.c.folder).filter_by(name=ref.name, version=ref.version)
    row = connection.execute(query).first()
    if row is None:
        raise missing(ref.name, ref.version)
    return row


def held_id(connection: sa.Connection, ref: ModelRef) -> str:
    """A version's id. It cannot be deleted until the transaction ends."""
    if ref == SHIPPED_REF:
        return files.shipped_id()
    lock(connection, ref.name)
    return str(row_of(connection, ref).id)


def activate(connection: sa.Connection, model: sa.RowMapping, version: int) -> None:
    """Make `version` active, and remember the one that it replaces."""
    earlier = [number for number in (*model["earlier_versions"], model["active_version"]) if number]
    values = {"active_version": version, "earlier_versions": earlier}
    connection.execute(models.update().where(models.c.name == model["name"]).values(values))


def add(
    runtime: Runtime,
    actor: str,
    name: str,
    model: Model,
    folder: str,
    activation: Activation,
    training: Mapping[str, object] | None = None,
    on_stored: Callable[[sa.Connection, Version], None] | None = None,
    dataset_ids: Mapping[str, str] | None = None,
) -> Version:
    """Register the blobs in `folder` as a model's next version. `on_stored` runs in the same transaction."""
    with runtime.db.write() as connection:
        new = runtime.db.insert(models).values(name=name, id=uuid.uuid4().hex, earlier_versions=[], last_version=0)
        connection.execute(new.on_conflict_do_nothing())
        row = lock(connection, name)
        activation = _still_valid(activation, row["active_version"])
        version = Version(
            name=name,
            version=row["last_version"] + 1,
            id=uuid.uuid4().hex,
            active=activation.activated,
            description=model.describe(),
            training=dict(training) if training else None,
            activation=activation,
            created_by=actor,
            created_at=now(),
        )
        columns = version.model_dump(exclude={"active", "deleted_datasets"})
        connection.execute(model_versions.insert(), columns | {"folder": folder, "dataset_ids": dataset_ids})
        connection.execute(models.update().where(models.c.name == name).values(last_version=version.version))
        if version.active:
            activate(connection, row, version.version)
        action = "model.train" if training else "model.import"
        audit.record(connection, actor, action, name, version=version.version, activated=version.active)
        if on_stored:
            on_stored(connection, version)
    if version.active and row["active_version"]:
        outlast_leases()
    return version


def _still_valid(activation: Activation, active_version: int | None) -> Activation:
    if active_version is None and activation.advice != "do_not_use":
        return Activation(activated=True, reason=_FIRST, advice=activation.advice)
    if activation.comparison and activation.comparison.active_version != active_version:
        reason = "The active version changed while this one was being trained."
        return Activation(activated=False, reason=reason, advice=activation.advice)
    return activation


def _why_none_is_active(connection: sa.Connection, name: str) -> BrinellError:
    query = sa.select(model_versions.c.version, model_versions.c.activation).where(model_versions.c.name == name)
    newest = connection.execute(query.order_by(model_versions.c.version.desc())).first()
    if newest is None:
        return missing(name)
    return ConflictError(
        f"The model {name!r} has no active version, since the report on version {newest.version} says: "
        f"{newest.activation['reason']} Keep to the model {DEFAULT!r}, train again on more data, or promote that "
        "version to use it all the same."
    )
