"""Textbook machine faults, which share no code with the simulator."""

from dataclasses import replace

import numpy as np
import pytest

from app.core.acquisition import Acquisition, diagnose_channels
from app.core.analysis import Analysis
from app.core.evidence import evidence
from app.core.faults.findings import BEARING_FAULTS, MACHINE_FAULTS, needs_repair
from app.core.inspection import shipped_model
from app.core.signal import Forcing
from app.core.simulation import simulate
from tests.support.by_hand import Rig, examined


def hiss(rig, low_hz, high_hz, rms):
    spectrum, hz = np.fft.rfft(rig.noise()), np.fft.rfftfreq(len(rig.time), 1 / rig.rate)
    noise = np.fft.irfft(spectrum * ((hz > low_hz) & (hz < high_hz)), len(rig.time))
    return rms * noise / noise.std()


def mesh(rig, sidebands=0.03):
    return rig.tones(37, [0.4, 0.15]) * (1 + rig.tones(1, [2 * sidebands, 1.4 * sidebands, sidebands]))


FAULTS = {
    "unbalance": lambda rig: rig.shaking(1, [8, 0.5]),
    "misalignment": lambda rig: rig.shaking(1, [3, 5, 1.5]),
    "looseness": lambda rig: rig.shaking(0.5, [1, 3, 0.8, 2.5, 0.7, 2, 0.5, 1.8, 0, 1.5, 0, 1.3, 0, 1, 0, 1, 0, 0.8]),
    "gear": lambda rig: mesh(rig, 0.4),
    "belt": lambda rig: rig.shaking(0.38, [1.5, 3, 1.2, 0.8]),
    "electrical": lambda rig: rig.shaking(6000 / rig.rpm, [3.5]),
    "cavitation": lambda rig: hiss(rig, 800, 5000, 0.9) * (1 + rig.tones(6, [0.4])) + rig.shaking(6, [1]),
    "lubrication": lambda rig: hiss(rig, 6000, 12_000, 0.9),
}


def rig_of(seed=0):
    return Rig(seed, rpm=1478, rate=25_600)


def found(verdict):
    return {one.fault: one.severity for one in verdict.findings}


def of_channels(rig, channels, **stated):
    signals = {name: rig.signal(rig.sound() + samples, **stated) for name, samples in channels.items()}
    [(channel, analysis, verdict), *_], _ = diagnose_channels(shipped_model(), Acquisition(signals))
    return channel, verdict, evidence(analysis, shipped_model(), verdict)


@pytest.mark.parametrize("fault", MACHINE_FAULTS)
def test_each_is_named_from_a_nameplate(fault):
    rig = rig_of()
    verdict, shown = examined(rig.signal(rig.sound() + FAULTS[fault](rig), rpm=1500, machine_class="medium_rigid"))
    assert (verdict.label, list(found(verdict))) == (fault, [fault])
    assert {vote.label for vote in verdict.classifiers.values()} == {fault}
    assert shown.abnormal
    assert shown.findings[0].action in shown.advice
    assert "replace the bearing" not in shown.advice


@pytest.mark.parametrize("fault", MACHINE_FAULTS[:6])
@pytest.mark.parametrize("race", ["outer_race", "inner_race"])
def test_each_is_found_beside_a_bearing_fault(fault, race):
    rig = rig_of(1)
    assert found(examined(rig.signal(rig.sound() + FAULTS[fault](rig) + rig.damage(race, 0.15)))[0]).keys() == {
        fault,
        race,
    }


@pytest.mark.parametrize("fault", MACHINE_FAULTS)
def test_the_simulators_are_named(fault):
    labels = [
        examined(simulate(fault, seed=900_000 + seed, severity=3, rpm=1478, sample_rate_hz=25_600))[0].label
        for seed in range(6)
    ]
    assert labels.count(fault) >= 4


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_gearbox_or_pump_is_normal(seed):
    rig = rig_of(seed)
    for own in (
        mesh(rig),
        rig.shaking(5, [1.5, 0.4]),
        rig.shaking(0.38, [0.1, 0.2]),
        rig.shaking(6000 / rig.rpm, [0.4]),
    ):
        assert examined(rig.signal(rig.sound() + rig.shaking(1, [1.2, 0.4]) + own))[0].label == "normal"


def test_each_finding_has_its_own_urgency():
    rig = rig_of()
    verdict, shown = examined(rig.signal(rig.sound() + rig.shaking(1, [9]) + rig.damage("outer_race", 0.02)))
    assert list(found(verdict).items()) == [("unbalance", "plan"), ("outer_race", "watch")]
    assert shown.findings[0].velocity_mm_s == pytest.approx(9, rel=0.1)
    assert shown.advice.index("balance the rotor") < shown.advice.index("A sign of damage to the outer race")


@pytest.mark.parametrize(
    ("machine_class", "severity"), [("small", "plan"), ("medium_rigid", "plan"), ("large_flexible", None)]
)
def test_a_fault_is_judged_by_its_machines_class(machine_class, severity):
    rig = rig_of()
    verdict = examined(rig.signal(rig.sound() + rig.shaking(1, [3.6]), machine_class=machine_class))[0]
    assert found(verdict).get("unbalance") == severity


@pytest.mark.parametrize("forcing", [(), (Forcing("shaft", 71 / 23, "motor"), Forcing("gear_mesh", 71))])
def test_a_damaged_tooth_names_its_shaft_and_not_the_bearing(forcing):
    rig = rig_of()
    samples = rig.sound() + rig.tones(71, [0.4, 0.1]) + rig.impacts(71 / 23, 0.2, jitter=0)
    verdict, shown = examined(rig.signal(samples, forcing=forcing))
    assert list(found(verdict)) == ["gear"]
    assert shown.findings[0].found_order == pytest.approx(71 / 23, rel=0.003)
    assert ("'motor'" in shown.advice) == bool(forcing)


def test_nothing_locked_to_a_shaft_condemns_the_bearing():
    accused = []
    for seed, teeth in enumerate(range(14, 48, 3)):
        rig = rig_of(seed)
        locked = {
            f"gear of {teeth}": rig.tones(83, [0.4, 0.1]) + rig.impacts(83 / teeth, 0.2, jitter=0),
            "pulses": rig.impacts(3 + 2 * (seed % 2), 0.2, jitter=0),
            "belt": rig.impacts(order := 0.2 + seed / 30, 0.1, jitter=0) + rig.shaking(order, [0.6, 1, 0.4]),
        }
        for name, samples in locked.items():
            findings = examined(rig.signal(rig.sound() + samples, rpm=1500))[0].findings
            accused += [name for one in findings if one.fault in BEARING_FAULTS and needs_repair(one.severity)]
    assert len(accused) <= 1, accused


def test_what_one_recording_cannot_tell_apart_is_said():
    rig = Rig(rpm=2996, rate=25_600, seconds=0.5)
    [finding] = examined(rig.signal(rig.sound() + rig.shaking(1, [1.5, 6]), line_frequency_hz=50))[0].findings
    assert {finding.fault, *finding.rivals} >= {"misalignment", "electrical"}
    assert "the power is cut" in finding.action


def test_a_sensor_too_slow_for_the_bearing_still_shows_the_shaft():
    rig = Rig(rpm=2960, rate=1600)
    assert examined(rig.signal(rig.sound() + rig.shaking(1, [9])))[0].label == "unbalance"
    verdict = examined(rig.signal(rig.sound()))[0]
    assert verdict.label == "unknown"
    assert "too slow a sample rate" in verdict.reason


def test_channels_give_one_verdict_with_each_fault_where_it_shows():
    rig = rig_of()
    channels = {
        "horizontal": rig.shaking(1, [9]),
        "vertical": rig.shaking(1, [5]) + rig.damage("outer_race", 0.08),
        "axial": 0,
    }
    channel, verdict, shown = of_channels(rig, channels, machine_class="medium_rigid")
    assert (channel, verdict.severity) == ("horizontal", "urgent")
    assert [(one.fault, one.channel) for one in shown.findings] == [
        ("unbalance", "horizontal"),
        ("outer_race", "vertical"),
    ]


def test_a_channel_that_shows_no_speed_takes_it_from_one_that_does():
    rig = rig_of()
    clear, dull = (rig.signal(one, rpm=1550) for one in (rig.sound() + rig.shaking(1, [3, 2, 1]), rig.noise(0.05)))
    assert [one.rpm for one in Analysis.together([dull, clear])] == pytest.approx([rig.rpm] * 2, rel=0.002)


def test_an_anomaly_is_the_leading_channels_or_names_its_own():
    rig = rig_of()
    channels = {"horizontal": rig.shaking(1, [9]), "vertical": rig.shaking(1, [6]) + rig.tones(150, [2])}
    channel, _, shown = of_channels(rig, channels, machine_class="medium_rigid")
    told = {one.kind: one.description for one in shown.anomalies}
    assert channel == "horizontal"
    assert told["high_velocity"].startswith(f"the velocity of {shown.velocity.rms_mm_s:.1f} mm/s")
    assert told["high_acceleration"].startswith("on the channel 'vertical', ")


def test_shaft_speed_along_the_shaft_is_misalignment():
    rig = rig_of()
    radial, axial = rig.shaking(1, [2, 1.2]), rig.shaking(1, [7, 2])
    channel, verdict, _ = of_channels(rig, {"horizontal": radial, "vertical": 0.7 * radial, "axial": axial})
    assert (channel, verdict.label) == ("axial", "misalignment")


@pytest.mark.parametrize(
    ("names", "severity"),
    [("xyz", "watch"), (("vertical", "horizontal", "axial"), "watch"), (("axial", "vertical", "horizontal"), "urgent")],
)
def test_the_classs_zones_grade_only_what_is_known_to_be_radial(names, severity):
    rig = rig_of()
    channels = dict(zip(names, (rig.shaking(1, [1]), rig.shaking(1, [1]), rig.shaking(1, [3, 4.5])), strict=True))
    assert of_channels(rig, channels, machine_class="medium_rigid")[1].severity == severity


def test_any_declared_forcing_and_any_speed_give_an_answer():
    random = np.random.default_rng(0)
    for seed in range(40):
        rate = int(random.choice([400, 1600, 5000, 25_600]))
        rig = Rig(seed, rpm=60 * 400 ** random.random(), rate=rate, seconds=random.uniform(0.2, 2))
        kinds = random.choice(["shaft", "gear_mesh", "belt", "vanes"], 4).tolist()
        forcing = tuple(
            Forcing(kind, 10 ** random.uniform(-4, 4) if seed % 2 else 10 ** random.uniform(-1, 2)) for kind in kinds
        )
        samples = (rig.noise(random.choice([1e-6, 0.1])) + rig.tones(1, [1, 1])) * random.choice([1e-9, 1, 1e9])
        verdict, shown = examined(rig.signal(samples, forcing=forcing, unit=random.choice(["g", "mm/s", None])))
        assert np.isfinite([verdict.confidence, *verdict.probabilities.values()]).all()
        assert shown.advice


@pytest.mark.parametrize("seed", range(4))
def test_loud_noise_is_no_fault_of_the_shaft(seed):
    rig = Rig(seed, seconds=1)
    verdict = examined(rig.signal(rig.noise(5)))[0]
    assert needs_repair(verdict.severity)
    assert found(verdict).keys() <= {"lubrication", "cavitation"}


def test_a_wrecked_bearing_of_unknown_make_is_not_taken_for_a_gear():
    recordings = (
        simulate("outer_race", seed=900_000 + seed, severity=60, duration_s=0.32 + seed % 2) for seed in range(12)
    )
    labels = [examined(replace(one, orders=None))[0].label for one in recordings]
    assert labels.count("bearing") >= 10, labels
