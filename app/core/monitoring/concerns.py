"""The terms in which a monitor says what is wrong at a measuring point."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

Condition: TypeAlias = Literal["learning", "normal", "warning", "critical"]
ConcernKind: TypeAlias = Literal["degradation", "machine", "limit"]

NORMAL, WARNING, CRITICAL = range(3)
CONDITIONS: tuple[Condition, ...] = ("normal", "warning", "critical")


class Concern(NamedTuple):
    """One present trouble. A point has one at most for its bearing, for each machine fault and for each limit."""

    kind: ConcernKind
    fault: str | None
    """The label of a bearing or machine fault. None for a limit, and for a rise whose cause is not known yet."""
    name: str | None
    """The value or indicator that is over its limit, or whose unexplained rise this is."""
    condition: Condition
    """`warning` or `critical`."""
    since_s: float
    """Its change point, on the clock of `Monitor.update`."""
    reason: str
    """A sentence about the present."""
    strength: float
    """In dB. It grows with the trouble, and is highest at the point of a machine that is nearest to its source."""
    channel: str | None = None
    """The one that shows it most, of a point with named channels."""

    @property
    def explanation(self) -> str:
        """`reason`, with the channel."""
        return f"{self.reason} Channel {self.channel!r} shows it most." if self.channel else self.reason

    @property
    def key(self) -> str:
        """The same for as long as the trouble lasts, even if a bearing's damaged part is named later."""
        return self.kind if self.kind == "degradation" else f"{self.kind}:{self.name or self.fault}"


def worst_first(concerns: Iterable[Concern]) -> tuple[Concern, ...]:
    """On a tie, the bearing's comes first, and then a named fault."""
    return tuple(
        sorted(concerns, key=lambda one: (one.condition != "critical", one.kind != "degradation", not one.fault))
    )


def merged(concerns: Iterable[Concern]) -> tuple[Concern, ...]:
    """The worst of each key, dated by the earliest, and the worst first."""
    by_key: dict[str, Concern] = {}
    for one in worst_first(concerns):
        first = by_key.setdefault(one.key, one)
        by_key[one.key] = first._replace(since_s=min(first.since_s, one.since_s), fault=first.fault or one.fault)
    return tuple(by_key.values())
