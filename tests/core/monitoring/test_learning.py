from dataclasses import replace

import numpy as np
import pytest

from app.core.monitoring import measure, state
from app.errors import InvalidInputError


def conditions(assessments):
    return {assessment.condition for assessment in assessments}


def test_progress_rises_to_one_and_then_nothing_joins(new_point):
    history = new_point().run(150)
    assert [seen.baseline_progress for seen in history[:100]] == pytest.approx(np.arange(1, 101) / 100)
    assert conditions(history[:99]) == {"learning"}
    assert conditions(history[99:]) == {"normal"}
    assert [seen.in_baseline for seen in history] == [True] * 100 + [False] * 50
    assert not any(seen.new_speed for seen in history)


@pytest.mark.parametrize(("days", "readings"), [(1 / 4, 29), (1, 8), (7, 4), (30, 4)])
def test_a_baseline_of_sparse_readings_is_soon_usable_and_goes_on_tightening(new_point, days, readings):
    point = new_point()
    point.interval_s = days * 86400
    history = point.run(70)
    assert conditions(history[: readings - 1]) == {"learning"}
    assert conditions(history[readings - 1 :]) == {"normal"}
    assert history[readings].in_baseline
    assert history[readings].threshold > history[-1].threshold
    assert not history[-1].in_baseline


@pytest.mark.parametrize("healthy", [1, 3, 10])
def test_a_failure_after_a_few_monthly_readings_alarms_at_once_and_is_never_learnt(new_point, healthy):
    point = new_point(bearing=False)
    point.interval_s = 30 * 86400
    point.run(healthy)
    failed = point.run(40, outer_race=20.0)
    assert conditions(failed) <= {"warning", "critical"}
    assert failed[-1].condition == "critical"
    assert not any(seen.in_baseline for seen in failed)


def test_a_chosen_span_is_the_whole_baseline(new_point):
    point = new_point(bearing=False)
    span = [(600.0 * number, *measure(point.signal(rpm=None if number else 0))) for number in range(9)]
    assert point.run(120, outer_race=1.5)[-1].condition == "normal"
    with pytest.raises(InvalidInputError, match=r"at least 4 .* has 3"):
        point.monitor.adopt_baseline(span[:4])
    point.monitor.adopt_baseline(span)
    sound, worn = point.run(5), point.run(8, outer_race=1.5)
    assert {(seen.condition, seen.in_baseline, seen.new_speed) for seen in sound} == {("normal", False, False)}
    assert worn[-1].condition == "warning"


def test_a_repair_is_held_to_the_baseline_before_it(point):
    point.run(10, outer_race=15.0)
    point.monitor.replace_bearing()
    assert point.monitor.standing().condition == "learning"
    bad = point.run(120, change=lambda samples: 5 * samples)
    assert conditions(bad[5:]) <= {"warning", "critical"}
    assert "before the bearing was replaced" in bad[-1].reason
    assert not any(seen.in_baseline for seen in bad)
    point.monitor.replace_bearing()
    assert point.run(8, change=lambda samples: 5 * samples)[-1].concerns
    point.monitor.replace_bearing()
    assert conditions(point.run(110, change=lambda samples: 2 * samples)) == {"learning", "normal"}


def test_each_load_that_is_sent_has_its_own_baseline(new_point):
    def run(count, load, gain):
        signals = (point.signal(change=lambda samples: gain * samples) for _ in range(count))
        return [point.take(measure(one, rpm_measured=True)[0]._replace(values={"load": load})) for one in signals]

    point = new_point(disturbances={})
    run(110, 20, 1)
    assert conditions(run(40, 100, 5) + run(10, 20, 1) + run(10, 60, 2.5)) == {"normal"}
    assert run(10, 20, 5)[-1].condition == "critical"


def test_a_drive_without_a_tachometer_is_followed_by_its_estimated_speed(new_point):
    def run(count, rpm, gain):
        readings = (measure(point.signal(change=lambda samples: gain * samples))[0] for _ in range(count))
        estimate = {"estimated_rpm": rpm, "speed_doubt": 0.002}
        return [point.take(one._replace(indicators=one.indicators | estimate)) for one in readings]

    point = new_point(tachometer=False, disturbances={})
    run(110, 750.0, 1)
    assert conditions(run(40, 1400.0, 5) + run(10, 750.0, 1)) == {"normal"}
    assert run(10, 5000.0, 30)[-1].condition == "critical"  # That is a fault frequency, and no speed.


@pytest.mark.parametrize("days", [1, 7, 30])
def test_seasons_and_steps_of_load_raise_nothing(new_point, days):
    point = new_point(disturbances={"shaft": 0.1})
    point.interval_s = days * 86400
    for day in range(0, 400 if days == 1 else 1500, days):
        gain = 10 ** ((-3 * np.cos(2 * np.pi * day / 365) + 5 * (day // 180 % 2)) / 20)
        point.run(1, change=lambda samples, gain=gain: gain * samples)
    assert not point.keys


@pytest.mark.parametrize("first_db", [-10, 10])
def test_run_in_raises_nothing_and_leaves_the_monitor_sensitive(new_point, first_db):
    point = new_point(bearing=False)
    for number in range(200):
        point.run(1, change=lambda samples, number=number: samples * 10 ** (first_db * np.exp(-number / 25) / 20))
    assert not point.alarms
    assert point.run(8, outer_race=0.8)[-1].condition != "normal"


def test_slow_wear_is_not_absorbed(new_point):
    point = new_point(bearing=False).learnt()
    for severity in np.linspace(0, 2, 1500):
        point.run(1, outer_race=severity)
    assert len(point.alarms) == 1
    assert point.alarms[0] < 1200
    assert 110 < point.history[-1].change_point_s / 600 < point.alarms[0] - 100


@pytest.mark.parametrize("samples", [4096, 12000])
@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
def test_a_bearing_that_is_already_faulty_is_reported_from_its_fault_frequencies(new_point, fault, samples):
    point = new_point(samples=samples)
    last = point.run(170, **{fault: 3.0})[-1]
    assert len(point.alarms) == 1
    assert point.alarms[0] < 12
    assert conditions(point.history[12:]) == {"warning"}
    assert (last.fault, last.change_point_s) == (fault, 0.0)
    assert point.run(10, **{fault: 12.0})[-1].condition == "critical"


def test_gross_damage_is_reported_while_the_baseline_is_still_being_learnt(new_point):
    point = new_point(bearing=False)
    point.run(40)
    assert point.run(8, outer_race=20.0)[-1].condition in ("warning", "critical")


@pytest.mark.parametrize("seed", range(4))
def test_a_fan_going_from_900_to_1450_rpm_raises_nothing(new_point, seed):
    point = new_point(seed, disturbances={"shaft": 2.0, "gear": 3.0})
    point.run(120, rpm=900)
    faster = point.run(60, rpm=1450)
    assert faster[0].new_speed
    assert "speed is new" in faster[0].reason
    assert not faster[-1].new_speed
    assert not point.run(1, rpm=900)[0].new_speed
    assert not point.alarms
    assert {seen.data_state for seen in point.history} == {"ok"}


def test_two_speeds_without_a_tachometer_are_learnt_as_the_machines_spread(new_point):
    point = new_point(tachometer=False)
    for rpm in [900, 1450] * 10:
        point.run(15, rpm=rpm)
    assert not point.alarms
    assert point.run(10, outer_race=3.0)[-1].condition != "normal"


def test_each_speed_is_held_to_its_own_baseline(new_point):
    point = new_point(bearing=False)
    for rpm in [1450, 600] * 4:
        point.run(25, rpm=rpm)
    worn = point.run(8, rpm=600, outer_race=1.5)[-1]
    assert worn.rms < point.history[0].rms
    assert worn.condition != "normal"


def test_wear_is_found_when_no_two_readings_share_a_speed(new_point):
    point, rng = new_point(bearing=False), np.random.default_rng(0)
    for severity in np.append(np.zeros(400), np.linspace(0, 3, 300)):
        point.run(1, rpm=rng.uniform(700, 1500), outer_race=severity)
    assert len(point.alarms) == 1
    assert 400 < point.alarms[0] < 620


def test_a_speed_first_seen_on_a_damaged_bearing_does_not_learn_the_damage(new_point):
    point = new_point(bearing=False).learnt()
    before = point.run(20, outer_race=2.0)[-1]
    after = point.run(150, rpm=1000, outer_race=2.0)
    assert conditions(after) == {before.condition}
    assert min(seen.indicator for seen in after) > before.threshold
    assert point.run(60, rpm=1000)[-1].condition == "normal"


@pytest.mark.parametrize("bearing", [True, False])
def test_damage_that_arrives_together_with_a_new_speed_is_found(new_point, bearing):
    point = new_point(samples=8192, bearing=bearing).learnt()
    assert conditions(point.run(100, rpm=1000, inner_race=4.0)[10:]) <= {"warning", "critical"}


def test_a_bearing_that_is_named_later_gets_a_baseline_of_its_fault_frequencies(new_point):
    def counts():
        baseline = state.unpack(point.monitor.dumps())["reference"]["baseline"]
        return dict(zip(baseline["names"], baseline["tables"][0, 0], strict=True))

    point = new_point(samples=8192, bearing=False).learnt()
    before, point.bearing = counts(), True
    assert {(seen.condition, seen.new_speed, seen.in_baseline) for seen in point.run(60)} == {("normal", False, False)}
    assert (before["outer_race_db"], counts()["outer_race_db"]) == (0, 30)
    assert counts()["overall_db"] == before["overall_db"]


def test_state_stays_bounded_however_many_speeds_there_are(point):
    for rpm in np.geomspace(20, 20_000, 200):
        point.run(1, rpm=rpm, samples=256)
    assert len(point.monitor.dumps()) < 45_000
    assert not point.run(1)[0].new_speed


@pytest.mark.parametrize("other", [{"sample_rate_hz": 25600.0}, {"unit": None}])
def test_another_rate_or_unit_gets_a_baseline_of_its_own(point, other):
    changed = [point.send(replace(point.signal(change=lambda samples: 50 * samples), **other)) for _ in range(50)]
    assert changed[0].new_speed
    assert conditions(changed) == {"normal"}


@pytest.mark.parametrize("first", [256, 2560, 16384])
def test_reading_length_may_change(new_point, first):
    point = new_point(samples=first)
    assert point.run(150)[-1].condition == "normal"
    for samples in [256, 300, 16384, 1000]:
        point.run(30 if samples > 1000 else 200, samples=samples)
    assert not point.alarms
    assert {seen.data_state for seen in point.history} == {"ok"}
    assert point.run(8, samples=256, outer_race=10.0)[-1].condition != "normal"


@pytest.mark.parametrize(("days", "count"), [(1, 90), (7, 52)])
def test_levels_that_all_climb_from_the_first_reading_are_not_learnt(new_point, days, count):
    point = new_point()
    point.interval_s = days * 86400
    for gain in np.linspace(1, 26, count):
        point.run(1, change=lambda samples, gain=gain: gain * samples)
    assert point.history[-1].concerns


@pytest.mark.parametrize(("left_db", "condition"), [(-6, "normal"), (0, "warning")])
def test_tones_may_move_to_another_band_where_the_speed_is_unsure(new_point, left_db, condition):
    def run(count, **moved_db):
        for _ in range(count):
            (one,) = measure(point.signal())
            moved = {name: one.indicators[name] + db for name, db in moved_db.items()}
            seen = point.take(one._replace(indicators=one.indicators | moved | {"speed_doubt": 0.05}))
        return seen

    point = new_point(tachometer=False, disturbances={})
    run(110)
    assert run(12, band_4_db=left_db, band_5_db=9).condition == condition
