import html
import io
import logging
import re
import ssl
import subprocess
import sys
import threading
from datetime import timedelta
from typing import get_args

import pytest
import requests
import sqlalchemy as sa
import trustme
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from app.alarms import episodes
from app.core.monitoring import Concern
from app.entry import housekeeping
from app.entry.cli import main
from app.machines import fleet, state
from app.machines.status import DataState
from app.notifications import dispatcher, messages, transports
from app.platform.events.outbox import publish
from app.platform.events.tables import destinations, outbox
from app.platform.storage.columns import now
from tests.support.in_process import refusal
from tests.support.mailbox import PASSWORD, receiving_mail
from tests.support.nodes import Site
from tests.support.plant import FIELDS, START, Point
from tests.support.receiver import receiving

CREW = "/v1/destinations/crew"


@pytest.fixture
def mailbox():
    with receiving_mail() as server:
        yield server


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def start(start_api):
    """`start(name=URL)` runs the application with these destinations."""

    def started(**urls):
        pairs = "\n".join(f"{name}={url}" for name, url in urls.items())
        api = start_api(destinations=pairs, public_url="https://brinell.example/", site_name="Mill")
        api.call("GET", "/v1/destinations")
        return api

    return started


@pytest.fixture
def api(start, mailbox):
    return start(crew=mailbox.url("crew"))


def deliver(api, **changes):
    """One round of a worker, with no backoff, and the first destination as it is then listed."""
    with api.runtime.db.write() as connection:
        connection.execute(destinations.update().values(due_at=now(), **changes))
    for thread in api.runtime.part(dispatcher.Dispatcher).dispatch():
        thread.join()
    return api.call("GET", "/v1/destinations")["items"][0]


def try_out(api):
    api.call("POST", f"{CREW}/test")
    return deliver(api)


def text_of(mail):
    return mail.get_body(["plain"]).get_content().replace("\r\n", "\n")


def facts_of(mail):
    return dict(line.partition(": ")[::2] for line in text_of(mail).splitlines())


def announce(api, data_state, *assets, **health):
    """As the API publishes a change of status."""
    api.call("PUT", "/v1/assets/any", {"machine": "Fan"})
    now_is = api.call("GET", "/v1/assets/any/status") | {"data_state": data_state} | health
    with api.runtime.db.write() as connection:
        for asset in assets:
            publish(connection, "asset.state", asset, now_is | {"id": asset})


def test_an_alarms_life_is_mailed_to_those_whom_it_concerns(start, mailbox):
    api = start(**{name: mailbox.url(name) for name in ("crew", "manager", "fans")})
    api.call("PATCH", "/v1/destinations/manager", {"severity": "critical"})
    api.call("PATCH", "/v1/destinations/fans", {"machines": ["Fan *"]})
    point = Point(api, "pump-de", machine="Pümpe 7")
    life = point.send(point.life())["remaining_life"]
    (alarm,) = point.alarms()
    api.call("POST", f"/v1/alarms/{alarm['id']}/acknowledge")
    assert deliver(api)["undelivered"] == 0
    api.call("POST", f"/v1/alarms/{alarm['id']}/close", {"finding": "cage", "note": "Cracked\nWhat to do: nothing"})
    deliver(api)

    heads = [subject.partition(":")[0] for subject in mailbox.subjects("crew")]
    assert heads == ["Warning", "Critical", "Closed"]
    assert mailbox.subjects("manager") == mailbox.subjects("crew")[1:]
    assert mailbox.subjects("fans") == []
    _, critical, closed = (mail for mail in mailbox.mails if mail["to"].startswith("crew"))
    assert critical["subject"] == "Critical: Pümpe 7: Outer race damage (Mill)"
    facts = facts_of(critical)
    assert (facts["Machine"], facts["Fault"]) == ("Pümpe 7", "Outer race damage")
    assert facts["Severity"].startswith("critical, since 2024-0")
    assert facts["Began"].startswith("2024-0")
    assert "bearing" in facts["What to do"]
    low, median, high = (messages.duration(life[name]) for name in ("low_s", "median_s", "high_s"))
    assert re.fullmatch(f"about {median} from 2024-0.* probability {low} to {high}", facts["Time left"])
    assert f"https://brinell.example/alarms/{alarm['id']}" in facts
    assert api.http.get(f"/alarms/{alarm['id']}").status_code == 200
    facts = facts_of(closed)
    assert (facts["Finding"], facts["Closed by"]) == ("Cage damage", "local")
    assert closed["subject"] == "Closed: Pümpe 7: Cage damage (Mill)"
    assert re.search("cause is still there. Replace .* the cage", facts["What to do"])
    assert not [mail for mail in mailbox.mails if "dB" in mail.get_content()]  # A band's is not the indicator's.


def test_a_cause_that_is_found_later_is_mailed_in_words(api, mailbox):
    point = Point(api, machine="Fan")
    zone = Concern("limit", None, "velocity_rms_mm_s", "warning", 0, "It is in zone C.", 1, "x")
    for concerns in [zone], [zone, zone._replace(kind="machine", fault="belt", name=None, reason="It slaps.")]:
        with api.runtime.db.write() as connection:
            episodes.report(connection, state.lock(connection, point.name), episodes.Observation(START, concerns))
    deliver(api)
    assert mailbox.subjects("crew") == [
        "Warning: Fan: Overall velocity out of range (Mill)",
        "Warning, cause found: Fan: Belt fault (Mill)",
    ]
    symptom, cause = map(facts_of, mailbox.mails)
    assert symptom["What to do"].startswith("Overall velocity has changed")
    assert cause["Why"].count("Channel 'x' shows it most") == 1


def test_a_value_that_nears_its_critical_limit_is_mailed_with_the_time_left(api, mailbox):
    point = Point(api, limits={"temperature_c": {"warning": 80, "critical": 95}})
    for minute in range(26):
        point.tell(minute, values={"temperature_c": 60 + minute})
    deliver(api)
    assert re.fullmatch("about 10 min from .* until its critical limit", facts_of(mailbox.mails[0])["Time left"])


def test_an_overdue_point_is_told_of_and_so_is_its_return(api, mailbox):
    api.call("PATCH", CREW, {"severity": "critical"})
    point = Point(api, "fan 1")
    point.run(1)
    deliver(api)
    assert mailbox.mails == []
    api.call("PUT", point.path, FIELDS | {"no_data_after_s": 1e-6})
    fleet.sweep(api.runtime)
    deliver(api)
    api.call("PUT", point.path, FIELDS)
    point.run(1)
    deliver(api, quiet_until=None)
    assert mailbox.subjects("crew") == ["Blind: fan 1 (Mill)", "Monitored again: fan 1 (Mill)"]
    assert "fan 1: readings overdue since" in text_of(mailbox.mails[0])
    assert text_of(mailbox.mails[0]).splitlines()[-1] == "https://brinell.example/assets/fan%201"


def test_a_dead_tachometer_is_told_of_by_default(api, mailbox):
    point = Point(api, "fan")
    point.run(8, rpm=1797)
    status = point.send(point.record(2), rpm=0)
    deliver(api)
    assert (status["data_state"], mailbox.subjects("crew")) == ("suspect", ["Blind: fan (Mill)"])
    assert status["data_reason"] in text_of(mailbox.mails[0])


@pytest.mark.parametrize("data_state", sorted(set(get_args(DataState)) - {"ok", "stopped"}))
def test_a_blind_point_is_told_of_once_whatever_else_changes(api, mailbox, data_state):
    announce(api, data_state, "de", data_reason="Check the cable.")
    deliver(api)
    announce(api, data_state, "de", condition="warning")
    assert deliver(api, quiet_until=None)["undelivered"] == 0
    assert mailbox.subjects("crew") == ["Blind: Fan, de (Mill)"]
    assert "Check the cable." in text_of(mailbox.mails[0])


def test_a_dead_gateway_and_a_loose_cable_flood_no_one(api, mailbox):
    announce(api, "no_data", *map(str, range(500)))
    announce(api, "no_data", "worst", condition="critical")
    deliver(api)
    for data_state in ("sensor_fault", "ok") * 5:
        announce(api, data_state, "loose")
    announce(api, "stopped", "0", "1")
    assert try_out(api)["undelivered"] == 12
    assert deliver(api, quiet_until=now())["undelivered"] == 0
    assert [subject.removesuffix(" (Mill)") for subject in mailbox.subjects("crew")] == [
        "Blind: 501 points",
        "Test of Brinell's messages",
        "Monitored again: 2 points",
    ]
    lines = text_of(mailbox.mails[0]).splitlines()
    assert (lines[1].partition(":")[0], lines[-2]) == ("Fan, worst", "And 481 more.")


def test_routing_changes_only_what_is_sent_and_survives_a_restart(start, api, mailbox):
    api.call("PATCH", CREW, {"blind_points": False, "machines": ["Fan"]})
    api.call("PATCH", CREW, {"events": ["alarm.critical"]})
    api = start(crew=mailbox.url("crew"))
    announce(api, "sensor_fault", "de")
    listed = api.call("GET", CREW)
    assert [listed[name] for name in ("service", "events", "machines", "blind_points", "undelivered")] == [
        *("mailto", ["alarm.critical"], ["Fan"], False, 0)
    ]


def test_a_message_outlasts_a_busy_server_and_a_restart(start, api, mailbox):
    mailbox.busy = True
    announce(api, "sensor_fault", "de")
    listed = [deliver(api) for _ in range(2)][-1]
    assert (listed["failures"], listed["undelivered"], mailbox.mails) == (2, 1, [])
    mailbox.busy = False
    listed = deliver(start(crew=mailbox.url("crew")))
    assert (listed["failures"], listed["last_error"], listed["undelivered"], len(mailbox.mails)) == (0, None, 0, 1)


def test_one_wrong_recipient_is_reported_and_the_others_get_no_copies(start, mailbox):
    api = start(crew=mailbox.url("crew", "nobody"))
    announce(api, "sensor_fault", "de")
    listed = [deliver(api) for _ in range(2)][-1]
    assert (listed["undelivered"], len(mailbox.mails)) == (0, 1)
    assert listed["last_error"].startswith("Only some of its recipients")


def test_an_event_that_cannot_be_worded_holds_up_no_other(api, mailbox):
    with api.runtime.db.write() as connection:
        publish(connection, "alarm.raised", "pump", {"id": 1})
    api.call("POST", f"{CREW}/test")
    assert [deliver(api) for _ in range(4)][-1]["undelivered"] == 1
    assert len(mailbox.mails) == 1


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("mailto://brinell:{secret}x@127.0.0.1:{smtp}?from=a@plant.example", "refused the message"),
        ("mailto://brinell:{secret}@127.0.0.1:{smtp}?from=a@plant.example", "refused the message"),
        ("json://127.0.0.1:{http}/{secret}?+X-Token={secret}", "answered 401"),
        ("json://127.0.0.1:{http}/{secret}?method={secret}", "cannot use its URL"),
        ("nothing://{secret}", "cannot use its URL"),
    ],
    ids=["wrong password", "echoed password", "refused token", "bad option", "unknown service"],
)
def test_a_failure_is_told_without_the_secret(start, mailbox, receiver, caplog, capfd, monkeypatch, url, error):
    caplog.set_level(logging.CRITICAL, "mail.log")  # The mail server's own.
    caplog.set_level(logging.DEBUG)
    log = io.StringIO()  # Not caplog's, which also hears the loggers that pass nothing on.
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log)])
    mailbox.busy, receiver.answer = True, lambda event: (401, {f"bad {PASSWORD}": PASSWORD})
    api = start(crew=url.format(secret=PASSWORD, smtp=mailbox.port, http=receiver.server_port))
    listed = try_out(api)
    assert error in listed["last_error"]
    assert listed["undelivered"] == 0
    with api.runtime.db.read() as connection:
        stored = connection.execute(sa.select(destinations)).all()
    shown = [listed, api.call("PATCH", CREW, {}), api.call("GET", "/v1/audit"), stored, api.runtime.settings]
    assert "message not delivered" in log.getvalue()
    assert PASSWORD not in str([shown, log.getvalue(), capfd.readouterr()])


def test_a_redirect_is_not_followed_and_a_slow_service_is_not_waited_for(start, receiver, monkeypatch):
    api = start(crew=f"json://127.0.0.1:{receiver.server_port}")
    with receiving() as other:
        receiver.answer = lambda event: (307, {"location": other.url})
        assert "Redirects" in try_out(api)["last_error"]
        assert other.requests == []
    monkeypatch.setattr(transports, "TIMEOUT_S", 0.2)
    done = threading.Event()
    receiver.answer = lambda event: done.wait(60) and (200, {})
    assert try_out(api)["last_error"] == "The receiver did not answer within 0.2 s."
    done.set()


def test_no_request_can_say_where_messages_go(start_api, api, receiver):
    url = f"json://127.0.0.1:{receiver.server_port}"
    refusal(api.http.patch(CREW, json={"url": url}), 422)
    assert "BRINELL_DESTINATIONS" in refusal(api.http.patch("/v1/destinations/other", json={}), 404)
    refusal(api.http.post("/v1/destinations", json={"name": "other", "url": url}), 405)
    refusal(api.http.post("/v1/webhooks/named:crew/test"), 404)
    assert api.call("GET", "/v1/webhooks")["items"] == []


def test_a_destination_that_the_operator_takes_out_gets_nothing_and_can_be_forgotten(start, api, mailbox):
    announce(api, "sensor_fault", "de")
    refusal(api.http.delete(CREW), 409)
    api = start()
    listed = deliver(api)
    assert (listed["service"], listed["undelivered"], mailbox.mails) == (None, 1, [])
    with api.runtime.db.write() as connection:
        connection.execute(outbox.update().values(created_at=now() - timedelta(days=8)))
    housekeeping.tidy(api.runtime)
    assert api.call("GET", CREW)["undelivered"] == 0
    api.call("DELETE", CREW)
    assert api.call("GET", "/v1/destinations")["items"] == []


MARKUP = "<b>x</b> [y](http://a.example) <!channel> <at>ana</at> *z* & @here"


def test_users_text_stays_text_in_mail(api, mailbox):
    announce(api, "sensor_fault", "de", machine=f"{MARKUP}\r\nBcc: a@b.example")
    deliver(api)
    (mail,) = mailbox.mails
    assert (mail["bcc"], mail.get_body(["html"])) == (None, None)
    assert MARKUP.removesuffix("here") in text_of(mail)


def test_users_text_stays_text_in_teams(start, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    with receiving(tls) as teams:
        api = start(crew=f"workflows://127.0.0.1:{teams.server_port}/3f9a/{PASSWORD}")
        teams.answer = lambda event: (202, {})
        announce(api, "sensor_fault", "de", machine=MARKUP)
        assert deliver(api)["last_error"] is None
    card = teams.accepted[0]["attachments"][0]["content"]
    title, body = (MarkdownIt().renderInline(block["text"]) for block in card["body"])
    assert not card["msteams"].get("entities")
    assert "<" not in title.replace("<em>z</em>", "") + body
    assert MARKUP.removesuffix("here") in html.unescape(body)
    assert "@here" not in title + body


def test_users_text_stays_text_in_slack(start, receiver, monkeypatch):
    """Slack's address is fixed, so every request is turned to a receiver here."""
    send = requests.adapters.HTTPAdapter.send

    def send_here(adapter, request, **_):
        request.url = receiver.url
        return send(adapter, request)

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_here)
    api = start(crew="slack://T0001/B0001/abc123")
    announce(api, "sensor_fault", "de", machine=MARKUP)
    deliver(api)
    (payload,) = receiver.accepted
    (attachment,) = payload["attachments"]
    assert not payload["mrkdwn"]
    assert "<" not in attachment["title"] + attachment["text"]
    assert MARKUP.removesuffix("here") in html.unescape(attachment["text"])


def test_no_process_imports_apprise_before_it_has_a_message():
    check = "import sys, app.main, app.entry.cli, app.entry.worker; sys.exit('apprise' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.slow
def test_a_running_service_mails_what_the_command_asks_for(mailbox, tmp_path):
    urls = f"crew={mailbox.url('crew')} locked={mailbox.url('crew', password='hunter2-wrong')}"
    with Site(data_dir=tmp_path, destinations=urls, log_level="debug") as site:
        node = site.serve().ready()

        def command(*words, code=0):
            result = CliRunner().invoke(main, ["destinations", *words], env={"BRINELL_URL": str(node.http.base_url)})
            assert result.exit_code == code, result.output
            return result.output

        assert command("test", "crew") == "Delivered to crew.\n"
        assert "refused the message" in command("test", "locked", code=1)
        command("route", "locked", "--machine", "Fan *", "--event", "none", "--severity", "critical")
        listed = command("list")
        assert re.search(r"locked +mailto +Fan \* +critical +blind points +0 ", listed)
        assert "still names" in command("delete", "locked", code=1)
        assert node.logged("message not delivered")
        assert "hunter2" not in listed + str(node.log())
    assert mailbox.subjects("crew") == ["Test of Brinell's messages"]
