"""Which recordings are held out to score a training, and what such a score can show.

Each class is split in the strictest way that its recordings allow. The target's are scored, and the sources' for the
classes that it lacks. Whatever shares samples or a held-out bearing with a scored recording is kept out of that
fold's training, in every domain and every class. A fold that would then train on one class is left out.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from app.core.learning.features.framing import Framing
from app.core.signal import Example
from app.core.training.data import Data, labels_of
from app.core.training.overlap import sharing

FOLDS = 3

Method: TypeAlias = Literal["bearing", "recording", "time", "none"]

_MEANINGS: dict[Method, str] = {
    "bearing": "Held out by physical bearing: every score comes from a bearing that was left out of training.",
    "recording": "Held out by recording: the scores show that the model knows these same bearings again. They are no "
    "evidence about any other bearing. For that, give `bearing_id` and two or more bearings a class.",
    "time": "Not held out: one recording was cut in time, with a gap. That shows only that the model tells these very "
    "recordings apart, which gain or mounting alone can do. It is no evidence about any other recording or bearing.",
    "none": "Not scored: there is too little data to hold any out. Add recordings, or longer ones.",
}


@dataclass(frozen=True, slots=True)
class Split:
    method: Method | Literal["mixed"]
    by_class: dict[str, Method]
    folds: int
    unseen_bearings: bool
    """Whether every score comes from a bearing that was left out."""
    meaning: str


@dataclass(frozen=True, slots=True)
class Fold:
    train: Data
    test: Data


def split(data: Data, framing: Framing) -> tuple[Split, list[Fold]]:
    examples, lacking = data.examples(), data.lacking()
    shared = sharing(examples)
    everywhere, scored = defaultdict(list), defaultdict(list)
    for number, example in enumerate(examples):
        everywhere[example.label].append(number)
        if number < len(data.target) or example.label in lacking:
            scored[example.label].append(number)
    methods: dict[str, Method] = {}
    fold_of: dict[int, int] = {}
    bearings: dict[str | None, int] = {}
    for turn, (label, numbers) in enumerate(sorted(scored.items())):
        methods[label] = _method(examples, numbers, everywhere[label], shared, framing)
        if methods[label] == "bearing":
            _deal_bearings({examples[number].bearing_id for number in numbers}, bearings, turn)
            fold_of |= {number: bearings[examples[number].bearing_id] for number in numbers}

    def folds_of(number: int, turn: int = 0) -> list[int]:
        """Those that may use an example of a class that is not split by bearing: all but its bearing's own."""
        folds = ((turn + step) % FOLDS for step in range(FOLDS))
        return [fold for fold in folds if fold != bearings.get(examples[number].bearing_id)]

    for turn, (label, numbers) in enumerate(sorted(scored.items())):
        if methods[label] == "recording":  # In runs, so that overlapping neighbours mostly stay together.
            keys = [examples[number].recording or number for number in numbers]
            places = {key: at for at, key in enumerate(dict.fromkeys(keys))}
            for number, key in zip(numbers, keys, strict=True):
                allowed = folds_of(number, turn)
                fold_of[number] = allowed[places[key] * len(allowed) // len(places)]
    # Of the recordings of one class that share samples, only the longest is cut in time; the rest are left out.
    timed: set[int] = set()
    for numbers in (numbers for label, numbers in scored.items() if methods[label] == "time"):
        longest = max(numbers, key=lambda number: examples[number].signal.duration_s)
        channels = {
            n for n in numbers if examples[n].recording and examples[n].recording == examples[longest].recording
        }
        timed |= {longest, *channels}
        for number in channels:  # They are all cut at the same times.
            shared[number] -= channels
    folds = []
    for fold in range(FOLDS):
        tested = [number for number, place in fold_of.items() if place == fold]
        barred = {*tested, *(other for number in [*tested, *timed] for other in shared[number])}
        barred |= {number for number, example in enumerate(examples) if bearings.get(example.bearing_id) == fold}
        kept = [[] if number in barred else [example] for number, example in enumerate(examples)]
        test: list[list[Example]] = [[] for _ in examples]
        for number in tested:
            test[number] = [examples[number]]
        for number in sorted(number for number in timed if fold in folds_of(number)):
            test[number], rest = _cut_in_time(examples[number], fold, framing)
            kept[number] = rest if kept[number] else []
        train = _regrouped(data, kept)
        if any(test) and len(labels_of(train.examples())) > 1:
            folds.append(Fold(train, _regrouped(data, test)))
    return _described(methods if folds else dict.fromkeys(methods, "none"), len(folds)), folds


def _method(
    examples: Sequence[Example], scored: list[int], all_of_class: list[int], shared: list[set[int]], framing: Framing
) -> Method:
    longest = max(scored, key=lambda number: examples[number].signal.duration_s)
    apart = not shared[longest].issuperset(set(scored) - {longest})
    bearings = {examples[number].bearing_id for number in scored}
    if apart and len(bearings) > 1 and None not in bearings:
        return "bearing"
    if apart:
        return "recording"
    if len(examples[longest].signal.samples) >= FOLDS * _window(examples[longest], framing):
        return "time"
    return "none" if shared[longest].issuperset(set(all_of_class) - {longest}) else "recording"


def _deal_bearings(own: set[str | None], folds: dict[str | None, int], turn: int) -> None:
    """Give each of one class's bearings that has no fold yet the fold that holds fewest of them."""
    for bearing in sorted(own - folds.keys(), key=str):
        taken = [folds[other] for other in own if other in folds]
        folds[bearing] = min(((turn + step) % FOLDS for step in range(FOLDS)), key=taken.count)


def _window(example: Example, framing: Framing) -> int:
    return round(framing.window * example.signal.sample_rate_hz / framing.sample_rate_hz)


def _cut_in_time(example: Example, fold: int, framing: Framing) -> tuple[list[Example], list[Example]]:
    """This fold's third of a recording, and what is a window or more away from it. Either may be empty."""
    samples, window = example.signal.samples, _window(example, framing)
    start, stop = (len(samples) // window * edge // FOLDS * window for edge in (fold, fold + 1))

    def cut(*stretches: slice) -> list[Example]:
        usable = [samples[part] for part in stretches if len(samples[part]) >= window and np.ptp(samples[part])]
        return [replace(example, signal=example.signal.with_samples(part)) for part in usable]

    rest = cut(slice(max(start - window, 0)), slice(stop + window, None))
    return (cut(slice(start, stop)), rest) if rest else ([], [example])


def _regrouped(data: Data, kept: list[list[Example]]) -> Data:
    """`data` with each example, in the order of `Data.examples`, replaced by what is kept of it."""
    each = iter(kept)
    target = [piece for _ in data.target for piece in next(each)]
    sources = {name: [piece for _ in examples for piece in next(each)] for name, examples in data.sources.items()}
    return replace(data, sources={name: examples for name, examples in sources.items() if examples}, target=target)


def _described(methods: dict[str, Method], folds: int) -> Split:
    used = [method for method in _MEANINGS if method in methods.values()]
    if len(used) == 1:
        return Split(used[0], methods, folds, used == ["bearing"], _MEANINGS[used[0]])
    parts = (f"{', '.join(c for c in methods if methods[c] == method)}. {_MEANINGS[method]}" for method in used)
    return Split("mixed", methods, folds, False, " ".join(f"For {part}" for part in parts))
