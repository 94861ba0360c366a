"""What the fleet is sorted and searched by, a point's own settings, and what each point of an alarm hears."""

import re
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _fleet()
    _alarms()


def _fleet() -> None:
    connection = op.get_bind()
    for name in ("search_text", "sort_key"):
        op.add_column("machines", sa.Column(name, sa.Text, nullable=False, server_default=""))
    sqlite = connection.dialect.name == "sqlite"
    place: dict[str, Any] = {"insert_before": "settings"} if sqlite else {}
    with op.batch_alter_table("assets", recreate="always" if sqlite else "never") as assets:
        for name in ("sort_key", "machine_sort_key"):
            assets.add_column(sa.Column(name, sa.Text, nullable=False, server_default=""), **place)
        assets.add_column(sa.Column("strength", sa.Double, nullable=False, server_default="0"), **place)
        assets.add_column(sa.Column("stated", sa.JSON), **place)
    stored = connection.execute(sa.text("SELECT id, machine, CAST(settings AS TEXT), state FROM assets")).all()
    rows = [
        {
            "id": asset_id,
            "bearing": f" {orjson.loads(settings).get('bearing', '')}".casefold().rstrip(),
            "key": _sort_key(asset_id),
            "machine_key": _sort_key(machine or ""),
            "strength": orjson.loads(state).get("health", {}).get("indicator") or 0.0,
        }
        for asset_id, machine, settings, state in stored
    ]
    if rows:
        change = (
            "UPDATE assets SET search_text = search_text || :bearing, sort_key = :key, "
            "machine_sort_key = :machine_key, strength = :strength WHERE id = :id"
        )
        connection.execute(sa.text(change), rows)


def _sort_key(name: str) -> str:
    return re.sub(r"0*([0-9]+)", lambda number: f"{len(number[1]):03}{number[1]}", name.casefold())


def _alarms() -> None:
    """Every earlier alarm is of one bearing's wear at one point. A closed one is still heard if that point says so."""
    for column in (
        sa.Column("name", sa.Text),
        sa.Column("shelved_by", sa.Text),
        sa.Column("follows", sa.BigInteger),
    ):
        op.add_column("alarms", column)
    for column in (
        sa.Column("concern", sa.Text, nullable=False, server_default="degradation"),
        sa.Column("severity", sa.Text, nullable=False, server_default="warning"),
        sa.Column("fault", sa.Text),
        sa.Column("strength", sa.Double),
        sa.Column("cleared_at", sa.BigInteger),
        sa.Column("until", sa.BigInteger),
        sa.Column("account", sa.JSON),
    ):
        op.add_column("alarm_points", column)
    op.execute(
        """
        UPDATE alarm_points SET
            severity = (SELECT severity FROM alarms WHERE id = alarm_id),
            fault = (SELECT fault FROM alarms WHERE id = alarm_id),
            until = (
                SELECT coalesce(max(waveforms.time), max(alarms.raised_at)) FROM alarms
                LEFT JOIN waveforms ON waveforms.asset_id = alarms.asset_id AND waveforms.alarm_id = alarms.id
                WHERE alarms.id = alarm_points.alarm_id AND closed_at IS NOT NULL
            )
        """
    )
    op.execute(
        """
        UPDATE alarm_points SET cleared_at = until
        WHERE asset_id IN (SELECT id FROM assets WHERE condition NOT IN ('warning', 'critical'))
            OR alarm_id < (SELECT max(id) FROM alarms WHERE alarms.asset_id = alarm_points.asset_id)
        """
    )
    op.execute(
        """
        UPDATE alarms SET shelved_by = latest.actor FROM (
            SELECT actor, subject FROM audit
            WHERE id IN (SELECT max(id) FROM audit WHERE action = 'alarm.shelve' GROUP BY subject)
        ) AS latest
        WHERE latest.subject = CAST(alarms.id AS TEXT) AND shelved_until IS NOT NULL
        """
    )
