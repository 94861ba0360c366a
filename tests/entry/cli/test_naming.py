from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from app.entry.cli.folders import files_in
from app.entry.cli.naming import assets_named, by_name, evenly
from app.errors import InvalidInputError

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2004.02.12.10.32.39", "2004-02-12T10:32:39+01:00"),
        ("pump 6205_20240701_083000.csv", "2024-07-01T08:30:00+02:00"),
        ("20240301083000.wav", "2024-03-01T08:30:00+01:00"),
        ("2024-03-01 08-30.csv", "2024-03-01T08:30:00+01:00"),
        ("2024-03-01 8.30.15.csv", "2024-03-01T08:30:15+01:00"),
        ("2024-03-01 at 8.30.15 PM.csv", "2024-03-01T20:30:15+01:00"),
        ("2024-03-01_12-05-00am.csv", "2024-03-01T00:05:00+01:00"),
        ("2024-03-01_08h30m15s.csv", "2024-03-01T08:30:15+01:00"),
        ("2024-03-01T08:30:00.250Z.npy", "2024-03-01T08:30:00.25Z"),
        ("2024-03-01T08:30:00-05:00.csv", "2024-03-01T13:30:00Z"),
        ("vibration-20130307T015746Z.mat", "2013-03-07T01:57:46Z"),
        ("20240301T083000+0530.csv", "2024-03-01T03:00:00Z"),
        ("2024-03-01-08-30-00-0001.csv", "2024-03-01T08:30:00+01:00"),
        ("fan_2024-03-01.csv", "2024-03-01T00:00:00+01:00"),
        ("fan_2024-03-01_1450rpm.csv", "2024-03-01T00:00:00+01:00"),
        ("2024-03-01/083000.csv", "2024-03-01T08:30:00+01:00"),
    ],
)
def test_reads_the_time_in_a_name(name, expected):
    assert by_name([Path(name)], BERLIN)[0].time == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        (["acc_00001.csv"], "holds no time"),
        (["01-02-2024.csv"], "holds no time"),
        (["2023-02-30.csv"], "impossible"),
        (["2024-03-01_x.csv", "2024-03-01_y.csv"], "same time"),
    ],
)
def test_guesses_no_time(names, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        by_name([*map(Path, names)], UTC)


def test_times_and_not_names_give_the_order():
    files = [Path("a_2024-03-02.csv"), Path("b_2024-03-01.csv")]
    assert [each.file for each in by_name(files, UTC)] == files[::-1]


def test_even_times_follow_natural_order_through_a_change_of_the_clocks():
    dated = evenly([Path("10.csv"), Path("9.csv"), Path("100.csv")], "2024-03-31T01:00", 3600, BERLIN)
    assert [(time.astimezone(UTC).hour, file.stem) for time, file in dated] == [(0, "9"), (1, "10"), (2, "100")]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    for folder in ("set", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "elsewhere" / "1.csv").touch()
    (tmp_path / "set" / "ball").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set" / "loop").symlink_to(tmp_path / "set")
    assert list(files_in(tmp_path / "set")) == [tmp_path / "set" / "ball" / "1.csv"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("routes/2024-03/P-1-DE_20240301_0830.csv", ["P-1-DE"]),
        ("routes/p 1/de/2024-03-01.csv", ["P-1-DE"]),
        ("P-1/P-1-DE 2024-03-01.csv", ["P-1-DE"]),
        ("P-1_2024-03-01.csv", ["P-1"]),
        ("P-10-DE_2024-03-01.csv", []),
        ("LÜFTER_2024-03-01.wav", ["Lüfter"]),
        ("Lüfter/P-1-DE_2024-03-01.csv", ["Lüfter", "P-1-DE"]),
        ("fan a 2024-03-01.csv", ["fan-a", "fan_a"]),
        ("2024-03-01.csv", []),
    ],
)
def test_reads_the_asset_in_a_path(path, expected):
    assets = ["P-1", "P-1-DE", "Lüfter", "fan-a", "fan_a", "01", "---"]
    assert assets_named([Path(path)], assets) == {Path(path): expected}
