import numpy as np
import pytest
from scipy import signal as dsp

from app.core.dsp.envelope import noise_floor, order_spectra
from tests.support.by_hand import Rig

RATE, SHAFT_HZ = 12_000, 25.0
TIME = np.arange(2 * RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


def spectra(samples, top_order=20, **options):
    return order_spectra(np.asarray(samples, np.float32), RATE, SHAFT_HZ, top_order, **options)


def test_the_floor_of_noise_is_its_mean_whatever_tones_stand_on_it():
    mean = np.geomspace(100, 1, 20_000)
    power = mean * np.random.default_rng(0).exponential(size=len(mean))
    power[::97] *= 1e4
    ratios = noise_floor(power.astype(np.float32), 200) / mean
    assert ratios.mean() == pytest.approx(1, abs=0.08)
    assert 0.4 < ratios.min() < ratios.max() < 2


@pytest.mark.parametrize("length", [1, 2, 23, 25])
def test_a_floor_is_positive_even_of_a_few_zeros(length):
    floor = noise_floor(np.zeros(length, np.float32), 24)
    assert floor.shape == (length,)
    assert (floor > 0).all()


@pytest.mark.parametrize("depth", [0.2, 0.4, 0.8])
def test_a_modulation_is_found_at_the_order_and_depth_that_the_hilbert_transform_gives(depth):
    samples = NOISE * (1 + depth * np.cos(2 * np.pi * 107 * TIME))
    envelope = np.abs(dsp.hilbert(samples))
    hz, power = dsp.periodogram(envelope / envelope.mean(), RATE, scaling="spectrum")
    found = spectra(samples)
    peak = found.power[0].argmax()
    assert peak / found.points_per_order * SHAFT_HZ == pytest.approx(hz[power.argmax()], abs=0.25)
    # Clipping the spectrum's peaks costs a little of the depth.
    assert 0.8 < np.sqrt(found.power[0, peak] * found.depth[0, peak] / (2 * power.max())) < 1.05


def test_noise_lies_at_the_floor_and_has_rayleighs_impulsiveness_in_every_band():
    found = spectra(NOISE, 15, narrow=True)
    assert found.power.mean(axis=1) == pytest.approx(1, abs=0.25)
    assert found.direct.mean() == pytest.approx(1, abs=0.2)
    assert found.impulsiveness == pytest.approx(4 / np.pi, rel=0.04)


def test_the_band_that_holds_the_resonance_shows_faint_impacts_best():
    rig = Rig(rpm=60 * SHAFT_HZ)
    found = spectra(NOISE + rig.impacts(4.3, 0.5, resonance=0.2), narrow=True)
    low, high = found.bands_hz[found.power[:, round(4.3 * found.points_per_order)].argmax()]
    assert low < 0.2 * RATE < high < 4 * low


def test_the_plain_spectrum_gives_a_tones_mean_square():
    found = spectra(NOISE + 3 * np.sin(2 * np.pi * 180 * TIME))
    peak = found.direct.argmax()
    assert peak / found.points_per_order == pytest.approx(180 / SHAFT_HZ)
    assert found.direct[peak] * found.direct_floor[peak] == pytest.approx(4.5, rel=0.02)


def test_two_strong_tones_do_not_beat_like_a_fault():
    assert spectra(NOISE + 30 * (np.sin(2 * np.pi * 3000 * TIME) + np.sin(2 * np.pi * 3107 * TIME))).power.max() < 25


def test_impacts_as_steady_as_a_clock_are_not_removed_as_tones():
    since = TIME % (1 / 107.25)
    found = spectra(np.exp(-800 * since) * np.sin(2 * np.pi * 3000 * since) + 0.2 * NOISE)
    assert found.power[0, round(107.25 / SHAFT_HZ * found.points_per_order)] > 100


@pytest.mark.parametrize("gain", [1e-12, 1e11])
def test_gain_and_offset_drop_out(gain):
    samples = NOISE + Rig().impacts(4.3, 1)
    np.testing.assert_allclose(spectra((samples + 5) * gain).power, spectra(samples).power, rtol=0.01, atol=0.01)


def test_read_only_and_strided_samples_are_read_and_left_alone():
    strided = np.repeat(NOISE.astype(np.float32), 2)[::2]
    strided.flags.writeable = False
    np.testing.assert_allclose(spectra(strided).power, spectra(NOISE).power, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(strided, NOISE.astype(np.float32))


@pytest.mark.parametrize("length", [64, 97, 2_000_003])
@pytest.mark.parametrize("gain", [0, 1])
def test_any_length_gives_finite_spectra(length, gain):
    found = spectra(gain * np.random.default_rng(0).standard_normal(length))
    assert all(np.isfinite(part).all() for part in (found.power, found.depth, found.direct, found.impulsiveness))


@pytest.mark.parametrize("length", [1, 2, 47, 95, 96, 143, 1000])
@pytest.mark.parametrize("decimals", [0, 6])
def test_the_floor_of_one_stretch_is_from_its_median_even_with_ties(length, decimals):
    power = (1 + np.random.default_rng(length).exponential(2, length).round(decimals)).astype(np.float32)
    median = np.median(power[:: max(length // 48, 1)])
    np.testing.assert_allclose(noise_floor(power, length), median / np.log(2), rtol=1e-6)
