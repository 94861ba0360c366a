"""Webhooks, and the destinations of messages.

Only the operator decides where anything can go. A key holder may add a webhook under an allowed URL. A destination is
named in the settings, and a key holder chooses only its routing: an Apprise URL can name other hosts and local files
in ways that differ by service, so none is taken from a request.
"""

import base64
import secrets
import uuid
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import unquote

import httpx
import sqlalchemy as sa

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.notifications.schemas import (
    Destination,
    DestinationRouting,
    NewWebhook,
    Webhook,
    WebhookChange,
    WebhookWithSecret,
)
from app.platform.audit import service as audit
from app.platform.events.outbox import enqueue
from app.platform.events.tables import IS_DISABLED, IS_NAMED, IS_WEBHOOK, NAMED, destinations, outbox
from app.platform.runtime import Runtime
from app.platform.settings import Settings
from app.platform.storage.columns import now
from app.platform.storage.paging import Page, Paging, page_of

MOST_WEBHOOKS = 100
"""Each adds a row to the transaction of every alarm."""
CLAIM = timedelta(seconds=40)
"""How long other workers leave a claimed destination alone: one attempt, and time to store its outcome."""
TEST = "destination.test"
"""The event of a test message. It is tried once."""

_BLIND_POINT_EVENTS = ["asset.state", "asset.deleted"]
_WAITING = sa.select(sa.func.count()).where(outbox.c.destination == destinations.c.id).scalar_subquery()
_LISTED = sa.select(destinations, _WAITING.label("undelivered"), IS_DISABLED.label("disabled"))


def add_webhook(runtime: Runtime, actor: str, new: NewWebhook) -> WebhookWithSecret:
    url, webhook_id = allowed_url(runtime.settings, new.url), uuid.uuid4().hex
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    with runtime.db.write() as connection:
        if (connection.scalar(sa.select(sa.func.count()).where(IS_WEBHOOK)) or 0) >= MOST_WEBHOOKS:
            raise ConflictError(f"There are {MOST_WEBHOOKS} webhooks already, which is the limit. Delete one.")
        row = _new_row(webhook_id, actor) | new.model_dump() | {"url": str(url), "secret": secret}
        connection.execute(destinations.insert(), row)
        # The host alone: many services put a token in the path.
        audit.record(connection, actor, "webhook.create", webhook_id, host=url.host)
        return WebhookWithSecret(**dict(_webhook(_listed(connection, webhook_id))), secret=secret)


def list_webhooks(runtime: Runtime, paging: Paging) -> Page[Webhook]:
    with runtime.db.read() as connection:
        return page_of(
            connection, _LISTED.where(IS_WEBHOOK), [destinations.c.created_at, destinations.c.id], paging, _webhook
        )


def change_webhook(runtime: Runtime, actor: str, webhook_id: str, change: WebhookChange) -> Webhook:
    """Set the fields that were sent. Events that wait already are still delivered."""
    with runtime.db.write() as connection:
        _lock(connection, webhook_id)
        if given := change.model_dump(exclude_unset=True):
            connection.execute(destinations.update().filter_by(id=webhook_id).values(given))
        webhook = _webhook(_listed(connection, webhook_id))
        audit.record(connection, actor, "webhook.update", webhook_id, **webhook.model_dump(include=set(given)))
    return webhook


def test_webhook(runtime: Runtime, webhook_id: str) -> None:
    with runtime.db.write() as connection:
        if _lock(connection, webhook_id).disabled:
            raise ConflictError("The webhook is disabled. Enable it first.")
        enqueue(connection, [webhook_id], "webhook.test", "", {})


def enable_webhook(runtime: Runtime, actor: str, webhook_id: str) -> None:
    """Resume deliveries to a disabled webhook, starting with the events that wait for it."""
    with runtime.db.write() as connection:
        if _lock(connection, webhook_id).disabled:
            resume = destinations.update().values(due_at=now(), failures=0, last_error=None)
            connection.execute(resume.where(destinations.c.id == webhook_id))
            audit.record(connection, actor, "webhook.enable", webhook_id)


def delete_webhook(runtime: Runtime, actor: str, webhook_id: str) -> None:
    with runtime.db.write() as connection:
        _lock(connection, webhook_id)
        connection.execute(destinations.delete().where(destinations.c.id == webhook_id))
        audit.record(connection, actor, "webhook.delete", webhook_id)


def register_destinations(runtime: Runtime) -> None:
    """Start to queue events, by the default routing, for each destination in the settings that has no row yet."""
    with runtime.db.read() as connection:
        known = set(connection.scalars(sa.select(destinations.c.id).where(IS_NAMED)))
    if new := sorted({NAMED + name for name in runtime.settings.destinations} - known):
        rows = [_new_row(each, "brinell") | _columns(DestinationRouting()) for each in new]
        with runtime.db.write() as connection:
            connection.execute(runtime.db.insert(destinations).on_conflict_do_nothing(), rows)


def list_destinations(runtime: Runtime, paging: Paging) -> Page[Destination]:
    register_destinations(runtime)
    with runtime.db.read() as connection:
        shown = partial(_destination, runtime.settings)
        return page_of(connection, _LISTED.where(IS_NAMED), [destinations.c.id], paging, shown)


def look_up_destination(runtime: Runtime, name: str) -> Destination:
    register_destinations(runtime)
    with runtime.db.read() as connection:
        return _destination(runtime.settings, _named(connection, name))


def route_destination(runtime: Runtime, actor: str, name: str, change: DestinationRouting) -> Destination:
    """Set the fields that were sent. Events that wait already are still delivered."""
    register_destinations(runtime)
    given = change.model_dump(exclude_unset=True)
    with runtime.db.write() as connection:
        routing = _routing(_named(connection, name, lock=True)).model_copy(update=given)
        connection.execute(destinations.update().filter_by(id=NAMED + name).values(_columns(routing)))
        audit.record(connection, actor, "destination.update", name, **given)
        return _destination(runtime.settings, _named(connection, name))


def test_destination(runtime: Runtime, name: str) -> None:
    """Queue a test message, and cut short a backoff that is too long to be a worker's claim."""
    register_destinations(runtime)
    with runtime.db.write() as connection:
        if _named(connection, name, lock=True)["due_at"] > now() + CLAIM:
            connection.execute(destinations.update().filter_by(id=NAMED + name).values(due_at=now()))
        enqueue(connection, [NAMED + name], TEST, "", {})


def delete_destination(runtime: Runtime, actor: str, name: str) -> None:
    """Forget a destination that the settings no longer name, with the events that wait for it."""
    if name in runtime.settings.destinations:
        raise ConflictError(f"BRINELL_DESTINATIONS still names {name!r}. The operator must take it out first.")
    with runtime.db.write() as connection:
        _named(connection, name, lock=True)
        connection.execute(destinations.delete().filter_by(id=NAMED + name))
        audit.record(connection, actor, "destination.delete", name)


def allowed_url(settings: Settings, url: str) -> httpx.URL:
    """`url`, parsed by the library that will request it, if it is at or under an allowed one."""
    try:
        parsed = httpx.URL(url)
        segments = unquote(parsed.path).replace("\\", "/").split("/")
        traverses = any(each.startswith("..") for each in segments)  # The receiver might decode and resolve these.
        if not traverses and any(_is_under(parsed, httpx.URL(base)) for base in settings.webhook_allow):
            return parsed
    except (httpx.InvalidURL, ValueError):
        raise InvalidInputError("url is not a valid URL. Give one such as https://cmms.example.com/alarms.") from None
    raise InvalidInputError(
        "Webhooks may not be sent to this URL. The operator can add it to BRINELL_WEBHOOK_ALLOW, for API and workers."
    )


def _is_under(url: httpx.URL, base: httpx.URL) -> bool:
    same_server = (url.scheme, url.raw_host, url.port) == (base.scheme, base.raw_host, base.port)
    return same_server and f"{url.path}/".startswith(f"{base.path.rstrip('/')}/")


def _new_row(destination_id: str, actor: str) -> dict[str, Any]:
    return {"id": destination_id, "created_by": actor, "created_at": now(), "failures": 0, "due_at": now()}


def _listed(connection: sa.Connection, destination_id: str) -> sa.RowMapping:
    return connection.execute(_LISTED.where(destinations.c.id == destination_id)).mappings().one()


def _webhook(row: sa.RowMapping) -> Webhook:
    url = httpx.URL(row["url"])
    shown = url.copy_with(username=url.username, password="hidden") if url.password else url
    return Webhook(**{**row, "url": str(shown), "headers": sorted(row["headers"])})


def _columns(routing: DestinationRouting) -> dict[str, Any]:
    events = [*routing.events, *(_BLIND_POINT_EVENTS if routing.blind_points else ())]
    return {"events": events, "machines": routing.machines, "severity": routing.severity}


def _routing(row: sa.RowMapping) -> DestinationRouting:
    of_alarms = [kind for kind in row["events"] if kind not in _BLIND_POINT_EVENTS]
    return DestinationRouting(
        events=of_alarms, blind_points=of_alarms != row["events"], machines=row["machines"], severity=row["severity"]
    )


def _destination(settings: Settings, row: sa.RowMapping) -> Destination:
    name = row["id"].removeprefix(NAMED)
    url = settings.destinations.get(name)
    service = None if url is None else url.get_secret_value().partition("://")[0]
    return Destination(**{**row, **dict(_routing(row))}, name=name, service=service)


def _named(connection: sa.Connection, name: str, *, lock: bool = False) -> sa.RowMapping:
    query = _LISTED.where(destinations.c.id == NAMED + name)
    if (row := connection.execute(query.with_for_update() if lock else query).mappings().first()) is None:
        raise NotFoundError(f"There is no destination {name!r}. The operator names them in BRINELL_DESTINATIONS.")
    return row


def _lock(connection: sa.Connection, webhook_id: str) -> sa.Row[bool]:
    """Lock a webhook's row, and give its `disabled`."""
    query = sa.select(IS_DISABLED.label("disabled")).where(IS_WEBHOOK, destinations.c.id == webhook_id)
    if (row := connection.execute(query.with_for_update()).first()) is None:
        raise NotFoundError(f"There is no webhook {webhook_id!r}.")
    return row
