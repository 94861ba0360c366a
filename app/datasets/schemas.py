from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.datasets.labels import Label
from app.platform.inputs import StrictModel
from app.platform.names import Text
from app.platform.storage.paging import Paging

Tag = Annotated[Text, Field(max_length=256)]
RecordingId = Annotated[int, Field(ge=1, lt=2**63)]


class ClassSummary(BaseModel):
    label: str
    recordings: int
    duration_s: float
    bearing_ids: int = Field(description="How many physical bearings are named for it.")


class DatasetWarning(BaseModel):
    kind: Literal["duplicates", "conflicting_labels", "clipping", "dead_channel", "short_class"]
    message: str


class Summary(BaseModel):
    recordings: int
    duration_s: float
    classes: list[ClassSummary]
    sample_rates_hz: list[float]
    units: list[str]
    bearings: list[str]
    bearing_ids: list[str]
    conditions: list[str]
    warnings: list[DatasetWarning]


class Dataset(Summary):
    name: str
    id: str = Field(description="Tells it from an earlier or a later data set of the same name.")
    created_by: str
    created_at: datetime
    updated_at: datetime


class StoredRecording(BaseModel):
    id: int
    name: str
    label: str
    origin: str = Field(description="The job, alarm or baseline that added it.")
    channels: list[str] = Field(description="The names of those in use, where it has several.")
    length: int
    sample_rate_hz: float
    unit: str | None
    rpm: float | None
    bearing: str | None
    bearing_id: str | None
    condition: str | None
    clipped: bool
    digest: str = Field(description="Equal for recordings with equal samples.")


class Selection(BaseModel):
    """The recordings of a data set that match all that is given."""

    id: list[RecordingId] = Field([], max_length=1000)
    label: Label | None = None
    origin: Text | None = Field(None, description="As a recording gives it, such as `alarm 7`.")


class RecordingQuery(Selection, Paging):
    pass


class Correction(StrictModel):
    """What is left out stays as it is. Null clears a bearing id or a condition."""

    label: Label | None = None
    bearing_id: Tag | None = None
    condition: Tag | None = None
    expected_label: Label | None = Field(None, description="The change is refused with 409 if a label is another.")
    new_label: bool = Field(False, description="`label` is meant as a new class, though it is close to a known one.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changes():
            raise ValueError("give a `label`, a `bearing_id` or a `condition`")
        return self

    def changes(self) -> dict[str, Any]:
        tags = {name: getattr(self, name) or None for name in self.model_fields_set & {"bearing_id", "condition"}}
        return tags | {"label": self.label} if self.label else tags


class Corrected(BaseModel):
    recordings: int = Field(description="How many were changed or removed.")
    dataset: Dataset
