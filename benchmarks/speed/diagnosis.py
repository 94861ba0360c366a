"""Diagnosis over HTTP, beside the peer, the plain service, MiniRocket and the bare file libraries."""

import tempfile
from dataclasses import asdict
from functools import partial
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import orjson

from app.core.parallel import CORES
from app.core.simulation import Machine
from benchmarks.few_shot import minirocket, stacked, upload_all
from benchmarks.harness import Api, Service, wait_for
from benchmarks.load import Load, drive
from benchmarks.plain_service import serve_plain
from benchmarks.speed.inputs import BARE, WITH_LINES, coloured, cwru_task, small_model, worn
from benchmarks.speed.measure import medians, ratio, table
from benchmarks.speed.readers import FORMATS, RATE
from benchmarks.speed.services import BINARY, keyed, peak_mb, port, wire

A, AUTO = BARE | {"model": "a"}, BARE | {"model": "auto", "evidence": False}
ROUNDS = 3
"""Of a load on each side in turn. The middle round of each is reported."""

MILLION = 1_000_003
SIGNALS = [
    ("trained on 256 samples", 256, AUTO | {"model": "short"}),
    *(("trained", length, AUTO) for length in (1024, 4099, 65_537, MILLION)),
    ("trained, from 25.6 kHz", 2187, AUTO | {"sample_rate_hz": 25_600}),
    *(("trained, from 44.1 kHz", length, AUTO | {"sample_rate_hz": 44_100}) for length in (4099, MILLION)),
    *(("trained, velocity", length, AUTO | {"unit": "mm/s"}) for length in (4099, MILLION)),
    *(("trained, with evidence", length, AUTO | {"evidence": True}) for length in (4099, MILLION)),
    *(("trained with the order view", length, WITH_LINES | {"model": "order"}) for length in (12_007, MILLION)),
    *(("`paper`", length, AUTO | {"model": "paper"}) for length in (4099, MILLION)),
    ("shipped, no evidence", 12_007, WITH_LINES | {"evidence": False}),
    *(("shipped", length, WITH_LINES | {"unit": "g"}) for length in (4099, 12_007, 65_537, MILLION)),
    ("shipped, at 51.2 kHz", MILLION, WITH_LINES | {"sample_rate_hz": 51_200}),
    *(("shipped, with spectra", length, WITH_LINES | {"spectra": True}) for length in (12_007, MILLION)),
    ("shipped, no rpm", 12_007, BARE),
]
"""Model and fields, samples, and the request. Every length but the powers of two is odd, and most are prime."""


def _json(api: Service, path: str = "/v1/diagnose", **body: object) -> bytes:
    """With 17 digits a sample, as Python's json module writes them."""
    return wire(api, path, orjson.dumps(body, default=np.ndarray.tolist))


def _alone(to_port: int, request: bytes, seconds: float = 0.2) -> float:
    """The median seconds on one connection, once one request has gone before."""
    drive(to_port, [request], connections=1)
    return drive(to_port, cycle([request]), connections=1, seconds=seconds).median_ms / 1e3


def _cells(load: Load, plain: Load) -> tuple[object, ...]:
    against = ratio(load.per_second / plain.per_second), f"{load.p99_ms / plain.median_ms:.2f}"
    return round(load.per_second), load.median_ms / 1e3, load.p99_ms / 1e3, *against


def main_job(workers: int = 1) -> None:
    """Each side must name the fault before it is timed."""
    machine = Machine.random(7, sample_rate_hz=25_600)
    known = {"sample_rate_hz": 25_600, "unit": "g", "machine_class": "medium_rigid", "evidence": True}
    described = known | {"rpm": machine.rpm, **asdict(machine.orders)}

    def second(seed: int, ramp: float = 0.0) -> np.ndarray:
        return machine.record(1, {"outer_race": 2}, seed=seed, ramp=ramp).samples

    def three(seed: int) -> dict[str, np.ndarray]:
        return {axis: second(3 * seed + number) for number, axis in enumerate(("horizontal", "vertical", "axial"))}

    jobs = {
        "the main job": lambda seed: described | {"samples": second(seed)},
        "no bearing, and a range (2x)": lambda seed: (
            known | {"samples": second(seed), "rpm_min": 1100, "rpm_max": 2200}
        ),
        "a ramp of 20% (4x)": lambda seed: described | {"samples": second(seed, 0.2)},
        "three channels (2.5x)": lambda seed: described | {"channels": three(seed)},
    }
    caption = (
        "The main job: `/v1/diagnose`, the shipped model with evidence, one second at 25.6 kHz as JSON, 8 connections. "
        f"Processes on each side: {workers}. Target: 6x the peer, and for the others no more than "
        "the stated multiple of its time."
    )
    columns = "Work", "Requests/s", "Median", "p99", "Against the peer", "Times the main job's time"
    with keyed(workers=workers) as api, serve_plain(workers) as peer_port, table(caption, *columns) as row:
        bodies = {name: [body(seed) for seed in range(8)] for name, body in jobs.items()}
        first = bodies["the main job"]
        with httpx.Client(base_url=f"http://127.0.0.1:{peer_port}", timeout=60, trust_env=False) as http:
            labels = {Api(http).call("POST", "/peer", first[0])["faults"]["most_likely_fault_canonical"]}
        labels |= {api.call("POST", "/v1/diagnose", each[0])["label"] for each in bodies.values()}
        if not labels <= {"outer_race", "bearing"}:
            raise RuntimeError(f"An outer-race fault was given the labels {labels}.")
        sides = {"peer": (peer_port, [_json(api, "/peer", **body) for body in first])}
        sides |= {name: (port(api), [_json(api, **body) for body in each]) for name, each in bodies.items()}
        loads = dict(zip(sides, _in_turn(*sides.values()), strict=True))
        for name, load in loads.items():
            against = load.per_second / loads["peer"].per_second, loads["the main job"].per_second / load.per_second
            row(name, round(load.per_second), load.median_ms / 1e3, load.p99_ms / 1e3, *map(ratio, against))


def on_every_core() -> None:
    main_job(CORES)


def _in_turn(*sides: tuple[int, list[bytes]]) -> list[Load]:
    """The middle round of each side, which is a port and its requests."""
    rounds = [[drive(to, cycle(requests), seconds=2) for to, requests in sides] for _ in range(ROUNDS)]
    return [sorted(side, key=lambda one: one.per_second)[ROUNDS // 2] for side in zip(*rounds, strict=True)]


def trained() -> None:
    data, run = cwru_task()
    rows = stacked(run.tests)[0][:, 0]
    with keyed() as api:
        upload_all(api, data)
        api.train("a", sources=run.sources, target=run.target)
        _under_load(api, [_json(api, samples=row, **A) for row in rows])
        _batches(api, rows, minirocket(0).fit(*stacked(each for data_set in data.values() for each in data_set)))


def _under_load(api: Service, requests: list[bytes]) -> None:
    caption = "`/v1/diagnose`: JSON, 1,024 samples, a model trained on CWRU, 8 connections. Target: 5x."
    columns = "Service", "Requests/s", "Median", "p99", "Against plain", "p99 / plain median", "API peak, MB"
    with table(caption, *columns) as row, serve_plain() as plain_port:
        plain, ours = _in_turn((plain_port, requests), (port(api), requests))
        row("plain", *_cells(plain, plain), "")
        row("Brinell", *_cells(ours, plain), peak_mb(api))
        api.upload("long", coloured(100, length=100_000))
        job = api.call("POST", "/v1/models/long/train", {"target": "long", "recipe": "paper"})
        wait_for(lambda: api.call("GET", f"/v1/jobs/{job['id']}")["status"] != "queued", "the training")
        peak_mb(api)
        row("Brinell, while it trains", *_cells(drive(port(api), cycle(requests), seconds=2), plain), peak_mb(api))
        api.finished(api.call("POST", f"/v1/jobs/{job['id']}/cancel"))  # Refused if the training ended too soon.


def _batches(api: Service, rows: np.ndarray, peer) -> None:
    many = np.resize(rows, (1000, 1, rows.shape[1]))
    peer_s = medians(lambda: peer.predict(many))[0] / len(many)
    caption = "`/v1/diagnose/batch`: the same model, one connection. Target for float32: 50x."
    with table(caption, "Body", "Windows", "A window", "MiniRocket in process", "Ratio", "API peak, MB") as row:
        path = "/v1/diagnose/batch"
        for body, size in [("float32", size) for size in (10, 100, 1000, 10_000)] + [("JSON", 10), ("JSON", 1000)]:
            windows = np.resize(rows, (size, rows.shape[1]))
            request = (
                _json(api, path, windows=windows, **A)
                if body == "JSON"
                else wire(api, f"{path}?{urlencode({'window': rows.shape[1], **A})}", windows.tobytes(), BINARY)
            )
            ours_s = _alone(port(api), request, 0.5) / size
            row(body, size, ours_s, peer_s, ratio(peer_s / ours_s), peak_mb(api))


def train_each_kind(api: Service) -> None:
    """The models that SIGNALS names."""
    small_model(api, "auto")
    small_model(api, "short", length=256)
    small_model(api, "paper", length=4096, recipe="paper")
    small_model(api, "order", length=12_000, fields=WITH_LINES)


def signals() -> None:
    caption = "`/v1/diagnose`: JSON, one connection. The plain service gets the same body, and reads only its samples."
    with keyed() as api, serve_plain() as plain_port:
        train_each_kind(api)
        plain_s: dict[int, float] = {}
        with table(caption, "Model and fields", "Samples", "Brinell", "Plain", "Ratio", "API peak, MB") as row:
            for name, length, fields in SIGNALS:
                request = _json(api, samples=worn(length, fields["sample_rate_hz"]), **fields)
                plain_s[length] = plain_s.get(length) or _alone(plain_port, request)
                ours_s = _alone(port(api), request)
                row(name, length, ours_s, plain_s[length], ratio(plain_s[length] / ours_s), peak_mb(api))
        _files(api)


def _files(api: Service) -> None:
    sizes = {"1 MB": 1_000_000, "10 MB": 10_000_000}
    columns = [column for size in sizes for column in (f"{size}: bare read", "inspect", "diagnose")]
    caption = "`/v1/inspect` and `/v1/diagnose/file` with a trained model, beside the library's read from disk."
    with table(caption, "Format", *columns, "API peak, MB") as row, tempfile.TemporaryDirectory() as folder:
        for name, kind in FORMATS.items():
            cells, path = [], Path(folder, f"{name}.{kind.suffix}")
            for size in sizes.values():
                kind.write(path, size)
                send = partial(api.call, "POST", files={"file": (path.name, path.read_bytes())})
                channel = send("/v1/inspect")["channels"][-1]["name"]
                form = AUTO | {"sample_rate_hz": RATE, "channel": channel}
                works = partial(send, "/v1/inspect"), partial(send, "/v1/diagnose/file", data=form)
                cells += list(medians(partial(kind.bare, path), *works, budget_s=0.1))
            row(name, *cells, peak_mb(api))


TABLES = main_job, on_every_core, trained, signals
