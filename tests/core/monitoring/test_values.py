"""Limits and trends of named values."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.monitoring import Limit, Limits, Measurement, Monitor, measure

HEAT = Limits({"temperature_c": Limit(80, 95)})
ZONES = Limits(machine_class="medium_rigid")


@pytest.fixture
def sensor(new_point):
    """A point that has had no reading."""
    return new_point()


def conditions(assessments):
    return [seen.condition for seen in assessments]


@pytest.mark.parametrize(("interval_s", "needed"), [(60, 3), (3600, 3), (86400, 2), (7 * 86400, 1)])
def test_the_readings_that_a_limit_takes_suit_their_interval(sensor, interval_s, needed):
    sensor.interval_s, sensor.limits = interval_s, HEAT
    sensor.values(5, temperature_c=60)
    assert conditions(sensor.values(needed, temperature_c=85)) == ["normal"] * (needed - 1) + ["warning"]
    (concern,) = sensor.values(needed, temperature_c=99)[-1].concerns
    assert concern[:5] == ("limit", None, "temperature_c", "critical", 5 * interval_s)


def test_a_value_that_hovers_at_its_limit_does_not_flap(sensor):
    sensor.limits = HEAT
    sensor.values(3, temperature_c=81)
    assert set(conditions(sensor.values(30, temperature_c=78))) == {"warning"}
    cooled = sensor.values(7, temperature_c=70)
    assert conditions(cooled)[-2:] == ["warning", "normal"]
    assert "is 70" in cooled[0].reason


def test_an_outage_does_not_make_one_reading_enough(sensor):
    sensor.limits = HEAT
    sensor.values(10, temperature_c=60)
    assert not sensor.monitor.update(1e7, Measurement.of_values({"temperature_c": 99}), HEAT).concerns


def test_a_changed_limit_applies_at_once(sensor):
    sensor.values(10, temperature_c=85)
    assert [sensor.monitor.standing(limits).condition for limits in (Limits(), HEAT)] == ["normal", "warning"]
    sensor.limits = HEAT
    assert sensor.values(1, temperature_c=85)[0].condition == "warning"
    assert sensor.monitor.standing(Limits({"temperature_c": Limit(86)})).condition == "normal"


def test_a_lower_limit_holds_only_while_the_machine_runs(sensor):
    sensor.limits = Limits({"oil_bar": Limit(2, 1)})
    assert set(conditions(sensor.values(5, 1500, oil_bar=3) + sensor.values(5, 0, oil_bar=0))) == {"normal"}
    assert sensor.values(3, 1500, oil_bar=1.5)[-1].condition == "warning"


def test_a_machine_in_zone_d_is_critical_from_its_first_readings_through_stops_and_until_it_is_mended(sensor):
    sensor.limits = ZONES
    first = sensor.values(40, velocity_rms_mm_s=18)[2]
    assert (first.condition, first.concerns[0].since_s) == ("critical", 0)
    assert "zone D" in first.reason
    night = sensor.values(30, velocity_rms_mm_s=0.1)
    assert {(seen.condition, seen.data_state) for seen in night} == {("critical", "stopped")}
    mended = sensor.values(30, velocity_rms_mm_s=1.5)[-1]
    assert (mended.condition, mended.data_state) == ("normal", "ok")


def test_zones_do_not_apply_at_a_speed_outside_the_standard(sensor):
    sensor.limits = ZONES
    assert sensor.values(10, 60, velocity_rms_mm_s=8)[-1].condition == "normal"


def test_an_own_limit_replaces_the_zones(sensor):
    sensor.limits = ZONES._replace(own={"velocity_rms_mm_s": Limit(10, 20)})
    assert sensor.values(10, velocity_rms_mm_s=8)[-1].condition == "normal"


@pytest.mark.parametrize(("direction", "condition"), [("vertical", "critical"), ("axial", "learning")])
def test_zones_grade_a_waveforms_radial_velocity(new_point, direction, condition):
    point = new_point(samples=6000)
    point.limits = ZONES
    for _ in range(3):
        signal = point.signal()
        gain = 6 / measure(signal)[0].indicators["velocity_rms_mm_s"]
        point.send(replace(signal.with_samples(gain * signal.samples), direction=direction))
    assert point.history[-1].condition == condition


def test_any_indicator_can_have_a_limit(sensor):
    sensor.limits = Limits({"kurtosis": Limit(critical=5)})
    assert "limit:kurtosis" in {concern.key for concern in sensor.run(3, outer_race=20.0)[-1].concerns}


@pytest.mark.parametrize(
    ("name", "level", "key"),
    [
        ("velocity_rms_mm_s", 1.0, "machine:velocity_rms_mm_s"),
        ("velocity_1x_mm_s", 1.0, "machine:unbalance"),
        ("velocity_2x_mm_s", 1.0, "machine:misalignment"),
        ("acceleration_rms_g", 0.2, "degradation"),
    ],
)
def test_a_rising_vibration_is_a_concern_with_no_limit(sensor, name, level, key):
    assert conditions(sensor.values(4, **{name: level}))[-2:] == ["learning", "normal"]
    sensor.values(20, **{name: level})
    assert not sensor.values(20, **{name: 1.78 * level})[-1].concerns  # A load step of 5 dB.
    rising = [sensor.values(1, **{name: level * gain})[0] for gain in np.linspace(1, 26, 50)]
    assert (rising[12].condition, rising[-1].condition, sensor.keys) == ("warning", "critical", {key})
    sensor.monitor.dismiss(key)
    assert not any(seen.concerns for seen in sensor.values(20, **{name: 26 * level}))


@pytest.mark.parametrize(("interval_s", "count"), [(3600, 500), (86400, 90), (30 * 86400, 24)])
def test_a_velocity_that_climbs_from_the_first_reading_is_not_learnt(sensor, interval_s, count):
    sensor.interval_s = interval_s
    rising = [sensor.values(1, velocity_rms_mm_s=mm_s)[0] for mm_s in np.linspace(1, 26, count)]
    assert all(seen.concerns for seen in rising[3 * count // 4 :])


def test_velocity_that_its_1x_explains_is_no_second_concern(sensor):
    for mm_s in [1] * 10 + [8] * 10:
        sensor.values(1, velocity_rms_mm_s=mm_s + 0.3, velocity_1x_mm_s=mm_s)
    assert sensor.keys == {"machine:unbalance"}


def test_a_1x_that_was_not_found_before_has_not_risen_from_nothing(sensor):
    sensor.values(10, velocity_rms_mm_s=2, velocity_1x_mm_s=0)
    assert not sensor.values(10, velocity_rms_mm_s=2, velocity_1x_mm_s=1.9)[-1].concerns
    assert sensor.values(10, velocity_rms_mm_s=8, velocity_1x_mm_s=7.9)[-1].concerns[0].fault == "unbalance"


def test_a_bad_repair_shows_against_the_old_velocity(sensor):
    sensor.values(40, velocity_rms_mm_s=1.2)
    sensor.monitor.replace_bearing()
    assert (
        sensor.values(200, velocity_rms_mm_s=6.4)[-1].reason == "Overall velocity is 6.4 mm/s, 5.3 times its baseline."
    )


def test_a_temperature_may_warm_up_and_follow_the_seasons_but_not_run_away(sensor):
    sensor.interval_s = 6 * 3600
    sensor.values(4, temperature_c=15)
    for day in np.arange(0, 365, 1 / 4):
        sensor.values(1, temperature_c=60 - 12 * np.cos(2 * np.pi * day / 365))
    assert not sensor.keys
    assert sensor.values(4, temperature_c=100)[-1].concerns[0].key == "machine:temperature_c"


def test_values_between_waveforms_leave_the_bearing_and_a_sensor_fault_as_they_were(point):
    point.run(10, outer_race=1.5)
    point.run(1, change=np.zeros_like)
    between = point.values(50, temperature_c=60)
    assert {(seen.condition, seen.data_state) for seen in between} == {("warning", "sensor_fault")}


NAMES = st.sampled_from(
    ["velocity_rms_mm_s", "velocity_1x_mm_s", "x_g", "temperature_c", "load", "ambient_temperature_c"]
)


@given(
    st.lists(st.tuples(st.floats(0, 1e9), st.dictionaries(NAMES, st.floats(-1e300, 1e300), min_size=1)), max_size=25)
)
def test_any_values_give_finite_assessments_that_a_stored_state_repeats(readings):
    steady, restarted, limits = Monitor(), Monitor(), HEAT._replace(machine_class="small")
    for time_s, values in readings:
        restarted = Monitor.loads(restarted.dumps())
        ours, theirs = (one.update(time_s, Measurement.of_values(values), limits) for one in (steady, restarted))
        assert json.dumps(ours, allow_nan=False) == json.dumps(theirs)
