"""The recordings of one training, and their features."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from app.core.analysis import Analysis
from app.core.arrays import Float32, Float64
from app.core.bearings import NORMAL
from app.core.faults.findings import BEARING_FAULTS
from app.core.inspection import find_faults
from app.core.learning.domain import Domain
from app.core.learning.features.order import OrderView, features_of, windows_in
from app.core.learning.features.registry import View
from app.core.signal import Example, Signal

_Result = TypeVar("_Result")

MOST_INSPECTED = 24
"""Recordings of one class of one domain in which the shipped model's findings are counted."""


@dataclass(frozen=True, slots=True)
class Data:
    sources: dict[str, list[Example]]
    target: list[Example]
    unlabelled: list[Example] = field(default_factory=list)
    """More of the target, for TK-KELM to label by itself."""

    def source_examples(self) -> list[Example]:
        return [example for examples in self.sources.values() for example in examples]

    def examples(self) -> list[Example]:
        """All that are labelled, the target's first."""
        return [*self.target, *self.source_examples()]

    def own_examples(self) -> list[Example]:
        """Those of the machine that the model is for: the target's, or the sources' if there is none."""
        return self.target or self.source_examples()

    def is_own(self, source: str | None) -> bool:
        """Whether that source, or the target for None, is of the machine that the model is for."""
        return source is None or not self.target

    def spans_machines(self) -> bool:
        """Whether the target has several kinds of bearing or several healthy bearings, as a plant's findings do."""
        kinds = {example.signal.orders for example in self.target} - {None}
        return len(kinds) > 1 or len({example.bearing_id for example in healthy(self.target)} - {None}) > 1

    def lacking(self) -> set[str]:
        """The classes that only the sources have."""
        return labels_of(self.source_examples()) - labels_of(self.target)


def labels_of(examples: Sequence[Example]) -> set[str]:
    return {example.label for example in examples}


def healthy(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if example.label == NORMAL]


def some_of_each(examples: Sequence[Example], most: int) -> dict[str, list[Example]]:
    """By label, at most so many, evenly spaced."""
    by_label = defaultdict(list)
    for example in examples:
        by_label[example.label].append(example)
    return {label: each[:: -(-len(each) // most)] for label, each in sorted(by_label.items())}


class Inspected(NamedTuple):
    """One window of the order view, or a whole recording that the view cannot read."""

    features: Float32 | None
    faults: list[str]
    """Those that the shipped model finds, most severe first."""
    rpm: float | None


def _inspected(analysis: Analysis) -> list[Inspected]:
    readable = not OrderView().refusal(analysis.signal)
    return [
        Inspected(features_of(one) if readable else None, [each.fault for each in find_faults(one)], one.rpm)
        for one in (windows_in(analysis) if readable else [analysis])
    ]


@dataclass(frozen=True, slots=True)
class _Features:
    """`view.features` as a key that is the same for equal views."""

    view: View

    def __call__(self, analysis: Analysis) -> Float32:
        return self.view.features(analysis)


class Extractor:
    """Measures each signal once, however many fits it is in. Calls `tick` as it goes, which may raise to cancel.

    It keeps results, and only the latest analysis, since an analysis holds spectra that are larger than its signal.
    """

    def __init__(self, classes: Sequence[str], tick: Callable[[], None]) -> None:
        self.classes, self.tick = tuple(classes), tick
        self._numbers = {label: number for number, label in enumerate(classes)}
        self._results: dict[Hashable, dict[Signal, Any]] = defaultdict(dict)
        self._analysis_of = lru_cache(maxsize=1)(Analysis)

    def once(self, compute: Callable[[Analysis], _Result], signal: Signal) -> _Result:
        """`compute` of the signal's analysis, remembered."""
        results: dict[Signal, _Result] = self._results[compute]
        if signal not in results:
            self.tick()
            results[signal] = self._analysis_of(signal).once(compute)
        return results[signal]

    def inspected(self, signal: Signal) -> list[Inspected]:
        return self.once(_inspected, signal)

    def features(self, view: View, signal: Signal) -> Float32:
        """(windows, features)."""
        if isinstance(view, OrderView):
            return np.array([window.features for window in self.inspected(signal)])
        return np.asarray(self.once(_Features(view), signal)[0])

    def rows(self, view: View, examples: Sequence[Example]) -> Float64:
        """(windows, features) of those of `examples` that the view can read."""
        return self._stacked(view, examples)[0]

    def domain(self, view: View, examples: Sequence[Example]) -> Domain:
        rows, labels = self._stacked(view, examples)
        return Domain.of(rows, np.array([self._numbers[label] for label in labels], np.intp))

    def _stacked(self, view: View, examples: Sequence[Example]) -> tuple[Float64, list[str]]:
        readable = [example for example in examples if not view.refusal(example.signal)]
        rows = np.concatenate([np.empty((0, len(view.columns))), *(self.features(view, e.signal) for e in readable)])
        return rows, [label for example in readable for label in self._taught(view, example)]

    def _taught(self, view: View, example: Example) -> list[str]:
        """Each window's label. To the order view one that shows no damage is `normal`, or noise would be a fault."""
        if not (isinstance(view, OrderView) and NORMAL in self.classes):
            return [example.label] * len(self.features(view, example.signal))
        found = (set(window.faults).intersection(BEARING_FAULTS) for window in self.inspected(example.signal))
        return [example.label if damage else NORMAL for damage in found]
