"""NiMDA: one NiDA for each source and one for the target with itself, and their vote (NiMDA paper, 3.2.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.core.arrays import Float32, Float64
from app.core.lazy import lazy
from app.core.learning.domain import Domain
from app.core.learning.forward import sigmoid_network
from app.core.learning.nida import Nida, NidaSettings, fit_nida

_TIE_BREAK = 0.01
"""The share of the summed scores in a majority vote: with up to 99 members, too little to outweigh one vote."""

_THREADED_FROM = 20_000
"""Rows times candidates at which threads begin to pay. Below it they mostly wait for each other."""


@dataclass(frozen=True, eq=False)
class Nimda:
    members: tuple[Nida, ...]
    weights: Float64
    """alpha of Eq. 2, one for each member, summing to one. The target's own member is last."""
    majority: bool
    """Count the members' votes (Eq. 17) instead of averaging their scores (Eq. 2)."""

    def __post_init__(self) -> None:
        dimensions = {(member.nodes.ndim, member.output.ndim) for member in self.members}
        if self.weights.shape != (len(self.members),) or dimensions != {(2, 2)}:
            raise ValueError("the shapes of an ensemble do not agree")

    def scores(self, features: Float32) -> Float32:
        """(rows, classes): near one for a row's class and near zero for the others."""
        scores = sigmoid_network(features, *self._network)
        if not self.majority:
            return scores
        each = scores.reshape(len(features), len(self.members), -1)
        votes = each.argmax(axis=2)[:, :, None] == np.arange(each.shape[2])
        summed = self.weights @ each
        tie_break = (1 + np.tanh(summed)) / 2
        return np.asarray(self.weights @ votes + _TIE_BREAK * tie_break, np.float32)

    @lazy
    def _network(self) -> tuple[Float32, Float32]:
        """All members as one network. For a majority vote, each has outputs of its own."""
        placing = np.eye(len(self.members)) if self.majority else self.weights[:, None]
        output = np.vstack([np.kron(row, member.output) for row, member in zip(placing, self.members, strict=True)])
        nodes = np.hstack([member.nodes for member in self.members])
        return nodes.astype(np.float32, order="C"), output.T.astype(np.float32, order="C")


def fit_nimda(
    sources: Sequence[Domain],
    target: Domain,
    classes: int,
    settings: NidaSettings,
    seed: int = 0,
    trust: Float64 | None = None,
    majority: bool = False,
) -> Nimda:
    """Fit K + 1 members in parallel. `trust`, from 0 to 1 for each source, weights its member against the target's.

    With no target, the sources together take its place, and a lone source is not also paired with itself.
    """
    from joblib import Parallel, delayed

    if not len(target):
        sources, target, trust = sources if len(sources) > 1 else [], Domain.pooled(sources), None
    weights = np.append(np.ones(len(sources)) if trust is None else trust, 1.0)
    # A member that has never seen a class would always vote against it, so it borrows that class from the others.
    spare = Domain.pooled([domain for domain, weight in zip([*sources, target], weights, strict=True) if weight > 0])
    partners = [
        Domain.pooled([domain, spare[~np.isin(spare.labels, np.union1d(domain.labels, target.labels))]])
        for domain in [*sources, target]
    ]
    threaded = max(map(len, partners)) * settings.candidates >= _THREADED_FROM
    seeds = np.random.SeedSequence(seed).generate_state(len(partners)).tolist()
    # A row cannot be left out of the target's own member, which holds it twice, so that member searches nothing.
    each = [*[settings] * len(sources), replace(settings, search=False)]
    members = Parallel(n_jobs=-1 if threaded else 1, prefer="threads")(
        delayed(fit_nida)(partner, target, classes, *own) for partner, *own in zip(partners, each, seeds, strict=True)
    )
    return Nimda(tuple(members), weights / weights.sum(), majority)
