from datetime import timedelta
from email.utils import format_datetime

import orjson
import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook

from app.errors import InvalidInputError
from app.notifications import dispatcher, transports
from app.notifications.service import allowed_url
from app.platform.events.outbox import publish
from app.platform.events.tables import destinations
from app.platform.settings import Settings
from app.platform.storage.columns import now
from tests.support.in_process import refusal
from tests.support.plant import Point
from tests.support.receiver import receiving


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def api(start_api, receiver):
    return start_api(webhook_allow=receiver.url)


@pytest.fixture
def webhook(api, receiver):
    return api.call("POST", "/v1/webhooks", {"url": f"{receiver.url}/alarms"})


def deliver(api, *, due=True):
    """One round of a worker, and the webhook as it is then listed. `due` skips any backoff."""
    if due:
        with api.runtime.db.write() as connection:
            connection.execute(destinations.update().values(due_at=now()))
    for thread in api.runtime.part(dispatcher.Dispatcher).dispatch():
        thread.join()
    return api.call("GET", "/v1/webhooks")["items"][0]


def announce(api, *assets):
    with api.runtime.db.write() as connection:
        for asset in assets:
            publish(connection, "alarm.raised", asset, {"id": asset})


def announce_alarm(api, kind, alarm_id):
    with api.runtime.db.write() as connection:
        publish(connection, f"alarm.{kind}", "pump", {"id": alarm_id})


def due_at(api):
    with api.runtime.db.read() as connection:
        return connection.scalar(sa.select(destinations.c.due_at))


def backs_off(api, shortest_s, longest_s):
    """Whether the next delivery fails and is put off by a time in this range."""
    before = now()
    deliver(api)
    return before + timedelta(seconds=shortest_s) <= due_at(api) <= now() + timedelta(seconds=longest_s)


def test_an_alarms_life_arrives_signed_and_in_order(api, receiver, webhook):
    point = Point(api, "pömp")
    point.send(point.life())
    (alarm,) = point.alarms()
    api.call("POST", f"/v1/alarms/{alarm['id']}/acknowledge")
    listed = deliver(api)
    events = [Webhook(webhook["secret"]).verify(body, headers) for headers, body in receiver.requests]
    assert [event["type"] for event in events] == ["alarm.raised", "alarm.critical", "alarm.acknowledged"]
    assert {(event["asset"], event["data"]["raised_at"]) for event in events} == {("pömp", alarm["raised_at"])}
    assert listed["undelivered"] == 0
    assert "secret" not in listed


def test_an_event_is_undone_with_its_transaction(api, webhook):
    with api.runtime.db.write() as connection:
        publish(connection, "alarm.raised", "pump", {})
        connection.rollback()
    assert api.call("GET", "/v1/webhooks")["items"][0]["undelivered"] == 0


def test_events_outlast_an_outage_and_a_restart_with_their_ids_and_order(start_api, api, receiver, webhook):
    announce(api, "first", "second")
    receiver.answer = lambda event: (503, {})
    listed = [deliver(api) for _ in range(8)][-1]
    assert (listed["failures"], listed["undelivered"], listed["last_error"]) == (8, 2, "The receiver answered 503.")
    assert deliver(api, due=False)["failures"] == 8
    receiver.answer = lambda event: (200, {})
    assert deliver(start_api(webhook_allow=receiver.url))["failures"] == 0
    assert [event["asset"] for event in receiver.accepted] == ["first", "second"]
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 2


def test_an_event_that_is_always_refused_holds_up_no_other(api, receiver, webhook):
    announce(api, "odd", "pump")
    receiver.answer = lambda event: (400 if event["asset"] == "odd" else 200, {})
    assert [deliver(api) for _ in range(4)][-1]["undelivered"] == 1
    assert [event["asset"] for event in receiver.accepted] == ["pump"]


def test_a_refused_event_holds_up_the_rest_of_its_own_alarm_and_no_other(api, receiver, webhook):
    def named(event):
        return event["data"]["id"], event["type"].removeprefix("alarm.")

    receiver.answer = lambda event: (500 if named(event) == (1, "raised") else 200, {})
    announce_alarm(api, "raised", 1)
    announce_alarm(api, "critical", 1)
    for _ in range(7):
        deliver(api)
    announce_alarm(api, "closed", 1)
    announce_alarm(api, "raised", 2)
    assert [deliver(api) for _ in range(2)][-1]["undelivered"] == 3
    assert {named(orjson.loads(body)) for _, body in receiver.requests} == {(1, "raised"), (2, "raised")}
    receiver.answer = lambda event: (200, {})
    assert deliver(api)["undelivered"] == 0
    assert list(map(named, receiver.accepted)) == [(2, "raised"), (1, "raised"), (1, "critical"), (1, "closed")]


def test_a_worker_that_stalls_past_its_claim_sends_nothing(api, receiver, webhook, monkeypatch):
    announce(api, "pump")
    monkeypatch.setattr(dispatcher, "CLAIM", timedelta(0))
    assert (deliver(api)["undelivered"], receiver.requests) == (1, [])


def test_410_disables_a_webhook_and_enabling_it_loses_no_event(api, receiver, webhook):
    path = f"/v1/webhooks/{webhook['id']}"
    receiver.answer = lambda event: (410, {"retry-after": "0"})
    announce(api, "first")
    assert not webhook["disabled"]
    assert "410" in deliver(api)["last_error"]
    announce(api, "second")
    listed = deliver(api, due=False)
    assert (listed["disabled"], listed["undelivered"], len(receiver.requests)) == (True, 2, 1)
    assert "Enable it" in refusal(api.http.post(f"{path}/test"), 409)

    receiver.answer = lambda event: (200, {})
    api.call("POST", f"{path}/enable")
    assert not deliver(api, due=False)["disabled"]
    assert [event["asset"] for event in receiver.accepted] == ["first", "second"]
    refusal(api.http.post("/v1/webhooks/none/enable"), 404)


@pytest.mark.parametrize(
    ("status", "retry_after", "shortest_s", "longest_s"),
    [
        (429, "600", 600, 600),
        (503, timedelta(hours=1), 3590, 3601),
        (500, "9" * 400, 86400, 86400),
        (503, timedelta(hours=-1), 1, 1.2),
        (503, "soon", 1, 1.2),
        (503, "-5", 1, 1.2),
    ],
    ids=["seconds", "a date", "at most a day", "a past date", "nonsense", "negative"],
)
def test_retry_after_is_honoured(api, receiver, webhook, status, retry_after, shortest_s, longest_s):
    def header():
        return retry_after if isinstance(retry_after, str) else format_datetime(now() + retry_after, usegmt=True)

    receiver.answer = lambda event: (status, {"retry-after": header()})
    announce(api, "pump")
    assert backs_off(api, shortest_s, longest_s)


def test_a_receiver_that_never_finishes_its_answer_is_cut_off_and_tried_ever_more_rarely(
    api, receiver, webhook, monkeypatch
):
    assert 15 <= transports.TIMEOUT_S <= 30
    monkeypatch.setattr(transports, "TIMEOUT_S", 0.3)
    receiver.answer = lambda event: (None, {})
    announce(api, "pump")
    for backoff_s in (30, 120, 600, 1800, 1800):
        assert backs_off(api, backoff_s, 1.2 * backoff_s)
    listed = deliver(api, due=False)
    assert (listed["failures"], listed["last_error"]) == (5, "The receiver did not answer within 0.3 s.")


def test_a_webhook_that_is_being_sent_to_is_left_alone_by_other_workers(api, receiver, webhook):
    others = []
    receiver.answer = lambda event: others.append(dispatcher.Dispatcher(api.runtime).dispatch()) or (200, {})
    announce(api, "first", "second")
    assert (deliver(api)["undelivered"], others) == (0, [[], []])


def test_a_redirect_is_not_followed(api, receiver, webhook):
    with receiving() as other:
        receiver.answer = lambda event: (307, {"location": other.url})
        api.call("POST", f"/v1/webhooks/{webhook['id']}/test")
        assert "Redirects" in deliver(api)["last_error"]
        assert (len(receiver.requests), other.requests) == (1, [])


def test_nothing_goes_where_the_operator_has_not_allowed(start_api, api, receiver, webhook):
    with receiving() as other:
        assert "BRINELL_WEBHOOK_ALLOW" in refusal(api.http.post("/v1/webhooks", json={"url": other.url}), 422)
    announce(api, "pump")
    struck_off = start_api()
    assert "BRINELL_WEBHOOK_ALLOW" in deliver(struck_off)["last_error"]
    assert receiver.requests == []
    struck_off.call("DELETE", f"/v1/webhooks/{webhook['id']}")
    refusal(struck_off.http.post(f"/v1/webhooks/{webhook['id']}/test"), 404)


def test_a_url_is_allowed_only_at_or_under_an_entry():
    settings = Settings(webhook_allow="https://cmms.example/hooks, http://chat.example:81")
    for url in ("https://CMMS.example:443/hooks", "https://cmms.example/hooks/a?b=1", "http://chat.example:81/x"):
        assert allowed_url(settings, url).host in {"cmms.example", "chat.example"}
    for url in (
        "http://cmms.example/hooks",
        "https://cmms.example/hooks-admin",
        "https://cmms.example/hooks/../admin",
        "https://cmms.example/hooks/%2e%2e/admin",
        "https://cmms.example.other.example/hooks",
        "https://cmms.example@other.example/hooks",
        "http://chat.example/x",
        "http://[",
        "",
    ):
        with pytest.raises(InvalidInputError):
            allowed_url(settings, url)


def test_headers_are_sent_and_replaced_but_never_shown(api, receiver):
    url = receiver.url.replace("//", "//me:hunter2@")
    added = api.call("POST", "/v1/webhooks", {"url": url, "headers": {"X-Api-Key": " hunter2 ", "User-Agent": "Mill"}})
    path = f"/v1/webhooks/{added['id']}"
    shown = [added]
    for change in ({"severity": "warning"}, {"headers": {"X-Token": "hunter2b"}}):
        shown.append(api.call("PATCH", path, change))
        api.call("POST", f"{path}/test")
        shown.append(deliver(api))
    (first, body), (second, _) = receiver.requests
    assert (first["x-api-key"], first["user-agent"]) == ("hunter2", "Mill")
    assert (second["x-token"], second["user-agent"], "x-api-key" in second) == ("hunter2b", "Brinell", False)
    assert Webhook(added["secret"]).verify(body, first)["type"] == "webhook.test"
    assert (added["headers"], shown[-1]["headers"]) == (["user-agent", "x-api-key"], ["x-token"])
    assert "hunter2" not in str([shown, api.call("GET", "/v1/audit")])


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "hunter2.example"},
        {"X_Original_URL": "/hunter2"},
        {"Webhook-Signature": "hunter2"},
        {"Content-Length": "hunter2"},
        {"Authorization": "hunter2\r\nHost: other.example"},
        {"Authorization": "hünter2 hunter2"},
        {"Authorization: Bearer hunter2": ""},
    ],
)
def test_a_header_that_would_break_or_divert_the_request_is_refused_unquoted(api, receiver, headers):
    detail = refusal(api.http.post("/v1/webhooks", json={"url": receiver.url, "headers": headers}), 422)
    assert detail.startswith("headers: ")
    assert "hunter2" not in detail


def test_a_webhook_hears_only_of_its_machines_and_severity(api, receiver):
    routing = {"machines": ["Line 2 *", "Fan [a]", "lone"], "severity": "critical"}
    api.call("POST", "/v1/webhooks", {"url": receiver.url, "events": ["alarm.raised", "asset.state"]} | routing)
    with api.runtime.db.write() as connection:
        for asset, machine, severity in [
            ("by pattern", "Line 2 pump", "critical"),
            ("too mild", "Line 2 pump", "warning"),
            ("elsewhere", "Line 20 pump", "critical"),
            ("by name", "Fan [a]", "critical"),
            ("lone", None, "critical"),
            ("other", None, "critical"),
        ]:
            publish(connection, "alarm.raised", asset, {"id": asset, "machine": machine, "severity": severity})
        publish(connection, "asset.state", "state", {"machine": "Line 2 fan"})
        publish(connection, "asset.state", "state elsewhere", {"machine": "Line 3 fan"})
    deliver(api)
    assert [event["asset"] for event in receiver.accepted] == ["by pattern", "by name", "lone", "state"]


def test_an_alarm_stays_in_order_when_its_strongest_point_changes(api, receiver, webhook):
    receiver.answer = lambda event: (500 if event["type"] == "alarm.raised" else 200, {})
    with api.runtime.db.write() as connection:
        publish(connection, "alarm.raised", "drive-end", {"id": 1})
        publish(connection, "alarm.closed", "free-end", {"id": 1})
    assert [deliver(api) for _ in range(5)][-1]["undelivered"] == 2
