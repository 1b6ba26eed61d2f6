"""Online softmax regression by Newton steps, with one weight for each kind of evidence, shared by all classes.

A table of evidence has a row for each candidate class: a column for each weight, and then CLASS, SOURCE and CHANCE.
A last row whose CLASS is -n stands for n other classes. The released form of `auto` rests on `weigh`.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, kernel, tight
from stream_app.stored import array, require

CLASS, SOURCE, CHANCE = -3, -2, -1  # the class, its weightiest labelled vertex, and its probability
EXTRA = 3  # columns beyond the evidence

FIRST_CURVATURE = 2.0  # the inverse variance of the first weights
_FORGETTING = 0.002  # of the curvature at each step, because the evidence gains in worth as labels fill the graph
_SLIGHT = 1e-4  # a row less likely than this adds no curvature

_u = np.uint64  # an unsigned index spares numba a test for a negative one


def restored(state: dict[str, Any], kinds: int) -> tuple[Floats, Floats]:
    """Stored weights of so many kinds of evidence, and their curvature."""
    weights = array(state["weights"], np.float64, (kinds,), "auto's weights", -1e6, 1e6)
    curvature = array(state["curvature"], np.float64, (kinds, kinds), "auto's curvature", -1e12, 1e12)
    require(np.linalg.eigvalsh(curvature)[0] > 1, "auto's curvature")
    return weights.copy(), curvature.copy()


@tight
def weigh(weights: Floats, evidence: Floats) -> None:
    """Fill in the probability of each row."""
    total, highest = 0.0, -np.inf
    for row in range(len(evidence)):
        odds = 0.0
        for kind in range(len(weights)):
            odds += weights[kind] * evidence[row, kind]
        evidence[row, CHANCE], highest = odds, max(highest, odds)
    for row in range(len(evidence)):
        evidence[row, CHANCE] = np.exp(evidence[row, CHANCE] - highest) * max(1, -evidence[row, CLASS])
        total += evidence[row, CHANCE]
    for row in range(len(evidence)):
        evidence[row, CHANCE] /= total


@tight
def chance_of(evidence: Floats, label: int) -> float:
    """A class's probability in a weighed table."""
    row = row_of(evidence, label)
    return evidence[row, CHANCE] / max(1.0, -evidence[row, CLASS])


@tight
def row_of(evidence: Floats, label: int) -> int:
    """A class's own row, or else the last."""
    row = 0
    while row < len(evidence) - 1 and evidence[row, CLASS] != label:
        row += 1
    return row


@kernel
def step(weights: Floats, curvature: Floats, evidence: Floats, true: int, trust: float) -> None:
    """A Newton step towards a row, which is believed so far. It is damped where it would be a long one.

    Only the lower triangle of the curvature is kept.
    """
    kinds = _u(len(weights))
    work = np.zeros((len(weights) + 3, len(weights)))
    mean, centred, gradient = work[-1], work[-2], work[-3]
    for row in range(len(evidence)):
        for i in range(kinds):
            mean[i] += evidence[row, CHANCE] * evidence[row, i]
    for i in range(kinds):
        for j in range(i + _u(1)):
            curvature[i, j] *= 1 - _FORGETTING
        curvature[i, i] += _FORGETTING * FIRST_CURVATURE
        gradient[i] = trust * (evidence[true, i] - mean[i])
    for row in range(len(evidence)):
        if evidence[row, CHANCE] > _SLIGHT:
            for i in range(kinds):
                centred[i] = evidence[row, i] - mean[i]
                spread = evidence[row, CHANCE] * centred[i]
                for j in range(i + _u(1)):
                    curvature[i, j] += spread * centred[j]
    length = _solve(curvature, gradient, work)
    for i in range(kinds):
        weights[i] += gradient[i] / (1 + length)


@tight
def _solve(matrix: Floats, vector: Floats, factor: Floats) -> float:
    """Replace v by M⁻¹v and return v·M⁻¹v, by Cholesky's method. LAPACK's rounding could vary with its threads."""
    size, length = _u(len(vector)), 0.0
    for i in range(size):
        for j in range(i + _u(1)):
            rest = matrix[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest * factor[j, j] if j < i else 1 / np.sqrt(max(rest, 1e-9))  # a diagonal of inverses
        for k in range(i):
            vector[i] -= factor[i, k] * vector[k]
        vector[i] *= factor[i, i]
        length += vector[i] * vector[i]
    for back in range(size):
        i = size - back - _u(1)  # type: ignore[assignment]
        vector[i] *= factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * vector[i]
    return length
