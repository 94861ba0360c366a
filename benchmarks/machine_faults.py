"""The shipped model on faults of the whole machine, real and simulated. Through the HTTP API.

python -m benchmarks.machine_faults [--in-process] [--alone] [--misses] [--seeds START COUNT] [PART ...]

A simulated machine is read on three named axes if its seed is odd, and otherwise on one radial channel. Its forcing is
declared for two seeds in every four.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, ndimage
from scipy import signal as dsp

from app.core.acquisition import Acquisition
from app.core.bearings import FAULTS, NORMAL
from app.core.faults.findings import BEARING, needs_repair
from app.core.inspection import shipped_model
from app.diagnosis.service import diagnose
from app.models.schemas import ModelRef, Served
from app.signals import SignalFields
from benchmarks import baselines, textbook_machines
from benchmarks.harness import serve
from benchmarks.plant_knowledge import RACES
from benchmarks.rigs import Recording, recordings
from benchmarks.textbook_machines import G_MM_S2, NEIGHBOURS, SOUND, ZONE_C_MM_S

_OF_THE_BEARING = {*FAULTS, BEARING}
_COLUMNS = ("all", "one channel", "three axes", "undeclared", "declared")


class Question(NamedTuple):
    name: str
    """With the truth, which no one who answers reads."""
    channels: Mapping[str | None, np.ndarray]
    """A lone one has the name None."""
    fields: Mapping[str, Any]

    @property
    def acquisition(self) -> Acquisition:
        stated = SignalFields.model_validate(self.fields)
        return Acquisition({name: stated.signal(samples) for name, samples in self.channels.items()})

    @property
    def columns(self) -> tuple[str, ...]:
        return _COLUMNS[0], _COLUMNS[1 + (len(self.channels) > 1)], _COLUMNS[3 + ("forcing" in self.fields)]


class Answer(NamedTuple):
    label: str
    severity: str | None
    findings: dict[str, str]
    """The severity of each fault."""

    @classmethod
    def of(cls, body: Mapping[str, Any]) -> "Answer":
        findings: dict[str, str] = {}
        for one in body["evidence"]["findings"]:
            findings.setdefault(one["fault"], one["severity"])
        return cls(body["label"], body["severity"], findings)

    @property
    def accuses(self) -> bool:
        """Whether it asks for a bearing's repair, in any of its findings."""
        return any(fault in _OF_THE_BEARING and needs_repair(severity) for fault, severity in self.findings.items())

    def __str__(self) -> str:
        found = ", ".join(f"{fault} {severity}" for fault, severity in self.findings.items())
        return f"{self.label} {self.severity} [{found}]"


Ask = Callable[[Question], Answer]


def in_process(question: Question) -> Answer:
    served = Served(ModelRef("default", 1), shipped_model())
    return Answer.of(asdict(diagnose(served, question.acquisition, evidence=True)))


@contextmanager
def through_http() -> Iterator[Ask]:
    with serve(log_level="warning") as api:

        def ask(question: Question) -> Answer:
            channels = question.channels
            signal = {"samples": channels[None]} if None in channels else {"channels": channels}
            return Answer.of(api.call("POST", "/v1/diagnose", {**signal, **question.fields, "evidence": True}))

        yield ask


class _Chart:
    """A wall chart's rules on the spectra of one point, each frequency taken on the channel where it is loudest.

    Velocities are RMS, as shares of the start of zone C. The rules were written with these machines in view.
    """

    def __init__(self, question: Question) -> None:
        signals = question.acquisition.channels
        first = next(iter(signals.values()))
        samples = np.array([one.samples for one in signals.values()])
        self.hz, power = dsp.periodogram(samples, first.sample_rate_hz, "hann")
        self.power = power.max(axis=0) * self.hz[1]
        """In g squared."""
        zone_c = ZONE_C_MM_S[first.machine_class or "medium_rigid"]
        lines = np.sqrt(ndimage.uniform_filter1d(power, 3, axis=1).clip(0) * 3 * self.hz[1])
        lines *= G_MM_S2 / (2 * np.pi * np.maximum(self.hz, 2)) / zone_c
        axial = np.array([name == "axial" for name in signals])
        self.radial, self.axial = lines[~axial].max(axis=0), lines[axial].max(axis=0, initial=0)
        trials = first.rpm / 60 * np.linspace(0.95, 1.05, 401)
        self.shaft_hz = trials[sum(np.interp(number * trials, self.hz, self.radial) for number in (1, 2, 3)).argmax()]
        self.declared = {one.kind: one.order for one in first.forcing}
        high = fft.irfft(fft.rfft(samples) * (self.hz > 1000))
        self.high_g, self.kurtosis = high.std(axis=1).max(), ((high**4).mean(axis=1) / high.var(axis=1) ** 2).max()

    def at(self, order: float, lines: np.ndarray | None = None) -> float:
        near = np.abs(self.hz - order * self.shaft_hz) <= max(self.hz[1], 0.003 * order * self.shaft_hz)
        return (self.radial if lines is None else lines)[near].max(initial=0)

    def explains(self, order: float) -> bool:
        """Whether an order lies within 3% of one of the first harmonics of something declared."""
        return any(abs(number * one / order - 1) < 0.03 for one in self.declared.values() for number in (1, 2, 3))

    def fault(self) -> str | None:
        """The first rule that holds."""
        orders, harmonics = self.hz / self.shaft_hz, [self.at(number) for number in range(1, 11)]
        once, twice = harmonics[:2]
        apart = np.abs(orders - orders.round()) > 3.5 * orders[1]
        belt = self.radial[(orders > 0.12) & (orders < 1.3) & apart].max(initial=0)
        if order := self.declared.get("belt"):
            belt = max(self.at(number * order, self.radial * apart) for number in range(1, 5))
        mains = max(self.at(hz / self.shaft_hz, self.radial * apart) for hz in (100, 120))
        floor = ndimage.median_filter(self.power, 31)
        broadband_g = np.sqrt(floor[self.hz > 500].sum() / np.log(2))
        buffeting = np.sqrt((ndimage.median_filter(self.radial[self.hz < 1000], 15) ** 2).sum() / 3)
        raised = sum(one > max(0.1, 0.15 * once) for one in harmonics[2:])
        fractions = min(self.at(1 / 2), self.at(3 / 2)), min(self.at(1 / 3), self.at(2 / 3), self.at(4 / 3))
        meshing = "gear_mesh" in self.declared or not self.declared
        rules = {
            "looseness": (raised >= 3 and max(harmonics) > 0.6) or max(fractions) > max(0.15, 0.1 * once),
            "electrical": mains > 0.5,
            "misalignment": twice > max(0.5, 0.5 * once) or self.at(1, self.axial) > max(0.7, 0.7 * once),
            "belt": belt > max(0.4, 0.5 * once),
            "unbalance": once > 0.8,
            "cavitation": broadband_g > 0.6 and buffeting > 0.2 and "gear_mesh" not in self.declared,
            "lubrication": broadband_g > 0.6,
            "gear": meshing and (self.high_g > 1 or self.kurtosis > 6),
        }
        return next((fault for fault, holds in rules.items() if holds), None)


def rule_table(question: Question) -> Answer:
    """The chart's fault, and then the bearing's if the peer has strong evidence that no forcing explains."""
    chart = _Chart(question)
    findings = {fault: "plan"} if (fault := chart.fault()) else {}
    at_speed = question._replace(fields={**question.fields, "rpm": 60 * chart.shaft_hz})
    for signal in at_speed.acquisition.channels.values():
        said = baselines.peer(signal)
        if said.severity == "plan" and not chart.explains(signal.orders.signature(said.label)[0]):
            findings[said.label] = said.severity
            break
    return Answer(next(iter(findings), NORMAL), "plan" if findings else "none", findings)


def simulated(condition: str, seed: int, race: str | None = None, declared: bool | None = None) -> Question:
    one = textbook_machines.reading(condition, seed, race)
    declared = seed % 4 >= 2 if declared is None else declared
    told = ("three axes" if seed % 2 else one.radial) + (", declared" if declared else "")
    return Question(
        f"seed {seed}: {one.truth}, {told}",
        one.axes if seed % 2 else {None: one.axes[one.radial]},
        one.fields | ({"forcing": one.forcing} if declared else {}),
    )


def race_of(seed: int) -> str:
    return RACES[seed // 4 % 2]


def _real(one: Recording, **fields: object) -> Question:
    channels = {f"channel {number}": samples for number, samples in enumerate(one.samples, 1)}
    return Question(f"{one.name}: {one.label}, {one.row['condition']}", channels, one.fields | fields)


class Trial(NamedTuple):
    name: str
    columns: tuple[str, ...]
    truth: frozenset[str]
    """The faults that are there."""
    answers: dict[str, Answer]
    """By who gave it, Brinell first."""


Test = Callable[[Answer, frozenset[str]], bool]


@dataclass(frozen=True)
class Bench:
    askers: Mapping[str, Ask]
    seeds: range
    misses: bool

    def trial(self, question: Question, *truth: str) -> Trial:
        answers = {who: ask(question) for who, ask in self.askers.items()}
        return Trial(question.name, question.columns, frozenset(truth), answers)

    def heading(self, text: str, columns: Sequence[str] = _COLUMNS) -> None:
        rivals = list(self.askers)[1:]
        print(f"\n{text}\n{'':44}" + "".join(f"{one:>13}" for one in (*columns, *rivals)))

    def row(
        self,
        title: str,
        trials: Sequence[Trial],
        test: Test,
        *,
        columns: Sequence[str] = _COLUMNS,
        least: float | None = None,
        most: float | None = None,
    ) -> None:
        """Counts the answers that pass `test`: Brinell's in each column, then all of each rival's."""
        own, *rivals = self.askers

        def passed(who: str, column: str = "all") -> list[bool]:
            return [test(one.answers[who], one.truth) for one in trials if column in one.columns]

        cells = [*(passed(own, column) for column in columns), *map(passed, rivals)]
        share = np.mean(passed(own))
        short = share < (least or 0) - 1e-9 or (most is not None and share > most + 1e-9)
        counts = "".join(f"{f'{sum(cell)}/{len(cell)}' if cell else '':>13}" for cell in cells)
        print(f"  {title:42}{counts}{'  NOT MET' * bool(short)}", flush=True)

    def list_misses(self, trials: Iterable[Trial], right: Test) -> None:
        own = next(iter(self.askers))
        for one in trials if self.misses else ():
            if not right(one.answers[own], one.truth):
                print(f"    {one.name} -> {one.answers[own]}")

    def tally(self, trials: Sequence[Trial]) -> None:
        for who in self.askers:
            said = Counter(f"{one.answers[who].label} {one.answers[who].severity}" for one in trials)
            print(f"    {who}:", ", ".join(f"{count} {what}" for what, count in said.most_common()))


def _named(answer: Answer, truth: frozenset[str]) -> bool:
    return answer.label in truth


def _all_found(answer: Answer, truth: frozenset[str]) -> bool:
    return truth <= answer.findings.keys()


def _invented(answer: Answer, truth: frozenset[str]) -> bool:
    """A finding of what is not there. `bearing` is true of any spall."""
    return bool(answer.findings.keys() - truth - ({BEARING} if truth & _OF_THE_BEARING else set()))


def _above_watch(answer: Answer, truth: frozenset[str]) -> bool:
    return needs_repair(answer.severity)


def adi(bench: Bench) -> None:
    whole = _COLUMNS[:1]
    bench.heading("adi: three unnamed axes, medium_rigid (unbalance >= 18 of 20; no normal one above watch)", whole)
    every = recordings("adi")

    def trials(label: str, truth: str) -> list[Trial]:
        return [bench.trial(_real(one, machine_class="medium_rigid"), truth) for one in every if one.label == label]

    bench.row("unbalance named", found := trials("unbalance", "unbalance"), _named, columns=whole, least=0.9)
    bench.list_misses(found, _named)
    bench.row("normal above watch", found := trials(NORMAL, NORMAL), _above_watch, columns=whole, most=0)
    bench.list_misses(found, lambda *pair: not _above_watch(*pair))
    for label in ("misalignment", "bent_shaft"):
        bench.row(f"{label} called misalignment", found := trials(label, "misalignment"), _named, columns=whole)
        bench.tally(found)


def pump(bench: Bench) -> None:
    print("\npump: each recording's four sensors, with no baseline (reported only)")
    for one in recordings("pump"):
        answers = bench.trial(_real(one)).answers
        print(f"  {one.name:24}", "; ".join(f"{who}: {answer}" for who, answer in answers.items()))


def _faults(bench: Bench, spalled: bool, right: Test) -> list[Trial]:
    every = []
    for fault in textbook_machines.FAULTS:
        races = {seed: [race_of(seed)] * spalled for seed in bench.seeds}
        trials = [bench.trial(simulated(fault, seed, *race), fault, *race) for seed, race in races.items()]
        bench.row(fault, trials, right, least=0.9)
        bench.list_misses(trials, right)
        every += trials
    bench.row("every fault", every, right, least=0.9)
    bench.row("with a finding that is not there", every, _invented)
    return every


def alone(bench: Bench) -> None:
    bench.heading("faults: each machine fault alone, named by the label (>= 90%)")
    every = _faults(bench, False, _named)
    bench.row("among the findings", every, _all_found)
    bench.row("bearing accused", every, lambda answer, _: answer.accuses)


def beside(bench: Bench) -> None:
    bench.heading("beside: each machine fault and a race fault, both among the findings (>= 90%)")
    every = _faults(bench, True, _all_found)
    bench.row("the machine fault found", every, lambda answer, truth: _all_found(answer, truth - _OF_THE_BEARING))
    bench.row("the race found", every, lambda answer, truth: _all_found(answer, truth & _OF_THE_BEARING))


def sound(bench: Bench) -> None:
    bench.heading("sound: machines with no machine fault, three times as many (reported only)")
    seeds = range(3 * bench.seeds.start, 3 * bench.seeds.stop)
    trials = [bench.trial(simulated(SOUND, seed), NORMAL) for seed in seeds]
    bench.row("normal", trials, _named)
    bench.row("with any finding", trials, _invented)
    bench.row("above watch", trials, _above_watch)
    bench.tally(trials)
    bench.list_misses(trials, _named)
    trials = [bench.trial(simulated(SOUND, seed, race_of(seed)), race_of(seed)) for seed in bench.seeds]
    bench.row("a race fault alone: named", trials, _named)
    bench.row("with a finding that is not there", trials, _invented)
    bench.list_misses(trials, lambda *pair: _named(*pair) and not _invented(*pair))


def accused(bench: Bench) -> None:
    columns = _COLUMNS[:3]
    for declared, most in ((False, 0.05), (True, 0.01)):
        told = "declared" if declared else "undeclared"
        bench.heading(f"accused: sound bearings found at plan or urgent, {told} (<= {most:.0%})", columns)
        every = []
        for name in NEIGHBOURS:
            trials = [bench.trial(simulated(name, seed, declared=declared)) for seed in bench.seeds]
            bench.row(name, trials, lambda answer, _: answer.accuses, columns=columns)
            bench.list_misses(trials, lambda answer, _: not answer.accuses)
            every += trials
        bench.row("every source", every, lambda answer, _: answer.accuses, columns=columns, most=most)
        bench.row(
            "at any severity", every, lambda said, _: bool(said.findings.keys() & _OF_THE_BEARING), columns=columns
        )


PARTS = {"adi": adi, "pump": pump, "faults": alone, "beside": beside, "sound": sound, "accused": accused}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=" ".join(PARTS))
    parser.add_argument("--in-process", action="store_true", help="Call the core, with no server.")
    parser.add_argument("--alone", action="store_true", help="Leave out the baseline.")
    parser.add_argument("--misses", action="store_true", help="List each miss with its seed, truth and findings.")
    parser.add_argument(
        "--seeds", nargs=2, type=int, default=(0, 40), metavar=("START", "COUNT"), help="The machines of each row."
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(unknown)}")
    start, count = options.seeds
    if start < 0 or count < 1:
        parser.error("--seeds takes a START of 0 or more and a COUNT of 1 or more")
    with nullcontext(in_process) if options.in_process else through_http() as ask:
        askers = {"Brinell": ask} | ({} if options.alone else {"rule table": rule_table})
        for name in options.parts:
            PARTS[name](Bench(askers, range(start, start + count), options.misses))


if __name__ == "__main__":
    main()
