"""Diagnosis of the UESTC bearings across speeds, through the HTTP API, beside MiniRocket.

python -m benchmarks.across_speeds [--seeds 1]
"""

import argparse
from itertools import permutations

import numpy as np

from benchmarks.few_shot import Condition, Scoreboard, conditions, upload_all
from benchmarks.harness import Api, serve

CASES: dict[str, dict[str, object]] = {
    "auto": {},
    "paper": {"recipe": "paper"},
    "paper without SFTKOS": {"recipe": "paper", "sftkos": False},
    "paper without FPCA-MMD": {"recipe": "paper", "fpca_mmd": False},
}


def measure(api: Api, speeds: dict[str, Condition], seed: int, board: Scoreboard) -> None:
    random = np.random.default_rng(seed)
    data = {
        f"{role}-{speed}-{seed}": condition.draw(random, count, normal=count)
        for speed, condition in speeds.items()
        for role, count in (("source", 50), ("target", 10))
    }
    upload_all(api, data)
    for source, target in permutations(speeds, 2):
        request = {"sources": [f"source-{source}-{seed}"], "target": f"target-{target}-{seed}", "seed": seed}
        jobs = {
            case: api.call("POST", f"/v1/models/a2-{number}/train", request | options)
            for number, (case, options) in enumerate(CASES.items())
        }
        training = [*data[f"source-{source}-{seed}"], *data[f"target-{target}-{seed}"]]
        board.add_minirocket("auto", training, speeds[target].tests, seed)
        for case, job in jobs.items():
            model = api.result(job)["model"]
            board.add_model(case, api, model, speeds[target].tests)
            api.call("DELETE", f"/v1/models/{model}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    arguments, speeds, board = parser.parse_args(), conditions("uestc", "label", 2048 / 20_000), Scoreboard()
    with serve(log_level="warning") as api:
        for seed in range(arguments.seeds):
            measure(api, speeds, seed, board)
    board.show()


if __name__ == "__main__":
    main()
