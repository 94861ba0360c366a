from datetime import timedelta

import pytest

from app.machines.timeline import Cadence
from tests.support.plant import START

HOUR = 3600
MONTH = 30 * 24 * HOUR


@pytest.mark.parametrize(
    ("gaps_s", "timeout_s"),
    [
        pytest.param([], 24 * HOUR, id="one reading"),
        pytest.param([1] * 2000, 600, id="each second"),
        pytest.param([HOUR] * 3, 3 * HOUR, id="hourly"),
        pytest.param([24 * HOUR] * 3, 72 * HOUR, id="daily"),
        pytest.param(([HOUR] + [0.1] * 200) * 4, 3 * HOUR, id="hourly bursts"),
        pytest.param([HOUR] * 5 + [200 * HOUR, HOUR], 3 * HOUR, id="after an outage"),
        pytest.param([HOUR] * 20 + [300] * 20, 900, id="made more frequent"),
    ],
)
def test_the_silence_that_means_trouble_follows_the_cadence(gaps_s, timeout_s):
    cadence, time = Cadence(), START
    for gap_s in [0, *gaps_s]:
        cadence.arrive(time := time + timedelta(seconds=gap_s))
    assert cadence.timeout_s() == timeout_s


@pytest.mark.parametrize(
    ("spacings_s", "gap_s", "timeout_s"),
    [
        pytest.param([MONTH] * 23, 0.05, 3 * MONTH, id="routes loaded at once"),
        pytest.param([MONTH] * 23, 20, 3 * MONTH, id="routes loaded among other points'"),
        pytest.param([MONTH] * 23 + [60], 0.05, 3 * MONTH, id="the last one taken again"),
        pytest.param([HOUR] * 9 + [MONTH], 0.05, 3 * HOUR, id="after an outage"),
        pytest.param([MONTH] * 23 + [HOUR] * 2, 0.05, 3 * HOUR, id="routes and then a sensor"),
        pytest.param([600] * 9, 24 * HOUR, 72 * HOUR, id="sent less often than taken"),
    ],
)
def test_readings_are_not_expected_more_often_than_they_are_taken(spacings_s, gap_s, timeout_s):
    cadence, time = Cadence(), START
    for spacing_s in spacings_s:
        cadence.arrive(time := time + timedelta(seconds=gap_s))
        cadence.note_spacing(spacing_s)
    assert cadence.timeout_s() == timeout_s
