"""The commands that list alarms and settle them, and that turn what was found into training data."""

import shlex
from typing import Annotated, Any

import typer

from app.entry.cli.client import connect, route
from app.entry.cli.failures import Code, RefusedError, end_checked
from app.entry.cli.fleet import Machine, show_status
from app.entry.cli.options import DEFAULT_URL, Check, Json, Url, given
from app.entry.cli.terminal import facts, moment, note, say, say_json, table

commands = typer.Typer()

AlarmId = Annotated[int, typer.Argument(metavar="ALARM", help="Its id, from `brinell alarms`.")]
Note = Annotated[str | None, typer.Option("--note", help="Kept with the alarm.")]
Finding = Annotated[str | None, typer.Option(help="What was seen, such as outer_race, or normal if all was well.")]
Confirmed = Annotated[bool, typer.Option("--confirmed/--unconfirmed", help="Only a confirmed finding is trained on.")]
NewLabel = Annotated[bool, typer.Option("--new-label", help="The finding is meant as a new class.")]
Dataset = Annotated[str, typer.Option(help="The data set to file waveforms in. It is made if need be.")]


@commands.command()
def alarms(
    alarm: Annotated[int | None, typer.Argument(help="Show this one in full instead.")] = None,
    closed: Annotated[bool, typer.Option("--all", help="Closed ones too.")] = False,
    machine: Machine = None,
    check: Check = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """List the open alarms, newest first."""
    with connect(url) as client:
        query = given(state=None if closed else "open", machine=machine)
        found = client.listed(route("alarms"), **query) if alarm is None else client.call("GET", route("alarms", alarm))
    if as_json:
        say_json(found)
    elif alarm is not None:
        _show_in_full(found, f"{client.url}/alarms/{alarm}")
    elif found["items"]:
        rows = [
            (
                *(each[name] for name in ("id", "machine", "asset_id")),
                *(each["fault"] or each["name"], each["severity"], each["state"]),
                *(moment(each["raised_at"]), moment(each["change_point"]), each["advice"]),
            )
            for each in found["items"]
        ]
        table(("ID", "MACHINE", "ASSET", "FAULT", "SEVERITY", "STATE", "RAISED", "CHANGE BEGAN", "ADVICE"), rows)
    else:
        say("There are no alarms." if closed else "No alarm is open.")
    if check:
        shown = found["items"] if alarm is None else [found]
        end_checked(trouble=any(each["state"] != "closed" for each in shown), undecided=False)


@commands.command()
def acknowledge(alarm: AlarmId, remark: Note = None, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Record that an alarm has been seen."""
    with connect(url) as client:
        _show_alarm(client.call("POST", route("alarms", alarm, "acknowledge"), json=given(note=remark)), as_json)


@commands.command()
def close(
    alarm: AlarmId,
    finding: Finding = None,
    confirmed: Confirmed = True,
    new_label: NewLabel = False,
    dataset: Dataset = "findings",
    remark: Note = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Close an alarm with the machine as it was. A finding files its waveforms for training."""
    closing = given(finding=finding, confirmed=confirmed, new_label=new_label, dataset=dataset, note=remark)
    with connect(url) as client:
        closed = client.call("POST", route("alarms", alarm, "close"), json=closing)
    _show_alarm(closed, as_json)
    if closed["kind"] == "degradation" and closed["finding"] != "normal" and not as_json:
        note(f"When the bearing has been replaced, run `brinell replace-bearing {shlex.quote(closed['asset_id'])}`.")


@commands.command()
def correct(
    alarm: AlarmId,
    finding: Annotated[str, typer.Argument(help="What was really seen, such as inner_race.")],
    confirmed: Confirmed = True,
    new_label: NewLabel = False,
    remark: Note = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Correct the finding of a closed alarm. Its filed waveforms move with it."""
    correction = given(finding=finding, confirmed=confirmed, new_label=new_label, note=remark)
    with connect(url) as client:
        _show_alarm(client.call("PUT", route("alarms", alarm, "finding"), json=correction), as_json)


@commands.command()
def reopen(alarm: AlarmId, remark: Note = None, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Undo the closing of an alarm, and withdraw its finding."""
    with connect(url) as client:
        _show_alarm(client.call("POST", route("alarms", alarm, "reopen"), json=given(note=remark)), as_json)


@commands.command()
def replace_bearing(
    asset: str,
    finding: Finding = None,
    confirmed: Confirmed = True,
    new_label: NewLabel = False,
    dataset: Dataset = "findings",
    time: Annotated[
        str | None, typer.Option(help="When it went in, if not now, such as 2025-03-01T08:00+01:00.")
    ] = None,
    remark: Note = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Record a new bearing. That closes its alarm, and starts a new baseline at every point on it."""
    replacement = given(
        finding=finding, confirmed=confirmed, new_label=new_label, dataset=dataset, time=time, note=remark
    )
    with connect(url) as client:
        opened = client.listed(route("assets", asset, "alarms"), state="open")["items"]
        status = client.call("POST", route("assets", asset, "replace-bearing"), json=replacement)
        if as_json:
            return say_json(status)
        for alarm in opened:
            _show_alarm(client.call("GET", route("alarms", alarm["id"])), as_json)
    return show_status(status)


@commands.command()
def file_baseline(
    assets: Annotated[list[str], typer.Argument(metavar="ASSET")],
    dataset: Dataset = "findings",
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """File each asset's baseline as `normal`, to train on. One that is refused stops no other."""
    items: list[dict[str, Any]] = []
    with connect(url) as client:
        for asset in assets:
            try:
                filed = client.call("POST", route("assets", asset, "file-baseline"), json={"dataset": dataset})
            except RefusedError as error:
                filed = {"error": str(error)}
                note(f"Error: {asset}: {error}")
            else:
                if not as_json:
                    say(f"Waveforms of {asset} filed in {dataset}: {filed['recordings']:,}.")
            items.append({"asset": asset} | filed)
    if as_json:
        say_json({"items": items})
    if any("error" in item for item in items):
        raise typer.Exit(Code.FAILED)


def _show_in_full(alarm: Any, report_url: str) -> None:
    facts(
        [
            ("Alarm", alarm["id"]),
            ("Machine", alarm["machine"]),
            ("Points", ", ".join(point["asset_id"] for point in alarm["points"])),
            ("Fault", alarm["fault"] or alarm["name"]),
            ("Severity", alarm["severity"]),
            ("State", alarm["state"]),
            ("Advice", alarm["advice"]),
            ("Change began", moment(alarm["change_point"])),
            ("Raised", moment(alarm["raised_at"])),
            ("Reason", alarm["reason"]),
            ("Critical since", moment(alarm["critical_at"])),
            ("Clear since", moment(alarm["cleared_at"])),
            ("Shelved until", moment(alarm["shelved_until"])),
            ("Closed", moment(alarm["closed_at"])),
            ("Found", alarm["finding"]),
            *(("Note", each["text"]) for each in alarm["notes"]),
            ("Report", report_url),
        ]
    )


def _show_alarm(alarm: Any, as_json: bool) -> None:
    filed = " Its waveforms are filed in {dataset}, as {finding}." if alarm["dataset"] else ""
    return say_json(alarm) if as_json else say(("Alarm {id} of {asset_id} is {state}." + filed).format(**alarm))
