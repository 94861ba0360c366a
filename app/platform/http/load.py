"""Load shedding: past its limits an API process refuses requests at once, and so stays quick for the rest."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from app.core.parallel import CORES
from app.platform.http.bodies import is_binary
from app.platform.http.memory import BYTES_PER_SAMPLE, Budget, Reservation, reservation
from app.platform.http.routing import Policy
from app.platform.inputs import commas_in
from app.platform.runtime import Runtime

STALLED_S = 30
"""A sender that is silent for this long in mid-body has lost its link. Its place is taken back when one is needed."""
_BODIES_AT_ONCE = 4
"""Bodies in memory may add up to this many of the largest."""
_SHORT_WORK = 2**18
"""In samples: ten seconds of one channel at 25.6 kHz."""

_DEFAULT_POLICY = Policy()
_Result = TypeVar("_Result")

BUSY = "The service has as much work as it can take. Send the request again shortly, or send fewer at once."


class Load:
    """The requests under way in one process, the bytes of body that it can still hold, and its means for work."""

    def __init__(self, runtime: Runtime) -> None:
        self._most_requests = runtime.settings.max_concurrent_requests
        self.spare_bytes = _BODIES_AT_ONCE * runtime.settings.max_body_bytes
        self.budget = Budget(runtime.settings.max_work_bytes)
        self.admitted: set[Admission] = set()
        self._turns = CapacityLimiter(CORES + 1)

    async def analyse(self, work: Callable[[], _Result], samples: int) -> _Result:
        """`work()`, in a thread. Short work takes turns, since more threads would only contend for the GIL.

        Long work is bounded by its memory, and takes no turn, so that it keeps no short work waiting.
        """
        return await to_thread.run_sync(work, limiter=self._turns if samples <= _SHORT_WORK else None)

    def is_full(self) -> bool:
        full = len(self.admitted) >= self._most_requests
        if full:
            self.drop_stalled()
        return full

    def drop_stalled(self) -> None:
        for admission in self.admitted:
            admission.drop_if_stalled()


class Admission:
    """One request's share of the load, held until `release`."""

    __slots__ = (
        "_bytes",
        "_complete",
        "_dropped",
        "_load",
        "_receive",
        "_reservation",
        "_samples",
        "_scope",
        "_waiting",
    )

    def __init__(self, load: Load, scope: Scope, receive: Receive) -> None:
        self._load, self._scope, self._receive = load, scope, receive
        self._bytes, self._complete, self._dropped = 0, False, False
        self._waiting: tuple[float, asyncio.Task[object] | None] | None = None
        self._samples, self._reservation = 0, Reservation(load.budget)
        reservation.set(self._reservation)
        load.admitted.add(self)

    async def receive(self) -> Message:
        """The server's `receive`, with the body counted as it arrives. FastAPI lets only HTTPException out of here."""
        if self._complete:
            return await self._receive()
        task = asyncio.current_task()
        self._waiting = time.monotonic(), task
        try:
            message = await self._receive()
        except asyncio.CancelledError:
            if self._dropped and task and not task.uncancel():
                raise HTTPException(408, "The body stopped arriving. Send the request again.") from None
            raise
        finally:
            self._waiting = None
        self._complete = not message.get("more_body")
        kind, part = policy_of(self._scope).body, message.get("body", b"")
        if kind != "upload":  # Uploads go to disk, and reserve their memory when they are read.
            self._hold(len(part))
        if kind == "samples":
            self._samples += self._samples_in(part)
            if self._complete and message["type"] == "http.request":
                await self._reservation.wait_for(self._samples * BYTES_PER_SAMPLE)
        return message

    def release(self) -> None:
        self._load.admitted.discard(self)
        self._load.spare_bytes += self._bytes
        self._reservation.release()

    def drop_if_stalled(self) -> None:
        if self._waiting and not self._dropped:
            since, task = self._waiting
            if task and time.monotonic() - since > STALLED_S:
                self._dropped = task.cancel()

    def _samples_in(self, part: bytes) -> int:
        """The most that this part of the body can hold: float32 samples, or values of JSON."""
        return len(part) // 4 if is_binary(self._scope) else commas_in(part)

    def _hold(self, size: int) -> None:
        if size > self._load.spare_bytes:
            self._load.drop_stalled()
            raise HTTPException(503, BUSY)
        self._bytes += size
        self._load.spare_bytes -= size


def policy_of(scope: Scope) -> Policy:
    """That of the route that took the request. Static files and unknown paths have the default."""
    return getattr(scope.get("route"), "policy", _DEFAULT_POLICY)
