"""The forces that a damaged bearing makes.

Impacts have slip, jitter, Stribeck's load zone, a spall's width and unequal elements. Late damage adds plain harmonics.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.core.arrays import Float64
from app.core.bearings import FaultOrders
from app.core.simulation.structure import Rotation, log_uniform, wander


@dataclass(frozen=True, slots=True)
class Defect:
    """How damage to one part of one bearing sounds, whatever its size."""

    part: str
    slip: float
    """The fraction by which the cage and the elements lag pure rolling, on average."""
    jitter: float
    """The spread of the time between impacts, as a fraction of it. It adds up, so high harmonics smear."""
    scatter: float
    """The spread of the logarithm of the size of the impacts."""
    modulation: float
    """The share of an impact's size that depends on where the defect is in the load zone."""
    load_zone: float
    """Stribeck's load distribution factor: 0.5 loads half the ring."""
    fading: float
    """The spread of the logarithm of slow changes in size, as when a ball's spin axis turns its flaw away."""
    roughness: float
    """The share of the power that comes as bursts of noise, as from a worn spall, and not as clean impacts."""
    width: float
    """The length of a spall, as a fraction of the time between impacts. An element strikes going in and coming out."""
    entry: float
    """The size of the impact going in, against that coming out."""
    unevenness: float
    """The spread of the logarithm of the impacts of different elements, which recurs with every turn of the cage."""
    asymmetry: float
    """How much softer an element strikes one race than the other."""

    @classmethod
    def random(cls, rng: np.random.Generator, part: str) -> Self:
        # A fixed defect is modulated only by a load that turns: unbalance or looseness.
        modulation = (
            rng.uniform(0.1, 1) if part in ("inner_race", "ball") else rng.uniform(0, 0.8) * (rng.random() < 0.5)
        )
        return cls(
            part=part,
            slip=rng.uniform(0, 0.038)
            if rng.random() < 0.1
            else float(np.clip(rng.normal(0.001, 0.005), -0.012, 0.015)),
            jitter=log_uniform(rng, 0.003, 0.08) if part == "ball" else log_uniform(rng, 0.0005, 0.015),
            scatter=log_uniform(rng, 0.02, 0.6),
            modulation=modulation,
            load_zone=rng.uniform(0.25, 0.9),
            fading=rng.uniform(0, 1.3 if part == "ball" else 0.3),
            roughness=rng.uniform(0, 1) * (rng.random() < 0.4),
            width=log_uniform(rng, 0.02, 0.3),
            entry=rng.random() * (rng.random() < 0.5),
            unevenness=0.6 * rng.random() ** 2 * part.endswith("race"),
            asymmetry=rng.uniform(0, 0.7) if part == "ball" else 0.0,
        )

    def force(self, rng: np.random.Generator, rotation: Rotation, orders: FaultOrders) -> Float64:
        """The force at each sample, with an RMS of about one over a long recording."""
        order, carrier = orders.slipped(self.slip).signature(self.part)
        turns = rotation.turns
        impacts = np.arange(int(turns[0] * order) - 2, int(turns[-1] * order) + 4)
        angles = impacts / order
        count = len(angles)
        angles = np.sort(angles + np.cumsum(rng.normal(0, self.jitter / order, count)))
        sizes = np.exp(self.scatter * rng.standard_normal(count) + self.fading * wander(rng, angles, 6.0))
        sizes *= 1 - self.modulation + self.modulation * self._load(angles * (carrier or 1.0))
        elements = max(round(orders.bpfo + orders.bpfi), 1)
        sizes *= rng.lognormal(0, self.unevenness, elements)[impacts % elements]
        sizes[::2] *= 1 - self.asymmetry
        sizes /= np.sqrt(self._mean_square())
        samples_per_impact = len(turns) / max((turns[-1] - turns[0]) * order, 1e-9)
        clean = sizes * np.sqrt(1.5 * samples_per_impact * (1 - self.roughness) / (1 + self.entry**2))
        force = rotation.impulses(np.append(angles, angles - self.width / order), np.append(clean, -self.entry * clean))
        if self.roughness:
            latest = np.maximum(np.searchsorted(angles, turns) - 1, 0)
            decay = 0.2 * self.roughness  # Of the time between impacts.
            burst = sizes[latest] * np.exp(-np.abs(turns - angles[latest]) * order / decay)
            force += np.sqrt(2 * self.roughness / decay) * burst * rng.standard_normal(len(turns))
        return force

    def _load(self, turns: Float64) -> Float64:
        """Stribeck's load on a ball this many turns from the middle of the load zone."""
        return np.asarray(np.maximum(1 - (1 - np.cos(2 * np.pi * turns)) / (2 * self.load_zone), 0) ** 1.5)

    def _mean_square(self) -> float:
        loaded = 1 - self.modulation + self.modulation * self._load(np.arange(32) / 32)
        random = np.exp(2 * self.scatter**2 + self.fading**2)
        return float(np.mean(loaded**2) * random * (1 + (1 - self.asymmetry) ** 2) / 2)
