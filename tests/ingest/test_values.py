"""Named values, with samples or without, one by one or as a sheet."""

import csv
import io
from datetime import UTC, datetime

import pytest

from app.errors import InvalidInputError
from app.ingest.sheets import SheetOptions, history_in
from tests.support.files import LIMITS
from tests.support.in_process import refusal
from tests.support.plant import Point, time_of

HOT = {"temperature_c": {"warning": 80, "critical": 95}}


@pytest.fixture
def wireless(api):
    return Point(api, sample_rate_hz=None, unit=None, bearing=None, limits=HOT)


def tell_all(point, first, each):
    readings = [{"time": time_of(60 * number), "values": values} for number, values in enumerate(each, first)]
    return point.api.call("POST", f"{point.path}/readings/batch", {"readings": readings})


def test_values_alone_are_trended_foretold_and_alarmed(wireless):
    rising = [{"temperature_c": 50.1 + hour, "velocity_rms_mm_s": 1.1} for hour in range(40)]
    status = tell_all(wireless, 0, rising[:20])
    assert (status["data_state"], status["values"], status["alarm_id"]) == ("ok", rising[19], None)
    (approach,) = status["time_to_limits"]
    assert approach == {
        "name": "temperature_c",
        "condition": "warning",
        "limit": 80,
        "in_s": pytest.approx(10.9 * 3600),
    }
    assert tell_all(wireless, 20, rising[20:])["condition"] == "warning"
    assert "limit" in [alarm["kind"] for alarm in wireless.alarms()]
    trend = wireless.get("trend")
    assert trend["temperature_c"] == [one["temperature_c"] for one in rising]
    assert (trend["velocity_rms_mm_s"], trend["rms"]) == ([1.1] * 40, [None] * 40)
    assert wireless.api.http.get("/assets/pump").status_code == 200


def test_a_changed_limit_raises_and_clears_its_alarm_with_no_new_reading(wireless):
    assert tell_all(wireless, 0, [{"temperature_c": 75}] * 5)["alarm_id"] is None
    status = wireless.put(sample_rate_hz=None, unit=None, bearing=None, limits={"temperature_c": {"warning": 70}})
    (alarm,) = wireless.alarms()
    assert (status["condition"], status["alarm_id"], alarm["kind"]) == ("warning", alarm["id"], "limit")
    assert wireless.put(sample_rate_hz=None, unit=None, bearing=None, limits=HOT)["concerns"] == []
    assert wireless.alarms()[0]["cleared_at"]


def test_a_thinned_trend_keeps_a_values_peak(wireless):
    tell_all(wireless, 0, [{"temperature_c": 70 if number == 217 else 50} for number in range(300)])
    assert 70 in wireless.get("trend", max_points=20)["temperature_c"]


def test_values_and_a_waveform_of_one_time_are_both_kept_and_resends_are_not(api):
    pump = Point(api)
    (samples,) = pump.record(1)
    for _ in range(2):
        pump.tell(0, values={"temperature_c": 61})
        status = pump.tell(0, samples=samples)
    assert (status["readings"], status["late_readings"]) == (2, 0)
    trend = pump.get("trend")
    assert trend["temperature_c"] == [61, None]
    assert trend["velocity_rms_mm_s"] == [None, pytest.approx(status["diagnosis"]["velocity_mm_s"], rel=1e-5)]
    other = {"time": time_of(0), "values": {"temperature_c": 62}}
    refusal(api.http.post(f"{pump.path}/readings", json=other), 409)


def test_a_value_that_is_no_number_is_named_and_an_odd_name_stays_text(wireless):
    status = wireless.tell(0, values={"battery": "low", "gone": None, "time": 3, "=cmd": 4, "rpm": 900})
    assert (status["ignored"], status["rpm"]) == (["values.battery"], 900)
    trend = wireless.get("trend")
    assert (trend["time"], trend["values.time"]) == ([time_of(0)], [3])
    (row,) = csv.DictReader(io.StringIO(wireless.api.http.get(f"{wireless.path}/trend.csv").text))
    assert row["'=cmd"] == "4.0"
    empty = {"time": time_of(1), "values": {"battery": "low"}}
    assert "hold a number" in refusal(wireless.api.http.post(f"{wireless.path}/readings", json=empty), 422)


def test_a_sheet_sent_after_a_live_reading_is_assessed_and_stored_once(wireless):
    wireless.tell(6000, values={"temperature_c": 90.5})
    rows = "".join(f"{day:02}.03.2024 08:00;{85 + day},5;1480;ok\n" for day in (3, 2, 1))
    sheet = f"Pump 1\n\nTime;Temperature (°C);RPM;Remark\n{rows}".encode("cp1252")
    for _ in range(2):
        path, form = f"{wireless.path}/readings/sheet", {"timezone": "Europe/Berlin"}
        status = wireless.api.call("POST", path, data=form, files={"file": sheet})
    assert (status["readings"], status["late_readings"], status["ignored"]) == (4, 0, ["Remark"])
    trend = wireless.get("trend")
    assert (trend["time"][0], trend["temperature_c"]) == ("2024-03-01T07:00:00Z", [86.5, 87.5, 88.5, 90.5])
    assert trend["rpm"][0] == 1480
    assert None not in trend["condition"]


def read(text, timezone="UTC", day_first=None):
    return history_in(text.encode(), SheetOptions("pump", timezone, day_first), LIMITS)[0]


@pytest.mark.parametrize(
    "written",
    [
        *("2024-03-13T15:00:00+01:00", "2024-03-13 14:00", "2024/3/13 14:00:00", "13.03.2024 14:00", "13/03/24 14:00"),
        *("3/13/2024 2:00 PM", "13-Mar-2024 14:00:00 UTC", "1710338400", "1710338400000", "45364.5833333"),
    ],
)
def test_times_are_read_as_people_write_them(written):
    assert read(f"time,load\n{written},1\n")[0].time == datetime(2024, 3, 13, 14, tzinfo=UTC)


def test_a_unit_in_the_cells_ends_the_value_s_name_as_one_in_the_heading_does():
    header = "time;Temperature;velocity_rms_mm_s;Shaft (µm);Load;Point;Age"
    rows = read(f"{header}\n2024-03-01;71,5 °C;2,1mm/s;40;80 %;2V;3 days\n2024-03-02;72°C;2,2;41 µm;81%;2V;4 days\n")
    assert [row.values for row in rows] == [
        {"temperature_c": 71.5, "velocity_rms_mm_s": 2.1, "shaft_um": 40, "load": 80},
        {"temperature_c": 72, "velocity_rms_mm_s": 2.2, "shaft_um": 41, "load": 81},
    ]


def test_a_sheet_may_split_date_from_time_name_its_assets_and_repeat_an_hour():
    clocks = ("01:30", "02:30", "02:30", "03:30")
    lines = "".join(f"{asset},2024-10-27,{clock},{n}\n" for asset in ("fan", "pump") for n, clock in enumerate(clocks))
    rows = read(f"asset,date,time,load\n{lines}", "Europe/Berlin")
    assert [(row.time.hour, row.values["load"]) for row in rows] == [(23, 0), (0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,load\n2024-03-01 08:00,1\n", "Line 2.*timezone"),
        ("time,load\n01/02/2024 08:00Z,1\n", "day_first"),
        ("time,load\nyesterday,1\n", "Line 2: 'yesterday' is not a time"),
        ("when,load\n2024-03-01T08:00Z,1\n", "no column 'time'"),
        ("time,load\n2024-03-01T08:00Z,1\n2024-03-01T08:00Z,2\n", "Lines 2 and 3"),
        ("time,load\n2024-03-01T08:00Z,1\n2024-03-02T08:00Z,2\n2024-03-03T08:00Z,3O\n", "Line 4: load is '3O'"),
        ("time,oil\n2024-03-01T08:00Z,71 °C\n2024-03-02T08:00Z,160 °F\n", "Line 3: oil is '160 °F'. Give the whole"),
        ("time,oil_c\n2024-03-01T08:00Z,160 °F\n", "Line 2: oil_c is '160 °F'. Give the whole"),
        ("time,load,oil_c\n2024-03-01T08:00Z,1,71 Grad\n", "Line 2: oil_c is '71 Grad', which is not a plain number"),
        ("time,remark\n2024-03-01T08:00Z,fine\n", "no column of numbers"),
        ("asset,time,load\nfan,2024-03-01T08:00Z,1\n", "No row is of 'pump'"),
    ],
)
def test_a_sheet_that_could_be_misread_is_refused_with_the_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(text, timezone=None)
