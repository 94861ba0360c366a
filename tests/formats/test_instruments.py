"""What LabVIEW, Testlab, dSPACE, analysers and recorders write, by their formats' own definitions."""

import csv
import io
import struct

import nptdms
import numpy as np
import pytest
import scipy.io
import soundfile

from app.errors import InvalidInputError
from app.files.service import inspect
from app.formats import cells
from app.formats.formats import read
from app.signals import SignalFields
from tests.support.files import LIMITS, noise, signal_in, written

X, Y = noise(2, 300) / 8


def described(data):
    return [(c.name, c.sample_rate_hz, c.unit) for c in inspect(data, LIMITS).channels]


def segment(samples=X, name="DE", unit="g", step="0.000200", with_x=False, before="", more=""):
    tags = f"Channels\t1\t\nSamples\t{len(samples)}\t\nY_Unit_Label\t{unit}\t\n{more}Delta_X\t{step}\t\n"
    rows = "".join(f"{f'{at * float(step):.6f}' * with_x}\t{x}\n" for at, x in enumerate(samples))
    return f"\t\n{before}{tags}***End_of_Header***\t\t\nX_Value\t{name}\tComment\n{rows}"


def lvm(*segments):
    return ("LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n" + "".join(segments) + "\t\n").encode()


SPECIAL = "***Start_Special***\nPacket_Notes\n12\t13\n***End_Special***\n"


@pytest.mark.parametrize("with_x", [False, True])
@pytest.mark.parametrize("before", ["", "Notes\tsecond run\nTest_Name\tpump\n", SPECIAL])
@pytest.mark.parametrize("block", [700, 10**5])
def test_lvm_segments_that_agree_are_joined(with_x, before, block, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK", block)
    data = lvm(*(segment(part, with_x=with_x, before=before) for part in (X, Y[:200], X)))
    assert described(data) == [("DE", 5000, "g")]
    np.testing.assert_array_equal(read(data, LIMITS).channels[0].samples, [*X, *Y[:200], *X])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step": "0.000100"}, "Delta_X of 'DE' changes from '0.000200' to '0.000100'.* line 317"),
        ({"unit": "m/s^2"}, "Y_Unit_Label of 'DE' changes"),
        ({"name": "NDE"}, "name of 'DE' changes from 'DE' to 'NDE'"),
    ],
)
def test_lvm_segments_that_differ_are_refused(change, message):
    with pytest.raises(InvalidInputError, match=message):
        inspect(lvm(segment(), segment(Y, **change)), LIMITS)


def test_a_bad_cell_in_a_later_lvm_segment_names_its_line():
    data = lvm(segment(), segment([*Y[:9], "NaN", *Y[9:]]))
    line = data.decode().split("\n").index("\tNaN") + 1
    with pytest.raises(InvalidInputError, match=f"line {line} is NaN"):
        inspect(data, LIMITS)


@pytest.mark.parametrize(("step", "rate"), [("0.000023", 44100), ("0.000020", 51200), ("0.000010", 102400)])
def test_an_interval_of_too_few_digits_leaves_the_rate_to_the_user(step, rate):
    data = lvm(segment(step=step))
    assert described(data) == [("DE", None, "g")]
    assert "too few digits" in inspect(data, LIMITS).notes[-1]
    for wrong in (None, rate / 2):
        with pytest.raises(InvalidInputError, match="too few digits"):
            signal_in(data, None, SignalFields(sample_rate_hz=wrong), None, LIMITS)
    assert signal_in(data, None, SignalFields(sample_rate_hz=rate), None, LIMITS).sample_rate_hz == rate
    assert signal_in(data, None, SignalFields(), SignalFields(sample_rate_hz=rate), LIMITS).sample_rate_hz == rate


def test_an_lvm_s_x_values_settle_a_coarse_interval():
    rows = "".join(f"{at / 44100:.6f}\t{x}\n" for at, x in enumerate(X))
    assert described(lvm(segment([], step="0.000023") + rows)) == [("DE", 44100, "g")]


def test_an_lvm_s_x_axis_has_its_own_unit_and_dimension():
    assert described(lvm(segment(step="0.200000", more="X_Unit_Label\tms\t\n", with_x=True))) == [("DE", 5000, "g")]
    for tag in ("X_Dimension\tFrequency\t\n", "X_Unit_Label\tHz\t\n"):
        with pytest.raises(InvalidInputError, match="not time"):
            inspect(lvm(segment(more=tag)), LIMITS)


def test_lvm_channels_may_differ_in_rate_and_length():
    header = (
        "Channels\t2\nSamples\t300\t\t150\t\nY_Unit_Label\tg\t\tV\t\nDelta_X\t0.001\t\t0.002\t\n***End_of_Header***\n"
    )
    rows = (f"{at / 1e3}\t{X[at]}\t" + (f"{at / 500}\t{Y[at]}\n" if at < 150 else "\t\n") for at in range(300))
    data = lvm(header + "X_Value\tDE\tX_Value\tTacho\tComment\n" + "".join(rows))
    assert described(data) == [("DE", 1000, "g"), ("Tacho", 500, "V")]
    np.testing.assert_array_equal(read(data, LIMITS).channels[1].samples, Y[:150])


def set_58(samples=X, name="NONE", direction=3, axis=(17, "s"), step=1 / 5120, ordinate=(12, "NONE"), function=1):
    def characteristics(kind, unit, label="NONE"):
        return f"{kind:10}{0:5}{0:5}{0:5} {label:20} {unit:20}"

    records = [
        *(f"{line:80}" for line in (name, "NONE", "NONE", "NONE", "NONE")),
        f"{function:5}{0:10}{0:5}{0:10} {'DE':10}{1:10}{direction:4} {'NONE':10}{0:10}{0:4}",
        f"{2:10}{len(samples):10}{1:10}{0:13.5E}{step:13.5E}{0:13.5E}",
        *(characteristics(*each) for each in (axis, ordinate, (0, "NONE"), (0, "NONE"))),
        *("".join(f"{x:13.5E}" for x in row) for row in np.reshape(samples, (-1, 6))),
    ]
    return "\n".join(["    -1", "    58", *records, "    -1", ""]).encode("latin-1")


def set_164(per_metre):
    factors = f"{per_metre:25.17E}{1:25.17E}{1:25.17E}\n{273.15:25.17E}".replace("E", "D")
    return f"    -1\n   164\n{9:10}{'USER':20}{2:10}\n{factors}\n    -1\n".encode()


@pytest.mark.parametrize(
    ("data", "unit", "scale"),
    [
        (set_58(), None, 1),
        (set_164(1) + set_58(), "m/s2", 1),
        (set_164(1000) + set_58(ordinate=(11, "NONE")), "mm/s", 1),
        (set_164(39.37007874) + set_58(), "in/s2", 1),
        (set_164(10) + set_58(), "m/s2", 0.1),
        (set_164(1) + set_58(ordinate=(12, "g")), "g", 1),
        (set_164(1) + set_58(direction=6), None, 1),
        (set_164(1) + set_58(ordinate=(13, "NONE")), None, 1),
    ],
    ids=["no set", "SI", "mm", "inch", "decimetre", "label first", "rotation", "force"],
)
def test_a_universal_file_s_units_set_gives_the_unit(data, unit, scale):
    assert described(data) == [("node 1", 5120, unit)]
    np.testing.assert_allclose(read(data, LIMITS).channels[0].samples, X * scale, atol=1e-6)


@pytest.mark.parametrize(("label", "seconds"), [("msec", 1e-3), ("MS", 1e-3), ("µs", 1e-6), ("Sec", 1), ("NONE", 1)])
def test_a_universal_file_s_time_axis_has_its_own_unit(label, seconds):
    assert described(set_58(axis=(17, label), step=1 / 51200 / seconds)) == [("node 1", 51200, None)]


def test_a_universal_file_s_time_unit_may_stand_in_its_label():
    assert described(set_58(axis=(17, "NONE", "Time (ms)"), step=1000 / 51200)) == [("node 1", 51200, None)]


OTHER_AXES = [(20, "NONE"), (19, "rpm"), (18, "Hz"), (0, "order"), (1, "deg"), (17, "rpm"), (17, "Orders")]


@pytest.mark.parametrize("axis", [*OTHER_AXES, (0, "NONE", "Frequency (Hz)"), (1, "NONE", "Crank angle")], ids=str)
def test_a_universal_file_s_other_axes_are_not_time(axis):
    with pytest.raises(InvalidInputError, match="not time"):
        inspect(set_58(axis=axis, function=0), LIMITS)
    assert len(described(set_58(axis=axis, function=0) + set_58())) == 1


def test_a_universal_file_s_directions_name_its_channels_and_its_speed_is_no_channel():
    speed = set_58(np.full(60, 1480), "Tacho", 0, ordinate=(19, "rpm"))
    recording = read(set_58(X, direction=1) + set_58(Y, direction=-2) + set_58(X, "Casing") + speed, LIMITS)
    assert [(c.name, c.rpm) for c in recording.channels] == [
        ("DE node 1 +X", 1480),
        ("DE node 1 -Y", 1480),
        ("Casing", 1480),
    ]
    assert [recording.channel(choice).name for choice in ("y", "+Z")] == ["DE node 1 -Y", "Casing"]


def tdms(group=None, **properties):
    file = io.BytesIO()
    with nptdms.TdmsWriter(file) as writer:
        channel = nptdms.ChannelObject("rig", "ai0", X, {"wf_increment": 1 / 5120} | properties)
        writer.write_segment([nptdms.GroupObject("rig", group or {}), channel])
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "unit"),
    [
        (tdms({"unit_string": "", "X-unit-string": "s"}), None),
        (tdms({"X-unit-string": "s", "Y-unit-string": "g"}), "g"),
        (tdms({"unit_string": "s"}), None),
        (tdms({"XUnit": "ms", "Speed unit": "m/s"}, wf_increment=1 / 5.12), None),
        (tdms({"Max sample rate": 51200}, wf_xunit_string="s", NI_UnitDescription="g"), "g"),
    ],
    ids=range(5),
)
def test_a_tdms_time_axis_keeps_its_unit_to_itself(data, unit):
    assert described(data) == [("ai0", 5120, unit)]


@pytest.mark.parametrize("axis", [{"wf_xunit_string": "Order"}, {"wf_xunit_string": "rpm"}, {"wf_xname": "Frequency"}])
def test_a_tdms_channel_over_another_axis_is_refused(axis):
    with pytest.raises(InvalidInputError, match="not time"):
        inspect(tdms(**axis), LIMITS)


def mat(**variables):
    return written(scipy.io.savemat, variables)


def quantity(label, factor):
    return {"label": label, "unit_transformation": {"factor": factor, "offset": 0.0}}


def lms(values, names, label="g", factor=1 / 9.80665, axis=("s", 1.0)):
    x = {"start_value": 0.0, "increment": 1 / 25600, "number_of_values": len(values), "quantity": quantity(*axis)}
    y = {"values": values, "quantity": quantity(label, factor)}
    return {"x_values": x, "y_values": y, "function_record": {"name": np.array(names, object)}}


@pytest.mark.parametrize(
    ("label", "factor", "unit", "scale"),
    [("g", 1 / 9.80665, "m/s2", 1), ("g", 1.0, "g", 1), ("mm/s", 1e3, "m/s", 1), ("mV", 1e3, "mV", 1e3)],
)
def test_testlab_stores_si_values_whatever_its_label(label, factor, unit, scale):
    data = mat(Signal=lms(np.column_stack([X, Y]), ["DE:+X", "DE:+Y"], label, factor, axis=("ms", 1e3)))
    assert described(data) == [("DE:+X", 25600, unit), ("DE:+Y", 25600, unit)]
    np.testing.assert_allclose(read(data, LIMITS).channel("DE:+Y").samples, Y * scale)


def test_a_testlab_tachometer_gives_the_speed_and_a_spectrum_is_refused():
    data = mat(Signal_0=lms(X, ["DE"]), Signal_1=lms(np.full(300, 50 * np.pi), ["Tacho"], "rpm", 30 / np.pi))
    assert [(c.name, c.rpm) for c in read(data, LIMITS).channels] == [("DE", pytest.approx(1500))]
    with pytest.raises(InvalidInputError, match="over Hz, not time"):
        inspect(mat(PSD=lms(abs(X), ["DE"], axis=("Hz", 1.0))), LIMITS)


def structs(**fields):
    return np.array(list(zip(*fields.values(), strict=True)), [(name, object) for name in fields])


TIMES = np.arange(X.size) / 5000
STRUCTS = {
    "dspace": (
        {
            "X": structs(Name=["", ""], Data=[TIMES[:50] * 10, TIMES], Unit=["s", "s"]),
            "Y": structs(Name=["force", "vibration_1"], Data=[Y[:50], X], Unit=["N", ""]),
        },
        [("force", 500, "N"), ("vibration_1", 5000, None)],
    ),
    "axes": ({"t": {"data": TIMES * 1e3, "unit": "ms"}, "acc": {"data": X}}, [("run.acc.data", 5000, None)]),
    "axis units": ({"t": TIMES * 1e3, "t_unit": "ms", "a": X, "y_unit": "g"}, [("run.a", 5000, "g")]),
    "simulink": ({"time": TIMES, "signals": {"values": X, "label": "DE"}}, [("DE", 5000, None)]),
    "matrix": (
        {"data": np.stack([X, Y]), "names": ["DE ", "NDE"], "units": ["g   ", "mm/s"], "fs": [5000, 5000]},
        [("DE", 5000, "g"), ("NDE", 5000, "mm/s")],
    ),
    "headers": (
        {"Ch_1_Data": X, "Ch_2_Data": Y, "Ch_2_Header": {"Unit": "g"}, "File_Header": {"SampleFrequency": "5 kHz"}},
        [("run.Ch_1_Data", 5000, None), ("run.Ch_2_Data", 5000, "g")],
    ),
    "oscilloscope": ({"A": X, "Tinterval": 2e-4, "max_fs": 1e6}, [("run.A", 5000, None)]),
}


@pytest.mark.parametrize("way", STRUCTS)
def test_a_struct_names_and_describes_its_own_signal(way):
    fields, expected = STRUCTS[way]
    assert described(mat(run=fields)) == expected


def test_a_named_signal_can_be_chosen_by_its_field_too():
    assert read(mat(run=STRUCTS["dspace"][0]), LIMITS).channel("run.Y(2).Data").name == "vibration_1"


@pytest.mark.parametrize("container", ["RF64", "WAV", "WAVEX"])
def test_a_wav_is_whole_or_refused(container):
    data = written(soundfile.write, X, 25600, "PCM_16", format=container)
    assert read(data + b"LIST\4\0\0\0INFO", LIMITS).channels[0].samples.size == X.size
    with pytest.raises(InvalidInputError, match="cut short: it has 598 of its 600 bytes"):
        read(data[:-2], LIMITS)


def test_a_wav_s_data_size_may_be_unknown_but_not_stale():
    data = bytearray(written(soundfile.write, X, 8000, "PCM_16", format="WAV"))
    struct.pack_into("<I", data, 40, 0xFFFFFFFF)
    assert read(bytes(data), LIMITS).channels[0].samples.size == X.size
    struct.pack_into("<I", data, 40, 100)
    with pytest.raises(InvalidInputError, match="counts 100 of its 600 bytes"):
        read(bytes(data), LIMITS)


def test_files_in_awkward_layouts(real_data):
    folder = real_data / "awkward"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        if not row["length"]:
            with pytest.raises(InvalidInputError):
                inspect(folder / row["file"], LIMITS)
            continue
        (found,) = (c for c in inspect(folder / row["file"], LIMITS).channels if c.name == row["channel"])
        assert (found.length, found.sample_rate_hz or "") == (
            int(row["length"]),
            float(row["sample_rate_hz"] or 0) or "",
        )
        assert found.rms == pytest.approx(float(row["rms"]), rel=1e-5), row["file"]
        assert (found.unit or "") == row["unit"] or row["file"].endswith(".npy"), row["file"]
