"""Every command that ends by itself, from the start of its process to the end. `starting` has the others."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import typer.main

from app.entry.cli import main
from benchmarks.speed.inputs import worn
from benchmarks.speed.measure import table, timed
from benchmarks.speed.plant import SIZES, Plant, plants
from benchmarks.speed.sender import batch_of

RUNNING = {"serve", "worker", "mqtt", "demo"}
UNTIMED = {f"destinations {each}" for each in ("route", "test", "delete")}
"""These need an outside service in the settings."""
_LINES = "--rate 12000 --rpm 1797 --bearing 6205"
COMMANDS = [
    "--help",
    "simulate outer_race simulated.csv --seconds {seconds}",
    *(f"inspect one.npy{where}" for where in ("", " --local")),
    *(f"diagnose {what} {_LINES}{where}" for what in ("one.npy", "many") for where in ("", " --local")),
    *("status", "status steady", "alarms", "register assets.csv"),
    *("describe pump --kind pump --rpm 1480 --power-kw 30 --point pump-de=motor-de", "machines", "machines pump"),
    *("acknowledge {alarm_id}", "close {alarm_id}", "reopen {alarm_id}", "close {alarm_id} --finding inner_race"),
    *("correct {alarm_id} outer_race", "file-baseline steady", "replace-bearing worn"),
    "replay many --asset replayed --rate 25600 --start 2020-01-01T00:00Z --interval 10",
    "upload many --label normal --rate 25600",
    *("datasets list", "datasets recordings rig", "datasets relabel many cage --label normal"),
    *("datasets remove many --label cage", "datasets delete many"),
    *("train other --target rig", "evaluate rig rig", "jobs list", "jobs follow {job_id}"),
    *("jobs cancel {running}", "models list", "models promote rig 2", "models promote rig 1", "models rollback rig"),
    *("models evaluations rig", "models use rig steady", "models export rig rig.npz", "models import copy rig.npz"),
    *("models delete copy", "keys create other", "keys list", "keys revoke other"),
    *("destinations list", "backup backup.zip", "restore backup.zip --replace"),
]
"""In an order in which each finds what it needs."""


def left_out() -> set[str]:
    """The commands that `COMMANDS` should have, and has not."""
    commands = typer.main.get_command(main).commands
    declared = {f"{name} {sub}".strip() for name, each in commands.items() for sub in getattr(each, "commands", [""])}
    return {name for name in declared - RUNNING - UNTIMED if not any(each.startswith(name) for each in COMMANDS)}


def _write_files(folder: Path, plant: Plant, samples: int, files: int) -> None:
    (folder / "assets.csv").write_bytes(plant.sheet)
    np.save(folder / "one.npy", worn(samples))
    (folder / "many").mkdir()
    for number, reading in enumerate(batch_of()[:files]):
        np.save(folder / "many" / f"{number}.npy", reading)


def _run(command: str, plant: Plant, folder: Path, seconds: int) -> float:
    running = plant.start_job() if "{running}" in command else None
    words = command.format(**plant.names, seconds=seconds, running=running).split()
    variables = {
        "BRINELL_URL": plant.api.url,
        "BRINELL_KEY": plant.api.http.headers["authorization"].split()[1],
        "BRINELL_DATA_DIR": str(plant.api.data_dir),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    run = partial(subprocess.run, cwd=folder, env=os.environ | variables, capture_output=True, check=True)
    try:
        return timed(lambda: run([sys.executable, "-m", "app", *words]))
    except subprocess.CalledProcessError as error:
        raise RuntimeError(f"{command}: {error.stderr.decode()}") from None


def every_command() -> None:
    caption = (
        f"One run of each. {SIZES} `one.npy` has 12,007 or 1,000,003 samples, `many` has 5 or 500 files of 2,560, "
        "and `simulate` writes 1 or 60 s."
    )
    with plants() as pair, tempfile.TemporaryDirectory() as scratch, table(caption, "Command", "Small", "Large") as row:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in pair]
        for each in zip(folders, pair, (12_007, 1_000_003), (5, 500), strict=True):
            _write_files(*each)
        row("`python -c pass`, the floor", timed(lambda: subprocess.run([sys.executable, "-c", "pass"])), "")
        for command in COMMANDS:
            shown = command.replace(_LINES, "...").partition(" --start")[0]
            row(f"`{shown}`", *map(partial(_run, command), pair, folders, (1, 60)))


TABLES = (every_command,)
