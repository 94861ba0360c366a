"""Order statistics for kernels. NumPy's own take a second or more each to compile there, and longer to run."""

import numpy as np

from app.core.arrays import Float32
from app.core.compiled import brief_kernel, kernel


@kernel
def argmax(values: Float32) -> int:
    """Where the highest value first stands."""
    place, highest = 0, values[0]
    for i in range(len(values)):
        if values[i] > highest:
            place, highest = i, values[i]
    return place


@kernel
def ranked(values: Float32, rank: int) -> float:
    """The value that would stand at `rank` if they were sorted, by Hoare's selection. It reorders them."""
    first, last = 0, len(values) - 1
    while first < last:
        pivot, left, right = values[rank], first, last
        while left <= right:
            while values[left] < pivot:
                left += 1
            while pivot < values[right]:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            first = left
        if rank < left:
            last = right
    return np.float64(values[rank])


@brief_kernel
def median_of(values: Float32, stride: int) -> float:
    """Of every `stride`th value. There must be one."""
    taken = np.empty((len(values) + stride - 1) // stride, np.float32)
    for i in range(len(taken)):
        taken[i] = values[i * stride]
    return (ranked(taken, (len(taken) - 1) // 2) + ranked(taken, len(taken) // 2)) / 2


@brief_kernel
def share_of_tallest(values: Float32, count: int) -> float:
    """The sum of the `count` tallest of some values, none negative, over that of all. 0 if that is."""
    tallest, total = np.zeros(count), 0.0  # In rising order.
    for value in values:
        total += value
        if count and value > tallest[0]:
            place = 0
            while place + 1 < count and value > tallest[place + 1]:
                tallest[place], place = tallest[place + 1], place + 1
            tallest[place] = value
    return float(tallest.sum() / total) if total > 0 else 0.0
