"""The commands on machines and their points."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from app.entry.cli.client import connect, route
from app.entry.cli.failures import Code, RefusedError, end_checked
from app.entry.cli.options import DEFAULT_URL, Check, Json, Url, given, with_signal_options
from app.entry.cli.terminal import facts, figure, moment, note, say, say_json, table
from app.errors import InvalidInputError
from app.platform.wording import duration

commands = typer.Typer()

Machine = Annotated[str | None, typer.Option(help="Only those of this machine.")]
Search = Annotated[str | None, typer.Option(help="Words of the id, machine, description or bearing.")]
Blind = Annotated[bool, typer.Option("--blind", help="Only where a signal is suspect, faulty or missing.")]

_BLIND = ("sensor_fault", "suspect", "no_data")


def _plate(about: str) -> Any:
    return typer.Option(help=about, rich_help_panel="Nameplate")


@commands.command()
def status(
    asset: Annotated[str | None, typer.Argument(help="Show this one in full instead.")] = None,
    search: Search = None,
    machine: Machine = None,
    condition: Annotated[str | None, typer.Option(help="learning, normal, unknown, warning or critical.")] = None,
    data_state: Annotated[str | None, typer.Option(help="ok, stopped, sensor_fault, suspect or no_data.")] = None,
    blind: Blind = False,
    check: Check = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show the fleet's points, worst first."""
    query = given(search=search, machine=machine, condition=condition, data_state=data_state, blind=blind or None)
    with connect(url) as client:
        found = (
            client.call("GET", route("assets", asset, "status")) if asset else client.listed(route("assets"), **query)
        )
    (say_json if as_json else show_status if asset else _show_fleet)(found)
    if check:
        shown = [found] if asset else found["items"]
        unwatched = not (asset or found["counts"]["total"])
        end_checked(
            trouble=any(each["condition"] in ("warning", "critical") for each in shown),
            undecided=unwatched or any(each["data_state"] in _BLIND for each in shown),
        )


@commands.command()
def machines(
    name: Annotated[str | None, typer.Argument(help="Show this one in full instead.")] = None,
    search: Search = None,
    blind: Blind = False,
    check: Check = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show the machines, worst first."""
    query = given(search=search, blind=blind or None)
    with connect(url) as client:
        found = client.call("GET", _route_of(name)) if name else client.listed(route("machines"), **query)
    (say_json if as_json else _show_machine if name else _show_machines)(found)
    if check:
        shown = [found] if name else found["items"]
        end_checked(
            trouble=any(each["condition"] in ("warning", "critical") for each in shown),
            undecided=not shown
            or any(each["blind"] or not (each.get("points") or each.get("assets")) for each in shown),
        )


@commands.command()
@with_signal_options
def describe(
    name: Annotated[str, typer.Argument(metavar="MACHINE")],
    signal: dict[str, Any],
    file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A whole description in JSON, to start from.")
    ] = None,
    point: Annotated[
        list[str] | None, typer.Option(help="ID, or ID=POSITION such as p1-mde=motor-de. Repeat it for each.")
    ] = None,
    limits: Annotated[str | None, typer.Option(help="Warning and critical: 'temperature_c:80/95'.")] = None,
    kind: Annotated[str | None, _plate("Such as motor, pump, fan, compressor or gearbox.")] = None,
    power_kw: Annotated[float | None, _plate("It gives the machine class.")] = None,
    foundation: Annotated[str | None, _plate("rigid, by default, or flexible.")] = None,
    vanes: Annotated[int | None, _plate("An impeller's vanes or a fan's blades.")] = None,
    motor_pulley_mm: Annotated[float | None, _plate("Its pitch diameter.")] = None,
    driven_pulley_mm: Annotated[float | None, _plate("Its pitch diameter.")] = None,
    belt_length_mm: Annotated[float | None, _plate("Its pitch length.")] = None,
    centre_distance_mm: Annotated[float | None, _plate("In place of the belt's length.")] = None,
    teeth: Annotated[str | None, _plate("Of each stage, from the input on: '23/71 19/64'.")] = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Describe a machine, in place of any earlier description. --rpm is its motor's."""
    try:
        description = dict(json.loads(file.read_bytes())) if file else {}
    except (ValueError, TypeError) as error:
        raise InvalidInputError(f"{file} is not a JSON object: {error}.") from None
    description |= signal | given(limits=limits, kind=kind, power_kw=power_kw, foundation=foundation, vanes=vanes)
    description |= given(motor_pulley_mm=motor_pulley_mm, driven_pulley_mm=driven_pulley_mm, teeth=teeth)
    description |= given(belt_length_mm=belt_length_mm, centre_distance_mm=centre_distance_mm)
    if point:
        description["points"] = [dict(zip(("id", "position"), each.rsplit("=", 1), strict=False)) for each in point]
    with connect(url) as client, _each_fault():
        (say_json if as_json else _show_machine)(client.call("PUT", _route_of(name), json=description))


@commands.command()
def register(
    sheet: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV or xlsx, with a column `id`.")],
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Register or update the assets and machines of a sheet, all or none. Any setting can be a column."""
    with connect(url) as client, _each_fault():
        done = client.post_file(route("assets", "import"), sheet, {})
    if done["ignored"]:
        note(f"These columns are no setting, and were passed over: {', '.join(done['ignored'])}.")
    if done["ignored_sheets"]:
        note(f"These sheets have no column `id`, and were passed over: {', '.join(done['ignored_sheets'])}.")
    described = f" Machines described: {len(done['machines']):,}." if done["machines"] else ""
    return (
        say_json(done) if as_json else say("Assets: {created:,} new, {updated:,} updated.".format(**done) + described)
    )


def _route_of(machine: str) -> str:
    """A machine's name is any text, so it may hold a slash or be all dots."""
    return f"{route('machines')}/{quote(machine, safe='', errors='replace').replace('.', '%2E')}"


@contextmanager
def _each_fault() -> Iterator[None]:
    """Print a refusal of settings with each of its faults on a line."""
    try:
        yield
    except RefusedError as error:
        for line in f"Error: {error}".split("\n"):
            note(line)
        raise typer.Exit(Code.FAILED) from None


def show_status(asset: Any) -> None:
    diagnosis = asset["diagnosis"] or {}
    facts(
        [
            ("Asset", asset["id"]),
            ("Machine", asset["machine"]),
            ("Description", asset["description"]),
            ("Condition", _seen_condition(asset)),
            ("Since", moment(asset["condition_since"])),
            ("Reason", asset["reason"]),
            *(("Also", each["reason"]) for each in asset["concerns"][1:]),
            ("Remaining life", _life(asset["remaining_life"])),
            *(("Heading for", _approach(each)) for each in asset["time_to_limits"]),
            ("Change began", moment(asset["change_point"])),
            ("Indicator", _indicator(asset)),
            ("Values", ", ".join(f"{name} {value:.4g}" for name, value in asset["values"].items())),
            ("Alarm", asset["alarm_id"]),
            ("Diagnosis", diagnosis.get("label")),
            ("Severity", diagnosis.get("severity")),
            ("Diagnosed", moment(diagnosis.get("time"))),
            ("Advice", diagnosis.get("advice") or diagnosis.get("reason")),
            ("Signal", asset["data_state"]),
            ("Cause", asset["data_reason"]),
            ("Readings", f"{asset['readings']:,}"),
            ("Too late to assess", asset["late_readings"]),
            ("Last reading", moment(asset["last_reading_at"])),
            ("Notice", asset["notice"]),
        ]
    )


def _seen_condition(asset: Any) -> str:
    """As the fleet counts it."""
    return "unknown" if asset["condition"] == "normal" and asset["data_state"] in _BLIND else str(asset["condition"])


def _indicator(asset: Any) -> str | None:
    """The recipe `paper` has neither a unit nor a threshold."""
    if asset["indicator"] is None or asset["threshold"] is None:
        return figure(asset["indicator"], ".3g")
    return f"{asset['indicator']:.1f} dB over the baseline, against a threshold of {asset['threshold']:.1f}"


def _approach(approach: Any) -> str:
    limit = "the {condition} limit of {name}, {limit:g}".format(**approach)
    return f"{limit}, about {duration(approach['in_s'])} after its last reading"


def _diagnosis(point: Any) -> str | None:
    """The faults of its concerns, else what is wrong in its last waveform, else the values that are out of range."""
    faults, values = (
        ", ".join(dict.fromkeys(filter(None, (each[key] for each in point["concerns"])))) for key in ("fault", "name")
    )
    label = (point["diagnosis"] or {}).get("label")
    return faults or (values if values and label in (None, "normal", "unknown") else label)


def _plan_by(point: Any) -> str | None:
    """The day on which the interval of its remaining life begins."""
    if not (life := point["remaining_life"]):
        return None
    day = datetime.fromisoformat(point["last_reading_at"]) + timedelta(seconds=life["low_s"])
    return day.astimezone().date().isoformat()


def show_points(points: Sequence[Any]) -> None:
    rows = [
        (
            *(each["id"], each["machine"], _seen_condition(each), each["data_state"]),
            *(_diagnosis(each), _plan_by(each), moment(each["last_reading_at"])),
        )
        for each in points
    ]
    table(("ASSET", "MACHINE", "CONDITION", "SIGNAL", "DIAGNOSIS", "PLAN BY", "LAST READING"), rows)


def _show_fleet(fleet: Any) -> None:
    if not fleet["items"]:
        return note("No asset was found. `brinell register` and `brinell replay` add them.")
    show_points(fleet["items"])
    conditions, signals = (
        ", ".join(f"{count:,} {state}" for state, count in fleet["counts"][kind].items() if count)
        for kind in ("conditions", "data_states")
    )
    return note(f"Points: {conditions}. Signals: {signals}.")


def _show_machines(found: Any) -> None:
    if not found["items"]:
        return note("No machine was found. `brinell describe` and `brinell register` add them.")
    rows = [
        (*(each[name] for name in ("machine", "condition", "assets", "blind")), *_worst(each["worst_point"]))
        for each in found["items"]
    ]
    return table(("MACHINE", "CONDITION", "POINTS", "BLIND", "WORST POINT", "DIAGNOSIS", "REASON"), rows)


def _worst(point: Any) -> tuple[str | None, str | None, str | None]:
    if point is None:
        return None, None, None
    unseen = point["data_state"] in _BLIND and point["condition"] in ("normal", "learning")
    return point["id"], _diagnosis(point), point["data_reason" if unseen else "reason"]


def _finding(finding: Any) -> str:
    what = finding["fault"] or finding["name"] or "a rise in vibration"
    return f"{finding['severity']}: {what}, at {', '.join(finding['points'])}"


def _life(life: Any) -> str | None:
    if life is None:
        return None
    low, median, high = (duration(life[name]) for name in ("low_s", "median_s", "high_s"))
    return f"about {median} from the last reading, and with 80% probability {low} to {high}"


def _show_machine(machine: Any) -> None:
    facts(
        [
            ("Machine", machine["machine"]),
            ("Kind", machine["settings"].get("kind")),
            ("Class", machine["machine_class"]),
            ("Condition", machine["condition"]),
            ("Blind", ", ".join(machine["blind"])),
            *(("Finding", _finding(each)) for each in machine["findings"]),
            ("Remaining life", _life(machine["remaining_life"])),
            *((f"Alarm {alarm['id']}", alarm["advice"]) for alarm in machine["alarms"]),
        ]
    )
    place = ("id", "position", "direction", "bearing")
    tables = {
        ("POINT", "POSITION", "DIRECTION", "BEARING", "CONDITION", "SIGNAL"): [
            (*(each[name] for name in place), _seen_condition(each), each["data_state"]) for each in machine["points"]
        ],
        ("FORCING FREQUENCY", "ORDER", "HZ"): [
            (each["name"] or each["kind"], figure(each["order"]), figure(each["hz"])) for each in machine["forcing"]
        ],
    }
    for header, rows in tables.items():
        if rows:
            say()
            table(header, rows)
