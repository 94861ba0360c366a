"""The commands on the destinations of messages."""

import time
from typing import Annotated, Any

import typer

from app.entry.cli.client import connect, route
from app.entry.cli.options import DEFAULT_URL, Json, Url, given
from app.entry.cli.terminal import moment, note, say, say_json, table
from app.errors import UnavailableError

commands = typer.Typer(
    name="destinations", help="List, route and test the destinations of e-mail and chat messages.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(help="As in BRINELL_DESTINATIONS.")]

_TEST_WAIT_S, _POLL_S = 90, 0.2
"""A test may have to wait out one backoff and then one slow attempt."""


@commands.command("list")
def list_destinations(as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Show what each destination hears, and how its deliveries are going."""
    with connect(url) as client:
        found = client.listed(route("destinations"))
    if as_json:
        return say_json(found)
    if not found["items"]:
        return note("There are no destinations. Name them in BRINELL_DESTINATIONS, on the server.")
    return _show(found["items"])


@commands.command("route")
def route_destination(
    name: Name,
    machine: Annotated[
        list[str] | None, typer.Option(help="A name or a pattern; '*' is all. Repeat the option for several.")
    ] = None,
    severity: Annotated[str | None, typer.Option(help="The least of an alarm: warning or critical.")] = None,
    event: Annotated[
        list[str] | None, typer.Option(help="Such as alarm.raised, or none. Repeat the option for several.")
    ] = None,
    blind_points: Annotated[bool | None, typer.Option(help="Tell of points that cannot be monitored.")] = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Choose what a destination hears. What is not given stays as it is."""
    events = [] if event == ["none"] else event
    change = given(machines=machine, severity=severity, events=events, blind_points=blind_points)
    with connect(url) as client:
        destination = client.call("PATCH", route("destinations", name), json=change)
    return say_json(destination) if as_json else _show([destination])


@commands.command("test")
def send_test(name: Name, url: Url = DEFAULT_URL) -> None:
    """Send a test message, and wait to tell how it went."""
    path = route("destinations", name)
    with connect(url) as client:
        before = client.call("GET", path)["attempted_at"]
        client.send("POST", f"{path}/test")
        deadline = time.monotonic() + _TEST_WAIT_S
        while (destination := client.call("GET", path))["attempted_at"] == before:
            if time.monotonic() > deadline:
                raise UnavailableError("No worker has sent the message yet. Check that one is running.")
            time.sleep(_POLL_S)
    if destination["last_error"]:
        raise UnavailableError(destination["last_error"])
    say(f"Delivered to {name}.")


@commands.command()
def delete(name: Name, url: Url = DEFAULT_URL) -> None:
    """Forget a destination that has been taken out of the settings, and what waits for it."""
    with connect(url) as client:
        client.send("DELETE", route("destinations", name))
    say(f"Deleted {name}.")


def _show(destinations: list[Any]) -> None:
    rows = [
        (
            *(each["name"], each["service"], ", ".join(each["machines"]) or "*", each["severity"]),
            ", ".join(each["events"] + ["blind points"] * each["blind_points"]) or None,
            *(each["undelivered"], moment(each["attempted_at"]), each["last_error"]),
        )
        for each in destinations
    ]
    table(("NAME", "SERVICE", "MACHINES", "SEVERITY", "HEARS", "WAITING", "LAST TRIED", "ERROR"), rows)
