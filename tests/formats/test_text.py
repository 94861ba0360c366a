import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInputError
from app.files.service import inspect
from app.formats import cells
from app.formats.formats import read, read_text
from app.signals import SignalFields
from tests.support.files import LIMITS, noise, signal_in

X, Y = noise(2, 500)
HEADER = "Time (s),x (g),y [m/s²]"
ROWS = [f"{index / 12000:.6f},{x},{y}" for index, (x, y) in enumerate(zip(X, Y, strict=True))]
TABLE = "\n".join([HEADER, *ROWS]) + "\n"
EUROPEAN = TABLE.replace(",", ";").replace(".", ",")


def lines(*rows):
    return "\n".join(map(str, rows)).encode()


def quoted(table, separator):
    return "\n".join(",".join(f'"{cell}"' for cell in row.split(separator)) for row in table.splitlines())


def refusal(data, channel=None, **fields):
    with pytest.raises(InvalidInputError) as raised:
        signal_in(data, channel, SignalFields(**fields), None, LIMITS)
    return str(raised.value)


SAVED = {
    "clean": TABLE,
    "tabs": TABLE.replace(",", "\t"),
    "spaces": TABLE.replace(",", "   "),
    "space after comma": TABLE.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "quoted": quoted(TABLE, ","),
    "quoted decimal commas": quoted(EUROPEAN, ";"),
    "crlf": TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    "blank rows": TABLE.replace("\n", "\n\n"),
    "rows of separators": EUROPEAN.replace("\n", "\n;;\n", 3) + ";;\n" * 500,
    "trailing separators": TABLE.replace("\n", ",,\n"),
    "title": "Pump 7, drive end\nOperator,Ann\nSerial,4711\n\n" + TABLE,
    "title of values": "serial,gain,run\n4711,2.5,3\n" + TABLE,
    "rule under the header": lines(HEADER, "---,---,---", *ROWS).decode(),
    "channels in rows": lines(
        "Pump 7", *map(",".join, zip(*(row.split(",") for row in [HEADER, *ROWS]), strict=True))
    ).decode(),
    "comments": "# logger 2.1\n# " + TABLE,
    "footer": TABLE + "\nEnd of data\n",
    "units row": lines("Time,x,y", "s,g,m/s²", *ROWS).decode(),
    "capitals": lines("TIME (S),X (G),Y [M/S²]", *ROWS).decode(),
    "typographic minus": TABLE.replace("-", "\u2212"),
    "index": lines("," + HEADER, *(f"{index},{row}" for index, row in enumerate(ROWS))).decode(),
    "text column": lines(HEADER + ",state", *(row + ',"ok, 1"' for row in ROWS)).decode(),
    "time last": lines("x (g),y (m/s²),t", *(",".join(np.roll(row.split(","), -1)) for row in ROWS)).decode(),
}
FILES = {name: table.encode() for name, table in SAVED.items()}
FILES |= {encoding: EUROPEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")}


@pytest.mark.parametrize("way", FILES)
def test_a_table_reads_the_same_however_it_was_saved(way):
    x, y = read(FILES[way], LIMITS).channels
    assert [(c.name.lower(), c.unit.lower(), c.rate.hz, c.problem) for c in (x, y)] == [
        ("x", "g", 12000, None),
        ("y", "m/s²", 12000, None),
    ]
    np.testing.assert_array_equal([x.samples, y.samples], [X, Y])


@pytest.mark.parametrize(
    "data",
    [
        lines(*X),
        lines(*X).replace(b".", b","),
        lines("accel", *X).replace(b".", b","),
        lines(*X).replace(b"\n", b";\n").replace(b".", b","),
        lines(*X).replace(b"\n", b","),
        lines("Report", "", *X),
        lines("0", *X),
        lines("2024-03-01 10:00:00", *X),
        lines("samples", 500, "", "accel", *X),
        lines("accel", "-", *X),
        lines("counter,x", *(f"{index % 16},{x}" for index, x in enumerate(X))),
        lines("# logger 2.1", " ".join(map(str, X))),
        lines(",0", *(f"{index},{x}" for index, x in enumerate(X))),
        lines(*(f"{index} {x}" for index, x in enumerate(X))),
        lines("x,label", *(f"{x},3" for x in X)),
    ],
    ids=range(15),
)
def test_a_lone_channel_keeps_every_sample(data):
    (channel,) = read(data, LIMITS).channels
    np.testing.assert_array_equal(channel.samples, X)


@pytest.mark.parametrize(
    ("title", "rate"),
    [
        ("Sample rate: 25.6 kHz", 25600),
        ("# fs=12000", 12000),
        ("Sampling Frequency (Hz),20000", 20000),
        ("Sample rate: 12,000 Hz", 12000),
        ("Sample interval;0,000977", 1024),
        ("dt = 0.05 ms", 20000),
    ],
)
def test_a_title_block_gives_rate_speed_and_unit(title, rate):
    signal = signal_in(lines(title, "Speed: 1480 rpm", "Unit: mg", *X), None, SignalFields(), None, LIMITS)
    assert (signal.sample_rate_hz, signal.rpm, signal.unit) == (rate, 1480, "g")
    np.testing.assert_allclose(signal.samples, X / 1000, rtol=1e-6)


@pytest.mark.parametrize(
    ("heading", "spell", "rate"),
    [
        ("time", "{:.4f}".format, 12000),
        ("time", "{:.4f}".format, 10240),
        ("time", "{:.3f}".format, 25600),
        ("time", "{:g}".format, 51200),
        ("time", "{:.5f}".format, 48000),
        ("time", lambda t: f"{9.8 + t:g}", 20000),
        ("timestamp", lambda t: f"{1.7e9 + t:.6f}", 20000),
        ("t [ms]", lambda t: f"{t * 1e3:.3f}", 12000),
        ("time_us", lambda t: f"{t * 1e6:.0f}", 25600),
        ("when", lambda t: str(np.datetime64("2024-03-01T23:59:59.9") + np.timedelta64(round(t * 1e6), "us")), 8000),
    ],
)
def test_times_give_the_rate_however_they_are_rounded(heading, spell, rate):
    data = lines(f"{heading},x", *(f"{spell(index / rate)},{x}" for index, x in enumerate(noise(6000))))
    (channel,) = read(data, LIMITS).channels
    assert (channel.rate.hz, channel.problem) == (rate, None)


def test_columns_of_counts_are_not_thousands():
    counts = (512 + 40 * np.array([X, Y])).astype(int)
    data = lines(*(f"{index},{x},{y}" for index, (x, y) in enumerate(counts.T)))
    np.testing.assert_array_equal([channel.samples for channel in read(data, LIMITS).channels], counts)


@pytest.mark.parametrize("index", [False, True])
def test_a_data_frame_s_numbered_header_is_not_a_row_of_counts(index):
    counts = (4000 * np.array([X, Y])).astype(int)
    data = lines("," * index + "0,1", *(f"{at}," * index + f"{x},{y}" for at, (x, y) in enumerate(counts.T)))
    channels = read(data, LIMITS).channels
    assert [channel.problem for channel in channels] == [None, None]
    np.testing.assert_array_equal([channel.samples for channel in channels], counts)


@pytest.mark.parametrize(
    ("data", "rate", "unit", "rpm"),
    [
        (lines("# fs=12000, rpm=1797, unit=g", *X), 12000, "g", 1797),
        (lines("vel_mm_s,Speed (rpm)", *(f"{x},1480" for x in X)), None, "mm/s", 1480),
        (lines("accel_ms2", *X), None, "m/s2", None),
        (lines("time,x", *(f"{at / 12000:.3f},{x}" for at, x in enumerate(noise(3000)))), 12000, None, None),
        (lines("t1,x1,t2,x2", *(f"{at / 1e3},{x},{at / 2e3},{x}" for at, x in enumerate(X))), 2000, None, None),
        (lines("time,x,time,y", *(f"{at / 1e3},{x},{at / 2e3},{x}" for at, x in enumerate(X))), 2000, None, None),
    ],
    ids=range(6),
)
def test_a_channel_gets_what_the_table_states_about_it(data, rate, unit, rpm):
    channel = inspect(data, LIMITS).channels[-1]
    assert (channel.sample_rate_hz, channel.unit, channel.rpm) == (rate, unit, rpm)


def test_times_that_may_be_milliseconds_give_no_rate():
    data = lines("time,x", *(f"{index / 12:.4f},{x}" for index, x in enumerate(X)))
    assert "sample_rate_hz is missing" in refusal(data)


def test_a_clock_that_wraps_is_not_vibration():
    ticks = 990_000 + 39 * np.arange(X.size)
    data = lines(*(f"9,39,{tick // 10**6},{tick % 10**6},{x}" for tick, x in zip(ticks, X, strict=True)))
    (channel,) = read(data, LIMITS).channels
    assert (channel.name, channel.rate, channel.problem) == ("column 5", None, None)
    assert "no vibration" in refusal(lines("time", *np.arange(100) / 1000), sample_rate_hz=1000)


@pytest.mark.parametrize("name", ["time", "fault", "ball_1797rpm", "second"])
def test_a_waveform_is_vibration_whatever_its_name(name):
    assert [channel.name for channel in read(lines(name, *X), LIMITS).channels] == [name]


@pytest.mark.parametrize("row", [0, 1, 250, 499])
@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "#DIV/0!", "overload"])
def test_a_bad_cell_spoils_its_channel_alone_and_names_its_line(row, cell):
    data = lines(HEADER, *ROWS[:row], f"{row / 12000:.6f},{cell},{Y[row]}", *ROWS[row + 1 :])
    assert f"'x (g)' on line {row + 2} " in refusal(data, "x")
    assert signal_in(data, "Y", SignalFields(), None, LIMITS).samples.size == Y.size
    assert [channel.rms is None for channel in inspect(data, LIMITS).channels] == [True, False]


def test_line_numbers_hold_across_blocks():
    rows = [f"{index / 1000:.3f},{x}" for index, x in enumerate(noise(60_000))]
    assert "at line 50003" in refusal(lines("t,x", "", *rows[:50_000], *rows[51_000:]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lines(HEADER, *ROWS[:100], *ROWS[111:]), "at line 102"),
        (lines(HEADER, *ROWS[:100], *ROWS[99:]), "at line 102"),
        (lines(HEADER, *ROWS, *ROWS), "at line 502"),
        (lines(HEADER, *ROWS[::-1]), "backwards"),
        (lines("x", *X[:9], '""', *X[9:]), "line 11 is empty"),
        (lines("x", *X[:9], "paused", *X[9:]), "line 11 is in a row of text"),
        (lines(HEADER, *ROWS[:450], ROWS[450] + ",5", *ROWS[451:]), "Line 452 has a number"),
        (lines("fs: 48000", HEADER, *ROWS), "two sample rates"),
        (lines("12,345", "7,891", "3,217"), "decimal comma, or two whole numbers"),
        (lines("t;x", "0;1,234", "1;-567", "2;2,345"), "group thousands"),
        (lines("x,y", *(f"{x} g,{x}" for x in X)), "hold a unit"),
        (lines("t,x", *(f"{at / 12000},{X[at]}" for at in range(500) if at % 100 not in (60, 61))), "at line 62"),
        (lines("t,x", *(f"{at / 12000:.4f},{X[at]}" for at in range(500) if at // 10 != 20)), "at line 202"),
        (lines("t,x", *(f"{at / 12000:.3f},{X[at]}" for at in range(500) if at // 100 != 2)), "at line 202"),
        (lines("x", "about 0.1234", *X), "line 2 is in a row of text"),
        (lines("axis,x", *(f"{'xy'[at % 2]},{x}" for at, x in enumerate(X))), "take turns between 'x', 'y'"),
        (lines("Frequency (Hz),x", *(f"{at / 2},{x}" for at, x in enumerate(X))), "spectrum"),
        (lines("n;x", *(f"{at};{x:,.0f}" for at, x in enumerate([*200 * X, 1921, 7]))), "line 502 could be"),
        (lines(HEADER), "no table of numbers"),
        (b"", "empty"),
        (bytes(range(256)), "not text"),
    ],
    ids=range(21),
)
def test_what_is_ambiguous_is_refused_with_its_cause(data, message):
    assert message in refusal(data, "x")


def test_the_choices_are_named_and_the_file_is_not_contradicted():
    data = FILES["clean"]
    assert "one of 'x', 'y'" in refusal(data)
    assert "no channel 'Time'" in refusal(data, "Time")
    assert "is 48000, but the file's own rate is 12000" in refusal(data, "x", sample_rate_hz=48000)
    assert "the file says 'g'" in refusal(data, "x", unit="mm/s")
    defaults = SignalFields(sample_rate_hz=1000, unit="mm/s", rpm=900)
    signal = signal_in(data, "y [m/s²]", SignalFields(), defaults, LIMITS)
    assert (signal.sample_rate_hz, signal.unit, signal.rpm) == (12000, "g", 900)
    np.testing.assert_allclose(signal.samples, Y / 9.80665, rtol=1e-6)


def labview(segments):
    header = "Channels\t2\t\t\nY_Unit_Label\tVolts\tg\t\nDelta_X\t3,906250E-5\t3,906250E-5\t\n***End_of_Header***\t\n"
    rows = [f"\t{x}\t{y}\n".replace(".", ",") for x, y in zip(X, Y, strict=True)]
    parts = (header + "X_Value\tF2\tF\tComment\n" + "".join(part) for part in np.split(np.array(rows), segments))
    return "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\t\n" + "\t\n".join(parts)


@pytest.mark.parametrize(("segments", "block"), [(1, 10**5), (5, 10**5), (50, 300)])
def test_labview_segments_are_joined_wherever_a_block_ends(segments, block, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK", block)
    channels = read(labview(segments).encode(), LIMITS).channels
    assert [(c.name, c.unit, c.rate.hz, c.problem) for c in channels] == [
        ("F2", "Volts", 25600, None),
        ("F", "g", 25600, None),
    ]
    np.testing.assert_array_equal([channel.samples for channel in channels], [X, Y])


@settings(max_examples=60)
@given(
    st.integers(1, 4),
    st.integers(40, 600),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), (" ", ","), ("|", ".")]),
    st.sampled_from(["{:.3f}", "{:.6e}", "{:g}", "{:+.2f}"]),
    st.booleans(),
)
def test_any_dialect_gives_back_what_was_written(width, length, marks, spelling, named):
    separator, decimal = marks
    cells = [[spelling.format(value) for value in row] for row in noise(length, width, seed=length)]
    rows = [separator.join(row).replace(".", decimal) for row in cells]
    channels = read(lines(*[separator.join("abcd"[:width])] * named, *rows), LIMITS).channels
    np.testing.assert_array_equal([channel.samples for channel in channels], np.array(cells, float).T)


PIECES = st.sampled_from([*'\n\n\n,;\t "#-.:(', "0", "1.5", "-2,25", "nan", "1e999", "t", "fs", "(g)", "10:00:01", "é"])


@settings(max_examples=400)
@given(
    st.lists(PIECES, max_size=40).map("".join),
    st.sampled_from(["", TABLE[:300], labview(1)[:330]]),
    st.integers(0, 330),
)
def test_any_text_is_read_or_refused_by_name(litter, table, at):
    content = table[:at] + litter + table[at:]
    try:  # Not through `read`, which would report a fault of ours as a damaged file.
        recording = read_text(io.StringIO(content))
    except InvalidInputError:
        return
    assert all(channel.problem or np.isfinite(channel.samples).all() for channel in recording.channels)
