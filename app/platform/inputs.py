"""What every transport does with a user's input: parse JSON, validate its fields, and turn samples into arrays."""

import codecs
import math
import struct
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import cache, partial
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
import orjson
from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    GetPydanticSchema,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from app.core.arrays import Float32, Float64
from app.errors import InvalidInputError, TooLargeError, describe_invalid
from app.platform.settings import Settings

_MOST_VALUES, _MOST_CONTAINERS, _MOST_STRINGS = 8_000_000, 200_000, 2_000_000
_COUNTED_BYTES = 1 << 18
"""A body's punctuation is counted in parts of this size, which stay in the processor's cache."""
_MOST_NAMED, _LONGEST_NAME = 20, 64
"""How many unknown fields an answer names, and how many characters of each."""
_NOT_A_NUMBER = {
    list: "a list. Samples are one flat list of numbers: send several channels as `channels`, "
    "and several windows or readings as a batch",
    dict: "an object. Send the numbers alone",
    str: "text. Send numbers, without quotes",
    bool: "true or false. Send numbers",
    type(None): "null. Send finite numbers with no gaps",
}

_Model = TypeVar("_Model", bound=BaseModel)


class StrictModel(BaseModel):
    """The base of every model of input. An unknown field is refused, with the nearest known name.

    A reading must not be lost to a field that a gateway added. Its model sets
    `model_config = ConfigDict(extra="allow")`, and its answer names `ignored_fields()`.
    """

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _screen_fields(cls, fields: Any) -> Any:
        known = field_names(cls)
        if not isinstance(fields, dict) or known.issuperset(fields):
            return fields
        unknown = unknown_names(fields, known)
        if cls.model_config["extra"] == "forbid":
            raise ValueError(describe_unknown(unknown, known))
        return {name: fields[name] for name in known.intersection(fields)} | dict.fromkeys(unknown)

    def ignored_fields(self) -> list[str]:
        """The names of the unknown fields that were sent to a model that allows them. Their values are dropped."""
        return list(self.model_extra or ())


@cache
def field_names(model: type[BaseModel]) -> frozenset[str]:
    """Every name under which `model` takes a field, aliases included."""
    names: set[object] = set()
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        names.update(alias.choices if isinstance(alias, AliasChoices) else [alias])
    return frozenset(map(str, names))


def unknown_names(given: Iterable[str], known: Collection[str]) -> list[str]:
    """The first few of the `given` names that are not `known`, each cut to a length that an answer can quote."""
    return [name[:_LONGEST_NAME] for name in [name for name in given if name not in known][:_MOST_NAMED]]


def describe_unknown(unknown: Iterable[str], known: Collection[str]) -> str:
    """A sentence on each unknown name, with the nearest known one. Where none is near, all are listed."""
    sentences, unmatched = [], False
    for name in unknown:
        spelling = name.casefold()
        extended = sorted(each for each in known if each.startswith(f"{spelling}_"))  # `sample_rate`, `interval`
        if nearest := extended or get_close_matches(spelling, known, n=1):
            sentences.append(f"`{name}` is not a known field; the nearest is `{nearest[0]}`.")
        else:
            sentences.append(f"`{name}` is not a known field.")
            unmatched = True
    if unmatched:
        sentences.append(f"The fields here are {', '.join(sorted(known))}." if known else "None is taken here.")
    return " ".join(sentences)


def validated(model: type[_Model], fields: Mapping[str, Any]) -> _Model:
    """`fields` as a `model`, or an error that names each field at fault."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(describe_invalid(error.errors(include_input=False))) from None


def parse_json(body: bytes | bytearray) -> Any:
    """A JSON document as Python values. A byte order mark is skipped."""
    _check_structure(body)
    try:
        return orjson.loads(memoryview(body)[len(codecs.BOM_UTF8) if body.startswith(codecs.BOM_UTF8) else 0 :])
    except orjson.JSONDecodeError as error:
        at_fault = error.doc[error.pos : error.pos + 4].lstrip("-").lower()
        if "infinity" in error.msg or at_fault.startswith(("nan", "inf")):
            detail = f"The body holds NaN or infinity at character {error.pos}. Send finite numbers with no gaps."
            detail += " JSON has neither: in a batch's window or in a channel, send null for them."
        else:
            detail = f"The body is not valid JSON: {error.msg} at character {error.pos}."
        raise InvalidInputError(detail) from None


def commas_in(text: bytes | bytearray) -> int:
    """One fewer than the values that some JSON can hold."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(",")))


def _rare_marks_in(text: bytes | bytearray, marks: Iterable[bytes]) -> int:
    """`replace` leaps from one to the next, where `count` would read every byte and NumPy would hand the GIL over."""
    return sum(len(text) - len(text.replace(mark, b"")) for mark in marks)


_STRUCTURE: list[tuple[Callable[[bytes | bytearray], int], int]] = [
    (partial(_rare_marks_in, marks=(b"[", b"{")), _MOST_CONTAINERS),
    (partial(_rare_marks_in, marks=(b'"',)), 2 * _MOST_STRINGS),
    (commas_in, _MOST_VALUES),
]


def _check_structure(body: bytes | bytearray) -> None:
    """Bound the memory that parsing takes, which depends on the number of values and not on their length."""
    starts = range(0, len(body), _COUNTED_BYTES)
    if any(
        len(body) > most and sum(count(body[start : start + _COUNTED_BYTES]) for start in starts) > most
        for count, most in _STRUCTURE
    ):
        raise TooLargeError(
            f"A JSON body holds at most {_MOST_VALUES:,} values and {_MOST_STRINGS:,} strings, in "
            f"{_MOST_CONTAINERS:,} lists and objects. Send it in parts, as float32 or as a file."
        )


def _as_array(samples: object, check_list: core_schema.ValidatorFunctionWrapHandler) -> Float64:
    if isinstance(samples, np.ndarray):
        return samples
    if not isinstance(samples, list):
        return np.array(check_list(samples))
    try:  # Three times as fast as `np.array` or `np.fromiter`, which would also take "1.5" and null.
        array = np.frombuffer(bytearray(struct.Struct(f"{len(samples)}d").pack(*samples)))
    except struct.error:
        raise _first_non_number(samples) from None
    if bool in map(type, map(samples.__getitem__, (array == array.astype(bool)).nonzero()[0].tolist())):
        raise _first_non_number(samples)
    return array


def _first_non_number(samples: list[object]) -> ValidationError:
    index, kind = next((at, kind) for at, kind in enumerate(map(type, samples)) if kind not in (float, int))
    cause = PydanticCustomError("float_type", "this is {what}", {"what": _NOT_A_NUMBER.get(kind, "not a number")})
    return ValidationError.from_exception_data("Samples", [{"type": cause, "loc": (index,), "input": None}])


_SAMPLES = core_schema.no_info_wrap_validator_function(
    _as_array, core_schema.list_schema(core_schema.float_schema(strict=True), fail_fast=True)
)
Samples: TypeAlias = Annotated[Float64, GetPydanticSchema(lambda _type, _handler: _SAMPLES)]
"""A flat JSON list of numbers, as an array of shape (samples,)."""


def _with_gaps(window: object, as_samples: ValidatorFunctionWrapHandler) -> object:
    """JSON has no NaN or infinity, and its writers put null for them."""
    try:
        return as_samples(window)
    except ValidationError:
        if not isinstance(window, list):
            raise
        return as_samples([math.nan if sample is None else sample for sample in window])


SamplesWithGaps: TypeAlias = Annotated[Samples, WrapValidator(_with_gaps)]


def float32_rows(body: bytes | bytearray, window: int) -> Float32:
    """A binary body, without a copy, as an array of shape (windows, window)."""
    if not body or len(body) % (4 * window):
        raise InvalidInputError(
            f"The body's {len(body)} bytes are not whole windows of {window} little-endian float32 samples. "
            "Check `window` and the type of the samples."
        )
    return np.frombuffer(body, "<f4").reshape(-1, window)


def check_size(settings: Settings, *, windows: int, samples: int) -> None:
    """Refuse too many windows, or too many samples in each."""
    if windows > settings.max_batch_windows:
        raise TooLargeError(f"A batch holds at most {settings.max_batch_windows:,} windows. Send it in parts.")
    if samples > settings.max_window_samples:
        raise TooLargeError(f"A window holds at most {settings.max_window_samples:,} samples. Send a shorter one.")
