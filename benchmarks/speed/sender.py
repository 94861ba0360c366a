"""Readings of a simulated machine, as requests."""

from datetime import UTC, datetime, timedelta
from functools import cache
from urllib.parse import urlencode

import numpy as np
import orjson

from app.core.simulation import Machine
from benchmarks.harness import Service
from benchmarks.speed.services import BINARY, wire

RATE = 25_600
FIELDS = {"sample_rate_hz": RATE, "unit": "g", "rpm": 1800, "bearing": "6205"}
SAMPLES, INTERVAL_S = 2560, 10
START = datetime(2020, 1, 1, tzinfo=UTC)
_BATCH_SAMPLES = 500 * SAMPLES

_MACHINE = Machine.random(0, bearing="6205", rpm=1800, sample_rate_hz=RATE)


@cache
def batch_of(samples: int = SAMPLES, wear: float = 0) -> np.ndarray:
    """About 5 MB of readings, one a row."""
    faults, seeds = {"outer_race": wear} if wear else {}, range(_BATCH_SAMPLES // samples)
    return np.array([_MACHINE.record(samples / RATE, faults, seed=seed).samples for seed in seeds])


@cache
def texts_of(samples: int) -> list[bytes]:
    return [orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY) for row in batch_of(samples)]


class Sender:
    """Makes one asset's requests, each with new times."""

    def __init__(self, api: Service, name: str, samples: int = SAMPLES) -> None:
        self.api, self.name, self.path, self.sent = api, name, f"/v1/assets/{name}", 0
        self.rows, self.texts = batch_of(samples), texts_of(samples)
        api.call("PUT", self.path, FIELDS)
        while self.status()["condition"] == "learning":  # The baseline's waveforms are all kept, which costs more.
            self.send(self.rows)

    def send(self, rows: np.ndarray) -> None:
        self.api.post_rows(f"{self.path}/readings/batch", rows, start=self.take(len(rows)), interval_s=INTERVAL_S)

    def single(self) -> bytes:
        return wire(self.api, f"{self.path}/readings", self.json())

    def json_batch(self) -> bytes:
        readings = b",".join(self.json() for _ in range(len(self.rows) // 5))
        return wire(self.api, f"{self.path}/readings/batch", b'{"readings":[%b]}' % readings)

    def batch(self) -> bytes:
        query = {"window": self.rows.shape[1], "start": self.take(len(self.rows)), "interval_s": INTERVAL_S}
        return wire(self.api, f"{self.path}/readings/batch?{urlencode(query)}", self.rows.tobytes(), BINARY)

    def json(self) -> bytes:
        return b'{"samples":%b,"time":"%b"}' % (self.texts[self.sent % len(self.texts)], self.take(1).encode())

    def take(self, readings: int) -> str:
        """The time of the first of the next readings."""
        self.sent += readings
        return (START + timedelta(seconds=INTERVAL_S * (self.sent - readings))).isoformat()

    def status(self) -> dict[str, object]:
        return self.api.call("GET", f"{self.path}/status")

    def check(self) -> None:
        """Every reading was stored and assessed: a late one would have cost less."""
        status = self.status()
        if (status["readings"], status["late_readings"], status["data_state"]) != (self.sent, 0, "ok"):
            raise RuntimeError(f"sent {self.sent} readings, but the status is {status}")
