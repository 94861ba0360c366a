"""Takes readings from the broker, and gives it states and alarms. One thread does both, so a state never goes back."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import get_args
from urllib.parse import quote

import sqlalchemy as sa
import structlog
from paho.mqtt.client import MQTTMessageInfo

from app.core.parallel import on_all_cores
from app.entry.mqtt.link import Arrival, Link
from app.errors import BrinellError, NotFoundError, TooLargeError, UnavailableError
from app.ingest import intake
from app.ingest.assessment import Stored
from app.ingest.delivery import Delivery
from app.ingest.schemas import Reading, ReadingBatch, receipt
from app.machines import fleet, service
from app.machines.schemas import FleetQuery
from app.machines.status import Status
from app.platform.events.outbox import EventType
from app.platform.events.tables import destinations, outbox
from app.platform.inputs import check_size, parse_json, validated
from app.platform.runtime import Runtime
from app.platform.storage.columns import now
from app.platform.storage.database import OUTAGES, cause_of, to_json

DESTINATION = "mqtt"

_POLL_S = 0.25
_RETRY_S = 2
_CONFIRM_S = 5
_EVENTS_AT_ONCE = 100
_BYTES_PER_SAMPLE = 12
"""Of a float32 as JSON."""

_log = structlog.get_logger()


class Bridge:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._link = Link(runtime.settings)
        self._restated_on = 0
        self._relay_due = 0.0
        self._subscribe_to_events()

    def run(self, stop: threading.Event) -> None:
        arrivals: list[Arrival] = []
        with self._link.kept_open():
            while not stop.is_set():
                try:
                    arrivals = arrivals or self._link.take(_POLL_S)
                    self._store(arrivals)
                    if self._link.is_up() and time.monotonic() >= self._relay_due:
                        self._restate_after_connecting()
                        self._relay_events()
                except (*OUTAGES, UnavailableError) as error:
                    _log.error("database unavailable", cause=cause_of(error))
                    stop.wait(_RETRY_S)

    def _store(self, arrivals: list[Arrival]) -> None:
        """Store messages in their order, and acknowledge each once it is committed or has been reported as bad.

        An outage leaves in the list those that are not stored yet.
        """
        while arrivals:
            # One message of each asset at a time: were a later one stored while this met an outage, this would be late.
            turn: dict[str, Arrival] = {}
            for arrival in arrivals:
                if turn.setdefault(arrival.asset, arrival) is not arrival:
                    break
            taken = list(turn.values())
            samples = max(len(arrival.payload) for arrival in taken) // _BYTES_PER_SAMPLE
            for arrival, (outcome, ignored) in zip(taken, on_all_cores(self._submit, taken, samples), strict=True):
                self._answer(arrival, outcome, ignored)
                self._link.acknowledge(arrivals.pop(0))

    def _submit(self, arrival: Arrival) -> tuple[Future[Stored], Sequence[str]]:
        """The status to come, and the fields that are ignored. Messages submitted together share a commit."""
        try:
            delivery = self._parse(arrival)
            return intake.submit(self._runtime, arrival.asset, delivery), delivery.ignored
        except Exception as error:
            refused: Future[Stored] = Future()
            refused.set_exception(error)
            return refused, ()

    def _parse(self, arrival: Arrival) -> Delivery:
        settings = self._runtime.settings
        if not arrival.asset.isprintable():
            raise NotFoundError("The topic names no asset. An asset's id is printable text.")
        if len(arrival.payload) > settings.max_body_bytes:
            raise TooLargeError(f"A message holds at most {settings.max_body_bytes:,} bytes. Send it in parts.")
        fields = parse_json(arrival.payload)
        if not (isinstance(fields, dict) and "readings" in fields):
            return validated(Reading, fields).delivery()
        batch = validated(ReadingBatch, fields)
        check_size(settings, windows=len(batch.readings), samples=1)
        return batch.delivery()

    def _answer(self, arrival: Arrival, outcome: Future[Stored], ignored: Sequence[str]) -> None:
        match error := outcome.exception():
            case None:
                self._send_state(receipt(intake.conclude(self._runtime, outcome.result()), ignored))
                return
            case _ if isinstance(error, (*OUTAGES, UnavailableError)):
                raise error
            case BrinellError():
                status, detail = error.status, str(error)
            case _:
                _log.error("message failed", exc_info=error)
                status, detail = 500, "Brinell met a fault of its own. The log has the details."
        _log.warning("message refused", asset=arrival.asset[:128], status=status, detail=detail[:500])
        # A broker drops a client whose topic has control characters or is too long.
        asset = arrival.asset[:128] if arrival.asset.isprintable() else quote(arrival.asset[:128])
        self._link.send(asset, "errors", to_json({"status": status, "detail": detail, "time": now()}))

    def _send_state(self, status: Status) -> MQTTMessageInfo:
        return self._link.send(status.id, "state", status.model_dump_json(), retain=True)

    def _restate_after_connecting(self) -> None:
        """A broker that restarts may have lost what it retained."""
        connections, query = self._link.connections, FleetQuery(limit=10_000)
        while connections != self._restated_on:
            page = fleet.list_assets(self._runtime, query)
            _confirmed([self._send_state(status) for status in page.items])
            query.cursor = page.next_cursor
            if query.cursor is None:
                self._restated_on = connections

    def _relay_events(self) -> None:
        self._subscribe_to_events()
        waiting = sa.select(outbox).where(outbox.c.destination == DESTINATION).order_by(outbox.c.id)
        with self._runtime.db.read() as connection:
            events = connection.execute(waiting.limit(_EVENTS_AT_ONCE)).all()
        sent = [
            self._link.send(event.asset, "alarms", event.body) for event in events if event.type.startswith("alarm.")
        ]
        for asset in {event.asset for event in events}:
            try:  # As it is now, since a reading's answer may have overtaken the event.
                sent.append(self._send_state(service.status(self._runtime, asset)))
            except NotFoundError:
                sent.append(self._link.send(asset, "state", "", retain=True))
        if events and _confirmed(sent):
            with self._runtime.db.write() as connection:
                relayed = outbox.c.event_id.in_([event.event_id for event in events])
                connection.execute(outbox.delete().where(outbox.c.destination == DESTINATION, relayed))
        self._relay_due = time.monotonic() + _POLL_S * (len(events) < _EVENTS_AT_ONCE)

    def _subscribe_to_events(self) -> None:
        """From then on every process queues events for the bridge, running or not. A restore can undo this."""
        db = self._runtime.db
        with db.read() as connection:
            if connection.scalar(sa.select(destinations.c.id).where(destinations.c.id == DESTINATION)):
                return
        row = {"id": DESTINATION, "events": get_args(EventType), "created_by": "brinell", "failures": 0}
        with db.write() as connection:
            connection.execute(
                db.insert(destinations).on_conflict_do_nothing(), row | {"created_at": now(), "due_at": now()}
            )


def _confirmed(messages: Sequence[MQTTMessageInfo]) -> bool:
    """Whether the broker acknowledged them all."""
    try:
        for message in messages:
            message.wait_for_publish(_CONFIRM_S)
            if not message.is_published():
                return False
    except (RuntimeError, ValueError):  # paho's words for a lost connection and a full queue.
        return False
    return True
