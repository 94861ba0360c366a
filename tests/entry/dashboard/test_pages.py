"""The pages' markup and headers, with no browser."""

import ast
import base64
import gzip
import re
from pathlib import Path

import numpy as np
import pytest

import app
from app.core.simulation import Machine
from app.machines.settings import AssetSettings
from app.platform.access import keys
from tests.support.files import npy
from tests.support.nodes import recordings
from tests.support.pages import BROWSER, Page
from tests.support.plant import FIELDS, LEARNT, RATE_HZ, Point, time_of

LIVE = [
    "/",
    "/machines/Pump",
    "/assets/pump",
    "/alarms",
    "/alarms/1",
    "/report",
    "/audit",
    "/models",
    "/models/default",
]
MARKUP = """<b onclick=x>'"&"""


def unpacked(series):
    """The frequency or time, and the value, of each point."""
    values = series["peak"] * (np.frombuffer(base64.b64decode(series["codes"]), "<i2") / 32767) ** 3
    return series["step"] * np.arange(len(values)), values


def filled_marks(traces):
    """How many harmonics are drawn as found."""
    marks = [trace["marker"] for trace in traces if "marker" in trace and trace["visible"] is True]
    return sum(
        size > 5 and "open" not in symbol
        for one in marks
        for size, symbol in zip(one["size"], one["symbol"], strict=True)
    )


def test_an_empty_install_shows_how_to_begin(api):
    assert "brinell demo" in Page(api, "/").text
    assert "No open alarms" in Page(api, "/alarms").text
    assert "Upload labelled recordings" in Page(api, "/models").text
    assert "no report" in Page(api, "/models/default").text


def test_users_text_stays_text_and_no_script_is_inline(api):
    point = Point(api, MARKUP, machine=MARKUP, description=MARKUP)
    alarm = point.alarmed()
    api.call("POST", f"{point.path}/events", {"time": time_of(9), "note": MARKUP})
    api.call(
        "POST",
        f"/v1/alarms/{alarm['id']}/close",
        dict.fromkeys(("finding", "note", "dataset"), MARKUP) | {"new_label": True},
    )
    paths = ["/", "/?view=points", f"/assets/{MARKUP}", "/alarms?state=closed", f"/alarms/{alarm['id']}", "/models"]
    for path in [*paths, f"/machines/{MARKUP}", "/report?start=2024-01-01", "/audit", f"/datasets/{MARKUP}"]:
        page = Page(api, path)
        assert MARKUP in page.text
        assert not [tag for tag, attributes in page.tags if tag == "b" or "onclick" in attributes]
        assert all("src" in attributes for tag, attributes in page.tags if tag == "script")
        policy = page.response.headers["content-security-policy"]
        assert policy.startswith("default-src 'self';")
        assert "script-src" not in policy


def test_the_indicator_is_drawn_with_what_happened(api):
    point = Point(api)
    point.send(point.life())
    point.run(3, rpm=0)
    (alarm,) = point.alarms()
    traces = Page(api, "/assets/pump").traces("indicator")
    drawn, stored = (np.array(values, float) for values in (traces["Indicator"]["y"], point.get("trend")["indicator"]))
    np.testing.assert_allclose(drawn, stored, rtol=1e-3)
    times = dict(zip(point.get("trend")["time"], traces["Indicator"]["x"]["epoch_ms"], strict=True))
    for name, field in [("Change point", "change_point"), ("Alarm raised", "raised_at"), ("Critical", "critical_at")]:
        assert traces[name]["x"]["epoch_ms"] == [times[alarm[field]]]
    assert traces["Forecast"]["y"][-1] == pytest.approx(point.get("status")["forecast_ten"], rel=1e-3)
    assert len(traces["Stopped"]["y"]) == 3
    report = Page(api, f"/alarms/{alarm['id']}").text
    stored = dict(zip(point.get("trend")["time"], stored, strict=True))
    levels = [stored[alarm[field]] for field in ("raised_at", "critical_at")]
    assert [float(level) for level in re.findall(r"([\d.]+) dB", report)] == pytest.approx(levels, rel=0.01)
    assert alarm["advice"] in report
    assert time_of(LEARNT + 59)[:19] in Page(api, "/assets/pump/reading").values("data-time")[0]  # Still running.


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_an_asset_has_a_page_at_every_stage(api, recipe):
    point = Point(api, recipe=recipe, bearing=None, unit=None)
    assert "No readings yet" in Page(api, "/assets/pump").text
    for rows, state, verdict in [
        (point.record(1) * 0, "Sensor fault", "Unknown"),
        (point.record(1), "Learning", "Normal"),
    ]:
        point.send(rows)
        assert state in Page(api, "/assets/pump").text
        assert verdict in Page(api, "/assets/pump/reading").text
    point.run(LEARNT)
    assert ("Threshold" in Page(api, "/assets/pump?span=day").traces("indicator")) == (recipe == "auto")
    assert "pump" in Page(api, "/").text


def test_the_settings_form_has_every_setting(api):
    """Saving replaces them all, so one that the form lacked would be lost."""
    Point(api)
    form = re.search(r'<dialog id="settings".*?</dialog>', Page(api, "/assets/pump").response.text, re.DOTALL)[0]
    assert sorted(re.findall(r' name="(\w+)"', form)) == sorted([*AssetSettings.model_fields, "correct"])


def test_a_waiting_job_says_why_and_can_be_cancelled(api):
    api.start_upload("motor", recordings())
    page = Page(api, "/models")
    assert "No worker is running" in page.text
    (cancel,) = [request for request in page.values("data-send") if request.endswith("/cancel")]
    api.call(*cancel.split())
    after = Page(api, "/models")
    assert "Cancelled" in after.text
    assert float(page.values("data-every")[0]) < float(after.values("data-every")[0])


@pytest.mark.parametrize("roles", [{"target": "rig"}, {"sources": ["rig"], "recipe": "paper"}])
def test_a_report_is_shown_without_sources_or_without_a_target(api, roles):
    api.upload("rig", recordings())
    report = api.train("mine", **roles)["report"]
    page = Page(api, "/models/mine")
    assert report["split"]["meaning"].replace("`", "") in page.text
    assert f"{(report['held_out'] or report['within_recordings'])['verdict']['f1']:.3f}" in page.text
    assert set(page.traces("after-1")) == {"Normal", "Outer race", "Inner race"}


def test_a_large_fleet_comes_a_page_at_a_time(api):
    names = [f"point-{number:03}" for number in range(125)]
    api.call("POST", "/v1/assets/import", files={"file": ("list.csv", "\n".join(["id", *names]))})
    path, seen = "/?search=point", []
    while path:
        page = Page(api, path)
        seen.append([key for key in page.values("data-key") if key in names])
        path = next(("/" + link["href"] for _, link in page.tags if link.get("id") == "next"), None)
    assert seen == [names[:50], names[50:100], names[100:]]


@pytest.mark.parametrize(
    ("path", "status", "told"),
    [
        ("/assets/none", 404, "There is no asset 'none'."),
        ("/alarms/7", 404, "There is no alarm 7."),
        ("/alarms/" + "9" * 30, 422, "Alarm id: "),
        ("/models/none", 404, "named 'none'."),
        ("/?condition=bad", 422, "Condition: "),
        ("/machines/none", 404, "There is no machine 'none'."),
        ("/report?start=2024-02-02&end=2024-02-01", 422, "ends before it begins"),
        ("/report?end=9999-12-31", 422, "End: "),
        ("/alarm", 404, "There is no page at this address."),
        ("/diagnose/verdict", 405, "There is no page at this address."),
    ],
)
def test_a_refusal_is_a_page_for_a_browser_and_a_problem_for_a_program(api, path, status, told):
    assert api.http.get(path).json()["status"] == status
    page = Page(api, path, status)
    assert told in page.text
    assert "/v1/" not in page.text
    assert page.values("data-every") == [""]


def test_the_api_words_a_refusal_for_the_pages_own_scripts_only(api):
    answers = [
        api.http.put("/v1/assets/a", json={"rpm": -1}, headers=each) for each in (BROWSER, {"brinell-page": "1"})
    ]
    assert [answer.json()["detail"].partition(":")[0] for answer in answers] == ["rpm", "Shaft speed (rpm)"]


def test_no_refusal_of_a_service_names_a_route():
    """It may be read on a page, or in a terminal."""
    sources = [path for path in Path(app.__file__).parent.rglob("*.py") if "entry" not in path.parts[-3:]]
    raised = [node for path in sources for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)]
    errors = [ast.unparse(call) for call in raised if getattr(call.func, "id", "").endswith("Error")]
    assert len(errors) > 100
    assert [error for error in errors if "/v1/" in error] == []


def test_every_page_that_shows_live_state_refreshes(api):
    Point(api, machine="Pump").alarmed()
    for path in [*LIVE, "/notifications"]:
        assert 0 < float(Page(api, path).values("data-every")[0]) <= 10


def test_a_key_that_may_only_read_is_offered_no_changes(api):
    Point(api, machine="Pump").alarmed()
    key = keys.create(api.runtime, "viewer", ["read"])
    Page(api, "/notifications", 403, authorization=f"Bearer {key}")
    assert api.http.post("/webhooks", json={}, headers={"authorization": f"Bearer {key}"}).status_code == 403
    for path in LIVE:
        sent = Page(api, path, authorization=f"Bearer {key}").values("data-send")
        assert [request for request in sent if not request.startswith("GET ")] == ["DELETE /v1/session"]
        assert Page(api, path).response.url.path == "/sign-in"


@pytest.mark.parametrize("wanted", ["//example.org", "/\\example.org", "/\t/example.org", "javascript:1", "/{key}"])
def test_signing_in_leads_only_to_this_site(api, wanted):
    def then(path):
        return re.search('data-then="(.*?)"', api.http.get("/sign-in", params={"next": path}).text)[1]

    assert (then(wanted), then("/alarms?state=new")) == ("/", "/alarms?state=new")


def test_files_are_packed_and_kept_only_under_their_own_version(api):
    (script,) = [source for source in Page(api, "/").values("src") if source.endswith(".js")]
    plotly = script.replace("main.js", "plotly.min.js")
    with api.http.stream("GET", plotly) as packed:
        assert "immutable" in packed.headers["cache-control"]
        assert (
            gzip.decompress(b"".join(packed.iter_raw()))
            == api.http.get(plotly, headers={"accept-encoding": ""}).content
        )
    assert api.http.get("/static/older/main.js").headers["cache-control"] == "no-store"
    assert api.http.get(script.replace("main.js", "routes.py")).status_code == 404


def verdict_on(api, content, **fields):
    file = ("a.csv", content) if isinstance(content, str) else ("a.npy", npy(content))
    return Page(api, "/diagnose/verdict", upload={"data": fields, "files": {"file": file}})


def table(heading, *columns):
    return "\n".join([heading, *(",".join(f"{cell:.6g}" for cell in row) for row in zip(*columns, strict=True))])


def test_a_verdict_says_where_its_speed_and_bearing_came_from(api):
    api.call("PUT", "/v1/bearings/Ours", {"rolling_elements": 9, "element_diameter": 7.94, "pitch_diameter": 39.04})
    assert {"Ours", "6205"} <= set(Page(api, "/diagnose").values("value"))
    (faulty,) = Point(api).record(1, 60.0)
    rate, orders = {"sample_rate_hz": RATE_HZ}, {"bpfo": 3.58, "bpfi": 5.42, "bsf": 2.36, "ftf": 0.4}
    for content, fields, told in [
        (faulty, rate | {"unit": "g", "rpm": 1797}, ["near the 1,797 rpm that you gave", "No designation"]),
        (faulty, FIELDS, ["From the catalogue"]),
        (faulty, FIELDS | {"bearing": "6309"}, ["Estimated from its designation"]),
        (faulty, FIELDS | {"bearing": "Ours"}, ["One of your own"]),
        (faulty, rate | orders, ["BPFO 3.58", "frequencies that you gave", "Withheld", "The unit is not known"]),
        (table(f"Sample rate: {RATE_HZ} Hz\nRPM: 1790\nde (g)", faulty), {}, ["1,790 rpm that the file states"]),
        (faulty, {}, ["Not diagnosed", "“Sample rate (Hz)” is missing"]),
    ]:
        text = verdict_on(api, content, **fields).text
        assert [phrase for phrase in told if phrase not in text] == []


def test_a_wrecked_race_is_a_bearing_fault_with_no_designation_and_urgent_with_one(api):
    wrecked = Point(api).machine.record(2, {"outer_race": 60}, seed=1).samples
    assert verdict_on(api, wrecked, sample_rate_hz=RATE_HZ, unit="g", rpm=1797).text.startswith("a.npy Bearing ")
    assert re.match(r"a.npy Outer race[a-z ,]* Urgent", verdict_on(api, wrecked, **FIELDS).text)


def test_violent_noise_is_urgent_and_not_green(api):
    page = verdict_on(api, np.random.default_rng(0).normal(0, 5, RATE_HZ), **FIELDS)
    assert re.match(r"a.npy [A-Z][a-z ,]+ Urgent", page.text)
    assert "High acceleration" in page.text
    assert "badge normal" not in page.values("class")


def test_every_finding_of_every_channel_is_shown_and_marked_as_it_is_counted(api):
    machine = Machine.random(3, bearing="6205", rpm=1797, sample_rate_hz=RATE_HZ)
    faults = {"de": {"outer_race": 4}, "nde": {"unbalance": 3}}
    channels = {name: machine.record(2, own, seed=1).samples for name, own in faults.items()}
    findings = api.call("POST", "/v1/diagnose", FIELDS | {"channels": channels})["evidence"]["findings"]
    assert {one["fault"]: one["channel"] for one in findings} == {"outer_race": "de", "unbalance": "nde"}
    page = verdict_on(api, table("de,nde", *channels.values()), **FIELDS, forcing="belt:0.38")
    for one in findings:
        spectrum = page.analyser()[one["channel"]]["spectra"][
            "envelope" if one["spectrum"] == "envelope" else "velocity"
        ]
        assert filled_marks(spectrum["figure"]["data"]) == one["harmonics_found"] > 0
        assert spectrum["top_hz"] > max(peak["expected_hz"] for peak in one["lines"])
        assert f"{one['found_order']:.2f} times shaft speed: {one['harmonics_found']} of" in page.text
        assert (one["action"] or "replace the bearing")[1:] in page.text
        forcing = spectrum["figure"]["data"][0]
        assert forcing["x"][forcing["text"].index("Belt")] == pytest.approx(0.38 * 1797 / 60, rel=0.01)


def test_a_report_marks_as_many_harmonics_as_it_counts_and_calls_no_damaged_machine_fit(api):
    point = Point(api, machine_class="large_flexible")
    point.send(point.life())
    (alarm,) = point.alarms()
    page = Page(api, f"/alarms/{alarm['id']}")
    assert filled_marks(page.traces("peaks").values()) == int(re.search(r"with (\d) of \d harmonics", page.text)[1])
    for text in (page.text, Page(api, "/assets/pump/reading").text):
        assert re.search("ISO zone [AB], which grades overall shaking", text)


@pytest.mark.parametrize("unit", ["g", "mm/s"])
def test_the_spectra_are_whole_and_in_true_units(api, unit):
    """A tone of 3 mm/s RMS at 120 Hz, and another half a hertz from it."""
    seconds, g_per_mm_s = np.arange(10 * RATE_HZ) / RATE_HZ, 2 * np.pi * 120 / 9806.65
    tones = 2**0.5 * (3 * np.sin(2 * np.pi * 120 * seconds) + np.sin(2 * np.pi * 120.5 * seconds))
    samples = (tones + np.random.default_rng(0).normal(0, 0.3, len(seconds))) * (g_per_mm_s if unit == "g" else 1)
    (channel,) = verdict_on(api, samples, sample_rate_hz=RATE_HZ, unit=unit, rpm=0).analyser().values()
    for kind, per_mm_s in [("velocity", 1), ("acceleration", g_per_mm_s)]:
        hz, rms = unpacked(channel["spectra"][kind]["series"])
        assert np.interp([120, 120.25, 120.5], hz, rms) / per_mm_s == pytest.approx([3, 0, 1], abs=0.02)
    assert unpacked(channel["waveform"]["series"])[1] == pytest.approx(samples, abs=1e-4 * samples.max())


def test_the_spectra_of_a_machine_that_speeds_up_are_order_tracked(api):
    """A tone of 3 mm/s RMS at the fifth order, while the shaft goes from 28 to 32 Hz."""
    seconds = np.arange(4 * RATE_HZ) / RATE_HZ
    turns = 28 * seconds + seconds**2 / 2
    samples = 2**0.5 * 3 * np.sin(2 * np.pi * 5 * turns) + np.random.default_rng(0).normal(0, 0.3, len(turns))
    content = table("de,tacho", samples, 5.0 * (turns % 1 < 0.2))
    (channel,) = verdict_on(api, content, sample_rate_hz=RATE_HZ, unit="mm/s").analyser().values()
    hz, rms = unpacked(channel["spectra"]["velocity"]["series"])
    assert "order-tracked" in channel["spectra"]["velocity"]["note"]
    assert hz[rms.argmax()] / channel["shaft_hz"] == pytest.approx(5, abs=0.02)
    assert rms.max() == pytest.approx(3, rel=0.16)  # A Hann window's scalloping. Smeared, it would be under 1.


def test_a_reading_and_a_file_are_drawn_over_the_baseline_and_a_life_as_a_waterfall(api):
    point = Point(api)
    point.send(rows := point.life())
    for page in (Page(api, "/assets/pump/reading"), verdict_on(api, rows[-1], **FIELDS, asset="pump")):
        (channel,) = page.analyser().values()
        now, before = (unpacked(channel["spectra"]["envelope"][name]) for name in ("series", "baseline"))
        assert np.interp(107.4, *now) > 5 * np.interp(107.4, *before)
        assert f"The baseline is the reading of {time_of(0)[:10]} 00:00" in page.text
    oldest, *_, newest = Page(api, "/assets/pump/waterfall?scale=orders").traces("waterfall").values()
    assert oldest["name"]["local_time"] < newest["name"]["local_time"]
    assert newest["x"][np.argmax(newest["customdata"])] == pytest.approx(3.585, rel=0.02)
    assert max(newest["customdata"]) > 3 * max(oldest["customdata"])
    assert "No kept reading" in Page(api, "/assets/pump/waterfall?channel=axial").text
