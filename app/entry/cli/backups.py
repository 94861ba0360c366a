"""Backing up and restoring. Both work on the database and the storage themselves, while the service runs or not."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from app.entry.cli.terminal import note, say

commands = typer.Typer()


@commands.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip to write.")]) -> None:
    """Write everything, as it stood at one moment, to one file."""
    from app.entry.backup.archive import write_backup
    from app.entry.processes import opened

    with _exit_when_stopped(), opened(must_exist=True, upgrade=False) as runtime:
        contents = write_backup(runtime, file)
    say(f"Backed up {contents} from {runtime.db.place} to {file}.")


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file from `brinell backup`.")],
    replace: Annotated[bool, typer.Option("--replace", help="Discard what the service holds now.")] = False,
    with_keys: Annotated[
        bool, typer.Option("--with-keys", help="Add the backup's keys to the service's own, but none that it revoked.")
    ] = False,
) -> None:
    """Make the service hold what a backup holds, all at once or not at all."""
    from app.entry.backup.archive import restore_backup
    from app.entry.processes import opened

    with _exit_when_stopped(), opened() as runtime:
        restored = restore_backup(runtime, file, replace=replace, with_keys=with_keys)
    say(f"Restored {restored.contents} to {runtime.db.place}.")
    if restored.keys_left_out:
        remedy = (
            "It has other keys of those names. Revoke them and restore again, or give those clients new keys."
            if with_keys
            else "It kept its own. To add them, restore again with --replace --with-keys."
        )
        note(f"The service will refuse these keys of the backup: {', '.join(restored.keys_left_out)}. {remedy}")


@contextmanager
def _exit_when_stopped() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exit, so that the working copy of the database is deleted."""
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
                signal.signal(number, lambda received, _frame: sys.exit(128 + received))
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
