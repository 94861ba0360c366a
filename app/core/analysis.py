"""What has been computed of a signal. Each result is made when it is first asked for, and only once."""

from collections.abc import Iterable
from threading import Lock

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.dsp.levels import BandLevels, band_levels
from app.core.dsp.quality import Quality, quality, spectral_flatness_db
from app.core.dsp.spectrum import Spectrum
from app.core.dsp.statistics import Statistics, impulsiveness_db, moments, steady_rms
from app.core.lazy import Remembering, lazy
from app.core.order_analysis import Window, at_clearest_speed, prior_of, refusal, shaft_refusal, windows
from app.core.signal import Signal
from app.core.tones import Tones


class Channel:
    """A signal, with the transforms of it that simultaneous channels need of each other.

    Their analyses share these, and not each other: that cycle would keep them in memory until the next collection.
    """

    def __init__(self, signal: Signal) -> None:
        self.signal = signal
        self._windows: list[Window] | None = None
        self._turn = Lock()

    @lazy
    def acceleration(self) -> Signal:
        """The signal, differentiated if it is a velocity."""
        return self.signal.as_acceleration()

    @lazy
    def spectrum(self) -> Spectrum:
        """Of one recording, in its own unit."""
        return Spectrum.of(self.signal.samples, self.signal.sample_rate_hz)

    @property
    def windows(self) -> list[Window]:
        """Each with the speed that this channel alone shows. Threads that ask at once wait for one result."""
        with self._turn:
            self._windows = self._windows or list(windows(self.acceleration))
            return self._windows

    def is_like(self, other: "Channel") -> bool:
        """Whether their samples can be compared one by one."""
        own, theirs = (
            (one.samples.shape, one.sample_rate_hz, one.unit, prior_of(one))
            for one in (self.acceleration, other.acceleration)
        )
        return own == theirs


class Analysis(Remembering):
    """Of one recording, or of a batch of windows taken under the same conditions. It is not shared between threads.

    Measurements have one row for each window, and a single row for one recording.
    """

    def __init__(self, signal: Signal) -> None:
        self.signal, self.channel = signal, Channel(signal)
        self.others: tuple[Channel, ...] = ()
        """The channels that were sampled together with it."""

    @classmethod
    def together(cls, signals: Iterable[Signal]) -> list["Analysis"]:
        """That of each of these simultaneous channels."""
        analyses = [cls(signal) for signal in signals]
        for analysis in analyses:
            analysis.others = tuple(other.channel for other in analyses if other is not analysis)
        return analyses

    @property
    def acceleration(self) -> Signal:
        return self.channel.acceleration

    @property
    def spectrum(self) -> Spectrum:
        return self.channel.spectrum

    @lazy
    def refusal(self) -> str | None:
        """Why the bearing's fault frequencies cannot be sought; None if they can."""
        return refusal(self.signal)

    @lazy
    def shaft_refusal(self) -> str | None:
        """The same for the shaft's first harmonics."""
        return shaft_refusal(self.signal)

    @lazy
    def statistics(self) -> Statistics:
        """In the signal's own unit."""
        return Statistics(*moments(np.atleast_2d(self.signal.samples)).T)

    @lazy
    def quality(self) -> Quality:
        return quality(self.signal.samples)

    @lazy
    def acceleration_spectrum(self) -> Spectrum:
        return self.spectrum if self.acceleration is self.signal else Channel(self.acceleration).spectrum

    @lazy
    def windows(self) -> list[Window]:
        """The envelope analysis of one recording that `order_analysis.shaft_refusal` passes.

        Simultaneous channels are on one shaft, so all take the speed from the one that shows it most clearly.
        """
        each = zip(self.channel.windows, *(other.windows for other in self._alike), strict=True)
        return [at_clearest_speed(*together) for together in each]

    @property
    def rpm(self) -> float | None:
        """The shaft speed that one recording shows, or else the stated one."""
        return self.signal.rpm if self.shaft_refusal else 60 * self.windows[0].speed.hz

    @lazy
    def tones(self) -> list[Tones]:
        """Of each of those windows."""
        others = [other.acceleration for other in self._alike]
        return [Tones(window, self.acceleration, others) for window in self.windows]

    @lazy
    def _alike(self) -> list[Channel]:
        return [other for other in self.others if other.is_like(self.channel)]

    @lazy
    def band_levels(self) -> BandLevels:
        """Of the acceleration. The signal must hold at least `dsp.levels.SEGMENT` samples."""
        return band_levels(self.acceleration.samples)

    @lazy
    def steady_rms(self) -> Float64:
        """(rows,): of the acceleration without stray impacts, in g where the unit is known."""
        return steady_rms(np.atleast_2d(self.acceleration.samples))

    @lazy
    def spectral_flatness_db(self) -> Float64:
        """(rows,): of the acceleration, from its band levels. About 0 for white noise, and otherwise negative."""
        return spectral_flatness_db(self.band_levels, self.steady_rms)

    @lazy
    def impulsiveness_db(self) -> Float32:
        """(rows,): of the acceleration. Repeated impacts raise it from 0, while tones and one stray impact do not."""
        return impulsiveness_db(np.atleast_2d(self.acceleration.samples))

    @property
    def rows(self) -> list["Analysis"]:
        """The analysis of each window of a batch, or this one alone."""
        return [self] if self.signal.samples.ndim == 1 else self._rows

    @lazy
    def _rows(self) -> list["Analysis"]:
        return [Analysis(self.signal.with_samples(row)) for row in self.signal.samples]
