"""The one way in for readings, over HTTP or MQTT. Those that arrive together share a commit and its wait for disk."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

import sqlalchemy as sa

from app.core.parallel import LONG_SIGNAL
from app.ingest import history, service
from app.ingest.assessment import Stored
from app.ingest.delivery import Delivery
from app.machines.state import look_up
from app.machines.status import Status
from app.platform.runtime import Runtime
from app.readings.verdicts import Monitored

_MOST_IN_A_COMMIT = 256


def receive(runtime: Runtime, asset_id: str, delivery: Delivery) -> Status:
    """Store and assess readings. They are durable by the time that this returns."""
    return conclude(runtime, submit(runtime, asset_id, delivery).result())


def submit(runtime: Runtime, asset_id: str, delivery: Delivery) -> Future[Stored]:
    """Queue readings. Unless they are brief, they are first analysed in the caller's thread, so that no others wait."""
    if not is_brief(delivery):
        _analyse(runtime, asset_id, delivery)
    return runtime.part(_Writer).submit(asset_id, delivery)


def is_brief(delivery: Delivery) -> bool:
    """Whether it is one reading whose analysis takes less than a thread of its own and a look at its asset would."""
    return len(delivery.times) == 1 and delivery.size < LONG_SIGNAL


def conclude(runtime: Runtime, stored: Stored) -> Status:
    """The status after a delivery, once any history that came with it is assessed."""
    return (stored.owed and history.reassess_if_cheap(runtime, stored.status.id)) or stored.status


def _analyse(runtime: Runtime, asset_id: str, delivery: Delivery) -> None:
    """Leave in the delivery the measurements and the diagnosis that its assessment is likely to ask for."""
    with runtime.db.read() as connection:
        asset = look_up(connection, asset_id)
        delivery.borrow_speeds(connection, asset)
    if sampled := [one for one in delivery.measured(runtime, asset.settings) if one.sampled]:
        expected = Monitored.of(asset.health.concerns)  # Most readings leave them as they are.
        delivery.diagnosed(runtime, asset.settings.model, sampled[-1], expected)


class _Waiting(NamedTuple):
    asset_id: str
    delivery: Delivery
    answer: Future[Stored]


class _Writer:
    """One thread that assesses and stores, in one transaction, whatever arrived while it was committing the last."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiting: SimpleQueue[_Waiting] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1, "readings")

    def submit(self, asset_id: str, delivery: Delivery) -> Future[Stored]:
        answer: Future[Stored] = Future()
        answer.set_running_or_notify_cancel()  # A caller that gives up cannot take its readings back.
        self._waiting.put(_Waiting(asset_id, delivery, answer))
        self._thread.submit(self._store_waiting)
        return answer

    def close(self) -> None:
        self._thread.shutdown()

    def _store_waiting(self) -> None:
        group: list[_Waiting] = []
        with suppress(Empty):
            while len(group) < _MOST_IN_A_COMMIT:
                group.append(self._waiting.get_nowait())
        if group:
            self._store(sorted(group, key=lambda waiting: waiting.delivery.start))  # So that none is needlessly late.

    def _store(self, group: list[_Waiting]) -> None:
        try:
            statuses = service.store(self._runtime, [(waiting.asset_id, waiting.delivery) for waiting in group])
        except Exception as error:
            if len(group) == 1 or isinstance(error, sa.exc.OperationalError):
                for waiting in group:
                    waiting.answer.set_exception(error)
            else:  # One delivery is at fault, and must not fail the others.
                self._store(group[: len(group) // 2])
                self._store(group[len(group) // 2 :])
        else:
            for waiting, status in zip(group, statuses, strict=True):
                waiting.answer.set_result(status)
