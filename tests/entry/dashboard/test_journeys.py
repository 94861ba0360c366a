"""What an engineer does with the pages, in Chromium against a real service."""

import io
import os
import re
import signal
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from app.core.simulation import simulate
from benchmarks.harness import archive, wait_for
from tests.support.files import npy
from tests.support.mailbox import PASSWORD
from tests.support.nodes import Site, descendants
from tests.support.plant import LEARNT, Point, time_of

pytestmark = pytest.mark.slow

MARKUP = """<b>&amp;<img src=x onerror=alert(1)>'"%{x}"""
PHONE = {"width": 390, "height": 844}


def press(page, name):
    page.wait_for_load_state()
    page.get_by_role("button", name=name, exact=True).click()


def fill(page, **fields):
    for name, value in fields.items():
        page.locator(f"[name={name}]:visible").fill(value)


def attach(page, name, content):
    page.locator("[type=file]:visible").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def expect_charts(page, *ids):
    for chart in ids:
        expect(page.locator(f":is(#{chart}, .chart.{chart}) .xtitle")).to_be_visible()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def recordings(seed, fault_label):
    return [
        (simulate(kind, seed=seed, severity=4, duration_s=1).samples, {"label": label, "sample_rate_hz": 12_000})
        for kind, label in [("normal", "normal"), ("outer_race", fault_label)]
    ]


def test_assets_are_added_found_and_refreshed(page, service):
    scripts = []
    page.on("request", lambda request: scripts.append(request.url))
    page.goto("/")
    press(page, "Import a list")
    attach(page, "list.csv", b"id,machine,bearing\nmill-de,Mill,6205\nmill-nde,Mill,9999\nkiln-de,Kiln,9998\n")
    press(page, "Import")
    expect(page.locator("dialog[open] .error")).to_contain_text(re.compile(r"Line 3.*\sLine 4"))
    attach(page, "list.csv", b"id,machine,bearing\nmill-de,Mill,6205\nmill-nde,Mill,6204\nkiln-de,Kiln,6204\n")
    press(page, "Import")
    expect(page.locator("#imported")).to_contain_text("3 assets created")
    press(page, "Done")
    expect(page.get_by_role("link", name="Kiln", exact=True)).to_be_visible()

    page.get_by_role("searchbox").press_sequentially("MILL")
    rows = page.locator("#assets tbody tr")
    expect(rows).to_have_count(1)
    Point(service, "mill-gearbox").alarmed()
    expect(rows.first).to_contain_text(re.compile(r"mill-gearbox\s+Warning"))
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_role("radio", name="Points").check()
    expect(rows).to_have_count(3)
    page.get_by_role("radio", name="Blind").check()
    expect(rows).to_have_count(2)
    page.reload()
    expect(rows).to_have_count(2)
    page.set_viewport_size(PHONE)
    assert fits(page)
    assert rows.first.bounding_box()["y"] < PHONE["height"] / 2
    assert not [url for url in scripts if "plotly" in url]


def test_an_asset_is_added_by_keyboard_and_replaces_none(page, service):
    name = MARKUP + " #1?"
    for _ in range(2):
        page.goto("/")
        page.get_by_role("button", name="Add an asset").press("Enter")
        page.keyboard.press("Enter")  # With no id, the browser holds the form back.
        expect(page.locator("[name=id]:invalid")).to_be_focused()
        page.keyboard.type(name)
        page.keyboard.press("Tab")
        page.keyboard.type("Press\n")
        page.wait_for_selector("h1:has-text('#1?'), dialog[open] .error:not(:empty)")
    expect(page.locator("dialog[open] .error")).to_contain_text("exists")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Press", exact=True).click()
    page.locator("#points").get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text(name)
    press(page, "Settings")
    fill(page, rpm="1480.5")
    press(page, "Save")
    expect(page.locator("dialog[open]")).to_have_count(0)
    page.once("dialog", lambda question: question.accept())
    saved = service.call("GET", page.url.replace("/assets/", "/v1/assets/"))
    assert (saved["id"], saved["machine"], saved["rpm"]) == (name, "Press", 1480.5)
    press(page, "Delete this asset")
    expect(page.locator("h1")).to_have_text("Fleet")
    assert service.call("GET", "/v1/assets", params={"machine": "Press"})["items"] == []


def test_an_alarm_is_read_printed_and_settled(page, service):
    point = Point(service, "pump")
    point.send(point.life())
    (alarm,) = point.alarms()
    service.call("POST", f"{point.path}/events", {"time": time_of(50), "note": MARKUP})
    page.set_viewport_size(PHONE)
    page.goto("/assets/pump")
    expect_charts(page, "indicator", "level", "lines", "waveform", "spectrum", "waterfall")
    assert fits(page)
    assert page.locator("#indicator .nsewdrag").first.bounding_box()["width"] > 0.7 * PHONE["width"]
    box = page.get_by_role("button", name="Acknowledge").bounding_box()
    assert box["x"] + box["width"] < PHONE["width"]
    assert box["y"] + box["height"] < PHONE["height"]
    # The readings run from 00:00 to 03:00 UTC, and the browser's zone is nine hours ahead.
    expect(page.locator("#indicator .xtick")).to_contain_text(["11:00"])
    expect(page.locator("#records")).to_contain_text("1 Mar 2024, 09:50")
    expect(page.locator(".spectrum .legendtext")).to_contain_text(["Baseline", "Outer race (BPFO)"])
    expect(page.locator("#reading .large")).to_contain_text("Outer race")
    page.locator("#indicator .xy2 .trace").last.locator(".point").hover(force=True)
    expect(page.locator("#indicator .hovertext")).to_contain_text(MARKUP)
    page.locator("#indicator .xy3 .point").last.click(force=True)
    expect(page.locator("#reading .large")).to_contain_text("Normal")

    press(page, "Acknowledge")
    expect(page.locator("#records")).to_contain_text("Acknowledged")
    press(page, "Shelve")
    fill(page, until="2020-01-01T09:00")
    page.locator("dialog[open] .primary").click()
    expect(page.locator("dialog[open] .error")).to_contain_text("in the past")
    fill(page, until="2999-01-01T09:00")
    page.locator("dialog[open] .primary").click()
    expect(page.locator("#records")).to_contain_text("Shelved")
    assert point.alarms()[0]["shelved_until"] == "2999-01-01T00:00:00Z"

    page.goto(f"/alarms/{alarm['id']}")
    expect(page.locator("h1")).to_have_text("pump: Outer race damage")
    for number in range(4):
        service.call("POST", f"/v1/alarms/{alarm['id']}/notes", {"note": f"Note {number}. " + "It growls.\n" * 40})
    for width, paper in [(PHONE["width"], "A4"), (1920, "Letter")]:
        page.set_viewport_size(PHONE | {"width": width})
        page.reload()
        expect_charts(page, "indicator", "peaks")
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
        page.wait_for_function(
            "chart => chart.querySelector('svg').clientWidth == chart.clientWidth", arg=page.query_selector("#peaks")
        )
    press(page, "Close with a finding")
    page.locator("[name=finding]:visible").select_option("cage")
    fill(page, note=MARKUP)
    press(page, "Close the alarm")
    expect(page.locator("#notes")).to_contain_text(MARKUP)
    press(page, "Correct the finding")
    page.locator("[name=finding]:visible").select_option("inner_race")
    press(page, "Save the finding")
    expect(page.locator("h1")).to_have_text("pump: Inner race damage")
    page.get_by_role("link", name="findings").click()
    expect(page.locator("main")).to_contain_text("Inner race")

    page.goto("/assets/pump")
    press(page, "Replace the bearing")
    press(page, "Record the replacement")
    expect(page.locator("#state")).to_contain_text("Learning")
    expect(page.locator("#reading")).to_contain_text("has had no reading yet")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("row", name="Bearing replaced").get_by_role("button", name="Undo").click()
    expect(page.locator("#state")).to_contain_text("Critical")


def test_a_machine_is_described_from_a_template_and_worked_on(page, service):
    page.goto("/")
    press(page, "Add a machine")
    fill(page, name="Fan 3", rpm="1500")
    page.locator("[name=kind]").select_option("fan")
    fill(page, vanes="8", motor_pulley_mm="100", driven_pulley_mm="200")
    page.get_by_label("Bearing at fan-de").fill("6309")
    page.get_by_label("Sensor at fan-de").select_option("vertical")
    page.get_by_label("Sensor at motor-nde").select_option("")
    press(page, "Add the machine")
    expect(page.locator("#points tbody tr")).to_have_count(3)
    expect(page.locator("#records")).to_contain_text(re.compile(r"fan vanes\s*4.000\s*100.0"))
    fan = service.call("GET", "/v1/assets/fan-3-fan-de/settings-in-force")
    assert (fan["rpm"], fan["bearing"], fan["direction"]) == (750, "6309", "vertical")
    before = service.call("GET", "/v1/machines/Fan 3")["settings"]
    press(page, "Describe")
    fill(page, power_kw="30")
    press(page, "Save")
    expect(page.locator("main")).to_contain_text("30 kW ·")
    assert service.call("GET", "/v1/machines/Fan 3")["settings"] == before | {"power_kw": 30}
    press(page, "Log work")
    page.locator("[name=point]:visible").select_option("fan-3-fan-de")
    fill(page, note="greased")
    press(page, "Log it")
    expect(page.locator("#records")).to_contain_text("greased")


def test_a_destination_is_routed_and_tested(page, service, mailbox):
    page.goto("/notifications")
    for machines, wanted in [("Line 2 *\n\nKiln", ["Line 2 *", "Kiln"]), ("", [])]:
        press(page, "Routing")
        fill(page, machines=machines)
        for event in page.locator("[name=events]:visible").all():
            event.set_checked(bool(wanted))
        press(page, "Save")
        expect(page.locator("dialog[open]")).to_have_count(0)
        saved = service.call("GET", "/v1/destinations/crew")
        assert (saved["machines"], len(saved["events"])) == (wanted, 6 * bool(wanted))
    press(page, "Send a test")
    wait_for(lambda: "test" in " ".join(mailbox.subjects("crew")).lower(), "the test message")
    expect(page.locator("#destinations")).to_contain_text("Delivered")
    assert PASSWORD not in page.content()


def test_a_webhook_is_added_tested_and_changed_over_nobodys_change(page, service, receiver):
    def test_arrives():
        receiver.requests.clear()
        page.locator("#webhooks").get_by_role("button", name="Send a test").click()
        wait_for(lambda: receiver.requests, "the test event")
        return receiver.requests[0]

    page.goto("/notifications")
    press(page, "Add a webhook")
    fill(page, url=f"{receiver.url}/in", machines="Kiln", headers="Authorization: Bearer t0:ken\nHost: x")
    press(page, "Add")
    expect(page.locator("dialog[open] .error")).to_contain_text("host cannot be set")
    fill(page, headers="Authorization: Bearer t0:ken")
    press(page, "Add")
    secret = page.locator("#added pre").inner_text()
    expect(page.get_by_role("button", name="Add", exact=True)).to_be_hidden()
    press(page, "Done")
    headers, body = test_arrives()
    assert (Webhook(secret).verify(body, headers)["type"], headers["authorization"]) == (
        "webhook.test",
        "Bearer t0:ken",
    )
    assert not [text for text in (secret, "t0:ken") if text in page.content()]

    (webhook,) = service.call("GET", "/v1/webhooks")["items"]
    press(page, "Change")
    service.call("PATCH", f"/v1/webhooks/{webhook['id']}", {"severity": "critical"})
    page.get_by_label("Its headers").select_option("replace")
    fill(page, headers="X-Key: 7")
    press(page, "Save")
    expect(page.locator("#webhooks")).to_contain_text(re.compile(r"with x-key\s+Kiln, critical alarms only"))
    assert {"x-key", "authorization"} & test_arrives()[0].keys() == {"x-key"}
    service.call("DELETE", f"/v1/webhooks/{webhook['id']}")


def test_a_report_counts_the_readers_days_and_is_printed_as_it_is_now(page, service):
    """The browser's zone is nine hours ahead of UTC."""
    point = Point(service, "kiln-drive")
    service.call("POST", f"{point.path}/events", {"time": "2023-05-31T16:00Z", "note": "greased at night"})
    page.goto("/report?start=2023-06-01&end=2023-06-01")
    expect(page.locator("#done")).to_contain_text(re.compile("1 Jun 2023, 01:00.*greased at night", re.DOTALL))
    page.evaluate("() => { print = () => (window.printed = document.body.innerText); }")
    service.call("POST", f"{point.path}/events", {"time": "2023-06-01T10:00Z", "note": "aligned"})
    press(page, "Print or save as PDF")
    assert "aligned" in page.wait_for_function("() => window.printed").json_value()


def test_a_refresh_keeps_the_zoom_and_what_was_typed(page, service):
    point = Point(service, "fan")
    point.run(LEARNT)
    page.goto("/assets/fan")
    expect_charts(page, "indicator", "spectrum")
    page.locator("#indicator").scroll_into_view_if_needed()
    box = page.locator("#indicator").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 150, steps=4)
    page.mouse.up()
    page.wait_for_selector("#indicator .zoombox", state="detached")
    shown = "chart => [chart.layout.xaxis.autorange, chart.layout.xaxis.range]"
    zoomed = page.locator("#indicator").evaluate(shown)
    press(page, "Log work")
    fill(page, note="half a sen")
    point.run(5)
    expect(page.locator("#indicator")).to_have_js_property("data.0.y.length", LEARNT + 5)
    expect(page.locator("[name=note]:visible")).to_have_value("half a sen")
    assert page.locator("#indicator").evaluate(shown) == zoomed == [False, zoomed[1]]
    page.keyboard.press("Escape")
    page.get_by_label("Trend of").first.select_option("kurtosis")
    expect(page.locator("#measure .ytitle")).to_have_text("Kurtosis")
    page.get_by_role("radio", name="Day").check()
    expect(page).to_have_url("/assets/fan?measure=kurtosis&span=day")


def test_a_page_says_when_it_is_out_of_date_and_recovers_promptly(page, service):
    """The page's clock is run by hand, so that an hour's outage takes none."""
    Point(service, "gone")
    page.clock.install()
    page.goto("/assets/gone")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    banner, processes = page.locator("#stale"), [service.process.pid, *descendants(service.process.pid)]
    try:
        for pid in processes:
            os.kill(pid, signal.SIGSTOP)
        for seconds, told in [(15, "slow to answer"), (20, "not answering")]:
            page.clock.run_for(1000 * seconds)
            expect(banner).to_contain_text(re.compile(f"out of date.*{told}"))
        page.clock.run_for(600_000)
    finally:
        for pid in processes:
            os.kill(pid, signal.SIGCONT)
    with page.expect_response("/assets/gone"):
        page.clock.run_for(10_000)
    expect(banner).to_be_empty()
    page.clock.resume()
    service.call("DELETE", "/v1/assets/gone")
    expect(banner).to_contain_text("There is no asset 'gone'.")


def test_a_second_click_or_a_stray_enter_changes_nothing(page, service):
    points = [Point(service, name) for name in ("left", "middle", "right")]
    alarms = [point.alarmed() for point in points]
    page.set_viewport_size(PHONE)
    page.goto("/alarms?state=new")
    buttons = page.get_by_role("button", name="Acknowledge")
    count, box = buttons.count(), buttons.first.bounding_box()
    assert box["x"] + box["width"] < PHONE["width"]
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    buttons.first.dblclick()
    expect(buttons).to_have_count(count - 1)
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)  # Where the next row's now lies.
    page.clock.resume()
    expect(buttons.first).to_be_enabled()

    page.goto(f"/alarms/{alarms[0]['id']}")
    press(page, "Close with a finding")
    page.keyboard.press("Enter")
    press(page, "Cancel")
    assert len(service.call("GET", "/v1/alarms?state=new")["items"]) == count - 1
    assert points[0].alarms()[0]["state"] == "new"
    service.call("POST", f"/v1/alarms/{alarms[0]['id']}/acknowledge")
    expect(page.locator("article")).to_contain_text("Acknowledged")


def test_settings_save_only_what_is_shown_and_over_nobodys_change(page, service):
    orders = {"bpfo": 3.05, "bpfi": 4.95, "bsf": 2.0, "ftf": 0.38}
    point = Point(service, "mixer", bearing=None, limits={"temperature_c": {"warning": 80}}, **orders)
    page.goto("/assets/mixer")
    press(page, "Settings")
    fill(page, description="never meant")
    page.keyboard.press("Escape")
    press(page, "Settings")
    fill(page, bearing="6205")
    expect(page.locator("[name=bpfo]")).to_be_hidden()
    press(page, "Save")
    expect(page.locator("dialog[open]")).to_have_count(0)
    saved = service.call("GET", point.path)
    assert [saved[name] for name in ("description", "bearing", "bpfo")] == [None, "6205", None]
    assert saved["limits"]["temperature_c"]["warning"] == 80

    press(page, "Settings")
    fill(page, rpm="990")
    for change, told in [(("PUT", point.path, {"rpm": 1480}), "changed since"), (("DELETE", point.path), "deleted")]:
        service.call(*change)
        press(page, "Save")
        expect(page.locator("dialog[open] .error")).to_contain_text(told)
    assert service.http.get(point.path).status_code == 404


@pytest.mark.parametrize(("path", "opener"), [("/assets/{}", "Settings"), ("/machines/{}", "Describe")])
def test_a_change_that_bears_on_stored_readings_asks_what_it_means(page, service, path, opener):
    name = f"asked-{opener}"
    service.call("PUT", f"/v1/machines/{name}", {"rpm": 1797})
    point = Point(service, name, machine=name, rpm=1797 if opener == "Settings" else None)
    point.run(2)
    page.goto(path.format(name))
    question = page.get_by_label("What about the stored readings?")

    def save():
        press(page, "Save")
        expect(page.locator("dialog[open]")).to_have_count(0)
        return point.get("trend")["rpm"]

    for rpm, answer in [("1790", "true"), ("1450", "false")]:
        press(page, opener)
        expect(question).to_be_hidden()
        fill(page, rpm=rpm)
        press(page, "Save")
        expect(page.locator("[name=correct]:invalid")).to_be_focused()
        question.select_option(answer)
        assert save() == [1790, 1790]
    press(page, opener)
    fill(page, rpm="")
    expect(question).to_be_visible()
    fill(page, rpm="1450", description="Only this")
    assert save() == [1790, 1790]


def test_open_pages_follow_an_alarm_that_turns_critical(page, service):
    point = Point(service, "crusher")
    alarm, report = point.alarmed(), page.context.new_page()
    page.goto("/assets/crusher")
    report.goto(f"/alarms/{alarm['id']}")
    expect(page.locator("#reading .large")).to_be_visible()
    expect(report.locator("#advice")).to_contain_text("at the next stop")
    press(report, "Shelve")
    fill(report, until="2999-01-01T09:00")
    point.run(30, 20.0)
    expect(report.locator("#advice")).to_contain_text("as soon as the machine can stop")
    report.locator("dialog[open] .primary").click()
    expect(report.locator("dialog[open] .error")).to_contain_text("is now critical")
    expect(page.locator("#reading time").first).to_have_attribute("datetime", re.compile(time_of(point.sent - 1)[:19]))


def test_an_upload_can_be_cancelled_mended_and_sent_again(page, service, tmp_path):
    file = tmp_path / "rig.zip"
    file.write_bytes(archive([(np.zeros(3), {"label": "normal"})]))
    page.goto("/models")
    press(page, "Upload a data set")
    fill(page, name="mended")
    page.locator("[type=file]:visible").set_input_files(file)
    press(page, "Upload")
    expect(page.locator("dialog[open] .error")).to_contain_text("“Sample rate (Hz)” is missing")
    file.write_bytes(archive(recordings(5, "worn")))
    press(page, "Upload")
    expect(page.locator("dialog[open] .error")).to_contain_text("rig.zip has changed")
    page.locator("[type=file]:visible").set_input_files(file)
    press(page, "Upload")
    expect(page.locator("#datasets").get_by_role("link", name="mended")).to_be_visible()

    page.route("/v1/datasets", lambda route: None)  # It never arrives.
    press(page, "Upload a data set")
    fill(page, name="dropped")
    page.locator("[type=file]:visible").set_input_files(file)
    with page.expect_request("/v1/datasets"):
        press(page, "Upload")
    with page.expect_event("requestfailed"):
        page.locator("dialog[open]").get_by_role("button", name="Cancel").click()


def drop(page, files):
    held = page.evaluate_handle(
        """files => {
            const held = new DataTransfer();
            for (const [name, text] of Object.entries(files)) held.items.add(new File([text], name));
            return held;
        }""",
        files,
    )
    page.dispatch_event("main", "drop", {"dataTransfer": held})


def test_dropped_files_are_diagnosed_with_nothing_else(page):
    def table(*kinds):
        text, channels = io.StringIO(), [simulate(kind, seed=1, severity=3, duration_s=1).samples for kind in kinds]
        heading = ";".join(["Time (s)", "Fan end (g)", "Drive end (g)"][: len(kinds) + 1])
        np.savetxt(
            text, np.column_stack([np.arange(12_000) / 12_000, *channels]), "%.8g", ";", header=heading, comments=""
        )
        return text.getvalue()

    page.goto("/diagnose")
    drop(page, {"motor.csv": table("normal", "inner_race"), "empty.csv": "", "sound.csv": table("normal")})
    verdicts = page.locator("#verdicts .summary")
    told = [r"motor.csv\s*Bearing.*rpm", r"empty.csv\s*Not diagnosed", r"sound.csv\s*Normal"]
    expect(verdicts).to_have_text([re.compile(pattern, re.DOTALL) for pattern in told])
    page.get_by_label("Fault frequencies").first.select_option("orders")
    fill(page, bpfo="2.6", bpfi="4.4", bsf="1.8", ftf="0.37", rpm="1797", bearing="6204")
    press(page, "Diagnose")
    fill(page, bearing="6205")
    press(page, "Diagnose")  # While the files are still being read.
    expect(verdicts).to_have_count(3)
    expect(verdicts.first).to_contain_text("Inner race")
    verdicts.first.click()
    expect_charts(page, "waveform", "spectrum")
    expect(page.get_by_role("combobox", name="Channel")).to_have_value("Drive end")
    expect(page.locator(".waveform .ytitle")).to_have_text("Acceleration (g)")
    page.set_viewport_size(PHONE)
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("radio", name="Velocity").check()
    labels = page.locator(".spectrum .textpoint").filter(has_text=re.compile(r"\dX"))
    expect(labels.first).to_have_text("1X")
    boxes = [label.bounding_box() for label in labels.all()]
    assert all(left["x"] + left["width"] <= right["x"] for left, right in pairwise(boxes))
    assert len(boxes) < 3  # 1X, 2X and 3X do not all fit.


def test_an_analyst_zooms_to_every_line_and_reads_harmonics_and_sidebands(page):
    """Tones of known velocity: 3 mm/s at 200.03 Hz, its second harmonic, and sidebands 12 Hz to either side."""
    seconds, tones = np.arange(128_000) / 12_800, {200.03: 3, 400.06: 1, 188.03: 0.5, 212.03: 0.6}
    samples = sum(2**0.5 * rms * np.sin(2 * np.pi * hz * seconds) for hz, rms in tones.items())
    page.goto("/diagnose")
    fill(page, sample_rate_hz="12800", unit="mm/s")
    attach(page, "gear.npy", npy(samples + np.random.default_rng(0).normal(0, 0.3, len(seconds))))
    expect_charts(page, "spectrum")
    page.get_by_role("radio", name="Velocity").check()
    chart = page.locator(".chart.spectrum")

    def place_of(hz):
        chart.scroll_into_view_if_needed()
        box, (low, high) = chart.locator(".nsewdrag").first.bounding_box(), chart.evaluate("c => c.layout.xaxis.range")
        return box["x"] + box["width"] * (hz - low) / (high - low), box["y"] + box["height"] / 2

    def row(number):
        return [float(cell) for cell in page.locator(".readout tr").nth(number).locator("td").all_inner_texts()[1:]]

    page.mouse.click(*place_of(200))
    expect(page.locator(".readout")).to_be_visible()
    assert row(1)[:2] == pytest.approx([200.03, 400.06], abs=0.02)
    assert row(2)[:3] == pytest.approx([3, 1, 0], abs=0.06)
    page.get_by_role("radio", name="Sidebands").check()
    fill(page, spacing="12")
    assert row(2)[3:6] == pytest.approx([0.5, 3, 0.6], rel=0.04)

    assert np.diff(chart.evaluate("c => c.data[0].x")).mean() > 0.5
    start, end = place_of(150), place_of(250)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()
    page.wait_for_function("() => document.querySelector('.spectrum').data[0].x[0] > 100")
    assert np.diff(chart.evaluate("c => c.data[0].x")) == pytest.approx(0.1)
    page.get_by_role("radio", name="CPM").check()
    assert chart.evaluate("c => c.layout.xaxis.range") == pytest.approx([9000, 15_000], rel=0.02)
    assert row(1)[4] == pytest.approx(60 * 200.03, abs=1)


def test_a_model_is_trained_compared_promoted_and_rolled_back(page, service):
    service.upload("other rig", recordings(2, MARKUP))
    service.upload("unseen", recordings(3, MARKUP))
    page.goto("/models")
    press(page, "Upload a data set")
    fill(page, name="motor")
    attach(page, "motor.zip", archive(recordings(1, MARKUP)))
    press(page, "Upload")
    expect(page.locator("#datasets").get_by_role("link", name="motor")).to_be_visible()
    press(page, "Train a model")
    fill(page, name="mine")
    page.locator("[name=target]").select_option("motor")
    page.get_by_role("checkbox", name="other rig").check()
    press(page, "Train")
    page.get_by_role("link", name="Report of version 1").click()
    expect_charts(page, "before-1", "after-1", "residuals-1")
    expect(page.locator("#before-1 .legendtext")).to_have_text([MARKUP, "Normal"])
    expect(page.locator(".matrix").first).to_contain_text("Normal")

    press(page, "Evaluate")
    page.locator("[name=dataset]").select_option("unseen")
    page.locator("dialog[open] .primary").click()
    expect(page.locator("#evaluations")).to_contain_text("unseen")

    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    page.goto("/models")
    press(page, "Import a model")
    fill(page, name="mine")
    attach(page, "mine.npz", download.value.path().read_bytes())
    press(page, "Import")
    page.get_by_role("link", name="Compare").click()
    expect(page.locator("#reports h2")).to_have_text(["Report of version 2", "Report of version 1"])
    press(page, "Promote")
    expect(page.locator("main")).to_contain_text("Version 2 is active")
    press(page, "Roll back to version 1")
    expect(page.locator("main")).to_contain_text("Version 1 is active")


def test_a_first_reading_appears_and_a_baseline_becomes_a_data_set(page, service):
    point, file = Point(service, "blower"), io.BytesIO()
    np.save(file, point.record(1)[0])
    page.goto("/assets/blower")
    press(page, "Add a reading")
    attach(page, "first.npy", file.getvalue())
    fill(page, time="2024-03-01T08:59")
    press(page, "Add")
    expect_charts(page, "indicator", "waveform")
    point.run(LEARNT)
    press(page, "Use the baseline for training")
    fill(page, dataset="blower, healthy")
    press(page, "File it")
    expect(page.locator("h1")).to_have_text("blower, healthy")
    press(page, "Add recordings")
    attach(page, "more.zip", archive(recordings(4, "worn")))
    press(page, "Upload")
    expect(page.locator("#summary")).to_contain_text("worn")


def test_a_class_is_relabelled_and_a_recording_changed_and_removed(page, service):
    service.upload("slips", recordings(5, MARKUP))
    page.goto("/datasets/slips")
    page.locator("#summary tbody tr").first.get_by_role("button", name="Relabel").click()
    fill(page, label="IR")
    press(page, "Save")
    page.locator("#summary").get_by_role("link", name="Inner race").click()
    rows = page.locator("#recordings tbody tr")
    expect(page.locator("#recordings h2").first).to_contain_text("of Inner race")
    count = rows.count()
    rows.first.get_by_role("button", name="Relabel").click()
    fill(page, bearing_id="B7")
    press(page, "Save")
    expect(rows.first).to_contain_text("B7")
    page.on("dialog", lambda dialog: dialog.accept())
    rows.first.get_by_role("button", name="Remove").click()
    expect(rows).to_have_count(count - 1)


def test_a_job_is_cancelled_from_its_page_and_from_its_dialog(browser, tmp_path):
    with Site(data_dir=tmp_path) as site, browser.new_context() as context:
        node = site.serve("--api-only").ready()  # With no worker, the job cannot end first.
        job = node.start_upload("motor", recordings(1, "worn"))
        page = context.new_page()
        page.goto(str(node.http.base_url.join("/models")))
        row = page.locator(f"#jobs [data-key='{job['id']}']")
        expect(row).to_contain_text("No worker is running")
        press(page, "Cancel")
        expect(row).to_contain_text("Cancelled")
        expect(row.get_by_role("button")).to_have_count(0)
        assert node.finished(job)["status"] == "cancelled"

        for name, leave in [("dropped", "Cancel"), ("kept", "Continue in the background")]:
            press(page, "Upload a data set")
            fill(page, name=name)
            attach(page, "rig.zip", archive(recordings(1, "worn")))
            press(page, "Upload")
            expect(page.locator("dialog[open] [role=status]")).to_contain_text("No worker is running")
            page.locator("dialog[open]").get_by_role("button", name=leave).click()
            expect(page.locator("dialog[open]")).to_have_count(0)
        statuses = {each["subject"]: each["status"] for each in node.call("GET", "/v1/jobs")["items"]}
        assert statuses == {"motor": "cancelled", "dropped": "cancelled", "kept": "queued"}
