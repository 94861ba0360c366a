import asyncio
import threading

import httpx
import pytest

from app.core.parallel import CORES
from app.platform.http import load
from benchmarks.harness import wait_for
from tests.support.in_process import refusal


def while_bodies_hang(api, count, first_part, probe):
    """What `probe(http)` gives while `count` requests are in mid-body, and then the statuses of those."""

    async def run():
        release, begun = asyncio.Event(), asyncio.Semaphore(0)

        async def body():
            yield first_part
            begun.release()
            await release.wait()

        async with httpx.AsyncClient(transport=httpx.ASGITransport(api.http.app), base_url="http://localhost") as http:
            hanging = [asyncio.create_task(http.post("/v1/diagnose", content=body())) for _ in range(count)]
            for _ in hanging:
                await begun.acquire()
            result = await probe(http)
            release.set()
            return result, [answer.status_code for answer in await asyncio.gather(*hanging)]

    return api.http.portal.call(run)


@pytest.mark.parametrize(("settings", "count"), [({"max_concurrent_requests": 3}, 3), ({"max_body_bytes": 1000}, 4)])
def test_past_a_limit_requests_are_refused_while_healthz_answers(start_api, settings, count):
    api = start_api(**settings)

    async def probe(http):
        return await http.post("/v1/diagnose", content=b" " * 500), await http.get("/healthz")

    (refused, alive), statuses = while_bodies_hang(api, count, b" " * 900, probe)
    assert "again" in refusal(refused, 503)
    assert int(refused.headers["retry-after"]) > 0
    assert alive.is_success
    assert statuses == [422] * count
    refusal(api.http.post("/v1/diagnose", content=b" " * 1000), 422)


def test_senders_that_went_silent_lose_their_places(start_api, monkeypatch):
    api = start_api(max_concurrent_requests=2)

    async def probe(http):
        monkeypatch.setattr(load, "STALLED_S", -1)
        await http.get("/v1/jobs")
        for _ in range(20):  # Turns of the loop, in which the two are answered.
            await asyncio.sleep(0)
        return await http.get("/v1/jobs")

    answer, statuses = while_bodies_hang(api, 2, b"{", probe)
    assert (answer.status_code, statuses) == (200, [408, 408])


def test_short_analyses_take_turns_and_long_ones_take_none(api):
    analyse, release, running = api.runtime.part(load.Load).analyse, threading.Event(), []

    def held():
        running.append(None)
        release.wait(30)

    async def run():
        long = [asyncio.create_task(analyse(held, 10**6)) for _ in range(CORES + 1)]
        await asyncio.to_thread(wait_for, lambda: len(running) == CORES + 1, "long work", 30)
        short = [asyncio.create_task(analyse(held, 25_600)) for _ in range(3 * CORES)]
        await asyncio.to_thread(wait_for, lambda: len(running) >= 2 * (CORES + 1), "short work", 30)
        await analyse(list, 10**6)
        at_once = len(running)
        release.set()
        await asyncio.gather(*long, *short)
        return at_once

    assert api.http.portal.call(run) == 2 * (CORES + 1)
    assert len(running) == 4 * CORES + 1
