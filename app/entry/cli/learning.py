"""The commands that upload data sets and train on them."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from app.entry.cli.client import connect, route
from app.entry.cli.files import Pulses, TachoChannel
from app.entry.cli.folders import files_in
from app.entry.cli.jobs import see_through
from app.entry.cli.options import DEFAULT_URL, Channel, Detach, Json, Url, given, with_signal_options
from app.entry.cli.terminal import Advance, progress
from app.errors import InvalidInputError

commands = typer.Typer()

ModelName = Annotated[str, typer.Argument(metavar="MODEL")]


@commands.command()
@with_signal_options
def upload(
    path: Annotated[
        Path,
        typer.Argument(exists=True, help="A folder with a manifest.csv or a folder per label; or a zip, or one file."),
    ],
    signal: dict[str, Any],
    name: Annotated[str | None, typer.Option(help="The data set's. By default the folder's own.")] = None,
    add: Annotated[bool, typer.Option("--add", help="Add to a data set that exists.")] = False,
    label: Annotated[str | None, typer.Option(help="For all the files, where nothing else labels them.")] = None,
    channel: Channel = None,
    channel_names: Annotated[str | None, typer.Option(help="Such as 'horizontal vertical axial tacho'.")] = None,
    tacho_channel: TachoChannel = None,
    pulses_per_revolution: Pulses = None,
    condition: Annotated[str | None, typer.Option(help="The operating condition, such as a load.")] = None,
    bearing_id: Annotated[str | None, typer.Option(help="The physical bearing.")] = None,
    detach: Detach = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Make a data set of labelled recordings. The options describe whatever its manifest does not."""
    import tempfile

    name = name or (path.resolve().name if path.is_dir() else path.stem)
    form = given(**signal, label=label, channel=channel, condition=condition, bearing_id=bearing_id)
    form |= given(channel_names=channel_names, tacho_channel=tacho_channel, pulses_per_revolution=pulses_per_revolution)
    where, form = (route("datasets", name, "recordings"), form) if add else (route("datasets"), form | {"name": name})
    with connect(url) as client:
        with ExitStack() as stack, progress() as advance:
            if path.is_dir():
                path = _zipped(path, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="brinell-"))), advance)
            job = client.post_file(where, path, form, lambda share: advance(share, "Sending"))
        see_through(client, job, detach=detach, as_json=as_json)


@commands.command()
def train(
    model: ModelName,
    source: Annotated[
        list[str] | None, typer.Option(help="A data set from other loads, speeds or machines. Repeat it for several.")
    ] = None,
    target: Annotated[str | None, typer.Option(help="A data set from the machine itself. It may lack faults.")] = None,
    recipe: Annotated[str | None, typer.Option(help="auto (the default), or paper for the papers' own.")] = None,
    augmentation: Annotated[str | None, typer.Option(help="ood (the default), dcgan or none.")] = None,
    validation: Annotated[str | None, typer.Option(help="A data set to compare with the active version on.")] = None,
    split_by_condition: Annotated[
        bool, typer.Option("--split-by-condition", help="Make each condition of a source a domain.")
    ] = False,
    seed: int = 0,
    detach: Detach = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Train a new version of a model, follow the job, and show its held-out scores."""
    data = given(sources=source, target=target, validation=validation, split_by_condition=split_by_condition)
    method = given(recipe=recipe, augmentation=augmentation, seed=seed)
    with connect(url) as client:
        job = client.call("POST", route("models", model, "train"), json=data | method)
        see_through(client, job, detach=detach, as_json=as_json)


@commands.command()
def evaluate(
    model: ModelName,
    dataset: str,
    version: Annotated[int | None, typer.Option(help="The active one, unless it is given.")] = None,
    detach: Detach = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Score a model on a data set, leaving out any recording that it was trained on."""
    with connect(url) as client:
        job = client.call("POST", route("models", model, "evaluate"), json=given(dataset=dataset, version=version))
        see_through(client, job, detach=detach, as_json=as_json)


def _zipped(folder: Path, scratch: Path, advance: Advance) -> Path:
    """With the folder's own name on top, since that may be the label. Vibration is too like noise to compress."""
    import zipfile

    if not (files := list(files_in(folder))):
        raise InvalidInputError(f"The folder {folder} is empty. Check the path.")
    top, packed = folder.resolve().name.lstrip("."), scratch / "upload.zip"
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for number, file in enumerate(files):
            advance(number / len(files), f"Packing {file.name}")
            archive.write(file, str(top / file.relative_to(folder)).encode(errors="replace").decode())
    return packed
