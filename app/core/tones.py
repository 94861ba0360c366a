"""The plain spectrum of one window as an analyst reads it: tones at orders of the shaft, over a noise floor."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.core.arrays import Float32, Float64
from app.core.compiled import kernel
from app.core.dsp.envelope import POINTS_PER_BIN, noise_floor
from app.core.dsp.harmonics import TONE_POINTS, height_at, modulation_depth, peak_width
from app.core.lazy import lazy
from app.core.order_analysis import HIGHEST_ORDER, Window
from app.core.signal import LINE_FREQUENCIES_HZ, Direction, ForcingKind, Signal
from app.core.units import MM_S_AT_1_HZ

SHAFT_HARMONICS = 10
BELT_SLIP = 0.04
"""How far a belt's declared rate may be off, through creep, stretch and the pulleys' true diameters."""
USUAL_NOISE_G = 0.1
"""The RMS of an ordinary machine's noise floor. A recording with no unit is scaled to it."""

_TEETH = (11, 160)
"""Of a gear whose mesh is sought."""
_MESHES = 3
"""Tones that are tried for one."""
_IMPACT_HARMONICS = 6
_NOISE_PEAK = 10.0
"""Power over the floor that noise seldom reaches."""
_CLEAR_PEAK = 100.0
"""And that at which a peak is placed to a tenth of a point."""
_SPEED_ERROR = 0.003
"""The most by which the speed that was found is usually off, as a fraction."""
_MAINS_SWING = 0.002
"""How far a grid strays from its nominal frequency, as a fraction."""
_FLOOR_STRETCHES, _FLOOR_POINTS = 48, 64


class Tone(NamedTuple):
    order: float
    prominence: float
    """Its highest power over the noise floor's."""


class Channel(NamedTuple):
    """The first two shaft harmonics of one of the channels that were sampled together."""

    direction: Direction | None
    velocities: NDArray[np.complex128]
    """(2,): RMS mm/s, with phases against a reference that the channels share."""


class Tones:
    """Of a window of an acceleration. `others` are the channels that were sampled with it."""

    def __init__(self, window: Window, signal: Signal, others: Sequence[Signal] = ()) -> None:
        self.window, self.signal, self._others = window, signal, others
        self.hz, self.points_per_order = window.speed.hz, window.points_per_order
        spectra = window.spectra
        self.power = spectra.plain
        """(points,): up to half the sample rate, the mean square of a tone that would stand so high."""
        self.floor = noise_floor(self.power, max(len(self.power) // _FLOOR_STRETCHES, _FLOOR_POINTS))
        self.floor[: len(spectra.direct_floor)] = spectra.direct_floor[: len(self.floor)]
        np.maximum(self.floor, np.finfo(np.float32).tiny, out=self.floor)
        self._geared: dict[float, float] = {}
        self.to_g = 1.0
        if signal.unit is None:
            self.to_g = USUAL_NOISE_G / (self.noise_g() + 1e-30)
        self.line_frequencies_hz = (signal.line_frequency_hz,) if signal.line_frequency_hz else LINE_FREQUENCIES_HZ

    @property
    def top_order(self) -> float:
        return len(self.power) / self.points_per_order

    def declared(self, kind: ForcingKind) -> list[float]:
        """The orders of what was said to turn nearby, as far as the spectra reach."""
        top = self.top_order if kind in ("gear_mesh", "vanes") else HIGHEST_ORDER
        return [one.order for one in self.signal.forcing if one.kind == kind and one.order < top]

    def measured(self, orders: ArrayLike) -> tuple[Float64, Float64]:
        """At each of these positive orders, a tone's RMS in g without the noise, and its prominence."""
        places = np.asarray(orders, np.float64) * self.points_per_order
        squares, prominences = _tones(self.power, self.floor, places.ravel())
        return self.to_g * np.sqrt(squares).reshape(places.shape), prominences.reshape(places.shape)

    def velocities(self, orders: ArrayLike) -> Float64:
        """RMS mm/s."""
        return np.asarray(self.measured(orders)[0] * MM_S_AT_1_HZ / (self.hz * np.asarray(orders)))

    def heights(self, orders: Float64) -> Float64:
        """The power over the floor at the point nearest each order; 0 where that is only the skirt of another tone."""
        return _peaks(self.power, self.floor, (orders * self.points_per_order).ravel()).reshape(orders.shape)

    def envelope_heights(self, orders: Float64) -> Float64:
        """The same in whichever envelope shows each best."""
        return np.exp(
            np.interp(orders * self.points_per_order, np.arange(len(self._envelope)), self._envelope, right=0)
        )

    def noise_g(self, low_hz: float = 0.0, high_hz: float = 1e9) -> float:
        """The RMS of the noise floor in a band."""
        first, last = (int(hz / self.hz * self.points_per_order) for hz in (low_hz, high_hz))
        return self.to_g * math.sqrt(float(self.floor[first:last].sum()) / TONE_POINTS)

    @property
    def hiss_g(self) -> float:
        """The RMS of a noise floor as high everywhere as this one is between its high resonances."""
        upper = self.floor[len(self.floor) // 3 :: max(len(self.floor) // 256, 1)]
        return self.to_g * math.sqrt(float(np.median(upper)) * len(self.floor) / TONE_POINTS)

    def refined(self, order: float, slip: float) -> float:
        """The order within this fraction of a declared one whose impacts are strongest."""
        tried = order * (1 + slip * np.linspace(-1, 1, 2 * int(8 * slip * order * self.points_per_order) + 5))
        return float(tried[self.impacts(tried).argmax()])

    def tallest(self, order: float, reach: float) -> Tone:
        """The tallest tone within `reach` orders, or else within a peak's width, at its exact order."""
        place = order * self.points_per_order
        found, prominence = _tallest(
            self.power, self.floor, place, max(reach * self.points_per_order, peak_width(place))
        )
        return Tone(found / self.points_per_order, prominence)

    def depth(self, order: float) -> float:
        """How deeply the harmonics of `order` modulate the whole signal without its tones, where 1 is completely."""
        spectra, shaft = self.window.spectra, self.points_per_order
        return max(modulation_depth(spectra.power[band], spectra.depth[band], order * shaft, shaft) for band in (0, 1))

    def sharpness(self, order: float) -> float:
        """The depth of modulation that most of its harmonics from the third to the ninth reach.

        A load that swings has only the first few, and an impact has them all.
        """
        spectra, places = self.window.spectra, np.arange(3, 10) * order * self.points_per_order
        points = np.rint(places[places < spectra.power.shape[1] - 2]).astype(np.intp)[:, None] + (-1, 0, 1)
        depths = ((spectra.power[:2, points] - 2) * spectra.depth[:2, points]).max(axis=(0, 2), initial=0)
        return math.sqrt(np.sort(depths)[len(depths) // 3]) if len(depths) else 0.0

    def impacts(self, orders: ArrayLike) -> Float64:
        """The mean strength, in whichever envelope shows each best, of the first harmonics of each of these orders."""
        return _family_strengths(self._envelope, np.atleast_1d(orders) * self.points_per_order)

    @lazy
    def _envelope(self) -> Float32:
        pooled = self.window.spectra.power.max(axis=0)
        return np.asarray(np.log(np.maximum(pooled / max(np.median(pooled[::4]), 1), 1)), np.float32)

    @lazy
    def shafts(self) -> list[float]:
        """The orders at which the declared shafts are found. One behind a belt slips."""
        return [
            self.refined(order, BELT_SLIP / 2 if self.declared("belt") else 2 * _SPEED_ERROR)
            for order in self.declared("shaft")
        ]

    @property
    def turning(self) -> list[float]:
        """The same with the declared belts."""
        return [*self.shafts, *(self.refined(order, BELT_SLIP) for order in self.declared("belt"))]

    @lazy
    def first(self) -> Tone:
        """The tone at shaft speed."""
        return self.tallest(1, 0)

    @lazy
    def harmonics(self) -> Float64:
        """(`SHAFT_HARMONICS`,): the shaft's own, in RMS mm/s, without what the mains and declared vanes put there."""
        orders = np.arange(1.0, SHAFT_HARMONICS + 1)
        velocities = self.velocities(orders)
        for line, share in self.twice_line:
            nearest = round(line.order)
            if 1 < nearest <= SHAFT_HARMONICS and abs(line.order - nearest) * self.points_per_order < 5:
                own = velocities[nearest - 1]
                velocities[nearest - 1] -= share * min(own, float(self.velocities(line.order)) ** 2 / (own + 1e-9))
        for vanes in self.declared("vanes"):
            passes = orders / vanes
            for at in np.flatnonzero(
                (np.abs(passes - np.rint(passes)) < 0.02) & (passes < 3.5) & (passes > 0.5)
            ).tolist():
                velocities[at] = min(velocities[at], velocities[min(at + 1, SHAFT_HARMONICS - 1)] if at else np.inf)
        return velocities

    @lazy
    def twice_line(self) -> list[tuple[Tone, float]]:
        """For each frequency that the mains may have, the tone nearest twice that, and the share of it that is theirs.

        A strong tone is placed far more finely than the spectrum resolves. A tie goes to the shaft.
        """
        found, points = [], self.points_per_order
        for hz in self.line_frequencies_hz:
            expected = 2 * hz / self.hz
            tone = self.tallest(expected, _MAINS_SWING * expected)
            nearest = max(round(expected), 1)
            off_shaft = min(abs(tone.order - nearest * self._shaft_order), 1)
            off_line = max(abs(tone.order - expected) - _MAINS_SWING * expected / 2, 0)
            doubt = (0.2 + nearest / math.sqrt(max(self.first.prominence, _CLEAR_PEAK))) / points + 0.001 * nearest
            found.append((tone, off_shaft**2 / (off_shaft**2 + (3 * off_line) ** 2 + doubt**2)))
        return found

    def near_twice_line(self, order: float) -> bool:
        """Whether the window is too short to resolve this order from twice the line frequency."""
        return any(
            abs(2 * hz / self.hz - order) * self.points_per_order < POINTS_PER_BIN for hz in self.line_frequencies_hz
        )

    @lazy
    def strongest(self) -> list[Tone]:
        """The strongest few tones at orders where a gear's mesh or a motor's slots may be."""
        first, last = (int(order * self.points_per_order) for order in (_TEETH[0] - 0.3, _TEETH[1]))
        places = _strongest(self.power[:last], self.floor, first, int(0.6 * self.points_per_order) + 2)
        return [self.tallest(place / self.points_per_order, 0) for place in places.tolist()]

    @lazy
    def meshes(self) -> list[Tone]:
        """The tone of each declared gear mesh, or else what may be one."""
        declared = self.declared("gear_mesh")
        return [self.tallest(order, min(_SPEED_ERROR * order, 0.12)) for order in declared] or self.strongest

    def geared(self, order: float) -> float:
        """How clearly a mesh tone is a whole multiple of `order`, as that of a gear on such a shaft is.

        It counts as far as it stands over the next multiples, or any impacts would bring their own; and by half where
        it is not also a whole order of this point's shaft.
        """
        if order not in self._geared:
            shaft = self.points_per_order
            self._geared[order] = _standing_multiple(self.power, self.floor, order * shaft, shaft * self._shaft_order)
        return self._geared[order]

    @property
    def _shaft_order(self) -> float:
        """Where the shaft's own tone lies, if that is clear."""
        return self.first.order if self.first.prominence > _CLEAR_PEAK else 1.0

    @lazy
    def channels(self) -> list[Channel]:
        """This channel and then the others; empty if it is alone."""
        signals = [self.signal, *self._others] if self._others else []
        turns_per_sample, scale = self.hz / self.signal.sample_rate_hz, self.to_g * MM_S_AT_1_HZ / self.hz
        return [
            Channel(one.direction, scale * _demodulated(self.window.cut(one.samples), turns_per_sample) / (1, 2))
            for one in signals
        ]


@kernel
def _peaks(power: Float32, floor: Float32, places: Float64) -> Float64:
    heights = np.zeros(len(places))
    for number, place in enumerate(places):
        if 1 <= place < len(power) - 6:
            at = int(place + 0.5)
            below, above = max(power[max(at - 4, 0)], power[max(at - 3, 0)]), max(power[at + 3], power[at + 4])
            if power[at] > 2 * max(below, above):
                heights[number] = power[at] / floor[at]
    return heights


@kernel
def _tones(power: Float32, floor: Float32, places: Float64) -> tuple[Float64, Float64]:
    squares, prominences = np.zeros(len(places)), np.zeros(len(places))
    for number, place in enumerate(places):
        reach = 1.8 * peak_width(place)
        for i in range(max(int(place - reach) + 1, 1), min(int(place + reach) + 1, len(power))):
            squares[number] += (power[i] - 2 * floor[i]) / TONE_POINTS
            if abs(i - place) < reach / 2:
                prominences[number] = max(prominences[number], power[i] / floor[i])
        squares[number] *= min(max(2 * prominences[number] / _NOISE_PEAK - 1, 0.0), 1.0)  # Noise is no tone.
    return np.maximum(squares, 0), prominences


@kernel
def _tallest(power: Float32, floor: Float32, place: float, reach: float) -> tuple[float, float]:
    first, last = max(int(place - reach) + 1, 1), min(int(place + reach) + 1, len(power) - 1)
    if first >= last:
        return place, 0.0
    top = first + int(np.argmax(power[first:last]))
    for _ in range(3):  # It may be only the flank of a tone just outside.
        if 1 < top < len(power) - 2:
            top += int(np.argmax(power[top - 1 : top + 2])) - 1
    before, here, after = np.log(power[top - 1 : top + 2].astype(np.float64) + 1e-38)
    offset = 0.5 * (before - after) / min(before - 2 * here + after, -1e-9)
    return top + min(max(offset, -1.5), 1.5), float(power[top] / floor[top])


@kernel
def _strongest(power: Float32, floor: Float32, first: int, apart: int) -> Float64:
    """Between acceleration and velocity, since ringing favours the one and the shaft's harmonics the other."""
    sizes, places = np.zeros(max(len(power), first + 1)), np.empty(_MESHES)
    for i in range(first, len(power)):
        sizes[i] = max(power[i] - _NOISE_PEAK * floor[i], 0) / (i * np.sqrt(i))
    for number in range(_MESHES):
        top = first + int(np.argmax(sizes[first:]))
        places[number] = top
        sizes[max(top - apart, 0) : top + apart] = 0
    return places


@kernel
def _standing_multiple(power: Float32, floor: Float32, spacing: float, shaft: float) -> float:
    count = int(min(len(power) - 2, _TEETH[1] * shaft) / spacing - 0.5)
    tops, places, best = np.zeros(min(count, _TEETH[1]) + 5), np.zeros(_TEETH[1] + 5), 0.0
    for teeth in range(_TEETH[0] - 5, min(count, _TEETH[1]) + 1):
        reach = min(1.5 + teeth * (0.08 + 0.0003 * spacing), spacing / 2)
        first, last = int(teeth * spacing - reach) + 1, int(teeth * spacing + reach) + 1
        places[teeth] = first + np.argmax(power[first : max(last, first + 1)])
        tops[teeth] = power[int(places[teeth])]
    for teeth in range(_TEETH[0] - 1, min(count, _TEETH[1]) + 1):
        place = places[teeth]
        noise = _NOISE_PEAK * floor[int(place)]
        if tops[teeth] > 3 * noise and place > (_TEETH[0] - 0.5) * shaft:
            standing = np.log(tops[teeth] / (np.sort(tops[teeth - 4 : teeth + 5])[-4] + noise))
            whole = 1 / (1 + ((place / shaft / np.rint(place / shaft) - 1) / (_SPEED_ERROR / 2)) ** 4)
            by_chance = 2 * (1.5 + teeth * (0.08 + 0.0003 * spacing)) / spacing
            best = max(best, standing * (1 + whole) / 2 / (1 + by_chance**2))
    return best


@kernel
def _family_strengths(strength: Float32, fundamentals: Float64) -> Float64:
    """Half is that of the second weakest, so that a family with gaps loses to the faster one that it holds."""
    out = np.zeros(len(fundamentals))
    for number, fundamental in enumerate(fundamentals):
        weakest = second = np.inf
        for harmonic in range(1, _IMPACT_HARMONICS + 1):
            height = height_at(strength, harmonic * fundamental)
            weakest, second = min(weakest, height), min(second, max(weakest, height))
            out[number] += height / _IMPACT_HARMONICS / 2
        out[number] += second / 2
    return np.maximum(out, 0)


@kernel
def _demodulated(samples: Float32, turns_per_sample: float) -> NDArray[np.complex128]:
    """(2,): the RMS and the phase at once and at twice this frequency, under a Hann window."""
    mean, total = samples.mean(), np.zeros(2, np.complex128)
    turn, swing = np.exp(-2j * np.pi * turns_per_sample), np.exp(2j * np.pi / len(samples))
    phase = taper = 1 + 0j
    for sample in samples:
        once = (sample - mean) * (1 - taper.real) * phase
        total[0] += once
        total[1] += once * phase
        phase, taper = phase * turn, taper * swing
    return total * (math.sqrt(2) / len(samples))
