"""The `brinell` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import typer

from app.entry.cli import (
    alarms,
    backups,
    datasets,
    destinations,
    files,
    fleet,
    jobs,
    keys,
    learning,
    models,
    replay,
    running,
    simulated,
)
from app.entry.cli.failures import Reporting

main = typer.Typer(
    cls=Reporting,
    help="Tells a plant which machine is failing, what is wrong with it, since when, and how long it has.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
_PANELS = {
    "Files, with no service": (files, simulated),
    "Machines": (fleet, replay),
    "Alarms": (alarms,),
    "Training": (learning, datasets, models, jobs),
    "Running the service": (running, backups, keys, destinations),
}
for panel, modules in _PANELS.items():
    for module in modules:
        main.add_typer(module.commands, rich_help_panel=panel)
        if not module.commands.info.name:  # Its commands stand at the top, and typer passes the panel on to none.
            for command in module.commands.registered_commands:
                command.rich_help_panel = panel
