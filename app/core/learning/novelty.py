"""Whether a window resembles the training windows of the class that it is about to be given."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.compiled import brief_kernel
from app.core.lazy import lazy
from app.core.learning.domain import Domain
from app.core.learning.scaling import Scaling, Whitening, class_means
from app.core.learning.settings import SETTINGS

_Rows = TypeVar("_Rows", Float32, Float64)


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """The novelty score is a squared Mahalanobis distance from a class's centre, over that class's threshold.

    It is weighted by how sure the classifiers are. A known class at another load drifts away but keeps its scores,
    while a class that was never trained falls between the known ones.
    """

    whitening: Scaling
    centres: Float64
    """(classes, features), after `whitening`."""
    thresholds: Float64
    """(classes,): squared distances."""
    columns: tuple[int, ...] = ()
    """If given, only these features count."""
    logarithmic: bool = False
    """They count by their logarithms: for a view whose features are plain amplitudes."""
    sure_factor: float = SETTINGS.novelty_sure_factor
    """A distance counts in full when the classifiers' lowest score for the class is 0, and for this when it is 1."""

    def __post_init__(self) -> None:
        if (
            self.centres.shape != (*self.thresholds.shape, self.whitening.matrix.shape[1])
            or self.thresholds.ndim != 1
            or self.thresholds.min() <= 0
        ):
            raise ValueError("the centres and the thresholds do not agree")

    @classmethod
    def of(
        cls, rows: Domain, classes: int, columns: tuple[int, ...] = (), logarithmic: bool = False
    ) -> "NoveltyDetector":
        rows = replace(rows, features=_compared(rows.features, columns, logarithmic))
        whitening = Whitening.of(rows)
        scaling = Scaling(rows.features.mean(axis=0), whitening.matrix)
        rows = scaling.of(rows)
        centres, counts = class_means(rows, classes), np.bincount(rows.labels, minlength=classes)
        distances = ((rows.features - centres[rows.labels]) ** 2).sum(axis=1)
        # What each distance would be had its row been left out of the mean and of the covariance (Sherman-Morrison).
        own = counts[rows.labels]
        distances *= (own / np.maximum(own - 1, 1)) ** 2 / (1 - whitening.shares * distances)
        ranges = np.full(classes, float(centres.shape[1]))
        for label in np.flatnonzero(counts):
            ranges[label] = max(np.quantile(distances[rows.labels == label], SETTINGS.novelty_coverage), ranges[label])
        # Few rows understate a class's range.
        thresholds = SETTINGS.novelty_margin * ranges * (1 + SETTINGS.prior_rows / np.maximum(counts, 1))
        return cls(scaling, centres, thresholds, columns, logarithmic)

    def scores(self, features: Float32, class_scores: Float32) -> Float32:
        """Each row's novelty score, for the class that leads in `class_scores` (classifiers, rows, classes)."""
        if class_scores.shape[2] != len(self.thresholds):
            raise ValueError("the scores and the centres are of different classes")
        rows = self.whitening(_compared(features, self.columns, self.logarithmic))
        return _novelty(rows, class_scores, *self._single, self.sure_factor)

    @lazy
    def _single(self) -> tuple[Float32, Float32]:
        return self.centres.astype(np.float32, order="C"), self.thresholds.astype(np.float32)


def _compared(features: _Rows, columns: tuple[int, ...], logarithmic: bool) -> _Rows:
    chosen = features[:, columns] if columns else features
    return np.log(np.abs(chosen) + 1e-30) if logarithmic else chosen


@brief_kernel
def _novelty(rows: Float32, scores: Float32, centres: Float32, thresholds: Float32, sure: float) -> Float32:
    novelty = np.empty(len(rows), np.float32)
    for row in range(len(rows)):
        leader, lead = 0, -np.inf
        for label in range(len(centres)):
            score = 0.0
            for classifier in range(len(scores)):
                score += scores[classifier, row, label]
            if score > lead:
                leader, lead = label, score
        distance = np.float32(0)
        for column in range(rows.shape[1]):
            distance += (rows[row, column] - centres[leader, column]) ** 2
        sureness = 1.0
        for classifier in range(len(scores)):
            sureness = max(min(sureness, scores[classifier, row, leader]), 0.0)
        novelty[row] = min(distance / thresholds[leader] * (1 + (sure - 1) * sureness), 1e30)
    return novelty
