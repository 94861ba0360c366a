"""Labelled recordings from several kinds of plant, each described as badly as a user would describe it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from scipy import fft

from app.core.bearings import FAULTS, NORMAL, FaultOrders, Geometry
from app.core.faults.findings import MACHINE_FAULTS
from app.core.severity import BOUNDARIES_MM_S
from app.core.signal import Direction, Signal
from app.core.simulation.defects import Defect
from app.core.simulation.disturbances import Harmonics, falling, late_damage, load_passing, waviness
from app.core.simulation.drive_train import LIMIT_MM_S, LOUDEST_G, DriveTrain
from app.core.simulation.machine import PREVALENCE, Disturbance, Machine, random_bearing, random_disturbances
from app.core.simulation.structure import log_uniform

SHARES = {NORMAL: 0.4, "outer_race": 0.2, "inner_race": 0.2, "ball": 0.17, "cage": 0.03}
"""How often each condition is drawn. Cages fail least."""

_BEARINGS = [None] * 5 + ["6205", "6203", "6203", "MaFaulDa"]
"""Mostly random ones. Those of eight balls get more than their share, since their peaks hide by the shaft's."""
_RACES = ("outer_race", "inner_race")
_LONGEST = 40_000
"""Samples in a recording, to bound the cost of one."""
_MACHINE_SHARES = np.array([3, 3, 3, 6, 3, 3, 3, 3]) / 27
"""Of each of `MACHINE_FAULTS`. A gear fails in two ways."""
_RESIDUAL = {"unbalance": 0.7, "misalignment": 0.4, "looseness": 0.25, "electrical": 0.6, "belt": 0.55}
"""The faults that are judged by their velocity, each with the most severity that a sound machine has."""
_WORST = {"unbalance": 18, "cavitation": 30, "lubrication": 20}
_CLASSES = [None] * 4 + ["medium_rigid"] * 3 + [*BOUNDARIES_MM_S]
_DIRECTIONS = get_args(Direction)


@dataclass(frozen=True)
class Plant:
    """One kind of plant: a source domain of the shipped model."""

    rpm: tuple[float, float]
    prevalence: Mapping[Disturbance, float]
    variable_speed: float
    """The share of its machines whose speed changes within a recording, or is known only as a range."""


PLANTS = {
    "pumps": Plant(
        (950, 3600), {"shaft": 1, "mains": 0.8, "vanes": 0.8, "neighbour": 0.3, "rub": 0.15, "knocking": 0.1}, 0.05
    ),
    "drives": Plant((400, 3600), {"shaft": 1, "drive": 0.9, "mains": 0.4, "vanes": 0.3, "rub": 0.1}, 0.6),
    "gearboxes": Plant(
        (100, 1800), {"shaft": 1, "gear": 1, "neighbour": 0.5, "mains": 0.3, "rub": 0.3, "knocking": 0.4}, 0.2
    ),
    "fans": Plant((400, 3000), {"shaft": 1, "belt": 0.7, "vanes": 0.6, "neighbour": 0.5, "mains": 0.3}, 0.2),
    "compressors": Plant((500, 3000), {"shaft": 1, "pulses": 0.6, "belt": 0.2, "mains": 0.4, "rub": 0.2}, 0.2),
    "mixed": Plant((300, 3600), {**PREVALENCE, "belt": 0.08, "pulses": 0.06, "knocking": 0.12}, 0.25),
}


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    """A recording as it was described, and the truth about it."""

    signal: Signal
    label: str
    faults_hz: dict[str, float]
    """The frequency at which each damaged part is struck, at the mean speed."""
    rpm: float
    described: bool
    """Whether the bearing that was stated is the one in the machine."""


def draw(
    seed: int, label: str, plant: Plant = PLANTS["mixed"], disturbances: dict[Disturbance, float] | None = None
) -> Case:
    """A recording in this condition, of any bearing at any speed, rate and length."""
    rng = np.random.default_rng([seed, 2])
    rpm, revolutions = log_uniform(rng, *plant.rpm), log_uniform(rng, *((6.5, 20) if rng.random() < 0.2 else (20, 190)))
    samples_per_revolution = min(log_uniform(rng, 200, 2500), _LONGEST / revolutions)
    machine = Machine.random(
        seed,
        bearing=rng.choice(np.array(_BEARINGS)),
        rpm=rpm,
        sample_rate_hz=samples_per_revolution * rpm / 60,
        disturbances=disturbances or random_disturbances(rng, 30 if rng.random() < 0.5 else 8, plant.prevalence),
    )
    machine, faults, faults_hz = _with_bearing(rng, machine, label)
    variable = rng.random() < plant.variable_speed
    if variable and rng.random() < 0.3:
        machine = replace(machine, speed_drift=log_uniform(rng, 0.003, 0.03))
    signal = machine.record(
        revolutions * 60 / rpm,
        faults,
        knocks=int(rng.poisson(2)) * (rng.random() < 0.15),
        ramp=rng.uniform(-0.3, 0.3) * (variable and rng.random() < 0.5),
    )
    if rng.random() < 0.05:
        signal = _low_passed(signal, rng.uniform(25, 60) * rpm / 60)
    signal, described = _with_stated_bearing(rng, _with_stated_speed(rng, signal, variable))
    return Case(replace(signal, unit="g" if rng.random() < 0.7 else None), label, faults_hz, rpm, described)


def draw_train(seed: int, label: str, plant: Plant = PLANTS["mixed"]) -> tuple[list[Case], list[dict[str, float]]]:
    """One or three simultaneous channels of a whole machine, and for each the severity there of every machine fault.

    `label` is its bearing's condition. The severities are against the limit of its own class.
    """
    rng = np.random.default_rng([seed, 7])
    present = {
        str(name) for name in rng.choice(MACHINE_FAULTS, rng.choice(4, p=[0.22, 0.5, 0.23, 0.05]), p=_MACHINE_SHARES)
    }
    train = DriveTrain.random(
        seed,
        "gear" in present or rng.random() < 0.6 * plant.prevalence.get("gear", 0.2),
        "belt" in present or rng.random() < plant.prevalence.get("belt", 0.1),
        rng.random() < (0.9 if "cavitation" in present else 0.3 + 0.5 * plant.prevalence.get("vanes", 0.2)),
    )
    if train.belt_order and rng.random() < 0.3:  # More than their share hide where looseness has its fractions.
        train = replace(train, belt_order=rng.normal(1, 0.025) / max(round(1 / train.belt_order), 2))
    rpm = log_uniform(rng, max(plant.rpm[0], 250), plant.rpm[1])
    if rng.random() < 0.6:  # An induction motor on the mains.
        rpm = 60 * train.line_hz / max(round(60 * train.line_hz / rpm), 1) * (1 - log_uniform(rng, 0.003, 0.05))
    rate = log_uniform(rng, *((2500, 10_000) if rng.random() < 0.15 else (10_000, 52_000)))
    duration_s = min(max(log_uniform(rng, 0.5, 4) if rng.random() < 0.9 else 0.25, 7 * 60 / rpm), 190 * 60 / rpm)
    rate = min(rate, 1.3 * _LONGEST / duration_s)
    machine_class = rng.choice(np.array(_CLASSES))
    scale = BOUNDARIES_MM_S[machine_class or "medium_rigid"][1] / LIMIT_MM_S
    others: dict[Disturbance, float] = {
        "shaft": 1,
        "mains": 0.4,
        "drive": 0.15,
        "neighbour": 0.25,
        "pulses": 0.16,
        "rub": 0.15 * (not train.teeth),
    }
    machine = Machine.random(
        seed,
        bearing=rng.choice(np.array(_BEARINGS)),
        rpm=rpm,
        sample_rate_hz=rate,
        disturbances=random_disturbances(rng, 6, others),
    )
    noise_g = min(max(rpm, 1200), 3600) / 1800 * log_uniform(rng, *((0.3, 1) if rng.random() < 0.07 else (0.015, 0.3)))
    quiet = (tone.scaled(min(1, 0.4 * scale / noise_g / tone.mm_s_per_g(rpm))) for tone in machine.tones)
    machine = replace(machine, noise_g=noise_g, tones=(*quiet, *_strays(rng, machine, scale / noise_g)), train=train)
    machine, faults, faults_hz = _with_bearing(rng, machine, label)
    machine = replace(machine, noise_g=noise_g / float(np.hypot(1, machine.rolling_noise)))  # As drawn, in all.
    loudest_g = LOUDEST_G * (4 if rng.random() < 0.2 else 1)
    faults = {part: min(severity, loudest_g / machine.noise_g) for part, severity in faults.items()}

    severities = {name: log_uniform(rng, most / 12, most) for name, most in _RESIDUAL.items()}
    severities = {name: one for name, one in severities.items() if name != "belt" or train.belt_order}
    for name in sorted(present):
        severities[name] = log_uniform(rng, 0.9, _WORST.get(name, 10) if rng.random() < 0.55 else 3.5)
    for name in sorted(severities.keys() & _RESIDUAL):
        faults[name] = severities[name] * scale
    faults |= {name: severities[name] for name in sorted(present - _RESIDUAL.keys())}
    for name in sorted(present & {"cavitation", "lubrication"}):
        damage = max(faults.get(part, 0) for part in FAULTS) * machine.noise_g
        severities[name] = faults[name] = max(faults[name], 2 * damage)  # Or it could not be heard.
    if "gear" in faults:
        faults["gear"] *= max(machine.rolling_noise, 1) ** 0.5

    variable = rng.random() < plant.variable_speed / 2
    ramp = rng.uniform(-0.2, 0.2) * (variable and rng.random() < 0.3)
    directions = _DIRECTIONS if rng.random() < 0.3 else (rng.choice(_DIRECTIONS, p=[0.6, 0.33, 0.07]),)
    signals = [machine.record(duration_s, faults, ramp=ramp, direction=direction) for direction in directions]
    stated, described = _with_stated_bearing(rng, _with_stated_speed(rng, signals[0], variable))
    stated = replace(
        stated,
        unit="g" if rng.random() < 0.85 else None,
        machine_class=machine_class,
        forcing=train.forcing if rng.random() < 0.4 else (),
        line_frequency_hz=round(train.line_hz, -1) if rng.random() < 0.3 else None,
    )
    named = rng.random() < (0.7 if len(directions) > 1 else 0.3)
    cases, heard = [], []
    for signal, direction in zip(signals, directions, strict=True):
        own = replace(stated, samples=signal.samples, direction=direction if named else None)
        cases.append(Case(own, label, faults_hz, rpm, described))
        heard.append({name: train.fault(name, one, rpm, noise_g, direction)[1] for name, one in severities.items()})
    return cases, heard


def _strays(rng: np.random.Generator, machine: Machine, scale: float) -> list[Harmonics]:
    """Tones below and about shaft speed that are no fault: the next machine's, and the faint ones of a cage."""
    each = (
        (0.12, log_uniform(rng, 0.65, 6), falling(3, rng.uniform(1, 3)), log_uniform(rng, 0.2, 3.5)),
        (0.1, rng.uniform(0.15, 0.65), falling(3, rng.uniform(0, 3)), log_uniform(rng, 0.1, 1)),
        (0.35, machine.orders.ftf, falling(6, rng.uniform(-1, 0.5)), log_uniform(rng, 0.01, 0.5)),
    )
    tones = [
        (Harmonics.of(rng, shape, 1, order=order), mm_s) for share, order, shape, mm_s in each if rng.random() < share
    ]
    return [tone.scaled(scale * mm_s / tone.mm_s_per_g(machine.rpm)) for tone, mm_s in tones]


def _with_bearing(
    rng: np.random.Generator, machine: Machine, label: str
) -> tuple[Machine, dict[str, float], dict[str, float]]:
    """The machine with its bearing's own noise and tones, each part's severity, and the damaged parts' frequencies."""
    rpm = machine.rpm
    faults, damaged, defects = _damage(rng, label, dict(machine.defects))
    if rng.random() < 0.15:  # A preloaded bearing on a regulated drive runs like a clock.
        defects = {part: replace(one, jitter=0.0, scatter=0.01, fading=0.0) for part, one in defects.items()}
        machine = replace(machine, speed_drift=0.0)
    orders, tones = machine.orders.slipped(defects["cage"].slip), list(machine.tones)
    if rng.random() < 0.75:
        rolling, swells = log_uniform(rng, 0.5, 4), tuple(load_passing(rng, orders))
        machine = replace(machine, rolling_noise=rolling, rolling_modulations=swells)
        if rng.random() < 0.4:  # It may be most of the machine's noise.
            machine = replace(machine, modulations=(*machine.modulations, *swells))
        faults = {part: severity * max(rolling, 1) for part, severity in faults.items()}
    if rng.random() < 0.6:
        own = waviness(rng, orders, log_uniform(rng, 0.05, 2))
        velocity = machine.noise_g * np.linalg.norm([tone.mm_s_per_g(rpm) for tone in own])
        tones += [tone.scaled(min(1, 0.25 / velocity)) for tone in own]
    if label in _RACES and rng.random() < 0.25:
        velocity = log_uniform(rng, 0.8, 8) / machine.noise_g
        tones.append(late_damage(rng, orders.signature(label)[0], rpm, velocity))
        if rng.random() < 0.8:  # By then its edges are worn round, and the impacts have merged into noise.
            defects[label] = replace(defects[label], jitter=log_uniform(rng, 0.03, 0.3), roughness=1.0)
            faults = faults if rng.random() < 0.4 else {}
    faults_hz = {part: orders.signature(part)[0] * rpm / 60 for part in damaged}
    return replace(machine, defects=defects, tones=tuple(tones)), faults, faults_hz


def _damage(
    rng: np.random.Generator, label: str, defects: dict[str, Defect]
) -> tuple[dict[str, float], list[str], dict[str, Defect]]:
    """The severity of each part, those that are damaged, and how each sounds."""
    faults = {race: log_uniform(rng, 0.02, 0.1) for race in _RACES if rng.random() < 0.2}  # No raceway is perfect.
    if label == NORMAL:
        return faults, [], defects
    faults[label], damaged = log_uniform(rng, 0.5, 60 if rng.random() < 0.6 else 3), [label]
    if rng.random() < 0.25:  # Debris from one part dents another.
        other = str(rng.choice([race for race in _RACES if race != label]))
        faults[other] = faults[label] * (share := rng.uniform(0.05, 1))
        damaged += [other] * (share > 0.3 and faults[other] > 0.5)
    if label == "ball" and rng.random() < 0.45:  # It tumbles, and strikes at no steady rate.
        defects[label] = replace(defects[label], jitter=log_uniform(rng, 0.04, 0.35))
    return faults, damaged, defects


def _low_passed(signal: Signal, top_hz: float) -> Signal:
    """As a velocity meter records it."""
    spectrum = fft.rfft(signal.samples)
    spectrum /= np.sqrt(1 + (fft.rfftfreq(len(signal.samples), 1 / signal.sample_rate_hz) / top_hz) ** 16)
    return signal.with_samples(fft.irfft(spectrum, len(signal.samples)))


def _with_stated_speed(rng: np.random.Generator, signal: Signal, variable: bool) -> Signal:
    assert signal.rpm
    chance = rng.random()
    if chance < (0.6 if variable else 0.05):
        ratio, place = rng.uniform(1.3, 2.5), rng.random()
        return replace(signal, rpm=None, rpm_range=(signal.rpm / ratio**place, signal.rpm * ratio ** (1 - place)))
    if chance > 0.97:
        return replace(signal, rpm=None if chance > 0.985 else signal.rpm * log_uniform(rng, 0.5, 2))
    tolerance = None if rng.random() < 0.8 else rng.choice([0.005, 0.03, 0.08])
    error = rng.uniform(-1, 1) * (tolerance or 0.1) * rng.choice([0.1, 1])
    return replace(signal, rpm=signal.rpm * (1 + error), rpm_tolerance=tolerance)


def _with_stated_bearing(rng: np.random.Generator, signal: Signal) -> tuple[Signal, bool]:
    """Stated exactly, not at all, as another make's, or as the few geometries that its designation allows."""
    assert signal.orders
    chance, elements = rng.random(), round(signal.orders.bpfo + signal.orders.bpfi)
    ratio = (signal.orders.bpfi - signal.orders.bpfo) / elements
    if chance < 0.5:
        return signal, True
    if chance < 0.7:
        return replace(signal, orders=None), False
    if chance < 0.85:
        count = max(elements + int(rng.choice([-2, -1, 1, 2])), 5)
        other = Geometry(count, ratio * (elements / count) ** rng.uniform(0.5, 1), 1).orders()
        return replace(signal, orders=other if rng.random() < 0.7 else random_bearing(rng)), False
    counts = rng.permutation(np.arange(3) + elements - rng.integers(3)).tolist()
    guesses: list[FaultOrders] = [
        Geometry(count, ratio * (elements / count) ** 0.7 * rng.normal(1, 0.04), 1).orders() for count in counts
    ]
    return replace(signal, orders=guesses[0], alternatives=tuple(guesses[1:])), True
