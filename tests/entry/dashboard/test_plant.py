"""What the pages of the fleet, its machines, points and alarms say, with no browser."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.alarms import episodes
from app.core.monitoring import Concern
from app.machines import state
from app.machines.tables import assets
from app.platform.access import keys
from app.platform.storage.paging import Paging
from tests.support.pages import Page
from tests.support.plant import LEARNT, START, Point, time_of

HOT = {"temperature_c": {"warning": 80, "critical": 95}}


def heat(point, *temperatures):
    for temperature in temperatures:
        point.tell(point.sent, values={"temperature_c": temperature})
        point.sent += 1


def silence(api, monkeypatch, point, span):
    """Let this time pass for a point, in its row and on the pages' clock."""
    later = datetime.now(UTC) + span
    with api.runtime.db.write() as connection:
        connection.execute(assets.update().filter_by(id=point.name).values(overdue_at=datetime.now(UTC)))
    for module in ("app.machines.state", "app.entry.dashboard.wording"):
        monkeypatch.setattr(f"{module}.now", lambda: later)


def rows(page):
    return [key.removeprefix("/") for key in page.values("data-key")]


def heading(page):
    return re.search(r"<h1>(.*?)</h1>", page.response.text)[1].rpartition(": ")[2]


def test_the_fleet_lists_machines_and_lone_points_worst_first(either_api):
    api = either_api
    for name in ("Pump 10", "Pump 2"):
        api.call(
            "PUT", f"/v1/machines/{name}", {"bearings": {"de": "6309"}, "points": [{"id": name, "position": "de"}]}
        )
    heat(Point(api, "warm", machine="Mill/1", limits=HOT), *[85] * 5)
    heat(Point(api, "cool", machine="Mill/1"), 20)
    heat(Point(api, "hot", limits=HOT), *[99] * 5)
    page = Page(api, "/")
    assert rows(page) == ["hot", "Mill/1", "Pump 2", "Pump 10"]
    assert "Temperature out of range at warm" in page.part("assets")
    assert "All 4 Critical 1 Warning 1 Blind 2" in re.sub(r"(?<=[a-z])(?=\d)", " ", page.text)
    assert rows(Page(api, "/?search=6309")) == rows(Page(api, "/?condition=blind")) == ["Pump 2", "Pump 10"]
    assert rows(Page(api, "/?view=points&limit=2")) == ["hot", "warm"]
    assert [one["machine"] for one in api.call("GET", "/v1/machines")["items"]] == ["Mill/1", "Pump 2", "Pump 10"]
    assert "Temperature out of range Plan a repair warm" in Page(api, "/machines/Mill%2F1").part("findings")
    assert "Temperature has changed at hot: find out why now. Now" in Page(api, "/report").part("to-do")


def test_a_blind_point_is_nowhere_normal_and_its_silence_is_told(api, monkeypatch):
    point = Point(api, machine="Pump", no_data_after_s=20)
    point.run(LEARNT)
    assert "badge normal" in Page(api, "/machines/Pump").values("class")
    silence(api, monkeypatch, point, timedelta(hours=3))
    for path in ("/assets/pump", "/machines/Pump", "/report"):
        assert "No reading for 3 h, where one was due within 20 s" in Page(api, path).text
    for path, part in [("/", "assets"), ("/?view=points", "assets"), ("/machines/Pump", "points")]:
        page = Page(api, path)
        assert "Unknown" in page.part(part)
        assert "Normal" not in page.part(part)
        assert not {"normal", "card tight edged normal"} & set(page.values("class"))
    assert "badge normal" not in Page(api, "/assets/pump").values("class")
    assert rows(Page(api, "/?condition=normal")) == []


def test_a_dead_sensor_shows_no_healthy_figures_and_a_stopped_machine_no_zone(api):
    dead, stopped = Point(api, "dead"), Point(api, "stopped")
    for point in (dead, stopped):
        point.run(LEARNT)
    assert len(re.findall(r"dB threshold \S+ \S+ mm/s zone", Page(api, "/?view=points").part("assets"))) == 2
    assert "blind now" not in Page(api, "/assets/dead/reading").text
    dead.send(dead.record(5) * 0)
    stopped.run(5, rpm=0)
    assert not re.search("dB|mm/s|zone", Page(api, "/?view=points&search=dead").part("assets"))
    assert not re.search(
        "Normal|zone", Page(api, "/assets/dead").text.partition("Diagnosis")[2].partition("History")[0]
    )
    assert "The point is blind now" in Page(api, "/assets/dead/reading").text
    row = Page(api, "/?view=points&search=stopped").part("assets")
    assert "0.0 mm/s" in row
    assert "zone" not in row


def test_a_change_of_settings_is_logged_in_the_forms_words_and_a_persons_note_as_it_is(api):
    point = Point(api)
    point.run(3)
    api.call("POST", f"{point.path}/events", {"note": "small rpm_max"})
    point.put("?correct=false", rpm=1200, machine_class="large_rigid")
    text = Page(api, "/assets/pump").text
    assert "Shaft speed (rpm) from 1797.0 to 1200.0, Machine class from 15 to 300 kW, rigid to Over 300 kW" in text
    assert "small rpm_max" in text


def test_a_machine_page_has_its_points_findings_life_and_alarm(api):
    near = Point(api, "near", machine="Pump", position="motor-de", direction="horizontal")
    near.send(np.vstack([near.record(LEARNT), near.record(60, np.geomspace(0.5, 6, 60))]))
    Point(api, "far", machine="Pump", position="motor-nde")
    page, (alarm,) = Page(api, "/machines/Pump"), near.alarms()
    assert re.search("near motor-de · horizontal · bearing 6205 .* far motor-nde", page.part("points"))
    assert "Outer race damage" in page.part("findings")
    assert alarm["advice"] in page.part(f"alarm-{alarm['id']}")
    assert "1 of 2 blind" in page.text
    life = near.get("status")["remaining_life"]
    for path in ("/", "/machines/Pump", "/assets/near"):
        amount, unit = re.search(r"About (\d+) (min|h|days)", Page(api, path).text).groups()
        assert int(amount) == round(life["median_s"] / {"min": 60, "h": 3600, "days": 86_400}[unit])


def test_the_time_to_a_limit_is_told_once_and_where(api):
    for name, last in [("slow", 84), ("fast", 88)]:
        heat(Point(api, name, machine="Pump", limits=HOT), *np.linspace(60, last, 30))
    told = r"Temperature would reach its critical limit of 95.0 °C in \d+ min"
    assert len(re.findall(told, text := Page(api, "/machines/Pump").text)) == 1
    assert re.search(f"{told}, at fast", text)
    assert re.search(told, Page(api, "/alarms/1").part("advice"))


def test_saving_a_machines_form_keeps_what_it_does_not_show_and_nobodys_change_is_lost(api):
    listed = {"shafts": ["a", {"name": "b", "ratio": 0.5}], "bearings": {"end": {"bearing": "6205", "shaft": "b"}}}
    api.call("PUT", "/v1/machines/Mill", listed | {"rpm": 990, "power_kw": 30, "sensitivity_mv_per_g": 100})
    (tag,) = Page(api, "/machines/Mill").values("data-expects")
    form = {"rpm": 1480, "bearings": {"end": "6309"}}
    assert [api.http.put("/machines/Mill", json=form, headers={"if-match": tag}).status_code for _ in "12"] == [
        204,
        412,
    ]
    saved = api.call("GET", "/v1/machines/Mill")["settings"]
    assert saved.pop("shafts")[1]["ratio"] == 0.5
    assert saved == {"rpm": 1480, "sensitivity_mv_per_g": 100, "bearings": {"end": {"bearing": "6309", "shaft": "b"}}}
    Point(api, "fan-de", machine="Other")
    assert api.http.put("/machines/Fan", json={"sensors": {"de": "any"}}).status_code == 409


def test_an_import_tells_what_it_created_updated_and_ignored(api):
    Point(api, "old")
    Point(api, "same")
    sheet = "id,Shaft speed (rpm),Colour\nold,990,red\nsame,1797,red\nnew,1480,blue"
    text = Page(api, "/assets/import", upload={"files": {"file": ("list.csv", sheet)}}).text
    assert "1 asset created, 1 updated. Created: new. Updated: old. Columns ignored" in text
    assert "colour" in text.lower()


def test_any_value_is_trended_with_its_limits_and_velocity_on_its_zones(api):
    point = Point(api, limits=HOT)
    point.run(5)
    heat(point, 40, 41)
    figure = Page(api, "/assets/pump").figure("measure")
    zones = {shape["label"]["text"].strip(): shape["y0"] for shape in figure["layout"]["shapes"]}
    assert zones == {"Zone A": 0, "Zone B": 1.4, "Zone C": 2.8, "Zone D": 4.5}
    assert figure["data"][0]["y"][:5] == pytest.approx(point.get("trend")["velocity_rms_mm_s"][:5], rel=1e-3)
    page = Page(api, "/assets/pump?measure=temperature_c")
    drawn = {name: trace["y"][-1] for name, trace in page.traces("measure").items()}
    assert drawn == {"Temperature (°C)": 41, "Warning limit": 80, "Critical limit": 95}
    assert {"kurtosis", "outer_race_db"} <= set(page.values("value"))


def test_the_band_map_is_the_same_whatever_the_span(api):
    point = Point(api)
    point.run(LEARNT)
    point.send(point.record(25, 20.0), first=5000)
    whole, day = (Page(api, f"/assets/pump?span={span}").figure("indicator")["data"][-1] for span in ("all", "day"))
    assert [band[-25:] for band in whole["z"]] == day["z"]
    assert whole["zmax"] == day["zmax"]
    assert np.max(day["z"]) > 10


def test_a_replaced_bearing_shows_no_old_diagnosis(api):
    point = Point(api, machine="Pump")
    point.alarmed()
    assert "Outer race" in Page(api, "/assets/pump/reading").text
    api.call("POST", f"{point.path}/replace-bearing", {"time": time_of(point.sent)})
    for path, part in [("/", "assets"), ("/machines/Pump", "points"), ("/assets/pump", "state")]:
        assert "Outer race" not in Page(api, path).part(part)
    assert "Outer race" not in Page(api, "/assets/pump/reading").text
    assert "Nothing more" in Page(api, "/alarms/1").part("advice")
    report = Page(api, "/report?start=2024-03-01&end=2024-03-01")
    assert "No alarm is outstanding" in report.part("to-do")
    assert "Outer race damage" in report.part("found")
    assert "Bearing replaced" in report.part("done")
    for days in ("start=2024-02-01&end=2024-02-29", "start=2024-03-02&end=2024-03-09"):
        assert "No alarm was raised or closed. What was done in the period No work" in Page(api, f"/report?{days}").text


def test_the_confirmed_finding_leads_a_report_under_its_own_authors_name(api):
    point = Point(api)
    point.send(point.life())
    ann, bob = ({"authorization": f"Bearer {keys.create(api.runtime, name, ['admin'])}"} for name in ("Ann", "Bob"))

    def after(method, action, body, who):
        api.http.request(method, f"/v1/alarms/1/{action}", json=body, headers=who).raise_for_status()
        return Page(api, "/alarms/1", **who)

    page = after("POST", "shelve", {"until": "2999-01-01T00:00Z", "note": "Wait for parts"}, ann)
    assert "Shelved by Ann until" in page.text
    assert "Wait for parts" not in page.part("advice")
    assert re.search(r"Ann, \d{4}.*, on shelving it: Wait for parts", page.part("notes"))
    assert heading(after("POST", "close", {"finding": "cage", "confirmed": False}, ann)) == "Outer race damage"
    page = after("POST", "close", {"finding": "cage"}, bob)
    assert heading(page) == "Cage damage"
    assert "The inspection overrules it" in page.text
    assert re.search(
        "Cage damage, confirmed by Bob .* its cause is still there. Replace .* the cage", page.part("advice")
    )
    assert "/datasets/findings" in page.values("href")
    assert "still there" in Page(api, "/report", **bob).part("to-do")
    page = after("PUT", "finding", {"finding": "normal"}, bob)
    assert heading(page) == "Nothing found"
    assert "Nothing more" in page.part("advice")
    assert "badge critical" not in page.values("class")
    assert "Critical" not in Page(api, "/assets/pump", **bob).part("state")
    assert heading(after("POST", "reopen", {}, bob)) == "Outer race damage"
    trail = Page(api, "/audit?actor=Ann", **bob).part("changes")
    assert re.findall(r"alarm\.\w+", trail) == ["alarm.close", "alarm.shelve"]
    assert "Wait for parts" in trail


def test_a_report_adds_the_latest_verdict_and_never_takes_the_next_bearings_name(api):
    point = Point(api)
    point.alarmed()
    point.run(15, 20.0)
    latest = f"In the latest reading, of 2024-03-01 {time_of(point.sent - 1)[11:16]} UTC, the model named Outer race"
    assert latest in Page(api, "/alarms/1").text
    api.call("POST", f"{point.path}/replace-bearing", {"time": time_of(point.sent), "finding": "outer_race"})
    text = Page(api, "/alarms/1").text
    assert "Bearing 6205" in text
    assert not re.search("latest reading|overrules", text)
    point.put(bearing="6309")
    assert "6309" not in Page(api, "/alarms/1").text


def test_a_points_newest_reading_is_as_urgent_as_its_alarm(api):
    point = Point(api)
    point.run(LEARNT)
    status = point.run(40, 4.0)
    newest = point.get("waveforms", limit=1)["items"][0]
    assert (status["condition"], newest["kept_for"]) == ("critical", "recent")
    assert point.get(f"waveforms/{newest['time']}")["diagnosis"]["advice"] == status["diagnosis"]["advice"]
    assert "at the next stop" not in Page(api, "/assets/pump/reading").text


def test_nothing_meant_for_a_warning_is_done_to_a_critical_alarm(api):
    point = Point(api, limits=HOT)
    heat(point, *[85] * 5)
    page = Page(api, "/alarms/1")
    assert heading(page) == "Temperature out of range"
    assert page.traces("measure")["Warning limit"]["y"] == [80, 80]
    assert "at 85.0 °C" in page.text
    (seen,) = {tag["value"] for _, tag in page.tags if tag.get("name") == "expected_severity"}
    heat(point, *[99] * 5)
    for action, body in [("acknowledge", {}), ("shelve", {"until": "2999-01-01T00:00Z"}), ("close", {})]:
        assert api.http.post(f"/v1/alarms/1/{action}", json=body | {"expected_severity": seen}).status_code == 409
    assert point.alarms()[0]["state"] == "new"


def test_a_machine_faults_report_shows_velocity_near_the_shafts_speed(api):
    point = Point(api)
    point.run(LEARNT)
    point.send(np.array([point.machine.record(1, {"unbalance": 4}, seed=seed).samples for seed in range(12)]))
    (alarm,) = [one for one in point.alarms() if one["fault"] == "unbalance"]
    page = Page(api, f"/alarms/{alarm['id']}")
    assert heading(page) == "Unbalance"
    assert "Overall velocity (mm/s)" in page.traces("measure")
    curve, *_ = page.figure("peaks")["data"]
    assert curve["x"][np.argmax(curve["y"])] == pytest.approx(1797 / 60, rel=0.05)
    assert curve["x"][-1] < 500
    ticked = {
        tag["name"]: tag["value"] for _, tag in Page(api, "/assets/pump").tags if "checked" in tag and "value" in tag
    }
    assert ticked["kind"] == "velocity"  # The waterfall's.


def test_a_report_marks_a_part_that_only_several_readings_showed(api):
    point = Point(api)
    point.run(3)
    worn = Concern("degradation", "inner_race", None, "warning", 0, "It has risen.", 5)
    with api.runtime.db.write() as connection:
        seen = episodes.Observation(START + timedelta(hours=1), [worn])
        episodes.report(connection, state.lock(connection, point.name), seen)
    marks = {name: trace for name, trace in Page(api, "/alarms/1").traces("peaks").items() if "marker" in trace}
    assert list(marks) == ["Inner race (BPFI)"]
    assert marks["Inner race (BPFI)"]["visible"] is True


def test_the_fleet_report_lists_every_row_and_counts_days_in_the_readers_zone(api, monkeypatch):
    monkeypatch.setattr("app.entry.dashboard.alarm_pages.EVERY", Paging(limit=2))
    names = [f"point-{number}" for number in range(5)]
    for name in names:
        api.call("POST", f"{Point(api, name).path}/events", {"time": "2024-03-01T02:00Z"})
    page = Page(api, "/report?start=2024-03-01&end=2024-03-01", **{"brinell-zone": "../nowhere"})
    assert re.findall(r"point-\d", page.part("blind")) == sorted(re.findall(r"point-\d", page.part("done"))) == names
    assert "those of UTC" in page.text
    monkeypatch.setattr("app.entry.dashboard.alarm_pages.now", lambda: datetime(2024, 4, 1, 2, tzinfo=UTC))
    denver = {"brinell-zone": "America/Denver"}
    (last_month,) = [link for link in Page(api, "/report", **denver).values("href") if link.startswith("?")]
    assert last_month == "?start=2024-02-01&end=2024-02-29"
    assert "point-0" in Page(api, f"/report{last_month}", **denver).part("done")


def test_a_webhook_is_listed_with_its_routing_and_none_of_its_secrets(start_api):
    api = start_api(webhook_allow="http://127.0.0.1:9/,http://127.0.0.1:8/t0ken")
    new = {"url": "http://erp:s3cret@127.0.0.1:9/in", "headers": {"x-key": "t0ken"}, "machines": ["Line 2 *"]}
    hook = api.call("POST", "/v1/webhooks", new | {"severity": "critical"})
    page = Page(api, "/notifications")
    assert "Line 2 *, critical alarms only" in page.part("webhooks")
    assert f"POST /v1/webhooks/{hook['id']}/test" in page.values("data-send")
    assert not [secret for secret in ("s3cret", "t0ken", hook["secret"]) if secret in page.response.text]
