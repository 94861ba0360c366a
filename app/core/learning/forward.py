"""The classifiers' forward passes, in single precision.

A verdict scores a handful of rows against thousands of nodes. Loops along the nodes read each weight where it lies,
which BLAS would first copy, and keep a row's hidden layer in the processor's cache.
"""

import math

import numpy as np

from app.core.arrays import Float32, Indices
from app.core.compiled import brief_kernel, kernel

_LARGEST_EXPONENT = np.float32(32)
"""Within it, single precision neither overflows nor falls to subnormal numbers, which are slow."""
_POWER_OF_TWO = tuple(np.float32(math.log(2) ** degree / math.factorial(degree)) for degree in range(6, -1, -1))
"""The Taylor series of 2 ** x, highest term first. It is right to single precision from -1/2 to 1/2."""
_BRIEF = 50_000
"""Rows times weights. A smaller pass takes less time than handing the GIL over."""


def sigmoid_network(rows: Float32, weights: Float32, output: Float32) -> Float32:
    """(rows, outputs). `weights` is (features + 1, nodes) with the biases last, and `output` is (outputs, nodes)."""
    return (_brief_network if len(rows) * weights.size < _BRIEF else _network)(rows, weights, output)


def rbf_sum(rows: Float32, points: Float32, spans: Indices, factors: Float32, output: Float32) -> Float32:
    """(rows, outputs). `points` is (features, points), and `output` is (scales, outputs, points).

    Each scale has a start and a stop in `spans`, the columns that it reads, and a factor on their squared distance.
    """
    return (_brief_rbf if len(rows) * points.size < _BRIEF else _rbf)(rows, points, spans, factors, output)


@brief_kernel
def _brief_network(rows: Float32, weights: Float32, output: Float32) -> Float32:
    return _network(rows, weights, output)


@brief_kernel
def _brief_rbf(rows: Float32, points: Float32, spans: Indices, factors: Float32, output: Float32) -> Float32:
    return _rbf(rows, points, spans, factors, output)


@kernel
def _network(rows: Float32, weights: Float32, output: Float32) -> Float32:
    if rows.shape[1] != len(weights) - 1 or weights.shape[1] != output.shape[1]:
        raise ValueError("the shapes of a network do not agree")
    scores, hidden = np.zeros((len(rows), len(output)), np.float32), np.empty(weights.shape[1], np.float32)
    for row in range(len(rows)):
        for node in range(len(hidden)):
            hidden[node] = weights[-1, node]
        for column in range(rows.shape[1]):
            value = rows[row, column]
            for node in range(len(hidden)):
                hidden[node] += value * weights[column, node]
        for node in range(len(hidden)):
            hidden[node] = np.float32(1) / (np.float32(1) + _exp(-hidden[node]))
        _add_product(output, hidden, scores[row])
    return scores


@kernel
def _rbf(rows: Float32, points: Float32, spans: Indices, factors: Float32, output: Float32) -> Float32:
    if rows.shape[1] != len(points):
        raise ValueError("the rows and the points have different features")
    scores = np.zeros((len(rows), output.shape[1]), np.float32)
    distances, hidden = np.empty(points.shape[1], np.float32), np.empty(points.shape[1], np.float32)
    for row in range(len(rows)):
        for scale in range(len(spans)):
            start, stop, factor = spans[scale, 0], spans[scale, 1], factors[scale]
            if scale == 0 or start != spans[scale - 1, 0] or stop != spans[scale - 1, 1]:
                distances.fill(0)
                for column in range(max(start, 0), min(stop, len(points))):
                    value = rows[row, column]
                    for point in range(len(distances)):
                        distances[point] += (value - points[column, point]) ** 2
            for point in range(len(hidden)):
                hidden[point] = _exp(factor * distances[point])
            _add_product(output[scale], hidden, scores[row])
    return scores


@kernel
def _add_product(matrix: Float32, vector: Float32, totals: Float32) -> None:
    for row in range(len(matrix)):
        total = np.float32(0)
        for column in range(len(vector)):
            total += matrix[row, column] * vector[column]
        totals[row] += total


@kernel
def _exp(exponent: np.float32) -> np.float32:
    """In steps that become vector instructions, as a call of numba's own does not: a tenth of its time in a loop."""
    binary = min(max(exponent, -_LARGEST_EXPONENT), _LARGEST_EXPONENT) * np.float32(1 / math.log(2))
    whole, power = np.rint(binary), np.float32(0)
    for term in _POWER_OF_TWO:
        power = power * (binary - whole) + term
    return np.float32(power * np.int32((np.int32(whole) + 127) << 23).view(np.float32))  # The bits of 2 ** whole.
