import numpy as np
import pytest

from app.core.analysis import Analysis
from app.core.faults.levels import velocity
from app.core.severity import withheld, zone
from app.core.signal import Signal


def velocity_rms(signal):
    return velocity(Analysis(signal)).rms_mm_s


def tone(hz, rms, unit="g", seconds=2.0, rate=5000, rpm=None, offset=0.0, phase=1.0):
    samples = offset + rms * np.sqrt(2) * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate + phase)
    return Signal(samples.astype(np.float32), rate, unit, rpm, machine_class="medium_rigid")


def at_shaft_speed(rpm, seconds, unit="g", **options):
    size = 4.2 if unit == "mm/s" else 4.2e-3 * 2 * np.pi * rpm / 60 / 9.80665
    return tone(rpm / 60, size, unit, seconds, rpm=rpm, **options)


@pytest.mark.parametrize("hz", [24.7, 50, 333.3])
@pytest.mark.parametrize("offset", [0, 1])
def test_acceleration_integrates_to_velocity(hz, offset):
    assert velocity_rms(tone(hz, 0.1, offset=offset)) == pytest.approx(3.12 * 50 / hz, rel=0.005)


@pytest.mark.parametrize("seconds", [2, 1.9946])
def test_velocity_is_taken_as_it_is(seconds):
    assert velocity_rms(tone(50, 4, "mm/s", seconds)) == pytest.approx(4, rel=0.005)


def test_only_the_standards_band_counts():
    assert velocity_rms(tone(1500, 4, "mm/s")) < 0.01
    assert velocity_rms(tone(5, 4, "mm/s", rpm=1500)) < 0.01
    assert velocity_rms(tone(5, 4, "mm/s", rpm=300)) == pytest.approx(4, rel=0.005)


def test_a_tone_at_shaft_speed_is_right_within_3_percent_or_withheld_with_the_reason():
    random, given = np.random.default_rng(0), 0
    for _ in range(600):
        rpm, seconds = 30 * 1000 ** random.random(), 0.05 * 100 ** random.random()
        signal = at_shaft_speed(rpm, seconds, random.choice(["g", "mm/s"]), phase=random.uniform(0, 7), offset=1)
        found = velocity(Analysis(signal))
        assert (found is None) == bool(withheld(signal, rpm))
        if found:
            given += 1
            assert found.rms_mm_s == pytest.approx(4.2, rel=0.03), (rpm, seconds)
            assert found.zone == ("C" if 120 <= rpm <= 15_000 else None)
    assert given > 250


@pytest.mark.parametrize(("rpm", "seconds"), [(120, 2), (599, 1), (600, 1), (601, 0.5), (1480, 0.2), (15_000, 0.2)])
def test_the_edges_of_the_band_are_given(rpm, seconds):
    assert velocity_rms(at_shaft_speed(rpm, seconds)) == pytest.approx(4.2, rel=0.03)


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        (tone(50, 0.1, unit=None), "unit"),
        (tone(50, 0.1, rate=1000), "Sample at 2000 Hz"),
        (at_shaft_speed(1480, 0.1), "Send 0.2 s"),
        (at_shaft_speed(60, 20), "outside the band"),
    ],
)
def test_no_velocity_where_it_cannot_be_known(signal, cause):
    assert velocity(Analysis(signal)) is None
    assert cause in withheld(signal, signal.rpm)


def test_a_boundary_belongs_to_the_lower_zone():
    assert [zone(v, "medium_rigid") for v in (1.4, 1.41, 2.8, 4.5, 4.51)] == list("ABBCD")
    assert [zone(v, "small") for v in (0.71, 1.8, 1.81, 4.51)] == list("ABCD")
    assert zone(11.0, "large_flexible") == "C"
