"""What a stored version was trained on, and what its training showed that it knows."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from app.core.learning.model import Model
from app.core.signal import Example
from app.core.training.evaluation import Scores, poorly_learned
from app.core.training.fingerprints import recognised
from app.core.training.overlap import sharing
from app.datasets.labels import Spellings, meaning
from app.errors import InvalidInputError, NotFoundError
from app.models import files, versions
from app.models import service as registry
from app.platform.runtime import Runtime


@dataclass(frozen=True)
class History:
    version: int
    model: Model
    """With its classes in the product's spelling."""
    digests: Collection[str]
    examples: list[Example]
    """What is still stored of the recordings that it was trained on."""
    own_examples: list[Example]
    """Those of the machine that it is for: the target's, or the sources' if it had no target."""
    known_classes: set[str]
    fingerprints: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))

    def new_among(self, examples: Sequence[Example]) -> list[Example]:
        """Those that it was not trained on, under any name or in any cut, nor on another channel of."""
        marked = recognised(examples, self.fingerprints)
        fresh = [one for one, seen in zip(examples, marked, strict=True) if not (seen or one.digest in self.digests)]
        new = set(apart_from(fresh, self.examples))
        known_recordings = {example.recording for example in examples if example not in new} - {None}
        return [example for example in examples if example in new and example.recording not in known_recordings]


def history_of(runtime: Runtime, name: str, version: int | None, load: Callable[[str], list[Example]]) -> History:
    """That of one version of a model, or else of its active one. `load` gives a data set's recordings."""
    ref, folder = versions.locate(runtime, name, version)
    model, digests = _respelt(files.load_model(runtime.blobs, folder)), files.trained_on(runtime.blobs, folder)
    request = next(
        (each.training for each in registry.get(runtime, name).versions if each.version == ref.version), None
    )

    def stored(names: Sequence[str | None]) -> list[Example]:
        examples = []
        for dataset in filter(None, names):
            with suppress(InvalidInputError, NotFoundError):
                examples += [each for each in load(dataset) if each.digest in digests]
        return Spellings(model.classes).applied_to(examples)

    sources, target = (request["sources"], request["target"]) if request else ([], None)
    of_sources, of_target = stored(sources), stored([target])
    scores = (files.report(runtime.blobs, folder) or {}).get("held_out")
    known = set(model.classes).difference(map(meaning, poorly_learned(Scores(**scores["verdict"])) if scores else ()))
    own, fingerprints = of_target if target else of_sources, files.fingerprints(runtime.blobs, folder)
    return History(ref.version, model, digests, of_sources + of_target, own, known, fingerprints)


def _respelt(model: Model) -> Model:
    """The model with the product's spelling of its classes, unless two would merge, as `healthy` and `normal` do."""
    classes = tuple(map(meaning, model.classes))
    return replace(model, classes=classes) if len(set(classes)) == len(classes) and classes != model.classes else model


def apart_from(examples: Sequence[Example], others: Sequence[Example]) -> list[Example]:
    """The examples that share no samples with any of the others."""
    if not examples or not others:
        return list(examples)
    shared = sharing([*examples, *others])
    return [example for number, example in enumerate(examples) if max(shared[number], default=0) < len(examples)]
