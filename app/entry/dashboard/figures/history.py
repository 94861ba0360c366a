"""An asset's readings over time."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from app.alarms.schemas import Alarm
from app.core import severity
from app.core.arrays import Float64
from app.core.monitoring import Limit, Limits
from app.core.monitoring.measurement import VELOCITY, VIBRATION_UNITS
from app.core.monitoring.names import quantity
from app.entry.dashboard.figures import style
from app.entry.dashboard.figures.style import AMBER, BLUE, GREEN, GREY, PURPLE, RED, Part, axis, figure, line, points
from app.entry.dashboard.wording import event_note, label, term
from app.machines.settings import AssetSettings
from app.machines.status import Event, Status
from app.readings.schemas import Trend, Waveform

MOST_POINTS = 1000
"""About one for each pixel across."""

_TOP_RAIL, _BOTTOM_RAIL = 0.93, 0.06
"""Shares of the height. Events run along the top, and readings that can be opened along the bottom."""
_BANDS_SHARE = 0.36
_TOP_RISE_DB = 24
"""The top of the band map's scale, whose key the asset's page draws."""
_LEAST_TOP_DB = 12.0
"""Scales in dB reach at least this high, so that a healthy bearing's noise does not look like a fault."""
_DB_SCALE = {"rangemode": "tozero", "autorangeoptions": {"include": _LEAST_TOP_DB}}
_FEW_POINTS = 60
_WASH: Part = {"type": "rect", "line": {"width": 0}, "layer": "below"}
_WHEN = "%{x|%e %b %Y %H:%M:%S}"
_RISE = [[0, "#6f9fd0"], [0.2, "#f7f8fa"], [0.4, "#fbd78b"], [0.7, "#e2683c"], [1, "#6d0f1c"]]
"""The band map's colours. Its scale runs from -1/4 of its top, so white, for no change, is a fifth of the way up."""


_ZONE_WASHES = {"A": "#e6f4eb", "B": "#f3f9ee", "C": "#fff3d9", "D": "#fdeceb"}
_NO_MEASURES = {"time", "condition", "data_state", "unit", "sample_rate_hz", "indicator", "threshold", "forecast"}
_NO_MEASURES |= {"readings", "band_edges_hz", "band_levels_db", "fault_lines_db", "calibrated", "axial", "vanes"}


class _Mark(NamedTuple):
    name: str
    colour: str
    symbol: str
    moments: list[tuple[datetime | None, str]]


def indicator(
    asset: AssetSettings,
    trend: Trend,
    alarms: Sequence[Alarm],
    events: Sequence[Event],
    status: Status | None = None,
    kept: Sequence[Waveform] = (),
) -> Part:
    """The indicator against its baseline and threshold, with all that happened. `status` adds the forecast."""
    time, in_db = _times(trend.time), asset.recipe == "auto"
    traces = [line("Indicator", time, trend.indicator, BLUE, hovertemplate=f"{_WHEN}<br>%{{y}}")]
    traces[0]["line"]["width"] = 1.8
    if in_db:  # The paper's threshold is on the gradient, so it has no place on this scale.
        before = [trend.condition[0], *trend.condition]  # The reading that ends the learning is still held higher.
        frozen = [
            None if "learning" in pair else at for at, pair in zip(trend.threshold, pairwise(before), strict=True)
        ]
        traces.append(line("Threshold", time, frozen, GREY, "dash", connectgaps=True))
    if status and status.forecast is not None and len(trend.time) > 1:
        traces.append(_forecast(trend, status))
    shapes = list(_baselines(trend))
    for mark in _marks(alarms, events):
        if moments := [(at, note) for at, note in mark.moments if at and _shows(trend, at, to_now=bool(status))]:
            notes = [style.as_text(note) for _, note in moments]
            hover = {"text": notes, "hovertemplate": f"{_WHEN}<br>%{{text}}"}
            traces.append(_rail(mark.name, [at for at, _ in moments], mark.colour, mark.symbol, 11, "y2") | hover)
            shapes += [_upright(at, mark.colour) for at, _ in moments]
    for state, colour, symbol in (("stopped", GREY, "square"), ("sensor_fault", PURPLE, "x")):
        if times := [at for at, was in zip(trend.time, trend.data_state, strict=True) if was == state]:
            traces.append(_rail(term(state), times, colour, symbol, 7, "y2"))
    if times := [each.time for each in kept if _shows(trend, each.time)]:
        opens = {"meta": "kept", "customdata": [at.isoformat() for at in times]}
        traces.append(_rail("Kept reading", times, "#8b98a5", "circle-open", 7, "y3") | opens)
    rail = {"visible": False, "fixedrange": True}
    return figure(
        traces,
        _time_axis(trend, anchor="y3"),
        axis(
            "Rise from baseline (dB)" if in_db else "FPCA-MMD (no unit)",
            domain=[_BOTTOM_RAIL, _TOP_RAIL],
            zeroline=True,
            zerolinecolor="#97a4b1",
            **_DB_SCALE if in_db else {"rangemode": "tozero"},
        ),
        yaxis2=rail | {"domain": [_TOP_RAIL, 1]},
        yaxis3=rail | {"domain": [0, _BOTTOM_RAIL]},
        shapes=shapes,
    )


def over_bands(upper: Part, trend: Trend, reference: Float64 | None) -> Part:
    """The `indicator` figure with a map of the band levels below it, on one time axis so that they zoom together.

    Each band's level is shown against its `reference` level in dB, on a scale that never changes.
    """
    running = (np.array(trend.data_state) == "ok") & np.array([bool(bands) for bands in trend.band_levels_db], bool)
    if reference is None or not running.any():
        return upper
    levels = np.array([bands or [np.nan] * (len(trend.band_edges_hz) - 1) for bands in trend.band_levels_db])
    rise = levels - reference
    bands = [f"{low:,.0f} to {high:,.0f}" for low, high in pairwise(trend.band_edges_hz)]
    heat = {
        "type": "heatmap",
        "x": _times(trend.time),
        "y": bands,
        "z": np.ascontiguousarray(np.where(running, rise.T.round(1), np.nan)),
        "yaxis": "y4",
        "zmin": -_TOP_RISE_DB / 4,
        "zmax": _TOP_RISE_DB,
        "colorscale": _RISE,
        "showscale": False,
        "hovertemplate": f"{_WHEN}<br>%{{y}} Hz<br>%{{z:+.1f}} dB<extra></extra>",
    }
    layout = upper["layout"]
    for name in ("yaxis", "yaxis2", "yaxis3"):
        layout[name]["domain"] = [_BANDS_SHARE + (1 - _BANDS_SHARE) * edge for edge in layout[name]["domain"]]
    starts = [f"{low / 1000:.2g}k" if low >= 1000 else f"{low:.0f}" for low in trend.band_edges_hz[:-1]]
    ticks = {"type": "category", "tickvals": bands[::2], "ticktext": starts[::2], "showgrid": False}
    layout["yaxis4"] = axis("Band from (Hz)", domain=[0, _BANDS_SHARE], fixedrange=True, **ticks)
    layout["xaxis"]["anchor"] = "y4"
    return {"data": [*upper["data"], heat], "layout": layout}


def measures(trend: Trend) -> dict[str, list[float | None]]:
    """The columns of the named indicators and values that any of these readings has."""
    columns = ((name, column) for name, column in trend if name not in _NO_MEASURES)
    return {name: column for name, column in columns if any(value is not None for value in column)}


def measure(trend: Trend, name: str, limits: Limits, axial: bool, alarms: Sequence[Alarm] = ()) -> Part:
    """One of `measures` with its limits and when alarms were raised. Velocity lies on its ISO zones."""
    time, values, own = _times(trend.time), measures(trend)[name], name.removeprefix("values.")
    traces = [line(str(quantity(own)), time, values, BLUE, connectgaps=True, hovertemplate=f"{_WHEN}<br>%{{y}}")]
    if sum(value is not None for value in values) < _FEW_POINTS:
        traces[0]["mode"] = "lines+markers"
    rpm = next((rpm for rpm in reversed(trend.rpm) if rpm), None)
    limit, ends = limits.at(rpm, axial).get(own, Limit()), _times([trend.time[0], trend.time[-1]])
    for text, edge, colour in (("Warning limit", limit.warning, AMBER), ("Critical limit", limit.critical, RED)):
        if edge is not None:
            traces.append(line(text, ends, [edge, edge], colour, "dash"))
    raised = [(alarm.raised_at, AMBER) for alarm in alarms] + [(alarm.critical_at, RED) for alarm in alarms]
    shapes = [_upright(at, colour) for at, colour in raised if at and _shows(trend, at)]
    scale: Part = {"rangemode": "tozero"} if own.endswith(VIBRATION_UNITS) else {}
    if own == VELOCITY and (zones := limits.zones(rpm, axial)):
        edges = severity.BOUNDARIES_MM_S[zones]
        top = 1.2 * max(edges[-1], *filter(None, (*values, *limit)))
        for (zone, colour), (low, high) in zip(_ZONE_WASHES.items(), pairwise((0, *edges, top)), strict=True):
            caption = {"text": f" Zone {zone}", "textposition": "middle left", "font": {"size": 11, "color": GREY}}
            across = {"xref": "x domain", "x0": 0, "x1": 1, "y0": low, "y1": high}
            shapes.insert(0, _WASH | across | {"fillcolor": colour, "label": caption})
        scale = {"range": [0, top], "showgrid": False}
    y = axis(style.as_text(str(quantity(own))), uirevision=name, **scale)
    return figure(traces, _time_axis(trend), y, shapes=shapes, showlegend=len(traces) > 1)


def level(trend: Trend) -> Part:
    """Readings in another unit than the last one's are left out, since they cannot share its axis."""
    time, unit = (
        _times(trend.time),
        next((unit for unit, rms in zip(trend.unit[::-1], trend.rms[::-1], strict=True) if rms), None),
    )

    def in_unit(values: list[float | None]) -> list[float | None]:
        return [value if its == unit else None for value, its in zip(values, trend.unit, strict=True)]

    traces = [line("Peak", time, in_unit(trend.peak), "#97a4b1", "dot"), line("RMS", time, in_unit(trend.rms), BLUE)]
    return figure(traces, _time_axis(trend), axis(style.amplitude(unit), rangemode="tozero"))


def fault_frequencies(trend: Trend) -> Part:
    """Each fault frequency's level over the noise. Only running readings count: a dead signal has no noise floor."""
    time = _times(trend.time)
    heights = [lines if was == "ok" else {} for lines, was in zip(trend.fault_lines_db, trend.data_state, strict=True)]
    faults = dict.fromkeys(fault for lines in heights for fault in lines)
    traces = (
        line(label(fault), time, (lines.get(fault) for lines in heights), style.FAULT_COLOURS[fault], dash)
        for fault, dash in zip(faults, style.DASHES, strict=False)
    )
    return figure(traces, _time_axis(trend), axis("dB over the noise floor", **_DB_SCALE))


def _forecast(trend: Trend, status: Status) -> Part:
    """The forecasts one and ten readings ahead, placed by the interval of the readings shown."""
    last = trend.time[-1]
    pace = (last - trend.time[0]) / (trend.readings - 1)
    values = [status.indicator, status.forecast, status.forecast_ten]
    ahead = line("Forecast", _times([last, last + pace, last + 10 * pace]), values, PURPLE, "dot")
    return ahead | {"mode": "lines+markers", "marker": {"symbol": "diamond-open", "size": [0, 6, 8]}}


def _marks(alarms: Sequence[Alarm], events: Sequence[Event]) -> list[_Mark]:
    work = [(event.time, ": ".join(filter(None, (term(event.kind), event_note(event))))[:120]) for event in events]
    return [
        _Mark("Change point", GREY, "diamond", [(alarm.change_point, f"Alarm {alarm.id}") for alarm in alarms]),
        _Mark("Alarm raised", AMBER, "triangle-up", [(alarm.raised_at, f"Alarm {alarm.id}") for alarm in alarms]),
        _Mark("Critical", RED, "octagon", [(alarm.critical_at, f"Alarm {alarm.id}") for alarm in alarms]),
        _Mark("Maintenance", GREEN, "cross", [*work]),
    ]


def _baselines(trend: Trend) -> Iterator[Part]:
    """A shaded band over each stretch in which a baseline was learnt."""
    assessed = [(at, was) for at, was in zip(trend.time, trend.condition, strict=True) if was]
    for stretch in (list(run) for learning, run in groupby(assessed, lambda point: point[1] == "learning") if learning):
        across = {"x0": _time(stretch[0][0]), "x1": _time(stretch[-1][0]), "y0": 0, "y1": 1}
        wash = _WASH | {"yref": "y domain", "fillcolor": "#dce8f5"}
        yield wash | across | {"label": {"text": " Baseline", "textposition": "top left", "font": {"size": 11}}}


def _upright(time: datetime, colour: str) -> Part:
    ends = {"x0": _time(time), "x1": _time(time), "yref": "y domain", "y0": 0, "y1": 1}
    return {"type": "line", "line": style.dotted(colour), "layer": "below"} | ends


def _shows(trend: Trend, time: datetime, to_now: bool = False) -> bool:
    """With `to_now`, also a little past the last reading: work is often logged while the machine stands."""
    first, last = trend.time[0], trend.time[-1]
    return first <= time <= last + (last - first) * to_now / 2


def _rail(name: str, times: Sequence[datetime], colour: str, symbol: str, size: int, yaxis: str) -> Part:
    return points(name, _times(times), [0] * len(times), colour, symbol, size, yaxis=yaxis, hovertemplate=_WHEN)


def _time_axis(trend: Trend, **options: object) -> Part:
    """The zoom is kept through new readings, but not into a span that starts on another day."""
    return axis("Local time", type="date", uirevision=str(trend.time[0].date()), **options)


def _time(time: datetime) -> Part:
    return {"epoch_ms": round(time.timestamp() * 1000)}


def _times(times: Iterable[datetime]) -> Part:
    return {"epoch_ms": [round(time.timestamp() * 1000) for time in times]}
