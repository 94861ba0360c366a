"""Runs to failure, condensed into sources that an asset's forecasts can learn from."""

import sqlalchemy as sa

from app.errors import ConflictError, NotFoundError
from app.machines.status import Forecaster
from app.machines.tables import assets, forecasters
from app.models.schemas import DEFAULT
from app.platform.audit import service as audit
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.paging import Page, Paging, page_of


def refuse_taken(runtime: Runtime, name: str) -> None:
    """A source never changes, since each asset that names it holds a copy."""
    with runtime.db.read() as connection:
        if name == DEFAULT or connection.scalar(sa.select(forecasters.c.name).where(forecasters.c.name == name)):
            raise _taken(name)


def add(runtime: Runtime, actor: str, name: str, source: bytes, readings: int) -> Forecaster:
    added = Forecaster(name=name, readings=readings, created_by=actor, created_at=now())
    insert = runtime.db.insert(forecasters).values(**vars(added), source=source).on_conflict_do_nothing()
    with runtime.db.write() as connection:
        if connection.scalar(insert.returning(forecasters.c.name)) is None:
            raise _taken(name)
        audit.record(connection, actor, "forecaster.create", name, readings=readings)
    return added


def list_forecasters(runtime: Runtime, paging: Paging) -> Page[Forecaster]:
    with runtime.db.read() as connection:
        return page_of(connection, sa.select(forecasters), [forecasters.c.name], paging, lambda row: Forecaster(**row))


def delete(runtime: Runtime, actor: str, name: str) -> None:
    with runtime.db.write() as connection:
        if not connection.execute(forecasters.delete().where(forecasters.c.name == name)).rowcount:
            raise _missing(name)
        users = sa.select(assets.c.id).where(assets.c.settings["forecaster"].as_string() == name)
        if user := connection.scalar(users.limit(1)):
            raise ConflictError(f"The asset {user!r} forecasts from {name!r}. Give it another `forecaster` first.")
        audit.record(connection, actor, "forecaster.delete", name)


def source_of(connection: sa.Connection, name: str) -> bytes | None:
    """What a monitor takes as its source: None for the shipped one."""
    if name == DEFAULT:
        return None
    source: bytes | None = connection.scalar(sa.select(forecasters.c.source).where(forecasters.c.name == name))
    if source is None:
        raise _missing(name)
    return source


def _taken(name: str) -> ConflictError:
    return ConflictError(f"There is already a forecaster source named {name!r}. Use another name.")


def _missing(name: str) -> NotFoundError:
    return NotFoundError(f"There is no uploaded forecaster source named {name!r}.")
