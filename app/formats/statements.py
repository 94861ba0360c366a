"""What a file states about its samples by name: in a title block, a footer, a variable, a property or a column.

A statement has a topic, which is the rate, the speed or the unit, and an owner, which is the rest of its name:
`X097RPM` gives the speed of `x097`, and `Max RPM` gives that of `max`, which is no speed of the recording.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from app.core import units
from app.errors import InvalidInputError
from app.formats import timing
from app.formats.cells import SECONDS, SEPARATORS, is_unit, number, reads_two_ways, terms, words
from app.formats.recording import Channel, Unconfirmed, not_a_waveform
from app.formats.timing import Rate

Topic: TypeAlias = Literal["rate", "step", "rpm", "unit"]
_Value = TypeVar("_Value")

_HERTZ = r"(?: ?(?:in )?(?:k?hz|k?sps|k?s s))?"
_SECONDS = r"(?: (?:in )?(?:[mμun]?s|sec|seconds))?"
_NAMES: list[tuple[Topic, bool, str, str]] = [
    ("rate", True, r"sampl(e|ing) ?(rate|freq(uency)?)|samples per sec(ond)?|^rate|采样频?率", _HERTZ),
    ("rate", True, r"\b(fs|sr|srate|fsamp(le)?|abtast(rate|frequenz))|échantillonnage|de muestreo", _HERTZ),
    ("rate", True, r"di campionamento|de amostragem|частота дискретизации|サンプリング周波数", _HERTZ),
    ("rate", False, r"(output ?)?data ?rate|(scan|acq(uisition)?) ?rate|\b(odr|sps|sampled at|sampling)", _HERTZ),
    ("step", True, r"sampl(e|ing) ?(interval|period)|\b(dt|delta ?[xt]|time ?step)|采样间隔", _SECONDS),
    ("step", False, r"sampl(e|ing) ?time|\b(ts|t?interval|x ?inc(rement)?|increment|hresolution)", _SECONDS),
    ("rpm", True, r"rpm|转速|drehzahl|(?<=speed )[1ru] min", r"(?: ([1ru] min|actual|measured|mean|avg|average))?"),
    ("unit", True, r"(\b|(?<=\b[xy]))(units?|einheit)|单位", r"(?: label| string)?"),
]
"""A topic, whether these names certainly mean it, the names, and what may follow them."""
_TOPICS = [(topic, certain, re.compile(rf"(.*?) ?(?:{names}){tail}")) for topic, certain, names, tail in _NAMES]

_BOUNDS = {"max", "maximum", "min", "minimum", "limit", "limits", "range", "alarm", "trip", "threshold", "tolerance"}
_BOUNDS |= {"overspeed", "critical", "upper", "lower", "highest", "lowest", "resolution", "deviation", "std", "slip"}
_BOUNDS |= {"peak", "top", "scale", "fullscale", "最大", "最高", "最小", "最低"}
_OTHER_SPEEDS = re.compile(
    r"max\w*|\w+max|minim\w+|[nf]min|minspeed|grenz|limiting|reference|start|end|stop|initial|final|idle|trigger"
    r"|delta|step|increment|variation|error|use|enabled?|flow|feed"
)
"""Words for a speed that a file may state, but that is not the shaft's during the recording."""
_NOMINAL = {"rated", "nominal", "nameplate", "design", "sync", "synchronous", "set", "setpoint", "target", "requested"}
_NOMINAL |= {"commanded", "default", "nenn", "soll", "额定", "adc"}
"""What is stated under these may not be what was recorded: a converter's samples may have been decimated."""
_ACTUAL = {"actual", "measured", "effective", "mean", "average", "avg", "shaft", "speed", "running"}
_OTHER_QUANTITIES = {"temp", "temperature", "pressure", "gyro", "gyroscope", "gps", "mag", "magnetometer", "baro"}
_OTHER_QUANTITIES |= {"humidity", "torque", "force", "display", "video", "camera"}
_SPEED_SENSORS = {"tach", "tacho", "tachometer", "keyphasor", "encoder"}
"""Their speed is the recording's, but their rate and unit are their own."""
_WITH_OWN_UNITS = {"speed", "sensitivity", "length", "distance", "freq", "frequency", "load", "per", "volts", "mv"}
_AXES = {"x", "t", "time", "timestamp", "abscissa"}
_OTHER_AXES = {"hz", "khz", "cpm", "rpm", "order", "orders", "deg", "rad", "rev", "revs"}

_LOWEST_UNCERTAIN_HZ = 50
_MOST_STATEMENTS = 100

_NAME = r"(?<![^\W_])(?P<name>[^\W\d_][^:=,;|\t\"'{}]{0,60}?)"
_NUMBER = r"[-+]?\d[\d.,]*+(?:[eE][-+]?\d+)?+(?:[ '_]\d{3}(?!\d))?+"
_UNIT = (
    r"(?i:(?:k|m|kilo)?(?:hz|hertz|sps|(?:sa?|samples?)/s(?:ec\w*)?)|k|rpm|[1ru]?/(?:min|s)|min(?:-1|⁻¹)"
    r"|(?:[mμun]|milli|micro|nano)?s(?:ec\w*)?|g|dps|[km]?bps|baud)"
)
_NOT_THE_WHOLE = r"\s*(?:->?|\u2013|to|~|/|\^|\*|x|\u00d7)\s*\d|:\d|k\d|\s*%|\s*\(\s*\d[\d.,]* ?k?(?i:hz)"
"""What makes the number before it part of a range, a product or a time, or a code for what follows in brackets."""
_QUANTITY = re.compile(rf"\s*({_NUMBER})\s*({_UNIT}|\S*)\s*")
_STATED_NUMBER = re.compile(
    rf"{_NAME}(?:[,;\t] ?(?P<unit_first>{_UNIT})(?=\s*[:=,;\t]))?"
    r"(?P<mark>[\"']?\s*[:=,;|\t][\s:=,;|\"'~]*+|\s++)(?P<inverse>1 ?/ ?)?"
    rf"(?P<values>{_NUMBER}(?:[\t;]{_NUMBER})*+)(?!{_NOT_THE_WHOLE}| (?i:rpm) \d+\s*$)"
    rf"(?:[\s,;|\"(\[]*+(?P<unit>{_UNIT})\b(?!\s*[:=]|[,;\t]\s*\d))?"
)
_PER_SECOND = re.compile(r"(k|kilo|\bm|)(?:hz|hertz|sps|(?:sa?|samples?|\b[1ru]) s(?:ec\w*)?)$")
_PREFIXES = {"": 1.0, "k": 1e3, "kilo": 1e3, "m": 1e6}
"""Nothing here is in millihertz."""
_STATED_UNIT = re.compile(
    r"(?<![^\W_])(?P<name>(?:[^\W\d_][\w /-]{0,40}?)??(?i:units?|einheit|单位)(?i:[ _]label)?)"
    r"[\"']?\s*[:=,;|\t][\s:=,;|\"']*+(?=(?P<values>[^\W\d].*))"
)
_END_OF_UNIT = re.compile(r"[,;|\t\"}]+\s*|\s+(?=\w+\s*[:=])")
_SHAFT_FREQUENCY = re.compile(r"(shaft|running|rotat\w+) (speed|freq(uency)?|rate)( hz)?")


class Statement(NamedTuple):
    """`name = value unit`, as the file has it."""

    name: str
    value: object
    unit: str = ""


class Subject(NamedTuple):
    """What a name is about."""

    topic: Topic
    owner: tuple[str, ...]
    certain: bool
    """An uncertain name, such as `interval`, may mean something else. It counts only where nothing else does."""


@lru_cache(maxsize=4096)
def subject_of(name: str) -> Subject | None:
    """What a name such as `SampleFrequency` states, and of whom."""
    spaced = " ".join(terms(name))
    for topic, certain, pattern in _TOPICS:
        if match := pattern.fullmatch(spaced):
            return Subject(topic, tuple(match[1].split()), certain)
    parent, _, field = name.rpartition(".")
    if words(parent.rpartition(".")[2]) == "units":  # As in {"units": {"x": "g"}}.
        return Subject("unit", terms(parent)[:-1] + terms(field), True)
    return Subject("rate", terms(parent), False) if words(field) == "rate" else None


def statements_in(lines: Iterable[str]) -> list[Statement]:
    """The rates, speeds and units in lines such as `Sample rate: 25.6 kHz` or `# fs=12000, unit=g`.

    A row of names may also stand over a row of their values.
    """
    lines = list(lines)
    lines += [line for pair in pairwise(lines) for line in _paired(*pair)]
    statements = list(dict.fromkeys(statement for line in lines for _, statement in _found_in(line)))
    if len(statements) > _MOST_STATEMENTS:
        raise InvalidInputError(
            f"The file states over {_MOST_STATEMENTS} rates, speeds and units. Keep the ones that apply."
        )
    return statements


def names_the_rate(name: str) -> bool:
    """Whether a name is certainly that of the sample rate."""
    return (subject := subject_of(name)) is not None and subject.topic == "rate" and subject.certain


def is_statement(line: str) -> bool:
    """Whether a line begins with a statement, and so is neither a header nor a row of samples."""
    return any(re.fullmatch(r"\W*(\w+:\s*)?", line[:start]) for start, _ in _found_in(line[:200]))


def stated(channel: Channel, name: str, value: object, unit: str = "") -> Channel:
    """The channel, with what `name = value` says about it where it did not have that already."""
    return described_by([channel], [Statement(name, value, unit)])[0][0]


def described_by(channels: Sequence[Channel], statements: Iterable[Statement]) -> tuple[list[Channel], list[str]]:
    """The channels with what is stated of each, and notes on statements that contradict one another.

    A statement belongs to the channels whose names share most words with its owner, or to all if none shares any.
    Of those that belong to a channel, the nearest wins, and then a measured value before a nominal one.
    """
    known = [(statement, subject) for statement in statements if (subject := subject_of(statement.name))]
    if not known or not channels:
        return list(channels), []
    names = [Counter(terms(channel.path or channel.name)) for channel in channels]
    claims: list[list[_Claim]] = [[] for _ in channels]
    for statement, subject in known:
        owner = Counter(subject.owner)
        shared = [owner & name for name in names]
        nearness = [common.total() if not all(map(str.isdigit, common)) else 0 for common in shared]
        nearest = max(nearness)
        for own, common, near in zip(claims, shared, nearness, strict=True):
            if near == nearest:
                own.append(_Claim(statement, subject, near, set(owner - common)))
    notes: list[str] = []
    return [_described(*pair, notes) for pair in zip(channels, claims, strict=True)], list(dict.fromkeys(notes))


def time_unit_in(statements: Iterable[Statement]) -> str | None:
    """The unit that is stated for the time axis, as in `Time unit: ms`, if there is just one."""
    found = {
        words(str(statement.value))
        for statement in statements
        if (subject := subject_of(statement.name)) and subject.topic == "unit" and _AXES & set(subject.owner)
    }
    return next(iter(found & SECONDS.keys())) if len(found & SECONDS.keys()) == 1 else None


def with_rate(channel: Channel, rate: Rate | None) -> Channel:
    """The channel with the more precise of its own rate and this one, or with a problem if they disagree."""
    if rate is None:
        return channel
    own = channel.rate
    if own and not rate.agrees_with(own):
        problem = f"The file gives two sample rates, {own.hz:g} and {rate.hz:g} Hz. Remove the wrong one."
        return replace(channel, problem=channel.problem or problem)
    if rate.coarse:
        reason = (
            f"The sample interval, {1 / rate.hz:.2g} s, has too few digits to give the rate, which is anywhere from "
            f"{rate.hz / (1 + rate.uncertainty):,.0f} to {rate.hz / (1 - rate.uncertainty):,.0f} Hz. "
            "Give sample_rate_hz."
        )
        wide = replace(rate, uncertainty=rate.uncertainty / (1 - rate.uncertainty))
        return replace(channel, unconfirmed=channel.unconfirmed or Unconfirmed(wide, reason))
    off_nominal = own and own.measured and not Rate(own.hz, own.uncertainty).admits(rate.hz)
    if own and (off_nominal or own.uncertainty <= rate.uncertainty):
        return channel
    settled = channel.unconfirmed and channel.unconfirmed.settled_by(rate.hz, channel)
    return replace(channel, rate=rate, problem=None if settled else channel.problem)


class _Claim(NamedTuple):
    """A statement that belongs to a channel. `qualifiers` are its owner's words that are not in the channel's name."""

    statement: Statement
    subject: Subject
    nearness: int
    qualifiers: set[str]

    def rank(self) -> tuple[bool, int, bool]:
        return self.subject.certain and not self.qualifiers & _NOMINAL, self.nearness, self.qualifiers <= _ACTUAL


def _described(channel: Channel, claims: list[_Claim], notes: list[str]) -> Channel:
    claims = [claim for claim in claims if not claim.qualifiers & (_BOUNDS | _OTHER_QUANTITIES)]
    claims = [claim for claim in claims if claim.subject.topic == "rpm" or not claim.qualifiers & _SPEED_SENSORS]
    time_unit = time_unit_in(claim.statement for claim in claims)
    rates: list[tuple[_Claim, Rate]] = []
    speeds: list[tuple[_Claim, float]] = []
    labels: list[tuple[_Claim, str]] = []
    for claim in claims:
        value = claim.statement.value
        if claim.subject.topic == "unit":
            label = value.strip() if isinstance(value, str) and value.isprintable() else ""
            if _AXES & set(claim.subject.owner) and words(label) in _OTHER_AXES:
                return replace(channel, problem=not_a_waveform(label))
            if _is_signal_unit(label, claim):
                labels.append((claim, label))
        elif (quantity := _quantity(claim.statement)) is None:
            continue
        elif claim.subject.topic == "rpm":
            if not any(map(_OTHER_SPEEDS.fullmatch, claim.qualifiers)):
                speeds.append((claim, quantity[0] * _factor(quantity[1], "rpm")))
        elif (rate := _rate(claim, *quantity, time_unit)) and (
            claim.subject.certain or rate.hz >= _LOWEST_UNCERTAIN_HZ
        ):
            rates.append((claim, rate))
    if rates and (max(claim.rank() for claim, _ in rates)[0] or not channel.rate):
        for _, rate in _best(rates):
            channel = with_rate(channel, rate)
    if channel.rpm is None and (best := _best(speeds)):
        if max(rpm for _, rpm in best) <= (1 + timing.AGREEMENT) * min(rpm for _, rpm in best):
            channel = replace(channel, rpm=best[0][1])
        else:
            found = ", ".join(f"{rpm:g} as {claim.statement.name!r}" for claim, rpm in best[:4])
            notes.append(f"No speed is taken, as the file gives several: {found}. Give rpm.")
    if channel.unit is None and labels:
        chosen = {units.spelling_of(label) or label: label for _, label in _best(labels)}
        channel = replace(channel, unit=chosen.popitem()[1]) if len(chosen) == 1 else channel
    return channel


def _best(claims: list[tuple[_Claim, _Value]]) -> list[tuple[_Claim, _Value]]:
    highest = max((claim.rank() for claim, _ in claims), default=None)
    return [(claim, value) for claim, value in claims if claim.rank() == highest]


def _is_signal_unit(label: str, claim: _Claim) -> bool:
    if not words(label) or words(label) in SECONDS or number(label) is not None:
        return False
    if claim.qualifiers & (_AXES | _WITH_OWN_UNITS):
        return False
    return claim.nearness > 0 or claim.qualifiers <= {"y"} or units.spelling_of(label) is not None


def _quantity(statement: Statement) -> tuple[float, str] | None:
    """A statement's number, and the words of its unit, which may follow the number or end the name."""
    value, unit = str(statement.value), statement.unit
    if match := _QUANTITY.fullmatch(value):
        value, unit = match[1], match[2] or unit
    amount = number(value)
    if amount is None or not 0 <= amount < 1e12:
        return None
    return amount, words(unit) or " ".join(terms(statement.name)[-2:])


def _factor(unit: str, topic: Topic) -> float:
    """What turns a speed into rpm, or a rate into Hz, given the words of its unit."""
    if per_second := _PER_SECOND.search(unit):
        return _PREFIXES[per_second[1]] * (60 if topic == "rpm" else 1)
    return 1e3 if unit == "k" else 1.0


def _rate(claim: _Claim, amount: float, unit: str, time_unit: str | None) -> Rate | None:
    last = unit.rpartition(" ")[2]
    if last in ("g", "dps", "baud") or last.endswith("bps"):  # `FS: 16 g` is a full scale.
        return None
    if claim.subject.topic == "step" or unit in SECONDS:
        seconds = SECONDS.get(last) or SECONDS.get(time_unit or "")
        return timing.from_step(amount * (seconds or 1)) if seconds or amount < 1 else None  # `dt = 1` is in no unit.
    return Rate(amount * _factor(unit, "rate")) if amount else None


def _paired(above: str, below: str) -> list[str]:
    """`name: value` for each cell of a row of names over a row of values, and nothing for any other two lines."""
    separator = max(SEPARATORS, key=above.count)
    names, values = ([cell.strip(' "#') for cell in line[:1000].split(separator)] for line in (above, below))
    if len(names) != len(values) or is_statement(above) or not any(map(_QUANTITY.fullmatch, values)):
        return []
    if not (_QUANTITY.fullmatch(values[0]) or any(map(names_the_rate, names))):  # Or a row about each channel.
        return []
    return [f"{name}: {value}" for name, value in zip(names, values, strict=True) if subject_of(name)]


def _found_in(line: str) -> Iterator[tuple[int, Statement]]:
    """Each statement in a line, and where it starts."""
    line = line[:1000].translate({0xFF1A: ":", 0xFF0C: ",", 0xB5: "μ"})
    for match in _STATED_NUMBER.finditer(line):
        name, unit = match["name"].strip(), match["unit"] or match["unit_first"] or ""
        if _SHAFT_FREQUENCY.fullmatch(words(name)) and "hz" in words(f"{name} {unit}").split():
            name, unit = f"{name} rpm", "Hz"
        elif re.search("rpm|min", words(unit)) and not subject_of(name):
            name, unit = f"{name} rpm", ""
        if (subject := subject_of(name)) is None or subject.topic == "unit":
            continue
        cells = re.split("[\t;]", match["values"].rstrip(",."))
        if "," in match["mark"] and '"' not in match["mark"] and not reads_two_ways(cells[0]):
            cells = cells[0].split(",")  # One value for each column.
        is_interval = subject.topic == "step" or words(unit) in SECONDS
        whole = not is_interval and _factor(words(unit or name), subject.topic) == 1
        for cell in (cell.replace("_", "") for cell in cells):
            if whole and reads_two_ways(cell) and len(cell) < 7:
                cell = re.sub("[.,]", "", cell)  # Nothing is sampled twelve times a second, so 12,000 is in thousands.
            if (amount := number(cell)) is not None:
                yield match.start(), Statement(name, 1 / amount if match["inverse"] and amount else amount, unit)
    for match in _STATED_UNIT.finditer(line):
        first, *others = (cell.strip(" '") for cell in _END_OF_UNIT.split(match["values"]))
        for label in (first, *takewhile(is_unit, others)):
            yield match.start(), Statement(match["name"], label)
