"""Results that are computed when they are first asked for, and then remembered."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, Self, TypeVar, cast

_Result = TypeVar("_Result")


class lazy(Generic[_Result]):  # noqa: N801
    """`functools.cached_property` without its lock, which in Python 3.11 lets one thread at a time compute a property
    for any instance of its class."""

    def __init__(self, compute: Callable[[Any], _Result]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Result:
        if instance is None:
            return cast("_Result", self)
        result = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return result


class Remembering:
    """Keeps what higher layers compute of it."""

    @lazy
    def _results(self) -> dict[Hashable, Any]:
        return {}

    def once(self, compute: Callable[[Self], _Result]) -> _Result:
        """`compute(self)`, remembered."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return cast("_Result", self._results[compute])
