"""The readings whose samples are kept."""

import csv
import io
from datetime import datetime
from itertools import zip_longest
from typing import Any

import sqlalchemy as sa

from app.bearings.service import with_own_bearing
from app.core.acquisition import Acquisition
from app.core.signal import Signal
from app.errors import NotFoundError
from app.machines import state
from app.machines.corrections import GROUPS
from app.machines.state import AssetRecord
from app.platform.runtime import Runtime
from app.platform.storage.paging import Page, page_of
from app.readings import packing, points
from app.readings.measuring import Flags
from app.readings.schemas import Waveform, WaveformQuery
from app.readings.tables import readings, waveforms, waveforms_with_points
from app.readings.trends import as_text
from app.signals import SignalFields, fields_of, restored

_TACHOMETER = "tacho"
_DATA_STATE = readings.c.data_state
_OF_ITS_POINT = (_DATA_STATE, readings.c.condition, readings.c.flags, readings.c.rpm_measured)
_LISTED = sa.select(*(column for column in waveforms.c if column.name != "samples"), *_OF_ITS_POINT).select_from(
    waveforms_with_points
)
KEPT = _LISTED.add_columns(waveforms.c.samples)
"""Whole rows, as `acquisition_of` takes them."""


def columns_of(acquisition: Acquisition, encoding: packing.Encoding) -> dict[str, Any]:
    """Those of `waveforms` that hold the samples and say what they are."""
    signals, tachometer = acquisition.channels, acquisition.tachometer
    first = next(iter(signals.values()))
    samples, fields = [one.samples for one in signals.values()], fields_of(first)
    channels = [
        {"name": name, "length": len(one.samples), "sample_rate_hz": one.sample_rate_hz, "unit": one.unit}
        for name, one in signals.items()
    ]
    if tachometer is not None:
        channels.append({"name": _TACHOMETER, "length": len(tachometer), "pulses": acquisition.pulses_per_revolution})
    return {
        "length": len(first.samples),
        "signal": fields,
        "channels": None if [one["name"] for one in channels] == [None] else channels,
        "encoding": encoding,
        "samples": packing.encode(samples if tachometer is None else [*samples, tachometer], encoding),
    }


def acquisition_of(runtime: Runtime, row: sa.RowMapping, asset: AssetRecord) -> Acquisition:
    """A row of `KEPT`, with every correction since. What it came without, other than a unit, is the asset's."""
    stored, channels = dict(row["signal"]), row["channels"] or [{"name": None, "length": row["length"]}]
    flags, defaults = Flags(row["flags"] or 0), asset.settings.model_copy(update={"unit": None})
    wrong = points.wrong_settings(asset.state.editions, row["edition"], flags, row["rpm_measured"])
    for group, (_, true) in wrong.items():
        if group != "scale":
            void = (*GROUPS[group], *(["alternatives"] if group == "bearing" else []))
            stored = {name: one for name, one in stored.items() if name not in void}
            defaults = defaults.model_copy(
                update=dict.fromkeys(GROUPS[group]) | SignalFields.from_stored(true).stated()
            )
    if len(channels) > 1 and "direction" not in stored:
        defaults.direction = None
    defaults = with_own_bearing(runtime, defaults)
    decoded = packing.decode(row["samples"], [one["length"] for one in channels], row["encoding"])
    signals: dict[str | None, Signal] = {}
    for channel, samples in zip(channels, decoded, strict=True):
        if "pulses" in channel:
            return Acquisition(signals, samples, channel["pulses"])
        fields, gain = stored | {name: channel[name] for name in ("sample_rate_hz", "unit") if name in channel}, 1.0
        if "scale" in wrong:
            gain, fields["unit"] = points.rescaling(fields["unit"], flags, *wrong["scale"])
        signals[channel["name"]] = restored(samples * gain, fields, defaults)
    return Acquisition(signals)


def list_waveforms(runtime: Runtime, asset_id: str, query: WaveformQuery) -> Page[Waveform]:
    """Newest first."""
    wanted = {waveforms.c.asset_id: asset_id, waveforms.c.kept_for: query.kept_for, _DATA_STATE: query.data_state}
    chosen = _LISTED.where(*(column == value for column, value in wanted.items() if value))
    with runtime.db.read() as connection:
        state.look_up(connection, asset_id)
        chosen = chosen.where(waveforms.c.time.between(*query.ends()))
        return page_of(connection, chosen, [waveforms.c.time], query, described, descending=True)


def described(row: sa.RowMapping) -> Waveform:
    return Waveform.model_validate({**row, "channels": [one["name"] for one in row["channels"] or () if one["name"]]})


def export(runtime: Runtime, asset_id: str, time: datetime) -> str:
    """The samples as CSV, in a form that Brinell reads back with their rate and unit."""
    asset, row = look_up(runtime, asset_id, time)
    acquisition = acquisition_of(runtime, row, asset)
    rate = next(iter(acquisition.channels.values())).sample_rate_hz
    columns = {
        as_text(name or "vibration") + (f" ({one.unit})" if one.unit else ""): one.samples.tolist()
        for name, one in acquisition.channels.items()
    }
    if acquisition.tachometer is not None:
        columns[_TACHOMETER] = acquisition.tachometer.tolist()
    table = csv.writer(text := io.StringIO(), lineterminator="\n")
    table.writerow(["time (s)", *columns])
    for number, samples in enumerate(zip_longest(*columns.values())):
        table.writerow([f"{number / rate:.12g}", *("" if one is None else f"{one:.9g}" for one in samples)])
    return text.getvalue()


def look_up(runtime: Runtime, asset_id: str, time: datetime) -> tuple[AssetRecord, sa.RowMapping]:
    """A kept reading's asset, and its row of `KEPT`."""
    with runtime.db.read() as connection:
        asset = state.look_up(connection, asset_id)
        row = kept_at(connection, asset_id, time)
    if row is None:
        raise NotFoundError(f"No waveform of {time.isoformat()} is kept. Choose one of those that are.")
    return asset, row


def kept_at(connection: sa.Connection, asset_id: str, time: datetime) -> sa.RowMapping | None:
    return connection.execute(KEPT.where(waveforms.c.asset_id == asset_id, waveforms.c.time == time)).mappings().first()
