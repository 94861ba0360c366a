import numpy as np

from app.core.signal import Example
from app.core.training.options import Options
from app.core.training.training import train
from app.signals import SignalFields
from benchmarks.harness import manifest
from tests.core.training.served import verdict_of, verdicts_of
from tests.support.pump_sets import RATE_HZ, SETS


def test_faults_that_made_no_lines_in_training_are_not_given_to_another_healthy_machine(real_data):
    def examples(rig, chosen):
        for row in filter(chosen, manifest(rig)):
            samples = np.load(real_data / rig / row["file"])[: 4 * int(row["sample_rate_hz"])]
            yield Example(SignalFields(**row).signal(samples), row["label"], row["file"], row["file"])

    model = train({"cwru": list(examples("cwru", lambda row: row["condition"] == "2hp"))}, [], Options()).model
    for example in examples("hit_mfs", lambda row: row["condition"] == "900rpm"):
        signal = example.signal
        label = verdict_of(model, signal).label
        assert label in ({"normal", "unknown"} if example.label == "normal" else {example.label})
        assert verdicts_of(model, signal.with_samples(signal.samples[None])).labels == [label]


def recorded(machine, label, count, seed, **faults):
    rng = np.random.default_rng([seed, *machine.name.encode()])
    fields = SignalFields(sample_rate_hz=RATE_HZ, unit="g", rpm=machine.rpm, bearing=machine.bearing)
    names = (f"{machine.name} {seed} {number}" for number in range(count))
    return [Example(fields.signal(machine.record(rng, **faults)), label, name, name, machine.name) for name in names]


def test_a_plant_s_findings_do_not_teach_that_a_machine_s_own_sound_is_a_fault():
    """Each fault is of one machine, and one of those was never recorded while sound."""
    first, second, third = SETS
    findings = [
        *(one for machine in (first, second) for one in recorded(machine, "normal", 8, 0)),
        *recorded(second, "outer_race", 4, 1, spall_g=1.0),
        *recorded(third, "unbalance", 4, 1, unbalance_mm_s=8.0),
    ]
    trained = train({}, findings, Options())
    assert trained.report.conclusion.advice == "use"
    later = [
        *(one for machine in SETS for one in recorded(machine, "normal", 2, 2)),
        *(one for machine in SETS for one in recorded(machine, "outer_race", 1, 3, spall_g=0.6)),
        *recorded(third, "unbalance", 1, 4, unbalance_mm_s=8.0),
    ]
    assert [verdict_of(trained.model, one.signal).label for one in later] == [one.label for one in later]


def test_a_class_that_only_another_machine_s_sound_could_tell_is_doubted():
    findings = [*recorded(SETS[0], "normal", 4, 0), *recorded(SETS[2], "worn_seal", 4, 0)]
    conclusion = train({}, findings, Options()).report.conclusion
    assert conclusion.advice == "use_with_care"
    assert "`worn_seal` only from machines that it has no `normal` recording of" in conclusion.summary
