"""An event is queued in the transaction that causes it, so it is sent if and only if it happened."""

import uuid
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa

from app.platform.events.tables import destinations, outbox
from app.platform.storage.columns import now
from app.platform.storage.database import to_json

AlarmEvent: TypeAlias = Literal[
    "alarm.raised", "alarm.diagnosed", "alarm.critical", "alarm.acknowledged", "alarm.shelved", "alarm.closed"
]
EventType: TypeAlias = Literal[AlarmEvent, "asset.state", "asset.deleted"]

# The lock keeps a destination from being deleted between this read and the insert.
_ROUTING = sa.select(*destinations.c["id", "events", "machines", "severity"]).with_for_update(read=True, key_share=True)


def publish(connection: sa.Connection, kind: EventType, asset: str, data: Mapping[str, Any]) -> None:
    """Queue an event for each destination that wants it. `data` is the alarm or the status, as the API gives it."""
    receivers = [row["id"] for row in connection.execute(_ROUTING).mappings() if _wants(row, kind, asset, data)]
    enqueue(connection, receivers, kind, asset, data)


def _wants(routing: sa.RowMapping, kind: EventType, asset: str, data: Mapping[str, Any]) -> bool:
    if kind not in routing["events"]:
        return False
    if kind.startswith("alarm.") and routing["severity"] == "critical" and data["severity"] != "critical":
        return False
    if not routing["machines"] or kind == "asset.deleted":  # A deleted asset is of no machine.
        return True
    machine = data["machine"] or asset
    return any(machine == pattern or fnmatchcase(machine, pattern) for pattern in routing["machines"])


def enqueue(connection: sa.Connection, receivers: Sequence[str], kind: str, asset: str, data: object) -> None:
    if receivers:
        time, event_id = now(), f"evt_{uuid.uuid4().hex}"
        body = to_json({"id": event_id, "type": kind, "timestamp": time, "asset": asset, "data": data})
        event = {"event_id": event_id, "type": kind, "asset": asset, "body": body, "created_at": time, "attempts": 0}
        connection.execute(outbox.insert(), [event | {"destination": receiver} for receiver in receivers])
