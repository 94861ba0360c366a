"""The shipped model on whole recordings, through the HTTP API, beside the peer and a plain rule.

python -m benchmarks.whole_recordings
"""

from app.core.analysis import Analysis
from app.core.bearings import FAULTS
from benchmarks import baselines
from benchmarks.harness import Api, serve
from benchmarks.rigs import Answer, Recording, calibration, recordings


def tested() -> dict[str, list[Recording]]:
    uestc = [one for one in recordings("uestc") if one.label != "ball"]
    return {"cwru": recordings("cwru"), "hit_mfs": recordings("hit_mfs"), "uestc": uestc}


def answer(api: Api, recording: Recording) -> Answer:
    verdict = api.diagnose(recording.samples, **recording.fields)
    return Answer(recording, verdict["label"], verdict["confidence"])


def counts(answers: dict[str, list[Answer]]) -> dict[str, str]:
    def right(some: list[Answer]) -> str:
        return f"{sum(one.right for one in some)}/{len(some)}"

    faulty = [one for one in answers["cwru"] if one.recording.label != "normal"]
    diagnosable = [one for one in faulty if one.recording.row["diagnosable"] == "yes"]
    misplaced = sum(one.label in FAULTS and not one.right for one in faulty)
    return {
        "cwru, diagnosable records named (>= 42)": right(diagnosable),
        "cwru, healthy records normal (all)": right(
            [one for one in answers["cwru"] if one.recording.label == "normal"]
        ),
        "cwru, faults given a wrong location (<= 3)": f"{misplaced}/{len(faulty)}",
        "hit_mfs (all)": right(answers["hit_mfs"]),
        "uestc without its ball fault (all)": right(answers["uestc"]),
    }


def main() -> None:
    rigs = tested()
    with serve(log_level="warning") as api:
        ours = {rig: [answer(api, one) for one in each] for rig, each in rigs.items()}
    found = {id(one): baselines.candidates(Analysis(one.signal)) for each in rigs.values() for one in each}
    plain = baselines.simulated_rule()
    hindsight = baselines.best_rule((found[id(one)], {one.label}) for each in rigs.values() for one in each)
    rivals = {
        "peer": lambda one: baselines.peer(one.signal),
        "plain rule": lambda one: plain(found[id(one)]),
        "hindsight": lambda one: hindsight(found[id(one)]),
    }
    columns = {"Brinell": counts(ours)} | {
        name: counts({rig: [Answer(one, rival(one).label, 0.0) for one in each] for rig, each in rigs.items()})
        for name, rival in rivals.items()
    }
    print(f"plain rule: {plain}\nwith hindsight: {hindsight}")
    print(f"{'case (target)':46}" + "".join(f"{name:>12}" for name in columns))
    for case in columns["Brinell"]:
        print(f"{case:46}" + "".join(f"{column[case]:>12}" for column in columns.values()))
    every = [one for each in ours.values() for one in each]
    print(calibration(every))
    for one in every:
        if not one.right:
            row = one.recording.row
            print(f"  {row['file']}: {row['label']} given as {one.label} at {one.confidence:.2f}", end="")
            print(f" (diagnosable: {row['diagnosable']})" if "diagnosable" in row else "")


if __name__ == "__main__":
    main()
