"""Brings a database up to this version's schema."""

from pathlib import Path

import sqlalchemy as sa
import structlog

from app.errors import UnavailableError
from app.platform.storage.columns import metadata
from app.platform.storage.database import Database

_MIGRATIONS = Path(__file__).with_name("migrations")

_log = structlog.get_logger()


def all_tables() -> list[sa.Table]:
    """Every table that this process has declared, each after the tables that it refers to."""
    return metadata.sorted_tables


def is_current(db: Database) -> bool:
    """Whether the database has this version's schema."""
    found, known = _revisions(db)
    return found == known[-1]


def migrate(db: Database, *, is_copy: bool = False) -> None:
    """Apply the migrations that are missing, all or none. Several processes may call this at once.

    There is no way back, which is logged unless the database `is_copy` that nobody will open again.
    """
    found, known = _revisions(db)
    if found is not None and found not in known:
        raise UnavailableError(
            f"The database has schema {found}, written by a newer Brinell. Upgrade Brinell, or restore a backup."
        )
    if found == known[-1]:
        return
    if found is not None and not is_copy:
        _log.warning(
            "upgrading the database, which earlier versions then cannot open", place=db.place, old=found, new=known[-1]
        )
    _upgrade(db)


def _revisions(db: Database) -> tuple[str | None, list[str]]:
    """The database's schema, if it has one, and all that this version knows, oldest first."""
    known = sorted(file.name.partition("_")[0] for file in _MIGRATIONS.glob("versions/[0-9]*.py"))
    with db.read() as connection:
        versioned = sa.inspect(connection).has_table("alembic_version")
        return connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else None, known


def _upgrade(db: Database) -> None:
    from alembic import command  # 10 MB that most starts can do without.
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with db.migration() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
