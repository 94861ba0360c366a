"""Severity, advice, peaks and plots all tell of the same findings."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from app.core import indicators
from app.core.analysis import Analysis
from app.core.bearings import FAULTS
from app.core.faults import bearing
from app.core.faults.advice import Trend
from app.core.faults.findings import SEVERITIES
from app.core.inspection import shipped_model
from app.core.spectra import spectra
from tests.support.by_hand import ORDERS, RACES, Rig, examined

ACTIONS = {"none": "usual", "watch": "measure more often", "plan": "at the next stop", "urgent": "as soon as"}


def curves(signal, max_points=2000):
    return spectra(Analysis(signal), shipped_model(), max_points)


@pytest.mark.parametrize("part", RACES)
@pytest.mark.parametrize("unit", ["g", None])
def test_severity_rises_with_the_damage_and_the_advice_with_it(part, unit):
    grades = []
    for rms in np.geomspace(0.002, 2, 19):
        verdict, seen = examined(Rig(seconds=4).recording(part, rms, unit=unit))
        assert [grade for grade, action in ACTIONS.items() if action in seen.advice][-1] == verdict.severity
        grades.append(verdict.severity)
    assert grades == sorted(grades, key=SEVERITIES.index)
    assert set(grades) == set(SEVERITIES)


@pytest.mark.parametrize("seconds", [2, 6, 20])
def test_faint_true_peaks_call_for_no_repair_however_long_the_recording(seconds):
    rig = Rig(seconds=seconds)
    swelling = 0.03 * rig.rung(rig.noise()) * (1 + rig.tones(ORDERS.bpfo, [0.12, 0.08, 0.05]))
    verdict, seen = examined(rig.signal(rig.sound() + swelling))
    assert verdict.severity in ("none", "watch")
    assert "replace" not in seen.advice


@pytest.mark.parametrize(("loudness", "severity"), [(None, "watch"), (0.1, "watch"), (1.0, "plan"), (8.0, "urgent")])
def test_shallow_impacts_are_the_more_severe_the_louder_the_machine(loudness, severity):
    family = indicators.families(Analysis(Rig().recording("outer_race")))[0][0]
    shallow = replace(family, indicators=family.indicators._replace(main_depth=0.25, velocity_mm_s=0.0))
    assert bearing.finding(shallow, "outer_race", 0.9, 0.9, loudness, axial=False).severity == severity


def test_a_fault_whose_slip_changes_is_not_also_an_unexplained_family():
    rig = Rig(rpm=1478, rate=25_600, seconds=4)
    damage = np.where(rig.time < 2.7, rig.damage("outer_race", 1.0), rig.damage("outer_race", 1.0, slip=-0.01))
    verdict, shown = examined(rig.signal(rig.sound() + damage))
    assert (verdict.label, shown.unexplained) == ("outer_race", [])


def test_of_equally_severe_bearing_findings_the_surer_part_leads():
    [finding] = examined(Rig().recording("outer_race"))[0].findings
    sureness = {"bearing": 0.99, "outer_race": 0.6, "inner_race": 0.9}
    rivals = [replace(finding, fault=fault, confidence=confidence) for fault, confidence in sureness.items()]
    ranked = sorted(rivals, key=lambda one: one.urgency, reverse=True)
    assert [one.fault for one in ranked] == ["inner_race", "outer_race", "bearing"]


def test_peaks_found_lie_by_those_expected():
    _, seen = examined(Rig().recording("inner_race", rpm=1800))
    [finding] = seen.findings
    assert finding.expected_hz == pytest.approx(ORDERS.bpfi * 29.5, rel=0.004)
    assert finding.harmonics_found >= 4
    assert finding.sidebands_found >= 4
    for peak in finding.lines:
        assert peak.expected_order == pytest.approx(peak.harmonic * ORDERS.bpfi + peak.sideband, abs=1e-3)
        assert peak.found_hz is None or peak.found_hz == pytest.approx(peak.expected_hz, rel=0.005)
    assert [one.fault for one in seen.fault_lines] == list(FAULTS)
    assert "inner race" in seen.advice


@pytest.mark.parametrize("part", FAULTS)
@pytest.mark.parametrize("stated", [{}, {"orders": None}], ids=["bearing", "no bearing"])
def test_text_peaks_and_markers_agree(part, stated):
    for rms in (0.012, 0.02, 0.04, 0.5):
        signal = Rig().recording(part, rms, **stated)
        (verdict, seen), plots = examined(signal), curves(signal)
        assert seen.abnormal == (verdict.label != "normal")
        for finding in seen.findings:
            marked = [one.hz for one in plots.markers if one.fault == finding.fault and one.found]
            assert marked == [peak.found_hz for peak in finding.lines if peak.found_hz]
            assert len(marked) == finding.harmonics_found + finding.sidebands_found > 0
            assert all(one.lines == finding.lines for one in seen.fault_lines if one.fault == finding.fault)
        for first in seen.findings[:1]:
            assert f"{first.found_hz:.1f} Hz" in seen.advice
            assert plots.envelope_band_hz == pytest.approx(first.band_hz, abs=0.1)
            assert plots.shaft_hz * 60 == pytest.approx(seen.measured_rpm, abs=0.01)


def test_levels_are_reported_where_no_fault_can_be_sought():
    signal = Rig(seconds=0.4).recording(rpm=None)
    _, seen = examined(signal.with_samples(signal.samples + 1))
    centred = signal.samples - signal.samples.mean()
    assert seen.statistics.rms == pytest.approx(centred.std(), rel=1e-4)
    assert seen.statistics.crest_factor == pytest.approx(np.abs(centred).max() / centred.std(), rel=1e-4)
    assert seen.statistics.kurtosis == pytest.approx(stats.kurtosis(centred, fisher=False), rel=1e-4)
    assert (seen.velocity.zone, seen.speed, seen.fault_lines) == (None, None, [])
    assert "send rpm" in seen.advice


def test_thinned_curves_keep_their_peaks():
    rig = Rig()
    signal = rig.signal(rig.sound() + rig.damage("outer_race") + 0.5 * np.sin(2 * np.pi * 500 * rig.time))
    plots = curves(signal, 300)
    assert max(len(curve.x) for curve in (plots.waveform, plots.spectrum, plots.envelope)) <= 300
    assert (min(plots.waveform.y), max(plots.waveform.y)) == (signal.samples.min(), signal.samples.max())
    assert (plots.spectrum.x[np.argmax(plots.spectrum.y)], max(plots.spectrum.y)) == pytest.approx((500, 0.5), rel=0.01)
    peak_hz = plots.envelope.x[np.argmax(plots.envelope.y)]
    assert any(one.found and one.fault == "outer_race" and abs(one.hz - peak_hz) < 1 for one in plots.markers)


def test_a_short_reading_still_has_its_markers():
    first = curves(Rig(seconds=0.1).recording()).markers[0]
    assert (first.fault, first.hz, first.found) == ("outer_race", pytest.approx(ORDERS.bpfo * 29.5), False)


@pytest.mark.parametrize("seconds", [2, 0.1])
@pytest.mark.parametrize(
    ("trend", "label", "severity"),
    [
        (Trend("warning", None), "abnormal", "watch"),
        (Trend("warning", "inner_race"), "inner_race", "plan"),
        (Trend("critical", None), "abnormal", "urgent"),
        (Trend("critical", "outer_race"), "outer_race", "urgent"),
    ],
)
def test_a_monitors_trend_is_not_contradicted_by_a_reading_that_shows_nothing(seconds, trend, label, severity):
    verdict, seen = examined(Rig(seconds=seconds).recording(), trend=trend)
    assert (verdict.label, verdict.severity, verdict.confidence, seen.abnormal) == (label, severity, None, True)
    assert verdict.reason
    assert ACTIONS["none"] not in seen.advice


def test_a_trend_can_raise_a_findings_advice_and_never_lowers_it():
    mild, severe = (Rig().recording("outer_race", rms) for rms in (0.03, 2))
    assert examined(mild)[0].severity != "urgent"
    for signal, trend in [(mild, Trend("critical", None)), (severe, Trend("warning", "inner_race"))]:
        verdict, seen = examined(signal, trend=trend)
        assert (verdict.label, verdict.severity) == ("outer_race", "urgent")
        assert ACTIONS["urgent"] in seen.advice
