"""The commands on stored models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.entry.cli.client import connect, route
from app.entry.cli.learning import ModelName
from app.entry.cli.options import DEFAULT_URL, Json, Url, given
from app.entry.cli.terminal import moment, say, say_json, table

commands = typer.Typer(
    name="models", help="List, use, promote, roll back, export, import and delete models.", no_args_is_help=True
)

Expected = Annotated[
    int | None, typer.Option("--expect-active", help="Change nothing unless this version is still the active one.")
]


@commands.command("list")
def list_models(
    model: Annotated[str | None, typer.Argument(help="List this one's versions instead.")] = None,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show every model, or the versions of one."""
    with connect(url) as client:
        found = client.call("GET", route("models", model)) if model else client.listed(route("models"))
    if as_json:
        say_json(found)
    elif model:
        rows = [
            (each["version"], "yes" if each["active"] else None, moment(each["created_at"]), *_about(each))
            for each in found["versions"]
        ]
        table(("VERSION", "ACTIVE", "CREATED", "RECIPE", "CLASSES"), rows)
    else:
        rows = [(each["name"], each["active_version"], *_about(each)) for each in found["items"]]
        table(("NAME", "ACTIVE VERSION", "RECIPE", "CLASSES"), rows)


@commands.command()
def use(
    model: ModelName, assets: Annotated[list[str], typer.Argument(metavar="ASSET")], url: Url = DEFAULT_URL
) -> None:
    """Have assets diagnosed by a model's active version from now on. `default` is the shipped model."""
    with connect(url) as client:
        stored = {asset: client.send("GET", route("assets", asset)) for asset in assets}  # All exist, or none changes.
        for asset, answer in stored.items():
            settings, unchanged = given(**answer.json()) | {"model": model}, {"If-Match": answer.headers["ETag"]}
            client.send("PUT", route("assets", asset), json=settings, headers=unchanged)
            say(f"{asset} is diagnosed by {model}.")


@commands.command()
def promote(
    model: ModelName, version: int, expected: Expected = None, as_json: Json = False, url: Url = DEFAULT_URL
) -> None:
    """Make a version the active one."""
    body = given(version=version, expected_active_version=expected)
    with connect(url) as client:
        _show_active(client.call("POST", route("models", model, "promote"), json=body), as_json)


@commands.command()
def rollback(model: ModelName, expected: Expected = None, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Go back to the version that was active before this one."""
    body = given(expected_active_version=expected)
    with connect(url) as client:
        _show_active(client.call("POST", route("models", model, "rollback"), json=body), as_json)


@commands.command()
def evaluations(model: ModelName, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Show the scores of a model's versions on data sets."""
    with connect(url) as client:
        found = client.listed(route("models", model, "evaluations"))
    if as_json:
        return say_json(found)
    rows = [
        (
            *(each["version"], each["dataset"] + " (deleted)" * each["dataset_deleted"], f"{each['recordings']:,}"),
            f"{each['evaluation']['verdict']['f1']:.3f}",
            f"{each['left_out_as_trained_on']:,}" if each["training_data_known"] else "not known",
            moment(each["created_at"]),
        )
        for each in found["items"]
    ]
    return table(("VERSION", "DATA SET", "RECORDINGS", "F1", "LEFT OUT AS TRAINED ON", "EVALUATED"), rows)


@commands.command()
def delete(
    model: ModelName,
    version: Annotated[int | None, typer.Option(help="Only this one, which is not the active one.")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Delete a model that no asset uses, and cancel its jobs."""
    with connect(url) as client:
        client.send("DELETE", route("models", model, *(() if version is None else ("versions", version))))
    say(f"Deleted {model}." if version is None else f"Deleted version {version} of {model}.")


@commands.command()
def export(
    model: ModelName,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="A new file, such as pump.npz.")],
    version: Annotated[int | None, typer.Option(help="The active one, unless it is given.")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Write a model to a file with its report, for `diagnose --model-file` or another service."""
    with connect(url) as client:
        if version is None:
            found = client.call("GET", route("models", model))
            version = found["active_version"] or found["versions"][0]["version"]
        content = client.send("GET", route("models", model, "versions", version, "export")).content
    with file.open("xb") as output:
        output.write(content)
    say(f"Wrote version {version} of {model} to {file}.")


@commands.command("import")
def import_model(
    model: ModelName,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `models export`.")],
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Add an exported file as a new version of a model."""
    with connect(url) as client:
        added = client.post_file(route("models", model, "import"), file, {})
    return say_json(added) if as_json else say(f"Added version {added['version']}. {added['activation']['reason']}")


def _about(model: Any) -> tuple[str, ...]:
    return model["description"]["recipe"], ", ".join(model["description"]["classes"])


def _show_active(model: Any, as_json: bool) -> None:
    return say_json(model) if as_json else say("Version {active_version} of {name} is active.".format(**model))
