"""Keys are made on the server, in its database: no request can make one."""

from enum import StrEnum
from typing import Annotated

import typer

from app.entry.cli.options import Json
from app.entry.cli.terminal import moment, note, say, say_json, table

commands = typer.Typer(name="keys", help="Make, list and revoke keys. Run these on the server.", no_args_is_help=True)


class Scope(StrEnum):
    READ = "read"
    READINGS = "readings"
    ADMIN = "admin"


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it, for the audit trail.")],
    scope: Annotated[list[Scope], typer.Option(help="What it may do. Repeat the option for several.")] = [Scope.ADMIN],  # noqa: B006
    if_first: Annotated[bool, typer.Option("--if-first", help="Do nothing if a key was ever made.")] = False,
) -> None:
    """Make a key and print it, once. From the first key on, every client needs one."""
    from app.entry.processes import is_set_up, opened
    from app.platform.access import keys

    new = not is_set_up()
    with opened() as runtime:
        if if_first and keys.list_keys(runtime):
            return
        key = keys.create(runtime, name, [each.value for each in scope])
    note(f"Made the key {name!r} ({', '.join(scope)}) in {runtime.db.place}. Keep it now: it cannot be shown again.")
    if new:
        note("That data directory is new. A service that is running has another: set BRINELL_DATA_DIR to it.")
    say(key)


@commands.command("list")
def list_keys(as_json: Json = False) -> None:
    """Show every key's name, scopes and dates."""
    from pydantic_core import to_jsonable_python

    from app.entry.processes import opened
    from app.platform.access import keys

    with opened(must_exist=True) as runtime:
        found = to_jsonable_python([key._asdict() for key in keys.list_keys(runtime)])
    if as_json:
        return say_json({"items": found})
    if not found:
        return note("There are no keys, so only direct local clients are served.")
    rows = [
        (key["name"], ",".join(key["scopes"]), moment(key["created_at"]), moment(key["revoked_at"])) for key in found
    ]
    return table(("NAME", "SCOPES", "MADE", "REVOKED"), rows)


@commands.command()
def revoke(name: str) -> None:
    """End a key, and the browser sessions opened with it, on every process at once."""
    from app.entry.processes import opened
    from app.platform.access import keys

    with opened(must_exist=True) as runtime:
        keys.revoke(runtime, name)
        none_left = all(key.revoked_at for key in keys.list_keys(runtime))
    say(f"Revoked {name!r}." + " No key is left, so nobody is served until you make another." * none_left)
