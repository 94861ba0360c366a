"""Affine maps from a view's features to its classifiers' inputs. Each is fitted on training rows only."""

from dataclasses import dataclass, replace

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.lazy import lazy
from app.core.learning.domain import Domain
from app.core.learning.settings import SETTINGS


@dataclass(frozen=True, eq=False)
class Scaling:
    """(features - centre) @ matrix."""

    centre: Float64
    matrix: Float64

    def __post_init__(self) -> None:
        if self.matrix.ndim != 2 or self.centre.shape != self.matrix.shape[:1]:
            raise ValueError("the shapes of a scaling do not agree")

    def __call__(self, features: Float32) -> Float32:
        centre, matrix = self._single
        return np.asarray((features - centre) @ matrix)  # Unlike `dot`, it keeps the GIL for a few rows.

    def of(self, domain: Domain) -> Domain:
        return replace(domain, features=(domain.features - self.centre) @ self.matrix)

    @lazy
    def _single(self) -> tuple[Float32, Float32]:
        return self.centre[None].astype(np.float32), self.matrix.astype(np.float32, order="C")


def unchanged(rows: Domain) -> Scaling:
    return Scaling(np.zeros(rows.features.shape[1]), np.eye(rows.features.shape[1]))


def max_min(rows: Domain) -> Scaling:
    """Each feature from 0 to 1."""
    return Scaling(rows.features.min(axis=0), np.diag(1 / _nonzero(np.ptp(rows.features, axis=0))))


def standard(rows: Domain) -> Scaling:
    """Each feature to a mean of 0 and a standard deviation of 1."""
    return Scaling(rows.features.mean(axis=0), np.diag(1 / _nonzero(rows.features.std(axis=0))))


def discriminant(rows: Domain) -> Scaling:
    """The directions that part the classes, and a few more, with noise alike in all and a total spread of one."""
    means, whitening = class_means(rows), Whitening.of(rows).matrix
    centre = means[np.unique(rows.labels)].mean(axis=0)
    between = (means[np.unique(rows.labels)] - centre) @ whitening
    count = min(max(len(between) - 1, 1), between.shape[1])
    basis = np.linalg.svd(between)[2].T
    rest = (rows.thinned(2000).features - centre) @ whitening @ basis[:, count:]
    extra = np.linalg.eigh(rest.T @ rest)[1][:, ::-1][:, : SETTINGS.extra_directions]
    kept = np.hstack([basis[:, :count], basis[:, count:] @ extra])
    return Scaling(centre, whitening @ kept / np.sqrt((between**2).sum(axis=1).mean() + kept.shape[1]))


@dataclass(frozen=True, slots=True, eq=False)
class Whitening:
    """`matrix` makes the covariance within classes the identity. `shares` is each row's weight in that covariance."""

    matrix: Float64
    shares: Float64

    @classmethod
    def of(cls, rows: Domain) -> "Whitening":
        """The fewer the rows, the less their correlations are believed, and the more the expected spread is."""
        width, freedom = rows.features.shape[1], len(rows) - len(np.unique(rows.labels))
        residuals = rows.features - class_means(rows)[rows.labels]
        shares = rows.balanced().weights / (freedom + SETTINGS.prior_rows)
        covariance = (residuals * shares[:, None]).T @ residuals
        shrinkage = 1 / (1 + freedom / (SETTINGS.shrinkage_rows * width))
        expected = SETTINGS.feature_spread**2 / (1 + freedom / SETTINGS.prior_rows)
        diagonal = shrinkage * covariance.diagonal() + expected
        factor = np.linalg.cholesky((1 - shrinkage) * covariance + np.diag(diagonal))
        return cls(np.linalg.inv(factor).T, (1 - shrinkage) * shares)


def class_means(rows: Domain, classes: int = 0) -> Float64:
    """(classes, features), as far as the highest label at least, with zeros for the classes that have no rows."""
    members = rows.one_hot(max(rows.labels.max() + 1, classes))
    return np.asarray(members.T @ rows.features / _nonzero(members.sum(axis=0))[:, None])


def aligned(source: Domain, target: Domain) -> Domain:
    """`source`, shifted so that the classes which both have lie where the target's do, on average."""
    shared = np.intersect1d(source.labels, target.labels)
    if not len(shared):
        return source
    shift = (class_means(target)[shared] - class_means(source)[shared]).mean(axis=0)
    return replace(source, features=source.features + shift)


def _nonzero(values: Float64) -> Float64:
    return np.where(values > 1e-30, values, 1.0)
