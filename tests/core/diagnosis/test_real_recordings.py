"""Floors under the shipped model's scores on real rigs. The benchmarks give the scores themselves."""

import numpy as np
import pytest

from app.core.faults.findings import SEVERITIES
from benchmarks import plant_knowledge, whole_recordings
from benchmarks.baselines import Opinion
from benchmarks.harness import manifest
from benchmarks.rigs import Answer, Recording
from tests.support.by_hand import examined

pytestmark = pytest.mark.usefixtures("real_data")


def test_whole_recordings():
    rigs = whole_recordings.tested().items()
    answers = {rig: [Answer(one, examined(one.signal)[0].label, 0) for one in each] for rig, each in rigs}
    named, healthy, misplaced, hit, uestc = (
        int(count.split("/")[0]) for count in whole_recordings.counts(answers).values()
    )
    assert named >= 40
    assert misplaced <= 5
    assert healthy + hit + uestc >= 4 + 21 + 12 - 2


@pytest.mark.parametrize("name", [name for name, case in plant_knowledge.CASES.items() if case.target])
def test_what_a_plant_knows(name):
    case, told = plant_knowledge.CASES[name], plant_knowledge.told_as(name, plant_knowledge.measured(balls=False))
    verdicts = (examined(one.signal)[0] for one in told)
    score = plant_knowledge.Score.of(told, [Opinion(one.label, one.severity) for one in verdicts], case)
    assert len(score.missed) <= 0.1 * len(score.damaged)
    assert len(score.cleared) <= 0.09 * len(score.damaged)
    assert {"accused", "troubled"}.isdisjoint(score.shortfalls(case.target))


def test_no_damaged_bearing_is_cleared_on_its_velocity():
    damaged = [one for one in plant_knowledge.measured(balls=False) if one.label in plant_knowledge.RACES]
    assert [
        one.name for one in plant_knowledge.told_as("velocity", damaged) if examined(one.signal)[0].label == "normal"
    ] == []


def test_the_ims_bearing_is_sound_at_first_and_then_ever_more_severely_damaged(real_data):
    [row] = [row | {"unit": "g"} for row in manifest("runs") if row["file"].startswith("ims")]
    readings = np.load(real_data / "runs" / row["file"])["milli_g"]
    quiet, early, middle, end = (
        [examined(Recording(readings[number] / 1000, row).signal)[0] for number in numbers]
        for numbers in (range(0, 500, 20), range(630, 680, 5), range(705, 900, 15), range(970, 982))
    )
    assert sum(one.label == "normal" for one in quiet) >= 0.85 * len(quiet)
    assert sum(one.label == "outer_race" for one in early) >= 0.5 * len(early)
    assert sum(one.label == "outer_race" for one in middle) >= 0.9 * len(middle)
    assert all(one.severity in ("none", "watch") for one in quiet)
    grades = [np.mean([SEVERITIES.index(one.severity) for one in stage]) for stage in (quiet, early, middle, end)]
    assert grades == sorted(set(grades))
    assert grades[1] <= 2 < grades[3]
