"""Standard designations as people type them, read into a bearing's type and boundary dimensions (ISO 15, ISO 355).

The outside diameters are second-hand, from Dessia's MechanicalComponents and SKF's catalogue. Diameter series 0 is
unchecked above a bore of 280 mm, and at 3, 5, 6, 22, 28 and 32 mm. An insert is taken for the 62 or 63 series bearing
of its size.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from importlib import resources

from app.errors import InvalidInputError


class BearingType(StrEnum):
    DEEP_GROOVE = "deep_groove"
    ANGULAR_CONTACT = "angular_contact"
    DOUBLE_ROW_ANGULAR_CONTACT = "double_row_angular_contact"
    SELF_ALIGNING = "self_aligning"
    CYLINDRICAL = "cylindrical"
    SPHERICAL = "spherical"
    TAPERED = "tapered"
    INSERT = "insert"


@dataclass(frozen=True, slots=True)
class Designation:
    """What a designation fixes, whoever makes the bearing."""

    name: str
    """Without maker or suffix, such as `NU318`."""
    type: BearingType
    series: str
    """The digits before the bore code, such as `222`. The last is the diameter series."""
    bore_mm: float
    outside_mm: float
    contact_angle_deg: float
    """Typical of the series, or as the suffix states."""
    reinforced: bool = False
    """Whether a cylindrical bearing's suffix names the E design, which has larger rollers."""


# For each prefix and type, every series with its typical contact angle in degrees.
_SERIES: dict[str, dict[BearingType, dict[str, float]]] = {
    "": {
        BearingType.DEEP_GROOVE: dict.fromkeys(
            ("60", "62", "63", "64", "67", "68", "69", "160", "161", "618", "619", "622", "623", "630"), 0
        ),
        BearingType.ANGULAR_CONTACT: {"70": 15, "72": 40, "73": 40, "74": 40, "78": 15, "79": 15, "718": 15, "719": 15},
        BearingType.DOUBLE_ROW_ANGULAR_CONTACT: dict.fromkeys(("32", "33", "52", "53"), 30),
        BearingType.SELF_ALIGNING: {"12": 9, "13": 10, "22": 12, "23": 15},
        BearingType.SPHERICAL: {"213": 9, "222": 10, "223": 13, "239": 7}
        | {"230": 9, "231": 11, "232": 13, "240": 12, "241": 14},
        BearingType.TAPERED: {"302": 15, "303": 13, "313": 29, "320": 16, "322": 15, "323": 13, "329": 14}
        | {"330": 12, "331": 15, "332": 15},
    },
    "QJ": {BearingType.ANGULAR_CONTACT: dict.fromkeys(("2", "3", "10"), 35)},
    **{
        prefix: {BearingType.CYLINDRICAL: dict.fromkeys(("2", "3", "4", "10", "19", "20", "22", "23"), 0)}
        for prefix in ("N", "NU", "NJ", "NUP", "NF", "NH")
    },
}
_MINIATURE_SERIES = ("60", "62", "63", "68", "69")
"""Those in which one digit after the series is the bore in millimetres, as in 608."""
_SMALL_BORES_MM = {"00": 10, "01": 12, "02": 15, "03": 17}
_ANGLE_SUFFIXES_DEG = {"AC": 25, "A5": 25, "A": 30, "B": 40, "C": 15, "E": 25}

_HOUSING = "(?:P[AEHLPW]?|F[ABCLSU]?|T|C|HA|IP|PFL?|LF)?"
_WIDE_INSERT = re.compile(rf"(?:UC|UK|UEL|HC|NA|EX){_HOUSING}(?P<medium>X)?")
_INSERT = re.compile(rf"(?:SB|SA|AS|AEL|CS|US|ES){_HOUSING}|Y(?:AR|AT|ET|EL|SA)")
_UNIT_BY_BORE = re.compile(r"SY[JKFH]?|FY(?:[JKC]|T[BJ]?)?|TUJ?|[PR]ASEY?|[PR]CJ[TY]?|G?RAE")

MAKERS = (
    *("SKF", "FAG", "INA", "SCHAEFFLER", "NSK", "NTN", "SNR", "KOYO", "JTEKT", "NACHI", "TIMKEN", "FAFNIR", "MRC"),
    *("RHP", "ZKL", "ZWZ", "NKE", "URB", "KBC", "NBC", "HRB", "LYC", "FYH", "ASAHI", "MB", "LDK", "REXNORD", "NICE"),
)
_WORDS = "BEARINGS?|BRG|DEEP|GROOVE|ANGULAR|CONTACT|SELF|ALIGNING|CYLINDRICAL|SPHERICAL|TAPER(?:ED)?|BALL|ROLLER"
LEAD_IN = rf"[\W_]*(?:(?:{'|'.join(MAKERS)}|{_WORDS}|INSERT|PILLOW|BLOCK|UNIT|EXPLORER)[\W_]*)*"
"""A pattern for the makers and describing words that may come before a designation."""

_TYPED = re.compile(
    rf"{LEAD_IN}(?:(?:E2|4T|HR|ET|SS?|W|B)[\W_]*(?=\d))?(?P<prefix>[A-Z]*)[\W_]*(?P<digits>\d+)(?P<suffix>\D.*)?",
    re.ASCII | re.DOTALL,
)
_LATER_NUMBER = re.compile(r"(?<![A-Z\d.])(?:N[A-Z]{0,2} ?\d{3,4}|\d{4,5})(?!\d)")
_INSTEAD = (
    "Give a designation such as 6309, NU 318, 22220, 7310 or UCP208; or its bpfo, bpfi, bsf and ftf from the maker's "
    "data sheet; or its rolling_elements, element_diameter and pitch_diameter."
)

_OUTSIDE_MM = {
    (series, int(row["bore"])): float(outside)
    for row in csv.DictReader(resources.files(__package__).joinpath("outside_diameters.csv").read_text().splitlines())
    for series, outside in row.items()
    if outside and series != "bore"
}
"""ISO 15's outside diameter, by diameter series and bore. ISO 355's tapered bearings share them."""


def read(typed: str) -> Designation:
    """The standard designation in a name such as `skf nu 318 ecp/c3`."""
    text = _plain(typed)
    readings = list(_readings(text))
    if not readings:
        raise InvalidInputError(f"The bearing {typed!r} is not in the catalogue, nor a standard size. {_INSTEAD}")
    if len(readings) > 1:
        raise InvalidInputError(
            f"The bearing {typed!r} could be a {readings[0].name} or a {readings[1].name}. "
            "Put a space or a dash before its suffix."
        )
    # A motor's nameplate gives both ends at once, as in `6309/6209`.
    rest = text.partition(re.sub(r"^\D+|/.*", "", readings[0].name))[2]
    others = {other.name for word in _LATER_NUMBER.findall(rest) for other in _readings(word)}
    if others := others - {readings[0].name}:
        raise InvalidInputError(
            f"{typed!r} names two bearings, {readings[0].name} and {min(others)}. Give the one nearest the sensor."
        )
    return readings[0]


def makers_in(typed: str) -> set[str]:
    """The makers that a name mentions. FAG and INA are Schaeffler's brands."""
    found = re.findall(rf"(?<![A-Z])({'|'.join(MAKERS)})(?![A-Z])", _plain(typed))
    return {"SCHAEFFLER" if maker in ("FAG", "INA") else maker for maker in found} - {"MB"}  # MB is also a brass cage.


def _plain(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).upper()


def _readings(text: str) -> Iterator[Designation]:
    """Each standard bearing that the text can mean. There are two where the 2 of `2RS` may end the number."""
    if not (match := _TYPED.fullmatch(text)):
        return
    prefix, digits, suffix = match["prefix"], match["digits"], match["suffix"] or ""
    bore = re.match(r"\s*/\s*([1-9]\d{0,3})(?![\d.])", suffix)
    if bore and (found := _standard(prefix, digits, f"/{bore[1]}", suffix[bore.end() :])):
        yield found
        return
    numbers = [digits, digits[:-1]] if digits.endswith("2") and suffix.startswith(("R", "Z")) else [digits]
    for number in numbers:
        code = 1 if not prefix and number[:-1] in _MINIATURE_SERIES else 2
        if found := _standard(prefix, number[:-code], number[-code:], suffix) or _insert(prefix, number):
            yield found


def _bore_mm(code: str) -> int:
    if code.startswith("/") or len(code) == 1:
        return int(code.lstrip("/"))
    return _SMALL_BORES_MM.get(code, 5 * int(code))


def _standard(prefix: str, series: str, code: str, suffix: str) -> Designation | None:
    for bearing_type, angles in _SERIES.get(prefix, {}).items():
        if series in angles and (outside := _OUTSIDE_MM.get((series[-1], _bore_mm(code)))):
            found = Designation(prefix + series + code, bearing_type, series, _bore_mm(code), outside, angles[series])
            design = re.sub(f"^{LEAD_IN}", "", suffix)
            if bearing_type is BearingType.CYLINDRICAL:
                return replace(found, reinforced=design.startswith("E"))
            if series.startswith("7") and (angle := re.match(r"AC|A5|[ABE]|C(?![2-5N])", design)):
                return replace(found, contact_angle_deg=_ANGLE_SUFFIXES_DEG[angle[0]])
            return found
    return None


def _insert(prefix: str, number: str) -> Designation | None:
    """An insert bearing or its housed unit, as the 62 or 63 series bearing whose balls and raceways it has."""
    wide = _WIDE_INSERT.fullmatch(prefix)
    if wide and wide["medium"] and len(number) == 2:  # UCX05 is built on the 206.
        series, bore = "62", _bore_mm(number) + 5
    elif (wide or _INSERT.fullmatch(prefix)) and len(number) == 3 and number[0] in "23":
        series, bore = f"6{number[0]}", _bore_mm(number[1:])
    elif _UNIT_BY_BORE.fullmatch(prefix) and len(number) in (2, 3):
        series, bore = "62", int(number)
    else:
        return None
    if not 12 <= bore <= 140 or (series[-1], bore) not in _OUTSIDE_MM:
        return None
    bore = max(bore, 20 if wide else 17)  # The smallest sizes share one outer ring.
    return Designation(prefix + number, BearingType.INSERT, series, bore, _OUTSIDE_MM[series[-1], bore], 0)
