from typing import Annotated

from fastapi import Query

from app.alarms import filing, service
from app.alarms.schemas import (
    Alarm,
    AlarmId,
    AlarmQuery,
    Closing,
    Correction,
    Filed,
    Filing,
    NewNote,
    Remark,
    Replacement,
    Shelving,
)
from app.machines.status import Status
from app.platform.http.routing import Actor, CurrentRuntime, Router
from app.platform.names import Name
from app.platform.storage.paging import Page

router = Router(prefix="/v1", tags=["Alarms"])


@router.get("/alarms")
def list_alarms(runtime: CurrentRuntime, query: Annotated[AlarmQuery, Query()]) -> Page[Alarm]:
    """The whole fleet's alarms, newest first."""
    return service.list_alarms(runtime, query)


@router.get("/assets/{asset_id}/alarms")
def list_asset_alarms(runtime: CurrentRuntime, asset_id: Name, query: Annotated[AlarmQuery, Query()]) -> Page[Alarm]:
    """The alarms that one point shows or has shown, oldest first."""
    return service.list_alarms(runtime, query, asset_id)


@router.get("/alarms/{alarm_id}")
def get_alarm(runtime: CurrentRuntime, alarm_id: AlarmId) -> Alarm:
    """An alarm, with the diagnosis and the evidence at the time."""
    return service.get(runtime, alarm_id)


@router.post("/alarms/{alarm_id}/acknowledge")
def acknowledge(runtime: CurrentRuntime, actor: Actor, alarm_id: AlarmId, body: Remark | None = None) -> Alarm:
    """Say that it has been seen. It becomes new again if it turns critical."""
    return service.acknowledge(runtime, actor, alarm_id, body or Remark())


@router.post("/alarms/{alarm_id}/shelve")
def shelve(runtime: CurrentRuntime, actor: Actor, alarm_id: AlarmId, body: Shelving) -> Alarm:
    """Set it aside until a time. The asset's condition still shows."""
    return service.shelve(runtime, actor, alarm_id, body)


@router.post("/alarms/{alarm_id}/close")
def close(runtime: CurrentRuntime, actor: Actor, alarm_id: AlarmId, body: Closing | None = None) -> Alarm:
    """Close it, with the machine as it was. A confirmed finding files its waveforms as labelled data."""
    return service.close(runtime, actor, alarm_id, body or Closing())


@router.put("/alarms/{alarm_id}/finding")
def correct_finding(runtime: CurrentRuntime, actor: Actor, alarm_id: AlarmId, body: Correction) -> Alarm:
    """Correct or withdraw the finding of a closed alarm. Its filed waveforms move with it."""
    return service.correct_finding(runtime, actor, alarm_id, body)


@router.post("/alarms/{alarm_id}/reopen")
def reopen(runtime: CurrentRuntime, actor: Actor, alarm_id: AlarmId, body: Remark | None = None) -> Alarm:
    """Undo a closing. Any finding is withdrawn, and its waveforms leave their data set."""
    return service.reopen(runtime, actor, alarm_id, body or Remark())


@router.post("/alarms/{alarm_id}/notes")
def add_note(runtime: CurrentRuntime, actor: Actor, alarm_id: AlarmId, body: NewNote) -> Alarm:
    """Add a note, and change nothing else."""
    return service.add_note(runtime, actor, alarm_id, body)


@router.post("/assets/{asset_id}/replace-bearing")
def replace_bearing(runtime: CurrentRuntime, actor: Actor, asset_id: Name, body: Replacement | None = None) -> Status:
    """Close the bearing's alarms, with any finding, and learn a new baseline at every point on it. History stays."""
    return service.replace_bearing(runtime, actor, asset_id, body or Replacement())


@router.post("/assets/{asset_id}/file-baseline")
def file_baseline(runtime: CurrentRuntime, actor: Actor, asset_id: Name, body: Filing | None = None) -> Filed:
    """File the baseline's waveforms as `normal`: the healthy target data that a training on this machine needs."""
    return filing.file_baseline(runtime, actor, asset_id, (body or Filing()).dataset)
