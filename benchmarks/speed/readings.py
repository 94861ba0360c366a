"""Stored readings under load, beside the plain service, which stores nothing."""

import time
from itertools import cycle, islice
from queue import SimpleQueue

import orjson
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.load import drive, post
from benchmarks.plain_service import serve_plain
from benchmarks.speed.measure import ratio, table
from benchmarks.speed.sender import RATE, SAMPLES, Sender, texts_of
from benchmarks.speed.services import DATABASES, keyed, peak_mb, port, required
from tests.support.servers import Mosquitto

ASSETS = 32
"""Far more than there are connections, so that no reading overtakes its asset's last one and comes late."""
SECONDS = 1.5
LOADS = [
    ("singly", Sender.single, 8),
    ("singly", Sender.single, 1),
    ("JSON batches", Sender.json_batch, 8),
    ("float32 batches", Sender.batch, 8),
    ("float32 batches", Sender.batch, 1),
]
"""Each with its connections."""


def _plain_per_second(samples: int) -> float:
    requests = [post("/v1/diagnose", b'{"samples":%b}' % text) for text in texts_of(samples)]
    with serve_plain() as plain_port:
        drive(plain_port, cycle(requests), seconds=0.3)
        return drive(plain_port, cycle(requests), seconds=SECONDS).per_second


def stored() -> None:
    caption = (
        f"Readings at 25.6 kHz with rpm and bearing. Those of {RATE:,} samples get the whole envelope analysis. "
        "A JSON batch holds 256,000 samples, and a float32 one 1,280,000."
    )
    columns = "Database", "Samples", "Sent", "Connections", "Readings/s", "Plain", "Ratio", "p99", "API peak, MB"
    plain = {samples: _plain_per_second(samples) for samples in (SAMPLES, RATE)}
    with table(caption, *columns) as row:
        for database in DATABASES:
            with keyed(database) as api:
                for samples, theirs in plain.items():
                    senders = [Sender(api, f"asset-{samples}-{number}", samples) for number in range(ASSETS)]
                    for name, request, connections in LOADS if samples == SAMPLES else LOADS[::3]:
                        before = sum(sender.sent for sender in senders)
                        load = drive(port(api), map(request, cycle(senders)), connections=connections, seconds=SECONDS)
                        ours = load.per_second * (sum(sender.sent for sender in senders) - before) / load.requests
                        rates = round(ours), round(theirs), ratio(ours / theirs)
                        row(database, samples, name, connections, *rates, load.p99_ms / 1e3, peak_mb(api))
                    for sender in senders:
                        sender.check()


def mqtt() -> None:
    caption = "The same readings through a Mosquitto with its default settings, at QoS 1, until each has its answer."
    with (
        table(caption, "Samples", "Readings/s", "Plain", "Ratio") as row,
        Mosquitto.running(required) as broker,
        keyed(mqtt_url=broker.url) as api,
    ):
        for samples, count in ((SAMPLES, 960), (RATE, 320)):  # Mosquitto drops what is queued beyond 1,000.
            senders = [Sender(api, f"asset-{samples}-{number}", samples) for number in range(ASSETS)]
            _published_per_second(broker, senders, ASSETS)  # The bridge loads its kernels.
            ours, theirs = _published_per_second(broker, senders, count), _plain_per_second(samples)
            row(samples, round(ours), round(theirs), ratio(ours / theirs))
            for sender in senders:
                sender.check()


def _published_per_second(broker: Mosquitto, senders: list[Sender], count: int) -> float:
    messages = [(f"brinell/assets/{sender.name}/readings", sender.json()) for sender in islice(cycle(senders), count)]
    awaited = {(sender.name, sender.sent) for sender in senders}
    client, states = Client(CallbackAPIVersion.VERSION2), SimpleQueue()
    client.on_message = lambda _client, _data, message: states.put(orjson.loads(message.payload))
    client.connect("127.0.0.1", broker.port)
    client.subscribe("brinell/assets/+/state")
    client.loop_start()
    start = time.perf_counter()
    for topic, payload in messages:
        client.publish(topic, payload, qos=1)
    while awaited:
        state = states.get(timeout=60)
        awaited.discard((state["id"], state["readings"]))
    seconds = time.perf_counter() - start
    client.disconnect()
    client.loop_stop()
    return count / seconds


TABLES = (stored, mqtt)
