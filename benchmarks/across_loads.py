"""Few-shot diagnosis of CWRU's ten classes across loads, through the HTTP API, beside MiniRocket.

python -m benchmarks.across_loads [--seeds 20] [--cases paper k5 k1 noise untrained]
"""

import argparse
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from benchmarks.few_shot import Condition, Scoreboard, Windows, conditions, upload_all
from benchmarks.harness import Api, serve

CASES = {
    "paper": "paper, one source",
    "k5": "auto, k = 5",
    "k1": "auto, k = 1",
    "noise": "auto, k = 5, noise at 0 dB",
    "untrained": "auto, k = 5, an untrained class",
}
"""In the last, one class is left out of training and tested alone, so every answer should be `unknown`."""


@dataclass(frozen=True)
class Run:
    case: str
    sources: list[str]
    target: str
    tests: list[Windows]


def cwru_loads() -> dict[str, Condition]:
    return conditions("cwru", "ten_class", 1024 / 12_000, most_tests=30)


def planned(loads: dict[str, Condition], seed: int) -> tuple[dict[str, list[Windows]], list[Run]]:
    """One seed's data sets, by name, and its runs."""
    random = np.random.default_rng(seed)
    data, runs = {}, []

    def named(kind: str, *of: str) -> list[str]:
        return [f"{kind}-{load}-{seed}" for load in of]

    labels = sorted(windows.label for windows in next(iter(loads.values())).tests)
    left_out = labels[seed % len(labels)]
    for load, condition in loads.items():
        five = condition.draw(random, 5, normal=25)
        others = [other for other in loads if other != load]
        kinds = {
            "k5": ("k5", five, condition.tests),
            "k1": ("k5", condition.draw(random, 1, normal=5), condition.tests),
            "noise": ("noise", *([each.with_noise(random) for each in part] for part in (five, condition.tests))),
            "untrained": (
                "untrained",
                [windows for windows in five if windows.label != left_out],
                [windows for windows in condition.tests if windows.label == left_out],
            ),
        }
        for case, (sources, training, tests) in kinds.items():
            [target] = named(case, load)
            data[target] = training
            runs.append(Run(case, named(sources, *others), target, tests))
    runs += [Run("paper", named("k5", a), *named("k5", b), loads[b].tests) for a, b in permutations(loads, 2)]
    return data, runs


def measure(api: Api, loads: dict[str, Condition], seed: int, cases: list[str], board: Scoreboard) -> None:
    data, runs = planned(loads, seed)
    runs = [run for run in runs if run.case in cases]
    upload_all(api, {name: data[name] for run in runs for name in (*run.sources, run.target)})
    jobs = []
    for number, run in enumerate(runs):
        recipe = "paper" if run.case == "paper" else "auto"
        request = {"sources": run.sources, "target": run.target, "recipe": recipe, "seed": seed}
        jobs.append(api.call("POST", f"/v1/models/a-{seed}-{number}/train", request))
    for run in runs:  # While the service trains.
        if run.case not in ("paper", "untrained"):
            training = [windows for name in (*run.sources, run.target) for windows in data[name]]
            board.add_minirocket(CASES[run.case], training, run.tests, seed)
    for run, job in zip(runs, jobs, strict=True):
        model = api.result(job)["model"]
        board.add_model(CASES[run.case], api, model, run.tests)
        api.call("DELETE", f"/v1/models/{model}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments, loads, board = parser.parse_args(), cwru_loads(), Scoreboard()
    with serve(log_level="warning") as api:
        for seed in range(arguments.seeds):
            measure(api, loads, seed, arguments.cases, board)
    board.show()


if __name__ == "__main__":
    main()
