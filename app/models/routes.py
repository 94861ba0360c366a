from typing import Annotated, Any

from fastapi import APIRouter, Query, Response, UploadFile

from app.models import evaluations, service
from app.models.schemas import ModelDetail, ModelSummary, Promotion, Rollback, StoredEvaluation, Version, VersionNumber
from app.platform.http.bodies import BINARY
from app.platform.http.downloads import download
from app.platform.http.routing import Actor, CurrentRuntime, Policy, Router
from app.platform.names import ExpectedId, Name
from app.platform.storage.paging import Page, Paging

router = Router(prefix="/v1/models", tags=["Models"])


@router.get("")
def list_models(runtime: CurrentRuntime, paging: Annotated[Paging, Query()]) -> Page[ModelSummary]:
    """The shipped model, then the others by name."""
    return service.list_models(runtime, paging)


@router.get("/{name}")
def get_model(runtime: CurrentRuntime, name: Name) -> ModelDetail:
    """A model with all its versions."""
    return service.get(runtime, name)


@router.post("/{name}/promote")
def promote(runtime: CurrentRuntime, actor: Actor, name: Name, body: Promotion) -> ModelDetail:
    """Make a version the active one."""
    return service.promote(runtime, actor, name, body)


@router.post("/{name}/rollback")
def roll_back(runtime: CurrentRuntime, actor: Actor, name: Name, body: Rollback | None = None) -> ModelDetail:
    """Go back to the version that was active before this one. Name it, and sending this twice goes back only once."""
    return service.roll_back(runtime, actor, name, body or Rollback())


@router.post("/{name}/import", status_code=201)
@Policy(body="samples")
def import_version(runtime: CurrentRuntime, actor: Actor, name: Name, file: UploadFile) -> Version:
    """Add an exported model file as a new version. Its format, shapes and sizes are checked; pickles are refused."""
    return service.import_version(runtime, actor, name, file.file.read())


@router.get("/{name}/evaluations")
def list_evaluations(runtime: CurrentRuntime, name: Name, paging: Annotated[Paging, Query()]) -> Page[StoredEvaluation]:
    """The scores of its versions on data sets, newest first."""
    return evaluations.list_evaluations(runtime, name, paging)


@router.get("/{name}/versions/{version}/report")
def get_report(runtime: CurrentRuntime, name: Name, version: VersionNumber) -> dict[str, Any]:
    """The held-out scores of a training, and how it weighed each source."""
    return service.report(runtime, name, version)


@router.get("/{name}/versions/{version}/export", response_class=Response, responses={200: {"content": {BINARY: {}}}})
def export(runtime: CurrentRuntime, name: Name, version: VersionNumber) -> Response:
    """The model file: an npz with a JSON manifest, its report and the fingerprints of its training data."""
    return download(service.export(runtime, name, version), f"{name}-v{version}.npz", BINARY)


@router.delete("/{name}/versions/{version}", status_code=204)
def delete_version(
    runtime: CurrentRuntime, actor: Actor, name: Name, version: VersionNumber, expected_id: ExpectedId = None
) -> None:
    """Delete a version that is not the active one."""
    service.delete_version(runtime, actor, name, version, expected_id)


def deletion(refuse_in_use: service.UseCheck) -> APIRouter:
    """The route that deletes a model, given the check of those that use models."""
    deleting = Router(prefix=router.prefix, tags=router.tags)

    @deleting.delete("/{name}", status_code=204)
    def delete_model(runtime: CurrentRuntime, actor: Actor, name: Name, expected_id: ExpectedId = None) -> None:
        """Delete a model with all its versions, and cancel its jobs. One that an asset uses is refused with 409."""
        service.delete(runtime, actor, name, expected_id, refuse_in_use)

    return deleting
