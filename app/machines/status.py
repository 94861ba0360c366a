"""What is known of a measuring point now, and the work that is logged on it."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from app.core.faults.findings import Severity
from app.core.monitoring import ConcernKind, Condition, Recipe, SignalState
from app.core.severity import Zone
from app.machines.times import Time
from app.models.schemas import ModelRef
from app.platform.inputs import StrictModel
from app.platform.names import Text

DataState: TypeAlias = Literal["ok", "stopped", "sensor_fault", "suspect", "no_data"]
KeptFor: TypeAlias = Literal["alarm", "baseline", "daily", "recent", "stopped", "sensor_fault", "suspect", "late"]
Work: TypeAlias = Literal["lubricated", "inspected", "repaired", "note"]
EventKind: TypeAlias = Literal["bearing_replaced", "baseline_restarted", "baseline_chosen", "settings_changed", Work]


class ReadingDiagnosis(BaseModel):
    """What the asset's model and the ISO zones make of one reading."""

    time: datetime = Field(description="The reading's.")
    label: str = "unknown"
    confidence: float | None = Field(0.0, description="Null if fault frequencies over several readings gave the label.")
    severity: Severity | None = Field(None, description="Null where it cannot be graded.")
    probabilities: dict[str, float] = Field({}, description="The model's.")
    reason: str | None = Field(None, description="Why the label is `unknown`, or is not the model's.")
    model: ModelRef | None = Field(None, description="Null if the model could not be used.")
    velocity_mm_s: float | None = Field(None, description="RMS over the ISO band. It needs a unit.")
    zone: Zone | None = None
    advice: str | None = None
    channel: str | None = Field(None, description="The one that shows it, of a reading with several.")


class ConcernStatus(BaseModel):
    """One present trouble of a point."""

    kind: ConcernKind
    fault: str | None
    name: str | None = Field(description="The value that is over its limit, or that rose with no known cause.")
    condition: Condition
    since: datetime = Field(description="Its change point.")
    reason: str
    strength: float = Field(description="In dB. It is highest at the point that is nearest to the trouble.")
    channel: str | None = Field(description="The one that shows it most.")


class ChannelStatus(BaseModel):
    condition: Condition
    data_state: SignalState
    data_reason: str | None


class Life(BaseModel):
    """The median and an 80% interval, in seconds from the last reading's time."""

    low_s: float
    median_s: float
    high_s: float


class Approach(BaseModel):
    """A value that is on its way to a limit."""

    name: str
    condition: Literal["warning", "critical"] = Field(description="Which of its limits comes next.")
    limit: float
    in_s: float = Field(description="From its last reading, at its present rate.")


class Health(BaseModel):
    """What the readings so far say."""

    condition: Condition = Field("learning", description="The worst, from any fault or limit.")
    condition_since: datetime | None = None
    reason: str = "No reading has been assessed yet."
    data_state: DataState = Field("no_data", description="The signal's. Neither hides the other.")
    data_state_since: datetime | None = None
    data_reason: str | None = "No reading has arrived yet."
    notice: str | None = Field(None, description="Trouble with the readings' times, or work under way on them.")
    readings: int = Field(0, description="How many are stored.")
    late_readings: int = Field(0, description="Those of them that came late and are not assessed.")
    last_reading_at: datetime | None = Field(None, description="The time of the reading that was assessed last.")
    baseline_progress: float = Field(0.0, description="From 0 to 1.")
    new_speed: bool = Field(False, description="This speed has no full baseline of its own yet.")
    rpm: float | None = None
    rms: float | None = None
    unit: str | None = None
    indicator: float | None = Field(None, description="Of the last running reading, as are the next four.")
    threshold: float | None = None
    forecast: float | None = Field(None, description="The indicator, one running reading ahead.")
    forecast_ten: float | None = Field(None, description="The indicator, ten running readings ahead.")
    fault: str | None = Field(None, description="The part whose fault frequencies are behind the condition.")
    recent: list[float] = Field([], description="The last few values of the indicator, oldest first.")
    alarm_id: int | None = Field(None, description="The worst open alarm that the point shows.")
    change_point: datetime | None = Field(None, description="That alarm's.")
    diagnosis: ReadingDiagnosis | None = Field(None, description="Of the last running reading that had samples.")
    concerns: list[ConcernStatus] = Field([], description="Every present trouble, the worst first.")
    channels: dict[str, ChannelStatus] = Field({}, description="Each named channel of the last reading with samples.")
    values: dict[str, float] = Field({}, description="The latest of each value that was sent, and of the velocity.")
    remaining_life: Life | None = Field(None, description="Of a degrading bearing.")
    time_to_limits: list[Approach] = Field([], description="The soonest first.")


class Identity(BaseModel):
    id: str
    machine: str | None
    description: str | None
    recipe: Recipe = Field(description="Under `auto` the indicator is in dB; under `paper` its gradient is tested.")


class Status(Health, Identity):
    no_data_after_s: float = Field(description="The silence after which the signal's state becomes `no_data`.")


class NewEvent(StrictModel):
    kind: Literal["baseline_restarted", Work] = Field(
        "note", description="`baseline_restarted` does restart it: use it after a sensor is moved or changed."
    )
    time: Time | None = Field(None, description="Now, unless it is given.")
    note: Text | None = None


class EventChange(StrictModel):
    """What is left out stays as it is."""

    kind: Work | None = Field(None, description="Only among these four.")
    time: Time | None = None
    note: Text | None = None


class BaselineSpan(StrictModel):
    """A time in which the machine is known to have been sound. Both ends are included."""

    start: Time
    end: Time
    note: Text | None = None


class Event(BaseModel):
    id: int
    kind: EventKind
    time: datetime
    note: str | None
    created_by: str


class PointEvent(Event):
    asset_id: str
    machine: str | None


class Forecaster(BaseModel):
    name: str
    readings: int = Field(description="In the run that it was made from.")
    created_by: str
    created_at: datetime
