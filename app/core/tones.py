"""The plain spectrum of one window as an analyst reads it: tones at orders of the shaft, over a noise floor.

`Tones` answers from Python. The kernels under it read its `Curves`, as do those with which the faults search.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.compiled import brief_kernel, kernel
from app.core.dsp.envelope import POINTS_PER_BIN, noise_floor
from app.core.dsp.harmonics import TONE_POINTS, height_at, modulation_depth, peak_width, pooled
from app.core.dsp.ranks import argmax, median_of, ranked
from app.core.dsp.vectors import mean_of, sine_window
from app.core.lazy import lazy
from app.core.order_analysis import HIGHEST_ORDER, Window
from app.core.signal import LINE_FREQUENCIES_HZ, Direction, ForcingKind, Signal
from app.core.units import MM_S_AT_1_HZ

SHAFT_HARMONICS = 10
BELT_SLIP = 0.04
"""How far a belt's declared rate may be off, through creep, stretch and the pulleys' true diameters."""
USUAL_NOISE_G = 0.1
"""The RMS of an ordinary machine's noise floor. A recording with no unit is scaled to it."""
NOISE_PEAK = 10.0
"""Power over the floor that noise seldom reaches."""
FEWEST_TEETH = 10
"""Of a gear whose mesh is sought."""

_MOST_TEETH = 160
_NEIGHBOURS = 4
"""The multiples to either side against which a mesh tone is weighed."""
_MESHES = 3
"""Tones that are tried for a mesh that was not declared."""
_IMPACT_HARMONICS = 6
_CLEAR_PEAK = 100.0
"""Power over the floor at which a peak is placed to a tenth of a point."""
_SPEED_ERROR = 0.003
"""The most by which the speed that was found is usually off, as a fraction."""
_MAINS_SWING = 0.002
"""How far a grid strays from its nominal frequency, as a fraction."""
_FLOOR_STRETCHES, _FLOOR_POINTS = 48, 64
_TINY = np.finfo(np.float32).tiny
_BLOCK = 128


class Tone(NamedTuple):
    order: float
    prominence: float
    """Its highest power over the noise floor's."""


class Phasors(NamedTuple):
    """The first two shaft harmonics of one of the channels that were sampled together.

    They are in RMS mm/s, with phases against a reference that the channels share.
    """

    direction: Direction | None
    first: complex
    second: complex


class Curves(NamedTuple):
    """What the kernels read of a window. Point i of each lies at i / `points_per_order` orders."""

    power: Float32
    """Up to half the sample rate: the mean square of a tone that would stand so high."""
    floor: Float32
    envelope: Float32
    """The logarithm of the power over the floor, in whichever envelope shows each point best."""
    points_per_order: float
    to_g: float


class Tones:
    """Of a window of an acceleration. `others` are the accelerations that were sampled with it."""

    def __init__(self, window: Window, signal: Signal, others: Sequence[Signal] = ()) -> None:
        self.window, self.signal, self._others = window, signal, others
        self.hz, self.points_per_order = float(window.speed.hz), float(window.points_per_order)
        self.line_frequencies_hz = (signal.line_frequency_hz,) if signal.line_frequency_hz else LINE_FREQUENCIES_HZ
        self.twice_line_orders = [2 * hz / self.hz for hz in self.line_frequencies_hz]
        spectra = window.spectra
        floor, envelope = _floor_and_envelope(spectra.plain, spectra.direct_floor, spectra.power)
        to_g = 1.0 if signal.unit else USUAL_NOISE_G / (_noise(floor) + 1e-30)
        self.curves = Curves(spectra.plain, floor, envelope, self.points_per_order, to_g)
        self._geared: dict[float, float] = {}
        self._modulations: dict[float, tuple[float, float]] = {}

    def declared(self, kind: ForcingKind) -> list[float]:
        """The orders of what was said to turn nearby, as far as the spectra reach."""
        top = len(self.curves.power) / self.points_per_order if kind in ("gear_mesh", "vanes") else HIGHEST_ORDER
        return [float(one.order) for one in self.signal.forcing if one.kind == kind and one.order < top]

    def measured(self, orders: Sequence[float]) -> tuple[list[float], list[float]]:
        """`tone_at` each of these orders: their RMS values in g, and their prominences."""
        sizes, prominences = _tones_at(self.curves, np.array(orders, float)).tolist()
        return sizes, prominences

    def velocities(self, orders: Sequence[float]) -> list[float]:
        """Of the tones at these positive orders, in RMS mm/s."""
        to_mm_s = MM_S_AT_1_HZ / self.hz
        return [to_mm_s * size / order for size, order in zip(self.measured(orders)[0], orders, strict=True)]

    def velocity(self, order: float) -> float:
        return MM_S_AT_1_HZ / self.hz * tone_at(self.curves, order)[0] / order

    def envelope_heights(self, orders: Sequence[float]) -> list[float]:
        """The power over the floor at these orders, in whichever envelope shows each best."""
        envelope, places = self.curves.envelope, np.multiply(orders, self.points_per_order)
        return [math.exp(one) for one in np.interp(places, np.arange(len(envelope)), envelope, right=0)]

    def noise_g(self, low_hz: float = 0.0, high_hz: float = 1e9) -> float:
        """The RMS of the noise floor in a band."""
        first, last = int(low_hz / self.hz * self.points_per_order), int(high_hz / self.hz * self.points_per_order)
        return self.curves.to_g * _noise(self.curves.floor[first:last])

    @property
    def hiss_g(self) -> float:
        """The RMS of a noise floor as high everywhere as this one is between its high resonances."""
        floor = self.curves.floor
        usual = median_of(floor[len(floor) // 3 :], max(len(floor) // 256, 1))
        return self.curves.to_g * math.sqrt(usual * len(floor) / TONE_POINTS)

    def tallest(self, order: float, reach: float = 0.0) -> Tone:
        """The tallest tone within `reach` orders, or else within a peak's width, at its exact order."""
        return Tone(*_tallest(self.curves, order, reach))

    def depth(self, order: float) -> float:
        """How deeply the harmonics of `order` modulate the whole signal without its tones, where 1 is completely."""
        return self._modulation(order)[0]

    def sharpness(self, order: float) -> float:
        """The depth of modulation that most of its harmonics from the third to the ninth reach.

        A load that swings has only the first few, and an impact has them all.
        """
        return self._modulation(order)[1]

    def _modulation(self, order: float) -> tuple[float, float]:
        if order not in self._modulations:
            spectra, shaft = self.window.spectra, self.points_per_order
            self._modulations[order] = _modulation(spectra.power, spectra.depth, order * shaft, shaft)
        return self._modulations[order]

    def geared(self, order: float) -> float:
        """See the kernel of this name."""
        if order not in self._geared:
            self._geared[order] = geared(self.curves, float(order), self.shaft_order)
        return self._geared[order]

    @lazy
    def shafts(self) -> list[float]:
        """The orders at which the declared shafts are found. One behind a belt slips."""
        slip = BELT_SLIP / 2 if self.declared("belt") else 2 * _SPEED_ERROR
        return [refined(self.curves, order, slip) for order in self.declared("shaft")]

    @property
    def turning(self) -> list[float]:
        """The same with the declared belts."""
        return [*self.shafts, *(refined(self.curves, order, BELT_SLIP) for order in self.declared("belt"))]

    @lazy
    def first(self) -> Tone:
        """The tone at shaft speed."""
        return self.tallest(1.0)

    @property
    def shaft_order(self) -> float:
        """Where the shaft's own tone lies, if that is clear."""
        return self.first.order if self.first.prominence > _CLEAR_PEAK else 1.0

    @lazy
    def harmonics(self) -> list[float]:
        """The shaft's own `SHAFT_HARMONICS`, in RMS mm/s, without what the mains and declared vanes put there."""
        velocities = self.velocities(range(1, SHAFT_HARMONICS + 1))
        for line, share in self.twice_line:
            nearest = round(line.order)
            if 1 < nearest <= SHAFT_HARMONICS and abs(line.order - nearest) * self.points_per_order < 5:
                own = velocities[nearest - 1]
                velocities[nearest - 1] -= share * min(own, self.velocity(line.order) ** 2 / (own + 1e-9))
        for vanes in self.declared("vanes"):
            for order in range(2, SHAFT_HARMONICS):
                if 1 <= round(order / vanes) <= 3 and abs(order / vanes - round(order / vanes)) < 0.02:
                    velocities[order - 1] = min(velocities[order - 1], velocities[order])
        return velocities

    @lazy
    def twice_line(self) -> list[tuple[Tone, float]]:
        """For each frequency that the mains may have, the tone nearest twice that, and the share of it that is theirs.

        A strong tone is placed far more finely than the spectrum resolves. A tie goes to the shaft.
        """
        found, points = [], self.points_per_order
        for expected in self.twice_line_orders:
            tone = self.tallest(expected, _MAINS_SWING * expected)
            nearest = max(round(expected), 1)
            off_shaft = min(abs(tone.order - nearest * self.shaft_order), 1)
            off_line = max(abs(tone.order - expected) - _MAINS_SWING * expected / 2, 0)
            doubt = (0.2 + nearest / math.sqrt(max(self.first.prominence, _CLEAR_PEAK))) / points + 0.001 * nearest
            found.append((tone, off_shaft**2 / (off_shaft**2 + (3 * off_line) ** 2 + doubt**2)))
        return found

    def near_twice_line(self, order: float) -> bool:
        """Whether the window is too short to resolve this order from twice the line frequency."""
        return any(abs(line - order) * self.points_per_order < POINTS_PER_BIN for line in self.twice_line_orders)

    @lazy
    def strongest(self) -> list[Tone]:
        """The strongest few tones at orders where a gear's mesh or a motor's slots may be."""
        return [self.tallest(order) for order in _strongest(self.curves).tolist()]

    @lazy
    def meshes(self) -> list[Tone]:
        """The tone of each declared gear mesh, or else what may be one."""
        declared = self.declared("gear_mesh")
        return [self.tallest(order, min(_SPEED_ERROR * order, 0.12)) for order in declared] or self._lowest_first

    @property
    def _lowest_first(self) -> list[Tone]:
        """The strongest tones, led by one of which the very strongest is the second or third harmonic."""
        top = self.strongest[0].order
        for one in self.strongest[1:]:
            if one.prominence > _CLEAR_PEAK and any(abs(top / one.order / times - 1) < 0.001 for times in (2, 3)):
                return [one, *(other for other in self.strongest if other is not one)]
        return self.strongest

    @lazy
    def channels(self) -> list[Phasors]:
        """This channel and then the others; empty if it is alone."""
        found, to_mm_s = [], self.curves.to_g * MM_S_AT_1_HZ / self.hz
        for one in (self.signal, *self._others) if self._others else ():
            first, second = _demodulated(self.window.cut(one.samples), self.hz / one.sample_rate_hz)
            found.append(Phasors(one.direction, to_mm_s * first, to_mm_s * second / 2))
        return found


@brief_kernel
def tone_at(curves: Curves, order: float) -> tuple[float, float]:
    """Its RMS in g without the noise, and its prominence. A peak under twice `NOISE_PEAK` counts in part."""
    power, floor, place = curves.power, curves.floor, abs(order) * curves.points_per_order
    square, prominence, reach = 0.0, 0.0, 0.9 * peak_width(place)
    for i in range(max(int(place - reach) + 1, 1), min(int(place + reach) + 1, len(power))):
        prominence = max(prominence, power[i] / floor[i])
    share = min(prominence / NOISE_PEAK - 1, 1.0)
    if share > 0:
        for i in range(max(int(place - 2 * reach) + 1, 1), min(int(place + 2 * reach) + 1, len(power))):
            square += share * (power[i] - 2 * floor[i]) / TONE_POINTS
    return curves.to_g * math.sqrt(max(square, 0.0)), prominence


@kernel
def peak_at(curves: Curves, order: float) -> float:
    """The power over the floor of a peak at this order; 0 where there is only the skirt of another tone."""
    power, place = curves.power, order * curves.points_per_order
    reach = int(peak_width(place) - 1.0)  # A drifting speed spreads a high order.
    if not 1 + reach <= place < len(power) - 3 * reach - 6:
        return 0.0
    at = int(place + 0.5) - reach
    at += argmax(power[at : at + 2 * reach + 1])
    lower, upper = max(at - 2 * reach - 4, 0), at + 2 * reach + 3
    beside = max(power[lower], power[lower + 1], power[upper], power[upper + 1])
    return float(power[at] / curves.floor[at]) if power[at] > 2 * beside else 0.0


@brief_kernel
def impacts_at(curves: Curves, order: float) -> float:
    """The strength of the first harmonics of this order in the envelope.

    Half is their mean and half the second weakest, so that a family with gaps loses to the faster one that it holds.
    """
    total, weakest, second = 0.0, np.inf, np.inf
    for harmonic in range(1, _IMPACT_HARMONICS + 1):
        height = height_at(curves.envelope, harmonic * order * curves.points_per_order)
        total, weakest, second = total + height, min(weakest, height), min(second, max(weakest, height))
    return max((total / _IMPACT_HARMONICS + second) / 2, 0.0)


@brief_kernel
def refined(curves: Curves, order: float, slip: float) -> float:
    """The order within the fraction `slip` of this one whose impacts are strongest."""
    best, strongest, steps = order, -1.0, int(8 * slip * order * curves.points_per_order) + 2
    for step in range(-steps, steps + 1):
        tried = order * (1 + slip * step / steps)
        strength = impacts_at(curves, tried)
        if strength > strongest:
            best, strongest = tried, strength
    return best


@brief_kernel
def geared(curves: Curves, order: float, shaft_order: float) -> float:
    """How clearly a mesh tone is a whole multiple of `order`, as that of a gear on such a shaft is.

    It counts as far as it stands over the next multiples, or any impacts would bring their own; and by half where it is
    not also a whole multiple of `shaft_order`, this point's own shaft.
    """
    power, spacing, shaft = curves.power, order * curves.points_per_order, shaft_order * curves.points_per_order
    most = min(int(min(len(power) - 2, _MOST_TEETH * shaft) / spacing - 0.5), _MOST_TEETH)
    tops, places = np.zeros(most + _NEIGHBOURS + 1, np.float32), np.zeros(most + 1, np.intp)
    for teeth in range(FEWEST_TEETH - _NEIGHBOURS, most + 1):
        reach = min(_mesh_reach(teeth, spacing), spacing / 2)
        first, last = int(teeth * spacing - reach) + 1, int(teeth * spacing + reach) + 1
        places[teeth] = first + argmax(power[first : max(last, first + 1)])
        tops[teeth] = power[places[teeth]]
    best = 0.0
    for teeth in range(FEWEST_TEETH, most + 1):
        place = places[teeth]
        noise = NOISE_PEAK * curves.floor[place]
        if tops[teeth] > 3 * noise and place > (FEWEST_TEETH + 0.5) * shaft:
            usual = ranked(tops[teeth - _NEIGHBOURS : teeth + _NEIGHBOURS + 1].copy(), _NEIGHBOURS + 1)
            whole = 1 / (1 + ((place / shaft / np.rint(place / shaft) - 1) / (_SPEED_ERROR / 2)) ** 4)
            by_chance = 2 * _mesh_reach(teeth, spacing) / spacing
            best = max(best, math.log(tops[teeth] / (usual + noise)) * (1 + whole) / 2 / (1 + by_chance**2))
    return best


@kernel
def _mesh_reach(teeth: int, spacing: float) -> float:
    """How many points a mesh tone may lie from this multiple of its shaft, whose own error is multiplied too."""
    return 1.5 + teeth * (0.08 + 0.0003 * spacing)


@kernel
def _floor_and_envelope(plain: Float32, low_floor: Float32, envelopes: Float32) -> tuple[Float32, Float32]:
    """Those of `Curves`. `low_floor` is the finer one of the low orders, and `envelopes` is (bands, points)."""
    floor = noise_floor(plain, max(len(plain) // _FLOOR_STRETCHES, _FLOOR_POINTS))
    for i in range(min(len(low_floor), len(floor))):
        floor[i] = max(low_floor[i], _TINY)
    envelope = pooled(envelopes)
    usual = np.float32(max(median_of(envelope, 4), 1.0))
    for i in range(len(envelope)):
        envelope[i] = math.log(max(envelope[i] / usual, np.float32(1)))
    return floor, envelope


@brief_kernel
def _noise(floor: Float32) -> float:
    """The RMS of a stretch of the noise floor."""
    return math.sqrt(mean_of(floor) * len(floor) / TONE_POINTS) if len(floor) else 0.0


@brief_kernel
def _tones_at(curves: Curves, orders: Float64) -> Float64:
    found = np.empty((2, len(orders)))
    for number in range(len(orders)):
        found[0, number], found[1, number] = tone_at(curves, orders[number])
    return found


@brief_kernel
def _tallest(curves: Curves, order: float, reach: float) -> tuple[float, float]:
    power, place = curves.power, order * curves.points_per_order
    points = max(reach * curves.points_per_order, peak_width(place))
    first, last = max(int(place - points) + 1, 1), min(int(place + points) + 1, len(power) - 1)
    if first >= last:
        return order, 0.0
    top = first + argmax(power[first:last])
    for _ in range(3):  # It may be only the flank of a tone just outside.
        if 1 < top < len(power) - 2:
            top += argmax(power[top - 1 : top + 2]) - 1
    before, here, after = (
        math.log(power[top - 1] + 1e-38),
        math.log(power[top] + 1e-38),
        math.log(power[top + 1] + 1e-38),
    )
    offset = 0.5 * (before - after) / min(before - 2 * here + after, -1e-9)
    return (top + min(max(offset, -1.5), 1.5)) / curves.points_per_order, float(power[top] / curves.floor[top])


@kernel
def _strongest(curves: Curves) -> Float64:
    """Their orders. Sizes are between acceleration and velocity, since ringing favours one and harmonics the other."""
    power, floor, shaft = curves.power, curves.floor, curves.points_per_order
    first, apart = int((FEWEST_TEETH + 0.7) * shaft), int(0.6 * shaft) + 2
    count = min(int(_MOST_TEETH * shaft), len(power)) - first
    sizes, orders = np.zeros(max(count, 1), np.float32), np.empty(_MESHES)
    for i in range(count):
        at = first + i
        if power[at] > NOISE_PEAK * floor[at]:
            sizes[i] = (power[at] - NOISE_PEAK * floor[at]) / (at * math.sqrt(at))
    for number in range(_MESHES):
        top = argmax(sizes)
        orders[number] = (first + top) / shaft
        for i in range(max(top - apart, 0), min(top + apart, count)):
            sizes[i] = 0
    return orders


@brief_kernel
def _modulation(power: Float32, unit: Float32, fundamental: float, shaft: float) -> tuple[float, float]:
    """The depth and the sharpness of a family, in the two envelopes of the whole signal."""
    depth, squares, count = 0.0, np.zeros(7, np.float32), 0
    for band in range(2):
        depth = max(depth, modulation_depth(power[band], unit[band], fundamental, shaft))
    for harmonic in range(3, 10):
        if harmonic * fundamental < power.shape[1] - 2:
            nearest = int(np.rint(harmonic * fundamental))
            for band in range(2):
                for i in range(nearest - 1, nearest + 2):
                    squares[count] = max(squares[count], (power[band, i] - 2) * unit[band, i])
            count += 1
    return depth, math.sqrt(ranked(squares[:count], count // 3)) if count else 0.0


@kernel
def _demodulated(samples: Float32, turns_per_sample: float) -> tuple[complex, complex]:
    """The RMS and the phase at once and at twice this frequency, under a Hann window."""
    mean, scale = np.float32(mean_of(samples)), 2 * math.sqrt(2) / len(samples)
    tapered = sine_window(len(samples), 0.0)
    for i in range(len(samples)):
        tapered[i] *= tapered[i] * (samples[i] - mean)
    return scale * _component(tapered, turns_per_sample), scale * _component(tapered, 2 * turns_per_sample)


@kernel
def _component(samples: Float32, turns_per_sample: float) -> complex:
    """The Fourier transform at one frequency: each block's against the same short wave, turned to where it starts."""
    angle, cosines, sines = -2 * math.pi * turns_per_sample, np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for i in range(_BLOCK):
        cosines[i], sines[i] = math.cos(angle * i), math.sin(angle * i)
    total, phase, turn = 0j, 1 + 0j, complex(math.cos(angle * _BLOCK), math.sin(angle * _BLOCK))
    for start in range(0, len(samples), _BLOCK):
        block, real, imaginary = samples[start : start + _BLOCK], np.float32(0), np.float32(0)
        for i in range(len(block)):
            real, imaginary = real + block[i] * cosines[i], imaginary + block[i] * sines[i]
        total, phase = total + complex(real, imaginary) * phase, phase * turn
    return total
