"""Where messages go, and who changed what."""

from typing import Annotated, get_args

import httpx
from fastapi import Query, Request, Response

from app.entry.dashboard.choices import EVERY
from app.entry.dashboard.rendering import page, page_router
from app.notifications import service as notifications
from app.notifications.schemas import ALARM_STATE_EVENTS, NewWebhook
from app.platform.audit import service as audit
from app.platform.audit.schemas import ChangeQuery
from app.platform.events.outbox import AlarmEvent, EventType
from app.platform.http.routing import Actor, CurrentRuntime, Policy

router = page_router()


@router.get("/notifications")
@Policy(needs="admin")
def notifications_page(request: Request, runtime: CurrentRuntime) -> Response:
    return page(
        request,
        "notifications.html",
        destinations=notifications.list_destinations(runtime, EVERY).items,
        webhooks=notifications.list_webhooks(runtime, EVERY).items,
        alarm_events=get_args(AlarmEvent),
        webhook_events=get_args(EventType),
        usual={"machines": [], "severity": "warning", "events": ALARM_STATE_EVENTS},
        allowed=sorted({httpx.URL(url).host for url in runtime.settings.webhook_allow}),  # A path may hold a token.
    )


@router.post("/webhooks")
def add_webhook_part(request: Request, runtime: CurrentRuntime, actor: Actor, new: NewWebhook) -> Response:
    return page(request, "webhook_added.html", webhook=notifications.add_webhook(runtime, actor, new))


@router.get("/audit")
def audit_page(request: Request, runtime: CurrentRuntime, query: Annotated[ChangeQuery, Query()]) -> Response:
    return page(request, "audit.html", changes=audit.list_changes(runtime.db, query), query=query)
