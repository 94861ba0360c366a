"""The diagnosis of a reading whose waveform is kept, and the readings that it is compared with."""

from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

import numpy as np

from app.alarms import service as alarms
from app.alarms.schemas import Alarm, AlarmQuery
from app.core.acquisition import Acquisition
from app.core.inspection import shipped_model
from app.core.signal import NAMEPLATE_TOLERANCE
from app.core.spectra import spectra
from app.errors import NotFoundError
from app.machines import state
from app.machines.status import ReadingDiagnosis
from app.platform.runtime import Runtime
from app.readings import waveforms
from app.readings.measuring import Analysed
from app.readings.schemas import WaveformDetail, WaveformQuery
from app.readings.verdicts import Monitored, diagnose, trend_of

_MOST_LISTED = 1000
_SAYS_NOTHING = {
    "stopped": "The machine was at rest, so this reading says nothing about the bearing.",
    "sensor_fault": "The sensor was at fault, so this reading says nothing about the bearing.",
    "suspect": "Its speed could not be trusted, so this reading was not assessed.",
}


def detail(runtime: Runtime, asset_id: str, time: datetime) -> WaveformDetail:
    """A kept reading with its spectra, and its diagnosis by the asset's present model."""
    asset, row = waveforms.look_up(runtime, asset_id, time)
    acquisition, monitored = Analysed.of(waveforms.acquisition_of(runtime, row, asset)), Monitored()
    if row["condition"] in ("warning", "critical"):
        alarm = alarms.get(runtime, row["alarm_id"]) if row["alarm_id"] else _alarm_at(runtime, asset_id, time)
        monitored = Monitored(trend_of(alarm.kind, alarm.fault, row["condition"]) if alarm else None)
    if row["data_state"] == "ok" or row["alarm_id"]:  # An alarm's may be clipped by the bearing itself.
        diagnosis, evidence = diagnose(runtime, asset.settings.model, time, acquisition, monitored)
    else:
        diagnosis, evidence = ReadingDiagnosis(time=time, reason=_SAYS_NOTHING[row["data_state"]]), None
    analyses, _ = acquisition.analyses()
    analysis = analyses.get(diagnosis.channel) or next(iter(analyses.values()))
    curves = spectra(analysis, shipped_model()) if np.ptp(analysis.signal.samples) else None
    described = vars(waveforms.described(row))
    return WaveformDetail(**described, diagnosis=diagnosis, evidence=evidence and asdict(evidence), spectra=curves)


def _alarm_at(runtime: Runtime, asset_id: str, time: datetime) -> Alarm | None:
    """The worst that an asset showed at a time. Only a reading that was kept for an alarm names it itself."""
    shown = [
        alarm
        for alarm in alarms.list_alarms(runtime, AlarmQuery(limit=_MOST_LISTED), asset_id).items
        for point in alarm.points
        if point.asset_id == asset_id and max(point.since, alarm.raised_at) <= time <= (point.cleared_at or time)
    ]

    def weight(alarm: Alarm) -> tuple[bool, bool, int]:
        return bool(alarm.critical_at and alarm.critical_at <= time), alarm.kind != "limit", alarm.id

    return max(shown, key=weight, default=None)


class Baseline(NamedTuple):
    """One kept reading of an asset's baseline."""

    time: datetime
    acquisition: Acquisition


def channels_of(runtime: Runtime, asset_id: str, time: datetime) -> Acquisition:
    """A kept reading's channels."""
    asset, row = waveforms.look_up(runtime, asset_id, time)
    return waveforms.acquisition_of(runtime, row, asset)


def newest(runtime: Runtime, asset_id: str) -> datetime:
    """When the newest kept reading was taken: of a running machine, if there is one."""
    for query in (WaveformQuery(limit=1, data_state="ok"), WaveformQuery(limit=1)):
        if found := waveforms.list_waveforms(runtime, asset_id, query).items:
            return found[0].time
    raise NotFoundError("No reading of this asset is kept yet. Send one.")


def baseline(runtime: Runtime, asset_id: str, rpm: float | None, before: datetime | None = None) -> Baseline | None:
    """The first kept reading of the present baseline, by preference at a speed like `rpm`.

    A baseline goes on learning until a rise is noticed, so its last readings may hold the start of a fault. A reading
    from `before` it is compared with the last of the baseline that it had.
    """
    with runtime.db.read() as connection:
        began = state.look_up(connection, asset_id).state.baseline_after
    query = WaveformQuery(limit=_MOST_LISTED, kept_for="baseline", data_state="ok", end=before)
    found = [one for one in waveforms.list_waveforms(runtime, asset_id, query).items if one.time != before]
    found = [one for one in reversed(found) if one.time > began] or found
    alike = [one for one in found if rpm and abs((one.signal.get("rpm") or 0) / rpm - 1) <= NAMEPLATE_TOLERANCE]
    chosen = next(iter(alike or found), None)
    return Baseline(chosen.time, channels_of(runtime, asset_id, chosen.time)) if chosen else None


def spread(runtime: Runtime, asset_id: str, count: int) -> list[datetime]:
    """The times of up to `count` kept readings of the running machine, evenly over its life, the newest first."""
    found = waveforms.list_waveforms(runtime, asset_id, WaveformQuery(limit=_MOST_LISTED, data_state="ok")).items
    if len(found) <= count:
        return [one.time for one in found]
    ages = np.array([(found[0].time - one.time).total_seconds() for one in found])
    nearest = np.abs(ages - np.linspace(0, ages[-1], count)[:, None]).argmin(axis=1)
    return [found[place].time for place in np.unique(nearest)]
