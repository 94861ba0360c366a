"""A target with no fault samples, through the HTTP API, beside three baselines.

The fair one is the untrained shipped model, which gets the same windows, rpm and bearing: only a gain over it is
transfer. The papers' features and MiniRocket get neither rpm nor bearing.

python -m benchmarks.no_fault_samples [--augmentations ood dcgan none] [--no-baselines] [--seed 0]
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

from app.core.dsp.statistics import moments
from app.core.learning.features.cloud import cloud_features
from app.core.training.evaluation import scores_of
from benchmarks import whole_recordings
from benchmarks.few_shot import Windows, minirocket, stacked
from benchmarks.harness import Api, serve
from benchmarks.rigs import Answer, Recording, calibration, recordings


@dataclass(frozen=True)
class Task:
    """The tasks of one `case` are averaged. The target is the first half of each healthy recording in `machine`."""

    case: str
    name: str
    source: list[Recording]
    machine: list[Recording]

    @property
    def target(self) -> list[Recording]:
        return [one.half(0) for one in self.machine if one.label == "normal"]

    @property
    def tests(self) -> list[Recording]:
        return [one.half(1) if one.label == "normal" else one for one in self.machine]


def tasks() -> Iterator[Task]:
    rigs = {rig: recordings(rig) for rig in ("hit_mfs", "uestc")}
    for (rig, each), target in zip(rigs.items(), (0.97, 0.95), strict=True):
        speeds = sorted({one.row["rpm"] for one in each}, key=float)
        for pair in ((speeds[0], speeds[-1]), (speeds[-1], speeds[0])):
            source, machine = ([one for one in each if one.row["rpm"] == rpm] for rpm in pair)
            yield Task(f"{rig} across speeds (>= {target})", " to ".join(pair), source, machine)
    cwru = [one for one in recordings("cwru") if "ten_class" in one.row]
    for rig, each in rigs.items():
        source, machine = ([one for one in some if one.label != "ball"] for some in (cwru, each))
        yield Task(f"cwru to {rig} (>= 0.95)", "all speeds", source, machine)
    healthy = [one for one in cwru if one.label == "normal"]
    for size in ("007", "014", "021"):
        unseen = [one for one in cwru if one.row["ten_class"].endswith(size)]
        seen = [one for one in cwru if one.label != "normal" and not one.row["ten_class"].endswith(size)]
        source = [*(one.half(0) for one in healthy), *seen]
        yield Task("cwru, an unseen fault size (>= 0.80)", f"{int(size)} mils", source, [*healthy, *unseen])


def through_api(api: Api, task: Task, number: int, augmentations: Sequence[str], seed: int) -> dict[str, list[Answer]]:
    for role, each in (("source", task.source), ("target", task.target)):
        api.upload(f"{role}-{number}", [(one.samples, one.row) for one in each])
    answers = {}
    for augmentation in augmentations:
        model = f"{augmentation}-{number}"
        api.train(model, sources=[f"source-{number}"], target=f"target-{number}", augmentation=augmentation, seed=seed)
        answers[augmentation] = answers_of(api, model, task)
    return answers | {"untrained": answers_of(api, "default", task)}


def answers_of(api: Api, model: str, task: Task) -> list[Answer]:
    batches = [(one, api.diagnose_batch(one.seconds(), model=model, **one.fields)) for one in task.tests]
    return [
        Answer(one, *each) for one, batch in batches for each in zip(batch["labels"], batch["confidences"], strict=True)
    ]


def baselines(task: Task, seed: int) -> dict[str, list[Answer]]:
    """Both are trained on the source and the target together, at the lowest sample rate among them."""
    training = [*task.source, *task.target]
    windows, labels = stacked(Windows(one.label, one.rate, one.seconds()) for one in [*training, *task.tests])
    count, rows = sum(len(one.seconds()) for one in training), np.ascontiguousarray(windows[:, 0])

    features = np.hstack([cloud_features(rows, 3).reshape(len(rows), -1), moments(rows)])
    features = StandardScaler().fit(features[:count]).transform(features)
    classes, numbers = np.unique(labels[:count], return_inverse=True)
    kelm = KernelRidge(alpha=0.1, kernel="rbf").fit(features[:count], np.eye(len(classes))[numbers])

    windows = (windows - windows.mean(axis=2, keepdims=True)) / windows.std(axis=2, keepdims=True)
    given = {
        "papers": classes[kelm.predict(features[count:]).argmax(axis=1)],
        "MiniRocket": minirocket(seed).fit(windows[:count], labels[:count]).predict(windows[count:]),
    }
    tested = [one for one in task.tests for _ in one.seconds()]
    return {
        who: [Answer(one, label, 0.0) for one, label in zip(tested, each.tolist(), strict=True)]
        for who, each in given.items()
    }


def macro_f1(answers: Sequence[Answer]) -> float:
    return scores_of([(one.recording.label, one.label) for one in answers]).f1


def show(results: list[tuple[Task, dict[str, list[Answer]]]]) -> None:
    """Macro-F1 for everyone; counts and misses for the first."""
    names = list(results[0][1])
    print(f"{'':44}" + "".join(f"{name:>11}" for name in names) + f"{'right':>11}")
    for case in dict.fromkeys(task.case for task, _ in results):
        rows = [(task, answers) for task, answers in results if task.case == case]
        print(f"{case:44}" + "".join(f"{np.mean([macro_f1(a[name]) for _, a in rows]):11.3f}" for name in names))
        for task, answers in rows:
            _show_row(task.name, answers)
            if "diagnosable" in task.machine[-1].row:
                kept = {
                    name: [one for one in each if one.recording.row.get("diagnosable", "yes") == "yes"]
                    for name, each in answers.items()
                }
                _show_row("  its diagnosable records", kept)
            if misses := Counter(f"{one.recording.name} as {one.label}" for one in answers[names[0]] if not one.right):
                print("      missed: " + ", ".join(f"{what} ({count})" for what, count in misses.items()))


def _show_row(name: str, answers: dict[str, list[Answer]]) -> None:
    first = next(iter(answers.values()))
    right = f"{sum(one.right for one in first)}/{len(first)}"
    print(f"  {name:42}" + "".join(f"{macro_f1(each):11.3f}" for each in answers.values()) + f"{right:>11}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--augmentations", nargs="+", default=["ood", "dcgan", "none"])
    parser.add_argument("--baselines", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments, results = parser.parse_args(), []
    with serve(log_level="warning") as api:
        of_b = [whole_recordings.answer(api, one) for each in whole_recordings.tested().values() for one in each]
        for number, task in enumerate(tasks()):
            answers = through_api(api, task, number, arguments.augmentations, arguments.seed)
            results.append((task, answers | (baselines(task, arguments.seed) if arguments.baselines else {})))
    show(results)
    trained = [one for _, answers in results for one in answers[arguments.augmentations[0]]]
    print(f"C: {calibration(trained)}\nB and C: {calibration([*of_b, *trained])}")


if __name__ == "__main__":
    main()
