from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, Field

from app.core.bearings import NORMAL
from app.core.monitoring import ConcernKind
from app.core.severity import Zone
from app.datasets.labels import Label
from app.formats.cells import words
from app.machines.status import ReadingDiagnosis
from app.machines.times import Time
from app.platform.inputs import StrictModel
from app.platform.names import Name, RowId, Text
from app.platform.storage.paging import Paging

AlarmId = RowId
Severity: TypeAlias = Literal["warning", "critical"]
AlarmState: TypeAlias = Literal["new", "acknowledged", "shelved", "closed"]
NoteAction: TypeAlias = Literal["acknowledge", "shelve", "close", "finding", "reopen", "note"]


class Note(BaseModel):
    """All but its text is null for a note of an earlier release that the audit trail does not have."""

    text: str
    action: NoteAction | None = Field(description="What was being done to the alarm.")
    created_by: str | None
    created_at: datetime | None


class AlarmPoint(BaseModel):
    """A point that shows an alarm's fault, as it last reported while the alarm was open."""

    asset_id: str
    severity: Severity
    fault: str | None = Field(description="What this point can tell by itself.")
    strength: float | None = Field(description="In dB, to compare the points by.")
    since: datetime
    cleared_at: datetime | None = Field(description="When it stopped showing it.")


class Alarm(BaseModel):
    """One fault of one machine. `raised_at`, `change_point`, `critical_at` and `cleared_at` are reading times."""

    id: int
    asset_id: str = Field(description="The point where the fault is strongest.")
    machine: str | None
    position: str | None = Field(description="That point's bearing.")
    points: list[AlarmPoint] = Field(description="All that have shown it, that one first.")
    kind: ConcernKind = Field(description="`degradation` is a bearing's wear.")
    name: str | None = Field(description="The value that is over its limit, or that rose with no known cause.")
    advice: str = Field(description="What to do now, and where.")
    follows: int | None = Field(description="The earlier alarm that this trouble had.")
    cleared_at: datetime | None = Field(description="Since when no point has shown it.")
    severity: Severity = Field(description="The worst that it has been.")
    state: AlarmState = Field(description="It stays open until a person closes it, even if the vibration eases.")
    raised_at: datetime
    change_point: datetime = Field(description="When the change is estimated to have begun.")
    critical_at: datetime | None
    reason: str
    fault: str | None = Field(description="A bearing's part or a machine fault, once it is known.")
    indicator: float | None
    threshold: float | None
    zone: Zone | None = Field(description="The ISO zone when it was raised.")
    diagnosis: ReadingDiagnosis = Field(description="Of the kept reading at which `asset_id` first showed it.")
    evidence: dict[str, Any] | None = Field(description="In that reading, as `/v1/diagnose` gives it.")
    critical_reason: str | None
    critical_diagnosis: ReadingDiagnosis | None = Field(description="Of the reading that made it critical.")
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    shelved_until: datetime | None
    shelved_by: str | None
    closed_at: datetime | None
    closed_by: str | None
    finding: str | None = Field(description="What a person found when the machine was inspected.")
    finding_by: str | None
    finding_at: datetime | None
    confirmed: bool
    dataset: str | None = Field(description="The data set that its waveforms were filed in.")
    note: str | None = Field(description="The texts of its notes, one on each line.")
    notes: list[Note] = Field(description="Oldest first.")


class AlarmQuery(Paging):
    state: AlarmState | Literal["open"] | None = Field(None, description="`open` is any state but `closed`.")
    severity: Severity | None = None
    kind: ConcernKind | None = None
    fault: Text | None = None
    machine: Text | None = None


class Remark(StrictModel):
    note: Text | None = Field(None, description="Added to the alarm's earlier notes.")
    expected_severity: Severity | None = Field(None, description="Refused with 409 if the alarm now has another.")


class NewNote(Remark):
    note: Text = Field(min_length=1)


class Shelving(Remark):
    until: Time = Field(description="It also comes back at once if it turns critical.")


def _normal_if_nothing(finding: str) -> str:
    return NORMAL if words(finding) in ("nothing found", "no fault found", "nothing", "none") else finding


Finding = Annotated[Label, AfterValidator(_normal_if_nothing)]


class Filing(StrictModel):
    dataset: Name = Field("findings", description="The data set to file waveforms in, which is made if need be.")


class Filed(BaseModel):
    dataset: str
    recordings: int


class Closing(Filing, Remark):
    finding: Finding | None = Field(
        None, description="A label, such as `outer_race`; `normal` or `nothing found` if all was well."
    )
    confirmed: bool = Field(True, description="The finding was seen, not guessed. Only then are the waveforms filed.")
    new_label: bool = Field(False, description="The finding is meant as a new class, and is no slip of a known one.")


class Correction(Closing):
    finding: Finding | None = Field(description="Null withdraws it.")


class Replacement(Closing):
    time: Time | None = Field(None, description="When the new bearing went in. Older readings will not be assessed.")
