"""Online softmax regression by Newton steps, with one weight for each kind of evidence, shared by all classes."""

import numpy as np

from stream_app.graph.arrays import Floats, kernel
from stream_app.learners.evidence import CHANCE, CLASS, KINDS

FIRST_CURVATURE = 2.0  # the inverse variance of the first weights
_FORGETTING = 0.002  # of the curvature at each step, because the evidence gains in worth as labels fill the graph


@kernel
def weigh(weights: Floats, evidence: Floats) -> None:
    """Fill in the probability of each row."""
    chances, total = evidence[:, CHANCE], 0.0
    for row in range(len(evidence)):
        for kind in range(KINDS):
            chances[row] += weights[kind] * evidence[row, kind]
    highest = chances.max()
    for row in range(len(evidence)):
        chances[row] = np.exp(chances[row] - highest) * max(1, -evidence[row, CLASS])
        total += chances[row]
    chances /= total


@kernel
def update(weights: Floats, curvature: Floats, evidence: Floats, label: int) -> None:
    """Move the weights towards the true class. The step is damped where it would be a long one."""
    true, mean = len(evidence) - 1, np.zeros(KINDS)
    for row in range(len(evidence)):
        if evidence[row, CLASS] == label:
            true = row
        for i in range(KINDS):
            mean[i] += evidence[row, CHANCE] * evidence[row, i]
    curvature *= 1 - _FORGETTING
    for i in range(KINDS):
        curvature[i, i] += _FORGETTING * FIRST_CURVATURE
    for row in range(len(evidence)):
        for i in range(KINDS):
            spread = evidence[row, CHANCE] * (evidence[row, i] - mean[i])
            for j in range(KINDS):
                curvature[i, j] += spread * (evidence[row, j] - mean[j])
    gradient = evidence[true, :KINDS] - mean
    step = _solve(curvature, gradient)
    weights += step / (1 + (gradient * step).sum())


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
