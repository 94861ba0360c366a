"""All points and machines at once: the lists, the counts, and the watch for points that fall silent."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any, get_args

import sqlalchemy as sa

from app.core.bearings import FAULTS
from app.core.faults.findings import BEARING, BEARING_FAULTS, MACHINE_FAULTS, SEVERITIES, Severity, worst
from app.machines import service, state
from app.machines.schemas import (
    Counts,
    Fleet,
    FleetQuery,
    ForcingFrequency,
    Glance,
    Machine,
    MachineFinding,
    MachinePoint,
    MachineQuery,
    MachineSummary,
    Overview,
    SeenCondition,
)
from app.machines.settings import MachineSettings
from app.machines.state import STATUS_COLUMNS, AssetRecord
from app.machines.status import DataState, Status
from app.machines.tables import assets, machines
from app.machines.times import NOW
from app.platform.runtime import Runtime
from app.platform.storage.paging import Page, page_of

BLIND = ("sensor_fault", "suspect", "no_data")
"""The states of a signal in which a point cannot see its machine."""

_CONDITIONS: tuple[SeenCondition, ...] = ("critical", "warning", "unknown", "learning", "normal")
"""Worst first."""
_SWEPT_AT_ONCE = 200

_OVERDUE = assets.c.overdue_at <= NOW
_DATA_STATE = sa.case((_OVERDUE, "no_data"), else_=assets.c.data_state)
_BLIND = _DATA_STATE.in_(BLIND)
_CONDITION = sa.case(((assets.c.condition == "normal") & _BLIND, "unknown"), else_=assets.c.condition)
_CONDITION_RANK = sa.case({name: rank for rank, name in enumerate(_CONDITIONS)}, value=_CONDITION)

_STEP = 1000.0
"""Between two kinds of trouble in `_RANK`: more than any two strengths differ by, in dB."""
_LEARNING = 5 * _STEP
# Lowest first: a point in trouble, the stronger before the weaker; one that cannot be seen; one not yet known.
_RANK = sa.type_coerce(
    sa.case(
        (assets.c.condition == "critical", -assets.c.strength),
        (assets.c.condition == "warning", _STEP - assets.c.strength),
        else_=sa.case(
            {name: rank * _STEP for rank, name in enumerate(BLIND, 2)},
            value=_DATA_STATE,
            else_=sa.case((assets.c.condition == "learning", _LEARNING), else_=_LEARNING + _STEP),
        ),
    ),
    sa.Double,
)


def list_assets(runtime: Runtime, query: FleetQuery) -> Fleet:
    """Worst first, and then by id, with its numbers in their natural order."""
    scope = _searched(assets, query.search)
    if query.machine:
        scope.append(assets.c.machine == query.machine)
    wanted = ((_CONDITION, query.condition), (_DATA_STATE, query.data_state), (_BLIND, query.blind))
    matching = [*scope, *(column == value for column, value in wanted if value is not None)]
    columns: list[sa.ColumnElement[Any]] = [_RANK.label("rank"), assets.c.sort_key, assets.c.id]
    if query.order == "machine":
        first = sa.func.min(_RANK, type_=sa.Double).over(partition_by=assets.c.machine).label("worst")
        columns[:0] = first, assets.c.machine_sort_key, sa.func.coalesce(assets.c.machine, "").label("name")
    ranked = sa.select(*columns).where(*matching).subquery()
    with runtime.db.read() as connection:
        page = page_of(connection, sa.select(ranked), list(ranked.c), query, lambda row: row["id"])
        statuses = statuses_of(connection, page.items)
        items = [statuses[asset_id] for asset_id in page.items if asset_id in statuses]
        return Fleet(items=items, next_cursor=page.next_cursor, counts=_counts(connection, *scope))


def counts(runtime: Runtime) -> Counts:
    with runtime.db.read() as connection:
        return _counts(connection)


def list_machines(runtime: Runtime, query: MachineQuery) -> Page[MachineSummary]:
    """Those that are described or that a point names. A search matches a machine's description or any one point."""
    summary = _summaries(query.search).subquery()
    chosen = _matching(summary, query).where(summary.c.lone == 0)
    key: list[sa.ColumnElement[Any]] = [summary.c.rank, summary.c.sort_key, summary.c.name]
    with runtime.db.read() as connection:
        page: Page[Any] = page_of(connection, chosen, key[query.order == "name" :], query, lambda row: row)
        # The worst comes last, and so is the one that is kept.
        points = sa.select(assets.c.machine, assets.c.id).order_by(_RANK.desc(), assets.c.sort_key.desc())
        leaders = dict(
            connection.execute(points.where(assets.c.machine.in_([row["name"] for row in page.items]))).all()
        )
        statuses = {status.machine: status for status in statuses_of(connection, leaders.values()).values()}
    items = [
        MachineSummary(
            machine=row["name"],
            assets=row["size"],
            condition=_CONDITIONS[row["condition"]],
            blind=row["blind"],
            worst_point=statuses.get(row["name"]),
        )
        for row in page.items
    ]
    return Page(items=items, next_cursor=page.next_cursor)


def overview(runtime: Runtime, query: MachineQuery) -> Overview:
    """Machines and the points of no machine in one list, worst first."""
    summary = _summaries(query.search).subquery()
    key: list[sa.ColumnElement[Any]] = [summary.c.rank, summary.c.sort_key, summary.c.name, summary.c.lone]
    tally = sa.select(summary.c.condition, sa.func.count(), sa.func.count(sa.func.nullif(summary.c.blind, 0)))
    with runtime.db.snapshot() as connection:
        page: Page[Any] = page_of(connection, _matching(summary, query), key, query, lambda row: row)
        counted = connection.execute(tally.where(summary.c.found == 1).group_by(summary.c.condition)).all()
        named, lone = ([row["name"] for row in page.items if row["lone"] == flag] for flag in (0, 1))
        listed = sa.select(*STATUS_COLUMNS).where(assets.c.machine.in_(named) | assets.c.id.in_(lone))
        rows = connection.execute(listed.order_by(_RANK, assets.c.sort_key, assets.c.id)).all()
    points: dict[tuple[str, bool], list[Status]] = defaultdict(list)
    for status in (AssetRecord(*row).status() for row in rows):
        points[status.machine or status.id, not status.machine].append(status)
    items = []
    for row in page.items:
        own, condition = points[row["name"], row["lone"]], _CONDITIONS[row["condition"]]
        items.append(
            Glance(name=row["name"], lone=row["lone"], condition=condition, points=own, findings=_findings(own))
        )
    counts = dict.fromkeys(_CONDITIONS, 0) | {_CONDITIONS[rank]: count for rank, count, _ in counted}
    totals = {"total": sum(counts.values()), "blind": sum(blind for _, _, blind in counted)}
    return Overview.model_validate({"items": items, "next_cursor": page.next_cursor, "counts": {**counts, **totals}})


def machine(connection: sa.Connection, name: str) -> Machine:
    """One machine, with all its points."""
    if (fields := service.description_of(connection, name, or_named=True)) is None:
        raise service.missing_machine(name)
    settings = MachineSettings.from_stored(fields)
    chosen = sa.select(_CONDITION_RANK, *STATUS_COLUMNS).where(assets.c.machine == name)
    rows = connection.execute(chosen.order_by(_RANK, assets.c.sort_key, assets.c.id)).all()
    points = [_point(AssetRecord(*row[1:])) for row in rows]
    lives = [point.remaining_life for point in points if point.remaining_life]
    return Machine(
        machine=name,
        settings=fields,
        machine_class=settings.iso_class(),
        condition=_CONDITIONS[min(row[0] for row in rows)] if rows else "learning",
        points=points,
        findings=_findings(points),
        remaining_life=min(lives, key=lambda life: life.median_s, default=None),
        blind=[point.id for point in points if point.data_state in BLIND],
        forcing=[
            ForcingFrequency(**asdict(one), hz=one.order * settings.rpm / 60 if settings.rpm else None)
            for one in (*settings.train.sources, *settings.other_forcing())
        ],
    )


def sweep(runtime: Runtime) -> None:
    """Announce each asset that has fallen silent, once. A status says `no_data` on time without this."""
    silent = sa.select(assets.c.id).where(_OVERDUE, assets.c.data_state != "no_data")
    with runtime.db.read() as connection:
        ids = connection.scalars(silent).all()
    for start in range(0, len(ids), _SWEPT_AT_ONCE):
        with runtime.db.write() as connection:
            state.save(connection, state.lock_existing(connection, ids[start : start + _SWEPT_AT_ONCE]).values())


def _point(asset: AssetRecord) -> MachinePoint:
    place = {name: getattr(asset.settings, name) for name in ("position", "shaft", "direction", "bearing")}
    return MachinePoint(**dict(asset.status()), **place)


def _findings(points: Sequence[Status]) -> list[MachineFinding]:
    """The points' concerns, and what their latest diagnoses name besides."""
    signs: list[tuple[float, MachineFinding]] = []
    for point in points:
        for one in point.concerns:
            severity: Severity = (
                "urgent" if one.condition == "critical" else "plan" if one.fault or one.name else "watch"
            )
            sign = MachineFinding(
                fault=one.fault,
                name=one.name,
                severity=severity,
                reason=one.reason,
                points=[point.id],
                channel=one.channel,
            )
            signs.append((one.strength, sign))
        if (seen := point.diagnosis) and seen.severity and seen.label in (*BEARING_FAULTS, *MACHINE_FAULTS):
            sign = MachineFinding(
                fault=seen.label,
                name=None,
                severity=seen.severity,
                reason=seen.advice,
                points=[point.id],
                channel=seen.channel,
            )
            signs.append((-math.inf, sign))
    signs.sort(key=lambda sign: sign[0], reverse=True)
    damage = next((sign.fault for _, sign in signs if sign.fault in FAULTS), None)
    found: dict[tuple[str | None, str | None], MachineFinding] = {}
    for _, sign in signs:
        if damage and sign.fault in (None, BEARING) and not sign.name:  # Too far from the damage to tell its part.
            sign.fault = damage
        first = found.setdefault((sign.fault, sign.name), sign)
        first.severity, first.points = (
            worst([first.severity, sign.severity]),
            [*dict.fromkeys(first.points + sign.points)],
        )
    ranked = sorted(found.values(), key=lambda finding: SEVERITIES.index(finding.severity), reverse=True)
    return [finding for finding in ranked if finding.severity != "none"]


def _searched(table: sa.Table, search: str | None) -> list[sa.ColumnElement[bool]]:
    return [table.c.search_text.contains(word, autoescape=True) for word in (search or "").casefold().split()]


def _matching(summary: sa.Subquery, query: MachineQuery) -> sa.Select[*tuple[Any, ...]]:
    chosen = sa.select(summary).where(summary.c.found == 1)
    if query.condition:
        chosen = chosen.where(summary.c.condition == _CONDITIONS.index(query.condition))
    if query.blind is not None:
        chosen = chosen.where((summary.c.blind > 0) == query.blind)
    return chosen


def _summaries(search: str | None) -> sa.Select[*tuple[Any, ...]]:
    """A row for each machine, and a `lone` one for each point of none. A machine with no points counts as learning."""

    def flag(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
        return sa.case((sa.and_(sa.true(), *conditions), 1), else_=0)

    of_points = sa.select(
        sa.func.coalesce(assets.c.machine, assets.c.id).label("name"),
        sa.case((assets.c.machine.is_(None), assets.c.sort_key), else_=assets.c.machine_sort_key).label("sort_key"),
        flag(*_searched(assets, search)).label("found"),
        _RANK.label("rank"),
        _CONDITION_RANK.label("condition"),
        flag(_BLIND).label("blind"),
        flag(assets.c.machine.is_(None)).label("lone"),
    )
    zero = sa.literal(0)
    described = sa.select(
        machines.c.name, machines.c.sort_key, flag(*_searched(machines, search)), sa.null(), sa.null(), zero, zero
    )
    rows = sa.union_all(of_points, described).subquery()
    return sa.select(
        rows.c.name,
        rows.c.lone,
        sa.func.min(rows.c.sort_key).label("sort_key"),
        sa.func.max(rows.c.found).label("found"),
        sa.func.coalesce(sa.func.min(rows.c.rank), _LEARNING).label("rank"),
        sa.func.coalesce(sa.func.min(rows.c.condition), _CONDITIONS.index("learning")).label("condition"),
        sa.func.sum(rows.c.blind).label("blind"),
        sa.func.count(rows.c.rank).label("size"),
    ).group_by(rows.c.name, rows.c.lone)


def statuses_of(connection: sa.Connection, ids: Collection[str]) -> dict[str, Status]:
    rows = connection.execute(sa.select(*STATUS_COLUMNS).where(assets.c.id.in_(list(ids))))
    return {row.id: AssetRecord(*row).status() for row in rows}


def _counts(connection: sa.Connection, *scope: sa.ColumnElement[Any]) -> Counts:
    conditions, data_states = dict.fromkeys(_CONDITIONS, 0), dict.fromkeys(get_args(DataState), 0)
    states = sa.select(_CONDITION.label("seen"), _DATA_STATE.label("signal")).where(*scope).subquery()
    for condition, data_state, count in connection.execute(sa.select(states, sa.func.count()).group_by(*states.c)):
        conditions[condition] += count
        data_states[data_state] += count
    blind = sum(count for name, count in data_states.items() if name in BLIND)
    return Counts(total=sum(conditions.values()), conditions=conditions, data_states=data_states, blind=blind)
