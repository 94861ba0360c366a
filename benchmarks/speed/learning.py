"""Features, fitting and scoring, in process and on one core, each beside its baseline."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pywt
from threadpoolctl import threadpool_limits

from app.core.analysis import Analysis
from app.core.diagnosis import diagnose
from app.core.learning.features.cloud import CloudView, cloud_features
from app.core.learning.nida import NidaSettings, fit_nida
from app.core.learning.scaling import max_min
from app.core.signal import Signal
from app.core.training.data import Data
from app.core.training.options import Options
from app.core.training.training import fitter_for, train
from benchmarks.few_shot import examples, minirocket, stacked
from benchmarks.speed.inputs import cwru_task
from benchmarks.speed.measure import Work, medians, ratio, table
from tests.support import literal

Pair = tuple[str, Work, str, Work, int, str]
"""Our work and the baseline's, each after its name; the windows that one call covers; and the target."""


def batched_pywt(windows: np.ndarray, depth: int) -> list[np.ndarray]:
    nodes, features = windows[:, None], []
    for level in range(depth + 1):
        nodes = np.concatenate(pywt.dwt(nodes, "db4", "periodization"), axis=1) if level else nodes
        mean = nodes.mean(axis=2, keepdims=True)
        deviations = nodes - mean
        entropy = np.sqrt(np.pi / 2) * np.abs(deviations).mean(axis=2)
        features += [mean[:, :, 0], entropy, np.sqrt(np.abs((deviations**2).mean(axis=2) - entropy**2))]
    return features


def _features() -> Iterator[Pair]:
    for count, length, target in (256, 1024, "15x"), (1, 1024, ""), (256, 4369, ""):
        windows = np.random.default_rng(0).standard_normal((count, length), np.float32)
        ours, theirs = (partial(method, windows, 3) for method in (cloud_features, batched_pywt))
        yield f"Cloud features of {count} x {length:,}, a window", ours, "batched `pywt.dwt`", theirs, count, target


def _nida(data: Data) -> Pair:
    fitter = fitter_for(data, Options("paper"))
    view = CloudView(fitter.framing)
    source, target = (fitter.extractor.domain(view, each) for each in (next(iter(data.sources.values())), data.target))
    scaling = max_min(source)
    task = scaling.of(source), scaling.of(target), 10, NidaSettings(tolerance=0), 0
    ours, theirs = partial(fit_nida, *task), partial(literal.algorithm_1, *task)
    return "NiDA, 200 nodes", ours, "literal Algorithm 1", theirs, 1, "50x"


def _classifiers() -> Iterator[Pair]:
    named, run = cwru_task()
    data = Data({name: examples(named[name]) for name in run.sources}, examples(named[run.target]))
    yield _nida(data)
    peer = minirocket(0)
    fit = "MiniRocket `fit`", partial(peer.fit, *stacked(each for data_set in named.values() for each in data_set))
    whole = partial(train, data.sources, data.target, Options())
    yield "One fit of `auto`", lambda: fitter_for(data, Options()).fit(data), *fit, 1, "4x"
    yield "`auto` with its folds and report", whole, *fit, 1, ""
    model, rows = whole().model, stacked(run.tests)[0]
    for name, ours, count in (
        ("One verdict", lambda: diagnose(model, Analysis(Signal(rows[0, 0], 12_000)))[0], 1),
        ("A batch, a window", lambda: diagnose(model, Analysis(Signal(rows[:, 0], 12_000))), len(rows)),
    ):
        yield name, ours, "MiniRocket `predict`", partial(peer.predict, rows[:count]), count, ""


def in_process() -> None:
    columns = "Work", "Brinell", "Baseline", "Its time", "Ratio", "Target"
    with threadpool_limits(1), table("In process, on one core. Fits are of CWRU's few-shot task.", *columns) as row:
        for pairs in (_features, _classifiers):
            for name, ours, baseline, theirs, windows, target in pairs():
                ours_s, theirs_s = (medians(work)[0] / windows for work in (ours, theirs))
                row(name, ours_s, baseline, theirs_s, ratio(theirs_s / ours_s), target)


TABLES = (in_process,)
