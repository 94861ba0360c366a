"""What needs both a machine's points and its alarms: a machine's state, and deleting a point."""

from typing import Annotated

from fastapi import Path, Response
from pydantic import Field

from app.alarms import episodes
from app.alarms import service as alarms
from app.alarms.schemas import Alarm
from app.machines import fleet, service
from app.machines.routes import Correct, Expecting
from app.machines.schemas import Machine
from app.machines.settings import MachineBody
from app.platform.http.routing import Actor, CurrentRuntime, Router
from app.platform.names import Name, Text
from app.platform.runtime import Runtime

MachineName = Annotated[Text, Path(min_length=1, max_length=128)]

router = Router(prefix="/v1", tags=["Monitoring"])


class MachineState(Machine):
    alarms: list[Alarm] = Field(description="Those that are open, the critical first.")


def state_of(runtime: Runtime, name: str) -> MachineState:
    with runtime.db.snapshot() as connection:
        return MachineState(**dict(fleet.machine(connection, name)), alarms=alarms.open_on(connection, name))


@router.put("/machines/{name:path}")
def put_machine(
    runtime: CurrentRuntime,
    actor: Actor,
    name: MachineName,
    expected: Expecting,
    response: Response,
    body: MachineBody | None = None,
    correct: Correct = True,
) -> MachineState:
    """Describe a machine, in place of any earlier description. Its points take from it what they do not state."""
    service.describe(runtime, actor, name, body or MachineBody(), expected, correct=correct)
    return get_machine(runtime, name, response)


@router.get("/machines/{name:path}")
def get_machine(runtime: CurrentRuntime, name: MachineName, response: Response) -> MachineState:
    """A machine's state, whether it is described or only named by its points. The `ETag` is that of its `settings`."""
    machine = state_of(runtime, name)
    response.headers["ETag"] = service.tag_of(machine.settings)
    return machine


@router.delete("/machines/{name:path}", status_code=204)
def delete_machine(runtime: CurrentRuntime, actor: Actor, name: MachineName, expected: Expecting) -> None:
    """Delete a machine's description. Its points stay, with their own settings and their history."""
    service.delete_description(runtime, actor, name, expected)


@router.delete("/assets/{asset_id}", status_code=204)
def delete_asset(runtime: CurrentRuntime, actor: Actor, asset_id: Name, expected: Expecting) -> None:
    """Delete an asset with its readings, and the alarms that no other point has shown."""
    service.delete(runtime, actor, asset_id, expected, episodes.leave)
