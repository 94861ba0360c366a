"""Units of vibration: the spellings people use, and conversion to g or mm/s."""

import math
import re
import unicodedata
from typing import Literal, TypeAlias

from app.errors import InvalidInputError

Unit: TypeAlias = Literal["g", "mm/s"]

STANDARD_GRAVITY = 9.80665
"""One g, in m/s2."""
MM_S_AT_1_HZ = 1e3 * STANDARD_GRAVITY / math.tau
"""The velocity of a tone of 1 g at 1 Hz. It falls in proportion to frequency."""

_FACTORS: dict[str, tuple[Unit | Literal["mV"], float]] = {
    "g": ("g", 1.0),
    "mg": ("g", 1e-3),
    "m/s2": ("g", 1 / STANDARD_GRAVITY),
    "cm/s2": ("g", 1e-2 / STANDARD_GRAVITY),
    "mm/s2": ("g", 1e-3 / STANDARD_GRAVITY),
    "in/s2": ("g", 0.0254 / STANDARD_GRAVITY),
    "ft/s2": ("g", 0.3048 / STANDARD_GRAVITY),
    "m/s": ("mm/s", 1e3),
    "cm/s": ("mm/s", 10.0),
    "mm/s": ("mm/s", 1.0),
    "in/s": ("mm/s", 25.4),
    "v": ("mV", 1e3),
    "mv": ("mV", 1.0),
}
_SPELLINGS = [
    (r"[\s^*.·'_()\[\]]", ""),
    (r"sec(ond)?s?", "s"),
    (r"inch(es)?", "in"),
    (r"milli-?", "m"),
    (r"volts?", "v"),
    (r"(/s/s|/ss|/?s[-\u2212]2|ps2)$", "/s2"),
    (r"/?s[-\u2212]1$", "/s"),
    (r"^ips$", "in/s"),
    (r"^g[sn]$", "g"),
]


def spelling_of(text: str) -> str | None:
    """The one spelling of the unit that `text` names (`m/s^2` gives `m/s2`), or None if it is not known."""
    name = unicodedata.normalize("NFKC", text).casefold()
    if name in _FACTORS:
        return name
    for pattern, replacement in _SPELLINGS:
        name = re.sub(pattern, replacement, name)
    return name if name in _FACTORS else None


def conversion(text: str, sensitivity_mv_per_g: float | None = None) -> tuple[Unit, float]:
    """The unit that samples in `text` are converted to, and the factor that does it."""
    name = spelling_of(text)
    if name is None:
        raise InvalidInputError(
            f"The unit {text!r} is not known. Use one of {', '.join(_FACTORS)}, or leave the unit out."
        )
    unit, factor = _FACTORS[name]
    if unit != "mV":
        return unit, factor
    if sensitivity_mv_per_g is None:
        raise InvalidInputError("The samples are in volts. Give sensitivity_mv_per_g, from the sensor's data sheet.")
    return "g", factor / sensitivity_mv_per_g
