"""The shipped model on real recordings, told only what a plant knows. Through the HTTP API.

python -m benchmarks.plant_knowledge [--in-process] [--alone] [PART ...]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import fft
from scipy import signal as dsp

from app.core.analysis import Analysis
from app.core.bearings import FAULTS, NORMAL, Geometry
from app.core.diagnosis import diagnose
from app.core.evidence import evidence
from app.core.faults.findings import BEARING, SEVERITIES, needs_repair
from app.core.inspection import shipped_model
from app.core.units import STANDARD_GRAVITY
from benchmarks import baselines
from benchmarks.baselines import Opinion
from benchmarks.harness import REAL_DATA, manifest, serve
from benchmarks.rigs import SURE, Recording, recordings

SECONDS = 4
RACES = ("outer_race", "inner_race")
_ORDERS = ("bpfo", "bpfi", "bsf", "ftf")
_OTHER_MAKE = dict(zip(_ORDERS, (2.62, 4.38, 1.87, 0.374), strict=True))
_NO_BEARING, _NO_SPEED = dict.fromkeys(("bearing", *_ORDERS)), dict.fromkeys(("rpm", "rpm_tolerance"))
_VELOCITY_RATE_HZ = 2560

Ask = Callable[[Recording], dict[str, Any]]
"""Gives the body that `/v1/diagnose` answers with."""


def stating(one: Recording, **fields: object) -> Recording:
    """With these fields in place of the manifest's. None leaves one out."""
    return replace(one, row={name: value for name, value in (one.row | fields).items() if value is not None})


def rpm_off(one: Recording, error: float) -> Recording:
    return stating(one, rpm=float(one.row["rpm"]) * (1 + error))


def in_a_range(one: Recording, sign: int) -> Recording:
    lowest = float(one.row["rpm"]) * (0.6 if sign > 0 else 0.85)
    return stating(one, **_NO_SPEED, rpm_min=lowest, rpm_max=2 * lowest)


def ramped(one: Recording, sign: int) -> Recording:
    """Played from 10% too slow to 10% too fast, or the reverse. The mean speed stays."""
    time, fine = np.linspace(0, 1, len(one.samples)), dsp.resample_poly(one.samples - one.samples.mean(), 4, 1)
    places = 4 * (len(time) - 1) * (time + sign * 0.1 * time * (time - 1))
    return replace(one, samples=np.interp(places, np.arange(len(fine)), fine).astype(np.float32))


def as_velocity(one: Recording) -> Recording:
    """From 10 Hz to 1 kHz, as a vibration meter gives it. A recording with no unit is taken to be in g."""
    hz = fft.rfftfreq(len(one.samples), 1 / one.rate)
    gain = ((hz >= 10) & (hz <= 1000)) * 1e3 * STANDARD_GRAVITY / (2j * np.pi * np.maximum(hz, 1))
    length = round(len(one.samples) * _VELOCITY_RATE_HZ / one.rate)
    samples = fft.irfft(fft.rfft(one.signal.samples) * gain, length) * length / len(one.samples)
    return stating(replace(one, samples=samples.astype(np.float32)), unit="mm/s", sample_rate_hz=_VELOCITY_RATE_HZ)


class Case(NamedTuple):
    told: Callable[[Recording, int], Recording]
    """The recording as the plant gives it. The second argument is the sign of the error."""
    named: bool
    """Whether the part must be named. If not, `bearing` is right too."""
    target: float | None = None
    """The share of the damaged that must be right."""


CASES = {
    "manifest": Case(lambda one, sign: one, True, 0.93),
    "rpm-off": Case(lambda one, sign: rpm_off(one, 0.08 * sign), True, 0.9),
    "range": Case(in_a_range, True, 0.85),
    "ramp": Case(ramped, True, 0.85),
    "no-bearing": Case(lambda one, sign: stating(rpm_off(one, 0.05 * sign), **_NO_BEARING), False, 0.9),
    "another-make": Case(lambda one, sign: stating(one, bearing=None, **_OTHER_MAKE), False, 0.9),
    "nothing": Case(lambda one, sign: stating(one, **_NO_SPEED, **_NO_BEARING), False),
    "velocity": Case(lambda one, sign: as_velocity(one), True),
}


def measured(balls: bool = True) -> list[Recording]:
    """The damaged, then the sound, then the ball faults: each cut to its first channel and first seconds."""
    every = [
        replace(one, samples=np.atleast_2d(one.samples)[0, : SECONDS * one.rate].copy())
        for rig in ("cwru", "hit_mfs", "uestc", "adi")
        for one in recordings(rig)
        if (balls if one.label == "ball" else one.row.get("diagnosable", "yes") == "yes")
    ]
    return sorted(every, key=lambda one: (one.label == "ball", one.label not in RACES))


def told_as(name: str, every: Sequence[Recording]) -> list[Recording]:
    """As one of `CASES` gives them. Errors alternate in sign."""
    return [CASES[name].told(one, 1 - 2 * (number % 2)) for number, one in enumerate(every)]


def right_labels(one: Recording, named: bool) -> set[str]:
    return {NORMAL} if one.label not in FAULTS else {one.label} if named else {one.label, BEARING}


class Score(NamedTuple):
    """Recordings, each with the opinion of it."""

    damaged: list[tuple[Recording, Opinion]]
    missed: list[tuple[Recording, Opinion]]
    cleared: list[tuple[Recording, Opinion]]
    sound: list[tuple[Recording, Opinion]]
    flagged: list[tuple[Recording, Opinion]]
    """Sound, but given a bearing label at any severity."""
    accused: list[tuple[Recording, Opinion]]
    normal: list[tuple[Recording, Opinion]]
    troubled: list[tuple[Recording, Opinion]]
    """Labelled `normal`, but answered neither `normal` nor at `watch`."""

    @classmethod
    def of(cls, told: Sequence[Recording], opinions: Sequence[Opinion], case: Case) -> "Score":
        pairs = list(zip(told, opinions, strict=True))
        damaged = [(one, said) for one, said in pairs if one.label in RACES]
        sound = [(one, said) for one, said in pairs if one.label not in FAULTS]
        flagged = [(one, said) for one, said in sound if said.label in (*FAULTS, BEARING)]
        normal = [(one, said) for one, said in sound if one.label == NORMAL]
        return cls(
            damaged,
            [(one, said) for one, said in damaged if said.label not in right_labels(one, case.named)],
            [(one, said) for one, said in damaged if said.label == NORMAL],
            sound,
            flagged,
            [(one, said) for one, said in flagged if needs_repair(said.severity)],
            normal,
            [(one, said) for one, said in normal if said.label != NORMAL and said.severity != "watch"],
        )

    def shortfalls(self, target: float) -> list[str]:
        limits = [
            ("missed", self.damaged, 1 - target),
            ("cleared", self.damaged, 0.05),
            ("accused", self.sound, 0.01),
            ("troubled", self.normal, 0.15),
        ]
        return [name for name, among, share in limits if len(getattr(self, name)) > share * len(among) + 1e-9]

    def __str__(self) -> str:
        counts = [
            (len(self.damaged) - len(self.missed), self.damaged),
            (len(self.cleared), self.damaged),
            (len(self.flagged), self.sound),
            (len(self.accused), self.sound),
            (len(self.normal) - len(self.troubled), self.normal),
        ]
        return "".join(f"{f'{count}/{len(among)}':>10}" for count, among in counts)


def in_process(one: Recording) -> dict[str, Any]:
    analysis = Analysis(one.signal)
    verdict = diagnose(shipped_model(), analysis)[0]
    return asdict(verdict) | {"evidence": asdict(evidence(analysis, shipped_model(), verdict))}


@contextmanager
def through_http() -> Iterator[Ask]:
    with serve(log_level="warning") as api:
        yield lambda one: api.diagnose(one.samples, **one.fields, evidence=True)


def cases(ask: Ask, names: Sequence[str], alone: bool) -> None:
    every = measured()
    rivals = {} if alone else _rivals(every, names)
    print(f"\n{'':24}{'right':>10}{'cleared':>10}{'flagged':>10}{'accused':>10}{'normal or watch':>17}")
    for name in names:
        case, told = CASES[name], told_as(name, every)
        answers = [ask(one) for one in told]
        score = Score.of(told, [Opinion(one["label"], one["severity"]) for one in answers], case)
        goal = f">= {case.target:.0%} {'named' if case.named else 'found'}" if case.target else "reported only"
        short = case.target and score.shortfalls(case.target)
        print(f"\n{name} ({goal})" + (f": NOT MET, too many {' and '.join(short)}" if short else ""))
        print(f"  {'Brinell':22}{score}")
        for rival, opinions in rivals.get(name, {}).items():
            print(f"  {rival:22}{Score.of(told, opinions, case)}")
        balls = (answer["label"] for one, answer in zip(told, answers, strict=True) if one.label == "ball")
        print(f"  ball faults: {_tally(balls)}\n  calibration: {_calibration(told, answers)}")
        for what in ("missed", "flagged", "troubled") if case.target else ("cleared", "flagged"):
            if failed := getattr(score, what):
                print(f"  {what}:", "; ".join(f"{one.name} {said.label} {said.severity}" for one, said in failed))


def _rivals(every: Sequence[Recording], names: Sequence[str]) -> dict[str, dict[str, list[Opinion]]]:
    """By case, and then by baseline. Hindsight chooses one rule for all the cases that are run."""
    found = {name: [baselines.candidates(Analysis(one.signal)) for one in told_as(name, every)] for name in names}
    rules = {"plain rule": baselines.simulated_rule()}
    rules["rule with hindsight"] = baselines.best_rule(
        (families, right_labels(one, CASES[name].named))
        for name in [name for name in names if CASES[name].target] or names
        for one, families in zip(every, found[name], strict=True)
        if one.label != "ball"
    )
    print(*(f"{name}: {rule}" for name, rule in rules.items()), sep="\n")
    return {
        name: {"peer": [baselines.peer(one.signal) for one in told_as(name, every)]}
        | {rival: list(map(rule, found[name])) for rival, rule in rules.items()}
        for name in names
    }


def _calibration(told: Sequence[Recording], answers: Sequence[dict[str, Any]]) -> str:
    """Of the answers that speak of the bearing. `bearing` claims no part, so it is right of any damage."""
    claims = [
        (answer["confidence"], answer["label"] in right_labels(one, named=False))
        for one, answer in zip(told, answers, strict=True)
        if answer["label"] in (NORMAL, BEARING, *FAULTS)
    ]
    confidences, right = np.array(claims).reshape(-1, 2).T
    bins = [(confidences > low) & (confidences <= high) for low, high in pairwise((0, 0.7, SURE, 1))]
    return ", ".join(
        f"{right[rows].sum():.0f}/{rows.sum()} right at a mean of {confidences[rows].mean():.2f}"
        for rows in bins
        if rows.any()
    )


def _tally(values: Iterator[object]) -> str:
    return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common())


def _summary(answer: dict[str, Any]) -> str:
    speed, seen = answer["evidence"]["speed"], answer["evidence"]
    text = f"{answer['label']}, {answer['severity']}"
    if speed:
        text += (
            f", {speed['rpm']:.0f} rpm +-{speed['doubt']:.1%} ({speed['lowest_rpm']:.0f}-{speed['highest_rpm']:.0f})"
        )
    orders = [f"{one['fault']} at {one['found_order']}" for one in (*seen["findings"], *seen["unexplained"])]
    return ", ".join([text, *orders]) + (f": {answer['reason'].split('. ')[0]}" if answer["reason"] else "")


def turbine(ask: Ask) -> None:
    print("\nturbine: three damaged bearings. A missing BSF and FTF are those that BPFO and BPFI imply.")
    for one in recordings("turbine"):
        outer, inner = float(one.row["bpfo"]), float(one.row["bpfi"])
        implied = Geometry(round(outer + inner), inner - outer, inner + outer).orders()
        one = replace(one, row={"bsf": implied.bsf, "ftf": implied.ftf} | one.row)
        for samples in (one.samples[: SECONDS * one.rate], one.samples):
            print(f"  {one.name}, {len(samples) / one.rate:.0f} s: {_summary(ask(replace(one, samples=samples)))}")


def motor_ramps(ask: Ask) -> None:
    print(
        "\nmotor_ramps: a healthy motor from standstill, stated as 300 to 3,000 rpm. Its first axis, two seconds each."
    )
    for one in recordings("motor_ramps"):
        print(f"  {one.name}, {one.row['condition']}")
        for start in range(0, one.samples.shape[1] // one.rate - 1, 2):
            part = replace(one, samples=one.samples[0, start * one.rate : (start + 2) * one.rate])
            print(f"    from {start} s: {_summary(ask(stating(part, rpm_min=300, rpm_max=3000)))}")


def runs(ask: Ask) -> None:
    print("\nSeverity along each run to failure, reading by reading: . none, w watch, p plan, U urgent, ? not graded")
    marks = dict(zip((*SEVERITIES, None), ".wpU?", strict=True))
    for row in manifest("runs"):
        readings = np.load(REAL_DATA / "runs" / row["file"])["milli_g"]
        ims, onset = row["file"].startswith("ims"), int(row["quiet_until"])
        running = len(readings) - 2 * ims  # IMS ends with two readings of a stopped rig.
        stages = np.linspace(0, onset - 1, 20), np.linspace(onset, running - 1, 50)
        answers = [
            [ask(Recording(readings[number].astype(np.float32) / 1000, row | {"unit": "g"})) for number in numbers]
            for numbers in (stage.astype(int) for stage in stages)
        ]
        quiet, after = ("".join(marks[one["severity"]] for one in stage) for stage in answers)
        print(f"  {row['file'].removesuffix('.npz'):14} quiet {quiet} then {after}", end=" ")
        print(_tally(one["label"] for one in answers[1]))


REPORTS = {"turbine": turbine, "motor_ramps": motor_ramps, "runs": runs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=[*CASES, *REPORTS], help=" ".join([*CASES, *REPORTS]))
    parser.add_argument("--in-process", action="store_true", help="Call the core, with no server.")
    parser.add_argument("--alone", action="store_true", help="Leave out the baselines.")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*CASES, *REPORTS}:
        parser.error(f"there is no part called {', '.join(unknown)}")
    with nullcontext(in_process) if options.in_process else through_http() as ask:
        if names := [name for name in CASES if name in options.parts]:
            cases(ask, names, options.alone)
        for name in options.parts:
            if name in REPORTS:
                REPORTS[name](ask)


if __name__ == "__main__":
    main()
