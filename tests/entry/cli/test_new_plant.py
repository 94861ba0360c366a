"""A new user's first hour, by the commands in the manual: from nameplates and old routes to a report."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from benchmarks.harness import wait_for
from tests.support.mailbox import receiving_mail
from tests.support.nodes import Site
from tests.support.pump_sets import RATE_HZ, SETS

pytestmark = pytest.mark.slow

MONTHS, ONSET = 14, 10
NOW = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)


def day_of(month):
    return NOW - timedelta(days=30 * (MONTHS - month) - 25)


def write_routes(folder):
    """A folder a month and a file a point, as a collector exports them. The outer race of P-2 wears."""
    rng = np.random.default_rng(0)
    for month in range(MONTHS):
        (route := folder / f"{day_of(month):%Y%m%d}-route").mkdir(parents=True)
        for machine in SETS:
            spall_g = 0.4 * 1.6 ** (month - ONSET) * (machine.name == "P-2" and month >= ONSET)
            title = f"Machine,{machine.name}\nSample rate (Hz),{RATE_HZ}\n\nAcceleration (g)"
            name = f"{machine.name} pde_{day_of(month):%Y-%m-%dT%H%M}Z.csv"
            np.savetxt(route / name, machine.record(rng, spall_g), "%.5f", header=title, comments="")


def test_from_nameplates_and_routes_to_a_retrained_model_and_a_report(client_of, tmp_path):
    with receiving_mail() as mail, Site(data_dir=tmp_path / "data", destinations=f"crew={mail.url('crew')}") as site:
        node = site.serve().ready()
        command = client_of(str(node.http.base_url))

        def brinell(*arguments, code=0):
            return command(*arguments, code=code).output

        rows = [f"{one.name}-PDE,{one.name},pump,{one.power_kw},{one.rpm},6,pump-de,{one.bearing}," for one in SETS]
        header = "ID,Machine,Kind,Power (kW),Motor RPM,Vanes,Position,Bearing,Limits"
        (sheet := tmp_path / "motors.csv").write_text(
            "\n".join([header, *rows, "P-1-W,P-1,,,,,motor-nde,,temperature_c:80/95"])
        )
        assert "4 new" in brinell("register", sheet)

        write_routes(routes := tmp_path / "routes")
        assert "name 3 assets" in brinell("replay", routes, "--asset", "P-1-PDE", code=1)
        loaded = {each["id"]: each for each in command.json("replay", routes)["items"]}
        assert {name: (each["readings"], each["fault"]) for name, each in loaded.items()} == {
            "P-1-PDE": (MONTHS, None),
            "P-2-PDE": (MONTHS, "outer_race"),
            "P-10-PDE": (MONTHS, None),
        }

        assert {each["no_data_after_s"] for each in loaded.values()} == {90 * 86_400}

        hours = [f"{(NOW - timedelta(hours=ago)).isoformat()},{max(55, 76 - ago / 10)}" for ago in range(500, -1, -1)]
        (log := tmp_path / "P-1-W.csv").write_text("\n".join(["Timestamp,Temperature (°C)", *hours]))
        assert re.search(r"^P-1-W +P-1 +\w+ +ok", brinell("replay", log, "--values"), re.MULTILINE)
        wireless = brinell("status", "P-1-W")
        assert re.search(r"^Values .*76$", wireless, re.MULTILINE)
        assert re.search(r"^Heading for +the warning limit of .*80, about \d+ (h|days)", wireless, re.MULTILINE)

        wait_for(lambda: any("P-2" in subject for subject in mail.subjects("crew")), "an e-mail")
        plan_by = day_of(MONTHS - 1) + timedelta(seconds=loaded["P-2-PDE"]["remaining_life"]["low_s"])
        assert re.search(rf"^P-2-PDE .* outer_race +{plan_by.astimezone():%Y-%m-%d} ", brinell("status"), re.MULTILINE)
        (alarm,) = command.json("alarms", "--machine", "P-2")["items"]
        assert datetime.fromisoformat(alarm["change_point"]) == day_of(ONSET)
        assert "Replace the 6307 bearing at pump-de" in brinell("alarms", alarm["id"], "--check", code=3)

        brinell("file-baseline", "P-1-PDE", "P-2-PDE")
        assert "filed in findings, as outer_race" in brinell("replace-bearing", "P-2-PDE", "--finding", "outer race")
        trained = brinell("train", "pumps", "--target", "findings")
        assert "Version 1 of pumps is active" in trained
        assert "brinell models use pumps" in trained
        in_force = node.call("GET", "/v1/assets/P-10-PDE/settings-in-force")
        brinell("models", "use", "pumps", "P-10-PDE", "P-11-PDE", code=1)
        assert node.call("GET", "/v1/assets/P-10-PDE/settings-in-force") == in_force
        brinell("models", "use", "pumps", "P-10-PDE")
        assert node.call("GET", "/v1/assets/P-10-PDE/settings-in-force") == in_force | {"model": "pumps"}
        samples = SETS[2].record(np.random.default_rng(1)).astype(np.float32)
        reading = {"time": NOW, "samples": samples, "sample_rate_hz": RATE_HZ, "unit": "g"}
        diagnosis = node.call("POST", "/v1/assets/P-10-PDE/readings", reading)["diagnosis"]
        assert (diagnosis["model"]["name"], diagnosis["label"]) == ("pumps", "normal")

        report = node.http.get("/report").text
        assert "Outer race damage" in report
        assert "Bearing replaced" in report
