"""Options that several commands share, each written once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_URL = "http://127.0.0.1:8000"

Url = Annotated[str, typer.Option("--url", envvar="BRINELL_URL", help="The service. Put its key in BRINELL_KEY.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]
Check = Annotated[bool, typer.Option("--check", help="Exit with 3 if there is trouble, or 4 if it cannot be told.")]
Detach = Annotated[bool, typer.Option("--detach", help="Print the job's id, and do not wait for it.")]
Channel = Annotated[str | None, typer.Option(help="One of each file's, in place of all of them; `inspect` lists them.")]
Paths = Annotated[list[Path], typer.Argument(exists=True, metavar="FILE", help="Recordings, or folders of them.")]


def _signal(about: str, *names: str) -> Any:
    return typer.Option(*names, help=about, rich_help_panel="Signal")


def _bearing(about: str) -> Any:
    return typer.Option(help=about, rich_help_panel="Bearing: its name, its four orders, or its geometry")


@dataclass(frozen=True)
class SignalOptions:
    """The API's signal fields, which check them. `SignalFields` itself is too slow to import for `--help`."""

    sample_rate_hz: Annotated[float | None, _signal("Unless the file states it.", "--sample-rate-hz", "--rate")] = None
    unit: Annotated[str | None, _signal("Such as g, m/s2, mm/s, in/s or V.")] = None
    sensitivity_mv_per_g: Annotated[float | None, _signal("For samples in volts.")] = None
    rpm: Annotated[float | None, _signal("Shaft speed, or a nameplate's. Without it, it is sought.")] = None
    rpm_min: Annotated[float | None, _signal("With --rpm-max: a drive's range, in place of --rpm.")] = None
    rpm_max: Annotated[float | None, _signal("The top of that range.")] = None
    rpm_tolerance: Annotated[float | None, _signal("Relative doubt about --rpm. 0.1 by default.")] = None
    machine_class: Annotated[str | None, _signal("ISO 10816 group, such as medium_rigid.")] = None
    line_frequency_hz: Annotated[float | None, _signal("50 or 60. By default both are allowed for.")] = None
    forcing: Annotated[str | None, _signal("What else turns nearby, in orders: 'belt:0.38 vanes:6'.")] = None
    direction: Annotated[str | None, _signal("Of the sensor: horizontal, vertical or axial.")] = None
    bearing: Annotated[str | None, _bearing("A standard designation, such as 6205, or one of your own.")] = None
    bpfo: Annotated[float | None, _bearing("Outer race, in orders of shaft speed.")] = None
    bpfi: Annotated[float | None, _bearing("Inner race.")] = None
    bsf: Annotated[float | None, _bearing("Ball spin itself, not twice it.")] = None
    ftf: Annotated[float | None, _bearing("Cage.")] = None
    rolling_elements: Annotated[int | None, _bearing("How many balls or rollers.")] = None
    element_diameter: Annotated[float | None, _bearing("In any unit.")] = None
    pitch_diameter: Annotated[float | None, _bearing("In the same unit.")] = None
    contact_angle_deg: Annotated[float | None, _bearing("0 unless it is given.")] = None


def given(**values: Any) -> dict[str, Any]:
    """Those that have a value."""
    return {name: value for name, value in values.items() if value is not None}


def with_signal_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all of `SignalOptions`. It gets those that the user gave as a dict, in its parameter `signal`."""
    own = [each for name, each in inspect.signature(command).parameters.items() if name != "signal"]
    shared = inspect.signature(SignalOptions).parameters

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        options = SignalOptions(**{name: arguments.pop(name) for name in shared})
        command(signal=given(**asdict(options)), **arguments)

    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in (*own, *shared.values())]
    vars(gathered)["__signature__"] = inspect.Signature(parameters)
    gathered.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathered
