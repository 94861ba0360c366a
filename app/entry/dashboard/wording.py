"""Values as the pages write them. These are the templates' filters."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape

from app.alarms.records import title
from app.core.bearings import NORMAL, UNKNOWN
from app.core.faults.findings import ABNORMAL, BEARING_FAULTS, MACHINE_FAULTS
from app.core.monitoring.names import quantity, trouble
from app.machines.status import Event
from app.platform.storage.columns import now
from app.platform.wording import counted, duration

NOTHING = "\N{EN DASH}"

_TERMS = {
    "ok": "OK",
    "nimda": "NiMDA",
    "tk_kelm": "TK-KELM",
    "fpca_mmd": "FPCA-MMD",
    "svm": "SVM",
    "small": "Up to 15 kW",
    "medium_rigid": "15 to 300 kW, rigid",
    "medium_flexible": "15 to 300 kW, flexible",
    "large_rigid": "Over 300 kW, rigid",
    "large_flexible": "Over 300 kW, flexible",
}

FIELDS = {
    "sample_rate_hz": "Sample rate (Hz)",
    "unit": "Unit",
    "sensitivity_mv_per_g": "Sensitivity (mV/g)",
    "rpm": "Shaft speed (rpm)",
    "rpm_min": "Lowest speed (rpm)",
    "rpm_max": "Highest speed (rpm)",
    "rpm_tolerance": "Speed tolerance",
    "bearing": "Bearing",
    "bpfo": "Outer race (BPFO)",
    "bpfi": "Inner race (BPFI)",
    "bsf": "Ball spin (BSF)",
    "ftf": "Cage (FTF)",
    "rolling_elements": "Rolling elements",
    "element_diameter": "Element diameter (mm)",
    "pitch_diameter": "Pitch diameter (mm)",
    "contact_angle_deg": "Contact angle (°)",
    "machine_class": "Machine class",
    "line_frequency_hz": "Line frequency (Hz)",
    "forcing": "Forcing frequencies",
    "direction": "Direction",
    "channel": "Channel",
    "tacho_channel": "Tachometer channel",
    "pulses_per_revolution": "Pulses per revolution",
    "no_data_after_s": "No data after (s)",
    "power_kw": "Rated power (kW)",
    "vanes": "Vanes or blades",
    "teeth": "Gear teeth",
    "motor_pulley_mm": "Motor pulley (mm)",
    "driven_pulley_mm": "Driven pulley (mm)",
    "belt_length_mm": "Belt length (mm)",
    "centre_distance_mm": "Centre distance (mm)",
    "new_label": "Make it a new label",
}
"""What the forms, and so the messages on pages, call each of the API's fields."""


_NAME_OF_A_FIELD = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)"""  # Users' own text is passed over.
    r"|`(?P<quoted>\w+)`"
    r"|(?:^|(?<=\. )|(?<=\d: ))(?P<leading>[a-z]\w*)(?:[.\[][\w.\[\]]+)?(?=: )"
    r"|\b(?P<bare>[a-z]+(?:_[a-z]+)+|bpf[oi]|bsf|ftf|(?:(?<=Send )|(?<=Check )|(?<=that ))rpm)\b"
)


def term(name: str) -> str:
    """One of Brinell's own identifiers, in words."""
    return _TERMS.get(name) or name.replace("_", " ").capitalize()


def label(text: str) -> str:
    """A label with a physical meaning, in words. Any other is the user's own, and stays as it is."""
    return term(text) if text in (*BEARING_FAULTS, *MACHINE_FAULTS, ABNORMAL, NORMAL, UNKNOWN) else text


def since(time: datetime) -> str:
    return duration(max(round((now() - time).total_seconds()), 0))


def number(value: float | None, digits: int = 3) -> str:
    """To `digits` significant figures, but never dropping one before the point."""
    if value is None:
        return NOTHING
    if isinstance(value, int) or value == 0:
        return f"{int(value):,}"
    decimals = digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:.{digits}g}" if decimals > 6 else f"{value:,.{max(decimals, 0)}f}"


def fixed(value: float | None, decimals: int = 1) -> str:
    return NOTHING if value is None else f"{value:z,.{decimals}f}"


def percent(share: float | None, decimals: int = 0) -> str:
    """Rounded down, so that only the whole is 100%."""
    if share is None:
        return NOTHING
    return f"{math.floor(round(share * 10 ** (2 + decimals), 6)) / 10**decimals:.{decimals}f}%"


def ago(time: datetime) -> str:
    seconds = round((now() - time).total_seconds())
    if abs(seconds) < 10:
        return "just now"
    return f"{duration(seconds)} ago" if seconds > 0 else f"{duration(-seconds)} ahead"


def plain(message: str) -> str:
    """A message of the API's for the reader of a page, with fields as forms call them."""

    def named(match: re.Match[str]) -> str:
        name = match["quoted"] or match["leading"] or match["bare"]
        if match["leading"]:
            return FIELDS.get(name) or term(name)
        return f"“{FIELDS[name]}”" if name in FIELDS else match[0]

    return _NAME_OF_A_FIELD.sub(named, message)


def prose(message: str) -> Markup:
    """`plain`, with what the message puts between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(plain(message)))))


def sentence(clause: str) -> Markup:
    """`prose`, with a capital and a full stop."""
    return prose(f"{clause[:1].upper()}{clause[1:].rstrip('.')}.")


def event_note(event: Event) -> str:
    """A person's note as it is, and Brinell's own on a change of settings in the form's words."""
    if event.kind != "settings_changed":
        return event.note or ""
    return re.sub(
        r"\b[a-z][a-z_]+\b", lambda name: FIELDS.get(name[0]) or _TERMS.get(name[0], name[0]), event.note or ""
    )


def forcing_text(forcing: Sequence[Mapping[str, Any]] | None) -> str:
    """As a form takes it back: pairs such as `belt:0.38`, or JSON where those would lose a name."""
    if any(one.get("name") for one in forcing or ()):
        return json.dumps(forcing, ensure_ascii=False)
    return " ".join(f"{one['kind']}:{one['order']}" for one in forcing or ())


def limits_text(limits: Mapping[str, Mapping[str, float | None]] | None) -> str:
    """As a form takes them back: triples such as `temperature_c:80/95`, or JSON where those would lose something."""

    def edge(value: float | None) -> str:
        return "" if value is None else str(value).removesuffix(".0")

    triples = [f"{name}:{edge(own['warning'])}/{edge(own['critical'])}" for name, own in (limits or {}).items()]
    simple = all(re.fullmatch(r"\w+:[-./\d]+", triple) for triple in triples)
    return " ".join(triples) if simple else json.dumps(limits, ensure_ascii=False)


def segment(name: str) -> str:
    """A name as one step of a URL's path."""
    return quote(name, safe="")


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        *(quantity, trouble, since),
        *(term, label, number, fixed, percent, duration, ago, counted),
        *(plain, prose, sentence, segment, event_note, forcing_text, limits_text),
    )
} | {"alarm_title": title}
