"""Checking labels against what does not depend on them: the fault frequencies, and a model of the sources alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from app.core import indicators
from app.core.bearings import FAULTS, NORMAL, UNKNOWN
from app.core.faults.findings import BEARING, BEARING_FAULTS, MACHINE_FAULTS
from app.core.signal import Example
from app.core.training.data import MOST_INSPECTED, Data, Extractor, labels_of, some_of_each
from app.core.training.fusion import by_recording
from app.core.training.held_out import Answer


class Doubt(NamedTuple):
    text: str
    grave: bool
    """Whether it is reason enough not to use the model."""


def label_doubts(data: Data, extractor: Extractor, by_sources: Sequence[Answer]) -> Iterator[Doubt]:
    """`by_sources` are the answers on the target's recordings of a model that was trained without them."""
    physics, sources = _shown(data.target, extractor), _likeliest(by_sources)
    swapped = _swapped(physics)
    for label, shown in physics.items():
        if shown == label or (shown in (NORMAL, BEARING) and label not in swapped):
            continue
        agreed = sources.get(label) == shown
        text = f"The target's recordings labelled `{label}` show {_described(shown)}"
        text += f", and a model of the sources calls them `{shown}` too" * agreed
        text += ". The labels look swapped" * (label in swapped)
        # A damaged ball soon marks the races, and a sound bearing can show their frequencies faintly.
        yield Doubt(f"{text}. Check them.", label in swapped or (agreed and label not in ("ball", NORMAL)))
    if unseen := sorted(_swapped(sources) - swapped):
        yield Doubt(f"The sources and the target have {listed(unseen)} swapped. Check the labels of both.", False)
    for name, examples in data.sources.items():
        if wrong := sorted(_swapped(_shown(examples, extractor))):
            text = f"By their fault frequencies, {listed(wrong)} are swapped in {name}. Check its labels."
            yield Doubt(text, not labels_of(data.target).issuperset(wrong))


def listed(labels: Iterable[str]) -> str:
    *others, last = (f"`{label}`" for label in labels)
    return f"{', '.join(others)} and {last}" if others else last


def _described(shown: str) -> str:
    return "no fault frequency" if shown == NORMAL else f"the frequencies of `{shown}`"


def _shown(examples: Sequence[Example], extractor: Extractor) -> dict[str, str]:
    """For each label that the shipped model could give, what most of its recordings show."""
    votes = []
    for label, chosen in some_of_each(examples, MOST_INSPECTED).items():
        if label not in (NORMAL, *FAULTS, *MACHINE_FAULTS):
            continue
        kind = MACHINE_FAULTS if label in MACHINE_FAULTS else BEARING_FAULTS
        for channels in by_recording(one for one in chosen if not indicators.refusal(one.signal)):
            windows = (window for one in channels for window in extractor.inspected(one.signal))
            found = Counter(fault for window in windows for fault in window.faults if fault in kind)
            votes.append((label, label if label in found else max(found, key=found.__getitem__, default=NORMAL)))
    return _majorities(votes)


def _likeliest(answers: Sequence[Answer]) -> dict[str, str]:
    """For each label, the class that the classifiers themselves give most of its windows, where they answer."""
    return _majorities(
        (one.example.label, UNKNOWN if each.label == UNKNOWN else each.likeliest)
        for one in answers
        for each in one.verdicts
    )


def _majorities(votes: Iterable[tuple[str, str]]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for label, vote in votes:
        counts[label][vote] += 1
    return {label: vote for label, each in counts.items() for vote, count in each.items() if 2 * count > each.total()}


def _swapped(taken_for: Mapping[str, str]) -> set[str]:
    """The labels that are taken for one another, in pairs or round a longer loop."""
    wrong = {label: other for label, other in taken_for.items() if other != label}
    for _ in taken_for:
        wrong = {label: other for label, other in wrong.items() if other in wrong and label in wrong.values()}
    return set(wrong)
