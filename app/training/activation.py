"""Whether a new version becomes active by itself: never against its report's conclusion.

It replaces the active one if it is no worse on recordings that neither was trained on: those of `validation`. Without
that, some of the recordings that are new since the active version are set aside, and a stand-in for the new version is
trained without them.

That comparison takes the new labels on trust: a version that learned wrong ones wins it. So the new version must also
still know the classes that the active one knows: in its own held-out scores, and in the active one's recordings.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from app.core.bearings import UNKNOWN
from app.core.learning.model import Model
from app.core.signal import Example
from app.core.training import conclusion
from app.core.training.evaluation import evaluate, poorly_learned
from app.core.training.fusion import by_recording
from app.core.training.labels import Doubt
from app.core.training.report import Report
from app.core.training.training import Trained
from app.errors import InvalidInputError
from app.models.schemas import Activation, Comparison
from app.training.history import History, apart_from

_ONE_IN = 3
_MOST_RECALLED = 2000
_STILL_NAMED = 0.75
"""A class is forgotten under this recall."""

_BY_HAND = "Promote it if you trust it, or train again with a `validation` data set."


@dataclass(frozen=True)
class Challenger:
    trained: Trained
    examples: Sequence[Example]
    own_examples: Sequence[Example]
    """Those of the machine that it is for: the target's, or the sources' if it has no target."""
    retrained_on: Callable[[Collection[str]], Model]
    """A stand-in, from the digests of the examples to keep."""


def judge(active: History | None, new: Challenger, validation: Sequence[Example]) -> tuple[Activation, Report]:
    """Whether the new version replaces the active one, and its report with that comparison added.

    A model's first version has nothing to be compared with, and `versions.add` activates it.
    """
    trained = new.trained
    report, doubts, merits = trained.report, trained.doubts, trained.merits
    if active is None:
        activation = _held_back("The active version could not be loaded to compare it with.")
    else:
        activation = _challenged(active, new, validation)
        if activation.activated:
            merits = [*merits, activation.reason]
        else:
            doubts = [*doubts, Doubt(activation.reason, grave=activation.comparison is not None)]
    if one := activation.comparison:
        scores = one.new_macro_f1, one.active_macro_f1
        beside = conclusion.Comparison(
            f"version {one.active_version}", one.method, one.recordings, one.classes, *scores
        )
        report = replace(report, comparisons=[*report.comparisons, beside])
    if trained.report.conclusion.advice == "do_not_use":
        activation = Activation(activated=False, reason=trained.report.conclusion.summary, comparison=one)
    report = replace(report, conclusion=conclusion.concluded(doubts, merits))
    return activation.model_copy(update={"advice": report.conclusion.advice}), report


def _challenged(active: History, new: Challenger, validation: Sequence[Example]) -> Activation:
    if lost := [label for label in active.model.classes if label not in new.trained.model.classes]:
        return _held_back(f"It cannot name {', '.join(lost)}, which the active version can.")
    if validation:
        unseen = apart_from([each for each in active.new_among(validation) if each.label != UNKNOWN], new.examples)
    else:
        unseen = set_aside(new.own_examples, {example.digest for example in active.new_among(new.own_examples)})
    if not unseen:
        return _held_back("No recording could be kept from both versions' training, so they were not compared.")
    try:
        comparison = _compared(active, new, unseen, stand_in=not validation)
        no_worse = comparison.new_macro_f1 >= comparison.active_macro_f1
        vouched_for = comparison.classes if validation else ()
        doubt = _contradiction(active, new, active.known_classes.difference(vouched_for)) if no_worse else None
    except InvalidInputError as error:
        return _held_back(f"The versions could not be compared: {error}")
    reason = (
        f"On {comparison.recordings} recordings that neither was trained on, it is {'no ' * no_worse}worse than "
        f"version {active.version}: macro-F1 {comparison.new_macro_f1:.3f} against {comparison.active_macro_f1:.3f}."
    )
    if doubt:
        reason = (
            f"{reason} But {doubt}. Check the labels; if the conditions differ, train on the old data too. {_BY_HAND}"
        )
    return Activation(activated=no_worse and not doubt, reason=reason, comparison=comparison)


def _compared(active: History, new: Challenger, unseen: Sequence[Example], stand_in: bool) -> Comparison:
    model, method = new.trained.model, "the validation data set"
    if stand_in:
        model = new.retrained_on({example.digest for example in apart_from(new.examples, unseen)})
        method = "new recordings, set aside from a stand-in trained like this version"
    return Comparison(
        active_version=active.version,
        method=method,
        recordings=len(by_recording(unseen)),
        classes=sorted({example.label for example in unseen}),
        new_macro_f1=evaluate(model, unseen).verdict.f1,
        active_macro_f1=evaluate(active.model, unseen).verdict.f1,
    )


def _contradiction(active: History, new: Challenger, classes: Collection[str]) -> str | None:
    """How the versions disagree about these classes, if they do.

    The new one is tried on the active one's recordings or, where those are deleted, the active one on the new one's.
    """
    report = new.trained.report
    if report.held_out:  # Trained on both of two contradicting labels, it recalls each but fails when held out.
        poor = poorly_learned(report.held_out.verdict).intersection(classes)
        # A low score on unseen bearings is no sign of that: the active version may never have faced such a test.
        if muddled := sorted(label for label in poor if report.split.by_class.get(label) != "bearing"):
            return f"its report shows that it confuses {', '.join(muddled)}, which that version did not"
    if active.own_examples:
        missed = _missed(new.trained.model, active.own_examples, classes)
        return f"it no longer names {missed} in that version's own recordings" if missed else None
    missed = _missed(active.model, new.own_examples, classes)
    return f"that version does not find {missed} in the new recordings" if missed else None


def _missed(model: Model, examples: Sequence[Example], classes: Collection[str]) -> str:
    if not (examples := [example for example in examples if example.label in classes]):
        return ""
    scores = evaluate(model, examples[:: 1 + len(examples) // _MOST_RECALLED]).verdict
    rows = enumerate(zip(scores.labels, scores.confusion, strict=True))
    return ", ".join(label for place, (label, row) in rows if row[place] < _STILL_NAMED * sum(row))


def set_aside(examples: Sequence[Example], fresh_digests: Collection[str]) -> list[Example]:
    """About a third of each class, from the fresh recordings: whole bearings where a class has several.

    They are taken in a run, so that few of the rest overlap them. Every class keeps something to train on.
    """
    by_label: dict[str, dict[str, Example]] = defaultdict(dict)
    for example in examples:
        if example.label != UNKNOWN:
            by_label[example.label][example.digest] = example
    chosen: list[Example] = []
    for recordings in by_label.values():
        bearings = {example.bearing_id for example in recordings.values()}
        by_bearing = len(bearings) > 1 and None not in bearings
        groups: dict[str | None, list[Example]] = defaultdict(list)
        for example in recordings.values():
            groups[example.bearing_id if by_bearing else example.recording or example.digest].append(example)
        fresh = [new for group in groups.values() if (new := [each for each in group if each.digest in fresh_digests])]
        if len(groups) > 1:
            chosen += [example for group in fresh[: math.ceil(len(fresh) / _ONE_IN)] for example in group]
    return chosen


def _held_back(reason: str) -> Activation:
    return Activation(activated=False, reason=f"{reason} {_BY_HAND}")
