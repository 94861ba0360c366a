import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from app.alarms.schemas import Severity
from app.platform.events.outbox import AlarmEvent, EventType
from app.platform.inputs import StrictModel
from app.platform.names import Text

ALARM_STATE_EVENTS: list[EventType] = [
    "alarm.raised",
    "alarm.critical",
    "alarm.acknowledged",
    "alarm.shelved",
    "alarm.closed",
]
"""What a webhook is sent by default."""
_RESERVED_HEADER = re.compile(
    r"host|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|forwarded|(content|webhook|proxy)-.*"
    r"|x-(forwarded-.*|host|original-.*|rewrite-url|http-method.*|method-override)"
)
"""Those that frame or sign a request, or with which a proxy would take it outside the allowed URL."""


def _checked_headers(headers: dict[str, str]) -> dict[str, str]:
    """With names in lower case. No error quotes a header, since a name that is not valid may hold its value."""
    checked = {name.lower(): value.strip() for name, value in headers.items()}
    for name, value in checked.items():
        if not re.fullmatch(r"[a-z0-9_.-]{1,100}", name):
            raise ValueError("a header's name is letters, digits and hyphens, such as Authorization")
        if _RESERVED_HEADER.fullmatch(name.replace("_", "-")):
            raise ValueError(f"{name} cannot be set, since it frames, signs or routes the request")
        if not re.fullmatch(r"[ -~]{1,8000}", value):
            raise ValueError(f"the value of {name} must be one line of ASCII, of at most 8,000 characters")
    return checked


_Once = AfterValidator(lambda items: list(dict.fromkeys(items)))


class Routing(StrictModel):
    machines: Annotated[list[Annotated[Text, Field(min_length=1, max_length=128)]], _Once] = Field(
        [],
        max_length=1000,
        description="Names, or patterns such as `Line 2 *`. Empty for all. A point of no machine goes by its own id.",
    )
    severity: Severity = Field("warning", description="The least that an alarm must have.")


class WebhookChange(Routing):
    events: Annotated[list[EventType], _Once] = Field(ALARM_STATE_EVENTS, min_length=1, max_length=100)
    headers: Annotated[dict[str, str], AfterValidator(_checked_headers)] = Field(
        {}, max_length=20, repr=False, description="Sent with each request. Their values are never shown."
    )


class NewWebhook(WebhookChange):
    url: Text = Field(description="At or under one of the URLs in BRINELL_WEBHOOK_ALLOW.")


class DestinationRouting(Routing):
    events: Annotated[list[AlarmEvent], _Once] = Field(
        ["alarm.raised", "alarm.diagnosed", "alarm.critical", "alarm.closed"], max_length=100
    )
    blind_points: bool = Field(
        True, description="Also tell of points that cannot be monitored, whatever `severity` is."
    )


class _Delivery(BaseModel):
    machines: list[str]
    severity: Severity
    undelivered: int = Field(description="Events that are waiting.")
    attempted_at: datetime | None = Field(description="When the last attempt ended.")
    failures: int = Field(description="Attempts that failed since the last delivery.")
    last_error: str | None = Field(description="Null if the last attempt succeeded.")


class Webhook(_Delivery):
    id: str
    url: str = Field(description="Without its password.")
    events: list[EventType]
    headers: list[str] = Field(description="Their names.")
    created_by: str
    created_at: datetime
    disabled: bool = Field(description="Its receiver answered 410 Gone, so nothing is sent until it is enabled.")


class WebhookWithSecret(Webhook):
    secret: str = Field(description="For checking signatures. It is not shown again.")


class Destination(_Delivery):
    name: str
    service: str | None = Field(description="Its URL's scheme. Null if BRINELL_DESTINATIONS no longer names it.")
    events: list[AlarmEvent]
    blind_points: bool
