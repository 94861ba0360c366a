"""A plant of 1,000 assets sends three-axis readings at a steady rate, while models are trained without a pause.

python -m benchmarks.soak [--seconds 600] [--assets 1000] [--rate 60]

Keys are on. Some bearings fail on the way, and a webhook and a destination of messages, both on loopback, hear of it.
Readings are sent on a schedule and timed from when they were due, so a stall counts against every one that it delays.
It fails on any error, a lost reading, a backlog, a missed or untold alarm, or an API process that grows or passes
450 MB.
"""

import argparse
import http.client
import itertools
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import get_args

import numpy as np
import orjson

from app.core.signal import Direction
from app.core.simulation import Machine, simulate
from app.platform.events.outbox import EventType
from benchmarks.harness import Service, serve, wait_for
from benchmarks.speed.measure import status_mb
from tests.support.receiver import Receiver, receiving

FIELDS = {"sample_rate_hz": 25_600, "unit": "g", "rpm": 1797, "bearing": "6205"}
LABELS = ("normal", "outer_race", "inner_race", "ball")
START = datetime(2025, 1, 1, tzinfo=UTC)
DURATION_S, INTERVAL = 0.25, timedelta(days=1)
"""A reading is long enough for the whole analysis."""
MACHINES, TAKES = 10, 31
"""Assets share out this many machines, and draw from this many recordings of each."""
FAILING, SOUND_SHARE = 21, 0.7
"""One asset in so many has a damaged outer race, once this share of the run is over."""
SENDERS = 16
MOST_MB, MOST_GROWTH_MB = 450, 10
MOST_MEDIAN_S = 1.0
"""A longer wait for most readings means that they come faster than they are stored."""

Request = tuple[str, str, bytes | None]


class Soak:
    def __init__(self, api: Service, seconds: float) -> None:
        self.api, self.key = api, api.require_key()
        self.seconds, self.began = seconds, 0.0
        self.latencies: defaultdict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []
        self.memory_mb: list[float] = []
        self.trainings = 0
        self.over = threading.Event()

    def send(
        self, kind: str, per_second: float, request: Callable[[int], Request], first: int = 0, step: int = 1
    ) -> None:
        """On one connection, send every `step`-th request of a schedule."""
        headers = self.key | {"content-type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.api.http.base_url.port, timeout=60)) as connection:
            for number in range(first, int(self.seconds * per_second), step):
                method, path, body = request(number)
                due = self.began + number / per_second
                time.sleep(max(due - time.perf_counter(), 0))
                try:
                    connection.request(method, path, body, headers)
                    answer = connection.getresponse()
                    answer.read()
                    if answer.status != 200:
                        self.errors.append(f"{kind}: {answer.status}")
                except (OSError, http.client.HTTPException) as error:
                    self.errors.append(f"{kind}: {error!r}")
                    connection.close()
                self.latencies[kind].append(time.perf_counter() - due)

    def train(self) -> None:
        for seed in itertools.count():
            if self.over.is_set():
                return
            job = self.api.call("POST", "/v1/models/plant/train", {"sources": ["rig"], "target": "site", "seed": seed})
            if (ended := self.api.finished(job))["status"] != "succeeded":
                self.errors.append(f"training: {ended['error']}")
            self.trainings += 1

    def watch_memory(self) -> None:
        while not self.over.wait(0.5):
            self.memory_mb.append(status_mb(self.api.process.pid, "VmRSS"))


def machine_of(asset: int) -> str:
    return f"machine-{asset // 4}"


def prepare(api: Service, assets: int) -> None:
    """Register the plant and train a first model."""
    for name, seed in (("rig", 1), ("site", 2)):
        signals = {label: simulate(label, seed=seed, duration_s=10, sample_rate_hz=25_600) for label in LABELS}
        api.upload(name, [(signal.samples, {"label": label, **FIELDS}) for label, signal in signals.items()])
    api.train("plant", sources=["rig"], target="site")
    for asset in range(assets):
        api.call("PUT", f"/v1/assets/point-{asset}", FIELDS | {"machine": machine_of(asset)})


def recorded(machine: Machine, faults: dict[str, float]) -> list[bytes]:
    """The channels of each take, as JSON."""
    takes = (
        {axis: machine.record(DURATION_S, faults, seed=take, direction=axis).samples for axis in get_args(Direction)}
        for take in range(TAKES)
    )
    return [orjson.dumps(channels, option=orjson.OPT_SERIALIZE_NUMPY) for channels in takes]


def run(soak: Soak, assets: int, rate: float) -> None:
    prepare(soak.api, assets)
    machines = [Machine.random(seed, bearing="6205", rpm=1797, sample_rate_hz=25_600) for seed in range(MACHINES)]
    sound, damaged = ([recorded(machine, faults) for machine in machines] for faults in ({}, {"outer_race": 5}))
    windows = [machines[0].record(0.1, seed=take).samples.tolist() for take in range(TAKES)]
    questions = [orjson.dumps(FIELDS | {"model": "plant", "samples": window}) for window in windows]

    def reading(number: int) -> Request:
        turn, asset = divmod(number, assets)
        failed = asset % FAILING == 0 and number >= SOUND_SHARE * soak.seconds * rate
        channels = (damaged if failed else sound)[asset % MACHINES][(turn + asset) % TAKES]
        taken = (START + turn * INTERVAL).isoformat().encode()
        return "POST", f"/v1/assets/point-{asset}/readings", b'{"time":"%s","channels":%s}' % (taken, channels)

    schedules = [
        *(("reading", rate, reading, first, SENDERS) for first in range(SENDERS)),
        ("diagnosis", 20, lambda number: ("POST", "/v1/diagnose", questions[number % TAKES])),
        ("status", 20, lambda number: ("GET", f"/v1/assets/point-{number % assets}/status", None)),
        ("fleet page", 1, lambda _: ("GET", "/v1/assets", None)),
        ("metrics", 0.2, lambda _: ("GET", "/metrics", None)),
    ]
    with ThreadPoolExecutor(len(schedules) + 2) as pool:
        beside = [pool.submit(soak.train), pool.submit(soak.watch_memory)]
        soak.began = time.perf_counter()
        try:
            for sender in [pool.submit(soak.send, *schedule) for schedule in schedules]:
                sender.result()
        finally:
            soak.over.set()
        for task in beside:
            task.result()


def report(soak: Soak, assets: int) -> bool:
    """Print what was measured, and say whether it passes."""
    for kind, seconds in soak.latencies.items():
        median, p99, most = np.percentile(seconds, [50, 99, 100]) * 1e3
        print(f"{kind:10} {len(seconds):8,} requests  median {median:6.1f} ms  p99 {p99:7.1f} ms  most {most:7.1f} ms")
    fleet = soak.api.call("GET", "/v1/assets", params={"limit": assets})["items"]
    lost = len(soak.latencies["reading"]) - sum(status["readings"] for status in fleet)
    print(f"{soak.trainings} trainings; {lost} readings lost; errors: {dict(Counter(soak.errors)) or 'none'}")
    print(f"conditions at the end: {dict(Counter(status['condition'] for status in fleet))}")
    fifths = [float(np.median(part)) for part in np.array_split(soak.memory_mb, 5)]
    print("API memory by fifths of the run:", *map(round, fifths), f"MB; most {max(soak.memory_mb):.0f} MB")
    flat = fifths[-1] - fifths[1] <= MOST_GROWTH_MB  # In the first fifth, threads and caches are still being made.
    kept_up = np.median(soak.latencies["reading"]) <= MOST_MEDIAN_S
    return not soak.errors and not lost and kept_up and flat and max(soak.memory_mb) <= MOST_MB


def report_alarms(api: Service, assets: int, webhook: Receiver, messages: Receiver) -> bool:
    """Print who was told of what, and say whether each failed bearing raised an alarm of which both heard."""
    for path in ("/v1/webhooks", "/v1/destinations"):
        wait_for(lambda path=path: not api.call("GET", path)["items"][0]["undelivered"], "the last notifications")
    alarmed = {alarm["machine"] for alarm in api.call("GET", "/v1/alarms", params={"limit": 10_000})["items"]}
    failed = {machine_of(asset) for asset in range(0, assets, FAILING)}
    posted = {event["data"]["machine"] for event in webhook.accepted if event["type"] == "alarm.raised"}
    written = set(re.findall(r"machine-\d+", str(messages.accepted)))
    print(f"{len(failed & alarmed)} of {len(failed)} failed machines alarmed, and {len(alarmed - failed)} sound ones")
    print(f"the webhook had {len(webhook.accepted):,} events, and was told of {len(posted & alarmed)} of those")
    print(f"the destination had {len(messages.accepted):,} messages, which named {len(written & alarmed)}")
    return failed <= alarmed <= posted & written


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--assets", type=int, default=1000)
    parser.add_argument("--rate", type=float, default=60, help="readings a second, over the whole plant")
    options = parser.parse_args()
    with receiving() as webhook, receiving() as messages:
        destination = messages.url.replace("http", "plant=json")
        with serve(log_level="warning", webhook_allow=webhook.url, destinations=destination) as api:
            soak = Soak(api, options.seconds)
            api.call("POST", "/v1/webhooks", {"url": webhook.url, "events": get_args(EventType)})
            run(soak, options.assets, options.rate)
            passes = report(soak, options.assets), report_alarms(api, options.assets, webhook, messages)
    raise SystemExit(not all(passes))


if __name__ == "__main__":
    main()
