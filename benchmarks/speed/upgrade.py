"""Upgrading a large SQLite database of release 0.1.0, and the first requests after it."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from app.platform.runtime import Runtime
from app.platform.settings import Settings
from app.platform.storage.schema import migrate
from benchmarks.harness import serve
from benchmarks.speed.measure import ratio, table, timed
from tests.released.release import Release

_RECORDED = Path(__file__).parents[2] / "tests" / "released" / "kept" / "0.1-ce11a02"
_ORIGINALS = ("variable-speed", "acknowledged", "closed")
"""The recorded assets that are cloned in turn: a healthy one, one with an open alarm and one with a closed alarm."""
_WAVEFORMS = 8
"""Of each clone. They are not migrated, so more would slow only the plain copy."""


def fill(file: Path, assets: int, readings_each: int) -> None:
    """Add clones of the recorded assets. Their histories repeat backwards in time, to `readings_each`."""
    with closing(sqlite3.connect(file)) as db, db:

        def clone(name: str, source: str, **changed: str) -> None:
            columns = (
                changed.get(column, f"own.{column}") for _, column, *_ in db.execute(f"PRAGMA table_info({name})")
            )
            db.execute(f"INSERT INTO {name} SELECT {', '.join(columns)} FROM clones, {name} AS own {source}")

        # The recorded webhook must not be called, and the recorded trainings would take a core.
        for name in ("outbox", "destinations", "jobs", "workflow_status"):
            db.execute(f"DELETE FROM {name}")
        db.execute("CREATE TEMP TABLE clones (name, original, alarm)")
        db.executemany(
            "INSERT INTO clones VALUES (?, ?, ?)",
            ((_name(at), _ORIGINALS[at % len(_ORIGINALS)], 1000 + at) for at in range(assets)),
        )
        db.execute("CREATE TEMP TABLE history (original, recorded, time, PRIMARY KEY (original, time))")
        for original in _ORIGINALS:
            times = [time for (time,) in db.execute("SELECT time FROM readings WHERE asset_id = ?", [original])]
            step = times[-1] - times[-2]
            db.executemany(
                "INSERT INTO history VALUES (?, ?, ?)",
                ((original, times[-1 - back % len(times)], times[-1] - back * step) for back in range(readings_each)),
            )
        clone(
            "assets",
            "WHERE id = original",
            id="name",
            machine="name",
            search_text="name",
            settings="json_set(settings, '$.machine', name)",
            state=f"""json_set(
                state, '$.health.readings', {readings_each},
                '$.health.alarm_id', iif(json_extract(state, '$.health.alarm_id'), alarm, NULL)
            )""",
        )
        clone(
            "readings",
            "JOIN history USING (original) WHERE asset_id = original AND own.time = recorded ORDER BY 1, 2",
            asset_id="name",
            time="history.time",
        )
        clone("alarms", "WHERE asset_id = original", id="alarm", asset_id="name")
        clone(
            "audit",
            "JOIN alarms ON alarms.asset_id = original AND subject = alarms.id WHERE action LIKE 'alarm.%'",
            id="NULL",
            subject="alarm",
        )
        latest = f"SELECT time FROM waveforms WHERE asset_id = original ORDER BY time DESC LIMIT {_WAVEFORMS}"
        clone(
            "waveforms",
            f"WHERE asset_id = original AND time IN ({latest})",
            asset_id="name",
            alarm_id="iif(alarm_id, alarm, NULL)",
        )


def _name(number: int) -> str:
    return f"point-{number:05}"


def _copy(file: Path, to: Path) -> None:
    with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(to)) as target:
        source.backup(target)


def _migrate(data_dir: Path) -> None:
    with closing(Runtime(Settings(data_dir=data_dir, database_url=None, storage_url=None))) as runtime:
        migrate(runtime.db, is_copy=True)


def migration(assets: int = 1000, readings_each: int = 1000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        release, data_dir = Release(_RECORDED, Path(scratch, "release")), Path(scratch, "data")
        answers, file = release.install(data_dir), data_dir / "brinell.db"
        fill(file, assets, readings_each)
        caption = (
            f"Upgrading {assets:,} assets with {assets * readings_each:,} readings, "
            f"in {file.stat().st_size / 1e6:,.0f} MB of SQLite. The requests meet the worker's first housekeeping."
        )
        with table(caption, "Step", "Time", "Against the copy") as row:
            row("A plain copy, by SQLite's backup API", copied := timed(lambda: _copy(file, Path(scratch, "copy"))), "")
            row("The migration", migrated := timed(lambda: _migrate(data_dir)), ratio(migrated / copied))
            follow_ups = zip(answers["follow_ups"], release.readings, strict=True)
            request, rows = next(
                (one["request"], rows) for one, rows in follow_ups if one["status"]["id"] == _ORIGINALS[0]
            )
            path = f"/v1/assets/{_name(0)}"
            with serve(data_dir, database_url="", log_level="warning") as api:
                api.http.headers["authorization"] = f"Bearer {answers['keys']['analyst']}"
                row("The first status", timed(lambda: api.call("GET", f"{path}/status")), "")
                row("The first list of machines", timed(lambda: api.call("GET", "/v1/machines")), "")
                request = request | {"path": f"{path}/readings/batch"}
                row("The first new reading", timed(lambda: api.post_rows(rows=rows[:1], **request)), "")
                status = api.call("GET", f"{path}/status")
        if (status["readings"], status["late_readings"], status["condition"]) != (readings_each + 1, 0, "normal"):
            raise RuntimeError(f"the new reading was not assessed as the next of a healthy asset: {status}")


TABLES = (migration,)
