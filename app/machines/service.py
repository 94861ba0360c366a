"""Describing machines, registering their points, and deleting either.

A point's row holds the settings in force, so that a reading needs no look-up of its machine. They are rewritten in the
transaction that changes the point or the machine. Such transactions take turns, and lock points only after that.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from app.bearings.service import resolve
from app.errors import ConflictError, InvalidInputError, NotFoundError, StaleError
from app.formats.recording import listing
from app.formats.rows import Table
from app.machines import forecasters, maintenance, state
from app.machines.schemas import Imported
from app.machines.settings import (
    Asset,
    AssetSettings,
    Fields,
    MachineBody,
    MachineSettings,
    PointSettings,
    SheetRow,
    over,
)
from app.machines.state import AssetRecord
from app.machines.status import Status
from app.machines.tables import assets, machines
from app.models import versions
from app.models.schemas import DEFAULT
from app.platform.audit import service as audit
from app.platform.events.outbox import publish
from app.platform.inputs import unknown_names, validated
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.database import take_turn

_AT_ONCE = 500
"""Names in one statement: both databases limit its parameters."""
_MOST_REPORTED = 200
_DESCRIBE = assets.update().where(assets.c.id == sa.bindparam("described_id"))
_SETTINGS = sa.select(assets.c.id, assets.c.stated, assets.c.settings)


class Expected(NamedTuple):
    """The state that a change was meant for, as the headers `If-Match` and `If-None-Match` give it."""

    tags: str | None = None
    absent: bool = False

    def check(self, what: str, present: Fields | None) -> None:
        if self.absent and present is not None:
            raise ConflictError(f"The {what} exists already. Choose another name, or edit that one.")
        if self.tags is None:
            return
        if present is None:
            raise StaleError(f"The {what} has been deleted, so nothing was changed.")
        if not {"*", tag_of(present).strip('"')} & set(re.findall(r"\w+|\*", self.tags)):
            raise StaleError(f"The {what} has been changed since you read it. Read it again, then repeat your change.")


ANY = Expected()


def tag_of(fields: Fields) -> str:
    """The entity tag of a point's or a machine's own settings."""
    return f'"{hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()[:20]}"'


def register(
    runtime: Runtime,
    actor: str,
    asset_id: str,
    settings: AssetSettings,
    expected: Expected = ANY,
    *,
    correct: bool = True,
) -> Asset:
    """Create an asset, or replace its settings. Its history stays."""
    _look_up_names(runtime, settings, set())
    with _changing(runtime) as connection:
        expected.check(f"asset {asset_id!r}", _own(connection, asset_id))
        _Change(connection, actor, correct=correct).put({asset_id: settings.fields()}, merge=False)
    return Asset.from_stored({"id": asset_id} | settings.fields())


def describe(
    runtime: Runtime, actor: str, name: str, body: MachineBody, expected: Expected = ANY, *, correct: bool = True
) -> None:
    """Describe a machine afresh, and register the points that it lists. Its other points stay on it."""
    body.check()
    for bearing in filter(None, (body.bearing_to_look_up(), *(one.bearing for one in (body.bearings or {}).values()))):
        resolve(runtime, bearing)
    points: dict[str, Fields] = {}
    found: set[tuple[str, str]] = set()
    for point in body.points:
        if point.id in points or point.machine not in (None, name):
            raise InvalidInputError(f"The point {point.id!r} is listed twice, or names another machine.")
        _look_up_names(runtime, point, found)
        points[point.id] = point.fields() | {"machine": name}
    with _changing(runtime) as connection:
        expected.check(f"machine {name!r}", description_of(connection, name, or_named=not expected.absent))
        change = _Change(connection, actor, lambda asset_id: f"The point {asset_id!r}: ", correct=correct)
        change.describe(name, body.fields())
        change.put(points, merge=True)


def register_sheet(runtime: Runtime, actor: str, table: Table[SheetRow]) -> Imported:
    """Register every row, or none. A point or a machine that exists keeps each setting that the sheet leaves empty."""
    faults, places = table.faults.copy(), dict[str, str]()
    points: dict[str, Fields] = {}
    plates: dict[str, Fields] = {}
    found: set[tuple[str, str]] = set()
    for row in table.rows:
        try:
            if (first := places.setdefault(row.value.id, row.place)) != row.place:
                raise InvalidInputError(f"{row.value.id!r} is on {first[0].lower()}{first[1:]} too. Keep one of them.")
            _look_up_names(runtime, row.value, found)
            points[row.value.id], plate = row.value.split()
            _add_to_plate(plates, row.value.machine, plate)
        except InvalidInputError as error:
            faults.append(f"{row.place}: {error}")
    with _changing(runtime) as connection:
        change = _Change(connection, actor, lambda asset_id: f"{places.get(asset_id) or repr(asset_id)}: ", faults)
        for name, plate in plates.items():
            try:
                validated(MachineSettings, fields := over(plate, description_of(connection, name) or {})).check()
                change.describe(name, fields)
            except InvalidInputError as error:
                faults.append(f"The machine {name!r}: {error}")
        change.put(points, merge=True)
    return Imported(
        created=len(change.created),
        updated=len(points) - len(change.created),
        created_ids=change.created,
        changed_ids=change.changed,
        machines=change.described,
        ignored=unknown_names(dict.fromkeys(name for row in table.rows for name in row.ignored if name), ()),
        ignored_sheets=table.ignored_sheets,
    )


def get(runtime: Runtime, asset_id: str) -> Asset:
    """An asset's own settings."""
    with runtime.db.read() as connection:
        if (own := _own(connection, asset_id)) is None:
            raise state.missing(asset_id)
    return Asset.from_stored({"id": asset_id} | own)


def in_force(runtime: Runtime, asset_id: str) -> PointSettings:
    """An asset's own settings, over what its machine supplies."""
    with runtime.db.read() as connection:
        return state.look_up(connection, asset_id).settings


def status(runtime: Runtime, asset_id: str) -> Status:
    with runtime.db.read() as connection:
        return state.look_up(connection, asset_id).status()


def description_of(connection: sa.Connection, name: str, *, or_named: bool = False) -> Fields | None:
    """A machine's settings, if it is described. With `or_named`, one that is only named by its points has none."""
    fields: Fields | None = connection.scalar(sa.select(machines.c.settings).where(machines.c.name == name))
    if fields is None and or_named and connection.scalar(sa.select(sa.exists().where(assets.c.machine == name))):
        return {}
    return fields


def delete(
    runtime: Runtime, actor: str, asset_id: str, expected: Expected, leave: Callable[[sa.Connection, str], None]
) -> None:
    """Delete an asset with its readings and events. `leave` first hands on the alarms that other points show too."""
    with _changing(runtime) as connection:
        readings = state.lock(connection, asset_id).health.readings
        expected.check(f"asset {asset_id!r}", _own(connection, asset_id))
        leave(connection, asset_id)
        connection.execute(assets.delete().where(assets.c.id == asset_id))
        audit.record(connection, actor, "asset.delete", asset_id, readings=readings)
        publish(connection, "asset.deleted", asset_id, {"id": asset_id})


def delete_description(runtime: Runtime, actor: str, name: str, expected: Expected = ANY) -> None:
    """Its points stay, with their own settings and their history."""
    with _changing(runtime) as connection:
        if (fields := description_of(connection, name, or_named=True)) is None:
            raise missing_machine(name)
        expected.check(f"machine {name!r}", fields)
        change = _Change(connection, actor, lambda asset_id: f"The point {asset_id!r} relies on its machine: ")
        change.describe(name, None)
        change.put({}, merge=True)


def missing_machine(name: str) -> NotFoundError:
    return NotFoundError(f"There is no machine {name!r}. Describe it, or name it as an asset's `machine`.")


def refuse_model_in_use(connection: sa.Connection, model: str) -> None:
    """Raise ConflictError if any asset is diagnosed by this model."""
    users = sa.select(assets.c.id).where(assets.c.settings["model"].as_string() == model).order_by(assets.c.id)
    if ids := connection.scalars(users).all():
        raise ConflictError(
            f"The model {model!r} diagnoses {listing(ids)}. Give each of those assets another `model`, then delete it."
        )


@contextmanager
def _changing(runtime: Runtime) -> Iterator[sa.Connection]:
    with runtime.db.write() as connection:
        take_turn(connection, "settings")
        yield connection
    maintenance.settle(runtime)


def _own(connection: sa.Connection, asset_id: str) -> Fields | None:
    row = connection.execute(_SETTINGS.where(assets.c.id == asset_id)).first()
    return None if row is None else _stated(row)


def _stated(row: sa.Row[*tuple[Any, ...]]) -> Fields:
    return dict(row.settings if row.stated is None else row.stated)


def _look_up_names(runtime: Runtime, settings: AssetSettings, found: set[tuple[str, str]]) -> None:
    """Refuse a bearing, a model or a forecaster that does not exist. `found` remembers pairs of the last two."""
    if bearing := settings.bearing_to_look_up():
        resolve(runtime, bearing)
    if (names := (settings.model, settings.forecaster)) not in found:
        try:
            versions.locate(runtime, settings.model)
            with runtime.db.read() as connection:
                forecasters.source_of(connection, settings.forecaster)
        except NotFoundError as error:
            raise InvalidInputError(str(error)) from None
        found.add(names)


def _add_to_plate(plates: dict[str, Fields], machine: str | None, fields: Fields) -> None:
    """A machine's fields may be on any of its rows, or on all."""
    for name, value in fields.items():
        heading = "motor_rpm" if name == "rpm" else name
        if not machine:
            raise InvalidInputError(f"{heading} describes a machine, but the row names none. Fill in `machine`.")
        if (earlier := plates.setdefault(machine, {}).setdefault(name, value)) != value:
            raise InvalidInputError(f"{heading} is {value}, but an earlier row of {machine!r} has {earlier}.")


@dataclass
class _Change:
    """One transaction's changes of settings: `describe` each machine, and then `put` once."""

    connection: sa.Connection
    actor: str
    prefix: Callable[[str], str] = lambda _asset_id: ""
    """What a fault of the point with this id begins with."""
    faults: list[str] = field(default_factory=list)
    correct: bool = True
    """Stored readings were measured under wrong settings, and not under ones that have since changed."""
    described: list[str] = field(default_factory=list)
    created: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    _machines: dict[str, MachineSettings | None] = field(default_factory=dict)

    def describe(self, name: str, fields: Fields | None) -> None:
        """Store a machine's settings, or with None delete them."""
        if (old := description_of(self.connection, name)) == fields:
            return
        if fields is None:
            self.connection.execute(machines.delete().where(machines.c.name == name))
        else:
            columns = {"settings": fields, "search_text": _search_text(name, fields)}
            new = {"name": name, "sort_key": _sort_key(name), "created_by": self.actor, "created_at": now()}
            change = machines.insert().values(new) if old is None else machines.update().where(machines.c.name == name)
            self.connection.execute(change.values(columns))
        action = "delete" if fields is None else "create" if old is None else "update"
        audit.record(self.connection, self.actor, f"machine.{action}", name, **fields or {})
        self.described.append(name)

    def put(self, points: Mapping[str, Fields], *, merge: bool) -> None:
        """Give these points their settings, and those of the described machines what they now supply.

        Raises InvalidInputError with every fault, if there is any.
        """
        present = {row.id: row for row in self._rows(assets.c.id, points)}
        present |= {row.id: row for row in self._rows(assets.c.machine, self.described)}
        columns: dict[str, dict[str, Any]] = {}
        for asset_id in points.keys() | present.keys():
            old = _stated(present[asset_id]) if asset_id in present else None
            own = over(points.get(asset_id, {}), old) if merge and old else points.get(asset_id, {})
            try:
                settings = self._in_force(own)
            except InvalidInputError as error:
                self.faults.append(f"{self.prefix(asset_id)}{error}")
                continue
            if own != old or settings != present[asset_id].settings:
                columns[asset_id] = _described(asset_id, own, settings)
        self._refuse_faults()
        for model in sorted({each["settings"].get("model", DEFAULT) for each in columns.values()}):
            versions.hold(self.connection, model)
        self.created, self.changed = sorted(columns.keys() - present.keys()), sorted(columns.keys() & present.keys())
        for asset in self._locked(self.changed):
            _change_settings(self.connection, self.actor, asset, columns[asset.id], self.correct)
        self._create({asset_id: columns[asset_id] for asset_id in self.created})

    def _rows(self, column: sa.Column[str], names: Collection[str]) -> Iterator[sa.Row[*tuple[Any, ...]]]:
        for part in _in_parts(list(names)):
            yield from self.connection.execute(_SETTINGS.where(column.in_(part))).all()

    def _locked(self, ids: list[str]) -> Iterator[AssetRecord]:
        for part in _in_parts(ids):
            yield from state.lock_existing(self.connection, part).values()

    def _in_force(self, own: Fields) -> Fields:
        """Refuses now what would make every reading fail."""
        if (name := own.get("machine")) and name not in self._machines:
            fields = description_of(self.connection, name)
            self._machines[name] = None if fields is None else MachineSettings.from_stored(fields)
        settings = machine.in_force(own) if name and (machine := self._machines[name]) else own
        PointSettings.from_stored(settings).check()
        return settings

    def _refuse_faults(self) -> None:
        if faults := sorted(self.faults, key=_sort_key):
            more = [f"There are {extra:,} more faults."] if (extra := len(faults) - _MOST_REPORTED) > 0 else []
            between = "\n" if len(faults) > 1 else " "
            raise InvalidInputError(between.join([*faults[:_MOST_REPORTED], *more, "Nothing was changed."]))

    def _create(self, columns: dict[str, dict[str, Any]]) -> None:
        if not columns:
            return
        blank = AssetRecord("", {}).columns()
        self.connection.execute(assets.insert(), [{"id": name} | blank | each for name, each in columns.items()])
        for asset_id, each in columns.items():
            audit.record(self.connection, self.actor, "asset.create", asset_id, **each["stated"])
        for asset in self._locked([asset_id for asset_id, each in columns.items() if "forecaster" in each["stated"]]):
            asset.channels.use_source(forecasters.source_of(self.connection, asset.settings.forecaster))
            state.save(self.connection, [asset])


def _change_settings(
    connection: sa.Connection, actor: str, asset: AssetRecord, columns: dict[str, Any], correct: bool
) -> None:
    old, asset.settings = asset.settings, PointSettings.from_stored(columns["settings"])
    maintenance.change_settings(connection, actor, asset, old, correct=correct)
    connection.execute(_DESCRIBE, {"described_id": asset.id} | columns)
    state.save(connection, [asset])
    audit.record(connection, actor, "asset.update", asset.id, **columns["stated"])


def _in_parts(names: list[str]) -> Iterator[list[str]]:
    return (names[start : start + _AT_ONCE] for start in range(0, len(names), _AT_ONCE))


def _described(asset_id: str, own: Fields, settings: Fields) -> dict[str, Any]:
    """The columns of a point that its settings decide."""
    machine = own.get("machine") or None
    return {
        "stated": own,
        "settings": settings,
        "machine": machine,
        "search_text": _search_text(asset_id, settings),
        "sort_key": _sort_key(asset_id),
        "machine_sort_key": _sort_key(machine or ""),
    }


def _search_text(name: str, fields: Fields) -> str:
    searched = (fields.get(each) for each in ("machine", "kind", "description", "position", "bearing"))
    return " ".join([name, *filter(None, searched)]).casefold()


def _sort_key(name: str) -> str:
    """Text that puts `pump-2` before `Pump-10`: each number follows its count of digits."""
    return re.sub(r"0*([0-9]+)", lambda number: f"{len(number[1]):03}{number[1]}", name.casefold())
