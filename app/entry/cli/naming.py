"""The time and the asset of each file, from its path. The same files and options always give the same times."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import combinations, pairwise
from os.path import commonpath
from pathlib import Path
from typing import NamedTuple

from app.errors import InvalidInputError
from app.platform.filenames import natural

# Year first only: 01-02-2024 is a different day in different countries.
_TIME = re.compile(
    r"""(?<!\d) (?P<year>(?:19|20)\d\d) (?P<mark>[-_./]?) (?P<month>0[1-9]|1[0-2]) (?P=mark) (?P<day>[0-3]\d)
    (?: (?: [-_./T ]? | [ ]at[ ] | [ ]-[ ] | __ ) (?P<hour> [0-2]\d | (?<!\d)\d(?=[-_.:h]) ) (?P<colon>[-_.:h]?)
        (?P<minute>[0-5]\d) (?: (?:(?P=colon)|m) (?P<second>[0-5]\d) (?P<fraction>\.\d{1,6})? )?
        (?! [-_ ]?(?i:rpm|hz) ) (?: [-_\s]? (?P<half>[AaPp])[Mm] (?![a-zA-Z]) )?
        (?P<offset> Z(?![a-zA-Z]) | \+[01]\d(?::?[0-5]\d)? | (?<=T\d{6})-[01]\d[0-5]\d | (?<=:\d\d)-[01]\d:?[0-5]\d )?
    )? (?!\d)""",
    re.VERBOSE,
)
_OR_OPTIONS = "or give --start and --interval."


class Dated(NamedTuple):
    time: datetime
    file: Path


def by_name(files: Sequence[Path], zone: tzinfo | None) -> list[Dated]:
    """In order of the times in their names, which are in `zone` (None for this computer's) unless they say."""
    top = Path(commonpath([file.absolute().parent for file in files])).parent
    dated = sorted(Dated(_time_of(file, top, zone), file) for file in files)
    for one, other in pairwise(dated):
        if one.time == other.time:
            raise InvalidInputError(
                f"{one.file} and {other.file} name the same time. Name one sensor's files only, {_OR_OPTIONS}"
            )
    return dated


def evenly(files: Sequence[Path], start: str, interval_s: float, zone: tzinfo | None) -> list[Dated]:
    """In the natural order of their names."""
    try:
        first = _placed(datetime.fromisoformat(start), zone)
        ordered = sorted(files, key=lambda file: natural(file.as_posix()))
        return [Dated(first + timedelta(seconds=number * interval_s), file) for number, file in enumerate(ordered)]
    except (ValueError, OverflowError):
        raise InvalidInputError("Give --start like 2024-03-01T08:00:00+01:00, and --interval in seconds.") from None


def assets_named(files: Iterable[Path], assets: Iterable[str]) -> dict[Path, list[str]]:
    """For each file, the assets whose ids its path holds as whole words, in any letter case and punctuation.

    So `P 101/mde_20240301.csv` names `P-101-MDE`, and not `P-101` as well, which is only a part of that.
    """
    by_words = defaultdict(list)
    for asset in assets:
        by_words[_words(asset)].append(asset)

    def named(file: Path) -> list[str]:
        held = by_words.keys() & _phrases(_words(_TIME.sub(" ", file.as_posix())))
        parts = {phrase for words in held for phrase in _phrases(words) if phrase != words}
        return sorted(asset for words in held - parts for asset in by_words[words])

    return {file: named(file) for file in files}


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def _phrases(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Every run of consecutive words."""
    return (words[start:stop] for start, stop in combinations(range(len(words) + 1), 2))


def _time_of(file: Path, top: Path, zone: tzinfo | None) -> datetime:
    """From its own name, or else with those of its folders, as in 2024-03-01/0830.csv."""
    found = _TIME.search(file.name) or _TIME.search(file.absolute().relative_to(top).as_posix())
    if not found:
        raise InvalidInputError(
            f"The name of {file} holds no time like 2004.02.12.10.32.39. Leave the file out, {_OR_OPTIONS} "
            "For a sheet of times and values, give --values."
        )
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] in "Pp")
    clock = f"{hour:02}:{found['minute'] or '00'}:{found['second'] or '00'}"
    written = f"{found['year']}-{found['month']}-{found['day']}T{clock}{found['fraction'] or ''}{found['offset'] or ''}"
    try:
        return _placed(datetime.fromisoformat(written), zone)
    except ValueError:
        raise InvalidInputError(f"The name of {file} holds an impossible time. Rename it, {_OR_OPTIONS}") from None


def _placed(time: datetime, zone: tzinfo | None) -> datetime:
    """With a fixed offset, so that adding seconds to it is right across a change to summer time."""
    if time.tzinfo is None and zone:
        time = time.replace(tzinfo=zone)
    return time.astimezone()
