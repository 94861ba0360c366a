"""Prometheus metrics: the counts and durations of requests, and the text that `/metrics` answers.

prometheus-client chooses its multiprocess mode when it is imported. So only this module imports it, and only after
`share_between_processes` has had its turn.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from app.platform.runtime import Runtime

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_RESERVED_BYTES = {"counter": 1 << 18, "histogram": 1 << 22}
"""Room for about a thousand combinations of method, route and status."""


@dataclass(frozen=True)
class Gauge:
    """A quantity's present value. With a `label`, `values` has one for each of the label's values."""

    name: str
    meaning: str
    values: float | Mapping[Any, int]
    label: str | None = None


class RequestMetrics:
    """The requests of this process, or of all that `share_between_processes`."""

    def __init__(self, _runtime: Runtime) -> None:
        from prometheus_client import CollectorRegistry, Counter, Histogram
        from prometheus_client.multiprocess import MultiProcessCollector

        own, labels = CollectorRegistry(), ("method", "route", "status")
        count = Counter("brinell_http_requests", "Requests answered.", labels, registry=own)
        seconds = Histogram(
            "brinell_http_request_duration_seconds", "Time to answer.", labels, registry=own, buckets=_BUCKETS_S
        )
        self._series = cache(lambda *values: (count.labels(*values), seconds.labels(*values)))
        self._collector = MultiProcessCollector(None) if _FOLDER_VARIABLE in os.environ else own  # type: ignore[no-untyped-call]

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        count, durations = self._series(method, route, status)
        count.inc()
        durations.observe(seconds)

    def exposition(self, gauges: Iterable[Gauge]) -> bytes:
        """The requests and the `gauges`, in Prometheus's text format."""
        from prometheus_client import generate_latest
        from prometheus_client.core import GaugeMetricFamily

        families = list(self._collector.collect())
        for gauge in gauges:
            family = GaugeMetricFamily(gauge.name, gauge.meaning, labels=[gauge.label] if gauge.label else [])
            values = gauge.values if isinstance(gauge.values, Mapping) else {"": gauge.values}
            for key, value in values.items():
                family.add_metric([key], value)
            families.append(family)
        return generate_latest(_Collected(families))


@dataclass(frozen=True)
class _Collected:
    families: list[Any]

    def collect(self) -> list[Any]:
        return self.families


def share_between_processes(folder: Path) -> None:
    """Add this process's counts to those of the others that use `folder`. The first to start counts from zero."""
    folder.mkdir(parents=True, exist_ok=True)
    files = list(folder.glob("*_[0-9]*.db"))
    if not any(_is_another_process(int(file.stem.rpartition("_")[2])) for file in files):
        for file in files:
            file.unlink(missing_ok=True)
    # prometheus-client would map sparse files, and a write to one of those on a full disk kills the process.
    for kind, size in _RESERVED_BYTES.items():
        if not (file := folder / f"{kind}_{os.getpid()}.db").exists():
            file.write_bytes(bytes(size))
    os.environ[_FOLDER_VARIABLE] = str(folder.resolve())


def _is_another_process(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return pid != os.getpid()
