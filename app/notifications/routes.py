from typing import Annotated

from fastapi import Query

from app.notifications import service
from app.notifications.schemas import (
    Destination,
    DestinationRouting,
    NewWebhook,
    Webhook,
    WebhookChange,
    WebhookWithSecret,
)
from app.platform.http.routing import Actor, CurrentRuntime, Policy, Router
from app.platform.names import Name
from app.platform.storage.paging import Page, Paging

router = Router(prefix="/v1", tags=["Notifications"])


@router.get("/destinations")
@Policy(needs="admin")
def list_destinations(runtime: CurrentRuntime, paging: Annotated[Paging, Query()]) -> Page[Destination]:
    """Where the operator has messages sent, with what each is sent and how its deliveries are going."""
    return service.list_destinations(runtime, paging)


@router.get("/destinations/{name}")
@Policy(needs="admin")
def get_destination(runtime: CurrentRuntime, name: Name) -> Destination:
    """What a destination is sent, and how its deliveries are going."""
    return service.look_up_destination(runtime, name)


@router.patch("/destinations/{name}")
def route_destination(runtime: CurrentRuntime, actor: Actor, name: Name, body: DestinationRouting) -> Destination:
    """Choose what a destination is sent. A field that is left out stays as it is."""
    return service.route_destination(runtime, actor, name, body)


@router.post("/destinations/{name}/test", status_code=204)
def test_destination(runtime: CurrentRuntime, name: Name) -> None:
    """Queue a test message. Once the destination's `attempted_at` has moved on, `last_error` is the outcome."""
    service.test_destination(runtime, name)


@router.delete("/destinations/{name}", status_code=204)
def delete_destination(runtime: CurrentRuntime, actor: Actor, name: Name) -> None:
    """Forget a destination that the operator has taken out, and the events that wait for it."""
    service.delete_destination(runtime, actor, name)


@router.post("/webhooks", status_code=201)
def add_webhook(runtime: CurrentRuntime, actor: Actor, body: NewWebhook) -> WebhookWithSecret:
    """Have events posted to a URL, signed as Standard Webhooks."""
    return service.add_webhook(runtime, actor, body)


@router.get("/webhooks")
@Policy(needs="admin")
def list_webhooks(runtime: CurrentRuntime, paging: Annotated[Paging, Query()]) -> Page[Webhook]:
    """Webhooks, with how their deliveries are going."""
    return service.list_webhooks(runtime, paging)


@router.patch("/webhooks/{webhook_id}")
def change_webhook(runtime: CurrentRuntime, actor: Actor, webhook_id: Name, body: WebhookChange) -> Webhook:
    """Change a webhook's routing, or replace its headers. A field that is left out stays as it is."""
    return service.change_webhook(runtime, actor, webhook_id, body)


@router.post("/webhooks/{webhook_id}/test", status_code=204)
def send_test(runtime: CurrentRuntime, webhook_id: Name) -> None:
    """Queue a `webhook.test` event for this webhook."""
    service.test_webhook(runtime, webhook_id)


@router.post("/webhooks/{webhook_id}/enable", status_code=204)
def enable_webhook(runtime: CurrentRuntime, actor: Actor, webhook_id: Name) -> None:
    """Resume deliveries to a webhook that was disabled by a 410 from its receiver."""
    service.enable_webhook(runtime, actor, webhook_id)


@router.delete("/webhooks/{webhook_id}", status_code=204)
def delete_webhook(runtime: CurrentRuntime, actor: Actor, webhook_id: Name) -> None:
    """Delete a webhook and the events that wait for it."""
    service.delete_webhook(runtime, actor, webhook_id)
