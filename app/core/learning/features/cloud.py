"""Feature set `cloud`: Ex, En and He of every node of a wavelet packet tree (NiMDA paper, Eq. 5-7).

The window is extended at both ends once, by as much as the deepest level needs. Each level is then one unbroken
loop over all of its nodes laid end to end, which the compiler vectorises however short the nodes are.
"""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
import pywt

from app.core.arrays import Float32, Float64, Indices
from app.core.compiled import kernel
from app.core.learning.features.framing import FramedView

WAVELET = "db4"
WINDOW = 1024
DEPTH = 3

NODES = tuple(f"{level}_{band}" for level in range(DEPTH + 1) for band in range(2**level))
"""The name of each node: its level, and its place from low to high frequency."""

_DENOISED_LEVELS = 3
_MEDIAN_OF_UNIT_NOISE = 0.6745
_LOW, _HIGH = (tuple(np.float32(tap) for tap in taps[::-1]) for taps in pywt.Wavelet(WAVELET).filter_bank[:2])
_REACH = 3
"""How many samples beyond its own pair a coefficient draws on, at each side."""


@dataclass(frozen=True)
class CloudView(FramedView):
    """The NiMDA paper's view of a signal: cloud features of denoised windows."""

    name: ClassVar[str] = "cloud"
    version: ClassVar[int] = 1

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{feature}_{node}" for feature in ("ex", "en", "he") for node in NODES)

    def bands(self) -> Float64:
        """(columns, 2): the band that each feature describes, in Hz."""
        return np.tile(node_bands(DEPTH), (3, 1)) * (self.framing.sample_rate_hz / 2)

    def measure(self, windows: Float32) -> Float32:
        return cloud_features(denoised(windows), DEPTH).reshape(len(windows), -1)


def denoised(windows: Float32) -> Float32:
    """Soft-threshold the details of (windows, samples), each level by its own BayesShrink threshold.

    The noise is read from the quietest level, not from the finest, which is where a bearing's resonance often lies.
    """
    smooth, *details = pywt.wavedec(windows, WAVELET, "periodization", _DENOISED_LEVELS)
    noise = np.min([np.median(np.abs(level), axis=1) for level in details], axis=0)[:, None] / _MEDIAN_OF_UNIT_NOISE
    for level in details:
        signal = np.sqrt(np.maximum((level * level).mean(axis=1, keepdims=True) - noise * noise, 0))
        threshold = noise * (noise / np.maximum(signal, noise + np.finfo(np.float32).tiny))
        level -= np.clip(level, -threshold, threshold)
    restored = pywt.waverec([smooth, *details], WAVELET, "periodization")
    return np.ascontiguousarray(restored[:, : windows.shape[1]], np.float32)


def node_count(depth: int) -> int:
    return (2 << depth) - 1


@cache
def node_bands(depth: int) -> Float64:
    """(nodes, 2): the band of each node, as fractions of half the sample rate."""
    return np.array(
        [(band / 2**level, (band + 1) / 2**level) for level in range(depth + 1) for band in range(2**level)]
    )


def cloud_features(windows: Float32, depth: int, mirror: bool = False) -> Float32:
    """(windows, samples) to (windows, 3, nodes): Ex, En and He, by level and then from low to high frequency.

    A window is taken as periodic, or with `mirror` as reflected at its ends, which adds no jump between them.
    """
    if windows.shape[1] < 2 * _REACH << depth:
        raise ValueError(f"depth {depth} needs windows of {2 * _REACH << depth} samples")
    clouds = np.empty((len(windows), 3, node_count(depth)), np.float32)
    _fill_clouds(windows, depth, mirror, _frequency_order(depth), clouds)
    return clouds


@cache
def _frequency_order(depth: int) -> Indices:
    """Where each node belongs, given in the order computed: all low halves of a level, then all high halves.

    Halving the rate of a high half turns its spectrum over, so below an odd band the two halves change places.
    """
    bands, order = np.zeros(1, np.intp), [np.zeros(1, np.intp)]
    for level in range(1, depth + 1):
        bands = np.concatenate([2 * bands + bands % 2, 2 * bands + 1 - bands % 2])
        order.append(2**level - 1 + bands)
    return np.concatenate(order)


@kernel
def _fill_clouds(windows: Float32, depth: int, mirror: bool, order: Indices, clouds: Float32) -> None:
    length = windows.shape[1]
    margin = _REACH * ((1 << depth) - 1)
    total = (((length + 2 * margin) >> depth) + 1) << depth
    half = total // 2
    current, spare = np.zeros(total + 8, np.float32), np.zeros(total + 8, np.float32)
    for row in range(len(windows)):
        offset = _extend(windows[row], current, margin, mirror)
        for level in range(depth + 1):
            if level:
                _split(current, spare[:half], spare[half:total])
                current, spare = spare, current
            first, lead = (1 << level) - 1, _REACH * ((1 << (depth - level)) - 1)
            size, count = total >> level, length >> level
            for node in range(1 << level):  # All means first, so that no sum waits for the one before it.
                clouds[row, 0, order[first + node]] = _mean(current, node * size + lead, count)
            for node in range(1 << level):
                place = order[first + node]
                entropies = _entropies(current, node * size + lead, count, clouds[row, 0, place])
                clouds[row, 1, place], clouds[row, 2, place] = entropies
            clouds[row, 0, first] += offset * np.sqrt(1 << level)


@kernel
def _extend(window: Float32, extended: Float32, margin: int, mirror: bool) -> float:
    """Copy `window` less its mean, which would drown He in single precision, with both margins. Gives the mean."""
    length = len(window)
    mean = _mean(window, 0, length)
    for index in range(length):
        extended[np.uintp(margin + index)] = window[index] - mean
    for index in range(margin):
        before, after = (margin - 1 - index, length - 1 - index) if mirror else (length - margin + index, index)
        extended[index] = window[np.uintp(before)] - mean
        extended[np.uintp(margin + length + index)] = window[np.uintp(after)] - mean
    return float(mean)


@kernel
def _split(parent: Float32, low: Float32, high: Float32) -> None:
    for index in range(len(low)):
        smooth = detail = np.float32(0)
        for tap in range(8):
            smooth += _LOW[tap] * parent[2 * index + tap]
            detail += _HIGH[tap] * parent[2 * index + tap]
        low[index], high[index] = smooth, detail


@kernel
def _mean(values: Float32, start: int, count: int) -> np.float32:
    total = np.float32(0)
    for index in range(count):
        total += values[np.uintp(start + index)]
    return total / np.float32(count)


@kernel
def _entropies(values: Float32, start: int, count: int, mean: np.float32) -> tuple[np.float32, np.float32]:
    """En and He, by the backward cloud generator (Eq. 6-7)."""
    share = np.float32(1) / np.float32(count)
    spread = power = np.float32(0)
    for index in range(count):
        deviation = values[np.uintp(start + index)] - mean
        spread += abs(deviation)
        power += deviation * deviation
    entropy = np.float32(np.sqrt(np.pi / 2)) * spread * share
    return entropy, np.sqrt(abs(power * share - entropy * entropy))
