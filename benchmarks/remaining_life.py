"""Remaining life on twelve runs to failure, each left out of all that is fitted and calibrated.

    python -m benchmarks.remaining_life

It runs in process, since a service has only the shipped model, which was fitted on these runs. MEASUREMENTS_CACHE is as
in `runs_to_failure`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from app.core.learning.mmd import rbf
from app.core.monitoring import Monitor
from app.core.prognosis import LevelHistory, LifeModel, Source, StoredReading, source_from_failure
from app.core.prognosis.life import QUANTILES, SETTINGS
from benchmarks.runs_to_failure import measured, runs, show

ASKED = 30
SPARSE_READINGS, MONTH_S = 24, 30 * 86_400


@dataclass(frozen=True, eq=False)
class Failure:
    """A run's running readings. The bearing fails at the last."""

    name: str
    readings: list[StoredReading]
    alarm_s: float
    fitted_s: float | None = None

    @property
    def rig(self) -> str:
        """IMS, or one of PRONOSTIA's three speeds and loads."""
        return self.name.split("_")[0]

    @property
    def failed_s(self) -> float:
        return self.readings[-1].time_s

    def source(self) -> Source:
        return source_from_failure(self.readings, self.alarm_s, self.failed_s, self.fitted_s)

    @cached_property
    def histories(self) -> list[LevelHistory]:
        """At up to `ASKED` evenly spaced readings, from the alarm until before the last, that get an estimate."""
        first = next(number for number, one in enumerate(self.readings) if one.time_s >= self.alarm_s)
        asked = set(np.linspace(first, len(self.readings) - 1, ASKED, endpoint=False).astype(int))
        history, found = LevelHistory(), []
        for number, reading in enumerate(self.readings[:-1]):
            history.update(*reading)
            if number in asked and history.tells_life(self.alarm_s):
                found.append(LevelHistory.from_json(history.to_json()))
        return found

    @cached_property
    def times_s(self) -> np.ndarray:
        return np.array([history.trend.last_s for history in self.histories])

    @cached_property
    def ages_s(self) -> np.ndarray:
        return np.array([history.age_s(self.fitted_s) for history in self.histories])

    @cached_property
    def log_shares(self) -> np.ndarray:
        return np.log((self.failed_s - self.times_s) / self.ages_s)

    @cached_property
    def features(self) -> np.ndarray:
        return np.vstack([one.features(one.age_s(self.fitted_s)) for one in self.histories])

    @cached_property
    def rms_rise(self) -> tuple[np.ndarray, np.ndarray]:
        """The readings' times, and their RMS in dB over its median before the alarm."""
        times, levels = np.array([(one.time_s, one.indicators["overall_db"]) for one in self.readings]).T
        return times, levels - np.median(levels[times <= max(self.alarm_s, times[0])])

    def sparse(self) -> "Failure":
        """As evenly spaced readings a month apart, with the alarm at the first of them that follows it."""
        numbers = np.linspace(0, len(self.readings) - 1, SPARSE_READINGS).round().astype(int)
        kept = [self.readings[number] for number in numbers]
        alarm = next(month for month, one in enumerate(kept) if one.time_s >= self.alarm_s)
        monthly = [one._replace(time_s=month * MONTH_S) for month, one in enumerate(kept)]
        return Failure(self.name, monthly, alarm * MONTH_S)

    def watched_late(self, share: float, fitted_s: float | None) -> "Failure":
        """As a life of five years, monitored only from that share of the way to its alarm."""
        stretch = 60 * MONTH_S / self.failed_s
        kept = [
            one._replace(time_s=one.time_s * stretch) for one in self.readings if one.time_s >= share * self.alarm_s
        ]
        return Failure(self.name, kept, self.alarm_s * stretch, fitted_s)


@cache
def failures() -> list[Failure]:
    found = []
    for run in runs().values():
        monitor, readings, alarms_s = Monitor(), [], []
        for number, one in enumerate(measured(run.name)):
            seen = monitor.update(time_s := number * run.interval_s, one)
            if seen.data_state == "ok":
                readings.append(StoredReading(time_s, one.indicators))
            if any(concern.kind == "degradation" for concern in seen.concerns):
                alarms_s.append(time_s)
        found.append(Failure(run.name, readings, alarms_s[0]))
    return found


Estimator = Callable[[tuple[Failure, ...], Failure], np.ndarray]
"""From the runs to learn on and a target, log(life left / age) at each of its `histories`."""


def age_alone(known: tuple[Failure, ...], target: Failure) -> np.ndarray:
    return np.zeros(len(target.histories))


def plain_kelm(known: tuple[Failure, ...], target: Failure) -> np.ndarray:
    """The product's features, width and cost, with all runs pooled."""
    sources = [_source(one) for one in known]
    rows, wanted = np.vstack([one.features for one in sources]), np.concatenate([one.log_shares for one in sources])
    dual = np.linalg.solve(rbf(rows, rows, SETTINGS.sigma) + np.eye(len(rows)) / SETTINGS.cost, wanted - wanted.mean())
    return wanted.mean() + rbf(target.features, rows, SETTINGS.sigma) @ dual


def exponential(known: tuple[Failure, ...], target: Failure) -> np.ndarray:
    """A line through the RMS in dB over the last tenth of the age, up to the median rise at which the others failed.

    It is held between a hundredth of the age and the whole age, without which it is often zero or infinite.
    """
    limit_db, (times, rises) = np.median([one.rms_rise[1][-1] for one in known]), target.rms_rise
    shares = []
    for time_s, age_s in zip(target.times_s, target.ages_s, strict=True):
        end = np.searchsorted(times, time_s, "right")
        start = min(np.searchsorted(times, time_s - 0.1 * age_s), end - 3)
        slope, rise = np.polyfit((times[start:end] - time_s) / age_s, rises[start:end], 1)
        shares.append((limit_db - rise) / max(slope, 1e-9))
    return np.log(np.clip(shares, 0.01, 1))


_source = cache(Failure.source)


def calibrated(estimator: Estimator) -> Estimator:
    """The same with an interval, (histories, 3), from its errors on each known run in turn, as the product's is."""

    @cache
    def errors(known: tuple[Failure, ...]) -> np.ndarray:
        left_out = [one.log_shares - estimator(tuple(o for o in known if o is not one), one) for one in known]
        return np.quantile(np.concatenate(left_out), QUANTILES)

    return lambda known, target: estimator(known, target)[:, None] + errors(known)


@cache
def _model(known: tuple[Failure, ...]) -> LifeModel:
    return LifeModel.fit([_source(one) for one in known])


def _estimates(model: LifeModel, target: Failure) -> np.ndarray:
    lives = [model.estimate(history, target.alarm_s, target.fitted_s) for history in target.histories]
    return np.log(np.array(lives) / target.ages_s[:, None])


def product(known: tuple[Failure, ...], target: Failure) -> np.ndarray:
    return _estimates(_model(known), target)


METHODS = {
    "TK-KELM": product,
    "Plain KELM": calibrated(plain_kelm),
    "Exponential extrapolation": calibrated(exponential),
    "Age alone": calibrated(age_alone),
}
Case = tuple[tuple[Failure, ...], Failure]


def cases(view: Callable[[Failure], Failure], group: Callable[[Failure], str]) -> Iterator[Case]:
    """The runs of every other group, and each run as `view` has it if it gets an estimate before its end."""
    for failure in failures():
        target = view(failure)
        if target.alarm_s < target.failed_s and target.histories:
            yield tuple(one for one in failures() if group(one) != group(failure)), target


def scores(estimates: np.ndarray, target: Failure) -> list[float]:
    """Of one run: the median factor by which the median is off, the share held, the median span, the share too late."""
    (low, median, high), truth = estimates.T, target.log_shares
    off, span = np.exp(np.median(np.abs(median - truth))), np.exp(np.median(high - low))
    return [off, np.mean((low <= truth) & (truth <= high)), span, np.mean(truth < low)]


def report(title: str, name: str, rows: Sequence[Sequence[float]]) -> None:
    off, held, span, early = np.mean(rows, axis=0)
    show(title, name, len(rows), f"{off:.2f}", f"{held:.0%}", f"{span:.1f}", f"{early:.0%}")


def own_failures() -> None:
    """PRONOSTIA's first two conditions each as a plant, on a model of the other rigs: its other runs are its failures.

    A harmful failure is one of them, logged as having lasted a hundred times as long from each reading.
    """
    rows: dict[str, list[list[float]]] = {}
    for known, target in cases(lambda one: one, lambda one: one.rig):
        own = [_source(one) for one in failures() if one.rig == target.rig and one is not target]
        if len(own) < 3:
            continue
        harmful = own[0]._replace(log_shares=[share + np.log(100) for share in own[0].log_shares])
        tiny = Source(own[0].features[-3:], own[0].log_shares[-3:])
        given = {"None": [], "One": own[:1], "Three": own, "One of three rows": [tiny], "One harmful": [harmful]}
        for title, sources in given.items():
            model = _model(known).with_failures(sources)
            rows.setdefault(title, []).append(scores(_estimates(model, target), target))
    for title, found in rows.items():
        report(f"Own failures: {title.lower()}", "TK-KELM", found)


def main() -> None:
    by_run, by_rig = (lambda one: one.name), (lambda one: one.rig)
    tables = {
        "Each run left out": cases(lambda one: one, by_run),
        "Its rig or condition left out": cases(lambda one: one, by_rig),
        "24 monthly readings": cases(Failure.sparse, by_run),
        "Watched late, fitting known": cases(lambda one: one.watched_late(0.9, 0.0), by_run),
        "Watched late, fitting unknown": cases(lambda one: one.watched_late(0.9, None), by_run),
        "Found damaged, fitting known": cases(lambda one: one.watched_late(1, 0.0), by_run),
        "Found damaged, fitting unknown": cases(lambda one: one.watched_late(1, None), by_run),
    }
    show("Case", "Method", "Runs", "Median off by", "Interval holds", "Interval spans", "Failed before it")
    for title, found in tables.items():
        listed = list(found)
        for name, method in METHODS.items():
            report(title, name, [scores(method(known, target), target) for known, target in listed])
    for rig in dict.fromkeys(map(by_rig, failures())):
        theirs = [(known, target) for known, target in cases(lambda one: one, by_rig) if target.rig == rig]
        report(f"Rig or condition {rig} left out", "TK-KELM", [scores(product(*case), case[1]) for case in theirs])
    own_failures()


if __name__ == "__main__":
    main()
