"""`normal` is said only of a signal that could have shown a fault, and shows none."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal as dsp
from scipy.io import loadmat

from app.core.bearings import FaultOrders
from app.core.signal import Signal
from tests.support.by_hand import ORDERS, Rig, examined

KNOWN = {"all": {}, "no bearing": {"orders": None}, "nothing": {"orders": None, "rpm": None}}


def kinds(verdict):
    return [one.kind for one in verdict.anomalies]


def test_a_sound_machine_is_normal_and_that_is_no_proof():
    verdict, seen = examined(Rig().recording(machine_class="large_flexible"))
    assert (verdict.label, verdict.severity, verdict.reason) == ("normal", "none", None)
    assert (seen.findings, seen.anomalies, seen.abnormal, seen.velocity.zone) == ([], [], False, "A")
    assert 0.7 < verdict.confidence < 0.98


@pytest.mark.parametrize("known", KNOWN)
def test_a_wrecked_bearing_whose_peaks_have_smeared_into_the_floor_needs_repair(known):
    rig = Rig()
    verdict, seen = examined(rig.signal(rig.sound() + 1.4 * rig.rung(rig.noise()) + rig.noise(1.4), **KNOWN[known]))
    assert (verdict.label, seen.abnormal) in (("abnormal", True), ("lubrication", True))
    assert verdict.severity in ("plan", "urgent")
    assert "bearing" in seen.advice
    assert "not the bearing" not in seen.advice


@pytest.mark.parametrize("rate", [2560, 12_000])
def test_five_plain_harmonics_of_bpfo_in_a_velocity_spectrum_are_damage(rate):
    rig = Rig(rate=rate, seconds=4)
    velocity = rig.noise(0.1) + rig.tones(1, [1.5, 0.4]) + rig.tones(ORDERS.bpfo, [1, 0.8, 0.7, 0.5, 0.4])
    finding = examined(rig.signal(velocity, unit="mm/s"))[0].findings[0]
    assert (finding.fault, finding.spectrum, finding.harmonics_found) == ("outer_race", "plain", 5)
    unnamed, _ = examined(rig.signal(velocity, unit="mm/s", **KNOWN["no bearing"]))
    assert unnamed.label == "bearing" or (unnamed.label == "unknown" and "3.58 times shaft speed" in unnamed.reason)


@pytest.mark.parametrize("known", KNOWN)
@pytest.mark.parametrize("unit", ["g", None])
@pytest.mark.parametrize("kind", ["white", "with hum", "with drift", "in a few counts"])
def test_the_sensor_noise_of_a_stopped_machine_is_unknown(known, unit, kind):
    rig = Rig()
    noise = {
        "white": rig.noise(),
        "with hum": rig.noise() + 3 * np.sin(2 * np.pi * 50 * rig.time) + np.sin(2 * np.pi * 150 * rig.time),
        "with drift": rig.noise() + np.cumsum(rig.noise(0.02)),
        "in a few counts": rig.noise(2).round(),
    }[kind]
    verdict, _ = examined(rig.signal(3e-4 * noise, unit=unit, **KNOWN[known]))
    assert (verdict.label, verdict.severity, verdict.confidence) == ("unknown", None, 0)
    assert "running" in verdict.reason


@pytest.mark.parametrize("part", [None, "outer_race"])
def test_a_signal_that_was_filtered_below_the_resonances_is_not_cleared(part):
    signal = Rig().recording(part)
    low = dsp.sosfiltfilt(dsp.butter(8, 800, fs=12_000, output="sos"), signal.samples)
    for narrow in (signal.with_samples(low), replace(signal.with_samples(low[::6]), sample_rate_hz=2000)):
        verdict, _ = examined(narrow)
        assert verdict.label == part or (verdict.label == "unknown" and "Send acceleration" in verdict.reason)


@pytest.mark.parametrize(
    ("stated", "remedy"),
    [
        ({"rpm": 0}, "while it runs"),
        ({"rpm": 120}, "at least 3 s"),
        ({"rpm": None, "rpm_range": (60, 240)}, "at least 3 s"),
        ({"rpm": 30_000}, "Hz or more"),
        ({"rpm": None, "sample_rate_hz": 48_000}, "Send rpm"),
    ],
)
def test_what_could_not_have_shown_a_fault_is_unknown_and_says_what_to_send(stated, remedy):
    verdict, seen = examined(Rig(seconds=1).recording(**stated))
    assert (verdict.label, verdict.severity) == ("unknown", None)
    assert remedy in verdict.reason
    assert seen.missing == verdict.reason


@pytest.mark.parametrize("steps", [2**24, 20_000])
def test_a_bare_tone_is_neither_a_fault_nor_normal_however_it_is_rounded(steps):
    """At a round frequency the rounding errors repeat, and their harmonics fall in families."""
    rig, random = Rig(), np.random.default_rng(0)
    for hz in [107.4, *random.uniform(10, 4000, 15), *10 * random.integers(2, 300, 15)]:
        verdict, _ = examined(rig.signal(np.round(steps * np.sin(2 * np.pi * hz * rig.time)) / steps, unit=None))
        assert (verdict.label, verdict.findings) == ("unknown", [])
        assert "tone" in verdict.reason


@pytest.mark.parametrize(("times", "label"), [([0.3], "normal"), ([0.3, 0.75, 1.6], "abnormal")])
def test_a_few_knocks_are_abnormal_and_one_is_not(times, label):
    rig = Rig()
    verdict, _ = examined(rig.signal(rig.sound() + 0.08 * rig.rung(np.isin(rig.time, times))))
    assert (verdict.label, kinds(verdict)) == (label, ["impacts"] * (label == "abnormal"))


@pytest.mark.parametrize("unit", ["g", None])
@pytest.mark.parametrize(("order", "cause"), [(1, "unbalance"), (2, "misalignment")])
def test_a_shaking_shaft_is_not_normal_and_accuses_no_bearing(order, cause, unit):
    rig = Rig()
    verdict, seen = examined(rig.signal(rig.sound() + rig.tones(order, [0.7]), unit=unit))
    assert verdict.label in ("abnormal", cause)
    assert seen.abnormal
    assert cause in seen.advice


def test_a_clipped_signal_is_not_normal():
    signal = Rig().recording()
    verdict, _ = examined(signal.with_samples(signal.samples.clip(-0.04, 0.04)))
    assert (verdict.label, kinds(verdict)) == ("abnormal", ["clipping"])


@pytest.mark.parametrize("known", KNOWN)
@pytest.mark.parametrize(
    ("file", "variable", "stated"),
    [
        ("3001.mat", "X056_DE_time", (12_000, "g", 1797, None, ORDERS)),
        ("uestc_daq_O_1000_5.mat", "Data", (20_000, None, 1000, None, FaultOrders(3.05, 4.95, 1.99, 0.382))),
    ],
)
def test_real_files_of_damaged_bearings_are_not_normal(real_data, known, file, variable, stated):
    samples = loadmat(real_data / "files" / file)[variable].ravel().astype(np.float32)
    verdict, seen = examined(replace(Signal(samples, *stated), **KNOWN[known]))
    assert verdict.severity in ("watch", "plan", "urgent")
    assert verdict.label != "normal"
    assert seen.abnormal


@pytest.mark.parametrize("number", range(3001, 3005))
def test_cwrus_largest_inner_race_faults_are_not_normal(real_data, number):
    samples = np.load(real_data / "cwru" / f"{number}.npy").astype(np.float32)
    assert examined(Signal(samples, 12_000, "g", 1770, orders=ORDERS))[0].severity in ("watch", "plan", "urgent")


def test_the_stopped_ims_rig_is_not_normal(real_data):
    last = np.load(real_data / "runs" / "ims_2_1.npz")["milli_g"][-1].astype(np.float32) / 1000
    orders = FaultOrders(7.0921, 8.9079, 4.1975, 0.4433)
    assert examined(Signal(last, 20_480, "g", 2000, orders=orders))[0].label == "unknown"
