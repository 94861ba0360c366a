"""Count the tuned constants of the core, by reading their source.

python -m benchmarks.constants [--list]

A tuned constant is of one of two kinds:

- A *decision* constant is a threshold, weight, cost or count that is applied to a measured value or a score to reach a
  label, finding, severity, confidence, condition or alarm. A limit under which a signal is refused is one.
- A *defining* constant says what is measured or how a model is fitted: a window, a band's edge, a resolution, a search
  grid, the scale of a feature or a hyper-parameter. It can still change a verdict, through the measurement.

`DEFINING` lists the second kind and `LEFT_OUT` what is not tuned. All else decides. A pattern in either that no longer
matches anything is an error, since a renamed constant would otherwise change its kind unnoticed.

A *named* constant is a module-level name, or a field of a settings class, whose value holds a number. One that only
combines other constants with 0, 1 or 2 is not one. *Numbers* counts each distinct number in a table or a tuple, so
that bundling hides nothing. *Inline* counts the float literals in functions and their defaults, but for `TRIVIAL`
ones and guards against dividing by zero. They take their kind from their function. Inline integers are not counted.
"""

import argparse
import ast
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

TRIVIAL = {0, 0.5, 1, 2}
_GUARD = 1e-6

LEFT_OUT = {
    "the simulator": """
        simulat*""",
    "frozen released feature sets": """
        *order_v1:* *state:_WINDOW_1 *file:_from_format_1""",
    "standards' and makers' figures": """
        bearings/catalogue:* bearings/designations:* bearings/estimates:_*_MM severity:BOUNDARIES_MM_S
        severity:_TOP_HZ severity:_SLOW_RPM severity:band_hz *:LINE_FREQUENCIES_HZ *:_MAINS_MULTIPLES""",
    "the papers' settings": """
        *:_PAPER_* *cloud*:* *features/time:* *dcgan:* *nida:NidaSettings.* *nida:COST_GRID *nida:_DECADES
        *:LOOK_AHEAD""",
    "unit conversions and mathematics": """
        units:* *:_SILENCE *:_SILENCED *:_LARGEST_EXPONENT *:_ROUNDING *:_DYNAMIC_RANGE *:TONE_POINTS *:_HALF_WIDTH
        *:LOG_POWER_SPREAD_DB *:_NEPERS_PER_DB *:_BAND_ERRORS dsp/spectrum:of dsp/speed:_OVERSHOOT *:_POWER_OF_TWO""",
    "validation bounds and stand-ins for infinity": """
        *:__post_init__ *file:_decode *:_SHORTEST_SOURCE *novelty:_novelty""",
    "progress and warming up": """
        *training:_trained *:warm_up""",
    "indices, sizes and formats": """
        *FORMAT *:_ANY_BEARING *:_PACKAGE *:HORIZONS *:_SCALE_TABLE""",
    "resource limits": """
        *:LANDMARKS *:GROWTH_ROWS *:_ROWS *:_MMD_ROWS *:_TRUST_ROWS *:_FOLD_ROWS *:_NOVELTY_ROWS *:_THREADED_FROM
        *:LARGEST_UNPACKED *:MOST_CLASSES *:_MOST_WINDOWS *_AT_ONCE *:_PROGRESS_INTERVAL_S *overlap:* *:_TAPS
        *:_PHASES *:_MOST_ORDER_WINDOWS compiled:* parallel:* *:_BLOCK *forward:_BRIEF *envelope:_MEDIAN_OF""",
    "shown, but deciding nothing": """
        evidence:* *report:* *:_GRADIENT_STEPS *:_MOST_BANDS *:_SMALLEST_SHARE_SHOWN *:VISIBLE_DB *:_BPFO_PER_ELEMENT
        *:driving_bands faults/findings:shown""",
}
"""Patterns of `module:name`, from `app/core`. An inline literal's name is its function's."""

DEFINING = {
    "windows, blocks and averaging times": """
        *:MOST_REVOLUTIONS *:_MOST_REVOLUTIONS *:_WINDOW_S *:_WINDOW_REVOLUTIONS *:_PART_REVOLUTIONS *:_MOST_PARTS
        *:_FRAME_REVOLUTIONS *:_STRETCHED_BELOW *:_TAPERED_PART *levels:SEGMENT *:_BLOCKS *Settings.window
        *Settings.drift_readings *tracking:_SHORTEST_SEGMENT *tachometer:_NEIGHBOURS *Settings.smoothings""",
    "bands, resolutions and widths of peaks": """
        *envelope:POINTS_PER_BIN *envelope:_LOWEST_BAND *envelope:_BAND_RATIO *envelope:_bands *levels:_EDGES
        *:_BANDS *:RESOLUTION *:_SMEAR *:_WANDER *:modulation_depth *:tone_powers indicators:_indicators
        dsp/families:_search tones:tone_at""",
    "noise floors and robust estimates": """
        *:_FLOOR *:_FLOOR_* *:_TONE_LIMIT *:_NOISE_PEAK *:_COMB_RUNS *:_BLOCK_LIMIT *:_DROPPED_BLOCKS *change_point:*
        *:TachometerSettings.rise *:TachometerSettings.fall *Settings.top_shares *:TrackingSettings.tallest
        *speed:_peaks tones:NOISE_PEAK""",
    "the reach and the steps of searches": """
        *:HARMONICS *:SIDEBAND_HARMONICS *:_SHAFT_HARMONICS *Settings.shaft_harmonics *:_SLIPS *Settings.slips
        *Settings.lowest_order *:HIGHEST_ORDER *:ANY_SPEED_HZ *:_BEYOND *:_WIDEST_RANGE *:_UNEXPLAINED
        *speed:_FAMILIES *speed:_STEP order_analysis:_window *:TrackingSettings.top_order *:TrackingSettings.steepest
        *:_MOST_TERMS *:_MOST_CLIMBS bearings/estimates:* indicators:_orders_of dsp/speed:_likeliest""",
    "the scales of features": """
        *families:_HALVES *families:_USUAL_SLIP *Settings.feature_spread *Settings.shrinkage_rows
        *Settings.extra_directions""",
    "hyper-parameters": """
        *svm:* *Settings.trust_tolerance *Settings.partial_trust *tk_kelm:* *Settings.self_training_margin
        *:OWN_SHARE *recipes:* *splits:* *:_INVERSE_TEMPERATURES *forecaster:*""",
    "the making of pseudo-faults": """
        training/pseudo_faults:* *Settings.faintest_fault *Settings.loudest_fault *Settings.gain_change
        *Settings.strongest_disturbance""",
}


class Constant(NamedTuple):
    module: str
    name: str
    numbers: list[float]
    inline: bool

    def matches(self, pattern: str) -> bool:
        return fnmatchcase(f"{self.module}:{self.name}", pattern)

    def listed_in(self, lists: dict[str, str]) -> str | None:
        """The heading of the first of `lists` that holds it."""
        return next((why for why, text in lists.items() if any(map(self.matches, text.split()))), None)

    @property
    def kind(self) -> str:
        return "left out" if self.listed_in(LEFT_OUT) else "defining" if self.listed_in(DEFINING) else "decision"

    @property
    def package(self) -> str:
        return self.module.split("/")[0] if "/" in self.module else "(top level)"


def constants() -> Iterator[Constant]:
    core = Path(__file__).parents[1] / "app" / "core"
    for path in sorted(core.rglob("*.py")):
        yield from _in(ast.parse(path.read_text()).body, path.relative_to(core).with_suffix("").as_posix())


def _in(body: list[ast.stmt], module: str, owner: str = "") -> Iterator[Constant]:
    tunable = not owner or owner.endswith(("Settings.", "Tuning."))
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _in(node.body, module, f"{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            floats = (number for number in _numbers(node) if isinstance(number, float))
            yield from (
                Constant(module, node.name, [one], True) for one in floats if one not in TRIVIAL and one > _GUARD
            )
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and tunable:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            paired = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
            for name, value in zip(target.elts, node.value.elts, strict=True) if paired else [(target, node.value)]:
                if (numbers := set(_numbers(value))) and not _derived(value, numbers):
                    yield Constant(module, owner + ast.unparse(name), sorted(numbers), False)


def _numbers(node: ast.AST) -> list[float]:
    return [one.value for one in ast.walk(node) if isinstance(one, ast.Constant) and type(one.value) in (int, float)]


def _derived(value: ast.expr, numbers: set[float]) -> bool:
    """Whether it is an enumeration, or is made of other constants."""
    names = (one.id for one in ast.walk(value) if isinstance(one, ast.Name))
    return ast.unparse(value).startswith("range(") or (numbers <= {0, 1, 2} and any(map(str.isupper, names)))


def _counts(every: list[Constant], package: str) -> str:
    own = [one for one in every if package in (one.package, "all")]
    named = [len(one.numbers) for one in own if not one.inline]
    return f"{len(named):8}{sum(named):9}{len(own) - len(named):8}"


def _stale(every: list[Constant]) -> list[str]:
    patterns = (one for lists in (LEFT_OUT, DEFINING) for text in lists.values() for one in text.split())
    return [pattern for pattern in patterns if not any(one.matches(pattern) for one in every)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--list", action="store_true", help="Show each one, with its kind and the list that holds it.")
    options, every = parser.parse_args(), list(constants())
    decision, defining = ([one for one in every if one.kind == kind] for kind in ("decision", "defining"))
    print(f"{'':16}{'decision':>25}{'defining':>25}")
    print(f"{'':16}" + f"{'named':>8}{'numbers':>9}{'inline':>8}" * 2)
    for package in [*sorted({one.package for one in decision + defining}), "all"]:
        print(f"{package:16}{_counts(decision, package)}{_counts(defining, package)}")
    print("Decision constants that are fields of a settings object:", sum("." in one.name for one in decision))
    reasons = Counter(why for one in every if not one.inline and (why := one.listed_in(LEFT_OUT)))
    print("Named, but left out:", "; ".join(f"{why}, {count}" for why, count in reasons.items()))
    for one in every if options.list else ():
        why = one.listed_in(LEFT_OUT) or one.listed_in(DEFINING) or "on no list"
        print(f"  {one.module}:{one.name}{'()' * one.inline} {one.numbers[:8]} {one.kind}: {why}")
    if stale := _stale(every):
        raise SystemExit(f"These patterns match no constant, so the counts may be wrong: {' '.join(stale)}")


if __name__ == "__main__":
    main()
