import pytest

from app.entry.dashboard import wording
from app.entry.dashboard.sparkline import sparkline
from app.machines.settings import AssetSettings


@pytest.mark.parametrize(
    ("write", "value", "written"),
    [
        (wording.number, 25_600.0, "25,600"),
        (wording.number, 0.073475, "0.0735"),
        (wording.number, 2e-9, "2e-09"),
        (wording.number, 0.0, "0"),
        (wording.number, None, wording.NOTHING),
        (wording.fixed, -0.01, "0.0"),
        (wording.percent, 0.9996, "99%"),
        (wording.percent, 0.29, "29%"),
        (wording.percent, 1.0, "100%"),
        (wording.duration, 0.1, "0.1 s"),
        (wording.duration, 5400, "90 min"),
        (wording.duration, 3 * 86_400, "3 days"),
        (wording.label, "outer_race", "Outer race"),
        (wording.prose, "<i> or `<b>`", "&lt;i&gt; or <code>&lt;b&gt;</code>"),
        (wording.label, "or_007", "or_007"),
        (wording.label, "misalignment", "Misalignment"),
        (wording.plain, "No asset 'rpm_min'.", "No asset 'rpm_min'."),
        (wording.plain, "Line 3: rpm: Too low.", "Line 3: Shaft speed (rpm): Too low."),
        (wording.plain, "sample_rate_hz is missing.", "“Sample rate (Hz)” is missing."),
        (
            wording.plain,
            "It shows 1480 rpm. Send rpm, or `unit`.",
            "It shows 1480 rpm. Send “Shaft speed (rpm)”, or “Unit”.",
        ),
        (
            wording.plain,
            "rpm: Too high. bearing_id[0].x: Too long.",
            "Shaft speed (rpm): Too high. Bearing id: Too long.",
        ),
    ],
)
def test_values_are_written_for_people(write, value, written):
    assert write(value) == written


@pytest.mark.parametrize(
    "stated",
    [
        {"forcing": [{"kind": "belt", "order": 0.38}], "limits": {"heat": {"warning": 80}, "flow": {"critical": -2.5}}},
        {"forcing": [{"kind": "vanes", "order": 6, "name": "Fan"}], "limits": {"oil level": {"warning": 1e-7}}},
    ],
)
def test_a_form_gives_back_the_settings_that_it_was_filled_with(stated):
    settings = AssetSettings(**stated).model_dump()
    typed = {"forcing": wording.forcing_text(settings["forcing"]), "limits": wording.limits_text(settings["limits"])}
    assert AssetSettings(**typed).model_dump() == settings


def test_a_sparkline_is_scaled_to_the_threshold():
    assert sparkline([0, 1], 4) == ("0,28.0 120,21.0", 0)
    assert sparkline([0, 8], 4) == ("0,28.0 120,0.0", 14)
    assert sparkline([0, 0], None).threshold_y is None
