"""The two recipes, each as an indicator, its forecaster and the rule that finds damage in it."""

from dataclasses import dataclass, field
from statistics import median
from typing import ClassVar, NamedTuple

import numpy as np

from app.core.arrays import Float32
from app.core.bearings import FAULTS
from app.core.dsp.levels import BANDS, band_edges_hz
from app.core.faults.bearing import PARTS
from app.core.faults.findings import BEARING, BEARING_FAULTS
from app.core.faults.names import phrase
from app.core.monitoring.change_point import Cusum, GradientRule
from app.core.monitoring.concerns import CRITICAL, NORMAL, WARNING, Concern
from app.core.monitoring.findings import Findings, strength_of
from app.core.monitoring.forecaster import Forecaster
from app.core.monitoring.indicator import Distance, PaperIndicator, RiseIndicator
from app.core.monitoring.measurement import PLAN, TRENDED, TRENDED_FAULTS, WATCH, Measurement
from app.core.monitoring.persistence import Pace, Trouble
from app.core.monitoring.reference import IMPULSIVENESS, OVERALL, Deviation, Reference, Season
from app.core.monitoring.settings import DetectorSettings

_NOISY_FAULTS = ("cavitation", "lubrication", "gear", "looseness")
"""The machine faults that raise the bands as a bearing does."""
_SATURATED = "Vibration drives the sensor to its rail."
_SHOWING = "The envelope spectrum shows the fault frequency of damage to {}."
_WORN_SMOOTH = "Damage to {} showed earlier. Vibration has fallen since, as it does when a spall wears smooth."
_PAPER_GRADIENTS = 30
"""How many gradients of the tracked indicator give their sigma."""


class Step(NamedTuple):
    """What a detector makes of one running reading."""

    indicator: float | None = None
    threshold: float | None = None
    forecasts: tuple[float, float] | None = None
    calm: bool = False
    doubtful: bool = False
    """The reading may be the start of damage, and is kept out of the baseline."""


class Reading(NamedTuple):
    """A running reading, with all that a detector needs to know of it."""

    measurement: Measurement
    pace: Pace
    seen: Deviation
    saturated: bool


@dataclass(slots=True, eq=False)
class AutoDetector:
    """A lasting rise of the indicator, or lasting fault frequencies, make a warning. A broad rise is critical."""

    settings: DetectorSettings
    forecaster: Forecaster
    indicator: RiseIndicator
    season: Season
    wear: Trouble
    """The bearing's."""
    noise: Trouble
    """A rise that is put down to a machine fault."""
    gradient: GradientRule = field(default_factory=GradientRule)
    cusum: Cusum = field(default_factory=Cusum)
    high_readings: int = 0
    """In a row, each near the threshold or over it by itself."""
    severe_readings: int = 0
    """In a row, each as high as `critical` needs."""

    @property
    def troubled(self) -> bool:
        return bool(self.wear.level or self.noise.level)

    def update(self, reading: Reading, reference: Reference, findings: Findings) -> Step:
        settings, (_, pace, seen, _) = self.settings, reading
        learning, youth = reference.learning, 1.0 if seen.of_previous else reference.youth
        # Run-in raises no sign of damage, so only the levels bear all of a young baseline's higher threshold.
        threshold, scale = settings.threshold_db * youth, max(youth / settings.learning_factor, 1.0)
        rise = seen.rise if seen.same_speed else np.maximum(seen.rise, self.known_rise(reading))
        distance = self.indicator.update(
            rise,
            pace.window,
            0.0 if learning else pace.slow,
            self.season.allowance_db(median(seen.spread[:BANDS].tolist())),
            self._weights(reading, findings, scale),
        )
        if not reference.running_in:
            self.gradient.update(pace.time_s, distance.value, learning)
        self.cusum.update(pace.time_s, distance.latest, threshold, settings.drift_readings)

        beyond = (rise - seen.spread).tolist()
        breadth = max(median(beyond[:BANDS]), beyond[OVERALL] - settings.narrow_db)
        level, held = self._levels(reading, distance, threshold, breadth - self.season.level_db)
        began_s = self.cusum.began_s(distance.value, distance.latest, threshold, self.gradient)
        self._blame(reading, findings, distance, level, held, began_s)
        if self.troubled:
            self._describe(reading, findings, distance, held)
            self.indicator.forget_healthy()  # What led up to it would teach the metric to discount this very damage.
        elif not self.high_readings:
            self.season.follow(seen.median_band, pace.slow)
            if learning and not reference.running_in and seen.same_speed:
                self.indicator.note_healthy(rise)
        return Step(
            distance.value / scale,
            threshold / scale,
            self.forecaster.update(distance.value / scale, distance.staying / scale, distance.latest / scale),
            not (self.troubled or self.high_readings or BEARING in findings.troubles),
            (learning or not seen.same_speed) and 0 < self.high_readings <= pace.window and not level,
        )

    def known_rise(self, reading: Reading) -> Float32:
        """The rise of each trended indicator that the bearing is known to have. Damage moves no baseline in use."""
        damaged = any(trouble.level and not trouble.lower_readings for trouble in (self.wear, self.noise))
        if damaged and reading.seen.same_speed:
            return reading.seen.rise
        return self.indicator.wear(damaged, reading.pace.window)

    def concerns(self) -> list[Concern]:
        wear = [self.wear.concern("degradation")] if self.wear.level else []
        return [*wear, self.noise.concern("machine")] if self.noise.level else wear

    def fit(self) -> None:
        """The baseline has just been frozen."""
        self.indicator.fit()
        self.forecaster.fit()

    def adopt(self, healthy: list[Deviation]) -> None:
        """The baseline was chosen, and these are its readings."""
        for seen in healthy:
            if seen.same_speed:
                self.indicator.note_healthy(seen.rise)
        self.fit()

    def _weights(self, reading: Reading, findings: Findings, scale: float) -> tuple[float, float]:
        """Of impacts and of harmonic families.

        The tallest of several families varies by chance, so without a finding it counts by the readings behind it.
        """
        settings = self.settings
        weight = settings.damage_weight * scale
        return (
            weight,
            weight if findings.shows_bearing else settings.damage_weight * reading.pace.window / settings.window,
        )

    def _levels(self, reading: Reading, distance: Distance, threshold: float, breadth: float) -> tuple[int, int]:
        """The level that the latest readings establish, and the one that the newest is enough to hold."""
        settings, pace = self.settings, reading.pace
        gross = breadth >= settings.gross_db and distance.latest >= settings.threshold_db
        high = gross or distance.latest >= settings.near_share * threshold
        severe = reading.saturated or gross or (breadth >= settings.critical_db and high)
        self.high_readings = self.high_readings + 1 if high else 0
        self.severe_readings = self.severe_readings + 1 if severe else 0
        lasting = self.high_readings >= pace.agree or self.severe_readings >= pace.agree - 1
        alone = pace.sparse and distance.latest >= max(threshold, settings.lone_factor * settings.threshold_db)
        risen = alone or (lasting and (gross or distance.value >= threshold))
        critical = self.severe_readings >= pace.agree - self.troubled and (risen or reading.saturated)
        broad = severe or (high and breadth >= settings.near_share * settings.critical_db)
        return CRITICAL if critical else int(risen), CRITICAL if broad else int(high)

    def _blame(
        self, reading: Reading, findings: Findings, distance: Distance, level: int, held: int, began_s: float
    ) -> None:
        """Put a rise down to the bearing, unless no fault frequency shows and a machine fault explains it."""
        pace, wear, found = reading.pace, self.wear, findings.troubles.get(BEARING)
        if not (level or found or self.troubled):
            return
        part = findings.lasting(BEARING_FAULTS, WATCH, pace)
        part = part or (_fault_of(distance.leader) if level and not wear.fault else None)
        cause = None if part or wear.fault else _machine_fault(reading, findings, distance) or self.noise.fault
        self.noise.update(pace, level if cause else NORMAL, held, began_s)
        self.noise.fault = (self.noise.fault or cause) if self.noise.level else None
        if cause and self.noise.level:
            level = held = NORMAL
            if wear.level and not found:  # The rise that had no known cause is this one.
                self.noise.since_s, wear.level = wear.since_s, NORMAL
        elif self.noise.level:  # The levels have been up since that began, so they cannot date this.
            began_s = found.first_s if found else pace.time_s
        if found and found.level > level:
            level, began_s = found.level, began_s if level else found.first_s
        if wear.fault:  # A spall can wear smooth, but it does not heal.
            held = max(held, WARNING)
        wear.update(pace, level, held, began_s)
        if wear.fault not in (None, BEARING):
            part = findings.unanimous(FAULTS, pace)
        wear.fault = (part or wear.fault) if wear.level else None

    def _describe(self, reading: Reading, findings: Findings, distance: Distance, held: int) -> None:
        """Reasons give no decibels: a band's would be taken for the health indicator's, which are on another scale."""
        measurement, wear, noise = reading.measurement, self.wear, self.noise
        if reading.saturated:
            reason = _SATURATED
        elif reading.seen.of_previous:
            reason = "Vibration is well over its level before the bearing was replaced."
        elif held == CRITICAL and CRITICAL in (wear.level, noise.level):
            reason = "Vibration is well over its healthy range, across the spectrum or overall."
        else:
            reason = _risen(distance.latest_leader, reading) if held else "Vibration is back within its healthy range."
        if noise.fault:
            explanation = "" if wear.fault else f" The likely cause is {phrase(noise.fault)}."
            noise.describe(reading.pace, reason + explanation, strength_of(noise.fault, measurement))
        if wear.fault and not (held or reading.saturated):
            showing = findings.lasting(BEARING_FAULTS, WATCH, reading.pace)
            reason = (_SHOWING if showing else _WORN_SMOOTH).format(PARTS[wear.fault])
        family = wear.fault if wear.fault in TRENDED_FAULTS else "unexplained"
        # The family's height shows damage that was there from the start. A doubling raises both, and so their mean.
        rise_db = float(reading.seen.rise[: OVERALL + 1].max())
        wear.describe(reading.pace, reason, (rise_db + max(measurement.indicators.get(f"{family}_db", rise_db), 0)) / 2)


def _machine_fault(reading: Reading, findings: Findings, distance: Distance) -> str | None:
    """One that the diagnoses name, or cavitation on a pump whose envelope spectrum is clean.

    A belt is graded by its velocity, which its slaps hardly raise, so it counts from its first sign.
    """
    if fault := findings.lasting(_NOISY_FAULTS, PLAN, reading.pace) or findings.lasting(("belt",), WATCH, reading.pace):
        return fault
    indicators = reading.measurement.indicators
    clean = "unexplained_db" in indicators and distance.leader <= IMPULSIVENESS and not reading.measurement.shows_damage
    return "cavitation" if "vanes" in indicators and clean else None


def _fault_of(column: int) -> str | None:
    return next((fault for fault in TRENDED_FAULTS if TRENDED[column].name.startswith(fault)), None)


def _risen(column: int, reading: Reading) -> str:
    if fault := _fault_of(column):
        where = f"the fault frequency of {PARTS[fault]}"
    elif column < BANDS:
        low, high = band_edges_hz(reading.measurement.conditions.sample_rate_hz)[column : column + 2]
        where = f"the band from {low:.0f} to {high:.0f} Hz"
    else:
        others = {OVERALL: "the overall level", IMPULSIVENESS: "repeated impacts"}
        where = others.get(column, "a harmonic family of the envelope spectrum")
    return f"Vibration has risen over its baseline, most in {where}."


@dataclass(slots=True, eq=False)
class PaperDetector:
    """The gradient rule on TK-KELM's track of the indicator. A first change point warns, and a second is critical."""

    forecaster: Forecaster
    wear: Trouble
    indicator: PaperIndicator = field(default_factory=PaperIndicator)
    gradient: GradientRule = field(default_factory=GradientRule)
    high_readings: ClassVar[int] = 0

    @property
    def troubled(self) -> bool:
        return bool(self.wear.level)

    def update(self, reading: Reading, reference: Reference, findings: Findings) -> Step:
        distance, pace, wear = self.indicator.update(reading.measurement), reading.pace, self.wear
        if distance is None:
            return Step()
        ahead = self.forecaster.update(distance.value, distance.staying, distance.latest)
        if ahead is None:
            return Step(distance.value)
        learning = self.gradient.count < _PAPER_GRADIENTS
        if self.gradient.update(pace.time_s, ahead[0], learning):
            level, which = (CRITICAL, "another") if wear.level else (WARNING, "a")
            wear.update(pace, level, level, self.gradient.start_s or 0.0)
            wear.describe(pace, f"The gradient of the tracked indicator shows {which} change point.", distance.value)
        elif reading.saturated:
            wear.update(pace, CRITICAL, CRITICAL, pace.time_s)
            wear.describe(pace, _SATURATED, distance.value)
        return Step(distance.value, None if learning else self.gradient.limit, ahead)

    def known_rise(self, reading: Reading) -> Float32:
        return np.zeros(len(TRENDED), np.float32)

    def concerns(self) -> list[Concern]:
        return [self.wear.concern("degradation")] if self.wear.level else []

    def fit(self) -> None:
        self.forecaster.fit()

    def adopt(self, healthy: list[Deviation]) -> None:
        """Its own yardstick is always the first readings that it sees."""
        self.fit()
