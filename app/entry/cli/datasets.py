"""The commands that list, correct and delete data sets."""

from typing import Annotated, Any

import typer

from app.entry.cli.client import connect, route
from app.entry.cli.options import DEFAULT_URL, Json, Url, given
from app.entry.cli.results import show_summary
from app.entry.cli.terminal import figure, say, say_json, table

commands = typer.Typer(name="datasets")

Name = Annotated[str, typer.Argument(metavar="DATASET")]
Ids = Annotated[list[int] | None, typer.Option("--id", help="A recording, as `recordings` lists it. Repeat it.")]
Label = Annotated[str | None, typer.Option(help="The recordings that have this label.")]
Origin = Annotated[str | None, typer.Option(help="The recordings of one upload or alarm, as `recordings` names it.")]


@commands.callback(invoke_without_command=True)
def datasets(context: typer.Context, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """List the data sets, or list, relabel and remove their recordings."""
    if context.invoked_subcommand:
        if as_json or ((source := context.get_parameter_source("url")) and source.name == "COMMANDLINE"):
            raise typer.BadParameter(f"Put --json and --url after `{context.invoked_subcommand}`.")
    else:
        list_datasets(as_json, url)


@commands.command("list")
def list_datasets(as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Show every data set."""
    with connect(url) as client:
        found = client.listed(route("datasets"))
    if as_json:
        return say_json(found)
    rows = [
        (
            *(each["name"], f"{each['recordings']:,}", f"{each['duration_s']:,.1f}"),
            ", ".join(kind["label"] for kind in each["classes"]),
        )
        for each in found["items"]
    ]
    return table(("NAME", "RECORDINGS", "SECONDS", "LABELS"), rows)


@commands.command()
def recordings(
    name: Name, label: Label = None, origin: Origin = None, as_json: Json = False, url: Url = DEFAULT_URL
) -> None:
    """List a data set's recordings."""
    with connect(url) as client:
        found = client.listed(route("datasets", name, "recordings"), **given(label=label, origin=origin))
    if as_json:
        return say_json(found)
    rows = [
        (
            *(each["id"], each["name"], each["label"], figure(each["length"] / each["sample_rate_hz"], ".3g")),
            *(", ".join(each["channels"]) or None, each["bearing_id"], each["origin"]),
        )
        for each in found["items"]
    ]
    return table(("ID", "NAME", "LABEL", "SECONDS", "CHANNELS", "BEARING", "ORIGIN"), rows)


@commands.command()
def relabel(
    name: Name,
    to_label: str,
    ids: Ids = None,
    label: Label = None,
    origin: Origin = None,
    new_label: Annotated[bool, typer.Option("--new-label", help="It is a new class, though like a known one.")] = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Give the chosen recordings another label."""
    selection, correction = given(id=ids, label=label, origin=origin), given(label=to_label, new_label=new_label)
    with connect(url) as client:
        done = client.call("PATCH", route("datasets", name, "recordings"), params=selection, json=correction)
    _show_correction("relabelled", done, as_json)


@commands.command()
def remove(
    name: Name,
    ids: Ids = None,
    label: Label = None,
    origin: Origin = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Take the chosen recordings out of a data set."""
    selection = given(id=ids, label=label, origin=origin)
    with connect(url) as client:
        done = client.call("DELETE", route("datasets", name, "recordings"), params=selection)
    _show_correction("removed", done, as_json)


@commands.command()
def delete(name: Name, url: Url = DEFAULT_URL) -> None:
    """Delete a data set. Models that were trained on it stay."""
    with connect(url) as client:
        client.send("DELETE", route("datasets", name))
    say(f"Deleted {name}.")


def _show_correction(what: str, done: Any, as_json: bool) -> None:
    if as_json:
        return say_json(done)
    say(f"Recordings {what}: {done['recordings']:,}. {done['dataset']['name']} now holds:")
    return show_summary(done["dataset"])
