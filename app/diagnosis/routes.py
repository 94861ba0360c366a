from functools import partial
from typing import Annotated

import numpy as np
from fastapi import Form, Request, Response
from pydantic import Field

from app.bearings.service import awith_own_bearing
from app.core.acquisition import Acquisition
from app.core.arrays import Float32, Float64
from app.core.indicators import refusal
from app.diagnosis import kept, service
from app.diagnosis.schemas import BatchRequest, BinaryBatchQuery, DiagnoseRequest, ModelChoice, Question
from app.diagnosis.segments import in_blocks, in_segments
from app.diagnosis.service import Diagnoses, Diagnosis
from app.errors import InvalidInputError
from app.files.uploads import FileForm, uploaded_channels
from app.machines.times import Time
from app.models.serving import Serving
from app.platform.http.bodies import whole_body
from app.platform.http.load import Load
from app.platform.http.routing import CurrentRuntime, Policy, Router, json_response, runtime_of
from app.platform.inputs import check_size, float32_rows
from app.platform.names import Name
from app.platform.runtime import Runtime
from app.readings.schemas import WaveformDetail

_QUICK_SAMPLES = 4096
"""A trained model classifies a window up to this long in less time than it takes to hand it to a thread and back."""

router = Router(prefix="/v1", tags=["Diagnosis"])


class FileRequest(FileForm, Question):
    channel: str | None = Field(None, max_length=256, description="One of the file's, in place of all of them.")
    tacho_channel: str | None = Field(None, max_length=256, description="Unless it is named tacho or keyphasor.")


@router.post("/diagnose", response_model=Diagnosis)
@Policy(needs="read", body="samples", direct=True)
async def diagnose(request: Request, body: DiagnoseRequest) -> Response:
    """One verdict on a window, a longer recording, or simultaneous channels."""
    runtime = runtime_of(request)
    acquisition = service.acquisition_of(await awith_own_bearing(runtime, body))
    return json_response((await answer(runtime, body, acquisition))[0])


@router.post("/diagnose/file", response_model=Diagnosis)
@Policy(needs="read", body="upload")
async def diagnose_file(
    runtime: CurrentRuntime, form: Annotated[FileRequest, Form(media_type="multipart/form-data")]
) -> Response:
    """One verdict on a file. What the file states of its rate, unit and speed need not be repeated."""
    return json_response((await answer(runtime, form, await acquisition_in(runtime, form)))[0])


async def _diagnose_binary(request: Request, query: BinaryBatchQuery) -> Response:
    return await _answer_batch(runtime_of(request), query, float32_rows(await whole_body(request), query.window))


@router.post("/diagnose/batch", response_model=Diagnoses)
@Policy(needs="read", body="samples", direct=True, binary=_diagnose_binary)
async def diagnose_batch(request: Request, body: BatchRequest) -> Response:
    """A verdict on each of many windows, sent as JSON or, much faster, as float32."""
    for number, window in enumerate(body.windows):
        if len(window) != len(body.windows[0]):
            raise InvalidInputError(
                f"The windows are ragged: window {number} has {len(window)} samples, and window 0 has "
                f"{len(body.windows[0])}. Send windows of one length."
            )
    return await _answer_batch(runtime_of(request), body, np.array(body.windows, ndmin=2))


@router.get("/assets/{asset_id}/waveforms/{time}")
def get_waveform(runtime: CurrentRuntime, asset_id: Name, time: Time) -> WaveformDetail:
    """A kept reading's waveform, spectrum and envelope spectrum, with its diagnosis and evidence."""
    return kept.detail(runtime, asset_id, time)


async def acquisition_in(runtime: Runtime, form: FileRequest) -> Acquisition:
    """The usable channels of an uploaded file."""
    channels = await uploaded_channels(await awith_own_bearing(runtime, form), form.tacho_channel, runtime.settings)
    return service.acquired(channels, form.pulses_per_revolution)


async def answer(runtime: Runtime, question: Question, acquisition: Acquisition) -> tuple[Diagnosis, Acquisition]:
    """The diagnosis, and the segment that it is of."""
    check_size(runtime.settings, windows=1, samples=acquisition.length)
    served = await runtime.part(Serving).aget(question.model, question.version)
    one = partial(service.diagnose, served, evidence=question.evidence, with_spectra=question.spectra)
    work = partial(in_segments, one, acquisition)
    if _is_quick(acquisition) and runtime.part(Serving).warm.is_set():
        return work()
    return await runtime.part(Load).analyse(work, acquisition.length * len(acquisition.channels))


def _is_quick(acquisition: Acquisition) -> bool:
    """Whether it is one short window in which no fault frequency can be sought, a search that takes milliseconds."""
    signal, *others = acquisition.channels.values()
    alone = not others and acquisition.tachometer is None
    return alone and signal.samples.size <= _QUICK_SAMPLES and refusal(signal) is not None


async def _answer_batch(runtime: Runtime, choice: ModelChoice, windows: Float32 | Float64) -> Response:
    check_size(runtime.settings, windows=windows.shape[0], samples=windows.shape[1])
    served, fields = (
        await runtime.part(Serving).aget(choice.model, choice.version),
        await awith_own_bearing(runtime, choice),
    )
    return await runtime.part(Load).analyse(
        lambda: json_response(in_blocks(partial(service.diagnose_batch, served, fields), windows)), windows.size
    )
