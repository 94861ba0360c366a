import numpy as np
import pytest

from app.core.dsp import harmonics
from app.core.dsp.envelope import order_spectra
from tests.support.by_hand import Rig

POINTS = np.arange(3000)


def comb(fundamental, heights=(3, 3, 3, 3, 3), offset=0.0):
    """Gaussian peaks, about as wide as those of a spectrum."""
    peaks = (size * np.exp(-(((POINTS - (k + 1) * fundamental - offset) / 1.6) ** 2)) for k, size in enumerate(heights))
    return sum(peaks).astype(np.float32)


def test_a_height_between_points_is_exact_on_a_parabola_and_zero_outside():
    curve = (50 - (np.arange(10) - 4.3) ** 2).astype(np.float32)
    assert [harmonics.height_at(curve, at) for at in (2.25, 4.3, 7.9)] == pytest.approx([45.7975, 50, 37.04])
    assert [harmonics.height_at(curve, at) for at in (-3.0, 0.0, 9.0, 1e9)] == [0, 0, 0, 0]


@pytest.mark.parametrize("db", [0, 6, 20, 60])
def test_a_strength_shows_as_its_power_over_the_floor(db):
    strength = harmonics.strengths(np.full((1, 200), 10 ** (db / 10), np.float32), 100.0)[0, 100]
    assert harmonics.decibels(strength) == pytest.approx(db, abs=1e-4)


@pytest.mark.parametrize(("points", "points_per_order"), [(3, 400.0), (700, 60.0), (5000, 60.0), (5000, 384.0)])
def test_each_strength_is_of_the_mean_of_the_points_around_it(points, points_per_order):
    power = np.random.default_rng(0).exponential(3, (2, points)).astype(np.float32)
    halves = [int(max(points_per_order / 32, 0.003 * i) / 2) for i in range(points)]
    means = np.array([power[:, max(i - half, 1) : i + half + 1].mean(axis=1) for i, half in enumerate(halves) if i]).T
    found = harmonics.strengths(power, points_per_order)
    np.testing.assert_allclose(found[:, 1:], np.log(np.maximum(0.5 + means / 2, 1)), atol=1e-5)


@pytest.mark.parametrize("fundamental", [83.3, 214.77, 560.1])
def test_the_strongest_family_is_found_at_its_fundamental_and_in_its_band(fundamental):
    bands = np.stack([comb(301.0, [9]), comb(fundamental)])
    tried = harmonics.fundamentals(60.0, 590.0)
    _, found, band, plain = harmonics.best_family(
        bands, bands.max(axis=0), 0 * comb(1.0), tried, np.ones(len(tried)), 0.0
    )
    assert (band, plain) == (1, False)
    assert harmonics.refined(comb(fundamental), found) == pytest.approx(fundamental, abs=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_the_pruned_search_finds_what_trying_everything_does(seed):
    random, tried = np.random.default_rng(seed), harmonics.fundamentals(60.0, 590.0)
    bands, weights = random.exponential(size=(6, len(POINTS))).astype(np.float32), random.uniform(0.7, 1, len(tried))
    places = (np.outer(tried, np.arange(1, 6)) + 0.5).astype(int)
    every = np.einsum("f,h,fhb->fb", weights, harmonics.WEIGHTS, bands.T[places])
    row, band = np.unravel_index(every.argmax(), every.shape)
    found = harmonics.best_family(bands, bands.max(axis=0), 0 * comb(1.0), tried, weights, 0.0)
    assert found[:3] == pytest.approx((every.max(), tried[row], band))


def test_sidebands_count_only_in_pairs():
    def strength(*offsets):
        curve = sum(comb(200.0, offset=offset) for offset in (0, *offsets))
        harmonics.family_strengths(curve[None], 200.0, 30.0, totals := np.empty(1))
        return totals[0]

    assert strength() == pytest.approx(3)
    assert strength(30) == pytest.approx(strength())
    assert strength(30, -30) > 1.2 * strength()


def test_a_familys_heights_are_those_of_its_peaks():
    curve = comb(200.0, [5, 4, 3, 2, 1]) + comb(200.0, [2], offset=-30)
    expected = [[2, 5, 0], [0, 4, 0], [0, 3, 0], [0, 2, 0], [0, 1, 0]]
    np.testing.assert_allclose(harmonics.family_heights(curve, 200.0, 30.0), expected, atol=1e-4)


def test_erasing_a_family_takes_its_sidebands_and_leaves_another():
    other = comb(331.0)
    strength = (comb(200.0) + comb(200.0, offset=23) + comb(200.0, offset=-23) + other)[None]
    harmonics.remove_family(strength, strength.copy(), 200.0, 5, 23.0)
    assert harmonics.family_heights(strength[0], 200.0, 23.0).max() < 0.01
    assert harmonics.family_heights(strength[0], 331.0, 0.0)[:, 1] == pytest.approx(3, abs=0.01)


def test_discounting_by_neighbours_spares_a_peak_that_falls_on_one_harmonic():
    power = (1 + comb(100.0, [20] * 12) + comb(700.0, [500]))[None]
    whole, spared = power[0].copy(), power[0].copy()
    harmonics.discount(whole[None], 100.0, False)
    harmonics.discount(spared[None], 100.0, True)
    assert whole[[300, 700]] == pytest.approx(1, rel=0.01)
    assert spared[[300, 700]] == pytest.approx([1, 521 / 21], rel=0.01)


def test_a_family_that_is_every_third_harmonic_of_another_is_known_for_it():
    assert harmonics.subharmonic_strength(comb(70.0, [2] * 20), 210.0, 97.0) == pytest.approx(2, rel=0.01)
    assert harmonics.subharmonic_strength(comb(210.0), 210.0, 97.0) < 0.01


@pytest.mark.parametrize("seconds", [1, 5])
@pytest.mark.parametrize("order", [3.585, 7.09])
def test_depth_and_tone_power_are_those_that_were_made_whatever_the_length(seconds, order):
    rig = Rig(seconds=seconds)
    samples = rig.noise() * (1 + rig.tones(order, [0.4, 0.3])) + rig.tones(2.7, [2, 1])
    found = order_spectra(samples.astype(np.float32), rig.rate, rig.rpm / 60, 30)
    shaft = found.points_per_order
    assert 0.8 < harmonics.modulation_depth(found.power[0], found.depth[0], order * shaft, shaft) / 0.5 < 1.1
    tones = harmonics.tone_powers(found.direct * found.direct_floor.astype(float), 2.7 * shaft)
    assert tones == pytest.approx([2, 0.5, 0, 0, 0], rel=0.1, abs=0.01)
