"""Feature set `spectrum`, the `auto` recipe's: cloud features, with the shape of the spectrum in narrow bands.

A window's features are, in order: its level; the level of each narrow band; log En of each packet node below the
root; and He / En of every node. Levels are natural logarithms of amplitude, and all but the first are relative to it,
so gain moves the first feature alone. The narrow bands leave out the top eighth, where anti-alias filters differ.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import fft

from app.core.arrays import Complex64, Float32, Float64
from app.core.compiled import kernel
from app.core.learning.features.cloud import DEPTH, NODES, cloud_features, node_bands
from app.core.learning.features.framing import FramedView

_NODES = len(NODES)
_BANDS = 128
_TAPERED_PART = 8
"""This fraction of a window is faded in, and as much faded out."""
_FLOOR = 1e-4
"""Power 40 dB below the mean band's counts as none: it says more about the recorder than about the machine."""


@dataclass(frozen=True)
class SpectrumView(FramedView):
    name: ClassVar[str] = "spectrum"
    version: ClassVar[int] = 1

    level: bool
    """Whether the level is measured, or left at zero. It only means something against the same sensor's data."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (
            "level",
            *(f"band_{band}" for band in range(self.narrow_bands)),
            *(f"log_en_{node}" for node in NODES[1:-1]),
            *(f"he_over_en_{node}" for node in NODES),
        )

    def bands(self) -> Float64:
        """(columns, 2): the band that each feature describes, in Hz."""
        narrow = (np.arange(self.narrow_bands)[:, None] + [0, 1]) * (7 / 8 / self.narrow_bands)
        nodes = node_bands(DEPTH)
        return np.vstack([nodes[:1], narrow, nodes[1:-1], nodes]) * (self.framing.sample_rate_hz / 2)

    def measure(self, windows: Float32) -> Float32:
        standard, spectra, sizes = _standardised(windows)
        clouds = cloud_features(standard, DEPTH, mirror=True)
        features = _ratios(spectra, windows.shape[1], clouds, sizes, self.narrow_bands, self.level)
        logarithmic = features[:, :-_NODES]
        np.log(logarithmic, out=logarithmic)
        return features

    @property
    def narrow_bands(self) -> int:
        """The top eighth is left out, since every anti-alias filter treats it differently."""
        return min(_BANDS, self.framing.window // 8) // 8 * 7


@kernel
def _standardised(windows: Float32) -> tuple[Float32, Complex64, Float32]:
    """The windows about their means and at a size that cannot overflow, their tapered spectra, and their sizes."""
    count, length = windows.shape
    standard, tapered, sizes = np.empty_like(windows), np.empty_like(windows), np.empty(count, np.float32)
    edge = length // _TAPERED_PART
    taper = np.ones(length, np.float32)
    for index in range(edge):
        along = np.float32(index + 0.5) / np.float32(edge)
        taper[index] = taper[length - 1 - index] = along * along * (3 - 2 * along)
    for row in range(count):
        total = size = np.float32(0)
        for index in range(length):
            total += windows[row, index]
        mean = total / np.float32(length)
        for index in range(length):
            size += abs(windows[row, index] - mean)
        sizes[row] = size / np.float32(length) + np.float32(1e-30)
        gain = np.float32(1) / sizes[row]
        for index in range(length):
            standard[row, index] = (windows[row, index] - mean) * gain
            tapered[row, index] = standard[row, index] * taper[index]
    return standard, fft.rfft(tapered), sizes


@kernel
def _ratios(spectra: Complex64, length: int, clouds: Float32, sizes: Float32, bands: int, level: bool) -> Float32:
    """The features before their logarithms are taken. `spectra` are of windows of `length` samples."""
    features = np.empty((len(spectra), 1 + bands + 2 * _NODES - 2), np.float32)
    edges = np.empty(bands + 1, np.uintp)
    for band in range(bands + 1):
        edges[band] = 1 + band * (length // 2) * 7 // (8 * bands)
    for row in range(len(spectra)):
        powers, total = features[row, 1 : bands + 1], np.float32(0)
        for band in range(bands):
            power = np.float32(0)
            for line in range(edges[band], edges[band + 1]):
                power += spectra[row, line].real ** 2 + spectra[row, line].imag ** 2
            powers[band] = power / np.float32((edges[band + 1] - edges[band]) * length)
            total += powers[band]
        mean = total / np.float32(bands) + np.float32(1e-12)
        for band in range(bands):
            powers[band] = np.sqrt(powers[band] / mean + np.float32(_FLOOR))
        rms = np.sqrt(mean)
        features[row, 0] = rms * sizes[row] if level else 1
        for node in range(_NODES):
            entropy = clouds[row, 1, node] + np.float32(_FLOOR**0.5) * rms
            features[row, bands + _NODES - 1 + node] = clouds[row, 2, node] / entropy
            if 0 < node < _NODES - 1:
                features[row, bands + node] = entropy / rms
    return features
