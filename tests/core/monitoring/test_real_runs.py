from dataclasses import replace

import numpy as np
import pytest

from app.core.monitoring import Monitor, measure
from app.core.signal import Forcing, Signal
from benchmarks import healthy_plants, runs_to_failure, sparse_readings


def assessed(readings):
    monitor = Monitor()
    return [monitor.update(number, reading) for number, reading in enumerate(readings)]


@pytest.fixture(scope="module")
def runs(real_data):
    yield runs_to_failure.runs()
    runs_to_failure.runs.cache_clear()


def test_runs_to_failure_alarm_in_time_and_end_critical(runs):
    timely = 0
    for run in runs.values():
        history = assessed(measure(run.signal))
        timely += run.timely(np.argmax([seen.raised for seen in history]))
        assert history[-4].condition == "critical", run.name
    assert timely >= 11


@pytest.mark.parametrize("route", sparse_readings.ROUTES)
def test_runs_to_failure_alarm_when_they_are_read_seldom(runs, route):
    (count, interval_s), ahead = sparse_readings.ROUTES[route], 0
    for run in runs.values():
        numbers, signals = sparse_readings.thinned(run, count)
        alarms = sparse_readings.raised((measure(signal)[0] for signal in signals), interval_s)
        first = min(number for number, kind in alarms if kind == "degradation")
        assert numbers[first] >= run.quiet_until, run.name
        ahead += first < count - 1
    assert ahead >= 10


@pytest.mark.parametrize("speed", [700, 1000])
@pytest.mark.parametrize("share", [50, 75, 100])
def test_a_cavitating_pump_alarms_against_a_baseline_of_the_same_speed(real_data, speed, share):
    def readings(name, count):
        recording = Signal(np.load(real_data / "pump" / f"s{speed}_{name}.npy")[0], 6400.0, rpm=1.02 * speed)
        rows = replace(recording, samples=recording.samples[None], forcing=(Forcing("vanes", 6.0),))
        return healthy_plants.random_cuts(rows, 0, count, 1.0)

    healthy = [reading for number in (1, 2, 3) for reading in readings(f"healthy_{number}", 40)]
    history = assessed([*healthy, *readings(f"cavitation{share}_1", 10)])
    assert not any(seen.concerns for seen in history[:120])
    assert "machine:cavitation" in {concern.key for concern in history[-1].concerns}


def test_a_real_bearing_that_is_already_faulty_is_named_and_a_sound_one_is_not(runs):
    ims = runs["ims_2_1"].signal
    sound, faulty = (assessed(measure(ims.with_samples(ims.samples[first : first + 20]))) for first in (0, 720))
    assert sound[-1].condition == "learning"
    assert (faulty[-1].condition, faulty[-1].fault) == ("warning", "outer_race")
