"""Sending past readings: one asset's, or those of whole routes, whose files name their assets."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import typer

from app.entry.cli import naming
from app.entry.cli.client import Client, connect, route
from app.entry.cli.failures import Code, RefusedError, describe
from app.entry.cli.fleet import show_points, show_status
from app.entry.cli.folders import recordings
from app.entry.cli.options import DEFAULT_URL, Channel, Json, Paths, Url, given, with_signal_options
from app.entry.cli.terminal import moment, note, progress, say_json, table
from app.errors import InvalidInputError

commands = typer.Typer()


@dataclass(slots=True)
class _Series:
    """One asset's files, and what has come of sending them."""

    asset: str
    files: list[Path]
    readings: list[naming.Dated]
    """The files with their times, oldest first. Empty for sheets, which hold their own."""
    status: dict[str, Any] = field(default_factory=dict)
    """The last that was answered."""
    assessed: bool = False
    """Some reading was of a running machine, and is not left late."""


@dataclass(slots=True)
class _Refusals:
    """The first file that is refused stops a replay by default, since what is wrong with one is often so with all."""

    keep_going: bool
    items: list[dict[str, str]] = field(default_factory=list)

    def add(self, file: Path, error: str) -> None:
        self.items.append({"file": str(file), "error": error})
        note(f"Error: {file}: {error}")
        if self.stopped:
            note("Stopped there. Mend that and repeat the command, or give --keep-going to pass over it.")

    @property
    def stopped(self) -> bool:
        return bool(self.items) and not self.keep_going


@commands.command()
@with_signal_options
def replay(
    paths: Paths,
    signal: dict[str, Any],
    asset: Annotated[
        str | None,
        typer.Option(help="It is registered if it is new. By default each file goes to the asset that its path names."),
    ] = None,
    channel: Channel = None,
    start: Annotated[str | None, typer.Option(help="When the first was taken, for names with no time.")] = None,
    interval_s: Annotated[
        float | None, typer.Option("--interval-s", "--interval", min=1e-6, help="Seconds between them, with --start.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(help="Of times with no offset, such as UTC. In files' names, by default this computer's."),
    ] = None,
    values: Annotated[
        bool, typer.Option("--values", help="The files are sheets: a column `time`, and one for each value.")
    ] = False,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="Of a sheet whose dates read both ways.")
    ] = None,
    keep_going: Annotated[bool, typer.Option("--keep-going", help="Pass over files that are refused.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show each file's time and asset, and send nothing.")
    ] = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Send past readings, a file each or in sheets of values. Repeating it stores nothing twice."""
    from app.ingest.sheets import zone_of

    files, zone, refusals = recordings(paths), zone_of(timezone), _Refusals(keep_going)
    if values and (dry_run or (start, interval_s, channel) != (None, None, None)):
        raise typer.BadParameter("--values goes with none of --start, --interval, --channel and --dry-run.")
    dated: Callable[[list[Path]], list[naming.Dated]] = partial(naming.by_name, zone=zone)
    if asset and start is not None and interval_s is not None:
        dated = partial(naming.evenly, start=start, interval_s=interval_s, zone=zone)
    elif start is not None or interval_s is not None:
        raise typer.BadParameter("Give --start and --interval together, and with --asset.")
    if asset and dry_run:
        return _show_plan([_Series(asset, files, dated(files))], as_json)
    with connect(url) as client:
        if asset and start is None:
            _refuse_mixed(client, files, asset)
        grouped = {asset: files} if asset else _by_asset(client, files, refusals)
        series = [_Series(name, own, [] if values else dated(own)) for name, own in grouped.items()]
        if dry_run:
            _show_plan(series, as_json)
            raise typer.Exit(Code.FAILED if refusals.items else Code.DONE)
        forms = {each.asset: _prepare(client, each.asset, signal) if client.admin else signal for each in series}
        if values:
            _send_sheets(client, series, given(timezone=timezone, day_first=day_first), refusals)
        elif series:
            _send(client, series, {name: given(**form, channel=channel) for name, form in forms.items()}, refusals)
        for each in series:
            if client.admin and each.status.get("late_readings"):
                each.status = client.call("POST", route("assets", each.asset, "reassess"))
    statuses = [each.status for each in series if each.status]
    if as_json:
        say_json((series[0].status if asset else {"items": statuses}) | {"refused": refusals.items})
    elif statuses:
        show_status(statuses[0]) if asset else show_points(statuses)
    if refusals.items:
        raise typer.Exit(Code.FAILED)
    if not any(each.assessed for each in series):
        cause = statuses[0]["data_reason"] or statuses[0]["notice"] or "The readings came late."
        note(f"Nothing was assessed. {cause}")
        raise typer.Exit(Code.UNDECIDED)
    return None


def _named_in(client: Client, files: Sequence[Path]) -> dict[Path, list[str]]:
    return naming.assets_named(files, (each["id"] for each in client.listed(route("assets"))["items"]))


def _by_asset(client: Client, files: Sequence[Path], refusals: _Refusals) -> dict[str, list[Path]]:
    """The files of each registered asset. None at all, if one is refused and that stops the replay."""
    grouped = defaultdict(list)
    for file, assets in _named_in(client, files).items():
        if len(assets) == 1:
            grouped[assets[0]].append(file)
            continue
        named = f"both {assets[0]} and {assets[1]}. Rename it" if assets else "no registered asset. Register its asset"
        refusals.add(file, f"Its path names {named}, or give --asset.")
        if refusals.stopped:
            return {}
    return grouped


def _refuse_mixed(client: Client, files: Sequence[Path], asset: str) -> None:
    """A whole route that is sent to one asset would spoil its history for good."""
    if len(files) > 1 and (client.admin or "read" in client.scopes):
        named = sorted({assets[0] for assets in _named_in(client, files).values() if len(assets) == 1})
        if len(named) > 1:
            raise InvalidInputError(
                f"These files name {len(named):,} assets, such as {named[0]} and {named[1]}. Leave out --asset to send "
                f"each to its own, or give only the files of {asset}."
            )


def _in_order(series: Sequence[_Series]) -> list[tuple[naming.Dated, _Series]]:
    """As they were taken, so that a machine's points raise and share alarms as they would have then."""
    return sorted(((reading, each) for each in series for reading in each.readings), key=lambda pair: pair[0])


def _show_plan(series: Sequence[_Series], as_json: bool) -> None:
    plan = [
        {"time": time.isoformat(), "asset": each.asset, "file": str(file)} for (time, file), each in _in_order(series)
    ]
    say_json({"items": plan}) if as_json else table(("TIME", "ASSET", "FILE"), [[*each.values()] for each in plan])


def _send_sheets(client: Client, series: Sequence[_Series], form: dict[str, Any], refusals: _Refusals) -> None:
    for each, file in [(one, file) for one in series for file in one.files]:
        try:
            each.status = client.post_file(route("assets", each.asset, "readings", "sheet"), file, form)
        except (RefusedError, OSError) as error:
            refusals.add(file, describe(error))
            if refusals.stopped:
                break
        else:
            each.assessed = client.admin or not each.status["late_readings"]
            if ignored := each.status.get("ignored"):
                note(f"Left out of {file}, as not numbers: {', '.join(ignored)}.")


def _send(client: Client, series: Sequence[_Series], forms: dict[str, dict[str, Any]], refusals: _Refusals) -> None:
    readings = _in_order(series)
    first, last = (moment(readings[end][0].time.isoformat()) for end in (0, -1))
    note(f"Readings to send: {len(readings):,}, dated from {first} to {last}.")
    with progress() as advance:
        for number, ((time, file), each) in enumerate(readings):
            advance(number / len(readings), f"{file.name} {each.status.get('condition', '')}")
            form = forms[each.asset] | {"time": time.isoformat()}
            try:
                each.status = status = client.post_file(route("assets", each.asset, "readings", "file"), file, form)
            except (RefusedError, OSError) as error:
                refusals.add(file, describe(error))
                if refusals.stopped:
                    break
            else:
                in_order = status["last_reading_at"] and datetime.fromisoformat(status["last_reading_at"]) == time
                # Only an admin may have late readings assessed.
                each.assessed |= client.admin if status["late_readings"] and not in_order else _ran(status)
    for each in series:  # A repeat is answered with the present status, which may be of a machine at rest.
        if diagnosis := each.status.get("diagnosis"):
            diagnosed_at = datetime.fromisoformat(diagnosis["time"])
            each.assessed |= each.readings[0].time <= diagnosed_at <= each.readings[-1].time


def _ran(status: dict[str, Any]) -> bool:
    return any(one["data_state"] in ("ok", "suspect") for one in (status, *status["channels"].values()))


def _prepare(client: Client, asset: str, signal: dict[str, Any]) -> dict[str, Any]:
    """Make the options the settings of an asset that has no readings yet, and give the fields to send with each."""
    from app.machines.corrections import GROUPS

    path = route("assets", asset)
    try:
        settings = given(**client.call("GET", path))
    except RefusedError as error:
        if error.http_status != HTTPStatus.NOT_FOUND:
            raise
        settings = client.call("PUT", path, json=signal)
        note(f"Registered the asset {asset}.")
    if not signal.items() <= settings.items() and not client.call("GET", f"{path}/status")["readings"]:
        settings = client.call("PUT", path, json=_merged(settings, signal))
    # What a reading states is its own: a speed counts as measured, and no correction of the asset's applies to it.
    kept = (
        names for names in GROUPS.values() if all(settings.get(name) == signal[name] for name in signal.keys() & names)
    )
    inherited = {name for names in kept for name in names}
    return {name: value for name, value in signal.items() if name not in inherited}


def _merged(settings: dict[str, Any], signal: dict[str, Any]) -> dict[str, Any]:
    from app.signals import SignalFields

    others = {name: value for name, value in settings.items() if name not in {"id", *SignalFields.model_fields}}
    return others | SignalFields.model_construct(**signal).over(SignalFields.model_construct(**settings)).stated()
