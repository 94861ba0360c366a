"""From labelled recordings to a calibrated model and its report."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from app.core.bearings import UNKNOWN
from app.core.learning.features.framing import Framing
from app.core.learning.model import Model, check_samples
from app.core.signal import Example
from app.core.training import conclusion, held_out, report
from app.core.training.data import Data, Extractor, labels_of
from app.core.training.fitting import Fit, Fitter
from app.core.training.labels import Doubt, label_doubts
from app.core.training.options import Options
from app.core.training.recipes import framing_for
from app.core.training.report import Report, ViewReport
from app.core.training.splits import Fold, Split, split
from app.errors import InvalidInputError

MOST_CLASSES = 100

_FOLD_ROWS = 1000
"""Of each domain, in the fits that only serve to score."""

_PROGRESS_INTERVAL_S = 0.25


@dataclass(frozen=True, slots=True)
class Trained:
    model: Model
    report: Report
    doubts: list[Doubt]
    merits: list[str]
    """With the doubts, what the report's conclusion rests on."""


class _Progress:
    """Passes on each step, and repeats the last one now and then, so that long steps can be cancelled too."""

    def __init__(self, report: Callable[[float, str], None]) -> None:
        self._report = report
        self.step(0.0, "Checking the recordings")

    def step(self, fraction: float, message: str) -> None:
        self._last, self._due = (fraction, message), time.monotonic() + _PROGRESS_INTERVAL_S
        self._report(fraction, message)

    def tick(self) -> None:
        if time.monotonic() > self._due:
            self.step(*self._last)


def train(
    sources: Mapping[str, Sequence[Example]],
    target: Sequence[Example],
    options: Options,
    progress: Callable[[float, str], None] = lambda fraction, message: None,
) -> Trained:
    """Either `sources` or `target` may be empty. `progress` may raise to cancel."""
    steps = _Progress(progress)
    # These matrices are too small for BLAS's own threads to pay, and those would take cores from diagnosis.
    with threadpool_limits(1):
        return _trained(_checked(sources, target), options, steps)


def _trained(data: Data, options: Options, steps: _Progress) -> Trained:
    fitter = fitter_for(data, options, steps.tick)
    steps.step(0.05, "Fitting the classifiers")
    fit = fitter.fit(data)
    how, folds = split(data, fitter.framing)
    trials: dict[str, list[held_out.Trial]] = {"held_out": [], "target_only": [], "source_only": []}
    for number, fold in enumerate(folds):
        steps.step(0.35 + 0.6 * number / len(folds), f"Scoring on held-out recordings, {number + 1} of {len(folds)}")
        batches = held_out.batches_of(fold.test, fit.model)
        for name, kept in _variants(data, fold):
            if tested := [batch for batch in batches if name == "held_out" or batch.source is None]:
                trials[name] += held_out.try_out(number, fitter.fit(kept, _FOLD_ROWS), tested, steps.tick)
    steps.step(0.95, "Writing the report")
    model = held_out.calibrated(fit.model, fit.data, trials["held_out"])
    return _reported(model, fit, fitter, how, trials)


def fitter_for(data: Data, options: Options, tick: Callable[[], None] = lambda: None) -> Fitter:
    extractor = Extractor(sorted(labels_of(data.examples())), tick)
    return Fitter(framing_for(data, options), options, extractor, data.spans_machines())


def _checked(sources: Mapping[str, Sequence[Example]], target: Sequence[Example]) -> Data:
    def labelled(examples: Sequence[Example]) -> list[Example]:
        """Each once, since a duplicate would count twice and hide how little data there is."""
        return list({(e.digest, e.label): e for e in examples if e.label != UNKNOWN}.values())

    kept = {name: each for name, examples in sources.items() if (each := labelled(examples))}
    data = Data(kept, labelled(target), unlabelled=[example for example in target if example.label == UNKNOWN])
    for example in (*data.examples(), *data.unlabelled):
        try:
            check_samples(example.signal)
        except InvalidInputError as error:
            raise InvalidInputError(f"{example.name}: {error}") from error
    labels = labels_of(data.examples())
    if len(labels) < 2:
        found = f"only one class, {labels.pop()!r}" if labels else "no labelled recordings"
        raise InvalidInputError(
            f"The data has {found}. Training needs two or more classes: add recordings of another, or a source that "
            "has faults. To diagnose with no fault samples at all, use the `default` model."
        )
    if len(labels) > MOST_CLASSES:
        raise InvalidInputError(
            f"The data has {len(labels)} classes, and at most {MOST_CLASSES} can be trained. "
            "Check that the label names a condition, and not each recording."
        )
    return data


def _variants(data: Data, fold: Fold) -> Iterator[tuple[str, Data]]:
    """The fold's training data, and the parts of it that show what transfer adds."""
    yield "held_out", fold.train
    if data.sources and data.target:
        if len(labels_of(fold.train.target)) > 1:
            yield "target_only", replace(fold.train, sources={})
        if fold.train.sources:
            yield "source_only", Data(fold.train.sources, [])


def _reported(
    model: Model, fit: Fit, fitter: Fitter, how: Split, trials: Mapping[str, list[held_out.Trial]]
) -> Trained:
    data = fit.data

    def chosen(answers: Sequence[held_out.Answer], *, own: bool = True, timed: bool = False) -> list[held_out.Answer]:
        return [
            one
            for one in answers
            if (data.is_own(one.source), how.by_class[one.example.label] == "time") == (own, timed)
        ]

    answers = {name: held_out.answered(each) for name, each in trials.items()}
    own_trials = [trial for trial in trials["held_out"] if data.is_own(trial.batches[0].source)]
    held, shipped = chosen(answers["held_out"]), chosen(held_out.answered_by_shipped(own_trials, fitter.extractor.tick))
    doubts = [
        *label_doubts(data, fitter.extractor, answers["source_only"]),
        *conclusion.score_doubts(held, shipped, data, how),
        *conclusion.confounding_doubts(model, data),
    ]
    merits, overall = conclusion.merits_of(held, shipped, data), held_out.evaluated(held)
    views = []
    for number, branch in enumerate(model.branches):
        alone = (
            held_out.evaluated(chosen(held_out.answered(own_trials, number))) if len(model.branches) > 1 else overall
        )
        names, scores = list(branch.classifiers), alone.verdict if alone else None
        views.append(ViewReport(branch.view.name, names, branch.weight, branch.inverse_temperature, scores))
    sources, picture = report.domain_reports(fit)
    written = Report(
        conclusion=conclusion.concluded(doubts, merits),
        comparisons=[conclusion.beside_shipped(held, shipped)] if held else [],
        warnings=[],
        recipe=model.recipe,
        seed=fitter.options.seed,
        classes=list(model.classes),
        split=how,
        held_out=overall,
        within_recordings=held_out.evaluated(chosen(answers["held_out"], timed=True)),
        on_sources=held_out.evaluated(chosen(answers["held_out"], own=False)),
        target_only=held_out.evaluated(chosen(answers["target_only"])),
        source_only=held_out.evaluated(chosen(answers["source_only"])),
        views=views,
        sources=sources,
        nida=list(report.member_reports(fit)),
        kernel=list(report.scale_reports(fit)),
        picture=picture,
        notes=list(_notes(fit, fitter.framing, sources)),
    )
    return Trained(model, written, doubts, merits)


def _notes(fit: Fit, framing: Framing, sources: Sequence[report.SourceReport]) -> Iterator[str]:
    examples = fit.data.examples()
    if any(example.signal.sample_rate_hz != framing.sample_rate_hz for example in examples):
        yield f"The recordings were resampled to the lowest of their rates, {framing.sample_rate_hz:g} Hz."
    if framing.window < 1024:
        shortest = min(examples, key=lambda example: example.signal.duration_s)
        yield f"{shortest.name} limits the window to {framing.window} samples. Models do best with 1024 or more."
    for source in sources:
        if source.weight < 1:
            yield f"{source.name} would harm the target, so its weight is {source.weight:g}. Check its labels."
    if fit.model.recipe == "auto" and not any(branch.portable for branch in fit.model.branches):
        yield (
            "It learnt only this machine's spectra. To learn fault frequencies too, which carry over to other "
            "machines, it needs rpm, bearing and longer recordings for every class."
        )
