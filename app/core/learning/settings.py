"""The tuned constants of learning and training.

They act only while a model is fitted. Whatever it needs to score is stored in its file, so a change here never changes
a stored model's answers. Unless said otherwise, they were chosen on the training benchmarks' data.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LearningSettings:
    feature_spread: float = 0.25
    """The expected standard deviation of a feature within a class, in nepers: that of a narrow band of steady noise."""
    prior_rows: float = 4.0
    """How many rows that expectation counts for, against the rows that are seen."""
    shrinkage_rows: float = 2.0
    """Correlations between features are half believed at this many rows for each feature."""
    extra_directions: int = 6
    """Kept beyond those that part the class means, for classes made of several clusters, such as sizes of a fault."""

    novelty_coverage: float = 0.99
    """The share of a class's left-out rows that sets its range, as a squared Mahalanobis distance."""
    novelty_margin: float = 1.4
    """A class's threshold, as a multiple of that range."""
    novelty_sure_factor: float = 0.3
    """What a distance counts for when every classifier gives the class a score of 1."""

    trust_tolerance: float = 0.05
    """A source may raise the target's mean squared error by this much by chance. A wrong answer costs about 2."""
    partial_trust: float = 0.3
    """The level between full trust and none. The only source of a class keeps this much."""
    self_training_margin: float = 0.5
    """A predicted label joins the target when its score leads the next by this: half the gap between two classes."""

    uncalibrated_inverse_temperature: float = 3.0
    """For when nothing could be held out: a clear answer among three classes then has a confidence of 0.9."""

    faintest_fault: float = 0.2
    """The RMS of a simulated pseudo-fault over that of its healthy background: the simulator's "barely there"."""
    loudest_fault: float = 40.0
    """The same at the other end."""
    gain_change: float = 3.0
    """A sensor that is mounted again, or another load, moves the level by up to this factor."""
    strongest_disturbance: float = 0.3
    """Of the tones added to healthy segments, over their RMS. Stronger ones raise band levels as a fault does."""

    least_change_db: float = 2.0
    """RMS over the bands. Another load changes the shape of a healthy spectrum by less."""
    reference_speed_tolerance: float = 0.1
    """A healthy recording stands for the speeds within this fraction of its own."""
    other_machine_db: float = 10.0
    """A gain may drift by less. A fault only adds vibration, so bands this far down are another machine's."""
    same_structure_db: float = 4.0
    """Healthy spectra within this RMS share their resonances: one rig's differ by up to 3, and two rigs' by over 4."""
    harmonics_hidden_db: float = 10.0
    """A fault whose recordings show harmonics is taken to show them too, until it is this much fainter."""
    least_explained: float = 0.5
    """The share of a change's variance that a fault's signature must explain to name it: more than it leaves."""
    surest_signature: float = 0.85
    """The highest confidence that a spectrum alone gives. Other causes can ring the same resonances."""

    useful_score: float = 0.8
    """A class whose held-out F1 is lower was not learnt. It is a convention, as is the next."""
    significance: float = 0.01
    """A model is condemned by held-out answers that a useful one would give less often than this."""
    peers: int = 5
    """With this many recordings of a class at one speed and load, declining one of them counts against a model."""


SETTINGS = LearningSettings()
