"""A trained model: its branches, and the probabilities that they give together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.core import indicators
from app.core.analysis import Analysis
from app.core.arrays import Float64, Mask
from app.core.bearings import NORMAL, FaultOrders
from app.core.learning.branch import Band, Branch, Scored
from app.core.learning.features.cloud import CloudView
from app.core.learning.features.framing import FEWEST_SAMPLES, constant_rows
from app.core.learning.features.order_v1 import OrderViewV1
from app.core.learning.features.spectrum import SpectrumView
from app.core.learning.reference import Change, HealthyReference
from app.core.signal import Signal
from app.errors import InvalidInputError

__all__ = ["Band", "Classification", "Model", "OwnClass", "check_samples"]

_SILENCED = 1e-12
"""What is left of a branch's weight for a novel signal: enough to show a best guess if no other branch answers."""

_ANY_BEARING = FaultOrders(bpfo=3.6, bpfi=5.4, bsf=2.4, ftf=0.4)


@dataclass(frozen=True, slots=True, eq=False)
class Classification:
    """What a model's classifiers make of each recording. One recording is a batch of one."""

    probabilities: Float64
    """(recordings, classes): of each class, supposing that the recording belongs to one of them."""
    classifiers: dict[str, Float64]
    """The same by each classifier alone, over the branches that have it."""
    novel: Mask
    """(recordings,): unlike the training data for every branch that could answer. Its probabilities are a guess."""
    familiar: Mask
    """(recordings,): its spectrum bears its class out. If not, the class rests on harmonics alone."""
    unexplained: frozenset[int] = frozenset()
    """The recordings whose spectra have risen from the machine's healthy ones, and not as their class's does."""

    @classmethod
    def fused(
        cls, scored: Sequence[tuple[Branch, Scored]], shown: Mask | None = None, normal: int = 0
    ) -> "Classification":
        """The weighted mean of the branches' probabilities. A novel recording is left to the portable branches.

        `shown` marks the classes that the machine itself has shown. With it, a portable branch's `normal` means only
        that it sees no fault's harmonics, and the first branch shares that probability out among those classes.
        """
        if len(scored) == 1:
            [(branch, one)] = scored
            probabilities, novel = branch.probabilities(one), one.novelty > 1
            each = {name: probabilities[number] for number, name in enumerate(branch.classifiers)}
            return cls(probabilities[-1], each, novel, np.zeros_like(novel) if branch.portable else ~novel)
        names = list(dict.fromkeys(name for branch, _ in scored for name in branch.classifiers))
        opinions = [branch.probabilities(one) for branch, one in scored]
        familiar = np.all([one.novelty <= 1 for _, one in scored], axis=0)
        if shown is not None:
            familiar &= shown[opinions[0][-1].argmax(axis=1)]
        total, novel = np.zeros((len(names) + 1, *opinions[0].shape[1:])), np.ones_like(familiar)
        for (branch, one), opinion in zip(scored, opinions, strict=True):
            if branch.portable and shown is not None:
                quiet, shares = opinion[..., normal] * familiar, opinions[0][-1] * shown + _SILENCED
                opinion[..., normal] -= quiet
                opinion[:] += quiet[..., None] * shares / shares.sum(axis=1, keepdims=True)
            silent = one.novelty > 1 if branch.portable else ~familiar
            novel &= silent
            weights = branch.weight * np.where(silent, _SILENCED, 1)[:, None]
            total[[*map(names.index, branch.classifiers), -1]] += weights * opinion
        total /= total.sum(axis=2, keepdims=True)
        return cls(total[-1], dict(zip(names, total[:-1], strict=True)), novel, familiar)

    def referred(self, changes: dict[int, Change | None], classes: Sequence[str]) -> "Classification":
        """Held against the machine's healthy spectra: a change ends `normal`, and a fault must be able to cause it."""
        probabilities, familiar, unexplained = self.probabilities.copy(), self.familiar.copy(), set()
        for row, change in changes.items():
            label = classes[probabilities[row].argmax()]
            known = not self.novel[row]
            if change is None:
                familiar[row] |= known and label == NORMAL
            elif known and label == NORMAL and change.label:
                probabilities[row] = (1 - change.confidence) / (len(classes) - 1)
                probabilities[row, classes.index(change.label)], familiar[row] = change.confidence, True
            elif known and label in change.resembled:
                familiar[row] = True
            else:
                familiar[row] = False
                if change.is_rise:
                    unexplained.add(row)
        return replace(self, probabilities=probabilities, familiar=familiar, unexplained=frozenset(unexplained))


@dataclass(frozen=True, slots=True)
class OwnClass:
    """A class that the model's own machine has shown: the target, or the sources if there was none."""

    label: str
    findings: tuple[str, ...]
    """The faults that the shipped model finds in those recordings."""


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    """Immutable, and safe to share between threads."""

    classes: tuple[str, ...]
    recipe: str
    branches: tuple[Branch, ...]
    own_classes: tuple[OwnClass, ...] = ()
    """Empty for the shipped model, and for one that was stored in format 1."""
    reference: HealthyReference | None = None
    general: bool = False
    """It was trained with no target, so it is for any machine."""

    def refusal(self, signal: Signal) -> str | None:
        """Why no branch can read `signal` and what to send instead, or None if one can."""
        first = self.branches[0].view.refusal(signal)
        return first if first and all(branch.view.refusal(signal) for branch in self.branches[1:]) else None

    def classify(self, analysis: Analysis) -> Classification:
        """Of one recording or a batch, by the branches that can read it. Raises the `refusal` if none can."""
        able = [branch for branch in self.branches if not branch.view.refusal(analysis.signal)]
        if not able:
            raise InvalidInputError(self.refusal(analysis.signal))
        scored = [(branch, branch.score(branch.view.features(analysis))) for branch in able]
        if self.own_classes and NORMAL in self.classes and len(able) > 1 and able[-1].portable:
            found = Classification.fused(scored, self._shown, self.classes.index(NORMAL))
        else:
            found = Classification.fused(scored)
        if isinstance(view := able[-1].view, OrderViewV1) and view.reference:  # Its features compare the spectra.
            return replace(found, familiar=~found.novel)
        if not self.reference:
            return found
        sought = not indicators.refusal(analysis.signal)
        if sought:  # A class that the machine has not shown then needs harmonics, or its signature.
            found = replace(found, familiar=found.familiar & self._shown[found.probabilities.argmax(axis=1)])
        return found.referred(self.reference.compare(analysis, sought), self.classes)

    @property
    def _shown(self) -> Mask:
        """(classes,): whether its own machine has shown each."""
        own = {one.label for one in self.own_classes}
        return np.array([label in own for label in self.classes])

    def accounts_for(self, label: str) -> set[str]:
        """The findings beside which the answer `label` stands: those it was taught beside, or to tell it from."""
        own = {one.label: one.findings for one in self.own_classes}
        rivals = self.classes if label in own or not own else (label,)
        return {*rivals, *own.get(label, ()), *own.get(NORMAL, ())}

    def driving_bands(self, analysis: Analysis, probabilities: dict[str, float]) -> list[Band]:
        """The bands that set a recording apart from `normal`, or `normal` from the next class, strongest first.

        `probabilities` are this model's for the recording. Empty for a model that learned nothing about frequency
        bands, and for a signal that is novel to it.
        """
        for branch in self.branches:
            view, centres = branch.view, branch.centres
            if isinstance(view, SpectrumView | CloudView) and centres is not None and not view.refusal(analysis.signal):
                features = view.features(analysis)
                if branch.score(features).novelty[0] > 1:
                    break
                best, other = np.argsort([-probabilities[label] for label in self.classes])[:2]
                if NORMAL in self.classes and self.classes[best] != NORMAL:
                    other = self.classes.index(NORMAL)
                return branch.driving_bands(view.bands(), features[0].mean(axis=0), centres[other], best)
        return []

    def classifier_names(self) -> list[str]:
        return list(dict.fromkeys(name for branch in self.branches for name in branch.classifiers))

    def describe(self) -> dict[str, object]:
        """`sample_rate_hz` and `window` are None for a model that reads a signal at its own rate."""
        views = [
            {"name": branch.view.name, "weight": branch.weight, "classifiers": list(branch.classifiers)}
            | branch.view.describe()
            for branch in self.branches
        ]
        first = {name: views[0].get(name) for name in ("sample_rate_hz", "window")}
        return {"recipe": self.recipe, "classes": list(self.classes), **first, "views": views}

    def warm_up(self) -> None:
        """Compile every kernel that its branches need, so that no request waits for it."""
        noise = np.random.default_rng(0).standard_normal(1 << 14, np.float32)
        rate = max(branch.view.describe().get("sample_rate_hz", 12_000.0) for branch in self.branches)
        analysis = Analysis(Signal(noise, rate, rpm=0.15 * rate, orders=_ANY_BEARING))
        for branch in self.branches:
            if not branch.view.refusal(analysis.signal):
                branch.probabilities(branch.score(branch.view.features(analysis)))


def check_samples(signal: Signal) -> None:
    """Refuse what no model can judge."""
    samples = signal.samples
    if samples.shape[-1] < FEWEST_SAMPLES:
        raise InvalidInputError(
            f"A window of {samples.shape[-1]} samples is too short to diagnose. Send 1024 or more, or a whole second."
        )
    if constant := constant_rows(samples.reshape(-1, samples.shape[-1])):
        what = "The signal" if samples.ndim == 1 else f"Window {constant[0]}"
        raise InvalidInputError(f"{what} is constant, so it holds no vibration. Check the sensor and the channel.")
