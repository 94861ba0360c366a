import json

import numpy as np
import pytest

from app.core.dsp.levels import BAND_NAMES, band_levels
from app.core.prognosis import LevelHistory, LifeModel, Source, StoredReading, shipped_life_model, source_from_failure
from app.core.prognosis.life import SETTINGS
from benchmarks.harness import manifest
from benchmarks.remaining_life import Failure, product, scores

DAY, YEAR = 86_400.0, 365 * 86_400.0


def levels(rise_db):
    return {name: float(rise_db) - 30 - number for number, name in enumerate(BAND_NAMES)}


def bearing(readings=400, life_s=YEAR, onset=0.7, rise_db=15.0, noise_db=0.0, seed=0):
    """Level until `onset`, a share of its life, and then rising ever faster."""
    shares = np.linspace(0, 1, readings)
    rises = rise_db * (np.maximum(shares - onset, 0) / (1 - onset)) ** 2
    rises += np.random.default_rng(seed).normal(0, noise_db, readings)
    return [StoredReading(share * life_s, levels(rise)) for share, rise in zip(shares.tolist(), rises, strict=True)]


def history_of(readings):
    history = LevelHistory()
    for reading in readings:
        history.update(*reading)
    return history


def estimate(readings, alarm_s=0.75 * YEAR, fitted_s=None):
    return shipped_life_model().estimate(history_of(readings), alarm_s, fitted_s)


def test_life_shortens_as_the_levels_rise_faster():
    lives = [estimate(bearing(rise_db=rise)) for rise in (2, 10, 40)]
    assert all(0 < life.low_s < life.median_s < life.high_s for life in lives)
    assert lives[0].median_s > 1.5 * lives[1].median_s > 1.5**2 * lives[2].median_s


def test_life_scales_with_time_whatever_the_clock_and_the_gain():
    hours = [
        StoredReading(1.7e9 + one.time_s / 1000, {name: level + 40 for name, level in one.indicators.items()})
        for one in bearing()
    ]
    assert estimate(hours, 1.7e9 + 0.75 * YEAR / 1000) == pytest.approx(np.divide(estimate(bearing()), 1000), rel=0.02)


def test_monthly_readings_give_about_the_life_that_frequent_ones_do():
    sparse, dense = (estimate(bearing(readings, 2 * YEAR), 1.5 * YEAR) for readings in (24, 10_000))
    assert sparse == pytest.approx(dense, rel=0.2)


def test_a_known_fitting_makes_up_for_a_late_start():
    late = bearing()[240:]
    assert estimate(late, fitted_s=0.0) == pytest.approx(estimate(bearing()), rel=0.1)
    assert estimate(late, fitted_s=YEAR) == estimate(late)


def test_a_bearing_found_damaged_gets_no_life_until_it_has_been_watched_or_worsens():
    hourly = [StoredReading(hour * 3600.0, levels(0)) for hour in range(800)]
    assert estimate(hourly[:100], 5 * 3600) is None
    assert estimate(hourly[:100], 5 * 3600, fitted_s=-5 * YEAR) is None
    assert estimate(hourly, 5 * 3600).median_s > 7 * DAY
    assert estimate([*hourly[:100], StoredReading(100 * 3600.0, levels(10))], 5 * 3600).median_s < 2 * DAY


def test_a_short_watch_of_an_old_bearing_is_not_taken_for_a_long_calm():
    two_days = [StoredReading(hour * 3600.0, levels(max(hour - 40, 0))) for hour in range(48)]
    assert estimate(two_days, 44 * 3600, fitted_s=-10 * YEAR).median_s < 14 * DAY


@pytest.mark.parametrize("readings", [0, 1, 2])
def test_too_few_readings_give_no_life(readings):
    assert estimate(bearing(3)[:readings], 0.0) is None


def test_speed_changes_and_readings_without_levels_change_nothing():
    speeds = np.random.default_rng(0).uniform(900, 1800, 400).tolist()
    driven = []
    for one, rpm in zip(bearing(), speeds, strict=True):
        louder = {name: level + 25 * np.log10(rpm / 1000) for name, level in one.indicators.items()}
        driven += [StoredReading(one.time_s, louder, rpm), StoredReading(one.time_s + 1, {"temperature_c": 60.0})]
    assert estimate(driven) == pytest.approx(estimate(bearing()))


def test_another_sample_rate_is_not_taken_for_a_rise():
    calm = [StoredReading(day * DAY, levels(0), None, 25_600) for day in range(300)]
    other = [StoredReading(day * DAY, levels(12), None, 5120) for day in range(300)]
    assert estimate([*calm[:299], other[299]]) == estimate(calm[:299])
    assert estimate([*calm[:290], *other[290:]]) == pytest.approx(estimate(calm))


def test_a_history_stored_part_way_carries_on_alike_and_stays_small():
    readings = bearing(3000, noise_db=0.5)
    history = LevelHistory.from_json(json.loads(json.dumps(history_of(readings[:1234]).to_json())))
    for reading in readings[1234:]:
        history.update(*reading)
    assert history == history_of(readings)
    assert len(json.dumps(history.to_json())) < 6000


def test_a_source_holds_the_life_that_was_left():
    source = source_from_failure(bearing(3001), 0.7 * YEAR, YEAR)
    shares = 0.7 + 0.3 * (np.arange(SETTINGS.source_rows) + 0.5) / SETTINGS.source_rows
    assert source.log_shares == pytest.approx(np.log((1 - shares) / shares), abs=0.05)
    assert Source(*json.loads(json.dumps(source))) == source


@pytest.mark.parametrize("alarm_s", [0.9 * YEAR, YEAR, 2 * YEAR])
def test_a_failure_with_hardly_a_reading_after_its_alarm_is_no_source(alarm_s):
    assert source_from_failure(bearing(24), alarm_s, YEAR) is None


def failure(seed):
    """Of a plant whose bearings fail with much less of a rise than the rigs' do."""
    onset = np.random.default_rng(seed).uniform(0.92, 0.96)
    return bearing(1000, onset=onset, rise_db=3, noise_db=0.2, seed=seed), onset * YEAR


def test_a_plants_failures_teach_the_model_its_bearings():
    model = shipped_life_model().with_failures([source_from_failure(*failure(seed), YEAR) for seed in range(6)])
    readings, alarm_s = failure(99)
    history = history_of(readings[:975])
    before, after = (one.estimate(history, alarm_s) for one in (shipped_life_model(), model))
    left_s = YEAR - history.trend.last_s
    assert before.median_s > 5 * left_s
    assert after.median_s < before.median_s / 3
    assert after.low_s < left_s < after.high_s
    assert LifeModel.from_json(json.loads(json.dumps(model.to_json()))) == model


def test_a_harmful_failure_is_dropped_and_a_tiny_one_hardly_counts():
    shipped, source = shipped_life_model(), source_from_failure(bearing(), 0.75 * YEAR, YEAR)
    harmful = source._replace(log_shares=[share + 5 for share in source.log_shares])
    assert shipped.with_failures([harmful]) == shipped.with_failures([]) == shipped
    assert [one.log_shares for one in shipped.with_failures([source, harmful]).sources[12:]] == [source.log_shares]
    tiny = shipped.with_failures([Source(harmful.features[:3], harmful.log_shares[:3])])
    assert tiny.estimate(history_of(bearing()), 0.75 * YEAR) == pytest.approx(estimate(bearing()), rel=0.15)


def test_the_shipped_interval_is_what_its_sources_give():
    shipped = shipped_life_model()
    assert LifeModel.fit(shipped.sources).errors == pytest.approx(shipped.errors, abs=0.002)


def test_the_interval_holds_four_in_five_of_new_bearings_of_the_same_kind():
    def run(seed):
        onset, rise_db = np.random.default_rng(seed).uniform((0.3, 5), (0.9, 30)).tolist()
        return bearing(100, onset=onset, rise_db=rise_db, noise_db=1, seed=seed), onset * YEAR

    model, held = LifeModel.fit([source_from_failure(*run(seed), YEAR) for seed in range(12)]), []
    for seed in range(100, 250):
        readings, alarm_s = run(seed)
        now_s = np.random.default_rng(-seed % 1000).uniform(alarm_s + 4 * DAY, YEAR)
        history = history_of(one for one in readings if one.time_s <= now_s)
        life = model.estimate(history, alarm_s)
        held.append(life.low_s <= YEAR - history.trend.last_s <= life.high_s)
    assert 0.68 <= np.mean(held) <= 0.92


def test_real_runs_are_estimated_from_the_other_rigs(real_data):
    failures = []
    for row in manifest("runs"):
        bands = band_levels(np.load(real_data / "runs" / row["file"])["milli_g"] / 1000).bands_db
        running = bands[:-2] if row["file"].startswith("ims") else bands
        readings = [
            StoredReading(at, dict(zip(BAND_NAMES, one, strict=True))) for at, one in enumerate(running.tolist())
        ]
        failures.append(Failure(row["file"].removeprefix("pronostia_"), readings, int(row["alarm_by"])))
    found = [scores(product(tuple(one for one in failures if one.rig != own.rig), own), own) for own in failures]
    off, held, span, _ = np.mean(found, axis=0)
    assert off <= 3
    assert held >= 0.7
    assert span <= 30
