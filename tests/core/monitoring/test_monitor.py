import json
import struct
from dataclasses import replace

import numpy as np
import pytest

from app.core.monitoring import Monitor, measure, state
from app.core.signal import Forcing
from app.errors import UnavailableError


def eventful_life(point):
    point.run(20, rpm=0)
    point.run(140)
    point.run(20, rpm=900)
    point.run(5, change=np.zeros_like)
    for severity in np.geomspace(0.2, 15, 100):
        point.run(1, outer_race=severity)
    return point.history


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_restart_at_every_reading_changes_nothing(new_point, recipe):
    class Restarted(new_point):
        def send(self, signal):
            self.monitor = Monitor.loads(self.monitor.dumps())
            return super().send(signal)

    steady, restarted = new_point(recipe=recipe), Restarted(recipe=recipe)
    assert eventful_life(steady) == eventful_life(restarted)
    assert steady.monitor.dumps() == restarted.monitor.dumps()
    assert len(steady.alarms) == 1
    json.dumps(steady.history, allow_nan=False)


def test_state_of_another_format_is_refused():
    with pytest.raises(UnavailableError, match="format 999"):
        Monitor.loads(struct.pack("<H", 999) + Monitor().dumps()[2:])


def test_the_order_of_stored_indicators_does_not_matter(point):
    point.run(3, outer_race=1.0)
    stored = state.unpack(point.monitor.dumps())
    baseline, tables = stored["reference"]["baseline"], stored["detector"]["indicator"]
    stored["trended"].reverse()
    baseline["names"].reverse()
    baseline["tables"] = baseline["tables"][..., ::-1]
    tables |= {name: table[..., ::-1] for name, table in tables.items()} | {"discount": np.flip(tables["discount"])}
    assert Monitor.loads(state.pack(stored)).dumps() == point.monitor.dumps()


def test_state_does_not_grow(point):
    early = len(point.monitor.dumps())
    point.run(1000, samples=256)
    assert len(point.monitor.dumps()) < early + 200 < 10_000


def test_one_alarm_an_episode_warning_then_critical(new_point):
    point = new_point()
    history = eventful_life(point)
    (raised,), (escalated,) = point.alarms, [number for number, seen in enumerate(history) if seen.escalated]
    assert 185 < raised < escalated - 10
    assert history[raised].indicator >= history[raised].threshold > history[179].indicator
    assert {seen.condition for seen in history[raised:escalated]} == {"warning"}
    assert {seen.condition for seen in history[escalated:]} == {"critical"}
    assert 185 * 600 <= history[raised].change_point_s < raised * 600


def test_the_change_point_of_a_step_is_the_step(point):
    step_s = point.now_s
    assert point.run(10, outer_race=2.0)[-1].change_point_s == pytest.approx(step_s, abs=600)


def test_one_loud_reading_does_not_make_a_concern_twice_as_strong(point):
    (steady,) = point.run(12, outer_race=2.0)[-1].concerns
    (loud,) = point.run(1, outer_race=16.0)[-1].concerns
    (lasting,) = point.run(6, outer_race=16.0)[-1].concerns
    assert loud.strength - steady.strength < 2
    assert lasting.strength - steady.strength > 6


def test_a_late_reading_changes_nothing(point):
    before = point.monitor.dumps()
    late = [point.monitor.peek(*measure(point.signal(**how))) for how in ({"outer_race": 20.0}, {"rpm": 0})]
    assert [(seen.condition, seen.data_state) for seen in late] == [("normal", "ok"), ("normal", "stopped")]
    assert late[0].rms > 5 * point.history[-1].rms
    assert point.monitor.dumps() == before


def test_a_clock_put_back_never_dates_a_change_after_its_alarm(point):
    point.run(2, outer_race=3.0)
    point.history.clear()
    point.run(5, outer_race=3.0)
    assert point.history[point.alarms[0]].change_point_s <= 600 * point.alarms[0]


def test_damage_with_fault_frequencies_stays_when_it_wears_smooth(new_point):
    point = new_point(samples=8192).learnt()
    assert point.run(10, outer_race=15.0)[-1].condition == "critical"
    smooth = point.run(80)[-1]
    assert (smooth.condition, smooth.fault, len(point.alarms)) == ("warning", "outer_race", 1)
    assert "wears smooth" in smooth.reason


@pytest.mark.parametrize(("interval_s", "readings"), [(600, 7), (86400, 4), (30 * 86400, 2)])
def test_a_dry_bearing_recovers_when_it_is_greased(new_point, interval_s, readings):
    point = new_point()
    point.interval_s = interval_s
    assert point.learnt().run(60, change=lambda samples: 8 * samples)[-1].condition == "critical"
    greased = point.run(readings)
    assert [seen.condition for seen in greased] == ["critical"] * (readings - 1) + ["normal"]
    assert "back within its healthy range" in greased[0].reason


def test_cavitation_and_a_spall_are_two_concerns(new_point):
    def run(count, **how):
        signals = (point.signal(**how) for _ in range(count))
        return [point.send(replace(one, forcing=(Forcing("vanes", 6.0),))) for one in signals][-1]

    def hiss(samples):
        return samples + rng.normal(0, 0.3, len(samples))

    point, rng = new_point(samples=8192), np.random.default_rng(0)
    run(110)
    (cavitation,) = run(20, change=hiss).concerns
    assert (cavitation.kind, cavitation.fault) == ("machine", "cavitation")
    both = run(20, change=hiss, outer_race=30.0).concerns
    assert [(one.kind, one.fault) for one in both] == [("degradation", "outer_race"), ("machine", "cavitation")]
    assert [one.since_s / 600 for one in both] == pytest.approx([130, 110], abs=1)


def test_a_fan_does_not_cavitate(new_point):
    point, rng, blades = new_point(samples=8192), np.random.default_rng(0), (Forcing("vanes", 6.0, "fan vanes"),)
    for hiss in [0.0] * 110 + [0.3] * 20:
        signal = point.signal(change=lambda samples, hiss=hiss: samples + rng.normal(0, hiss, len(samples)))
        seen = point.send(replace(signal, forcing=blades))
    assert seen.condition != "normal"
    assert "cavitation" not in [one.fault for one in seen.concerns]


def test_a_lasting_finding_of_a_machine_fault_is_a_concern_until_it_is_dismissed_or_gone(point):
    def run(count, severity):
        readings = (measure(point.signal())[0] for _ in range(count))
        found = {"looseness_severity": severity}
        return [point.take(one._replace(indicators=one.indicators | found)) for one in readings][-1]

    assert not run(20, 1).concerns
    assert [(one.key, one.condition) for one in run(6, 2).concerns] == [("machine:looseness", "warning")]
    point.monitor.dismiss("machine:looseness")
    assert run(20, 2).condition == "normal"
    assert run(6, 3).condition == "critical"
    assert run(7, 0).condition == "normal"


def test_rival_findings_that_swap_are_one_concern(point):
    for fault in ["looseness", "misalignment"] * 10:
        (reading,) = measure(point.signal())
        point.take(reading._replace(indicators=reading.indicators | {f"{fault}_severity": 2}))
    assert len(point.keys) == 1


def test_dismissing_a_concern_accepts_the_level_and_its_fault_frequencies(new_point):
    point = new_point(samples=8192)
    point.run(30, outer_race=2.0)
    point.monitor.dismiss("degradation")
    assert point.run(120, outer_race=2.0)[-1].condition == "normal"
    assert len(point.alarms) == 1
    point.run(10, outer_race=8.0)
    assert len(point.alarms) == 2


@pytest.mark.parametrize(("severities", "alarms"), [([2, 2, 1], False), ([1], False), ([2], True), ([2, 3], True)])
def test_findings_without_a_rise_alarm_only_if_every_reading_calls_for_repair(point, severities, alarms):
    seen = []
    for severity in np.resize(severities, 20):
        (reading,) = measure(point.signal())
        reading.indicators["bearing_severity"] = severity
        seen.append(point.monitor.update(point.now_s, reading))
    assert (seen[-1].condition, seen[-1].fault) == (("warning", "bearing") if alarms else ("normal", None))


def test_a_restart_forgets_the_baseline_and_every_concern(point):
    point.run(10, outer_race=15.0)
    point.monitor.restart()
    assert point.monitor.standing() == Monitor().standing()
    assert not point.run(5, change=lambda samples: 30 * samples)[-1].concerns


@pytest.mark.parametrize("gain", [2.0**-20, 2.0**30])
def test_without_a_unit_gain_does_not_matter(new_point, gain):
    class Scaled(new_point):
        def send(self, signal):
            return super().send(replace(signal.with_samples(signal.samples * gain), unit=None))

    plain, scaled = eventful_life(new_point()), eventful_life(Scaled())
    assert [seen.condition for seen in scaled] == [seen.condition for seen in plain]
    assert scaled[-1].indicator == pytest.approx(plain[-1].indicator, abs=0.01)
