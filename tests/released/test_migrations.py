"""Migrations of a release's database are all or nothing, shown with a throwaway one that follows the real ones."""

import shutil
import signal
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from structlog.testing import capture_logs

from app.entry.backup.archive import restore_backup, write_backup
from app.errors import UnavailableError
from app.platform.runtime import Runtime
from app.platform.settings import Settings
from app.platform.storage import schema
from tests.released.release import lost_answers
from tests.support.in_process import in_process
from tests.support.nodes import Site

MIGRATION = """
import os, signal
from alembic import op

revision, down_revision = "9000", "{head}"

def upgrade():
    {body}
"""
DAMAGE = (
    'op.execute("UPDATE waveforms SET length = 0")',  # More than SQLite's cache holds, so it reaches the disk.
    'op.execute("DELETE FROM readings")',
    'op.drop_table("maintenance_events")',
)
MIGRATING = """
import pathlib, sys
from app.entry.processes import opened
from app.platform.storage import schema

schema._MIGRATIONS = pathlib.Path(sys.argv[1])
with opened():
    pass
"""


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    """`add_migration(*statements)` holds until `monkeypatch.undo()`, and gives the folder of all migrations."""

    def add(*statements):
        folder = shutil.copytree(schema._MIGRATIONS, tmp_path / "migrations")
        head = max(folder.glob("versions/*.py")).name.partition("_")[0]
        (folder / "versions/9000_throwaway.py").write_text(MIGRATION.format(head=head, body="\n    ".join(statements)))
        monkeypatch.setattr(schema, "_MIGRATIONS", folder)
        return folder

    return add


def every_row(place):
    with closing(Runtime(Settings(**place))) as runtime, runtime.db.read() as connection:
        tables = sa.inspect(connection).get_table_names()
        return {name: sorted(map(repr, connection.exec_driver_sql(f"SELECT * FROM {name}"))) for name in tables}


def migrate(place):
    with closing(Runtime(Settings(**place))) as runtime:
        schema.migrate(runtime.db)


@pytest.mark.parametrize("end", ["error", pytest.param("kill", marks=pytest.mark.slow)])
def test_an_interrupted_migration_changes_nothing_and_is_done_again(release, place, add_migration, monkeypatch, end):
    answers = release.install(**place)
    before = every_row(place)
    if end == "error":
        add_migration(*DAMAGE, 'op.execute("SELECT no_such_column")')
        with pytest.raises(sa.exc.DBAPIError, match="no_such_column"):
            migrate(place)
    else:
        folder = add_migration(*DAMAGE, "os.kill(os.getpid(), signal.SIGKILL)")
        with Site(**place) as site:
            assert site.start(folder, program=(sys.executable, "-c", MIGRATING)).process.wait() == -signal.SIGKILL
    assert every_row(place) == before
    monkeypatch.undo()
    with in_process(**place) as api:
        assert lost_answers(api, answers) == []


def test_rebuilding_a_sqlite_table_keeps_the_rows_that_refer_to_it(release, tmp_path, add_migration):
    answers = release.install(tmp_path / "data")
    add_migration('with op.batch_alter_table("assets", recreate="always"): pass')
    with in_process(data_dir=tmp_path / "data") as api:
        assert lost_answers(api, answers) == []
        api.call("DELETE", "/v1/assets/shelved")
        with api.runtime.db.read() as connection:  # Deletes cascade again.
            assert not connection.scalar(sa.text("SELECT count(*) FROM waveforms WHERE asset_id = 'shelved'"))


def test_a_migration_that_would_orphan_rows_is_undone(release, tmp_path, add_migration):
    place = {"data_dir": tmp_path / "data"}
    release.install(**place)
    before = every_row(place)
    add_migration('op.execute("DELETE FROM assets")')
    with pytest.raises(UnavailableError, match="missing row of `assets`"):
        migrate(place)
    assert every_row(place) == before


def test_an_older_backup_goes_through_the_migrations(release, place, add_migration):
    add_migration('op.execute("UPDATE maintenance_events SET note = upper(note)")')
    answers = release.answers()
    events = [event for path, page in answers["get"].items() if path.endswith("/events") for event in page["items"]]
    for event in events:
        event["note"] = event["note"] and event["note"].upper()
    assert "ROUND 1" in [event["note"] for event in events]
    with in_process(**place) as api:
        restore_backup(api.runtime, release.backup, replace=False)
        assert lost_answers(api, answers) == []


def test_a_backup_before_an_upgrade_leaves_the_database_as_the_release_had_it(release, tmp_path):
    place, folder = {"data_dir": tmp_path / "data"}, tmp_path / "backups"
    answers, before = release.install(**place), every_row(place)
    folder.mkdir()
    with closing(Runtime(Settings(**place))) as runtime, capture_logs() as logged:
        write_backup(runtime, folder / "backup.zip")
    assert logged == []
    assert every_row(place) == before
    assert [file.name for file in folder.iterdir()] == ["backup.zip"]
    with in_process(data_dir=tmp_path / "restored") as api:
        restore_backup(api.runtime, folder / "backup.zip", replace=False)
        assert lost_answers(api, answers) == []


def test_a_backup_of_a_newer_schema_is_refused(api, tmp_path, add_migration, monkeypatch):
    add_migration("pass")
    write_backup(api.runtime, tmp_path / "newer.zip")
    monkeypatch.undo()
    api.call("PUT", "/v1/assets/pump", {})
    with pytest.raises(UnavailableError, match="newer Brinell"):
        restore_backup(api.runtime, tmp_path / "newer.zip", replace=True)
    assert api.call("GET", "/v1/assets/pump")["id"] == "pump"
