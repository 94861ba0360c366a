"""The baselines for the HTTP rows: the obvious service, and the peer behind the same kind of route.

A synchronous FastAPI route, a pydantic list of floats, `pywt.WaveletPacket` at depth 3, and NumPy scoring by one
network of 200 nodes. Its weights are random, since only its time is measured. It stores nothing.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import numpy as np
import pywt
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.baselines import peer_check
from benchmarks.harness import free_port, running, wait_for

_random = np.random.default_rng(0)
_WEIGHTS, _BIASES, _OUTPUTS = _random.normal(size=(45, 200)), _random.normal(size=200), _random.normal(size=(200, 10))

app = FastAPI()


class Window(BaseModel):
    samples: list[float]
    sample_rate_hz: float | None = None


@app.post("/v1/diagnose")
def diagnose(window: Window) -> dict[str, str | float]:
    packet = pywt.WaveletPacket(np.array(window.samples), "db4", maxlevel=3)
    features = []
    for node in [packet, *(node for level in (1, 2, 3) for node in packet.get_level(level))]:
        expectation = node.data.mean()
        entropy = np.sqrt(np.pi / 2) * np.abs(node.data - expectation).mean()
        features += [expectation, entropy, np.sqrt(abs(node.data.var() - entropy**2))]
    scores = 1 / (1 + np.exp(-(np.array(features) @ _WEIGHTS + _BIASES))) @ _OUTPUTS
    return {"label": str(scores.argmax()), "confidence": float(scores.max())}


class Described(Window):
    unit: str
    rpm: float
    bpfo: float
    bpfi: float
    bsf: float
    ftf: float


@app.post("/peer")
def peer(signal: Described) -> dict[str, Any]:
    from predictive_maintenance_mcp.diagnostics.iso20816 import assess_severity_with_axis

    samples, rate, rpm = np.array(signal.samples), signal.sample_rate_hz, signal.rpm
    return {
        "faults": peer_check(samples, rate, rpm, (signal.bpfo, signal.bpfi, signal.bsf, signal.ftf)),
        "severity": assess_severity_with_axis(samples, rate, signal_unit=signal.unit, operating_speed_rpm=rpm),
    }


@contextmanager
def serve_plain(workers: int = 1) -> Iterator[int]:
    """Run the plain service, on the same server and event loop as Brinell, and give its port."""
    port = free_port()
    options = ["--port", str(port), "--workers", str(workers), "--no-access-log", "--log-level", "warning"]
    with running([sys.executable, "-m", "uvicorn", f"{__name__}:app", *options]):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/openapi.json", trust_env=False), "the plain service")
        yield port
