import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.errors import ConflictError
from app.ingest import intake, service
from app.ingest.schemas import Reading
from app.machines import state
from benchmarks.harness import wait_for
from tests.support.in_process import refusal
from tests.support.plant import LEARNT, Point, time_of


def delivery(number, samples):
    return Reading(time=time_of(number), samples=samples.tolist()).delivery()


def test_batches_give_the_same_result_as_readings_sent_one_by_one(api):
    single, binary, listed = (Point(api, name) for name in ("single", "binary", "listed"))
    life = single.life()
    life[130] = 0  # A flat one, in mid-episode.
    for number, samples in enumerate(life):
        answer = single.post(number, samples).json()
    assert answer == single.get("status")
    assert binary.send(life) == binary.get("status")
    readings = [{"time": time_of(number), "samples": samples} for number, samples in enumerate(life)]
    for part in (readings[:125], readings[125:]):
        api.call("POST", f"{listed.path}/readings/batch", {"readings": part})
    assert [alarm["severity"] for alarm in single.alarms()] == ["critical"]
    assert single.outcome() == binary.outcome() == listed.outcome()


def test_long_readings_that_are_measured_on_all_cores_keep_their_order_and_their_place_in_a_refusal(api):
    single, binary = Point(api, "single"), Point(api, "binary")
    rows = np.array([single.machine.record(1, {"outer_race": seed}, seed=seed).samples for seed in range(1, 7)])
    for number, samples in enumerate(rows):
        single.post(number, samples)
    binary.send(rows)
    assert single.outcome() == binary.outcome()
    rows[[2, 3], 7] = np.nan
    with pytest.raises(RuntimeError, match="Sample 7 of window 2 "):
        binary.send(rows)


def test_a_file_is_the_same_reading_as_its_samples(api):
    as_file, as_json = Point(api, "file"), Point(api, "json")
    (samples,) = as_file.record(1)
    np.save(file := io.BytesIO(), samples)
    api.call("POST", f"{as_file.path}/readings/file", data={"time": time_of(0)}, files={"file": file.getvalue()})
    as_json.post(0, samples)
    assert as_file.outcome() == as_json.outcome()
    assert as_file.post(0, samples).json()["readings"] == 1


def test_a_restart_in_mid_run_changes_nothing(start_api):
    api = start_api()
    steady, restarted = Point(api, "steady"), Point(api, "restarted")
    life = steady.life()
    steady.send(life)
    expected = steady.outcome()
    for part in np.split(life, [50, LEARNT + 2, LEARNT + 20]):
        restarted.api = start_api()
        restarted.send(part)
    assert restarted.outcome() == expected


def test_a_resend_is_stored_once_however_its_time_is_written(api):
    pump = Point(api, unit="m/s2")
    life = pump.life()
    pump.send(life)
    before = pump.outcome()
    pump.send(life, first=0)
    assert pump.post("2024-03-01T02:01:00+02:00", life[1]).status_code == 200
    assert pump.outcome() == before


def test_other_samples_at_a_stored_time_are_a_conflict_that_stores_nothing(api):
    pump = Point(api)
    rows = pump.record(4)
    pump.send(rows[:2], first=1)
    assert "2024-03-01T00:01:00" in refusal(pump.post(1, rows[3]), 409)
    for numbers in ((5, 2), (6, 6)):
        batch = [
            {"time": time_of(number), "samples": row.tolist()} for number, row in zip(numbers, rows[2:], strict=True)
        ]
        refusal(api.http.post(f"{pump.path}/readings/batch", json={"readings": batch}), 409)
    assert pump.get("trend")["time"] == [time_of(1), time_of(2)]


def test_a_straggler_joins_the_trend_and_changes_nothing_else(api):
    pump = Point(api)
    before = pump.run(10)
    after = pump.send(pump.record(2, 20.0), first=-2)
    assert {name for name in after if after[name] != before[name]} == {"readings", "late_readings"}
    assert (after["readings"], after["late_readings"]) == (12, 2)
    trend = pump.get("trend", end=time_of(0))
    assert (trend["time"], trend["condition"]) == ([*map(time_of, (-2, -1, 0))], [None, None, "learning"])
    assert trend["rms"][0] > 5 * trend["rms"][-1]


@pytest.mark.parametrize("error", [timedelta(hours=2), timedelta(days=30_000)])
def test_a_clock_that_was_ahead_does_not_make_later_readings_late(api, error):
    pump = Point(api)
    pump.run(LEARNT)
    ahead = pump.post((datetime.now(UTC) + error).isoformat(), pump.record(1)[0]).json()
    assert "in the future" in ahead["notice"]
    status = pump.run(30, 1.0)
    assert (status["condition"], status["late_readings"], status["notice"]) == ("warning", 0, None)
    assert pump.get("trend")["time"][-1] == time_of(LEARNT + 29)


def test_a_gateway_whose_clock_stays_ahead_is_still_monitored(api):
    pump = Point(api)
    pump.sent = 50_000_000
    assert pump.alarmed()["raised_at"].startswith("2119")
    assert pump.send(pump.record(1), first=49_999_000)["late_readings"] == 1
    assert pump.send(pump.record(1), first=10_000_000)["late_readings"] == 1  # Put back, though not far enough.


@pytest.mark.parametrize(
    ("time", "samples", "cause"),
    [
        ("2024-03-01T00:00:00", np.ones(300), "timezone"),
        ("0001-01-01T00:00:00+05:00", np.ones(300), "year"),
        (0, np.ones(100), "at least 256"),
        (0, [], "empty"),
        (0, np.full(300, 1e300), "Sample 0"),
    ],
)
def test_a_bad_reading_is_refused_with_its_cause(api, time, samples, cause):
    pump = Point(api)
    assert cause in refusal(pump.post(time, samples), 422)
    assert pump.get("status")["readings"] == 0


def test_refusals_name_what_is_missing(api):
    api.call("PUT", "/v1/assets/bare", {})
    good, short = ({"time": time_of(size), "samples": [1.0] * size} for size in (300, 3))
    assert "sample_rate_hz is missing" in refusal(api.http.post("/v1/assets/bare/readings", json=good), 422)
    assert "register it" in refusal(api.http.post("/v1/assets/absent/readings", json=good), 404)
    batch = {"sample_rate_hz": 1000, "readings": [good, short]}
    assert "readings[1]" in refusal(api.http.post("/v1/assets/bare/readings/batch", json=batch), 422)


def test_a_gap_deep_in_a_batch_is_placed_and_nothing_is_stored(api):
    pump = Point(api)
    rows = pump.record(100)
    rows[90, 7] = np.nan
    with pytest.raises(RuntimeError, match=r"422 .*Sample 7 of window 90 "):
        pump.send(rows)
    assert pump.get("status")["readings"] == 0


def test_a_gateways_own_fields_are_ignored_and_named(api):
    pump = Point(api)
    rows = pump.record(5)
    assert pump.post(0, rows[0], rssi=-70, units="g").json()["ignored"] == ["rssi", "units"]
    batch = {"gateway": {"id": 7}, "readings": [{"time": time_of(n), "samples": rows[n], "seq": n} for n in (1, 2)]}
    assert api.call("POST", f"{pump.path}/readings/batch", batch)["ignored"] == ["gateway", "seq"]
    assert pump.send(rows[3:4], first=3, battery=3.1)["ignored"] == ["battery"]
    np.save(file := io.BytesIO(), rows[4])
    form = {"time": time_of(4), "operator": "Ana"}
    answer = api.call("POST", f"{pump.path}/readings/file", data=form, files={"file": file.getvalue()})
    assert (answer.pop("ignored"), answer["readings"]) == (["operator"], 5)
    assert answer == pump.get("status")


def test_an_offset_may_be_left_unescaped_in_a_query(api):
    pump = Point(api)
    path = f"{pump.path}/readings/batch?window=4096&interval_s=1&start=2024-03-01T01:00:00+01:00"
    answer = api.http.post(path, content=pump.record(1).tobytes(), headers={"content-type": "application/octet-stream"})
    assert answer.json()["last_reading_at"] == time_of(0)


def test_concurrent_writers_lose_nothing_and_alarm_once(api):
    """Each thread has transactions of its own, as separate processes do, and all send the same run."""
    pump, alone = Point(api), Point(api, "alone")
    life = pump.life()
    alone.send(life)

    def send_all(_):
        for number, samples in enumerate(life):
            service.store(api.runtime, [("pump", delivery(number, samples))])

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(send_all, range(3)))
    assert pump.outcome() == alone.outcome()


def test_readings_that_overtake_each_other_on_the_way_to_one_commit_are_not_late(api):
    pump = Point(api)
    rows = pump.record(9)
    with api.runtime.db.write() as connection:
        state.lock(connection, "pump")
        first = intake.submit(api.runtime, "pump", delivery(0, rows[0]))
        wait_for(api.runtime.part(intake._Writer)._waiting.empty, "the writer", 10)
        answers = [intake.submit(api.runtime, "pump", delivery(number, rows[number])) for number in range(8, 0, -1)]
    assert [answer.result().status.late_readings for answer in (first, *answers)] == [0] * 9


def test_a_bad_delivery_does_not_fail_those_that_share_its_commit(api):
    pump = Point(api)
    rows = pump.record(8)
    deliveries = [("pump", delivery(number, samples)) for number, samples in enumerate(rows)]
    deliveries[3:3] = [("pump", delivery(0, rows[1]))]
    with api.runtime.db.write() as connection:
        state.lock(connection, "pump")  # They pile up behind this.
        answers = [intake.submit(api.runtime, *one) for one in deliveries]
    assert isinstance(answers[3].exception(), ConflictError)
    assert [answer.result().status.readings for answer in answers[:3] + answers[4:]] == list(range(1, 9))


@given(
    scale=st.sampled_from([1e-44, 1e-25, 1e-10, 1.0, 2e11]),
    shape=st.sampled_from(["noise", "spike", "square", "offset"]),
    rate=st.sampled_from([10, 12_800, 1e7]),
    rpm=st.sampled_from([0, 1e-6, 2, 1800, 1e6]),
    unit=st.sampled_from(["g", "m/s", "mg"]),
)
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_finite_reading_is_stored_with_finite_levels(api, scale, shape, rate, rpm, unit):
    noise, steps = np.random.default_rng(0).normal(size=777), np.arange(777)
    samples = {"noise": noise, "spike": steps == 5, "square": steps % 2, "offset": 1 + 1e-7 * noise}[shape] * scale
    pump = Point(api)
    number = pump.get("status")["readings"]
    assert pump.post(number, samples, sample_rate_hz=rate, rpm=rpm, unit=unit).json()["readings"] == number + 1
    assert pump.get("trend", start=time_of(number))["kurtosis"][0] >= 0
    assert pump.get(f"waveforms/{time_of(number)}")["length"] == 777


@pytest.mark.parametrize(("measured", "nominal"), [(49.98, 50), (60.03, 60)])
def test_a_measured_line_frequency_loses_no_reading(api, measured, nominal):
    pump = Point(api)
    assert pump.post(0, pump.record(1)[0], line_frequency_hz=measured).json()["readings"] == 1
    assert pump.get("waveforms")["items"][0]["signal"]["line_frequency_hz"] == nominal
