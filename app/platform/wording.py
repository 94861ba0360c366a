"""Quantities as pages and messages write them."""

_SPANS_S = (("years", 365.25 * 86_400), ("days", 86_400), ("h", 3600), ("min", 60))


def duration(seconds: float) -> str:
    """In the largest unit of which there are at least two."""
    for unit, size in _SPANS_S:
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
