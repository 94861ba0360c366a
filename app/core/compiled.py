"""The decorator of every numba kernel."""

import os
import pickle
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])

# Everything in fastmath but the assumption that no NaN or infinity occurs.
_FAST_BUT_CHECKED = {"reassoc", "contract", "arcp", "nsz", "afn"}

_END_OF_PICKLE = pickle.MEMOIZE + pickle.STOP
_ROOM_BYTES = 32 << 20
"""Several times what all the kernels take."""


def kernel(function: _Function) -> _Function:
    """Compile `function` at its first call, without the GIL, and cache the result on disk where that is writable.

    Each dtype, layout and writability of an argument compiles afresh, so pass writable C-ordered arrays.
    """
    return _compiled(function, nogil=True)


def brief_kernel(function: _Function) -> _Function:
    """A `kernel` of a few microseconds. It keeps the GIL, since handing that over would take longer."""
    return _compiled(function, nogil=False)


def _compiled(function: _Function, nogil: bool) -> _Function:
    compiled = partial(numba.njit, function, nogil=nogil, fastmath=_FAST_BUT_CHECKED, error_model="numpy")
    with suppress(RuntimeError, OSError):  # A read-only install or a full disk: compile at every start instead.
        cached = compiled(cache=True)
        if _prepare_cache(Path(cached.stats.cache_path)):
            return cast("_Function", cached)
    return cast("_Function", compiled())


@cache
def _prepare_cache(folder: Path) -> bool:
    """Delete the damaged files in a cache folder, and say whether it has room for new ones.

    numba lets a kernel's call fail where it cannot read or write its file, but compiles again where there is none.
    """
    for file in folder.glob("*.nb[ic]"):
        if not _is_whole(file):
            file.unlink(missing_ok=True)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:  # Free space says nothing of a quota.
        probe.write(b"\0")
    return shutil.disk_usage(folder).free > _ROOM_BYTES


def _is_whole(file: Path) -> bool:
    """Whether a cache file can be read, and was not left empty, cut short or zeroed by a power cut."""
    with suppress(OSError), file.open("rb") as stream:
        stream.seek(-len(_END_OF_PICKLE), os.SEEK_END)
        return stream.read() == _END_OF_PICKLE
    return False
