"""Seeded signals and data sets of any size, and CWRU's few-shot task."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from app.core.bearings import FAULTS, NORMAL
from app.core.simulation import Machine
from benchmarks.across_loads import Run, cwru_loads, planned
from benchmarks.few_shot import Windows
from benchmarks.harness import Api

WINDOW = 1024
BARE = {"sample_rate_hz": 12_000}
WITH_LINES = BARE | {"rpm": 1797, "bearing": "6205"}
"""Enough to seek fault lines, and so to use the order view."""
LABELS = [NORMAL, *FAULTS, *(f"class-{number}" for number in range(5, 50))]

Recordings = Iterator[tuple[np.ndarray, dict[str, object]]]


@cache
def worn(length: int, rate: int = 12_000) -> np.ndarray:
    """Samples of a simulated outer-race fault."""
    machine = Machine.random(7, sample_rate_hz=rate)
    return machine.record((length + 1) / rate, {"outer_race": 2}).samples[:length]


def coloured(recordings: int, *, classes: int = 10, length: int = WINDOW, seed: int = 0, fields=BARE) -> Recordings:
    """A data set of noise in which each class has an echo of its own."""
    random = np.random.default_rng([seed, recordings])
    for number in range(recordings):
        noise, label = random.standard_normal(length + classes, np.float32), number % classes
        yield noise[classes:] + noise[label : label - classes], {"label": LABELS[label], **fields}


def small_model(api: Api, name: str, *, length: int = WINDOW, fields=BARE, recipe: str = "auto") -> None:
    """A data set of four classes, and a model trained on it, both called `name`."""
    api.upload(name, coloured(20, classes=4, length=length, fields=fields))
    api.train(name, target=name, recipe=recipe)


@cache
def cwru_task() -> tuple[dict[str, list[Windows]], Run]:
    """One run at k = 5: its data sets by name, and the run."""
    data, runs = planned(cwru_loads(), seed=0)
    run = next(run for run in runs if run.case == "k5")
    return {name: data[name] for name in (*run.sources, run.target)}, run
