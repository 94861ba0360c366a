"""What each kind of job found, for a person to read."""

import shlex
from typing import Any

from app.entry.cli.terminal import figure, say, table


def show_result(kind: str, result: Any) -> None:
    {"dataset": _show_dataset, "training": _show_training, "evaluation": _show_evaluation}[kind](result)


def show_summary(dataset: Any) -> None:
    """A data set's classes and warnings."""
    rows = [
        (each["label"], f"{each['recordings']:,}", f"{each['duration_s']:,.1f}", each["bearing_ids"] or None)
        for each in dataset["classes"]
    ]
    table(("LABEL", "RECORDINGS", "SECONDS", "BEARINGS"), rows)
    for warning in dataset["warnings"]:
        say(f"Warning: {warning['message']}")


def _show_dataset(result: Any) -> None:
    say("Recordings added to {name}: {added:,}. It now holds:".format(**result))
    show_summary(result)
    if result["ignored"]:
        say(f"Files left out ({result['ignored']:,}): {', '.join(result['ignored_files'])}")
    for remark in result.get("notes", ()):
        say(remark)


def _show_training(result: Any) -> None:
    report, activation, model, version = (result[name] for name in ("report", "activation", "model", "version"))
    if conclusion := report.get("conclusion"):
        for sentence in (conclusion["summary"], *conclusion["reasons"], ""):
            say(sentence)
    state = "is active" if activation["activated"] else "is NOT active"
    said = conclusion and conclusion["summary"] == activation["reason"]
    say(f"Version {version} of {model} {state}." + ("" if said else f" {activation['reason']}"))
    if report["held_out"]:
        baselines = {"target alone": report["target_only"], "sources alone": report["source_only"]}
        _show_scores(report["held_out"], {name: each["verdict"] for name, each in baselines.items() if each})
    if report["sources"]:
        say()
        rows = [(each["name"], f"{each['windows']:,}", figure(each["weight"], ".2f")) for each in report["sources"]]
        table(("SOURCE", "WINDOWS", "WEIGHT"), rows)
    say()
    for remark in (report["split"]["meaning"], *report["notes"], *report.get("warnings", ())):
        say(remark)
    say()
    if activation["activated"]:
        say(f"To have assets diagnosed by it, run `brinell models use {shlex.quote(model)} ASSET...`.")
    else:
        promote = f"brinell models promote {shlex.quote(model)} {version}"
        say(f"Assets are diagnosed as before. Train again on more data or, to use it all the same, run `{promote}`.")


def _show_evaluation(result: Any) -> None:
    say("Recordings scored: {recordings:,}. Left out as trained on: {left_out_as_trained_on:,}.".format(**result))
    if not result.get("training_data_known", True):
        say("What this version was trained on is not known, so these scores may be of its own training data.")
    _show_scores(result["evaluation"], {})


def _show_scores(evaluation: Any, baselines: dict[str, Any]) -> None:
    verdict = evaluation["verdict"]
    rows = [
        (name, *(f"{scores[measure]:.3f}" for measure in ("accuracy", "precision", "recall", "f1")), scores["count"])
        for name, scores in {"verdict": verdict, **evaluation["classifiers"], **baselines}.items()
    ]
    say()
    table(("HELD OUT", "ACCURACY", "PRECISION", "RECALL", "F1", "WINDOWS"), rows)
    say()
    answered = [(label, *row) for label, row in zip(verdict["labels"], verdict["confusion"], strict=True) if any(row)]
    table(("TRUE \\ ANSWERED", *verdict["labels"]), answered)
