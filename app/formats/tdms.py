"""National Instruments' TDMS files."""

from dataclasses import replace
from typing import Any, BinaryIO

from app.errors import InvalidInputError
from app.formats.cells import words
from app.formats.columns import columns_of, vibration_in
from app.formats.recording import Channel, Recording, listing, not_a_waveform
from app.formats.statements import Statement, described_by, time_unit_in

MAGIC = b"TDSm"

_OTHER_AXES = ("frequency", "order", "orders", "speed", "rpm", "angle", "revolutions")
_NO_TIMING = 1.0
"""The step that LabVIEW writes for an array that was never a waveform."""


def read(file: BinaryIO) -> Recording:
    """The channels of a TDMS file, scaled as it says. With several groups they are named `group/channel`."""
    import nptdms

    tdms = nptdms.TdmsFile.read(file)
    if tdms.file_status.incomplete_final_segment:
        raise InvalidInputError("The TDMS file was cut short. Close it in the program that writes it, and send it all.")
    channels, notes, skipped = [], [], []
    for group in tdms.groups():
        columns = []
        for source in group.channels():
            name = f"{group.name}/{source.name}" if len(tdms.groups()) > 1 else source.name
            samples = source[:]
            if samples.dtype.kind in "iufM" and samples.size:
                (column,) = columns_of(name, samples)
                columns.append(_described(column, tdms.properties | group.properties | source.properties))
            else:
                skipped.append(name)
        found, remarks = vibration_in(columns)
        channels += found
        notes += remarks
    if skipped:
        notes.append(f"Skipped, as they hold no real numbers: {listing(skipped)}.")
    return Recording("tdms", channels, notes)


def _described(channel: Channel, properties: dict[str, Any]) -> Channel:
    """The channel with what its properties say. `wf_increment` is in the x axis's unit, by default seconds."""
    axis = words(str(properties.get("wf_xname", "")))
    axis = "frequency" if properties.get("NI_ExpXDimension") == "f" else axis
    if axis in _OTHER_AXES:
        return replace(channel, problem=not_a_waveform(axis))
    statements = [Statement(*item) for item in properties.items()]
    if (step := properties.get("wf_increment", _NO_TIMING)) != _NO_TIMING or time_unit_in(statements) not in (
        None,
        "s",
    ):
        statements += [Statement("dt", step)] * ("wf_increment" in properties)
    unit = str(properties.get("unit_string") or properties.get("NI_UnitDescription") or "").strip()
    others = (statement for statement in statements if statement.name != "wf_increment")
    return described_by([replace(channel, unit=channel.unit or unit or None)], others)[0][0]
