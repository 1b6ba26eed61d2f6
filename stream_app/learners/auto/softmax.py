"""Online softmax regression by Newton steps, with one weight for each kind of evidence, shared by all classes.

A table of evidence has a row for each candidate class: a column for each weight, and then CLASS, SOURCE and CHANCE.
A last row whose CLASS is -n stands for n other classes. The released form of `auto` rests on every rounding here.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, kernel
from stream_app.stored import array, require

CLASS, SOURCE, CHANCE = -3, -2, -1  # the class, its weightiest labelled vertex, and its probability
EXTRA = 3  # columns beyond the evidence

FIRST_CURVATURE = 2.0  # the inverse variance of the first weights
_FORGETTING = 0.002  # of the curvature at each step, because the evidence gains in worth as labels fill the graph


class Blend:
    """The weights of some kinds of evidence, and how sure it is of them."""

    def __init__(self, weights: Floats) -> None:
        self.weights, self.curvature = weights.copy(), np.eye(len(weights)) * FIRST_CURVATURE

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "curvature": self.curvature}

    def restore(self, state: dict[str, Any]) -> None:
        kinds = len(self.weights)
        self.weights = array(state["weights"], np.float64, (kinds,), "auto's weights", -1e6, 1e6).copy()
        curvature = array(state["curvature"], np.float64, (kinds, kinds), "auto's curvature", -1e12, 1e12)
        require(np.allclose(curvature, curvature.T) and np.linalg.eigvalsh(curvature)[0] > 1, "auto's curvature")
        self.curvature = curvature.copy()


@kernel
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


@kernel
def update(weights: Floats, curvature: Floats, evidence: Floats, label: int) -> None:
    """Move the weights towards the true class of a weighed table. The step is damped where it would be a long one."""
    kinds = len(weights)
    true, mean, gradient = len(evidence) - 1, np.zeros(kinds), np.zeros(kinds)
    for row in range(len(evidence)):
        if evidence[row, CLASS] == label:
            true = row
        for i in range(kinds):
            mean[i] += evidence[row, CHANCE] * evidence[row, i]
    for i in range(kinds):
        for j in range(kinds):
            curvature[i, j] *= 1 - _FORGETTING
        curvature[i, i] += _FORGETTING * FIRST_CURVATURE
        gradient[i] = evidence[true, i] - mean[i]
    for row in range(len(evidence)):
        for i in range(kinds):
            spread = evidence[row, CHANCE] * (evidence[row, i] - mean[i])
            for j in range(kinds):
                curvature[i, j] += spread * (evidence[row, j] - mean[j])
    step, length = _solve(curvature, gradient), 0.0
    for i in range(kinds):
        length += gradient[i] * step[i]
    for i in range(kinds):
        weights[i] += step[i] / (1 + length)


@kernel
def _solve(matrix: Floats, vector: Floats) -> Floats:
    """Gauss-Jordan elimination on a small positive definite matrix. LAPACK's rounding could vary with its threads."""
    matrix, vector = matrix.copy(), vector.copy()
    for pivot in range(len(vector)):
        for row in range(len(vector)):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                vector[row] -= factor * vector[pivot]
                for column in range(pivot, len(vector)):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(len(vector)):
        vector[row] /= matrix[row, row]
    return vector
