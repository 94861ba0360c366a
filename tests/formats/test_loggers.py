"""Layouts that would give a wrong rate, speed or signal if they were taken at face value."""

import io
import json
from datetime import datetime, timedelta

import h5py
import nptdms
import numpy as np
import pytest

from app.errors import InvalidInputError
from app.formats.formats import read
from tests.support.files import LIMITS, noise, workbook

X, Y = noise(2, 600).round(4)
PAIRS = [f"{x:.4f},{y:.4f}" for x, y in zip(X, Y, strict=True)]
CLOCK = [datetime.fromisoformat("2024-03-01 12:59:59.700") + timedelta(milliseconds=at) for at in range(600)]


def text(*lines):
    return read("\n".join(lines).encode(), LIMITS)


def assert_x_and_y(recording, hz=None):
    found = [(channel.problem, channel.rate and channel.rate.hz) for channel in recording.channels]
    assert found == [(None, hz and pytest.approx(hz, rel=2e-3))] * 2
    np.testing.assert_array_equal([channel.samples for channel in recording.channels], [X, Y])


RATES = {
    "dt = 1/5120": 5120,
    "fs=48k": 48_000,
    "Sample rate: 25'600 Hz": 25_600,
    "Sample rate: 25_600": 25_600,
    "Sample rate: 1 MS/s": 1e6,
    "Sample rate: 25.600 kSamples/s": 25_600,
    "sampleratekhz=25.600": 25_600,
    "Sample rate,kHz,25.6": 25_600,
    "Sample interval: 100 microseconds": 10_000,
    "Sample rate,RPM,Unit\n5120,1480,g\n": 5120,
    "Sample rate: 2^14": None,
    "Sample rate: 2.56 x 1000 Hz": None,
    "Sample rate: 3 (800 Hz)": None,
    "dt = 1": None,
    "Tacho sample rate: 1000 Hz": None,
    "Encoder sample interval: 1 ms": None,
    "ADC sample rate: 25600 Hz": 25_600,
    "ADC sample rate: 1 MHz\nOutput data rate: 3200 Hz": 3200,
}
SPEEDS = {
    "Motor speed: 1,480 RPM": 1480,
    "Speed: 1480 min-1": 1480,
    "RPM: 1.48k": 1480,
    "Tacho RPM: 1480": 1480,
    "Pump 3 RPM 1480": 1480,
    "Drehzahl: 25 Hz": 1500,
    "Drehzahl: 24,500 1/s": 1470,
    "Drehzahl: 50 %": None,
    "RPM: 300~3000": None,
    "Trigger RPM: 600": None,
    "Source,DE,RPM\nSamples,600,600": None,
    "Nmax: 3600 rpm": None,
    "Limiting speed: 12000 rpm": None,
    "Maximaldrehzahl: 3000": None,
}


@pytest.mark.parametrize("title", RATES)
def test_a_rate_is_taken_whole_and_in_its_unit_or_not_at_all(title):
    assert_x_and_y(text(title, "x,y", *PAIRS), RATES[title])


@pytest.mark.parametrize("title", SPEEDS)
def test_only_the_running_speed_is_taken_and_in_its_unit(title):
    assert text(title, "x,y", *PAIRS).channels[0].rpm == SPEEDS[title]


def test_a_tachometer_s_rate_and_unit_are_its_own():
    title = ("Tacho sample rate: 1000 Hz", "Tacho unit: V")
    described = [(one.rate and one.rate.hz, one.unit) for one in text(*title, "x,tacho", *PAIRS).channels]
    assert described == [(None, None), (1000, "V")]
    assert [one.unit for one in text(*title, "x,y", *PAIRS).channels] == [None, None]


@pytest.mark.parametrize("labels", [["Total"], ["Mean", "Max", "Std. dev."]])
def test_last_rows_that_are_labelled_after_their_numbers_are_no_samples(labels):
    summary = [f"31.5,27.25,{label}" for label in labels]
    assert_x_and_y(text("x,y", *PAIRS, *summary))
    assert_x_and_y(text("x,y,note", *(f"{pair}," for pair in PAIRS), *summary))
    rows = [["x", "y"], *zip(X.tolist(), Y.tolist(), strict=True), *([31.5, 27.25, label] for label in labels)]
    assert_x_and_y(read(workbook(Data=rows), LIMITS))


def test_a_sample_that_is_marked_as_the_maximum_stays():
    assert_x_and_y(text("x,y,note", *(f"{pair},{'max' * (at == 597)}" for at, pair in enumerate(PAIRS)), ""))


STAMPS = {
    "timeMs": range(600),
    "Time (h)": np.arange(600) / 3.6e6,
    "Excel time": 45352.5 + np.arange(600) / 86.4e6,
    "MATLAB time": 739312.5 + np.arange(600) / 86.4e6,
    "Time past noon": [f"{at:%I:%M:%S.%f %p}" for at in CLOCK],
    "Time unpadded": [f"{at.hour}:{at.minute}:{at.second}:{at.microsecond // 1000}" for at in CLOCK],
}


@pytest.mark.parametrize("heading", STAMPS)
def test_times_are_read_in_their_own_unit(heading):
    assert_x_and_y(text(f"{heading},x,y", *map("{},{}".format, STAMPS[heading], PAIRS)), 1000)


@pytest.mark.parametrize("heading", ["Revolutions", "Angle (rad)", "Orders (X)", "Position (mm)", "Hz"])
def test_values_over_another_axis_than_time_are_refused(heading):
    found = text(f"{heading},x,y", *(f"{at / 256},{pair}" for at, pair in enumerate(PAIRS)))
    assert all("not time" in channel.problem for channel in found.channels)


@pytest.mark.parametrize(
    "header", ["x/g,y/g", "x {g},y <g>", "acc_x_g,acc_y_g", "x,y\ng,g\nSmp,Smp", "x,y\nfloat,float\ng,g\n---,---"]
)
def test_names_and_units_are_found_in_any_usual_header(header):
    rows = [f"{at},{row}" for at, row in zip(["t", "s", "-", "-"], header.split("\n"), strict=False)]
    found = text(*rows, *(f"{at / 1000},{pair}" for at, pair in enumerate(PAIRS)))
    assert [(axis in c.name, c.unit) for axis, c in zip("xy", found.channels, strict=True)] == [(True, "g")] * 2


@pytest.mark.parametrize(
    ("line", "hz"),
    [
        ("{at} -> {x},{y}", 1000),
        ("{at} -> {x}\t{y}", 1000),
        ("[2024-03-01 {at}] {x} {y}", 1000),
        ("({x}, {y})", None),
        ("b'{x},{y}\\r\\n'", None),
        ("ACC: {x},{y}", None),
        ("{x},{y};", None),
        ("I ({ms}) imu: x={x} y={y}", 1000),
        ("[{at},000] <inf> main: x: {x} y: {y}", 1000),
    ],
)
def test_no_channel_is_lost_in_what_a_terminal_or_a_print_adds(line, hz):
    stamps = (f"{at:%H:%M:%S.%f}"[:-3] for at in CLOCK)
    lines = [line.format(at=at, ms=ms, x=X[ms], y=Y[ms]) for ms, at in enumerate(stamps)]
    assert_x_and_y(text(*lines), hz)


def test_a_terminal_s_stamp_leaves_the_header_and_the_title_readable():
    lines = ["Unit: g", "RPM: 1480", "DE,NDE", *PAIRS]
    found = text(*(f"{at:%H:%M:%S.%f} -> {line}" for at, line in zip(CLOCK[:1] * 3 + CLOCK, lines, strict=True)))
    assert_x_and_y(found, 1000)
    assert [(c.name, c.unit, c.rpm) for c in found.channels] == [("DE", "g", 1480), ("NDE", "g", 1480)]


@pytest.mark.parametrize("separator", [",", ", "])
def test_a_comma_may_be_the_decimal_mark_and_the_separator(separator):
    assert_x_and_y(text("x,y", *(pair.replace(",", separator).replace(".", ",") for pair in PAIRS)))


def test_titles_that_recur_tell_one_sensor_s_axes_from_another_s():
    found = text(*(f"Accelerometer:\n X = {x}\nGyroscope:\n X = {y}\n" for x, y in zip(X, Y, strict=True)))
    assert [channel.name for channel in found.channels] == ["Accelerometer X", "Gyroscope X"]
    assert_x_and_y(found)


@pytest.mark.parametrize(
    "lines",
    [
        [f"{name},{pair}" for pair in PAIRS for name in ("ACC", "GYR")],
        [f"{name}: {pair}" for pair in PAIRS for name in ("ACC", "GYR")],
        ["kind,x,y", *(f"{name},{pair}" for pair in PAIRS for name in ("acc", "acc", "gyro"))],
        ["device_id,x,y", *(f"{device},{pair}" for pair in PAIRS for device in (1, 2))],
        ["variable,x,y", *(f"{name},{pair}" for name in ("DE", "NDE") for pair in PAIRS)],
        ["sensor,x,y", *(f"{sensor},{pair}" for sensor in (1, 2) for pair in PAIRS)],
        [json.dumps({"name": name, "value": x}) for x in X for name in "ab"],
    ],
)
def test_rows_of_several_channels_are_never_joined(lines):
    with pytest.raises(InvalidInputError, match="Put each channel in one column"):
        text(*lines)


@pytest.mark.parametrize(
    ("before", "after", "hz"),
    [
        (["Sample rate,Samples", "5120,600"], [], 5120),
        (["600,2"], [], None),
        (["4817"], [], None),
        ([], ["", "41.2,55.1"], None),
        ([], [",55.1"], None),
    ],
)
def test_numbers_over_or_under_the_samples_are_no_samples(before, after, hz):
    found = text(*before, *PAIRS, *after)
    assert_x_and_y(found, hz)
    assert found.notes


def test_a_row_of_settings_is_told_from_rows_of_counts():
    counts = (X * 1000).round()
    found = text("Sample rate,RPM", "5120,1480", *(f"{count:.0f},{count:.0f}" for count in counts))
    assert [(c.rate.hz, c.rpm, c.samples.size) for c in found.channels] == [(5120, 1480, counts.size)] * 2


@pytest.mark.parametrize("as_workbook", [False, True])
def test_settings_beside_the_samples_are_read_as_settings(as_workbook):
    rows = [["x", "y", "", "Sample rate", 5120], [X[0], Y[0], "", "RPM", 1480], *zip(X[1:], Y[1:], strict=True)]
    found = read(workbook(Sheet=rows), LIMITS) if as_workbook else text(*(",".join(map(str, row)) for row in rows))
    assert_x_and_y(found, 5120)
    assert found.channels[0].rpm == 1480


def test_a_column_may_state_the_unit_but_not_two_rates():
    found = text("x,y,unit,fs", *(f"{pair},g,{1000 if at < 400 else 2000}" for at, pair in enumerate(PAIRS)))
    assert found.channels[0].unit == "g"
    assert "two sample rates, 1000 and 2000 Hz" in found.channels[0].problem


@pytest.mark.parametrize(
    "stated",
    [
        {"sample_rate": {"value": 1, "unit": "kHz"}, "speed": {"value": 1500, "unit": "rpm"}},
        {"sampleRate": 1, "sampleRateUnit": "kHz", "rpm": 25, "rpm_unit": "Hz"},
        {"dt": 1, "dt_unit": "ms", "rpm": "1.5k"},
    ],
)
def test_a_unit_that_is_stored_apart_stays_with_its_number(stated):
    (channel,) = text(json.dumps(stated | {"x": X.tolist()})).channels
    assert (channel.rate.hz, channel.rpm, channel.unit) == (1000, 1500, None)


def test_counts_beside_a_scale_get_no_unit():
    found = text(json.dumps({"unit": "g", "scale": 1e-4, "raw": (X * 1e4).round().tolist(), "scaled": X.tolist()}))
    assert [channel.unit for channel in found.channels] == [None, "g"]
    assert "'scale'" in found.notes[0]


def test_hdf5_as_pandas_and_netcdf_write_it():
    with h5py.File(file := io.BytesIO(), "w") as root:
        root["df/block0_items"], root["df/block0_values"] = np.array([b"DE", b"NDE"]), np.c_[X, Y]
        root.create_dataset("gappy", data=np.r_[X[1:], -9999]).attrs["_FillValue"] = -9999.0
    channels = read(file.getvalue(), LIMITS).channels
    assert [channel.name for channel in channels] == ["DE", "NDE", "gappy"]
    assert np.isnan(channels[2].samples[-1])


@pytest.mark.parametrize("axis", [{"wf_xunit_string": "Hz"}, {"NI_ExpXDimension": "f"}])
def test_a_tdms_spectrum_is_refused_though_its_channel_is_named_as_its_axis(axis):
    with nptdms.TdmsWriter(file := io.BytesIO()) as writer:
        writer.write_segment([nptdms.ChannelObject("rig", "x", X, {"wf_increment": 0.5} | axis)])
    assert "not time" in read(file.getvalue(), LIMITS).channels[0].problem
