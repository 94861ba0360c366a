"""The commands that answer for each of some files, with a service or without one."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from app.entry.cli.client import Client, connect, route
from app.entry.cli.failures import Code, DeniedError, UnreachableError, describe, end_checked
from app.entry.cli.folders import recordings
from app.entry.cli.options import DEFAULT_URL, Channel, Check, Json, Paths, Url, given, with_signal_options
from app.entry.cli.terminal import facts, figure, note, progress, say, say_json, table
from app.errors import BrinellError

commands = typer.Typer()

_UNEXPLAINED = "{harmonics_found} harmonics of {found_hz:.1f} Hz ({found_order:.2f} orders), not taken for damage"

Local = Annotated[bool, typer.Option("--local", help="Do the work here, even if a service is running.")]
TachoChannel = Annotated[str | None, typer.Option(help="Unless it is named tacho or keyphasor.")]
Pulses = Annotated[float | None, typer.Option(help="The tachometer's. 1 by default.")]


@commands.command()
@with_signal_options
def diagnose(
    paths: Paths,
    signal: dict[str, Any],
    channel: Channel = None,
    tacho_channel: TachoChannel = None,
    pulses_per_revolution: Pulses = None,
    model: Annotated[str, typer.Option(help="One of the service's. `default` needs no training.")] = "default",
    version: Annotated[int | None, typer.Option(help="The model's active one, unless it is given.")] = None,
    model_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="From `models export`. It needs no service.")
    ] = None,
    evidence: Annotated[bool, typer.Option("--evidence", help="Give evidence even for a short window.")] = False,
    check: Check = False,
    local: Local = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Say what is wrong with the machine in each recording. It works with no service running."""
    stored = model != "default" or version not in (None, 1)
    if stored and (local or model_file):
        raise typer.BadParameter(
            "--model and --version choose among a service's models. Without one, give --model-file."
        )
    form = given(**signal, channel=channel, evidence=evidence or None)
    form |= given(tacho_channel=tacho_channel, pulses_per_revolution=pulses_per_revolution)
    with ExitStack() as stack:
        client = _service(stack, url, local or bool(model_file), needed=stored)
        answer: Callable[[Path], Any]
        if client:
            form |= given(model=model, version=version)
            answer = partial(client.post_file, route("diagnose", "file"), form=form)
        else:
            from app.entry.cli.local import diagnoser

            answer = diagnoser(model_file, form)
        answers = _answer_each(recordings(paths), answer, as_json, _show_diagnoses)
    if check:
        end_checked(
            trouble=any(map(_in_trouble, answers)), undecided=any(each["label"] == "unknown" for each in answers)
        )


@commands.command()
def inspect(paths: Paths, local: Local = False, as_json: Json = False, url: Url = DEFAULT_URL) -> None:
    """Show how each file is read: its channels, rates and units. It works with no service running."""
    with ExitStack() as stack:
        answer: Callable[[Path], Any]
        if client := _service(stack, url, local):
            answer = partial(client.post_file, route("inspect"), form={})
        else:
            from app.entry.cli.local import inspector

            answer = inspector()
        _answer_each(recordings(paths), answer, as_json, _show_inspections)


def _service(stack: ExitStack, url: str, local: bool, needed: bool = False) -> Client | None:
    """The service if it answers, which is quicker, since it has already loaded what the work needs."""
    try:
        return None if local else stack.enter_context(connect(url))
    except UnreachableError as error:
        if needed:
            raise UnreachableError(f"{error} Only an exported model works without it: give --model-file.") from None
        note("No service answers, so the work is done here.")
        return None
    except DeniedError as error:
        raise DeniedError(str(error) if needed else f"{error} Or give --local.") from None


def _answer_each(
    files: Sequence[Path], answer: Callable[[Path], Any], as_json: bool, show: Callable[[list[Any]], None]
) -> list[Any]:
    """Print the answers. A file that fails keeps no other from its answer, but then ends the command."""
    items: list[dict[str, Any]] = []
    with progress() as advance:
        for number, file in enumerate(files):
            advance(number / len(files), file.name)
            try:
                items.append({"file": str(file)} | answer(file))
            except (UnreachableError, DeniedError):
                raise
            except (BrinellError, OSError) as error:
                items.append({"file": str(file), "error": describe(error)})
    answers = [item for item in items if "error" not in item]
    if as_json:
        say_json({"items": items})
    elif answers:
        show(answers)
    for item in items:
        if "error" in item:
            note(f"Error: {item['file']}: {item['error']}")
    if len(answers) < len(items):
        raise typer.Exit(Code.FAILED)
    return answers


def _in_trouble(answer: Any) -> bool:
    return answer["label"] not in ("normal", "unknown") or bool(answer["evidence"] and answer["evidence"]["abnormal"])


def _confidence(answer: Any) -> str | None:
    """Rounded down, so that it never claims more than it has."""
    return (
        None if answer["label"] == "unknown" or answer["confidence"] is None else f"{int(100 * answer['confidence'])}%"
    )


def _remark(answer: Any) -> str | None:
    return answer["reason"] or (answer["evidence"] and answer["evidence"]["advice"]) or None


def _graded(label: str, severity: str | None) -> str:
    return label if severity in (None, "none") else f"{label} ({severity})"


def _row(answer: Any) -> Sequence[object]:
    findings = answer["evidence"]["findings"] if answer["evidence"] else ()
    found = ", ".join(_graded(finding["fault"], finding["severity"]) for finding in findings) or None
    verdict = answer["label"], answer["severity"], _confidence(answer)
    return answer["file"], *verdict, answer["channel"], found, _remark(answer)


def _show_diagnoses(answers: list[Any]) -> None:
    if len(answers) > 1:
        table(("FILE", "VERDICT", "SEVERITY", "CONFIDENCE", "CHANNEL", "FINDINGS", "ADVICE"), map(_row, answers))
        return
    (answer,) = answers
    rows_of_one: list[tuple[str, object]] = [
        ("File", answer["file"]),
        ("Verdict", answer["label"]),
        ("Severity", answer["severity"]),
        ("Confidence", _confidence(answer)),
        ("Reason", answer["reason"]),
        ("Channel", answer["channel"]),
        *(
            ("Other channel", f"{name}: {_graded(verdict['label'], verdict['severity'])}")
            for name, verdict in answer["channels"].items()
            if name != answer["channel"]
        ),
        ("Model", "{name}, version {version}".format(**answer["model"])),
    ]
    if evidence := answer["evidence"]:
        levels, velocity = evidence["statistics"], evidence["velocity"]
        rows_of_one += [
            *(("Finding", _finding(finding)) for finding in evidence["findings"]),
            *(("Unexplained", _UNEXPLAINED.format(**family)) for family in evidence["unexplained"]),
            *(("Anomaly", anomaly["description"]) for anomaly in evidence["anomalies"]),
            ("Speed", evidence["speed"] and _speed(evidence["speed"])),
            ("Level", f"{levels['rms']:.3g} {levels['unit'] or '(no unit)'} RMS, kurtosis {levels['kurtosis']:.1f}"),
            ("Velocity", velocity and f"{velocity['rms_mm_s']:.2f} mm/s RMS"),
            ("ISO zone", velocity and velocity["zone"] and "{zone}: {meaning}".format(**velocity)),
            ("Advice", evidence["advice"]),
        ]
    facts(
        [*rows_of_one, *(("Note", remark) for remark in (*(evidence["notes"] if evidence else ()), *answer["notes"]))]
    )


def _finding(finding: Any) -> str:
    graded = "{fault} ({severity}, {0}% sure)".format(int(100 * finding["confidence"]), **finding)
    if finding["found_hz"] is None:
        return "{0}: no one peak stands out at {expected_hz:.1f} Hz".format(graded, **finding)
    place = "{found_order:.2f} orders" if finding["fault"] == "bearing" else "expected {expected_hz:.1f}"
    return (
        "{0} at {found_hz:.1f} Hz ({1}), {prominence_db:.0f} dB over the floor, "
        "harmonics {harmonics_found}, sidebands {sidebands_found}"
    ).format(graded, place.format(**finding), **finding)


def _speed(speed: Any) -> str:
    varied = ", from {lowest_rpm:.0f} to {highest_rpm:.0f}" if speed["lowest_rpm"] < speed["highest_rpm"] else ""
    return ("{rpm:.0f} rpm" + varied + " (doubt {doubt:.1%}, source: {source})").format(**speed)


def _show_inspections(answers: list[Any]) -> None:
    for number, answer in enumerate(answers):
        if number:
            say()
        say(f"{answer['file']} ({answer['format']})")
        table(("CHANNEL", "SAMPLES", "RATE (Hz)", "SECONDS", "UNIT", "RPM", "RMS"), map(_channel, answer["channels"]))
        for remark in filter(None, [*(channel["problem"] for channel in answer["channels"]), *answer["notes"]]):
            say(remark)


def _channel(channel: Any) -> Sequence[object]:
    length, rate = channel["length"], channel["sample_rate_hz"]
    timing = figure(rate, ".7g"), figure(rate and length / rate, ".4g")
    return channel["name"], f"{length:,}", *timing, channel["unit"], figure(channel["rpm"]), figure(channel["rms"])
