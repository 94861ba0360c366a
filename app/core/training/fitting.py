"""One fit of all of a recipe's classifiers on some recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.core.arrays import Float64, Indices, Mask
from app.core.learning.branch import Branch, Classifier
from app.core.learning.domain import Domain, spread_rows
from app.core.learning.features.framing import Framing
from app.core.learning.features.registry import View
from app.core.learning.features.spectrum import SpectrumView
from app.core.learning.model import Model, OwnClass
from app.core.learning.nimda import fit_nimda
from app.core.learning.reference import HealthySpectra
from app.core.learning.scaling import aligned, class_means
from app.core.learning.svm import fit_svm
from app.core.learning.tk_kelm import fit_tk_kelm, source_trust
from app.core.signal import Example
from app.core.training.data import MOST_INSPECTED, Data, Extractor, healthy, some_of_each
from app.core.training.options import Options
from app.core.training.pseudo_faults import pseudo_faults
from app.core.training.recipes import Plan, plans_for
from app.core.training.references import ReferenceBuilder

_NOVELTY_ROWS = 2000
"""Of each domain."""


@dataclass(frozen=True, slots=True, eq=False)
class Fitted:
    """A branch, with what its report needs. Domains are the sources, then the target."""

    branch: Branch
    trust: Float64
    measured: list[Domain]
    """As the view gave them."""
    adapted: list[Domain]
    """As the classifiers saw them."""


@dataclass(frozen=True, slots=True)
class Fit:
    model: Model
    """Not yet calibrated."""
    branches: list[Fitted]
    sources: list[list[str]]
    """For each branch, the sources that it could read."""
    data: Data
    synthetic: Mask
    """For each of the target's rows in the first branch, whether it is a pseudo-fault's."""
    healthy: dict[str, HealthySpectra | None]
    """Of each source, if the model has a reference."""

    def model_for(self, source: str | None) -> Model:
        """The model as it is for a source's machine, whose own healthy recordings are then the reference."""
        if source is None or (reference := self.model.reference) is None:
            return self.model
        spectra = self.healthy.get(source)
        return replace(self.model, reference=replace(reference, healthy=spectra) if spectra else None)


@dataclass(frozen=True, slots=True)
class Fitter:
    """What stays the same through all the fits of one training."""

    framing: Framing
    options: Options
    extractor: Extractor
    spans_machines: bool
    """Of the whole target, whatever part of it a fold keeps."""

    def fit(self, data: Data, row_limit: int | None = None) -> Fit:
        """`row_limit` thins each domain, for the fits that only serve to score."""
        options, extractor = self.options, self.extractor
        own = data.target
        if options.augmentation != "none":
            own = [*own, *pseudo_faults(data, options.augmentation, options.seed, extractor)]

        def kept(rows: Domain) -> Indices:
            return spread_rows(rows.labels, row_limit or len(rows))

        def measured(view: View, examples: Sequence[Example]) -> Domain:
            rows = extractor.domain(view, examples)
            return rows[kept(rows)]

        fitted, names = [], []
        for plan in plans_for(data, self.framing, options):
            sources = {name: rows for name, each in data.sources.items() if len(rows := measured(plan.view, each))}
            unlabelled = extractor.rows(plan.view, data.unlabelled if options.self_training else [])
            target, classes = measured(plan.view, own), len(extractor.classes)
            fitted.append(fit_branch(plan, [*sources.values()], target, classes, options.seed, unlabelled))
            names.append(list(sources))
        branches = tuple(each.branch for each in fitted)
        own_classes = self._own_classes(data, by_findings=self.spans_machines and branches[-1].portable)
        model = Model(extractor.classes, options.recipe, branches, own_classes, general=not data.target)
        synthetic = kept(extractor.domain(branches[0].view, own)) >= len(extractor.rows(branches[0].view, data.target))
        # A model that has seen every class, and only by its spectrum, declines what is novel without a reference.
        if not (options.recipe == "auto" and (data.lacking() or branches[-1].portable)):
            return Fit(model, fitted, names, data, synthetic, {})
        builder = ReferenceBuilder(SpectrumView(self.framing, level=True), extractor)
        trusted = [data.sources[name] for name, level in zip(names[0], fitted[0].trust, strict=True) if level]
        by_spectrum = [one for one in data.target if any(one.label == own.label for own in own_classes)]
        model = replace(model, reference=builder.reference(by_spectrum, trusted))
        spectra = {name: builder.spectra(examples) for name, examples in data.sources.items() if model.reference}
        return Fit(model, fitted, names, data, synthetic, spectra)

    def _own_classes(self, data: Data, *, by_findings: bool) -> tuple[OwnClass, ...]:
        """The classes that a spectrum alone may name.

        Over several machines a spectrum tells which machine it is as readily as which fault. So with `by_findings`, a
        fault that is found in most of its recordings is left out, and is named only where it is found again.
        """
        own = []
        for label, examples in some_of_each(data.own_examples(), MOST_INSPECTED).items():
            found = [window.faults for example in examples for window in self.extractor.inspected(example.signal)]
            if not (by_findings and healthy(data.target) and 2 * sum(label in each for each in found) > len(found)):
                own.append(OwnClass(label, tuple(sorted({fault for each in found for fault in each}))))
        return tuple(own)


def fit_branch(
    plan: Plan,
    sources: Sequence[Domain],
    target: Domain,
    classes: int,
    seed: int = 0,
    unlabelled: Float64 | None = None,
) -> Fitted:
    """Fit on features, with the default inverse temperature and weight. No source may be empty; the target may."""
    measured = [*sources, target]
    if plan.aligned:
        sources = [aligned(source, target) for source in sources]
    trust = source_trust(sources, target, classes) if plan.weighted else np.ones(len(sources))
    trusted = [target, *(source for source, level in zip(sources, trust, strict=True) if level)]
    pool = Domain.pooled(trusted)
    scaling = plan.scaling(pool)
    adapted = [scaling.of(domain.balanced() if plan.weighted else domain) for domain in [*sources, target]]
    if unlabelled is not None:
        unlabelled = (unlabelled - scaling.centre) @ scaling.matrix
    classifiers = _fit_classifiers(plan, adapted, trust, classes, seed, unlabelled)
    branch = Branch(plan.view, scaling, classifiers, plan.portable)
    if plan.novelty:
        rows = Domain.pooled([domain.thinned(_NOVELTY_ROWS) for domain in trusted])
        branch = replace(branch, novelty=plan.novelty(rows, classes), centres=class_means(pool, classes))
    return Fitted(branch, trust, measured, adapted)


def _fit_classifiers(
    plan: Plan, domains: Sequence[Domain], trust: Float64, classes: int, seed: int, unlabelled: Float64 | None
) -> dict[str, Classifier]:
    *sources, target = domains
    pool = Domain.pooled(domains)
    classifiers: dict[str, Classifier] = {}
    if plan.nida:
        classifiers["nimda"] = fit_nimda(sources, target, classes, plan.nida, seed, trust, majority=not plan.weighted)
    if plan.kelm:
        classifiers["tk_kelm"] = fit_tk_kelm(sources, target, classes, plan.scales(pool), plan.kelm, trust, unlabelled)
    if plan.svm_sigma:
        # The paper's head has no transfer kernel, so the target's few rows are made to count as much as the rest.
        lifted = replace(target, weights=target.weights * max(len(pool) / max(len(target), 1) - 1, 1))
        classifiers["svm"] = fit_svm(Domain.pooled([*sources, lifted]), classes, plan.svm_sigma)
    return classifiers
