import numpy as np
import pytest

from app.core.baseline import Baseline, Conditions, Indicator

LEVEL, HEAT = Indicator("overall_db", "dB", level=True), Indicator("temperature_c", "C")
VALUES = np.random.default_rng(0).normal([-20, 60], [1, 5], (30, 2)).astype(np.float32)


def at(rpm, rate=12000.0, calibrated=True):
    return Conditions(rate, calibrated, rpm)


def learnt(values=VALUES, rpm=1500.0):
    baseline = Baseline([LEVEL, HEAT])
    for row in values:
        baseline.learn(row, at(rpm))
    return baseline


def test_it_holds_the_mean_and_spread_of_the_values_that_were_present():
    values = VALUES.copy()
    values[::3, 1] = np.nan
    seen = learnt(values).compare(VALUES, at(1500.0))
    assert seen.rise == pytest.approx(VALUES - np.nanmean(values, axis=0), abs=1e-4)
    assert seen.spread == pytest.approx(np.nanstd(values, axis=0), rel=1e-4)
    assert (seen.counts.tolist(), seen.same_speed, seen.error_db) == ([30, 20], True, 0)


def test_only_levels_are_corrected_for_another_speed():
    seen = learnt().compare(VALUES.mean(axis=0), at(150.0))
    assert seen.rise == pytest.approx([25, 0], abs=1e-4)
    assert not seen.same_speed
    assert seen.error_db > 25


def test_a_prediction_follows_the_machines_own_course_and_is_surest_among_known_speeds():
    baseline = Baseline([LEVEL])
    for rpm in np.geomspace(700, 1500, 12):
        baseline.learn(np.float32([40 * np.log10(rpm)]), at(rpm))
    among, beyond = (baseline.compare(np.float32([40 * np.log10(rpm)]), at(rpm)) for rpm in (1400.0, 3000.0))
    assert abs(among.rise[0]) < 0.5
    assert among.error_db < 3 < 6 < beyond.error_db
    assert abs(beyond.rise[0]) < beyond.error_db


@pytest.mark.parametrize(
    ("load", "ambient_k", "same"), [(95, 293, True), (None, None, True), (50, 290, False), (100, 270, False)]
)
def test_another_load_or_ambient_temperature_is_another_condition(load, ambient_k, same):
    baseline = Baseline([LEVEL, HEAT])
    for row in VALUES:
        baseline.learn(row, at(1500.0)._replace(load=100, ambient_k=290))
    assert baseline.compare(VALUES[0], at(1500.0)._replace(load=load, ambient_k=ambient_k)).same_speed == same


def test_a_speed_becomes_its_own_reference_after_a_few_readings():
    baseline, own = learnt(), []
    for row in VALUES[:5]:
        own.append(baseline.compare(row, at(900.0)).same_speed)
        baseline.learn(row, at(900.0))
    assert own == [False] * 4 + [True]


@pytest.mark.parametrize("other", [at(1500.0, rate=25600.0), at(1500.0, calibrated=False)])
def test_another_rate_or_calibration_is_not_compared(other):
    assert learnt().compare(VALUES[0], other) is None


def test_with_a_short_memory_it_follows_a_change():
    baseline = learnt()
    for _ in range(30):
        baseline.learn(np.float32([0, 0]), at(1500.0), memory=3)
    assert baseline.means[0] == pytest.approx([0, 0], abs=0.02)


def test_the_least_used_speed_makes_room():
    baseline = learnt()
    for rpm in np.geomspace(10, 1000, 100):
        baseline.learn(VALUES[0], at(rpm))
    assert len(baseline.conditions) == len(baseline.means) == 64
    assert baseline.compare(VALUES[0], at(1500.0)).counts[0] == 30


def test_stored_columns_are_found_by_name():
    baseline = learnt(rpm=None)
    stored = baseline.stored()
    loaded = Baseline.from_stored(stored, [HEAT, Indicator("load", "%"), LEVEL])
    level, heat = baseline.compare(np.float32([1, 2]), at(None)).rise
    np.testing.assert_array_equal(loaded.compare(np.float32([2, 50, 1]), at(None)).rise, [heat, np.nan, level])
    with pytest.raises(ValueError, match="do not fit"):
        Baseline.from_stored(stored | {"conditions": [[0, 0, 0]] * 2}, [LEVEL])
