"""What follows one measuring point: a monitor for each of its channels, and what they say together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, Self, TypeAlias

import orjson

from app.core.monitoring import (
    INDICATORS,
    Assessment,
    Concern,
    Limit,
    Limits,
    Measurement,
    Monitor,
    Recipe,
    SignalState,
    Standing,
)
from app.core.monitoring.concerns import worst_first
from app.core.prognosis import LevelHistory, LifeModel, RemainingLife, Trend, time_to_limit
from app.errors import InvalidInputError
from app.machines.status import Approach, ChannelStatus

LONE = ""
"""The name of a channel that has none."""
MOST_CHANNELS = 32
MOST_VALUES = 64

Action: TypeAlias = Literal["replace", "restart", "dismiss", "adopt"]

_MAGIC = b"channels\n"
_STORED = ("alarm_s", "data_state", "data_reason")
_INDICATOR_NAMES = frozenset(one.name for one in INDICATORS)
_QUIET = "It is far quieter than the other channels. Check the sensor and its cable."


class Observed(NamedTuple):
    """One reading, as monitors take it."""

    channels: Mapping[str, Measurement]
    """Empty without samples."""
    values: Measurement | None = None
    """What the sensor sent as named numbers, with the reading's speed."""


@dataclass(slots=True)
class _Channel:
    monitor: Monitor
    levels: LevelHistory = field(default_factory=LevelHistory)
    alarm_s: float | None = None
    """When it first found the present bearing degrading."""
    data_state: SignalState | None = None
    """Of its last samples. None until it has had any."""
    data_reason: str | None = None
    standing: Standing | None = None
    """As its monitor last gave it. It is not stored."""


class Channels:
    """The monitors of one point. A channel that is no longer sent keeps its baseline and its concerns."""

    def __init__(self, recipe: Recipe, source: bytes | None = None) -> None:
        self._channels = {LONE: _Channel(Monitor(recipe, source))}
        self._source = source
        """The forecaster's source for a channel that is yet to come. None is the shipped one."""
        self._sent = [LONE]
        """The channels of the last reading that had samples."""
        self._trends: dict[str, Trend] = {}
        self._fitted_s: float | None = None

    def update(self, time_s: float, reading: Observed, limits: Limits, machine_runs: bool = False) -> Assessment:
        """Assess the newest reading: as the channel that shows most does, with the concerns of all."""
        self._make_room(reading.channels)
        each = {}
        for name, measurement in self._shared_out(reading):
            channel = self._channels[name]
            each[name] = seen = channel.monitor.update(time_s, measurement, limits, machine_runs)
            channel.standing = Standing(seen.condition, seen.reason, seen.concerns)
            if channel.alarm_s is None and seen.concerns and _degradation(seen.concerns):
                channel.alarm_s = time_s
            if measurement.indicators:
                channel.data_state, channel.data_reason = seen.data_state, seen.data_reason
            if seen.data_state == "ok":
                taken = measurement.conditions
                channel.levels.update(time_s, measurement.indicators, taken.rpm, taken.sample_rate_hz)
        leading = _leading(each)
        if leading.data_state == "ok":
            self._follow_values(time_s, reading, limits)
        if len(self._channels) == 1 and LONE in self._channels:
            return leading
        return leading._replace(
            **self.standing(limits)._asdict(),
            baseline_progress=max(one.baseline_progress for one in each.values()),
            in_baseline=any(one.in_baseline for one in each.values()),
        )

    def peek(self, reading: Observed) -> Assessment:
        """Assess a late reading, and change nothing."""
        first = self._channels[self._sent[0]]
        shared = self._shared_out(reading)
        return _leading({name: self._channels.get(name, first).monitor.peek(one) for name, one in shared})

    def standing(self, limits: Limits) -> Standing:
        """The point's condition: its worst channel's. Each concern is the one of the channel that shows it most."""
        if concerns := worst_first(one._replace(channel=name or None) for name, one in self._concerns(limits).values()):
            return Standing(concerns[0].condition, concerns[0].explanation, concerns)
        return min((self._standing(name, limits) for name in self._sent), key=lambda one: one.condition != "normal")

    def statuses(self, limits: Limits) -> dict[str, ChannelStatus]:
        """Of each named channel of the last reading."""
        return {
            name: ChannelStatus(condition=self._standing(name, limits).condition, data_state=state, data_reason=reason)
            for name, state, reason in self._signals()
            if name != LONE
        }

    def signal_fault(self) -> tuple[SignalState, str] | None:
        """What is wrong with the last samples of any channel. Later values do not clear it."""
        for name, state, reason in self._signals():
            if state in ("sensor_fault", "suspect"):
                return state, f"Channel {name!r}: {reason}" if name else reason or ""
        return None

    def remaining_life(self, model: LifeModel, limits: Limits) -> RemainingLife | None:
        """Of a degrading bearing, by the channel that shows it most."""
        if (found := self._concerns(limits).get("degradation")) is None:
            return None
        channel = self._channels[found[0]]
        return model.estimate(channel.levels, channel.alarm_s or found[1].since_s, self._fitted_s)

    def approaches(self, limits: Limits, rpm: float | None) -> list[Approach]:
        """Each value that is on its way to a limit, the soonest first."""
        found = (
            _approach(name, self._trends[name], limit) for name, limit in limits.at(rpm).items() if name in self._trends
        )
        return sorted(filter(None, found), key=lambda one: one.in_s)

    def act(self, action: Action, time_s: float | None, key: str | None = None) -> None:
        """Take in a replaced bearing, a moved sensor, or that nothing was behind the concern with this key."""
        for channel in self._channels.values():
            channel.standing = None
            if action == "replace":
                channel.monitor.replace_bearing()
            elif action == "restart":
                channel.monitor.restart()
            elif key:
                channel.monitor.dismiss(key)
            if action != "dismiss":
                channel.levels = LevelHistory()
            if key in (None, "degradation"):
                channel.alarm_s = None
        if action != "dismiss":
            self._trends.clear()
        if action == "replace":
            self._fitted_s = time_s

    def adopt_baseline(self, span: Sequence[tuple[float, Observed]]) -> None:
        """Take these readings as the whole baseline of each channel that ran in them."""
        shares: dict[str, list[tuple[float, Measurement]]] = {}
        for time_s, reading in span:
            self._make_room(reading.channels)
            for name, measurement in self._shared_out(reading):
                shares.setdefault(name, []).append((time_s, measurement))
        refusals = []
        for name, channel in self._channels.items():
            try:
                channel.monitor.adopt_baseline(shares.get(name, []))
                channel.standing = channel.alarm_s = None
            except InvalidInputError as error:
                refusals.append(error)
        if len(refusals) == len(self._channels):
            raise refusals[0]

    def use_source(self, source: bytes | None) -> None:
        self._source = source
        for channel in self._channels.values():
            channel.monitor.use_source(source)

    def dumps(self) -> bytes:
        """A line of JSON, the forecaster's source, and then each monitor's own bytes."""
        parts = [self._source or b"", *(channel.monitor.dumps() for channel in self._channels.values())]
        header = {
            "sizes": [len(part) for part in parts],
            "channels": {
                name: {key: getattr(one, key) for key in _STORED} | {"levels": one.levels.to_json()}
                for name, one in self._channels.items()
            },
            "sent": self._sent,
            "trends": {name: one.to_json() for name, one in self._trends.items()},
            "fitted_s": self._fitted_s,
        }
        return b"".join([_MAGIC, orjson.dumps(header, option=orjson.OPT_SERIALIZE_NUMPY), b"\n", *parts])

    @classmethod
    def loads(cls, data: bytes) -> Self:
        """From `dumps`, or from the one monitor that a point had in Brinell 0.1."""
        if not data.startswith(_MAGIC):
            loaded = cls("auto")
            loaded._channels = {LONE: _Channel(Monitor.loads(data), data_state="ok")}
            return loaded
        _, line, rest = data.split(b"\n", 2)
        header, loaded = orjson.loads(line), cls.__new__(cls)
        source, *monitors = (rest[start:end] for start, end in pairwise(accumulate(header["sizes"], initial=0)))
        loaded._channels = {
            name: _Channel(Monitor.loads(monitor), **one | {"levels": LevelHistory.from_json(one["levels"])})
            for (name, one), monitor in zip(header["channels"].items(), monitors, strict=True)
        }
        loaded._source, loaded._sent, loaded._fitted_s = source or None, header["sent"], header["fitted_s"]
        loaded._trends = {name: Trend.from_json(one) for name, one in header["trends"].items()}
        return loaded

    def _make_room(self, sent: Mapping[str, Measurement]) -> None:
        if not sent or (names := list(sent)) == self._sent:
            return
        lone = self._channels.get(LONE)
        if lone and lone.data_state is None:
            self._channels = {names[0]: lone}  # All that it has followed is values.
        recipe = next(iter(self._channels.values())).monitor.recipe
        for name in names:
            known = name in self._channels
            self._channels[name] = self._channels.pop(name) if known else _Channel(Monitor(recipe, self._source))
        self._channels, self._sent = dict(list(self._channels.items())[-MOST_CHANNELS:]), names

    def _shared_out(self, reading: Observed) -> Iterable[tuple[str, Measurement]]:
        """Every channel is told of load and temperature. Only the first is given a value that stands for its own."""
        if not (values := reading.values):
            return reading.channels.items()
        others = {name: value for name, value in values.values.items() if name not in _INDICATOR_NAMES}
        channels = reading.channels or dict.fromkeys(self._sent, values)
        return [
            (name, one._replace(values=others if number else values.values))
            for number, (name, one) in enumerate(channels.items())
        ]

    def _follow_values(self, time_s: float, reading: Observed, limits: Limits) -> None:
        measurements = [*reading.channels.values()]
        sent = reading.values.values if reading.values else {}
        for name in {*limits.at(None), *sent}:
            own = [one.indicators[name] for one in measurements if name in one.indicators]
            if (value := sent.get(name, max(own, default=None))) is None:
                continue
            if name in self._trends or len(self._trends) < MOST_VALUES:
                self._trends.setdefault(name, Trend()).update(time_s, [value])

    def _standing(self, name: str, limits: Limits) -> Standing:
        channel = self._channels[name]
        channel.standing = channel.standing or channel.monitor.standing(limits)
        return channel.standing

    def _concerns(self, limits: Limits) -> dict[str, tuple[str, Concern]]:
        """By key: the worst, with the channel that shows it. The part that any channel names is kept."""
        every = [(name, one) for name in self._channels for one in self._standing(name, limits).concerns]
        every.sort(key=lambda pair: (pair[1].condition == "critical", bool(pair[1].fault), pair[1].strength))
        found: dict[str, tuple[str, Concern]] = {}
        for name, concern in every:
            if milder := found.get(concern.key):
                concern = concern._replace(
                    fault=concern.fault or milder[1].fault, since_s=min(concern.since_s, milder[1].since_s)
                )
            of_samples = concern.name is None or concern.name in _INDICATOR_NAMES
            found[concern.key] = name if of_samples else LONE, concern
        return found

    def _signals(self) -> Iterable[tuple[str, SignalState, str | None]]:
        """Each channel's state. One that is at rest while another runs has a faulty sensor."""
        sent = [(name, self._channels[name]) for name in self._sent]
        running = any(one.data_state == "ok" for _, one in sent)
        for name, one in sent:
            if running and one.data_state == "stopped":
                yield name, "sensor_fault", _QUIET
            elif one.data_state:
                yield name, one.data_state, one.data_reason


def _degradation(concerns: Iterable[Concern]) -> bool:
    return any(one.kind == "degradation" for one in concerns)


def _leading(each: Mapping[str, Assessment]) -> Assessment:
    """That of a running channel before one at rest or at fault, and of those the one with the highest indicator."""
    return max(each.values(), key=lambda one: (one.data_state == "ok", one.data_state == "stopped", one.indicator or 0))


def _approach(name: str, trend: Trend, limit: Limit) -> Approach | None:
    if limit.lower:
        trend = replace(trend, points=[[count, time_s, -value] for count, time_s, value in trend.points])
    for condition, edge in zip(("warning", "critical"), limit, strict=True):
        if edge is not None and (in_s := time_to_limit(trend, -edge if limit.lower else edge)):
            return Approach.model_validate({"name": name, "condition": condition, "limit": edge, "in_s": in_s})
    return None
