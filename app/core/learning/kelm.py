"""The kernel extreme learning machine on a transfer kernel (TK-KELM paper, Eq. 15), for any real outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.core.arrays import Float32, Float64, Indices
from app.core.lazy import lazy
from app.core.learning.domain import Domain, row_blocks, spread_rows
from app.core.learning.forward import rbf_sum
from app.core.learning.transfer_kernel import Scale, TransferKernel

LANDMARKS = 400
"""Up to this many rows the solution is exact. Past it, this many rows span the solution (Nystrom)."""


@dataclass(frozen=True, eq=False)
class RbfExpansion:
    """A weighted sum of RBF kernels about `points` (points, features); `coefficients` is (scales, points, outputs)."""

    scales: tuple[Scale, ...]
    points: Float64
    coefficients: Float64

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or self.coefficients.shape[:-1] != (len(self.scales), len(self.points)):
            raise ValueError("the shapes of a kernel expansion do not agree")

    def predict(self, features: Float64) -> Float64:
        """(rows, outputs), for rows of the target domain."""
        parts = zip(self.scales, self.coefficients, strict=True)
        return np.asarray(sum(scale.kernel(features, self.points) @ weights for scale, weights in parts))

    def scores(self, features: Float32) -> Float32:
        """`predict` in single precision."""
        return rbf_sum(features, *self._single)

    @lazy
    def _single(self) -> tuple[Float32, Indices, Float32, Float32]:
        return (
            self.points.T.astype(np.float32, order="C"),
            np.array([(scale.start, scale.stop) for scale in self.scales], np.intp),
            np.array([-0.5 / scale.sigma**2 for scale in self.scales], np.float32),
            self.coefficients.swapaxes(1, 2).astype(np.float32, order="C"),
        )


def domain_numbers(domains: Sequence[Domain]) -> Indices:
    """For each row of the pooled domains, the number of its own."""
    return np.repeat(np.arange(len(domains)), [len(domain) for domain in domains])


def fit_kelm(
    kernel: TransferKernel, domains: Sequence[Domain], wanted: Float64, cost: float, landmarks: int = LANDMARKS
) -> RbfExpansion:
    """Fit `wanted` (rows, outputs) on `domains`, which are the sources and then the target. `cost` is C."""
    rows, numbers = Domain.pooled(domains), domain_numbers(domains)
    chosen = spread_rows(numbers * (rows.labels.max() + 1) + rows.labels, landmarks)
    points, point_domains = rows.features[chosen], numbers[chosen]
    gram = kernel.matrix(points, point_domains, points, point_domains)
    if len(chosen) == len(rows):
        dual = np.linalg.solve(gram + np.diag(1 / (cost * rows.weights)), wanted)
    else:
        normal = (gram + 1e-6 * np.eye(len(gram))) / cost
        moment = np.zeros((len(gram), wanted.shape[1]))
        for block in row_blocks(len(rows)):
            roots = np.sqrt(rows.weights[block, None])
            cross = roots * kernel.matrix(rows.features[block], numbers[block], points, point_domains)
            normal += cross.T @ cross
            moment += cross.T @ (roots * wanted[block])
        dual = np.linalg.solve(normal, moment)
    to_target = kernel.couplings()[:, -1, point_domains]
    return RbfExpansion(kernel.scales, points, to_target[:, :, None] * dual)
