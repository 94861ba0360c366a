from dataclasses import replace

import numpy as np
import pytest

from app.core.acquisition import Acquisition
from app.core.analysis import Analysis
from app.core.signal import Forcing
from tests.support.by_hand import Rig, ramp


def tones_of(rig, samples, **stated):
    return Analysis(rig.signal(rig.noise(0.01) + samples, **stated)).tones[0]


@pytest.mark.parametrize("course", [np.ones_like, ramp(0.1)])
def test_harmonics_are_in_mm_s(course):
    rig = Rig(rpm=1443, course=course)
    found = tones_of(rig, rig.shaking(1, [5, 2, 0, 1]), rpm=1500)
    assert found.harmonics[:5] == pytest.approx([5, 2, 0, 1, 0], rel=0.04, abs=0.05)


def test_the_noise_floor_is_in_g_and_leaves_out_the_tones():
    rig = Rig()
    assert tones_of(rig, rig.noise(0.3) + rig.shaking(1, [20, 9])).noise_g() == pytest.approx(0.3, rel=0.06)


def test_declared_vanes_and_the_mains_are_not_the_shafts():
    rig = Rig(rpm=2965)
    found = tones_of(
        rig, rig.shaking(1, [1, 0, 0, 0, 3]) + rig.shaking(6000 / 2965, [3]), forcing=(Forcing("vanes", 5),)
    )
    assert max(found.harmonics[1:]) < 0.4


def test_a_mesh_tone_marks_the_shafts_that_it_is_a_multiple_of():
    rig = Rig(rpm=1480)
    impacts = rig.impacts(71 / 23, 0.1, jitter=0)
    with_mesh, without = (tones_of(rig, rig.sound() + impacts + mesh) for mesh in (rig.tones(71, [0.3]), 0))
    assert with_mesh.geared(71 / 23) > 4 > 2 > max(without.geared(71 / 23), with_mesh.geared(3.58))


def test_channels_keep_their_phases():
    rig = Rig()
    waves = {"horizontal": np.cos(2 * np.pi * rig.turns), "Vertical": 0.5 * np.sin(2 * np.pi * rig.turns)}
    channels = {name: rig.signal(0.1 * wave + rig.sound() / 10) for name, wave in waves.items()}
    own, other = Acquisition(channels).analyses()[0]["horizontal"].tones[0].channels
    assert (own.direction, other.direction) == ("horizontal", "vertical")
    assert other.first / own.first == pytest.approx(-0.5j, abs=0.03)
    shorter = replace(channels["Vertical"], samples=channels["Vertical"].samples[:-1].copy())
    assert not Acquisition(channels | {"Vertical": shorter}).analyses()[0]["horizontal"].tones[0].channels
