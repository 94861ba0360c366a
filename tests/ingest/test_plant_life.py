"""What a plant does to a monitor, through the API."""

from datetime import timedelta

import numpy as np
import pytest

from app.machines import fleet, state
from benchmarks.harness import wait_for
from tests.support.plant import FIELDS, LEARNT, Point, time_of


def test_the_baseline_is_learnt_visibly_and_survives_run_in(api):
    pump = Point(api, machine_class=None)
    rows = pump.record(LEARNT + 60) * (1 + np.exp(-np.arange(LEARNT + 60) / 15))[:, None]
    statuses = [pump.send(part) for part in np.split(rows, 9)]
    progress = [status["baseline_progress"] for status in statuses]
    assert 0 < progress[0] < progress[1] < progress[-1] == 1
    assert [statuses[0]["condition"], statuses[-1]["condition"], statuses[-1]["data_state"]] == [
        "learning",
        "normal",
        "ok",
    ]
    assert pump.alarms() == []


def test_slow_wear_is_not_absorbed(api):
    pump = Point(api)
    pump.run(LEARNT)
    status = pump.run(600, np.linspace(0.001, 1, 600))
    (alarm,) = pump.alarms()
    assert status["indicator"] > status["threshold"]
    assert status["forecast"] == pytest.approx(status["indicator"], rel=0.3)
    assert time_of(LEARNT - 1) <= alarm["change_point"] < alarm["raised_at"] == status["condition_since"]


def test_a_bearing_that_is_faulty_from_the_start_is_not_learnt_as_normal(api):
    pump = Point(api)
    status = pump.run(LEARNT, 3.0)
    assert status["condition"] in ("warning", "critical")
    assert [alarm["fault"] for alarm in pump.alarms()] == ["outer_race"]


def test_a_change_of_speed_raises_nothing_and_a_new_speed_is_said_to_be_so(api):
    fan = Point(api)
    assert not fan.run(LEARNT, rpm=900)["new_speed"]
    status = fan.run(3, rpm=1450)
    assert (status["new_speed"], status["condition"], status["rpm"]) == (True, "normal", 1450)
    assert not fan.run(LEARNT, rpm=1450)["new_speed"]
    assert fan.run(20, rpm=900)["condition"] == "normal"
    assert fan.alarms() == []


@pytest.mark.parametrize("stated", [{"rpm": 0}, {}])
def test_a_stop_stays_out_of_the_baseline_and_clears_no_alarm(api, stated):
    pump = Point(api)
    progress = pump.run(40)["baseline_progress"]
    night = pump.send(pump.record(60, rpm=0), **stated)
    assert (night["data_state"], night["baseline_progress"]) == ("stopped", progress)
    alarm, before = pump.alarmed(), pump.get("status")
    night = pump.send(pump.record(100, rpm=0), **stated)
    assert (night["condition"], night["data_state"]) == ("warning", "stopped")
    assert (night["data_state_since"], night["indicator"]) == (time_of(pump.sent - 100), before["indicator"])
    pump.run(10, 1.0)
    assert [(one["id"], one["state"]) for one in pump.alarms()] == [(alarm["id"], "new")]


@pytest.mark.parametrize(
    "broken",
    [
        pytest.param(lambda rows: np.full_like(rows, 2.5), id="flat"),
        pytest.param(lambda rows: rows.clip(-rows.std(), rows.std()), id="clipped"),
        pytest.param(lambda rows: rows[[0] * len(rows)], id="repeated"),
        pytest.param(lambda rows: rows / 100, id="fallen off"),
    ],
)
def test_a_broken_sensor_is_shown_beside_the_condition_and_raises_no_alarm(api, broken):
    pump = Point(api)
    pump.run(LEARNT, rpm=1797)
    status = pump.send(broken(pump.record(20)), rpm=1797)
    assert (status["condition"], status["data_state"]) == ("normal", "sensor_fault")
    assert status["data_reason"]
    assert pump.run(1, rpm=1797)["data_state"] == "ok"
    assert pump.alarms() == []


def test_a_bearing_that_drives_the_sensor_to_its_rail_is_critical(api):
    pump = Point(api, machine_class=None)
    pump.run(LEARNT)
    rows = pump.record(20, 30.0)
    status = pump.send(rows.clip(-2 * rows.std(), 2 * rows.std()))
    assert (status["condition"], status["data_state"]) == ("critical", "sensor_fault")
    (alarm,) = pump.alarms()
    assert pump.get(f"waveforms/{alarm['critical_at']}")["alarm_id"] == alarm["id"]


def test_silence_becomes_no_data_and_hides_no_condition(api):
    pump = Point(api)
    pump.alarmed()
    assert pump.get("status")["data_state"] == "ok"
    api.call("PUT", pump.path, FIELDS | {"no_data_after_s": 0.05})
    wait_for(lambda: pump.get("status")["data_state"] == "no_data", "the silence", 10)
    listed = api.call("GET", "/v1/assets", params={"data_state": "no_data"})
    assert [item["condition"] for item in listed["items"]] == ["warning"]
    fleet.sweep(api.runtime)
    api.call("PUT", pump.path, FIELDS)
    assert pump.run(1, 1.0)["data_state"] == "ok"


def test_a_long_silence_is_told_in_days(api, monkeypatch):
    pump = Point(api, no_data_after_s=90 * 86_400)
    pump.run(1)
    later = state.now() + timedelta(days=91)
    monkeypatch.setattr(state, "now", lambda: later)
    assert pump.get("status")["data_reason"] == "No reading has arrived for over 90 days. Check the gateway."


def test_a_new_bearing_closes_the_alarm_keeps_the_history_and_learns_anew(api):
    pump = Point(api, machine_class=None)
    alarm = pump.alarmed()
    status = api.call("POST", f"{pump.path}/replace-bearing", {"time": time_of(pump.sent + 4), "note": "Same make"})
    assert (status["condition"], status["alarm_id"], status["baseline_progress"]) == ("learning", None, 0)
    assert pump.run(5, 1.0)["late_readings"] == 5  # The old bearing's backlog.
    assert pump.run(LEARNT)["condition"] == "normal"
    pump.run(30, 1.0)
    assert [(one["id"] == alarm["id"], one["state"]) for one in pump.alarms()] == [(True, "closed"), (False, "new")]
    assert pump.get("trend")["readings"] == pump.sent
    assert [(event["kind"], event["note"]) for event in pump.get("events")["items"]] == [
        ("bearing_replaced", "Same make")
    ]
