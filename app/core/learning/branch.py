"""One feature set, with the classifiers that were trained on it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.compiled import brief_kernel
from app.core.learning.features.order_v1 import DEPARTURE_DOUBT
from app.core.learning.features.registry import View
from app.core.learning.kelm import RbfExpansion
from app.core.learning.nimda import Nimda
from app.core.learning.novelty import NoveltyDetector
from app.core.learning.scaling import Scaling
from app.core.learning.settings import SETTINGS
from app.core.learning.tk_kelm import TkKelm

Classifier: TypeAlias = Nimda | TkKelm | RbfExpansion

CLASSIFIERS: dict[str, type[Classifier]] = {"nimda": Nimda, "tk_kelm": TkKelm, "svm": RbfExpansion}
"""By the name that each has in a branch, in answers and in the model file."""

_GRADIENT_STEPS = 8
_MOST_BANDS = 16
_SMALLEST_SHARE_SHOWN = 0.1


class Scored(NamedTuple):
    """A branch's output for some recordings."""

    scores: Float32
    """(classifiers, recordings, classes): near 1 for a recording's class, and near 0 for the others."""
    novelty: Float32
    """(recordings,): the novelty score. Above 1, a recording is unlike its class in training."""
    departure: Float32 | None = None
    """(recordings,): the column of that name, for a branch with a `healthy` class."""


@dataclass(frozen=True, slots=True)
class Band:
    low_hz: float
    high_hz: float
    share: float
    """Its part in all that the bands did for the verdict, from 0 to 1."""


@dataclass(frozen=True, slots=True, eq=False)
class Branch:
    view: View
    scaling: Scaling
    classifiers: dict[str, Classifier]
    """By their names in `CLASSIFIERS`."""
    portable: bool
    """Its features mean the same on any machine, so it still answers when other branches find a signal novel."""
    novelty: NoveltyDetector | None = None
    """Without one, no signal is novel."""
    centres: Float64 | None = None
    """(classes, columns): each class's mean in training, against which a verdict is explained."""
    inverse_temperature: float = SETTINGS.uncalibrated_inverse_temperature
    """Scores times this are log probabilities, up to a constant."""
    weight: float = 1.0
    """In the mean of the probabilities of the branches that can read a signal."""
    confusion: Float64 | None = None
    """(classes, classes): a row for each class that the classifiers give, holding the probability of each true one."""
    healthy: int | None = None
    """The class that loses probability as the view's `departure` column rises. Only `order` version 1 has one."""

    def __post_init__(self) -> None:
        if not (self.classifiers and 0 < self.inverse_temperature <= 1e3 and 1e-9 <= self.weight <= 1e3):
            raise ValueError("a branch needs a classifier, and a positive inverse temperature and weight")
        if self.confusion is not None and not (self.confusion.min() >= 0 and np.allclose(self.confusion.sum(1), 1)):
            raise ValueError("the rows of a branch's confusion are not probabilities")

    def score(self, features: Float32) -> Scored:
        """From (recordings, windows, columns): the mean of the windows' scores, and their median novelty score."""
        recordings, windows, width = features.shape
        rows = np.ascontiguousarray(features).reshape(-1, width)
        inputs = self.scaling(rows)
        scores = np.array([classifier.scores(inputs) for classifier in self.classifiers.values()])
        novelty = self.novelty.scores(rows, scores) if self.novelty else np.zeros(len(rows), np.float32)
        if windows > 1:
            scores = scores.reshape(len(scores), recordings, windows, -1).mean(axis=2)
            novelty = np.median(novelty.reshape(recordings, windows), axis=1)
        if self.healthy is None:
            return Scored(scores, novelty)
        return Scored(scores, novelty, np.median(features[..., self.view.columns.index("departure")], axis=1))

    def probabilities(self, scored: Scored) -> Float64:
        """(classifiers + 1, recordings, classes): by each classifier, and last by their mean score."""
        probabilities = softmax(scored.scores, self.inverse_temperature)
        if scored.departure is not None:
            lost = probabilities[..., self.healthy] * DEPARTURE_DOUBT * scored.departure
            probabilities[..., self.healthy] -= lost
            faults = np.arange(probabilities.shape[2]) != self.healthy
            probabilities[..., faults] += lost[..., None] / faults.sum()
        return probabilities if self.confusion is None else probabilities @ self.confusion

    def driving_bands(self, bands: Float64, features: Float32, baseline: Float64, label: int) -> list[Band]:
        """The bands whose features raise the score of `label` most on the way from `baseline` to `features`.

        This is integrated gradients by finite differences, on the classifiers themselves. `bands` is (columns, 2), in
        Hz.
        """
        top, widths = bands.max(), bands[:, 1] - bands[:, 0]
        slot_hz = max(top / _MOST_BANDS, widths.min())
        slots = np.where(widths <= 1.001 * slot_hz, bands.mean(axis=1) // slot_hz, -1)
        step = (features - baseline) / _GRADIENT_STEPS
        nudges = np.vstack([(slots == np.arange(round(top / slot_hz))[:, None]) * step, np.zeros_like(step)])
        path = (baseline + np.arange(_GRADIENT_STEPS)[:, None, None] * step + nudges).astype(np.float32)
        scores = self._without_votes().score(path.reshape(-1, 1, len(step))).scores.mean(axis=0)[:, label]
        along = scores.reshape(_GRADIENT_STEPS, -1)
        gains = np.maximum((along[:, :-1] - along[:, -1:]).sum(axis=0), 0)
        shares = gains / max(gains.sum(), 1e-9)
        return [
            Band(float(slot * slot_hz), float((slot + 1) * slot_hz), round(float(shares[slot]), 3))
            for slot in np.argsort(-shares)
            if shares[slot] >= min(_SMALLEST_SHARE_SHOWN, shares.max()) > 0
        ]

    def _without_votes(self) -> "Branch":
        """This branch with its NiDAs' scores in place of their votes, which have no gradient."""
        nimda = self.classifiers.get("nimda")
        if isinstance(nimda, Nimda) and nimda.majority:
            return replace(self, classifiers={"nimda": replace(nimda, majority=False)})
        return self


@brief_kernel
def softmax(scores: Float32, inverse_temperature: float) -> Float64:
    """Probabilities from each classifier's scores (classifiers, rows, classes), and then from their mean."""
    classifiers, rows, classes = scores.shape
    probabilities = np.zeros((classifiers + 1, rows, classes))
    for which in range(classifiers + 1):
        for row in range(rows):
            line, top, total = probabilities[which, row], -np.inf, 0.0
            for label in range(classes):
                if which < classifiers:
                    line[label] = scores[which, row, label]
                    probabilities[classifiers, row, label] += line[label] / classifiers
                top = max(top, line[label])
            for label in range(classes):
                line[label] = np.exp(np.float32(inverse_temperature * (line[label] - top)))
                total += line[label]
            for label in range(classes):
                line[label] /= total
    return probabilities
