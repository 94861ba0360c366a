"""The curves that an analyst reads of one recording, with the peaks of its faults marked on them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.core import severity
from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64
from app.core.bearings import FAULTS
from app.core.dsp.envelope import OrderSpectra, order_spectra
from app.core.dsp.spectrum import Spectrum
from app.core.evidence import parts
from app.core.faults import bearing
from app.core.inspection import inspect
from app.core.lazy import lazy
from app.core.learning.features.framing import FEWEST_SAMPLES
from app.core.learning.model import Model
from app.core.signal import Signal
from app.core.units import MM_S_AT_1_HZ

_TOP_ORDER = 30.0
_TOP_SHARE = 0.1
"""Of the sample rate: as far as the envelope spectrum is drawn where no speed sets a lower limit."""
_LOWEST_ORDER = 0.3
"""Of a velocity spectrum, which is under a cage's and most belts'. Integration turns drift below it into a slope."""


@dataclass(frozen=True, slots=True)
class Curve:
    x: list[float]
    y: list[float]


@dataclass(frozen=True, slots=True)
class Marker:
    """Where a fault's peak was found, or else is expected. `sideband` is -1, 0 or 1."""

    fault: str
    harmonic: int
    sideband: int
    hz: float
    found: bool
    spectrum: str
    """`envelope` or `plain`."""


@dataclass(frozen=True, slots=True)
class Spectra:
    waveform: Curve
    """Seconds against the signal's unit."""
    spectrum: Curve
    """Hz against the peak amplitude of a tone, in the signal's unit."""
    envelope: Curve
    """Hz against depth of modulation, where 1 is complete."""
    envelope_band_hz: list[float]
    markers: list[Marker]
    shaft_hz: float | None
    unit: str | None


class Series(NamedTuple):
    """Values at equal steps of time or frequency, from 0."""

    values: Float32 | Float64
    step: float

    def thinned(self, max_points: int, troughs: bool = False) -> Curve:
        """The highest of each run of values, and with `troughs` the lowest too, each at its own place."""
        values, kept = self.values, np.arange(len(self.values))
        if len(values) > max_points:
            size = -(-len(values) // max(max_points // (1 + troughs), 1))
            runs = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
            picks = [runs.argmax(axis=1), runs.argmin(axis=1)][: 1 + troughs]
            kept = np.unique(np.array(picks) + size * np.arange(len(runs)))
        return Curve((kept * self.step).tolist(), values[kept].tolist())


class Analyser:
    """The curves of one recording at full resolution, each computed when it is asked for.

    The envelope is of the band where the bearing's first finding shows; with none, of the whole signal without its
    tones. `band_hz` asks for the band nearest to another recording's, so that the two can be compared.
    """

    def __init__(self, analysis: Analysis, model: Model, band_hz: tuple[float, float] | None = None) -> None:
        self.signal = signal = analysis.signal
        self._analysis, self._wanted_hz = analysis, band_hz
        self._seen = seen = None if analysis.shaft_refusal else inspect(analysis, model)
        self._family = seen.families[0] if seen and seen.families else None
        self._window = self._family.window if self._family else analysis.windows[0] if seen else None
        self.shaft_hz = self._window.speed.hz if self._window else signal.rpm / 60 if signal.rpm else None
        self.tracked = self._window is not None and self._window.places is not None
        """Whether the speed varied, so that the spectra are of one window against shaft angle, at its mean speed."""

    @property
    def waveform(self) -> Series:
        """In the signal's unit."""
        return Series(self.signal.samples, 1 / self.signal.sample_rate_hz)

    @property
    def acceleration(self) -> Series:
        """The RMS of a tone, in g where the unit is known."""
        rms, step = self._plain
        return Series(rms * step * np.arange(len(rms)) / MM_S_AT_1_HZ if self.signal.unit == "mm/s" else rms, step)

    @property
    def velocity(self) -> Series | None:
        """The RMS of a tone in mm/s; None without a unit."""
        if self.signal.unit != "g":
            return self._plain if self.signal.unit else None
        rms, step = self._plain
        hz = step * np.arange(len(rms))
        lowest = min(severity.band_hz(None)[0], _LOWEST_ORDER * (self.shaft_hz or np.inf))
        return Series(np.divide(rms * MM_S_AT_1_HZ, hz, np.zeros_like(hz), where=hz >= lowest), step)

    @property
    def envelope(self) -> Series | None:
        """Depth of modulation, where 1 is complete; None for a handful of samples."""
        if (found := self._envelopes) is None:
            return None
        depth = np.sqrt(found.power[self._band] * found.depth[self._band])
        return Series(depth, found.shaft_hz / found.points_per_order)

    @property
    def band_hz(self) -> tuple[float, float] | None:
        """The envelope's."""
        return self._envelopes.bands_hz[self._band] if self._envelopes else None

    @property
    def markers(self) -> list[Marker]:
        """Every peak that a finding counts, and those of the bearing's other parts."""
        found = self._seen.findings if self._seen else []
        others = (
            [one for one in parts(self._seen) if all(one.fault != own.fault for own in found)] if self._seen else []
        )
        return [
            Marker(one.fault, at.harmonic, at.sideband, at.found_hz or at.expected_hz, bool(at.found_hz), one.spectrum)
            for one in (*found, *others)
            for at in one.lines
        ] or _expected_markers(self.signal)

    @lazy
    def _plain(self) -> Series:
        if self._window and self.tracked:
            return _tones(Spectrum.of(self._window.cut(self.signal.samples), self.signal.sample_rate_hz))
        return _tones(self._analysis.spectrum)

    @lazy
    def _envelopes(self) -> OrderSpectra | None:
        if self._family:
            return self._family.window.spectra
        if len(self.signal.samples) < FEWEST_SAMPLES:
            return None
        rate = self.signal.sample_rate_hz
        top_hz = min(_TOP_ORDER * (self.shaft_hz or np.inf), _TOP_SHARE * rate)
        return order_spectra(self._analysis.acceleration.samples, rate, top_hz / _TOP_ORDER, _TOP_ORDER)

    @lazy
    def _band(self) -> int:
        if self._wanted_hz and self._envelopes:
            return int(np.abs(np.log1p(self._envelopes.bands_hz) - np.log1p(self._wanted_hz)).sum(axis=1).argmin())
        return self._family.band if self._family and self._seen and self._seen.damage else 0


def spectra(analysis: Analysis, model: Model, max_points: int = 2000) -> Spectra:
    """The curves of one recording, each thinned to `max_points` without losing a peak."""
    whole = Analyser(analysis, model)
    (rms, step), envelope = _tones(analysis.spectrum), whole.envelope
    return Spectra(
        waveform=whole.waveform.thinned(max_points, troughs=True),
        spectrum=Series(2**0.5 * rms, step).thinned(max_points),
        envelope=envelope.thinned(max_points) if envelope else Curve([], []),
        envelope_band_hz=list(whole.band_hz or ()),
        markers=whole.markers,
        shaft_hz=whole.shaft_hz,
        unit=analysis.signal.unit,
    )


def _tones(spectrum: Spectrum) -> Series:
    """The RMS that a tone in each bin would have."""
    return Series(np.sqrt(spectrum.tone_bins * spectrum.power), spectrum.hz_per_bin)


def _expected_markers(signal: Signal) -> list[Marker]:
    """Where each part's peaks would be, in a recording that is too short to seek them."""
    if not (signal.rpm and signal.orders):
        return []
    return [
        Marker(part, harmonic, side, order * signal.rpm / 60, False, "envelope")
        for part in FAULTS
        for harmonic, side, order in bearing.expected_peaks(*signal.orders.signature(part))
    ]
