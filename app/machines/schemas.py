"""What the routes of the fleet take and give. Settings are in `settings`, and a point's status is in `status`."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from app.core.faults.findings import Severity
from app.core.monitoring import Condition
from app.core.signal import Direction, ForcingKind, MachineClass
from app.machines.settings import AssetSettings, Fields
from app.machines.status import DataState, Life, Status
from app.platform.names import Name, Text
from app.platform.storage.paging import Page, Paging

SeenCondition: TypeAlias = Literal[Condition, "unknown"]
"""A condition as the fleet counts it: a blind point that was last `normal` is `unknown`."""


class AssetBody(AssetSettings):
    id: Name | None = Field(None, description="Taken so that what GET gave can be sent back. It must be the path's.")


class Imported(BaseModel):
    created: int
    updated: int = Field(description="The rows whose assets existed, changed or not.")
    created_ids: list[str]
    changed_ids: list[str] = Field(description="The assets whose settings changed, by their rows or their machines.")
    machines: list[str] = Field(description="Those whose descriptions changed.")
    ignored: list[str] = Field(description="The headings of the columns that are no setting.")
    ignored_sheets: list[str] = Field(description="Those with no column `id`.")


class _Query(Paging):
    search: Text | None = Field(
        None, max_length=200, description="Words of the id, machine, description, position or bearing, in any case."
    )
    condition: SeenCondition | None = None
    blind: bool | None = Field(None, description="Whether a signal is `suspect`, `sensor_fault` or `no_data`.")


class FleetQuery(_Query):
    machine: Text | None = None
    data_state: DataState | None = None
    order: Literal["worst", "machine"] = Field(
        "worst", description="`machine` keeps each machine's assets together, the worst machine first."
    )


class MachineQuery(_Query):
    order: Literal["worst", "name"] = "worst"


class Counts(BaseModel):
    total: int
    conditions: dict[SeenCondition, int] = Field(description="A blind point that was last `normal` is `unknown`.")
    data_states: dict[DataState, int]
    blind: int


class Fleet(Page[Status]):
    counts: Counts = Field(description="Of the assets that match `search` and `machine`, on every page.")


class MachineSummary(BaseModel):
    machine: str
    assets: int
    condition: SeenCondition = Field(description="The worst of its points'. It is not `normal` while one is blind.")
    blind: int = Field(description="How many of its points are.")
    worst_point: Status | None


class MachinePoint(Status):
    position: str | None
    shaft: str | None
    direction: Direction | None
    bearing: str | None


class ForcingFrequency(BaseModel):
    kind: ForcingKind
    name: str | None
    order: float = Field(description="As a multiple of the first shaft's speed.")
    hz: float | None = Field(description="At the machine's `rpm`.")


class MachineFinding(BaseModel):
    """One trouble of a machine, however many points show it."""

    fault: str | None
    name: str | None = Field(description="The value that is over its limit, or that rose with no known cause.")
    severity: Severity
    reason: str | None
    points: list[str] = Field(description="The strongest first.")
    channel: str | None = Field(description="The one of the strongest point that shows it most.")


class Machine(BaseModel):
    machine: str
    settings: Fields = Field(description="As they were put. Empty if it is only named by its points.")
    machine_class: MachineClass | None = Field(description="As it is stated, or as its power gives it.")
    condition: SeenCondition = Field(description="The worst of its points'. It is not `normal` while one is blind.")
    points: list[MachinePoint] = Field(description="Worst first.")
    findings: list[MachineFinding] = Field(
        description="Most severe first. A sign in one reading is here before any alarm."
    )
    remaining_life: Life | None = Field(description="The shortest of its points'.")
    blind: list[str] = Field(description="The points whose signal is `suspect`, `sensor_fault` or `no_data`.")
    forcing: list[ForcingFrequency] = Field(description="Its shafts, gear meshes, belts and vanes.")


class Glance(BaseModel):
    """A machine as the fleet's page lists it. A point of no machine stands for one, under its own id."""

    name: str
    lone: bool
    condition: SeenCondition
    points: list[Status] = Field(description="Worst first.")
    findings: list[MachineFinding]


class Overview(Page[Glance]):
    counts: dict[SeenCondition | Literal["blind", "total"], int] = Field(description="Of all that match `search`.")
