from datetime import timedelta

from app.entry.demo.gateway import Gateway
from app.entry.demo.plant import DEGRADING, LIVE_INTERVAL_S, POINTS
from app.platform.storage.columns import now

LIVE = f"/v1/assets/{DEGRADING.id}"


def test_the_plant_tells_its_story_whatever_a_visitor_does(api):
    gateway = Gateway(api.runtime)
    gateway.send_history()
    times = (now() + timedelta(seconds=LIVE_INTERVAL_S * turn) for turn in range(1, 1000))

    def conditions(turns):
        seen = []
        for _ in range(turns):
            gateway.take_turn(next(times))
            seen.append(api.call("GET", f"{LIVE}/status")["condition"])
        return list(dict.fromkeys(seen))

    fleet = api.call("GET", "/v1/assets")["items"]
    assert {each["id"]: each["data_state"] for each in fleet if each["data_state"] != "ok"} == {
        "conveyor-motor": "sensor_fault",
        "standby-pump-de": "stopped",
    }
    planted = {point.id: point.wear.fault for point in POINTS if point.wear and point is not DEGRADING}
    assert {each["id"]: each["diagnosis"]["label"] for each in fleet if each["condition"] != "normal"} == planted
    assert api.call("GET", "/v1/assets/compressor-de/status")["diagnosis"]["confidence"] > 0.7  # The README's picture.
    alarms = api.call("GET", "/v1/alarms")["items"]
    assert sorted((one["machine"], one["fault"] or one["kind"], one["asset_id"]) for one in alarms) == [
        ("Compressor", "inner_race", "compressor-de"),
        ("Exhaust fan", "belt", "exhaust-fan-motor"),
        ("Exhaust fan", "unbalance", "exhaust-fan-de"),
        ("Mill drive", "gear", "mill-gearbox-in"),
        ("Water pump", "cavitation", "water-pump-de"),
        ("Water pump", "misalignment", "water-pump-motor"),
    ]
    assert all("simulated" in each["description"] for each in fleet)

    assert conditions(60) == ["normal", "warning", "critical"]
    assert api.call("GET", f"{LIVE}/status")["diagnosis"]["label"] == "outer_race"

    api.call("DELETE", "/v1/assets/compressor-de")
    api.call("POST", f"{LIVE}/replace-bearing")
    assert conditions(120) == ["learning", "normal"]
