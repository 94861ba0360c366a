"""Spreading the channels of a recording, or the rows of a batch, over the processor's cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import get_ident
from typing import TypeVar

CORES = min(os.cpu_count() or 1, 4)
"""About a quarter of an analysis holds the GIL, so one process cannot use more."""
LONG_SIGNAL = 8192
"""In samples. The analysis of a shorter one is mostly Python, so a second thread would only contend for the GIL."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_helpers = ThreadPoolExecutor(max(CORES - 1, 1), "helper")
_callers: list[int] = []
"""The thread of each call that is under way."""


def on_all_cores(work: Callable[[_Item], _Result], items: Sequence[_Item], samples: int) -> list[_Result]:
    """`[work(item) for item in items]`, where an item's signals have about this many `samples`.

    Where other callers already fill the cores, it works alone, since a helper would only contend with them.
    """
    _callers.append(get_ident())
    try:
        alone = len(items) < 2 or samples < LONG_SIGNAL or len({*_callers}) >= CORES
        return [work(item) for item in items] if alone else _with_helpers(work, items)
    finally:
        _callers.remove(get_ident())


def _with_helpers(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """The caller takes each item that no helper has begun, so it never waits behind another, and calls may nest."""
    outcomes: list[Future[_Result]] = [Future(), *(_helpers.submit(work, item) for item in items[1:])]
    try:
        for number, item in enumerate(items):
            if outcomes[number].cancel():
                own = outcomes[number] = Future[_Result]()
                try:
                    own.set_result(work(item))
                except Exception as error:  # An earlier item's error, which a helper may yet meet, comes first.
                    own.set_exception(error)
                    break
        return [outcome.result() for outcome in outcomes]
    finally:
        for outcome in outcomes:
            outcome.cancel()
