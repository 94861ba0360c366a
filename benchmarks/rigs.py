"""Real recordings with their speed and bearing, and the score of confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.core.signal import Signal
from app.signals import SignalFields
from benchmarks.harness import REAL_DATA, manifest

SURE = 0.9


@dataclass(frozen=True)
class Recording:
    samples: np.ndarray
    row: dict[str, str]
    """Of its rig's manifest."""

    @property
    def name(self) -> str:
        return self.row["file"].removesuffix(".npy")

    @property
    def label(self) -> str:
        return self.row["label"]

    @property
    def fields(self) -> dict[str, object]:
        return SignalFields.model_validate(self.row).stated()

    @property
    def signal(self) -> Signal:
        return SignalFields.model_validate(self.row).signal(self.samples)

    @property
    def rate(self) -> int:
        return int(self.row["sample_rate_hz"])

    def half(self, which: int) -> "Recording":
        return replace(self, samples=np.array_split(self.samples, 2)[which])

    def seconds(self) -> np.ndarray:
        """Its whole seconds, one a row."""
        return self.samples[: len(self.samples) // self.rate * self.rate].reshape(-1, self.rate)


def recordings(rig: str) -> list[Recording]:
    return [Recording(np.load(REAL_DATA / rig / row["file"]).astype(np.float32), row) for row in manifest(rig)]


class Answer(NamedTuple):
    recording: Recording
    label: str
    confidence: float

    @property
    def right(self) -> bool:
        return self.label == self.recording.label


def calibration(answers: Sequence[Answer]) -> str:
    sure = [answer for answer in answers if answer.confidence >= SURE]
    right = sum(answer.right for answer in sure)
    return (
        f"{len(sure)} of {len(answers)} answers at {SURE} or more ({len(sure) / len(answers):.1%}; target 70%), "
        f"{right} of them right ({right / max(len(sure), 1):.1%}; target 95%)"
    )
