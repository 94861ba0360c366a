"""Format 1 of a monitor's state, whose fault frequencies were on another scale."""

from app.core.monitoring import state as stored
from app.machines import state
from app.machines.channels import LONE
from tests.support.in_process import in_process


def test_levels_are_kept_and_fault_frequencies_are_learnt_again_unless_the_bearing_is_damaged(release, tmp_path):
    release.install(tmp_path / "data")
    with in_process(data_dir=tmp_path / "data") as api, api.runtime.db.read() as connection:
        assets = state.read(connection, ["learnt", "variable-speed", "acknowledged"])

    def counts(asset, name):
        baseline = stored.unpack(assets[asset].channels._channels[LONE].monitor.dumps())["reference"]["baseline"]
        return baseline["tables"][0, :, baseline["names"].index(name)].tolist()

    assert [counts(asset, "band_1_db") for asset in sorted(assets)] == [[36], [36], [36, 36, 36, 10]]
    assert [counts(asset, "outer_race_db") for asset in sorted(assets)] == [[4], [0], [0, 0, 0, 0]]
