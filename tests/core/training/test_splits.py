from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from app.core.learning.features.framing import Framing
from app.core.training.data import Data
from app.core.training.overlap import sharing
from app.core.training.splits import split
from tests.support.made_up import LABELS, RATE, example, recordings, ringing

FRAMING = Framing(RATE, 1024)


def pairs_in(examples):
    """Every two successive samples. Noise never repeats them, so they show any samples in common."""
    return {pair for each in examples for pair in zip(each.signal.samples[:-1], each.signal.samples[1:], strict=True)}


def checked_split(data):
    how, folds = split(data, FRAMING)
    assert how.folds == len(folds)
    for fold in folds:
        assert not pairs_in(fold.test.examples()) & pairs_in(fold.train.examples())
    return how, folds


def of_bearings(examples, count):
    return [replace(each, bearing_id=f"{each.label}{number % count}") for number, each in enumerate(examples)]


@pytest.mark.parametrize("bearings", [2, 4])
def test_a_held_out_bearing_is_kept_out_of_the_sources_too(bearings):
    data = Data({"source": of_bearings(recordings(4, 1), bearings)}, of_bearings(recordings(4, 2), bearings))
    how, folds = checked_split(data)
    assert (how.method, how.unseen_bearings) == ("bearing", True)
    assert sum(len(fold.test.examples()) for fold in folds) == len(data.target)
    for fold in folds:
        assert not {each.bearing_id for each in fold.test.examples()} & {
            each.bearing_id for each in fold.train.examples()
        }
        assert {each.label for each in fold.train.target} == set(LABELS)


def test_each_class_is_split_as_strictly_as_it_allows():
    target = [
        *of_bearings(recordings(2, 0, labels=["inner_race"]), 2),
        *of_bearings(recordings(2, 0, labels=["outer_race"]), 1),
        *recordings(1, 0, 8192, labels=["normal"]),
        *recordings(1, 0, labels=["ball"]),
    ]
    how, _ = checked_split(Data({}, target))
    assert how.by_class == {"inner_race": "bearing", "outer_race": "recording", "normal": "time", "ball": "none"}
    assert (how.method, how.unseen_bearings) == ("mixed", False)


def test_a_split_in_time_leaves_a_window_s_gap():
    ramps = [example(np.arange(9 * 1024) + 1e5 * number, label) for number, label in enumerate(LABELS)]
    how, folds = checked_split(Data({}, ramps))
    assert (how.method, how.folds) == ("time", 3)
    for fold in folds:
        trained = np.concatenate([each.signal.samples for each in fold.train.target])
        assert (
            min(np.abs(trained - held.signal.samples[end]).min() for held in fold.test.examples() for end in (0, -1))
            > 1024
        )


def test_windows_cut_with_an_overlap_never_straddle():
    wholes = recordings(1, 0, 12 * 1024)
    windows = [
        example(each.signal.samples[at : at + 1024], each.label) for each in wholes for at in range(0, 9000, 301)
    ]
    how, _ = checked_split(Data({}, windows))
    assert (how.method, how.folds) == ("recording", 3)


@pytest.mark.parametrize("length", [1024, 8192])
def test_a_recording_that_is_also_in_a_source_never_straddles(length):
    target = recordings(1, 0, length)
    how, _ = checked_split(Data({"again": target, "other": recordings(1, 1)}, target))
    assert how.folds == 3


def test_one_recording_under_two_bearing_ids_is_no_second_bearing():
    twice = of_bearings([each for each in recordings(1, 0, 8192) for _ in range(2)], 2)
    assert checked_split(Data({}, twice))[0].method == "time"


def test_classes_that_the_target_lacks_are_scored_on_the_sources():
    _, folds = checked_split(Data({"source": recordings(3, 1)}, recordings(3, 2, labels=["normal"])))
    assert sorted(each.label for fold in folds for each in fold.test.examples()) == sorted(LABELS * 3)


def test_leading_silence_is_not_taken_for_an_overlap():
    padded = [example(np.pad(ringing(500, 1024, seed), 2000), "normal") for seed in range(3)]
    assert sharing([*padded, padded[0]]) == [{3}, set(), set(), {0}]


@pytest.mark.parametrize(("count", "method"), [(1, "time"), (4, "recording")])
def test_the_channels_of_a_recording_are_held_out_together(count, method):
    target = [
        example(ringing(500, 8192, seed), label, recording=f"{label} {take}", channel=channel)
        for seed, (label, take, channel) in enumerate(product(("normal", "ball"), range(count), "xy"))
    ]
    how, folds = split(Data({}, target), Framing(12_000, 1024))
    assert how.method == method
    for fold in folds:
        tested, trained = (Counter(one.recording for one in data.target) for data in (fold.test, fold.train))
        assert set(tested.values()) == {2}
        assert {one.channel for one in fold.train.target} == {"x", "y"}
        assert method == "time" or tested.keys().isdisjoint(trained)


def test_a_held_out_bearing_s_other_classes_stay_out_too():
    """As in a plant's findings, where each fault is of one bearing that was also recorded while sound."""
    sound = [replace(one, bearing_id="abc"[n % 3]) for n, one in enumerate(recordings(6, 0, labels=["normal"]))]
    spalled = [replace(one, bearing_id="a") for one in recordings(4, 0, labels=["outer_race"])]
    long = [replace(one, bearing_id="b") for one in recordings(1, 0, 8192, labels=["ball"])]
    how, folds = checked_split(Data({}, [*sound, *spalled, *long]))
    assert how.by_class == {"normal": "bearing", "outer_race": "recording", "ball": "time"}
    for fold in folds:
        held = {one.bearing_id for one in fold.test.target if one.label == "normal"}
        assert held.isdisjoint(one.bearing_id for one in fold.train.target)
        assert {one.label for one in fold.test.target} <= {one.label for one in fold.train.target}
    assert {one for fold in folds for one in fold.test.target} >= {*sound, *spalled}


def test_no_fold_trains_on_one_class():
    spalled = [replace(one, bearing_id="normal0") for one in recordings(4, 0, labels=["outer_race"])]
    _, folds = checked_split(Data({}, [*of_bearings(recordings(4, 0, labels=["normal"]), 2), *spalled]))
    assert [{one.label for one in fold.train.target} for fold in folds] == [{"normal", "outer_race"}] * 2
