import csv
import io
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInputError
from app.formats.rows import read_rows
from app.signals import SignalFields
from tests.support.files import LIMITS, workbook


class Point(SignalFields):
    file: str
    place: str | None = None


TABLE = "file,place,sample_rate_hz,rpm,bearing,bpfo\na,Lüfter 2,12000,1797.5,6205,3.585\n007,,48000,,,\n"
EXPECTED = [
    {"file": "a", "place": "Lüfter 2", "sample_rate_hz": 12000, "rpm": 1797.5, "bearing": "6205", "bpfo": 3.585},
    {"file": "007", "sample_rate_hz": 48000},
]
EUROPEAN = TABLE.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": TABLE,
    "european": EUROPEAN,
    "grouped": EUROPEAN.replace("1797", "1.797").replace("12000", "12\xa0000"),
    "tabs and crlf": TABLE.replace(",", "\t").replace("\n", "\r\n"),
    "padded": TABLE.replace(",", " , "),
    "title": "Points, hall 3\nsep=,\n\n" + TABLE,
    "words": TABLE.replace("sample_rate_hz", "Sampling rate (Hz)").replace("file", "File Name"),
    "units row": TABLE.replace("\n", "\n,,Hz,[1/min],,\n", 1),
    "trailing": TABLE.replace("\n", ",,\n") + ",,,\n\n",
    "other columns": "\n".join(
        f"{row},{more}" for row, more in zip(TABLE.splitlines(), ["filename", "x", "y"], strict=True)
    ),
    "data frame": TABLE.replace("6205", "6205.0").replace("48000,", "48000.0,nan"),
    "placeholders": TABLE.replace("48000,,,", "48000,-,N/A,None"),
    "macos": unicodedata.normalize("NFD", TABLE),
}
FILES = {name: table.encode() for name, table in SAVED.items()}
FILES |= {encoding: EUROPEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")}
FILES["xlsx"] = workbook(
    about=[["Made in March"]],
    points=[[], list(EXPECTED[0]), ["a", "Lüfter 2", 12000, 1797.5, 6205, 3.585], ["007", None, 48000]],
)


def values(data):
    return [row.value.model_dump(exclude_none=True) for row in read_rows(data, Point, LIMITS)]


@pytest.mark.parametrize("way", FILES)
def test_rows_are_the_same_however_they_were_saved(way):
    assert values(FILES[way]) == EXPECTED


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("place\nx", "no column 'file'"),
        ("file,rpm,RPM\na,1,2", "two columns for 'rpm'"),
        ("file,rpm\n", "no rows"),
        ("file,rpm\n\na,fast\nb,-1", r"Line 3: rpm is 'fast'.* Line 4: rpm"),
        ("file;rpm\na;1.797", "could be 1.797 or 1797"),
        ("file,sample_rate_hz\na,0.00005", "sample interval"),
        ("file,sample_rate_hz\n,kHz\na,25.6", "Line 2"),
        ("file,rpm\na,1797,5", "Line 2: it has more cells"),
        ('file,note\na,"open\nb,\nc,\n', "Line 2: a quote opens"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(table, message):
    with pytest.raises(InvalidInputError, match=message):
        values(table.encode())


NAMES = st.text(st.characters(categories=("L", "N", "P", "S")) | st.sampled_from(' \n\t,;"'), min_size=1, max_size=12)


@settings(max_examples=150)
@given(st.lists(NAMES.map(str.strip).filter(bool), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_comes_back_as_written(names, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["file", "rpm"], *([name, 900] for name in names)])
    assert [row["file"] for row in values(file.getvalue().encode())] == [unicodedata.normalize("NFC", n) for n in names]


@settings(max_examples=300)
@given(st.text('\n\r,;\t"\0 .-1e9é', max_size=12), st.integers(0, len(TABLE)))
def test_a_mangled_table_is_read_or_refused_by_name(litter, at):
    try:
        rows, cause = values((TABLE[:at] + litter + TABLE[at:]).encode()), None
    except InvalidInputError as error:
        rows, cause = [], error.__cause__
    assert cause is None, "the parser itself failed"
    assert all(row["file"] for row in rows)


def test_a_formula_s_error_is_not_an_empty_cell():
    with pytest.raises(InvalidInputError, match="Line 2: rpm is '#DIV/0!'"):
        values(workbook(points=[["file", "rpm"], ["a", "#DIV/0!"]]))


MARKDOWN = "| file | rpm |\n|:-----|----:|\n| a | 900 |\n| b | |\n"
AROUND = {
    "total": "file,rpm\na,900\nb,\nTotal,900\n",
    "count": "file,rpm\na,900\nSubtotal,900\nb,\n\nGrand total: 2 assets\n",
    "total in another column": "no;file;rpm\n1;a;900\n2;b;\nSumme;2;1.800,5\n",
    "fence": "```csv\nfile,rpm\na,900\nb,\n```\n",
    "fence in prose": "Here is the list:\n\n~~~\nfile,rpm\na,900\nb\n~~~\n\nAnything else?\n",
    "markdown": MARKDOWN,
    "ruled": "+------+-----+\n| file | rpm |\n+======+=====+\n| a | 900 |\n| b | |\n+------+-----+\n",
}


@pytest.mark.parametrize("way", AROUND)
def test_totals_fences_and_rules_are_not_rows(way):
    assert values(AROUND[way].encode()) == [{"file": "a", "rpm": 900}, {"file": "b"}]


def test_a_workbook_s_total_is_not_a_row_but_a_name_may_be_total():
    rows = [["file", "place", "rpm"], ["Total", "hall 3", 900], ["Total pump"], ["TOTAL", None, 900]]
    assert [row["file"] for row in values(workbook(points=rows[:2] + rows[3:]))] == ["Total"]
    with pytest.raises(InvalidInputError, match="Line 3: 'Total pump' reads like a note"):
        values(workbook(points=rows))


@pytest.mark.parametrize(
    "note",
    ["Exported on 1 March by Ann", "(2 rows)", "# checked", "Hall 3 Total", "Total speed,900", "Hall 3 Total,900"],
)
def test_a_note_under_the_rows_is_refused_with_its_line(note):
    with pytest.raises(InvalidInputError, match=r"Line 4: .* reads like a note"):
        values(f"file,rpm\na,900\n\n{note}\n".encode())
