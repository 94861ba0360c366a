"""Monitoring from sparse readings, on twelve runs to failure and on healthy machines.

    python -m benchmarks.sparse_readings [--in-process] [runs] [healthy]

It goes through the API unless told otherwise. In process, MEASUREMENTS_CACHE is as in `runs_to_failure`.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from app.core.monitoring import Measurement, Monitor, measure
from app.core.signal import Signal
from benchmarks import healthy_plants
from benchmarks.harness import Api, serve
from benchmarks.runs_to_failure import Run, cached, runs, show

DAY_S = 86400.0
START = datetime.fromisoformat("2018-01-01T00:00:00Z")
ROUTES = {"monthly": (24, 30 * DAY_S), "weekly": (52, 7 * DAY_S)}
"""The readings taken of each run, and their interval."""
PLANTS = {"monthly": (60, 48, 30 * DAY_S), "weekly": (60, 104, 7 * DAY_S), "daily": (36, 365, DAY_S)}
"""The points, the readings of each, and their interval."""
STOPPED_READINGS = {"ims_2_1": 2}
"""At the end of a run."""

Alarms = list[tuple[int, str]]
"""The number of the reading that raised each, and its kind."""
Follower = Callable[[str, Sequence[Signal], float], Alarms]
"""Takes a new point's name, its readings and their interval."""


def raised(readings: Iterable[Measurement], interval_s: float) -> Alarms:
    """Each time that a concern begins."""
    monitor, alarms, standing = Monitor(), [], set()
    for number, reading in enumerate(readings):
        concerns = monitor.update(number * interval_s, reading).concerns
        alarms += [(number, one.kind) for one in concerns if one.key not in standing]
        standing = {one.key for one in concerns}
    return alarms


def in_process(name: str, signals: Sequence[Signal], interval_s: float) -> Alarms:
    return raised(cached(name, (measure(signal)[0] for signal in signals)), interval_s)


def served(api: Api, name: str, signals: Sequence[Signal], interval_s: float) -> Alarms:
    first, path = signals[0], f"/v1/assets/{name}"
    speed = {"rpm": first.rpm} if first.rpm else dict(zip(("rpm_min", "rpm_max"), first.rpm_range, strict=True))
    api.call("PUT", path, {"sample_rate_hz": first.sample_rate_hz, "unit": "g", **speed, **asdict(first.orders)})
    for number in range(0, len(signals), 50):
        start = (START + timedelta(seconds=number * interval_s)).isoformat()
        rows = np.array([signal.samples for signal in signals[number : number + 50]])
        api.post_rows(f"{path}/readings/batch", rows, start=start, interval_s=interval_s)
    return sorted(
        (round((datetime.fromisoformat(alarm["raised_at"]) - START).total_seconds() / interval_s), alarm["kind"])
        for alarm in api.call("GET", f"{path}/alarms")["items"]
    )


def twice_the_first(signals: Sequence[Signal]) -> Alarms:
    """The rule of thumb: each time that the RMS comes to twice the first reading's."""
    rms = np.array([signal.samples.std() for signal in signals])
    return [(int(number), "degradation") for number in np.flatnonzero(np.diff((rms >= 2 * rms[0]) * 1) > 0) + 1]


def thinned(run: Run, count: int) -> tuple[list[int], list[Signal]]:
    """Evenly spaced readings that end on the last running one, with their numbers in the run."""
    rows = run.signal.samples
    numbers = np.linspace(0, len(rows) - 1 - STOPPED_READINGS.get(run.name, 0), count).round().astype(int).tolist()
    return numbers, [run.signal.with_samples(rows[number]) for number in numbers]


def to_failure(follow: Follower) -> None:
    for route, (count, interval_s) in ROUTES.items():
        show(f"Run, {route}", "Quiet until", "Alarm", "Twice the first RMS")
        scores = np.zeros((2, 2), int)
        for run in runs().values():
            numbers, signals = thinned(run, count)
            quiet = int(np.searchsorted(numbers, run.quiet_until))
            both = follow(f"{route}-{run.name}", signals, interval_s), twice_the_first(signals)
            firsts = [next((number for number, kind in alarms if kind == "degradation"), None) for alarms in both]
            scores += [[first in range(quiet, end) for end in (count, count - 1)] for first in firsts]
            show(run.name, quiet, *firsts)
        summary = "Of 12, {} alarm and not early, {} before the last reading. Twice the first RMS: {} and {}."
        print(summary.format(*scores.ravel()))


def healthy(follow: Follower) -> None:
    show("Read", "Point-years", "Alarms", "In 20 point-years", "The same by twice the first RMS")
    for route, (points, count, interval_s) in PLANTS.items():
        ours = theirs = 0
        for seed in range(points):
            signals = list(healthy_plants.seasonal_life(seed, interval_s, count))
            ours += len(follow(f"{route}-plant-{seed}", signals, interval_s))
            theirs += len(twice_the_first(signals))
        years = points * count * interval_s / healthy_plants.YEAR_S
        show(route, f"{years:.0f}", ours, f"{20 * ours / years:.2f}", f"{20 * theirs / years:.1f}")


def main(arguments: list[str]) -> None:
    parts = {"runs": to_failure, "healthy": healthy}
    if unknown := set(arguments) - {*parts, "--in-process"}:
        sys.exit(f"Unknown argument {unknown.pop()!r}.\n{__doc__}")
    wanted = [parts[name] for name in arguments if name in parts] or parts.values()
    if "--in-process" in arguments:
        for part in wanted:
            part(in_process)
        return
    with serve(log_level="warning") as api:
        for part in wanted:
            part(partial(served, api))


if __name__ == "__main__":
    main(sys.argv[1:])
