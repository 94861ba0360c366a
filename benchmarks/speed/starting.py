"""How long each process takes to be of use, and whether a ready service has anything left to compile."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx

from benchmarks.harness import Api, free_port, running, serve, wait_for
from benchmarks.plain_service import serve_plain
from benchmarks.speed.diagnosis import SIGNALS, train_each_kind
from benchmarks.speed.inputs import coloured, worn
from benchmarks.speed.measure import table, timed
from benchmarks.speed.plant import npy
from benchmarks.speed.sender import FIELDS, RATE, Sender, batch_of
from benchmarks.speed.services import peak_mb, required
from tests.support.servers import Mosquitto, Postgres


@contextmanager
def _brinell(*command: str, **settings: object) -> Iterator[subprocess.Popen[bytes]]:
    variables = {f"BRINELL_{name.upper()}": str(value) for name, value in settings.items()}
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with running([sys.executable, "-m", "app", *command], env=os.environ | variables, **output) as process:
        yield process


def _ready(stack: ExitStack, *command: str, **settings: object) -> Api:
    port = free_port()
    stack.enter_context(_brinell(*command, "--port", str(port), **settings))
    http = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False))
    wait_for(lambda: http.get("/readyz").is_success, command[0])
    return Api(http)


def warm() -> None:
    caption = "Starting on an empty database, with the kernels cached."
    with ExitStack() as outer, table(caption, "Process", "Until", "Time") as row:

        def report(process: str, until: str, start: Callable[[ExitStack], object]) -> None:
            with ExitStack() as stack:
                row(process, until, timed(lambda: start(stack)))

        def work(stack: ExitStack) -> None:
            stack.enter_context(_brinell("worker", data_dir=folder))
            api.result(job)

        def bridge(stack: ExitStack) -> None:
            process = stack.enter_context(_brinell("mqtt", data_dir=folder, mqtt_url=broker.url))
            next(line for line in process.stderr if b"subscribed" in line)

        folder = outer.enter_context(tempfile.TemporaryDirectory())
        postgres, broker = (outer.enter_context(server.running(required)) for server in (Postgres, Mosquitto))
        report("the plain service", "it answers", lambda stack: stack.enter_context(serve_plain()))
        for name, url in ("SQLite", ""), ("PostgreSQL", postgres.new_database()):
            report(f"`serve`, {name}", "`/readyz`", lambda stack, url=url: stack.enter_context(serve(database_url=url)))
        report("`demo`", "`/readyz`", lambda stack: _ready(stack, "demo"))
        api = _ready(outer, "serve", "--api-only", data_dir=folder)
        job = api.start_upload("waiting", coloured(10))
        report("`worker`", "a waiting upload is done", work)
        report("`mqtt`", "it subscribes", bridge)


def cold() -> None:
    caption = "The first start after an install, and then the first use of each kind."
    with ExitStack() as stack, table(caption, "Step", "Time", "Kernels compiled", "API peak, MB") as row:
        cache, seen = Path(stack.enter_context(tempfile.TemporaryDirectory())), set()

        def report(step: str, seconds: float) -> None:
            new = {file.name for file in cache.rglob("*.nbc")} - seen
            seen.update(new)
            row(step, seconds, len(new), peak_mb(api))

        def diagnose_each() -> None:
            for _, length, fields in SIGNALS:
                samples = worn(min(length, 65_537), fields["sample_rate_hz"])
                api.diagnose(samples, **fields)
                shared = {name: value for name, value in fields.items() if name not in ("evidence", "spectra")}
                api.diagnose_batch(samples[None].repeat(2, axis=0), **shared)

        def monitor() -> None:
            for samples in (RATE // 10, RATE):
                Sender(api, f"asset-{samples}", samples).send(batch_of(samples, wear=10))
            api.call("POST", "/v1/runs/analyze", files={"file": npy(batch_of())}, data=FIELDS)

        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(cache)):
            start = time.perf_counter()
            api = stack.enter_context(serve(log_level="warning"))
        report("`serve`, until `/readyz`", time.perf_counter() - start)
        report("A training of each kind", timed(lambda: train_each_kind(api)))
        report("A diagnosis and a batch of each kind", timed(diagnose_each))
        report("Readings up to an alarm, and a run", timed(monitor))


TABLES = warm, cold
