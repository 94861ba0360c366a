"""Whole-array steps that the kernels share, as loops which the compiler turns into vector instructions.

Inside a kernel NumPy's own take one value at a time, and a second or more each to compile.
"""

import numpy as np
from scipy import fft

from app.core.arrays import Complex64, Float32
from app.core.compiled import kernel

_BLOCK = 64


@kernel
def mean_of(values: Float32) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(values)


@kernel
def extremes(values: Float32) -> tuple[np.float32, np.float32]:
    """The lowest and the highest of one or more finite values."""
    lowest = highest = values[0]
    whole = len(values) // _BLOCK
    if whole:
        lows, highs = values[:_BLOCK].copy(), values[:_BLOCK].copy()
        for block in range(whole):
            for i in range(_BLOCK):
                lows[i], highs[i] = min(lows[i], values[block * _BLOCK + i]), max(highs[i], values[block * _BLOCK + i])
        for i in range(_BLOCK):
            lowest, highest = min(lowest, lows[i]), max(highest, highs[i])
    for i in range(whole * _BLOCK, len(values)):
        lowest, highest = min(lowest, values[i]), max(highest, values[i])
    return lowest, highest


@kernel
def tallest(values: Float32) -> np.float32:
    """The greatest magnitude among finite values; 0 if there are none."""
    lowest, highest = extremes(values) if len(values) else (np.float32(0), np.float32(0))
    return max(highest, -lowest)


@kernel
def power_of(spectrum: Complex64) -> Float32:
    power = np.empty(len(spectrum), np.float32)
    for i in range(len(spectrum)):
        power[i] = spectrum[i].real ** 2 + spectrum[i].imag ** 2
    return power


@kernel
def sine_window(length: int, offset: float) -> Float32:
    """sin(pi (i + `offset`) / `length`)."""
    return _sines(length, np.pi / length, np.pi * offset / length)


@kernel
def _sines(count: int, step: float, start: float) -> Float32:
    """Of so many evenly spaced angles: one block's sines and cosines, turned on from block to block."""
    out = np.empty((count // _BLOCK + 1, _BLOCK), np.float32)
    sines, cosines = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    turn, phase = np.exp(1j * step), 1 + 0j
    for i in range(_BLOCK):
        sines[i], cosines[i], phase = phase.imag, phase.real, phase * turn
    turn, phase = phase, np.exp(1j * start)
    for block in range(len(out)):
        sine, cosine, phase = np.float32(phase.imag), np.float32(phase.real), phase * turn
        for i in range(_BLOCK):
            out[block, i] = sine * cosines[i] + cosine * sines[i]
    return out.ravel()[:count]


@kernel
def low_spectrum(samples: Float32, points: int) -> Complex64:
    """`rfft(samples)[:points]`, of an even number of them, in half its time.

    The even and the odd samples are transformed as one complex signal, and parted only where they are wanted.
    """
    both = fft.fft(samples.view(np.complex64))
    size, out = len(both), np.empty(min(points, len(both) + 1), np.complex64)
    sines, cosines = _sines(len(out), np.pi / size, 0.0), _sines(len(out), np.pi / size, np.pi / 2)
    out[-1], out[0] = both[0].real - both[0].imag, both[0].real + both[0].imag
    for i in range(np.uintp(1), np.uintp(min(len(out), size))):
        own, mirrored = both[i], both[np.uintp(size) - i].conjugate()
        out[i] = (own + mirrored - complex(sines[i], cosines[i]) * (own - mirrored)) * np.float32(0.5)
    return out
