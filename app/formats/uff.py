"""Universal files: the time responses among data sets 58 and 58b, in the units of data set 164."""

import math
import re
from collections import Counter
from io import BytesIO
from typing import Any, BinaryIO

from app.errors import InvalidInputError
from app.formats import timing
from app.formats.cells import SECONDS, words
from app.formats.columns import vibration_in
from app.formats.paths import on_disk
from app.formats.recording import Channel, Recording, listing, not_a_waveform, without_repeats
from app.formats.statements import with_rate

MAGIC = re.compile(rb"\s* {4}-1 *(\r\n?|\n) +\d+b?\s")

_HALF_PADDED = re.compile(rb" {4}-1 {1,73}(?=[\r\n]|\Z)")
"""pyuff finds the delimiter of a data set only if it is bare, or padded to 80 columns."""

_FUNCTION, _UNITS = 58, 164
_GENERAL_FUNCTION, _TIME_RESPONSE = 0, 1

# The "specific data types" of an axis.
_UNKNOWN, _GENERAL, _TIME, _RPM = 0, 1, 17, 19
_OTHER_AXES = {8: "displacement", 18: "frequency", _RPM: "rpm", 20: "order"}
_OTHER_LABELS = re.compile(r"\b(k?hz|freq\w*|rpm|speed|orders?|angle|deg\w*|rev\w*|displacement)\b")
_PER_SECOND = {11: "/s", 12: "/s2"}
"""Velocity and acceleration, and what follows the unit of length in theirs."""

_PER_METRE = {"m": 1.0, "cm": 100.0, "mm": 1000.0, "in": 1 / 0.0254, "ft": 1 / 0.3048}
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def read(file: BinaryIO) -> Recording:
    """The channels of a universal file, named by their first ID line or their node, and where need be by direction."""
    import pyuff

    file.seek(max(0, file.seek(0, 2) - 1024))
    end = file.read()
    if not end.rstrip(b" \r\n\0\x1a").endswith(b"    -1"):  # pyuff would drop the last data set unsaid.
        raise InvalidInputError("The universal file was cut short within a data set. Send all of it.")
    if _HALF_PADDED.search(end):
        file.seek(0)
        file = BytesIO(_HALF_PADDED.sub(b"    -1", file.read()))
    with on_disk(file) as path:
        uff = pyuff.UFF(str(path))
        kinds = uff.get_set_types()
        sets = [uff.read_sets(index) for index, kind in enumerate(kinds) if kind in (_FUNCTION, _UNITS)]
    responses, axes, per_metre = [], [], None
    for found in sets:
        if found["type"] == _UNITS:
            per_metre = found["length"]
        elif axis := _other_axis(found):
            axes.append(axis)
        elif found["func_type"] in (_GENERAL_FUNCTION, _TIME_RESPONSE) and found["data"].dtype.kind == "f":
            responses.append(found | {"per_metre": per_metre})
    if axes and not responses:
        raise InvalidInputError(not_a_waveform(axes[0]))
    channels, speeds, notes = [], [], []
    for name, response in zip(_names(responses), responses, strict=True):
        read_as, remarks = _channels(name, response)
        channels += read_as
        speeds += [] if read_as else [Channel(name, response["data"][: response["num_pts"]], unit="rpm")]
        notes += remarks * bool(read_as)
    channels, remarks = vibration_in(channels + speeds) if speeds else (channels, [])
    if any(channel.path.endswith(("X", "Y", "Z")) for channel in channels):
        notes.append(f"Points and directions, in order: {listing(channel.path for channel in channels)}.")
    if skipped := sum(kind != _UNITS for kind in kinds) - len(responses):
        notes.append(f"Data sets skipped, as they are not time responses: {skipped}.")
    return Recording("uff", channels, notes + remarks)


def _other_axis(function: dict[str, Any]) -> str | None:
    """What the abscissa is, unless it is time. Writers that leave its type unknown still label its unit."""
    kind, label = function["abscissa_spec_data_type"], _axis_unit(function)
    if kind not in (_UNKNOWN, _GENERAL, _TIME):
        return _OTHER_AXES.get(kind) or label or f"data type {kind}"
    if label and words(label) not in (*SECONDS, "time"):
        return label if kind != _TIME or _OTHER_LABELS.search(words(label)) else None
    named = _OTHER_LABELS.search(words(function["abscissa_axis_lab"]))
    return named[0] if named and kind != _TIME else None


def _axis_unit(function: dict[str, Any]) -> str | None:
    """The abscissa's unit: from its own field, or from the end of its label, as in `Time (ms)`."""
    last = words(_given(function["abscissa_axis_lab"]) or "").rpartition(" ")[2]
    return _given(function["abscissa_axis_units_lab"]) or (last if last in SECONDS else None)


def _names(responses: list[dict[str, Any]]) -> list[str]:
    names = [_given(response["id1"]) or f"node {response['rsp_node']}" for response in responses]
    places = [_place(response) for response in responses]
    counts = Counter(name for name, _ in set(zip(names, places, strict=True)))
    return without_repeats(
        name if counts[name] == 1 else place if name in place else f"{name} {place}"
        for name, place in zip(names, places, strict=True)
    )


def _place(response: dict[str, Any]) -> str:
    """The response's entity, node and direction, such as `DE node 1 +Z`."""
    code = response["rsp_dir"]
    direction = "+-"[code < 0] + _DIRECTIONS[abs(code)] if 0 < abs(code) < len(_DIRECTIONS) else None
    return " ".join(filter(None, (_given(response["rsp_ent_name"]), f"node {response['rsp_node']}", direction)))


def _channels(name: str, response: dict[str, Any]) -> tuple[list[Channel], list[str]]:
    """The response as a channel, with notes; or none, if it is a shaft's speed."""
    count, unit = response["num_pts"], _given(response["ordinate_axis_units_lab"])
    if words(unit or "") == "rpm" or (unit is None and response["ordinate_spec_data_type"] == _RPM):
        return [], []
    samples = response["data"][:count]  # The last line may be padded with zeros.
    per_second, per_metre = _PER_SECOND.get(response["ordinate_spec_data_type"]), response["per_metre"]
    if unit is None and per_second and per_metre and abs(response["rsp_dir"]) <= 3:  # A label comes before set 164.
        length = next((name for name, size in _PER_METRE.items() if math.isclose(size, per_metre, rel_tol=1e-4)), None)
        samples, unit = samples if length else samples / per_metre, (length or "m") + per_second
    problem = f"{name!r} has {samples.size} of its {count} samples. Export it again." if samples.size < count else None
    channel = Channel(name, samples, unit=unit, problem=problem, path=_place(response))
    label = _axis_unit(response) or "s"
    if (seconds := SECONDS.get(words(label).replace("time", "s"))) is None:
        return [channel], [f"The time axis of {name!r} is in {label!r}, which is not known. Give sample_rate_hz."]
    if response["abscissa_spacing"]:
        return [with_rate(channel, timing.from_step(response["abscissa_inc"] * seconds))], []
    return vibration_in([Channel("time", response["x"][:count] * seconds, unit="s"), channel])


def _given(text: str) -> str | None:
    """The text of a field that was filled in. pyuff reads a Latin-1 `²` or `µ` as unknown."""
    if text.strip().upper() in ("", "NONE"):
        return None
    return text.strip().replace("/s\ufffd", "/s²").replace("\ufffds", "µs")
