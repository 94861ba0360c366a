"""The backup file: a zip of `manifest.json`, the rows as a SQLite database, and the blobs under `blobs/`.

The database inside is migrated like any other when it is restored, so a backup outlives the version that wrote it.
"""

import fcntl
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import orjson
import sqlalchemy as sa
import structlog

from app.entry.backup import rows
from app.entry.housekeeping import LASTING_PREFIXES, folder_of, folders_in_use
from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.platform.access.scopes import COMMAND_LINE
from app.platform.audit import service as audit
from app.platform.runtime import Runtime
from app.platform.settings import Settings
from app.platform.storage.blobs import Blobs
from app.platform.storage.columns import metadata, now
from app.platform.storage.database import Database, to_json
from app.platform.storage.leases import outlast_leases
from app.platform.storage.schema import is_current, migrate

FORMAT = 1

_MANIFEST, _DATABASE, _BLOBS = "manifest.json", "brinell.db", "blobs/"
_SCRATCH_PREFIX, _SCRATCH_LOCK = "brinell-unfinished-", "lock"
_ATTEMPTS = 3

_log = structlog.get_logger()


class Restored(NamedTuple):
    contents: str
    """What the service now holds, in words."""
    keys_left_out: list[str]
    """The names of the backup's keys that the service neither has nor has revoked."""


def write_backup(runtime: Runtime, file: Path) -> str:
    """Write a backup that only its owner can read, and say what it holds. `file` appears whole or not at all."""
    if not file.parent.is_dir():
        raise NotFoundError(f"There is no folder {file.parent}. Make it, or choose another.")
    with _upgraded(runtime.db, file.parent) as db:
        return _write_whole(db, runtime.blobs, file)


@contextmanager
def _upgraded(db: Database, parent: Path) -> Iterator[Database]:
    """The database with today's schema. An older SQLite file is copied, so that its own version can still open it."""
    if db.sqlite_file is None or is_current(db):
        migrate(db)
        yield db
        return
    with _scratch(parent) as scratch:
        with db.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(scratch.resolve() / _DATABASE),))
        with _database(scratch) as copy:
            yield copy


def _write_whole(db: Database, blobs: Blobs, file: Path) -> str:
    for _ in range(_ATTEMPTS):
        with _scratch(file.parent) as scratch:
            draft = scratch / "draft"
            contents, folders, copied = _write(db, blobs, draft)
            # Rows are deleted before their blobs, so a folder that is still in use was copied whole.
            with db.read() as connection:
                whole = folders <= folders_in_use(connection)
            if whole:
                _check_storage(folders, copied)
                draft.chmod(0o600)
                with draft.open("rb") as written:
                    os.fsync(written.fileno())
                draft.replace(file)
                return contents
    raise ConflictError("Models or data sets kept being deleted while the backup was taken. Try again.")


def restore_backup(runtime: Runtime, file: Path, *, replace: bool, with_keys: bool = False) -> Restored:
    """Restore a backup. The rows change in one transaction, after all blobs are in place.

    A service that has keys of its own gets the backup's too only `with_keys`.
    """
    with runtime.db.read() as connection:
        if not replace and rows.holds_data(connection):
            raise ConflictError(f"{runtime.db.place} holds data already. Add --replace to discard it for the backup's.")
    runtime.settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        _checked(file) as (archive, taken_at),
        _scratch(runtime.settings.data_dir) as scratch,
        _database(Path(archive.extract(_DATABASE, scratch)).parent) as backed_up,
    ):
        for name in archive.namelist():
            if name.startswith(_BLOBS) and not name.endswith("/"):
                with archive.open(name) as blob:
                    runtime.blobs.put(name.removeprefix(_BLOBS), blob)
        with backed_up.read() as source, runtime.db.write() as target:
            rows.replace(source, target)
            if with_keys:
                rows.add_missing_keys(source, target)
            audit.record(target, COMMAND_LINE, "backup.restore", file.name, taken_at=taken_at, with_keys=with_keys)
            restored = Restored(_describe(target), [key["name"] for key in rows.missing_keys(source, target)])
    outlast_leases()
    return restored


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """A private folder for a copy of the database, deleted when the block ends.

    It is locked while in use, so those that killed processes left in `parent` can be told apart, and are deleted first.
    """
    for copy in list(parent.glob(f"{_SCRATCH_PREFIX}*/{_DATABASE}")):  # A copy is made only once the lock is held.
        with suppress(OSError), copy.with_name(_SCRATCH_LOCK).open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(copy.parent)
    with (
        tempfile.TemporaryDirectory(dir=parent, prefix=_SCRATCH_PREFIX) as folder,
        Path(folder, _SCRATCH_LOCK).open("wb") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(folder, _DATABASE).touch()
        yield Path(folder)


def _check_storage(folders: set[str], copied: set[str]) -> None:
    """Log the folders of blobs that were not found. Raise only if none was, since then the storage is the wrong one."""
    if folders and not copied:
        raise NotFoundError(
            "The storage has no file of any model or data set, so no backup was written. Set BRINELL_STORAGE_URL and "
            "BRINELL_DATA_DIR as the service has them. If the files are lost, delete those models and data sets."
        )
    if lost := folders - copied:
        _log.error("files are missing from the storage, and so from the backup", folders=sorted(lost))


def _write(db: Database, blobs: Blobs, file: Path) -> tuple[str, set[str], set[str]]:
    """What the backup holds, in words; the folders of blobs that its rows refer to; and those that were found."""
    manifest = {"format": FORMAT, "brinell": version("brinell"), "taken_at": now()}
    with _database(file.parent) as copy, db.snapshot() as source, copy.write() as target:
        rows.copy(source, target, rows.lasting_tables())
        contents, folders = _describe(target), folders_in_use(target)
    keys = [key for prefix in LASTING_PREFIXES for key in blobs.keys(prefix) if folder_of(key) in folders]
    with zipfile.ZipFile(file, "w") as archive:  # Not compressed: nearly all of it is samples.
        archive.writestr(_MANIFEST, to_json(manifest))
        archive.write(file.with_name(_DATABASE), _DATABASE)
        for key in keys:
            with suppress(FileNotFoundError), archive.open(_BLOBS + key, "w", force_zip64=True) as member:
                member.writelines(blobs.stream(key))
    return contents, folders, set(map(folder_of, keys))


@contextmanager
def _database(folder: Path) -> Iterator[Database]:
    """The SQLite file in a folder, with today's schema. Once the block ends, it stands alone, with no log beside it."""
    db = Database(Settings(database_url=None, data_dir=folder))
    try:
        migrate(db, is_copy=True)
        yield db
    finally:
        db.engine.dispose()


@contextmanager
def _checked(file: Path) -> Iterator[tuple[zipfile.ZipFile, str]]:
    """The archive, read through once so that damage is found before anything changes, and when it was taken."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = orjson.loads(archive.read(_MANIFEST))
            newer, taken_at = manifest["format"] > FORMAT, manifest["taken_at"]
            intact = _DATABASE in archive.namelist() and archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        newer = intact = False
    if newer:
        raise InvalidInputError(f"{file} has format {manifest['format']}, from a newer Brinell. Upgrade Brinell.")
    if not intact:
        raise InvalidInputError(f"{file} is damaged, or is not from `brinell backup`. Nothing was changed.")
    with zipfile.ZipFile(file) as archive:
        yield archive, taken_at


def _describe(connection: sa.Connection) -> str:
    counted = ("assets", "readings", "alarms", "datasets", "models")
    counts = (connection.scalar(sa.select(sa.func.count()).select_from(metadata.tables[name])) for name in counted)
    return ", ".join(f"{name}: {count:,}" for name, count in zip(counted, counts, strict=True))
