"""Following a job to its end, and the commands on jobs."""

import time
from contextlib import suppress
from typing import Annotated, Any

import typer

from app.entry.cli.client import Client, connect, route
from app.entry.cli.failures import Code, RefusedError, UnreachableError
from app.entry.cli.options import DEFAULT_URL, Json, Url
from app.entry.cli.results import show_result
from app.entry.cli.terminal import moment, note, progress, say, say_json, table

commands = typer.Typer(
    name="jobs", help="List, follow and cancel uploads, trainings and evaluations.", no_args_is_help=True
)

JobId = Annotated[str, typer.Argument(metavar="ID")]

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.02, 0.5
_LONG_WAIT_S = 2
"""A job that is still queued after this long has its reason printed."""


@commands.command("list")
def list_jobs(
    limit: Annotated[int, typer.Option(help="How many of the newest.")] = 20,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show the newest jobs, and every older one that has not ended."""
    with connect(url) as client:
        found = [job for each in ("queued", "running") for job in client.listed(route("jobs"), status=each)["items"]]
        found += client.call("GET", route("jobs"), params={"limit": limit})["items"]
    jobs = sorted({job["id"]: job for job in found}.values(), key=lambda job: job["created_at"], reverse=True)
    if as_json:
        return say_json({"items": jobs})
    rows = [
        (
            job["id"],
            job["kind"],
            job["subject"] + " (deleted)" * job["subject_deleted"],
            job["status"],
            moment(job["created_at"]),
            job["error"] or job["message"],
        )
        for job in jobs
    ]
    return table(("ID", "KIND", "SUBJECT", "STATUS", "CREATED", "MESSAGE"), rows)


@commands.command()
def follow(job_id: JobId, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Wait for a job and show its result. Ctrl-C leaves it running."""
    with connect(url) as client:
        _conclude(_ended(client, client.call("GET", route("jobs", job_id))), as_json)


@commands.command()
def cancel(job_id: JobId, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Stop a job. It stores nothing."""
    with connect(url) as client:
        job = client.call("POST", route("jobs", job_id, "cancel"))
    return say_json(job) if as_json else say(f"The job is {job['status']}.")


def see_through(client: Client, job: Any, *, detach: bool, as_json: bool) -> None:
    """Wait for a job that this command began, and show its result. Ctrl-C cancels it."""
    if detach:
        return say_json(job) if as_json else say(job["id"])
    try:
        note(f"Job {job['id']} is queued. Ctrl-C cancels it.")
        job = _ended(client, job)
    except KeyboardInterrupt:
        with suppress(RefusedError):  # It has just ended by itself.
            client.call("POST", route("jobs", job["id"], "cancel"))
        return _conclude(_ended(client, job), as_json, otherwise=Code.INTERRUPTED)
    return _conclude(job, as_json)


def _ended(client: Client, job: Any) -> Any:
    pause_s, explain_at, reason = _FIRST_PAUSE_S, time.monotonic() + _LONG_WAIT_S, None
    with progress() as advance:
        while not job["finished_at"]:
            advance(job["progress"], job["message"] or job["status"])
            if job["status"] == "queued" and time.monotonic() > explain_at and job["message"] not in (None, reason):
                note(reason := job["message"])
            time.sleep(pause_s := min(1.1 * pause_s, _LONGEST_PAUSE_S))
            try:
                job = client.call("GET", route("jobs", job["id"]))
            except UnreachableError as error:
                raise UnreachableError(f"{error} The job is kept: `brinell jobs follow {job['id']}`.") from None
    return job


def _conclude(job: Any, as_json: bool, otherwise: Code = Code.FAILED) -> None:
    if as_json:
        say_json(job)
    if job["status"] != "succeeded":
        cancelled = f"The job was cancelled, and stored nothing. {job['message'] or ''}".rstrip()
        note(f"Error: {job['error']}" if job["status"] == "failed" else cancelled)
        raise typer.Exit(otherwise)
    if not as_json:
        show_result(job["kind"], job["result"])
