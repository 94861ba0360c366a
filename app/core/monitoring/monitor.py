"""The stateful half of monitoring: one measuring point's baselines, detectors and concerns."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from app.core.arrays import Float32
from app.core.baseline import Baseline, Conditions, by_name
from app.core.bearings import look_up
from app.core.dsp.levels import BAND_NAMES
from app.core.faults.findings import BEARING, MACHINE_FAULTS
from app.core.monitoring import state
from app.core.monitoring.change_point import Cusum, GradientRule
from app.core.monitoring.concerns import CRITICAL, Concern, Condition, merged
from app.core.monitoring.detectors import AutoDetector, PaperDetector, Reading, Step
from app.core.monitoring.findings import Findings
from app.core.monitoring.forecaster import (
    RECIPES,
    WEIGHT,
    Forecaster,
    Recipe,
    condensed,
    examples_of,
    read_source,
    shipped_source,
    write_source,
)
from app.core.monitoring.indicator import PaperIndicator, RiseIndicator
from app.core.monitoring.limits import NO_LIMITS, Limit, Limits, LimitWatch
from app.core.monitoring.measurement import LEARNT, OVERALL_VALUES, TRENDED, TRENDED_FAULTS, Measurement, measure
from app.core.monitoring.persistence import Cadence, Pace, Trouble
from app.core.monitoring.reference import Deviation, Reference, Season
from app.core.monitoring.sensor import Sensor, SignalCheck, SignalState
from app.core.monitoring.settings import DEFAULTS, MonitorSettings
from app.core.monitoring.trends import Rise, Trend, Trends, columns_of
from app.core.signal import Signal
from app.errors import InvalidInputError

_NORMAL = "There is no lasting rise over the baseline."
_NEW_SPEED = "This speed is new. Until its baseline is learnt, the bearing is judged more loosely."
_WAS_AT_REST = " It began again when the machine was first heard: earlier readings held only the sensor's noise."
_NO_STEP, _NOTHING_NEW = Step(), Deviation(complete=True)
_SHORTEST_SOURCE = 50
"""Running readings after the baseline."""
_NEUTRAL_SOURCE = np.eye(1, WEIGHT + 1, WEIGHT, np.float32)
"""One example, in which nothing changes."""


class Assessment(NamedTuple):
    """Plain, finite values. It is a tuple because one is made for every reading; `_asdict` names its fields."""

    condition: Condition
    """The worst concern's. A reading that says nothing about the machine leaves it as it was."""
    reason: str
    """Why the condition is what it is, as a sentence."""
    data_state: SignalState
    """This reading's signal."""
    data_reason: str | None
    """Why the signal is not `ok`, with the remedy."""
    raised: bool
    """The bearing's concern begins with this reading."""
    escalated: bool
    """It turns critical with this reading, possibly as it begins."""
    change_point_s: float | None
    """When the bearing's latest trouble is estimated to have begun, on the clock of `update`."""
    baseline_progress: float
    """From 0 to 1, where the baseline is usable. With sparse readings it goes on tightening after that."""
    in_baseline: bool
    """This reading joined the baseline, as one of a sound machine."""
    new_speed: bool
    """The speed, load, sample rate or unit has no full baseline of its own yet, although others have."""
    indicator: float | None
    """FPCA-MMD: in dB over the baseline under `auto`, and from 0 to 1.41 under `paper`. None until there is one."""
    threshold: float | None
    """What the indicator must pass, under `auto`; what its gradient must pass, under `paper`."""
    forecast: float | None
    """TK-KELM's forecast of the indicator at the next running reading."""
    forecast_ten: float | None
    """The same, ten running readings ahead."""
    rms: float | None
    """About the mean, in the signal's own unit, as is `peak`. None without samples, as are the next two."""
    peak: float | None
    kurtosis: float | None
    """3 for Gaussian noise, and 0 for a flat signal."""
    band_levels_db: list[float]
    """Against one squared unit of acceleration, between the edges that `band_edges_hz` gives."""
    fault_lines_db: dict[str, float]
    """The fault frequencies of `outer_race`, `inner_race` and `ball`, in dB over the envelope spectrum's noise floor.
    Empty where no envelope analysis was possible."""
    fault: str | None
    """The part whose fault frequencies are behind a warning or a critical condition, if any are."""
    concerns: tuple[Concern, ...]
    """Every present trouble, the worst first."""


class Standing(NamedTuple):
    """What a monitor holds of its point between readings. The fields are those of `Assessment`."""

    condition: Condition
    reason: str
    concerns: tuple[Concern, ...]


class _Look(NamedTuple):
    """A reading against the baselines."""

    conditions: Conditions
    seen: Deviation
    rises: dict[str, Rise]
    check: SignalCheck
    signal: SignalCheck
    """The same as `check`, but for any doubt about the speed."""
    first: bool
    """The first baseline was not complete, so no speed was new to it."""

    @property
    def running(self) -> bool:
        return self.signal.state == "ok" or self.signal.saturated


class Monitor:
    """Follows one measuring point, from its measurements alone. It is not thread-safe.

    Its stored state takes about 9 KB, and 400 bytes more for each speed, up to 64. `source` comes from
    `source_from_run`; by default the forecaster learns from the shipped, simulated one. A monitor keeps its own copy.
    """

    _sensor: Sensor
    _reference: Reference
    _detector: AutoDetector | PaperDetector
    _findings: Findings
    _trends: Trends
    _watch: LimitWatch

    def __init__(
        self, recipe: Recipe = "auto", source: bytes | None = None, settings: MonitorSettings = DEFAULTS
    ) -> None:
        self.recipe, self._settings = recipe, settings
        self._waveforms, self._values = Cadence(settings.detector), Cadence(settings.detector)
        self._begin(read_source(source or shipped_source())[recipe])

    def update(
        self, time_s: float, reading: Measurement, limits: Limits = NO_LIMITS, machine_runs: bool = False
    ) -> Assessment:
        """Assess the newest reading. The interval between readings is free, and a clock may be put back.

        `machine_runs` says that other points of the machine show it running, so that silence here is no stop.
        """
        if reading.indicators and not self._detector.troubled and self._sensor.first_heard(reading, self._reference):
            self._begin(self.forecaster.source)
            self._was_at_rest = True
        look, before = self._look(reading, machine_runs), self._detector.wear.level
        self._sensor.remember(reading, look.signal)
        pace = (self._waveforms if reading.indicators else self._values).pace(time_s)
        self._watch_limits(pace, reading, look, limits)
        step, learnt = _NO_STEP, False
        if look.running and reading.indicators:
            self._findings.update(pace, reading)
            step, learnt = self._follow(Reading(reading, pace, look.seen, look.signal.saturated), look)
        if look.running:
            # A user's own limit says what is tolerable, and a named trouble accounts for the overall values.
            named = self._detector.troubled or self._findings.troubles
            explained = look.rises if named and reading.indicators else limits.own
            self._trends.update(
                pace, look.rises, look.conditions, look.seen.median_band, explained, self._watch.exceeded
            )
        return self._assessment(reading, look, limits, step, before, learnt)

    def peek(self, reading: Measurement, limits: Limits = NO_LIMITS) -> Assessment:
        """Assess a late reading, and change nothing. It gets the present condition, and no indicator."""
        return self._assessment(reading, self._look(reading), limits, _NO_STEP, self._detector.wear.level, False)

    def standing(self, limits: Limits = NO_LIMITS) -> Standing:
        """The present condition under these limits, with no new reading."""
        if concerns := [*self._lasting(), *self._watch.concerns(limits)]:
            worst_first = merged(concerns)
            return Standing(worst_first[0].condition, worst_first[0].reason, worst_first)
        if (progress := self._progress) < 1:
            reason = f"The baseline is being learnt: {progress:.0%} done."
            return Standing("learning", reason + _WAS_AT_REST * self._was_at_rest, ())
        return Standing("normal", _NORMAL, ())

    def dismiss(self, key: str) -> None:
        """An inspection found nothing behind the concern with this `Concern.key`, so it is learnt as normal.

        It comes back with a further rise, or a more severe finding. A limit is not dismissed, but changed.
        """
        kind, _, fault = key.partition(":")
        if kind == "degradation" or (kind == "machine" and fault in MACHINE_FAULTS):
            self._findings.accept(fault or BEARING)
        if key in self._keys_of_rise():
            self._begin_bands(self.forecaster.source)
        self._trends.forget(key)

    def replace_bearing(self) -> None:
        """Learn a new baseline. The old one stays as the yardstick of the repair."""
        old, trends = self._reference, self._trends
        self._begin(self.forecaster.source)
        self._reference.previous = old.baseline if old.progress == 1 or not old.previous else old.previous
        self._trends = trends
        trends.renew()

    def restart(self) -> None:
        """Forget all that has been learnt. The recipe and the source stay."""
        self._begin(self.forecaster.source)

    def adopt_baseline(self, readings: Iterable[tuple[float, Measurement]]) -> None:
        """Take these readings, with their times, as the whole baseline. Later ones are judged afresh against it."""
        trial = Monitor(self.recipe, settings=self._settings)
        chosen = [(time_s, reading) for time_s, reading in readings if trial.update(time_s, reading).data_state == "ok"]
        if len(chosen) < (fewest := self._settings.baseline.fewest_readings):
            raise InvalidInputError(
                f"A baseline needs at least {fewest} readings of the running machine, and this span has {len(chosen)}."
            )
        self.restart()
        taken = [(reading, self._sensor.conditions(reading, trial._reference)) for _, reading in chosen]
        self._trends.adopt(taken)
        if waveforms := [one for one in taken if one[0].indicators]:
            self._reference.adopt(waveforms)
            self._detector.adopt([self._reference.compare(*one, 0.0) for one in waveforms])

    @property
    def forecaster(self) -> Forecaster:
        return self._detector.forecaster

    def use_source(self, source: bytes | None) -> None:
        """Forecast from another run to failure, or from the shipped one again. The baseline and any concern stay."""
        self.forecaster.change_source(read_source(source or shipped_source())[self.recipe])

    def dumps(self) -> bytes:
        """The whole state, exactly: a monitor loaded from it goes on as this one would."""
        return state.pack(
            {
                "recipe": self.recipe,
                "trended": [indicator.name for indicator in TRENDED],
                "was_at_rest": self._was_at_rest,
                "waveforms": self._waveforms,
                "values": self._values,
                "sensor": self._sensor,
                "reference": self._reference,
                "detector": self._detector,
                "findings": self._findings,
                "trends": self._trends,
                "limits": self._watch,
            }
        )

    @classmethod
    def loads(cls, data: bytes, settings: MonitorSettings = DEFAULTS) -> Self:
        """From `dumps`, of this release or an earlier one."""
        stored, monitor, detector = state.unpack(data), cls.__new__(cls), settings.detector
        monitor.recipe, monitor._settings, monitor._was_at_rest = stored["recipe"], settings, stored["was_at_rest"]
        monitor._waveforms, monitor._values = (
            Cadence(detector, **stored.get(part, {})) for part in ("waveforms", "values")
        )
        monitor._sensor = Sensor(settings.sensor, **stored["sensor"])
        reference = stored["reference"]
        for name in ("baseline", "previous"):
            reference[name] = reference.get(name) and Baseline.from_stored(reference[name], LEARNT, settings.baseline)
        monitor._reference = Reference(detector, **reference)
        monitor._detector = _loaded_detector(stored, settings)
        findings = stored["findings"]
        troubles = {fault: Trouble(detector, **one) for fault, one in findings.get("troubles", {}).items()}
        monitor._findings = Findings(detector, **findings | {"troubles": troubles})
        monitor._trends = _loaded_trends(stored.get("trends"), settings)
        monitor._watch = _loaded_limits(stored.get("limits"), settings)
        return monitor

    @property
    def _progress(self) -> float:
        """Values that come between waveforms are soon usable, and those that are not trended need no baseline."""
        if self._values.last_s is None:
            return self._reference.progress
        of_values = self._trends.progress if self._trends.by_name else float(bool(self._watch.recent))
        return max(self._reference.progress, of_values)

    def _begin(self, source: Float32) -> None:
        settings = self._settings
        self._sensor, self._findings = Sensor(settings.sensor), Findings(settings.detector)
        self._trends, self._watch = _loaded_trends(None, settings), LimitWatch(settings)
        self._begin_bands(source)

    def _begin_bands(self, source: Float32) -> None:
        settings, forecaster = self._settings.detector, Forecaster.taught_by(source)
        self._was_at_rest = False
        self._reference = Reference(settings, Baseline(LEARNT, self._settings.baseline))
        self._detector = (
            PaperDetector(forecaster, Trouble(settings))
            if self.recipe == "paper"
            else AutoDetector(
                settings, forecaster, RiseIndicator(settings), Season(settings), Trouble(settings), Trouble(settings)
            )
        )

    def _lasting(self) -> list[Concern]:
        return [*self._detector.concerns(), *self._findings.concerns(), *self._trends.concerns()]

    def _keys_of_rise(self) -> list[str]:
        return [concern.key for concern in self._detector.concerns()]

    def _look(self, reading: Measurement, machine_runs: bool = False) -> _Look:
        """A reading whose speed is in doubt is judged as if it had come without one."""
        sensor, reference, trends = self._sensor, self._reference, self._trends
        if doubt := sensor.doubt(reading, reference):
            reading = reading._replace(conditions=reading.conditions._replace(rpm=None), rpm_measured=False)
        if machine_runs:
            reading = reading._replace(rpm_measured=True)
        conditions = sensor.conditions(reading, reference)
        rises = trends.compare(reading, conditions)
        if reading.indicators:
            seen = reference.compare(reading, conditions, trends.shaft_db(rises))
            rising = self._detector.troubled or self._detector.high_readings > 1  # One may be a stray impact.
            signal = sensor.check(reading, seen, reference, rising)
        else:
            seen, signal = _NOTHING_NEW, sensor.check_values(reading, reference, trends.loudest_db(rises))
        return _Look(
            conditions, seen, rises, doubt if doubt and signal.state == "ok" else signal, signal, reference.learning
        )

    def _watch_limits(self, pace: Pace, reading: Measurement, look: _Look, limits: Limits) -> None:
        """What was sent counts whatever the waveform's state. What was measured counts only while it runs."""
        named = reading.values
        if look.running:
            indicators, self._watch.rpm = reading.indicators, look.conditions.rpm
            self._watch.axial = "axial" in indicators if indicators else self._watch.axial
            named = {name: indicators[name] for name in (*OVERALL_VALUES, *limits.own) if name in indicators} | dict(
                named
            )
        self._watch.update(pace, named, limits, look.running)

    def _follow(self, reading: Reading, look: _Look) -> tuple[Step, bool]:
        """Judge a running reading's bands, and say whether the baseline has learnt it."""
        reference, detector, seen = self._reference, self._detector, reading.seen
        step, first = detector.update(reading, reference, self._findings), reference.learning
        if look.check.state != "ok" or seen.of_previous:
            return step, False
        if (first or not seen.complete) and not step.doubtful:
            wear = detector.known_rise(reading)
            reference.learn(reading.pace.time_s, reading.measurement, look.conditions, seen, wear)
            if first and not reference.learning:
                detector.fit()
            return step, True
        if seen.unlearnt and seen.complete and step.calm:
            reference.fill_in(reading.measurement, look.conditions, seen.unlearnt)
        return step, False

    def _assessment(
        self, reading: Measurement, look: _Look, limits: Limits, step: Step, before: int, learnt: bool
    ) -> Assessment:
        """`before` is the level that the bearing had before this reading."""
        wear, indicators, check = self._detector.wear, reading.indicators, look.check
        condition, reason, concerns = self.standing(limits)
        new_speed = not (look.first or look.seen.complete or check.state == "stopped")
        forecast, forecast_ten = step.forecasts or (None, None)
        return Assessment(
            condition,
            _NEW_SPEED if condition == "normal" and new_speed and check.state == "ok" else reason,
            check.state,
            check.reason,
            not before and wear.level > before,
            before < wear.level == CRITICAL,
            wear.since_s,
            self._progress,
            learnt and not (concerns or reading.shows_damage),
            new_speed,
            step.indicator,
            step.threshold,
            forecast,
            forecast_ten,
            indicators.get("rms"),
            indicators.get("peak"),
            indicators.get("kurtosis"),
            [indicators[name] for name in BAND_NAMES] if indicators else [],
            {fault: indicators[f"{fault}_db"] for fault in TRENDED_FAULTS if f"{fault}_db" in indicators},
            wear.fault,
            concerns,
        )


def _loaded_detector(stored: dict[str, Any], settings: MonitorSettings) -> AutoDetector | PaperDetector:
    parts, detector = stored["detector"], settings.detector
    parts |= {
        "forecaster": Forecaster(**parts["forecaster"]),
        "gradient": GradientRule(**parts["gradient"]),
        "wear": Trouble(detector, **parts["wear"]),
    }
    if stored["recipe"] == "paper":
        return PaperDetector(**parts | {"indicator": PaperIndicator(**parts["indicator"])})
    tables = {name: by_name(table, stored["trended"], TRENDED) for name, table in parts["indicator"].items()}
    tables["discount"] = by_name(tables["discount"].T, stored["trended"], TRENDED).T.copy()
    parts |= {
        "indicator": RiseIndicator(detector, **tables),
        "season": Season(detector, **parts.get("season", {})),
        "noise": Trouble(detector, **parts.get("noise", {})),
        "cusum": Cusum(**parts["cusum"]),
    }
    return AutoDetector(detector, **parts)


def _loaded_trends(stored: dict[str, Any] | None, settings: MonitorSettings) -> Trends:
    if stored is None:
        return Trends(settings, Baseline([], settings.baseline))
    detector = settings.detector
    trends = {
        name: Trend(one["first_s"], Season(detector, **one["season"]), Trouble(detector, **one["trouble"]))
        for name, one in stored["by_name"].items()
    }
    return Trends(settings, Baseline.from_stored(stored["baseline"], columns_of(trends), settings.baseline), trends)


def _loaded_limits(stored: dict[str, Any] | None, settings: MonitorSettings) -> LimitWatch:
    if stored is None:
        return LimitWatch(settings)
    recent = {name: [(Pace(*pace), value) for pace, value in values] for name, values in stored["recent"].items()}
    troubles = {
        name: (Limit(*edges), Trouble(settings.detector, **one)) for name, (edges, one) in stored["troubles"].items()
    }
    return LimitWatch(settings, recent, troubles, stored["rpm"], stored["axial"])


def source_from_run(readings: Iterable[Measurement]) -> bytes:
    """A forecaster's source, a few KB to store and give to `Monitor`, from the readings of one bearing's life."""
    return source_from_runs([list(readings)])


def source_from_runs(runs: Sequence[Sequence[Measurement]]) -> bytes:
    pooled = {recipe: np.vstack([examples_of(_trail(run, recipe)) for run in runs]) for recipe in RECIPES}
    return write_source({recipe: condensed(examples) for recipe, examples in pooled.items()})


def _trail(run: Sequence[Measurement], recipe: Recipe) -> Float32:
    """The forecaster's row at each running reading after the baseline."""
    monitor, rows = Monitor(recipe, write_source(dict.fromkeys(RECIPES, _NEUTRAL_SOURCE))), []
    for reading in run:
        if monitor.update(0.0, reading).forecast is not None:
            rows.append(monitor.forecaster.row)
    if len(rows) < _SHORTEST_SOURCE:
        fewest = DEFAULTS.detector.run_in_readings + DEFAULTS.detector.baseline_readings + _SHORTEST_SOURCE
        raise InvalidInputError(
            f"The run is too short to teach the forecaster. Send at least {fewest} readings of a running machine, "
            "in order, from a healthy bearing to its failure."
        )
    return np.array(rows, np.float32)


def warm_up() -> None:
    """Compile the kernels, so that no reading waits for that."""
    count = DEFAULTS.detector.run_in_readings + DEFAULTS.detector.baseline_readings + 1
    noise, monitor = np.random.default_rng(0).standard_normal((count, 512), np.float32), Monitor()
    measure(Signal(noise.ravel()[:12000], 12000.0, rpm=1800.0, orders=look_up("6205")))
    for reading in measure(Signal(noise, 12000.0)):
        monitor.update(0.0, reading)
