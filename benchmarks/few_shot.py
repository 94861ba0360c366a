"""What the few-shot benchmarks share: recordings cut into windows, draws from them, and scores."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np
from scipy.signal import resample_poly

from app.core.signal import Example, Signal
from app.core.training.evaluation import Scores, scores_of
from benchmarks.harness import REAL_DATA, Api, manifest


@dataclass(frozen=True)
class Windows:
    """Windows of one recording, one a row."""

    label: str
    sample_rate_hz: int
    samples: np.ndarray

    def with_noise(self, random: np.random.Generator) -> "Windows":
        """White noise as strong as each window is: 0 dB."""
        noise = random.standard_normal(self.samples.shape, np.float32) * self.samples.std(axis=1, keepdims=True)
        return replace(self, samples=self.samples + noise)


@dataclass(frozen=True)
class Condition:
    """One load or speed: the windows from the first half of each recording, and those to test on."""

    first_halves: list[Windows]
    tests: list[Windows]

    def draw(self, random: np.random.Generator, count: int, normal: int) -> list[Windows]:
        """`count` windows of each fault, and up to `normal` healthy ones."""
        return [
            replace(half, samples=random.permutation(half.samples)[: normal if half.label == "normal" else count])
            for half in self.first_halves
        ]


def conditions(rig: str, label: str, window_s: float, most_tests: int | None = None) -> dict[str, Condition]:
    """The recordings of a rig that have the column `label`, by their `condition`."""
    found: dict[str, Condition] = defaultdict(lambda: Condition([], []))
    for row in manifest(rig):
        if label in row:
            samples, rate = np.load(REAL_DATA / rig / row["file"]).astype(np.float32), int(row["sample_rate_hz"])
            length = round(window_s * rate)
            count = len(samples) // 2 // length
            first, last = samples[: count * length], samples[-min(count, most_tests or count) * length :]
            found[row["condition"]].first_halves.append(Windows(row[label], rate, first.reshape(-1, length)))
            found[row["condition"]].tests.append(Windows(row[label], rate, last.reshape(-1, length)))
    return dict(found)


def upload_all(api: Api, data_sets: Mapping[str, Sequence[Windows]]) -> None:
    """Each window becomes a recording of its own."""
    jobs = [
        api.start_upload(
            name,
            [
                (row, {"label": windows.label, "sample_rate_hz": windows.sample_rate_hz})
                for windows in data_set
                for row in windows.samples
            ],
        )
        for name, data_set in data_sets.items()
    ]
    for job in jobs:
        api.result(job)


def examples(data: Sequence[Windows]) -> list[Example]:
    """For training in process, as `upload_all` would store them."""
    return [
        Example(Signal(row, windows.sample_rate_hz), windows.label, windows.label, sha256(row).hexdigest())
        for windows in data
        for row in windows.samples
    ]


class Scoreboard:
    """Pairs of a true label and an answer, by case, by who answered, and by run."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, str], list[Scores]] = defaultdict(list)

    def add_model(self, case: str, api: Api, model: str, tests: Sequence[Windows]) -> None:
        pairs = defaultdict(list)
        for windows in tests:
            answer = api.diagnose_batch(windows.samples, sample_rate_hz=windows.sample_rate_hz, model=model)
            for who, labels in {"verdict": answer["labels"], **answer["classifiers"]}.items():
                pairs[who] += [(windows.label, label) for label in labels]
        for who, each in pairs.items():
            self._runs[case, who].append(scores_of(each))

    def add_minirocket(self, case: str, training: Iterable[Windows], tests: Sequence[Windows], seed: int) -> None:
        inputs, truth = stacked(tests)
        answers = minirocket(seed).fit(*stacked(training)).predict(inputs)
        self._runs[case, "MiniRocket"].append(scores_of(list(zip(truth.tolist(), answers.tolist(), strict=True))))

    def show(self) -> None:
        print(f"{'case':34}{'answers of':12}{'accuracy':>9}{'macro-F1':>10}{'right':>16}{'unknown':>9}{'runs':>6}")
        for (case, who), runs in sorted(self._runs.items(), key=lambda item: item[0][0]):
            accuracy, f1 = np.mean([(run.accuracy, run.f1) for run in runs], axis=0)
            right = f"{sum(np.trace(run.confusion) for run in runs)}/{sum(run.count for run in runs)}"
            unknown = sum(row[-1] for run in runs if run.labels[-1] == "unknown" for row in run.confusion)
            print(f"{case:34}{who:12}{accuracy:9.2%}{f1:10.4f}{right:>16}{unknown:9}{len(runs):6}")


def stacked(data: Iterable[Windows]) -> tuple[np.ndarray, np.ndarray]:
    """(windows, 1, samples) at the lowest of their rates, as aeon takes them, and their labels."""
    data = list(data)
    rate = min(windows.sample_rate_hz for windows in data)
    rows = np.vstack([resample_poly(windows.samples, rate, windows.sample_rate_hz, axis=1) for windows in data])
    return rows[:, None].astype(np.float32), np.array([windows.label for windows in data for _ in windows.samples])


def minirocket(seed: int):
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(random_state=seed)
