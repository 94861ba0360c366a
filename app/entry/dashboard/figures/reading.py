"""A recording's spectra with their marks, and the waterfall of an asset's kept readings."""

import base64
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Literal, TypeAlias, get_args

import numpy as np

from app.core import severity
from app.core.bearings import FAULTS
from app.core.signal import Signal
from app.core.spectra import Analyser, Curve, Marker, Series
from app.entry.dashboard.figures import style
from app.entry.dashboard.figures.style import BLUE, GREY, Part, axis, figure, line, points
from app.entry.dashboard.wording import label, number, term

Kind: TypeAlias = Literal["velocity", "acceleration", "envelope"]
Scale: TypeAlias = Literal["hz", "cpm", "orders"]

_FREQUENCIES = {"outer_race": "BPFO", "inner_race": "BPFI", "ball": "2 BSF", "cage": "FTF", "bearing": "fundamental"}
_SYMBOLS = {"outer_race": "triangle-down", "inner_race": "square", "ball": "circle", "cage": "diamond"}
_SCALES = {"hz": "Frequency (Hz)", "cpm": "Frequency (CPM)", "orders": "Orders of shaft speed"}
_DEPTH = "Modulation depth (ratio)"
_TIMES = "\N{MULTIPLICATION SIGN}"
_RAIL = 0.8
"""The share of the height below the marks."""
_MARKS_AXIS = {"visible": False, "fixedrange": True, "range": [0, 1], "overlaying": "y"}
_STILL_POINTS, _STILL_HARMONICS = 2000, 12
"""A report's spectrum has this many points, and reaches this multiple of its first mark."""
_WATERFALL_POINTS = 800
_WATERFALL_ROWS = 0.35
"""How far the newest spectrum of a waterfall is raised over the oldest, as a multiple of the tallest peak's height."""


def peaks(own: Analyser, found: Sequence[str], channel: str | None = None) -> tuple[str, Part] | None:
    """The title and the still figure of the spectrum in which the first of the faults `found` shows."""
    first = next((one for fault in found for one in own.markers if one.fault == fault), None)
    kind: Kind = "envelope"
    if first and first.spectrum != "envelope":
        kind = "velocity" if own.signal.unit and first.hz <= severity.band_hz(None)[1] else "acceleration"
    if (series := getattr(own, kind)) is None:
        return None
    markers = [one for one in _markers_in(own, kind) if one.fault in found]
    near_hz = min(_usual_top_hz(kind, series), _STILL_HARMONICS * first.hz if first else np.inf)
    top_hz = _reach(near_hz, markers, found)
    curve = Series(series.values[: int(top_hz / series.step) + 2], series.step).thinned(_STILL_POINTS)
    band = f", of {own.band_hz[0]:,.0f} to {own.band_hz[1]:,.0f} Hz" if kind == "envelope" and own.band_hz else ""
    return f"{kind.capitalize()} spectrum{band}{f', in channel {channel}' if channel else ''}", figure(
        [_trace(curve), *_marks(markers, found)],
        axis(_SCALES["hz"], range=[0, top_hz]),
        axis(_title(kind, own.signal.unit), range=[0, 1.04 * max(curve.y) / _RAIL]),
        yaxis2=_MARKS_AXIS,
    )


def analyser(own: Analyser, baseline: Analyser | None, found: Collection[str]) -> Part:
    """All that static/analyser.js needs to draw one channel. Frequencies are in Hz, and curves are whole."""
    spectra = {}
    for kind in get_args(Kind):
        if (series := getattr(own, kind)) is None:
            continue
        markers = _markers_in(own, kind)
        other = getattr(baseline, kind) if baseline else None
        spectra[kind] = {
            "series": _packed(series),
            "baseline": baseline and other and _packed(other) | {"shaft_hz": baseline.shaft_hz},
            "top_hz": _reach(_usual_top_hz(kind, series), markers, found),
            "note": _note(own, kind, series),
            "figure": figure(
                [*_forcing(own.signal, own.shaft_hz, kind), *_marks(markers, found)],
                axis(""),
                axis(_title(kind, own.signal.unit), fixedrange=True),
                yaxis2=_MARKS_AXIS,
                hovermode="x",
                showlegend=True,
            ),
        }
    waveform = figure([], axis("Time (s)"), axis(style.amplitude(own.signal.unit), fixedrange=True), showlegend=False)
    return {
        "shaft_hz": own.shaft_hz,
        "waveform": {"series": _packed(own.waveform), "figure": waveform},
        "spectra": spectra,
        "style": {"rail": _RAIL, "scales": _SCALES, "curve": BLUE, "baseline": "#e0a040", "cursor": "#c2185b"},
    }


def waterfall(readings: Sequence[tuple[datetime, Analyser]], kind: Kind, scale: Scale) -> tuple[Part, str] | None:
    """Their spectra one over another, the oldest lowest, and their one scale in words. None if none has this kind."""
    rows = []
    for time, one in readings:
        if (series := getattr(one, kind)) is not None and (scale != "orders" or one.shaft_hz):
            per_hz = {"hz": 1, "cpm": 60, "orders": 1 / (one.shaft_hz or 1)}[scale]
            shown = series.values[: int(_usual_top_hz(kind, series) / series.step) + 1]
            rows.append((time, Series(shown, series.step * per_hz).thinned(_WATERFALL_POINTS)))
    if not rows:
        return None
    tallest = max(max(curve.y) for _, curve in rows)
    raised = [tallest * place / (_WATERFALL_ROWS * len(rows)) for place in range(len(rows))]
    traces = [
        _trace(Curve(curve.x, [foot + y for y in curve.y]))
        | {
            "name": {"local_time": time},
            "customdata": style.short(curve.y, 3),
            "hovertemplate": "%{x:.5~r}: %{customdata}<extra>%{fullData.name}</extra>",
            "opacity": 0.45 + 0.55 * (place + 1) / len(rows),
        }
        for place, ((time, curve), foot) in enumerate(zip(rows, raised, strict=True))
    ]
    ticks = range(len(rows) - 1, -1, -(len(rows) // 6 + 1))
    times = [{"local_time": rows[at][0], "folded": True} for at in ticks]
    drawn = figure(traces, axis(_SCALES[scale]), axis("", tickvals=[raised[at] for at in ticks], ticktext=times))
    return drawn, f"{_title(kind, readings[-1][1].signal.unit)}: the tallest peak is {number(tallest)}."


def _markers_in(own: Analyser, kind: Kind) -> list[Marker]:
    return [one for one in own.markers if (one.spectrum == "envelope") == (kind == "envelope")]


def _title(kind: Kind, unit: str | None) -> str:
    return _DEPTH if kind == "envelope" else f"{style.amplitude(unit and ('mm/s' if kind == 'velocity' else 'g'))}, RMS"


def _note(own: Analyser, kind: Kind, series: Series) -> str:
    band = f"Of {own.band_hz[0]:,.0f} to {own.band_hz[1]:,.0f} Hz. " if kind == "envelope" and own.band_hz else ""
    tracked = " The speed varied, so it is order-tracked, at the mean speed." if own.tracked else ""
    return f"{band}{len(series.values):,} lines, {series.step:.3g} Hz apart.{tracked}"


def _usual_top_hz(kind: Kind, series: Series) -> float:
    top_hz = series.step * int(np.flatnonzero(series.values).max(initial=1))  # An envelope ends at its band's width.
    return min(top_hz, severity.band_hz(None)[1]) if kind == "velocity" else top_hz


def _reach(top_hz: float, markers: Sequence[Marker], found: Collection[str]) -> float:
    """Far enough to show each peak that is counted."""
    return max([top_hz, *(1.03 * one.hz for one in markers if one.fault in found)])


def _packed(series: Series) -> Part:
    """As 16-bit cube roots of each value's share of the peak: right within 0.1% down to 80 dB under it."""
    peak = float(np.abs(series.values).max()) or 1.0
    codes = np.rint(32767 * np.cbrt(series.values / peak)).astype("<i2")
    return {"step": series.step, "peak": peak, "codes": base64.b64encode(codes.tobytes()).decode()}


def _trace(curve: Curve) -> Part:
    hover = "%{x} Hz<br>%{y}<extra></extra>"
    trace = line("", style.short(curve.x, 7), curve.y, BLUE, showlegend=False, hovertemplate=hover)
    trace["line"]["width"] = 1
    return trace


def _forcing(signal: Signal, shaft_hz: float | None, kind: Kind) -> Iterator[Part]:
    """Where a sound machine shakes too; and in a plain spectrum, at a click in the legend, the bearing's parts."""
    if not shaft_hz:
        return
    named = {f"{order}X": order * shaft_hz for order in (1, 2, 3)}
    lines = [*named.items(), *((one.name or term(one.kind), one.order * shaft_hz) for one in signal.forcing)]
    if signal.line_frequency_hz:
        lines.append(("2 LF", 2 * signal.line_frequency_hz))
    yield _rules("Forcing frequencies", lines, GREY, visible=True)
    if signal.orders and kind != "envelope":
        lines = [(_FREQUENCIES[part], signal.orders.signature(part)[0] * shaft_hz) for part in FAULTS]
        yield _rules("Bearing frequencies", lines, style.PURPLE, visible="legendonly")


def _rules(name: str, lines: Sequence[tuple[str, float]], colour: str, visible: bool | str) -> Part:
    """Upright lines, each with its name on top."""
    return line(name, [x for _, hz in lines for x in (hz, hz, None)], [0, 0.93, None] * len(lines), colour) | {
        "line": style.dotted(colour),
        "yaxis": "y2",
        "visible": visible,
        "mode": "lines+text",
        "text": [text for told, _ in lines for text in ("", style.as_text(told), "")],
        "textposition": "top center",
        "textfont": {"size": 11, "color": colour},
        "hoverinfo": "skip",
    }


def _marks(markers: Sequence[Marker], found: Collection[str]) -> Iterator[Part]:
    """A peak that was found is filled, one that was not is hollow, and a sideband is small.

    Those of the faults `found` show, and the legend turns on the others.
    """
    for fault in dict.fromkeys(one.fault for one in markers):
        own, colour = [one for one in markers if one.fault == fault], style.FAULT_COLOURS[fault]
        symbol, frequency = _SYMBOLS.get(fault, "star" if fault in _FREQUENCIES else "hexagon"), _FREQUENCIES.get(fault)
        group = {"legendgroup": fault, "visible": fault in found or "legendonly", "yaxis": "y2"}
        harmonics = [one.hz for one in own if not one.sideband]
        drops = line(fault, [x for hz in harmonics for x in (hz, hz, None)], [0, _RAIL, None] * len(harmonics), colour)
        yield drops | group | {"line": style.dotted(colour), "opacity": 0.6, "showlegend": False, "hoverinfo": "skip"}
        name = f"{label(fault)} ({frequency})" if frequency else label(fault)
        marks = points(name, [one.hz for one in own], [_RAIL + 0.02] * len(own), colour, symbol)
        marks["marker"] |= {
            "symbol": [symbol + ("" if one.found else "-open") for one in own],
            "size": [5 if one.sideband else 9 for one in own],
            "opacity": 1,
            "line": {"width": 1, "color": colour},
        }
        yield (marks | group) | {
            "mode": "markers+text",
            "cliponaxis": True,
            "text": [f"{one.harmonic}{_TIMES}" if one.found and not one.sideband else "" for one in own],
            "textposition": "top center",
            "hovertext": [_told(frequency or "its frequency", one) for one in own],
            "hovertemplate": "%{hovertext}<extra></extra>",
        }


def _told(name: str, marker: Marker) -> str:
    side = {-1: ", lower sideband", 0: "", 1: ", upper sideband"}[marker.sideband]
    return f"{marker.harmonic} {_TIMES} {name}{side}, {marker.hz:.1f} Hz: {'found' if marker.found else 'not found'}"
