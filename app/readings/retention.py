"""Which waveforms are kept. A reading's point on the trend is kept for as long as its asset is."""

import math
from collections import deque
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from app.core.monitoring import Assessment
from app.core.parallel import on_all_cores
from app.machines.state import AssetRecord, State
from app.machines.status import KeptFor
from app.readings.measuring import Measured, Sampled
from app.readings.packing import Encoding
from app.readings.waveforms import columns_of

MOST_KEPT: dict[KeptFor, int] = {"daily": 90, "recent": 16, "late": 16, "stopped": 4, "sensor_fault": 4, "suspect": 4}
"""How many waveforms are kept for each reason, newest first. Those of a baseline or an alarm are never deleted."""
FIRST_OF_BASELINE, MOST_SPEEDS = 100, 30
"""A baseline keeps this many of its readings, and then one for each of this many further steps of speed."""
_SPEED_STEP = 1.1
FIRST_OF_ALARM = 16
"""A trouble keeps this many running readings from its start, then one a day, and each at which it changed."""
MOST_OF_ALARMS, MOST_CHANGES = 400, 50
"""Until the next baseline, all troubles keep this many, and then this many more at which one changed."""


class _Kept(NamedTuple):
    time: datetime
    kept_for: KeptFor
    ordinal: int
    sampled: Sampled
    encoding: Encoding


class RetentionPolicy:
    """Chooses among one asset's new waveforms, so that none is written only to be deleted in the same transaction."""

    def __init__(self, asset: AssetRecord) -> None:
        self._asset = asset
        self._chosen: dict[KeptFor, deque[_Kept]] = {}

    def offer(self, reading: Measured, assessment: Assessment | None, *, news: bool = False) -> None:
        """A late reading has no assessment. With `news`, a trouble began or changed at this one.

        That one stays exact, as the alarm's evidence. So does a `recent` one, which is soon deleted.
        """
        if reading.sampled is None:
            return
        state = self._asset.state
        kept_for = _reason_to_keep(state, reading, assessment, news) if assessment else "late"
        ordinal = state.kept[kept_for] = state.kept.get(kept_for, 0) + 1
        if kept_for not in self._chosen:
            self._chosen[kept_for] = deque(maxlen=MOST_KEPT.get(kept_for))
        encoding: Encoding = "float32" if news or kept_for == "recent" else "steps"
        self._chosen[kept_for].append(_Kept(reading.time, kept_for, ordinal, reading.sampled, encoding))

    def rows(self) -> list[dict[str, Any]]:
        """To insert into `waveforms`. Those kept for an alarm lack its `alarm_id`, which may not be known yet."""
        own = {"asset_id": self._asset.id, "alarm_id": None, "edition": len(self._asset.state.editions)}
        kept = list(chain.from_iterable(self._chosen.values()))

        def row(one: _Kept) -> dict[str, Any]:
            place = {"time": one.time, "kept_for": one.kept_for, "ordinal": one.ordinal}
            return own | place | columns_of(one.sampled.acquisition(), one.encoding)

        # A copy of the samples is not worth a thread.
        return on_all_cores(row, kept, max((one.sampled.size for one in kept if one.encoding == "steps"), default=0))

    def expired(self) -> list[dict[str, Any]]:
        """For each reason, the highest ordinal that is no longer kept."""
        return [
            {"asset": self._asset.id, "reason": kept_for, "through": through}
            for kept_for, most in MOST_KEPT.items()
            if kept_for in self._chosen and (through := self._asset.state.kept[kept_for] - most) > 0
        ]


def _reason_to_keep(state: State, reading: Measured, assessment: Assessment, news: bool) -> KeptFor:
    running = assessment.data_state == "ok"
    if first_of_day := running and reading.time.date() != state.last_day_kept:
        state.last_day_kept = reading.time.date()
    routine = running and assessment.concerns and (first_of_day or state.kept_of_alarm < FIRST_OF_ALARM)
    if (news or routine) and state.kept_of_alarms < MOST_OF_ALARMS + MOST_CHANGES * news:
        state.kept_of_alarm, state.kept_of_alarms = state.kept_of_alarm + 1, state.kept_of_alarms + 1
        return "alarm"
    if assessment.in_baseline and _baseline_has_room(state, reading.first.conditions.rpm):
        return "baseline"
    if assessment.data_state != "ok":  # Apart, or a night's stop would push out the last running readings.
        return assessment.data_state
    return "daily" if first_of_day else "recent"


def _baseline_has_room(state: State, rpm: float | None) -> bool:
    if state.kept.get("baseline", 0) - state.kept_of_old_baselines < FIRST_OF_BASELINE:
        return True
    step = round(math.log(rpm or 1, _SPEED_STEP))
    if room := step not in state.kept_speeds and len(state.kept_speeds) < MOST_SPEEDS:
        state.kept_speeds.append(step)
    return room
