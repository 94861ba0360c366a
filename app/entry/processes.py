"""The service's processes. Each role imports only what it needs, and only once it has set its priority."""

import multiprocessing
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

import structlog

from app.errors import NotFoundError, UnavailableError
from app.files.isolation import stop_helpers
from app.platform import children
from app.platform.observability import logs
from app.platform.settings import from_environment

if TYPE_CHECKING:
    from fastapi import FastAPI

    from app.platform.runtime import Runtime

_WORKER_NICENESS = 10
"""On shared cores, diagnosis comes before training."""
_BACKLOG = 2048
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_log = structlog.get_logger()


def is_set_up() -> bool:
    """False where opening would make a new data directory, as in the wrong working directory."""
    settings = from_environment()
    return bool(settings.database_url) or settings.data_dir.is_dir()


@contextmanager
def opened(*, must_exist: bool = False, upgrade: bool = True) -> Iterator["Runtime"]:
    """A runtime for a command, its database upgraded. Trouble with storage becomes an error of one line."""
    from sqlalchemy.exc import DatabaseError

    from app.platform.runtime import Runtime
    from app.platform.storage.database import OUTAGES, cause_of
    from app.platform.storage.schema import migrate

    settings = from_environment()
    logs.configure(settings)
    if must_exist and not is_set_up():
        raise NotFoundError(f"There is no data directory at {settings.data_dir.resolve()}. Set BRINELL_DATA_DIR.")
    try:
        with closing(Runtime(settings)) as runtime:
            if upgrade:
                migrate(runtime.db)
            yield runtime
    except (*OUTAGES, DatabaseError) as error:
        where = "BRINELL_DATABASE_URL" if settings.database_url else "BRINELL_DATA_DIR"
        raise UnavailableError(f"The database cannot be used: {cause_of(error)}. Check it and {where}.") from None
    except OSError as error:
        raise UnavailableError(
            f"A file cannot be used: {error}. Check the path, its permissions and its disk."
        ) from None


def serve(
    host: str,
    port: int,
    workers: int,
    *,
    api_only: bool = False,
    on_listening: Callable[[str], None] = lambda url: None,
) -> None:
    """Run the API, and keep a job worker and the MQTT bridge running beside it."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))  # uvicorn raises it again once it has stopped.
    from_environment()  # Bad settings are told before the slow imports.
    with _listen(host, port) as listener, ExitStack() as stack:
        with opened() as runtime:
            runtime.blobs.keys("uploads")  # A wrong bucket or credential is best found now.
        others: list[children.Child] = []
        if not api_only:
            others.append(children.Child("worker", _new_worker_id()))
            if runtime.settings.mqtt_url:
                others.append(children.Child("mqtt"))
        stack.callback(_stop, others)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        _log.info("serving", url=url)
        on_listening(url)
        _run_uvicorn(listener, workers, others)


def work(worker_id: str | None = None, on_ready: Callable[[], None] = lambda: None) -> None:
    """Run a job worker until SIGTERM or Ctrl-C. `worker_id` is shared with the dead worker that this one replaces."""
    os.nice(_WORKER_NICENESS)  # Before any library starts a thread: threads inherit it, but do not follow it.
    stop = _stop_signal()
    with opened() as runtime:
        from app.entry import worker

        worker.work(runtime, worker_id or _new_worker_id(), stop, on_ready)
    stop_helpers()
    os._exit(0)  # A job's thread may still be computing. Its job is back in the queue.


def bridge(on_ready: Callable[[], None] = lambda: None) -> None:
    """Run the MQTT bridge until SIGTERM or Ctrl-C."""
    stop = _stop_signal()
    with opened() as runtime:
        from threadpoolctl import threadpool_limits

        from app.entry.mqtt.bridge import Bridge

        mqtt = Bridge(runtime)
        on_ready()
        with threadpool_limits(1):  # As in the API, so that a reading gets the same digits by either way in.
            mqtt.run(stop)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first.
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UnavailableError(f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _run_uvicorn(listener: socket.socket, workers: int, others: Sequence[children.Child]) -> None:
    """Answer in this process or, with several `workers`, in uvicorn's. `others` are asked to stop when it is."""
    import uvicorn
    from uvicorn.config import STARTUP_FAILURE
    from uvicorn.supervisors import Multiprocess

    settled, settling = multiprocessing.Pipe(duplex=False)

    def close_once_settled() -> None:
        with settling:
            for other in others:
                other.settled.wait()

    def stop_others() -> None:
        """At once, so that all share one grace, and none that the same signal ended is replaced."""
        for other in others:
            other.stop()

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            stop_others()
            await super().shutdown(sockets)

    class Supervisor(Multiprocess):
        def terminate_all(self) -> None:
            stop_others()
            super().terminate_all()

    threading.Thread(target=close_once_settled, name="settling", daemon=True).start()
    config = uvicorn.Config(
        partial(_application, settled),
        factory=True,
        workers=workers,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=75,  # Longer than clients and proxies keep an idle connection, so none races our close.
        timeout_graceful_shutdown=children.GRACE_S - 2,
        timeout_worker_healthcheck=60,  # On a busy machine, imports can hold the GIL for longer than the default.
    )
    if workers == 1:
        Server(config).run([listener])
        return
    supervisor = Supervisor(config, [listener])
    supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        raise UnavailableError("An API process could not start. The log above has the cause.")


def _application(settled: Connection) -> "FastAPI":
    """The API of one process. `settled` reaches its end once the worker and the bridge are ready."""
    from app.entry.api import create_app

    return create_app(companions_ready=settled.poll)


def _stop(others: list[children.Child]) -> None:
    for other in others:
        other.stop()
    for other in others:
        other.wait()


def _new_worker_id() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(4)}"


def _stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in _STOP_SIGNALS:
        # In a thread, because the handler may interrupt `stop.wait` while that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def _be_child(role: str, argument: str = "") -> None:
    children.follow_parent()
    if role == "worker":
        work(argument, children.report_ready)
    elif role == "mqtt":
        bridge(children.report_ready)
    else:
        from app.entry.warming import compile_kernels

        compile_kernels()


if __name__ == "__main__":
    _be_child(*sys.argv[1:])
