import io
import zipfile

import numpy as np
import pytest

from tests.support.in_process import refusal
from tests.support.plant import FIELDS, INTERVAL_S, LEARNT, Point, time_of


def nearly(answer):
    """Equal to a JSON value but for the last of the digits to which its numbers are rounded."""
    if isinstance(answer, dict):
        return {name: nearly(one) for name, one in answer.items()}
    if isinstance(answer, list):
        return [nearly(one) for one in answer]
    return (
        pytest.approx(answer, rel=1e-5, abs=0.011 if answer == round(answer, 2) else 1e-5)
        if isinstance(answer, float)
        else answer
    )


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def zipped(rows):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("__MACOSX/run/._1.npy", "litter")
        for number in sorted(range(len(rows)), key=str):
            archive.writestr(f"run/{number}.npy", npy(rows[number]))
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda rows: (("run.npy", npy(rows)), {}), id="matrix"),
        pytest.param(lambda rows: (("run.zip", zipped(rows)), {}), id="zip"),
        pytest.param(lambda rows: (("run.npy", npy(rows.ravel())), {"window": rows.shape[1]}), id="recording"),
    ],
)
def test_an_uploaded_run_gets_the_answer_that_an_asset_would_have(api, saved):
    pump = Point(api)
    pump.send(life := pump.life())
    file, layout = saved(life)
    form = FIELDS | layout | {"start": time_of(0), "interval_s": INTERVAL_S}
    analysis = api.call("POST", "/v1/runs/analyze", data=form, files={"file": file})
    (alarm,) = pump.alarms()
    for name in ("raised_at", "change_point", "critical_at", "diagnosis"):
        assert analysis["alarm"][name] == alarm[name]
    assert time_of(analysis["alarm"]["raised_reading"]) == alarm["raised_at"]
    assert analysis["condition"] == "critical"
    # It is read by another process, whose kernels may have been compiled in another order, and round otherwise.
    assert analysis["trend"] == nearly(pump.get("trend"))


def test_one_recording_is_not_taken_for_a_run(api):
    answer = api.http.post(
        "/v1/runs/analyze", data=FIELDS, files={"file": npy(np.random.default_rng(0).normal(size=9000))}
    )
    assert "Give `window`" in refusal(answer, 422)


def test_an_uploaded_run_to_failure_changes_the_forecast_and_nothing_else(api):
    worn = Point(api, "worn", seed=8)
    run = np.vstack([worn.record(LEARNT), worn.record(100, np.geomspace(0.1, 20, 100))])

    def upload(name, rows):
        return api.http.put(f"/v1/forecasters/{name}", data=FIELDS, files={"file": npy(rows)})

    assert "too short" in refusal(upload("mill", run[:50]), 422)
    assert upload("mill", run).json()["readings"] == len(run)
    for name in ("mill", "default"):
        refusal(upload(name, run), 409)
    plain, taught, switched = Point(api), Point(api, "taught", forecaster="mill"), Point(api, "switched")
    api.call("PUT", switched.path, FIELDS | {"forecaster": "mill"})
    life = plain.life()
    statuses = [point.send(life) for point in (plain, taught, switched)]
    assert statuses[0]["indicator"] == statuses[1]["indicator"]
    assert statuses[0]["forecast"] != statuses[1]["forecast"] == statuses[2]["forecast"]

    assert "forecasts from 'mill'" in refusal(api.http.delete("/v1/forecasters/mill"), 409)
    for point in (taught, switched):
        api.call("PUT", point.path, FIELDS)
    assert [one["name"] for one in api.call("GET", "/v1/forecasters")["items"]] == ["mill"]
    api.call("DELETE", "/v1/forecasters/mill")
    assert api.call("GET", "/v1/forecasters")["items"] == []
