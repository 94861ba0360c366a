"""Whether a trained model should be used, and why, in plain words.

Windows of one recording are no independent evidence, so the tests here count recordings, or bearings where those were
held out. A model is condemned only on evidence: one that could not be checked is to be used with care.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from scipy import stats

from app.core.bearings import NORMAL, UNKNOWN
from app.core.learning.model import Model
from app.core.learning.settings import SETTINGS
from app.core.signal import Example
from app.core.training.data import Data, healthy, labels_of
from app.core.training.evaluation import Scores, poorly_learned, scores_of
from app.core.training.held_out import Answer
from app.core.training.labels import Doubt, listed
from app.core.training.splits import Split

Advice: TypeAlias = Literal["use", "use_with_care", "do_not_use"]

_OPENINGS: dict[Advice, str] = {
    "use": "Use this model.",
    "use_with_care": "Use this model with care.",
    "do_not_use": "Do not use this model.",
}


@dataclass(frozen=True, slots=True)
class Conclusion:
    advice: Advice
    summary: str
    """The advice and its chief reason."""
    reasons: list[str]
    """The others, the gravest first."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """This model's macro F1 beside another's, on recordings that neither was trained on."""

    rival: str
    method: str
    recordings: int
    classes: list[str]
    f1: float
    rival_f1: float


class _Outcome(NamedTuple):
    """The commonest answer on one held-out recording or bearing."""

    truth: str
    answer: str


def concluded(doubts: Sequence[Doubt], merits: Sequence[str]) -> Conclusion:
    advice: Advice = "do_not_use" if any(one.grave for one in doubts) else "use_with_care" if doubts else "use"
    chief, *others = *(one.text for one in sorted(doubts, key=lambda one: not one.grave)), *merits
    return Conclusion(advice, f"{_OPENINGS[advice]} {chief}", others)


def beside_shipped(answers: Sequence[Answer], shipped: Sequence[Answer]) -> Comparison:
    own, theirs = (_scores(each) for each in (answers, shipped))
    classes = sorted({one.example.label for one in answers})
    return Comparison("the shipped model", "the held-out recordings", len(answers), classes, own.f1, theirs.f1)


def merits_of(answers: Sequence[Answer], shipped: Sequence[Answer], data: Data) -> list[str]:
    """What the held-out answers come to. `shipped` are the shipped model's on the same windows."""
    if not answers:
        return []
    own, theirs = (sum(_right(one) for one in each) for each in (answers, shipped))
    windows, whose = sum(len(one.verdicts) for one in answers), "the target" if data.target else "the sources"
    silent = all(verdict.label == UNKNOWN for one in shipped for verdict in one.verdicts)
    rival = "cannot judge these recordings, which are short or lack a speed" if silent else f"gets {theirs:,} right"
    return [f"It gets {own:,} of {windows:,} held-out windows of {whose} right, and the shipped model {rival}."]


def score_doubts(answers: Sequence[Answer], shipped: Sequence[Answer], data: Data, split: Split) -> Iterator[Doubt]:
    """What the held-out answers say against a model, and what they cannot say."""
    if answers:
        yield from _failures(_outcomes(answers, shipped, data, split), len(labels_of(data.examples())))
        yield from _losses(answers, shipped)
        own, theirs = _scores(answers), _scores(shipped)
        if poor := sorted(poorly_learned(own)):
            declined = sum(row[-1] for row in own.confusion) if own.labels[-1] == UNKNOWN else 0
            text = f"When held out, it often gets {listed(poor)} wrong"
            text += f", and answers `unknown` for {declined:,} windows in all" * bool(declined)
            yield Doubt(f"{text}. Add recordings from more of the machine's speeds, loads and bearings.", False)
        if own.f1 < theirs.f1:
            yield Doubt(f"The shipped model does better here: macro F1 {theirs.f1:.3f} against {own.f1:.3f}.", False)
    if unchecked := sorted(labels_of(data.own_examples()) - {one.example.label for one in answers}):
        text = f"It could not be checked on {listed(unchecked)}: that takes a second, separate recording of each class."
        yield Doubt(text, False)
    if data.target and (lacking := sorted(data.lacking())):
        yield Doubt(f"It could not be checked on {listed(lacking)} in the target, which has no such recording.", False)


def confounding_doubts(model: Model, data: Data) -> Iterator[Doubt]:
    """Classes that a spectrum alone may name, though the target has them only on a kind of bearing never seen sound.

    No held-out score can show this, since the same machine is on both sides of the split.
    """
    if sound := {example.signal.orders for example in healthy(data.target)} - {None}:
        compared = labels_of([one for one in data.target if one.signal.orders in {*sound, None}])
        if labels := sorted({one.label for one in model.own_classes} - compared):
            text = f"It has {listed(labels)} only from machines that it has no `normal` recording of"
            yield Doubt(f"{text}, so it may take their own sound for the fault. File their baselines too.", False)


def _failures(outcomes: Sequence[_Outcome], classes: int) -> Iterator[Doubt]:
    def tally(chosen: Sequence[_Outcome]) -> tuple[int, int, bool]:
        """How many are right, of how many, and whether a useful model would hardly do so badly."""
        right = sum(one.answer == one.truth for one in chosen)
        return right, len(chosen), stats.binom.cdf(right, len(chosen), SETTINGS.useful_score) < SETTINGS.significance

    right, count, poor = tally([one for one in outcomes if one.truth == NORMAL])
    if poor and 2 * right < count:
        yield Doubt(f"It does not know the healthy machine: it calls {right} of {count} held-out cases `normal`.", True)
    right, count, poor = tally(outcomes)
    if poor and stats.binom.sf(right - 1, count, 1 / classes) > SETTINGS.significance:
        yield Doubt(
            f"It is no better than guessing: {right} of {count} held-out cases are right. Check the labels.", True
        )


def _losses(answers: Sequence[Answer], shipped: Sequence[Answer]) -> Iterator[Doubt]:
    """Whether it is clearly worse than the shipped model. Every `unknown` is wrong here, since the other could answer.

    A sign test over the recordings says so. Where those are too few, one over the windows does, if the loss is large.
    """

    def beyond_chance(gains: Sequence[int]) -> bool:
        won, lost = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        return bool(stats.binom.cdf(won, won + lost, 0.5) < SETTINGS.significance)

    pairs = list(zip(answers, shipped, strict=True))
    by_recording = [_right(own) - _right(theirs) for own, theirs in pairs]
    by_window = [
        (one.label == own.example.label) - (other.label == own.example.label)
        for own, theirs in pairs
        for one, other in zip(own.verdicts, theirs.verdicts, strict=True)
    ]
    right, rival = sum(map(_right, answers)), sum(map(_right, shipped))
    large = right < SETTINGS.useful_score * rival
    if right < rival and (beyond_chance(by_recording) or (large and beyond_chance(by_window))):
        text = f"It gets {by_window.count(-1):,} held-out windows wrong that the shipped model gets right"
        yield Doubt(f"{text}, and gains {by_window.count(1):,}.", True)


def _outcomes(answers: Sequence[Answer], shipped: Sequence[Answer], data: Data, split: Split) -> list[_Outcome]:
    """Without those that are not the model's fault: findings that it passes on, and a fair `unknown`."""
    cases: dict[tuple[str, object], list[tuple[Answer, Answer]]] = defaultdict(list)
    peers: dict[tuple[str, str | None], list[float]] = defaultdict(list)
    for number, (own, theirs) in enumerate(zip(answers, shipped, strict=True)):
        example = own.example
        by_bearing = split.by_class[example.label] == "bearing"
        cases[example.label, example.bearing_id if by_bearing else number].append((own, theirs))
        if not by_bearing:
            peers[example.label, example.condition].append(example.signal.rpm or 0.0)

    def had_peers(example: Example) -> bool:
        """Whether training held enough like it. An unseen bearing, speed or load may rightly be declined."""
        rpm, speeds = example.signal.rpm or 0.0, peers[example.label, example.condition]
        return sum(abs(one - rpm) <= SETTINGS.reference_speed_tolerance * rpm for one in speeds) >= SETTINGS.peers

    outcomes, classes = [], labels_of(data.examples())
    for (truth, _), pairs in cases.items():
        answer, other = (_commonest(each) for each in zip(*pairs, strict=True))
        if had_peers(pairs[0][0].example) if answer == UNKNOWN else answer in classes or answer != other:
            outcomes.append(_Outcome(truth, answer))
    return outcomes


def _commonest(answers: Sequence[Answer]) -> str:
    return Counter(verdict.label for one in answers for verdict in one.verdicts).most_common(1)[0][0]


def _right(answer: Answer) -> int:
    return sum(verdict.label == answer.example.label for verdict in answer.verdicts)


def _scores(answers: Sequence[Answer]) -> Scores:
    return scores_of([(one.example.label, verdict.label) for one in answers for verdict in one.verdicts])
