"""Text, and what one cell of it says: a number, a time of day, a name with its unit."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from io import BytesIO, TextIOWrapper
from typing import BinaryIO, TextIO

import charset_normalizer
import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.core import units
from app.errors import InvalidInputError

Cells = Sequence[str]
"""One row of a table."""

SEPARATORS = ("\t", ";", ",", "|")

_BLOCK = 1 << 18
"""Characters parsed at once. One odd row sends only its own block down the slow path."""

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252"]
"""Valid Unicode is taken as such. A short file in one code page is valid in most others, so few are tried.

GB2312 is the part of GBK whose characters are pairs of high bytes, which Western text hardly ever consists of.
"""

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[,. '])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?")
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TIME_OF_DAY = re.compile(r"(?<![\d:+-])(\d\d?):(\d\d?):(\d\d?(?:[.,]\d+)?)(?::(\d+))?")
_MISSING = re.compile(r"|-+|n/?a|nan|null|none|#[\w/]+[!?]?", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*?)[\s_/]*[(\[{<]([^()\[\]]*)[)\]}>]")
_SUFFIXED = re.compile(r"(.+?)(?: in | / |, |_|\s)(\S+)")
_LAST_WORD = re.compile(r".+_([^\W_]+)|(?!m?V/|LSB/|pC/|counts/)[^\W_]+/(.+)")
"""As in `acc_x_g` and `a/g`. A sensitivity, such as `mV/g`, only looks like one."""
_UNDERSCORED = re.compile(r".+_([cm]?m|in(?!_s$))(?:_|_per_|(?=s2))(s2?)")
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|total g[eé]n[eé]ral|sum|summe|gesamt(summe|ergebnis)?|somme|suma|итого"
    r"|合计|总计|小计|average|mean|count|\u03c3)( (of )?(assets|points|machines|rows|files))?( \d+( \w+)?)?"
    r"|\d+ (assets|points|machines|files)"
)

_HALF_DAY_S = 43_200
SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "second": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3}
SECONDS |= {"millis": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "μs": 1e-6, "usec": 1e-6, "micros": 1e-6}
SECONDS |= {"microseconds": 1e-6, "ns": 1e-9, "nanoseconds": 1e-9, "min": 60.0}
SECONDS |= {"microsecond": 1e-6, "microsec": 1e-6, "usecs": 1e-6, "微秒": 1e-6}
SECONDS |= {"millisecond": 1e-3, "millisec": 1e-3, "msecs": 1e-3, "μsec": 1e-6, "nsec": 1e-9, "秒": 1.0, "毫秒": 1e-3}


class Kind(Enum):
    """The sorts of cell."""

    MISSING = auto()
    NUMBER = auto()
    TIME_OF_DAY = auto()
    TEXT = auto()


def text_of(file: BinaryIO, judged_by: int = -1) -> TextIO:
    """A file as text with one kind of line end, in the encoding of all its bytes or of the first `judged_by`."""
    start = file.read(judged_by)
    if len(start) == judged_by:
        start = start.rstrip(bytes(range(128, 256)))  # The cut may fall within a character.
    # A few headings among numbers are too little to tell a language by, or to call any reading a mess.
    readings = charset_normalizer.from_bytes(
        start, cp_isolation=_ENCODINGS, threshold=math.inf, language_threshold=math.inf, preemptive_behaviour=False
    )
    match = min(readings, key=lambda reading: not reading.encoding.startswith("utf"), default=None)
    if match is None or "\0" in str(match)[:16]:
        raise InvalidInputError(
            "The file is not text, nor in a format that can be read. "
            "Send CSV or TSV (saved as UTF-8), JSON, LVM, xlsx, xls, WAV, MAT, NPY, NPZ, HDF5, Parquet, TDMS or UFF."
        )
    file.seek(0)
    return TextIOWrapper(file, match.encoding.replace("utf_8", "utf_8_sig"), errors="replace")


def blocks_of(stream: TextIO) -> Iterator[str]:
    """The text in runs of whole lines, each without its last line end."""
    while block := stream.read(_BLOCK):
        yield (block + stream.readline()).removesuffix("\n")


def decode(data: bytes) -> str:
    """The whole text of a file."""
    return text_of(BytesIO(data)).read()


def number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or comma and any grouping of thousands. `1,234` counts as decimal."""
    if "_" in cell:  # Python alone reads 1_000.
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        cell = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-")
    if (grouped := _GROUPED.fullmatch(cell)) and not reads_two_ways(cell):
        cell = cell.replace(grouped["mark"], "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def reads_two_ways(cell: str) -> bool:
    """Whether the one mark in a number, as in `1,234`, could be decimal or could group thousands."""
    return _TWO_WAYS.fullmatch(cell) is not None


def time_of_day(cell: str) -> float | None:
    """Seconds since midnight, from a cell such as `2024-03-01 09:18:17.725`. A fourth field counts milliseconds."""
    if not (match := _TIME_OF_DAY.search(cell)):
        return None
    fraction = float(f".{match[4]:0>3}") if match[4] else 0.0
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3].replace(",", ".")) + fraction


def unwrapped(times_of_day: ArrayLike) -> NDArray[np.float64]:
    """Seconds that run on past midnight, and past noon on a twelve-hour clock."""
    return np.unwrap(np.asarray(times_of_day, float), period=_HALF_DAY_S)


def kind_of(cell: str) -> Kind:
    """The sort of a stripped cell."""
    if _MISSING.fullmatch(cell):
        return Kind.MISSING
    if number(cell) is not None:
        return Kind.NUMBER
    return Kind.TEXT if time_of_day(cell) is None else Kind.TIME_OF_DAY


def words(name: str) -> str:
    """A name in lower case with single spaces between its words: `Sample_Rate (Hz)` gives `sample rate hz`."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def terms(name: str) -> tuple[str, ...]:
    """The words of a name, with camel case parted."""
    return tuple(words(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)).split())


def names_a_total(cell: str) -> bool:
    """Whether a cell such as `Grand total` or `12 assets` marks its row as one about the other rows."""
    return _TOTAL.fullmatch(words(cell)) is not None


def is_unit(text: str) -> bool:
    """Whether `text` is a unit of vibration, time or speed."""
    return words(text) in (*SECONDS, "hz", "khz", "rpm") or units.spelling_of(text) is not None


def split_unit(heading: str) -> tuple[str, str | None]:
    """A column's name and its unit, from `x (g)`, `x [m/s^2]`, `Time in s`, `x_g` or `x_mm_s`."""
    heading = heading.strip()
    plain = heading.translate({0xFF08: "(", 0xFF09: ")"})
    if (match := _BRACKETED.fullmatch(plain)) and is_unit(match[2]):
        return match[1] or heading, match[2].strip()
    if match := _UNDERSCORED.fullmatch(plain):
        return heading, f"{match[1]}/{match[2]}"
    # A last word of V or G in capitals is more often a direction or a position than a unit.
    if (match := _SUFFIXED.fullmatch(plain)) and is_unit(match[2]) and match[2] not in ("V", "v", "G"):
        return heading, match[2]
    if (match := _LAST_WORD.fullmatch(plain)) and (last := match[1] or match[2]) not in ("V", "v", "G"):
        return heading, last if units.spelling_of(last) else None
    return heading, None
