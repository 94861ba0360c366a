import numpy as np
import pytest
from scipy import signal as dsp
from scipy.special import eval_legendre

from app.core.dsp.envelope import order_spectra
from app.core.dsp.tracking import resampled, speed_course, times_of
from tests.support.by_hand import Rig, ramp, wander


def course_of(rig, samples):
    return speed_course(order_spectra(samples.astype(np.float32), rig.rate, rig.rpm / 60, 35, narrow=True))


@pytest.mark.parametrize(("cycles_a_sample", "error"), [(0.01, 0.002), (0.2, 0.01), (0.3, 0.02)])
@pytest.mark.parametrize("gain", [1e-9, 1e11])
def test_a_sine_is_resampled_to_its_own_values(cycles_a_sample, error, gain):
    places = np.random.default_rng(0).uniform(10, 990, 500)
    samples = (gain * np.sin(2 * np.pi * cycles_a_sample * np.arange(1000))).astype(np.float32)
    np.testing.assert_allclose(
        resampled(samples, places) / gain, np.sin(2 * np.pi * cycles_a_sample * places), atol=error
    )


def test_band_limited_noise_is_resampled_as_scipy_does():
    samples = dsp.resample(np.random.default_rng(0).standard_normal(1000), 2000).astype(np.float32)
    samples -= samples.mean()
    samples.flags.writeable = False
    ours = resampled(samples, np.arange(6000) / 3)
    np.testing.assert_allclose(ours[30:-30], dsp.resample(samples, 6000)[30:-30], atol=0.02)


def test_places_outside_the_samples_take_the_ends():
    assert resampled(np.float32([-1, 0, 1]), np.array([-1e9, 1e9])) == pytest.approx([-1, 1], abs=1e-6)


@pytest.mark.parametrize("slope", [-0.3, 0.0, 0.1])
def test_an_even_ramp_is_solved_exactly(slope):
    """A speed of 1 + slope (2t - 1) has turned t + slope (t^2 - t) by time t."""
    times = times_of(np.array([slope, 0.0]), 100)
    np.testing.assert_allclose(times + slope * (times**2 - times), np.arange(100) / 100, atol=1e-12)


@pytest.mark.parametrize("course", [ramp(0.03), ramp(0.2), ramp(-0.4), wander(0.01)])
@pytest.mark.parametrize("source", ["impacts", "tones"])
def test_the_shafts_angle_is_recovered_to_a_twentieth_of_a_revolution(course, source):
    rig = Rig(seconds=3, course=course)
    samples = rig.sound() + (rig.damage("outer_race") if source == "impacts" else rig.tones(1, [0.05] * 8))
    turns = np.interp(times_of(course_of(rig, samples), 200) * 3, rig.time, rig.turns)
    assert dsp.detrend(turns[20:-20]).std() < 0.05  # The taper hides the ends.


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_a_steady_machine_are_left_alone(seed):
    rig = Rig(seed)
    assert course_of(rig, rig.noise()) is None
    assert course_of(rig, rig.sound() + rig.damage("inner_race")) is None


@pytest.mark.parametrize("term", range(2, 7))
def test_a_bend_changes_the_time_that_a_turn_takes_by_its_legendre_polynomial(term):
    paces = np.diff(times_of(0.1 * np.eye(6)[term - 1], 2000)) * 2000
    np.testing.assert_allclose(paces, 1 + 0.1 * eval_legendre(term, (np.arange(1999) + 0.5) / 1000 - 1), atol=1e-4)
