from dataclasses import asdict, replace
from itertools import combinations

import numpy as np
import orjson
import pytest

from app.core.analysis import Analysis
from app.core.learning import file
from app.core.learning.tk_kelm import TkKelm
from app.core.signal import Example
from app.core.simulation import Machine
from app.core.training import held_out
from app.core.training.data import Data
from app.core.training.evaluation import evaluate
from app.core.training.options import Options
from app.core.training.training import fitter_for, train
from app.errors import InvalidInputError
from benchmarks.across_loads import cwru_loads
from benchmarks.few_shot import conditions, examples
from tests.core.training.served import verdict_of
from tests.support.made_up import LABELS, example, recordings, ringing

AUTO = Options()
TESTS = recordings(10, 9)


def fitted(sources, target, options=AUTO):
    data = Data(sources, target)
    return fitter_for(data, options).fit(data).model


def test_the_report_is_whole_and_plain(trained):
    report = trained.report
    assert orjson.loads(orjson.dumps(report)) == asdict(report)  # So no NaN, and no NumPy value.
    assert report.held_out.verdict.count == 12
    for scores in report.held_out, report.target_only, report.source_only:
        assert set(scores.classifiers) == set(trained.model.classifier_names())
        assert scores.classifiers["nimda"].accuracy > 0.9
    [source] = report.sources
    assert (source.name, source.windows, source.weight) == ("other load", 18, 1)
    assert min(source.mmd, source.ks) > 0
    assert [member.source for member in report.nida] == ["other load", "target"]
    assert all(len(member.residuals) == member.nodes > 1 for member in report.nida)
    for scale in report.kernel:
        assert scale.lambda2["other load"] == pytest.approx(scale.lambda1["other load"] ** 2 + 0.1)
    assert np.shape(report.picture.before) == np.shape(report.picture.after) == (30, 2)
    assert sum(view.weight for view in report.views) == pytest.approx(1)


def test_the_same_seed_gives_the_same_model():
    first, again, other = (file.dumps(train({}, recordings(3, 0), Options(seed=seed)).model) for seed in (1, 1, 2))
    assert first == again != other


def test_recordings_that_differ_only_in_gain_get_no_held_out_score():
    noise = np.random.default_rng(0).normal(size=(3, 24_000))
    target = [example(noise[n] * 3**n, label, bearing_id=f"b{n}") for n, label in enumerate(LABELS)]
    report = train({}, target, AUTO).report
    assert (report.split.method, report.held_out, report.comparisons) == ("time", None, [])
    assert report.within_recordings.verdict.f1 == 1
    assert "could not be checked" in report.conclusion.summary


def test_classes_with_nothing_in_common_across_bearings_score_badly():
    resonances = {"inner_race": (600, 3000, 5000), "normal": (3000, 5000, 600), "outer_race": (5000, 600, 3000)}
    target = [
        example(ringing(hertz, 4096, seed), label, bearing_id=f"{label}{number}")
        for seed, (label, each) in enumerate(resonances.items())
        for number, hertz in enumerate(each)
    ]
    trained = train({}, target, AUTO)
    assert trained.report.split.method == "bearing"
    assert trained.report.held_out.verdict.f1 < 0.2
    assert verdict_of(trained.model, target[0].signal).confidence < 0.5


def test_a_mislabelled_source_is_weighted_down_and_does_no_harm():
    wrong = [replace(each, label=LABELS[LABELS.index(each.label) - 1]) for each in recordings(30, 3)]
    trained = train({"right": recordings(5, 1), "wrong": wrong}, recordings(2, 2), AUTO)
    assert [source.weight for source in trained.report.sources] == [1, 0]
    assert any("wrong would harm" in note for note in trained.report.notes)
    assert evaluate(trained.model, TESTS).verdict.accuracy == 1


def test_a_source_from_a_sensor_with_another_gain_still_teaches_the_faults():
    loud = [example(each.signal.samples * 100, each.label) for each in recordings(10, 1)]
    trained = train({"loud": loud}, recordings(10, 2, labels=["normal"]), AUTO)
    assert evaluate(trained.model, TESTS).verdict.accuracy == 1
    assert trained.report.sources[0].mmd_after < trained.report.sources[0].mmd


def test_without_a_target_level_counts_for_nothing():
    loud = [example(each.signal.samples * 100, each.label) for each in TESTS]
    assert evaluate(fitted({"source": recordings(10, 1)}, []), loud).verdict.accuracy == 1


@pytest.mark.parametrize("recipe", ["auto", "paper"])
@pytest.mark.parametrize("length", [64, 257, 4369])
def test_any_window_length_trains(recipe, length):
    model = fitted({}, recordings(8, 1, length), Options(recipe))
    assert evaluate(model, recordings(8, 2, length)).classifiers["nimda"].accuracy > 0.9


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_one_window_of_each_of_two_classes_trains_and_says_it_has_no_score(recipe):
    trained = train({}, recordings(1, 0, labels=LABELS[:2]), Options(recipe))
    assert (trained.report.split.method, trained.report.held_out) == ("none", None)
    confusion = evaluate(trained.model, TESTS[:20]).verdict.confusion
    assert confusion[0][1] == confusion[1][0] == 0


def test_fifty_classes_from_ten_sources():
    def drawn(seed):
        pairs = list(combinations(range(300, 5400, 500), 2))[:50]
        return [example(ringing(low, 1024, seed) + ringing(high, 1024, seed), f"{low}+{high}") for low, high in pairs]

    model = fitted({f"source {seed}": drawn(seed) for seed in range(10)}, drawn(10))
    assert evaluate(model, drawn(11)).verdict.accuracy > 0.9


def test_mixed_rates_are_brought_to_the_lowest():
    fast = [example(ringing(500, 4096, seed, 48_000), "normal", 48_000) for seed in range(3)]
    described = fitted({}, [*fast, *recordings(3, 0, labels=["ball"])]).describe()
    assert (described["sample_rate_hz"], described["window"]) == (12_000, 1024)


def test_recordings_labelled_unknown_supplement_the_target():
    target = [*recordings(2, 0), *(replace(each, label="unknown") for each in recordings(5, 1))]

    def points(**options):
        model = train({}, target, Options(**options)).model
        assert model.classes == LABELS
        tk_kelm: TkKelm = model.branches[0].classifiers["tk_kelm"]
        return len(tk_kelm.expansion.points)

    assert points(self_training=False) == 6 < points()


def test_the_ablations_take_out_what_they_name():
    model = fitted({"source": recordings(3, 1)}, recordings(3, 2), Options("paper", sftkos=False, fpca_mmd=False))
    assert [branch.view.name for branch in model.branches] == ["cloud", "time", "time"]
    assert (model.branches[1].classifiers["tk_kelm"].kernel.lambda1 == 1).all()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ([], "no labelled recordings"),
        (recordings(3, 0, labels=["normal"]), "only one class, 'normal'"),
        ([*recordings(1, 0), example(np.ones(2048), "ball")], "ball.npy: The signal is constant"),
        ([*recordings(1, 0), example(ringing(500, 30, 0), "ball")], "ball.npy: .* too short"),
        ([*recordings(1, 0), example(ringing(500, 99, 0), "ball", 48_000)], "ball.npy gives only 25 samples"),
        ([example(ringing(500, 64, seed), str(seed)) for seed in range(101)], "101 classes"),
    ],
)
def test_refuses_data_that_cannot_be_trained_on(target, cause):
    with pytest.raises(InvalidInputError, match=cause):
        train({}, target, AUTO)


def test_progress_rises_and_can_cancel():
    fractions = []

    def cancel_late(fraction, message):
        fractions.append(fraction)
        if fraction > 0.5:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        train({}, recordings(3, 0), AUTO, cancel_late)
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 3


@pytest.mark.parametrize(("recipe", "least"), [("auto", 0.99), ("paper", 0.934)])
def test_cwru_across_loads_and_another_machine_is_unknown(real_data, recipe, least):
    random, (target, *others) = np.random.default_rng(0), cwru_loads().values()
    sources = {str(number): examples(load.draw(random, 5, normal=25)) for number, load in enumerate(others)}
    model = fitted(sources, examples(target.draw(random, 5, normal=25)), Options(recipe))
    scores = evaluate(model, examples(target.tests))
    assert min(scores.verdict.accuracy, scores.classifiers["nimda"].accuracy) >= least
    foreign = evaluate(model, examples(conditions("uestc", "label", 0.1, most_tests=10)["1000rpm"].tests)).verdict
    assert sum(row[-1] for row in foreign.confusion) == foreign.count
    assert foreign.labels[-1] == "unknown"


@pytest.fixture(scope="module")
def with_orders():
    """A machine's model, from seconds with rpm and bearing. It has never seen an inner-race fault."""
    machine = Machine.random(3)

    def second(label, seed):
        signal = machine.record(1.0, {} if label == "normal" else {label: 3.0}, seed=seed)
        return Example(signal, label, label, f"{label}{seed}")

    target = [second(label, seed) for label in ("normal", "outer_race") for seed in range(6)]
    return train({}, target, AUTO), second


def test_auto_adds_the_order_view_where_the_data_allows_and_does_without_it_on_request(with_orders):
    trained, second = with_orders
    assert [view.name for view in trained.report.views] == ["spectrum", "order"]
    signal = second("outer_race", 50).signal
    assert verdict_of(trained.model, signal).label == "outer_race"
    assert verdict_of(trained.model, replace(signal, rpm=None)).label == "outer_race"


def test_a_fault_that_was_never_trained_is_left_to_the_findings_though_it_rings_the_same_resonance(with_orders):
    trained, second = with_orders
    signal = second("inner_race", 50).signal
    assert trained.model.classify(Analysis(signal)).novel.all()
    assert verdict_of(trained.model, signal).label == "inner_race"


def test_held_out_scoring_and_evaluation_count_the_verdicts_that_are_served(with_orders):
    """The classifiers cannot name an inner-race fault, so there the served label is a finding's."""
    _, second = with_orders
    data = Data({}, [second(label, seed) for label in ("normal", "outer_race") for seed in range(6)])
    tests = [replace(second(label, 50), label="normal") for label in ("inner_race", "normal")]
    fit = fitter_for(data, AUTO).fit(data)
    trials = held_out.try_out(0, fit, held_out.batches_of(Data({}, tests), fit.model), lambda: None)
    model = held_out.calibrated(fit.model, data, [])
    assert [verdict_of(model, one.signal).label for one in tests] == ["inner_race", "normal"]
    assert held_out.evaluated(held_out.answered(trials)) == evaluate(model, tests)
    assert evaluate(model, tests).verdict.confusion == [[0, 0], [1, 1]]
