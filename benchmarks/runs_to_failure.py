"""Monitoring, on twelve runs to failure and on healthy machines.

    python -m benchmarks.runs_to_failure [alarms] [paper] [forecasts]                                    through the API
    python -m benchmarks.runs_to_failure [in-process] [perturbed] [left-out] [sound] [healthy] [ablation]

With no argument it runs every part. Most of the time goes into measuring the healthy readings. When only the monitor
is being changed, set MEASUREMENTS_CACHE to a folder to keep the measurements, and empty it when they change.
"""

import io
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from app.core.baseline import Conditions
from app.core.dsp.levels import band_levels
from app.core.monitoring import Assessment, Measurement, Monitor, measure, source_from_run
from app.core.monitoring.settings import DEFAULTS, MonitorSettings
from app.core.signal import Signal
from app.signals import SignalFields
from benchmarks import forecast_rivals, healthy_plants, perturbations
from benchmarks.harness import REAL_DATA, Api, manifest, serve

START = datetime(2024, 1, 1, tzinfo=UTC)
LONG_WARNING = {"1_1", "1_3", "2_1", "2_2", "ims_2_1"}
"""These must warn at least 50 readings before they are critical."""
PAPERS_CHANGE_S = {"1_3": 11_360, "3_3": 3_130}
TASKS = {
    "A": ("1_1", "2_3", 2480),
    "B": ("1_1", "3_2", 1640),
    "C": ("1_2", "2_3", 2560),
    "D": ("2_1", "1_3", 11_360),
    "E": ("2_1", "3_3", 3130),
    "F": ("2_2", "1_3", 11_680),
}
"""The source, the target and the change point in seconds of the TK-KELM paper's Tables 2 and 4."""
GRID = list(itertools.product(np.arange(3, 6.1, 0.25).tolist(), (3, 4, 5), (0, 0.2, 0.4, 0.6)))
"""Of the threshold, the persistence and the drift share."""
BAND_GRID = list(itertools.product((0, 50, 70), (1, 2, 3), np.arange(2.5, 8.6, 0.5).tolist(), (3, 4, 5)))
"""Of the arguments of `band_alarm`."""
ABLATIONS = {
    "learning_factor": 1,
    "neighbour_share": 0,
    "drift_share": 0,
    "near_share": 1,
}
"""Values that take a rule out. The other rules guard cases that these runs lack, and each has a test."""


class Run(NamedTuple):
    name: str
    fields: SignalFields
    signal: Signal
    interval_s: float
    quiet_until: int
    alarm_by: int

    def timely(self, raised: int | None) -> bool:
        return raised is not None and self.quiet_until <= raised <= self.alarm_by

    def marked(self, raised: int | None) -> str:
        return f"{raised}" if self.timely(raised) else f"{raised} (miss)"

    def critical_in_time(self, raised: int | None, critical: int | None, last: int) -> bool:
        return critical is not None and raised + (50 if self.name in LONG_WARNING else 0) <= critical < last


class Outcome(NamedTuple):
    """Reading numbers, and the trend."""

    raised: int | None
    change_point: int | None
    critical: int | None
    alarms: int
    trend: dict[str, list]


@cache
def runs() -> dict[str, Run]:
    found = {}
    for row in manifest("runs"):
        name, fields = row["file"].removesuffix(".npz").removeprefix("pronostia_"), SignalFields(unit="g", **row)
        signal = fields.signal(np.load(REAL_DATA / "runs" / row["file"])["milli_g"] / 1000)
        found[name] = Run(name, fields, signal, float(row["interval_s"]), int(row["quiet_until"]), int(row["alarm_by"]))
    return found


def cached(key: str, readings: Iterable[Measurement]) -> list[Measurement]:
    """`readings`, which are not even made if MEASUREMENTS_CACHE holds them."""
    if not (folder := os.environ.get("MEASUREMENTS_CACHE")):
        return list(readings)
    file = Path(folder, f"{key}.json")
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(orjson.dumps(list(readings), default=list, option=orjson.OPT_SERIALIZE_NUMPY))
    return [Measurement(named, Conditions(*taken), *rest) for named, taken, *rest in orjson.loads(file.read_bytes())]


@cache
def measured(name: str, copy: str = "") -> list[Measurement]:
    """A run, or one of its `perturbations.COPIES`."""

    def readings() -> Iterator[Measurement]:
        signal = runs()[name].signal
        signal = perturbations.COPIES[copy].change(signal) if copy else signal
        for first in range(0, len(signal.samples), 100):
            yield from measure(signal.with_samples(signal.samples[first : first + 100]))

    return cached(f"{name} {copy}", readings())


def assessed(
    readings: Iterable[Measurement], settings: MonitorSettings, interval_s: float = 600
) -> Iterator[Assessment]:
    monitor = Monitor(settings=settings)
    return (monitor.update(number * interval_s, reading) for number, reading in enumerate(readings))


def changed(**values: float) -> MonitorSettings:
    """The default settings but for these, whichever method they belong to."""
    parts = {name: getattr(DEFAULTS, name) for name in ("detector", "sensor", "baseline")}
    for name, value in values.items():
        (owner,) = (owner for owner, part in parts.items() if hasattr(part, name))
        parts[owner] = replace(parts[owner], **{name: value})
    return MonitorSettings(**parts)


def replay(api: Api, asset: str, run: Run, **settings: object) -> Outcome:
    """Send a run to a new asset, a hundred readings at a time."""
    path = f"/v1/assets/{asset}"
    api.call("PUT", path, settings)
    for first in range(0, len(run.signal.samples), 100):
        start = datetime.fromtimestamp(START.timestamp() + first * run.interval_s, UTC).isoformat()
        rows = run.signal.samples[first : first + 100]
        api.post_rows(f"{path}/readings/batch", rows, start=start, interval_s=run.interval_s)
    alarms = [alarm for alarm in api.call("GET", f"{path}/alarms")["items"] if alarm["kind"] == "degradation"]
    times = [alarms[0][name] if alarms else None for name in ("raised_at", "change_point", "critical_at")]
    numbers = [
        time and round((datetime.fromisoformat(time) - START).total_seconds() / run.interval_s) for time in times
    ]
    return Outcome(*numbers, len(alarms), api.call("GET", f"{path}/trend", params={"max_points": 10_000}))


def first_lasting(high: np.ndarray, count: int) -> int | None:
    """The first reading after the hundredth that ends so many high ones in a row."""
    return next((last for last in range(99 + count, len(high)) if high[last + 1 - count : last + 1].all()), None)


def rms_alarm(run: Run) -> int | None:
    """Three readings in a row over the mean plus three sigma of the first hundred."""
    rms = run.signal.samples.std(axis=1)
    return first_lasting(rms > rms[:100].mean() + 3 * rms[:100].std(), 3)


def band_alarm(run: Run, first: int = 70, bands: int = 2, limit_db: float = 3.5, count: int = 3) -> int | None:
    """The strongest simple rival: the most risen bands average `limit_db` over their medians, `count` times in a row.

    The medians are of readings `first` to 99. The defaults are the best of `BAND_GRID` on these same runs.
    """
    levels = levels_of(run.name)
    rises = np.sort(levels - np.median(levels[first:100], axis=0))
    return first_lasting(rises[:, -bands:].mean(axis=1) >= limit_db, count)


@cache
def levels_of(name: str) -> np.ndarray:
    return band_levels(runs()[name].signal.samples).bands_db


def show(*cells: object) -> None:
    print("|", " | ".join("none" if cell is None else str(cell) for cell in cells), "|", flush=True)


def alarms(api: Api) -> None:
    show("Run", "Window", "Alarm", "Change point", "Critical", "Last running", "Sample rate only", "Bands", "RMS")
    counts = np.zeros(6, int)
    for run in runs().values():
        seen = replay(api, run.name, run, **run.fields.stated())
        bare = replay(api, f"bare-{run.name}", run, sample_rate_hz=run.fields.sample_rate_hz)
        last = max(number for number, state in enumerate(seen.trend["data_state"]) if state != "stopped")
        firsts = (seen.raised, bare.raised, band_alarm(run), rms_alarm(run))
        counts += [*map(run.timely, firsts), run.critical_in_time(seen.raised, seen.critical, last), seen.alarms == 1]
        ours, *others = map(run.marked, firsts)
        show(run.name, f"{run.quiet_until}-{run.alarm_by}", ours, seen.change_point, seen.critical, last, *others)
        if run.name in PAPERS_CHANGE_S:
            low, high = run.quiet_until * run.interval_s, PAPERS_CHANGE_S[run.name]
            print(f"  its change point, {seen.change_point * run.interval_s:.0f} s, must lie in {low:.0f}-{high} s")
    summary = (
        "Of 12: {} timely, {} with the sample rate only, {} by bands, {} by RMS; {} critical in time; {} one alarm"
    )
    print(summary.format(*counts))


def followed(run: Run, settings: MonitorSettings, copy: str = "") -> tuple[int | None, int | None, int | None, int]:
    """In process: the numbers of the first alarm, its change point, the critical and the last running reading."""
    numbers = range(len(run.signal.samples))[perturbations.COPIES[copy].rows if copy else slice(None)]
    interval_s = run.interval_s * numbers.step
    seen = list(zip(numbers, assessed(measured(run.name, copy), settings, interval_s), strict=True))
    raised, change_point = next(
        ((number, numbers[round(one.change_point_s / interval_s)]) for number, one in seen if one.raised), (None, None)
    )
    critical = next((number for number, one in seen if one.escalated), None)
    return raised, change_point, critical, max(number for number, one in seen if one.data_state != "stopped")


def in_process() -> None:
    show("Run", "Window", "Alarm", "Change point", "Critical", "Last running", "Bands", "RMS")
    for run in runs().values():
        raised, *rest = followed(run, DEFAULTS)
        rivals = map(run.marked, (band_alarm(run), rms_alarm(run)))
        show(run.name, f"{run.quiet_until}-{run.alarm_by}", run.marked(raised), *rest, *rivals)


def first_alarm(run: Run, settings: MonitorSettings) -> int | None:
    """If it comes by the end of the run's window."""
    seen = assessed(measured(run.name)[: run.alarm_by + 1], settings, run.interval_s)
    return next((number for number, one in enumerate(seen) if one.raised), None)


def left_out() -> None:
    """Choose the tuning on eleven runs, and score the twelfth. Of those that tie, the most central is taken."""

    def monitor_alarm(run: Run, level: float, count: int, share: float) -> int | None:
        return first_alarm(run, changed(threshold_db=level, persistence=count, drift_share=share))

    show("Detector", "Timely with each run left out", "Missed", "Tunings that reach 11 on all runs")
    for title, alarm, grid in (("Bands", band_alarm, BAND_GRID), ("Brinell", monitor_alarm, GRID)):
        timely = np.array([[run.timely(alarm(run, *point)) for run in runs().values()] for point in grid])
        places, missed = (np.array(grid) - np.mean(grid, axis=0)) / np.std(grid, axis=0), []
        for column, name in enumerate(runs()):
            scores = np.delete(timely, column, axis=1).sum(axis=1)
            best = np.flatnonzero(scores == scores.max())
            chosen = best[np.linalg.norm(places[best] - places[best].mean(axis=0), axis=1).argmin()]
            missed += [] if timely[chosen, column] else [name]
        show(title, 12 - len(missed), ", ".join(missed), f"{(timely.sum(axis=1) >= 11).sum()} of {len(grid)}")


def perturbed() -> None:
    """The same runs as another gateway might have recorded them, in process."""
    show("Copy", "Timely", "Early", "Late", "Critical in time")
    for title in perturbations.COPIES:
        early, late, critical = [], [], 0
        for run in runs().values():
            raised, _, escalated, last = followed(run, DEFAULTS, title)
            if raised is None:
                late.append(f"{run.name} never")
            elif not run.timely(raised):
                off = max(run.quiet_until - raised, raised - run.alarm_by)
                (early if raised < run.quiet_until else late).append(f"{run.name} by {off}")
            critical += escalated is not None and escalated < last
        show(title, 12 - len(early) - len(late), ", ".join(early), ", ".join(late), critical)


@cache
def uploaded(api: Api, name: str) -> str:
    """The name of this run as a forecaster's source."""
    file, run = io.BytesIO(), runs()[name]
    np.save(file, run.signal.samples)
    api.call("PUT", f"/v1/forecasters/{name}", data=run.fields.stated(), files={"file": ("run.npy", file.getvalue())})
    return name


def paper(api: Api) -> None:
    show("Task", "Source", "Target", "Table 4", "`paper` change point", "`paper` alarm", "`auto` change point")
    for task, (source, target, published_s) in TASKS.items():
        run = runs()[target]
        settings = run.fields.stated() | {"forecaster": uploaded(api, source)}
        literal, ours = (replay(api, f"{name}-{task}", run, recipe=name, **settings) for name in ("paper", "auto"))
        numbers = (literal.change_point, literal.raised, ours.change_point)
        show(task, source, target, f"{published_s} s", *(n and f"{n * run.interval_s:.0f} s" for n in numbers))


def forecasts(api: Api) -> None:
    """MAPE in percent from the change point on, one reading ahead and ten. Only the first column uses the API."""
    show("Task", "API, one ahead", *forecast_rivals.NAMES, "Shipped source")
    for task, (source, target, _) in TASKS.items():
        run = runs()[target]
        seen = replay(api, f"forecast-{task}", run, forecaster=uploaded(api, source), **run.fields.stated())
        pairs = list(zip(seen.trend["indicator"], seen.trend["forecast"], strict=True))[seen.change_point :]
        actual, forecast = np.array([pair for pair in pairs if pair[0] is not None]).T
        own, shipped = (
            forecast_rivals.errors(measured(target), taught, seen.change_point)
            for taught in (source_from_run(measured(source)), None)
        )
        cells = [f"{near:.1f} / {far:.1f}" for near, far in (*own.values(), shipped["TK-KELM"])]
        show(task, f"{forecast_rivals.mape(actual, forecast, 1):.1f}", *cells)


def sound(machines: int = 700) -> None:
    """How many healthy machines are taken for already damaged, in the readings that would report it."""
    lives = (cached(f"first {seed}", healthy_plants.first_readings(seed, 20)) for seed in range(machines))
    alarmed = sum(any(one.raised for one in assessed(life, DEFAULTS)) for life in lives)
    print(f"{alarmed} of {machines} healthy machines are reported as already damaged")


def simulated_lives(count: int) -> Iterator[list[Measurement]]:
    return (cached(f"life {seed}", healthy_plants.simulated_life(seed, 1000)) for seed in range(1000, 1000 + count))


def false_alarms(lives: Iterable[Sequence[Measurement]], settings: MonitorSettings) -> list[int]:
    """How many readings there are, and how many raise an alarm, are in alarm and are in `sensor_fault`."""
    seen = (one for life in lives for one in assessed(life, settings))
    rows = [(1, one.raised, one.condition in ("warning", "critical"), one.data_state == "sensor_fault") for one in seen]
    return np.sum(rows, axis=0).tolist()


def healthy() -> None:
    ims = runs()["ims_2_1"].signal
    early = ims.with_samples(ims.samples[:500])
    cuts = (cached(f"cuts {seed}", healthy_plants.random_cuts(early, seed, 5000)) for seed in range(20))
    show("Machines", "Readings", "Alarms", "Readings in alarm", "Readings in `sensor_fault`")
    show("Cuts of IMS 0-499", *false_alarms(cuts, DEFAULTS))
    show("Simulated", *false_alarms(simulated_lives(120), DEFAULTS))


def ablation() -> None:
    """Each of `ABLATIONS` in turn."""
    lives = list(simulated_lives(60))
    show("Change", "Timely", "Critical in time", "Alarms on 60 healthy machines")
    for change in ({}, *({name: value} for name, value in ABLATIONS.items())):
        settings = changed(**change)
        outcomes = [(run, *followed(run, settings)) for run in runs().values()]
        timely = sum(run.timely(raised) for run, raised, *_ in outcomes)
        critical = sum(run.critical_in_time(raised, critical, last) for run, raised, _, critical, last in outcomes)
        show(change or None, timely, critical, false_alarms(lives, settings)[1])


def main(wanted: list[str]) -> None:
    served = {"alarms": alarms, "paper": paper, "forecasts": forecasts}
    local = {
        part.__name__.replace("_", "-"): part for part in (in_process, perturbed, left_out, sound, healthy, ablation)
    }
    if unknown := set(wanted) - {*served, *local}:
        sys.exit(f"Unknown part {unknown.pop()!r}.\n{__doc__}")
    if parts := [part for name, part in served.items() if name in wanted or not wanted]:
        with serve(log_level="warning") as api:
            for part in parts:
                part(api)
    for name, part in local.items():
        if name in wanted or not wanted:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
