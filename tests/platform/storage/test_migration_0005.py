"""What the recordings of the release do not show: several batches, an undated note, and an interruption."""

import orjson
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from app.alarms.tables import alarm_notes, alarm_points, alarms
from app.machines.times import EARLIEST, LATEST
from app.platform.settings import Settings
from app.platform.storage import schema
from app.platform.storage.database import Database
from app.readings import archive, trends

COUNT = 10_050
BANDS = [-20.5 - band for band in range(9)]


def details(number):
    lines = {"outer_race": 7.25, "inner_race": 1.5, "ball": 0.125} if number % 2 else {}
    return ["normal", 0.1, None, "ok", 3 + number / 7, BANDS, lines, 1797.3, "g", 12800.0]


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def old(request, tmp_path):
    """A database of schema 0004."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    db, config, tables = Database(Settings(data_dir=tmp_path, database_url=url)), Config(), sa.MetaData()
    config.set_main_option("script_location", "app.platform.storage:migrations")
    asset = {"id": "p", "search_text": "", "condition": "normal", "data_state": "ok", "settings": {}}
    alarm = {"asset_id": "p", "kind": "degradation", "severity": "warning", "raised_at": 5, "change_point": 4}
    alarm |= {"confirmed": False, "reason": "", "diagnosis": {}, "shelved_until": 9}
    point = {"asset_id": "p", "checksum": 1, "rms": 0.1, "peak": 0.3}
    rows = {
        "assets": [asset | {"state": orjson.dumps({"reason": '"rhythm":', "rhythm": {}}).decode()}],
        "readings": [point | {"time": number, "details": details(number)} for number in range(COUNT)],
        "alarms": [alarm | {"id": 1, "note": "Seen\nGreased"}, alarm | {"id": 2, "note": "Not audited"}],
        "audit": [
            {"time": 7, "actor": actor, "action": f"alarm.{action}", "subject": "1", "details": {"note": note}}
            for actor, action, note in (
                ("ana", "acknowledge", "Seen"),
                ("ana", "shelve", None),
                ("bo", "shelve", None),
                ("bo", "close", "Greased"),
            )
        ],
    }
    with db.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0004")
        tables.reflect(connection)
        for table, values in rows.items():
            connection.execute(tables.tables[table].insert(), values)
    yield db
    db.engine.dispose()


def test_an_interrupted_migration_changes_nothing_and_the_next_converts_everything(old):
    def interrupt(_connection, _cursor, statement, *_):
        if "ix_datasets_id" in statement:
            raise OSError("No space left on device")

    sa.event.listen(old.engine, "before_cursor_execute", interrupt)
    with pytest.raises(OSError, match="No space"):
        schema.migrate(old)
    sa.event.remove(old.engine, "before_cursor_execute", interrupt)
    with old.read() as connection:
        assert connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == "0004"
        assert connection.scalar(sa.text("SELECT count(details) FROM readings")) == COUNT
    schema.migrate(old)
    with old.read() as connection:
        trend = trends.as_trend([*map(trends.named, archive.fetch(connection, "p", EARLIEST, LATEST, COUNT))], COUNT)
        notes = connection.execute(sa.select(alarm_notes).order_by(alarm_notes.c.id)).all()
        assert connection.scalar(sa.select(sa.func.count()).select_from(alarm_points)) == 2
        assert connection.scalars(sa.select(alarms.c.shelved_by).order_by(alarms.c.id)).all() == ["bo", None]
        assert orjson.loads(connection.scalar(sa.text("SELECT state FROM assets"))) == {
            "reason": '"rhythm":',
            "cadence": {},
        }
    columns = (trend.condition, trend.threshold, trend.forecast, trend.data_state, trend.kurtosis, trend.band_levels_db)
    converted = zip(*columns, trend.fault_lines_db, trend.rpm, trend.unit, strict=True)
    assert [list(one) for one in converted] == [details(number)[:-1] for number in range(COUNT)]
    assert [(note.alarm_id, note.action, note.created_by, note.text) for note in notes] == [
        (1, "acknowledge", "ana", "Seen"),
        (1, "close", "bo", "Greased"),
        (2, None, None, "Not audited"),
    ]
