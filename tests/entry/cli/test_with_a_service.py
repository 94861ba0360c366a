"""The commands against one real service, which needs a key."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import closing, suppress
from datetime import timedelta

import httpx
import numpy as np
import pytest

from app.core.simulation import Machine
from app.entry.cli import client
from app.entry.cli.failures import Code
from app.platform.access import keys
from app.platform.runtime import Runtime
from app.platform.settings import Settings
from benchmarks.harness import free_port, running, serve, wait_for
from tests.support.plant import LEARNT, START

pytestmark = pytest.mark.slow

SIGNAL = ("--rate", 12_000, "--rpm", 1797, "--bearing", "6205", "--unit", "g")
PROGRAM = [sys.executable, "-m", "app"]


@pytest.fixture(scope="module")
def service():
    with serve(log_level="warning") as service:
        with closing(Runtime(Settings(data_dir=service.data_dir))) as runtime:
            service.keys = {scope: keys.create(runtime, scope, [scope]) for scope in ("admin", "read", "readings")}
        wait_for(lambda: service.http.get("/v1/session").status_code == 401, "keys to be required")
        service.http.headers["Authorization"] = f"Bearer {service.keys['admin']}"
        yield service


@pytest.fixture
def brinell(service, client_of):
    return client_of(service.url, service.keys["admin"])


def write_run(folder, severities):
    """A reading each ten minutes, named as IMS names them. None is a machine at rest."""
    folder.mkdir(exist_ok=True)
    machine = Machine.random(3)
    for number, severity in enumerate(severities):
        faults, rpm = {"outer_race": severity} if severity else None, 0 if severity is None else None
        name = f"{START + timedelta(minutes=10 * number):%Y.%m.%d.%H.%M.%S}"
        np.savetxt(folder / name, machine.record(0.3, faults, seed=number, rpm=rpm).samples, "%.5f")
    return folder


@pytest.mark.parametrize("command", [("diagnose", *SIGNAL), ("diagnose", "--rate", 12_000), ("inspect",)])
def test_answers_and_errors_are_the_same_without_the_service(brinell, alone, recording, tmp_path, command):
    recording("a.npy")
    recording('b "é".npy', "normal")
    (tmp_path / "c.csv").touch()
    remote, local = (run(*command, tmp_path, "--json", code=Code.FAILED) for run in (brinell, alone))
    assert remote.stdout == local.stdout
    assert remote.stdout.count('"error"') == 1
    assert ("No service" in remote.stderr, "No service" in local.stderr) == (False, True)


def test_a_missing_wrong_or_weak_key_is_denied(brinell, service, recording):
    assert "BRINELL_KEY" in brinell("status", BRINELL_KEY=None, code=Code.DENIED).stderr
    for wrong in ("brn_secret", "brn_secret\u200b"):
        assert "secret" not in brinell("status", BRINELL_KEY=wrong, code=Code.DENIED).output
    file = recording("a.npy", duration_s=300)  # Too long to be sent whole before the refusal comes.
    assert "admin" in brinell("upload", file, BRINELL_KEY=service.keys["read"], code=Code.DENIED).stderr


def test_a_proxy_is_not_used_for_this_computer(brinell, nowhere):
    assert "default" in brinell("models", "list", http_proxy=nowhere, no_proxy=None, NO_PROXY=None).stdout


def test_from_a_folder_to_a_model_that_works_without_the_service(brinell, alone, recording, tmp_path):
    for faults, folder in ((None, "normal"), ({"outer_race": 4}, "[red]worn")):
        (tmp_path / "rig" / folder).mkdir(parents=True)
        for number in range(2):
            samples = Machine.random().record(0.5, faults, seed=2 * number + bool(faults)).samples
            np.save(tmp_path / "rig" / folder / f"{number}.npy", samples)
    assert re.search(r"^\[red\]worn +2 ", brinell("upload", tmp_path / "rig", *SIGNAL[:2]).stdout, re.MULTILINE)
    assert "rig" in brinell("upload", tmp_path / "rig", *SIGNAL[:2], code=Code.FAILED).stderr
    assert "Version 1 of pump is active" in brinell("train", "pump", "--target", "rig").stdout

    new = recording("new/normal/0.npy", "normal", seed=5)
    assert brinell.json("upload", new.parent, "--name", "rig", "--add", *SIGNAL[:2])["result"]["recordings"] == 5
    assert re.search(r"^rig +5 .*\[red\]worn", brinell("datasets").stdout, re.MULTILINE)
    job = brinell("evaluate", "pump", "rig", "--detach").stdout.strip()
    assert "Recordings scored: 1. Left out as trained on: 4." in brinell("jobs", "follow", job).stdout
    assert re.search(rf"^{job} +evaluation +pump +succeeded", brinell("jobs", "list").stdout, re.MULTILINE)

    brinell("models", "export", "pump", exported := tmp_path / "pump.npz")
    question = ("diagnose", tmp_path / "rig" / "[red]worn" / "0.npy", *SIGNAL[:2])
    (remote,) = brinell.json(*question, "--model", "pump")["items"]
    (local,) = alone.json(*question, "--model-file", exported)["items"]
    assert local == remote | {"model": {"name": "pump.npz", "version": 1}}

    assert "Added version 2" in brinell("models", "import", "pump", exported).stdout
    assert "Version 2 of pump is active" in brinell("models", "promote", "pump", 2).stdout
    assert brinell.json("models", "rollback", "pump")["active_version"] == 1
    assert re.search(r"^1 +yes", brinell("models", "list", "pump").stdout, re.MULTILINE)
    stale = brinell("models", "promote", "pump", 2, "--expect-active", 2, code=Code.FAILED)
    assert "version 1 is active now" in stale.stderr
    brinell("datasets", "delete", "rig")
    assert re.search(r"^1 +rig \(deleted\) +1 ", brinell("models", "evaluations", "pump").stdout, re.MULTILINE)
    brinell("models", "delete", "pump")
    assert re.search(rf"^{job} +evaluation +pump \(deleted\)", brinell("jobs", "list").stdout, re.MULTILINE)


def test_recordings_are_listed_relabelled_and_removed(brinell, recording, tmp_path):
    for seed, folder in enumerate(("Healthy", "outer rcae", "outer rcae")):
        recording(f"slips/{folder}/{seed}.npy", seed=seed, duration_s=0.1)
    said = brinell("upload", tmp_path / "slips", *SIGNAL[:2]).stdout
    assert "'Healthy' was read as `normal`" in said
    assert "If you meant `outer_race`" in said
    assert "relabelled: 2" in brinell("datasets", "relabel", "slips", "OR", "--label", "outer rcae").stdout
    first, second = brinell.json("datasets", "recordings", "slips", "--label", "outer_race")["items"]
    assert "Choose the recordings" in brinell("datasets", "remove", "slips", code=Code.FAILED).stderr
    brinell("datasets", "--url", "http://127.0.0.1:1", "remove", "slips", "--id", second["id"], code=2)
    assert "removed: 1" in brinell("datasets", "remove", "slips", "--id", first["id"]).stdout
    listed = brinell("datasets", "recordings", "slips").stdout
    assert re.findall(r"(\d)\.npy +(\w+)", listed) == [("0", "normal"), ("2", "outer_race")]


def test_a_failed_job_fails_the_command(brinell, recording):
    result = brinell("upload", recording("no-rate/normal/a.npy", "normal").parents[1], code=Code.FAILED)
    assert "sample_rate_hz" in result.stderr


def test_a_replayed_run_raises_its_alarm_once_however_often_it_is_sent(brinell, service, tmp_path):
    run = write_run(tmp_path / "run", [0] * LEARNT + [20] * 10 + [None])
    (run / "README.txt").write_text("Test 2")
    asset = "línea #1?"
    command = ("replay", run, "--asset", asset, "--timezone", "Asia/Tokyo")
    assert "sample_rate_hz" in brinell(*command, "--bearing", "6203", code=Code.FAILED).stderr
    first = brinell.json(*command, *SIGNAL)
    assert (first["readings"], first["condition"], first["data_state"]) == (LEARNT + 11, "critical", "stopped")
    assert first["last_reading_at"] == "2024-03-01T12:40:00Z"
    assert service.call("GET", client.route("assets", asset))["bearing"] == "6205"
    assert brinell.json(*command, *SIGNAL) == first

    assert [each["asset_id"] for each in brinell.json("alarms", "--check", code=Code.TROUBLE)["items"]] == [asset]
    assert re.search(rf"{re.escape(asset)} +outer_race +critical +new", brinell("alarms").stdout)
    assert brinell("status", "--check", code=Code.TROUBLE).stdout.splitlines()[1].startswith(asset)
    assert re.search(r"^Diagnosis +outer_race$", brinell("status", asset).stdout, re.MULTILINE)


def test_a_replay_stops_at_a_bad_file_unless_told_to_go_on(brinell, service, tmp_path):
    run = write_run(tmp_path / "run", [0] * 4)
    sorted(run.iterdir())[1].write_bytes(b"")
    command = ("replay", run, "--start", "2024-05-01T00:00Z", "--interval", 60, *SIGNAL, "--asset")
    assert brinell.json(*command, "passed-over", "--keep-going", code=Code.FAILED)["readings"] == 3
    assert brinell.json(*command, "mended", code=Code.FAILED)["readings"] == 1
    write_run(run, [0] * 4)
    status = brinell.json(*command, "mended", BRINELL_KEY=service.keys["readings"])
    assert (status["readings"], status["late_readings"], status["last_reading_at"]) == (4, 0, "2024-05-01T00:03:00Z")


def test_a_replay_fails_if_nothing_was_assessed_and_has_history_assessed(brinell, service, tmp_path):
    command = ("--interval", 60, *SIGNAL, "--asset", "late", "--start")
    for number in range(2):
        (tmp_path / f"flat-{number}.csv").write_text("1\n" * 4096)
    flat = brinell("replay", *tmp_path.glob("flat-*"), *command, "2024-05-02T00:00Z", code=Code.UNDECIDED)
    assert "Nothing was assessed" in flat.stderr
    status = brinell.json("replay", write_run(tmp_path / "run", [0] * 2), *command, "2024-05-01T00:00Z")
    assert (status["readings"], status["late_readings"]) == (4, 0)


def test_a_sheet_of_values_is_replayed(brinell, tmp_path):
    (sheet := tmp_path / "log.csv").write_text("time,temperature_c\n01/02/2024 08:00,61\n02/02/2024 08:00,63\n")
    command = ("replay", sheet, "--values", "--asset", "wireless", "--timezone", "UTC")
    assert "day_first" in brinell(*command, code=Code.FAILED).stderr
    status = brinell.json(*command, "--day-first")
    assert (status["last_reading_at"], status["values"]) == ("2024-02-02T08:00:00Z", {"temperature_c": 63})


def test_a_registered_sheet_is_listed_whole_and_as_text(brinell, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_PAGE", 2)
    rows = "".join(f"sheet-{number},[b]Mill\x9b2J 泵\n" for number in range(5))
    (sheet := tmp_path / "assets.csv").write_text(f"id,machine\n{rows}", "utf-8-sig")
    assert brinell("register", sheet).stdout == "Assets: 5 new, 0 updated.\n"
    lines = brinell("status", "--search", "sheet-", "--check", code=Code.UNDECIDED).stdout.splitlines()
    assert [line.split("  ")[:2] for line in lines[1:]] == [[f"sheet-{n}", "[b]Mill\\x9b2J 泵"] for n in range(5)]
    assert "no asset" in brinell("status", "absent", code=Code.FAILED).stderr


def test_a_terminal_gets_a_progress_bar_that_keeps_out_of_the_results(brinell, recording):
    ours, theirs = pty.openpty()
    command = [*PROGRAM, "inspect", recording("[red]a:smile:.npy"), "--json"]
    variables = os.environ | brinell.variables | {"TERM": "xterm", "COLUMNS": "120"}
    drawn = b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=variables) as process:
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
            while chunk := terminal.read(4096):
                drawn += chunk
        assert process.stdout.read().startswith(b'{"items": [')
    assert b"0%" in drawn
    assert b"[red]a:smile:.npy" in drawn


def test_ctrl_c_cancels_a_job_that_the_command_began_and_no_other(client_of, recording, tmp_path):
    port = free_port()
    brinell = client_of(url := f"http://127.0.0.1:{port}", "")
    variables = os.environ | brinell.variables | {"BRINELL_DATA_DIR": str(tmp_path / "data")}

    def interrupted(*arguments):
        with running([*PROGRAM, *map(str, arguments)], env=variables, stderr=subprocess.PIPE, text=True) as process:
            assert any("worker" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.stderr.read()
            assert process.wait() == Code.INTERRUPTED

    # With no worker, no job can end before the signal comes.
    with running([*PROGRAM, "serve", "--api-only", "--port", str(port)], env=variables):
        wait_for(lambda: httpx.get(f"{url}/healthz", trust_env=False).is_success, "the service")
        upload = ("upload", recording("normal/a.npy").parent, *SIGNAL)
        interrupted(*upload)
        interrupted("jobs", "follow", job := brinell.json(*upload, "--detach")["id"])
        assert [each["status"] for each in brinell.json("jobs", "list")["items"]] == ["queued", "cancelled"]
        brinell("jobs", "cancel", job)
        assert "cancelled" in brinell("jobs", "follow", job, code=Code.FAILED).stderr


def test_a_machine_is_described_and_its_blind_point_fails_the_check(brinell, tmp_path):
    name = "Hall 2/Fan.1"
    belt = "--motor-pulley-mm", 200, "--driven-pulley-mm", 400, "--belt-length-mm", 2000
    shown = brinell("describe", name, "--kind", "fan", "--rpm", 1500, *belt, "--point", "f1=fan-de").stdout
    assert re.search(r"motor-fan belt +0.31416 +7.854", shown)
    assert brinell.json("machines", name, "--check", code=Code.UNDECIDED)["blind"] == ["f1"]
    assert "No reading has arrived" in brinell("machines", "--search", "hall", "--check", code=Code.UNDECIDED).stdout
    (description := tmp_path / "fan.json").write_text('{"shafts": ["motor", {"name": "fan", "ratio": 0.25}]}')
    assert brinell.json("describe", name, "--file", description, "--rpm", 960)["forcing"][1]["hz"] == 4
    (sheet := tmp_path / "points.csv").write_text("id,rpm\na,fast\nb,slow\n")
    assert len(brinell("register", sheet, code=Code.FAILED).stderr.splitlines()) == 3


def test_a_route_is_sent_whole_or_not_at_all_unless_told_to_go_on(brinell, service, tmp_path):
    for asset in ("route-a", "route-b", "unregistered"):
        write_run(tmp_path / asset, [0] * 2)
    for asset in ("route-a", "route-b"):
        service.call("PUT", client.route("assets", asset), {})
    command = ("replay", tmp_path, *SIGNAL)
    assert "names no registered asset" in brinell(*command, code=Code.FAILED).stderr
    plan = brinell.json(*command, "--dry-run", "--keep-going", code=Code.FAILED)["items"]
    assert [each["asset"] for each in plan] == ["route-a", "route-b"] * 2
    assert brinell.json("status", "route-a")["readings"] == 0
    sent = brinell.json(*command, "--keep-going", code=Code.FAILED)
    assert [(each["id"], each["readings"]) for each in sent["items"]] == [("route-a", 2), ("route-b", 2)]
    assert len(sent["refused"]) == 2


def test_a_first_version_that_should_not_be_used_says_why_and_how_to_go_on(brinell, service, recording, tmp_path):
    for seed in range(2):
        recording(f"swapped/inner_race/{seed}.npy", "outer_race", seed=seed)
        recording(f"swapped/outer_race/{seed}.npy", "inner_race", seed=seed)
    brinell("upload", tmp_path / "swapped", *SIGNAL)
    trained = brinell("train", "muddled", "--target", "swapped").stdout
    assert trained.count("Do not use this model.") == 1
    assert "Version 1 of muddled is NOT active." in trained
    service.call("PUT", "/v1/assets/waiting", {})
    refusal = brinell("models", "use", "muddled", "waiting", code=Code.FAILED).stderr
    assert "The labels look swapped" in refusal
    assert "Keep to the model 'default', train again on more data, or promote" in refusal
    brinell(*re.search(r"`brinell (models promote .*)`", trained)[1].split())
    assert "waiting is diagnosed by muddled" in brinell("models", "use", "muddled", "waiting").stdout
