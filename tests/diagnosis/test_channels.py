import numpy as np
import pytest

from app.core.simulation import Machine
from tests.support.in_process import refusal

RATE_HZ, RPM = 12_000, 1797
MACHINE = Machine.random(5, bearing="6205", rpm=RPM, sample_rate_hz=RATE_HZ)
FAULTY, SOUND = (MACHINE.record(1.0, faults, seed=1).samples for faults in ({"outer_race": 10}, None))
FIELDS = {"sample_rate_hz": RATE_HZ, "unit": "g", "bearing": "6205"}
SECONDS = np.arange(len(FAULTY)) / RATE_HZ


def pulses(turns, per_revolution=1):
    return 5.0 * (turns * per_revolution % 1 < 0.1)


def ask(api, channels, **fields):
    return api.call("POST", "/v1/diagnose", FIELDS | fields | {"channels": channels})


def test_the_most_severe_channel_answers_and_a_dead_one_silences_none(api):
    gapped = [None, *SOUND[1:].tolist()]
    answer = ask(api, {"axial": 0 * SOUND, "horizontal": SOUND, "vertical": FAULTY, "top": gapped}, rpm=RPM)
    alone = api.diagnose(FAULTY, **FIELDS, rpm=RPM)
    assert (answer["label"], answer["channel"]) == ("outer_race", "vertical")
    assert answer["evidence"]["velocity"] == alone["evidence"]["velocity"]
    [finding], [own] = answer["evidence"]["findings"], alone["evidence"]["findings"]
    assert (finding["channel"], finding["severity"]) == ("vertical", own["severity"])
    assert finding["found_hz"] == pytest.approx(own["found_hz"], rel=1e-3)  # The speed may be another channel's.
    assert {name: one["label"] for name, one in answer["channels"].items()} == {
        "vertical": "outer_race",
        "horizontal": "normal",
    }
    assert sorted(note.split("'")[1] for note in answer["notes"]) == ["axial", "top"]
    assert (alone["channel"], alone["channels"], alone["notes"]) == (None, {}, [])


def test_a_tachometer_gives_the_speed_of_a_run_up(api):
    steady = MACHINE.record(2.0, {"outer_race": 10}, seed=2).samples
    warped = 0.7 * SECONDS + 0.3 * SECONDS**2
    samples = np.interp(warped * RATE_HZ, np.arange(len(steady)), steady)
    answer = ask(api, {"vertical": samples, "tacho": pulses(warped * RPM / 60, 4)}, pulses_per_revolution=4)
    speed = answer["evidence"]["speed"]
    assert (answer["label"], speed["source"], answer["notes"]) == ("outer_race", "tachometer", [])
    # The span leaves out the first and the last 4% of the turns, over which the square of the speed rises evenly.
    lowest, highest = RPM * np.sqrt(np.interp([0.04, 0.96], [0, 1], [0.7**2, 1.3**2]))
    assert [speed["lowest_rpm"], speed["rpm"], speed["highest_rpm"]] == pytest.approx([lowest, RPM, highest], rel=0.02)


@pytest.mark.parametrize(
    ("tacho", "source", "told"),
    [
        (0 * SECONDS, "rpm", "no pulses"),
        (np.random.default_rng(0).normal(size=len(SECONDS)), "rpm", "erratic"),
        (pulses(SECONDS * RPM / 60)[:-7], "rpm", "not sampled together"),
        (pulses(SECONDS * RPM / 60, 6), "tachometer", "suggests 6"),
    ],
)
def test_a_doubtful_tachometer_is_noted_and_the_fault_still_named(api, tacho, source, told):
    answer = ask(api, {"vertical": FAULTY, "tacho": tacho}, rpm=1800)
    assert (answer["label"], answer["evidence"]["speed"]["source"]) == ("outer_race", source)
    assert told in answer["notes"][0]


@pytest.mark.parametrize(
    ("name", "form", "channel"),
    [
        ("Keyphasor", {"channel": "*"}, "y"),
        ("Tacho 1", {"channel": "y"}, "y"),
        ("aux", {"channel": "*", "tacho_channel": "aux"}, "y"),
    ],
)
def test_a_file_brings_its_tachometer(api, name, form, channel):
    rows = (",".join(map(str, row)) for row in zip(SOUND, FAULTY, pulses(SECONDS * RPM / 60), strict=True))
    file = "\n".join([f"x,y,{name}", *rows]).encode()
    answer = api.call("POST", "/v1/diagnose/file", data=FIELDS | form, files={"file": file})
    assert (answer["label"], answer["channel"]) == ("outer_race", channel)
    assert answer["evidence"]["speed"]["source"] == "tachometer"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "`samples` is missing"),
        ({"samples": [1, 2], "channels": {"x": [1, 2]}}, "not both"),
        ({"channels": {"tacho": [0, 5]}}, "only a tachometer"),
        ({"channels": {"x": [1] * 4096, "y": [0] * 4096}}, "constant"),
        ({"samples": [1, 2], "rpm_min": 900}, "both rpm_min and rpm_max"),
        ({"samples": [1, 2], "rpm_min": 900, "rpm_max": 600}, "swapped"),
        ({"samples": [1, 2], "line_frequency_hz": 55}, "50 or 60"),
    ],
)
def test_a_request_that_cannot_be_meant_is_refused(api, body, cause):
    assert cause in refusal(api.http.post("/v1/diagnose", json=FIELDS | body), 422)


def test_a_rate_alone_or_a_range_is_enough(api):
    assert api.diagnose(FAULTY, sample_rate_hz=RATE_HZ)["label"] == "bearing"
    answer = api.diagnose(FAULTY, **FIELDS, rpm_min=900, rpm_max=2400)
    assert (answer["label"], answer["evidence"]["speed"]["source"]) == ("outer_race", "range")
    assert answer["evidence"]["speed"]["rpm"] == pytest.approx(RPM, rel=0.02)


def test_race_frequencies_in_hz_are_refused_beside_a_cage_in_orders(api):
    in_hz = {"bpfo": 107.4, "bpfi": 162.2, "bsf": 70.6, "ftf": 0.4}
    answer = api.http.post("/v1/diagnose", json=FIELDS | in_hz | {"samples": FAULTY.tolist()})
    assert "probably in Hz" in refusal(answer, 422)
    by_rule_of_thumb_with_twice_bsf = {"bpfo": 12, "bpfi": 18, "bsf": 13, "ftf": 0.4}
    assert api.call("PUT", "/v1/assets/mill", by_rule_of_thumb_with_twice_bsf)["bsf"] == 13
