"""One alarm for a machine and a fault. Points report their concerns directly, as the storing of a reading does."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import orjson
import pytest
import sqlalchemy as sa

from app.alarms import episodes
from app.core.monitoring import Concern
from app.machines import state
from app.platform.events.tables import destinations, outbox
from tests.support.in_process import refusal
from tests.support.plant import START

POSITIONS = {"de-h": "motor-de", "de-v": "motor-de", "nde": "motor-nde", "pump": "pump-de"}


def wear(fault, strength, condition="warning"):
    return Concern("degradation", fault, None, condition, START.timestamp(), "It has risen.", strength)


def other(fault, strength, condition="warning"):
    return wear(fault, strength, condition)._replace(kind="machine")


ZONE = wear(None, 1)._replace(kind="limit", name="velocity_rms_mm_s")


class Train:
    """A motor and a pump. Each report is an hour after the last."""

    def __init__(self, api, name="Train"):
        self.api, self.hours = api, 0
        points = [{"id": point, "position": position} for point, position in POSITIONS.items()]
        api.call("PUT", f"/v1/machines/{name}", {"kind": "pump", "bearings": {"motor-de": "6309"}, "points": points})
        with api.runtime.db.write() as connection:
            listener = {"id": "all", "created_by": "test", "failures": 0, "created_at": START, "due_at": START}
            connection.execute(destinations.insert().values(**listener, events=["alarm.raised", "alarm.critical"]))

    def report(self, point, *concerns, hours=1):
        self.hours += hours
        time = START + timedelta(hours=self.hours)
        with self.api.runtime.db.write() as connection:
            asset = state.lock(connection, point)
            asset.health.last_reading_at = time
            episodes.report(connection, asset, episodes.Observation(time, concerns))
            state.save(connection, [asset])

    def alarms(self, *names):
        oldest_first = sorted(self.api.call("GET", "/v1/alarms")["items"], key=lambda alarm: alarm["id"])
        return [tuple(alarm[name] for name in names) for alarm in oldest_first] if names else oldest_first

    def act(self, action, alarm=1, **body):
        return self.api.call("POST", f"/v1/alarms/{alarm}/{action}", body)

    def events(self):
        with self.api.runtime.db.read() as connection:
            events = map(orjson.loads, connection.scalars(sa.select(outbox.c.body).order_by(outbox.c.id)))
        return [(event["type"].removeprefix("alarm."), event["data"]["id"]) for event in events]


@pytest.fixture
def train(api):
    return Train(api)


def test_one_spall_heard_everywhere_is_one_alarm_that_names_one_bearing(train):
    train.report("pump", wear(None, 3))
    train.report("nde", wear("bearing", 6))
    train.report("de-v", wear("outer_race", 12))
    train.report("de-h", wear("outer_race", 15))
    (alarm,) = train.alarms()
    assert (alarm["kind"], alarm["fault"], alarm["asset_id"]) == ("degradation", "outer_race", "de-h")
    assert [point["asset_id"] for point in alarm["points"]] == ["de-h", "de-v", "nde", "pump"]
    assert alarm["advice"].startswith("Replace the 6309 bearing at motor-de at the next stop: the outer race")
    assert all(train.api.call("GET", f"/v1/assets/{point}/alarms")["items"] == [alarm] for point in POSITIONS)
    for point in POSITIONS:
        train.report(point, wear("outer_race", 30 if point == "de-v" else 20, "critical"))
    assert train.alarms("severity", "asset_id") == [("critical", "de-v")]
    assert train.events() == [("raised", 1), ("critical", 1)]
    assert train.api.call("GET", "/v1/machines/Train")["alarms"] == train.alarms()


def test_advice_tells_only_of_the_other_points_that_show_the_damage_now(train):
    for point in POSITIONS:
        train.report(point, wear("outer_race", 20 if point == "de-h" else 10))
    for point, told in [("pump", "3 other points"), ("nde", "de-v and nde"), ("de-v", "de-v")]:
        assert train.alarms()[0]["advice"].endswith(f"is damaged. It also shows at {told}.")
        train.report(point)
    assert train.alarms()[0]["advice"].endswith("is damaged.")


def test_points_of_other_machines_or_of_none_share_no_alarm(train):
    for point, machine in (("a", None), ("b", None), ("c", "Other")):
        train.api.call("PUT", f"/v1/assets/{point}", {"machine": machine})
    for point in ("a", "b", "c", "nde"):
        train.report(point, wear("ball", 9))
    assert train.alarms("asset_id") == [("a",), ("b",), ("c",), ("nde",)]


@pytest.mark.parametrize("first", [other("cavitation", 9), wear("cage", 9)], ids=lambda one: one.fault)
def test_an_acknowledged_alarm_neither_hides_the_next_fault_nor_takes_its_name(train, first):
    train.report("pump", first)
    train.act("acknowledge")
    train.report("pump", *{one.key: one for one in (first, wear("outer_race", 8))}.values())
    assert train.alarms("fault", "state") == [(first.fault, "acknowledged"), ("outer_race", "new")]
    assert train.events() == [("raised", 1), ("raised", 2)]


@pytest.mark.parametrize("named", [wear("outer_race", 8), other("gear", 8)])
@pytest.mark.parametrize("seen", [False, True])
def test_a_rise_that_is_named_later_keeps_its_alarm_and_is_news_to_whoever_saw_it(train, named, seen):
    train.report("pump", wear(None, 5))
    if seen:
        train.act("acknowledge")
    train.report("pump", named)
    train.report("pump", named)
    assert train.alarms("kind", "fault", "state", "cleared_at") == [(named.kind, named.fault, "new", None)]
    assert train.events() == [("raised", 1)] * (1 + seen)


def test_a_strong_unexplained_rise_that_was_acknowledged_does_not_take_a_later_spalls_name(train):
    train.report("pump", wear(None, 12))
    train.act("acknowledge")
    for strength in (14, 20):
        train.report("pump", wear("outer_race", strength))
    assert train.alarms("fault", "state") == [(None, "acknowledged"), ("outer_race", "new")]
    assert train.events() == [("raised", 1), ("raised", 2)]


def test_a_rise_that_several_points_hear_is_the_alarm_of_the_machine_fault_that_one_of_them_names(train):
    for point in ("nde", "de-h", "pump"):
        train.report(point, wear(None, 9))
    train.report("pump", other("gear", 8))
    train.report("nde", wear(None, 12))
    train.report("de-v", wear(None, 4))
    train.report("de-h", other("gear", 5))
    (alarm,) = train.alarms()
    assert (alarm["kind"], alarm["fault"], alarm["asset_id"]) == ("machine", "gear", "pump")
    heard = {one["asset_id"]: one["fault"] for one in alarm["points"] if not one["cleared_at"]}
    assert heard == {"pump": "gear", "de-h": "gear", "nde": None, "de-v": None}
    assert train.events() == [("raised", 1)]
    train.report("nde", wear("outer_race", 12))
    assert train.alarms("fault", "asset_id") == [("gear", "pump"), ("outer_race", "nde")]


def test_a_rise_that_begins_after_a_machine_fault_has_its_own_alarm(train):
    train.report("pump", other("gear", 8))
    train.report("nde", wear(None, 5))
    assert train.alarms("kind") == [("machine",), ("degradation",)]


@pytest.mark.parametrize("first", [[], [ZONE], [other("unbalance", 8)]], ids=["together", "zone", "fault"])
def test_a_fault_and_the_zone_that_it_causes_are_one_alarm_until_the_fault_is_gone(train, first):
    train.report("pump", *first)
    train.report("pump", ZONE, other("unbalance", 8))
    train.report("pump", ZONE._replace(condition="critical"), other("unbalance", 8))
    assert train.alarms("kind", "fault", "name", "severity") == [("machine", "unbalance", None, "critical")]
    assert train.events() == [("raised", 1), ("critical", 1)]
    train.report("pump", ZONE)
    assert train.alarms("kind") == [("machine",), ("limit",)]


def test_points_that_hear_only_the_zone_share_the_alarm_of_the_fault_that_raises_it(train):
    train.report("nde", ZONE._replace(strength=20))
    train.report("pump", ZONE)
    train.report("pump", ZONE, other("unbalance", 8))
    train.report("de-h", ZONE)
    train.report("nde", ZONE._replace(strength=25))
    train.report("de-h", ZONE, other("unbalance", 4))
    (alarm,) = train.alarms()
    assert (alarm["kind"], alarm["fault"], alarm["asset_id"]) == ("machine", "unbalance", "pump")
    heard = [(one["asset_id"], one["fault"], one["cleared_at"]) for one in alarm["points"]]
    assert heard == [("pump", "unbalance", None), ("de-h", "unbalance", None), ("nde", None, None)]
    assert train.events() == [("raised", 1)]


@pytest.mark.parametrize("own", [[], [ZONE]], ids=["alone", "with its zone"])
def test_a_fault_takes_over_the_alarm_of_the_zone_at_another_point(train, own):
    train.report("nde", ZONE._replace(strength=20))
    train.report("pump", *own, other("unbalance", 8))
    train.report("nde", ZONE._replace(strength=25))
    (alarm,) = train.alarms()
    assert (alarm["kind"], alarm["fault"], alarm["asset_id"]) == ("machine", "unbalance", "pump")
    assert [(one["asset_id"], one["cleared_at"]) for one in alarm["points"]] == [("pump", None), ("nde", None)]


def test_a_fault_leaves_alone_a_zone_that_has_cleared_and_a_users_limit(train):
    train.api.call("PUT", "/v1/assets/de-h", {"machine": "Train", "limits": {"velocity_rms_mm_s": {"warning": 2}}})
    train.report("nde", ZONE)
    train.report("nde")
    train.report("pump", other("unbalance", 8))
    train.report("de-h", ZONE)
    train.report("pump", other("unbalance", 8), other("belt", 8))
    assert train.alarms("fault") == [(None,), ("unbalance",), ("belt",)]


def test_a_velocity_limit_that_the_user_set_keeps_its_alarm(train):
    train.api.call("PUT", "/v1/assets/pump", {"machine": "Train", "limits": {"velocity_rms_mm_s": {"warning": 2}}})
    train.report("pump", ZONE, other("unbalance", 8))
    assert train.alarms("kind") == [("limit",), ("machine",)]


def test_wear_that_a_sent_value_showed_first_keeps_its_alarm_when_a_waveform_names_the_part(train):
    train.report("de-h", wear(None, 12)._replace(name="acceleration_rms_g"))
    train.report("de-h", wear("outer_race", 15))
    assert train.alarms("kind", "fault", "cleared_at") == [("degradation", "outer_race", None)]


def test_each_limit_has_its_own_alarm(train):
    hot, rough = (wear(None, 1)._replace(kind="limit", name=name) for name in ("temperature_c", "velocity_rms_mm_s"))
    train.report("nde", hot)
    train.report("pump", hot._replace(strength=5), rough)
    assert train.alarms("name", "asset_id") == [("temperature_c", "pump"), ("velocity_rms_mm_s", "pump")]
    assert "Temperature out of range" in train.api.http.get("/alarms/1").text


def test_the_same_damage_on_another_bearing_is_news_once_it_is_clearly_the_stronger(train):
    train.report("de-h", wear("ball", 10))
    train.act("acknowledge")
    train.report("de-v", wear("ball", 18))
    train.report("pump", wear("ball", 21))
    assert train.alarms("asset_id", "state") == [("de-v", "acknowledged")]
    train.report("pump", wear("ball", 25))
    assert (train.alarms("asset_id", "state"), train.events()) == ([("pump", "new")], [("raised", 1)] * 2)


def test_clearing_shows_and_a_fault_that_comes_and_goes_does_not_flap(train):
    train.report("nde", other("unbalance", 5))
    train.report("pump", other("unbalance", 15))
    train.act("acknowledge")
    for concerns, strongest in (([], "nde"), ([other("unbalance", 15)], "pump"), ([], "nde")):
        train.report("pump", *concerns)
        assert train.alarms("asset_id", "cleared_at") == [(strongest, None)]
    for _ in range(3):
        train.report("nde", other("unbalance", 5))
        train.report("nde")
    (alarm,) = train.alarms()
    assert (alarm["state"], alarm["cleared_at"], train.events()) == (
        "acknowledged",
        "2024-03-01T11:00:00Z",
        [("raised", 1)],
    )
    assert "No point shows it" in alarm["advice"]
    train.report("nde", other("unbalance", 5), hours=30)
    assert (train.alarms("state", "cleared_at"), train.events()) == ([("new", None)], [("raised", 1)] * 2)


def test_a_critical_bearing_that_stays_in_the_machine_is_brought_up_every_day(train):
    critical = wear("inner_race", 20, "critical")
    train.report("de-h", critical)
    train.report("nde", wear(None, 4))
    for day in (1, 2):
        assert "cause is still there. Replace" in train.act("close", day, finding="inner_race")["advice"]
        for point, concern in (("de-h", critical), ("nde", wear(None, 4)), ("pump", wear(None, 2))):
            train.report(point, concern, hours=5)
        assert len(train.alarms()) == day
        train.report("de-h", critical, hours=12)
    assert train.alarms("state", "follows") == [("closed", None), ("closed", 1), ("new", 2)]
    assert [point["asset_id"] for point in train.alarms()[-1]["points"]] == ["de-h", "nde", "pump"]


@pytest.mark.parametrize(
    ("reports", "alarms"),
    [
        ([[wear("ball", 14)]], 1),
        ([[wear("ball", 17)]], 2),
        ([[wear("ball", 10, "critical")]], 2),
        ([[wear("cage", 10)]], 2),
        ([[], [wear("ball", 10)]], 2),
    ],
    ids=["much the same", "twice as strong", "critical", "another part", "gone and back"],
)
def test_what_a_closed_warning_takes_to_alarm_again(train, reports, alarms):
    train.report("nde", wear("ball", 10))
    train.act("close")
    for concerns in reports:
        train.report("nde", *concerns, hours=100)
    assert len(train.alarms()) == alarms


def test_a_replacement_is_of_every_point_on_the_bearing_and_ends_only_its_own_alarm(train):
    train.report("de-h", wear("outer_race", 15), other("unbalance", 4))
    train.report("nde", wear("bearing", 6))
    train.report("pump", wear(None, 3))
    train.api.call("POST", "/v1/assets/pump/replace-bearing")
    assert train.alarms("state") == [("new",), ("new",)]
    train.api.call("POST", "/v1/assets/de-v/replace-bearing", {"finding": "outer_race"})
    assert train.alarms("state", "finding") == [("closed", "outer_race"), ("new", None)]
    assert "Nothing more" in train.alarms()[0]["advice"]
    logged = [train.api.call("GET", f"/v1/assets/{point}/events")["items"][0]["kind"] for point in POSITIONS]
    assert logged == ["bearing_replaced", "bearing_replaced", "baseline_restarted", "bearing_replaced"]


@pytest.mark.parametrize(
    ("found", "outcome"),
    [
        ({"finding": "outer_race"}, ("closed", "outer_race")),
        ({"finding": "inner_race"}, ("closed", "inner_race")),
        ({"finding": "outer_race", "confirmed": False}, ("new", None)),
        ({"finding": "nothing found"}, ("new", None)),
    ],
)
def test_damage_found_at_a_weaker_point_is_the_alarm_s_finding(train, found, outcome):
    train.report("de-h", wear("outer_race", 15))
    train.report("nde", wear("bearing", 6))
    train.api.call("POST", "/v1/assets/nde/replace-bearing", found)
    assert train.alarms("state", "finding") == [outcome]


def test_damage_found_in_a_bearing_with_its_own_alarm_leaves_another_bearing_s_open(train):
    train.report("de-h", wear("outer_race", 15))
    train.report("nde", wear("bearing", 6))
    train.report("nde", wear("cage", 9))
    train.api.call("POST", "/v1/assets/nde/replace-bearing", {"finding": "cage"})
    assert train.alarms("state", "finding") == [("new", None), ("closed", "cage")]


def test_an_alarm_outlives_its_strongest_point_while_another_has_heard_it(train):
    train.report("de-h", wear("ball", 15))
    train.report("nde", wear("ball", 6)._replace(reason="Faintly."))
    train.api.call("DELETE", "/v1/assets/de-h")
    assert train.alarms("asset_id", "reason") == [("nde", "Faintly.")]
    train.api.call("DELETE", "/v1/assets/nde")
    assert train.alarms() == []


def test_an_alarm_is_reopened_unless_its_fault_has_another(train):
    train.report("nde", wear("ball", 10))
    assert "open already" in refusal(train.api.http.post("/v1/alarms/1/reopen"), 409)
    train.act("close", finding="ball", confirmed=False)
    reopened = train.act("reopen", note="The wrong pump")
    assert (reopened["state"], reopened["finding"], reopened["notes"][0]["action"]) == ("new", None, "reopen")
    assert train.api.call("GET", "/v1/assets/nde/status")["alarm_id"] == 1
    train.act("close")
    train.report("nde", wear("ball", 20))
    assert "Alarm 2 is open" in refusal(train.api.http.post("/v1/alarms/1/reopen"), 409)


def test_writers_and_users_that_race_leave_one_alarm_at_its_strongest_point(either_api):
    train = Train(either_api)
    faults = "gear", "belt", "electrical"

    def grow(point, gain):
        for step in range(1, 7):
            train.report(point, *(other(fault, step * gain) for fault in faults[:step]), hours=0)
            if point == "nde":
                first = train.alarms()[0]["id"]
                train.act("notes", first, note="Seen")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(grow, POSITIONS, (2, 5, 3, 4)))
    assert sorted(train.alarms("fault", "asset_id")) == [(fault, "de-v") for fault in sorted(faults)]
    assert [len(alarm["points"]) for alarm in train.alarms()] == [4] * 3
    assert len(train.events()) == 3


def test_a_weaker_point_that_names_a_rival_fault_defers_until_it_is_the_stronger(train):
    train.report("pump", other("unbalance", 12))
    train.report("nde", other("looseness", 5))
    (alarm,) = train.alarms()
    assert (alarm["fault"], len(alarm["points"]), "balance the rotor" in alarm["advice"]) == ("unbalance", 2, True)
    train.report("nde", other("looseness", 14))
    train.report("pump", other("unbalance", 12), other("misalignment", 3))
    assert train.alarms("fault", "asset_id")[:2] == [("unbalance", "pump"), ("looseness", "nde")]
