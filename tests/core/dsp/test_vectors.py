import numpy as np
import pytest

from app.core.dsp import vectors


@pytest.mark.parametrize("length", [1, 63, 64, 65, 1000, 1_000_003])
def test_each_step_gives_what_numpy_does(length):
    values = np.random.default_rng(length).normal(-1, 3, 2 * length).astype(np.float32)
    assert vectors.extremes(values[:length]) == (values[:length].min(), values[:length].max())
    assert vectors.tallest(values) == np.abs(values).max()
    assert vectors.mean_of(values) == pytest.approx(values.mean(dtype=float))
    np.testing.assert_allclose(vectors.power_of(values.view("F")), np.abs(values.view("F")) ** 2, rtol=1e-5)
    for points in (1, length // 3 + 1, length + 5) if length <= 1000 else ():
        np.testing.assert_allclose(vectors.low_spectrum(values, points), np.fft.rfft(values)[:points], atol=1e-3)
    sine = np.sin(np.pi * (np.arange(length) + 0.5) / length)
    np.testing.assert_allclose(vectors.sine_window(length, 0.5), sine, atol=3e-7)


def test_the_tallest_of_nothing_is_zero():
    assert vectors.tallest(np.empty(0, np.float32)) == 0
