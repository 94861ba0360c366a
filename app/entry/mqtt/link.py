"""The connection to the broker: one lasting session at QoS 1, in which a message is acknowledged only when told."""

import queue
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from socket import IPPROTO_TCP, TCP_NODELAY
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import structlog
from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from app.errors import InvalidInputError
from app.platform.settings import Settings

_MOST_WAITING = 1000
"""A broker sends only a few unacknowledged messages at QoS 1. This bounds those at QoS 0."""
_NOT_IN_A_TOPIC = str.maketrans({character: quote(character) for character in "%+#"})

_log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Arrival:
    asset: str
    payload: bytes
    mid: int
    qos: int
    connection: int


class Link:
    def __init__(self, settings: Settings) -> None:
        if not settings.mqtt_url:
            raise InvalidInputError("No broker is set. Set BRINELL_MQTT_URL, such as mqtts://user:password@broker.")
        self.connections = 0
        """How many times it has connected."""
        self._prefix = settings.mqtt_prefix.rstrip("/")
        self._arrivals: queue.Queue[Arrival] = queue.Queue(_MOST_WAITING)
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, self._prefix.replace("/", "-"), clean_session=False, manual_ack=True
        )
        url = urlsplit(settings.mqtt_url)
        if url.username:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if url.scheme == "mqtts":
            client.tls_set_context(ssl.create_default_context())
        client.will_set(f"{self._prefix}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_subscribe, client.on_message = self._connected, self._subscribed, self._arrived
        client.on_connect_fail = lambda *_: _log.error("broker out of reach", host=url.hostname)
        client.on_socket_open = _send_at_once
        client.connect_async(url.hostname or "localhost", url.port or (8883 if url.scheme == "mqtts" else 1883), 30)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Connect, and connect again whenever the broker is lost, until the block ends."""
        self._client.loop_start()
        try:
            yield
        finally:
            self._arrivals.maxsize = 0  # Nothing will take from it now, so the network thread must not wait on it.
            self.take(0)
            self._client.publish(f"{self._prefix}/status", "offline", qos=1, retain=True)
            self._client.disconnect()
            self._client.loop_stop()

    def is_up(self) -> bool:
        return self._client.is_connected()

    def take(self, wait_s: float) -> list[Arrival]:
        """The messages that have arrived, waiting a while for the first."""
        taken = []
        with suppress(queue.Empty):
            taken.append(self._arrivals.get(timeout=wait_s))
            while len(taken) < _MOST_WAITING:
                taken.append(self._arrivals.get_nowait())
        return taken

    def acknowledge(self, arrival: Arrival) -> None:
        # On a later connection its number could name another message. The broker sends this one again instead.
        if arrival.connection == self.connections:
            self._client.ack(arrival.mid, arrival.qos)

    def send(self, asset: str, leaf: str, payload: str, *, retain: bool = False) -> MQTTMessageInfo:
        topic = f"{self._prefix}/assets/{asset.translate(_NOT_IN_A_TOPIC)}/{leaf}"
        return self._client.publish(topic, payload, qos=1, retain=retain)

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            _log.error("broker refused the connection", cause=str(reason))
            return
        self.connections += 1
        client.subscribe(f"{self._prefix}/assets/+/readings", qos=1)

    def _subscribed(self, client: Client, _data: Any, _mid: int, reasons: list[ReasonCode], _properties: Any) -> None:
        if reasons[0].is_failure:
            _log.error("broker refused the subscription", cause=str(reasons[0]))
            return
        client.publish(f"{self._prefix}/status", "online", qos=1, retain=True)
        _log.info("subscribed at the broker")

    def _arrived(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        asset = unquote(message.topic.removesuffix("/readings").rpartition("/")[2])
        self._arrivals.put(Arrival(asset, bytes(message.payload), message.mid, message.qos, self.connections))


def _send_at_once(_client: Client, _data: object, opened: Any) -> None:
    """An acknowledgement is four bytes, and the broker sends no more until it has them."""
    opened.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
